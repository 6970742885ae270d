import { plainDigits, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { fieldText, isNumeric, isList, isRow, unsuitable } from "caravanserai/values";
import { tableLines, writtenText } from "./lines.ts";
import { marksOf, nullText, statedDelimiter, statedNames, unescape, type CsvOptions } from "./options.ts";

const FORMULA = /^(?:\s*[=@+-]|[\t\r])/;
/** A signed number or a lone dash is no formula. */
const HARMLESS = /^\s*[+-](?:\d[\d.,]*(?:e[+-]?\d+)?%?|[.,]\d+)?$/i;
const ESCAPED: Record<string, string> = { "\n": "n", "\r": "r" };

function cellWriter(options: CsvOptions, delimiter: string): (value: unknown) => string {
  const { escape, comment, quote: quoteMark } = marksOf(options);
  const quote = options.quoteMode === "NONE" ? undefined : quoteMark;
  const { quoteMode, escapeFormulas } = options;
  const missing = nullText(options) ?? "";
  const special = new RegExp(
    `[\\r\\n${[delimiter[0], quote, escape].map((mark) => (mark ? `\\u{${mark.charCodeAt(0).toString(16)}}` : "")).join("")}]`,
    "gu",
  );
  // Most cells are written as they are, which one look at them shows.
  const needsCare = new RegExp(`${special.source}|^[\\s=@+-]|\\s$`, "u");
  const keepsPlain = quoteMode === "MINIMAL" && comment === undefined;
  return (value) => {
    const plain = typeof value === "number" ? plainDigits(value) : value;
    if (keepsPlain && typeof plain === "string" && !needsCare.test(plain)) return plain;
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

/** Writes one row's values, with its ending. */
export function lineWriter(options: CsvOptions): (values: readonly unknown[]) => string {
  const delimiter = statedDelimiter(options) ?? ",";
  const cell = cellWriter(options, delimiter);
  const ending = (options.trailingDelimiter ? delimiter : "") + unescape(options.recordSeparator);
  return (values) => {
    let line = "";
    for (let index = 0; index < values.length; index++) line += (index > 0 ? delimiter : "") + cell(values[index]);
    return line + ending;
  };
}

export function marshalCsv(options: CsvOptions): (x: Exchange) => unknown {
  const line = lineWriter(options);
  const stated = statedNames(options);
  const writesHeader = !options.skipHeaderRecord && (stated !== undefined || options.writeHeader);
  return ({ body }) => {
    const linesOf = tableLines(stated);
    return writtenText(body, "CSV", (rows) => {
      const { header, lines } = linesOf(rows);
      return (writesHeader && header ? line(header) : "") + lines.map(line).join("");
    });
  };
}
