// The SQL of an operation of WSO2's database connector, with every value as a parameter.
import type { Exchange } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { INLINE_SHORTHAND } from "../../message/shorthand.ts";
import { isSet } from "../../message/state.ts";
import { invalid, unsupported } from "../../read/elements.ts";
import { MARK, marked, tableOf } from "../marked.ts";
import type { Given, Parameters } from "../parameters.ts";

export interface Statement {
  readonly sql: string;
  readonly values: readonly unknown[];
}

export type StatementMaker = (x: Exchange, given: Given) => Statement;

/** `${…}`, and the `{$ctx:name}` of the connector's first version. */
const INLINE = new RegExp(String.raw`(${INLINE_SHORTHAND.source}|\{\$(?:ctx|trp|url|func):[\w.-]+\})`);
const TOKEN = /'(?:[^']|'')*'|"[^"]*"|`[^`]*`|--.*|\/\*[^]*?\*\/|\uE000\d+\uE001/g;
const WHOLE_NUMBER = /^-?(?:0|[1-9]\d{0,14})$/;

export function columnsIn(list: string | undefined): string[] {
  return (list ?? "").split(",").flatMap((name) => name.trim() || []);
}

/** The database converts text to the column's type, and keeps every digit. As in WSO2, empty text is NULL. */
function bound(value: unknown, type: unknown): unknown {
  const text = toText(value);
  if (text === "") return null;
  if (/^(?:BIT|BOOLEAN)$/i.test(toText(type))) return /^(?:true|1)$/i.test(text);
  return /INT/i.test(toText(type)) && WHOLE_NUMBER.test(text) ? Number(text) : text;
}

/** WSO2 writes the values into the text. Here each becomes a parameter, with the quoted text that it stands in. */
function fromText(parameters: Parameters): StatementMaker {
  const template = marked(parameters, "query", INLINE);
  if (!template) return (_x, given) => ({ sql: String(given.query ?? ""), values: [] });
  const readers: ((x: Exchange) => unknown)[] = [];
  const sql = template.text.replaceAll(TOKEN, (token) => {
    if (token.search(MARK) < 0) return token;
    if (/^(?:--|\/\*)/.test(token)) return " ";
    if (/^["`]/.test(token))
      throw unsupported(parameters.at("query"), "Put a value in single quotes.", "An expression in a quoted name");
    const text = token.startsWith("'") ? token.slice(1, -1).replaceAll("''", "'") : undefined;
    readers.push((x) => (text === undefined ? bound(template.fill(token, x), "INT") : template.fill(text, x)));
    return "?";
  });
  if (/(?:\b(?:from|into|join|update|table|by)\s+|[\w.])\uE000/i.test(template.text.replaceAll(/'[^']*'/g, ""))) {
    const hint = "Only values are filled in. Choose among whole statements with <switch>.";
    throw unsupported(parameters.at("query"), hint, "An expression in place of a name");
  }
  return (x) => ({ sql, values: readers.map((read) => read(x)) });
}

/** The values of `preparedStmt`: rows of the table `columns`, or else children that are named after the columns. */
function preparedValues(parameters: Parameters): (x: Exchange, given: Given) => unknown[] {
  if (/^offline$/i.test(parameters.literal("queryType") ?? "")) {
    const rowsOf = tableOf(parameters, "columns");
    return (x, given) => (rowsOf(x, given) as unknown[][]).map(([, value, type]) => bound(toText(value).trim(), type));
  }
  const names = columnsIn(parameters.literal("columnNames"));
  const types = columnsIn(parameters.literal("columnTypes"));
  const missing = names.find((name) => parameters.at(name) === parameters.element);
  if (missing !== undefined) throw invalid(parameters.element, `<${parameters.element.name}> needs a <${missing}>.`);
  if (names.length !== types.length)
    throw invalid(parameters.at("columnTypes"), "<columnNames> and <columnTypes> differ in length.");
  return (_x, given) => names.map((name, index) => bound(given[name], types[index]));
}

export function readStatement(parameters: Parameters): StatementMaker {
  if (parameters.has("preparedStmt")) {
    const sql = parameters.literal("preparedStmt");
    if (sql === undefined) throw unsupported(parameters.at("preparedStmt"), "Write ? for it.", "An expression here");
    const valuesOf = preparedValues(parameters);
    const paging = ["limit", "offset"].filter((name) => parameters.has(name));
    return (x, given) => ({ sql, values: [...valuesOf(x, given), ...paging.map((name) => bound(given[name], "INT"))] });
  }
  if (!parameters.has("query")) throw invalid(parameters.element, `<${parameters.element.name}> needs a <query>.`);
  if (!isSet(parameters.literal("isPreparedStatement"))) return fromText(parameters);
  if (parameters.literal("query") === undefined && marked(parameters, "query"))
    throw unsupported(parameters.at("query"), "Write ? for it.", "An expression in a prepared statement");
  const rowsOf = tableOf(parameters, "parameters");
  return (x, given) => ({
    sql: String(given.query),
    values: (rowsOf(x, given) as unknown[][]).map(([value, type]) => bound(toText(value).trim(), type)),
  });
}
