// Group commit: plain inserts that different callers make in one turn of the event loop become one statement and one
// flush.
import { isOutage } from "caravanserai/internal";
import type { Abortable, Result } from "./api.ts";
import { MAX_BYTES_A_STATEMENT, MAX_PARAMETERS, MAX_ROWS_A_STATEMENT, weightOf } from "./batches.ts";
import type { Pool } from "./pool.ts";
import { abortError, type PooledConnection } from "./pooled-connection.ts";
import type { PlainInsert } from "./sql-text.ts";

/** A larger group that fails is first tried in parts of this size, so that one bad row does not slow hundreds. */
const MOST_SINGLY = 64;

interface Member {
  readonly row: string;
  readonly parameters: readonly unknown[];
  readonly work: Abortable | undefined;
  readonly resolve: (result: Result | Promise<Result>) => void;
}

class Group implements Abortable {
  readonly members: Member[];
  parameters = 0;
  weight = 0;

  constructor(members: Member[] = []) {
    this.members = members;
  }

  /** Cancelling the statement stores none of its rows, and then those that are still wanted are tried alone. */
  get aborted(): boolean {
    return this.members.some(({ work }) => work?.aborted);
  }

  get full(): boolean {
    return (
      this.members.length >= MAX_ROWS_A_STATEMENT ||
      this.parameters >= MAX_PARAMETERS ||
      this.weight >= MAX_BYTES_A_STATEMENT
    );
  }
}

export class JoinedInserts {
  readonly #pool: Pool;
  readonly #open = new Map<string, Group>();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  insert({ head, row }: PlainInsert, parameters: readonly unknown[], work: Abortable | undefined): Promise<Result> {
    const known = this.#open.get(head);
    const group = known && !known.full ? known : this.#start(head);
    group.weight += row.length + weightOf(parameters);
    group.parameters += parameters.length;
    const answer = new Promise<Result>((resolve) => group.members.push({ row, parameters, work, resolve }));
    work?.joinedInsert?.(answer);
    return answer;
  }

  #start(head: string): Group {
    const group = new Group();
    this.#open.set(head, group);
    setImmediate(() => this.#dispatch(head, group));
    return group;
  }

  /** Others may join the group until a connection is free. */
  #dispatch(head: string, group: Group): void {
    const close = (): void => {
      if (this.#open.get(head) === group) this.#open.delete(head);
    };
    this.#pool
      .use((pooled) => {
        close();
        return this.#send(pooled, head, group);
      })
      .catch((error: unknown) => {
        close();
        const failure = Promise.reject(error);
        for (const { resolve } of group.members) resolve(failure);
      });
  }

  async #send(pooled: PooledConnection, head: string, group: Group): Promise<void> {
    const { members } = group;
    if (members.length === 1 || group.aborted) return this.#sendSingly(pooled, head, members);
    const parameters: unknown[] = [];
    for (const member of members) for (const value of member.parameters) parameters.push(value);
    const rows = members.map(({ row }) => row);
    const shape = rows.every((row) => row === rows[0]) ? { head, row: rows[0]!, count: rows.length } : undefined;
    try {
      pooled.work = group;
      const { count } = await pooled.run(`${head} ${rows.join(",")}`, parameters, shape);
      for (const { resolve } of members) resolve({ rows: [], count: Math.min(count, 1) });
    } catch (error) {
      if (isOutage(error)) throw error;
      // Nothing was stored, so each is tried alone and only those at fault fail.
      if (members.length <= MOST_SINGLY) return this.#sendSingly(pooled, head, members);
      for (let first = 0; first < members.length; first += MOST_SINGLY)
        await this.#send(pooled, head, new Group(members.slice(first, first + MOST_SINGLY)));
    }
  }

  async #sendSingly(pooled: PooledConnection, head: string, members: readonly Member[]): Promise<void> {
    for (const { row, parameters, work, resolve } of members) {
      pooled.work = work;
      const result = work?.aborted ? Promise.reject(abortError()) : pooled.run(`${head} ${row}`, parameters);
      resolve(result);
      await result.catch(() => undefined);
    }
  }
}
