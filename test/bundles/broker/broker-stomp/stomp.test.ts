import { expect } from "chai";
import { startBroker } from "../../../support/broker.ts";
import { rejection, until } from "../../../support/index.ts";
import { stompClient, stompFrame, stompSocket } from "../../../support/stomp.ts";

const QUICK_RETRIES = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="2" initialRedeliveryDelay="1" redeliveryDelay="1"/>
</defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;
const texts = (frames) => frames.map(({ text }) => text);

describe("STOMP", () => {
  let box;
  const open = (headers) => stompClient(box.ports.stomp, headers);
  const depth = (name) => box.broker.admin.destination({ kind: "queue", name })?.depth ?? 0;
  async function fill(destination, bodies, headers = {}) {
    const client = await open();
    for (const body of bodies) client.write("SEND", { destination, persistent: true, ...headers }, body);
    await client.end();
  }
  async function subscriber(destination, headers = {}, connectHeaders = {}) {
    const client = await open(connectHeaders);
    await client.request("SUBSCRIBE", { id: "0", destination, ...headers });
    return client;
  }
  before(async () => {
    box = await startBroker({
      features: ["broker-stomp"],
      connectors: { stomp: "stomp", small: "stomp?maxFrameSize=64kb" },
      inside: QUICK_RETRIES,
    });
  });
  after(() => box.stop());

  for (const version of ["1.0", "1.1", "1.2"]) {
    it(`carries a message and its headers in ${version}`, async () => {
      const client = await subscriber(`/queue/v${version}`, { ack: "client" }, { "accept-version": version });
      const note = version === "1.0" ? "C:\\temp" : "a:b\\c\nd";
      const sent = {
        "correlation-id": "c1",
        "reply-to": "/topic/answers",
        type: "order",
        priority: "7",
        persistent: "true",
        JMSXGroupID: "g",
        note,
        größe: "ü",
      };
      await client.request("SEND", { destination: `/queue/v${version}`, ...sent }, "héllo");
      const { headers, text } = await client.next();
      expect([client.connected.version, text]).to.deep.equal([version, "héllo"]);
      expect(headers).to.include({
        ...sent,
        destination: `/queue/v${version}`,
        subscription: "0",
        "content-length": "6",
      });
      await client.request(
        "ACK",
        version === "1.2" ? { id: headers.ack } : { "message-id": headers["message-id"], subscription: "0" },
      );
      expect(depth(`v${version}`)).to.equal(0);
    });
  }

  it("stores a message unless it says persistent:false", async () => {
    const client = await open();
    await client.request("SEND", { destination: "kept" }, "unsaid");
    await client.request("SEND", { destination: "kept", persistent: false }, "said");
    const kept = box.broker.connect({ protocol: "vm" }).browse({ kind: "queue", name: "kept" });
    expect([...kept].map(({ persistent }) => persistent)).to.eql([true, false]);
  });

  it("tells text from bytes, and changes neither", async () => {
    const cases = [
      [{}, "ünï", "text"],
      [{ "content-length": 5 }, "ünï", "bytes"],
      [{ "content-length": 5, "content-type": "text/plain" }, "ünï", "text"],
      [{ "content-length": 3, "content-type": "application/json" }, "1\x002", "text"],
      [{ "content-length": 5, "amq-msg-type": "text" }, "ünï", "text"],
      [{ "content-type": "image/png" }, "png", "bytes"],
      [{ "content-type": "text/plain" }, Buffer.of(0xfc, 0xff), "bytes"],
    ];
    for (const [headers, body] of cases) await fill("/queue/kinds", [body], headers);
    const stored = [...box.broker.connect({ protocol: "vm" }).browse({ kind: "queue", name: "kinds" })];
    expect(stored.map(({ body }) => body.kind)).to.deep.equal(cases.map(([, , kind]) => kind));
    const received = await (await subscriber("/queue/kinds")).take(cases.length);
    expect(received.map(({ body }) => body)).to.deep.equal(cases.map(([, body]) => Buffer.from(body)));
  });

  it("makes a map of JSON in both spellings", async () => {
    await fill("/queue/maps", ['{"a":"b","n":1}', '{"map":{"entry":[{"string":["a","b"]},{"string":"n","int":1}]}}'], {
      transformation: "jms-map-json",
    });
    expect(texts(await (await subscriber("/queue/maps")).take(2))).to.deep.equal([
      '{"a":"b","n":1}',
      '{"a":"b","n":1}',
    ]);
  });

  it("keeps the digits of a map's numbers", async () => {
    const json = '{"id":9007199254740993,"rate":0.12345678901234567890123}';
    await fill("/queue/digits", [json], { transformation: "jms-map-json" });
    const { text } = await (await subscriber("/queue/digits")).next();
    expect(text).to.equal('{"id":9007199254740993,"rate":"0.12345678901234567890123"}');
  });

  it("refuses headers that are not UTF-8", async () => {
    const client = await open();
    client.socket.write(Buffer.from("SEND\ndestination:/queue/towns\ntown:Köln\n\nx\0", "latin1"));
    expect((await rejection(client.next())).message).to.contain("not valid UTF-8");
    expect(depth("towns")).to.equal(0);
  });

  it("acks cumulatively or singly, and redelivers the rest", async () => {
    for (const [ack, rest] of [
      ["client", ["3"]],
      ["client-individual", ["1", "3"]],
    ]) {
      await fill(`/queue/${ack}`, ["1", "2", "3"]);
      const client = await subscriber(`/queue/${ack}`, { ack });
      client.write("ACK", { id: (await client.take(3))[1].headers[ack === "client" ? "ack" : "message-id"] });
      await client.end();
      const again = await (await subscriber(`/queue/${ack}`)).take(rest.length);
      expect([texts(again), again[0].headers.redelivered, depth(ack)]).to.deep.equal([rest, "true", 0]);
    }
  });

  it("counts each NACK, and dead-letters at the limit", async () => {
    await fill("/queue/poison", ["bad"]);
    const client = await subscriber("/queue/poison", { ack: "client-individual" });
    for (const count of [undefined, "2", "3"]) {
      const { headers } = await client.next();
      expect(headers.JMSXDeliveryCount).to.equal(count);
      client.write("NACK", { id: headers.ack });
    }
    const dead = await (await subscriber("/queue/ActiveMQ.DLQ")).next();
    expect([dead.text, dead.headers["original-destination"], depth("poison")]).to.deep.equal([
      "bad",
      "/queue/poison",
      0,
    ]);
  });

  it("commits sends and acks together, and ABORT undoes both", async () => {
    await fill("/queue/tx.in", ["1", "2"]);
    const client = await subscriber("/queue/tx.in", { ack: "client" });
    const id = (await client.take(2))[1].headers.ack;
    for (const [ending, depths] of [
      ["ABORT", [2, 0]],
      ["COMMIT", [0, 1]],
    ]) {
      client.write("BEGIN", { transaction: "t" });
      client.write("ACK", { id, transaction: "t" });
      await client.request("SEND", { destination: "/queue/tx.out", transaction: "t", persistent: true }, "sum");
      expect(depth("tx.out")).to.equal(0);
      await client.request(ending, { transaction: "t" });
      expect([depth("tx.in"), depth("tx.out")]).to.deep.equal(depths);
    }
  });

  it("selects, with headers as numbers, and sends to composites and wildcards", async () => {
    const picky = await subscriber("/topic/prices.eu", { selector: "Market = 100" });
    const broad = await subscriber("/topic/prices.>");
    for (const Market of [200, 100]) await fill("/topic/prices.eu,/queue/audit", [`m${Market}`], { Market });
    expect([(await picky.next()).text, texts(await broad.take(2)), depth("audit")]).to.deep.equal([
      "m100",
      ["m200", "m100"],
      2,
    ]);
  });

  it("keeps a durable subscription until it is deleted", async () => {
    const durable = () => subscriber("/topic/news", { "activemq.subscriptionName": "all" }, { "client-id": "reader" });
    await (await durable()).end();
    await fill("/topic/news", ["while away"]);
    const client = await durable();
    expect((await client.next()).text).to.equal("while away");
    expect((await rejection(open({ "client-id": "reader" }))).message).to.include("CLIENT_ID_IN_USE");
    await client.request("UNSUBSCRIBE", { id: "0", "activemq.subscriptionName": "all" });
    expect(box.broker.admin.subscriptions().filter(({ durable: kept }) => kept)).to.deep.equal([]);
  });

  it("answers a request on a temporary queue", async () => {
    const server = await subscriber("/queue/ask");
    const client = await subscriber("/temp-queue/mine");
    client.write("SEND", { destination: "/queue/ask", "reply-to": "/temp-queue/mine" }, "?");
    server.write("SEND", { destination: (await server.next()).headers["reply-to"] }, "!");
    const { text, headers } = await client.next();
    expect([text, headers.destination]).to.deep.equal(["!", "/temp-queue/mine"]);
  });

  it("browses a queue that is larger than the socket's buffers, and takes nothing", async () => {
    await fill(
      "/queue/shelf",
      Array.from({ length: 200 }, () => "x".repeat(50_000)),
    );
    const frames = await (await subscriber("/queue/shelf", { browser: true })).take(201);
    expect([frames.at(-1).headers.browser, depth("shelf")]).to.deep.equal(["end", 200]);
  });

  it("answers other frames while a browser searches a long queue", async () => {
    await box.exec("activemq:send -n 3000 haystack hay; activemq:send -p kind=needle haystack needle");
    const client = await open();
    const browse = stompFrame("SUBSCRIBE", {
      id: 1,
      destination: "/queue/haystack",
      browser: true,
      selector: "kind = 'needle'",
    });
    client.socket.write(
      Buffer.concat([browse, stompFrame("SUBSCRIBE", { id: 2, destination: "/queue/bare", browser: true })]),
    );
    await until(() => client.frames.length === 3);
    expect(
      client.frames.map(({ headers, text }) => `${headers.subscription} ${headers.browser ?? text}`),
    ).to.deep.equal(["2 end", "1 needle", "1 end"]);
  });

  it("keeps what a client sent just before it hung up", async () => {
    stompSocket(box.ports.stomp).socket.end(
      Buffer.concat([stompFrame("CONNECT"), stompFrame("SEND", { destination: "hasty" }, "bye")]),
    );
    await until(() => depth("hasty") === 1);
  });

  it("beats, and drops a client that does not", async () => {
    const listening = await open({ "heart-beat": "0,100" });
    await until(() => listening.heartbeats >= 2);
    expect((await (await open({ "heart-beat": "100,0" })).failure()).headers.code).to.equal("CLIENT_SILENT");
  });

  it("serves nineteen subscribers while the twentieth does not read", async () => {
    const clients = await Promise.all(Array.from({ length: 20 }, () => subscriber("/topic/crowd")));
    const counts = clients.map(() => 0);
    clients.forEach((client, index) => {
      client.onFrame = () => ++counts[index];
    });
    clients[0].socket.pause();
    await fill(
      "/topic/crowd",
      Array.from({ length: 400 }, () => "x".repeat(30_000)),
      { persistent: false },
    );
    await until(() => counts.slice(1).every((count) => count === 400));
    expect(await box.exec("activemq:connections --json")).to.match(/"slow": ?true/);
    clients[0].socket.resume();
    await until(() => counts[0] === 400);
  });

  const faults = {
    "an unknown command": ["FETCH\n\n\0", /"FETCH" is no STOMP command/],
    "a web page's request": ["POST / HTTP/1.1\r\n", /no STOMP command/],
    "a header without a colon": ["SEND\nbroken\n\n\0", /not of the form name:value/],
    "an undefined escape": ["SEND\ndestination:a\npath:C\\temp\n\n\0", /undefined escape/],
    "a length in characters": ["SEND\ndestination:a\ncontent-length:1\n\né\0", /counts bytes/],
    "a missing destination": ["SEND\n\n\0", /needs the header "destination"/],
    "a priority of 12": ["SEND\ndestination:a\npriority:12\n\n\0", /from 0 to 9/],
    "a bad selector": ["SUBSCRIBE\nid:1\ndestination:a\nselector:a ==\n\n\0", /SELECTOR_INVALID/],
    "an unknown transaction": ["COMMIT\ntransaction:x\n\n\0", /No transaction "x"/],
    "an ack of nothing": ["ACK\nid:7\nreceipt:r\n\n\0", /no unsettled message/],
    "a claimed gigabyte": ["SEND\ndestination:a\ncontent-length:1000000000\n\n", /limit of 65536 bytes/],
    "an endless body": [`SEND\ndestination:a\n\n${"x".repeat(500_000)}`, /FRAME_TOO_LARGE/],
    "endless headers": [`SEND\n${"a:b\n".repeat(100_000)}`, /FRAME_TOO_LARGE/],
  };
  for (const [name, [bytes, message]] of Object.entries(faults)) {
    it(`closes only the connection that sends ${name}, and says why`, async () => {
      const faulty = await stompClient(box.ports.small);
      const sound = await stompClient(box.ports.small);
      faulty.socket.write(bytes);
      expect((await faulty.failure()).text).to.match(message);
      await sound.end();
    });
  }
});

describe("STOMP at a memory limit", () => {
  it("slows the producer, then tells it, and takes messages again once the queue has drained", async () => {
    const inside = `<systemUsage><systemUsage sendFailIfNoSpaceAfterTimeout="200"><memoryUsage><memoryUsage limit="1 mb"/></memoryUsage>
      <tempUsage><tempUsage limit="1 mb"/></tempUsage></systemUsage></systemUsage>`;
    const box = await startBroker({ features: ["broker-stomp"], connectors: { stomp: "stomp" }, inside });
    try {
      const producer = await stompClient(box.ports.stomp);
      for (let receipt = 0; receipt < 100; receipt++)
        producer.write("SEND", { destination: "full", persistent: false, receipt }, "x".repeat(50_000));
      const { headers } = await producer.failure();
      expect(headers).to.include({ code: "BROKER_FULL", "receipt-id": String(producer.frames.length) });
      const consumer = await stompClient(box.ports.stomp);
      consumer.write("SUBSCRIBE", { id: 0, destination: "full" });
      await consumer.take(producer.frames.length);
      await consumer.request("SEND", { destination: "full", persistent: false }, "x".repeat(50_000));
    } finally {
      await box.stop();
    }
  });
});
