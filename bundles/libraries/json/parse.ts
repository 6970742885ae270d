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
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** JSON has only this one way to write the mark. */
const NUMBER_MARK = "\0";
const WRITTEN_MARK = String.raw`\u0000`;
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

interface Stretch {
  readonly start: number;
  readonly digits: string;
}

/** What a double would change. Most long runs of digits are ids in quotes, or doubles that a program has printed. */
function longNumbersIn(text: string): Stretch[] {
  const found: Stretch[] = [];
  EACH_LONG_NUMBER.lastIndex = 0;
  for (let match = EACH_LONG_NUMBER.exec(text); match; match = EACH_LONG_NUMBER.exec(text)) {
    let start = match.index;
    while (start > 0 && IN_NUMBER.test(text[start - 1]!)) start--;
    if (start > 0 && !BEFORE_VALUE.test(text[start - 1]!)) continue;
    const digits = text.slice(start, EACH_LONG_NUMBER.lastIndex);
    if (Number.isNaN(Number(digits)) || typeof parseNumber(digits) !== "number") found.push({ start, digits });
  }
  return found;
}

/** Turns up to `most` marked texts back into numbers, and says how many there were. */
function restoreNumbers(holder: Record<string | number, unknown>, most: number): number {
  let restored = 0;
  for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
    const value = holder[key];
    if (typeof value === "object" && value !== null) {
      restored += restoreNumbers(value as typeof holder, most - restored);
    } else if (typeof value === "string" && value.startsWith(NUMBER_MARK)) {
      holder[key] = parseNumber(value.slice(NUMBER_MARK.length));
      restored++;
    }
    if (restored === most) break;
  }
  return restored;
}

/**
 * The long numbers pass `JSON.parse` as marked texts, which is several times quicker than the exact parser. Digits that
 * stood inside a text break the JSON that way, and those that stood for a key do not come back, so both throw.
 */
function parseAround(numbers: readonly Stretch[], text: string): unknown {
  if (text.includes(WRITTEN_MARK) || !numbers.every(({ digits }) => JSON_NUMBER.test(digits)))
    throw new SyntaxError("The numbers cannot be marked.");
  let marked = "";
  let end = 0;
  for (const { start, digits } of numbers) {
    marked += `${text.slice(end, start)}"${WRITTEN_MARK}${digits}"`;
    end = start + digits.length;
  }
  const holder = { value: JSON.parse(marked + text.slice(end)) as unknown };
  if (restoreNumbers(holder, numbers.length) < numbers.length) throw new SyntaxError("A number is no value.");
  return holder.value;
}

function parseValues(text: string, file: string, numbers: NumberForm): unknown {
  if (numbers === "asWritten" && MAY_CHANGE_SPELLING.test(text)) return parseExactly(text, file, numberAsWritten);
  const long = longNumbersIn(text);
  try {
    return long.length === 0 ? JSON.parse(text) : parseAround(long, text);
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
