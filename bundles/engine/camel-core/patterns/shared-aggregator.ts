import { messageOf } from "caravanserai/internal";
import type { StepSite } from "../spi/step.ts";
import { Waiters } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Unit } from "../runtime/unit.ts";
import type { GroupMerger, SharedInput, SharedInputs, SharedInputsKind } from "../spi/shared-inputs.ts";
import { JournalInputs } from "../state/aggregations.ts";
import { byGroup } from "../state/group-index.ts";
import type { GroupKeeper } from "../state/group-writer.ts";
import type { Group } from "../state/groups.ts";
import { claimState, type StateName } from "../state/placement.ts";
import { decodeMessage, encodeMessage } from "../state/stored-message.ts";
import { passingGroups } from "./aggregate-state.ts";
import { Aggregator, inputOf, type AggregatorSettings } from "./aggregator.ts";

/** An `aggregate` step that only stores its messages, and merges all containers' messages while it is fed them. */
export class SharedAggregator implements GroupMerger {
  readonly #site: StepSite;
  readonly #name: StateName;
  readonly #aggregator: Aggregator;
  readonly #idsOf = new WeakMap<Group, string[]>();
  /** The stored message that each unit being merged stands for, until a group has it. */
  readonly #unclaimed = new Map<Unit, string>();
  readonly #sending = new Set<Unit>();
  readonly #sendEnds = new Waiters();
  #inputs!: SharedInputs;
  #refused = 0;

  constructor(site: StepSite, settings: AggregatorSettings, name: StateName) {
    const keeper: GroupKeeper = {
      add: (group, _message, { unit }) => {
        if (!this.#idsOf.has(group)) this.#idsOf.set(group, []);
        this.#idsOf.get(group)!.push(this.#unclaimed.get(unit)!);
        this.#unclaimed.delete(unit);
      },
      remove: (group) => this.#inputs.remove(this.#idsOf.get(group) ?? []),
    };
    const flow: AggregatorSettings["flow"] = (x) => {
      const { unit } = x;
      this.#sending.add(unit);
      unit.afterwards(() => {
        this.#sending.delete(unit);
        this.#sendEnds.wake();
      });
      return settings.flow(x);
    };
    this.#site = site;
    this.#aggregator = new Aggregator(site, { ...settings, flow }, passingGroups(site, name), { keeper });
    this.#name = name;
  }

  get paused(): boolean {
    return this.#site.deployment.paused;
  }

  async start(kind: SharedInputsKind, where: string): Promise<void> {
    await this.#aggregator.start();
    this.#inputs = await kind.create(where, this.#name.name, this, this.#site, this.#name.formerName);
    await this.#shareEarlierGroups();
  }

  /** Those that this container opened before it joined the cluster. */
  async #shareEarlierGroups(): Promise<void> {
    const { store, groups } = this.#site.engine;
    const name = claimState(this.#site, "aggregate", this.#name);
    const journal = new JournalInputs(store, name);
    groups.byName.delete(name);
    for (const inputs of byGroup(journal.all())) {
      const last = inputs.at(-1)!;
      await Promise.all(inputs.map((input) => this.#inputs.add(input)));
      journal.remove(Number(last.group), last.index + 1);
      await store.flushed();
    }
  }

  add(x: RouteExchange, key: string): Promise<void> | undefined {
    const input = { key, message: encodeMessage(inputOf(x)) };
    if (x.transaction) return this.#inputs.addInTransaction(input, x);
    const { unit } = x;
    let stored: Promise<void> | undefined;
    const store = (): Promise<void> => {
      stored ??= this.#inputs.add(input);
      return stored;
    };
    // A source that cannot deliver again has only this copy, so it is kept even if the rest of its work fails.
    unit.add({ keepsOrder: true, commit: store, rollback: () => (unit.redelivers ? undefined : store()) }, "send");
    unit.handsOn = true;
    return undefined;
  }

  async merge(id: string, { key, message }: SharedInput): Promise<void> {
    const { ctx, node, route } = this.#site;
    let unit: Unit | undefined;
    try {
      const x = Object.assign(decodeMessage(message), { route });
      unit = x.unit;
      this.#unclaimed.set(unit, id);
      await this.#aggregator.add(x, key);
      // It only asked for completion, or was discarded.
      if (this.#unclaimed.has(unit)) await this.#inputs.remove([id]);
    } catch (error) {
      route.log.error(error, "Route %s cannot merge the stored message %s", route.id, id);
      const reason = `${++this.#refused} stored messages could not be merged, the last (id ${id}) with "${messageOf(error)}". A redeploy tries them again.`;
      ctx.setCondition(`inputs of ${node.id} of route ${route.id}`, reason, "note");
    } finally {
      if (unit) this.#unclaimed.delete(unit);
    }
  }

  async forget(deadline: AbortSignal): Promise<void> {
    const { ctx, node, route } = this.#site;
    this.#aggregator.dropGroups();
    this.#refused = 0;
    ctx.setCondition(`inputs of ${node.id} of route ${route.id}`, undefined);
    await this.#sendEnds.until(() => this.#sending.size === 0, -1, deadline);
    for (const unit of this.#sending) unit.abort();
  }
}
