import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isProblem, Problem, type Place } from "../api/index.ts";
import { decodeDefinition } from "../internal/index.ts";
import { isKar } from "../bundles/artifact.ts";
import { splitFileName } from "../bundles/jar-manifest.ts";
import { displayLocation, normalLocation, pathOfLocation } from "../bundles/locations.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import { isBuiltInRepository } from "../karaf/repositories.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { product } from "../product.ts";
import { parseDescriptor, type Descriptor, type Repository } from "./descriptor.ts";

export type RepositoryRuntime = Pick<Runtime, "home" | "config" | "revisions">;
type FetchingRuntime = RepositoryRuntime & Pick<Runtime, "bundles" | "log">;

let shipped: Repository[] | undefined;

/** Read from the product and never stored, so that a new version of it brings its own. */
export function shippedRepositories(): Repository[] {
  const folder = join(product.root, "features");
  shipped ??= (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith(".json"))
    .map((name) => {
      const descriptor = parseDescriptor(
        readFileSync(join(folder, name), "utf8"),
        `serai:features/${name}`,
        `features/${name}`,
      );
      return {
        ...descriptor,
        origin: "shipped",
        features: descriptor.features.map((feature) => ({ ...feature, version: product.version })),
      };
    });
  return shipped;
}

/** Adds the place in the descriptor to a problem that has none of its own. */
export function placed(error: unknown, at: Place | undefined, reasons: readonly string[] = []): unknown {
  if (!isProblem(error)) return error;
  return new Problem(error.code, {
    message: error.message,
    hint: error.hint,
    cause: error.cause,
    at: error.at ?? at,
    chain: [...error.chain, ...reasons],
  });
}

/** A location in a descriptor may hold placeholders, and is relative to the descriptor, or failing that to the home. */
export function locationIn(
  runtime: RepositoryRuntime,
  descriptor: Pick<Descriptor, "location" | "kar">,
  written: string,
  at?: Place,
): string {
  const { home } = runtime;
  try {
    if (descriptor.kar && written.startsWith(`${descriptor.kar.unpacked}/`))
      return normalLocation(home, written, runtime.revisions.folder);
    const expanded = runtime.config.expand(written);
    const path = pathOfLocation(home, descriptor.location);
    const beside = normalLocation(home, expanded, path === undefined ? descriptor.location : dirname(path));
    const fromHome = normalLocation(home, expanded);
    const exists = (location: string): boolean => existsSync(pathOfLocation(home, location) ?? "");
    return path !== undefined && !exists(beside) && exists(fromHome) ? fromHome : beside;
  } catch (error) {
    throw placed(error, at);
  }
}

export function readBytes(runtime: RepositoryRuntime, location: string, fetching: Fetching): Promise<Buffer> {
  return runtime.revisions.withLocalCopy(location, fetching, (path) => {
    if (!existsSync(path))
      throw new Problem("LOCATION_UNREADABLE", { message: `There is no file ${displayLocation(location)}.` });
    return readFileSync(path);
  });
}

async function readDescriptor(runtime: FetchingRuntime, location: string, fetching: Fetching): Promise<Descriptor> {
  const file = displayLocation(location);
  if (!isKar(location))
    return parseDescriptor(decodeDefinition(await readBytes(runtime, location, fetching), file), location, file);
  const descriptor = await (await import("./kar.ts")).readKar(runtime.revisions, location, fetching);
  for (const { message } of descriptor.kar!.leftOut) runtime.log.warn("%s: %s", file, message);
  return descriptor;
}

/** Whether they are KARs whose names differ at most in their versions. */
export function isSameKar(left: string, right: string): boolean {
  const stemOf = (location: string): string => splitFileName(basename(location.split("?")[0]!)).name;
  return isKar(left) && isKar(right) && stemOf(left) === stemOf(right);
}

/** A KAR whose file still lies in deploy/ stays beside its next version. */
function earlierVersionsOf({ home, bundles }: FetchingRuntime, location: string): string[] {
  return bundles.record.repositories
    .filter((other) => other.location !== location && isSameKar(other.location, location))
    .filter(
      (other) =>
        other.origin === "kar" || (other.origin === "deploy" && !existsSync(pathOfLocation(home, other.location)!)),
    )
    .map((other) => other.location);
}

/** The descriptor first, then those that it names. */
export async function fetchRepositories(
  runtime: FetchingRuntime,
  location: string,
  origin: string,
  fetching: Fetching = {},
): Promise<Repository[]> {
  const found: Repository[] = [];
  const locations = new Set([location]);
  for (const next of locations) {
    const file = displayLocation(next);
    const descriptor = await readDescriptor(runtime, next, fetching);
    const repositories = descriptor.repositories
      .filter((nested) => !isBuiltInRepository(nested))
      .map((nested) => locationIn(runtime, descriptor, nested, { file }));
    for (const nested of repositories) locations.add(nested);
    const replaces = descriptor.kar && earlierVersionsOf(runtime, next);
    found.push({ ...descriptor, repositories, replaces, origin: next === location ? origin : "nested" });
  }
  return found;
}

/** Puts fresh descriptors in place of stored ones, and drops the nested ones that nothing names any more. */
export function mergeRepositories(
  stored: readonly Repository[],
  fresh: readonly Repository[],
  removed: readonly string[] = [],
): Repository[] {
  const byLocation = new Map(
    stored.map((repository) => [
      repository.location,
      removed.includes(repository.location) ? { ...repository, origin: "nested" } : repository,
    ]),
  );
  for (const repository of fresh) {
    const origin =
      repository.origin === "nested" ? (byLocation.get(repository.location)?.origin ?? "nested") : repository.origin;
    byLocation.set(repository.location, { ...repository, origin });
  }
  const reachable = new Set([...byLocation.values()].filter(({ origin }) => origin !== "nested"));
  for (const { repositories } of reachable)
    for (const location of repositories) if (byLocation.has(location)) reachable.add(byLocation.get(location)!);
  return [...reachable];
}
