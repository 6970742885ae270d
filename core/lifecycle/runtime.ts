import { join } from "node:path";
import type { BundleEvent, BundleInfo, Container, Home, Logger, Problem } from "../api/index.ts";
import { readOptions } from "../internal/index.ts";
import { RevisionStore } from "../bundles/revision-store.ts";
import { sourceOf } from "../bundles/revision.ts";
import { ConfigStore } from "../config/store.ts";
import { ConfigWatchers } from "../config/watchers.ts";
import { readState, writeState, type BundleRecord, type Ledger } from "../home/state.ts";
import type { ContainerOptions } from "../kernel-api.ts";
import { consoleFor } from "../loader/bundle-console.ts";
import { Load } from "../loader/load.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { Watchdog } from "../loader/watchdog.ts";
import { Log } from "../log/log.ts";
import { Registry } from "../services/registry.ts";
import { containerConfig, type Settings } from "../settings.ts";
import { Bundle, Slot } from "./bundle.ts";
import { ChangeQueue } from "./queue.ts";
import { importersOf } from "./stopping.ts";

/** The parts above the life cycle, which it calls back. */
export interface RuntimeHost {
  readonly container: Container;
  /** Installs shipped features for a slot, and returns the capabilities that none offers. */
  provide(slot: Slot, capabilities: Iterable<string>): Promise<string[]>;
  /** Runs a change in its turn, then brings everything else in line with it. */
  transact<T>(change: () => Promise<T>): Promise<T>;
  crash(load: Load, error: unknown): void;
}

/** What the container holds. The steps of the life cycle are functions over it. */
export class Runtime {
  readonly logs: Log;
  readonly log: Logger;
  readonly registry = new Registry();
  readonly queue = new ChangeQueue();
  readonly config: ConfigStore;
  readonly configWatchers: ConfigWatchers;
  readonly revisions: RevisionStore;
  readonly watchdog: Watchdog;
  readonly bundles = new Map<number, Bundle>();
  readonly listeners = new Set<(event: BundleEvent) => void>();
  readonly leaks: string[] = [];
  /** Slots that a change is preparing; `undefined` for a bundle that it removes. */
  staged = new Map<number, Slot | undefined>();
  settings: Settings = readOptions(containerConfig.options, [], { subject: "etc/serai.cfg" });
  ledger: Ledger;
  nextId: number;
  generation: number;
  /** Rises whenever something arrives that a bundle may be waiting for. */
  epoch = 0;
  /** Which bundles may run. */
  admits: "none" | "shipped" | "all" = "none";
  #written: string;

  constructor(
    readonly home: Home,
    readonly options: ContainerOptions,
    readonly host: RuntimeHost,
  ) {
    this.logs = new Log(home);
    this.log = this.logs.logger("caravanserai");
    this.config = new ConfigStore(home, this.logs.masker, options.config);
    this.configWatchers = new ConfigWatchers(this.config, this.registry);
    this.revisions = new RevisionStore(home, () => this.settings);
    this.watchdog = new Watchdog(this.log, this.logs.file.path);
    const { generation, nextId, bundles, ...ledger } = readState(home);
    this.generation = generation;
    this.nextId = nextId;
    this.ledger = ledger;
    for (const record of bundles) {
      try {
        this.bundles.set(record.id, new Bundle(record.id, this.slotFor(record)));
      } catch (error) {
        this.log.error(error, `The stored files of ${record.location} are gone, so it is no longer installed`);
        this.ledger = { ...this.ledger, seen: { ...this.ledger.seen, [record.location]: "" } };
      }
    }
    this.#written = JSON.stringify({ ...ledger, bundles });
  }

  /** With a fresh load, unless one is given. */
  slotFor(record: BundleRecord, load?: Load): Slot {
    const revision = this.revisions.get(record.revision, record.location);
    const identity = { id: record.id, name: revision.name, version: revision.version };
    const loggerName = revision.name.replace(SHIPPED_SCOPE, "caravanserai.");
    const fresh = (): Load =>
      new Load(revision, {
        bundleId: record.id,
        dynamicImport: record.dynamicImport === true || revision.dynamicImport === true,
        source: sourceOf(revision, record.location),
        cacheFolder: this.revisions.cacheFolder,
        console: consoleFor(this.logs.logger(loggerName, identity, true)),
        providersOf: (name) =>
          this.slots()
            .filter((slot) => slot.revision.name === name)
            .map((slot) => slot.load),
        isRetired: (own) => this.#isRetired(own),
        crash: (crashed, error) => this.host.crash(crashed, error),
      });
    return new Slot(record, load ?? fresh(), this.logs.logger(loggerName, identity));
  }

  /** Its modules are evaluated anew at the next start. */
  renewLoad(slot: Slot): void {
    slot.load.dispose();
    slot.load = this.slotFor(slot.record).load;
    slot.prepared = undefined;
  }

  /** Whether a user's code has no business running any more. During a change it may be releasing what it held. */
  #isRetired(load: Load): boolean {
    if (load.shipped || this.queue.running) return false;
    const bundle = this.bundles.get(load.host.bundleId);
    if (load.disposed || !bundle) return true;
    return (
      !bundle.activation &&
      (bundle.slot.failed || !this.shouldRun(bundle.record)) &&
      importersOf(this, load).length === 0
    );
  }

  /** As they will be once the staged change is in place. */
  slots(): Slot[] {
    const kept = [...this.bundles.values()].filter(({ id }) => !this.staged.has(id)).map(({ slot }) => slot);
    return [...kept, ...[...this.staged.values()].filter((slot) => slot !== undefined)];
  }

  shouldRun(record: BundleRecord): boolean {
    const admitted = this.admits === "all" || (this.admits === "shipped" && record.shipped === true);
    return (
      admitted &&
      (this.bundles.get(record.id)?.startedForNow ?? record.started) &&
      record.level <= this.ledger.startLevel
    );
  }

  inStartOrder(): Bundle[] {
    return [...this.bundles.values()].sort(
      (left, right) => left.record.level - right.record.level || left.id - right.id,
    );
  }

  dataFolderOf(record: Pick<BundleRecord, "dataName">): string {
    return join(this.home.data, "bundles", record.dataName);
  }

  /** The edits on file that this running bundle would have got. */
  refusedConfigOf({ id, active, slot }: Bundle): { readonly path: string; readonly problem: Problem }[] {
    const uses = (pid: string): boolean =>
      slot.reads.has(pid) || this.configWatchers.of(pid).some(({ bundleId }) => bundleId === id);
    return [...this.config.refused].filter(([pid]) => active && uses(pid)).map(([, file]) => file);
  }

  describe(bundle: Bundle): BundleInfo {
    const { record } = bundle;
    const refusals = this.refusedConfigOf(bundle).map(({ problem }) => problem);
    const info = bundle.info(record.previous && this.revisions.get(record.previous, record.location).version, refusals);
    const reason =
      record.level > this.ledger.startLevel
        ? `Its start level is above the container's, ${this.ledger.startLevel}.`
        : this.options.safe && "Safe mode starts no user's bundle.";
    return reason && info.started && !this.shouldRun(record)
      ? { ...info, conditions: [{ topic: "not started", kind: "note", reason }] }
      : info;
  }

  announce(type: BundleEvent["type"], bundle: Bundle): void {
    const event = this.listeners.size > 0 ? { type, bundle: this.describe(bundle) } : undefined;
    for (const listener of [...this.listeners]) listener(event!);
  }

  sweepRevisions(): void {
    const inUse = [...this.bundles.values()].flatMap(({ record }) => [
      record.revision,
      record.previous,
      record.good,
      record.held?.revision,
      record.beneath?.revision,
    ]);
    try {
      this.revisions.sweep(new Set(inUse));
    } catch (error) {
      this.log.warn(error, "Old revisions could not be removed");
    }
  }

  /** Writes the state if it differs from what is on disk, or if `always`. */
  persist(always = false): void {
    const bundles = [...this.bundles.values()].map(({ active, slot }) => {
      const features = slot.prepared
        ? [...slot.features]
        : [...new Set([...(slot.record.features ?? []), ...slot.features])];
      return {
        ...slot.record,
        good: active ? slot.record.revision : slot.record.good,
        features: features.length > 0 ? features : undefined,
      };
    });
    const content = JSON.stringify({ ...this.ledger, bundles });
    if (always || content !== this.#written) {
      writeState(this.home, { generation: this.generation + 1, nextId: this.nextId, ...this.ledger, bundles });
      this.generation = this.generation + 1;
      this.#written = content;
    }
    for (const record of bundles) this.bundles.get(record.id)!.slot.record = record;
  }
}
