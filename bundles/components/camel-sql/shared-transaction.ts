// The database transaction of one group. See group-commit.ts.
import { clock, isOutage, type Timer } from "caravanserai/internal";
import type { Result, UndoableTransaction } from "caravanserai/jdbc";
import type { Group, GroupMember, KeyStatements, SharedStatement } from "./group-member.ts";

/** How long members that have finished, or have left, wait for the others. */
const NEIGHBOUR_WAIT_MS = 250;
/** A statement that takes longer is likely to wait for a lock that only one member needs. */
const STATEMENT_WAIT_MS = 1000;
const ONE_ROW: Result = { rows: [], count: 1 };

/** Runs of statements with the same text, in their order. */
function runsOf(statements: readonly SharedStatement[]): SharedStatement[][] {
  const runs: SharedStatement[][] = [];
  for (const statement of statements) {
    const last = runs.at(-1);
    if (last?.[0]!.sql === statement.sql) last.push(statement);
    else runs.push([statement]);
  }
  return runs;
}

export class SharedTransaction implements Group {
  /** Resolves when its locks are gone, to whether it ended without anybody having waited in vain. */
  readonly ended: Promise<boolean>;
  readonly #transaction: UndoableTransaction;
  readonly #keys: KeyStatements;
  readonly #members: Set<GroupMember>;
  readonly #ready = new Set<GroupMember>();
  #state: "open" | "committing" | "ended" = "open";
  #end!: (wentWell: boolean) => void;
  #wentWell = true;
  #queued: SharedStatement[] = [];
  #done: SharedStatement[] = [];
  /** The keys of members that have left, whose work is still in the transaction. */
  #abandonedKeys: string[] = [];
  #working = true;
  #neighbourWait: Timer | undefined;

  constructor(transaction: UndoableTransaction, keys: KeyStatements, members: readonly GroupMember[]) {
    this.#transaction = transaction;
    this.#keys = keys;
    this.#members = new Set(members);
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    for (const member of members) member.group = this;
  }

  /** Never rejects. */
  async insertKeys(): Promise<void> {
    const asked = [...this.#members];
    await this.#orBreakUp(async () => {
      const keys = asked.map(({ key }) => key);
      const inserted = await this.#keys.insertAll(this.#transaction, keys);
      if (this.#state !== "open") return;
      if (keys.filter((key) => inserted.has(key)).length !== inserted.size)
        throw new Error("The table spells its keys otherwise.");
      this.#transaction.mark();
      this.#abandonedKeys = this.#abandonedKeys.filter((key) => inserted.has(key));
      for (const member of this.#members) {
        if (inserted.has(member.key)) {
          member.keyInserted();
        } else {
          // It has no part in this transaction, and finds out by itself whether it is a duplicate.
          this.#members.delete(member);
          member.goAlone();
        }
      }
    });
    this.#working = false;
    this.#wake();
  }

  send(statement: SharedStatement): void {
    this.#queued.push(statement);
    this.#wake();
  }

  finish(member: GroupMember): void {
    this.#ready.add(member);
    this.#limitWait();
    this.#wake();
  }

  leave(member: GroupMember): boolean {
    if (this.#state !== "open" || !this.#members.delete(member)) return false;
    this.#ready.delete(member);
    this.#abandonedKeys.push(member.key);
    this.#limitWait();
    this.#wake();
    return true;
  }

  #evict(member: GroupMember): void {
    if (this.leave(member)) member.goAlone(this.ended);
  }

  #limitWait(): void {
    this.#neighbourWait ??= clock.after(NEIGHBOUR_WAIT_MS, () => {
      const slow = [...this.#members].filter((member) => !this.#ready.has(member));
      this.#wentWell &&= slow.length === 0;
      for (const member of slow) this.#evict(member);
    });
  }

  /** A turn later, so that all who are about to speak are heard together. */
  #wake(): void {
    if (this.#working) return;
    this.#working = true;
    setImmediate(() => this.#work());
  }

  async #work(): Promise<void> {
    while (this.#state === "open") {
      if (this.#members.size === 0) this.#rollBack();
      else if (this.#abandonedKeys.length > 0) await this.#orBreakUp(() => this.#undoAbandoned());
      else if (this.#queued.length > 0) await this.#orBreakUp(() => this.#sendQueued());
      else if (this.#ready.size === this.#members.size) await this.#commit();
      else break;
    }
    this.#working = false;
  }

  #ofMembers(statements: readonly SharedStatement[]): SharedStatement[] {
    return statements.filter(({ member }) => this.#members.has(member));
  }

  async #insert(run: readonly SharedStatement[]): Promise<void> {
    const rows = run.map(({ parameters }) => parameters);
    const { count } = await this.#transaction.batch(run[0]!.sql, rows);
    if (count !== run.length) throw new Error("A trigger or rule has changed the count of rows.");
  }

  /** The others' keys stay locked meanwhile, so no other container can take one. */
  async #undoAbandoned(): Promise<void> {
    const keys = this.#abandonedKeys;
    this.#abandonedKeys = [];
    this.#done = this.#ofMembers(this.#done);
    await this.#transaction.undoToMark();
    await this.#keys.deleteAll(this.#transaction, keys);
    this.#transaction.mark();
    for (const run of runsOf(this.#done)) await this.#insert(run);
  }

  async #sendQueued(): Promise<void> {
    const statements = this.#ofMembers(this.#queued);
    this.#queued = [];
    for (const run of runsOf(statements)) await this.#sendRun(run);
  }

  /**
   * A run that fails is halved until the statement at fault is found. Its cause may be a neighbour's row, so it tries
   * again alone.
   */
  async #sendRun(run: readonly SharedStatement[]): Promise<void> {
    try {
      await this.#insert(run);
    } catch (error) {
      if (!(error as { sqlState?: string }).sqlState?.match(/^(?:2|42|54|P0)/)) throw error;
      if (run.length === 1) return this.#evict(run[0]!.member);
      await this.#sendRun(run.slice(0, run.length >> 1));
      return this.#sendRun(run.slice(run.length >> 1));
    }
    if (this.#state !== "open") return;
    for (const statement of this.#ofMembers(run)) {
      this.#done.push(statement);
      statement.answer(ONE_ROW);
    }
  }

  async #commit(): Promise<void> {
    this.#neighbourWait?.cancel();
    this.#state = "committing";
    let outage: unknown;
    try {
      for (const { finalStatements } of this.#members)
        for (const { sql, parameters } of finalStatements) this.#transaction.atCommit(sql, parameters);
      await this.#transaction.commit();
    } catch (error) {
      this.#state = "open";
      // After an outage nobody knows whether it committed. The messages come again, and their keys tell.
      if (!isOutage(error)) return this.#breakUp();
      outage = error;
    }
    this.#state = "ended";
    this.#end(this.#wentWell && outage === undefined);
    for (const member of this.#members) member.groupCommitted(outage);
  }

  #rollBack(): void {
    this.#state = "ended";
    this.#neighbourWait?.cancel();
    const end = (): void => this.#end(this.#wentWell);
    this.#transaction.rollback().then(end, end);
  }

  /** For trouble that is no one member's: all run again singly. */
  #breakUp(): void {
    if (this.#state !== "open") return;
    this.#wentWell = false;
    this.#rollBack();
    for (const member of this.#members) member.goAlone(this.ended);
  }

  async #orBreakUp(work: () => Promise<void>): Promise<void> {
    const patience = clock.after(STATEMENT_WAIT_MS, () => this.#breakUp());
    await work().catch(() => this.#breakUp());
    patience.cancel();
  }
}
