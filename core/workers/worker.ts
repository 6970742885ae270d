// What runs in one worker. Each bundle there follows an activation of the main process, through that one's hooks.
import { isUnmet, type Problem } from "../api/index.ts";
import { Mutex } from "../internal/index.ts";
import type { Activation } from "../lifecycle/activation.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { summarise } from "../lifecycle/change.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { CopyRules } from "./copies.ts";
import type { MainCrossing } from "./crossing.ts";
import { WorkerLink } from "./link.ts";
import { addConfigUse, keyOf, mirrorInstallation, problemFrom } from "./mirrors.ts";
import type { Key, Preparation, ProblemCopy, Start } from "./protocol.ts";
import { Reports } from "./reports.ts";
import { signatureOf, type GroupSettings } from "./settings.ts";

export interface WorkerEnvironment {
  readonly runtime: Runtime;
  readonly crossing: MainCrossing;
  readonly copies: CopyRules;
  restart(bundle: Bundle): void;
  noteLeak(leak: string): void;
}

/** A group's workers ask at once. The second must not find a feature installed that has yet to start. */
const providing = new WeakMap<Installation, Mutex>();

export class Worker {
  readonly link: WorkerLink;
  readonly reports: Reports;
  /** By bundle id: those that have started here. */
  readonly running = new Map<number, Activation>();
  readonly #environment: WorkerEnvironment;
  readonly #group: GroupSettings;
  /** Those that were sent, whatever came of it. */
  readonly #sent = new WeakSet<Activation>();
  readonly #installations = new Map<Key, WeakRef<Installation>>();
  readonly #releases = new Set<() => Promise<void>>();

  constructor(environment: WorkerEnvironment, group: GroupSettings, index: number) {
    const { runtime, crossing } = environment;
    this.#environment = environment;
    this.#group = group;
    this.link = new WorkerLink(runtime, crossing, group, index, {
      provide: (key, capabilities) => this.#provide(key, capabilities),
      crashed: (id, problem) => this.#crashed(id, problem),
      servicesChanged: (stale) => this.#servicesChanged(stale),
    });
    this.reports = new Reports(runtime, this.link, group, this.running);
    void this.link.process.ended.then(async () => {
      this.reports.close();
      for (const release of this.#releases) await release();
    });
  }

  has(activation: Activation): boolean {
    return this.#sent.has(activation);
  }

  /** Prepares it, and again for as long as it turns out to want services of bundles that are not here yet. */
  async prepare(installation: Installation, anew: boolean): Promise<Preparation> {
    const { copies } = this.#environment;
    this.#remember(installation);
    for (let isFirst = true; ; isFirst = false) {
      this.link.catchUp();
      const again = isFirst ? anew : !installation.record.shipped;
      const preparation = await this.link.call("prepare", mirrorInstallation(installation), again);
      // What a shipped bundle merely looks for, it does without.
      const wanted = installation.record.shipped ? { ...preparation, lookups: [] } : preparation;
      if (!(await this.#copy(copies.ofServices(wanted)))) return preparation;
    }
  }

  /** Rejects with the reason if it cannot start. */
  async start(activation: Activation): Promise<Start> {
    const { installation } = activation;
    this.#sent.add(activation);
    const preparation = await this.prepare(installation, false);
    if (preparation.problems.length > 0) throw summarise(this.problemsOf(installation, preparation));
    const { provisional } = activation;
    const start = await this.link.call("start", keyOf(installation), provisional);
    addConfigUse(installation.config, start.config);
    if (start.problem) throw problemFrom(start.problem);
    this.#follow(activation);
    if (provisional) await activation.onCommit(() => this.link.tell("commit", installation.record.id));
    if (!installation.record.shipped) await this.#copy(this.#environment.copies.ofServices({ ...start, needs: [] }));
    return start;
  }

  problemsOf(installation: Installation, preparation: Preparation): Problem[] {
    const problems = preparation.problems.map(problemFrom);
    if (!problems.some(isUnmet) || installation.record.shipped) return problems;
    const refusal = this.#environment.copies.cannotCross(installation, this.#group.name, preparation);
    return refusal ? [refusal] : problems;
  }

  /** Starts the copies that every worker has, as soon as what they act on is here. */
  async copyCommon(): Promise<void> {
    await this.#copy(this.#environment.copies.everywhere());
  }

  /** Returns whether any has started. */
  async #copy(bundles: readonly Bundle[]): Promise<boolean> {
    let any = false;
    for (const { activation, installation, running } of bundles) {
      if (!running || this.has(activation!) || this.#belongsHere(installation)) continue;
      try {
        await this.start(activation!);
        any = true;
      } catch (error) {
        // A shipped bundle that waits, such as the broker's connectors, has no part to play in a worker.
        if (!isUnmet(error)) throw error;
      }
    }
    return any;
  }

  /** It is about to move here itself. */
  #belongsHere({ record, revision }: Installation): boolean {
    const { placement } = this.#environment.runtime;
    return !record.shipped && signatureOf(placement.groupOf(revision)) === signatureOf(this.#group);
  }

  #follow(activation: Activation): void {
    const { id } = activation.installation.record;
    const removals = (["pause", "drain", "resume"] as const).map((kind) => {
      const hooks = activation.hooks[kind];
      const hook = (deadline: AbortSignal): Promise<void> => this.#runHooks(id, kind, deadline);
      hooks.push(hook);
      return () => hooks.splice(hooks.indexOf(hook), 1);
    });
    this.running.set(id, activation);
    const release = activation.scope.own(`its part in the worker ${this.link.name}`, async () => {
      this.#releases.delete(release);
      this.running.delete(id);
      this.reports.forget(activation);
      for (const remove of removals) remove();
      this.link.catchUp();
      const leak = await this.link.tell("close", id);
      if (leak !== undefined && !activation.crashed) this.#environment.noteLeak(leak);
    });
    this.#releases.add(release);
  }

  async #runHooks(id: number, kind: "pause" | "drain" | "resume", deadline: AbortSignal): Promise<void> {
    const key = keyOf(deadline);
    const pass = (): void => {
      // A blocked worker cannot abandon its work, and the rest of the change would wait for it too.
      if (this.reports.blockedMs > 0) this.link.process.kill("it was blocked when the time for its drain was up");
      else void this.link.tell("passDeadline", key);
    };
    this.link.catchUp();
    const hooks = this.link.tell("runHooks", id, kind, key);
    if (deadline.aborted) pass();
    deadline.addEventListener("abort", pass);
    await hooks.finally(() => deadline.removeEventListener("abort", pass));
  }

  #remember(installation: Installation): void {
    for (const [key, known] of this.#installations) if (!known.deref()) this.#installations.delete(key);
    this.#installations.set(keyOf(installation), new WeakRef(installation));
  }

  async #provide(key: Key, capabilities: readonly string[]): Promise<string[]> {
    const { runtime, copies } = this.#environment;
    const installation = this.#installations.get(key)!.deref()!;
    const turns = providing.get(installation) ?? new Mutex();
    providing.set(installation, turns);
    const missing = await turns.run(() => runtime.host.provide(installation, capabilities));
    this.link.catchUp();
    await this.#copy(copies.ofFeatures(installation));
    return missing;
  }

  #crashed(id: number, problem: ProblemCopy): void {
    const { host, bundles, log } = this.#environment.runtime;
    const load = bundles.get(id)?.installation.load;
    if (load) host.crash(load, problemFrom(problem));
    else log.error(problemFrom(problem));
  }

  #servicesChanged(stale: readonly number[]): void {
    const { bundles, host } = this.#environment.runtime;
    for (const bundle of stale.flatMap((id) => bundles.get(id) ?? [])) this.#environment.restart(bundle);
    bundles.wake();
    host.inBackground();
  }
}
