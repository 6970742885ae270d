// Prepare, drain, swap, or go back.
import { isUnmet, Problem, Unmet } from "../api/index.ts";
import { isConfigFile, pidOf, sameValues, type ConfigFile } from "../config/store.ts";
import { beginFileChanges, finishFileChanges } from "../home/file-changes.ts";
import type { Ledger } from "../home/state.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { asProblem } from "../loader/stacks.ts";
import { Bundle, type Slot } from "./bundle.ts";
import { withDeadline } from "./deadline.ts";
import { prepare } from "./prepare.ts";
import type { Runtime } from "./runtime.ts";
import { restageImporters, stage, type Change, type Staging } from "./staging.ts";
import { settle, unmetByParts } from "./starting.ts";
import { stopBundles, usersOf } from "./stopping.ts";

/** The first problem, with the others and the reasons below it. */
export function summarise([first, ...others]: readonly Problem[], reasons: readonly string[] = []): Problem {
  const also = others.map(({ at, message }) => `also${at?.line ? ` ${at.file}:${at.line}` : ""}: ${message}`);
  const { code, message, at, hint, chain, severity, cause } = first!;
  return new ([first, ...others].every(isUnmet) ? Unmet : Problem)(code, {
    message,
    at,
    hint,
    severity,
    cause,
    chain: [...chain, ...reasons, ...also],
  });
}

/** Compiles added bundles and, where they must start, wires them: a dry run finds what the real one would. */
export async function checkAdded(runtime: Runtime, change: Change, { slots, added }: Staging): Promise<void> {
  if (!change.addedMust) return;
  runtime.staged = slots;
  try {
    for (const { load } of added) if (!load.shipped) await load.compile();
    for (const { load, record } of change.addedMust === "start" ? added : []) {
      // Shipped bundles that it imports are installed when it is prepared.
      const awaitsShipped =
        !load.shipped && [...load.wiring.wires.keys()].some((name) => name.startsWith(SHIPPED_SCOPE));
      try {
        if (!awaitsShipped) load.wiring.link();
      } catch (error) {
        throw summarise([error as Problem], change.reasons?.get(record.location));
      }
    }
  } finally {
    runtime.staged = new Map();
  }
}

class Transaction {
  readonly #slotsBefore = new Map<number, Slot | undefined>();
  readonly #recordsBefore = new Map<Slot, Slot["record"]>();
  readonly #configBefore = new Map<string, ConfigFile | undefined>();
  readonly #ledgerBefore: Ledger;
  readonly #made = new Set<Slot | undefined>();
  /** The bundles that were active when the change began. */
  readonly #ran: ReadonlySet<Bundle>;
  /** PIDs whose new values the watchers have been given. */
  #told: string[] = [];

  constructor(
    readonly runtime: Runtime,
    readonly change: Change,
  ) {
    this.#ledgerBefore = runtime.ledger;
    this.#ran = new Set([...runtime.bundles.values()].filter(({ active }) => active));
  }

  async run(): Promise<void> {
    const { runtime, change } = this;
    try {
      beginFileChanges(runtime.home, change.files ?? new Map(), runtime.generation);
      const pids = this.#readConfig();
      const staging = stage(runtime, change, pids);
      runtime.nextId += staging.added.length;
      for (const slot of staging.slots.values()) this.#made.add(slot);
      await checkAdded(runtime, change, staging);
      await this.#prepareReplacements(staging);
      const stopped = await this.#swap(staging, pids, { ...runtime.ledger, ...change.ledger });
      const mustStart = (bundle: Bundle): boolean =>
        change.addedMust === "start" && staging.added.includes(bundle.slot);
      await settle(runtime, { first: stopped, awaited: (bundle) => this.#ran.has(bundle) || mustStart(bundle) });
      this.#verify(staging, mustStart);
      if (runtime.admits !== "none" || change.files?.size) runtime.persist(Boolean(change.files?.size));
      for (const pid of pids) runtime.config.refused.delete(pid);
    } catch (error) {
      const problem = asProblem(error, "CHANGE_FAILED", "The change could not be made");
      await this.#goBack();
      throw problem;
    } finally {
      finishFileChanges(runtime.home, runtime.generation);
      const inUse = new Set([...runtime.bundles.values()].map(({ slot }) => slot.load));
      for (const slot of [...this.#made, ...this.#slotsBefore.values()])
        if (slot && !inUse.has(slot.load)) slot.load.dispose();
    }
  }

  /** Puts the edited files in force, and returns the PIDs whose values differ. */
  #readConfig(): string[] {
    const { bundles, config, configWatchers } = this.runtime;
    const paths = [...(this.change.configFiles ?? []), ...[...(this.change.files?.keys() ?? [])].filter(isConfigFile)];
    for (const bundle of [...bundles.values()].filter(({ updateAwaitsPid }) =>
      paths.some((path) => pidOf(path) === updateAwaitsPid),
    )) {
      bundle.updateAwaitsPid = undefined;
      this.runtime.epoch++;
    }
    const pids = paths
      .filter((path) => {
        const pid = pidOf(path);
        const file = config.read(path);
        if (file?.problem) throw file.problem;
        const old = config.files.get(pid);
        if (!this.#configBefore.has(pid)) this.#configBefore.set(pid, old);
        config.put(pid, file);
        if (sameValues(old, file)) config.refused.delete(pid);
        return !sameValues(old, file);
      })
      .map(pidOf);
    const isReplaced = (bundleId: number): boolean =>
      this.change.put?.some(({ id, revision }) => id === bundleId && revision !== bundles.get(id)?.record.revision) ??
      false;
    if (!this.change.force)
      for (const pid of pids)
        for (const watcher of configWatchers.of(pid)) if (!isReplaced(watcher.bundleId)) watcher.check(pid);
    return pids;
  }

  /** While the old revisions still run. */
  async #prepareReplacements({ slots, added }: Staging): Promise<void> {
    const { runtime, change } = this;
    const replacements = [...this.#ran].flatMap((bundle) =>
      slots.get(bundle.id) ? [[bundle, slots.get(bundle.id)!] as const] : [],
    );
    if (replacements.length === 0 || change.force) return;
    const shipped = new Map(added.filter(({ load }) => load.shipped).map((slot) => [slot.record.id, slot]));
    if (shipped.size > 0) {
      await this.#swap({ slots: shipped, added: [], amended: [] }, [], runtime.ledger);
      await settle(runtime, { onlyShipped: true });
    }
    runtime.staged = slots;
    try {
      for (const [bundle, slot] of replacements.filter(([, { record }]) => runtime.shouldRun(record))) {
        if (slot.load !== bundle.slot.load && slot.load.resources) slot.load.resources.postponed = [];
        await prepare(runtime, slot, "change");
        // Another bundle of the same change may yet register what is missing.
        const problems = slot.prepared && slots.size === 1 ? unmetByParts(runtime, slot) : slot.problems;
        if (problems.length > 0) throw summarise(problems, change.reasons?.get(slot.record.location));
        if (slot.prepared?.parts.length === 0 && bundle.slot.prepared?.parts.length && slot.source.lone) {
          throw new Problem("ACTIVATOR_INVALID", {
            at: { file: slot.source.display(slot.source.files[0]!) },
            message: "The new content exports nothing that runs, so it may be half written.",
            hint: "To turn the bundle into a library, delete its file first.",
          });
        }
      }
    } finally {
      runtime.staged = new Map();
    }
  }

  /** Returns the bundles that were stopped for it. */
  async #swap({ slots, amended }: Staging, pids: string[], ledger: Ledger): Promise<Bundle[]> {
    const { runtime } = this;
    const { bundles, configWatchers } = runtime;
    const replaced = [...slots].flatMap(([id, slot]) =>
      bundles.has(id) && bundles.get(id)!.slot !== slot ? [bundles.get(id)!] : [],
    );
    const reconfigured = pids.flatMap((pid) =>
      configWatchers.of(pid).flatMap((watcher) => [...watcher.servicesOf(pid)]),
    );
    const stopped = await stopBundles(runtime, [...replaced, ...usersOf(runtime, reconfigured)]);
    // A restart shares the load of the slot that it replaces, and the stop may have used that up.
    for (const slot of slots.values()) if (slot?.load.disposed) runtime.renewLoad(slot);
    for (const [id, slot] of slots) this.#place(id, slot);
    // What failed may have wanted a port or a name that has just been freed, as when a file is renamed.
    if (replaced.some((bundle) => !bundles.has(bundle.id) && !bundle.record.shipped && this.#ran.has(bundle))) {
      for (const { slot } of bundles.values())
        if (slot.failed && slot.problems[0]!.code !== "BUNDLE_CRASHED") {
          slot.problems = [];
          slot.triedAt = -1;
        }
    }
    for (const record of amended) {
      const { slot } = bundles.get(record.id)!;
      this.#recordsBefore.set(slot, slot.record);
      slot.record = record;
    }
    runtime.ledger = ledger;
    if (slots.size + pids.length > 0) runtime.epoch++;
    this.#told = pids;
    const failures: unknown[] = [];
    for (const pid of pids) {
      for (const watcher of configWatchers.of(pid)) {
        await withDeadline(runtime.settings.startTimeout, `Applying ${pid}.cfg`, watcher.apply(pid)).catch(
          (error: unknown) => failures.push(error),
        );
      }
    }
    if (failures.length > 0 && !this.change.force)
      throw asProblem(failures[0], "CONFIG_INVALID", `${pids.join(", ")} was refused`);
    for (const failure of failures) runtime.log.error(failure);
    return stopped;
  }

  #place(id: number, slot: Slot | undefined): void {
    const { bundles } = this.runtime;
    const bundle = bundles.get(id);
    const old = bundle?.slot;
    if (old === slot) return;
    if (!this.#slotsBefore.has(id)) this.#slotsBefore.set(id, old);
    this.#made.add(old);
    clearTimeout(bundle?.retry.timer);
    if (slot) slot.triedAt = -1;
    if (!slot) bundles.delete(id);
    else if (bundle) {
      bundle.slot = slot;
      bundle.retry.count = 0;
    } else bundles.set(id, new Bundle(id, slot));
    if (old?.revision !== slot?.revision)
      this.runtime.announce(!slot ? "uninstalled" : old ? "updated" : "installed", bundle ?? bundles.get(id)!);
  }

  #verify({ slots }: Staging, mustStart: (bundle: Bundle) => boolean): void {
    const { runtime, change } = this;
    const broken = [...runtime.bundles.values()].filter((bundle) => {
      const { problems, failed, record } = bundle.slot;
      if (problems.length === 0 || !runtime.shouldRun(record)) return false;
      if (mustStart(bundle)) return failed || (!bundle.slot.prepared && problems[0]!.code === "MODULE_NOT_FOUND");
      return this.#ran.has(bundle) && !change.force && (failed || slots.has(bundle.id));
    });
    const culprit = broken.find(({ slot }) => slot.failed) ?? broken[0];
    if (culprit) throw summarise(culprit.slot.problems, change.reasons?.get(culprit.record.location));
  }

  async #goBack(): Promise<void> {
    const { runtime } = this;
    finishFileChanges(runtime.home, runtime.generation);
    for (const [pid, file] of this.#configBefore) runtime.config.put(pid, file);
    for (const [slot, record] of this.#recordsBefore) slot.record = record;
    if (
      this.#slotsBefore.size + this.#recordsBefore.size + this.#told.length === 0 &&
      runtime.ledger === this.#ledgerBefore
    )
      return;
    const slots = new Map(this.#slotsBefore);
    restageImporters(runtime, slots);
    const stopped = await this.#swap({ slots, added: [], amended: [] }, this.#told, this.#ledgerBefore).catch(
      (error: unknown) => {
        runtime.log.error(error, "The earlier configuration could not be applied again");
        return [];
      },
    );
    // A bundle that only used the refused revision's service has not failed on its own account.
    for (const { slot } of this.#ran) if (slot.failed) slot.problems = [];
    await settle(runtime, { first: stopped, awaited: (bundle) => this.#ran.has(bundle) });
  }
}

/** Makes the whole change or none of it. Call it only inside `transact`. */
export function applyChange(runtime: Runtime, change: Change): Promise<void> {
  return new Transaction(runtime, change).run();
}
