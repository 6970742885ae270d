import { Problem } from "caravanserai";
import { Mutex } from "caravanserai/internal";
import type { SharedInput, SharedInputsKind } from "caravanserai/camel-core";
import { databaseFor, dataSourceOf, lookUp } from "caravanserai/camel-sql";
import { cluster } from "caravanserai/cluster";
import { InputTable } from "./inputs.ts";
import { InputReader } from "./reader.ts";

/** One statement at a time keeps the messages' order, and those that come meanwhile share the next. */
function inOrder(table: InputTable): (input: SharedInput) => Promise<void> {
  const mutex = new Mutex();
  let next: { readonly inputs: SharedInput[]; readonly stored: Promise<void> } | undefined;
  return (input) => {
    if (!next) {
      const inputs: SharedInput[] = [];
      const stored = mutex.run(() => {
        next = undefined;
        return table.insert(inputs);
      });
      next = { inputs, stored };
    }
    next.inputs.push(input);
    return next.stored;
  };
}

/**
 * `aggregationRepository="jdbc:orders"`: every container stores its messages there, and the one that leads the step
 * merges them.
 */
export const databaseInputs: SharedInputsKind = {
  names: ["jdbc"],
  async prepare(where, site) {
    await lookUp(site, where || undefined);
    site.need(cluster);
  },
  async create(where, step, merger, site, formerName) {
    const source = await dataSourceOf(site, where || undefined);
    if (source.url.startsWith("pglite:") || (await source.ready()).family !== "postgres") {
      throw new Problem("CLUSTER_UNSUPPORTED", {
        message: `Shared groups need a PostgreSQL server, not ${source.url}.`,
        hint: "Without aggregationRepository they are kept in the journal.",
      });
    }
    const table = new InputTable(source, step, formerName);
    const reader = new InputReader(table, merger, site);
    // Now, since later transactions may hold every connection.
    site.ctx.afterChange(() => {
      if (!site.scope.closed) table.ready().catch(() => undefined);
    });
    site.need(cluster)().campaign(`aggregate ${step}`, site.scope, reader);
    return {
      add: inOrder(table),
      addInTransaction: (input, x) => table.insert([input], databaseFor(x, source)),
      remove: (ids) => reader.remove(ids),
    };
  },
};
