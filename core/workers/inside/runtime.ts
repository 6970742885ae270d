// A worker's view of what the container holds: the installations that it was sent, and the configuration.
import { sameValues, type ConfigFile } from "../../config/store.ts";
import { EMPTY_STATE } from "../../home/state.ts";
import { withDeadline } from "../../lifecycle/deadline.ts";
import type { Installation } from "../../lifecycle/installation.ts";
import { Runtime, type RuntimeHost } from "../../lifecycle/runtime.ts";
import type { Load } from "../../loader/load.ts";
import type { ConfigMirror, InstallationMirror, Key, LoadMirror, Setup, Surroundings } from "../protocol.ts";

/** Buffers and native memory lie outside the heap, so they get a limit of their own. */
const RESIDENT_PER_HEAP = 2;
const RESIDENT_OF_NODE = 128 * 2 ** 20;

export class WorkerRuntime extends Runtime {
  readonly installations = new Map<Key, Installation>();
  readonly #mirrors = new Map<Key, LoadMirror>();
  readonly #loads = new Map<Key, Load>();
  /** The key of each installation's load. */
  readonly #loadKeys = new WeakMap<Installation, Key>();
  #installed: readonly LoadMirror[] = [];
  readonly #configKeys = new Map<string, Key>();
  /** What the watchers last got. */
  #applied: Map<string, ConfigFile> | undefined;

  constructor({ home, options, group, mainPid, sightingFile }: Setup, host: RuntimeHost) {
    const maxResident = group.maxMemory && group.maxMemory * RESIDENT_PER_HEAP + RESIDENT_OF_NODE;
    super(home, options, host, { ...EMPTY_STATE, startLevel: Infinity }, { mainPid, sightingFile, maxResident });
    this.bundles.admits = "all";
  }

  surround({ installed, configs }: Surroundings): void {
    this.#installed = installed ?? this.#installed;
    for (const mirror of installed ?? []) this.#mirrors.set(mirror.key, mirror);
    if (configs) this.#putInForce(configs);
  }

  /** Goes on past a refusal, and then rejects with the first. */
  async applyConfig(): Promise<void> {
    const { files } = this.config;
    const applied = this.#applied ?? files;
    const pids = new Set([...applied.keys(), ...files.keys()]);
    const failures: unknown[] = [];
    this.#applied = new Map(files);
    for (const pid of [...pids].filter((each) => !sameValues(applied.get(each), files.get(each)))) {
      for (const watcher of this.configWatchers.of(pid)) {
        const applying = withDeadline(this.settings.startTimeout, `Applying ${pid}.cfg`, watcher.apply(pid));
        await applying.catch((error: unknown) => failures.push(error));
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  installationOf({ key, record, loads }: InstallationMirror): Installation {
    for (const mirror of loads) this.#mirrors.set(mirror.key, mirror);
    const loadKey = loads[0]!.key;
    const known = this.installations.get(key);
    if (known && this.#loadKeys.get(known) === loadKey && !known.load.disposed) return known;
    const installation = this.installationWith({ ...record, started: true }, this.#load(loadKey));
    this.installations.set(key, installation);
    this.#loadKeys.set(installation, loadKey);
    return installation;
  }

  /** The next `installationOf` makes it anew. */
  override renewLoad({ load }: Installation): void {
    load.dispose();
  }

  /** Lets go of what the main process no longer has. Returns the installations of bundles that are gone altogether. */
  sweep(current: readonly Key[]): Installation[] {
    const kept = new Set(current);
    const dropped = [...this.installations].filter(([key]) => !kept.has(key));
    const inUse = new Set(this.#installed.map(({ key }) => key));
    for (const [key] of dropped) this.installations.delete(key);
    for (const key of this.#mirrors.keys()) {
      if (inUse.has(key)) continue;
      this.#loads.get(key)?.dispose();
      this.#loads.delete(key);
      this.#mirrors.delete(key);
    }
    this.revisions.forget(new Set(this.#installed.map(({ record }) => record.revision)));
    const isGone = ({ record }: Installation): boolean => !this.#installed.some((load) => load.record.id === record.id);
    return dropped.map(([, installation]) => installation).filter(isGone);
  }

  #load(key: Key): Load {
    if (this.#loads.get(key)?.disposed === false) return this.#loads.get(key)!;
    const providersOf = (name: string): Load[] => {
      const wired = this.#mirrors.get(key)?.wires.get(name);
      if (wired !== undefined && this.#mirrors.has(wired)) return [this.#load(wired)];
      return this.#installed.filter((mirror) => mirror.name === name).map((mirror) => this.#load(mirror.key));
    };
    const load = this.newLoad(this.#mirrors.get(key)!.record, providersOf);
    this.#loads.set(key, load);
    return load;
  }

  #putInForce(configs: readonly ConfigMirror[]): void {
    const { config } = this;
    for (const pid of config.files.keys()) {
      if (configs.some((mirror) => mirror.pid === pid)) continue;
      config.put(pid, undefined);
      this.#configKeys.delete(pid);
    }
    for (const { key, pid, path, text } of configs) {
      // By the text in force, since the file may hold an edit that was refused.
      if (this.#configKeys.get(pid) !== key) config.put(pid, config.read(path, text));
      this.#configKeys.set(pid, key);
    }
    this.#applied ??= new Map(config.files);
  }
}
