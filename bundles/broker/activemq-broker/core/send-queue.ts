import type { Problem } from "caravanserai";
import { budget, clock, explain, Fifo, isPermanent } from "caravanserai/internal";
import { formatDestination, weighMessage, type Message } from "caravanserai/messages";
import type { Confirm } from "../api/session.ts";
import type { Client } from "./client.ts";
import type { Context } from "./context.ts";
import type { QueueDelivery } from "./delivery.ts";
import type { Entry } from "./entry.ts";
import type { Plan } from "./plan.ts";
import { asRefusal, refusalFor, type Obstacle } from "./refusals.ts";
import type { Router } from "./router.ts";
import type { Scheduler } from "./scheduler.ts";

/** A sender is asked to pause when this much of its own waits at a limit. */
const HIGH_WATER_BYTES = 1 << 20;
/** Or when this much waits for the disk. With less, large messages could not arrive during a slow flush. */
const UNFLUSHED_BYTES = 8 << 20;
/**
 * What a waiting send takes beside its messages, with its callbacks. In a flood of tiny messages, that is most of the
 * heap.
 */
const WAITING_OVERHEAD_BYTES = 1024;
const RETRY_MS = 20;
const LONGEST_DELAY_MS = 30_000;
const LOADING_CRON: Obstacle = { reason: "the cron library is not loaded", kind: "delay" };

/** One message, or a transaction's. */
export interface Work {
  readonly messages: readonly Message[];
  readonly acks: readonly QueueDelivery[] | undefined;
  readonly keepsAcks: boolean;
  readonly done: Confirm | undefined;
  readonly admitted: (() => void) | undefined;
  /** Known before it was submitted. */
  readonly refusal: Problem | undefined;
  /** It is only to find out whether the work would be admitted, along with the removal of this entry. */
  readonly rehearsal?: { readonly frees: Entry | undefined };
}

interface Waiting {
  readonly work: Work;
  readonly size: number;
  readonly since: number;
}

export interface SendNeeds {
  readonly context: Pick<Context, "settings" | "storage" | "delays" | "reporter" | "waitingSends">;
  readonly router: Router;
  readonly scheduler: Scheduler;
}

/** A connection's sends: admitted, confirmed and refused strictly in order, and held back at a limit. */
export class SendQueue {
  readonly #needs: SendNeeds;
  readonly #context: SendNeeds["context"];
  readonly #client: Client;
  /** Sends that wait at a limit: in one line, or with `independentSends` in one for each destination. */
  readonly #lines = new Map<string, Fifo<Waiting>>();
  #waitingBytes = 0;
  #attempting: Work | undefined;
  #unconfirmed = 0;
  #congested = false;
  blocked: string | undefined;

  constructor(needs: SendNeeds, client: Client) {
    this.#needs = needs;
    this.#context = needs.context;
    this.#client = client;
  }

  submit(work: Work): boolean {
    const behindOthers = this.#lines.size > 0 && this.#lines.has(this.#lineOf(work));
    const obstacle = behindOthers ? undefined : this.#attempt(work, 0);
    if (obstacle || behindOthers) {
      const size = work.messages.reduce((sum, message) => sum + weighMessage(message), WAITING_OVERHEAD_BYTES);
      const key = this.#lineOf(work);
      const first = this.#lines.size === 0;
      if (!this.#lines.has(key)) this.#lines.set(key, new Fifo());
      this.#lines.get(key)!.push({ work, size, since: clock.monotonic() });
      this.#countWaiting(size);
      if (first) this.#wait(obstacle!);
    }
    this.#congested ||= this.#isFull();
    return !this.#congested;
  }

  close(reason: Problem): void {
    for (const line of this.#lines.values()) {
      while (line.length > 0) {
        const { work, size } = line.shift()!;
        this.#countWaiting(-size);
        if (work !== this.#attempting) this.#refuse(work, reason);
      }
    }
    this.blocked = undefined;
    this.#context.reporter.setBlocked(this, undefined);
  }

  #countWaiting(bytes: number): void {
    this.#waitingBytes += bytes;
    // What a route sends is counted at its source.
    if (this.#client.options.remoteAddress === undefined) return;
    if (bytes > 0) this.#context.waitingSends.charge(bytes);
    else this.#context.waitingSends.release(-bytes);
  }

  #lineOf({ messages }: Work): string {
    return this.#client.options.independentSends
      ? [...new Set(messages.map(({ destination }) => formatDestination(destination)))].join()
      : "";
  }

  #isFull(): boolean {
    const { storage, waitingSends } = this.#context;
    if (this.#waitingBytes > HIGH_WATER_BYTES || (this.#waitingBytes > 0 && !waitingSends.hasRoom())) return true;
    return this.#unconfirmed > 0 && storage.store.unflushedBytes > Math.min(UNFLUSHED_BYTES, budget.limit / 16);
  }

  #fill(plan: Plan, { refusal, messages, acks, rehearsal }: Work): Obstacle | undefined {
    const { scheduler, router } = this.#needs;
    if (refusal) throw refusal;
    for (const message of messages) {
      if (!scheduler.isReadyFor(message)) return LOADING_CRON;
      if (!scheduler.defer(plan, message)) router.route(plan, message, this.#client);
    }
    if (acks) for (const delivery of acks) plan.frees(delivery.entry);
    if (rehearsal?.frees) plan.frees(rehearsal.frees);
    return plan.obstacle();
  }

  #mayWait({ kind }: Obstacle, waited: number): boolean {
    // Even with sendFailIfNoSpace, a moment's delay is no want of space.
    if (kind === "delay") return waited < Math.max(this.#context.settings.limits.sendTimeout, LONGEST_DELAY_MS);
    return kind === "wait" && waited < this.#context.settings.limits.sendTimeout;
  }

  /** Admits or refuses the work, or returns what it has to wait for. */
  #attempt(work: Work, waited: number): Obstacle | undefined {
    const plan = this.#needs.router.plan();
    try {
      const obstacle = this.#fill(plan, work);
      if (obstacle && !this.#mayWait(obstacle, waited)) throw refusalFor(obstacle);
      if (obstacle) {
        plan.abandon();
        return obstacle;
      }
    } catch (error) {
      plan.abandon();
      this.#refuse(work, asRefusal(error));
      return undefined;
    }
    if (work.rehearsal) {
      plan.abandon();
      this.#confirm(work.done, undefined, plan.routed);
      return undefined;
    }
    plan.write();
    if (work.acks) for (const delivery of work.acks) delivery.consume();
    if (work.admitted) this.#context.reporter.guard(work.admitted);
    if (!plan.durable && this.#unconfirmed === 0) {
      plan.release(true);
      this.#confirm(work.done, undefined, plan.routed);
      return undefined;
    }
    this.#unconfirmed++;
    // The rest of the work leads to its sender's exchange, which must not stay in memory until the flush.
    const { done } = work;
    this.#context.storage.store.flush((error) => {
      plan.release(!error);
      this.#flushed(done, error, plan.routed);
    });
    return undefined;
  }

  #refuse(work: Work, problem: Problem): void {
    for (const delivery of work.acks ?? []) {
      if (work.keepsAcks) delivery.holder.takeBack(delivery);
      else
        delivery.giveBack({
          failed: isPermanent(problem),
          cause: problem.message,
        });
    }
    if (this.#unconfirmed === 0) return this.#confirm(work.done, problem, 0);
    this.#unconfirmed++;
    this.#context.storage.store.flush(() => this.#flushed(work.done, problem, 0));
  }

  #flushed(done: Confirm | undefined, error: Problem | undefined, routed: number): void {
    this.#unconfirmed--;
    this.#confirm(done, error, routed);
    if (this.#congested) this.#relieve();
  }

  #confirm(done: Confirm | undefined, error: Problem | undefined, routed: number): void {
    try {
      if (done) done(error, routed);
      else if (error)
        this.#context.reporter.warnRarely(
          error.code,
          `A message from ${this.#client.label} was refused, and it had asked for no answer: ${explain(error)}`,
        );
    } catch (thrown) {
      this.#context.reporter.fault(thrown);
    }
  }

  #wait({ reason, kind }: Obstacle): void {
    this.#context.delays.after(RETRY_MS, () => this.#retry());
    if (kind === "wait") this.#announce(reason);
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
    while (!obstacle && line.length > 0) {
      const next = line.peekFront()!;
      this.#attempting = next.work;
      obstacle = this.#attempt(next.work, clock.monotonic() - next.since);
      this.#attempting = undefined;
      if (!obstacle && line.shift()) this.#countWaiting(-next.size);
    }
    return obstacle;
  }

  #announce(reason: string | undefined): void {
    if (reason === this.blocked || this.#client.closed) return;
    this.blocked = reason;
    this.#context.reporter.setBlocked(this, reason);
    this.#context.reporter.guard(() => this.#client.options.onBlocked?.(reason));
  }

  #relieve(): void {
    if (this.#isFull() || this.#client.closed) return;
    this.#congested = false;
    this.#context.reporter.guard(() => this.#client.options.onWritable?.());
  }
}
