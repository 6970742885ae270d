import { Readable } from "node:stream";
import { Problem } from "caravanserai";
import { isAsyncIterable, isBatch, isLazyBody, toText } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { marksOf, nullText, statedDelimiter, statedNames, unescape, type CsvOptions } from "./options.ts";

const FORMULA = /^(?:\s*[=@+-]|[\t\r])/;
/** A signed number or a lone dash is no formula. */
const HARMLESS = /^\s*[+-](?:\d[\d.,]*(?:e[+-]?\d+)?%?|[.,]\d+)?$/i;
const ESCAPED: Record<string, string> = { "\n": "n", "\r": "r" };

type Fields = Record<string, unknown> | Map<string, unknown>;

/** A date, a list or an exact number has a text of its own; a row has none. */
function isFields(value: unknown): value is Fields {
  return (
    typeof value === "object" &&
    value !== null &&
    (typeof value.toString !== "function" || value.toString === Object.prototype.toString)
  );
}

const keysOf = (row: Fields): string[] => (row instanceof Map ? [...row.keys()] : Object.keys(row));
const valueOf = (row: Fields, name: string): unknown => {
  if (row instanceof Map) return row.get(name);
  return Object.hasOwn(row, name) ? row[name] : undefined;
};

function refuse(message: string, hint: string): never {
  throw new Problem("BODY_UNSUITABLE", { message, hint });
}

function cellWriter(options: CsvOptions, delimiter: string): (value: unknown) => string {
  const { escape, comment, quote: quoteMark } = marksOf(options);
  const quote = options.quoteMode === "NONE" ? undefined : quoteMark;
  const { quoteMode, escapeFormulas } = options;
  const missing = nullText(options) ?? "";
  const special = new RegExp(
    `[\\r\\n${[delimiter[0], quote, escape].map((mark) => (mark ? `\\u{${mark.charCodeAt(0).toString(16)}}` : "")).join("")}]`,
    "gu",
  );
  return (value) => {
    if (value === null || value === undefined) return quoteMode === "ALL" && quote ? quote + missing + quote : missing;
    const isNumber = typeof value === "number" || typeof value === "bigint";
    let text = value instanceof Date ? value.toISOString() : toText(value);
    if (escapeFormulas && !isNumber && FORMULA.test(text) && !HARMLESS.test(text)) text = `'${text}`;
    const hasSpecial = text.search(special) >= 0;
    if (quote) {
      const always = quoteMode !== "MINIMAL" && !(quoteMode === "NON_NUMERIC" && isNumber);
      if (!always && !hasSpecial && text.trim() === text && !(comment && text.startsWith(comment))) return text;
      return (
        quote +
        (escape ? text.replaceAll(escape, () => escape + escape) : text).replaceAll(quote, () => quote + quote) +
        quote
      );
    }
    if (escape) return text.replace(special, (mark) => escape + (ESCAPED[mark] ?? mark));
    if (text.includes(delimiter) || /[\r\n]/.test(text)) {
      refuse(
        `The field ${JSON.stringify(text.slice(0, 80))} holds a delimiter or a line break.`,
        'Turn quoting on, or set "escape".',
      );
    }
    return text;
  };
}

export function marshalCsv(options: CsvOptions): (x: Exchange) => unknown {
  const delimiter = statedDelimiter(options) ?? ",";
  const cell = cellWriter(options, delimiter);
  const ending = (options.trailingDelimiter ? delimiter : "") + unescape(options.recordSeparator);
  const stated = statedNames(options);
  const writesHeader = !options.skipHeaderRecord && (stated !== undefined || options.writeHeader);
  const line = (values: readonly unknown[]): string => values.map(cell).join(delimiter) + ending;

  /** Objects share one set of columns, so that a value never lands under another's name. */
  function tableWriter(): (rows: readonly unknown[]) => string {
    let names = stated;
    let started = false;
    return (rows) => {
      const found = stated ? [] : [...new Set(rows.filter(isFields).flatMap(keysOf))];
      if (!names && found.length > 0) names = found;
      const late = found.find((name) => !names!.includes(name));
      if (late !== undefined)
        refuse(`A row has the key "${late}", which the first rows lack.`, 'Name the columns in "header".');
      let text = writesHeader && names && !started ? line(names) : "";
      started ||= names !== undefined;
      for (const row of rows)
        text += line(
          Array.isArray(row) ? row : isFields(row) ? (names ?? []).map((name) => valueOf(row, name)) : [row],
        );
      return text;
    };
  }

  async function* stream(rows: AsyncIterable<unknown>): AsyncIterable<Buffer> {
    const write = tableWriter();
    for await (const item of rows) yield Buffer.from(write(isBatch(item) ? item.items : [item]));
    yield Buffer.from(write([]));
  }

  return ({ body }) => {
    if (Array.isArray(body))
      return tableWriter()(
        body.length === 0 || body.some((row) => Array.isArray(row) || isFields(row)) ? body : [body],
      );
    if (isAsyncIterable(body)) return Readable.from(stream(body), { objectMode: false });
    if (isFields(body) && !isLazyBody(body)) return tableWriter()([body]);
    return refuse("CSV is written from a row or a list of rows, and the body is neither.", "Unmarshal it first.");
  };
}
