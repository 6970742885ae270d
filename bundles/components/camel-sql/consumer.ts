// The table poller. Pacing, retries and parking are those of every polled source.
import { createHash } from "node:crypto";
import type { Values } from "caravanserai";
import {
  beginTransaction,
  intervalSchedule,
  PolledMessages,
  pollingSource,
  type Consumer,
  type Delivery,
  type Inlet,
  type PolledMessage,
  type Round,
  type RouteTransaction,
} from "caravanserai/camel-core";
import { outcomeOf } from "caravanserai/delivery";
import { clock, isOutage } from "caravanserai/internal";
import type { DataSource, Row } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { ClaimedRows } from "./claims.ts";
import type { SqlEndpoint, SqlOptions } from "./options.ts";
import type { TABLE_POLL_OPTIONS } from "./poll-options.ts";
import { statementsOf, type PollingStatements } from "./polling.ts";
import { nameColumns, nameOf } from "./results.ts";

type PollingOptions = Values<typeof TABLE_POLL_OPTIONS> &
  Partial<
    Pick<SqlOptions, "useIterator" | "routeEmptyResultSet" | "breakBatchOnConsumeFail" | "outputHeader" | "transacted">
  > & {
    /** All rows of a poll are one unit of work. It is for a table that has `take`. */
    readonly wholePoll?: boolean;
  };

/** What the poller asks of a component. */
export interface PolledTable
  extends
    Pick<PollingStatements, "select" | "consumed">,
    Partial<Pick<PollingStatements, "bodyOf" | "failed" | "batchComplete">> {
  readonly origin: string;
  /** For a statement that changes the rows that it gives. */
  readonly claiming?: { readonly rows: ClaimedRows; readonly bind: PollingStatements["bind"] } | undefined;
  /** Sets the component's headers. */
  describe?(x: Exchange, rows: readonly Row[]): void;
  /** Runs in the message's transaction, before its route. False passes the rows over. A failure is the message's. */
  take?(x: Exchange, rows: readonly Row[]): Promise<boolean>;
  /** For a whole poll, before its rows are taken one by one. */
  lockAll?(x: Exchange, rows: readonly Row[]): Promise<void>;
  /** The route changes its rows in memory. Those changes are written before any send leaves, since they may be refused. */
  readonly writesLate?: boolean;
}

interface Found {
  readonly key: string;
  readonly row: Row;
}

interface Prepared {
  readonly x: Exchange;
  readonly message: PolledMessage;
  readonly transaction: RouteTransaction | undefined;
  readonly isCommitting: () => boolean;
}

function placeInBatch(x: Exchange, index: number, size: number): void {
  x.properties
    .set("CamelBatchIndex", index)
    .set("CamelBatchSize", size)
    .set("CamelBatchComplete", index === size - 1);
}

function withBigInts(_column: string, value: unknown): unknown {
  return typeof value === "bigint" ? String(value) : value;
}

/** A row is known by its content, so one that is changed counts as new. Equal rows of one poll are numbered. */
function rowKeys(): (row: Row) => string {
  const counts = new Map<string, number>();
  return (row) => {
    const hash = createHash("sha256").update(JSON.stringify(row, withBigInts)).digest("base64url");
    const count = counts.get(hash) ?? 0;
    counts.set(hash, count + 1);
    return `${hash} ${count}`;
  };
}

class TablePoller {
  readonly #inlet: Inlet;
  readonly #options: PollingOptions;
  readonly #table: PolledTable;
  readonly #messages: PolledMessages;
  /** A failure has ended the present poll. */
  #stopped = false;

  constructor(inlet: Inlet, options: PollingOptions, table: PolledTable, messages: PolledMessages) {
    this.#inlet = inlet;
    this.#options = options;
    this.#table = table;
    this.#messages = messages;
  }

  /** It ends only when every row of this poll is settled, since the next would find the others again. */
  async poll(round: Round): Promise<boolean> {
    const { useIterator = true, routeEmptyResultSet, breakBatchOnConsumeFail } = this.#options;
    const { claiming } = this.#table;
    const found = await (claiming ? this.#claim(round, claiming) : this.#select(round));
    if (this.#options.wholePoll) return found.length > 0 && this.#routeTogether(round, found);
    const groups = useIterator ? found.map((one) => [one]) : [found].filter(({ length }) => length > 0);
    if (found.length === 0 && routeEmptyResultSet) groups.push([]);
    const endings: Delivery["ended"][] = [];
    this.#stopped = false;
    for (const [index, group] of groups.entries()) {
      if (round.signal.aborted || this.#stopped) break;
      const prepared = this.#messageOf(group);
      const { x, message } = prepared;
      if (this.#table.take && !(await this.#take(round, group, prepared))) continue;
      placeInBatch(x, index, groups.length);
      const { routed, ended } = round.deliver(x, message);
      endings.push(ended);
      await routed;
      if (breakBatchOnConsumeFail || prepared.isCommitting()) await ended;
    }
    const outcomes = await Promise.all(endings);
    if (found.length === 0 || endings.length === 0 || round.signal.aborted || this.#stopped) return false;
    await this.#table.batchComplete?.(this.#inlet.createExchange());
    return outcomes.every(({ status }) => status === "done");
  }

  /** One failure undoes all. The row that keeps causing it is parked, so that the others can pass. */
  async #routeTogether(round: Round, found: readonly Found[]): Promise<boolean> {
    const table = this.#table;
    const x = this.#inlet.createExchange();
    beginTransaction(x);
    let routed = 0;
    let current: Found | undefined;
    async function* parts(): AsyncGenerator<Exchange> {
      const rows = found.map(({ row }) => row);
      await table.lockAll?.(x, rows);
      for (const [index, one] of found.entries()) {
        if (round.signal.aborted) break;
        current = one;
        const part = x.copy();
        if (!(await table.take!(part, [one.row]))) continue;
        placeInBatch(part, index, found.length);
        yield part;
        await table.consumed(part, [one.row]);
        routed++;
      }
      current = undefined;
    }
    const { ended } = round.deliver(x, {
      key: found[0]!.key,
      name: `The poll that begins with ${nameOf(found[0]!.row)}`,
      parts: parts(),
      acknowledge: () => undefined,
      park: async (cause, tries) => this.#park(current ? [current] : found, cause, tries),
    });
    return (await ended).status === "done" && routed > 0;
  }

  #park(group: readonly Found[], cause: string, tries: number): true {
    for (const { key, row } of group)
      this.#messages.record(key, { name: nameOf(row), cause, tries, parkedAt: clock.now(), content: { body: row } });
    const { log } = this.#inlet;
    if (group.length === 1) log.error("%s is parked, and parked:list shows it: %s", nameOf(group[0]!.row), cause);
    if (group.length > 1) log.error("%d rows are parked, and parked:list shows them: %s", group.length, cause);
    return true;
  }

  async #select(round: Round): Promise<Found[]> {
    const { maxMessagesPerPoll } = this.#options;
    const keyOf = rowKeys();
    const found: Found[] = [];
    for await (const rows of this.#table.select(this.#inlet.createExchange(), maxMessagesPerPoll)) {
      for (const row of rows) {
        const key = keyOf(row);
        if (!round.wants(key)) continue;
        if (found.length === maxMessagesPerPoll && maxMessagesPerPoll > 0) return found;
        found.push({ key, row });
      }
    }
    round.sawAll();
    return found;
  }

  /** Rows that were claimed before go first, and only then are more claimed. */
  async #claim(round: Round, { rows: claimed, bind }: NonNullable<PolledTable["claiming"]>): Promise<Found[]> {
    const { maxMessagesPerPoll } = this.#options;
    const wanted = (): string[] => [...claimed.keys()].filter((key) => round.wants(key));
    let keys = wanted();
    if (keys.length === 0) {
      await claimed.claim(bind(this.#inlet.createExchange()));
      keys = wanted();
    }
    round.sawAll();
    return keys
      .slice(0, maxMessagesPerPoll > 0 ? maxMessagesPerPoll : undefined)
      .map((key) => ({ key, row: claimed.get(key) }));
  }

  async #take(round: Round, group: readonly Found[], { x, message, transaction }: Prepared): Promise<boolean> {
    try {
      const rows = group.map(({ row }) => row);
      if ((await this.#table.take!(x, rows)) && !round.signal.aborted) return true;
      await transaction?.rollback(undefined);
    } catch (error) {
      await transaction?.rollback(error);
      if (isOutage(error)) throw error;
      await this.#messages.settle(message, outcomeOf(error));
    }
    return false;
  }

  #messageOf(group: readonly Found[]): Prepared {
    const { useIterator = true, outputHeader, transacted, breakBatchOnConsumeFail } = this.#options;
    const table = this.#table;
    const rows = group.map(({ row }) => row);
    const x = this.#inlet.createExchange();
    const body = table.bodyOf?.(rows, !useIterator) ?? null;
    if (outputHeader === undefined) x.body = body;
    else x.headers.set(outputHeader, body);
    table.describe?.(x, rows);
    let marking = false;
    const mark = (): Promise<void> => {
      marking = true;
      return table.consumed(x, rows);
    };
    // The mark comes first, so that it is the last statement of the transaction that commits after it.
    x.unit.add({ commit: () => marking || mark() }, "acknowledge");
    const transaction = transacted ? beginTransaction(x) : undefined;
    // The next row waits for a commit that has begun, or it would not see this row's changes and overwrite them.
    let committing = false;
    const beginCommit = (): Promise<void> | undefined => {
      committing = true;
      // Outside its transaction the mark would be final at once.
      return table.writesLate && transaction?.open ? mark() : undefined;
    };
    if (transaction) x.unit.add({ commit: beginCommit }, "flush");
    const giveBack: PolledMessage["giveBack"] = async ({ status }) => {
      if (status !== "failed" || transacted || (marking && breakBatchOnConsumeFail)) this.#stopped = true;
      if (status === "failed" && (transacted || !marking)) await table.failed?.(x, rows);
    };
    const parkEach: PolledMessage["park"] = async (cause, tries) => {
      await giveBack({ status: "failed" });
      return this.#park(group, cause, tries);
    };
    const message: PolledMessage = {
      // The tries of a list are counted under its first row.
      key: group[0]?.key ?? "",
      name: nameOf(rows[0]),
      content: () => rows[0],
      acknowledge: () => table.claiming?.rows.remove(group.map(({ key }) => key)),
      giveBack,
      park: group.length === 1 ? undefined : parkEach,
    };
    return { x, message, transaction, isCommitting: () => committing };
  }
}

export function pollTable(inlet: Inlet, options: PollingOptions, table: PolledTable): Consumer {
  // A row that failed is tried again by the next poll.
  const retry = { maximum: options.maximumRedeliveries, delay: () => 0 };
  const polled = { kind: "row", origin: table.origin, retry };
  const messages = new PolledMessages(inlet, polled);
  const poller = new TablePoller(inlet, options, table, messages);
  return pollingSource(inlet, {
    ...polled,
    messages,
    schedule: intervalSchedule(options.initialDelay, options.delay, false),
    repeatCount: options.repeatCount,
    greedy: options.greedy,
    poll: (round) => poller.poll(round),
  });
}

export async function consume(endpoint: SqlEndpoint, inlet: Inlet, source: DataSource): Promise<Consumer> {
  const statements = await statementsOf(endpoint, inlet, source);
  return pollTable(inlet, endpoint.options, {
    ...statements,
    origin: `sql:${statements.label}`,
    claiming: statements.claims ? { rows: new ClaimedRows(source, inlet), bind: (x) => statements.bind(x) } : undefined,
    describe(x, rows) {
      nameColumns(x, rows[0]);
      x.headers.set("CamelSqlRowCount", rows.length);
    },
  });
}
