import type { Message, Selector } from "caravanserai/messages";
import { DELAYED, failuresOf, READY, SET_ASIDE, type Entry } from "./entry.ts";
import type { Alarm } from "./clock.ts";
import type { QueueConsumer } from "./consumer.ts";
import type { Core } from "./core.ts";
import { QueueDelivery } from "./delivery.ts";
import { Fifo } from "caravanserai/internal";
import type { Queue } from "./queue.ts";

const MAX_IDLE_GROUPS = 100_000;

/** How far a selector has looked along each lane. Consumers with the same selector share one. */
interface View {
  readonly selector: Selector | undefined;
  cursors: Entry[];
}

/** A consumer's place at one queue. */
export interface Attachment {
  readonly consumer: QueueConsumer;
  readonly queue: Queue;
  readonly view: View;
  /** Messages of its groups, which other consumers have passed over. */
  readonly reserved: Fifo<Entry>;
}

export interface Group {
  owner: Attachment | undefined;
  inFlight: number;
  delayed: number;
}

interface Delay {
  readonly alarm: Alarm;
  readonly holdsQueue: boolean;
  readonly group: Group | undefined;
}

/** Decides which consumer of a queue gets which message. */
export class Feed {
  readonly #core: Core;
  readonly #queue: Queue;
  /** By priority, and within one the longest unserved first. */
  readonly attachments: Attachment[] = [];
  #views: View[] = [];
  #exclusive: Attachment[] = [];
  #groups: Map<string, Group> | undefined;
  #delays: Map<Entry, Delay> | undefined;
  /** Messages whose group waits for a redelivery. */
  #parked: Fifo<Entry> | undefined;
  #holds = 0;
  awake = false;

  constructor(core: Core, queue: Queue) {
    this.#core = core;
    this.#queue = queue;
  }

  attach(consumer: QueueConsumer, selector: Selector | undefined): Attachment {
    let view = this.#views.find((candidate) => candidate.selector?.text === selector?.text);
    if (!view) {
      view = { selector, cursors: this.#queue.lanes.map((lane) => lane.head) };
      this.#views.push(view);
    }
    const attachment = { consumer, queue: this.#queue, view, reserved: new Fifo<Entry>() };
    this.attachments.splice(
      this.attachments.findLastIndex((other) => other.consumer.priority >= consumer.priority) + 1,
      0,
      attachment,
    );
    if (consumer.exclusive || this.#queue.policy.exclusive) this.#exclusive.push(attachment);
    this.wake();
    return attachment;
  }

  detach(attachment: Attachment): void {
    this.attachments.splice(this.attachments.indexOf(attachment), 1);
    this.#exclusive = this.#exclusive.filter((other) => other !== attachment);
    this.#views = this.#views.filter((view) => this.attachments.some((other) => other.view === view));
    for (const [id, group] of this.#groups ?? []) {
      if (group.owner !== attachment) continue;
      group.owner = undefined;
      if (group.inFlight + group.delayed === 0) this.#groups!.delete(id);
    }
    this.#free(attachment.reserved);
    this.wake();
  }

  /** After the queue has rebuilt its lanes. */
  restart(): void {
    for (const view of this.#views) view.cursors = this.#queue.lanes.map((lane) => lane.head);
    this.wake();
  }

  wake(): void {
    if (!this.awake && this.attachments.length > 0) this.#core.dispatcher.wake(this);
  }

  /** Delivers one message, if any consumer can take one. */
  deliverNext(): boolean {
    const { attachments } = this;
    for (let index = 0; index < attachments.length && this.#queue.depth > this.#queue.inFlight; index++) {
      const attachment = attachments[index]!;
      const delivery = attachment.consumer.hungry ? this.take(attachment, true) : undefined;
      if (!delivery) continue;
      let place = index;
      for (; attachments[place + 1]?.consumer.priority === attachment.consumer.priority; place++)
        attachments[place] = attachments[place + 1]!;
      attachments[place] = attachment;
      attachment.consumer.push(delivery);
      return true;
    }
    this.#queue.dropOverflow();
    return false;
  }

  /** With `rationed`, a long search stops when the dispatcher's turn is spent, and goes on in the next. */
  take(attachment: Attachment, rationed: boolean): QueueDelivery | undefined {
    const queue = this.#queue;
    if (queue.paused || this.#holds > 0 || (this.#exclusive.length > 0 && this.#exclusive[0] !== attachment))
      return undefined;
    for (let entry; (entry = attachment.reserved.shift());) {
      if (entry.status !== SET_ASIDE) continue;
      entry.status = READY;
      const delivery = this.#offer(attachment, entry);
      if (delivery) return delivery;
      // Its group has closed or changed hands, so the others must see it again.
      if (entry.status === READY) this.#rewind(entry);
    }
    const { cursors } = attachment.view;
    const { dispatcher } = this.#core;
    for (let lane = 0; lane < cursors.length; lane++) {
      for (let entry; (entry = queue.lanes[lane]!.after(cursors[lane]!));) {
        if (entry.status === READY && rationed && dispatcher.ration-- <= 0) return undefined;
        cursors[lane] = entry;
        const delivery = entry.status === READY ? this.#offer(attachment, entry) : undefined;
        if (delivery) return delivery;
      }
    }
    return undefined;
  }

  /** Makes an entry that was in flight available again, now or after a delay. `ordered` keeps later messages behind it. */
  putBack(entry: Entry, group: Group | undefined, delay: number, ordered: boolean): void {
    const queue = this.#queue;
    if (entry.expiration !== undefined) queue.watchExpiry(entry.expiration);
    if (group?.owner) this.#free(group.owner.reserved);
    if (delay <= 0) return this.#makeReady(entry);
    const holdsQueue = ordered && (this.attachments.length <= 1 || this.#exclusive.length > 0);
    if (holdsQueue) this.#holds++;
    if (group) group.delayed++;
    queue.setStatus(entry, DELAYED);
    const alarm = this.#core.clock.at(Date.now() + delay, () => {
      this.#makeReady(entry);
      this.endDelay(entry);
    });
    this.#delays ??= new Map();
    this.#delays.set(entry, { alarm, holdsQueue, group });
  }

  endDelay(entry: Entry): void {
    const { alarm, holdsQueue, group } = this.#delays!.get(entry)!;
    this.#delays!.delete(entry);
    alarm.ring = undefined;
    if (holdsQueue) this.#holds--;
    if (group && --group.delayed === 0 && this.#parked) this.#free(this.#parked);
    this.wake();
  }

  #offer(attachment: Attachment, entry: Entry): QueueDelivery | undefined {
    const queue = this.#queue;
    if (entry.expiration !== undefined && entry.expiration <= Date.now()) {
      queue.expire(entry);
      return undefined;
    }
    const message = queue.load(entry);
    if (!message || attachment.view.selector?.matches(message, failuresOf(entry)) === false) return undefined;
    if (message.groupId !== undefined) return this.#offerGrouped(attachment, entry, message, message.groupId);
    return new QueueDelivery(this.#core, attachment, entry, message, undefined, false);
  }

  #offerGrouped(attachment: Attachment, entry: Entry, message: Message, id: string): QueueDelivery | undefined {
    this.#groups ??= new Map<string, Group>();
    const groups = this.#groups;
    let group = groups.get(id);
    if (!group) {
      if (groups.size >= MAX_IDLE_GROUPS && groups.size % 1000 === 0) this.#forgetIdleGroups(groups);
      group = { owner: undefined, inFlight: 0, delayed: 0 };
      groups.set(id, group);
    }
    const owner = this.#exclusive.length > 0 && group.owner !== attachment ? undefined : group.owner;
    const ownersTurn =
      owner !== undefined && owner !== attachment && owner.view.selector?.matches(message, failuresOf(entry)) !== false;
    if (group.delayed > 0 || ownersTurn) {
      entry.status = SET_ASIDE;
      (group.delayed > 0 ? (this.#parked ??= new Fifo()) : owner!.reserved).push(entry);
      this.wake();
      return undefined;
    }
    group.owner = message.groupSequence === -1 ? undefined : (owner ?? attachment);
    if (message.groupSequence === -1) this.#free(attachment.reserved);
    return new QueueDelivery(this.#core, attachment, entry, message, group, owner === undefined);
  }

  /** The oldest groups with nothing under way lose their consumer, which cannot disturb their order. */
  #forgetIdleGroups(groups: Map<string, Group>): void {
    for (const [id, { owner, inFlight, delayed }] of groups) {
      if (groups.size <= MAX_IDLE_GROUPS * 0.9) return;
      if (inFlight + delayed + (owner?.reserved.length ?? 0) === 0) groups.delete(id);
    }
  }

  #free(entries: Fifo<Entry>): void {
    for (let entry; (entry = entries.shift());) if (entry.status === SET_ASIDE) this.#makeReady(entry);
  }

  #makeReady(entry: Entry): void {
    this.#queue.setStatus(entry, READY);
    this.#rewind(entry);
  }

  #rewind(entry: Entry): void {
    const lane = this.#queue.laneOf(entry);
    for (const { cursors } of this.#views) {
      if (cursors[lane]!.sequence >= entry.sequence) cursors[lane] = entry.previous!;
    }
    this.wake();
  }
}
