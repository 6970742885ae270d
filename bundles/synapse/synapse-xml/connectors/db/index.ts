// WSO2's database connector, on the jdbc service. It was first published under the name dbconnector.
import { commit, keepTransaction, openTransactionOf, rollBack } from "../../flow/transactions.ts";
import { builtIn, type Connector } from "../connector.ts";
import { databaseOperation, init } from "./operation.ts";
import { query } from "./queries.ts";
import { begin, isolationOption } from "./transactions.ts";

/** WSO2 reads none of these. */
const UNREAD = ["transactionType", "timeout", "enable", "resultPropertyName"];

const beginTransaction = databaseOperation(
  { isolationLevel: isolationOption },
  UNREAD,
  () =>
    async ({ x, source, key, values }) => {
      if (openTransactionOf(x, key)) throw new Error("A transaction is open on this connection already.");
      const { control } = await begin(x, source, values.isolationLevel);
      keepTransaction(x, key, control);
      return undefined;
    },
);

const commitTransaction = databaseOperation({}, UNREAD, () => async ({ x, key }) => {
  await commit(x, key);
  return undefined;
});

const rollbackTransaction = databaseOperation({}, UNREAD, () => async ({ x, key }) => {
  await rollBack(x, key);
  return undefined;
});

const KINDS = ["select", "insert", "update", "delete", "call", "executeQuery"] as const;

const connector: Connector = {
  init,
  operations: {
    ...Object.fromEntries(KINDS.map((kind) => [kind, query(kind)])),
    beginTransaction,
    commitTransaction,
    rollbackTransaction,
  },
};

export const databaseConnector = { ...builtIn("db", connector), ...builtIn("dbconnector", connector) };
