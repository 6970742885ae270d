// In a `from`, each item is a message. A page is stored with its cursor, and its items are routed from the journal.
import {
  PolledMessages,
  pollingSource,
  type Consumer,
  type Inlet,
  type PolledOptions,
  type Round,
  type RouteExchange,
} from "caravanserai/camel-core";
import { flowClock, isOutage } from "caravanserai/internal";
import { parseJson } from "caravanserai/json";
import { Inbox } from "./inbox.ts";
import type { PagedEndpoint } from "./options.ts";
import { nameOf, pagesOf, repeatedPage, type Pages } from "./pages.ts";

/** While this many items wait for another try or for their target, no further page is taken. */
const MOST_WAITING = 1000;
/** Such items are looked over this often, since they should not wait for the API's next poll. */
const LOOK_EVERY_MS = 1000;

class ItemPoller {
  readonly messages: PolledMessages;
  readonly #endpoint: PagedEndpoint;
  readonly #inlet: Inlet;
  readonly #pages: Pages;
  readonly #inbox: Inbox;
  /** The items that the route has been offered, and that are neither done nor parked. */
  readonly #waiting = new Set<string>();
  /** When the API is to be asked again, by the monotonic clock. */
  #dueAt: number;
  /** Why its last poll failed. That stays in the diagnosis until the next. */
  #failure: unknown;
  #interrupted = false;

  constructor(endpoint: PagedEndpoint, inlet: Inlet, pages: Pages, polled: PolledOptions) {
    this.#endpoint = endpoint;
    this.#inlet = inlet;
    this.#pages = pages;
    this.#inbox = new Inbox(endpoint, inlet, pages.start);
    this.messages = new PolledMessages(inlet, polled);
    this.#dueAt = flowClock.monotonic() + endpoint.options.pollInitialDelay;
  }

  nextLook(now: number): number {
    if (this.#interrupted) return now;
    const forItems = this.#waiting.size > 0 ? now + Math.min(LOOK_EVERY_MS, this.messages.nextRetryIn) : Infinity;
    return this.#waiting.size >= MOST_WAITING ? forItems : Math.min(forItems, this.#dueAt);
  }

  /** True if a further page follows. */
  async poll(round: Round): Promise<boolean> {
    await this.#routeStored(round);
    if (round.signal.aborted || this.#waiting.size >= MOST_WAITING) return false;
    if (flowClock.monotonic() < this.#dueAt) {
      if (this.#failure !== undefined) throw this.#failure;
      return false;
    }
    const goesOn = await this.#takePage(round);
    await this.#routeStored(round);
    return goesOn;
  }

  async #takePage({ signal }: Round): Promise<boolean> {
    const { pollDelay, pagingMore } = this.#endpoint.options;
    const x = this.#inlet.createExchange() as RouteExchange;
    x.unit.redelivers = true;
    this.#failure = undefined;
    try {
      const page = await this.#pages.open(x, signal)(this.#inbox.position);
      if (this.#inbox.repeats(page)) throw repeatedPage(this.#endpoint);
      await this.#inbox.add(page);
      // A feed may give a new cursor with each empty page, for ever.
      if (!page.isLast && (page.items.length > 0 || pagingMore !== undefined)) return true;
    } catch (error) {
      if (signal.aborted) return false;
      // An outage is tried again after its own back-off.
      if (isOutage(error)) throw error;
      this.#failure = error;
    }
    this.#dueAt = flowClock.monotonic() + pollDelay;
    if (this.#failure !== undefined) throw this.#failure;
    return false;
  }

  async #routeStored(round: Round): Promise<void> {
    const { items } = this.#inbox;
    for (const key of items.keys()) {
      if (round.signal.aborted) break;
      if (this.messages.isDiscarded(key)) items.delete(key);
      else if (round.wants(key)) await this.#deliver(key, round);
    }
    this.#interrupted = round.signal.aborted;
    if (!this.#interrupted) round.sawAll();
  }

  #deliver(key: string, round: Round): Promise<void> | undefined {
    const { items } = this.#inbox;
    const text = items.get(key)!;
    const x = this.#inlet.createExchange(parseJson(text));
    x.unit.acknowledgesInJournal = true;
    this.#waiting.add(key);
    const acknowledge = (): void => {
      items.delete(key);
      this.#waiting.delete(key);
    };
    const parkInPlace = (): Promise<false> => {
      this.#waiting.delete(key);
      return Promise.resolve(false);
    };
    return round.deliver(x, { key, name: `item ${key}`, content: () => text, acknowledge, park: parkInPlace }).routed;
  }
}

export async function consumeItems(endpoint: PagedEndpoint, inlet: Inlet): Promise<Consumer> {
  const { maximumRedeliveries, redeliveryDelay } = endpoint.options;
  const retry = { maximum: maximumRedeliveries, delay: () => redeliveryDelay };
  const polled = { kind: "item", origin: nameOf(endpoint), retry };
  const poller = new ItemPoller(endpoint, inlet, await pagesOf(endpoint, inlet), polled);
  return pollingSource(inlet, {
    ...polled,
    messages: poller.messages,
    greedy: true,
    schedule: { byTimeOfDay: false, next: (_lastDue, now) => poller.nextLook(now) },
    poll: (round) => poller.poll(round),
  });
}
