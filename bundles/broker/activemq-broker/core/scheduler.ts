import { Problem } from "caravanserai";
import { explain, messageOf } from "caravanserai/internal";
import type { Cron } from "croner";
import {
  createMessage,
  formatDestination,
  valueText,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import type { ScheduledInfo } from "../api/admin.ts";
import type { Alarm } from "./clock.ts";
import type { Core } from "./core.ts";
import type { Plan } from "./plan.ts";
import { SCHEDULED_TAG } from "./storage.ts";

const DELAY = "AMQ_SCHEDULED_DELAY";
const PERIOD = "AMQ_SCHEDULED_PERIOD";
const REPEAT = "AMQ_SCHEDULED_REPEAT";
const CRON = "AMQ_SCHEDULED_CRON";
const JOB_ID = "scheduledJobId";
/** The extra that holds a stored message's `Job`. */
const JOB = "broker.job";
const RETRY_MS = 1000;

/** `lifetime` is the time to live of each delivery, or 0 to keep the message's own expiration. */
type Job = [
  id: string,
  due: number,
  period: number,
  repeats: number,
  cron: string | null,
  delay: number,
  lifetime: number,
  delivered: boolean,
];

interface Pending {
  readonly record: number;
  readonly alarm: Alarm;
  readonly destination: string;
}

function wholeNumber({ properties }: Message, name: string, least: number): number {
  const value = properties.get(name) ?? null;
  const number = value === null ? 0 : Number(valueText(value));
  if (Number.isSafeInteger(number) && number >= least) return number;
  throw new Problem("MESSAGE_INVALID", {
    message: `${name} must be a whole number from ${least}, not "${valueText(value)}".`,
  });
}

/** Delayed, repeated and cron deliveries. A job is one record, replaced in the same write as each of its deliveries. */
export class Scheduler {
  readonly #core: Core;
  readonly #pending = new Map<string, Pending>();
  readonly #counts = new Map<string, number>();
  #cron: typeof Cron | undefined;
  #loading = false;

  constructor(core: Core) {
    this.#core = core;
  }

  get size(): number {
    return this.#pending.size;
  }

  countFor(destination: Destination): number {
    return this.#counts.get(formatDestination(destination)) ?? 0;
  }

  /** False while the cron library is being loaded for this message. */
  isReadyFor({ properties }: Message): boolean {
    return properties.size === 0 || !properties.has(CRON) || this.#hasCron();
  }

  /** Plans a job in place of the message, if the message asks for one. */
  defer(plan: Plan, message: Message): boolean {
    const { properties, deliveryTime, destination, expiration, timestamp } = message;
    const asked =
      properties.size > 0 &&
      (properties.has(DELAY) || properties.has(PERIOD) || properties.has(REPEAT) || properties.has(CRON));
    if (!asked && (deliveryTime === 0 || deliveryTime <= Date.now())) return false;
    const delay = wholeNumber(message, DELAY, 0);
    const period = wholeNumber(message, PERIOD, 0);
    const repeats = wholeNumber(message, REPEAT, -1);
    if (repeats === -1 && period === 0)
      throw new Problem("MESSAGE_INVALID", { message: `${REPEAT} of -1, for ever, needs an ${PERIOD}.` });
    const cron = valueText(properties.get(CRON) ?? "").trim() || null;
    const due = cron ? this.#nextRun(cron) : Math.max(deliveryTime, Date.now() + delay);
    if (due === undefined)
      throw new Problem("MESSAGE_INVALID", { message: `${CRON} "${cron}" names no time in the future.` });
    for (const member of destination.members ?? [destination])
      if (this.#core.router.wouldCreate(member)) this.#core.router.newQueue(member);
    const lifetime = asked && expiration > 0 && timestamp > 0 ? Math.max(1, expiration - timestamp) : 0;
    const rest = new Map([...properties].filter(([name]) => ![DELAY, PERIOD, REPEAT, CRON].includes(name)));
    const id = this.#core.newId();
    const stripped = createMessage(destination, message.body, {
      ...message,
      properties: asked ? rest.set(JOB_ID, id) : rest,
    });
    this.#store(plan, stripped, [id, due, period, repeats, cron, delay, lifetime, false]);
    plan.routed++;
    return true;
  }

  restore(record: number): void {
    const message = this.#core.storage.read(record);
    if (message) this.#arm(record, message.destination, message.extras!.get(JOB) as Job);
  }

  *list(): Generator<ScheduledInfo, void> {
    for (const [job, { record, alarm }] of [...this.#pending].sort(([, a], [, b]) => a.alarm.due - b.alarm.due)) {
      const message = this.#pending.get(job)?.record === record ? this.#core.storage.read(record) : undefined;
      if (!message) continue;
      const [, , , repeats, cron] = message.extras!.get(JOB) as Job;
      yield { job, due: alarm.due, repeats: cron ? -1 : repeats, message };
    }
  }

  cancel(id: string): boolean {
    const pending = this.#pending.get(id);
    if (!pending) return false;
    pending.alarm.ring = undefined;
    this.#pending.delete(id);
    this.#count(pending.destination, -1);
    this.#core.storage.store.remove(pending.record);
    return true;
  }

  cancelFor(destination: Destination): void {
    const name = formatDestination(destination);
    if (this.#counts.has(name))
      for (const [id, pending] of this.#pending) if (pending.destination === name) this.cancel(id);
  }

  #store(plan: Plan, message: Message, job: Job): void {
    const extras = new Map<string, Value>(message.extras).set(JOB, job);
    const bytes = plan.encode(
      createMessage(message.destination, message.body, { ...message, extras }),
      message.persistent,
    );
    plan.also(() => this.#arm(this.#core.storage.store.add(SCHEDULED_TAG, bytes), message.destination, job));
  }

  #arm(record: number, destination: Destination, [id, due]: Job): void {
    const name = formatDestination(destination);
    this.#pending.set(id, { record, destination: name, alarm: this.#core.clock.at(due, () => this.#fire(id)) });
    this.#count(name, 1);
  }

  #count(destination: string, change: number): void {
    const count = (this.#counts.get(destination) ?? 0) + change;
    if (count === 0) this.#counts.delete(destination);
    else this.#counts.set(destination, count);
  }

  #fire(id: string): void {
    const core = this.#core;
    const pending = this.#pending.get(id)!;
    const stored = core.storage.read(pending.record);
    if (!stored) {
      this.cancel(id);
      return;
    }
    const job = stored.extras!.get(JOB) as Job;
    const plan = core.router.plan();
    try {
      const ready = job[4] === null || this.#hasCron();
      if (ready) this.#planRun(plan, stored, job);
      plan.frees({ record: pending.record, size: 0 });
      if (!ready || ((job[3] !== 0 || job[4] !== null || !stored.persistent) && plan.obstacle())) {
        plan.abandon();
        this.#pending.set(id, {
          ...pending,
          alarm: core.clock.at(Date.now() + RETRY_MS, () => this.#fire(id)),
        });
        return;
      }
    } catch (error) {
      plan.abandon();
      core.warnRarely("scheduler", `The scheduled message ${stored.id} was dropped: ${explain(error)}`);
      this.cancel(id);
      return;
    }
    this.cancel(id);
    plan.commit();
  }

  /** Each run of a cron job starts the delay and repeats afresh, as a job of its own. */
  #planRun(plan: Plan, stored: Message, [id, due, period, repeats, cron, delay, lifetime, delivered]: Job): void {
    const core = this.#core;
    const now = Date.now();
    const extras = new Map([...stored.extras!].filter(([name]) => name !== JOB));
    const expiration = lifetime > 0 ? now + lifetime : stored.expiration;
    // Clients drop a message whose id they have seen, so each further delivery gets its own.
    const fields = {
      ...stored,
      id: delivered ? `${core.newId()}:1:1:1` : stored.id,
      expiration,
      extras: extras.size > 0 ? extras : undefined,
    };
    const message = createMessage(stored.destination, stored.body, fields);
    if (cron && (delay > 0 || repeats !== 0))
      this.#store(plan, message, [core.newId(), now + delay, period, repeats, null, 0, lifetime, false]);
    else core.router.route(plan, message, undefined);
    const next = cron
      ? this.#nextRun(cron)
      : repeats === 0
        ? undefined
        : due + period > now
          ? due + period
          : now + period;
    if (next !== undefined)
      this.#store(plan, message, [
        id,
        next,
        period,
        cron || repeats < 0 ? repeats : repeats - 1,
        cron,
        delay,
        lifetime,
        true,
      ]);
  }

  #nextRun(pattern: string): number | undefined {
    try {
      return new this.#cron!(pattern).nextRun()?.getTime();
    } catch (error) {
      throw new Problem("MESSAGE_INVALID", {
        message: `${CRON} "${pattern}" is not a cron expression: ${messageOf(error)}`,
      });
    }
  }

  #hasCron(): boolean {
    if (!this.#loading) import("croner").then((library) => (this.#cron = library.Cron), this.#core.fault);
    this.#loading = true;
    return this.#cron !== undefined;
  }
}
