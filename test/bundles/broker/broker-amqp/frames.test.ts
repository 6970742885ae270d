import { connect } from "node:net";
import { expect } from "chai";
import { amqpClient } from "../../../support/amqp.ts";
import { startBroker } from "../../../support/broker.ts";
import { until } from "../../../support/index.ts";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const long = (number) => number.toString(16).padStart(8, "0");
const CLASSIC = "414d5150 00000901";
const MODERN = "414d5150 00010000";
const classic = (type, channel, payload) => `0${type} 000${channel} ${long(hex(payload).length)} ${payload} ce`;
const modern = (payload) => `${long(8 + hex(payload).length)} 02000000 ${payload}`;
const CHANNEL = [
  CLASSIC,
  classic(1, 0, "000a000b 00000000 05504c41494e 00000000 00"),
  classic(1, 0, "000a001f 0000 00020000 0000"),
  classic(1, 0, "000a0028 012f 00 00"),
  classic(1, 1, "0014000a 00"),
].join("");
const PUBLISH = CHANNEL + classic(1, 1, "003c0028 0000 00 0171 00");
const SESSION = MODERN + modern("005310 c00301 a100") + modern("005311 c00704 40 43 5201 5201");
const SENDER = SESSION + modern("005312 c01107 a10161 43 42 40 40 40 005329 c00401 a10171");
const nested = (depth) =>
  depth === 0 ? "00000000" : ((inner) => `${long(hex(inner).length + 2)} 0046 ${inner}`)(nested(depth - 1));

describe("AMQP frames", () => {
  let box;
  let bystander;
  before(async () => {
    box = await startBroker({
      features: ["broker-amqp"],
      connectors: { amqp: "amqp?maxFrameSize=1mb", hasty: "amqp?handshakeTimeout=200ms" },
    });
    bystander = await amqpClient(box.ports.amqp);
    await bystander.channel.assertQueue("q");
  });
  afterEach(async () => expect(await bystander.channel.checkQueue("q")).to.include({ messageCount: 0 }));
  after(() => bystander.close().then(() => box.stop()));

  function send(written, port = box.ports.amqp) {
    const peer = { answer: "", closed: false };
    peer.socket = connect(port, "127.0.0.1")
      .on("error", () => undefined)
      .on("close", () => {
        peer.closed = true;
      });
    peer.socket
      .on("data", (chunk) => {
        peer.answer += chunk.toString("latin1");
      })
      .write(hex(written));
    return peer;
  }

  const fatal = {
    "Qpid's 0-10 greeting": ["414d5150 0101000a", "AMQP\0\0\x09\x01"],
    "a greeting for TLS inside 1.0": ["414d5150 02010000", "AMQP\x03\x01\0\0"],
    "another protocol": [Buffer.from("GET / HTTP/1.1\r\n").toString("hex"), "AMQP\0\0\x09\x01"],
    "0-9-1: a frame of 4 GB": [`${CLASSIC} 01 0000 ffffffff`, "FRAME_ERROR - A frame of 4294967295 bytes"],
    "0-9-1: a wrong frame end": [`${CLASSIC} 08 0000 00000000 00`, "does not end where"],
    "0-9-1: a channel before the login": [CLASSIC + classic(1, 1, "0014000a 00"), "CHANNEL_ERROR"],
    "0-9-1: an open before the login": [CLASSIC + classic(1, 0, "000a0028 012f 00 00"), "Expected connection.start-ok"],
    "0-9-1: tables without end": [CLASSIC + classic(1, 0, `000a000b ${nested(40)}`), "nested more than"],
    "0-9-1: an unknown method": [CHANNEL + classic(1, 1, "003c0001"), "NOT_IMPLEMENTED"],
    "0-9-1: a cut method": [CHANNEL + classic(1, 1, "003c0028 0000 09"), "past the end"],
    "0-9-1: a body without a header": [PUBLISH + classic(3, 1, "61"), "UNEXPECTED_FRAME"],
    "0-9-1: a body past its size": [
      PUBLISH + classic(2, 1, "003c0000 0000000000000001 0000") + classic(3, 1, "6161"),
      "UNEXPECTED_FRAME",
    ],
    "0-9-1: a method inside a message": [PUBLISH + classic(1, 1, "005a000a"), "middle of a message"],
    "1.0: a frame of 4 GB": [`${MODERN} ffffffff 02000000`, "amqp:connection:framing-error"],
    "1.0: a frame of no size": [`${MODERN} 00000000 02000000`, "wrong size"],
    "1.0: an array of four billion nulls": [MODERN + modern("f0 00000005 ffffffff 40"), "too many values"],
    "1.0: a list past its frame": [MODERN + modern("005310 d0 00000004 0000ffff"), "past the end"],
    "1.0: descriptors without end": [MODERN + modern("00".repeat(100_000)), "amqp:decode-error"],
    "1.0: a field of a wrong type": [MODERN + modern("005310 c00301 5201"), "must be a string"],
    "1.0: a session before the open": [MODERN + modern("005311 45"), "before the connection was open"],
    "1.0: a transfer without a link": [SESSION + modern("005314 c00302 43 43"), "unattached-handle"],
  };
  for (const [name, [written, answer]] of Object.entries(fatal)) {
    it(`ends only that connection over ${name}`, async () => {
      const peer = send(written);
      await until(() => peer.closed);
      expect(peer.answer).to.contain(answer);
    });
  }

  const survivable = {
    "0-9-1: a message of 4 GB": [
      PUBLISH + classic(2, 1, "003c0000 00000000ffffffff 0000"),
      "past the connector's maxFrameSize",
    ],
    "1.0: a message without end": [
      SENDER + modern(`005314 c00706 43 43 40 40 40 41 ${"00".repeat(100_000)}`).repeat(12),
      "message-size-exceeded",
    ],
    "1.0: a message that is no message": [SENDER + modern("005314 c00302 43 43 a10161"), "section that is unknown"],
    "1.0: settling four billion deliveries": [
      SESSION + modern("005315 c00904 41 43 70ffffffff 41") + modern("005317 45"),
      "\0S\x17",
    ],
  };
  for (const [name, [written, answer]] of Object.entries(survivable)) {
    it(`answers ${name}`, async () => {
      const peer = send(written);
      await until(() => peer.answer.includes(answer));
      peer.socket.destroy();
    });
  }

  it("closes a connection that never finishes its handshake, or whose heartbeats stop", async () => {
    const peers = [
      send("414d", box.ports.hasty),
      send(CLASSIC, box.ports.hasty),
      send(MODERN, box.ports.hasty),
      send(CHANNEL.replace("00020000 0000", "00020000 0001")),
    ];
    await until(() => peers.every(({ closed }) => closed));
    expect(peers[3].answer).to.contain("\x08\0\0\0\0\0\0\xce").and.to.contain("Nothing was heard");
  });
});
