import type { Problem } from "caravanserai";
import { clock, Fifo, isOutage } from "caravanserai/internal";
import type { Message, Selector } from "caravanserai/messages";
import { OUTAGE_RETRY_MS, type Alarm } from "./alarms.ts";
import type { Context } from "./context.ts";
import type { Deliverer } from "./dispatcher.ts";
import type { EntryList } from "./entry-list.ts";
import { DELAYED, failuresOf, IN_FLIGHT, READY, SET_ASIDE, type Entry } from "./entry.ts";
import { Groups, type Group, type GroupOwner } from "./groups.ts";

/** What is set aside is on the heap, so a consumer looks no further than this for a group that is free. */
const MAX_SET_ASIDE = 100_000;

/** What a feed needs of its queue. */
export interface FedQueue {
  readonly lists: readonly EntryList[];
  readonly paused: boolean;
  readonly depth: number;
  readonly inFlight: number;
  readonly setAside: number;
  listIndexOf(entry: Entry): number;
  setStatus(entry: Entry, status: number): void;
  load(entry: Entry): Message | undefined;
  expire(entry: Entry, message: Message): void;
  /** A consumer has no right to this message. Returns whether it stays for others. */
  withhold(entry: Entry): boolean;
  watchExpiry(expiration: number): void;
  dropOverflow(): void;
}

/** What a feed needs of a consumer. */
export interface Taker<Q> {
  /** It can take a message now. */
  readonly ready: boolean;
  readonly priority: number;
  readonly selector: Selector | undefined;
  /** The wildcard names of the queues that it reads. */
  readonly patterns: string[];
  readonly mayReceive: ((message: Message) => boolean) | undefined;
  push(offer: Offer<Q>): void;
  /** The queue is being deleted. */
  evict(attachment: Attachment<Q>, reason: Problem): void;
}

/**
 * How far a selector has looked along each list. Consumers with the same selector share one, until their rights differ.
 */
interface View {
  readonly selector: Selector | undefined;
  readonly shared: boolean;
  cursors: Entry[];
}

/** A consumer's place at one queue. */
export interface Attachment<Q> extends GroupOwner {
  readonly consumer: Taker<Q>;
  readonly queue: Q;
  view: View;
}

/** A message that is now in flight to one consumer. */
export interface Offer<Q> {
  readonly queue: Q;
  readonly entry: Entry;
  readonly message: Message;
  readonly group: Group | undefined;
  readonly firstOfGroup: boolean;
}

interface Delay {
  readonly alarm: Alarm;
  readonly holdsQueue: boolean;
  readonly group: Group | undefined;
}

type Needs = Pick<Context, "dispatcher" | "delays" | "reporter">;

function selects({ view }: Attachment<unknown>, entry: Entry, message: Message): boolean {
  return view.selector === undefined || view.selector.matches(message, failuresOf(entry));
}

function accepts(attachment: Attachment<unknown>, entry: Entry, message: Message): boolean {
  return selects(attachment, entry, message) && attachment.consumer.mayReceive?.(message) !== false;
}

/** Decides which consumer of a queue gets which message. */
export class Feed<Q extends FedQueue> implements Deliverer {
  readonly #context: Needs;
  readonly #queue: Q;
  /** By priority, and within one the longest unserved first. */
  readonly attachments: Attachment<Q>[] = [];
  #views: View[] = [];
  #exclusive: Attachment<Q>[] = [];
  #groups: Groups | undefined;
  #delays: Map<Entry, Delay> | undefined;
  /** While there are any, nothing is delivered. */
  #holds = 0;
  awake = false;

  constructor(context: Needs, queue: Q) {
    this.#context = context;
    this.#queue = queue;
  }

  attach(consumer: Taker<Q>, selector: Selector | undefined, exclusive: boolean): Attachment<Q> {
    let view = this.#views.find((candidate) => candidate.shared && candidate.selector?.text === selector?.text);
    if (!view) {
      view = { selector, shared: true, cursors: this.#heads() };
      this.#views.push(view);
    }
    const attachment = { consumer, queue: this.#queue, view, dueGroups: new Fifo<Group>() };
    const place = this.attachments.findLastIndex((other) => other.consumer.priority >= consumer.priority) + 1;
    this.attachments.splice(place, 0, attachment);
    if (exclusive) this.#exclusive.push(attachment);
    if (this.#exclusive[0] === attachment) this.#groups?.disown();
    this.wake();
    return attachment;
  }

  detach(attachment: Attachment<Q>): void {
    this.attachments.splice(this.attachments.indexOf(attachment), 1);
    this.#exclusive = this.#exclusive.filter((other) => other !== attachment);
    this.#dropUnusedViews();
    this.#groups?.disown(attachment);
    this.wake();
  }

  /** After the queue has rebuilt its lists. */
  restart(): void {
    for (const view of this.#views) view.cursors = this.#heads();
    this.wake();
  }

  wake(): void {
    if (this.attachments.length > 0) this.#context.dispatcher.wake(this);
  }

  deliverNext(): boolean {
    const { attachments } = this;
    for (let index = 0; index < attachments.length && this.#queue.depth > this.#queue.inFlight; index++) {
      const attachment = attachments[index]!;
      const offer = attachment.consumer.ready ? this.take(attachment, true) : undefined;
      if (!offer) continue;
      this.#moveBehindItsPeers(index);
      attachment.consumer.push(offer);
      return true;
    }
    this.#queue.dropOverflow();
    return false;
  }

  /** With `inTurns`, a long search stops when the dispatcher's turn is spent, and goes on in the next. */
  take(attachment: Attachment<Q>, inTurns: boolean): Offer<Q> | undefined {
    if (this.#queue.paused || this.#holds > 0) return undefined;
    if (this.#exclusive.length > 0 && this.#exclusive[0] !== attachment) return undefined;
    try {
      return this.#takeSetAside(attachment, inTurns) ?? this.#search(attachment, inTurns);
    } catch (error) {
      if (!isOutage(error)) throw error;
      this.#waitOut(error);
      return undefined;
    }
  }

  /**
   * Makes an entry that was in flight available again, now or after a delay. `ordered` keeps later messages behind it.
   */
  putBack(entry: Entry, group: Group | undefined, delay: number, ordered: boolean): void {
    if (entry.expiration !== undefined) this.#queue.watchExpiry(entry.expiration);
    if (delay <= 0) return this.#makeAvailable(entry, group);
    const holdsQueue = ordered && (this.attachments.length <= 1 || this.#exclusive.length > 0);
    if (holdsQueue) this.#holds++;
    if (group) group.delayed++;
    this.#queue.setStatus(entry, DELAYED);
    const alarm = this.#context.delays.after(delay, () => {
      this.#makeAvailable(entry, group);
      this.endDelay(entry);
    });
    this.#delays ??= new Map();
    this.#delays.set(entry, { alarm, holdsQueue, group });
  }

  endDelay(entry: Entry): void {
    const { alarm, holdsQueue, group } = this.#delays!.get(entry)!;
    this.#delays!.delete(entry);
    alarm.cancel();
    if (holdsQueue) this.#holds--;
    if (group) {
      group.delayed--;
      this.#groups!.schedule(group);
    }
    this.wake();
  }

  /** One of the group's messages has left the queue. */
  forgetIfClosed(group: Group): void {
    this.#groups!.forgetIfClosed(group);
  }

  #heads(): Entry[] {
    return this.#queue.lists.map((list) => list.head);
  }

  #dropUnusedViews(): void {
    this.#views = this.#views.filter((view) => this.attachments.some((attachment) => attachment.view === view));
  }

  #moveBehindItsPeers(index: number): void {
    const { attachments } = this;
    const attachment = attachments[index]!;
    let place = index;
    while (attachments[place + 1]?.consumer.priority === attachment.consumer.priority) {
      attachments[place] = attachments[place + 1]!;
      place++;
    }
    attachments[place] = attachment;
  }

  #waitOut(outage: Error): void {
    this.#context.reporter.warnRarely("journal", `Deliveries are waiting. ${outage.message}`);
    this.#holds++;
    this.#context.delays.after(OUTAGE_RETRY_MS, () => {
      this.#holds--;
      this.wake();
    });
  }

  /** Nothing if it is damaged or has expired, and so has left the queue. */
  #load(entry: Entry): Message | undefined {
    const message = this.#queue.load(entry);
    if (!message || entry.expiration === undefined || entry.expiration > clock.now()) return message;
    this.#queue.expire(entry, message);
    return undefined;
  }

  #search(attachment: Attachment<Q>, inTurns: boolean): Offer<Q> | undefined {
    const queue = this.#queue;
    const { dispatcher } = this.#context;
    for (let index = 0; index < queue.lists.length; index++) {
      while (queue.setAside < MAX_SET_ASIDE) {
        const { cursors } = attachment.view;
        const entry = queue.lists[index]!.after(cursors[index]!);
        if (!entry) break;
        if (entry.status === READY && inTurns && dispatcher.allowance-- <= 0) return undefined;
        // The cursor moves only once the message could be read.
        const message = entry.status === READY ? this.#load(entry) : undefined;
        cursors[index] = entry;
        const offer = message && this.#consider(attachment, entry, message);
        if (offer) return offer;
      }
    }
    return undefined;
  }

  #consider(attachment: Attachment<Q>, entry: Entry, message: Message): Offer<Q> | undefined {
    if (!selects(attachment, entry, message)) return undefined;
    if (attachment.consumer.mayReceive?.(message) === false) {
      if (this.#queue.withhold(entry) && attachment.view.shared) this.#leaveSharedView(attachment, entry);
      return undefined;
    }
    if (message.groupId === undefined) return this.#offer(entry, message, undefined, false);
    this.#groups ??= new Groups();
    const group = this.#groups.obtain(message.groupId);
    const owner = group.owner as Attachment<Q> | undefined;
    const ownersTurn = owner !== undefined && owner !== attachment && accepts(owner, entry, message);
    if (group.delayed === 0 && !ownersTurn) return this.#offerGrouped(attachment, entry, message, group);
    this.#queue.setStatus(entry, SET_ASIDE);
    this.#groups.append(group, entry);
    this.wake();
    return undefined;
  }

  /** The consumer goes on alone, and those who shared its view get to see the entry. */
  #leaveSharedView(attachment: Attachment<Q>, entry: Entry): void {
    const { selector, cursors } = attachment.view;
    attachment.view = { selector, shared: false, cursors: [...cursors] };
    cursors[this.#queue.listIndexOf(entry)] = entry.previous!;
    this.#views.push(attachment.view);
    this.#dropUnusedViews();
    this.wake();
  }

  #takeSetAside(attachment: Attachment<Q>, inTurns: boolean): Offer<Q> | undefined {
    const groups = this.#groups;
    for (let group = groups?.nextFor(attachment); group; group = groups!.nextFor(attachment)) {
      if (inTurns) this.#context.dispatcher.allowance--;
      try {
        const offer = this.#takeFirstOf(group, attachment);
        if (offer) return offer;
      } finally {
        groups!.schedule(group);
      }
    }
    return undefined;
  }

  #takeFirstOf(group: Group, attachment: Attachment<Q>): Offer<Q> | undefined {
    const setAside = group.setAside!;
    while (setAside.length > 0) {
      const entry = setAside.peekFront()!;
      const message = entry.status === SET_ASIDE ? this.#load(entry) : undefined;
      setAside.shift();
      if (!message) continue;
      if (accepts(attachment, entry, message)) return this.#offerGrouped(attachment, entry, message, group);
      // The group has changed hands, and the others must see this one again.
      this.#makeAvailable(entry, undefined);
    }
    return undefined;
  }

  #offerGrouped(attachment: Attachment<Q>, entry: Entry, message: Message, group: Group): Offer<Q> {
    const first = group.owner === undefined;
    group.owner = message.groupSequence === -1 ? undefined : (group.owner ?? attachment);
    group.inFlight++;
    this.#groups!.schedule(group);
    if (group.setAside) this.wake();
    return this.#offer(entry, message, group, first);
  }

  #offer(entry: Entry, message: Message, group: Group | undefined, firstOfGroup: boolean): Offer<Q> {
    this.#queue.setStatus(entry, IN_FLIGHT);
    return { queue: this.#queue, entry, message, group, firstOfGroup };
  }

  #makeAvailable(entry: Entry, group: Group | undefined): void {
    this.wake();
    if (group && this.#groups!.insert(group, entry)) return this.#queue.setStatus(entry, SET_ASIDE);
    this.#queue.setStatus(entry, READY);
    const index = this.#queue.listIndexOf(entry);
    for (const { cursors } of this.#views) {
      if (cursors[index]!.sequence >= entry.sequence) cursors[index] = entry.previous!;
    }
  }
}
