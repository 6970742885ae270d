// Stands in the main process for a bundle that runs in workers. To a change it is a part like any other, so releases,
// drains and rollbacks need no rules of their own for workers.
import { Command, isUnmet, Problem, Unmet, type BundleContext, type PreparedPart } from "../api/index.ts";
import type { Activation } from "../lifecycle/activation.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { PlacedPreparation } from "../lifecycle/runtime.ts";
import { hintForPlaced, isPlacedService, PLACED_SERVICE } from "../services/needs.ts";
import { proxyCommand } from "./commands.ts";
import type { Group } from "./group.ts";
import { addConfigUse } from "./mirrors.ts";
import type { Preparation, Start } from "./protocol.ts";
import { signatureOf } from "./settings.ts";
import type { Worker, WorkerEnvironment } from "./worker.ts";

export class PlacedPart implements PreparedPart {
  serves: readonly string[] = [];
  calls: readonly string[] = [];
  requires: readonly string[] = [];
  readonly group: Group;
  readonly #environment: WorkerEnvironment;
  readonly #installation: Installation;

  constructor(environment: WorkerEnvironment, group: Group, installation: Installation) {
    this.#environment = environment;
    this.group = group;
    this.#installation = installation;
  }

  async prepare(): Promise<PlacedPreparation> {
    const installation = this.#installation;
    this.#refuseToLeaveUsersBehind();
    const prepared = await this.group.inEach(installation.revision.id, (each) => this.#prepareIn(each));
    const failed = prepared.find(([, { problems }]) => problems.length > 0);
    const [worker, preparation] = failed ?? prepared[0]!;
    const providers = [...preparation.needs, ...preparation.lookups].map((lookup) =>
      this.#environment.copies.providersOf(lookup),
    );
    ({ serves: this.serves, calls: this.calls, requires: this.requires } = preparation);
    addConfigUse(installation.config, preparation.config);
    for (const [only, other] of providers) if (only && !other) installation.consulted.add(only.id);
    if (!failed) return { parts: preparation.isLibrary ? [] : [this], problems: [] };
    // What it lacks comes with the same change. Its start will tell.
    const onlyWaits = preparation.problems.every(({ unmet }) => unmet);
    if (onlyWaits && providers.flat().some((provider) => this.#belongsHere(provider)))
      return { parts: [this], problems: [] };
    const problems = worker.problemsOf(installation, preparation);
    return { parts: [], problems: problems.map((problem) => this.#withHint(problem, preparation)) };
  }

  async start(ctx: BundleContext): Promise<void> {
    const { runtime } = this.#environment;
    const { group } = this;
    const activation = runtime.bundles.get(ctx.bundle.id)!.activation!;
    const started = await group.inEach(this.#installation.revision.id, (worker) => worker.start(activation));
    const [, start] = started[0]!;
    const isolation = runtime.suspects.reasonToIsolate(this.#installation.revision.id);
    group.members.add(activation);
    ctx.onStop(() => group.members.delete(activation));
    ctx.onResume(() => group.fillLater());
    // A worker that has ended since the start began knows nothing of this bundle.
    if (started.some(([{ link }]) => link.hasEnded)) group.fillLater();
    activation.drainReporters.push(
      () => group.workers.flatMap(({ reports }) => reports.waitsFor(ctx.bundle.id) ?? [])[0],
    );
    this.#bindToProviders(activation, start);
    ctx.services.register(PLACED_SERVICE, {}, { group: group.settings.name, services: start.offers });
    for (const mirror of start.commands) ctx.services.register(Command, proxyCommand(group, ctx.bundle.id, mirror));
    if (isolation) ctx.setCondition("isolated", `${isolation} It runs in a worker until it is changed.`, "note");
  }

  async #prepareIn(worker: Worker): Promise<Preparation> {
    await worker.copyCommon();
    return worker.prepare(this.#installation, true);
  }

  /** The main process then stops it before whatever it uses in the worker. */
  #bindToProviders({ bindings }: Activation, { uses }: Start): void {
    const { registry } = this.#environment.runtime;
    for (const { name, filter, bundleId } of uses) {
      const candidates = [...registry.references(name, filter), ...registry.references(PLACED_SERVICE)];
      const reference = candidates.find((candidate) => candidate.bundleId === bundleId);
      if (reference) bindings.push({ need: { service: reference.names[0]! }, reference });
    }
  }

  #belongsHere({ record, installation }: Bundle): boolean {
    const group = record.shipped ? undefined : this.#environment.runtime.placement.groupOf(installation.revision);
    return signatureOf(group) === signatureOf(this.group.settings);
  }

  #refuseToLeaveUsersBehind(): void {
    const { bundles, registry } = this.#environment.runtime;
    const { record, title } = this.#installation;
    const { name } = this.group.settings;
    const offered = registry.references().filter((service) => service.bundleId === record.id);
    const isLeftBehind = (user: Bundle): boolean => user.id !== record.id && !this.#belongsHere(user);
    const [user] = bundles.usersOf(offered.filter((service) => !isPlacedService(service))).filter(isLeftBehind);
    if (!user) return;
    throw new Problem("WORKER_CANNOT_CROSS", {
      message: `${title} cannot run in the worker group ${name}: ${user.installation.title} uses a service of it, and services do not cross between processes.`,
      hint: `Add ${user.installation.revision.name} to ${name}.bundles in etc/workers.cfg, or let it call a direct-vm: route.`,
    });
  }

  #withHint(problem: Problem, { needs }: Preparation): Problem {
    const lacking = needs.find(({ name, unmet }) => unmet && problem.message.includes(name!));
    const hint =
      lacking && isUnmet(problem) ? hintForPlaced(this.#environment.runtime.registry, lacking.name!) : undefined;
    return hint === undefined ? problem : new Unmet(problem.code, { message: problem.message, hint });
  }
}
