import type { Journal, Store } from "caravanserai/journal";

let journal: Journal | undefined;
let store: Store | undefined;

/** One store for all routes, so that their writes share flushes and keep their order. It is opened on first use. */
export function routeStore(): Store {
  return (store ??= journal!.open("routes"));
}

/** Returns the function that closes the store. */
export function useJournal(service: Journal): () => Promise<void> {
  journal = service;
  return async () => {
    const open = store;
    journal = store = undefined;
    await open?.close();
  };
}
