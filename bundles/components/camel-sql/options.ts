import { readFileSync } from "node:fs";
import { choice, flag, integer, Problem, text, type Values } from "caravanserai";
import { decodeDefinition } from "caravanserai/internal";
import type { Endpoint, Site } from "caravanserai/camel-core";
import { TABLE_POLL_OPTIONS } from "./poll-options.ts";
import { OUTPUT_TYPES } from "./results.ts";
import { Statement } from "./statement.ts";

export const OPTIONS = {
  dataSource: text({ doc: "The data source, such as #orders; the only one by default.", aliases: ["dataSourceRef"] }),
  outputType: choice(OUTPUT_TYPES, {
    doc: "A query's rows as a list, its only row or value, or a stream for split.",
    default: "SelectList",
  }),
  outputHeader: text({ doc: "Puts the result in this header, and keeps the body." }),
  outputClass: text({ doc: "Rows become instances of this class of the bundle, with order_id set as orderId." }),
  noop: flag({ doc: "Keeps the body, whatever the result." }),
  batch: flag({ doc: "The body is a list of rows, and the statement runs for each: all or none." }),
  useMessageBodyForSql: flag({ doc: "The body is the statement, and the header CamelSqlParameters its values." }),
  separator: text({ doc: "What separates positional values, or those of an IN list, in a text.", default: "," }),
  placeholder: text({ doc: "What stands for a positional parameter.", default: "#" }),
  usePlaceholder: flag({ doc: "Whether the placeholder means anything.", default: true }),
  allowNamedParameters: flag({ doc: "Whether :#name is a parameter at all.", default: true }),
  alwaysPopulateStatement: flag({ doc: "Either way, every parameter is bound." }),
  fetchSize: integer({
    doc: "How many rows of a stream are read at a time.",
    default: 1000,
    min: 1,
    aliases: ["template.fetchSize"],
  }),
  onConsume: text({ doc: "Consumer: runs for each row that was routed, with the row's columns as parameters." }),
  onConsumeFailed: text({ doc: "Consumer: runs for each row that failed." }),
  onConsumeBatchComplete: text({ doc: "Consumer: runs after each poll that found rows." }),
  expectedUpdateCount: integer({
    doc: "Consumer: how many rows onConsume must change; -1 for any.",
    default: -1,
    min: -1,
  }),
  breakBatchOnConsumeFail: flag({ doc: "Consumer: ends the poll when onConsume fails." }),
  useIterator: flag({ doc: "Consumer: one exchange for each row; otherwise one for the list.", default: true }),
  routeEmptyResultSet: flag({ doc: "Consumer: routes an empty list too." }),
  transacted: flag({
    doc: "Consumer: each row's statements and its onConsume are one transaction, and a failure ends the poll.",
  }),
  ...TABLE_POLL_OPTIONS,
};

export type SqlOptions = Values<typeof OPTIONS>;
export type SqlEndpoint = Endpoint<typeof OPTIONS>;

/** A statement may hold a `?` of its own, so the options start at the first one that a name and `=` follow. */
export function optionsStart(uri: string): number {
  const outsideQuotes = uri.replaceAll(/'[^']*'/g, (literal) => " ".repeat(literal.length));
  return outsideQuotes.search(/(?<![:?])\?\s*(?!(?:and|or|where)\b)[A-Za-z][\w.]*=/i);
}

/** Camel needs `%` written as `%25`. Where it plainly was not, as in `like '%20%'`, the text stays as it is. */
function unescaped(written: string): string {
  return /%(?!2[035bB]|3[fF])/.test(written) ? written : decodeURIComponent(written);
}

/** `written` is SQL, or names a file of it. */
export function statementOf(written: string, site: Site, options: SqlOptions): Statement {
  const file = /^(?:classpath|file):/.test(written) ? site.resource(written) : undefined;
  const sql = file === undefined ? written : site.fill(decodeDefinition(readFileSync(file), written));
  if (sql.trim() === "")
    throw new Problem("SQL_INVALID", {
      message: "The statement is empty.",
      hint: "Write sql:STATEMENT or sql:classpath:FILE.sql.",
    });
  return compile(sql, site, options);
}

export function compile(sql: string, site: Site, options: SqlOptions, expressions = true): Statement {
  return new Statement(sql, site, {
    placeholder: options.usePlaceholder ? options.placeholder : "",
    named: options.allowNamedParameters,
    expressions,
  });
}

export function mainStatement({ path, options }: SqlEndpoint, site: Site): Statement {
  return statementOf(unescaped(path), site, options);
}
