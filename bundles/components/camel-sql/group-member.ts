// One exchange's transaction, which runs inside its group's for as long as it can. See group-commit.ts.
import { Outage } from "caravanserai/internal";
import {
  isPlainInsert,
  snapshotOf,
  type Abortable,
  type DatabaseTransaction,
  type DataSource,
  type Queryable,
  type Result,
  type Row,
} from "caravanserai/jdbc";

export interface KeyStatements {
  /** Whether the key is new. */
  insert(database: Queryable, key: string): Promise<boolean>;
  /** Gives those that are new. */
  insertAll(database: Queryable, keys: readonly string[]): Promise<ReadonlySet<string>>;
  deleteAll(database: Queryable, keys: readonly string[]): Promise<unknown>;
}

interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface SharedStatement extends Statement {
  readonly member: GroupMember;
  answer(result: Result | Promise<Result>): void;
}

export interface Group {
  /** Resolves when its locks are gone. */
  readonly ended: Promise<unknown>;
  send(statement: SharedStatement): void;
  /** The member is ready to commit. */
  finish(member: GroupMember): void;
  /** Undoes the member's work. False once the commit has begun. */
  leave(member: GroupMember): boolean;
}

export class GroupMember implements DatabaseTransaction {
  readonly key: string;
  /** Whether the key is new. */
  readonly fresh: Promise<boolean>;
  readonly finalStatements: Statement[] = [];
  group: Group | undefined;
  readonly #source: DataSource;
  readonly #keys: KeyStatements;
  readonly #work: Abortable;
  readonly #report: (suitable: boolean) => void;
  /** What it would have to run again if it went alone, and what is waiting to run in the group. */
  readonly #done: Statement[] = [];
  readonly #waiting = new Set<SharedStatement>();
  #answerFresh!: (fresh: boolean | Promise<boolean>) => void;
  #answerCommit: ((outcome?: Promise<void>) => void) | undefined;
  #toldFresh = false;
  #rolledBack = false;
  /** All its statements so far could run in a group. */
  #suitable = true;
  #own: DatabaseTransaction | undefined;
  /** Resolves to its own transaction, once that has all that the group's had. */
  #caughtUp: Promise<DatabaseTransaction> | undefined;

  /** `report` is told at its commit whether it had only statements that a group can share. */
  constructor(
    source: DataSource,
    keys: KeyStatements,
    key: string,
    work: Abortable,
    report: (suitable: boolean) => void,
  ) {
    this.#report = report;
    this.#source = source;
    this.#keys = keys;
    this.key = key;
    this.#work = work;
    this.fresh = new Promise((resolve) => {
      this.#answerFresh = resolve;
    });
  }

  get alone(): boolean {
    return this.#caughtUp !== undefined;
  }

  keyInserted(): void {
    this.#toldFresh = true;
    this.#answerFresh(true);
  }

  groupCommitted(outage: unknown): void {
    this.#answerCommit!(outage === undefined ? undefined : Promise.reject(outage));
  }

  /** It catches up as soon as it can, so that its key is locked again before another container takes it. */
  goAlone(groupEnded?: Promise<unknown>): void {
    if (this.#caughtUp) return;
    this.group = undefined;
    this.#own = this.#source.begin(this.#work);
    const caughtUp = this.#catchUp(this.#own, groupEnded);
    this.#caughtUp = caughtUp;
    caughtUp.catch((error: unknown) => {
      if (!this.#toldFresh) this.#answerFresh(Promise.reject(error));
    });
    for (const { sql, parameters, answer } of this.#waiting) answer(caughtUp.then((own) => own.query(sql, parameters)));
    this.#answerCommit?.(this.#commitAlone());
  }

  async #catchUp(own: DatabaseTransaction, groupEnded: Promise<unknown> | undefined): Promise<DatabaseTransaction> {
    if (groupEnded) await groupEnded;
    const fresh = await this.#keys.insert(own, this.key);
    if (this.#toldFresh && !fresh) {
      // No fault of the message: it is given back, and is then found to be a duplicate.
      const cause = new Error("another container has stored a duplicate of it meanwhile");
      throw new Outage("The message", cause, undefined, { target: this.#source.url, trouble: "must be sent again" });
    }
    this.#answerFresh(fresh);
    this.#toldFresh = fresh;
    for (const { sql, parameters } of this.#done) await own.query(sql, parameters);
    return own;
  }

  /** Gives its own transaction. */
  #leave(): Promise<DatabaseTransaction> {
    const { group } = this;
    if (!group || group.leave(this)) this.goAlone(group?.ended);
    return this.#caughtUp ?? Promise.reject(new Error("The transaction has ended."));
  }

  /** Runs a statement only if the transaction goes on, which after a failure it seldom does. */
  async queryUnlessRolledBack(sql: string, parameters: readonly unknown[]): Promise<void> {
    this.#suitable = false;
    if (this.group) this.#done.push({ sql, parameters });
    else await this.query(sql, parameters);
  }

  query(sql: string, parameters: readonly unknown[] = []): Promise<Result> {
    const { group } = this;
    const snapshot = this.#suitable && isPlainInsert(sql, parameters) ? snapshotOf(parameters) : undefined;
    if (!snapshot) this.#suitable = false;
    if (!snapshot || !group || !this.#toldFresh || this.#answerCommit)
      return this.#leave().then((own) => own.query(sql, parameters));
    return new Promise((resolve) => {
      const statement: SharedStatement = {
        sql,
        parameters: snapshot,
        member: this,
        answer: (result) => {
          this.#waiting.delete(statement);
          if (!this.alone) this.#done.push(statement);
          resolve(result);
        },
      };
      this.#waiting.add(statement);
      group.send(statement);
    });
  }

  async batch(sql: string, rows: readonly (readonly unknown[])[]): Promise<Result> {
    this.#suitable = false;
    return (await this.#leave()).batch(sql, rows);
  }

  async *stream(sql: string, parameters?: readonly unknown[], size?: number): AsyncGenerator<Row[], void> {
    this.#suitable = false;
    yield* (await this.#leave()).stream(sql, parameters, size);
  }

  atCommit(sql: string, parameters: readonly unknown[]): void {
    this.finalStatements.push({ sql, parameters });
  }

  commit(): Promise<void> {
    const { group } = this;
    // A duplicate has skipped the steps, and says nothing about them.
    if (this.#toldFresh) this.#report(this.#suitable);
    if (!group || !this.#suitable || this.#waiting.size > 0 || !this.#toldFresh) return this.#commitAlone();
    return new Promise((resolve) => {
      this.#answerCommit = resolve;
      group.finish(this);
    });
  }

  async #commitAlone(): Promise<void> {
    try {
      const own = await this.#leave();
      for (const { sql, parameters } of this.finalStatements) own.atCommit(sql, parameters);
      await own.commit();
    } finally {
      await this.#own?.rollback();
    }
  }

  async rollback(): Promise<void> {
    if (this.#rolledBack) return;
    this.#rolledBack = true;
    // Its own transaction ends before it has caught up, so nothing runs again, and whatever still waits fails.
    this.#leave().catch(() => undefined);
    await this.#own?.rollback();
  }
}
