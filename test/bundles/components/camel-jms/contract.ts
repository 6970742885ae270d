// What routes can rely on, whichever broker is behind `jms:`. Only the URL in etc/jms.cfg differs.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { conforms } from "../../../support/conformance.ts";
import { rejection, until } from "../../../support/index.ts";
import { bodies, newProbe, numbers, received, routes, send, SENDER } from "./support.ts";

const QUICK = "redeliveryPolicy.maximumRedeliveries=2&redeliveryPolicy.redeliveryDelay=10";

/** `broker()` gives `{ url }`, and for an outside one `stop` and `start` too. */
export function brokerContract(broker, { selectors = true, restarts = true, virtualTopics = true } = {}) {
  let box;
  let probe;
  const deploy = (...definitions) => box.deploy("flow.ts", routes(...definitions));
  const sendAll = async (uri, texts) => {
    for (const text of texts) await send(box, uri, text);
  };
  /** Empties a queue up to a marker sent now. */
  const rest = async (name) => {
    await send(box, `jms:${name}`, "end");
    await box.deploy("rest.ts", routes(`from("jms:${name}").to("mock:rest")`));
    await until(() => box.mock("rest").received.some(({ body }) => body === "end"), "the marker");
    const seen = box
      .mock("rest")
      .received.map(({ body }) => body)
      .filter((body) => body !== "end");
    await box.undeploy("rest.ts");
    return seen;
  };

  before(async () => {
    box = await startContainer({ etc: { "jms.cfg": `brokerURL = ${broker().url}\n` } });
    await box.deploy("sender.xml", SENDER);
  });
  beforeEach(() => {
    probe = newProbe();
  });
  afterEach(async () => {
    probe.gate.resolve();
    if (box.container.deploy.files().some(({ name }) => name === "flow.ts")) await box.undeploy("flow.ts");
  });
  after(() => box.stop());

  conforms(
    () => box,
    (name) => ({
      uri: `jms:${name}?${QUICK}`,
      send: (text) => send(box, `jms:${name}`, text),
      listsParked: broker().url.startsWith("vm:"),
    }),
  );

  it("keeps a queue's messages, in order, until a route takes them", async () => {
    await sendAll("jms:queue:ordered", numbers(30));
    await deploy('from("activemq:ordered").to("mock:out")');
    expect(await bodies(box, "out", 30)).to.deep.equal(numbers(30));
    await box.undeploy("flow.ts");
    expect(await rest("ordered")).to.deep.equal([]);
  });

  for (const useCompression of [false, true]) {
    it(`carries text, bytes, maps and values (useCompression=${useCompression})`, async () => {
      await deploy('from("jms:kinds").process((x) => void (probe.bodies ??= []).push(x.body)).to("mock:out")');
      const sent = [
        "größe 🐪 \0",
        "",
        Buffer.of(0, 255),
        null,
        { id: 7, name: "x", open: true },
        { lines: [{ price: 1.5 }] },
        [1, "two"],
        42,
      ];
      await sendAll(`jms:kinds?useCompression=${useCompression}`, sent);
      await received(box, "out", sent.length);
      expect(probe.bodies).to.deep.equal(sent);
    });
  }

  it("keeps every digit of a value's numbers, and its dates and bytes", async () => {
    const json =
      '{"id":12345678901234567890123,"lines":[{"price":0.1234567890123456789012,"note":"12345678901234567890"}]}';
    await deploy(
      'from("direct:exact").unmarshal("json").to("jms:exact")',
      'from("jms:exact").marshal("json").convertBodyTo("String").to("mock:json")',
      'from("jms:typed").process((x) => void (probe.bodies ??= []).push(x.body)).to("mock:out")',
    );
    await box.request("direct:exact", { body: json });
    expect(await bodies(box, "json", 1)).to.deep.equal([json]);
    const sent = [
      { id: 2n ** 62n + 1n, seal: Buffer.of(0, 255) },
      [{ at: new Date(86_400_000), like: "1970-01-02T00:00:00.000Z", 7: Buffer.of(1) }],
      2n ** 70n,
      { id: 2n ** 70n },
    ];
    await sendAll("jms:typed", sent);
    await received(box, "out", sent.length);
    expect(probe.bodies).to.deep.equal(sent);
  });

  it("reads bytes as text in the charset that their content type names", async () => {
    await deploy('from("jms:latin").convertBodyTo("String").to("mock:out")');
    await send(box, "jms:latin", Buffer.from("größe", "latin1"), { "Content-Type": "text/plain; charset=ISO-8859-1" });
    expect(await bodies(box, "out", 1)).to.deep.equal(["größe"]);
  });

  it("carries headers and trace context, but none that steers a component", async () => {
    await deploy('from("jms:headers").to("mock:out")');
    const carried = {
      "order.no": 7,
      "X-Tenant": "a",
      rush: true,
      price: 1.5,
      big: 2 ** 40,
      huge: 2n ** 62n + 1n,
      far: 1e300,
      CC: "desk@example.org",
      JMSCorrelationID: "c-1",
      JMSType: "order",
      JMSXGroupID: "g",
      "Content-Type": "text/csv",
      CamelFileName: "a.csv",
      CamelCsvLine: 18,
      CamelCsvReason: "the row has 3 fields",
      traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
      tracestate: "a=1",
    };
    const sent = await send(box, "jms:headers?priority=7&timeToLive=1h&includeSentJMSMessageID=true", "x", {
      ...carried,
      CamelSqlQuery: "drop",
      nested: {},
    });
    const [{ headers }] = await received(box, "out", 1);
    expect(headers).to.include({
      ...carried,
      JMSPriority: 7,
      JMSDeliveryMode: 2,
      JMSRedelivered: false,
      JMSDestination: "queue://headers",
      JMSMessageID: sent.headers.JMSMessageID,
    });
    expect(headers.JMSExpiration).to.be.above(headers.JMSTimestamp + 3_500_000);
    expect(headers).to.not.have.any.keys("CamelSqlQuery", "nested");
  });

  it("gives each subscriber of a topic a copy, with wildcards", async () => {
    await deploy(
      'from("jms:topic:prices.eu").to("mock:one")',
      'from("jms:topic:prices.>").to("mock:all")',
      'from("jms:topic:prices.*").to("mock:level")',
    );
    for (const name of ["prices.us.east", "prices.eu"]) await send(box, `jms:topic:${name}`, name);
    expect([await bodies(box, "one", 1), await bodies(box, "level", 1), await bodies(box, "all", 2)]).to.deep.equal([
      ["prices.eu"],
      ["prices.eu"],
      ["prices.us.east", "prices.eu"],
    ]);
  });

  it("collects for a durable subscription and a virtual topic's queue while their routes are away", async () => {
    const both = [
      'from("jms:topic:news?durableSubscriptionName=desk").to("mock:durable")',
      'from("jms:Consumer.A.VirtualTopic.News").to("mock:virtual")',
    ];
    await deploy(...both);
    await box.undeploy("flow.ts");
    await send(box, "jms:topic:news,VirtualTopic.News", "missed");
    await deploy(...both);
    expect(await bodies(box, "durable", 1)).to.deep.equal(["missed"]);
    if (virtualTopics) expect(await bodies(box, "virtual", 1)).to.deep.equal(["missed"]);
  });

  it("splits a shared subscription between routes, unless it is ActiveMQ's protocol", async () => {
    const deploying = deploy(
      ...[1, 2].map(() => 'from("jms:topic:work?subscriptionName=crew&subscriptionShared=true").to("mock:out")'),
    );
    if (broker().url.startsWith("tcp:")) {
      expect((await rejection(deploying)).message).to.include("no shared subscriptions");
      return;
    }
    await deploying;
    await sendAll("jms:topic:work", numbers(6));
    expect(await bodies(box, "out", 6)).to.have.members(numbers(6));
  });

  it("retries a failed message in its place, then makes it a dead letter with its cause", async () => {
    await sendAll("jms:failing", ["bad", "good"]);
    await deploy(
      `from("jms:failing?${QUICK}").to("mock:tries").process((x) => { if (x.body === "bad") throw new Error("no such customer"); })`,
      'from("jms:ActiveMQ.DLQ").to("mock:dead")',
    );
    const tries = (await received(box, "tries", 4)).map(({ body, headers }) => [
      body,
      headers.JMSXDeliveryCount,
      headers.JMSRedelivered,
    ]);
    expect(tries).to.deep.equal([
      ["bad", 1, false],
      ["bad", 2, true],
      ["bad", 3, true],
      ["good", 1, false],
    ]);
    const [dead] = await received(box, "dead", 1);
    expect(dead.body).to.equal("bad");
    expect(dead.headers.dlqDeliveryFailureCause).to.include("no such customer");
  });

  it("lets no send of a rolled-back transaction out", async () => {
    await deploy(`from("jms:tx.in?transacted=true&${QUICK}").setBody((x) => x.body + x.headers.get("JMSXDeliveryCount")).to("jms:tx.out")
      .filter((x) => x.body === "a1").rollback().end().to("mock:done")`);
    await sendAll("jms:tx.in", ["a", "b"]);
    await received(box, "done", 2);
    await box.undeploy("flow.ts");
    expect([await rest("tx.out"), await rest("tx.in")]).to.deep.equal([["a2", "b1"], []]);
  });

  it("does the same for a transacted step", async () => {
    await deploy('from("direct:tx").transacted().to("jms:tx.step").filter((x) => x.body === "bad").rollback()');
    await rejection(box.request("direct:tx", { body: "bad" }));
    await box.request("direct:tx", { body: "good" });
    expect(await rest("tx.step")).to.deep.equal(["good"]);
  });

  it("matches replies to requests", async () => {
    const replyQueues = [
      "",
      "replyTo=answers&replyToType=Exclusive",
      "useMessageIDAsCorrelationID=true",
      ...(selectors ? ["replyTo=shared.answers"] : []),
    ];
    await deploy(
      'from("jms:double?concurrentConsumers=5").delay((x) => 20 - Number(x.body)).setBody((x) => `${x.body}${x.body}`).setHeader("by", "doubler")',
      ...replyQueues.map((options, index) => `from("direct:ask${index}").request("jms:double?${options}")`),
    );
    for (const index of replyQueues.keys()) {
      const headers = index === 2 ? {} : { JMSCorrelationID: "same" };
      const replies = await Promise.all(
        numbers(10).map((body) => box.request(`direct:ask${index}`, { body, headers })),
      );
      expect(replies.map(({ body }) => body)).to.deep.equal(numbers(10).map((text) => text + text));
      expect(replies[9].headers).to.include({ by: "doubler", ...headers });
    }
  });

  it("times a request out, and replies to a fixed queue", async () => {
    await deploy(
      'from("direct:ask").request("jms:nobody?requestTimeout=100&disableTimeToLive=true")',
      'from("jms:asked?replyTo=told").setBody("thanks")',
      'from("jms:told").to("mock:out")',
    );
    expect((await rejection(box.request("direct:ask", { body: "x" }))).message).to.include(
      'No reply from queue://nobody within 100 ms. If no reply is meant to come, send one-way (pattern="InOnly").',
    );
    await send(box, "jms:asked", "x", { JMSCorrelationID: "k" });
    expect((await received(box, "out", 1)).map(({ body, headers }) => [body, headers.JMSCorrelationID])).to.deep.equal([
      ["thanks", "k"],
    ]);
  });

  it("routes messages at once, but those of one group in turn", async () => {
    await deploy('from("jms:lanes?concurrentConsumers=3").to("mock:started").process(() => probe.gate.promise)');
    for (const name of ["a1", "a2", "b1", "c1"]) await send(box, "jms:lanes", name, { JMSXGroupID: name[0] });
    expect(await bodies(box, "started", 3)).to.have.members(["a1", "b1", "c1"]);
    probe.gate.resolve();
    expect((await bodies(box, "started", 4))[3]).to.equal("a2");
  });

  it("takes the next message while a step holds one, and settles it only afterwards", async () => {
    await deploy(
      `from("jms:held?${QUICK}").to("mock:taken").to("seda:later")`,
      'from("seda:later").process(() => probe.gate.promise).process((x) => { if (x.body === "a" && !x.headers.get("JMSRedelivered")) throw new Error("once"); })',
    );
    await sendAll("jms:held", ["a", "b"]);
    await received(box, "taken", 2);
    probe.gate.resolve();
    expect(await bodies(box, "taken", 3)).to.deep.equal(["a", "b", "a"]);
  });

  it("loses, repeats and counts nothing through redeploys, on a topic too", async () => {
    probe.queue = [];
    probe.topic = [];
    const revision = (number) =>
      deploy(
        ...["queue", "topic"].map(
          (kind) =>
            `from("jms:${kind}:busy.${kind}").delay(1).setHeader("revision", ${number}).process((x) => void probe.${kind}.push(x.body + "#" + x.headers.get("JMSXDeliveryCount")))`,
        ),
      );
    await revision(0);
    const sending = sendAll("jms:busy.queue,topic://busy.topic", numbers(150));
    for (let number = 1; number <= 4; number++) await revision(number);
    await sending;
    await until(() => probe.queue.length >= 150 && probe.topic.length >= 150);
    const once = numbers(150).map((text) => `${text}#1`);
    expect([probe.queue, probe.topic]).to.deep.equal([once, once]);
  });

  it("keeps a topic's backlog when a redeploy changes its concurrency or its retries", async () => {
    probe.seen = [];
    probe.running = 0;
    const revision = (options, step) =>
      deploy(`from("jms:topic:behind?${options}").process(async (x) => { ${step}; probe.seen.push(x.body); })`);
    const slow = "await new Promise((resolve) => setTimeout(resolve, 100))";
    await revision("concurrentConsumers=1", slow);
    await sendAll("jms:topic:behind", numbers(100));
    await revision(QUICK, slow);
    await revision("concurrentConsumers=5", "probe.running++; await probe.gate.promise");
    await until(() => probe.running === 5, "five at once");
    probe.gate.resolve();
    await until(() => probe.seen.length >= 100, "the whole backlog");
    expect(probe.seen.toSorted((a, b) => a - b)).to.deep.equal(numbers(100));
  });

  it("leaves a suspended route's messages to other consumers", async () => {
    await deploy('from("jms:shared").routeId("sleeper").to("mock:out")');
    await box.exec("camel:route-suspend sleeper");
    await sendAll("jms:shared", ["a", "b"]);
    expect(await rest("shared")).to.have.members(["a", "b"]);
    await box.exec("camel:route-resume sleeper");
    await send(box, "jms:shared", "c");
    expect(await bodies(box, "out", 1)).to.deep.equal(["c"]);
  });

  it("uses up no try while a back end is down", async () => {
    probe.down = 4;
    await deploy(
      `from("jms:waiting?${QUICK}").process(() => { if (probe.down-- > 0) throw Object.assign(new Error("down"), { name: "Outage" }); }).to("mock:out")`,
    );
    await sendAll("jms:waiting", ["a", "b"]);
    expect((await received(box, "out", 2)).map(({ body, headers }) => [body, headers.JMSXDeliveryCount])).to.deep.equal(
      [
        ["a", 1],
        ["b", 1],
      ],
    );
  });

  it("polls one message, and gives it back if the exchange fails", async () => {
    await deploy(
      `from("direct:poll").pollEnrich("jms:polled?${QUICK}", { timeout: "20s" }).filter(header("fail")).rollback()`,
    );
    await sendAll("jms:polled", ["a", "b"]);
    await rejection(box.request("direct:poll", { headers: { fail: true } }));
    expect([(await box.request("direct:poll")).body, (await box.request("direct:poll")).body]).to.have.members([
      "a",
      "b",
    ]);
  });

  it("keeps order with useAsyncSend", async () => {
    await deploy('from("jms:async.in").to("jms:async.out?useAsyncSend=true")', 'from("jms:async.out").to("mock:out")');
    await sendAll("jms:async.in", numbers(50));
    expect(await bodies(box, "out", 50)).to.deep.equal(numbers(50));
  });

  it(
    selectors ? "selects and delays messages, and refuses a bad selector" : "refuses selectors and delays at deploy",
    async () => {
      const selecting = `from("jms:selected?selector=Market = '100'").to("mock:out")`;
      if (!selectors) {
        expect((await rejection(deploy(selecting))).message)
          .to.match(/RabbitMQ has no selectors/)
          .and.include("BROKER_UNSUPPORTED");
        expect((await rejection(deploy('from("direct:x").to("jms:x?deliveryDelay=5s")'))).message).to.include(
          "cannot delay",
        );
        return;
      }
      expect((await rejection(deploy('from("jms:selected?selector=a = = 1").to("mock:out")'))).code).to.equal(
        "SELECTOR_INVALID",
      );
      await deploy(selecting);
      for (const Market of ["200", "100"]) await send(box, "jms:selected?deliveryDelay=50", Market, { Market });
      expect(await bodies(box, "out", 1)).to.deep.equal(["100"]);
    },
  );

  if (!restarts) return;

  it("shows an outage, deploys during it, and goes on by itself with nothing lost", async () => {
    const flow = (number) =>
      deploy(
        `from("jms:outage.in").process(() => probe.gate.promise).setHeader("revision", ${number}).to("jms:outage.out")`,
        'from("jms:outage.out").to("mock:out")',
      );
    await flow(1);
    await sendAll("jms:outage.in", numbers(20));
    await broker().stop();
    await until(
      async () => (await box.exec("bundle:diag")).includes(`The broker at ${broker().url} cannot be reached`),
      "the outage to show",
    );
    expect((await rejection(send(box, "jms:outage.in", "refused"))).message).to.include("cannot be reached");
    probe.gate.resolve();
    await flow(2);
    await broker().start();
    expect(await bodies(box, "out", 20)).to.deep.equal(numbers(20));
    await until(async () => !(await box.exec("bundle:diag")).includes("cannot be reached"), "the outage to clear");
  }).timeout(150_000);
}
