// Reads dates by Java's patterns, strictly: 30 February is no date, and nothing may follow.
import { escapeRegExp } from "caravanserai/internal";
import { dateFormatter } from "./dates.ts";

const TOKENS = /'((?:[^']|'')*)'|([a-zA-Z])\2*|[^]/g;
const NUMERIC_LETTERS = "yuMdHhmsS";
const MONTHS = Array.from({ length: 12 }, (_, month) => dateFormatter("MMMM", "UTC")(new Date(Date.UTC(2000, month))));
const DAY_MS = 86_400_000;

/** A clock's reading as if it were UTC's, and the offset in minutes if the text states one. */
export interface WallTime {
  readonly wall: number;
  readonly offset: number | undefined;
}

interface Token {
  readonly letter: string | undefined;
  readonly text: string;
}

const isNumber = (token: Token | undefined): boolean =>
  token?.letter !== undefined &&
  NUMERIC_LETTERS.includes(token.letter) &&
  !(token.letter === "M" && token.text.length > 2);

/** A number next to another has its pattern's width. Alone, a day or an hour may lack its leading zero. */
function sourceOf(token: Token, isCrowded: boolean): string {
  const { letter, text } = token;
  if (letter === undefined) return escapeRegExp(text);
  if (letter === "y" || letter === "u") return text.length === 2 ? "(\\d\\d)" : "(\\d{4})";
  if (letter === "S") return `(\\d{${text.length}})`;
  if (isNumber(token)) return isCrowded ? `(\\d{${text.length}})` : "(\\d\\d?)";
  if (letter === "M" || letter === "E") return "([a-z]{3,9})";
  if (letter === "a") return "([ap]m)";
  if (letter === "X" || letter === "Z") return "(Z|[+-]\\d\\d(?::?\\d\\d)?)";
  throw new Error(`the letter "${letter}" cannot be read; use y, M, d, H, h, a, m, s, S, E, X or Z`);
}

function monthOf(text: string): number {
  if (/^\d/.test(text)) return Number(text);
  const lowered = text.toLowerCase();
  return MONTHS.findIndex((name) => [name.toLowerCase(), name.slice(0, 3).toLowerCase()].includes(lowered)) + 1;
}

function offsetOf(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /^([+-])(\d\d):?(\d\d)?$/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

/** `firstYear` starts the hundred years that a year of two digits lies in. */
function wallTimeOf(parts: Readonly<Record<string, string>>, firstYear: number): WallTime | undefined {
  const { y = parts.u ?? "1970", M = "1", d = "1", H = "0", h, a = "", m = "0", s = "0", S = "", X = parts.Z } = parts;
  const year = y.length === 2 ? firstYear + ((Number(y) - (firstYear % 100) + 100) % 100) : Number(y);
  if (h !== undefined && (Number(h) < 1 || Number(h) > 12)) return undefined;
  const hour = h === undefined ? Number(H) : (Number(h) % 12) + (a.toLowerCase() === "pm" ? 12 : 0);
  const month = monthOf(M) - 1;
  const date = new Date(Date.UTC(2000, 0, 1, hour, Number(m), Number(s), Number(S.padEnd(3, "0").slice(0, 3))));
  date.setUTCFullYear(year, month, Number(d));
  const exists = date.getUTCMonth() === month && hour < 24 && Number(m) < 60 && Number(s) < 60;
  return exists ? { wall: date.getTime(), offset: X === undefined ? undefined : offsetOf(X) } : undefined;
}

export function dateReader(pattern: string, firstYear: number): (text: string) => WallTime | undefined {
  const tokens: Token[] = [...pattern.matchAll(TOKENS)].map(([written, quoted, letter]) => ({
    letter,
    text: quoted === undefined ? written : quoted.replaceAll("''", "'") || "'",
  }));
  const letters = tokens.flatMap(({ letter }) => letter ?? []);
  if (letters.includes("h") && !letters.includes("a"))
    throw new Error('"h" counts to 12; write H, or add "a" for AM and PM');
  if (letters.includes("m") && !letters.some((letter) => "Hhs".includes(letter)))
    throw new Error('"m" is the minute; the month is "M"');
  const sources = tokens.map((token, index) =>
    sourceOf(token, isNumber(tokens[index - 1]) || isNumber(tokens[index + 1])),
  );
  const shape = new RegExp(`^${sources.join("")}$`, "i");
  return (text) => {
    const found = shape.exec(text);
    if (!found) return undefined;
    const parts: Record<string, string> = {};
    for (const [index, letter] of letters.entries()) parts[letter] = found[index + 1]!;
    return wallTimeOf(parts, firstYear);
  };
}

/** The instant at which a zone's clocks show that time: the later if they do so twice, as in Java, and none if never. */
export function instantFinder(timeZone: string | undefined): (time: WallTime) => Date | undefined {
  const offsetText = dateFormatter("Z", timeZone);
  const offsetAt = (instant: number): number => offsetOf(offsetText(new Date(instant))) * 60_000;
  return ({ wall, offset }) => {
    if (offset !== undefined) return new Date(wall - offset * 60_000);
    const fitting = [wall + DAY_MS, wall - DAY_MS].map(offsetAt).find((shift) => offsetAt(wall - shift) === shift);
    return fitting === undefined ? undefined : new Date(wall - fitting);
  };
}
