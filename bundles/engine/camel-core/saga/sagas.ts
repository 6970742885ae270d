// The coordinator of a container's sagas. Their calls are stored hand-overs, so those are retried, wait out outages
// and are parked like any others.
import { randomUUID } from "node:crypto";
import { clock, flowClock, thisWorker, type Timer } from "caravanserai/internal";
import type { HandOverQueues } from "../state/hand-over-queues.ts";
import type { RouteStore } from "../state/store.ts";
import { decodeMessage, encodeMessage } from "../state/stored-message.ts";
import { Undoing } from "./undoing.ts";
import { sagaRecords, type Decision, type EnlistedStep, type SagaRecord, type SagaRecords } from "./records.ts";

/** The property of a call that says which of its step's endpoints it is for. */
export const DECISION = "SeraiSagaDecision";
/** Tells our ids from those of another coordinator. */
const ID_PREFIX = "saga-";
const MOST_ENDED = 10_000;

export interface Saga {
  readonly id: string;
  readonly record: SagaRecord;
  /** How many exchanges are in its steps. No call is made before they have left, or it could overtake their work. */
  inside: number;
  timedOut: boolean;
  /** Some step may have an endpoint for its completion. Most have none, and then need not be read back. */
  callsOnCompletion: boolean;
  timer: Timer | undefined;
}

export function isSagaId(id: string): boolean {
  return id.startsWith(ID_PREFIX);
}

export class Sagas {
  readonly undoing = new Undoing();
  readonly #store: RouteStore;
  readonly #handOvers: HandOverQueues;
  readonly #open = new Map<string, Saga>();
  #records: SagaRecords | undefined;

  constructor(store: RouteStore, handOvers: HandOverQueues) {
    this.#store = store;
    this.#handOvers = handOvers;
  }

  /** Takes up what an earlier process has left. It is done at first use, so a container without sagas reads nothing. */
  recover(): SagaRecords {
    if (this.#records) return this.#records;
    this.#records = sagaRecords(this.#store);
    for (const [id, record] of [...this.#records.open.entries()]) {
      const saga = this.#remember(id, record);
      if (record.decision === "compensation") this.#noteUndoing(saga);
      if (record.call) this.#awaitCall(saga, record.call);
      else if (record.decision) this.#callNext(saga);
      // The exchange that would have completed it is gone.
      else if (!record.manual) this.decide(saga, "compensation");
      else this.#watchDeadline(saga);
    }
    return this.#records;
  }

  close(): void {
    for (const { timer } of this.#open.values()) timer?.cancel();
  }

  list(): Saga[] {
    if (thisWorker) return [];
    this.recover();
    return [...this.#open.values()];
  }

  find(id: string): Saga | undefined {
    // Only the main process has sagas. A worker that took them up would compensate those under way.
    if (thisWorker) return undefined;
    this.recover();
    return this.#open.get(id);
  }

  /** Undefined while it is open, and for one that is not remembered. */
  decisionOf(id: string): Decision | undefined {
    return this.find(id)?.record.decision ?? this.recover().ended.get(id);
  }

  /** It is written when a step is enlisted. */
  begin(route: string, manual: boolean): Saga {
    return this.#remember(ID_PREFIX + randomUUID(), { route, manual, begunAt: flowClock.now(), steps: 0 });
  }

  /** Adds a step, if it has anything to be called for. The exchange is `inside` until `leave`. */
  enter(saga: Saga, step: EnlistedStep | undefined, timeoutMs: number | undefined): void {
    const { id, record } = saga;
    const { open, steps } = this.recover();
    if (step) steps.set(`${id} ${record.steps++}`, step);
    saga.callsOnCompletion ||= step?.calledFor.includes("completion") === true;
    if (timeoutMs !== undefined) {
      record.deadline = Math.min(record.deadline ?? Infinity, flowClock.now() + timeoutMs);
      this.#watchDeadline(saga);
    }
    open.set(id, record);
    saga.inside++;
  }

  leave(saga: Saga): void {
    saga.inside--;
    if (saga.record.decision) this.#callNext(saga);
  }

  /** The first decision stands. Returns whether that is this one. */
  decide(saga: Saga, decision: Decision): boolean {
    const { id, record } = saga;
    if (record.decision) return record.decision === decision;
    record.decision = decision;
    saga.timer?.cancel();
    if (decision === "compensation") this.#noteUndoing(saga);
    if (saga.inside > 0) this.recover().open.set(id, record);
    else this.#callNext(saga);
    return true;
  }

  #remember(id: string, record: SagaRecord): Saga {
    const saga: Saga = {
      id,
      record,
      inside: 0,
      timedOut: false,
      callsOnCompletion: record.steps > 0,
      timer: undefined,
    };
    this.#open.set(id, saga);
    return saga;
  }

  #noteUndoing({ id, record }: Saga): void {
    const { steps } = this.recover();
    const waiting = Array.from({ length: record.steps }, (_none, number) => steps.get(`${id} ${number}`));
    const subjects = [record.call, ...waiting].flatMap((step) => step?.subject ?? []);
    this.undoing.begin(id, subjects);
  }

  #watchDeadline(saga: Saga): void {
    const { deadline } = saga.record;
    if (deadline === undefined) return;
    const timeOut = (): void => {
      saga.timedOut = this.decide(saga, "compensation");
    };
    saga.timer?.cancel();
    saga.timer = flowClock.after(deadline - flowClock.now(), timeOut, { background: true });
  }

  /** The newest step comes first, and each waits until the one before it is done or parked. */
  #callNext(saga: Saga): void {
    const { id, record } = saga;
    const { open, steps } = this.recover();
    if (saga.inside > 0) return;
    while (record.steps > 0) {
      const key = `${id} ${--record.steps}`;
      const step = record.decision === "compensation" || saga.callsOnCompletion ? steps.get(key) : undefined;
      steps.delete(key);
      if (!step?.calledFor.includes(record.decision!)) continue;
      record.call = this.#storeCall(step, record.decision!);
      open.set(id, record);
      return this.#awaitCall(saga, record.call);
    }
    this.#end(saga);
  }

  #storeCall({ queue: name, message, subject }: EnlistedStep, decision: Decision): NonNullable<SagaRecord["call"]> {
    const queue = this.#handOvers.named(name);
    const id = this.#store.stamp(clock.now());
    const call = decodeMessage(message);
    call.properties.set(DECISION, decision);
    queue.post(id, encodeMessage(call));
    return { queue: name, id, subject };
  }

  #awaitCall(saga: Saga, { queue, id }: NonNullable<SagaRecord["call"]>): void {
    this.#handOvers.named(queue).whenGone(id, () => this.#callNext(saga));
  }

  #end({ id, record }: Saga): void {
    const { open, ended } = this.recover();
    this.#open.delete(id);
    open.delete(id);
    this.undoing.end(id);
    if (!record.manual) return;
    ended.set(id, record.decision!);
    if (ended.size > MOST_ENDED) ended.delete(ended.keys().next().value!);
  }
}
