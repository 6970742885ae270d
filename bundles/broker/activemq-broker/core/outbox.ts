import { isProblem, Problem } from "caravanserai";
import { explain, messageOf, Fifo } from "caravanserai/internal";
import { formatDestination, weigh, type Message } from "caravanserai/messages";
import type { Confirm, ConnectionOptions } from "../api/session.ts";
import type { BrokerConnection } from "./connection.ts";
import type { Core } from "./core.ts";
import type { QueueDelivery } from "./delivery.ts";
import { brokerFull, type Obstacle } from "./plan.ts";

/** A sender is asked to pause when this much waits for the disk, or at a limit. */
const HIGH_WATER_BYTES = 1 << 20;
const RETRY_MS = 20;

/** One message, or a transaction's. */
export interface Work {
  readonly messages: readonly Message[];
  readonly acks: readonly QueueDelivery[] | undefined;
  readonly keepsAcks?: boolean;
  readonly done: Confirm | undefined;
  readonly admitted: (() => void) | undefined;
  /** Known before it reached the outbox. */
  readonly refusal: Problem | undefined;
}

interface Waiting {
  readonly work: Work;
  readonly size: number;
  readonly since: number;
}

export function asProblem(error: unknown): Problem {
  return isProblem(error)
    ? error
    : new Problem("MESSAGE_INVALID", { message: `The message cannot be sent: ${messageOf(error)}`, cause: error });
}

/** A connection's sends: admitted, confirmed and refused strictly in order, and held back at a limit. */
export class Outbox {
  readonly #core: Core;
  readonly #connection: BrokerConnection;
  readonly #options: ConnectionOptions;
  /** Sends that wait at a limit: in one line, or with `independentSends` in one for each destination. */
  readonly #lines = new Map<string, Fifo<Waiting>>();
  #waitingBytes = 0;
  #attempting: Work | undefined;
  #unconfirmed = 0;
  #congested = false;
  blocked: string | undefined;

  constructor(core: Core, connection: BrokerConnection, options: ConnectionOptions) {
    this.#core = core;
    this.#connection = connection;
    this.#options = options;
  }

  submit(work: Work): boolean {
    const behindOthers = this.#lines.size > 0 && this.#lines.has(this.#lineOf(work));
    const obstacle = behindOthers ? undefined : this.#attempt(work, 0);
    if (obstacle || behindOthers) {
      const size = work.messages.reduce((sum, message) => sum + weigh(message), 0);
      const key = this.#lineOf(work);
      const first = this.#lines.size === 0;
      if (!this.#lines.has(key)) this.#lines.set(key, new Fifo());
      this.#lines.get(key)!.push({ work, size, since: Date.now() });
      this.#waitingBytes += size;
      if (first) this.#wait(obstacle!);
    }
    this.#congested ||= this.#isFull();
    return !this.#congested;
  }

  close(reason: Problem): void {
    for (const line of this.#lines.values()) {
      for (let next; (next = line.shift());) if (next.work !== this.#attempting) this.#refuse(next.work, reason);
    }
    this.#waitingBytes = 0;
    this.blocked = undefined;
    this.#core.setBlocked(this, undefined);
  }

  #lineOf({ messages }: Work): string {
    return this.#options.independentSends
      ? [...new Set(messages.map(({ destination }) => formatDestination(destination)))].join()
      : "";
  }

  #isFull(): boolean {
    return (
      this.#waitingBytes > HIGH_WATER_BYTES ||
      (this.#unconfirmed > 0 && this.#core.storage.store.unflushedBytes > HIGH_WATER_BYTES)
    );
  }

  /** Admits or refuses the work, or returns what it has to wait for. */
  #attempt(work: Work, waited: number): Obstacle | undefined {
    const core = this.#core;
    const plan = core.router.plan();
    try {
      if (work.refusal) throw work.refusal;
      for (const message of work.messages) {
        if (!core.scheduler.isReadyFor(message)) return { reason: "", final: false };
        if (!core.scheduler.defer(plan, message)) core.router.route(plan, message, this.#connection);
      }
      if (work.acks) for (const delivery of work.acks) plan.frees(delivery.entry);
      const obstacle = plan.obstacle();
      if (obstacle && (obstacle.final || waited >= core.settings.limits.patience)) throw brokerFull(obstacle.reason);
      if (obstacle) {
        plan.abandon();
        return obstacle;
      }
    } catch (error) {
      plan.abandon();
      this.#refuse(work, asProblem(error));
      return undefined;
    }
    plan.write();
    if (work.acks) for (const delivery of work.acks) delivery.consume();
    if (work.admitted) core.guard(work.admitted);
    if (!plan.durable && this.#unconfirmed === 0) {
      plan.release(true);
      this.#confirm(work, undefined, plan.routed);
      return undefined;
    }
    this.#unconfirmed++;
    core.flush((error) => {
      plan.release(!error);
      this.#flushed(work, error, plan.routed);
    });
    return undefined;
  }

  #refuse(work: Work, problem: Problem): void {
    for (const delivery of work.acks ?? []) {
      if (work.keepsAcks) delivery.consumer.takeBack(delivery);
      else
        delivery.giveBack({
          failed: problem.code !== "BROKER_FULL" && problem.code !== "BROKER_CLOSED",
          cause: problem.message,
        });
    }
    if (this.#unconfirmed === 0) return this.#confirm(work, problem, 0);
    this.#unconfirmed++;
    this.#core.flush(() => this.#flushed(work, problem, 0));
  }

  #flushed(work: Work, error: Problem | undefined, routed: number): void {
    this.#unconfirmed--;
    this.#confirm(work, error, routed);
    if (this.#congested) this.#relieve();
  }

  #confirm({ done }: Work, error: Problem | undefined, routed: number): void {
    try {
      if (done) done(error, routed);
      else if (error)
        this.#core.warnRarely(
          error.code,
          `A message from ${this.#connection.label} was refused, and it had asked for no answer: ${explain(error)}`,
        );
    } catch (thrown) {
      this.#core.fault(thrown);
    }
  }

  #wait({ reason }: Obstacle): void {
    this.#core.clock.at(Date.now() + RETRY_MS, () => this.#retry());
    if (reason !== "") this.#announce(reason);
  }

  #retry(): void {
    let obstacle: Obstacle | undefined;
    for (const [key, line] of this.#lines) {
      const met = this.#advance(line);
      if (!met) this.#lines.delete(key);
      obstacle ??= met;
    }
    if (obstacle) this.#wait(obstacle);
    else this.#announce(undefined);
    if (this.#congested) this.#relieve();
  }

  /** Admits or refuses what it can, and returns what the rest waits for. */
  #advance(line: Fifo<Waiting>): Obstacle | undefined {
    let obstacle: Obstacle | undefined;
    // The work stays first in line during its attempt, so that a send made from its callback goes behind the others.
    for (let next; !obstacle && (next = line.peekFront());) {
      this.#attempting = next.work;
      obstacle = this.#attempt(next.work, Date.now() - next.since);
      this.#attempting = undefined;
      if (!obstacle && line.shift()) this.#waitingBytes -= next.size;
    }
    return obstacle;
  }

  #announce(reason: string | undefined): void {
    if (reason === this.blocked || this.#connection.closed) return;
    this.blocked = reason;
    this.#core.setBlocked(this, reason);
    this.#core.guard(() => this.#options.onBlocked?.(reason));
  }

  #relieve(): void {
    if (this.#isFull() || this.#connection.closed) return;
    this.#congested = false;
    this.#core.guard(() => this.#options.onWritable?.());
  }
}
