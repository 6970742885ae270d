import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/http.ts";
import { freePort, rejection, temporaryFolder, until } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";
import { app, library, useContainers } from "../support.ts";

const provider = (rate) =>
  `export function start(ctx) { ctx.services.register("Rates", { rate: ${rate}, pid: process.pid }); }`;
const consumer = (name) => `import { Command, command, integer } from "caravanserai";
  export const needs = { rates: "Rates" };
  export function start(ctx, { rates }) {
    ctx.services.register(Command, command({
      name: "${name}:price", summary: "Prices.", arguments: { amount: integer({ doc: "How many.", default: 1 }) },
      run: ({ amount }) => ({ price: amount * rates.rate, together: rates.pid === process.pid, pid: process.pid }),
      render: ({ price, together, pid }) => price + " " + together + " " + pid,
    }));
  }`;

describe("bundles in workers", () => {
  const { start } = useContainers();

  it("run with the libraries, services and configuration that they need, and follow their changes", async () => {
    const box = await start({ etc: { "workers.cfg": "heavy.bundles = pricing, pdf-*", "pdf.cfg": "size = A4" } });
    await box.deploy("rates.ts", provider(2));
    await box.deploy("pricing.ts", consumer("pricing"));
    const [{ pid }] = box.container.workers.list();
    expect(await box.exec("pricing:price 5")).to.contain(`10 true ${pid}`);
    expect((await rejection(box.exec("pricing:price many"))).message).to.contain("must be a whole number");
    await box.deploy("rates.ts", provider(3));
    expect(await box.exec("pricing:price")).to.contain(`3 true ${pid}`);

    await box.deploy("fonts", library("fonts", "1.0.0"));
    const printer = `import { version } from "fonts";
      export async function start(ctx) {
        await ctx.config.watch("pdf", ({ size }) => {
          if (size === "A0") throw new Error("too large");
          ctx.log.info("fonts " + version + " on " + size);
          ctx.log.debug("in detail on " + size);
        });
        ctx.setCondition("printer", "No paper.");
        ctx.config.hide("s3cret&of-the-printer");
      }`;
    await box.deploy("printer", app("pdf-printer", "1.0.0", printer, { peerDependencies: { fonts: "^1" } }));
    expect(box.container.log.mask("is s3cret&of-the-printer")).to.equal("is ********");
    await box.deploy("fonts", library("fonts", "1.1.0"));
    await box.exec("log:set DEBUG pdf-printer; config:property-set -p pdf size A5");
    expect((await rejection(box.exec("config:property-set -p pdf size A0"))).message).to.contain("too large");
    expect(
      box
        .logged()
        .match(/(fonts \S+|in detail) on A\d/g)
        .slice(0, 4),
    ).to.deep.equal(["fonts 1.0.0 on A4", "fonts 1.1.0 on A4", "fonts 1.1.0 on A5", "in detail on A5"]);
    await until(async () => (await box.exec("bundle:diag")).includes("Outage (printer): No paper."));
    expect(box.container.workers.list()).to.have.nested.property("[0].pid", pid);
  });

  it("say why a service cannot cross, and move together with its users", async () => {
    const box = await start();
    await box.deploy("rates.ts", provider(2));
    await box.deploy("pricing.ts", consumer("pricing"));
    const move = (bundles) => box.exec(`config:property-set -p workers heavy.bundles ${bundles}`);
    expect((await rejection(move("rates"))).message).to.contain("pricing 0.0.0 uses a service of it");
    expect(box.container.workers.list()).to.deep.equal([]);
    await move("rates,pricing");
    expect(await box.exec("pricing:price")).to.contain(`2 true ${box.container.workers.list()[0].pid}`);
    await box.deploy("rates.ts", provider(4));
    expect(await box.exec("pricing:price")).to.contain("4 true");
    await rejection(box.deploy("outsider.ts", consumer("outsider")));
    expect(await box.exec("bundle:diag outsider")).to.contain("in the worker group heavy");
    await box.undeploy("outsider.ts");

    const routes = 'import { from } from "caravanserai/routes"; export const routes = [from("direct:a").log("a")];';
    await box.deploy("stock.ts", `${routes} export function start(ctx) { ctx.services.register("Stock", {}); }`);
    const needy = 'export const needs = { stock: "Stock" }; export function start() {}';
    expect((await rejection(box.deploy("pricing.ts", needy))).message).to.contain("would run its routes twice");
    expect(await box.exec("pricing:price")).to.contain("4 true");
  });

  it("are refused alone if they block while loading, and stop alone after an uncaught error", async () => {
    const box = await start({ etc: { "workers.cfg": "heavy.bundles = *\nheavy.blockTimeout = 700ms" } });
    await box.deploy("rates.ts", provider(2));
    await box.deploy("pricing.ts", consumer("pricing"));
    const { message } = await rejection(box.deploy("pricing.ts", "\nfor (;;);\nexport function start() {}"));
    expect(message).to.match(/pricing blocked the thread .* at deploy\/pricing.ts:2:/);
    await until(async () => (await box.exec("pricing:price")).startsWith("2 true"));
    const [{ pid }] = box.container.workers.list();
    await box.deploy("late.ts", 'export function start() { setTimeout(() => { throw new Error("late"); }, 50); }');
    await until(() => box.bundle("late").state === "Failure");
    expect(await box.exec("bundle:diag late")).to.match(/late.ts:1:.*uncaught error: late/);
    expect(await box.exec("pricing:price")).to.contain(`2 true ${pid}`);
  });

  it("show as one container to the route commands, mocks and metrics", async () => {
    const port = await freePort();
    const healthPort = await freePort();
    const etc = { "workers.cfg": "heavy.bundles = orders\nheavy.count = 2", "health.cfg": `port = ${healthPort}` };
    const box = await start({ features: ["health"], etc });
    await box.deploy(
      "orders.xml",
      `<routes xmlns="http://camel.apache.org/schema/spring"><route id="in"><from uri="jetty:http://127.0.0.1:${port}/in"/>
        <filter><simple>\${header.bad}</simple><throwException exceptionType="java.lang.Exception" message="bad order"/></filter>
        <to id="out" uri="mock:out"/></route></routes>`,
    );
    const tracing = box.exec("camel:trace in -n 1");
    await until(
      async () => (await call(`http://127.0.0.1:${port}/in`)) && Promise.race([tracing, Promise.resolve(false)]),
    );
    expect(await tracing).to.contain("in/from");
    await box.exec("camel:route-reset-stats; camel:route-list");
    box.mock("out").received.length = 0;
    for (const query of ["", "", "", "?bad=true"]) await call(`http://127.0.0.1:${port}/in${query}`);
    const [route, ...others] = JSON.parse(await box.exec("camel:route-list --json"));
    expect(others).to.deep.equal([]);
    expect(route).to.include({ route: "in", status: "Started", total: 4, failed: 1 });
    expect(box.mock("out").received).to.have.length(3);
    expect(await box.exec("camel:route-info in")).to.match(/out to\[mock:out\] +3 /);
    expect(await box.exec("camel:failures")).to.contain("bad order");
    expect(await box.exec("camel:route-show in")).to.contain('<to id="out" uri="mock:out"/>');
    expect(await box.exec("camel:route-test in hello")).to.contain("Completed.");
    const metrics = async () => (await call(`http://127.0.0.1:${healthPort}/metrics`)).text;
    await until(async () => /serai_route_exchanges_total\{.*route="in"\} 5\n/.test(await metrics()));
    expect(await metrics()).to.contain('serai_worker_up{worker="heavy-1"} 1');
    await box.exec("camel:route-suspend in");
    expect((await call(`http://127.0.0.1:${port}/in`)).status).to.equal(503);
    expect(await box.exec("camel:route-list")).to.contain("Suspended");
  });

  it("have their file checked, with the line and the cause", async () => {
    for (const [text, cause] of [
      ["heavy.bundles = a\nheavy.cuont = 2", /workers.cfg:2.*Did you mean "count"/s],
      ["heavy.bundles = a\nheavy.maxMemory = 512", /workers.cfg:2.*64MB or more/],
      ["heavy.count = 2", /needs "bundles"/],
      ["bundles = a", /names no group/],
      ["one.bundles = a\ntwo.bundles = *", /workers.cfg:2.*one and two both name the bundle a/],
    ]) {
      const home = temporaryFolder({ "etc/workers.cfg": text, "deploy/a.ts": "export function start() {}" });
      const { code, stdout } = await serai(["check", join(home)]);
      expect(stdout).to.match(cause);
      expect(code).to.equal(1);
    }
  });
});
