import { duration, flag, integer, text, type Values } from "caravanserai";
import { beanProcessor } from "../beans/invoke.ts";
import { STRATEGY_OPTIONS, strategyOf, useLatest, type Strategy } from "../beans/strategies.ts";
import { ProducerCache } from "../compile/producers.ts";
import type { RouteSite } from "../compile/site.ts";
import { compileSteps, expressionOf } from "../compile/steps.ts";
import { after, andThen, repeat, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Flow } from "../runtime/step-node.ts";
import { isBatch, isNothing, isAsyncIterable, itemsOf, canonicalUri } from "caravanserai/values";
import { FanOut, type FanOutSettings } from "./fan-out.ts";
import { pattern, type Patterns } from "./pattern.ts";
import { COMPUTED, endpointList, ON_PREPARE } from "./sending.ts";

const DEFAULT_CONCURRENCY = 20;
const ITEMS_PER_BATCH = 256;

const OPTIONS = {
  ...STRATEGY_OPTIONS,
  ...ON_PREPARE,
  parallelProcessing: flag({ doc: "Starts a branch without waiting for the one before." }),
  concurrency: integer({ doc: "How many parallel branches may run at once; 20 by default.", min: 1 }),
  executorService: text({
    doc: "A thread pool, whose size is taken as the concurrency.",
    aliases: ["executorServiceRef"],
  }),
  streaming: flag({ doc: "Takes parts as they are read, and merges parallel results as they come." }),
  stopOnException: flag({ doc: "Starts no further branch after a failure." }),
  shareUnitOfWork: flag({ doc: "A branch's handled failure ends the whole exchange." }),
  timeout: duration({ doc: "How long to wait for parallel branches; 0 for no limit.", default: 0 }),
};
const INERT = ["parallelAggregate", "stopOnAggregateException", "synchronous"];

/** The size of one of Camel's thread pools, as a front end has registered it. */
export function poolSize(site: RouteSite, id: string | undefined): number | undefined {
  const pool = (id !== undefined && site.hasBean(id) ? site.build.running?.beans?.get(id) : undefined) as
    | { poolSize?: unknown; maxPoolSize?: unknown }
    | undefined;
  return Number(pool?.maxPoolSize ?? pool?.poolSize) || undefined;
}

async function settingsOf(
  site: RouteSite,
  options: Values<typeof OPTIONS>,
  fallback?: Strategy,
): Promise<FanOutSettings> {
  const parallel = options.parallelProcessing || options.executorService !== undefined;
  return {
    ...options,
    route: site.route,
    strategy: (await strategyOf(site, options)) ?? fallback,
    prepare: await beanProcessor(site, options.onPrepare),
    concurrency:
      options.concurrency ?? (parallel ? (poolSize(site, options.executorService) ?? DEFAULT_CONCURRENCY) : 1),
  };
}

/** Sends `count` branches, each made when its turn comes. */
function sendEach(fan: FanOut, count: number, send: (index: number) => Wait): Wait {
  let index = 0;
  return repeat(() => {
    if (index >= count || fan.over) return false;
    return send(index++)?.then(() => true) ?? true;
  });
}

async function* batchesOf(source: AsyncIterable<unknown> | Iterable<unknown>): AsyncGenerator<readonly unknown[]> {
  if (isAsyncIterable(source)) {
    for await (const item of source) yield isBatch(item) ? item.items : [item];
    return;
  }
  let batch: unknown[] = [];
  for (const item of source) {
    if (batch.push(item) < ITEMS_PER_BATCH) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

/** The last item is held back until the next has come, since only then is it known not to be the last. */
async function splitStream(
  x: RouteExchange,
  fan: FanOut,
  flow: Flow,
  batches: AsyncIterable<readonly unknown[]>,
): Promise<void> {
  let held: readonly unknown[] = [];
  let sent = 0;
  try {
    for await (const batch of batches) {
      const items = held.concat(batch);
      held = items.slice(-1);
      await sendEach(fan, items.length - 1, (index) => fan.send(x.part(items[index], sent++, undefined), flow));
      if (fan.over || x.unit.aborted) break;
    }
    if (held.length > 0 && !fan.over) await fan.send(x.part(held[0], sent, sent + 1), flow);
  } finally {
    await fan.end();
  }
}

const split = pattern({
  options: {
    ...OPTIONS,
    delimiter: text({
      doc: "What separates the parts of a text; false for none, single to keep any value whole.",
      default: ",",
    }),
  },
  inert: INERT,
  async compile(step, options, site) {
    const evaluate = await site.expression(expressionOf(step), "parts");
    const flow = await site.flow(step.steps);
    const settings = await settingsOf(site, options);
    const splitList = (x: RouteExchange, items: readonly unknown[]): Wait => {
      const fan = new FanOut(x, settings);
      const sizeAt = (index: number): number | undefined =>
        options.streaming && index < items.length - 1 ? undefined : items.length;
      return after(
        sendEach(fan, items.length, (index) => fan.send(x.part(items[index], index, sizeAt(index)), flow)),
        () => fan.end(),
      );
    };
    const collect = async (batches: AsyncIterable<readonly unknown[]>): Promise<unknown[]> => {
      const all: (readonly unknown[])[] = [];
      for await (const batch of batches) all.push(batch);
      return all.flat();
    };
    return (x) =>
      andThen(evaluate(x), (value) => {
        if (options.delimiter === "single") return splitList(x, [value]);
        const lazy = isAsyncIterable(value) || typeof (value as Iterator<unknown> | undefined)?.next === "function";
        if (!lazy)
          return splitList(
            x,
            itemsOf(value, options.delimiter === "false" ? undefined : options.delimiter).filter(
              (item) => !isNothing(item),
            ),
          );
        // A stream of items is no reply. Once they have been worked off, the caller gets an empty one.
        if (x.pattern === "InOut" && x.body === value)
          x.onFinish((finished) => finished.body === value && (finished.body = null));
        const batches = batchesOf(value as Iterable<unknown>);
        return options.streaming
          ? splitStream(x, new FanOut(x, settings), flow, batches)
          : collect(batches).then((items) => splitList(x, items));
      });
  },
});

function branchOf(x: RouteExchange, index: number, count: number): RouteExchange {
  const branch = x.copy();
  branch.properties.set("CamelMulticastIndex", index).set("CamelMulticastComplete", index === count - 1);
  return branch;
}

function broadcast(x: RouteExchange, settings: FanOutSettings, flows: readonly Flow[]): Wait {
  const fan = new FanOut(x, settings);
  return after(
    sendEach(fan, flows.length, (index) => fan.send(branchOf(x, index, flows.length), flows[index]!)),
    () => fan.end(),
  );
}

const multicast = pattern({
  options: OPTIONS,
  inert: INERT,
  async compile(step, options, site) {
    const flows = (await compileSteps(site, step.steps!)).map(
      (node): Flow =>
        (x) =>
          node.run(x),
    );
    const settings = await settingsOf(site, options, useLatest);
    return (x) => broadcast(x, settings, flows);
  },
});

const recipientList = pattern({
  options: {
    ...OPTIONS,
    ...COMPUTED,
    delimiter: text({ doc: "What separates the endpoints; false for none.", default: "," }),
  },
  inert: INERT,
  async compile(step, options, site) {
    const list = await endpointList(site, step, options.delimiter);
    const settings = await settingsOf(site, options, useLatest);
    const producers = new ProducerCache(site, options.cacheSize);
    const recipient =
      (uri: string): Flow =>
      (branch) => {
        branch.properties.set("CamelRecipientListEndpoint", canonicalUri(uri));
        return site.node.perform((sent) => producers.send(uri, sent), branch);
      };
    // Every endpoint is made before any is sent to.
    return (x) =>
      andThen(list(x), (uris) => {
        const checks = uris.map((uri) => producers.check(uri, options.ignoreInvalidEndpoints));
        const usable = checks.every((check) => check === true)
          ? checks
          : Promise.all(checks.map(async (check) => check));
        return andThen<unknown[], unknown>(usable, (passed) =>
          broadcast(x, settings, uris.filter((_uri, index) => passed[index]).map(recipient)),
        );
      });
  },
});

export const PATTERNS: Patterns = { split, multicast, recipientList };
