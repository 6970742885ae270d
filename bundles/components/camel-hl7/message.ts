// A message of HL7 version 2, with pipes and hats. Segments stay the text that came, so what is not set is not changed.
import { randomBytes } from "node:crypto";
import { dateFormatter, isNothing, toText } from "caravanserai/values";
import { Delimiters } from "./delimiters.ts";
import { ERROR_CODES, hl7Error, wordingOf, type ErrorCode } from "./errors.ts";
import { addSegmentGetters } from "./named.ts";
import { parsePath, type Path } from "./path.ts";

export const ACK_CODES = ["AA", "AE", "AR", "CA", "CE", "CR"] as const;
export type AckCode = (typeof ACK_CODES)[number];

const SEGMENT_NAME = /^[A-Z][A-Z\d]{2}$/;
const timestamp = dateFormatter("yyyyMMddHHmmss.SSSZ");

/** An editor's last line end, the end of a captured MLLP frame, and DOS's end of file. */
const TRAILERS = "\r\n\x1c\x1a";

function withoutTrailers(text: string): string {
  let end = text.length;
  while (end > 0 && TRAILERS.includes(text[end - 1]!)) end--;
  return text.slice(0, end);
}

/** HL7 ends a segment with CR, and a file that an editor has saved with LF or both. */
function segmentsOf(saved: string): string[] {
  const text = withoutTrailers(saved);
  return text
    .split(text.trim().includes("\r") ? "\r" : "\n")
    .map((segment) => segment.trimStart())
    .filter((segment) => segment !== "");
}

function refuseStart(first: string): never {
  let cause = "An HL7 message starts with MSH.";
  if (first.startsWith("<")) cause = "HL7's XML encoding is not read. Use xpath on it.";
  if (/^[FB]HS/.test(first)) cause = "This is a batch of HL7 messages. Split it before each MSH first.";
  throw hl7Error(cause, "SEGMENT_SEQUENCE_ERROR");
}

/** Puts `value` at these positions, one for each separator. Empty parts at the end are dropped. */
function placed(text: string, separators: readonly string[], positions: readonly number[], value: string): string {
  const [separator, ...deeper] = separators;
  const [position = 0, ...further] = positions;
  if (separator === undefined) return value;
  const parts = text.split(separator);
  while (parts.length <= position) parts.push("");
  parts[position] = placed(parts[position]!, deeper, further, value);
  while (parts.at(-1) === "") parts.pop();
  return parts.join(separator);
}

export class Hl7Message {
  readonly #segments: string[];
  readonly #delimiters: Delimiters;

  constructor(text: string) {
    this.#segments = segmentsOf(text);
    const [header = ""] = this.#segments;
    if (!header.startsWith("MSH")) refuseStart(header);
    this.#delimiters = new Delimiters(header);
  }

  /** The segments' names, in their order. */
  get names(): string[] {
    return this.#segments.map((segment) => segment.split(this.#delimiters.field, 1)[0]!);
  }

  count(segment: string): number {
    return this.names.filter((name) => name === segment).length;
  }

  /** Null where the message has no value. */
  get(path: string): string | null {
    const place = parsePath(path);
    let text = this.#segments[this.#indexOf(place)] ?? "";
    const { field, inner } = this.#delimiters;
    if (isDelimiters(place)) return place.field === 1 ? field : text.split(field)[1]!;
    const positions = positionsOf(place);
    for (const [level, separator] of [field, ...inner].entries()) text = text.split(separator)[positions[level]!] ?? "";
    return this.#delimiters.unescape(text).trimStart() || null;
  }

  /** The value is escaped. A segment that is missing is added behind the last of its name, or else at the end. */
  set(path: string, value: unknown): this {
    const place = parsePath(path);
    if (isDelimiters(place)) throw new RangeError(`${path} holds the delimiters, which cannot be changed.`);
    while (this.#indexOf(place) < 0)
      this.#segments.splice(this.names.lastIndexOf(place.segment) + 1 || this.#segments.length, 0, place.segment);
    const index = this.#indexOf(place);
    const { field, inner } = this.#delimiters;
    const written = this.#delimiters.escape(isNothing(value) ? "" : toText(value));
    this.#segments[index] = placed(this.#segments[index]!, [field, ...inner], positionsOf(place), written);
    return this;
  }

  /** The answer to this message. Any code but AA and CA gets an ERR segment with the reason. */
  ack(code: AckCode = "AA", reason?: string, errorCode: ErrorCode = "APPLICATION_INTERNAL_ERROR"): Hl7Message {
    const reply = new Hl7Message(`MSH${this.get("MSH-1")}${this.get("MSH-2")}`);
    const isOlder = /^2\.[1-4](?!\d)/.test(this.get("MSH-12") ?? "");
    const copied = { "MSH-3": 5, "MSH-4": 6, "MSH-5": 3, "MSH-6": 4, "MSH-11": 11, "MSH-12": 12, "MSA-2": 10 };
    for (const [path, field] of Object.entries(copied)) reply.set(path, this.get(`MSH-${field}`));
    reply.set("MSH-7", timestamp(new Date())).set("MSH-10", randomBytes(10).toString("hex"));
    reply.set("MSH-9-1", "ACK").set("MSH-9-2", this.get("MSH-9-2")).set("MSA-1", code);
    if (!isOlder) reply.set("MSH-9-3", "ACK");
    if (reason === undefined && code.endsWith("A")) return reply;
    const error = isOlder ? "ERR-1-4" : "ERR-3";
    const wording = wordingOf(errorCode);
    reply.set(`${error}-1`, ERROR_CODES[errorCode]).set(`${error}-2`, wording).set(`${error}-3`, "HL70357");
    reply.set(`${error}-${isOlder ? 5 : 9}`, reason ?? "Exception");
    return isOlder ? reply.set("MSA-3", wording) : reply.set("ERR-4", "E");
  }

  /** A field with its delimiters and escapes, or the repetition, component or subcomponent at these places from 0. */
  written(segment: string, occurrence: number, field: number, ...inner: number[]): string {
    const start = { segment, occurrence, field, repetition: 0, component: 1, subcomponent: 1 };
    if (isDelimiters(start)) return this.get(`MSH-${field}`)!;
    let text = this.#segments[this.#indexOf(start)]?.split(this.#delimiters.field)[positionsOf(start)[0]!] ?? "";
    for (const [level, position] of inner.entries()) text = text.split(this.#delimiters.inner[level]!)[position] ?? "";
    return text;
  }

  repetitions(segment: string, occurrence: number, field: number): number {
    const text = this.written(segment, occurrence, field);
    return text === "" ? 0 : text.split(this.#delimiters.inner[0]).length;
  }

  /** HAPI's name for it. */
  encode(): string {
    return this.toString();
  }

  /** Throws unless each segment has a name, and only the first is a header. */
  checkSegments(): void {
    for (const [index, name] of this.names.entries()) {
      if (!SEGMENT_NAME.test(name))
        throw hl7Error(`Segment ${index + 1} has no name of three characters.`, "SEGMENT_SEQUENCE_ERROR");
      if (name === "MSH" && index > 0)
        throw hl7Error(
          `Segment ${index + 1} starts a second message. Split before each MSH first.`,
          "SEGMENT_SEQUENCE_ERROR",
        );
    }
  }

  toString(): string {
    return `${this.#segments.join("\r")}\r`;
  }

  toJSON(): string {
    return this.toString();
  }

  #indexOf({ segment, occurrence }: Path): number {
    const start = segment + this.#delimiters.field;
    let left = occurrence;
    for (const [index, text] of this.#segments.entries()) {
      if (text !== segment && !text.startsWith(start)) continue;
      if (left === 0) return index;
      left--;
    }
    return -1;
  }
}

addSegmentGetters(Hl7Message.prototype);

function isDelimiters({ segment, field }: Path): boolean {
  return segment === "MSH" && field <= 2;
}

/** In MSH the first separator is itself field 1. */
function positionsOf({ segment, field, repetition, component, subcomponent }: Path): number[] {
  return [segment === "MSH" ? field - 1 : field, repetition, component - 1, subcomponent - 1];
}
