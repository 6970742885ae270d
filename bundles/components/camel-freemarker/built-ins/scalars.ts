// Built-ins for numbers, booleans and dates, and those that ask what a value is.
import { ExactNumber } from "caravanserai/json";
import { isNumeric } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { checkReadable, formatMoment, Moment, readMoment, type DateKind } from "../dates.ts";
import { Markup } from "../markup.ts";
import { childrenOf, listed } from "../nodes.ts";
import { numberFormat } from "../number-formats.ts";
import { calculate, digitsOf, fromDigits, rounded, type Numeric } from "../numbers.ts";
import { Defined, type Run } from "../run.ts";
import {
  asInteger,
  asMoment,
  asNumber,
  asString,
  booleanText,
  isDate,
  isHash,
  isSequence,
  isText,
  Match,
  Matches,
  printed,
  unexpected,
} from "../values.ts";
import { builtInsOf, type BuiltIn, type BuiltIns } from "./kinds.ts";
import { jsonString } from "./strings.ts";

const ofAny = builtInsOf((target) => target);
const ofNumber = builtInsOf(asNumber);
const ofMoment = builtInsOf(asMoment);
const ofNode = builtInsOf((target) => (target instanceof XmlNode ? target : unexpected("one XML node", target)));

const HALF = new ExactNumber("0.5");
const DATE_KINDS = ["date", "time", "datetime"] as const;

const whole = (value: Numeric, mode: "DOWN" | "FLOOR" | "CEILING"): Numeric =>
  Number.isSafeInteger(value) ? value : fromDigits(rounded(value, 0, mode));

function toString(given: unknown, [format, ifFalse]: readonly unknown[], { formats }: Run): string {
  const target = given instanceof Matches ? given.whole !== undefined : given;
  if (typeof target === "boolean") {
    if (format === undefined) return booleanText(target, formats.boolean ?? "c");
    return asString(target ? format : ifFalse);
  }
  if (format === undefined) return printed(target, formats);
  if (isNumeric(target)) return numberFormat(asString(format))(target);
  return isDate(target)
    ? formatMoment(asMoment(target), formats, asString(format))
    : unexpected("a number or a date", target);
}

export function forComputers(target: unknown): string {
  if (isNumeric(target)) return digitsOf(target);
  if (target instanceof Matches) return String(target.whole !== undefined);
  return typeof target === "boolean" ? String(target) : `"${jsonString(asString(target))}"`;
}

function toBoolean(target: unknown, _values: unknown, { formats }: Run): boolean {
  const text = asString(target);
  const value = [true, false].find((one) => text === String(one) || text === booleanText(one, formats.boolean ?? "c"));
  if (value === undefined) throw new Error("the text is neither true nor false");
  return value;
}

function toMoment(kind: DateKind): BuiltIn {
  const convert = (target: unknown, [format]: readonly unknown[], { formats }: Run): Moment => {
    if (!isDate(target))
      return readMoment(asString(target), kind, formats, format === undefined ? undefined : asString(format));
    const moment = asMoment(target);
    if (moment.kind !== kind && moment.kind !== "datetime") throw new Error(`a ${moment.kind} cannot become a ${kind}`);
    return new Moment(moment.date, kind);
  };
  return { ...ofAny(convert, 0, 1), check: (format) => checkReadable(format, kind) };
}

/** `iso_utc`, `iso_local_ms_nz`, `iso("Europe/Rome")` and so on. */
function isoBuiltIns(): [string, BuiltIn][] {
  const suffixes = ["", "_h", "_m", "_ms"].flatMap((accuracy) => [accuracy, `${accuracy}_nz`]);
  return suffixes.flatMap((suffix) => {
    // Here "ms" shows no zeros at the end, as a format without an accuracy does.
    const format = /_[hm]/.test(suffix) ? `iso${suffix.replace("_ms", "")}` : `iso_s${suffix}`;
    const write = (moment: Moment, run: Run, timeZone: string | undefined): string =>
      formatMoment(moment, { ...run.formats, timeZone }, format);
    return [
      [`iso_utc${suffix}`, ofMoment((moment, _values, run) => write(moment, run, "UTC"))],
      [`iso_local${suffix}`, ofMoment((moment, _values, run) => write(moment, run, run.formats.timeZone))],
      [`iso${suffix}`, ofMoment((moment, [zone], run) => write(moment, run, asString(zone)), 1)],
    ];
  });
}

function letters(value: Numeric): string {
  const place = asInteger(value);
  if (place < 1) throw new Error("letters count from 1");
  const earlier = Math.floor((place - 1) / 26);
  return (earlier > 0 ? letters(earlier) : "") + String.fromCharCode(97 + ((place - 1) % 26));
}

function groupsOf(target: unknown): unknown {
  if (target instanceof Matches) return target.whole?.groups ?? [];
  return target instanceof Match ? target.groups : unexpected("what ?matches gives", target);
}

const isOfKind = (kind: DateKind): BuiltIn => ofAny((target) => isDate(target) && asMoment(target).kind === kind);
const ancestorsOf = ({ parent }: XmlNode): XmlNode[] => (parent ? [parent, ...ancestorsOf(parent)] : []);

/** Their format may follow as a member: `?string.currency`, `?date.iso`, `?string["0.00"]`. */
export const TAKE_FORMATS: BuiltIns = {
  string: ofAny(toString, 0, 2),
  ...Object.fromEntries(DATE_KINDS.map((kind) => [kind, toMoment(kind)])),
};

export const SCALAR_BUILT_INS: BuiltIns = {
  ...TAKE_FORMATS,
  ...Object.fromEntries(isoBuiltIns()),
  ...Object.fromEntries(
    DATE_KINDS.map((kind) => [`number_to_${kind}`, ofNumber((value) => new Moment(new Date(Number(value)), kind))]),
  ),
  c: ofAny(forComputers),
  boolean: ofAny(toBoolean),
  abs: ofNumber((value) => (Number(value) < 0 ? calculate("-", 0, value) : value)),
  round: ofNumber((value) => whole(calculate("+", value, HALF), "FLOOR")),
  floor: ofNumber((value) => whole(value, "FLOOR")),
  ceiling: ofNumber((value) => whole(value, "CEILING")),
  int: ofNumber((value) => whole(value, "DOWN")),
  long: ofAny((target) => (isDate(target) ? asMoment(target).date.getTime() : whole(asNumber(target), "DOWN"))),
  double: ofNumber(Number),
  lower_abc: ofNumber(letters),
  upper_abc: ofNumber((value) => letters(value).toUpperCase()),
  groups: ofAny(groupsOf),
  markup_string: ofAny((target) => (target instanceof Markup ? target.text : unexpected("markup", target))),

  is_string: ofAny(isText),
  is_number: ofAny(isNumeric),
  is_boolean: ofAny((target) => typeof target === "boolean"),
  is_date: ofAny(isDate),
  is_date_like: ofAny(isDate),
  is_date_only: isOfKind("date"),
  is_time: isOfKind("time"),
  is_datetime: isOfKind("datetime"),
  is_sequence: ofAny(isSequence),
  is_enumerable: ofAny(isSequence),
  is_indexable: ofAny(isSequence),
  is_hash: ofAny((target) => isHash(target) || target instanceof XmlNode),
  is_hash_ex: ofAny(isHash),
  is_node: ofAny((target) => target instanceof XmlNode),
  is_macro: ofAny((target) => target instanceof Defined),
  is_markup_output: ofAny((target) => target instanceof Markup),

  children: ofNode(childrenOf),
  parent: ofNode((node) => node.parent),
  root: ofNode((node) => node.root),
  ancestors: ofNode((node) => listed(ancestorsOf(node))),
  node_name: ofNode((node) => node.name || `@${node.kind}`),
  node_type: ofNode((node) => node.kind),
  node_namespace: ofNode((node) => (node.kind === "element" ? node.namespace : node.namespace || undefined)),
};
