import { expect } from "chai";
import fc from "fast-check";
import { Inbox } from "../../../../bundles/broker/broker-connectors/inbox.ts";
import { FrameReader, headerLine } from "../../../../bundles/broker/broker-stomp/codec.ts";
import { stompFrame } from "../../../support/stomp.ts";

const runs = { seed: 12, numRuns: 300 };
const words = fc.string({ unit: fc.constantFrom("a", "é", "😀", ":", "\\", "\n", "\r", " ", "n", "c"), maxLength: 12 });
const headers = fc.dictionary(words.filter(Boolean), words, { maxKeys: 5 });
const bytes = fc.uint8Array({ maxLength: 200 }).map((array) => Buffer.from(array));
const cuts = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });

function readAll(stream, sizes = [stream.length], version = "1.2") {
  const reader = Object.assign(new FrameReader(), { version });
  const inbox = new Inbox();
  const frames = [];
  for (let at = 0, turn = 0; at < stream.length; turn++) {
    const size = sizes[turn % sizes.length];
    inbox.add(stream.subarray(at, at + size));
    at += size;
    while (inbox.size > 0) {
      const end = reader.read(inbox.buffer, inbox.start, 1e6);
      if (end < 0) break;
      inbox.start = end;
      if (reader.frame) frames.push(reader.frame);
    }
  }
  return frames.map((frame) => ({ ...frame, headers: Object.fromEntries(frame.headers) }));
}

describe("the STOMP codec", () => {
  it("reads any frames, however the stream is cut and whatever heartbeats lie between", () => {
    const frame = fc.record({ headers, body: bytes, counted: fc.boolean(), gap: fc.constantFrom("", "\n", "\r\n\n") });
    fc.assert(
      fc.property(fc.array(frame, { maxLength: 6 }), cuts, (drawn, sizes) => {
        const frames = drawn.map(({ headers: own, body, counted }) => ({
          command: "SEND",
          headers: { ...own, ...((counted || body.includes(0)) && { "content-length": String(body.length) }) },
          body,
        }));
        const stream = Buffer.concat(
          frames.flatMap((one, index) => [stompFrame("SEND", one.headers, one.body), Buffer.from(drawn[index].gap)]),
        );
        expect(readAll(stream, sizes)).to.deep.equal(frames);
      }),
      runs,
    );
  });

  it("reads back the headers that it writes", () => {
    fc.assert(
      fc.property(headers, (written) => {
        const lines = Object.entries(written).map(([name, value]) => headerLine(name, value, "1.2"));
        expect(readAll(Buffer.from(`SEND\n${lines.join("")}\n\0`))[0].headers).to.deep.equal({ ...written });
      }),
      runs,
    );
  });

  it("never lets a header end its line or its frame, in any version", () => {
    fc.assert(
      fc.property(words, words, fc.constantFrom("1.0", "1.1", "1.2"), (name, value, version) => {
        const line = headerLine(`${name}\0`, `${value}\0`, version);
        expect([line.indexOf("\n"), line.includes("\0")]).to.deep.equal([line.length - 1, false]);
      }),
      runs,
    );
  });

  it("answers damaged frames with its own problem, or reads them", () => {
    fc.assert(
      fc.property(
        headers,
        fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 10, 13, 58, 92, 255)), { maxLength: 4 }),
        cuts,
        (own, damage, sizes) => {
          const stream = stompFrame("SEND", { ...own, "content-length": "4" }, "body");
          for (const [at, byte] of damage) stream[at % stream.length] = byte;
          try {
            expect(readAll(stream, sizes)).to.have.length.below(2);
          } catch (error) {
            expect(error.code).to.equal("FRAME_INVALID");
          }
        },
      ),
      runs,
    );
  });

  it("takes CRLF, the first of repeated headers, and no escapes in CONNECT or in 1.0", () => {
    expect(readAll(Buffer.from("SEND\r\na:1\r\na:2\r\n\r\nx\0"), [1])[0].headers).to.deep.equal({ a: "1" });
    expect(readAll(Buffer.from("CONNECT\npasscode:a\\b:c\n\n\0"))[0].headers).to.deep.equal({ passcode: "a\\b:c" });
    expect(readAll(Buffer.from("SEND\npath: C:\\temp\n\n\0"), [3], "1.0")[0].headers).to.deep.equal({
      path: "C:\\temp",
    });
  });
});
