import { text } from "caravanserai";
import { isAsyncIterable, isNothing, itemsOf, unbatched } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { expressionOf, stepKind } from "../spi/step.ts";
import { FAN_OUT_OMITTED, FAN_OUT_OPTIONS, fanOutSettings, handledInBranch } from "./fan-out-options.ts";
import { FanOut } from "./fan-out.ts";
import { refused } from "../spi/options.ts";

const ITEMS_PER_BATCH = 256;

async function* batchesOf(source: AsyncIterable<unknown> | Iterable<unknown>): AsyncGenerator<readonly unknown[]> {
  if (isAsyncIterable(source)) {
    for await (const item of source) yield unbatched(item);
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
      await fan.sendEach(items.length - 1, (index) => fan.send(x.part(items[index], sent++, undefined), flow));
      if (fan.over || x.unit.aborted) break;
    }
    if (held.length > 0 && !fan.over) await fan.send(x.part(held[0], sent, sent + 1), flow);
  } finally {
    await fan.end();
  }
}

export const split = stepKind({
  names: ["split"],
  summary: "Runs its steps for each part of what an expression gives.",
  shape: { expression: "required", steps: "required" },
  options: {
    ...FAN_OUT_OPTIONS,
    delimiter: text({
      doc: "What separates the parts of a text; false for none, single to keep any value whole.",
      default: ",",
    }),
  },
  omitted: [
    ...FAN_OUT_OMITTED,
    refused("Split ${collate(N)}, or give tokenize a group.", "group"),
    refused("Use stopOnException, or catch the parts' failures with doTry.", "errorThreshold maxFailedRecords"),
    refused("Skip the parts that are done with idempotentConsumer.", "resumeStrategy watermarkKey watermarkExpression"),
  ],
  async compile(step, options, site) {
    const evaluate = await site.expression(expressionOf(step), "parts");
    const flow = handledInBranch(site, step.steps!, await site.steps(step.steps));
    const settings = await fanOutSettings(site, options);
    const splitList = (x: RouteExchange, items: readonly unknown[]): Wait => {
      const fan = new FanOut(x, settings);
      const sizeAt = (index: number): number | undefined =>
        options.streaming && index < items.length - 1 ? undefined : items.length;
      return after(
        fan.sendEach(items.length, (index) => fan.send(x.part(items[index], index, sizeAt(index)), flow)),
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
        if (!lazy) {
          const items = itemsOf(value, options.delimiter === "false" ? undefined : options.delimiter);
          return splitList(
            x,
            items.filter((item) => !isNothing(item)),
          );
        }
        // A stream of items is no reply. Once they have been worked off, the caller gets an empty one.
        if (x.pattern === "InOut" && x.body === value)
          x.onFinish((finished) => {
            if (finished.body === value) finished.body = null;
          });
        const batches = batchesOf(value as Iterable<unknown>);
        return options.streaming
          ? splitStream(x, new FanOut(x, settings), flow, batches)
          : collect(batches).then((items) => splitList(x, items));
      });
  },
});
