import { isUtf8 } from "node:buffer";
import { Problem } from "caravanserai";

export type Version = "1.0" | "1.1" | "1.2";

export interface Frame {
  readonly command: string;
  readonly headers: Map<string, string>;
  /** A slice of what was read. */
  readonly body: Buffer;
}

const NUL = 0;
const LF = 10;
const CR = 13;
const MAX_HEAD = 256 * 1024;
const LONGEST_COMMAND = "UNSUBSCRIBE\r".length;
const COMMANDS = new Set([
  "CONNECT",
  "STOMP",
  "SEND",
  "SUBSCRIBE",
  "UNSUBSCRIBE",
  "ACK",
  "NACK",
  "BEGIN",
  "COMMIT",
  "ABORT",
  "DISCONNECT",
]);
const UNESCAPED: Record<string, string> = { "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\c": ":" };
// No version can carry a NUL in a header, and 1.0 no line break: they must not end the header early.
const ESCAPED: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", ":": "\\c", "\0": "\uFFFD" };
// oxlint-disable no-control-regex
const SPECIAL: Record<Version, RegExp> = { "1.0": /[\n\r\0]/g, "1.1": /[\\:\n\0]/g, "1.2": /[\\:\n\r\0]/g };
const BEYOND_COLONS = /[\\\n\r\0]/;

export function invalidFrame(message: string, hint?: string): Problem {
  return new Problem("FRAME_INVALID", { message, hint });
}

export function quote(written: string): string {
  return JSON.stringify(written.length > 80 ? `${written.slice(0, 80)}…` : written);
}

export function escapeHeader(text: string, version: Version): string {
  // Every message id has colons, and hardly anything has more.
  if (!BEYOND_COLONS.test(text)) return version === "1.0" ? text : text.replaceAll(":", "\\c");
  return text.replace(SPECIAL[version], (special) => ESCAPED[special]!);
}

export function headerLine(name: string, value: string, version: Version): string {
  return `${escapeHeader(name, version).replaceAll(":", "\\c")}:${escapeHeader(value, version)}\n`;
}

function unescapeHeader(text: string): string {
  return text.replace(/\\.?/gs, (sequence) => {
    if (Object.hasOwn(UNESCAPED, sequence)) return UNESCAPED[sequence]!;
    throw invalidFrame(
      `A header holds the undefined escape ${sequence}.`,
      "From STOMP 1.1 on, a backslash in a header is written twice.",
    );
  });
}

function unknownCommand(written: string): Problem {
  const hint =
    "Is the client speaking STOMP, with or without TLS as configured, and is each content-length counted in bytes?";
  return invalidFrame(`${quote(written)} is no STOMP command.`, hint);
}

/** Reads frames one at a time, and remembers how far it got in an incomplete one. */
export class FrameReader {
  version: Version = "1.2";
  /** Set by a `read` that completed a frame; a heartbeat leaves it empty. */
  frame: Frame | undefined;
  #scanned = 0;
  #command = "";
  #headers: Map<string, string> | undefined;
  #bodyAt = 0;
  #length = -1;

  /** Returns the frame's end, or minus the bytes that it needs. */
  read(buffer: Buffer, start: number, limit: number): number {
    this.frame = undefined;
    if (this.#scanned === 0 && (buffer[start] === LF || buffer[start] === CR)) return start + 1;
    if (!this.#headers && !this.#readHead(buffer, start)) return start - buffer.length - 1;
    const bodyAt = start + this.#bodyAt;
    const end = this.#length >= 0 ? bodyAt + this.#length : buffer.indexOf(NUL, start + this.#scanned);
    if (end < 0) {
      this.#scanned = buffer.length - start;
      return -this.#scanned - 1;
    }
    if (end >= buffer.length || end + 1 - start > limit) return start - end - 1;
    if (buffer[end] !== NUL)
      throw invalidFrame(
        `The body does not end after its content-length of ${this.#length}.`,
        "content-length counts bytes, not characters.",
      );
    this.frame = { command: this.#command, headers: this.#headers!, body: buffer.subarray(bodyAt, end) };
    this.#headers = undefined;
    this.#scanned = 0;
    return end + 1;
  }

  #readHead(buffer: Buffer, start: number): boolean {
    const last = Math.min(buffer.length, start + MAX_HEAD);
    for (let at = start + this.#scanned; at < last; at++) {
      const byte = buffer[at]!;
      if (byte > LF) continue;
      if (byte === NUL)
        return this.#incomplete(
          buffer,
          start,
          invalidFrame("A frame ends before the empty line that must follow its headers."),
        );
      if (byte !== LF) continue;
      const before = buffer[at - 1] === CR ? at - 2 : at - 1;
      if (buffer[before] !== LF) continue;
      const head = buffer.toString("utf8", start, before + 1);
      this.#parseHead(head);
      if (head.includes("\uFFFD") && !isUtf8(buffer.subarray(start, before)))
        throw invalidFrame("The headers of a frame are not valid UTF-8.");
      this.#bodyAt = at + 1 - start;
      this.#scanned = this.#bodyAt;
      return true;
    }
    this.#scanned = last - start;
    if (this.#scanned < MAX_HEAD) return this.#incomplete(buffer, start);
    return this.#incomplete(
      buffer,
      start,
      new Problem("FRAME_TOO_LARGE", { message: `The headers of a frame are larger than ${MAX_HEAD} bytes.` }),
    );
  }

  /** Another protocol's greeting is refused at once, rather than waited on. */
  #incomplete(buffer: Buffer, start: number, problem?: Problem): false {
    const opening = buffer.toString("latin1", start, start + LONGEST_COMMAND + 1).split(/[\r\n\0]/)[0]!;
    if (![...COMMANDS].some((command) => command.startsWith(opening) && opening !== "")) throw unknownCommand(opening);
    if (problem) throw problem;
    return false;
  }

  #parseHead(head: string): void {
    let end = head.indexOf("\n");
    const command = head.slice(0, head.charCodeAt(end - 1) === CR ? end - 1 : end);
    if (!COMMANDS.has(command)) throw unknownCommand(command);
    const escaped = this.version !== "1.0" && command !== "CONNECT" && command !== "STOMP" && head.includes("\\");
    const headers = new Map<string, string>();
    for (let from = end + 1; from < head.length; from = end + 1) {
      end = head.indexOf("\n", from);
      const colon = head.indexOf(":", from);
      if (colon <= from || colon > end)
        throw invalidFrame(`Header ${headers.size + 1} of ${command} is not of the form name:value.`);
      let name = head.slice(from, colon);
      let value = head.slice(colon + 1, head.charCodeAt(end - 1) === CR ? end - 1 : end);
      // The examples of STOMP 1.0 put a space after the colon, and its clients follow them.
      if (this.version === "1.0") {
        name = name.trim();
        value = value.trim();
      }
      if (escaped) {
        name = unescapeHeader(name);
        value = unescapeHeader(value);
      }
      if (!headers.has(name)) headers.set(name, value);
    }
    const length = headers.get("content-length");
    if (length !== undefined && !/^ *\d{1,15} *$/.test(length))
      throw invalidFrame(`content-length must be a number of bytes, not ${quote(length)}.`);
    this.#length = length === undefined ? -1 : Number(length);
    this.#command = command;
    this.#headers = headers;
  }
}
