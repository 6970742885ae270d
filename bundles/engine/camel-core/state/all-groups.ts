import { Problem } from "caravanserai";
import type { ParkedContent, ParkedItem, ParkedSource } from "caravanserai/delivery";
import type { GroupInfo } from "../spi/admin.ts";
import { OPEN, PARKED } from "./group-table.ts";
import type { Groups } from "./groups.ts";
import { decodeMessage } from "./stored-message.ts";

/** Of each step's open groups, and as many of its complete ones. */
const MOST_LISTED = 10_000;

/** The groups of every `aggregate`, by the name of its state, and the parked ones' part in the parked list. */
export class AllGroups implements ParkedSource {
  readonly kind = "group";
  readonly ofThisProcess = true;
  readonly byName = new Map<string, Groups>();

  /** Those of running steps. */
  describe(): GroupInfo[] {
    const running = [...this.byName.values()].filter(({ owner }) => owner.resolve);
    return running.flatMap((groups) => {
      const complete = groups.table.rows((state) => state !== OPEN, MOST_LISTED);
      const open = groups.table.rows((state) => state === OPEN, MOST_LISTED);
      return [...complete, ...open].map((row) => groups.describe(row));
    });
  }

  async resolve(action: "replay" | "purge", id: string): Promise<void> {
    const found = this.#find(id);
    if (!found) return;
    const { resolve, routeId } = found.groups.owner;
    if (resolve) return resolve(action, found.row);
    const message = `The route ${routeId} of group ${id} is not running.`;
    throw new Problem("ROUTE_UNKNOWN", { message, hint: "Start its bundle, which tries its groups again." });
  }

  /** What is in the journal stays there. */
  forget(bundleId: number): void {
    for (const [name, { owner }] of this.byName) if (owner.bundleId === bundleId) this.byName.delete(name);
  }

  *list(): Iterable<ParkedItem> {
    for (const groups of this.byName.values()) {
      const { table } = groups;
      for (const row of table.rows((state) => state === PARKED)) {
        if (table.state[row] !== PARKED) continue;
        const { id, key, stepId, routeId, error = "", tries } = groups.describe(row);
        yield { id, name: key, origin: stepId, route: routeId, cause: error, tries, parkedAt: table.lastAt[row]! };
      }
    }
  }

  /** The bodies of its messages. */
  content(id: string): ParkedContent | undefined {
    const found = this.#find(id);
    if (!found) return undefined;
    const { groups, row } = found;
    if (!groups.journal) return { body: groups.get(row).result?.body };
    const inputs = groups.journal.of(Number(id), groups.table.nextIndex[row]!);
    return { body: Array.from(inputs, ({ message }) => decodeMessage(message).body) };
  }

  async replay(ids: readonly string[]): Promise<void> {
    for (const id of ids) await this.resolve("replay", id);
  }

  async discard(ids: readonly string[]): Promise<void> {
    await Promise.all(ids.map((id) => this.resolve("purge", id)));
  }

  #find(id: string): { readonly groups: Groups; readonly row: number } | undefined {
    for (const groups of this.byName.values()) {
      const row = groups.table.findId(Number(id));
      if (row !== undefined) return { groups, row };
    }
    return undefined;
  }
}
