export type Exports = Readonly<Record<string, unknown>>;

const namespaces = new WeakSet<object>();

export function markNamespace<T extends object>(exports: T): T {
  namespaces.add(exports);
  return exports;
}

export function isNamespace(value: unknown): boolean {
  return (
    namespaces.has(value as object) ||
    (value as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag] === "Module"
  );
}

/** What `import()` gives for a module's exports. */
export function asNamespace(exports: unknown): Exports {
  return isNamespace(exports) ? (exports as Exports) : markNamespace({ ...(exports as object), default: exports });
}

/** The compiled form of `import()` takes the result of a plain call, and waits for it if it has a `then`. */
export function later(load: () => Promise<unknown>): unknown {
  return markNamespace({
    // oxlint-disable-next-line unicorn/no-thenable
    then: (resolve: (value: Exports) => void, reject: (error: unknown) => void) =>
      load().then(asNamespace).then(resolve, reject),
  });
}
