import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { projectRoot, until } from "../../../support/index.ts";
import { bodies, routesTs, routesXml } from "./support.ts";

// A small aggregate and a small seda:, as a third party would write them.
const EXTENSIONS = `
import { integer, text } from "caravanserai";
import { component, expressionOf, noEffect, partOf, refused, registerComponent, registerNamed, StepKind, stepKind } from "caravanserai/camel-core";

const JOINING = { options: { separator: text({ doc: "Put between the items.", default: "+" }) } };

const batch = stepKind({
  names: ["batch"],
  summary: "Runs its steps once for so many messages.",
  shape: { expression: "required", expressions: ["flushWhen"], steps: "required", parts: { joining: JOINING }, label: ["size"] },
  options: { size: integer({ doc: "How many make a batch.", required: true }) },
  omitted: [noEffect("There is one thread.", "poolSize"), refused("Use flushWhen.", "timeout")],
  async compile(step, { size }, site) {
    const itemOf = await site.expression(expressionOf(step));
    const flushes = step.expressions?.flushWhen && (await site.predicate(step.expressions.flushWhen));
    const separator = partOf(site, step, "joining", JOINING)?.separator ?? "+";
    const steps = await site.steps(step.steps);
    const held = [];
    async function flush() {
      const taken = held.splice(0);
      if (taken.length === 0) return;
      const whole = taken.at(-1).copy;
      whole.body = taken.map(({ item }) => item).join(separator);
      await steps(whole);
      for (const { release } of taken) release(whole.exception);
    }
    if (site.running) site.ctx.onPause(flush);
    return async (x) => {
      const item = await itemOf(x);
      const due = await flushes?.(x);
      const copy = x.copy();
      held.push({ item, copy, release: site.hold(copy) });
      if (held.length >= size || due) await flush();
    };
  },
});

const shout = stepKind({
  names: ["shout"],
  summary: "Writes the body in capitals.",
  shape: { shorthand: "suffix" },
  options: { suffix: text({ doc: "Put after it.", default: "" }) },
  create: (_step, { suffix }) => (x) => {
    x.body = x.text().toUpperCase() + suffix;
  },
});

const inlets = new Map();
const relay = component({
  schemes: ["relay"],
  summary: "Passes a copy to another route, within the sender's unit of work.",
  pathParameters: "region/channel",
  options: {},
  consume({ path }, inlet) {
    inlets.set(path, inlet);
    return { resume() {}, pause() {} };
  },
  produce: ({ path }, site) => (x) => {
    const copy = x.copy();
    const release = site.hold(copy);
    setImmediate(async () => {
      await inlets.get(path).enter(copy);
      release(copy.exception);
    });
  },
});

export function start(ctx) {
  for (const kind of [batch, shout]) registerNamed(ctx.services, StepKind, kind);
  registerComponent(ctx.services, relay);
}`;

const xml = (attributes, inside = '<to uri="relay:north/orders"/>') =>
  routesXml(
    `<route id="in"><from uri="direct:in"/><batch ${attributes}><simple>\${body}</simple>
      <flushWhen><simple>\${body} == 'last'</simple></flushWhen><joining separator="/"/>${inside}</batch></route>`,
    '<route><from uri="relay:north/orders"/><shout suffix="!"/><to uri="mock:out"/></route>',
  );

const FILES = {
  "orders.xml": xml('size="3"'),
  "orders.yaml": `
- route:
    id: in
    from:
      uri: direct:in
      steps:
        - batch:
            size: 3
            simple: \${body}
            flushWhen: { simple: "\${body} == 'last'" }
            joining: { separator: / }
            steps:
              - to: { uri: relay, parameters: { region: north, channel: orders } }
- from:
    uri: relay:north/orders
    steps:
      - shout: "!"
      - to: mock:out
`,
  "orders.ts": routesTs(`
    from("direct:in", { id: "in" })
      .block("batch", {
        options: { size: 3 },
        expression: (x) => x.text(),
        expressions: { flushWhen: (x) => x.body === "last" },
        parts: { joining: { separator: "/" } },
      })
      .to("relay:north/orders")
      .end(),
    from("relay:north/orders").step("shout", { options: { suffix: "!" } }).to("mock:out")`),
};

describe("a bundle's own steps and components", () => {
  let box;
  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
    await box.deploy("extensions.ts", EXTENSIONS);
  });
  after(() => box.stop());

  for (const [name, text] of Object.entries(FILES)) {
    it(`run from ${name}, and let go of what they hold at a drain`, async () => {
      await box.deploy(name, text);
      const replies = ["a", "b", "c", "d", "last", "e"].map((body) => box.request("direct:in", { body }));
      await until(() => bodies(box, "out").length === 2, "two batches");
      expect(bodies(box, "out")).to.eql(["A/B/C!", "D/LAST!"]);
      expect(await box.exec("camel:route-profile in")).to.match(/batch\[[^]*to\[relay:north\/orders/);
      await box.deploy(name, `${text}\n`);
      await Promise.all(replies);
      expect(bodies(box, "out")).to.eql(["A/B/C!", "D/LAST!", "E!"]);
      await box.undeploy(name);
    });
  }

  for (const [fault, text, said] of [
    ["a misspelt option", xml('sise="3"'), /OPTION_UNKNOWN[^]*Did you mean "size"/],
    ["a refused option", xml('size="3" timeout="1s"'), /OPTION_UNSUPPORTED[^]*Use flushWhen/],
    ["a misspelt element", xml('size="3"').replaceAll("flushWhen", "flushWen"), /Did you mean "flushWhen"/],
    ["a lack of steps", xml('size="3"', ""), /<batch> holds no steps/],
  ]) {
    it(`are checked by their description: ${fault}`, async () => {
      const error = await box.deploy("faulty.xml", text).catch((thrown) => thrown);
      await box.undeploy("faulty.xml");
      expect(String(error)).to.match(said);
    });
  }
});

describe("the built-in steps", () => {
  it("reach the compiler only through the site that every bundle has", () => {
    const folder = join(projectRoot, "bundles/engine/camel-core/patterns");
    const reaching = readdirSync(folder).filter((name) =>
      readFileSync(join(folder, name), "utf8").includes('"../compile/'),
    );
    expect(reaching).to.eql([]);
  });
});
