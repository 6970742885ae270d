import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isProblem, Problem, type ConfigDescription } from "./api/index.ts";
import { readOptions, splitList } from "./internal/index.ts";
import { normalLocation } from "./bundles/locations.ts";
import { shippedLocations } from "./bundles/revision.ts";
import { StandIns } from "./config/stand-ins.ts";
import { isConfigFile, pidOf } from "./config/store.ts";
import { Scanner, type Found } from "./deploy/scanner.ts";
import { bootReference, type Repository } from "./features/descriptor.ts";
import { filesOf } from "./features/feature-files.ts";
import { fetchRepositories, locationIn, readBytes } from "./features/repositories.ts";
import { offersOf, pick, solve, type Offer } from "./features/solver.ts";
import type { Features } from "./features/features.ts";
import { karafWarnings, withKarafSettings } from "./karaf/merging.ts";
import { KARAF_FILES } from "./karaf/settings.ts";
import type { CheckedFile } from "./kernel-api.ts";
import { DEFAULT_START_LEVEL } from "./home/state.ts";
import { Bundle } from "./lifecycle/bundle.ts";
import type { Installation } from "./lifecycle/installation.ts";
import { prepare } from "./lifecycle/prepare.ts";
import type { Runtime } from "./lifecycle/runtime.ts";
import { asProblem } from "./loader/stacks.ts";
import { featuresConfig } from "./settings.ts";

function isOutdated({ prepared }: Installation): boolean {
  return prepared?.parts.some((part) => part.outdated?.()) ?? false;
}

/** Prepares the files as one set, and starts none. Meant for a throwaway home. */
export function checkFiles(runtime: Runtime, features: Features, paths: readonly string[]): Promise<CheckedFile[]> {
  const { ready } = new Scanner(runtime).scan(
    0,
    paths.map((path) => resolve(path)),
  );
  const problems = new Map(ready.map(({ path, problem }): [string, Problem[]] => [path, problem ? [problem] : []]));
  const standIns = new StandIns();
  runtime.config.standIns = standIns;
  features.fetchesDrivers = false;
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
      problems.get(found.path)!.push(...standIns.takeWarnings());
    }
  };
  const installations = new Map<string, Installation>();
  return runtime.revisions.hold(() =>
    runtime.queue.run(async () => {
      await each("config", ({ path }) => {
        const file = runtime.config.read(path);
        runtime.config.put(pidOf(path), file);
        if (file?.problem) throw file.problem;
      });
      await each("bundle", async (found) => installations.set(found.path, await enter(runtime, found)));
      const ofPreparing = new Map<string, Problem[]>();
      const prepareOne = async (path: string): Promise<void> => {
        const others = problems.get(path)!.filter((problem) => !ofPreparing.get(path)?.includes(problem));
        ofPreparing.set(path, await prepare(runtime, installations.get(path)!, "check"));
        problems.set(path, [...ofPreparing.get(path)!, ...others]);
      };
      await each("bundle", ({ path }) => prepareOne(path));
      // One that reads what a later file defines is prepared again, as it would be before its start.
      await each("bundle", ({ path }) => isOutdated(installations.get(path)!) && prepareOne(path));
      await each("bundle", ({ path }) =>
        problems
          .get(path)!
          .push(...(installations.get(path)!.prepared?.parts.flatMap((part) => part.crossCheck?.() ?? []) ?? [])),
      );
      let descriptions: ConfigDescription[] | undefined;
      await each("config", async ({ path }) => {
        problems.get(path)!.push(...karafWarnings(runtime.config.files, pidOf(path), () => true));
        const pid = ownPidOf(path);
        for (const watcher of runtime.configWatchers.of(pid)) watcher.check(pid);
        if (runtime.configWatchers.of(pid).some(({ bundleId, description }) => bundleId === 0 && description)) return;
        descriptions ??= await everyDescription(runtime);
        for (const description of descriptions) {
          if (description.factory ? pid.startsWith(`${description.pid}-`) : pid === description.pid)
            runtime.config.typed(description, pid);
        }
      });
      const descriptors = new Map<string, Repository[]>();
      await each("descriptor", async ({ path, location }) =>
        descriptors.set(path, await fetchRepositories(runtime, location, "user")),
      );
      const offers = [...features.offers(), ...offersOf([...descriptors.values()].flat())];
      await each("descriptor", ({ path }) =>
        solve(
          offers,
          descriptors.get(path)![0]!.features.map(({ name, version }) => ({ name, range: version })),
        ),
      );
      await each("descriptor", ({ path }) =>
        problems.get(path)!.push(...missingFiles(runtime, descriptors.get(path)![0]!)),
      );
      await each("descriptor", async ({ path }) =>
        problems.get(path)!.push(...(await checkKar(runtime, descriptors.get(path)![0]!))),
      );
      await each(
        "config",
        ({ path }) => ownPidOf(path) === featuresConfig.pid && checkBootFeatures(runtime, pidOf(path), offers),
      );
      // A place in TypeScript is looked up when it is read, which must be while its revision is loaded.
      for (const problem of [...problems.values()].flat())
        Object.assign(problem, { at: problem.at && { ...problem.at } });
      return paths.map((file) => ({
        file,
        problems: problems.get(resolve(file))?.filter((problem) => !standIns.caused(problem)) ?? [
          new Problem("LOCATION_UNREADABLE", { at: { file }, message: "It is empty." }),
        ],
      }));
    }),
  );
}

/**
 * Evaluates the shipped bundles too, without starting them: a `.cfg` may be meant for a feature that is installed by
 * name.
 */
async function everyDescription(runtime: Runtime): Promise<ConfigDescription[]> {
  const installed = new Set(runtime.bundles.installations().map(({ record }) => record.location));
  for (const location of shippedLocations()) if (!installed.has(location)) place(runtime, location, location);
  for (const { load } of runtime.bundles.installations()) {
    try {
      if (load.shipped) await load.module("index.ts");
    } catch (error) {
      // It imports a library that is only fetched when its feature is installed.
      if (!isProblem(error) || error.code !== "MODULE_NOT_FOUND") throw error;
    }
  }
  return runtime.bundles.installations().flatMap(({ load }) => [...load.configurations.values()]);
}

/** What would have to be fetched is taken on trust. */
function missingFiles(runtime: Runtime, descriptor: Repository): Problem[] {
  const { home } = runtime;
  const contents = descriptor.features.flatMap((feature) => [feature, ...feature.conditionals]);
  return contents
    .flatMap(({ bundles, configFiles }) => [...bundles, ...configFiles])
    .flatMap(({ location, at }) => {
      // The throwaway home stands in for the base folder.
      const candidates = [
        locationIn(runtime, descriptor, location, at),
        normalLocation(home, runtime.config.expand(location)),
      ];
      // A KAR is unpacked in the home that checks it.
      const base = descriptor.kar ? home.root : home.base;
      const found = candidates.some(
        (candidate) => !candidate.startsWith("file:") || existsSync(resolve(base, candidate.slice("file:".length))),
      );
      return found
        ? []
        : [new Problem("LOCATION_UNREADABLE", { at, message: `There is no file or folder ${location}.` })];
    });
}

/** One of Karaf's files is checked as the file of ours that it stands for. */
function ownPidOf(path: string): string {
  return KARAF_FILES.get(pidOf(path))?.target ?? pidOf(path);
}

/** Nobody can name the bundles within a KAR, so they are checked with it, under the configuration that it brings. */
async function checkKar(runtime: Runtime, repository: Repository): Promise<Problem[]> {
  const { config } = runtime;
  const { kar } = repository;
  if (!kar) return [];
  const found = kar.leftOut.map((note) => new Problem("NO_EFFECT", { ...note, severity: "warning" }));
  const read = (location: string): Promise<Buffer> => readBytes(runtime, location, {});
  const features = offersOf([repository]);
  for (const feature of features) {
    for (const [path, content] of await filesOf(runtime, feature, feature, read)) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      if (isConfigFile(path) && !config.files.has(pidOf(path))) config.put(pidOf(path), config.read(path));
    }
  }
  const within = features.flatMap(({ bundles }) => bundles).filter(({ location }) => location.startsWith(kar.unpacked));
  const installations: Installation[] = [];
  for (const location of new Set(within.map((bundle) => locationIn(runtime, repository, bundle.location))))
    installations.push(place(runtime, location, (await runtime.revisions.fetch(location, {})).id));
  for (const installation of installations) found.push(...(await prepare(runtime, installation, "check")));
  const parts = installations.flatMap(({ prepared }) => prepared?.parts ?? []);
  return [...found, ...parts.flatMap((part) => part.crossCheck?.() ?? [])];
}

function checkBootFeatures({ config }: Runtime, pid: string, offers: readonly Offer[]): void {
  const { values, written } = config.files.get(pid)!;
  const { featuresBoot } = readOptions(featuresConfig.options, Object.entries(values), {
    subject: "etc/features.cfg",
    onUnknown: pid === featuresConfig.pid ? undefined : () => undefined,
  });
  const featuresRepositories = splitList(withKarafSettings(config.files, featuresConfig.pid).featuresRepositories);
  if (featuresRepositories.length === 0)
    for (const entry of featuresBoot) pick(offers, { ...bootReference(entry), at: written.get("featuresBoot")?.at });
}

function place(runtime: Runtime, location: string, revision: string): Installation {
  const installation = runtime.newInstallation({
    id: runtime.bundles.nextId++,
    location,
    revision,
    origin: "manual",
    level: DEFAULT_START_LEVEL,
    started: false,
    dataName: revision,
  });
  runtime.bundles.add(new Bundle(installation));
  return installation;
}

/** Installed but not started, so that the others can import it. Files of one name may stand side by side here. */
async function enter(runtime: Runtime, { artifact, id, location }: Found): Promise<Installation> {
  await runtime.revisions.store(artifact!, id, location);
  return place(runtime, location, id);
}
