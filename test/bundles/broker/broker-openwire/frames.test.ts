import { randomBytes } from "node:crypto";
import { connect } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import { expect } from "chai";
import fc from "fast-check";
import { startBroker } from "../../../support/broker.ts";
import { makeCertificate } from "../../../support/certificates.ts";
import { connectionId, destination, message, rawClient } from "../../../support/openwire.ts";
import { until } from "../../../support/index.ts";

describe("the OpenWire connector", () => {
  const certificate = makeCertificate();
  let box;
  const open = () => rawClient(connect(box.ports.tcp, "127.0.0.1"));
  const depth = (name) => box.broker.admin.destination({ kind: "queue", name })?.depth ?? 0;

  before(async () => {
    const inside = `<sslContext><sslContext keyStore="${certificate.pem}"/></sslContext>`;
    box = await startBroker({
      features: ["broker-openwire"],
      connectors: { tcp: "tcp?wireFormat.maxFrameSize=65536", ssl: "ssl" },
      inside,
    });
  });
  after(() => box.stop());

  it("speaks over TLS", async () => {
    const client = await rawClient(
      connectTls({ port: box.ports.ssl, host: "127.0.0.1", ca: certificate.cert }),
    ).signIn();
    expect(await client.ask(message(client.name, 1, "secure"))).to.equal(undefined);
    expect(depth("secure")).to.equal(1);
  });

  it("passes large and small messages on whole and in order, wherever their frames are cut", async () => {
    const client = await open().signIn();
    const consumerId = { type: "ConsumerId", connectionId: client.name, sessionId: 1, value: 1 };
    await client.ask({ type: "ConsumerInfo", consumerId, destination: destination("cut"), prefetchSize: 100 });
    const contents = [60_000, 3, 16_384, 40_000, 500, 16_383].map((length) => randomBytes(length));
    const frames = contents.map((content, index) =>
      client.framing.encode(message(client.name, index + 1, "cut", { content })),
    );
    const stream = Buffer.concat(frames);
    for (let at = 0, length = 1; at < stream.length; length = (length * 7) % 30_011) {
      await new Promise((resolve) => client.socket.write(stream.subarray(at, at + length), resolve));
      await nextTurn();
      at += length;
    }
    const arrived = () => client.commands.filter(({ type }) => type === "MessageDispatch");
    await until(() => arrived().length === contents.length);
    expect(arrived().map((dispatch) => dispatch.message.content)).to.eql(contents);
  });

  it("closes a connection that speaks another protocol, and logs why", async () => {
    const client = open();
    client.socket.write("CONNECT\n\n\0");
    await client.failure();
    expect(
      box.container.log
        .entries()
        .map((entry) => entry.message)
        .join("\n"),
    ).to.include("does not speak OpenWire");
  });

  it("closes only the connection of a malformed or oversized frame, and says why", async () => {
    const bystander = await open().signIn();
    const frames = [
      ["00000001ee", "unknown type 238"],
      ["ffffffff", "a frame of -1 bytes"],
      ["7fffff00", "larger than the limit of 65536"],
      ["000000021c00", "a field of 4 bytes"],
    ];
    for (const [hex, reason] of frames) {
      const client = await open().signIn();
      client.socket.write(Buffer.from(hex, "hex"));
      expect(await client.failure()).to.include(reason);
    }
    expect(await bystander.ask(message(bystander.name, 1, "calm"))).to.equal(undefined);
  });

  it("takes no message before the sign-in", async () => {
    const client = open();
    client.socket.write(client.framing.greeting(1e6));
    client.tell(message(client.name, 1, "early"));
    expect(await client.failure()).to.include("came before the ConnectionInfo");
    expect(depth("early")).to.equal(0);
  });

  it("refuses a bad message and keeps the connection", async () => {
    const client = await open().signIn();
    expect(
      await client.ask(message(client.name, 1, "bad", { compressed: true, content: Buffer.from("not zlib") })),
    ).to.include("is damaged");
    expect(await client.ask(message(client.name, 2, "bad", { properties: Buffer.of(0, 0, 0, 9) }))).to.include(
      "Malformed",
    );
    expect(await client.ask(message(client.name, 3, ""))).to.include("needs a name");
    expect(await client.ask(message(client.name, 4, "bad"))).to.equal(undefined);
  });

  it("commits nothing of a transaction that had a part refused", async () => {
    const client = await open().signIn();
    const transactionId = { type: "LocalTransactionId", value: 1 };
    client.tell({ type: "TransactionInfo", transactionId, operation: 0 });
    for (const name of ["half", ""]) client.tell(message(client.name, 1, name, { transactionId }));
    expect(await client.ask({ type: "TransactionInfo", transactionId, operation: 2 })).to.include(
      "rolled back: A destination needs a name",
    );
    expect(depth("half")).to.equal(0);
  });

  it("takes a failover client's repeated send once, and drops its old socket", async () => {
    const first = open();
    const second = open();
    for (const client of [first, second]) {
      await client.signIn({ connectionId: connectionId(first.name), clientId: "phoenix", faultTolerant: true });
      client.tell({ type: "ProducerInfo", producerId: message(first.name, 1, "").producerId });
      expect(await client.ask(message(first.name, 1, "repeated"))).to.equal(undefined);
    }
    expect(await first.failure()).to.include("connected again");
    expect(depth("repeated")).to.equal(1);
  });

  it("meets changed bytes with refusals, never with a fault of its own", async () => {
    const consumerId = { type: "ConsumerId", connectionId: "c", sessionId: 1, value: 1 };
    const commands = [
      { type: "ConsumerInfo", consumerId, destination: destination("noise"), prefetchSize: 5, selector: "a IS NULL" },
      message("ID:p", 1, "noise"),
      { type: "MessageAck", consumerId, ackType: 2, lastMessageId: message("ID:p", 1, "").messageId, messageCount: 1 },
      { type: "MessagePull", consumerId },
      { type: "TransactionInfo", transactionId: { type: "LocalTransactionId", value: 1 } },
      { type: "DestinationInfo", destination: { type: "TempQueue", name: "t" } },
      { type: "RemoveInfo", objectId: consumerId },
    ];
    box.container.log.clear();
    await fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 }), async (changes) => {
        const client = await open().signIn();
        const stream = Buffer.concat(commands.map((command) => client.framing.encode(command)));
        for (const [place, byte] of changes) stream[place % stream.length] = byte;
        client.socket.end(stream);
        await client.failure();
      }),
      { seed: 5, numRuns: 100 },
    );
    expect(box.container.log.entries().filter(({ level }) => level === "ERROR")).to.deep.equal([]);
  });
});
