// An operator edits parked content as text. This turns content into that text, and the edited text back into values.
import { isUtf8 } from "node:buffer";
import { inspect, isDeepStrictEqual } from "node:util";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { parseJson } from "caravanserai/json";
import type { Mending, Parked, ParkedContent } from "./parked.ts";

export const LONGEST_BODY = 64 * 1024;

/** Nothing if JSON would change it, as it does a date or a map. */
function asJson(value: unknown): string | undefined {
  try {
    const json = JSON.stringify(value, undefined, 2);
    return isDeepStrictEqual(JSON.parse(json), value) ? json : undefined;
  } catch {
    return undefined;
  }
}

export function shownValue(value: unknown): string {
  if (typeof value === "string") return value;
  if (!Buffer.isBuffer(value)) return asJson(value) ?? inspect(value, { depth: 4, breakLength: Infinity });
  // A cut in the middle of a character must not turn text into hexadecimal.
  const start = value.subarray(0, LONGEST_BODY + 1);
  return start.toString(isUtf8(value) ? "utf8" : "hex");
}

/** Why the text that is shown cannot stand for the whole of it. */
export function whyFixed({ source, kind }: Parked, { body, fixed }: ParkedContent): string | undefined {
  if (!source.replayMended) return `A parked ${kind} cannot be edited here: mend it at its origin, or mend the route.`;
  if (fixed !== undefined) return fixed;
  const isText = typeof body === "string" || (Buffer.isBuffer(body) ? isUtf8(body) : asJson(body) !== undefined);
  if (!isText) return "Its body is neither UTF-8 text nor JSON, so it cannot be edited here.";
  const length = Buffer.isBuffer(body) ? body.length : shownValue(body).length;
  return length > LONGEST_BODY ? "Its body is longer than 64 KB, so it cannot be edited here." : undefined;
}

function refusal(message: string): Problem {
  return new Problem("PARKED_NOT_REPLAYED", { message, hint: "It stays parked, as it was." });
}

function likeBefore(before: unknown, written: string, what: string): unknown {
  if (before === undefined || typeof before === "string") return written;
  if (Buffer.isBuffer(before)) return Buffer.from(written);
  let value: unknown;
  try {
    value = JSON.parse(written);
  } catch (error) {
    throw refusal(`${what} was no text, so it must be written as JSON: ${messageOf(error)}`);
  }
  if (isDeepStrictEqual(value, parseJson(written))) return value;
  throw refusal(`${what} has a number that would lose digits. Write that number in quotes.`);
}

/** `headers` are written name=value. */
export function readMending(
  parked: Parked,
  content: ParkedContent,
  written: { readonly body: string | undefined; readonly headers: readonly string[] },
): Mending {
  const reason = whyFixed(parked, content);
  if (reason !== undefined) throw refusal(reason);
  if (written.headers.length > 0 && !content.headers) throw refusal(`A parked ${parked.kind} has no headers.`);
  const known = new Map(Object.entries(content.headers ?? {}));
  const headers = written.headers.map((pair) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw refusal(`The header "${pair}" must be written name=value.`);
    return [name, likeBefore(known.get(name), value!, `The header ${name}`)] as const;
  });
  const body = written.body === undefined ? undefined : likeBefore(content.body, written.body, "The body");
  return { headers: Object.fromEntries(headers), body };
}

export function mended(content: ParkedContent, { headers, body = content.body }: Mending): ParkedContent {
  return { headers: { ...content.headers, ...headers }, body, properties: content.properties };
}
