import { serviceKey, text } from "caravanserai";
import { escapeFilter, readOptions, type XmlElement } from "caravanserai/internal";
import { toText, type RunningSite, type Site } from "caravanserai/camel-core";
import type { DataSource, DataSources, Queryable, Result } from "caravanserai/jdbc";
import type { Exchange, Step } from "caravanserai/routes";
import { step } from "../flow/steps.ts";
import {
  attribute,
  attributesOf,
  childrenOf,
  invalid,
  required,
  type MediatorReader,
  type Reading,
} from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";

// By name, since the feature jdbc is installed only once a file needs it.
const DATA_SOURCE = serviceKey<DataSource>("javax.sql.DataSource");
const DATA_SOURCES = serviceKey<DataSources>("serai.DataSources");

interface Statement {
  readonly sql: string;
  readonly parameters: readonly ((x: Exchange) => unknown)[];
  readonly results: readonly { readonly name: string; readonly column: string }[];
}

/** Asks for what it needs, and gives what opens the data source once the bundle starts. */
type Opener = (site: Site) => (running: RunningSite) => DataSource;

function readPool(connection: XmlElement, reading: Reading): Opener {
  const pool = required(connection, "pool", childrenOf(connection, "pool").pool);
  const tuning = pool.children.filter(({ name }) => name === "property");
  if (tuning[0])
    reading.warn(
      tuning[0],
      `${tuning.map((each) => attribute(each, "name")).join(", ")} has no effect here.`,
      "OPTION_IGNORED",
      "Tune a pool in etc/datasource-NAME.cfg.",
    );
  const written = pool.children
    .filter((child) => !tuning.includes(child))
    .map(({ name, text: value }) => [name, value.trim()] as const);
  const described = {
    dsName: optionalText,
    icClass: optionalText,
    driver: optionalText,
    url: optionalText,
    user: optionalText,
    password: optionalText,
  };
  const { dsName, url, user, password } = readOptions(described, written, { subject: "<pool>", at: pool.at });
  if (dsName !== undefined) {
    const bare = dsName.split("/").at(-1)!;
    const filter = `(|(name=${escapeFilter(dsName)})(name=${escapeFilter(bare)}))`;
    return (site) =>
      site.need({ service: DATA_SOURCE, filter, hint: `Write etc/datasource-${bare}.cfg, or run jdbc:ds-create.` });
  }
  if (url === undefined) throw invalid(pool, "<pool> needs <dsName> or <url>.");
  const settings = Object.entries({ url, user, password }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return (site) => {
    const sources = site.need(DATA_SOURCES);
    return (running) => sources().open(site.routeId, settings, running);
  };
}

function readStatement(element: XmlElement): Statement {
  const children = childrenOf(element, "sql", "parameter", "result");
  const parameters = children.parameter.map((child) => {
    const written = attributesOf(child, { ...valueAttributes, type: text({ doc: "", default: "VARCHAR" }) });
    const source = valueSource(child, written);
    const isText = /CHAR|CLOB/i.test(written.type);
    // The database converts text to the column's type, and keeps every digit.
    return (x: Exchange): unknown => {
      const value = String(source(x));
      return isText ? value : value.trim() || null;
    };
  });
  const results = children.result.map((child) =>
    attributesOf(child, {
      name: requiredText("The property to set."),
      column: requiredText("The column's name, or its number from 1."),
    }),
  );
  return { sql: required(element, "sql", children.sql).text.trim(), parameters, results };
}

function takeResults(x: Exchange, { results }: Statement, { rows: [row], columns = [] }: Result): void {
  for (const { name, column } of row ? results : []) {
    const key = /^\d+$/.test(column)
      ? columns[Number(column) - 1]
      : columns.find((each) => each.toLowerCase() === column.toLowerCase());
    if (key === undefined) throw new Error(`The query has no column "${column}", only ${columns.join(", ")}.`);
    const value = row![key];
    if (value === null) x.properties.delete(name);
    else x.properties.set(name, value instanceof Date ? value.toISOString() : toText(value));
  }
}

function databaseMediator(element: XmlElement, reading: Reading): Step {
  const writes = element.name === "dbreport";
  attributesOf(element, { useTransaction: optionalFlag });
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
    async prepare(site) {
      await site.provide(`service:${DATA_SOURCE.name}`);
      opener(site);
    },
    async create(site) {
      const source = opener(site)(site);
      await source.ready();
      return async (x) => {
        await (writes && statements.length > 1
          ? source.transaction((transaction) => runAll(transaction, x))
          : runAll(source, x));
      };
    },
  });
}

export const databaseMediators: Record<string, MediatorReader> = {
  dblookup: databaseMediator,
  dbreport: databaseMediator,
};
