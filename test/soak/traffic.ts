import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../support/http.ts";
import { until } from "../support/index.ts";
import { CLIENTS, WAYS } from "./clients.ts";

const PAUSE_MS = 140;
/**
 * Senders wait while this many orders are on their way, so a slow machine builds no backlog that would pass for a leak.
 */
const MOST_UNDELIVERED = 500;
const ORDERS_A_CONNECTION = 100;
const PATIENCE_MS = 40_000;

/**
 * An order's whole text follows from its id, so a changed byte shows. Each way in sends to each way out, and one order
 * in 101 is large.
 */
export function orderText(id) {
  const number = Number(id.split("-")[1]);
  return JSON.stringify({
    id,
    way: WAYS[number % WAYS.length],
    note: `${id} é€ `.repeat(number % 101 === 0 ? 3000 : 30),
  });
}

async function whileOpen(work, ended) {
  const timer = new AbortController();
  const failures = [
    sleep(PATIENCE_MS, "No answer", { signal: timer.signal }),
    ...(ended ? [ended.then(() => "The connection ended")] : []),
  ];
  try {
    return await Promise.race([
      work,
      ...failures.map((failure) => failure.then((reason) => Promise.reject(new Error(reason)))),
    ]);
  } finally {
    timer.abort();
  }
}

/**
 * Keeps every client sending and receiving, and keeps the books. An order that was not confirmed is never sent again.
 */
export class Traffic {
  sent = new Set();
  accepted = new Set();
  received = new Set();
  /** How many orders each way has delivered again. */
  repeats = Object.fromEntries(WAYS.map((way) => [way, 0]));
  damaged = [];
  /** Failures of a client while nothing was wrong with the machine. */
  unexcused = [];
  excused = true;
  sending = false;
  #open = true;
  #counts = Object.fromEntries(WAYS.map((way) => [way, { connections: 0, sent: 0, accepted: 0, received: 0 }]));
  #loops;
  #flooded = 0;

  constructor(home) {
    this.#loops = WAYS.map((way) => this.#keepGoing(way, home));
  }

  connected() {
    return until(() => WAYS.every((way) => this.#counts[way].connections > 0), "every client to connect", PATIENCE_MS);
  }

  /** Waits until every way has both taken and delivered further orders. */
  async flowing() {
    const before = structuredClone(this.#counts);
    const stuck = () =>
      WAYS.filter(
        (way) =>
          this.#counts[way].accepted < before[way].accepted + 2 || this.#counts[way].received === before[way].received,
      );
    await until(() => stuck().length === 0, "", 90_000).catch(() =>
      Promise.reject(new Error(`Nothing moves over ${stuck().join(", ")}`)),
    );
  }

  /**
   * Sends orders at a fixed rate whatever the answers, and gives how many were refused. A refused one must leave no
   * trace.
   */
  async flood(url, perSecond, seconds) {
    const calls = [];
    for (const began = performance.now(); calls.length < perSecond * seconds; await sleep(5))
      while (calls.length < ((performance.now() - began) * perSecond) / 1000) calls.push(this.#offer(url));
    const statuses = await Promise.all(calls);
    this.unexcused.push(
      ...statuses.filter((status) => status !== 200 && status !== 503).map((status) => `flood: ${status}`),
    );
    return statuses.filter((status) => status === 503).length;
  }

  async #offer(url) {
    const id = `flood-${this.#flooded++}`;
    this.sent.add(id);
    const { status } = await call(url, { body: orderText(id) }).catch((error) => ({ status: error.message }));
    if (status === 200) this.accepted.add(id);
    if (status === 503) this.sent.delete(id);
    return status;
  }

  async close() {
    this.#open = false;
    await Promise.all(this.#loops);
  }

  #receive(way, text) {
    const id = /"id":"([^"]+)"/.exec(text)?.[1];
    this.#counts[way].received++;
    if (!this.sent.has(id) || text !== orderText(id) || JSON.parse(text).way !== way)
      this.damaged.push(`${way}: ${String(text).slice(0, 80)}`);
    else if (this.received.has(id)) this.repeats[way]++;
    else this.received.add(id);
  }

  async #keepGoing(way, home) {
    const counts = this.#counts[way];
    while (this.#open) {
      let client;
      try {
        client = await whileOpen(CLIENTS[way](home, (text) => this.#receive(way, text)));
        counts.connections++;
        for (let turn = 0; turn < ORDERS_A_CONNECTION && this.#open; turn++) {
          const due = this.sending && this.accepted.size - this.received.size < MOST_UNDELIVERED;
          await whileOpen(
            Promise.all([due && this.#send(client, `${way}-${counts.sent++}`, counts), sleep(PAUSE_MS)]),
            client.ended,
          );
        }
      } catch (error) {
        if (!this.excused) this.unexcused.push(`${way}: ${error.cause?.message ?? error.message ?? error.description}`);
        await sleep(250);
      }
      await client?.close();
    }
  }

  async #send(client, id, counts) {
    this.sent.add(id);
    await client.send(orderText(id), id);
    this.accepted.add(id);
    counts.accepted++;
  }
}
