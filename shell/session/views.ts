import { isProblem, type Problem } from "../../core/api/index.ts";

type Row = Readonly<Record<string, unknown>>;

interface ProblemData {
  readonly code: string;
  readonly severity: string;
  readonly file: string | undefined;
  readonly line: number | undefined;
  readonly column: number | undefined;
  readonly message: string;
  readonly hint: string | undefined;
  readonly chain: readonly string[];
}

function problemData({ code, severity, at, message, hint, chain }: Problem): ProblemData {
  return { code, severity, file: at?.file, line: at?.line, column: at?.column, message, hint, chain };
}

export function toJson(value: unknown, mask: (text: string) => string, indent?: number): string {
  const replace = (_key: string, item: unknown): unknown => {
    if (typeof item === "string") return mask(item);
    if (typeof item === "bigint") return String(item);
    return isProblem(item) ? problemData(item) : item;
  };
  return JSON.stringify(value ?? null, replace, indent);
}

function isRow(value: unknown): value is Row {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

export function cell(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(cell).join(", ");
  return typeof value === "object" ? toJson(value, (text) => text) : String(value);
}

/** `queueSize` as `Queue Size`. Names that are not in camel case, such as a database's columns, stay as they are. */
function heading(key: string): string {
  if (!/^[a-z][a-zA-Z]*$/.test(key)) return key;
  return (key[0]!.toUpperCase() + key.slice(1).replaceAll(/(?<=[a-z])[A-Z]/g, " $&")).replaceAll(
    /\b(Id|Url|Uri|Pid|Ssh)\b/g,
    (word) => word.toUpperCase(),
  );
}

const PLAIN_TABLES = { active: false };

/** Renders with every `table` as bare tab-separated rows. Rendering is synchronous, so the switch cannot leak. */
export function withPlainTables(render: () => string): string {
  PLAIN_TABLES.active = true;
  try {
    return render();
  } finally {
    PLAIN_TABLES.active = false;
  }
}

/** One line a row, with numbers to the right. `columns` chooses the keys and their order. */
export function table(
  rows: readonly object[],
  columns = [...new Set(rows.flatMap((row) => Object.keys(row)))],
  title?: string,
): string {
  const values = rows.map((row) => columns.map((key) => (row as Row)[key]));
  const cells = values.map((row) => row.map((value) => cell(value).replaceAll(/\r?\n|\t/g, " ")));
  if (PLAIN_TABLES.active) return cells.map((row) => row.join("\t")).join("\n");
  const headings = columns.map(heading);
  const widths = headings.map((text, index) =>
    cells.reduce((widest, row) => Math.max(widest, row[index]!.length), text.length),
  );
  const numeric = columns.map((_, index) => values.some((row) => typeof row[index] === "number"));
  const line = (row: readonly string[]): string =>
    row
      .map((text, index) => (numeric[index] ? text.padStart(widths[index]!) : text.padEnd(widths[index]!)))
      .join(" | ")
      .trimEnd();
  const rule = widths
    .map((width, index) => "-".repeat(index === widths.length - 1 ? Math.min(width, 30) : width))
    .join("-+-");
  return [...(title ? [title] : []), line(headings), rule, ...cells.map(line)].join("\n");
}

/** How a result looks when its command has no `render`. */
export function defaultView(result: unknown): string {
  if (Array.isArray(result))
    return result.length > 0 && result.every(isRow) ? table(result) : result.map(cell).join("\n");
  return isRow(result)
    ? Object.entries(result)
        .map(([key, value]) => `${key}: ${cell(value)}`.trimEnd())
        .join("\n")
    : cell(result);
}

export function underlined(title: string): string {
  return `${title}\n${"-".repeat(title.length)}`;
}

const COLOURS = new Map(
  Object.entries({
    Active: 32,
    Started: 32,
    Starting: 33,
    Draining: 33,
    Stopping: 33,
    Waiting: 33,
    Suspended: 33,
    WARN: 33,
    Failure: 31,
    ERROR: 31,
    FATAL: 31,
    DEBUG: 36,
    TRACE: 90,
  }),
);
const COLOURED_WORD = new RegExp(`(?<=\\[|\\| |Status: )(${[...COLOURS.keys()].join("|")})(?= *(\\]|\\||$))`, "gm");

export function inColour(code: number, text: string): string {
  return `\u001B[${code}m${text}\u001B[0m`;
}

/**
 * Text for a screen: control characters in users' data are shown, never obeyed. States and log levels may be coloured.
 */
export function forScreen(text: string, colour: boolean): string {
  const harmless = text.replaceAll(
    /(?!\r\n)[^\P{Cc}\t\n]/gu,
    (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
  return colour ? harmless.replaceAll(COLOURED_WORD, (word) => inColour(COLOURS.get(word)!, word)) : harmless;
}
