import { Fifo } from "caravanserai/internal";
import type { Entry } from "./entry.ts";

const MAX_IDLE_GROUPS = 100_000;

export interface GroupOwner {
  /** Its groups that have messages set aside. */
  readonly dueGroups: Fifo<Group>;
}

/** The messages of one `JMSXGroupID`. */
export interface Group {
  readonly id: string;
  owner: GroupOwner | undefined;
  inFlight: number;
  delayed: number;
  /** In order, the messages that other consumers have passed over. They change hands with the group, at no cost. */
  setAside: Fifo<Entry> | undefined;
  /** The line in which it waits to be served. A place that it has left in another is void. */
  line: Fifo<Group> | undefined;
}

function isIdle({ inFlight, delayed, setAside }: Group): boolean {
  return inFlight + delayed === 0 && !setAside;
}

function firstDue(line: Fifo<Group>): Group | undefined {
  while (line.length > 0) {
    const group = line.shift()!;
    if (group.line !== line) continue;
    group.line = undefined;
    if (group.delayed === 0 && group.setAside) return group;
  }
  return undefined;
}

/** The message groups of one queue. */
export class Groups {
  readonly #byId = new Map<string, Group>();
  readonly #unowned = new Fifo<Group>();

  obtain(id: string): Group {
    let group = this.#byId.get(id);
    if (group) return group;
    if (this.#byId.size >= MAX_IDLE_GROUPS && this.#byId.size % 1000 === 0) this.#forgetOldest();
    group = { id, owner: undefined, inFlight: 0, delayed: 0, setAside: undefined, line: undefined };
    this.#byId.set(id, group);
    return group;
  }

  /** Takes out of its line a group whose first message this consumer may have. Call `schedule` when done with it. */
  nextFor(owner: GroupOwner): Group | undefined {
    return firstDue(this.#unowned) ?? firstDue(owner.dueGroups);
  }

  /** Call it after each change to a group. */
  schedule(group: Group): void {
    if (group.setAside?.length === 0) group.setAside = undefined;
    const line = group.owner?.dueGroups ?? this.#unowned;
    if (!group.setAside || group.delayed > 0 || group.line === line) return;
    group.line = line;
    line.push(group);
  }

  append(group: Group, entry: Entry): void {
    group.setAside ??= new Fifo();
    group.setAside.push(entry);
    this.schedule(group);
  }

  /** Puts an entry that has come back before the later ones that are set aside. False if there are none. */
  insert({ setAside }: Group, entry: Entry): boolean {
    if (!setAside || setAside.peekBack()!.sequence < entry.sequence) return false;
    let index = 0;
    while (setAside.peekAt(index)!.sequence < entry.sequence) index++;
    setAside.splice(index, 0, entry);
    return true;
  }

  /** Frees one consumer's groups, or everybody's. */
  disown(owner?: GroupOwner): void {
    for (const group of this.#byId.values()) {
      if (owner && group.owner !== owner) continue;
      group.owner = undefined;
      this.schedule(group);
      this.forgetIfClosed(group);
    }
  }

  forgetIfClosed(group: Group): void {
    if (!group.owner && isIdle(group) && this.#byId.get(group.id) === group) this.#byId.delete(group.id);
  }

  /** The oldest groups with nothing under way lose their consumer, which cannot disturb their order. */
  #forgetOldest(): void {
    for (const [id, group] of this.#byId) {
      if (this.#byId.size <= MAX_IDLE_GROUPS * 0.9) return;
      if (isIdle(group)) this.#byId.delete(id);
    }
  }
}
