import { choice, duration, flag, integer } from "caravanserai";
import { outcomeOf } from "caravanserai/delivery";
import { flowClock, weigh } from "caravanserai/internal";
import { javaError, materialize } from "caravanserai/values";
import type { RouteSite } from "../compile/site.ts";
import { detach, detachedCopy, DURABLE } from "../patterns/detach.ts";
import { holdFor } from "../runtime/admission.ts";
import { DetachedWork } from "../runtime/detached.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import { component, type Endpoint, type Inlet, type Poller } from "../spi/component.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { StepSite } from "../spi/step.ts";
import { workerOutage } from "../workers/caller.ts";
import { packMessage } from "../workers/plain-data.ts";
import { postNow } from "../workers/posts.ts";
import type { Entry, SedaQueue } from "./seda-queue.ts";
import { noEffect, refused, NO_THREADS } from "../spi/options.ts";

const OPTIONS = {
  ...DURABLE,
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
};
const DEFAULT_WAIT_FOR_ROOM_MS = 30_000;

type SedaEndpoint = Endpoint<typeof OPTIONS>;

function nameOf({ scheme, path }: SedaEndpoint): string {
  return `${scheme}:${path}`;
}

function letGoOfUnserved({ engine, deployment }: StepSite): void {
  for (const queue of engine.seda.all())
    if (!queue.served) queue.letGo((_work, senderId) => senderId === deployment.bundle.id);
}

/** Works off the queue's stored messages too, and those that were sent while no bundle had it. */
function claim(endpoint: SedaEndpoint, site: StepSite, ready: () => boolean): { queue: SedaQueue; wake: () => void } {
  const { engine, deployment, route, scope } = site;
  const queue = engine.seda.claim(nameOf(endpoint), deployment.bundle);
  const stored = [...new Set([queue.storedName, `/${queue.name}`])].map((name) => engine.handOvers.named(name));
  const resume = (work: DetachedWork): void =>
    queue.add({ x: work.x, work, senderId: deployment.bundle.id, bytes: weigh(work.x.body) });
  for (const handOvers of stored) handOvers.attach({ route, scope, ready, resume });
  const consumer = { bundle: deployment.bundle.name };
  queue.consumers.add(consumer);
  engine.seda.changed?.();
  scope.own("consumer", () => {
    queue.consumers.delete(consumer);
    engine.seda.changed?.();
  });
  return { queue, wake: () => stored.forEach((handOvers) => handOvers.wake()) };
}

function handOver(queue: SedaQueue, x: RouteExchange, site: StepSite, durable: boolean, bytes: number): void {
  const handOvers = durable && !x.unit.redelivers ? site.engine.handOvers.named(queue.storedName) : undefined;
  const work = detach(x, detachedCopy(x), { site, queue: handOvers, failsSource: true });
  if (work) queue.add({ x: work.x, work, senderId: site.deployment.bundle.id, bytes });
  if (site.deployment.paused) letGoOfUnserved(site);
}

/** The sender waits for the result, so the copy stays in its unit of work. It has no part in its transaction. */
function ask(queue: SedaQueue, x: RouteExchange, site: StepSite, endpoint: SedaEndpoint, bytes: number): Promise<void> {
  const { timeout } = endpoint.options;
  const copy = x.copy();
  copy.enclosing = undefined;
  copy.suspended = true;
  const release = holdFor(copy, site.route);
  return new Promise((resolve, reject) => {
    let late = false;
    const giveUp = (error: unknown): void => {
      late = true;
      timer?.cancel();
      if (queue.remove(entry)) release();
      reject(error);
    };
    const timedOut = (): void =>
      giveUp(javaError("ExchangeTimedOutException", `${endpoint.label} gave no reply within ${timeout} ms.`));
    const timer = timeout > 0 ? flowClock.after(timeout, timedOut, { background: true }) : undefined;
    const reply = (): void => {
      timer?.cancel();
      stopListening();
      dequeue();
      if (!late) x.adopt(copy);
      release();
      resolve();
    };
    const entry: Entry = { x: copy, senderId: site.deployment.bundle.id, bytes, work: { reply } };
    queue.add(entry);
    const stopListening = x.unit.onAbort(giveUp);
    const dequeue = x.unit.queue();
  });
}

function waitsForResult(x: RouteExchange, { options: { waitForTaskToComplete: waits } }: SedaEndpoint): boolean {
  return waits === "Always" || (waits === "IfReplyExpected" && x.pattern === "InOut");
}

/** `seda:` is a bundle's own, so only a command or a test reaches that of another process, and only if it is the one. */
function mayCross({ name }: SedaQueue, site: StepSite): boolean {
  if (name.startsWith("vm:")) return true;
  const bundles = new Set(site.engine.neighbours.offersOf(name).map(({ bundle }) => bundle));
  return (site as RouteSite).frame.outsider === true && bundles.size === 1;
}

/** No route of this process consumes the queue. One may, or one of another process, by the time that this is over. */
async function askElsewhere(queue: SedaQueue, x: RouteExchange, site: StepSite, endpoint: SedaEndpoint): Promise<void> {
  const { neighbours, caller, routeChanges } = site.engine;
  const { timeout } = endpoint.options;
  const copy = x.copy();
  copy.enclosing = undefined;
  copy.suspended = true;
  const hasConsumer = (): boolean => queue.consumers.size > 0 || neighbours.consume(queue.name);
  const over = new AbortController();
  const call = async (): Promise<void> => {
    const signal = AbortSignal.any([over.signal, x.signal]);
    while (await routeChanges.until(() => !signal.aborted && hasConsumer(), -1, signal)) {
      if (queue.consumers.size > 0) return send(copy, endpoint, site);
      if ((await caller.call(copy, queue.name)) === "routed") return;
    }
  };
  const timeOut = async (): Promise<never> => {
    await flowClock.sleep(timeout, over.signal);
    if (neighbours.offersOf(queue.name).some(({ down }) => down)) throw workerOutage(queue.name);
    throw javaError("ExchangeTimedOutException", `${endpoint.label} gave no reply within ${timeout} ms.`);
  };
  await Promise.race(timeout > 0 ? [call(), timeOut()] : [call()]).finally(() => over.abort());
  x.unit.throwIfAborted();
  x.adopt(copy);
}

function send(x: RouteExchange, endpoint: SedaEndpoint, site: StepSite): Wait {
  const { options, written, label } = endpoint;
  const { seda: queues, neighbours, handOvers, store } = site.engine;
  const queue = queues.find(nameOf(endpoint), site.deployment.bundle.id);
  if (neighbours.exist && queue.consumers.size === 0 && mayCross(queue, site)) {
    const isElsewhere = neighbours.consume(queue.name);
    const mayWait = isElsewhere || !(options.failIfNoConsumers || options.discardIfNoConsumers);
    if (mayWait && waitsForResult(x, endpoint)) return askElsewhere(queue, x, site, endpoint);
    if (isElsewhere) return postNow(x, packMessage(x, queue.name), handOvers.named(queue.storedName), store);
  }
  if (queue.takers.size === 0 && options.failIfNoConsumers)
    throw javaError("SedaConsumerNotAvailableException", `No consumers available on endpoint ${label}.`);
  if (queue.takers.size === 0 && options.discardIfNoConsumers) return undefined;
  const bytes = weigh(x.body);
  const chosenSize = written.has("size") ? options.size : queue.size;
  const isFull = (): boolean => queue.entries.size >= (chosenSize ?? options.size);
  const hasRoom = (): boolean => !isFull() && queue.account.hasRoom(bytes);
  const enqueue = (): Wait => {
    if (waitsForResult(x, endpoint)) return ask(queue, x, site, endpoint, bytes);
    handOver(queue, x, site, options.durable, bytes);
    return undefined;
  };
  if (hasRoom()) return enqueue();
  if (options.discardWhenFull && isFull()) return undefined;
  const full = (): Error =>
    javaError("IllegalStateException", `Queue full: ${label} holds ${queue.entries.size} messages.`);
  if (isFull() && (written.has("blockWhenFull") ? !options.blockWhenFull : chosenSize !== undefined)) throw full();
  const patience = options.offerTimeout || (options.blockWhenFull ? -1 : DEFAULT_WAIT_FOR_ROOM_MS);
  const deadline = patience < 0 ? Infinity : flowClock.monotonic() + patience;
  const waitForRoom = async (): Promise<void> => {
    const dequeue = x.unit.queue();
    // All who wait are woken together, and the first may have filled the queue again.
    while (!hasRoom()) {
      const left = patience < 0 ? -1 : Math.max(0, deadline - flowClock.monotonic());
      if (!(await queue.changes.until(hasRoom, left, x.signal))) break;
    }
    dequeue();
    x.unit.throwIfAborted();
    if (!hasRoom()) throw full();
    await enqueue();
  };
  return waitForRoom();
}

/** The message is done once the exchange that took it has committed. */
async function takeInto(into: RouteExchange, { x, work }: Entry): Promise<RouteExchange> {
  x.body = materialize(x.body);
  await x.finish();
  if (!(work instanceof DetachedWork)) work.reply();
  // A message that waits for its own copy could never commit.
  else if (x.unit.root === into.unit.root) work.end();
  else {
    const rollback = (error: unknown): void => work.end(into.unit.aborted ? { status: "aborted" } : outcomeOf(error));
    into.unit.add({ commit: () => work.end(), rollback }, "acknowledge");
  }
  return x;
}

export const seda = component({
  schemes: ["seda", "vm"],
  station: ({ path }) => ({ kind: "memory queue", name: path }),
  summary: "A queue in memory. A waiting message keeps its source unsettled, or is kept in the journal.",
  syntax: "seda:name",
  pathParameters: "name",
  keepsBody: true,
  staysInside: true,
  sharedOut: () => true,
  staysInMain: ({ scheme, options }) =>
    scheme === "vm" && options.multipleConsumers
      ? "consumers in other processes would get no copy. Use a topic."
      : undefined,
  options: OPTIONS,
  omitted: [
    noEffect(NO_THREADS, "virtualThreadPerTask limitConcurrentConsumers pollTimeout"),
    noEffect("Waiting messages are worked off by a drain, never dropped.", "purgeWhenStopping"),
    refused("For another order, use resequence after the queue.", "queue"),
  ],
  prepare(endpoint, outer, role) {
    const site = outer as StepSite;
    if (endpoint.path === "") throw routeInvalid(`${endpoint.scheme}: needs a name.`);
    const { deployment } = site;
    if (endpoint.scheme !== "vm") deployment.bonds[role === "produce" ? "calls" : "serves"].add(nameOf(endpoint));
    if (!site.running) return;
    if (role !== "produce") {
      const queue = site.engine.seda.claim(nameOf(endpoint), deployment.bundle);
      if (endpoint.written.has("size")) queue.size = endpoint.options.size;
      deployment.claimed.add(`hand-over ${queue.storedName}`);
    }
    if (!deployment.claimed.has("seda")) deployment.flushers.push(() => letGoOfUnserved(site));
    deployment.claimed.add("seda");
  },
  consume(endpoint, outer) {
    const inlet = outer as Inlet & StepSite;
    const { route, deployment } = inlet;
    const { concurrentConsumers: concurrency, multipleConsumers: subscribes } = endpoint.options;
    const { queue, wake } = claim(endpoint, inlet, () => route.state === "Started" && !deployment.paused);
    const taker = { inlet, concurrency, subscribes, working: 0 };
    queue.takers.add(taker);
    inlet.scope.own(endpoint.label, () => queue.takers.delete(taker));
    return {
      resume() {
        queue.dispatch();
        inlet.engine.routeChanges.wake();
        wake();
      },
      pause: () => undefined,
      // A route that is being stopped takes nothing more, so its drain would wait in vain.
      drain: () => route.state === "Started" || queue.letGo((work) => work.route === route),
      busy: () => queue.entries.size > 0,
    };
  },
  produce: (endpoint, site) => (x) => send(x as RouteExchange, endpoint, site as StepSite),
  poll(endpoint, outer) {
    const site = outer as StepSite;
    const { queue, wake } = claim(endpoint, site, () => !site.deployment.paused);
    site.deployment.resumers.push(wake);
    const waiting: NonNullable<Poller["waiting"]> = (into) => {
      const entry = queue.take(() => true);
      return entry && takeInto(into as RouteExchange, entry);
    };
    const poll: Poller = async (into, timeoutMs, signal) => {
      const deadline = timeoutMs < 0 ? Infinity : flowClock.monotonic() + timeoutMs;
      for (;;) {
        const taken = waiting(into);
        if (taken) return taken;
        const left = timeoutMs < 0 ? -1 : Math.max(0, deadline - flowClock.monotonic());
        if (!(await queue.changes.until(() => queue.entries.size > 0, left, signal))) return undefined;
      }
    };
    return Object.assign(poll, { waiting });
  },
});
