import { bodyBytes, type Delivery } from "caravanserai/activemq-broker";

const MOST_PARKED = 20_000;
const MOST_PARKED_BYTES = 32 << 20;

interface Group {
  invisible: number;
  readonly parked: Delivery[];
}

const sizeOf = ({ message }: Delivery): number => bodyBytes(message.body).length;

/** A FIFO queue's rule: while messages of a group are invisible, no later receive gets any of that group. Those are parked here. */
export class Groups {
  readonly #groups = new Map<string, Group>();
  /** With parked messages and none invisible. */
  readonly #free = new Set<Group>();
  #bytes = 0;
  parked = 0;

  get full(): boolean {
    return this.parked >= MOST_PARKED || this.#bytes >= MOST_PARKED_BYTES;
  }

  /** Adds parked messages whose turn has come to a receive's batch. */
  unpark(batch: Delivery[], most: number): void {
    for (const group of this.#free) {
      if (batch.length >= most) return;
      const taken = this.#unpark(group, most - batch.length);
      group.invisible += taken.length;
      batch.push(...taken);
    }
  }

  /** Adds the message to the batch, or parks it. */
  offer(delivery: Delivery, batch: Delivery[]): void {
    const id = delivery.message.groupId ?? "";
    const group = this.#groups.get(id) ?? { invisible: 0, parked: [] };
    this.#groups.set(id, group);
    if (
      group.parked.length === 0 &&
      (group.invisible === 0 || batch.some(({ message }) => (message.groupId ?? "") === id))
    ) {
      group.invisible++;
      batch.push(delivery);
      return;
    }
    group.parked.push(delivery);
    this.parked++;
    this.#bytes += sizeOf(delivery);
  }

  /** When a message `returns` to the queue, the parked ones of its group go back behind it. */
  leave({ message }: Delivery, returns: boolean): void {
    const id = message.groupId ?? "";
    const group = this.#groups.get(id)!;
    if (returns) for (const delivery of this.#unpark(group, Infinity)) delivery.release({ unseen: true });
    if (--group.invisible > 0) return;
    if (group.parked.length > 0) this.#free.add(group);
    else this.#groups.delete(id);
  }

  /** Forgets every group, and returns what was parked. */
  clear(): Delivery[] {
    const parked = [...this.#groups.values()].flatMap((group) => this.#unpark(group, Infinity));
    this.#groups.clear();
    return parked;
  }

  #unpark(group: Group, most: number): Delivery[] {
    const taken = group.parked.splice(0, most);
    this.#free.delete(group);
    this.parked -= taken.length;
    for (const delivery of taken) this.#bytes -= sizeOf(delivery);
    return taken;
  }
}
