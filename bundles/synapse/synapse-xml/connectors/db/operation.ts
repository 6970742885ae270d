// What the operations of WSO2's database connector share: the data source and the error codes.
import { integer, serviceKey, type Options, type Values } from "caravanserai";
import { isOutage } from "caravanserai/internal";
import type { DataSource, DataSources, SqlError } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { withCode } from "../../endpoints/delivery.ts";
import { errorCodeOf } from "../../flow/flow.ts";
import type { Reading } from "../../read/reading.ts";
import { optionalText, requiredText } from "../../read/values.ts";
import { deliver, type Operation, type Result } from "../connector.ts";
import { overruled, warnOfOverruled } from "../overruled.ts";
import type { Given, Parameters } from "../parameters.ts";
import { perConnection } from "../per-connection.ts";
import { jsonResult } from "../results.ts";
import { namesOf, typed, valuesOf, words } from "../typed.ts";

// By name, since the feature jdbc is installed only once a file needs it.
const DATA_SOURCES = serviceKey<DataSources>("serai.DataSources");

export const ERROR_CODES = {
  CONNECTIVITY: 701_101,
  QUERY_EXECUTION_FAILURE: 701_104,
  CONNECTION_TIMEOUT: 701_106,
  SQL_SYNTAX_ERROR: 701_111,
};

const CONNECTION = {
  dbUrl: requiredText("The JDBC URL."),
  dbUser: optionalText,
  dbPassword: optionalText,
  maxActiveConnections: integer({ doc: "", min: -1, default: -1 }),
  maxWaitTime: integer({ doc: "", min: -1 }),
};

/** Labels, and the editor's notes on Java's driver. The URL decides ours. */
const WITHOUT_MEANING =
  words(`name connectionType driverClass driverPath driverSelectOption dbDriver userConsent isPassive
  groupId artifactId version`);

const OVERRULED = overruled(
  `maxIdleConnections minIdleConnections poolConnectionAgedTimeout evictionCheckInterval minEvictionTime exhaustedAction`,
  "of the pool's settings, only <maxActiveConnections> and <maxWaitTime> count",
);

export const init = {
  ...namesOf(CONNECTION, ...WITHOUT_MEANING, ...Object.keys(OVERRULED)),
  check: (parameters: Parameters, reading: Reading): void => warnOfOverruled(parameters, reading, OVERRULED),
};

export interface Call<O extends Options> {
  readonly x: Exchange;
  readonly values: Values<O>;
  readonly given: Given;
  readonly source: DataSource;
  /** The same for all operations on one connection. */
  readonly key: string;
}

export type Run<O extends Options> = (call: Call<O>) => Promise<Result | undefined>;

function settingsOf(connection: Given): [string, string][] {
  const {
    dbUrl: url,
    dbUser: user,
    dbPassword: password,
    maxActiveConnections,
    maxWaitTime,
  } = valuesOf(CONNECTION, connection, "<db.init>");
  const maxConnections = maxActiveConnections > 0 ? maxActiveConnections : undefined;
  // Java's pools wait without a limit for -1, and ours for 0.
  const maxWait = maxWaitTime && Math.max(maxWaitTime, 0);
  const settings = { url, user, password, maxConnections, maxWait };
  return Object.entries(settings).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}

function kindOf(error: unknown): keyof typeof ERROR_CODES {
  if (errorCodeOf(error) === ERROR_CODES.CONNECTION_TIMEOUT) return "CONNECTION_TIMEOUT";
  if (isOutage(error)) return "CONNECTIVITY";
  return (error as Partial<SqlError>).sqlState?.startsWith("42") ? "SQL_SYNTAX_ERROR" : "QUERY_EXECUTION_FAILURE";
}

function reportFailure(x: Exchange, given: Given, error: unknown): Error {
  const kind = kindOf(error);
  const described = { code: String(ERROR_CODES[kind]), message: `DB:${kind}` };
  if (given.responseVariable !== undefined) deliver(x, jsonResult({ error: described }), given);
  return withCode(error as Error, ERROR_CODES[kind]);
}

export function databaseOperation<O extends Options>(
  options: O,
  others: readonly string[],
  read: (parameters: Parameters) => Run<O>,
): Operation {
  return {
    ...namesOf(options, ...others),
    read({ parameters, init: connection }) {
      const valuesFor = typed(options, parameters);
      const run = read(parameters);
      return {
        async prepare(site) {
          await site.provide("service:javax.sql.DataSource");
          site.need(DATA_SOURCES);
        },
        async create(site) {
          const sources = site.need(DATA_SOURCES)();
          const open = perConnection(settingsOf, (settings) => sources.open(site.routeId, settings, site));
          if (connection?.fixed) await open(connection.fixed).ready();
          return async (x, given, chosen) => {
            try {
              const key = [chosen.name, chosen.dbUser, open(chosen).url].join(" ");
              return await run({ x, given, values: valuesFor(given), source: open(chosen), key });
            } catch (error) {
              throw reportFailure(x, given, error);
            }
          };
        },
      };
    },
  };
}
