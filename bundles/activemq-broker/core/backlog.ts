import type { Message } from "../api/message.ts";

export const READY = 0;
export const IN_FLIGHT = 1;
/** Waits for its redelivery. */
export const DELAYED = 2;
/** Waits for its group's consumer. */
export const SET_ASIDE = 3;
export const GONE = 4;

/** The bits of an entry's mark, which the journal keeps with its record. The upper half counts failures. */
export const PRIORITY_BITS = 15;
export const DELIVERED = 16;
export const RETAINED = 32;
export const EXPIRES = 64;
/** The record holds only the id of a body that several queues share. */
export const REFERENCE = 128;
/** On disk only to spare memory. */
export const SPILLED = 256;
export const MAX_FAILURES = 0x3fff;

/** One message's place in one queue. A backlog is a million of these, so each field costs 8 MB. */
export interface Entry {
  sequence: number;
  status: number;
  /** Its id in the journal, or 0. */
  record: number;
  /** Absent while only the journal has it. */
  message: Message | undefined;
  size: number;
  mark: number;
  /** Unset, rather than 0, so that an entry without one holds no boxed number. */
  expiration: number | undefined;
  previous: Entry | undefined;
  next: Entry | undefined;
}

export function newEntry(record: number, message: Message | undefined, size: number, mark: number): Entry {
  return { sequence: 0, status: READY, record, message, size, mark, expiration: undefined, previous: undefined, next: undefined };
}

/** A literal of its own, because V8 learns for each literal whether its objects live long, and then spares itself copying them. */
export function recoveredEntry(record: number, size: number, mark: number): Entry {
  return { sequence: 0, status: READY, record, message: undefined, size, mark, expiration: undefined, previous: undefined, next: undefined };
}

export function failuresOf({ mark }: Entry): number {
  return mark >> 16;
}

/** Entries in their order of arrival. Those in flight stay in it, so one that comes back is in its place. */
export class Lane {
  readonly head = newEntry(0, undefined, 0, 0);
  #tail = this.head;

  append(entry: Entry): void {
    entry.previous = this.#tail;
    entry.next = undefined;
    this.#tail.next = entry;
    this.#tail = entry;
  }

  /** The entry keeps `previous`, by which a cursor that rests on it finds its way back. */
  unlink(entry: Entry): void {
    entry.previous!.next = entry.next;
    if (entry.next) entry.next.previous = entry.previous;
    else this.#tail = entry.previous!;
    entry.next = undefined;
    entry.status = GONE;
  }
}

/** The entry that follows a cursor, even if the cursor's own has gone. */
export function after(cursor: Entry): Entry | undefined {
  let entry = cursor;
  while (entry.status === GONE) entry = entry.previous!;
  return entry.next;
}
