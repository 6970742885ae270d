// The driver comes from npm. The queues are those of our own broker, which AWS's client is tested against elsewhere.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { startBroker } from "../support/broker.ts";
import { conforms } from "../support/conformance.ts";
import { route, to, useFlows } from "../support/flows.ts";
import { freePort, rejection, until } from "../support/index.ts";
import { sqsClient } from "../support/sqs.ts";
import { survivesKillAndOutage } from "../support/survival.ts";

/** Stands before a port, and can be taken away. */
async function startRelay(targetPort) {
  const port = await freePort();
  const sockets = new Set();
  const server = createServer((socket) => {
    const onward = connect(targetPort, "127.0.0.1");
    for (const end of [socket, onward]) {
      sockets.add(end);
      end.on("error", () => undefined).on("close", () => [socket, onward].forEach((either) => either.destroy()));
    }
    socket.pipe(onward).pipe(socket);
  });
  const start = () => once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  await start();
  return { port, start, stop };
}

describe("aws2-sqs:", () => {
  const flows = useFlows();
  let broker, sqs;
  before(async () => {
    broker = await startBroker({ features: ["broker-sqs"], connectors: { sqs: "sqs" } });
    sqs = sqsClient(broker.ports.sqs);
    // Or it would be fetched anew for each test.
    await flows.box.exec("features:install sqs-driver");
  });
  after(() => broker.stop().finally(() => sqs.destroy()));
  const at = (queue, options = "", port = broker.ports.sqs) =>
    `aws2-sqs:${queue}?accessKey=made-up&secretKey=made-up&uriEndpointOverride=http://127.0.0.1:${port}&${options}`;
  const create = (QueueName) =>
    sqs.createQueue({ QueueName, Attributes: QueueName.endsWith(".fifo") ? { FifoQueue: "true" } : {} });
  const send = (queue, MessageBody, group) =>
    sqs.sendMessage({
      QueueUrl: sqs.urlOf(queue),
      MessageBody,
      ...(group && { MessageGroupId: group, MessageDeduplicationId: MessageBody }),
    });
  const left = async (queue) => {
    const { Attributes } = await sqs.getQueueAttributes({ QueueUrl: sqs.urlOf(queue), AttributeNames: ["All"] });
    return Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible);
  };
  const deployStep = (uri, step) => {
    globalThis.sqsStep = step;
    const routes = `[from(${JSON.stringify(uri)}).routeId("step").process(sqsStep)]`;
    return flows.box.deploy("step.ts", `import { from } from "caravanserai/routes"; export const routes = ${routes};`);
  };

  conforms(
    () => flows.box,
    async (name) => {
      await create(`${name}.fifo`);
      return {
        uri: at(`${name}.fifo`, "retryDelay=20&visibilityTimeout=2"),
        // A group is handed out no further while one of its messages waits, so those that may be passed have their own.
        send: (text) => send(`${name}.fifo`, text, /^a\d/.test(text) ? text : "one"),
      };
    },
  );

  it("carries headers as attributes, both ways, and none that would steer", async () => {
    const uri = at("typed", "autoCreateQueue=true");
    await flows.deploy(route("direct:in", to(uri)), route(uri, to("mock:typed")));
    const headers = { text: "é", count: 7, price: 1.5, paid: true, bytes: Buffer.from([0, 255]) };
    const reply = await flows.box.request("direct:in", {
      body: '{"id":7}',
      headers: { ...headers, CamelFileName: "x" },
    });
    const MessageAttributes = {
      CamelFileName: { DataType: "String", StringValue: "steered" },
      wide: { DataType: "Number", StringValue: "12345678901234567891" },
    };
    await sqs.sendMessage({ QueueUrl: sqs.urlOf("typed"), MessageBody: "theirs", MessageAttributes });
    const [ours, theirs] = await flows.received("typed", 2);
    expect(ours.body).to.equal('{"id":7}');
    expect(ours.headers).to.deep.include({ ...headers, CamelAwsSqsMessageId: reply.headers.CamelAwsSqsMessageId });
    expect(theirs.headers).to.include({ wide: "12345678901234567891" }).and.not.have.property("CamelFileName");
    await until(async () => (await left("typed")) === 0);
  });

  it("refuses a message whose headers would be dropped, and one that the queue can never take", async () => {
    await create("limits");
    const sendThrough = await flows.through(to(at("limits")));
    const many = Object.fromEntries(Array.from({ length: 11 }, (_, index) => [`h${index}`, "x"]));
    expect((await rejection(sendThrough("x", many))).message).to.contain("no room for h10");
    expect(await rejection(sendThrough("\0"))).to.include({ code: "AWS_REFUSED", permanent: true });
    expect((await rejection(sendThrough({ id: 7 }))).hint).to.contain("Marshal it first");
    expect(await left("limits")).to.equal(0);
  });

  it("keeps a message hidden for as long as its work lasts", async () => {
    await create("slow");
    await send("slow", "a");
    const seen = [];
    const stolen = [];
    await deployStep(at("slow", "visibilityTimeout=1"), async (x) => {
      seen.push(x.text());
      stolen.push(...(await sqs.take(sqs.urlOf("slow"), { WaitTimeSeconds: 3 })));
    });
    await until(async () => (await left("slow")) === 0);
    expect([seen, stolen]).to.eql([["a"], []]);
  });

  it("works on groups side by side, and on each in order, through failures", async () => {
    await create("groups.fifo");
    const group = '<setProperty name="CamelAwsMessageGroupId"><simple>${header.customer}</simple></setProperty>';
    const sendThrough = await flows.through(group + to(at("groups.fifo")));
    const done = { a: [], b: [], c: [] };
    for (let index = 0; index < 8; index++)
      for (const customer of Object.keys(done)) await sendThrough(String(index), { customer });
    const failed = new Set();
    let running = 0;
    let most = 0;
    await deployStep(at("groups.fifo", "concurrentConsumers=5&retryDelay=20"), async (x) => {
      const customer = x.properties.get("CamelAwsMessageGroupId");
      most = Math.max(most, ++running);
      await sleep(20);
      running--;
      if (x.text() === "2" && failed.size < failed.add(customer).size) throw new Error("once");
      done[customer].push(x.text());
    });
    await until(async () => (await left("groups.fifo")) === 0);
    for (const texts of Object.values(done)) expect(texts.join("")).to.equal("01234567");
    expect(most).to.be.within(2, 3);
  });

  it("replays a parked message within its group", async () => {
    await create("parking.fifo");
    await send("parking.fifo", "a", "customer-7");
    const groups = [];
    await deployStep(at("parking.fifo", "maxAttempts=1"), (x) => {
      if (groups.push(x.properties.get("CamelAwsMessageGroupId")) === 1) throw new Error("not yet");
    });
    await until(async () => (await left("parking.fifo")) === 0);
    await flows.box.exec("parked:replay --all --origin parking.fifo");
    expect(groups).to.eql(["customer-7", "customer-7"]);
  });

  it("sends twice what a route sends twice to a FIFO queue", async () => {
    const target = to(at("twice.fifo", "autoCreateQueue=true"));
    await (
      await flows.through(target + target)
    )("same");
    expect(await left("twice.fifo")).to.equal(2);
  });

  it("lets go of what it has taken ahead when it is suspended", async () => {
    await create("ahead");
    for (let index = 0; index < 3; index++) await send("ahead", String(index));
    const gate = {};
    gate.promise = new Promise((resolve) => Object.assign(gate, { resolve }));
    const seen = [];
    await deployStep(at("ahead", "visibilityTimeout=600"), (x) =>
      seen.push(x.text()) === 2 ? gate.promise : undefined,
    );
    await until(() => seen.length === 2);
    const suspending = flows.box.exec("camel:route-suspend step");
    const [other] = await until(async () => {
      const taken = await sqs.take(sqs.urlOf("ahead"));
      return taken.length > 0 && taken;
    });
    gate.resolve();
    await suspending;
    expect([seen, other.Body]).to.eql([["0", "1"], "2"]);
  });

  it("waits for a queue that is missing, and says so", async () => {
    await flows.deploy(route(at("late"), to("mock:late")));
    await until(async () => (await flows.box.exec("bundle:diag")).includes("QueueDoesNotExist"));
    await create("late");
    await send("late", "a");
    await flows.received("late", 1);
    expect(await flows.box.exec("bundle:diag")).to.not.contain("QueueDoesNotExist");
  });

  it("fetches its driver, and loses nothing through a kill and an outage", async () => {
    await create("relay");
    const relay = await startRelay(broker.ports.sqs);
    try {
      await survivesKillAndOutage({
        uri: at("relay", "visibilityTimeout=2&maxAttempts=1", relay.port),
        send: (text) => send("relay", text),
        left: () => left("relay"),
        stop: relay.stop,
        start: relay.start,
        outage: "The SQS queue relay cannot be reached",
      });
    } finally {
      relay.stop();
    }
  });
});
