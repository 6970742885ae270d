import { choice, duration, flag, integer, type Values } from "caravanserai";
import { routeInvalid } from "../spi/problems.ts";
import type { RouteSite } from "../compile/site.ts";
import type { RouteInlet } from "../compile/sources.ts";
import { holdFor } from "../runtime/admission.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { Unit } from "../runtime/unit.ts";
import { component, type Endpoint } from "../spi/component.ts";
import { javaError, materialize } from "caravanserai/values";
import { allQueues, claimQueue, findQueue, type Entry, type SedaQueue } from "./seda-queue.ts";

const OPTIONS = {
  size: integer({ doc: "The most messages that may wait.", default: 1000, min: 1, aliases: ["queueSize"] }),
  concurrentConsumers: integer({ doc: "How many messages are worked on at once.", default: 1, min: 1 }),
  multipleConsumers: flag({ doc: "Gives each consuming route a copy." }),
  blockWhenFull: flag({ doc: "Waits for room instead of failing. On unless size is written." }),
  offerTimeout: duration({ doc: "How long to wait for room; 0 for no limit.", default: 0 }),
  discardWhenFull: flag({ doc: "Drops a message for which there is no room." }),
  waitForTaskToComplete: choice(["IfReplyExpected", "Always", "Never"], {
    doc: "When the sender waits for the result.",
    default: "IfReplyExpected",
  }),
  timeout: duration({ doc: "How long it waits; 0 for no limit.", default: "30s" }),
  failIfNoConsumers: flag({ doc: "Fails when no route consumes the queue." }),
  discardIfNoConsumers: flag({ doc: "Drops the message when no route consumes the queue." }),
  purgeWhenStopping: flag({ doc: "Waiting messages are worked off by a drain, never dropped." }),
  limitConcurrentConsumers: flag({ doc: "There is no limit to lift." }),
  pollTimeout: duration({ doc: "Consumers are woken, so they do not poll." }),
};
const DEFAULT_WAIT_FOR_ROOM_MS = 30_000;

const nameOf = ({ scheme, path }: Endpoint<typeof OPTIONS>): string => `${scheme}:${path}`;
const sizes = new WeakMap<SedaQueue, number>();

/** A drain cannot work off a queue that nobody consumes. A source that can takes its message back; other messages wait on, holding nothing. */
function letGoOfUnserved(bundleId: number): void {
  for (const queue of allQueues().filter(({ served }) => !served)) {
    queue.entries = queue.entries.flatMap((entry): Entry[] => {
      if (entry.senderId !== bundleId || entry.awaited) return [entry];
      const { redelivers } = entry.x.unit;
      const kept = redelivers
        ? undefined
        : Object.assign(entry.x.copy(new Unit()), { body: materialize(entry.x.body), visit: undefined });
      if (redelivers) entry.x.unit.abort();
      entry.done(entry.x);
      return kept ? [{ x: kept, senderId: bundleId, awaited: false, done: () => undefined }] : [];
    });
  }
}

function enqueue(
  queue: SedaQueue,
  x: RouteExchange,
  site: RouteSite,
  options: Values<typeof OPTIONS>,
  label: string,
): Promise<void> | undefined {
  const copy = x.copy();
  const senderId = site.deployment.bundle.id;
  const release = holdFor(copy, site.route);
  if (
    options.waitForTaskToComplete === "Never" ||
    (options.waitForTaskToComplete === "IfReplyExpected" && x.pattern === "InOnly")
  ) {
    queue.add({ x: copy, senderId, awaited: false, done: (result) => release(result.exception) });
    if (site.deployment.paused) letGoOfUnserved(senderId);
    return undefined;
  }
  return new Promise((resolve, reject) => {
    let late = false;
    const giveUp = (): void => {
      late = true;
      if (queue.remove(queue.entries.indexOf(entry))) release();
      reject(javaError("ExchangeTimedOutException", `${label} gave no reply within ${options.timeout} ms.`));
    };
    const timer = options.timeout > 0 ? setTimeout(giveUp, options.timeout).unref() : undefined;
    const done = (result: RouteExchange): void => {
      clearTimeout(timer);
      if (!late) x.adopt(result);
      release();
      resolve();
    };
    const entry: Entry = { x: copy, senderId, awaited: true, done };
    queue.add(entry);
  });
}

export const seda = component({
  schemes: ["seda", "vm"],
  summary: "A queue in memory. The source of a waiting message stays unsettled until the message is done.",
  syntax: "seda:name",
  pathParameters: "name",
  keepsBody: true,
  staysInside: true,
  options: OPTIONS,
  prepare(endpoint, outer, role) {
    const site = outer as RouteSite;
    if (endpoint.path === "") throw routeInvalid(`${endpoint.scheme}: needs a name.`);
    if (!site.running) return;
    const { id } = site.deployment.bundle;
    const queue = role === "produce" ? undefined : claimQueue(nameOf(endpoint), id);
    if (queue && endpoint.written.has("size")) sizes.set(queue, endpoint.options.size);
    if (role === "produce" && !site.deployment.claimed.has("seda senders"))
      site.deployment.flushers.push(() => letGoOfUnserved(id));
    if (role === "produce") site.deployment.claimed.add("seda senders");
  },
  consume(endpoint, outer) {
    const inlet = outer as RouteInlet;
    const queue = claimQueue(nameOf(endpoint), inlet.deployment.bundle.id);
    const taker = {
      inlet,
      concurrency: endpoint.options.concurrentConsumers,
      subscribes: endpoint.options.multipleConsumers,
      working: 0,
    };
    queue.takers.add(taker);
    inlet.scope.own(endpoint.label, () => queue.takers.delete(taker));
    return { resume: () => queue.dispatch(), pause: () => undefined, busy: () => queue.entries.length > 0 };
  },
  produce(endpoint, outer) {
    const site = outer as RouteSite;
    const name = nameOf(endpoint);
    const { options, written, label } = endpoint;
    return (exchange) => {
      const x = exchange as RouteExchange;
      const queue = findQueue(name, site.deployment.bundle.id);
      if (queue.takers.size === 0 && options.failIfNoConsumers)
        throw javaError("SedaConsumerNotAvailableException", `No consumers available on endpoint ${label}.`);
      if (queue.takers.size === 0 && options.discardIfNoConsumers) return undefined;
      const chosenSize = written.has("size") ? options.size : sizes.get(queue);
      const hasRoom = (): boolean => queue.entries.length < (chosenSize ?? options.size);
      if (hasRoom()) return enqueue(queue, x, site, options, label);
      if (options.discardWhenFull) return undefined;
      const full = (): Error =>
        javaError("IllegalStateException", `Queue full: ${label} holds ${queue.entries.length} messages.`);
      if (written.has("blockWhenFull") ? !options.blockWhenFull : chosenSize !== undefined) throw full();
      const patience = options.offerTimeout || (options.blockWhenFull ? -1 : DEFAULT_WAIT_FOR_ROOM_MS);
      return queue.changes
        .until(hasRoom, patience, x.signal)
        .then((room) => (room ? enqueue(queue, x, site, options, label) : Promise.reject(full())));
    };
  },
  poll(endpoint, outer) {
    const queue = claimQueue(nameOf(endpoint), (outer as RouteSite).deployment.bundle.id);
    return async (_into, timeoutMs, signal) => {
      const entry = await queue.changes.until(() => queue.entries.shift(), timeoutMs, signal);
      if (!entry) return undefined;
      entry.x.body = materialize(entry.x.body);
      await entry.x.finish();
      entry.done(entry.x);
      queue.changes.wake();
      return entry.x;
    };
  },
});
