// esbuild wraps each module in an initialiser. Above a top-level `await`, modules that import each other would wait for
// each other for ever.
type Initialiser = () => unknown;

/** Sends each wait for an import through `__host.initialise`, and keeps the lines as they are. */
export function withCycleSafeWaits(code: string): string {
  let importer = "";
  return code.replaceAll(
    /^var (init_[\w$]+) = __esm\(|^ {4}await (init_[\w$]+)\(\);$/gm,
    (line, declared?: string, imported?: string) => {
      importer = declared ?? importer;
      return imported ? `    await __host.initialise(${importer}, ${imported});` : line;
    },
  );
}

/** As in Node, a module does not wait for one that is waiting for it. */
export function cycleSafeInitialiser(): (importer: Initialiser, imported: Initialiser) => Promise<void> {
  const waitsFor = new Map<Initialiser, Initialiser>();
  return async (importer, imported) => {
    for (let step: Initialiser | undefined = imported; step; step = waitsFor.get(step)) if (step === importer) return;
    waitsFor.set(importer, imported);
    try {
      await imported();
    } finally {
      waitsFor.delete(importer);
    }
  };
}
