/** A service name that carries the service's type. Keys compare by name. */
export interface ServiceKey<T> {
  readonly name: string;
  /** Never set: it only carries the type. */
  readonly type?: T;
  /** For a service that no worker has: what to use there instead. `serai check` refuses a need of it in a worker. */
  readonly insteadInWorkers?: string;
}

export function serviceKey<T>(name: string): ServiceKey<T> {
  return { name };
}

export type ServiceName<T = unknown> = ServiceKey<T> | string;
export type ServiceProperties = Readonly<Record<string, unknown>>;

export interface ServiceReference<T = unknown> {
  readonly id: number;
  readonly names: readonly string[];
  readonly service: T;
  /** With `service.id` and `objectClass`. The highest whole `service.ranking` is best, then the lowest id. */
  readonly properties: ServiceProperties;
  readonly bundleId: number;
}

export interface ServiceRegistration<T = unknown> {
  readonly reference: ServiceReference<T>;
  setProperties(properties: ServiceProperties): void;
  unregister(): void;
}

export interface ServiceEvent<T = unknown> {
  readonly type: "registered" | "modified" | "modified-endmatch" | "unregistering";
  readonly reference: ServiceReference<T>;
}

export interface ServiceTracker<T> {
  readonly filter?: string;
  added?(service: T, reference: ServiceReference<T>): void;
  modified?(service: T, reference: ServiceReference<T>): void;
  removed?(service: T, reference: ServiceReference<T>): void;
}

/** The registry as one bundle sees it. Registrations, listeners and trackers end when the bundle stops. */
export interface Services {
  register<T>(
    name: ServiceName<T> | readonly ServiceName<T>[],
    service: T,
    properties?: ServiceProperties,
  ): ServiceRegistration<T>;
  /** The best match now. To depend on a service, use `needs`. Filters are LDAP filters such as `(lang=en)`. */
  get<T>(name: ServiceName<T>, filter?: string): T | undefined;
  /** Best first. Without a name, every service. */
  references<T>(name?: ServiceName<T>, filter?: string): ServiceReference<T>[];
  /** Tells of present and future matches, synchronously. Returns a function that ends it. */
  track<T>(name: ServiceName<T>, tracker: ServiceTracker<T>): () => void;
  /** Tells of future events only. */
  listen<T>(name: ServiceName<T> | undefined, listener: (event: ServiceEvent<T>) => void, filter?: string): () => void;
}

export interface NeedDetails<T = unknown> {
  readonly service: ServiceName<T>;
  readonly filter?: string;
  /** Start without it too. A single optional service restarts the bundle when it comes or goes. */
  readonly optional?: boolean;
  /** An array, best first, that the container keeps current. At least one unless `optional`. */
  readonly many?: boolean;
  /** Added to the reason while the bundle waits. */
  readonly hint?: string;
}

export type Need<T = unknown> = ServiceName<T> | NeedDetails<T>;
export type Needs = Readonly<Record<string, Need>>;

type ServiceOf<N> = N extends { service: ServiceName<infer T> } ? T : N extends ServiceKey<infer T> ? T : unknown;

/** The second parameter of `start`: `Bound<typeof needs>`. Declare `needs` with `as const`. */
export type Bound<N extends Needs> = {
  readonly [K in keyof N]: N[K] extends { many: true }
    ? readonly ServiceOf<N[K]>[]
    : N[K] extends { optional: true }
      ? ServiceOf<N[K]> | undefined
      : ServiceOf<N[K]>;
};
