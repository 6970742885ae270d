import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { serai } from "../../../support/serai.ts";

const IMPORTS = `import { text } from "caravanserai";
  import { component, dataFormat, DataFormat, registerComponent, registerNamed } from "caravanserai/camel-core";
  import { from } from "caravanserai/routes";`;
const offering = (name, service) => `export function start(ctx) { ctx.services.register("${name}", ${service}); }`;
const withComponent = (option, uri) => `${IMPORTS}
  export function start(ctx) {
    registerComponent(ctx.services, component({
      schemes: ["mine"], summary: "Signs.", options: { ${option}: text({ doc: "The signature." }) },
      prepare({ path }) { if (path === "bad") throw new Error("not that path"); },
      produce: ({ options }) => (x) => { x.body += options.${option}; },
    }));
  }
  export const routes = [from("direct:in").to("${uri}")];`;

describe("a bundle's routes", () => {
  let box;
  const ask = async (body = "a") => (await box.request("direct:in", { body })).body;
  const answers = (expected) => until(async () => (await ask().catch(() => undefined)) === expected, expected);

  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  });
  after(() => box.stop());

  describe("with what it registers itself", () => {
    it("use its component, judged by the new revision's description", async () => {
      await box.deploy("app.ts", withComponent("old", "mine:x?old=1"));
      expect(await ask()).to.equal("a1");
      await box.deploy("app.ts", withComponent("fresh", "mine:x?fresh=2"));
      expect(await ask()).to.equal("a2");
      for (const [uri, said] of [
        ["mine:x?frsh=3", 'no option "frsh"'],
        ["mine:bad", "not that path"],
        ["mien:x", 'No component serves "mien:"'],
      ]) {
        expect((await rejection(box.deploy("app.ts", withComponent("fresh", uri)))).message).to.include(said);
        expect(await ask()).to.equal("a2");
      }
    });

    it("use its bean from YAML, through an update and a restart", async () => {
      const files = (mark) => ({
        "index.ts": offering("marker", `{ mark: (body) => body + "${mark}" }`),
        "routes/in.yaml": "- from:\n    uri: direct:in\n    steps:\n      - bean: marker\n",
      });
      await box.deploy("app", files("1"));
      await box.deploy("app", files("2"));
      await box.exec("bundle:restart app");
      expect(await ask()).to.equal("a2");
    });

    it("use its data format", async () => {
      const format =
        'dataFormat({ names: ["loud"], summary: "", options: {}, create: () => ({ marshal: (x) => x.text() + "!" }) })';
      await box.deploy(
        "app.ts",
        `${IMPORTS} export function start(ctx) { registerNamed(ctx.services, DataFormat, ${format}); }
        export const routes = [from("direct:in").marshal("loud")];`,
      );
      expect(await ask()).to.equal("a!");
    });

    it("wait for another bundle's bean without starting again and again, and stop when it goes", async () => {
      const app = `${IMPORTS} let starts = 0;
        export function start(ctx) { const count = ++starts; ctx.services.register("own", { run: (body) => body + count }); }
        export const routes = [from("direct:in").bean("own").bean("other")];`;
      expect((await rejection(box.deploy("app.ts", app))).code).to.equal("REFERENCE_MISSING");
      await box.deploy("unrelated.ts", offering("unrelated", "{}"));
      await box.deploy("other.ts", offering("other", '{ run: (body) => body + "o" }'));
      await answers("a2o");
      await box.undeploy("other.ts");
      expect(await box.exec("bundle:diag app")).to.match(/Waiting[^]*other/);
    });

    it("take an update that had to wait for another bundle's bean, once that is there", async () => {
      const app = (steps) =>
        `${IMPORTS} export function start() {} export const routes = [from("direct:in").${steps}];`;
      await box.deploy("app.ts", app('setBody("old")'));
      await rejection(box.deploy("app.ts", app('bean("late")')));
      expect(await ask()).to.equal("old");
      await box.deploy("late.ts", offering("late", '{ run: () => "new" }'));
      await answers("new");
    });

    it("pass serai check with a warning", async () => {
      const cwd = temporaryFolder({ "app.ts": withComponent("old", "mine:x") });
      const { code, stdout } = await serai(["check", "--json", "app.ts"], { cwd });
      expect(JSON.parse(stdout)[0].problems.map((problem) => [problem.code, problem.severity])).to.eql([
        ["COMPONENT_UNKNOWN", "warning"],
      ]);
      expect(code).to.equal(0);
    });
  });

  describe("as a function", () => {
    const app = `${IMPORTS}
      export const needs = { greeter: "Greeter", marks: { service: "Mark", many: true, optional: true } };
      export const routes = async (ctx, { greeter, marks }) => {
        const { end = "." } = ctx.config.get("shop");
        return [from("direct:in").setBody((x) => greeter.greet(x.body) + marks.map(({ mark }) => mark).join("") + end)];
      };`;
    const greeter = (word) => offering("Greeter", `{ greet: (name) => "${word} " + name }`);

    it("wait for the services, and follow them and the configuration", async () => {
      expect((await rejection(box.deploy("app.ts", app))).message).to.include("Greeter");
      await box.deploy("greeter.ts", greeter("Hello"));
      await answers("Hello a.");
      await box.deploy("greeter.ts", greeter("Salaam"));
      expect(await ask()).to.equal("Salaam a.");
      await box.deploy("mark.ts", offering("Mark", '{ mark: "*" }'));
      expect(await ask()).to.equal("Salaam a*.");
      await box.deploy("shop.cfg", "end = !");
      expect(await ask()).to.equal("Salaam a*!");
    });

    it("get the features that they use, also when the service comes later", async () => {
      const source = `${IMPORTS} export const needs = { row: "Row" };
        export const routes = (ctx, { row }) => from("direct:in").setBody(() => [row]).marshal("csv").convertBodyTo("String");`;
      await rejection(box.deploy("app.ts", source));
      await box.deploy("row.ts", offering("Row", '["x", "y"]'));
      expect((await ask()).trim()).to.equal("x,y");
    });

    it("refuse an update that throws or gives no routes, while the old one serves", async () => {
      const giving = (result) => `${IMPORTS} export const routes = () => ${result};`;
      await box.deploy("app.ts", giving('from("direct:in").setBody("old")'));
      expect((await rejection(box.deploy("app.ts", giving("{ throw new Error('slip'); }")))).message).to.include(
        "slip",
      );
      expect((await rejection(box.deploy("app.ts", giving("{}")))).code).to.equal("ROUTE_INVALID");
      expect(await ask()).to.equal("old");
    });
  });
});
