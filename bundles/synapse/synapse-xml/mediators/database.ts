import { text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { tracing } from "caravanserai/camel-core";
import type { DatabaseTransaction, Queryable, Result } from "caravanserai/jdbc";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { fieldText, isRow } from "caravanserai/values";
import { DATA_SOURCE, describedDataSource, namedDataSource, type DataSourceOpener } from "../data/sources.ts";
import { step } from "../flow/steps.ts";
import { runIn } from "../flow/transactions.ts";
import { Fragment } from "../message/fragment.ts";
import { attributesOf, childrenOf, invalid, required, settingsOf, textIn } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { filledIn } from "../read/settings.ts";
import { optionalFlag, optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";
import { transactionOf } from "./transaction.ts";

interface Statement {
  readonly sql: string;
  readonly parameters: readonly ((x: Exchange) => unknown)[];
  readonly results: readonly { readonly name: string; readonly column: string }[];
}

function readPool(connection: XmlElement, reading: Reading): DataSourceOpener {
  const pool = required(connection, "pool", childrenOf(connection, "pool").pool);
  const described = { dsName: optionalText, url: optionalText, user: optionalText, password: optionalText };
  const { dsName, url, user, password } = settingsOf(pool, described);
  if (dsName !== undefined) return namedDataSource(dsName, reading);
  if (url === undefined) throw invalid(pool, "<pool> needs <dsName> or <url>.");
  const settings = Object.entries({ url, user, password }).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, filledIn(value, pool)]],
  );
  return describedDataSource(settings);
}

function readStatement(element: XmlElement): Statement {
  const children = childrenOf(element, "sql", "parameter", "result");
  const parameters = children.parameter.map((child) => {
    const written = attributesOf(child, {
      ...valueAttributes,
      type: text({ doc: "", default: "VARCHAR" }),
      name: optionalText,
    });
    const source = valueSource(child, written);
    if (/BINARY|BLOB/i.test(written.type)) throw invalid(child, `Text cannot be bound as ${written.type}.`);
    const isText = /CHAR|CLOB/i.test(written.type);
    // The database converts text to the column's type, and keeps every digit. As in Synapse, empty text is NULL.
    return (x: Exchange): unknown => {
      const value = String(source(x));
      return (isText ? value : value.trim()) || null;
    };
  });
  const results = children.result.map((child) =>
    attributesOf(child, {
      name: requiredText("The property to set."),
      column: requiredText("The column's name, or its number from 1."),
    }),
  );
  return { sql: textIn(required(element, "sql", children.sql)), parameters, results };
}

function takeResults(x: Exchange, { results }: Statement, { rows: [row], columns = [] }: Result): void {
  for (const { name, column } of row ? results : []) {
    const key = /^\d+$/.test(column)
      ? columns[Number(column) - 1]
      : columns.find((each) => each.toLowerCase() === column.toLowerCase());
    if (key === undefined) throw new Error(`The query has no column "${column}", only ${columns.join(", ")}.`);
    const value = row![key];
    if (value === null) x.properties.delete(name);
    else if (isRow(value) || Array.isArray(value)) x.properties.set(name, new Fragment("json", stringifyJson(value)));
    else x.properties.set(name, fieldText(value));
  }
}

function databaseMediator(element: XmlElement, reading: Reading): Step {
  const writes = element.name === "dbreport";
  const { useTransaction } = attributesOf(element, { useTransaction: optionalFlag });
  const children = childrenOf(element, "connection", "statement");
  const opener = readPool(required(element, "connection", children.connection), reading);
  const statements = children.statement.map(readStatement);
  if (statements.length === 0) throw invalid(element, `<${element.name}> needs a <statement>.`);
  const runAll = async (database: Queryable, x: Exchange): Promise<void> => {
    for (const statement of statements)
      takeResults(
        x,
        statement,
        await database.query(
          statement.sql,
          statement.parameters.map((read) => read(x)),
        ),
      );
  };
  return step(element, undefined, {
    callsOut: true,
    async prepare(site) {
      await site.provide(`service:${DATA_SOURCE.name}`);
      opener(site);
    },
    async create(site) {
      const source = opener(site)(site);
      await source.ready();
      return async (x) => {
        const runOn = (database: Queryable): Promise<void> =>
          runAll(tracing.tracer?.database(x, source.url, database) ?? database, x);
        const open = transactionOf(x, writes && useTransaction);
        // A look-up sees what the transaction has written so far.
        const joined =
          writes && useTransaction
            ? open?.enlist<DatabaseTransaction>(source, () => source.begin(x.unit))
            : !writes && open?.find<DatabaseTransaction>(source);
        if (joined) return runIn(open, runOn(joined));
        await (writes && statements.length > 1 ? source.transaction(runOn) : runOn(source));
      };
    },
  });
}

export const databaseMediators: Record<string, MediatorReader> = {
  dblookup: databaseMediator,
  dbreport: databaseMediator,
};
