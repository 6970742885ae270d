import { messageOf, isOutage, Outage } from "caravanserai/internal";
import type { Consumer, Delivery } from "caravanserai/activemq-broker";
import { mayReceive, type SignIn } from "caravanserai/broker-connectors";
import { callFailure, statusFailure, type HttpClient } from "caravanserai/camel-http";
import { DEFAULT_RETRY, fateOf, outcomeOf, Outages, type Outcome } from "caravanserai/delivery";
import { hasRight } from "./access.ts";
import { isAllowedSink, notificationOf, type Sink } from "./push.ts";

/** The broker gives an event again, so an outage can be waited out. */
const SENDER = { unit: { redelivers: true } };

export interface PushSettings {
  readonly client: HttpClient;
  readonly allowedSinks: readonly string[];
  readonly signIn: SignIn;
}

interface Subscriber {
  readonly topic: string;
  readonly sink: Sink;
  readonly account: string | undefined;
}

/** Pushes one subscription's events to its sink, one by one, under the failure policy. */
export class Pusher {
  readonly #subscriber: Subscriber;
  readonly #settings: PushSettings;
  readonly #consumer: Consumer;
  readonly #outages: Outages;
  #paused = false;
  /** The latest push. */
  pushing: Promise<void> | undefined;

  /** `show` is told why the sink is waited for, and of the end of that. */
  constructor(
    subscriber: Subscriber,
    settings: PushSettings,
    consume: (onMessage: (delivery: Delivery) => void) => Consumer,
    show: (reason: string | undefined) => void,
  ) {
    this.#subscriber = subscriber;
    this.#settings = settings;
    this.#outages = new Outages(() => {
      this.#adjust();
      show(this.#outages.reason);
    });
    this.#consumer = consume((delivery) => {
      this.pushing = this.#push(delivery);
    });
  }

  setPaused(paused: boolean): void {
    this.#paused = paused;
    this.#adjust();
  }

  close(): void {
    this.#paused = true;
    this.#outages.clear();
    this.#consumer.close();
  }

  #adjust(): void {
    if (this.#paused || this.#outages.paused) this.#consumer.pause();
    else this.#consumer.resume();
  }

  /** Gives the failure, if there is one. */
  async #send({ message }: Delivery): Promise<unknown> {
    const { topic, sink, account } = this.#subscriber;
    const url = new URL(sink.address);
    const identity = this.#settings.signIn.recall(account);
    if (!hasRight(identity, "read", topic)) {
      const reason = `"${identity.name}" may not read the topic ${topic}`;
      return new Outage(url.host, reason, undefined, { trouble: "is not sent to" });
    }
    // This copy is the subscription's own, so nobody else waits for it.
    if (!mayReceive(identity, message)) return undefined;
    if (!isAllowedSink(url, this.#settings.allowedSinks))
      return new Outage(url.host, "it is not in allowedSinks", undefined, { trouble: "is not sent to" });
    try {
      const request = notificationOf(message, sink);
      const reply = await this.#settings.client.send(request);
      return reply.status < 300 ? undefined : statusFailure(request, reply);
    } catch (error) {
      return callFailure(error, SENDER);
    }
  }

  async #push(delivery: Delivery): Promise<void> {
    const key = String(delivery.key);
    const error = await this.#send(delivery);
    // It was closed meanwhile.
    if (delivery.settled) return;
    if (isOutage(error))
      return this.#outages.interrupted(error, { key, settle: (outcome) => settle(delivery, outcome) });
    this.#outages.ended(key, outcomeOf(error));
    settle(delivery, outcomeOf(error));
  }
}

function settle(delivery: Delivery, outcome: Outcome): void {
  const fate = fateOf(outcome, delivery.count, DEFAULT_RETRY);
  if (fate === "acknowledge") delivery.ack();
  else if (fate === "giveBack") delivery.release();
  else if (fate === "park") delivery.reject(messageOf(outcome.error));
  else delivery.release({ failed: true, cause: messageOf(outcome.error) });
}
