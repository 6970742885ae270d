import type { Message } from "caravanserai/messages";

export const READY = 0;
export const IN_FLIGHT = 1;
/** Waits for its redelivery. */
export const DELAYED = 2;
/** Waits for its group's consumer. */
export const SET_ASIDE = 3;
export const GONE = 4;
/** Stands for a run of entries, which its `block` holds. */
export const PACKED = 5;

/** The bits of an entry's mark, which the journal keeps with its record. The upper half counts failures. */
export const PRIORITY_BITS = 15;
export const DELIVERED = 16;
export const RETAINED = 32;
export const EXPIRES = 64;
/** The record holds only the id of a body that several queues share. */
export const REFERENCE = 128;
/** On disk only to spare memory. */
export const SPILLED = 256;
/** After a crash: a consumer in this process has it now. */
export const STARTED = 512;
/** The process has died while it was started. */
export const SUSPECT = 1024;
/** The process has died while it and other suspects were started. */
export const ISOLATED = 2048;
export const DEAD_LETTER = 4096;
export const ONE_FAILURE = 1 << 16;
export const MAX_FAILURES = 0x3fff;

/** Waiting entries as numbers. */
export interface Block {
  readonly large: Float64Array;
  readonly small: Int32Array;
  readonly earliestExpiration: number;
  /** The lowest and the highest id of their records. */
  readonly firstRecord: number;
  readonly lastRecord: number;
}

/** One message's place in one queue. */
export interface Entry {
  sequence: number;
  status: number;
  /** Its id in the journal, or 0. */
  record: number;
  /** The record of the body that it refers to, or 0. */
  sharedBody: number;
  /** Absent while only the journal has it. */
  message: Message | undefined;
  /** What it takes on disk or in memory. */
  size: number;
  bodySize: number;
  mark: number;
  /** Unset, rather than 0, so that an entry without one holds no boxed number. */
  expiration: number | undefined;
  previous: Entry | undefined;
  next: Entry | undefined;
  block: Block | undefined;
}

export function newEntry(
  record: number,
  message: Message | undefined,
  size: number,
  bodySize: number,
  mark: number,
): Entry {
  return {
    sequence: 0,
    status: READY,
    record,
    sharedBody: 0,
    message,
    size,
    bodySize,
    mark,
    expiration: undefined,
    previous: undefined,
    next: undefined,
    block: undefined,
  };
}

export function failuresOf({ mark }: Entry): number {
  return mark >> 16;
}
