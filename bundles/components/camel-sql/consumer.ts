import { clock, messageOf, type Timer } from "caravanserai/internal";
import { beginTransaction, isOutage, type Consumer, type Inlet, type Outcome } from "caravanserai/camel-core";
import type { DataSource, Row } from "caravanserai/jdbc";
import { Failures } from "./failures.ts";
import type { SqlEndpoint } from "./options.ts";
import { statementsOf } from "./polling.ts";
import { nameColumns } from "./results.ts";

export async function consume(endpoint: SqlEndpoint, inlet: Inlet, source: DataSource): Promise<Consumer> {
  const { options } = endpoint;
  const statements = await statementsOf(endpoint, inlet, source);
  const failures = new Failures(options.onConsume === undefined ? -1 : options.maximumRedeliveries);
  const topic = `rows of route ${inlet.routeId}`;
  let paused = true;
  let polls = 0;
  let lastProblem: string | undefined;
  let timer: Timer | undefined;
  let polling: Promise<void> | undefined;

  /** `settled` tells whether the rows are done with. */
  function route(rows: Row[], stop: () => void): { readonly routed: unknown; readonly settled: Promise<boolean> } {
    const x = inlet.createExchange();
    const body = statements.bodyOf(rows, !options.useIterator);
    x.unit.add({ commit: () => statements.consumed(x, rows) }, "acknowledge");
    if (options.transacted) beginTransaction(x);
    if (options.outputHeader === undefined) x.body = body;
    else x.headers.set(options.outputHeader, body);
    nameColumns(x, rows[0]);
    x.headers.set("CamelSqlRowCount", rows.length);

    async function settle({ status }: Outcome): Promise<boolean> {
      try {
        if (status === "done") return true;
        if (status !== "failed" || options.transacted || options.breakBatchOnConsumeFail) stop();
        if (status === "failed") await statements.failed(x, rows);
        if (status === "failed") for (const row of rows) failures.count(row);
      } catch (refusal) {
        if (isOutage(refusal) || options.breakBatchOnConsumeFail) stop();
        if (!isOutage(refusal)) for (const row of rows) failures.count(row);
        inlet.log.warn(
          "A row of route %s could not be marked, so it will come again: %s",
          inlet.routeId,
          messageOf(refusal),
        );
      }
      return false;
    }

    let routed: unknown;
    const settled = new Promise<boolean>((resolve) => {
      routed = inlet.run(x, (outcome) => settle(outcome).then(resolve));
    });
    return { routed, settled };
  }

  /** The next poll starts only when every row of this one is settled, since it would find the others again. */
  async function poll(): Promise<boolean> {
    const rows = await statements.select(inlet.createExchange(), options.maxMessagesPerPoll, (row) =>
      failures.wanted(row),
    );
    lastProblem = undefined;
    inlet.outage(lastProblem);
    failures.prune();
    const groups = options.useIterator ? rows.map((row) => [row]) : [rows].filter(({ length }) => length > 0);
    if (rows.length === 0 && options.routeEmptyResultSet) groups.push([]);
    const settling: Promise<boolean>[] = [];
    let stopped = false;
    for (const group of groups) {
      if (paused || stopped) break;
      const { routed, settled } = route(group, () => {
        stopped = true;
      });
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

  function report(error: unknown): boolean {
    if (messageOf(error) !== lastProblem) inlet.log.warn("Route %s cannot poll: %s", inlet.routeId, messageOf(error));
    lastProblem = messageOf(error);
    inlet.outage(lastProblem);
    return false;
  }

  const more = (): boolean => options.repeatCount === 0 || polls < options.repeatCount;
  function schedule(delay: number): void {
    timer?.cancel();
    if (paused || polling || !more()) return;
    timer = clock.after(delay, () => {
      polling = poll()
        .catch(report)
        .then((consumed) => {
          polls++;
          polling = undefined;
          schedule(consumed && options.greedy ? 0 : options.delay);
        });
    });
  }

  function pause(): void {
    paused = true;
    timer?.cancel();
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
