// A source that looks for its messages on a schedule. It supplies the look; pacing, back-off, retries and parking are
// here.
import { outageBackoff, type Outcome } from "caravanserai/delivery";
import { isOutage, messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { Consumer, Inlet } from "../spi/component.ts";
import { PolledMessages, type PolledMessage, type PolledOptions } from "./polled-messages.ts";
import type { Schedule } from "./schedule.ts";
import { Ticker } from "./ticker.ts";

export interface Delivery {
  /** Resolves when the route is free for the next message. */
  readonly routed: Promise<void> | undefined;
  /** Resolves when the try is over: the message is settled, or waits for its target. */
  readonly ended: Promise<Outcome>;
}

/** One poll. */
export interface Round {
  /** Aborted when the source is paused, or an earlier message must go first: take no more. */
  readonly signal: AbortSignal;
  /** False while that message is under way, waits for its next try, is parked or is discarded. */
  wants(key: string): boolean;
  /** Says that this poll has asked `wants` of all that is there, so that messages which have gone are forgotten. */
  sawAll(): void;
  readonly deliver: (x: Exchange, message: PolledMessage) => Delivery;
}

export interface PollingOptions extends PolledOptions {
  readonly schedule: Schedule;
  /** The most polls; 0 for no end. */
  readonly repeatCount?: number;
  /** A poll that took a message is followed by the next at once. */
  readonly greedy?: boolean;
  /** Where a poller shares the counting with code of its own. */
  readonly messages?: PolledMessages;
  /**
   * True if it took a message. What it throws shows in `bundle:diag`; after an `Outage` the next poll waits for the
   * back-off.
   */
  poll(round: Round): Promise<boolean>;
}

export interface PollingConsumer extends Consumer {
  /** For a look at the source outside a poll: treats its error as a poll's. */
  failed(error: unknown): void;
}

class PollingSource implements PollingConsumer {
  readonly redelivers = true;
  readonly #inlet: Inlet;
  readonly #options: PollingOptions;
  readonly #messages: PolledMessages;
  readonly #ticker: Ticker;
  readonly #backoff = outageBackoff();
  readonly #settling = new Set<Promise<unknown>>();
  #round = new AbortController();
  #problem: string | undefined;

  constructor(inlet: Inlet, options: PollingOptions) {
    this.#inlet = inlet;
    this.#options = options;
    this.#messages = options.messages ?? new PolledMessages(inlet, options);
    this.#ticker = new Ticker(inlet.scope, options.schedule, options.repeatCount ?? 0, () => this.#fire());
    inlet.scope.own("poll", () => this.#round.abort());
    this.#messages.countParked();
  }

  resume(): void {
    this.#ticker.resume();
  }

  pause(): void {
    this.#ticker.pause();
    this.#round.abort();
  }

  drain(): Promise<void> | undefined {
    return this.#ticker.drain();
  }

  busy(): boolean {
    return this.#ticker.busy();
  }

  async #fire(): Promise<void> {
    try {
      let took = await this.#poll();
      while (took && this.#options.greedy && !this.#ticker.paused) took = await this.#poll();
      this.#backoff.reset();
      this.#show(undefined);
    } catch (error) {
      this.failed(error);
    }
  }

  failed(error: unknown): void {
    if (isOutage(error)) this.#ticker.postpone(this.#backoff.next(error));
    this.#show(isOutage(error) ? error.message : `${this.#options.origin} cannot be read: ${messageOf(error)}`);
  }

  async #poll(): Promise<boolean> {
    const messages = this.#messages;
    this.#round = new AbortController();
    const { signal } = this.#round;
    // What is being given back must be there to be found, or later messages would pass it.
    if (this.#settling.size > 0) await Promise.all(this.#settling);
    if (signal.aborted) return false;
    messages.beginPoll();
    return this.#options.poll({
      signal,
      wants: (key) => messages.wants(key),
      sawAll: () => messages.sawAll(),
      deliver: (x, message) => this.#deliver(x, message),
    });
  }

  #deliver(x: Exchange, message: PolledMessage): Delivery {
    const { key, name, parts } = message;
    let end!: (outcome: Outcome) => void;
    const ended = new Promise<Outcome>((resolve) => {
      end = resolve;
    });
    const settle = async (routed: Outcome): Promise<void> => {
      if (routed.status === "outage") this.#round.abort();
      const settling = this.#messages.settle(message, routed);
      if (routed.status === "outage") this.#settling.add(settling);
      const outcome = await settling;
      this.#settling.delete(settling);
      if (outcome.status === "outage") this.#round.abort();
      end(outcome);
    };
    this.#show(undefined);
    this.#messages.begin(key);
    const hold = (): void => end({ status: "outage", error: x.exception });
    const routed = this.#inlet.run(x, settle, { key, name, parts, hold });
    return { routed, ended };
  }

  #show(problem: string | undefined): void {
    if (problem === this.#problem) return;
    this.#problem = problem;
    if (problem !== undefined) this.#inlet.log.warn("Route %s cannot poll: %s", this.#inlet.routeId, problem);
    this.#inlet.outage(problem);
  }
}

export function pollingSource(inlet: Inlet, options: PollingOptions): PollingConsumer {
  return new PollingSource(inlet, options);
}
