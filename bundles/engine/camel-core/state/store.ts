import type { DurableMap, Journal, Store } from "caravanserai/journal";
import type { RunningSite } from "../spi/site.ts";

let journal: Journal | undefined;
let store: Store | undefined;

/** One store for all routes and the broker, so that one write can hold both. It is opened on first use. */
export function routeStore(): Store {
  store ??= journal!.shared();
  return store;
}

/** Past this, sources that do not wait for the disk are made to. */
const MOST_UNFLUSHED_BYTES = 8 << 20;

export class RouteStore {
  get congested(): boolean {
    return routeStore().unflushedBytes > MOST_UNFLUSHED_BYTES;
  }

  flushed(): Promise<void> {
    return routeStore().flushed();
  }
}

export interface StepState<T> {
  readonly map: DurableMap<T>;
  /** Resolves once what has been changed is on disk. */
  flushed(): Promise<void>;
}

/** State that belongs to no one step. `format` names the content and its version. */
export function engineState<T>(format: string): StepState<T> {
  return { map: routeStore().map<T>(format), flushed: () => routeStore().flushed() };
}

/** What a step or a source remembers from one revision, and one start, to the next. `format` names the content and its version. */
export function stepState<T>({ ctx, stepId }: RunningSite, format: string): StepState<T> {
  return engineState(`${format} ${ctx.bundle.name}/${stepId}`);
}

/** Returns the function that closes the store. */
export function useJournal(service: Journal): () => Promise<void> {
  journal = service;
  return async () => {
    const open = store;
    journal = undefined;
    store = undefined;
    await open?.close();
  };
}
