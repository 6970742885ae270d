import { Fifo } from "caravanserai/internal";
import { percentile } from "./rounds.ts";

/** Keeps producers sending and times them, whatever the protocol. broker-turns.ts has the method. */
export class Traffic {
  #workload;
  #producers = [];
  /** Those that wait for the consumer to catch up. */
  #held = new Set();
  #closers = [];
  #round;
  #failure;

  constructor(workload) {
    this.#workload = workload;
  }

  /** Gives the function to call with the number of sends that were confirmed. */
  addProducer(send) {
    const producer = { send, unconfirmed: new Fifo() };
    this.#producers.push(producer);
    return (count) => this.#confirmed(producer, count);
  }

  onClose(close) {
    this.#closers.push(close);
  }

  received(count) {
    if (count === 0) return;
    this.#round.between -= count;
    if (this.#round.between < 0) return this.fail("More messages arrived than were sent.");
    const held = [...this.#held];
    this.#held.clear();
    for (const producer of held) this.#pump(producer);
    this.#endIfDone();
  }

  fail(reason) {
    this.#failure ??= new Error(reason);
    this.#round?.reject(this.#failure);
  }

  run(ms) {
    if (this.#failure) throw this.#failure;
    const began = performance.now();
    return new Promise((resolve, reject) => {
      this.#round = { began, deadline: began + ms, sent: 0, between: 0, unconfirmed: 0, times: [], resolve, reject };
      for (const producer of this.#producers) this.#pump(producer);
    });
  }

  async close() {
    for (const close of this.#closers) await close();
  }

  #pump(producer) {
    const round = this.#round;
    const { inFlight, mostBetween, consumes } = this.#workload;
    const now = performance.now();
    if (now > round.deadline) return;
    const wanted = inFlight - producer.unconfirmed.length;
    const count = Math.min(wanted, mostBetween - round.between);
    if (count < wanted) this.#held.add(producer);
    if (count === 0) return;
    round.sent += count;
    if (consumes) round.between += count;
    // With no limit on what is in flight, a producer asks for no confirmations.
    if (inFlight < Infinity) {
      round.unconfirmed += count;
      for (let index = 0; index < count; index++) producer.unconfirmed.push(now);
    }
    producer.send(count);
  }

  #confirmed(producer, count) {
    if (count === 0) return;
    if (count > producer.unconfirmed.length) return this.fail("More sends were confirmed than were made.");
    const now = performance.now();
    for (let index = 0; index < count; index++) this.#round.times.push(now - producer.unconfirmed.shift());
    this.#round.unconfirmed -= count;
    this.#pump(producer);
    this.#endIfDone();
  }

  #endIfDone() {
    const { began, sent, between, unconfirmed, times, resolve } = this.#round;
    if (between > 0 || unconfirmed > 0) return;
    const value = (sent * 1000) / (performance.now() - began);
    resolve({ value, p99: percentile(times, 0.99), shortest: percentile(times, 0) });
  }
}
