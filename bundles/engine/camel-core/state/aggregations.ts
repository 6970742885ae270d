import { dropKey, type DurableMap } from "caravanserai/journal";
import type { Awaitable } from "../spi/site.ts";
import type { RouteStore } from "./store.ts";

/** One message of a group. A group is rebuilt by merging its messages again, so that each costs one small write. */
export interface StoredInput {
  readonly group: string;
  readonly index: number;
  /** The correlation key. */
  readonly key: string;
  readonly message: Uint8Array;
  /** The time of day when it came. Without it, the group's timeout starts again with the step. */
  readonly at?: number;
  /** Why its group was complete, if it was when this was written. */
  readonly completedBy?: string | undefined;
}

/** Where an `aggregate` keeps its open groups. `step` names the step, the same in every revision. */
export interface AggregationRepository {
  /** In any order. Groups' ids sort by age. */
  load(step: string): Awaitable<Iterable<StoredInput>>;
  /** Resolves once the inputs are safe. */
  add(step: string, inputs: readonly StoredInput[]): unknown;
  /** Removes a whole group of this many inputs, some of which may never have been added. */
  remove(step: string, group: string, size: number): unknown;
}

/** Stands for Camel's memory repository: groups last through a redeploy, but not through a restart. */
export const IN_MEMORY = { keptIn: "memory" } as const;
/** Stands for Camel's repositories on disk. */
export const IN_JOURNAL = { keptIn: "journal" } as const;

type Heading = [key: string, at: number, completedBy: string | null];

/** A line of JSON, and then the message. */
function recordOf({ key, at, completedBy, message }: StoredInput): Buffer {
  const heading = `${JSON.stringify([key, at!, completedBy ?? null] satisfies Heading)}\n`;
  const record = Buffer.allocUnsafe(Buffer.byteLength(heading) + message.length);
  record.set(message, record.write(heading));
  return record;
}

/** Version 0.1 stored the input itself. */
function inputOf(place: string, record: StoredInput | Buffer): StoredInput {
  if (!Buffer.isBuffer(record)) return record;
  const end = record.indexOf(0x0a);
  const [key, at, completedBy] = JSON.parse(record.toString("utf8", 0, end)) as Heading;
  const [group, index] = place.split("/");
  return {
    group: group!,
    index: Number(index),
    key,
    at,
    completedBy: completedBy ?? undefined,
    message: record.subarray(end + 1),
  };
}

/** One step's messages in the journal. Writes do not wait for the disk: the unit of work does, where it must. */
export class JournalInputs {
  readonly store: RouteStore;
  readonly #name: string;
  readonly #inputs: DurableMap<StoredInput | Buffer>;
  #registered = false;

  constructor(store: RouteStore, name: string) {
    this.store = store;
    this.#name = name;
    this.#inputs = store.stateOf("aggregate", name);
  }

  *all(): Iterable<StoredInput> {
    for (const [place, record] of this.#inputs.entries()) yield inputOf(place, record);
  }

  /** A group's messages in order, read as they are asked for. */
  *of(group: number, nextIndex: number): Iterable<StoredInput> {
    for (let index = 0; index < nextIndex; index++) {
      const place = `${group}/${index}`;
      const record = this.#inputs.get(place);
      if (record) yield inputOf(place, record);
    }
  }

  add(inputs: readonly StoredInput[]): void {
    if (!this.#registered) this.store.register("aggregate", this.#name);
    this.#registered = true;
    for (const input of inputs) this.#inputs.set(`${input.group}/${input.index}`, recordOf(input));
  }

  remove(group: number, nextIndex: number): void {
    for (let index = 0; index < nextIndex; index++) dropKey(this.#inputs, `${group}/${index}`);
  }
}
