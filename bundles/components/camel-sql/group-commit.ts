// Exactly-once blocks that begin at the same moment share one database transaction, and so its round trips and its
// flush.
//
// Each statement still runs when its step does, so a failure shows at that step, and no step ever runs twice. Only
// plain INSERTs are shared: they read nothing, so they can be undone and run again unnoticed when a member has to
// leave.
import { Backoff, clock } from "caravanserai/internal";
import type { Abortable, DataSource } from "caravanserai/jdbc";
import { GroupMember, type KeyStatements } from "./group-member.ts";
import { SharedTransaction } from "./shared-transaction.ts";

const MAX_MEMBERS = 500;
/** After a group that its members were too slow or too different for, blocks run singly for a while. */
const AFTER_POOR_GROUP = { firstMs: 20, longestMs: 30_000 };

/** Gathers the blocks of one `idempotentConsumer` into groups. */
export class GroupCommit {
  readonly #source: DataSource;
  readonly #keys: KeyStatements;
  readonly #backoff = new Backoff(AFTER_POOR_GROUP);
  /** The last block that committed had only plain INSERTs, so the next is likely to. */
  #suitable = false;
  #singlyUntil = 0;
  #gathered: GroupMember[] = [];
  #starting = false;

  constructor(source: DataSource, keys: KeyStatements) {
    this.#source = source;
    this.#keys = keys;
  }

  /** A transaction whose first statement inserts the key. */
  begin(key: string, work: Abortable): GroupMember {
    const member = new GroupMember(this.#source, this.#keys, key, work, (suitable) => {
      this.#suitable = suitable;
    });
    if (!this.#suitable || clock.monotonic() < this.#singlyUntil) {
      member.goAlone();
      return member;
    }
    this.#gathered.push(member);
    if (!this.#starting) setImmediate(() => this.#startGroups());
    this.#starting = true;
    return member;
  }

  /** Those that come while one group's keys are inserted make the next group. */
  async #startGroups(): Promise<void> {
    while (this.#gathered.length > 0) {
      const byKey = new Map<string, GroupMember>();
      for (const member of this.#gathered.splice(0, MAX_MEMBERS)) {
        if (member.alone) continue;
        if (byKey.has(member.key)) member.goAlone();
        else byKey.set(member.key, member);
      }
      const members = [...byKey.values()];
      if (members.length < 2 || clock.monotonic() < this.#singlyUntil) {
        for (const member of members) member.goAlone();
        continue;
      }
      const group = new SharedTransaction(this.#source.begin(), this.#keys, members);
      void group.ended.then((wentWell) => this.#groupEnded(wentWell));
      await group.insertKeys();
    }
    this.#starting = false;
  }

  #groupEnded(wentWell: boolean): void {
    if (wentWell) this.#backoff.reset();
    else this.#singlyUntil = clock.monotonic() + this.#backoff.next();
  }
}
