import { Readable } from "node:stream";
import { entriesInOrder, keysInOrder, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import {
  fieldText,
  wellFormed,
  isAsyncIterable,
  isBatch,
  isNumeric,
  isList,
  isRow,
  unsuitable,
} from "caravanserai/values";
import { spelling } from "./columns.ts";
import { marksOf, nullText, statedDelimiter, statedNames, unescape, type CsvOptions } from "./options.ts";

const FORMULA = /^(?:\s*[=@+-]|[\t\r])/;
/** A signed number or a lone dash is no formula. */
const HARMLESS = /^\s*[+-](?:\d[\d.,]*(?:e[+-]?\d+)?%?|[.,]\d+)?$/i;
const ESCAPED: Record<string, string> = { "\n": "n", "\r": "r" };

function keysOf(row: object): string[] {
  return row instanceof Map ? entriesInOrder(row).map(([key]) => String(key)) : keysInOrder(row);
}

/** `anyCase` is for names that the route states, which a file may spell in its own way. */
function valuesOf(row: object, names: readonly string[], anyCase: boolean): unknown[] {
  const fields = (row instanceof Map ? Object.fromEntries(row) : row) as Record<string, unknown>;
  const keys = anyCase ? names.map((name) => spelling(fields, name)) : names;
  if (anyCase && !keys.some((key) => Object.hasOwn(fields, key)) && Object.keys(fields).length > 0) {
    throw unsuitable(
      `A row has none of the columns ${names.join(", ")}, so it would be written blank. It has ${keysOf(row).join(", ")}.`,
      'Give the rows\' own keys in "header".',
    );
  }
  return keys.map((key) => (Object.hasOwn(fields, key) ? fields[key] : undefined));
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
    if (value === null || value === undefined)
      return quoteMode === "ALL" && quote && missing ? quote + missing + quote : missing;
    const isNumber = isNumeric(value);
    let text = isList(value) || isRow(value) ? stringifyJson(value) : fieldText(value);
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
      throw unsuitable(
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
      const found = stated ? [] : [...new Set(rows.filter(isRow).flatMap(keysOf))];
      if (!names && found.length > 0) names = found;
      const late = found.find((name) => !names!.includes(name));
      if (late !== undefined)
        throw unsuitable(`A row has the key "${late}", which the first rows lack.`, 'Name the columns in "header".');
      let text = writesHeader && names && !started ? line(names) : "";
      started ||= names !== undefined;
      for (const row of rows) {
        if (isRow(row)) text += line(valuesOf(row, names ?? [], stated !== undefined));
        else text += line(Array.isArray(row) ? row : [row]);
      }
      return text;
    };
  }

  async function* stream(rows: AsyncIterable<unknown>): AsyncIterable<Buffer> {
    const write = tableWriter();
    for await (const item of rows) yield Buffer.from(wellFormed(write(isBatch(item) ? item.items : [item])));
    yield Buffer.from(write([]));
  }

  return ({ body }) => {
    if (Array.isArray(body))
      return tableWriter()(body.length === 0 || body.some((row) => Array.isArray(row) || isRow(row)) ? body : [body]);
    if (isAsyncIterable(body)) return Readable.from(stream(body), { objectMode: false });
    if (isRow(body)) return tableWriter()([body]);
    throw unsuitable("CSV is written from a row or a list of rows, and the body is neither.", "Unmarshal it first.");
  };
}
