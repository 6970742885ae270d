// The five characters that a message names in its header, and how a value that holds one of them is written.
import { escapeRegExp } from "caravanserai/internal";
import { hl7Error } from "./errors.ts";

export class Delimiters {
  readonly field: string;
  /** Between repetitions, components and subcomponents. */
  readonly inner: readonly [string, string, string];
  readonly #escape: string;
  readonly #codes: ReadonlyMap<string, string>;

  /** `header` starts with `MSH`. */
  constructor(header: string) {
    const written = header.slice(3, 8).split("");
    if (new Set(written).size < 5 || /[\w\s]/.test(written.join("")))
      throw hl7Error("MSH must be followed by five different delimiters, such as |^~\\&.", "REQUIRED_FIELD_MISSING");
    const [field, component, repetition, escape, subcomponent] = written as [string, string, string, string, string];
    this.field = field;
    this.inner = [repetition, component, subcomponent];
    this.#escape = escape;
    const codes = { F: field, S: component, R: repetition, E: escape, T: subcomponent, X000d: "\r", X000a: "\n" };
    this.#codes = new Map(Object.entries(codes));
  }

  /** Sequences that format text, such as `\.br\`, stay as they are. */
  unescape(written: string): string {
    if (!written.includes(this.#escape)) return written;
    return written.replaceAll(
      this.#sequence(String.raw`([\w.+ -]+)`),
      (whole, code: string) => this.#codes.get(code) ?? whole,
    );
  }

  escape(value: string): string {
    const pieces = value.split(this.#sequence(String.raw`([HN]|[.CMXZ][\w+ -]*)`));
    const written = pieces.map((piece, position) => {
      if (position % 2 === 1) return this.#escape + piece + this.#escape;
      return Array.from(piece, (character) => this.#escaped(character)).join("");
    });
    return written.join("");
  }

  #escaped(character: string): string {
    for (const [code, meant] of this.#codes) if (meant === character) return this.#escape + code + this.#escape;
    return character;
  }

  #sequence(content: string): RegExp {
    const escape = escapeRegExp(this.#escape);
    return new RegExp(escape + content + escape, "g");
  }
}
