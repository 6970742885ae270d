import type { ServiceReference } from "../api/index.ts";
import { providersOf } from "../services/needs.ts";
import { configSubject, type Subject } from "./change.ts";
import type { Installation } from "./installation.ts";
import type { Runtime } from "./runtime.ts";

export type DependencyRuntime = Pick<Runtime, "bundles" | "registry" | "configWatchers">;

/**
 * Which bundle depends on which bundle or configuration: by an import, a service, a deployer, a setting, or an endpoint
 * that it calls. The shipped bundles are left out, since through them everything would be wired to everything.
 */
export class Dependencies {
  readonly #runtime: DependencyRuntime;
  readonly #edges = new Map<Subject, Set<Subject>>();
  readonly #unread = new Set<Subject>();

  constructor(runtime: DependencyRuntime) {
    this.#runtime = runtime;
  }

  /** Adds what holds now. Observing before and after a swap covers both the old revisions and the new. */
  observe(others: Iterable<Installation | undefined> = []): this {
    const installations = [...this.#runtime.bundles.installations(), ...others].filter(
      (installation): installation is Installation => installation?.revision.shipped === false,
    );
    const offered = new Map<string, Subject[]>();
    for (const installation of installations) {
      for (const name of offersOf(installation))
        offered.set(name, [...(offered.get(name) ?? []), installation.record.location]);
    }
    const configured = this.#runtime.configWatchers.instanceServices();
    const providerOf = (service: ServiceReference): string =>
      configured.has(service) ? configSubject(configured.get(service)!) : `id:${service.bundleId}`;
    for (const subject of [...configured.values()].map(configSubject)) offered.set(subject, [subject]);
    for (const installation of installations) {
      const { record, config, prepared } = installation;
      const services = prepared?.parts.flatMap(({ needs }) => providersOf(this.#runtime.registry, needs)) ?? [];
      const wanted = [...usesOf(installation), ...[...services, ...(prepared?.makers ?? [])].map(providerOf)];
      this.add(record.location, config.pids().map(configSubject));
      this.add(
        record.location,
        wanted.flatMap((name) => offered.get(name) ?? []),
      );
      const required = prepared?.parts.flatMap(({ requires = [] }) => requires) ?? [];
      if (required.some((name) => !offered.has(`endpoint:${name}`))) this.add(record.location, this.#unread);
    }
    return this;
  }

  /** It is too broken to say what it offers, so it is taken to offer the endpoints that nobody else does. */
  markUnread(subject: Subject): void {
    this.#unread.add(subject);
  }

  add(subject: Subject, dependencies: Iterable<Subject>): void {
    this.#edges.set(subject, new Set([...(this.#edges.get(subject) ?? []), ...dependencies]));
  }

  /** The subjects themselves, and all that they depend on, directly or not. */
  of(subjects: readonly Subject[]): Set<Subject> {
    const reached = new Set(subjects);
    for (const subject of reached) for (const dependency of this.#edges.get(subject) ?? []) reached.add(dependency);
    return reached;
  }

  dependsOn(users: readonly Subject[], providers: readonly Subject[]): boolean {
    const reached = this.of(users);
    return providers.some((provider) => reached.has(provider));
  }

  /** Whether either side depends on the other. Depending on the same third bundle does not wire two together. */
  wired(left: readonly Subject[], right: readonly Subject[]): boolean {
    return this.dependsOn(left, right) || this.dependsOn(right, left);
  }
}

function offersOf({ record, revision, prepared }: Installation): string[] {
  const served = prepared?.parts.flatMap(({ serves = [] }) => serves) ?? [];
  return [`id:${record.id}`, `import:${revision.name}`, ...served.map((name) => `endpoint:${name}`)];
}

function usesOf({ load, consulted, prepared }: Installation): string[] {
  const called = prepared?.parts.flatMap(({ calls = [] }) => calls) ?? [];
  return [
    ...[...consulted].map((id) => `id:${id}`),
    ...[...load.wiring.wires.keys()].map((name) => `import:${name}`),
    ...called.map((name) => `endpoint:${name}`),
  ];
}
