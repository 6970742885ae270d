import { bodyBytes, type Delivery, type Message } from "caravanserai/activemq-broker";

const MOST_WAITING = 20_000;
const MOST_WAITING_BYTES = 32 << 20;

interface Group {
  invisible: number;
  readonly waiting: Delivery[];
}

export const isFifo = (name: string): boolean => name.endsWith(".fifo");

const sizeOf = ({ message }: Delivery): number => bodyBytes(message.body).length;

/**
 * A FIFO queue's rule: while messages of a group are invisible, no later receive gets any of that group. Those wait
 * here.
 */
export class Groups {
  readonly #groups = new Map<string, Group>();
  /** With waiting messages and none invisible. */
  readonly #free = new Set<Group>();
  #bytes = 0;
  waiting = 0;

  get full(): boolean {
    return this.waiting >= MOST_WAITING || this.#bytes >= MOST_WAITING_BYTES;
  }

  /** Adds waiting messages whose turn has come to a receive's batch. */
  takeWaiting(batch: Delivery[], most: number, mayReceive: (message: Message) => boolean): void {
    for (const group of this.#free) {
      if (batch.length >= most) return;
      if (!group.waiting.slice(0, most).every(({ message }) => mayReceive(message))) continue;
      const taken = this.#takeWaiting(group, most - batch.length);
      group.invisible += taken.length;
      batch.push(...taken);
    }
  }

  /** Adds the message to the batch, or keeps it waiting. */
  offer(delivery: Delivery, batch: Delivery[]): void {
    const id = delivery.message.groupId ?? "";
    const group = this.#groups.get(id) ?? { invisible: 0, waiting: [] };
    this.#groups.set(id, group);
    if (
      group.waiting.length === 0 &&
      (group.invisible === 0 || batch.some(({ message }) => (message.groupId ?? "") === id))
    ) {
      group.invisible++;
      batch.push(delivery);
      return;
    }
    group.waiting.push(delivery);
    this.waiting++;
    this.#bytes += sizeOf(delivery);
  }

  /** When a message `returns` to the queue, the waiting ones of its group go back behind it. */
  leave({ message }: Delivery, returns: boolean): void {
    const id = message.groupId ?? "";
    const group = this.#groups.get(id)!;
    if (returns) for (const delivery of this.#takeWaiting(group, Infinity)) delivery.release({ unseen: true });
    if (--group.invisible > 0) return;
    if (group.waiting.length > 0) this.#free.add(group);
    else this.#groups.delete(id);
  }

  /** Forgets every group, and returns what was waiting. */
  clear(): Delivery[] {
    const waiting = [...this.#groups.values()].flatMap((group) => this.#takeWaiting(group, Infinity));
    this.#groups.clear();
    return waiting;
  }

  #takeWaiting(group: Group, most: number): Delivery[] {
    const taken = group.waiting.splice(0, most);
    this.#free.delete(group);
    this.waiting -= taken.length;
    for (const delivery of taken) this.#bytes -= sizeOf(delivery);
    return taken;
  }
}
