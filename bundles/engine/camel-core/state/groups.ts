import { budget, LRUCache } from "caravanserai/internal";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Unit } from "../runtime/unit.ts";
import type { GroupInfo } from "../spi/admin.ts";
import type { JournalInputs } from "./aggregations.ts";
import { GroupTable, OPEN, PARKED } from "./group-table.ts";

/** To rebuild a group of this many for each further message would cost too much, so it stays in memory. */
const SIZE_THAT_STAYS_LOADED = 100;
/** Of the budget of bytes, for one step's groups that could be read back from the journal. */
const SHARE_OF_BUDGET = 1 / 2;
const REMEMBERED_ERRORS = 10_000;

/** A message that is merged, and is stored when its unit of work commits. */
export interface UnwrittenInput {
  readonly unit: Unit;
  readonly index: number;
  readonly at: number;
  readonly encode: () => Uint8Array;
}

/** The part of a group that is in the heap, while it is loaded. */
export class Group {
  readonly row: number;
  readonly id: number;
  readonly key: string;
  result: RouteExchange | undefined;
  /** The result holds a message that has been taken back, or lacks those on disk. */
  stale = false;
  unwritten: UnwrittenInput[] = [];
  /** Its repository has some of it. */
  written = false;
  bytes = 0;

  constructor(row: number, id: number, key: string) {
    this.row = row;
    this.id = id;
    this.key = key;
  }
}

export interface GroupOwner {
  readonly bundleId: number;
  readonly contextId: string;
  readonly routeId: string;
  readonly stepId: string;
  mask(text: string): string;
  /** Sends a parked or open group now, or drops it. Absent while the step's bundle is not running. */
  resolve?: ((action: "replay" | "purge", row: number) => Promise<void>) | undefined;
}

/** One `aggregate` step's groups, from their first message until their steps have succeeded. It outlasts a redeploy. */
export class Groups {
  readonly table = new GroupTable();
  /** Where groups are read back from. Without it they all stay loaded. */
  readonly journal: JournalInputs | undefined;
  readonly closedKeys = new Set<string>();
  owner: GroupOwner;
  lastError: string | undefined;
  readonly #errors = new LRUCache<number, string>({ maxSize: REMEMBERED_ERRORS, sizeCalculation: () => 1 });
  readonly #loaded = new Map<number, Group>();
  /** Those that may be unloaded, the least recently loaded first. */
  readonly #cached = new Set<Group>();
  #cachedBytes = 0;

  constructor(owner: GroupOwner, journal: JournalInputs | undefined) {
    this.owner = owner;
    this.journal = journal;
  }

  get loaded(): Iterable<Group> {
    return this.#loaded.values();
  }

  open(id: number, key: string): Group {
    const group = new Group(this.table.add(id, key), id, key);
    this.#loaded.set(group.row, group);
    return group;
  }

  findOpen(key: string): number | undefined {
    return this.table.findOpen(key, (row) => this.keyOf(row) === key);
  }

  keyOf(row: number): string {
    const loaded = this.#loaded.get(row);
    if (loaded) return loaded.key;
    const [first] = this.journal!.of(this.table.id[row]!, this.table.nextIndex[row]!);
    return first?.key ?? "";
  }

  /** One that was not loaded is stale, until its messages have been merged again. */
  get(row: number): Group {
    let group = this.#loaded.get(row);
    if (group) return group;
    group = new Group(row, this.table.id[row]!, this.keyOf(row));
    group.stale = true;
    group.written = true;
    this.#loaded.set(row, group);
    return group;
  }

  /** False once it has been removed, when its row may be another's. */
  has({ row, id }: Group): boolean {
    return this.table.id[row] === id;
  }

  /** Notes how much memory a group takes. */
  weigh(group: Group, bytes: number): void {
    if (!this.journal) return;
    if (this.#cached.has(group)) this.#cachedBytes -= group.bytes;
    group.bytes = bytes;
    if (this.table.size[group.row]! >= SIZE_THAT_STAYS_LOADED) {
      this.#cached.delete(group);
      return;
    }
    this.#cached.add(group);
    this.#cachedBytes += bytes;
  }

  /** Unloads groups if they take too much memory, a quarter of them at a time. `save` must write what is unwritten. */
  trim(save: (group: Group) => void): void {
    const limit = budget.limit * SHARE_OF_BUDGET;
    if (this.#cachedBytes <= limit) return;
    for (const group of this.#cached) {
      if (this.#cachedBytes <= limit * 0.75) return;
      save(group);
      this.unload(group.row);
    }
  }

  unload(row: number): void {
    const group = this.#loaded.get(row);
    this.#loaded.delete(row);
    if (group && this.#cached.delete(group)) this.#cachedBytes -= group.bytes;
  }

  remove(group: Group): void {
    if (!this.has(group)) return;
    if (this.lastError !== undefined) this.#errors.delete(group.id);
    this.unload(group.row);
    this.table.remove(group.row);
  }

  noteError(row: number, error: string): void {
    this.lastError = error;
    this.#errors.set(this.table.id[row]!, error);
  }

  describe(row: number): GroupInfo {
    const { table } = this;
    const { contextId, routeId, stepId } = this.owner;
    const id = table.id[row]!;
    const tries = table.tries[row]!;
    const complete = table.state[row] === PARKED ? "parked" : "complete";
    return {
      id: String(id),
      contextId,
      routeId,
      stepId,
      key: this.owner.mask(this.keyOf(row)),
      size: table.size[row]!,
      tries,
      error: this.#errors.get(id) ?? (tries > 0 ? this.lastError : undefined),
      state: table.state[row] === OPEN ? "open" : complete,
    };
  }
}
