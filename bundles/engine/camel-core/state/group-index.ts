// Finds the groups that an earlier process, or a repository of the user's own, has stored.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { clock } from "caravanserai/internal";
import type { StoredInput } from "./aggregations.ts";
import { OPEN } from "./group-table.ts";
import type { Groups } from "./groups.ts";

const INPUTS_BETWEEN_YIELDS = 4096;

/**
 * Gives each stored group its row. Unless they can be read back from the journal, they are loaded too, but not merged.
 */
export async function indexGroups(groups: Groups, inputs: Iterable<StoredInput>): Promise<void> {
  const { table } = groups;
  const completeRows = new Map<number, number>();
  const complete = (row: number, reason: string): void => {
    table.complete(row, reason);
    completeRows.set(table.id[row]!, row);
  };
  const addRow = (id: number, key: string): number => {
    const other = groups.findOpen(key);
    const row = groups.journal
      ? table.add(id, key)
      : Object.assign(groups.open(id, key), { stale: true, written: true }).row;
    // Only one group of a key is open. The older has completed without a message, and was not sent.
    if (other !== undefined) complete(table.id[other]! < id ? other : row, "timeout");
    return row;
  };
  let count = 0;
  for (const { group, key, index, at = clock.now(), completedBy } of inputs) {
    const id = Number(group);
    const row =
      completeRows.get(id) ?? table.findOpen(key, (candidate) => table.id[candidate] === id) ?? addRow(id, key);
    table.size[row]!++;
    table.nextIndex[row] = Math.max(table.nextIndex[row]!, index + 1);
    table.lastAt[row] = Math.max(table.lastAt[row]!, at);
    if (completedBy !== undefined && table.state[row] === OPEN) complete(row, completedBy);
    if (++count % INPUTS_BETWEEN_YIELDS === 0) await yieldToEventLoop();
  }
}

/** Each group's messages in order, the oldest group first. */
export function byGroup(inputs: Iterable<StoredInput>): StoredInput[][] {
  const sorted = [...inputs].sort(
    (first, second) => Number(first.group) - Number(second.group) || first.index - second.index,
  );
  const groups: StoredInput[][] = [];
  for (const input of sorted) {
    if (groups.at(-1)?.[0]!.group === input.group) groups.at(-1)!.push(input);
    else groups.push([input]);
  }
  return groups;
}
