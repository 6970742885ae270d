// What an endpoint does with its statements: as a to, as a from, and for pollEnrich.
import { Problem } from "caravanserai";
import type { Consumer, Inlet, Poller, Processor, RunningSite, Site } from "caravanserai/camel-core";
import { databaseFor, pollTable, traced, wrappedAs } from "caravanserai/camel-sql";
import { changesRows, type DataSource, type Row } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { isAsyncIterable, isList, isNothing, unbatched } from "caravanserai/values";
import { configurationOf } from "./beans.ts";
import type { Definition } from "./mappers.ts";
import type { MyBatisEndpoint } from "./options.ts";
import { hasFields } from "./paths.ts";
import type { Session } from "./query.ts";
import { Statements, theOnly, type Statement } from "./statement.ts";
import { Types } from "./types.ts";

const RESULT = "CamelMyBatisResult";
const STATEMENT_NAME = "CamelMyBatisStatementName";

export interface Compiled {
  readonly main: Statement;
  readonly onConsume: readonly Statement[];
}

function invalidOption(message: string, hint?: string): Problem {
  return new Problem("OPTION_INVALID", { message, hint });
}

export async function compile(
  endpoint: MyBatisEndpoint,
  site: Site,
  role: "consume" | "produce" | "poll",
): Promise<Compiled> {
  const { statementType, onConsume } = endpoint.options;
  if (role === "produce" && statementType === undefined)
    throw new Problem("OPTION_MISSING", {
      message: 'mybatis: needs "statementType".',
      hint: "Such as SelectList or Insert.",
    });
  const configuration = configurationOf(endpoint, site);
  const types = new Types(configuration, site);
  const statements = new Statements(types);
  const find = (name: string): Definition => configuration.mappers.find("statement", name, invalidOption);
  const isQuery = role !== "produce" || statementType!.startsWith("Select");
  try {
    const main = isQuery ? statements.query(find(endpoint.path)) : statements.any(find(endpoint.path));
    if (role === "consume" && changesRows(main.bind(null)[0]))
      throw invalidOption(
        `"${main.name}" changes the rows that it polls.`,
        "Mark them with onConsume, or claim them with sql:.",
      );
    return { main, onConsume: onConsume.map((name) => statements.any(find(name))) };
  } finally {
    await types.ready();
  }
}

/** Runs statements in the exchange's transaction. Outside one, several get a transaction of their own. */
async function inSession<T>(
  x: Exchange,
  source: DataSource,
  areSeveral: boolean,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const dialect = await source.ready();
  try {
    if (x.transaction || !areSeveral) return await work({ database: databaseFor(x, source), dialect });
    return await source.transaction((own) => work({ database: traced(x, source, own), dialect }), x.unit);
  } catch (error) {
    throw wrappedAs("org.apache.ibatis.exceptions.PersistenceException", error);
  }
}

/** Gives the count of the last one, as Camel does. */
function updateAll(
  x: Exchange,
  source: DataSource,
  runs: readonly (readonly [Statement, unknown])[],
): Promise<number | undefined> {
  const areSeveral = runs.length > 1 || runs.some(([{ keyStatement }]) => keyStatement !== undefined);
  return inSession(x, source, areSeveral, async (session) => {
    let count: number | undefined;
    for (const [statement, parameter] of runs) count = await statement.update(session, parameter);
    return count;
  });
}

function select(x: Exchange, source: DataSource, statement: Statement, parameter: unknown): Promise<unknown[]> {
  return inSession(x, source, false, (session) => statement.select(session, parameter));
}

/** Rows that a data format or a query gives one by one. They would otherwise pass for one object without fields. */
function isStream(input: unknown): input is AsyncIterable<unknown> | Iterable<unknown> {
  if (!hasFields(input) || !(isAsyncIterable(input) || Symbol.iterator in input)) return false;
  // Maps and headers can be iterated too.
  return !("get" in input);
}

async function asParameter(input: unknown): Promise<unknown> {
  if (!isStream(input)) return input;
  const items: unknown[] = [];
  for await (const next of input) for (const item of unbatched(next)) items.push(item);
  return items;
}

export function produce({ options, path }: MyBatisEndpoint, { main }: Compiled, source: DataSource): Processor {
  const { statementType = "", inputHeader, outputHeader } = options;
  return async (x) => {
    const input = await asParameter(inputHeader === undefined ? x.body : x.headers.get(inputHeader));
    if (statementType.startsWith("Select")) {
      const results = await select(x, source, main, input);
      const result = statementType === "SelectOne" ? theOnly(results, path) : results;
      if (outputHeader === undefined) x.body = result;
      x.headers.set(outputHeader ?? RESULT, result);
    } else {
      const items = isList(input) && !statementType.endsWith("List") ? [...input] : [input];
      const runs = items.map((item) => [main, item] as const);
      const count = await updateAll(x, source, runs);
      if (count !== undefined) x.headers.set(outputHeader ?? RESULT, count);
    }
    x.headers.set(STATEMENT_NAME, path);
  };
}

export function consume(
  { options, path }: MyBatisEndpoint,
  compiled: Compiled,
  inlet: Inlet,
  source: DataSource,
): Consumer {
  const { main, onConsume } = compiled;
  const { useIterator, routeEmptyResultSet } = options;
  // The poller keeps rows, so a result that is one value is wrapped.
  const isValue = main.shape!.readValue !== undefined;
  const bodyOf = (rows: readonly Row[], whole: boolean): unknown => {
    const results = rows.map((row) => (isValue ? row.value : row));
    return whole ? results : results[0];
  };
  const polling = {
    ...options,
    routeEmptyResultSet: routeEmptyResultSet && !useIterator,
    breakBatchOnConsumeFail: false,
  };
  return pollTable(inlet, polling, {
    origin: `mybatis:${path}`,
    async *select(x) {
      const results = (await select(x, source, main, null)).filter((result) => !isNothing(result));
      yield results.map((result) => (isValue ? { value: result } : (result as Row)));
    },
    bodyOf,
    describe: (x) => x.headers.set(STATEMENT_NAME, path),
    async consumed(x, rows) {
      const runs = onConsume.map((statement) => [statement, bodyOf(rows, !useIterator)] as const);
      if (rows.length > 0) await updateAll(x, source, runs);
    },
  });
}

/** The whole list, at once, even if it is empty. */
export function poller({ path }: MyBatisEndpoint, { main }: Compiled, site: RunningSite, source: DataSource): Poller {
  return async (into) => {
    const x = site.createExchange(await select(into, source, main, null));
    x.headers.set(STATEMENT_NAME, path);
    return x;
  };
}
