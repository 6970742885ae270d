import { javaMethod } from "caravanserai/camel-core";
import { escapeRegExp, memoize } from "caravanserai/internal";
import { parseJson } from "caravanserai/json";
import { ANY_NUMBER, javaRegExp } from "caravanserai/values";
import { escapeHtml, escapeRtf, escapeXml } from "../markup.ts";
import { fromDigits } from "../numbers.ts";
import { asInteger, asString, bounded, Match, Matches, printed } from "../values.ts";
import { builtInsOf, type BuiltIn, type BuiltIns } from "./kinds.ts";

const ofText = builtInsOf((target, run) => printed(target, run.formats));

const java = (name: string, text: string, ...values: unknown[]): unknown =>
  javaMethod(text, [name], values.length)!(text, ...values);

/** The string's own method, whose first argument is a text and whose second is a number. */
function method(name: string, least: number, most = least): BuiltIn {
  return ofText(
    (text, values) => java(name, text, ...values.map((one, at) => (at ? asInteger : asString)(one))),
    least,
    most,
  );
}

const flagsOf = (value: unknown): string => (value === undefined ? "" : asString(value));

/** The pattern in Java's syntax. Without the flag "r" it is plain text. */
function sourceOf(sought: unknown, flags: string): string {
  if (flags.includes("c")) throw new Error('the flag "c" is not built');
  const inline = flags.replaceAll(/[^ims]/g, "");
  return (inline && `(?${inline})`) + (flags.includes("r") ? asString(sought) : escapeRegExp(asString(sought)));
}

const everywhere = memoize((source) => javaRegExp(source, { flags: "g" }));
const entirely = memoize((source) => javaRegExp(source, { whole: true }));

function replace(text: string, [sought, by, given]: readonly unknown[]): unknown {
  const flags = flagsOf(given);
  if (flags === "") return text.replaceAll(asString(sought), () => asString(by));
  const replacement = flags.includes("r") ? asString(by) : asString(by).replaceAll(/[\\$]/g, String.raw`\$&`);
  return java(flags.includes("f") ? "replaceFirst" : "replaceAll", text, sourceOf(sought, flags), replacement);
}

function split(text: string, [separator, given]: readonly unknown[]): unknown {
  const flags = flagsOf(given);
  if (flags === "") return text.split(asString(separator));
  return java("split", text, sourceOf(separator, flags), flags.includes("r") ? 0 : -1);
}

function matches(text: string, [pattern, flags]: readonly unknown[]): Matches {
  const source = sourceOf(pattern, `r${flagsOf(flags)}`);
  const whole = entirely(source).exec(text);
  const all = (): Match[] => Array.from(text.matchAll(everywhere(source)), (found) => new Match(found));
  return new Matches(whole ? new Match(whole) : undefined, all);
}

function keeping(side: "before" | "after", which: "first" | "last"): BuiltIn {
  const keep = (text: string, [sought, flags]: readonly unknown[]): string => {
    const pattern = everywhere(sourceOf(sought, flagsOf(flags)));
    let kept = side === "before" ? text : "";
    for (let from = 0; from <= text.length;) {
      pattern.lastIndex = from;
      const found = pattern.exec(text);
      if (!found) break;
      kept = side === "before" ? text.slice(0, found.index) : text.slice(found.index + found[0].length);
      from = which === "first" ? Infinity : found.index + 1;
    }
    pattern.lastIndex = 0;
    return kept;
  };
  return ofText(keep, 1, 2);
}

const widthOf = (value: unknown): number => bounded(asInteger(value), "a padded text");

/** On the right, the filling is laid as if it began at the start of the text. */
function rightPad(text: string, [width, given]: readonly unknown[]): string {
  return text + "".padEnd(widthOf(width), fillingOf(given)).slice(text.length);
}

function fillingOf(given: unknown): string {
  if (given === "") throw new Error("the filling is empty");
  return given === undefined ? " " : asString(given);
}

function ensureStart(text: string, [sought, prefix = sought, flags]: readonly unknown[], isPattern: boolean): string {
  const source = sourceOf(sought, flags === undefined && isPattern ? "r" : flagsOf(flags));
  return text.search(everywhere(source)) === 0 ? text : asString(prefix) + text;
}

const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r" };
/** What would end a script or a CDATA section around the string is escaped too, also across the string's ends. */
const ENDS_MARKUP = String.raw`(?<=^|<)/|(?<=^|^[\]-]|\]\]|--)>|<(?=[!?]|$)|[\x7f-\x9f\u2028\u2029]`;
const IN_JSON = new RegExp(String.raw`[^ -\uffff]|["\\]|${ENDS_MARKUP}`, "g");
const IN_SCRIPT = new RegExp(`'|${IN_JSON.source}`, "g");

function escaped(text: string, special: RegExp, syntax: "json" | "script" | "java"): string {
  return text.replaceAll(special, (sign) => {
    if (SHORT_ESCAPES[sign]) return `\\${SHORT_ESCAPES[sign]}`;
    if (`"'\\/`.includes(sign) || (sign === ">" && syntax === "script")) return `\\${sign}`;
    const hex = sign.charCodeAt(0).toString(16).padStart(4, "0");
    if (syntax === "java") return `\\u${hex}`;
    return syntax === "script" && hex.startsWith("00") ? `\\x${hex.slice(2).toUpperCase()}` : `\\u${hex.toUpperCase()}`;
  });
}

export const jsonString = (text: string): string => escaped(text, IN_JSON, "json");

function checkCharset(charset: string): void {
  if (!/^utf-?8$/i.test(charset)) throw new Error("addresses are escaped in UTF-8 only");
}

function urlEscaper(slash: string): BuiltIn {
  const escape = (text: string, [charset = "UTF-8"]: readonly unknown[]): string => {
    checkCharset(asString(charset));
    return encodeURIComponent(text).replaceAll("%2F", slash);
  };
  return { ...ofText(escape, 0, 1), check: checkCharset };
}

function numberIn(text: string): unknown {
  if (!ANY_NUMBER.test(text)) throw new Error("the text is no number");
  return fromDigits(
    text
      .replace(/^\+?(-?)0*(?=\d)/, "$1")
      .replace(/^\+?(-?)\./, "$10.")
      .replace(/\.$/, ""),
  );
}

const upperFirst = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

export const STRING_BUILT_INS: BuiltIns = {
  length: ofText((text) => text.length),
  trim: method("trim", 0),
  upper_case: ofText((text) => text.toUpperCase()),
  lower_case: ofText((text) => text.toLowerCase()),
  c_upper_case: ofText((text) => text.toUpperCase()),
  c_lower_case: ofText((text) => text.toLowerCase()),
  cap_first: ofText((text) => text.replace(/\S/, upperFirst)),
  uncap_first: ofText((text) => text.replace(/\S/, (letter) => letter.toLowerCase())),
  capitalize: ofText((text) => text.replaceAll(/[^ \t\r\n]+/g, (word) => upperFirst(word.toLowerCase()))),
  chop_linebreak: ofText((text) => text.replace(/(?:\r\n|\r|\n)$/, "")),
  contains: method("contains", 1),
  starts_with: method("startsWith", 1),
  ends_with: method("endsWith", 1),
  index_of: method("indexOf", 1, 2),
  last_index_of: method("lastIndexOf", 1, 2),
  substring: ofText((text, values) => java("substring", text, ...values.map(asInteger)), 1, 2),
  left_pad: ofText((text, [width, filling]) => text.padStart(widthOf(width), fillingOf(filling)), 1, 2),
  right_pad: ofText(rightPad, 1, 2),
  replace: ofText(replace, 2, 3),
  split: ofText(split, 1, 2),
  word_list: ofText((text) => text.match(/[^ \t\r\n\f]+/g) ?? []),
  matches: { ...ofText(matches, 1, 2), check: everywhere },
  keep_before: keeping("before", "first"),
  keep_before_last: keeping("before", "last"),
  keep_after: keeping("after", "first"),
  keep_after_last: keeping("after", "last"),
  remove_beginning: ofText(
    (text, [part]) => (text.startsWith(asString(part)) ? text.slice(asString(part).length) : text),
    1,
  ),
  remove_ending: ofText(
    (text, [part]) => (text.endsWith(asString(part)) ? text.slice(0, text.length - asString(part).length) : text),
    1,
  ),
  ensure_starts_with: ofText((text, values) => ensureStart(text, values, values.length > 1), 1, 3),
  ensure_ends_with: ofText((text, [part]) => (text.endsWith(asString(part)) ? text : text + asString(part)), 1),
  html: ofText(escapeHtml),
  xhtml: ofText(escapeHtml),
  xml: ofText(escapeXml),
  rtf: ofText(escapeRtf),
  json_string: ofText(jsonString),
  js_string: ofText((text) => escaped(text, IN_SCRIPT, "script")),
  j_string: ofText((text) => escaped(text, /[^ -\uffff]|["\\]/g, "java")),
  url: urlEscaper("%2F"),
  url_path: urlEscaper("/"),
  number: ofText(numberIn),
  eval_json: ofText((text) => parseJson(text, "The text", "asWritten")),
};
