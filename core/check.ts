import { resolve } from "node:path";
import { Problem } from "./api/index.ts";
import { DEFAULT_START_LEVEL } from "./bundles/admin.ts";
import { pidOf } from "./config/store.ts";
import { Scanner, type Found } from "./deploy/scanner.ts";
import { fetchRepositories } from "./features/repositories.ts";
import { offersOf, solve } from "./features/solver.ts";
import type { Features } from "./features/features.ts";
import type { CheckedFile } from "./kernel-api.ts";
import { Bundle, type Slot } from "./lifecycle/bundle.ts";
import { prepare } from "./lifecycle/prepare.ts";
import type { Runtime } from "./lifecycle/runtime.ts";
import { asProblem } from "./loader/stacks.ts";

/** Prepares the files as one set, and starts none. Meant for a throwaway home. */
export function checkFiles(features: Features, paths: readonly string[]): Promise<CheckedFile[]> {
  const { runtime } = features;
  const { ready } = new Scanner(runtime).scan(0, paths.map((path) => resolve(path)));
  const problems = new Map(ready.map(({ path, problem }): [string, Problem[]] => [path, problem ? [problem] : []]));
  const stopped = new Set(ready.filter(({ problem }) => problem));
  /** A file whose step throws takes no part in the later ones. */
  const each = async (kind: Found["kind"], step: (found: Found) => unknown): Promise<void> => {
    for (const found of ready.filter((candidate) => candidate.kind === kind && !stopped.has(candidate))) {
      try {
        await step(found);
      } catch (error) {
        stopped.add(found);
        problems.get(found.path)!.push(asProblem(error, "CHANGE_FAILED", "It cannot be checked"));
      }
    }
  };
  const slots = new Map<string, Slot>();
  return runtime.revisions.hold(() => runtime.queue.run(async () => {
    await each("config", ({ path }) => {
      const file = runtime.config.read(path);
      runtime.config.put(pidOf(path), file);
      if (file?.problem) throw file.problem;
    });
    await each("bundle", async (found) => slots.set(found.path, await enter(runtime, found)));
    await each("bundle", async ({ path }) => problems.get(path)!.push(...(await prepare(runtime, slots.get(path)!, true))));
    await each("bundle", ({ path }) => problems.get(path)!.push(...(slots.get(path)!.prepared?.parts.flatMap((part) => part.crossCheck?.() ?? []) ?? [])));
    await each("config", ({ path }) => runtime.configWatchers.of(pidOf(path)).forEach((watcher) => watcher.check(pidOf(path))));
    const descriptors = new Map<string, Awaited<ReturnType<typeof fetchRepositories>>>();
    await each("descriptor", async ({ path, location }) => descriptors.set(path, await fetchRepositories(runtime, location, "user")));
    const offers = [...features.offers(), ...offersOf([...descriptors.values()].flat())];
    await each("descriptor", ({ path }) => solve(offers, descriptors.get(path)![0]!.features.map(({ name, version }) => ({ name, range: version }))));
    return paths.map((file) => ({ file, problems: problems.get(resolve(file)) ?? [new Problem("LOCATION_UNREADABLE", { at: { file }, message: "It is empty." })] }));
  }));
}

/** Installed but not started, so that the others can import it. Files of one name may stand side by side here. */
async function enter(runtime: Runtime, { artifact, id, location }: Found): Promise<Slot> {
  await runtime.revisions.store(artifact!, id, location);
  const slot = runtime.slotFor({ id: runtime.nextId++, location, revision: id, origin: "manual", level: DEFAULT_START_LEVEL, started: false, dataName: id });
  runtime.bundles.set(slot.record.id, new Bundle(slot.record.id, slot));
  return slot;
}
