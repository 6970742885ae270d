import { Problem } from "caravanserai";
import { clock, explain, messageOf } from "caravanserai/internal";
import type { DurableMap } from "caravanserai/journal";
import {
  createMessage,
  formatDestination,
  valueText,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import type { Cron } from "croner";
import type { ScheduledInfo } from "../api/admin.ts";
import type { Alarm } from "./alarms.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";
import type { Router } from "./router.ts";
import { SCHEDULED_TAG } from "./storage.ts";
import { Timetable } from "./timetable.ts";

const DELAY = "AMQ_SCHEDULED_DELAY";
const PERIOD = "AMQ_SCHEDULED_PERIOD";
const REPEAT = "AMQ_SCHEDULED_REPEAT";
const CRON = "AMQ_SCHEDULED_CRON";
const SCHEDULING = [DELAY, PERIOD, REPEAT, CRON];
const JOB_ID = "scheduledJobId";
/** The extra that holds a stored message's job, as a list of these fields. */
const JOB = "broker.job";
const JOB_FIELDS = ["id", "due", "period", "repeats", "cron", "delay", "lifetime", "delivered"] as const;
const RETRY_MS = 1000;
const RUNS_PER_TURN = 1000;

interface Job {
  readonly id: string;
  readonly due: number;
  readonly period: number;
  readonly repeats: number;
  readonly cron: string | null;
  readonly delay: number;
  /** The time to live of each delivery, or 0 to keep the message's own expiration. */
  readonly lifetime: number;
  readonly delivered: boolean;
}

type Needs = Pick<Context, "storage" | "deadlines" | "reporter" | "newId">;

function jobOf({ extras }: Message): Job {
  const values = extras!.get(JOB) as readonly Value[];
  return Object.fromEntries(JOB_FIELDS.map((field, index) => [field, values[index]])) as unknown as Job;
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
  readonly #context: Needs;
  readonly #router: Router;
  /** Each job's record, by its id. */
  readonly #records: DurableMap<number>;
  /** It also holds the records of cancelled jobs, until they are due. */
  readonly #timetable = new Timetable();
  #alarm: Alarm | undefined;
  readonly #counts = new Map<string, number>();
  #cron: typeof Cron | undefined;
  #loading = false;

  constructor(context: Needs, router: Router) {
    this.#context = context;
    this.#router = router;
    this.#records = context.storage.store.map("jobs");
  }

  get size(): number {
    return [...this.#counts.values()].reduce((sum, count) => sum + count, 0);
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
    const asked = properties.size > 0 && SCHEDULING.some((name) => properties.has(name));
    if (!asked && (deliveryTime === 0 || deliveryTime <= clock.now())) return false;
    const delay = wholeNumber(message, DELAY, 0);
    const period = wholeNumber(message, PERIOD, 0);
    const repeats = wholeNumber(message, REPEAT, -1);
    if (repeats === -1 && period === 0) {
      throw new Problem("MESSAGE_INVALID", { message: `${REPEAT} of -1, for ever, needs an ${PERIOD}.` });
    }
    const cron = valueText(properties.get(CRON) ?? "").trim() || null;
    const due = cron ? this.#nextCronRun(cron) : Math.max(deliveryTime, clock.now() + delay);
    if (due === undefined) {
      throw new Problem("MESSAGE_INVALID", { message: `${CRON} "${cron}" names no time in the future.` });
    }
    for (const member of destination.members ?? [destination]) {
      if (this.#router.wouldCreate(member)) this.#router.newQueue(member);
    }
    const lifetime = asked && expiration > 0 && timestamp > 0 ? Math.max(1, expiration - timestamp) : 0;
    const id = this.#context.newId();
    const rest = new Map([...properties].filter(([name]) => !SCHEDULING.includes(name)));
    if (asked) rest.set(JOB_ID, id);
    const stripped = createMessage(destination, message.body, { ...message, properties: rest });
    this.#store(plan, stripped, { id, due, period, repeats, cron, delay, lifetime, delivered: false });
    plan.routed++;
    return true;
  }

  restore(record: number): void {
    const message = this.#context.storage.read(record);
    if (message) this.#add(record, message.destination, jobOf(message));
  }

  *list(): Generator<ScheduledInfo, void> {
    for (const { due, record } of this.#timetable.inOrder()) {
      const message = this.#context.storage.read(record);
      if (!message) continue;
      const { id, repeats, cron } = jobOf(message);
      yield { job: id, due, repeats: cron ? -1 : repeats, cron: cron ?? undefined, message };
    }
  }

  cancel(id: string): boolean {
    const record = this.#records.get(id);
    const message = record === undefined ? undefined : this.#context.storage.read(record);
    if (message) this.#remove(record!, message);
    return message !== undefined;
  }

  cancelFor(destination: Destination): void {
    const name = formatDestination(destination);
    for (const { job, message } of this.#counts.has(name) ? this.list() : []) {
      if (formatDestination(message.destination) === name) this.cancel(job);
      if (!this.#counts.has(name)) return;
    }
  }

  #store(plan: Plan, message: Message, job: Job): void {
    const { destination } = message;
    const fields = JOB_FIELDS.map((field) => job[field]);
    const extras = new Map<string, Value>(message.extras).set(JOB, fields);
    const bytes = plan.encode(createMessage(destination, message.body, { ...message, extras }), message.persistent);
    plan.also(() => this.#add(this.#context.storage.store.add(SCHEDULED_TAG, bytes), destination, job));
  }

  #add(record: number, destination: Destination, { id, due }: Job): void {
    // After a restart the map has it already, unless the first release stored it.
    if (!this.#records.has(id)) this.#records.set(id, record);
    this.#count(formatDestination(destination), 1);
    this.#timetable.add(due, record);
    if (due < (this.#alarm?.due ?? Infinity)) this.#setAlarm(due);
  }

  #remove(record: number, stored: Message): void {
    this.#records.delete(jobOf(stored).id);
    this.#count(formatDestination(stored.destination), -1);
    this.#context.storage.store.remove(record);
  }

  #setAlarm(due: number): void {
    this.#alarm?.cancel();
    this.#alarm = due < Infinity ? this.#context.deadlines.at(due, () => this.#runDue()) : undefined;
  }

  #runDue(): void {
    const now = clock.now();
    for (let runs = 0; runs < RUNS_PER_TURN && this.#timetable.firstDue <= now; runs++) {
      // Read before it leaves the timetable, since the read may meet an outage.
      const stored = this.#context.storage.read(this.#timetable.firstRecord);
      const { record } = this.#timetable.takeFirst();
      if (stored) this.#run(record, stored);
    }
    this.#setAlarm(Math.max(this.#timetable.firstDue, now + 1));
  }

  #count(destination: string, change: number): void {
    const count = (this.#counts.get(destination) ?? 0) + change;
    if (count === 0) this.#counts.delete(destination);
    else this.#counts.set(destination, count);
  }

  #run(record: number, stored: Message): void {
    const plan = this.#router.plan();
    try {
      if (!this.#planRun(plan, stored, record)) {
        plan.abandon();
        this.#timetable.add(clock.now() + RETRY_MS, record);
        return;
      }
    } catch (error) {
      plan.abandon();
      const warning = `The scheduled message ${stored.id} was dropped: ${explain(error)}`;
      this.#context.reporter.warnRarely("scheduler", warning);
      this.#remove(record, stored);
      return;
    }
    this.#remove(record, stored);
    plan.commit();
  }

  /** False if the run has to wait. */
  #planRun(plan: Plan, stored: Message, record: number): boolean {
    const job = jobOf(stored);
    const { period, repeats, cron, delay } = job;
    if (cron !== null && !this.#hasCron()) return false;
    const message = this.#deliveryOf(stored, job);
    if (cron && (delay > 0 || repeats !== 0)) {
      // Each run of a cron job starts the delay and repeats afresh, as a job of its own.
      const own = { id: this.#context.newId(), due: clock.now() + delay, cron: null, delay: 0, delivered: false };
      this.#store(plan, message, { ...job, ...own });
    } else {
      this.#router.route(plan, message, undefined);
    }
    const due = cron ? this.#nextCronRun(cron) : nextRepeat(job.due, period, repeats);
    const repeatsLeft = cron || repeats < 0 ? repeats : repeats - 1;
    if (due !== undefined) this.#store(plan, message, { ...job, due, repeats: repeatsLeft, delivered: true });
    plan.frees({ record, size: 0 });
    // The last delivery of a stored message takes only the room that its job frees.
    const grows = repeats !== 0 || cron !== null || !stored.persistent;
    return !grows || plan.obstacle() === undefined;
  }

  #deliveryOf(stored: Message, { lifetime, delivered }: Job): Message {
    const extras = new Map([...stored.extras!].filter(([name]) => name !== JOB));
    return createMessage(stored.destination, stored.body, {
      ...stored,
      // Clients drop a message whose id they have seen, so each further delivery gets its own.
      id: delivered ? `${this.#context.newId()}:1:1:1` : stored.id,
      expiration: lifetime > 0 ? clock.now() + lifetime : stored.expiration,
      extras: extras.size > 0 ? extras : undefined,
    });
  }

  #nextCronRun(pattern: string): number | undefined {
    try {
      return new this.#cron!(pattern).nextRun(new Date(clock.now()))?.getTime();
    } catch (error) {
      throw new Problem("MESSAGE_INVALID", {
        message: `${CRON} "${pattern}" is not a cron expression: ${messageOf(error)}`,
      });
    }
  }

  #hasCron(): boolean {
    if (this.#cron) return true;
    if (!this.#loading) void this.#loadCron();
    return false;
  }

  async #loadCron(): Promise<void> {
    this.#loading = true;
    try {
      this.#cron = (await import("croner")).Cron;
    } catch (error) {
      this.#context.reporter.warnRarely("cron", `The cron library could not be loaded: ${messageOf(error)}`);
      this.#loading = false;
    }
  }
}

/** Periods that were missed are not made up in a burst. */
function nextRepeat(due: number, period: number, repeats: number): number | undefined {
  if (repeats === 0) return undefined;
  const now = clock.now();
  return due + period > now ? due + period : now + period;
}
