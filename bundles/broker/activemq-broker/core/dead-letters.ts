import { explain } from "caravanserai/internal";
import {
  createMessage,
  formatDestination,
  parseDestination,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import type { DeadLetterListener, DeadLetterReason, DeadLetterRouter } from "../api/session.ts";
import type { Entry } from "./entry.ts";
import type { Core } from "./core.ts";
import type { Queue } from "./queue.ts";

const CAUSE = "dlqDeliveryFailureCause";
const ORIGINAL_EXPIRATION = "originalExpiration";
/** Extras by which `retry` puts a dead letter back as it was. */
const SUBSCRIPTION = "broker.subscription";
const EARLIER_ORIGIN = "broker.origin";
const MAX_CAUSE_LENGTH = 4000;

function without(map: ReadonlyMap<string, Value> | undefined, ...keys: string[]): Map<string, Value> {
  return new Map([...(map ?? [])].filter(([key]) => !keys.includes(key)));
}

/** Where messages end that failed too often, were rejected, expired or overflowed. */
export class DeadLetters {
  readonly #core: Core;
  readonly routers = new Set<DeadLetterRouter>();
  readonly listeners = new Set<DeadLetterListener>();
  /** Those that failed, as opposed to expiring. */
  failed = 0;

  constructor(core: Core) {
    this.#core = core;
  }

  /** Moves or discards the entry, atomically. False if it must stay, since it is in its own dead-letter queue or cannot be moved. */
  bury(queue: Queue, entry: Entry, message: Message, reason: DeadLetterReason, cause: string): boolean {
    const core = this.#core;
    const failed = reason === "rejected" || reason === "redeliveries";
    const source = formatDestination(queue.subscription ? message.destination : queue.destination);
    const plan = core.router.plan();
    try {
      const letters =
        this.#routed(queue, message, reason) ?? this.#letters(queue, message, failed, cause, reason === "expired");
      if (!letters && failed) return false;
      for (const letter of letters ?? []) core.router.route(plan, letter, undefined);
      const fate = letters?.length ? `went to ${formatDestination(letters[0]!.destination)}` : "was discarded";
      if (failed) core.warnRarely(`dead letter ${source}`, `The message ${message.id} of ${source} ${fate}. ${cause}`);
      if (failed) for (const listener of this.listeners) listener({ source, fate, cause }, message);
    } catch (error) {
      plan.abandon();
      core.warnRarely(
        "dead letter",
        `The message ${message.id} of ${source} cannot become a dead letter: ${explain(error)}`,
      );
      if (failed) return false;
      queue.discarded++;
      queue.remove(entry);
      return true;
    }
    if (failed) this.failed++;
    if (plan.routed > 0) queue.deadLettered++;
    else queue.discarded++;
    queue.remove(entry);
    plan.commit();
    return true;
  }

  /** The message as it was and the queue that it came from; nothing if that is unknown, or a subscription that has ended. */
  revive(letter: Message): { queue: Queue; message: Message } | undefined {
    const { originalDestination: source, extras, properties } = letter;
    if (!source || !properties.has(CAUSE)) return undefined;
    const key = extras?.get(SUBSCRIPTION) as string | undefined;
    const queue =
      source.kind === "queue"
        ? this.#core.queues.obtain(source.name)
        : key === undefined
          ? undefined
          : this.#core.topics.named(key)?.queue;
    const origin = extras?.get(EARLIER_ORIGIN) as string | undefined;
    const kept = without(extras, SUBSCRIPTION, EARLIER_ORIGIN);
    const fields = {
      properties: without(properties, CAUSE, ORIGINAL_EXPIRATION),
      extras: kept.size > 0 ? kept : undefined,
      expiration: 0,
    };
    return (
      queue && {
        queue,
        message: createMessage(source, letter.body, {
          ...letter,
          ...fields,
          originalDestination: origin ? parseDestination(origin) : undefined,
        }),
      }
    );
  }

  #routed(queue: Queue, message: Message, reason: DeadLetterReason): readonly Message[] | undefined {
    if (queue.subscription) return undefined;
    for (const router of this.routers) {
      const letters = router(queue.destination.name, message, reason);
      if (letters) return letters;
    }
    return undefined;
  }

  #letters(queue: Queue, message: Message, failed: boolean, cause: string, expired: boolean): Message[] | undefined {
    const policy = queue.policy.deadLetters;
    const source = queue.subscription ? message.destination : queue.destination;
    const own = queue.settings.deadLetter;
    const wanted = failed || (expired && policy.expired && queue.tag !== 0);
    const byPolicy = wanted && (message.persistent || (policy.nonPersistent ?? failed));
    const target: Destination | null | undefined = own === undefined ? (byPolicy ? policy.target(source) : null) : own;
    if (!target) return [];
    // A dead letter that fails again stays where it is, rather than start a chain of dead-letter queues.
    const earlier = message.properties.has(CAUSE) ? message.originalDestination : undefined;
    if (own === undefined && earlier && policy.target(earlier)?.name === source.name) return undefined;
    if (target.kind === source.kind && target.name === source.name) return undefined;
    const properties = new Map(message.properties).set(CAUSE, cause.slice(0, MAX_CAUSE_LENGTH));
    if (message.expiration > 0) properties.set(ORIGINAL_EXPIRATION, BigInt(Math.trunc(message.expiration)));
    const extras = without(message.extras, SUBSCRIPTION, EARLIER_ORIGIN);
    if (queue.subscription?.key !== undefined) extras.set(SUBSCRIPTION, queue.subscription.key);
    if (message.originalDestination) extras.set(EARLIER_ORIGIN, formatDestination(message.originalDestination));
    const expiration = policy.lifetime > 0 ? Date.now() + policy.lifetime : 0;
    const fields = {
      properties,
      extras: extras.size > 0 ? extras : undefined,
      expiration,
      persistent: true,
      retain: false,
      originalDestination: source,
    };
    return [createMessage(target, message.body, { ...message, ...fields })];
  }
}
