// Prepare, drain, swap, or go back.
import { isUnmet, Problem, type PlanStep } from "../api/index.ts";
import { beginFileChanges, finishFileChanges } from "../home/file-changes.ts";
import type { BundleRecord, ContainerRecord } from "../home/state.ts";
import { requireDescriptors } from "../internal/index.ts";
import { asProblem } from "../loader/stacks.ts";
import { Bundle } from "./bundle.ts";
import { demandOn, Refusal, summarise, type Change, type Obstacle, type Undo } from "./change.ts";
import { ConfigEdits, type ConfigRuntime } from "./config-edits.ts";
import { Dependencies, type DependencyRuntime } from "./dependencies.ts";
import type { Installation, Staged } from "./installation.ts";
import { blocking, prepare, unmetByParts, type PrepareRuntime } from "./prepare.ts";
import type { Reconciler } from "./reconciler.ts";
import type { Runtime } from "./runtime.ts";
import { checkAdded, describeStaging, restageImporters, stage, type Staging, type StagingRuntime } from "./staging.ts";
import { Postponed, type DrainStep, type Stopper } from "./stopper.ts";

export type TransactionRuntime = StagingRuntime &
  PrepareRuntime &
  ConfigRuntime &
  DependencyRuntime &
  Pick<Runtime, "log" | "announce" | "renewLoad">;

export interface Lifecycle {
  readonly stopper: Stopper;
  readonly reconciler: Reconciler;
}

export type Outcome =
  | { readonly kind: "applied"; readonly undo: Undo; readonly steps: readonly PlanStep[] }
  | { readonly kind: "refused"; readonly obstacles: readonly Obstacle[]; readonly dependencies: Dependencies };

/** What no bundle that starts later can supply. */
const MISSING_FOR_GOOD = new Set(["MODULE_NOT_FOUND", "OPTION_MISSING"]);

const NOTHING: Undo = { bundles: [], configs: [] };

/** One attempt at making the whole of a change, or none of it. */
export class Transaction {
  readonly #runtime: TransactionRuntime;
  readonly #lifecycle: Lifecycle;
  readonly #change: Change;
  readonly #config: ConfigEdits;
  readonly #dependencies: Dependencies;
  /** The ids of the bundles that ran when the change began. */
  readonly #ran: ReadonlySet<number>;
  readonly #recordBefore: ContainerRecord;
  readonly #installationsBefore: Staged = new Map();
  readonly #recordsBefore = new Map<Installation, BundleRecord>();
  /** Every installation that it has had in hand. Those that end up unused are disposed of. */
  readonly #handled = new Set<Installation | undefined>();
  #staging: Staging = { staged: new Map(), added: [], amended: [] };
  /** The new revisions of bundles that ran. */
  #updates: Installation[] = [];
  #swapped = false;

  constructor(runtime: TransactionRuntime, lifecycle: Lifecycle, change: Change) {
    this.#runtime = runtime;
    this.#lifecycle = lifecycle;
    this.#change = change;
    this.#config = new ConfigEdits(runtime);
    this.#dependencies = new Dependencies(runtime);
    this.#recordBefore = runtime.bundles.record;
    this.#ran = new Set(runtime.bundles.all().flatMap(({ id, running }) => (running ? [id] : [])));
  }

  run(drain: DrainStep): Promise<Outcome> {
    return this.#orGoBack(async () => {
      const { bundles, home } = this.#runtime;
      const { files = new Map(), privateFiles } = this.#change;
      // A change that began without could stop a bundle and then be unable to start either revision.
      requireDescriptors();
      beginFileChanges(home, files, bundles.generation, privateFiles);
      const steps = await this.#prepare(false);
      await drain(this.#toStop(this.#staging.staged), this.#purpose());
      await this.#swapAndStart();
      if (bundles.admits !== "none" || files.size > 0) await bundles.persist(files.size > 0);
      await this.#lifecycle.reconciler.commit();
      return { kind: "applied", undo: this.#undo(), steps };
    });
  }

  /** Finds all that can be found while the old revisions run, and changes nothing. */
  dryRun(): Promise<Outcome> {
    return this.#orGoBack(async () => {
      const steps = await this.#prepare(true);
      await this.#goBack();
      return { kind: "applied", undo: NOTHING, steps };
    });
  }

  async #orGoBack(attempt: () => Promise<Outcome>): Promise<Outcome> {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Postponed) {
        await this.#goBack();
        throw error;
      }
      const unforeseen = (): Obstacle[] => [
        { problem: asProblem(error, "CHANGE_FAILED", "The change could not be made") },
      ];
      const obstacles = error instanceof Refusal ? error.obstacles : unforeseen();
      this.#dependencies.observe(this.#handled);
      await this.#goBack();
      return { kind: "refused", obstacles, dependencies: this.#dependencies.observe(this.#handled) };
    } finally {
      this.#cleanUp();
    }
  }

  async #prepare(dryRun: boolean): Promise<PlanStep[]> {
    const { bundles } = this.#runtime;
    const change = this.#change;
    const obstacles = [...(change.obstacles ?? []), ...this.#config.read(change)];
    this.#staging = stage(this.#runtime, change, this.#config.changed);
    const { staged, added } = this.#staging;
    bundles.nextId += added.length;
    for (const installation of staged.values()) this.#handled.add(installation);
    const replacements = [...staged].flatMap(([id, next]) => (next && this.#ran.has(id) ? [next] : []));
    this.#updates = replacements.filter(({ record }) => record.revision !== bundles.get(record.id)!.record.revision);
    const steps = describeStaging(bundles, this.#staging, bundles.withDependents(this.#toStop(staged)));
    const unfit = await checkAdded(change, this.#staging);
    if (unfit.length > 0) throw new Refusal(unfit);
    for (const { culprit } of change.obstacles ?? []) if (culprit) this.#dependencies.markUnread(culprit);
    if (!change.force) {
      obstacles.push(...this.#config.check((id) => !this.#updates.some(({ record }) => record.id === id)));
      obstacles.push(...(await this.#prepareAll(replacements, dryRun)));
    }
    this.#refuseIfAny(obstacles);
    return steps;
  }

  /** Goes on past failures, so that one refusal names all that is wrong and knows all that is wired to it. */
  async #prepareAll(replacements: readonly Installation[], dryRun: boolean): Promise<Obstacle[]> {
    const { bundles } = this.#runtime;
    const { added } = this.#staging;
    if (replacements.length === 0 && !dryRun) return [];
    const shipped = added.filter(({ load }) => load.shipped);
    for (const installation of shipped) this.#place(installation.record.id, installation);
    if (shipped.length > 0) await this.#lifecycle.reconciler.startShipped();
    const newcomers = added.filter(({ record }) => !demandOn(this.#change, record));
    const obstacles: Obstacle[] = [];
    for (const installation of [...replacements, ...newcomers].filter(({ record }) => bundles.shouldRun(record))) {
      const problems = await this.#prepareOne(installation);
      if (problems.length === 0) continue;
      obstacles.push(this.#obstacle(installation, problems));
      if (!installation.prepared) this.#dependencies.markUnread(installation.record.location);
    }
    if (newcomers.length > 0 || this.#change.deleted?.length) this.#dependencies.observe(this.#handled);
    // A new bundle that cannot run is installed all the same and shows why, unless an update would be half of a release without it.
    const tolerated = dryRun ? [] : newcomers.filter((installation) => !this.#isWiredToUpdate(installation));
    return obstacles.filter(({ culprit }) => !tolerated.some(({ record }) => record.location === culprit));
  }

  async #prepareOne(installation: Installation): Promise<Problem[]> {
    const { load, record, source } = installation;
    const old = this.#runtime.bundles.get(record.id)?.installation;
    if (load !== old?.load && load.resources) load.resources.postponed = [];
    const found = await prepare(this.#runtime, installation, old ? "change" : "first start");
    if (source.lone && old?.prepared?.parts.length && installation.prepared?.parts.length === 0) {
      const halfWritten = new Problem("ACTIVATOR_INVALID", {
        at: { file: source.display(source.files[0]!) },
        message: "The new content exports nothing that runs, so it may be half written.",
        hint: "To turn the bundle into a library, delete its file first.",
      });
      return [halfWritten];
    }
    const problems = installation.prepared ? unmetByParts(this.#runtime, installation) : blocking(found);
    return this.#mayBeCuredBySwap(installation, problems) ? [] : problems;
  }

  /** Whether only the new services can tell. It is then prepared again when they run, and the change goes back if that fails. */
  #mayBeCuredBySwap(installation: Installation, problems: readonly Problem[]): boolean {
    const { bundles, configWatchers } = this.#runtime;
    const others = [...this.#staging.staged.values()].filter(
      (other) => other !== undefined && other !== installation,
    ) as Installation[];
    const renewed = others.filter(({ record }) => record.revision !== bundles.get(record.id)?.record.revision);
    if (renewed.some(({ record }) => installation.consulted.has(record.id))) return true;
    const makesInstances = this.#config.changed.some((pid) => configWatchers.of(pid).some(({ factory }) => factory));
    // A bundle that is only restarted may register other services than before, too.
    const mayRegister = makesInstances || (installation.prepared ? others : renewed).length > 0;
    return mayRegister && problems.every((problem) => isUnmet(problem) && !MISSING_FOR_GOOD.has(problem.code));
  }

  #isWiredToUpdate({ record }: Installation): boolean {
    return this.#dependencies.wired(
      [record.location],
      this.#updates.map((update) => update.record.location),
    );
  }

  /** The bundles that cannot go on running, without their dependents. */
  #toStop(staged: Staged): Bundle[] {
    const { bundles } = this.#runtime;
    const startLevel = this.#change.record?.startLevel ?? Infinity;
    const isAffected = ({ id, installation, record }: Bundle): boolean =>
      (staged.has(id) && staged.get(id) !== installation) || record.level > startLevel;
    return [...bundles.all().filter(isAffected), ...bundles.usersOf(this.#config.services())];
  }

  /** Completes "Draining for …". */
  #purpose(): string {
    const { bundles } = this.#runtime;
    const names = (installations: readonly Installation[]): string =>
      installations.map(({ revision }) => revision.name).join(", ");
    const removed = this.#change.remove?.flatMap((id) => bundles.get(id)?.installation ?? []) ?? [];
    if (this.#updates.length > 0) return `the update of ${names(this.#updates)}`;
    if (removed.length > 0) return `the removal of ${names(removed)}`;
    if (this.#config.changed.length > 0)
      return `an edit of ${this.#config.changed.map((pid) => `${pid}.cfg`).join(", ")}`;
    return "a stop or restart";
  }

  async #swapAndStart(): Promise<void> {
    const { bundles, log } = this.#runtime;
    const { staged, added, amended } = this.#staging;
    const { record, seen = {}, force, deleted = [] } = this.#change;
    if (!force && deleted.length > 0) this.#dependencies.observe();
    this.#swapped = true;
    const stopped = await this.#swap(staged);
    for (const next of amended) {
      const { installation } = bundles.get(next.id)!;
      this.#recordsBefore.set(installation, installation.record);
      installation.record = next;
    }
    bundles.record = { ...bundles.record, ...record };
    bundles.markSeen(seen);
    const failures = await this.#config.apply();
    this.#refuseIfAny(failures);
    for (const { problem } of failures) log.error(problem);
    const essential = new Set(
      added.filter(
        (installation) =>
          demandOn(this.#change, installation.record) === "start" || this.#isWiredToUpdate(installation),
      ),
    );
    await this.#lifecycle.reconciler.reconcile({
      first: stopped,
      awaited: ({ id, installation }) => this.#ran.has(id) || essential.has(installation),
      // No caller may be served by one new revision while another can still fail.
      provisional: !force && this.#updates.length > 0 && this.#updates.length + essential.size > 1,
    });
    this.#verify(essential);
  }

  /** Returns the bundles that were stopped for it. */
  async #swap(staged: Staged): Promise<Bundle[]> {
    const { bundles } = this.#runtime;
    const stopped = await this.#lifecycle.stopper.stop(this.#toStop(staged), this.#purpose());
    // A restart shares the load of the installation that it replaces, and the stop may have used that up.
    for (const installation of staged.values()) if (installation?.load.disposed) this.#runtime.renewLoad(installation);
    for (const [id, installation] of staged) this.#place(id, installation);
    // What failed may have wanted a port or a name that a removed bundle has just freed.
    if (stopped.some(({ id, record }) => !bundles.get(id) && !record.shipped)) {
      for (const bundle of bundles.all())
        if (bundle.status.state === "failed" && !bundle.status.crashed) bundle.reset();
    }
    if (staged.size + this.#config.changed.length > 0) bundles.wake();
    return stopped;
  }

  #place(id: number, installation: Installation | undefined): void {
    const { bundles } = this.#runtime;
    const bundle = bundles.get(id);
    const old = bundle?.installation;
    if (old === installation) return;
    if (!this.#installationsBefore.has(id)) this.#installationsBefore.set(id, old);
    this.#handled.add(old);
    if (!bundle) {
      bundles.add(new Bundle(installation!));
      this.#runtime.announce("installed", bundles.get(id)!);
    } else if (!installation) {
      bundles.remove(bundle);
      this.#runtime.announce("uninstalled", bundle);
    } else {
      bundle.replace(installation);
      if (old!.revision !== installation.revision) this.#runtime.announce("updated", bundle);
    }
  }

  #verify(essential: ReadonlySet<Installation>): void {
    const { bundles } = this.#runtime;
    const breaksChange = ({ id, installation, problems, failed }: Bundle): boolean => {
      if (!essential.has(installation))
        return !this.#change.force && this.#ran.has(id) && (failed || this.#staging.staged.has(id));
      // A feature's bundle may wait for a service, but not for an import.
      const mayWait = demandOn(this.#change, installation.record) !== undefined;
      return failed || !mayWait || (!installation.prepared && problems[0]!.code === "MODULE_NOT_FOUND");
    };
    const broken = bundles
      .all()
      .filter((bundle) => bundle.problems.length > 0 && bundles.shouldRun(bundle.record) && breaksChange(bundle));
    // Those that only wait may be waiting for one that failed.
    const culprits = broken.some(({ failed }) => failed) ? broken.filter(({ failed }) => failed) : broken;
    const obstacles = culprits.map(({ installation, problems }) => this.#obstacle(installation, problems));
    if (this.#change.force && obstacles.length > 0) throw new Refusal(obstacles);
    this.#refuseIfAny(obstacles);
  }

  #obstacle({ record }: Installation, problems: readonly Problem[]): Obstacle {
    return { problem: summarise(problems, this.#change.reasons?.get(record.location)), culprit: record.location };
  }

  /** What a deletion breaks is no obstacle, unless the change was meant to update it. */
  #refuseIfAny(obstacles: readonly Obstacle[]): void {
    const { force, deleted = [] } = this.#change;
    const updated = this.#updates
      .map(({ record }) => record.location)
      .filter((location) => !deleted.includes(location));
    const followsFromDeletion = ({ culprit }: Obstacle): boolean =>
      culprit !== undefined && !updated.includes(culprit) && this.#dependencies.dependsOn([culprit], deleted);
    const remaining = obstacles.filter((obstacle) => !force && !followsFromDeletion(obstacle));
    if (remaining.length > 0) throw new Refusal(remaining);
  }

  #undo(): Undo {
    const { bundles } = this.#runtime;
    const changed = [...this.#installationsBefore].flatMap(([id, old]) => {
      const before = old?.record;
      const after = bundles.get(id)?.record;
      return before?.revision === after?.revision ? [] : [{ id, location: (after ?? before)!.location, before }];
    });
    const { repositories, requests } = this.#recordBefore;
    const wish = this.#change.record?.requests && { repositories, requests };
    return { bundles: changed, configs: this.#config.commit(), wish };
  }

  async #goBack(): Promise<void> {
    const { bundles, log } = this.#runtime;
    this.#staging.staged.clear();
    this.#config.restore();
    this.#finishFiles();
    if (!this.#swapped) this.#config.changed.length = 0;
    if (!this.#swapped && this.#installationsBefore.size === 0) return;
    for (const [installation, record] of this.#recordsBefore) installation.record = record;
    const earlier = new Map(this.#installationsBefore);
    restageImporters(this.#runtime, earlier);
    const stopped = await this.#swap(earlier);
    earlier.clear();
    bundles.record = this.#recordBefore;
    for (const { problem } of await this.#config.apply())
      log.error(problem, "The earlier configuration could not be applied again");
    // A bundle that only used the refused revision's service has not failed on its own account.
    for (const bundle of bundles.all()) if (bundle.failed && this.#ran.has(bundle.id)) bundle.reset();
    await this.#lifecycle.reconciler.reconcile({ first: stopped, awaited: ({ id }) => this.#ran.has(id) });
  }

  /** It cannot throw, or a shortage would leave the container half way back. The next change or boot finishes what is left. */
  #finishFiles(): void {
    const { home, bundles, log } = this.#runtime;
    try {
      finishFileChanges(home, bundles.generation);
    } catch (error) {
      log.error(error, "The files that a change wrote could not be tidied up");
    }
  }

  #cleanUp(): void {
    this.#staging.staged.clear();
    this.#finishFiles();
    const inUse = new Set(this.#runtime.bundles.installations().map(({ load }) => load));
    for (const installation of this.#handled)
      if (installation && !inUse.has(installation.load)) installation.load.dispose();
  }
}
