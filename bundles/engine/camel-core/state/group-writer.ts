import { clock } from "caravanserai/internal";
import type { Participant } from "caravanserai/routes";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import type { Unit } from "../runtime/unit.ts";
import type { Awaitable } from "../spi/site.ts";
import type { AggregationRepository, StoredInput } from "./aggregations.ts";
import type { Group, Groups, UnwrittenInput } from "./groups.ts";

type Chosen = (input: UnwrittenInput) => boolean;

/** Keeps the messages of one step's groups. */
export interface GroupKeeper {
  /** `x` is the exchange that brought the message, which the group has just merged. */
  add(group: Group, encode: () => Uint8Array, x: RouteExchange): void;
  /** `unflushed` says that what the group's steps have written is not on disk yet. */
  remove(group: Group, unflushed: boolean): unknown;
}

/** A repository that is not the journal, and the step's name in it. */
export interface OutsideRepository {
  readonly repository: AggregationRepository;
  readonly step: string;
}

interface PendingInputs extends Participant {
  readonly groups: Set<Group>;
}

/**
 * Writes a group's messages when their units of work commit. Until then a crash brings them again from their sources,
 * and a group that completes first, as the parts of a split do, is never written at all.
 */
export class GroupWriter implements GroupKeeper {
  readonly #groups: Groups;
  /** Absent for the journal. */
  readonly #outside: OutsideRepository | undefined;
  readonly #emptied: (group: Group) => void;
  /** What a stop has begun to write for units that have yet to commit. */
  #saving: Promise<unknown> | undefined;

  constructor(groups: Groups, outside: OutsideRepository | undefined, emptied: (group: Group) => void) {
    this.#groups = groups;
    this.#outside = outside;
    this.#emptied = emptied;
  }

  add(group: Group, encode: () => Uint8Array, x: RouteExchange): void {
    const { unit } = x;
    const input = { unit, encode, index: this.#groups.table.nextIndex[group.row]!++, at: clock.now() };
    group.unwritten.push(input);
    unit.handsOn = true;
    unit.enlist(this, () => this.#participantOf(unit), this.#outside ? "send" : "journal").groups.add(group);
    x.transaction?.add({ rollback: () => this.#takeBack(group, (other) => other === input) }, "journal");
    if (unit.aborted) this.#takeBack(group, (other) => other === input);
  }

  /** A group's messages in order, stored or not. */
  read(group: Group): Awaitable<Uint8Array[]> {
    const inOrder = (stored: readonly StoredInput[]): Uint8Array[] => {
      const unwritten = group.unwritten.map(({ index, encode }) => ({ index, message: encode() }));
      const all = [...stored, ...unwritten].sort((first, second) => first.index - second.index);
      return all.map(({ message }) => message);
    };
    if (!group.written) return inOrder([]);
    const { journal, table } = this.#groups;
    if (journal) return inOrder([...journal.of(group.id, table.nextIndex[group.row]!)]);
    const { repository, step } = this.#outside!;
    return andThen(repository.load(step), (all) =>
      inOrder([...all].filter((input) => Number(input.group) === group.id)),
    );
  }

  remove(group: Group, unflushed: boolean): unknown {
    const { journal, table } = this.#groups;
    for (const { unit } of group.unwritten) {
      unit.find<PendingInputs>(this)?.groups.delete(group);
      if (unflushed) unit.wrote();
    }
    group.unwritten = [];
    if (!group.written) return undefined;
    const count = table.nextIndex[group.row]!;
    if (journal) return journal.remove(group.id, count);
    return this.#outside!.repository.remove(this.#outside!.step, String(group.id), count);
  }

  /**
   * Writes a group's messages before their units commit, so that it can be unloaded. They can then not be taken back.
   */
  save(group: Group): unknown {
    this.#takeBack(group, ({ unit }) => unit.aborted && unit.redelivers);
    for (const { unit } of group.unwritten) unit.find<PendingInputs>(this)?.groups.delete(group);
    return this.#write([group], () => true);
  }

  /** For the next revision, when another bundle's work that fed a group is still in flight. */
  async saveAll(): Promise<void> {
    const unwritten = [...this.#groups.loaded].filter((group) => group.unwritten.length > 0);
    this.#saving = Promise.all(unwritten.map((group) => this.save(group)));
    await this.#saving;
  }

  #participantOf(unit: Unit): PendingInputs {
    const groups = new Set<Group>();
    const own: Chosen = (input) => input.unit === unit;
    const write = (): unknown => this.#write(groups, own) ?? this.#saving;
    const takeBack = (): void => {
      for (const group of groups) this.#takeBack(group, own);
    };
    const requireRoom = (): void => {
      let bytes = 0;
      for (const group of groups) for (const input of group.unwritten) if (own(input)) bytes += input.encode().length;
      if (bytes > 0) this.#groups.journal?.store.requireRoom(bytes);
    };
    // A source that cannot deliver again has only this copy, so it is kept even if the rest of its work fails.
    return {
      groups,
      keepsOrder: true,
      prepare: requireRoom,
      commit: write,
      rollback: unit.redelivers ? takeBack : write,
    };
  }

  #write(groups: Iterable<Group>, chosen: Chosen): unknown {
    const { journal, table } = this.#groups;
    const inputs: StoredInput[] = [];
    for (const group of groups) {
      const completedBy = table.completedBy(group.row);
      for (const { unit, index, at, encode } of this.#takeUnwritten(group, chosen)) {
        inputs.push({ group: String(group.id), index, key: group.key, message: encode(), at, completedBy });
        group.written = true;
        if (journal) unit.wrote();
      }
    }
    if (inputs.length === 0) return undefined;
    return journal ? journal.add(inputs) : this.#outside!.repository.add(this.#outside!.step, inputs);
  }

  #takeUnwritten(group: Group, chosen: Chosen): UnwrittenInput[] {
    const taken = group.unwritten.filter(chosen);
    group.unwritten = taken.length === group.unwritten.length ? [] : group.unwritten.filter((input) => !chosen(input));
    return taken;
  }

  /** Their messages come again, or were undone, so the group must not count them. */
  #takeBack(group: Group, chosen: Chosen): void {
    const { length } = this.#takeUnwritten(group, chosen);
    if (length === 0 || !this.#groups.has(group)) return;
    const { size } = this.#groups.table;
    group.stale = true;
    size[group.row]! -= length;
    if (size[group.row] === 0) this.#emptied(group);
  }
}
