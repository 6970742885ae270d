// The operations of WSO2's database connector that run a statement.
import { choice, integer } from "caravanserai";
import { tracing } from "caravanserai/camel-core";
import type { Result as Rows, Row } from "caravanserai/jdbc";
import { fieldText, isNumeric } from "caravanserai/values";
import { withCode } from "../../endpoints/delivery.ts";
import { openTransactionOf, runIn } from "../../flow/transactions.ts";
import { optionalFlag, optionalText } from "../../read/values.ts";
import type { Operation } from "../connector.ts";
import { jsonResult } from "../results.ts";
import { words } from "../typed.ts";
import { databaseOperation, ERROR_CODES, type Call } from "./operation.ts";
import { columnsIn, readStatement, type Statement } from "./statements.ts";
import { begin, Deadline, isolationOption, joined } from "./transactions.ts";

const optionalNumber = integer({ doc: "", min: 0 });

const OPTIONS = {
  queryTimeout: optionalNumber,
  maxRows: optionalNumber,
  fetchSize: optionalNumber,
  transactionIsolation: isolationOption,
  format: choice(["json"], { doc: "" }),
  isPreparedStatement: optionalFlag,
  // The statement itself tells.
  isResultSet: optionalFlag,
  resultPropertyName: optionalText,
};
const STATEMENT = words("query preparedStmt columnNames columnTypes columns queryType parameters limit offset");
/** What the editor has made the statement from. */
const EDITORS = words("table orderBy responseColumns assistanceMode");

type Kind = "select" | "insert" | "update" | "delete" | "call" | "executeQuery";

/** As in WSO2, a failure rolls back the open transaction, and a level of its own gives the statement its own. */
async function execute(call: Call<typeof OPTIONS>, { sql, values: parameters }: Statement): Promise<Rows> {
  const { x, source, key, values } = call;
  const isIsolated = values.transactionIsolation !== "TRANSACTION_NONE";
  const own = isIsolated ? await begin(x, source, values.transactionIsolation) : undefined;
  const open = own ?? joined(x, key);
  const deadline = open?.deadline ?? new Deadline(x);
  const database = open?.database ?? source.cancelledWith(values.queryTimeout ? deadline : x.unit);
  deadline.startAnew(values.queryTimeout);
  try {
    const traced = tracing.tracer?.database(x, source.url, database) ?? database;
    const result = await runIn(open?.control, traced.query(sql, parameters));
    deadline.startAnew();
    await own?.control.commit();
    return result;
  } catch (error) {
    const timeout = deadline.hasPassed && new Error(`The statement has not ended within ${values.queryTimeout} s.`);
    for (const each of [own?.control, openTransactionOf(x, key)]) await each?.rollback(error);
    throw timeout ? withCode(timeout, ERROR_CODES.CONNECTION_TIMEOUT) : error;
  }
}

function plainRow(row: Row): Row {
  const plain = (value: unknown): unknown =>
    value === null || typeof value === "boolean" || isNumeric(value) ? value : fieldText(value);
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, plain(value)]));
}

function describe(kind: Kind, { rows: all, columns, count, insertId }: Rows, maxRows: number | undefined): unknown {
  const rows = all.slice(0, maxRows || undefined).map(plainRow);
  if (kind === "call") return columns ? { resultSets: [rows], updateCount: -1 } : { updateCount: count };
  if (kind === "insert") return { affectedRows: count, generatedKeys: insertId ? [{ GENERATED_KEY: insertId }] : rows };
  if (!columns) return { affectedRows: count };
  return rows.length > 0 ? { rows } : {};
}

/** Java's driver for PostgreSQL gives the whole new row as its keys. */
async function withKeys({ source }: Call<typeof OPTIONS>, statement: Statement): Promise<Statement> {
  const { family } = await source.ready();
  if (family !== "postgres" || /\breturning\b/i.test(statement.sql)) return statement;
  return { ...statement, sql: `${statement.sql.trimEnd().replace(/;$/, "")}\nreturning *` };
}

export function query(kind: Kind): Operation {
  const operation = databaseOperation(OPTIONS, [...STATEMENT, ...EDITORS], (parameters) => {
    const statementOf = readStatement(parameters);
    return async (call) => {
      const { x, given, values } = call;
      const statement = statementOf(x, given);
      const rows = await execute(call, kind === "insert" ? await withKeys(call, statement) : statement);
      const result = jsonResult(describe(kind, rows, values.maxRows));
      if (given.responseVariable !== undefined || values.resultPropertyName === undefined) return result;
      x.properties.set(values.resultPropertyName, result.payload);
      return undefined;
    };
  });
  return {
    ...operation,
    namedIn: ({ children }) => columnsIn(children.find(({ name }) => name === "columnNames")?.text),
  };
}
