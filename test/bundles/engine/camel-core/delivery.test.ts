import { expect } from "chai";
import { startContainer } from "caravanserai/testing";
import { rejection, until } from "../../../support/index.ts";
import { bodies, routesXml } from "./support.ts";

// A source that can deliver again, and an endpoint that a test can stall, break or take down.
const RIG = `
import { component, Outage, registerComponent } from "caravanserai/camel-core";
export function start(ctx) {
  const rig = { queue: [], outcomes: [], down: false, gate: undefined, entered: 0, pump: () => undefined };
  ctx.services.register("test.Rig", rig);
  registerComponent(ctx.services, component({
    schemes: ["rig"], summary: "For tests.", options: {},
    produce: () => async (x) => {
      rig.entered++;
      await rig.gate;
      if (rig.down) throw new Outage("The rig", new Error("refused"));
      if (x.body === "bad") throw new Error("bad message");
    },
    consume(_endpoint, inlet) {
      let [running, working] = [false, false];
      const pump = async () => {
        if (working) return;
        for (working = true; running && rig.queue.length > 0; await new Promise(setImmediate)) {
          const body = rig.queue.shift();
          await inlet.run(inlet.createExchange(body), ({ status }) => {
            rig.outcomes.push(body + " " + status);
            if (status === "outage" || status === "aborted") rig.queue.unshift(body);
          });
        }
        working = false;
      };
      return { redelivers: true, pause: () => (running = false), resume: () => void ((running = true), (rig.pump = pump)()) };
    },
  }));
}`;

const route = (from, steps) => `<route><from uri="${from}"/>${steps}</route>`;
const deadLetters = (uri) =>
  `<errorHandler><deadLetterChannel deadLetterUri="${uri}"><redeliveryPolicy maximumRedeliveries="1" redeliveryDelay="0"/></deadLetterChannel></errorHandler>`;
const aggregate = (
  size,
  steps,
  more = "",
) => `<aggregate id="group" completionSize="${size}" aggregationStrategy="#class:StringAggregationStrategy" ${more}>
  <correlationExpression><constant>all</constant></correlationExpression>${steps}</aggregate>`;

describe("delivery through routes", () => {
  let box, rig;
  const feed = (...messages) => {
    rig.queue.push(...messages);
    rig.pump();
  };
  const stall = () => {
    let open;
    rig.gate = new Promise((resolve) => {
      open = resolve;
    });
    return open;
  };
  const boot = async (options = {}) => {
    box = await startContainer({ features: ["camel-core"], ...options });
    await box.deploy("rig.ts", RIG);
    rig = box.container.services.get("test.Rig");
  };
  afterEach(() => box.stop());

  describe("with the usual deadline", () => {
    beforeEach(() => boot());

    it("keeps a source unsettled while its message is in a seda queue, yet frees it for the next", async () => {
      await box.deploy(
        "a.xml",
        routesXml(
          route("rig:in", '<to uri="seda:work"/><to uri="mock:queued"/>') + route("seda:work", '<to uri="rig:out"/>'),
        ),
      );
      const open = stall();
      feed("one", "bad");
      await until(() => box.mock("queued").received.length === 2);
      expect(rig.outcomes).to.deep.equal([]);
      open();
      await until(() => rig.outcomes.length === 2);
      expect(rig.outcomes).to.deep.equal(["one done", "bad failed"]);
    });

    it("pauses the source in an outage, past retries, dead letters and a general doCatch", async () => {
      const guarded =
        '<doTry><to uri="rig:out"/><doCatch><exception>java.lang.Exception</exception><to uri="mock:dead"/></doCatch></doTry>';
      await box.deploy(
        "a.xml",
        routesXml(route("rig:in", `${deadLetters("mock:dead")}<pipeline>${guarded}</pipeline><to uri="mock:out"/>`)),
      );
      rig.down = true;
      feed("one", "two");
      await until(async () => (await box.exec("bundle:diag")).includes("The rig cannot be reached"));
      rig.down = false;
      await until(() => bodies(box, "out").length === 2);
      expect(bodies(box, "out")).to.deep.equal(["one", "two"]);
      expect(bodies(box, "dead")).to.deep.equal([]);
      await until(async () => !(await box.exec("bundle:diag")).includes("cannot be reached"));
    });

    it("waits out an outage of a wire tap's endpoint, but not a failure of the tapped message", async () => {
      await box.deploy("a.xml", routesXml(route("rig:in", '<wireTap uri="rig:audit"/>')));
      rig.down = true;
      feed("bad");
      await until(() => rig.outcomes.length > 0);
      rig.down = false;
      await until(() => rig.outcomes.includes("bad done"));
      expect(rig.outcomes[0]).to.equal("bad outage");
    });

    it("lets a caller that cannot deliver again handle an outage as a ConnectException", async () => {
      const clause =
        "<onException><exception>java.io.IOException</exception><handled><constant>true</constant></handled><setBody><constant>later</constant></setBody></onException>";
      await box.deploy("a.xml", routesXml(route("direct:in", `${clause}<to uri="rig:out"/>`)));
      rig.down = true;
      expect((await box.request("direct:in")).body).to.equal("later");
    });

    it("does not acknowledge a message that the dead letter channel could not take", async () => {
      await box.deploy("a.xml", routesXml(route("rig:in", `${deadLetters("rig:dead")}<to uri="rig:out"/>`)));
      feed("bad");
      await until(() => rig.outcomes.length === 1);
      expect([rig.outcomes, rig.entered]).to.deep.equal([["bad failed"], 3]);
    });

    it("works off seda and resequence in a drain, on the old revision", async () => {
      const revision = (name) =>
        routesXml(
          route(
            "rig:in",
            '<resequence><batchConfig batchTimeout="1h"/><simple>${body}</simple><to uri="seda:work"/></resequence><to uri="mock:held"/>',
          ) +
            route(
              "seda:work",
              `<delay><constant>5</constant></delay><setBody><simple>${name} \${body}</simple></setBody><to uri="mock:out"/>`,
            ),
        );
      await box.deploy("a.xml", revision("old"));
      feed("3", "1", "2");
      await until(() => bodies(box, "held").length === 3);
      await box.deploy("a.xml", revision("new"));
      expect(bodies(box, "out")).to.deep.equal(["old 1", "old 2", "old 3"]);
      expect(rig.outcomes).to.deep.equal(["1 done", "2 done", "3 done"]);
    });

    it("gives back at a drain what waits in a queue that nobody consumes", async () => {
      await box.deploy("a.xml", routesXml(route("rig:in", '<to uri="seda:nobody"/><to uri="mock:queued"/>')));
      feed("one");
      await until(() => bodies(box, "queued").length === 1);
      await box.deploy("a.xml", routesXml(route("rig:in", '<to uri="mock:out"/>')));
      await until(() => rig.outcomes.length === 2);
      expect(rig.outcomes).to.deep.equal(["one aborted", "one done"]);
    });

    it("answers every call from another bundle across redeploys of the called one", async () => {
      const called = (version) =>
        routesXml(
          route("direct:called", `<delay><constant>2</constant></delay><to uri="direct:inner"/>`) +
            route("direct:inner", `<setBody><constant>${version}</constant></setBody>`),
        );
      await box.deploy("called.xml", called(0));
      await box.deploy("caller.xml", routesXml(route("direct:in", '<to uri="direct:called"/>')));
      let going = true;
      let seen = new Set();
      const clients = Array.from({ length: 10 }, async (_client, index) => {
        while (going) seen.add((await box.request(index % 2 ? "direct:in" : "direct:called")).body);
      });
      for (let version = 1; version <= 5; version++) {
        await box.deploy("called.xml", called(version));
        await until(() => seen.has(String(version)));
      }
      going = false;
      await Promise.all(clients);
      expect([...seen].every((body) => /^\d$/.test(body))).to.equal(true);
    });

    for (const repository of ["", 'aggregationRepository="#class:MemoryAggregationRepository"']) {
      it(`hands an open group to the next revision ${repository ? "in memory" : "through the journal"}`, async () => {
        await box.deploy("a.xml", routesXml(route("direct:in", aggregate(3, '<to uri="mock:old"/>', repository))));
        for (const body of ["a", "b"]) await box.request("direct:in", { body });
        await box.deploy(
          "a.xml",
          routesXml(route("direct:in", `<log message="moved"/>${aggregate(3, '<to uri="mock:new"/>', repository)}`)),
        );
        await box.request("direct:in", { body: "c" });
        await box.exec("bundle:restart a.xml");
        for (const body of ["d", "e", "f"]) await box.request("direct:in", { body });
        expect([bodies(box, "old"), bodies(box, "new")]).to.deep.equal([[], ["abc", "def"]]);
      });
    }

    it("keeps a group whose steps failed, and sends it from the mended revision", async () => {
      await box.deploy(
        "a.xml",
        routesXml(
          route("direct:in", aggregate(2, '<throwException exceptionType="java.io.IOException" message="no"/>')),
        ),
      );
      for (const body of ["a", "b", "c"]) await box.request("direct:in", { body });
      await box.deploy("a.xml", routesXml(route("direct:in", aggregate(2, '<to uri="mock:out"/>'))));
      await box.request("direct:in", { body: "d" });
      expect(bodies(box, "out")).to.deep.equal(["ab", "cd"]);
    });

    it("tells of stored groups that a renamed step left behind, and hands them back under the old name", async () => {
      const revision = (id) =>
        routesXml(route("direct:in", aggregate(2, '<to uri="mock:out"/>').replace('id="group"', `id="${id}"`)));
      await box.deploy("a.xml", revision("first"));
      await box.request("direct:in", { body: "a" });
      await box.deploy("a.xml", revision("second"));
      await until(async () => (await box.exec("bundle:diag a.xml")).includes("1 of direct:in/first"));
      await box.deploy("a.xml", revision("first"));
      await box.request("direct:in", { body: "b" });
      expect(bodies(box, "out")).to.deep.equal(["ab"]);
      expect(await box.exec("bundle:diag a.xml")).not.to.contain("Stored messages");
    });

    it("keeps apart the keys of two routes that have one source and no ids", async () => {
      const subscriber = route(
        "seda:all?multipleConsumers=true",
        '<idempotentConsumer><simple>${body}</simple><to uri="mock:out"/></idempotentConsumer>',
      );
      await box.deploy("a.xml", routesXml(subscriber + subscriber));
      for (const body of ["a", "a"]) await box.request("seda:all", { body });
      expect(bodies(box, "out")).to.deep.equal(["a", "a"]);
    });

    it("remembers the parts that succeeded when a split fails", async () => {
      const steps =
        '<split><tokenize token=","/><idempotentConsumer><simple>${body}</simple><to uri="rig:out"/><to uri="mock:out"/></idempotentConsumer></split>';
      await box.deploy("a.xml", routesXml(route("direct:in", steps)));
      expect((await rejection(box.request("direct:in", { body: "a,bad,b" }))).message).to.equal("bad message");
      await box.request("direct:in", { body: "a,c,b" });
      expect(bodies(box, "out")).to.deep.equal(["a", "b", "c"]);
    });

    it("frees a key whose held work fails", async () => {
      const steps = '<idempotentConsumer><constant>key</constant><to uri="seda:work"/></idempotentConsumer>';
      await box.deploy(
        "a.xml",
        routesXml(route("rig:in", steps) + route("seda:work", '<to uri="rig:out"/><to uri="mock:out"/>')),
      );
      for (const [index, body] of ["bad", "good", "again"].entries()) {
        feed(body);
        await until(() => rig.outcomes.length > index);
      }
      expect(bodies(box, "out")).to.deep.equal(["good"]);
    });

    it("lets threads work on several messages of one source, and settles each after its work", async () => {
      await box.deploy("a.xml", routesXml(route("rig:in", '<threads poolSize="3"/><to uri="rig:out"/>')));
      const open = stall();
      feed("1", "2", "3", "4", "5");
      await until(() => rig.entered === 3 && rig.queue.length === 1);
      expect(rig.outcomes).to.deep.equal([]);
      open();
      await until(() => rig.outcomes.length === 5);
    });
  });

  it("cuts off work at the deadline of a drain, runs none of its later steps, and does not take it for a duplicate", async () => {
    await boot({ etc: { "serai.cfg": "drainTimeout = 100ms\n" } });
    const revision = (name) =>
      routesXml(
        route(
          "rig:in",
          `<idempotentConsumer><simple>\${body}</simple><to uri="rig:out"/><to uri="mock:${name}"/></idempotentConsumer>`,
        ),
      );
    await box.deploy("a.xml", revision("old"));
    const open = stall();
    feed("slow");
    await until(() => rig.entered === 1);
    await box.deploy("a.xml", revision("new"));
    open();
    rig.pump();
    await until(() => rig.outcomes.length === 2);
    expect([rig.outcomes, bodies(box, "old"), bodies(box, "new")]).to.deep.equal([
      ["slow aborted", "slow done"],
      [],
      ["slow"],
    ]);
  });
});
