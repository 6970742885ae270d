import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { lossless, MAY_LOSE_DIGITS, numberAsWritten, parseNumber } from "./numbers.ts";
import { orderedObject } from "./order.ts";

const EACH_LONG_NUMBER = new RegExp(String.raw`(?:${MAY_LOSE_DIGITS.source})[\d.eE+-]*`, "g");
const IN_NUMBER = /[\d.-]/;
const BEFORE_VALUE = /[\s:,[]/;
const MAY_HAVE_NUMBER_KEY = /\d" ?:/;
/**
 * In well-formed JSON this can only be a key. One that starts with the mark is marked too, so that it keeps its own.
 */
const NUMBER_KEY = /([{,]\s*")(?=[#\\]|\d+"\s*:)(?=(?:[^"\\]|\\.)*"\s*:)/g;
/** A zero at the end of a fraction, many at its start, or an exponent. */
const MAY_CHANGE_SPELLING = /[\s:,[]-?\d+(?:\.\d*0(?!\d)|\.0{6}|(?:\.\d+)?[eE])|^-?\d/;
const MAX_DEPTH = 1000;

/** `asWritten` is for a document that is passed on, in which `12.50` must stay so. */
type NumberForm = "value" | "asWritten";

/** For code that walks a value by recursion: `JSON.parse` itself takes any depth. */
export function checkNesting(depth: number): void {
  if (depth <= MAX_DEPTH) return;
  throw new Problem("JSON_MALFORMED", { message: `The value is nested more than ${MAX_DEPTH} deep, or holds itself.` });
}

function parseExactly(text: string, file: string, readNumber = parseNumber): unknown {
  try {
    return lossless().parse(text, null, { parseNumber: readNumber, onDuplicateKey: ({ newValue }) => newValue });
  } catch (error) {
    const [, cause = "it is nested too deeply", position] = /^([^]*) at position (\d+)$/.exec(messageOf(error)) ?? [];
    const lines = text.slice(0, Number(position ?? 0)).split(/\r\n?|\n/);
    const at = { file, line: lines.length, column: lines.at(-1)!.length + 1 };
    throw new Problem("JSON_MALFORMED", { at, message: `The JSON is not well-formed: ${cause}.` });
  }
}

/** Most long runs of digits are ids in quotes, or doubles that a program has printed. */
function losesDigits(text: string): boolean {
  EACH_LONG_NUMBER.lastIndex = 0;
  for (let match = EACH_LONG_NUMBER.exec(text); match; match = EACH_LONG_NUMBER.exec(text)) {
    let start = match.index;
    while (start > 0 && IN_NUMBER.test(text[start - 1]!)) start--;
    if (start > 0 && !BEFORE_VALUE.test(text[start - 1]!)) continue;
    const digits = text.slice(start, EACH_LONG_NUMBER.lastIndex);
    if (Number.isNaN(Number(digits)) || typeof parseNumber(digits) !== "number") return true;
  }
  return false;
}

function parseValues(text: string, file: string, numbers: NumberForm): unknown {
  if (numbers === "asWritten" && MAY_CHANGE_SPELLING.test(text)) return parseExactly(text, file, numberAsWritten);
  if (losesDigits(text)) return parseExactly(text, file);
  try {
    return JSON.parse(text);
  } catch {
    // Node's own message does not always say where.
    return parseExactly(text, file);
  }
}

function withoutMarks(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  checkNesting(depth);
  if (Array.isArray(value)) return value.map((item) => withoutMarks(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  const entries = Object.entries(value);
  return orderedObject(entries.map(([key, item]) => [key.replace(/^#/, ""), withoutMarks(item, depth + 1)]));
}

/** Malformed text throws `JSON_MALFORMED` with its line and column in `file`. */
export function parseJson(written: string, file = "body", numbers: NumberForm = "value"): unknown {
  const text = written.charCodeAt(0) === 0xfeff ? written.slice(1) : written;
  const value = parseValues(text, file, numbers);
  if (!MAY_HAVE_NUMBER_KEY.test(text) || !/"\d+" ?:/.test(text)) return value;
  // Keys that are numbers have lost their order. Behind a mark they keep it.
  return withoutMarks(parseValues(text.replace(NUMBER_KEY, "$1#"), file, numbers), 0);
}
