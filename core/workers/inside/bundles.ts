// Takes a worker's bundles through the steps of a change, as the main process asks for each.
import { setMaxListeners } from "node:events";
import { Problem, type ServiceReference } from "../../api/index.ts";
import { Activation } from "../../lifecycle/activation.ts";
import { Bundle } from "../../lifecycle/bundle.ts";
import { bundleContext } from "../../lifecycle/context.ts";
import { awaitedBy } from "../../lifecycle/drain.ts";
import type { Installation } from "../../lifecycle/installation.ts";
import { blocking, isPrepared, prepare, unmetByParts } from "../../lifecycle/prepare.ts";
import type { Stopper } from "../../lifecycle/stopper.ts";
import { asProblem } from "../../loader/stacks.ts";
import { candidatesFor, detailsOf } from "../../services/needs.ts";
import { nameOf } from "../../services/registry.ts";
import { copyConfigUse, copyProblem } from "../mirrors.ts";
import type { BundleReport, InstallationMirror, Key, Lookup, Preparation, Start } from "../protocol.ts";
import { mirrorCommands } from "./commands.ts";
import type { WorkerRuntime } from "./runtime.ts";

export class WorkerBundles {
  readonly #runtime: WorkerRuntime;
  readonly #stopper: Stopper;
  /** One for each drain, for as long as somebody holds its signal. */
  readonly #deadlines = new Map<Key, WeakRef<AbortSignal>>();
  readonly #aborters = new WeakMap<AbortSignal, AbortController>();

  constructor(runtime: WorkerRuntime, stopper: Stopper) {
    this.#runtime = runtime;
    this.#stopper = stopper;
  }

  async prepare(mirror: InstallationMirror, anew: boolean): Promise<Preparation> {
    const runtime = this.#runtime;
    const installation = runtime.installationOf(mirror);
    const { load, record } = installation;
    // The revision that still runs, here or in another process, may hold the port.
    if (!load.evaluated && !record.shipped && load.resources) load.resources.postponed = [];
    const [found, lookups] = await this.#recordingLookups(async () =>
      anew || !isPrepared(runtime, installation) ? prepare(runtime, installation, "change") : [],
    );
    const parts = installation.prepared?.parts ?? [];
    const problems = installation.prepared ? unmetByParts(runtime, installation) : blocking(found);
    return {
      problems: problems.map(copyProblem),
      isLibrary: parts.length === 0,
      serves: parts.flatMap(({ serves = [] }) => serves),
      calls: parts.flatMap(({ calls = [] }) => calls),
      requires: parts.flatMap(({ requires = [] }) => requires),
      config: copyConfigUse(installation.config),
      needs: problems.some(({ code }) => code === "SERVICE_INVALID") ? [] : this.#needsOf(installation),
      lookups,
    };
  }

  async start(key: Key, provisional: boolean): Promise<Start> {
    const runtime = this.#runtime;
    const installation = runtime.installations.get(key)!;
    const { id } = installation.record;
    const activation = new Activation(runtime, installation, installation.prepared!, provisional);
    const [problem, lookups] = await this.#recordingLookups(() => this.#activate(activation));
    const offered = runtime.registry.references().filter(({ bundleId }) => bundleId === id);
    const useOf = ({ names, bundleId }: ServiceReference, filter?: string): Start["uses"] =>
      bundleId === id ? [] : [{ name: names[0], filter, bundleId }];
    return {
      problem: problem && copyProblem(problem),
      config: copyConfigUse(installation.config),
      uses: [
        ...activation.bindings.flatMap(({ need, reference }) => (reference ? useOf(reference, need.filter) : [])),
        ...activation.prepared.makers.flatMap((maker) => useOf(maker)),
      ],
      offers: [...new Set(offered.flatMap(({ names }) => names))],
      commands: installation.record.shipped ? [] : mirrorCommands(offered),
      lookups,
    };
  }

  async commit(id: number): Promise<void> {
    await this.#runtime.bundles.get(id)?.activation?.commit();
  }

  async runHooks(id: number, kind: "pause" | "drain" | "resume", deadline: Key): Promise<void> {
    const activation = this.#runtime.bundles.get(id)?.activation;
    await activation?.run(kind, kind === "resume" ? undefined : this.#deadline(deadline));
  }

  passDeadline(key: Key): void {
    this.#aborters.get(this.#deadline(key))!.abort();
  }

  async close(id: number): Promise<string | undefined> {
    const runtime = this.#runtime;
    const bundle = runtime.bundles.get(id);
    if (!bundle?.running) return undefined;
    bundle.beginStopping();
    runtime.announce("stopping", bundle);
    const leak = await this.#deactivate(bundle);
    runtime.announce("stopped", bundle);
    return leak;
  }

  describe(): BundleReport[] {
    return this.#runtime.bundles.all().flatMap(({ id, activation, installation }) => {
      if (!activation) return [];
      const wires = [...installation.load.wiring.wires.values()];
      const dynamicImports = wires
        .filter(({ kind, provider }) => kind === "dynamic" && provider)
        .map(({ name }) => name);
      const waitsFor = activation.paused ? awaitedBy(activation).join(", ") : "";
      return [{ id, conditions: activation.conditions, waitsFor: waitsFor || undefined, dynamicImports }];
    });
  }

  /** Returns what kept it from starting. */
  async #activate(activation: Activation): Promise<Problem | undefined> {
    const runtime = this.#runtime;
    const { installation } = activation;
    const bundle = new Bundle(installation);
    if (runtime.bundles.get(bundle.id))
      return new Problem("START_FAILED", { message: `The earlier run of ${installation.title} has not ended yet.` });
    runtime.bundles.add(bundle);
    bundle.beginPreparing();
    const starting = Promise.resolve().then(() => activation.start(bundleContext(runtime, activation)));
    bundle.beginStarting(activation, starting);
    try {
      await starting;
    } catch (error) {
      const problem = asProblem(error, "START_FAILED", `${installation.title} failed to start`);
      await this.#deactivate(bundle);
      return problem;
    }
    bundle.activate();
    runtime.announce("started", bundle);
    return undefined;
  }

  async #deactivate(bundle: Bundle): Promise<string | undefined> {
    const leak = await this.#stopper.close(bundle);
    bundle.stopped();
    this.#runtime.bundles.remove(bundle);
    return leak;
  }

  #needsOf({ prepared }: Installation): Preparation["needs"] {
    const needs = prepared?.parts.flatMap((part) => detailsOf(part.needs)) ?? [];
    return needs.map(([, need]) => ({
      name: nameOf(need.service),
      filter: need.filter,
      unmet: !need.optional && candidatesFor(this.#runtime.registry, need).length === 0,
    }));
  }

  /** The main process may have what was looked for here in vain. */
  async #recordingLookups<T>(step: () => Promise<T>): Promise<[T, Lookup[]]> {
    const { lookupListeners } = this.#runtime.registry;
    const lookups = new Map<string, Lookup>();
    const record = (name: string | undefined, filter: string | undefined): void => {
      if ((name ?? filter) !== undefined) lookups.set(`${name} ${filter}`, { name, filter });
    };
    lookupListeners.add(record);
    try {
      return [await step(), [...lookups.values()]];
    } finally {
      lookupListeners.delete(record);
    }
  }

  #deadline(key: Key): AbortSignal {
    const known = this.#deadlines.get(key)?.deref();
    if (known) return known;
    const aborter = new AbortController();
    for (const [old, signal] of this.#deadlines) if (!signal.deref()) this.#deadlines.delete(old);
    setMaxListeners(0, aborter.signal);
    this.#deadlines.set(key, new WeakRef(aborter.signal));
    this.#aborters.set(aborter.signal, aborter);
    return aborter.signal;
  }
}
