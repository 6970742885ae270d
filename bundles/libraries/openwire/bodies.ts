import { isAscii, isUtf8 } from "node:buffer";
import { deflateSync, inflateSync } from "node:zlib";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { bodyText, NO_BODY, type Body } from "caravanserai/messages";
import { Reader } from "./reader.ts";
import type { WireMessage } from "./structures.ts";
import { decodeMap, decodeStream, encodeMap, encodeStream } from "./values.ts";
import { Writer } from "./writer.ts";

const EMPTY = Buffer.alloc(0);

export const TYPE_OF_BODY = {
  none: "Message",
  text: "TextMessage",
  value: "TextMessage",
  bytes: "BytesMessage",
  map: "MapMessage",
  stream: "StreamMessage",
  object: "ObjectMessage",
} as const satisfies Record<Body["kind"], WireMessage["type"]>;

/**
 * Compressed bytes follow their plain length, past which Java leaves padding. Every other body is a bare zlib stream.
 */
function inflate(type: WireMessage["type"], content: Buffer, limit: number): Buffer {
  try {
    if (type !== "BytesMessage") return inflateSync(content, { maxOutputLength: limit });
    return inflateSync(content.subarray(4), { maxOutputLength: limit }).subarray(0, content.readUInt32BE(0));
  } catch (error) {
    const tooLarge = (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE";
    const reason = tooLarge ? `grows past the limit of ${limit} bytes` : `is damaged: ${messageOf(error)}`;
    throw new Problem("MESSAGE_INVALID", { message: `A compressed message body ${reason}.` });
  }
}

export function compress(type: WireMessage["type"], content: Buffer): Buffer {
  if (type !== "BytesMessage") return deflateSync(content);
  const length = Buffer.allocUnsafe(4);
  length.writeInt32BE(content.length);
  return Buffer.concat([length, deflateSync(content)]);
}

function textBody(content: Buffer): Body {
  const reader = new Reader(content);
  const length = reader.int();
  if (length < 0) return NO_BODY;
  const bytes = reader.bytes(length);
  return { kind: "text", data: isUtf8(bytes) ? bytes : new Reader(bytes).utf(length) };
}

function encodeText(text: string | Buffer): Buffer {
  const writer = new Writer(text.length + 4);
  if (typeof text !== "string" && isAscii(text)) {
    writer.int(text.length);
    writer.bytes(text);
  } else writer.bigUtf(text.toString());
  return writer.take();
}

/** A text message whose text is null has no body. `limit` bounds what a compressed body grows to. */
export function decodeBody({ type, content: stored, compressed }: WireMessage, limit: number): Body {
  const content = stored?.length && compressed ? inflate(type, stored, limit) : (stored ?? EMPTY);
  switch (type) {
    case "TextMessage":
      return content.length === 0 ? NO_BODY : textBody(content);
    case "BytesMessage":
      return { kind: "bytes", data: content };
    case "MapMessage":
      return { kind: "map", data: content.length === 0 ? new Map() : decodeMap(content) };
    case "StreamMessage":
      return { kind: "stream", data: decodeStream(content) };
    case "ObjectMessage":
      return { kind: "object", data: content };
    default:
      return NO_BODY;
  }
}

export function encodeBody(body: Body): Buffer | undefined {
  switch (body.kind) {
    case "none":
      return undefined;
    case "text":
      return encodeText(body.data);
    case "value":
      return encodeText(bodyText(body));
    case "map":
      return encodeMap(body.data);
    case "stream":
      return encodeStream(body.data);
    default:
      return body.data.length === 0 ? undefined : body.data;
  }
}
