// The frames and encodings that Netty and MINA bring along.
import { encodeLast, encodersFor } from "caravanserai/charsets";
import { permanent } from "caravanserai/internal";
import { decodeText, javaError, toBytes, toContent } from "caravanserai/values";
import { codecInvalid, type Handler } from "./codec.ts";

export const LINE_ENDS: readonly Buffer[] = [Buffer.from("\r\n"), Buffer.from("\n")];
export const NUL: readonly Buffer[] = [Buffer.of(0)];
const FIELD_SIZES = [1, 2, 3, 4, 8];

export function tooLong(most: number): Error {
  return permanent(javaError("TooLongFrameException", `A message is longer than the limit of ${most} bytes.`));
}

/** Of several delimiters, the one that gives the shortest frame counts. */
export function delimited(delimiters: readonly Buffer[], most: number, strips = true): Handler {
  const longest = Math.max(...delimiters.map(({ length }) => length));
  // One that ends another is sought first, so that the search for the other need not pass the frame's end.
  const shortestFirst = delimiters.toSorted((first, second) => first.length - second.length);
  return {
    delimiters,
    cut(received, searched) {
      const from = Math.max(0, searched - longest);
      let end = Infinity;
      let used = 0;
      for (const delimiter of shortestFirst) {
        const within = end === Infinity ? received : received.subarray(0, end + longest);
        const found = within.indexOf(delimiter, from);
        if (found < 0 || found >= end) continue;
        end = found;
        used = found + delimiter.length;
      }
      if (used > 0 ? end > most : received.length >= most + longest) throw tooLong(most);
      return used > 0 ? { frame: received.subarray(0, strips ? end : used), used } : undefined;
    },
  };
}

export function fixedLength(length: number): Handler {
  return {
    cut: (received) => (received.length < length ? undefined : { frame: received.subarray(0, length), used: length }),
  };
}

export interface LengthField {
  readonly size: number;
  /** Added to the length, for a field that counts more or less than the bytes after it. */
  readonly adjustment: number;
  readonly littleEndian?: boolean;
}

function checkField({ size }: LengthField): void {
  if (!FIELD_SIZES.includes(size)) throw codecInvalid(`A length field has 1, 2, 3, 4 or 8 bytes, not ${size}.`);
}

function readLength(field: Buffer, littleEndian: boolean | undefined): number {
  if (field.length === 8) return Number(littleEndian ? field.readBigUInt64LE() : field.readBigUInt64BE());
  return littleEndian ? field.readUIntLE(0, field.length) : field.readUIntBE(0, field.length);
}

/** The field lies `offset` bytes into the frame, whose first `strip` bytes are dropped. `most` counts the whole frame. */
export function lengthFramed(field: LengthField, most: number, offset: number, strip: number): Handler {
  checkField(field);
  const fieldEnd = offset + field.size;
  return {
    cut(received) {
      if (received.length < fieldEnd) return undefined;
      const used = fieldEnd + readLength(received.subarray(offset, fieldEnd), field.littleEndian) + field.adjustment;
      if (used > most) throw tooLong(most);
      if (used < fieldEnd || used < strip)
        throw permanent(javaError("CorruptedFrameException", `A frame of ${used} bytes is shorter than its own head.`));
      return received.length < used ? undefined : { frame: received.subarray(strip, used), used };
    },
  };
}

export function lengthPrepended(field: LengthField): Handler {
  checkField(field);
  const { size, adjustment, littleEndian } = field;
  return {
    encode(message) {
      const content = toBytes(message);
      const length = content.length + adjustment;
      if (length < 0 || length >= 256 ** size)
        throw permanent(javaError("IllegalArgumentException", `The length ${length} does not fit into ${size} bytes.`));
      const wide = Buffer.alloc(8);
      wide.writeBigUInt64BE(BigInt(length));
      const head = wide.subarray(8 - size);
      return Buffer.concat([littleEndian ? head.reverse() : head, content]);
    },
  };
}

/** Bytes that are sent stay as they are. */
export function textIn(charset = "UTF-8"): Handler {
  const encoders = encodersFor(charset);
  return {
    decode: (frame) => decodeText(toBytes(frame), charset, "message"),
    encode: (body) => (body instanceof Uint8Array ? body : encodeLast(encoders("A message"), toContent(body))),
  };
}

export const AS_BYTES: Handler = { decode: toBytes, encode: toBytes };

/** Netty adds the delimiter only where it is missing, and MINA always. */
export function lineEnded(delimiter: string, when: "missing" | "always" | "never"): Handler {
  return {
    encode(body) {
      const text = toContent(body);
      return when === "never" || (when === "missing" && text.endsWith(delimiter)) ? text : text + delimiter;
    },
  };
}
