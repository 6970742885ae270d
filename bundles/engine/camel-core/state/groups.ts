import type { RouteExchange } from "../runtime/exchange.ts";
import type { Unit } from "../runtime/unit.ts";
import { type AggregationRepository, type StoredInput } from "./aggregations.ts";

export interface Group {
  readonly id: string;
  readonly key: string;
  result: RouteExchange | undefined;
  size: number;
  /** The index of its next stored message. */
  nextIndex: number;
  completedBy: string | undefined;
  /** How often its steps have failed. */
  tries: number;
  /** Why they last did. */
  error?: string;
  timer: NodeJS.Timeout | undefined;
}

let lastStamp = 0;

export function newGroup(key: string, id = String((lastStamp = Math.max(lastStamp + 1, Date.now() * 1000)))): Group {
  return { id, key, result: undefined, size: 0, nextIndex: 0, completedBy: undefined, tries: 0, timer: undefined };
}

const inMemory = new Map<number, Map<string, readonly Group[]>>();

/** The groups that a revision with a memory repository leaves for the next. */
export const handedOver = {
  put(bundleId: number, step: string, groups: readonly Group[]): void {
    if (groups.length > 0)
      inMemory.set(bundleId, (inMemory.get(bundleId) ?? new Map<string, readonly Group[]>()).set(step, groups));
  },
  take(bundleId: number, step: string): readonly Group[] {
    const groups = inMemory.get(bundleId)?.get(step) ?? [];
    inMemory.get(bundleId)?.delete(step);
    return groups;
  },
  forget: (bundleId: number): boolean => inMemory.delete(bundleId),
};

type Unwritten = readonly [index: number, encode: () => Uint8Array];

export type Ledger = Pick<GroupLedger, "load" | "add" | "writeAll" | "remove">;

/**
 * Writes a group's messages to its repository just before their sources are settled. Until then a crash brings them again
 * from there, and a group that completes first, as the parts of a split do, is never written at all.
 */
export class GroupLedger {
  readonly #repository: AggregationRepository;
  readonly #step: string;
  readonly #unwritten = new Map<Unit, Map<Group, Unwritten[]>>();
  /** The ids of the groups that the repository has something of. */
  readonly #written = new Set<string>();
  #writing: Promise<unknown> = Promise.resolve();

  constructor(repository: AggregationRepository, step: string) {
    this.#repository = repository;
    this.#step = step;
  }

  /** Each group's messages in order, the oldest group first. */
  async load(): Promise<StoredInput[][]> {
    const groups = new Map<string, StoredInput[]>();
    const inputs = [...(await this.#repository.load(this.#step))].sort(
      (first, second) => Number(first.group) - Number(second.group) || first.index - second.index,
    );
    for (const input of inputs)
      if (groups.get(input.group)?.push(input) === undefined) groups.set(input.group, [input]);
    for (const id of groups.keys()) this.#written.add(id);
    return [...groups.values()];
  }

  add(group: Group, encode: () => Uint8Array, unit: Unit): void {
    let ofUnit = this.#unwritten.get(unit);
    if (!ofUnit) {
      ofUnit = new Map();
      this.#unwritten.set(unit, ofUnit);
      // A source that cannot deliver again has only this copy, so it is kept even if the rest of its work fails.
      unit.add(
        {
          keepsOrder: true,
          commit: () => this.#write(unit),
          rollback: () => (unit.redelivers ? this.#unwritten.delete(unit) : this.#write(unit)),
        },
        "send",
      );
      unit.handsOn = true;
    }
    const input: Unwritten = [group.nextIndex++, encode];
    if (ofUnit.get(group)?.push(input) === undefined) ofUnit.set(group, [input]);
  }

  #write(unit: Unit): unknown {
    const groups = this.#unwritten.get(unit);
    if (!groups) return this.#writing;
    this.#unwritten.delete(unit);
    for (const group of groups.keys()) this.#written.add(group.id);
    const inputs = [...groups].flatMap(([{ id, key }, unwritten]) =>
      unwritten.map(([index, encode]) => ({ group: id, index, key, message: encode() })),
    );
    return inputs.length > 0 ? this.#repository.add(this.#step, inputs) : undefined;
  }

  /** For the next revision, when another bundle's work that fed a group is still in flight. */
  async writeAll(): Promise<void> {
    this.#writing = Promise.all(
      [...this.#unwritten.keys()].filter((unit) => !unit.aborted).map(async (unit) => this.#write(unit)),
    );
    await this.#writing;
  }

  remove(group: Group): unknown {
    for (const groups of this.#unwritten.values()) groups.delete(group);
    return this.#written.delete(group.id) ? this.#repository.remove(this.#step, group.id, group.nextIndex) : undefined;
  }
}
