import { clock, explain } from "caravanserai/internal";
import {
  createMessage,
  decodeMessage,
  formatDestination,
  parseDestination,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import type { DeadLetter } from "../api/admin.ts";
import {
  DEAD_LETTER_CAUSE,
  EARLIER_ORIGIN,
  isDeadLetter,
  ORIGINAL_MESSAGE,
  originsOf,
  withOrigins,
} from "../api/origins.ts";
import type { DeadLetterListener, DeadLetterReason, DeadLetterRouter } from "../api/session.ts";
import type { Context } from "./context.ts";
import type { Entry } from "./entry.ts";
import type { Queue } from "./queue.ts";
import type { Queues } from "./queues.ts";
import type { Router } from "./router.ts";
import type { Topics } from "./topics.ts";

const ORIGINAL_EXPIRATION = "originalExpiration";
/** Extras by which a dead letter is put back as it was. */
const SUBSCRIPTION = "broker.subscription";
const ORIGINAL_ID = "broker.id";
const TIME = "broker.deadAt";
const OWN_EXTRAS = [SUBSCRIPTION, EARLIER_ORIGIN, ORIGINAL_ID, TIME];
const MAX_CAUSE_LENGTH = 4000;

interface Needs {
  readonly context: Pick<Context, "reporter" | "newId">;
  readonly router: Router;
  readonly queues: Queues;
  readonly topics: Topics;
}

function without(map: ReadonlyMap<string, Value> | undefined, keys: readonly string[]): Map<string, Value> {
  return new Map([...(map ?? [])].filter(([key]) => !keys.includes(key)));
}

function isFailure(reason: DeadLetterReason): boolean {
  return reason === "rejected" || reason === "redeliveries";
}

function sourceOf(queue: Queue, message: Message): Destination {
  return queue.subscription ? message.destination : queue.destination;
}

/** Where the queue's settings or its policy send a dead letter; nothing discards it. */
function targetOf(queue: Queue, message: Message, reason: DeadLetterReason): Destination | undefined {
  if (queue.settings.deadLetter !== undefined) return queue.settings.deadLetter ?? undefined;
  const policy = queue.policy.deadLetters;
  const failed = isFailure(reason);
  const wanted = failed || (reason === "expired" && policy.expired && queue.tag !== 0);
  const kept = message.persistent || (policy.nonPersistent ?? failed);
  return wanted && kept ? policy.target(sourceOf(queue, message)) : undefined;
}

/** A dead letter that fails again stays where it is, rather than start a chain of dead-letter queues. */
function isAlreadyThere(queue: Queue, message: Message, target: Destination): boolean {
  const source = sourceOf(queue, message);
  if (target.kind === source.kind && target.name === source.name) return true;
  if (queue.settings.deadLetter !== undefined || !isDeadLetter(message) || !message.originalDestination) return false;
  return queue.policy.deadLetters.target(message.originalDestination)?.name === source.name;
}

/** The id that it was sent with. A copy has another among the dead letters. */
export function originalIdOf({ id, extras }: Message): string {
  return (extras?.get(ORIGINAL_ID) as string | undefined) ?? id;
}

export function describeDeadLetter(queue: Queue, entry: Entry, message: Message): DeadLetter {
  const subscription = message.extras?.get(SUBSCRIPTION) as string | undefined;
  const names = subscription === undefined ? undefined : (JSON.parse(subscription) as (string | null)[]);
  return {
    queue: queue.destination.name,
    key: queue.keyOf(entry),
    origin: message.originalDestination,
    subscription: names?.filter((name) => name !== null).join("/"),
    cause: String(message.properties.get(DEAD_LETTER_CAUSE)),
    time: (message.extras?.get(TIME) as number | undefined) ?? message.timestamp,
    message,
  };
}

/** Where messages end that failed too often, were rejected, expired or overflowed. */
export class DeadLetters {
  readonly #needs: Needs;
  readonly routers = new Set<DeadLetterRouter>();
  readonly listeners = new Set<DeadLetterListener>();
  /** Those that failed, as opposed to expiring. */
  failed = 0;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  /**
   * Moves or discards the entry, atomically. False if it must stay, since it is in its own dead-letter queue or cannot
   * be moved.
   */
  add(queue: Queue, entry: Entry, message: Message, reason: DeadLetterReason, cause: string): boolean {
    const { router, context } = this.#needs;
    const failed = isFailure(reason);
    const source = formatDestination(sourceOf(queue, message));
    const plan = router.plan();
    let letters: readonly Message[] | undefined;
    let whole: Message;
    try {
      // A large body may be only in the record that is about to go.
      whole = createMessage(message.destination, message.body, message);
      letters = this.#routed(queue, whole, reason) ?? this.#byPolicy(queue, whole, reason, cause);
      if (!letters && failed) return false;
      for (const letter of letters ?? []) router.route(plan, letter, undefined);
    } catch (error) {
      plan.abandon();
      const warning = `The message ${message.id} of ${source} cannot become a dead letter: ${explain(error)}`;
      context.reporter.warnRarely("dead letter", warning);
      if (failed) return false;
      queue.discard(entry);
      return true;
    }
    if (plan.routed > 0) queue.deadLettered++;
    else queue.discarded++;
    queue.remove(entry);
    plan.commit();
    if (failed) this.#announce(whole, source, letters![0], cause);
    return true;
  }

  /**
   * The message as it was and the queue that it came from; nothing if that is unknown, or a subscription that has
   * ended.
   */
  original(letter: Message): { queue: Queue; message: Message } | undefined {
    const queue = isDeadLetter(letter) ? this.#queueOfOrigin(letter) : undefined;
    if (!queue) return undefined;
    const arrived = letter.extras?.get(ORIGINAL_MESSAGE) as Buffer | undefined;
    if (arrived) return { queue, message: { ...decodeMessage(arrived), expiration: 0 } };
    const origin = letter.extras?.get(EARLIER_ORIGIN) as string | undefined;
    const extras = without(letter.extras, OWN_EXTRAS);
    const message = createMessage(letter.originalDestination!, letter.body, {
      ...letter,
      id: originalIdOf(letter),
      properties: without(letter.properties, [DEAD_LETTER_CAUSE, ORIGINAL_EXPIRATION]),
      extras: extras.size > 0 ? extras : undefined,
      expiration: 0,
      originalDestination: origin ? parseDestination(origin) : undefined,
    });
    return { queue, message };
  }

  #queueOfOrigin({ originalDestination: source, extras }: Message): Queue | undefined {
    if (!source) return undefined;
    if (source.kind === "queue") return this.#needs.queues.obtain(source.name);
    const key = extras?.get(SUBSCRIPTION) as string | undefined;
    return key === undefined ? undefined : this.#needs.topics.named(key)?.queue;
  }

  #announce(message: Message, source: string, letter: Message | undefined, cause: string): void {
    const { reporter } = this.#needs.context;
    const fate = letter ? `went to ${formatDestination(letter.destination)}` : "was discarded";
    this.failed++;
    reporter.warnRarely(`dead letter ${source}`, `The message ${message.id} of ${source} ${fate}. ${cause}`);
    for (const listener of this.listeners) reporter.guard(() => listener({ source, fate, cause }, message));
  }

  #routed(queue: Queue, message: Message, reason: DeadLetterReason): readonly Message[] | undefined {
    if (queue.subscription) return undefined;
    for (const router of this.routers) {
      const letters = router(queue.destination.name, message, reason);
      if (!letters) continue;
      const origins = originsOf(message);
      if (origins.length > 0) for (const letter of letters) letter.extras = withOrigins(letter.extras, origins);
      return letters;
    }
    return undefined;
  }

  /** No letter discards the message, and `undefined` leaves it where it is. */
  #byPolicy(queue: Queue, message: Message, reason: DeadLetterReason, cause: string): Message[] | undefined {
    const target = targetOf(queue, message, reason);
    if (!target) return [];
    if (isAlreadyThere(queue, message, target)) return undefined;
    const properties = new Map(message.properties).set(DEAD_LETTER_CAUSE, cause.slice(0, MAX_CAUSE_LENGTH));
    if (message.expiration > 0) properties.set(ORIGINAL_EXPIRATION, BigInt(Math.trunc(message.expiration)));
    const inherited = isDeadLetter(message) ? withOrigins(message.extras, originsOf(message)) : message.extras;
    const extras = without(inherited, OWN_EXTRAS).set(TIME, clock.now());
    if (queue.subscription?.key !== undefined) extras.set(SUBSCRIPTION, queue.subscription.key);
    if (message.originalDestination) extras.set(EARLIER_ORIGIN, formatDestination(message.originalDestination));
    // Several copies of one message may fail, and clients drop a message whose id they have seen.
    const isCopy = queue.subscription !== undefined || message.originalDestination !== undefined;
    if (isCopy) extras.set(ORIGINAL_ID, originalIdOf(message));
    const { lifetime } = queue.policy.deadLetters;
    const letter = createMessage(target, message.body, {
      ...message,
      id: isCopy ? `${this.#needs.context.newId()}:1:1:1` : message.id,
      properties,
      extras,
      expiration: lifetime > 0 ? clock.now() + lifetime : 0,
      persistent: true,
      retain: false,
      originalDestination: sourceOf(queue, message),
    });
    return [letter];
  }
}
