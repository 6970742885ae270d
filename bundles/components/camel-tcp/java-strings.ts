// MINA's default codec: a length, and a serialized Java object. Only strings are taken, so no class is ever made.
import { permanent } from "caravanserai/internal";
import { Reader, Writer } from "caravanserai/openwire";
import { javaError, toBytes, toContent } from "caravanserai/values";
import type { Handler } from "./codec.ts";

/** Java's stream begins with its magic number and version. The type of the object follows. */
const STREAM_HEAD = Buffer.from("aced0005", "hex");
const SHORT_STRING = 0x74;
const LONG_STRING = 0x7c;
const LONGEST_SHORT = 0xffff;

export const JAVA_STRINGS: Handler = {
  decode(message) {
    const frame = toBytes(message);
    const type = frame.subarray(0, 4).equals(STREAM_HEAD) ? frame[4] : undefined;
    if (type === SHORT_STRING) return new Reader(frame, 5).utf();
    // The upper half of a long string's length is 0 in any frame that is within the limit.
    if (type === LONG_STRING) return new Reader(frame, 13).utf(frame.readUInt32BE(9));
    throw permanent(
      javaError(
        "java.io.IOException",
        "The message is not a serialized Java string. Does the sender want textline=true?",
      ),
    );
  },
  encode(body) {
    const writer = new Writer();
    writer.bigUtf(toContent(body));
    const counted = writer.take();
    const isShort = counted.length - 4 <= LONGEST_SHORT;
    return Buffer.concat(
      isShort
        ? [STREAM_HEAD, Buffer.of(SHORT_STRING), counted.subarray(2)]
        : [STREAM_HEAD, Buffer.of(LONG_STRING, 0, 0, 0, 0), counted],
    );
  },
};
