import type {
  Config,
  ConfigDescription,
  ConfigReader,
  FactoryInstance,
  Logger,
  Options,
  Scope,
  ServiceReference,
} from "../api/index.ts";
import { karafPidsFor } from "../karaf/settings.ts";
import { asProblem } from "../loader/stacks.ts";
import { servicesFor, type Registry, type ServiceOwner } from "../services/registry.ts";
import type { SecretFiles } from "./secret-files.ts";
import type { ConfigStore } from "./store.ts";

/** Applies edits to a running bundle without restarting it. */
export interface ConfigWatcher {
  readonly bundleId: number;
  readonly description: ConfigDescription | undefined;
  readonly factory: boolean;
  covers(pid: string): boolean;
  /** Throws if the values in force do not fit the description. */
  check(pid: string): void;
  /** The services that go when this PID's values are applied. */
  servicesOf(pid: string): Iterable<ServiceReference>;
  apply(pid: string): Promise<unknown>;
}

/** What one installation has asked of the configuration. */
export class ConfigUse {
  /** Values that were read once, by PID: an edit restarts the bundle. */
  readonly read = new Map<string, ConfigDescription | undefined>();
  /** PIDs that were watched: an edit gives a failed start another try. */
  readonly watched = new Set<string>();
  /** The PIDs of the factories that it runs. */
  readonly factories = new Set<string>();
  /** Secrets that it read itself, not through a `.cfg`. */
  readonly secretFiles: SecretFiles = new Map();

  pids(): string[] {
    return [...this.read.keys(), ...this.watched];
  }

  uses(pid: string): boolean {
    return this.pids().includes(pid) || [...this.factories].some((factory) => pid.startsWith(`${factory}-`));
  }
}

export interface ConfigUser extends ServiceOwner {
  readonly log: Logger;
  readonly use: ConfigUse;
}

const split = (subject: ConfigDescription | string): [string, ConfigDescription | undefined] =>
  typeof subject === "string" ? [subject, undefined] : [subject.pid, subject];

export function configReader(store: ConfigStore, use: ConfigUse): ConfigReader {
  return {
    get: ((subject: ConfigDescription | string) => {
      const [pid, description] = split(subject);
      use.read.set(pid, description);
      for (const karafPid of karafPidsFor(pid)) use.read.set(karafPid, undefined);
      return store.values(subject);
    }) as ConfigReader["get"],
    expand: (template, variables) => store.expand(template, variables, use.secretFiles),
    hide: (secret) => store.masker.remember(secret),
  };
}

export class ConfigWatchers {
  readonly all = new Set<ConfigWatcher>();

  constructor(
    readonly store: ConfigStore,
    readonly registry: Registry,
  ) {}

  of(pid: string): ConfigWatcher[] {
    return [...this.all].filter((watcher) => watcher.covers(pid));
  }

  /** The services that factories' instances have registered, each with its PID. */
  instanceServices(): Map<ServiceReference, string> {
    const servicesOf = (pid: string): ServiceReference[] =>
      this.of(pid).flatMap((watcher) => [...watcher.servicesOf(pid)]);
    return new Map(this.store.pids().flatMap((pid) => servicesOf(pid).map((service) => [service, pid] as const)));
  }

  configFor(user: ConfigUser): Config {
    return {
      ...configReader(this.store, user.use),
      watch: ((subject: ConfigDescription | string, apply: (values: unknown) => unknown) =>
        this.#watch(user, subject, apply)) as Config["watch"],
      factory: (description, create) => this.#factory(user, description, create),
    };
  }

  #add(scope: Scope, watcher: ConfigWatcher): void {
    this.all.add(watcher);
    scope.own("a configuration watcher", () => this.all.delete(watcher));
  }

  async #watch(
    user: ConfigUser,
    subject: ConfigDescription | string,
    listener: (values: unknown) => unknown,
  ): Promise<void> {
    const [pid, description] = split(subject);
    const apply = async (): Promise<unknown> => listener(this.store.values(subject));
    const pids = [pid, ...karafPidsFor(pid)];
    for (const watched of pids) user.use.watched.add(watched);
    this.#add(user.scope, {
      bundleId: user.bundleId,
      description,
      factory: false,
      apply,
      covers: (other) => pids.includes(other),
      check: () => this.store.values(subject),
      servicesOf: () => [],
    });
    await apply();
  }

  async #factory<O extends Options>(
    user: ConfigUser,
    description: ConfigDescription<O>,
    create: (instance: FactoryInstance<O>) => unknown,
  ): Promise<void> {
    const prefix = `${description.pid}-`;
    user.use.factories.add(description.pid);
    const instances = new Map<string, { scope: Scope; registered: Set<ServiceReference> }>();
    const exists = (pid: string): boolean => this.store.pids().includes(pid);
    const watcher: ConfigWatcher = {
      bundleId: user.bundleId,
      description,
      factory: true,
      covers: (pid) => pid.startsWith(prefix),
      check: (pid) => exists(pid) && this.store.typed(description, pid),
      servicesOf: (pid) => instances.get(pid)?.registered ?? [],
      apply: async (pid) => {
        await instances.get(pid)?.scope.close().catch(user.onError);
        instances.delete(pid);
        if (!exists(pid)) return;
        const instance = { scope: user.scope.child(pid), registered: new Set<ServiceReference>() };
        instances.set(pid, instance);
        try {
          const services = servicesFor(this.registry, { ...user, ...instance });
          await create({
            name: pid.slice(prefix.length),
            values: this.store.typed(description, pid),
            scope: instance.scope,
            services,
          });
        } catch (error) {
          await instance.scope.close().catch(user.onError);
          throw error;
        }
      },
    };
    this.#add(user.scope, watcher);
    // One bad file must not keep the other instances from running.
    for (const pid of this.store.pids().filter(watcher.covers)) {
      await watcher.apply(pid).catch((error: unknown) => {
        const problem = asProblem(error, "CONFIG_INVALID", `${pid}.cfg was refused`);
        const file = this.store.files.get(pid);
        if (file) this.store.refused.set(pid, { ...file, problem });
        user.log.error(problem);
      });
    }
  }
}
