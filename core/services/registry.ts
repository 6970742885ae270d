import { Problem } from "../api/index.ts";
import type {
  Scope,
  ServiceEvent,
  ServiceName,
  ServiceProperties,
  ServiceReference,
  ServiceRegistration,
  Services,
} from "../api/index.ts";
import { parseFilter, propertyOf, type Filter } from "./filter.ts";

interface Listener {
  readonly name: string | undefined;
  readonly filter: Filter | undefined;
  readonly notify: (event: ServiceEvent) => void;
}

type Entry = Omit<ServiceReference, "properties"> & { properties: ServiceProperties; ranking: number };

export const nameOf = (service: ServiceName): string => (typeof service === "string" ? service : service.name);
const bestFirst = (left: Entry, right: Entry): number => right.ranking - left.ranking || left.id - right.id;
const parseOptional = (filter: string | undefined): Filter | undefined =>
  filter === undefined ? undefined : parseFilter(filter);

export class Registry {
  /** Each is told of every look-up. */
  readonly lookupListeners = new Set<(name: string | undefined, filter: string | undefined) => void>();
  readonly #entries = new Set<Entry>();
  readonly #byName = new Map<string, Entry[]>();
  readonly #listeners = new Set<Listener>();
  #nextId = 1;

  has(reference: ServiceReference): boolean {
    return this.#entries.has(reference as Entry);
  }

  references<T>(service?: ServiceName<T>, filter?: string): ServiceReference<T>[] {
    const matches = parseOptional(filter);
    for (const listener of this.lookupListeners) listener(service && nameOf(service), filter);
    const candidates =
      service === undefined ? [...this.#entries].sort(bestFirst) : (this.#byName.get(nameOf(service)) ?? []);
    return candidates.filter(
      ({ properties }) => matches?.(properties) ?? true,
    ) as ServiceReference[] as ServiceReference<T>[];
  }

  listen(service: ServiceName | undefined, notify: Listener["notify"], filter?: string): () => void {
    const listener = { name: service && nameOf(service), filter: parseOptional(filter), notify };
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
    };
  }

  register(
    bundleId: number,
    names: readonly string[],
    service: unknown,
    properties: ServiceProperties,
  ): ServiceRegistration {
    if (names.length === 0 || names.some((name) => typeof name !== "string" || name === "") || service == null) {
      throw new Problem("SERVICE_INVALID", {
        message: "A service needs a name and a value.",
        hint: 'For example: ctx.services.register("example.Greeter", greeter)',
      });
    }
    const entry: Entry = { id: this.#nextId++, names, service, bundleId, properties: {}, ranking: 0 };
    this.#describe(entry, properties);
    this.#entries.add(entry);
    this.#index(entry);
    this.#announce("registered", entry);
    return {
      reference: entry,
      setProperties: (next) => {
        const before = entry.properties;
        this.#describe(entry, next);
        this.#index(entry);
        if (this.has(entry)) this.#announce("modified", entry, before);
      },
      unregister: () => {
        if (!this.#entries.delete(entry)) return;
        this.#index(entry);
        this.#announce("unregistering", entry);
      },
    };
  }

  #describe(entry: Entry, properties: ServiceProperties): void {
    const keys = Object.keys(properties);
    const twin = keys.find(
      (key, index) => keys.findIndex((other) => other.toLowerCase() === key.toLowerCase()) !== index,
    );
    if (twin)
      throw new Problem("SERVICE_INVALID", {
        message: `The service ${entry.names[0]} has two properties named "${twin}"; keys ignore letter case.`,
      });
    const ranking = propertyOf(properties, "service.ranking");
    entry.ranking = Number.isInteger(ranking) ? (ranking as number) : 0;
    entry.properties = Object.freeze({ ...properties, objectClass: entry.names, "service.id": entry.id });
  }

  #index(entry: Entry): void {
    for (const name of entry.names) {
      const others = (this.#byName.get(name) ?? []).filter((other) => other !== entry);
      this.#byName.set(name, this.has(entry) ? [...others, entry].sort(bestFirst) : others);
    }
  }

  #announce(type: ServiceEvent["type"], reference: Entry, before?: ServiceProperties): void {
    for (const listener of [...this.#listeners]) {
      const { name, filter, notify } = listener;
      if ((name !== undefined && !reference.names.includes(name)) || !this.#listeners.has(listener)) continue;
      if (filter?.(reference.properties) ?? true) notify({ type, reference });
      else if (before && filter?.(before)) notify({ type: "modified-endmatch", reference });
    }
  }
}

export interface ServiceOwner {
  readonly bundleId: number;
  readonly scope: Scope;
  /** Receives what a listener throws, which must not reach the bundle that caused the event. */
  readonly onError: (error: unknown) => void;
  readonly registered?: Set<ServiceReference>;
}

/** The registry as one owner sees it. */
export function servicesFor(registry: Registry, { bundleId, scope, onError, registered }: ServiceOwner): Services {
  const services: Services = {
    register<T>(name: ServiceName<T> | readonly ServiceName<T>[], service: T, properties: ServiceProperties = {}) {
      const names = ([name].flat() as ServiceName[]).map(nameOf);
      const registration = registry.register(bundleId, names, service, properties) as ServiceRegistration<T>;
      registered?.add(registration.reference);
      const release = scope.own(`the service ${names[0]}`, () => {
        registered?.delete(registration.reference);
        registration.unregister();
      });
      return {
        ...registration,
        unregister: () => {
          void release();
        },
      };
    },
    get: (name, filter) => registry.references(name, filter)[0]?.service,
    references: (name, filter) => registry.references(name, filter),
    listen<T>(name: ServiceName<T> | undefined, listener: (event: ServiceEvent<T>) => void, filter?: string) {
      const guarded = (event: ServiceEvent): void => {
        try {
          listener(event as ServiceEvent<T>);
        } catch (error) {
          onError(error);
        }
      };
      const release = scope.own("a service listener", registry.listen(name, guarded, filter));
      return () => {
        void release();
      };
    },
    track(name, tracker) {
      const tracked = new Set<ServiceReference>();
      const present = registry.references(name, tracker.filter);
      const see = (reference: (typeof present)[number]): void => {
        if (tracked.has(reference)) return tracker.modified?.(reference.service, reference);
        tracked.add(reference);
        tracker.added?.(reference.service, reference);
      };
      const end = services.listen(
        name,
        ({ type, reference }) => {
          if (type === "registered" || type === "modified") see(reference);
          else if (tracked.delete(reference)) tracker.removed?.(reference.service, reference);
        },
        tracker.filter,
      );
      for (const reference of present) if (registry.has(reference) && !tracked.has(reference)) see(reference);
      return end;
    },
  };
  return services;
}
