import { isProblem, Problem, type Place } from "caravanserai";
import { messageOf } from "caravanserai/internal";

const SPACE = /(?:\s|[<[][#!]--[^]*?--[>\]])*/y;

/** A template's text, the position up to which it has been read, and the places that its errors name. */
export class Scanner {
  readonly text: string;
  position = 0;
  readonly #placeOf: (position: number) => Place;

  constructor(text: string, start: Place | ((position: number) => Place)) {
    this.text = text;
    this.#placeOf = typeof start === "function" ? start : (position) => placeIn(text, position, start);
  }

  place(position: number): Place {
    return this.#placeOf(position);
  }

  refuse(message: string, position = this.position, hint?: string): never {
    throw new Problem("TEMPLATE_INVALID", { at: this.place(position), message, hint });
  }

  /** Runs a check of what stands at a position, and refuses the template if the check throws. */
  checking<T>(position: number, check: () => T): T {
    try {
      return check();
    } catch (error) {
      if (isProblem(error) && error.code === "TEMPLATE_INVALID") throw error;
      return this.refuse(`${messageOf(error).replace(/\.$/, "")}.`, position);
    }
  }

  /** What a part of the template throws when it fails on a message. A failure that has its place keeps it. */
  failure(error: unknown, start: number, end: number): unknown {
    if (isProblem(error) && error.at) return error;
    const subject = this.text.slice(start, Math.min(end, start + 80)).trim();
    const reason = error instanceof RangeError && /stack/.test(error.message) ? "it calls itself without end" : error;
    const message = `${subject} failed: ${messageOf(reason).replace(/\.$/, "")}.`;
    return new Problem("TEMPLATE_FAILED", { at: this.place(start), message, cause: error });
  }

  skipSpace(): number {
    this.takeHere(SPACE);
    return this.position;
  }

  /** The pattern must be sticky. */
  takeHere(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.text);
    if (found) this.position = pattern.lastIndex;
    return found;
  }

  take(pattern: RegExp): RegExpExecArray | null {
    const before = this.position;
    this.skipSpace();
    const found = this.takeHere(pattern);
    if (!found) this.position = before;
    return found;
  }

  sees(pattern: RegExp): boolean {
    const before = this.position;
    const found = this.take(pattern);
    this.position = before;
    return found !== null;
  }

  expect(pattern: RegExp, what: string): RegExpExecArray {
    const found = this.take(pattern);
    if (found) return found;
    const [next] = /^\S{1,20}/.exec(this.text.slice(this.skipSpace())) ?? [];
    return this.refuse(`Expected ${what}, but found ${next === undefined ? "the end" : `"${next}"`}.`);
  }
}

function placeIn(text: string, position: number, start: Place): Place {
  const lines = text.slice(0, position).split("\n");
  return { file: start.file, line: (start.line ?? 1) + lines.length - 1, column: lines.at(-1)!.length + 1 };
}
