import { AsyncLocalStorage } from "node:async_hooks";
import { cpSync } from "node:fs";
import { serialize } from "node:v8";
import { expect } from "chai";
import { startContainer } from "caravanserai/testing";
import { brokerXml } from "../../../support/broker.ts";
import { cutPower, simulateDisk } from "../../../support/disk.ts";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { usage } from "../../broker/activemq-broker/support.ts";
import { bodies, routesXml } from "./support.ts";

const FEATURES = ["camel-core", "camel-jms", "activemq-broker"];
const MONTH = 30 * 86_400_000;

const route = (from, steps, id = "") => `<route${id && ` id="${id}"`}><from uri="${from}"/>${steps}</route>`;
const queue = (name) => `<to uri="jms:queue:${name}" pattern="InOnly"/>`;
const once = (header, steps) => `<idempotentConsumer><header>${header}</header>${steps}</idempotentConsumer>`;
const aggregate = (options, steps, key = "<constant>all</constant>") =>
  `<aggregate ${options} aggregationStrategy="#class:StringAggregationStrategy"><correlationExpression>${key}</correlationExpression>${steps}</aggregate>`;
const FAIL = '<throwException exceptionType="java.io.IOException" message="no"/>';
// direct:probe runs whatever the test has put in `probe.run`.
const PROBE = `import { from } from "caravanserai/routes";
  import { Outage } from "caravanserai/camel-core";
  const probe = (globalThis as any).commitProbe;
  probe.outage = () => new Outage("The back end", new Error("refused"));
  export const routes = [from("direct:probe").process((x) => probe.run(x))];`;
const TO_PROBE = '<to uri="direct:probe"/>';

function gate() {
  let open;
  const promise = new Promise((resolve) => {
    open = resolve;
  });
  return { promise, open };
}

describe("the unit of work", () => {
  const probe = {};
  let box;
  let restoreDisk;
  const depth = (name) =>
    box.container.services.get("serai.Broker").admin.destination({ kind: "queue", name })?.depth ?? 0;
  const parked = async (kind) => JSON.parse(await box.exec(`parked:list --kind ${kind} --json`));
  const groups = async () => JSON.parse(await box.exec("camel:group-list --json"));
  const deploy = (name, ...routes) => box.deploy(name, routesXml(routes.join("")));

  /** Goes on from what the disk holds at this moment. */
  async function crash(beforeStop = () => undefined) {
    const home = temporaryFolder();
    cpSync(box.home, home, { recursive: true, filter: (path) => !path.endsWith("/data/run") });
    cutPower(home);
    beforeStop();
    await box.stop();
    box = await startContainer({ home });
    await box.container.deploy.sync();
  }

  before(async () => {
    globalThis.commitProbe = probe;
    restoreDisk = simulateDisk({ flushMs: 5, powerCuts: true });
    box = await startContainer({
      features: FEATURES,
      etc: {
        "serai.cfg": "drainTimeout = 200ms\nmemoryBudget = 8mb\n",
        "activemq-broker.xml": brokerXml({}, usage(100, { memoryUsage: "1 mb" })),
      },
    });
    await box.deploy("probe.ts", PROBE);
  });
  afterEach(async () => {
    probe.run = () => undefined;
    for (const { name } of box.container.deploy.files()) if (name !== "probe.ts") await box.undeploy(name);
  });
  after(async () => {
    await box.stop();
    restoreDisk();
  });

  describe("commits", () => {
    it("a send with the transaction in force when it was made", async () => {
      const called = (name) => route(`direct:${name}`, `<transacted ref="PROPAGATION_${name}"/>${queue(name)}`);
      const calls = '<to uri="direct:REQUIRES_NEW"/><to uri="direct:NOT_SUPPORTED"/><wireTap uri="jms:queue:tap"/>';
      const main = route("direct:in", `<transacted/>${queue("own")}${calls}${FAIL}`);
      await deploy("propagation.xml", main, called("REQUIRES_NEW"), called("NOT_SUPPORTED"));
      await rejection(box.request("direct:in", { body: "x" }));
      expect(["REQUIRES_NEW", "NOT_SUPPORTED", "tap", "own"].map(depth)).to.deep.equal([1, 1, 1, 0]);
    });

    it("participants by their stages, and rolls back the one that fails and those after it", async () => {
      const told = [];
      const participant = (name) => ({
        commit: () => (name === "acknowledge" ? Promise.reject(new Error("refused")) : told.push(`commit ${name}`)),
        rollback: () => told.push(`rollback ${name}`),
      });
      probe.run = (x) => {
        for (const stage of ["key", "acknowledge", "journal", "send"]) x.unit.add(participant(stage), stage);
        x.unit.add(participant("store"));
      };
      expect((await rejection(box.request("direct:probe"))).message).to.equal("refused");
      expect(told).to.have.members([
        "commit store",
        "commit send",
        "commit journal",
        "rollback acknowledge",
        "rollback key",
      ]);
      expect(told.slice(0, 3)).to.deep.equal(["commit store", "commit send", "commit journal"]);
    });

    it("before the reply, however slow a tap is", async () => {
      const { promise, open } = gate();
      const collect = aggregate('id="all" completionSize="9"', '<to uri="mock:group"/>');
      probe.run = () => promise;
      await deploy(
        "reply.xml",
        route("direct:in", `<transacted/>${queue("orders")}<wireTap uri="direct:probe"/>${collect}`),
      );
      await box.request("direct:in", { body: "order" });
      const tapped = [];
      probe.run = (x) => tapped.push(x.body);
      await crash(open);
      await until(() => tapped.length === 1);
      expect([depth("orders"), (await groups())[0].size, tapped]).to.deep.equal([1, 1, ["order"]]);
    });

    it("a send before the user's code runs, but not before the next part of a split", async () => {
      const seen = [];
      const note = '<to uri="log:part?level=OFF"/>';
      probe.run = () => seen.push(depth("parts"));
      await deploy(
        "flush.xml",
        route("direct:in", `<split><tokenize token=","/>${queue("parts")}${note}</split>${TO_PROBE}`),
      );
      const replying = box.request("direct:in", { body: Array.from({ length: 2000 }, () => "part").join() });
      const began = performance.now();
      await replying;
      // A flush for each part would take ten seconds.
      expect(performance.now() - began).to.be.below(5000);
      expect(seen).to.deep.equal([2000]);
    });

    const refusals = {
      "at once": ["", (x) => x.headers.set("CamelJmsDestinationName", "a.*")],
      "in a transaction": ["<transacted/>", (x) => Object.assign(x, { body: "x".repeat(2 << 20) })],
    };
    for (const [when, [begin, spoil]] of Object.entries(refusals)) {
      it(`no send that the broker refuses ${when}, and tells the route's handlers`, async () => {
        const caught = '<doCatch><exception>java.lang.Exception</exception><to uri="mock:refused"/></doCatch>';
        probe.run = spoil;
        await deploy(
          "refusal.xml",
          route("jms:queue:refusing", `${begin}${TO_PROBE}<doTry>${queue("out")}${caught}</doTry>`),
        );
        await box.request("jms:queue:refusing?exchangePattern=InOnly", { body: "x" });
        await until(() => bodies(box, "refused").length === 1);
      });
    }
  });

  describe("hands over", () => {
    const steps = {
      "seda:": route("direct:in", '<to uri="seda:work" pattern="InOnly"/>') + route("seda:work", TO_PROBE),
      wireTap: route("direct:in", '<wireTap uri="direct:probe"/>'),
      resequence: route(
        "direct:in",
        `<resequence><batchConfig batchTimeout="5"/><simple>\${body}</simple>${TO_PROBE}</resequence>`,
      ),
    };
    for (const [name, routes] of Object.entries(steps)) {
      it(`to ${name} through an outage and a redeploy, and parks what fails`, async () => {
        const arrived = [];
        probe.run = () => Promise.reject(probe.outage());
        await deploy("hand-over.xml", routes);
        for (const body of ["bad", "good"]) await box.request("direct:in", { body, headers: { order: 7 } });
        await until(async () =>
          (await box.exec("bundle:diag hand-over.xml")).includes("The back end cannot be reached"),
        );
        probe.run = (x) => (x.body === "bad" ? Promise.reject(new Error("Not this one")) : arrived.push(x.body));
        await deploy("hand-over.xml", routes, route("direct:more", "<stop/>"));
        const [letter] = await until(
          async () => arrived.length === 1 && (await parked("hand-over"))[0] && parked("hand-over"),
        );
        expect(letter.cause).to.equal("Not this one");
        probe.run = (x) => arrived.push(`${x.body} ${x.headers.get("order")}`);
        await box.exec(`parked:replay ${letter.id}`);
        await until(() => arrived.length === 2);
        expect([arrived, await parked("hand-over")]).to.deep.equal([["good", "bad 7"], []]);
      });
    }

    it("nothing that cannot be stored: the reply waits for it", async () => {
      const events = [];
      probe.run = () => new Promise(setImmediate).then(() => events.push("worked"));
      await deploy("live.xml", steps["seda:"]);
      await box.request("direct:in", { body: { call: () => undefined } });
      expect(events).to.deep.equal(["worked"]);
    });

    it("to a seda: consumer that has moved to another bundle", async () => {
      const sender = route("direct:in", '<to uri="seda:moved" pattern="InOnly"/>');
      await deploy("first.xml", sender, route("seda:moved", '<to uri="mock:old"/>'));
      await deploy("second.xml", route("seda:moved", '<to uri="mock:new"/>'));
      await deploy("first.xml", sender);
      await box.request("direct:in", { body: "x" });
      await until(() => bodies(box, "new").length === 1);
    });

    it("nothing with durable=false", async () => {
      probe.run = () => Promise.reject(new Error("Lost"));
      await deploy("lossy.xml", route("direct:in", '<wireTap uri="direct:probe" durable="false"/>', "lossy"));
      await box.request("direct:in", { body: "x" });
      await until(async () => (await box.exec("camel:failures")).includes("Lost"));
      expect(await parked("hand-over")).to.deep.equal([]);
    });
  });

  describe("keeps keys", () => {
    it("so that a duplicate waits for the first try, and runs if that fails", async () => {
      const { promise, open } = gate();
      let tries = 0;
      probe.run = () => (++tries === 1 ? promise.then(() => Promise.reject(new Error("slow"))) : undefined);
      await deploy("hook.xml", route("direct:in", once("id", `${TO_PROBE}<to uri="mock:stored"/>`)));
      const hook = () => box.request("direct:in", { body: "A", headers: { id: "A" } });
      const first = rejection(hook());
      await until(() => tries === 1);
      const retries = [hook(), hook()];
      open();
      await Promise.all([first, ...retries]);
      expect(bodies(box, "stored")).to.deep.equal(["A"]);
    });

    it("so that two messages that need each other's key do not wait for ever", async () => {
      const { promise, open } = gate();
      let entered = 0;
      probe.run = () => (++entered === 2 ? open() : promise);
      const each = `<idempotentConsumer><simple>\${body}</simple>${queue("held")}${TO_PROBE}</idempotentConsumer>`;
      await deploy("crossed.xml", route("direct:in", `<transacted/><split><tokenize token=","/>${each}</split>`));
      const outcomes = await Promise.allSettled(["a,b", "b,a"].map((body) => box.request("direct:in", { body })));
      expect(outcomes.map(({ status }) => status)).to.have.members(["fulfilled", "rejected"]);
    });

    it("of no message whose seda: copy has failed before its own steps ended", async () => {
      const arrived = [];
      const { promise, open } = gate();
      let failures = 1;
      probe.run = (x) => {
        if (x.body === "main") return promise;
        if (failures-- === 0) return arrived.push(x.body);
        setImmediate(() => open());
        throw new Error("once");
      };
      const steps = `<to uri="seda:copy"/><setBody><constant>main</constant></setBody>${TO_PROBE}`;
      await deploy("copy.xml", route("jms:queue:copied", once("id", steps)), route("seda:copy", TO_PROBE));
      await box.request("jms:queue:copied?exchangePattern=InOnly", { body: "copy", headers: { id: "A" } });
      await until(() => arrived.length === 1);
    });

    it("of no message that was dead-lettered", async () => {
      const handler = '<errorHandler><deadLetterChannel deadLetterUri="mock:dead"/></errorHandler>';
      await deploy("letters.xml", route("direct:in", handler + once("id", FAIL)));
      for (let count = 0; count < 2; count++) await box.request("direct:in", { body: "A", headers: { id: "A" } });
      expect(bodies(box, "dead")).to.deep.equal(["A", "A"]);
    });

    it("with their own step when another is put before it, and tells of those that lose theirs", async () => {
      const shipping = once("order", '<to uri="mock:shipped"/>');
      const welcoming = once("customer", '<to uri="mock:welcomed"/>');
      const send = (order, customer) => box.request("direct:in", { body: order, headers: { order, customer } });
      await deploy("shift.xml", route("direct:in", shipping, "orders"));
      await send("1", "9");
      await deploy("shift.xml", route("direct:in", welcoming + shipping, "orders"));
      await send("2", "1");
      await send("1", "1");
      expect([bodies(box, "welcomed"), bodies(box, "shipped")]).to.deep.equal([["2"], ["1", "2"]]);
      await deploy("shift.xml", route("direct:in", welcoming, "orders"));
      await until(async () =>
        /Stored keys .* 2 of orders\/idempotentConsumer-/.test(await box.exec("bundle:diag shift.xml")),
      );
      await box.exec("parked:discard --all --kind state");
      expect(await box.exec("bundle:diag shift.xml")).not.to.contain("Stored keys");
    });
  });

  describe("aggregates", () => {
    it("a message once, though it comes again after a later step has failed", async () => {
      let failures = 1;
      probe.run = (x) => {
        if (x.body !== "b") return undefined;
        failures--;
        return failures < 0 ? undefined : Promise.reject(new Error("once"));
      };
      const collect = aggregate('id="all" completionSize="3"', '<to uri="mock:group"/>');
      await deploy("again.xml", route("jms:queue:again", collect + TO_PROBE));
      for (const body of ["a", "b"]) await box.request("jms:queue:again?exchangePattern=InOnly", { body });
      await until(() => failures < 0 && depth("again") === 0);
      await box.request("jms:queue:again?exchangePattern=InOnly", { body: "c" });
      await until(() => bodies(box, "group").length === 1);
      expect(bodies(box, "group")).to.deep.equal(["abc"]);
    });

    it("more groups than memory keeps, through a crash and a redeploy", async () => {
      const COUNT = 6000;
      const pairs = aggregate('id="pairs" completionSize="2"', '<to uri="mock:pairs"/>', "<simple>${body}</simple>");
      const routes = route("direct:in", `<split><tokenize token=","/>${pairs}</split>`, "many");
      const keys = Array.from({ length: COUNT }, (_, index) => `k${index};`);
      await deploy("many.xml", routes);
      await box.request("direct:in", { body: keys.join() });
      await crash();
      await box.request("direct:in", { body: keys.slice(0, COUNT / 2).join() });
      await deploy("many.xml", routes, route("direct:more", "<stop/>"));
      await box.request("direct:in", { body: keys.slice(COUNT / 2).join() });
      expect(bodies(box, "pairs")).to.deep.equal(keys.map((key) => key + key));
      expect(await groups()).to.deep.equal([]);
    });

    for (const [parallel, most] of [
      [false, 1],
      [true, 10],
    ]) {
      it(`groups that time out together, ${most} at a time`, async () => {
        const calls = { open: 0, most: 0, ended: 0 };
        probe.run = async () => {
          calls.most = Math.max(calls.most, ++calls.open);
          await new Promise(setImmediate);
          calls.open--;
          calls.ended++;
        };
        const each = aggregate(
          `completionTimeout="20" parallelProcessing="${parallel}"`,
          TO_PROBE,
          "<simple>${body}</simple>",
        );
        await deploy("burst.xml", route("direct:in", `<split><tokenize token=","/>${each}</split>`));
        await box.request("direct:in", { body: Array.from({ length: 200 }, (_, index) => index).join() });
        await until(() => calls.ended === 200);
        expect(calls.most).to.equal(most);
      });
    }

    for (const option of ["completionTimeout", "completionInterval"]) {
      it(`until its ${option} is up, however often it is redeployed`, async () => {
        const routes = route("direct:in", aggregate(`id="${option}" ${option}="700"`, '<to uri="mock:due"/>'));
        let revision = 0;
        await deploy("due.xml", routes);
        await box.request("direct:in", { body: "a" });
        await until(async () => {
          await deploy("due.xml", routes, route(`direct:r${revision++}`, "<stop/>"));
          await new Promise((resolve) => setTimeout(resolve, 50));
          return bodies(box, "due").length === 1;
        });
      });
    }
  });

  it("opens what 0.1.0 stored for steps without ids, and leaves it with those steps", async () => {
    const store = box.container.services.get("serai.Journal").shared();
    const steps = once("order", aggregate('completionSize="2"', '<to uri="mock:pair"/>'));
    const name = "former.xml";
    const message = serialize(["a", [], [], []]);
    store.map(`idempotent/1 ${name}/orders/idempotentConsumer1`).set("1", 0);
    store.map(`aggregate/1 ${name}/orders/aggregate1`).set("7/0", { group: "7", index: 0, key: "all", message });
    await deploy("former.xml", route("direct:in", steps, "orders"));
    await deploy("former.xml", route("direct:in", once("customer", '<to uri="mock:new"/>') + steps, "orders"));
    for (const order of ["1", "2"])
      await box.request("direct:in", { body: order, headers: { order, customer: order } });
    expect([bodies(box, "new"), bodies(box, "pair")]).to.deep.equal([["1", "2"], ["a2"]]);
  });

  it("keeps groups in a repository of the user's own", async () => {
    const inputs = new Map();
    const repository = {
      load: async (step) => [...inputs.values()].filter((input) => input.step === step),
      add: async (step, added) =>
        added.forEach((input) => inputs.set(`${input.group}/${input.index}`, { ...input, step })),
      remove: async (_step, group) =>
        inputs.forEach((input, place) => {
          if (input.group === group) inputs.delete(place);
        }),
    };
    probe.repository = repository;
    await box.deploy(
      "repository.ts",
      'export const start = (ctx) => ctx.services.register("own", (globalThis as any).commitProbe.repository);',
    );
    const routes = route(
      "direct:in",
      aggregate('completionSize="3" aggregationRepository="own"', '<to uri="mock:own"/>'),
    );
    await deploy("own.xml", routes);
    for (const body of ["a", "b"]) await box.request("direct:in", { body });
    expect(inputs.size).to.equal(2);
    await deploy("own.xml", routes, route("direct:more", "<stop/>"));
    await box.request("direct:in", { body: "c" });
    expect([bodies(box, "own"), inputs.size]).to.deep.equal([["abc"], 0]);
  });

  describe("waits", () => {
    it("for a month if it is told to", async () => {
      const group = (option) => aggregate(`id="${option}" ${option}="${MONTH}"`, '<to uri="mock:early"/>');
      const delayed = `<wireTap uri="direct:late" durable="false"/>`;
      const control = aggregate('id="control" completionTimeout="100"', '<to uri="mock:control"/>');
      await deploy(
        "month.xml",
        route("direct:in", group("completionTimeout") + group("completionInterval") + delayed + control),
        route("direct:late", `<delay><constant>${MONTH}</constant></delay><to uri="mock:early"/>`),
      );
      await box.request("direct:in", { body: "a" });
      await until(() => bodies(box, "control").length === 1);
      expect(bodies(box, "early")).to.deep.equal([]);
    });

    it("no longer than its abort, and then runs no further step", async () => {
      let signal;
      probe.run = (x) => {
        ({ signal } = x);
      };
      const throttled = '<throttle timePeriodMillis="600"><constant>1</constant><to uri="mock:charged"/></throttle>';
      await deploy("jobs.xml", route("direct:in", TO_PROBE + throttled));
      const jobs = Promise.allSettled(["1", "2", "3"].map((body) => box.request("direct:in", { body })));
      await until(() => bodies(box, "charged").length === 1);
      await box.exec("bundle:stop jobs.xml");
      expect((await jobs).map(({ status }) => status)).to.deep.equal(["fulfilled", "rejected", "rejected"]);
      expect([signal.aborted, bodies(box, "charged")]).to.deep.equal([true, ["1"]]);
    });
  });

  it("starts each exchange in an async context of its own", async () => {
    const context = new AsyncLocalStorage();
    const found = [];
    probe.run = async (x) => {
      found.push(context.getStore());
      context.enterWith(x.body);
      await new Promise(setImmediate);
    };
    await deploy("context.xml", route("jms:queue:traced", TO_PROBE));
    for (const body of ["A", "B", "C"])
      await context.run("sender", () => box.request("jms:queue:traced?exchangePattern=InOnly", { body }));
    await until(() => found.length === 3);
    context.disable();
    expect(found).to.deep.equal([undefined, undefined, undefined]);
  });
});
