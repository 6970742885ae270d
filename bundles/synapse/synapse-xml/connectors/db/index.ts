// WSO2's database connector, on the jdbc service. It was first published under the name dbconnector.
import { builtIn, type Connector } from "../connector.ts";
import { databaseOperation, init } from "./operation.ts";
import { query } from "./queries.ts";
import { begin, isolationOption, keepOpen, openOn } from "./transactions.ts";

/** WSO2 reads none of these. */
const UNREAD = ["transactionType", "timeout", "enable", "resultPropertyName"];

const beginTransaction = databaseOperation(
  { isolationLevel: isolationOption },
  UNREAD,
  () =>
    async ({ x, source, key, values }) => {
      if (openOn(x, key)) throw new Error("A transaction is open on this connection already.");
      keepOpen(x, key, await begin(x, source, values.isolationLevel));
      return undefined;
    },
);

const commitTransaction = databaseOperation({}, UNREAD, () => async ({ x, key }) => {
  const open = openOn(x, key);
  if (!open) throw new Error("No transaction is open on this connection.");
  await open.control.commit();
  return undefined;
});

// A fault sequence rolls back whether or not the transaction is still open.
const rollbackTransaction = databaseOperation({}, UNREAD, () => async ({ x, key }) => {
  await openOn(x, key)?.control.rollback(new Error("The flow has rolled back its transaction."));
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
