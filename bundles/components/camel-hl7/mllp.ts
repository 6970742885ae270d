// MLLP, the frames in which HL7 travels over TCP: a start byte, the message, and two end bytes.
import { choice, flag, Problem, text, type Values } from "caravanserai";
import type { LibraryBean } from "caravanserai/camel-core";
import { codePageOf, permanent, readOptions } from "caravanserai/internal";
import { decodeText, javaError, withCharset } from "caravanserai/values";
import { contentOf, declaredCharset, encoded } from "./bytes.ts";

/** A stage of the `decoders`, `encoders` or `codec` of netty: and mina:. */
interface Handler {
  cut?(received: Buffer, searched: number): { frame: Buffer; used: number } | undefined;
  decode?(frame: Buffer): unknown;
  encode?(body: unknown): Buffer;
}

const REPORTED = choice(["REPORT"], { doc: "" });
const PROPERTIES = {
  charset: text({ doc: "" }),
  convertLFtoCR: flag({ doc: "" }),
  produceString: flag({ doc: "", default: true }),
  startByte: text({ doc: "", default: "11" }),
  endByte1: text({ doc: "", default: "28" }),
  endByte2: text({ doc: "", default: "13" }),
  // It sets up a parser that the codec never calls.
  validate: flag({ doc: "" }),
  malformedInputErrorAction: REPORTED,
  unmappableCharacterErrorAction: REPORTED,
};

type Settings = Values<typeof PROPERTIES>;

function byteOf(written: string): number {
  const value =
    written.length === 1 && /\D/.test(written) ? written.charCodeAt(0) : Number(written.replace("\\u", "0x"));
  if (Number.isInteger(value) && value >= 0 && value < 256) return value;
  throw new Problem("OPTION_INVALID", {
    message: `"${written}" is no byte.`,
    hint: "Write its number, such as 11 or 0x0b.",
  });
}

function settingsOf({ id, at, properties }: LibraryBean): Settings {
  const written = Object.entries(properties).map(([name, value]) => [name, String(value)] as const);
  const settings = readOptions(PROPERTIES, written, { subject: `The bean ${id}`, at });
  if (settings.charset !== undefined) codePageOf(settings.charset);
  return settings;
}

function withCarriageReturns(content: Buffer): Buffer {
  return Buffer.from(content.toString("latin1").replaceAll("\n", "\r"), "latin1");
}

export function mllpDecoder(bean: LibraryBean): Handler {
  const { charset, convertLFtoCR, produceString, startByte, endByte1, endByte2 } = settingsOf(bean);
  const start = byteOf(startByte);
  const end = Buffer.of(byteOf(endByte1), byteOf(endByte2));
  return {
    cut(received, searched) {
      const ends = received.indexOf(end, Math.max(0, searched - end.length));
      if (ends < 0) return undefined;
      const starts = received.subarray(0, ends).indexOf(start);
      if (starts < 0)
        throw permanent(javaError("DecoderException", `An MLLP frame ends without the start byte ${start}.`));
      return { frame: received.subarray(starts + 1, ends), used: ends + end.length };
    },
    decode(frame) {
      const content = convertLFtoCR ? withCarriageReturns(frame) : frame;
      const stated = charset ?? declaredCharset(content);
      return produceString
        ? decodeText(content, stated ?? "UTF-8", "The HL7 message")
        : withCharset(Buffer.from(content), stated);
    },
  };
}

export function mllpEncoder(bean: LibraryBean): Handler {
  const { charset, convertLFtoCR, startByte, endByte1, endByte2 } = settingsOf(bean);
  const start = Buffer.of(byteOf(startByte));
  const end = Buffer.of(byteOf(endByte1), byteOf(endByte2));
  return {
    encode(body) {
      const given = contentOf(body);
      const bytes = typeof given === "string" ? encoded(given, charset ?? declaredCharset(given) ?? "UTF-8") : given;
      const content = convertLFtoCR ? withCarriageReturns(bytes) : bytes;
      // The receiver would take what follows for a message of its own.
      if (content.includes(end))
        throw permanent(javaError("EncoderException", "The message holds the bytes that end an MLLP frame."));
      return Buffer.concat([start, content, end]);
    },
  };
}
