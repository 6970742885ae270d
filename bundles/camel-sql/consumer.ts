import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "caravanserai";
import { beginTransaction, isOutage, javaError, toText, type Consumer, type Inlet, type Outcome, type Poller, type RunningSite } from "caravanserai/camel-core";
import type { DataSource, Row } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { mainStatement, statementOf, type SqlEndpoint } from "./options.ts";
import { outputOf, rowMapper } from "./rows.ts";
import type { Statement } from "./statement.ts";
import { databaseFor } from "./transactions.ts";

/** The statements of a consumer. */
async function statementsOf(endpoint: SqlEndpoint, site: RunningSite, source: DataSource) {
  const { options } = endpoint;
  const optional = (written: string | undefined): Statement | undefined => (written === undefined ? undefined : statementOf(written, site, options));
  const [query, map] = [mainStatement(endpoint, site), await rowMapper(site, options)];
  const [onConsume, onFailed, onBatch] = [options.onConsume, options.onConsumeFailed, options.onConsumeBatchComplete].map(optional);

  async function mark(statement: Statement | undefined, x: Exchange, rows: readonly Row[]): Promise<void> {
    for (const row of statement ? rows : []) {
      const { count } = await databaseFor(x, source).query(...statement!.bind(x, row, options.separator));
      if (options.expectedUpdateCount < 0 || count === options.expectedUpdateCount) continue;
      throw javaError("java.sql.SQLException", `Marking a consumed row changed ${count} rows, not ${options.expectedUpdateCount}.`);
    }
  }

  return {
    /** Reads no further than it must to find `most` wanted rows. */
    async select(x: Exchange, most: number, wanted: (row: Row) => boolean = () => true): Promise<Row[]> {
      const [sql, parameters] = query.bind(x, null, options.separator);
      if (most <= 0) return (await source.query(sql, parameters)).rows.filter(wanted);
      const found: Row[] = [];
      for await (const rows of source.stream(sql, parameters, Math.max(most, 100))) if (found.push(...rows.filter(wanted)) >= most) break;
      return found.slice(0, most);
    },
    bodyOf: (rows: Row[], whole: boolean): unknown => {
      const columns = Object.keys(rows[0] ?? {});
      // The route may change its body, and the row is needed afterwards.
      const body = outputOf({ rows: rows.map((row) => ({ ...row })), columns, count: rows.length }, options, map);
      return whole || options.outputType === "SelectOne" ? body : (body as unknown[])[0];
    },
    consumed: (x: Exchange, rows: readonly Row[]) => mark(onConsume, x, rows),
    failed: (x: Exchange, rows: readonly Row[]) => mark(onFailed, x, rows),
    batchComplete: async (x: Exchange) => onBatch && source.query(...onBatch.bind(x, null, options.separator)),
  };
}

/** Counts the failures of rows that stay in the table, so that a bad one is not tried for ever. A row that is changed counts as new. */
class Failures {
  readonly #counts = new Map<string, number>();
  #seen = new Set<string>();

  constructor(readonly allowed: number) {}

  get setAside(): number {
    return [...this.#counts.values()].filter((count) => count > this.allowed).length;
  }

  #keyOf(row: Row): string {
    const cell = (_name: string, value: unknown): unknown => (typeof value === "bigint" ? toText(value) : value);
    return createHash("sha256").update(JSON.stringify(row, cell)).digest("base64");
  }

  count(row: Row): void {
    const key = this.#keyOf(row);
    this.#seen.add(key);
    if (this.allowed >= 0) this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
  }

  wanted(row: Row): boolean {
    if (this.#counts.size === 0) return true;
    const key = this.#keyOf(row);
    this.#seen.add(key);
    return (this.#counts.get(key) ?? 0) <= this.allowed;
  }

  /** Forgets the rows that the last poll no longer found. */
  prune(): void {
    for (const key of this.#counts.keys()) if (!this.#seen.has(key)) this.#counts.delete(key);
    this.#seen = new Set();
  }
}

export async function consume(endpoint: SqlEndpoint, inlet: Inlet, source: DataSource): Promise<Consumer> {
  const { options } = endpoint;
  const statements = await statementsOf(endpoint, inlet, source);
  const failures = new Failures(options.onConsume === undefined ? -1 : options.maximumRedeliveries);
  const topic = `rows of route ${inlet.routeId}`;
  let paused = true;
  let polls = 0;
  let timer: NodeJS.Timeout | undefined;
  let polling: Promise<void> | undefined;

  /** Resolves with whether the rows are done with. */
  function route(rows: Row[], stop: () => void): { readonly routed: unknown; readonly settled: Promise<boolean> } {
    const x = inlet.createExchange();
    const body = statements.bodyOf(rows, !options.useIterator);
    const transaction = options.transacted ? beginTransaction(x) : undefined;
    if (options.outputHeader === undefined) x.body = body;
    else x.headers.set(options.outputHeader, body);
    x.headers.set("CamelSqlRowCount", rows.length);

    async function settle({ status, error }: Outcome): Promise<boolean> {
      try {
        if (status === "done") {
          await statements.consumed(x, rows);
          await transaction?.commit();
          return true;
        }
        if (status !== "failed" || options.transacted) stop();
        await transaction?.rollback(error);
        if (status === "failed") await statements.failed(x, rows);
        if (status === "failed") for (const row of rows) failures.count(row);
      } catch (refusal) {
        await transaction?.rollback(refusal);
        if (isOutage(refusal) || options.breakBatchOnConsumeFail) stop();
        if (!isOutage(refusal)) for (const row of rows) failures.count(row);
        inlet.log.warn("A row of route %s could not be marked, so it will come again: %s", inlet.routeId, messageOf(refusal));
      }
      return false;
    }

    let routed: unknown;
    const settled = new Promise<boolean>((resolve) => (routed = inlet.run(x, (outcome) => settle(outcome).then(resolve))));
    return { routed, settled };
  }

  /** The next poll starts only when every row of this one is settled, since it would find the others again. */
  async function poll(): Promise<boolean> {
    const rows = await statements.select(inlet.createExchange(), options.maxMessagesPerPoll, (row) => failures.wanted(row));
    inlet.outage(undefined);
    failures.prune();
    const groups = rows.length === 0 ? (options.routeEmptyResultSet ? [[]] : []) : options.useIterator ? rows.map((row) => [row]) : [rows];
    const settling: Promise<boolean>[] = [];
    let stopped = false;
    for (const group of groups) {
      if (paused || stopped) break;
      const { routed, settled } = route(group, () => (stopped = true));
      settling.push(settled);
      await routed;
      if (options.breakBatchOnConsumeFail) await settled;
    }
    const outcomes = await Promise.all(settling);
    if (rows.length > 0 && !paused && !stopped) await statements.batchComplete(inlet.createExchange());
    const { setAside } = failures;
    const note = `${setAside} of its rows kept failing, and are skipped until they change or the route restarts.`;
    inlet.ctx.setCondition(topic, setAside > 0 ? note : undefined, "note");
    return rows.length > 0 && outcomes.every(Boolean);
  }

  let lastProblem: string | undefined;
  function report(error: unknown): boolean {
    if (messageOf(error) !== lastProblem) inlet.log.warn("Route %s cannot poll: %s", inlet.routeId, messageOf(error));
    inlet.outage((lastProblem = messageOf(error)));
    return false;
  }

  const more = (): boolean => options.repeatCount === 0 || polls < options.repeatCount;
  function schedule(delay: number): void {
    clearTimeout(timer);
    if (paused || polling || !more()) return;
    timer = setTimeout(() => {
      polling = poll().catch(report).then((consumed) => {
        polls++;
        polling = undefined;
        schedule(consumed && options.greedy ? 0 : options.delay);
      });
    }, delay);
  }

  function pause(): void {
    paused = true;
    clearTimeout(timer);
  }

  inlet.scope.own("polling", () => {
    pause();
    inlet.ctx.setCondition(topic, undefined);
  });
  return {
    redelivers: true,
    pause,
    resume() {
      paused = false;
      schedule(polls === 0 ? options.initialDelay : 0);
    },
    drain: () => polling,
    busy: () => polling !== undefined || polls === 0 || (options.repeatCount > 0 && more()),
  };
}

/** For `pollEnrich`: the first row, or all with `useIterator=false`. They are marked when the exchange's unit of work ends. */
export async function poller(endpoint: SqlEndpoint, site: RunningSite, source: DataSource): Promise<Poller> {
  const { useIterator, delay, maxMessagesPerPoll } = endpoint.options;
  const statements = await statementsOf(endpoint, site, source);
  return async (into, timeoutMs, signal) => {
    const deadline = timeoutMs < 0 ? Infinity : Date.now() + timeoutMs;
    while (!signal.aborted) {
      const rows = await statements.select(into, useIterator ? 1 : maxMessagesPerPoll);
      if (rows.length > 0) {
        const x = site.createExchange(statements.bodyOf(rows, !useIterator));
        into.unit.addLast({ commit: () => statements.consumed(x, rows), rollback: (error) => !isOutage(error) && !into.unit.aborted && statements.failed(x, rows) });
        return x;
      }
      if (Date.now() >= deadline) break;
      await sleep(Math.min(delay, deadline - Date.now()), undefined, { signal }).catch(() => undefined);
    }
    return undefined;
  };
}
