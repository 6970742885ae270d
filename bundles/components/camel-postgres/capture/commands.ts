import { command, Problem, text, type BundleContext, type Command } from "caravanserai";
import { findDataSource, quoteName, type DataSources } from "caravanserai/jdbc";
import {
  checkSlotName,
  dropSlotStatement,
  lockSlot,
  PUBLICATION_COMMENT,
  recordKey,
  slotRecords,
  snapshotMark,
} from "./slots.ts";

const SLOTS = `select slot_name as slot,
    case when wal_status = 'lost' then 'lost' when active then 'streaming'
      when exists (select from pg_replication_slots mark where mark.slot_name = s.slot_name || '${snapshotMark("")}')
      then 'snapshot' else 'unread' end as state,
    pg_size_pretty(pg_current_wal_lsn() - confirmed_flush_lsn) as behind,
    pg_size_pretty(pg_current_wal_lsn() - restart_lsn) as "log kept"
  from pg_replication_slots s where database = current_database() order by 1`;
const IS_OURS = "select from pg_publication where pubname = ? and obj_description(oid, 'pg_publication') = ?";

export function slotCommands(ctx: BundleContext, sources: DataSources): Command[] {
  const dataSource = text({
    doc: "A data source's name.",
    required: true,
    complete: () => sources.list().map(({ name }) => name),
  });
  return [
    command({
      name: "pgcdc:slot-list",
      summary: "Lists a database's replication slots, and how much log each makes the server keep.",
      role: "viewer",
      arguments: { dataSource },
      run: async (values) => (await (await findDataSource(sources, values.dataSource)).query(SLOTS)).rows,
    }),
    command({
      name: "pgcdc:slot-drop",
      summary: "Drops a slot with the changes that it keeps. A route that reads it later starts anew.",
      arguments: { dataSource, slot: text({ doc: "The slot.", required: true }) },
      async run({ dataSource: name, slot }) {
        checkSlotName(slot);
        const source = await findDataSource(sources, name);
        const records = slotRecords(ctx);
        await source.transaction(async (transaction) => {
          if (!(await lockSlot(transaction, slot, "transaction")))
            throw new Problem("SLOT_IN_USE", { message: `A route reads the slot ${slot}.`, hint: "Stop it first." });
          const { count } = await transaction.query(dropSlotStatement(slot));
          await transaction.query(dropSlotStatement(snapshotMark(slot)));
          const isOurs = (await transaction.query(IS_OURS, [slot, PUBLICATION_COMMENT])).count > 0;
          if (isOurs) await transaction.query(`drop publication ${quoteName(slot)}`);
          if (!records.map.delete(recordKey(source, slot)) && count === 0 && !isOurs)
            throw new Problem("REFERENCE_MISSING", {
              message: `There is no slot ${slot}.`,
              hint: `pgcdc:slot-list ${name} shows those that there are.`,
            });
        });
        await records.flushed();
      },
    }),
  ];
}
