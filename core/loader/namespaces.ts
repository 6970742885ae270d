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
  if (isNamespace(exports)) return exports as Exports;
  const namespace = { default: exports };
  // A getter may load an optional package, so none is called before it is asked for.
  for (const name of Object.keys(Object(exports) as object)) {
    if (name === "default") continue;
    Object.defineProperty(namespace, name, { get: () => (exports as Exports)[name], enumerable: true });
  }
  return markNamespace(namespace);
}

/** The compiled form of `import()` takes the result of a plain call, and waits for it if it has a `then`. */
export function later(load: () => Promise<unknown>): unknown {
  return markNamespace({
    // oxlint-disable-next-line unicorn/no-thenable
    then: (resolve: (value: Exports) => void, reject: (error: unknown) => void) =>
      load().then(asNamespace).then(resolve, reject),
  });
}
