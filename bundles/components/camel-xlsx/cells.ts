// One value as a cell. Text is written as a string, which a spreadsheet never runs or converts.
import { stringifyJson } from "caravanserai/json";
import {
  ANY_NUMBER,
  dateFormatter,
  fieldText,
  isList,
  isNothing,
  isNumeric,
  isRow,
  unsuitable,
  wellFormed,
} from "caravanserai/values";
import { DAY_MS, EPOCH_1900, FIRST_TRUE_DAY, SIGNIFICANT_DIGITS } from "./numbers.ts";

const MAX_CELL_LENGTH = 32_767;
/** The places of the styles in `skeleton.ts`. Those of 1 to `MOST_DECIMALS` decimals follow `whole`. */
export const STYLE = { text: 1, heading: 2, date: 3, dateTime: 4, whole: 5 } as const;
export const MOST_DECIMALS = 10;
const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
// oxlint-disable-next-line no-control-regex -- these are the characters that XML cannot hold
const SPECIAL = /[&<>"\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-fA-F]{4}_)/g;

export type ColumnKind = "number" | "date" | undefined;
/** `place` is a cell's name, such as `B7`. */
export type CellWriter = (value: unknown, place: string, kind: ColumnKind) => string;

export function escaped(text: string): string {
  const coded = (mark: string): string => `_x${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`;
  return wellFormed(text).replace(SPECIAL, (mark) => ENTITIES[mark] ?? coded(mark));
}

export function textCell(text: string, place: string, style: number = STYLE.text): string {
  if (text.length > MAX_CELL_LENGTH)
    throw unsuitable(
      `The cell ${place} has ${text.length} characters, and a cell holds 32,767.`,
      "Cut it, or write CSV.",
    );
  return `<c r="${place}" s="${style}" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
}

/** A number of which a spreadsheet would lose digits, such as a card's, is written as text. */
function numberCell(digits: string, place: string, isDouble: boolean): string {
  const [whole = "", decimals = ""] = digits.replace(/^[+-]/, "").split(".");
  const significant = (whole + decimals.replace(/0+$/, "")).replace(/^0+/, "").length;
  const isFraction = isDouble && decimals !== "";
  if (!Number.isFinite(Number(digits)) || (significant > SIGNIFICANT_DIGITS && !isFraction))
    return textCell(digits, place);
  // The general format would show 12.50 as 12.5, and a long number with an exponent.
  const keepsForm = !isFraction && decimals.length <= MOST_DECIMALS && !/e/i.test(digits);
  return `<c r="${place}" s="${keepsForm ? STYLE.whole + decimals.length : 0}"><v>${Number(digits)}</v></c>`;
}

/** `wall` is a clock's reading in ISO 8601. Excel shows no date before March 1900, so that is text. */
function dateCell(wall: string, place: string): string | undefined {
  const hasTime = wall.includes("T");
  const time = Date.parse(hasTime ? `${wall}Z` : wall);
  if (Number.isNaN(time) || !new Date(time).toISOString().startsWith(wall.slice(0, 10))) return undefined;
  const days = (time - EPOCH_1900) / DAY_MS;
  if (days < FIRST_TRUE_DAY) return textCell(wall, place);
  return `<c r="${place}" s="${hasTime ? STYLE.dateTime : STYLE.date}"><v>${days}</v></c>`;
}

function misfit(text: string, place: string, kind: "number" | "date"): never {
  const hint = `Write it as ${kind === "number" ? "1234.50" : "2027-03-04"}, or take its column out of "${kind}Columns".`;
  throw unsuitable(`The cell ${place} would hold ${JSON.stringify(text.slice(0, 80))}, which is no ${kind}.`, hint);
}

export function cellWriter(timeZone: string | undefined): CellWriter {
  const wallOf = dateFormatter("yyyy-MM-dd'T'HH:mm:ss.SSS", timeZone);

  function dateOfText(text: string, place: string): string | undefined {
    const [, day, time, zone] = ISO_DATE.exec(text) ?? [];
    if (day === undefined) return undefined;
    const cell = dateCell(time === undefined ? day : `${day}T${time}`, place);
    if (cell === undefined || zone === undefined) return cell;
    const instant = new Date(`${day}T${time}${zone.length === 3 ? `${zone}:00` : zone}`);
    return Number.isNaN(instant.getTime()) ? undefined : dateCell(wallOf(instant), place);
  }

  return (value, place, kind) => {
    if (isNothing(value) || value === "") return "";
    if (typeof value === "boolean") return `<c r="${place}" t="b"><v>${Number(value)}</v></c>`;
    const text = isList(value) || isRow(value) ? stringifyJson(value) : fieldText(value);
    if (isNumeric(value)) return numberCell(text, place, typeof value === "number");
    if (value instanceof Date) return dateCell(wallOf(value), place) ?? textCell(text, place);
    if (kind === "date") return dateOfText(text.trim(), place) ?? misfit(text, place, kind);
    if (kind === undefined) return textCell(text, place);
    return ANY_NUMBER.test(text.trim()) ? numberCell(text.trim(), place, false) : misfit(text, place, kind);
  };
}
