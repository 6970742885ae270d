// Just enough reading of SQL to find parameters and plain inserts.
import { memoize } from "caravanserai/internal";
import type { RepeatedRow } from "./api.ts";

const QUOTED =
  String.raw`\b[Ee]'(?:[^'\\]|\\[^]|'')*'|"[^"]*"|` +
  "`[^`]*`" +
  String.raw`|--[^\n\r]*|/\*[^]*?\*/|(?<![\w$])\$(?<tag>[A-Za-z_]*)\$[^]*?\$\k<tag>\$`;
const STANDARD = new RegExp(`${QUOTED}|'[^']*'`, "g");
const BACKSLASHED = new RegExp(String.raw`${QUOTED}|'(?:[^'\\]|\\[^])*'`, "g");

/** The statement with its literals, quoted names and comments blanked out, and every position kept. */
export function withoutQuoted(sql: string): string {
  const blank = (pattern: RegExp): string => sql.replaceAll(pattern, (quoted) => " ".repeat(quoted.length));
  const code = blank(STANDARD);
  // A quote is left over only where a backslash escapes one, as in MySQL.
  return code.includes("'") ? blank(BACKSLASHED) : code;
}

const MAX_REMEMBERED = 500;

/** Parentheses, commas, and the parameters that stand alone between them or before IS NULL. */
const ARGUMENTS =
  /(\b(?:concat|concat_ws)\s*)?\(|\)|(?<=[(,]\s*)\?(?=\s*[,)])|(?<=(?:\(|\b(?:and|or|not|where|when))\s*)(\?)(?=\s+is\s+(?:not\s+)?null\b)/gi;

/** Where PostgreSQL takes any type, it cannot work out a parameter's. JDBC would have sent one with the value. */
function untypedParameters(code: string): Set<number> {
  const positions = new Set<number>();
  if (!/concat|\?\s+is\b/i.test(code)) return positions;
  const inConcat: boolean[] = [];
  for (const { 0: token, 1: concat, 2: testedForNull, index } of code.matchAll(ARGUMENTS)) {
    if (token === ")") inConcat.pop();
    else if (token !== "?") inConcat.push(concat !== undefined);
    else if (testedForNull !== undefined || inConcat.at(-1)) positions.add(index);
  }
  return positions;
}

/** Turns each `?` into `$1`, `$2`…, and `??` into the operator `?`. */
export const numbered: (sql: string) => string = memoize((sql) => {
  const code = withoutQuoted(sql);
  const untyped = untypedParameters(code);
  let count = 0;
  return /\$\d/.test(code)
    ? sql
    : sql.replaceAll(/\?\??/g, (mark, at: number) => {
        if (code[at] !== "?") return mark;
        if (mark === "??") return "?";
        return untyped.has(at) ? `$${++count}::text` : `$${++count}`;
      });
}, MAX_REMEMBERED);

/** An INSERT of one row of literals and parameters, to which more rows can be appended. */
export interface PlainInsert {
  /** Up to and with VALUES. */
  readonly head: string;
  readonly row: string;
  /** The number of its parameters. */
  readonly width: number;
}

const MAX_PLAIN_LENGTH = 16_384;
const NAME = String.raw`(?:[\w.]|"[\w ]+"|` + "`[\\w ]+`)+";
const ATOM = String.raw`(?:'[^'\\]*')+|\?|(?!lastval\()-?[\w.]+(?:\(\))?`;
const VALUE = String.raw`(?:${ATOM}|cast\((?:${ATOM}) as \w+\))(?:::\w+)?`;
const PLAIN_INSERT = new RegExp(
  String.raw`^\s*(insert\s+into\s+${NAME}(?:\s*\(\s*${NAME}(?:\s*,\s*${NAME})*\s*\)\s*|\s+)values)\s*(\(\s*${VALUE}(?:\s*,\s*${VALUE})*\s*\))\s*(?:;\s*)?$`,
  "i",
);

let lastRead: { readonly sql: string; readonly insert: PlainInsert | undefined } | undefined;

export function plainInsert(sql: string): PlainInsert | undefined {
  if (lastRead?.sql === sql) return lastRead.insert;
  const match = sql.length > MAX_PLAIN_LENGTH ? null : PLAIN_INSERT.exec(sql);
  lastRead = { sql, insert: match ? { head: match[1]!, row: match[2]!, width: parameterCount(match[2]!) } : undefined };
  return lastRead.insert;
}

/** Whether it is such an INSERT, and means the same when other callers' statements run on its connection. */
export function isPlainInsert(sql: string, parameters: readonly unknown[]): boolean {
  return plainInsert(sql)?.width === parameters.length;
}

export function textOf({ head, row, count }: RepeatedRow): string {
  return `${head} ${`${row},`.repeat(count - 1)}${row}`;
}

function parameterCount(sql: string): number {
  return !sql.includes("?") ? 0 : withoutQuoted(sql).split("?").length - 1;
}

const WRITES = /(?<!\bfor\s+(?:no\s+key\s+)?|[:#?.])\b(?:insert|update|delete|merge)\b(?!\s*\()/i;

/** Whether it inserts, updates or deletes, also within a WITH. */
export function changesRows(sql: string): boolean {
  return WRITES.test(withoutQuoted(sql));
}

/** Whether it only reads, so that a cursor can run it. */
export function isQuery(sql: string): boolean {
  const code = withoutQuoted(sql);
  return /^[\s(]*(?:select|values|table|with)\b/i.test(code) && !WRITES.test(code) && !/\binto\b/i.test(code);
}

/** A name as standard SQL quotes it, so that it may hold any character and keeps its letter case. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
