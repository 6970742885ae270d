// The kinds of value in a template, and what each can be taken for.
import { entriesInOrder } from "caravanserai/json";
import { isLazyBody, isNumeric, isRow, toText } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { formatMoment, Moment } from "./dates.ts";
import { Markup } from "./markup.ts";
import { NodeList, textOfNode } from "./nodes.ts";
import { numberFormat } from "./number-formats.ts";
import { compareNumbers, type Numeric } from "./numbers.ts";
import { Defined, type Formats } from "./run.ts";

const MAX_MADE = 1_000_000;

/** What `missing!` gives: an empty text, sequence and hash in one. */
export const EMPTY = Symbol("empty");

export class Range {
  readonly first: number;
  readonly size: number;
  readonly step: 1 | -1;
  /** As a slice, it stops where the sequence does. */
  readonly isAdaptive: boolean;

  constructor(first: number, size: number, step: 1 | -1, isAdaptive: boolean) {
    this.first = first;
    this.size = size;
    this.step = step;
    this.isAdaptive = isAdaptive;
  }
}

/** One match of a regular expression, which stands for its text. */
export class Match {
  readonly groups: readonly string[];

  constructor(found: RegExpExecArray) {
    this.groups = Array.from(found, (group: string | undefined) => group ?? "");
  }
}

/** What `?matches` gives: whether the whole text matches, and the sequence of all matches. */
export class Matches {
  readonly whole: Match | undefined;
  readonly all: () => Match[];

  constructor(whole: Match | undefined, all: () => Match[]) {
    this.whole = whole;
    this.all = all;
  }
}

export function isSequence(value: unknown): boolean {
  if (Array.isArray(value) || value === EMPTY) return true;
  return [Range, NodeList, XmlNode, Set, Matches].some((kind) => value instanceof kind);
}

export function isText(value: unknown): boolean {
  if (typeof value === "string" || value === EMPTY || isLazyBody(value)) return true;
  return [XmlNode, Match, Error, Uint8Array].some((kind) => value instanceof kind);
}

export function isHash(value: unknown): value is object {
  if (!isRow(value) || isSequence(value)) return false;
  return ![Moment, Markup, Defined, Match].some((kind) => value instanceof kind);
}

export const isDate = (value: unknown): value is Date | Moment => value instanceof Moment || value instanceof Date;

function kindOf(value: unknown): string {
  if (value === undefined || value === null) return "null";
  if (value instanceof NodeList) return `${value.nodes.length} XML nodes`;
  if (value instanceof Markup) return "markup";
  if (value instanceof Defined) return value.macro.isFunction ? "a function" : "a macro";
  if (isText(value)) return "a string";
  if (isNumeric(value)) return "a number";
  if (isDate(value)) return "a date";
  if (isSequence(value)) return "a sequence";
  return typeof value === "boolean" ? "a boolean" : "a hash";
}

export function unexpected(wanted: string, value: unknown): never {
  const isUnparsed = typeof value === "string" && /hash|sequence/.test(wanted) && /^\s*[[{]/.test(value);
  const hint = isUnparsed ? ". If it is JSON, unmarshal it first" : "";
  throw new Error(`it needs ${wanted}, and has ${kindOf(value)}${hint}`);
}

export function asString(value: unknown): string {
  if (typeof value === "string") return value;
  if (value === EMPTY) return "";
  if (value instanceof XmlNode) return textOfNode(value);
  if (value instanceof Match) return value.groups[0]!;
  return isText(value) ? toText(value) : unexpected("a string", value);
}

export function asNumber(value: unknown): Numeric {
  return isNumeric(value) ? value : unexpected("a number", value);
}

export const asInteger = (value: unknown): number => Math.trunc(Number(asNumber(value)));

export function asBoolean(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  return value instanceof Matches ? value.whole !== undefined : unexpected("a boolean", value);
}

export function asMoment(value: unknown): Moment {
  if (value instanceof Date) return new Moment(value, "datetime");
  return value instanceof Moment ? value : unexpected("a date", value);
}

/** For a size that a message may decide. */
export function bounded(size: number, what: string): number {
  if (size > MAX_MADE) throw new Error(`${what} holds at most ${MAX_MADE} items`);
  return size;
}

export function asSequence(value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (value instanceof NodeList) return value.nodes;
  if (value instanceof XmlNode) return [value];
  if (value instanceof Set) return [...(value as Set<unknown>)];
  if (value instanceof Matches) return value.all();
  if (!(value instanceof Range)) return value === EMPTY ? [] : unexpected("a sequence", value);
  return Array.from({ length: bounded(value.size, "a range") }, (_item, index) => value.first + index * value.step);
}

export function asEntries(value: unknown): [key: unknown, value: unknown][] {
  if (value === EMPTY) return [];
  return isHash(value) ? entriesInOrder(value) : unexpected("a hash", value);
}

export function booleanText(value: boolean, format: string | undefined): string {
  if (format === undefined) throw new Error('a boolean has no text. Write ?c, or ?string("yes", "no")');
  const comma = format.indexOf(",");
  if (comma < 0) return String(value);
  return value ? format.slice(0, comma) : format.slice(comma + 1);
}

/** What an interpolation makes of a value. */
export function printed(value: unknown, formats: Formats): string {
  if (typeof value === "string") return value;
  if (isNumeric(value)) return numberFormat(formats.number)(value);
  if (typeof value === "boolean") return booleanText(value, formats.boolean);
  return isDate(value) ? formatMoment(asMoment(value), formats) : asString(value);
}

export function printable(value: unknown, formats: Formats): string | Markup {
  return value instanceof Markup ? value : printed(value, formats);
}

/** Negative, zero or positive for numbers and dates. Undefined for anything else. */
export function order(a: unknown, b: unknown): number | undefined {
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b);
  if (!isDate(a) || !isDate(b)) return undefined;
  const first = asMoment(a);
  const second = asMoment(b);
  if (first.kind !== second.kind) throw new Error(`a ${first.kind} cannot be compared with a ${second.kind}`);
  return first.date.getTime() - second.date.getTime();
}

/** Undefined for values of different kinds. */
export function equality(a: unknown, b: unknown): boolean | undefined {
  if (typeof a === typeof b && typeof a !== "object") return a === b;
  if (isText(a) && isText(b)) return asString(a) === asString(b);
  const difference = order(a, b);
  return difference === undefined ? undefined : difference === 0;
}

export function incomparable(a: unknown, b: unknown): never {
  throw new Error(`${kindOf(a)} cannot be compared with ${kindOf(b)} in this way`);
}

export function hasContent(value: unknown): boolean {
  if (value === undefined || value === null || value === "") return false;
  if (typeof value !== "object") return value !== EMPTY;
  if (value instanceof Markup) return value.text !== "";
  if (isSequence(value)) return asSequence(value).length > 0;
  return !isHash(value) || asEntries(value).length > 0;
}
