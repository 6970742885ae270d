// Everything that can be checked before a revision starts.
import { Deployer, Extender, isUnmet, Problem, Unmet } from "../api/index.ts";
import type { Activator, Part, PrepareContext, PreparedPart, ServiceReference } from "../api/index.ts";
import { clock, finishesWithin, type XmlElement } from "../internal/index.ts";
import { configReader } from "../config/watchers.ts";
import type { Exports } from "../loader/namespaces.ts";
import { runAs } from "../loader/process-guard.ts";
import { asProblem } from "../loader/stacks.ts";
import { refusedInWorkers, unmetNeeds } from "../services/needs.ts";
import { signatureOf, type GroupSettings } from "../workers/settings.ts";
import type { Installation } from "./installation.ts";
import { kindsOfFiles, loneXmlRoot } from "./capabilities.ts";
import { commonContext } from "./context.ts";
import { PATIENCE_MS, withDeadline } from "./deadline.ts";
import type { Runtime } from "./runtime.ts";

export type PrepareRuntime = Pick<
  Runtime,
  "home" | "logs" | "registry" | "config" | "watchdog" | "placement" | "settings" | "host"
>;

/** Nothing depends on how a first start ends, so the queue does not wait for a slow one. */
type Occasion = "change" | "first start" | "check";

const NEAR_MISS = /^(start|routes?|activate|default)$/i;

function activatorPart(activator: Activator, file: string): (Part & { readonly hasStart: boolean })[] {
  const wrong = (["prepare", "start", "stop"] as const).find(
    (hook) => activator[hook] !== undefined && typeof activator[hook] !== "function",
  );
  if (wrong)
    throw new Problem("ACTIVATOR_INVALID", { at: { file }, message: `The export "${wrong}" must be a function.` });
  if (!activator.start && !activator.stop && !activator.prepare && !activator.needs) return [];
  const start: PreparedPart["start"] = async (ctx, services) => {
    await activator.start?.(ctx, services);
    if (activator.stop) ctx.onStop(() => activator.stop!(ctx));
  };
  return [
    {
      hasStart: activator.start !== undefined,
      async prepare(ctx) {
        await activator.prepare?.(ctx);
        return { needs: activator.needs, start };
      },
    },
  ];
}

/** CommonJS and `export default { start }` put the hooks one level down. */
function hooksOf(exports: Exports): Exports {
  const inner = exports.default as Exports | undefined;
  return typeof inner === "object" && inner?.start && !exports.start ? { ...exports, ...inner } : exports;
}

function unrecognised(installation: Installation, root: XmlElement | undefined): Unmet {
  const file = installation.source.display(installation.revision.loneFile!);
  const kind = root
    ? `XML with the root <${root.name}>${root.namespace && ` in ${root.namespace}`}`
    : "this kind of file";
  return new Unmet("DEPLOYER_MISSING", {
    at: root?.at ?? { file },
    message: `No deployer reads ${kind}.`,
    hint: "It is deployed once a bundle offers a deployer for it. Files that routes use belong with them in one folder.",
    // Other files may be there for a person, or for another bundle to read.
    severity: /\.(xml|ya?ml|zip)$/i.test(file) && root?.name !== "schema" ? "error" : "warning",
  });
}

/** A module that nothing runs is a library, or a script that has done its work, unless it looks like a slip. */
function reportIdle(
  { title, source, revision }: Installation,
  exported: readonly string[],
  buildsRoutes: boolean,
  report: PrepareContext["report"],
): void {
  const misspelt = exported.find((name) => NEAR_MISS.test(name) && (name !== "default" || buildsRoutes));
  if (misspelt === undefined && !(buildsRoutes && exported.length === 0)) return;
  report(
    new Problem("NO_EFFECT", {
      at: { file: source.display(revision.activator!) },
      severity: "warning",
      message:
        misspelt === undefined
          ? `${title} exports nothing, so nothing runs.`
          : `${title} exports "${misspelt}", which nothing runs.`,
      hint: 'A bundle that runs exports "start" or "routes".',
    }),
  );
}

/** Returns nothing if it goes on in the background, as `installation.evaluation`. */
async function evaluate(
  runtime: PrepareRuntime,
  installation: Installation,
  occasion: Occasion,
  earlier: Promise<Exports> | undefined,
): Promise<Exports | undefined> {
  const evaluation =
    earlier ??
    withDeadline(
      runtime.settings.startTimeout,
      `Loading ${installation.title}`,
      installation.load.module(installation.revision.activator!),
    );
  if (occasion !== "first start" || (await finishesWithin(PATIENCE_MS, evaluation))) return hooksOf(await evaluation);
  installation.evaluation = evaluation;
  return undefined;
}

/** What has been read of a revision. */
interface Reading {
  readonly parts: Part[];
  readonly makers: ServiceReference[];
  readonly shippedImports: readonly string[];
}

/** Asks the deployers, compiles and wires. None of the bundle's own code runs. */
async function readFiles(runtime: PrepareRuntime, installation: Installation): Promise<Reading> {
  const { load, revision, source } = installation;
  const provide = (capabilities: string[]): Promise<unknown> => runtime.host.provide(installation, capabilities);
  const parts: Part[] = [];
  const makers: ServiceReference[] = [];
  if (!revision.shipped && !(source.lone && revision.activator)) {
    const root = loneXmlRoot(source);
    // A shipped feature brings the deployer for its own file, and must not be kept installed by that file.
    if (!installation.record.shipped) await provide(kindsOfFiles(source, root));
    for (const deployer of runtime.registry.references(Deployer)) {
      const part = await deployer.service.read(source);
      if (!part) continue;
      parts.push(part);
      makers.push(deployer);
    }
    if (source.lone && parts.length === 0) throw unrecognised(installation, root);
  }
  const shippedImports = await load.compile(parts.flatMap(({ modules }) => modules ?? []));
  if (!revision.shipped) await provide(shippedImports.map((name) => `bundle:${name}`));
  load.wiring.link();
  return { parts, makers, shippedImports };
}

/** Evaluates the entry module, and adds the parts that its exports make. */
async function readExports(
  runtime: PrepareRuntime,
  installation: Installation,
  { parts, makers, shippedImports }: Reading,
  occasion: Occasion,
  report: PrepareContext["report"],
): Promise<Part[]> {
  const { revision, source, evaluation } = installation;
  installation.evaluation = undefined;
  if (revision.activator === undefined) return parts;
  const exports = await evaluate(runtime, installation, occasion, evaluation);
  if (!exports) return [];
  const capabilities = Object.keys(exports).map((name) => `export:${name}`);
  if (!revision.shipped) await runtime.host.provide(installation, capabilities);
  for (const extender of revision.shipped ? [] : runtime.registry.references(Extender)) {
    const value = exports[extender.service.exportName];
    if (value === undefined) continue;
    parts.push(extender.service.read(value, source, (exports as Activator).needs));
    makers.push(extender);
  }
  parts.unshift(...activatorPart(exports, source.display(revision.activator)));
  if (parts.length === 0)
    reportIdle(
      installation,
      Object.keys(exports),
      shippedImports.some((name) => name.endsWith("/routes")),
      report,
    );
  return parts;
}

/** The group that it must be prepared in, if that is not this process. */
function groupFor({ placement, host }: PrepareRuntime, installation: Installation): GroupSettings | undefined {
  if (installation.record.shipped || !host.prepareInWorkers) return undefined;
  const group = placement.groupOf(installation.revision);
  installation.placement = signatureOf(group);
  placement.requireOneGroup(installation.revision.name);
  return group;
}

/** Whether it can be started without another `prepare`. */
export function isPrepared({ registry }: Pick<Runtime, "registry">, { prepared }: Installation): boolean {
  if (!prepared?.makers.every((maker) => registry.has(maker))) return false;
  try {
    return !prepared.parts.some((part) => part.outdated?.());
  } catch {
    // Preparing it again reports what is wrong.
    return false;
  }
}

/** Those that keep a revision from starting, with failures before what is only missing. */
export function blocking(found: readonly Problem[]): Problem[] {
  return found
    .filter((problem) => problem.severity === "error" || isUnmet(problem))
    .sort((left, right) => Number(isUnmet(left)) - Number(isUnmet(right)));
}

/** The services that its prepared parts need and that are not there. */
export function unmetByParts({ registry }: Pick<Runtime, "registry">, { prepared, title }: Installation): Problem[] {
  try {
    const unmet = prepared?.parts.flatMap(({ needs }) => unmetNeeds(registry, needs)) ?? [];
    return [...new Map(unmet.map((problem) => [problem.message, problem])).values()];
  } catch (error) {
    return [asProblem(error, "START_FAILED", `The needs of ${title} cannot be read`)];
  }
}

/** Sets `installation.prepared` unless something stands in the way. Returns all that was found, warnings too. */
export async function prepare(
  runtime: PrepareRuntime,
  installation: Installation,
  occasion: Occasion,
): Promise<Problem[]> {
  const checking = occasion === "check";
  const found: Problem[] = [];
  const parts: PreparedPart[] = [];
  let makers: readonly ServiceReference[] = [];
  const references: PrepareContext["services"]["references"] = (name, filter) => {
    const matches = runtime.registry.references(name, filter);
    // A look through all services of a kind, such as the components, says nothing of which are used.
    if (matches.length === 1) installation.consulted.add(matches[0]!.bundleId);
    return matches;
  };
  const ctx: PrepareContext = {
    ...commonContext(runtime, installation),
    checking,
    hasStart: false,
    services: { get: (name, filter) => references(name, filter)[0]?.service, references },
    config: configReader(runtime.config, installation.config),
    report: (problem) => {
      found.push(problem);
    },
    provide: (capabilities) => runtime.host.provide(installation, capabilities),
    module: (path) => installation.load.module(path),
  };
  const prepareAll = async (): Promise<void> => {
    const { record, revision } = installation;
    const group = groupFor(runtime, installation);
    const reading = await readFiles(runtime, installation);
    const runs = reading.parts.length > 0 || revision.activator !== undefined;
    ({ makers } = reading);
    if (runs && group && !checking) {
      const placed = await runtime.host.prepareInWorkers!(installation, group);
      parts.push(...placed.parts);
      found.push(...placed.problems);
      return;
    }
    if (runs && !record.shipped)
      runtime.watchdog.watch({ bundleId: record.id, name: revision.name, revision: revision.id });
    const read = await readExports(runtime, installation, reading, occasion, ctx.report);
    const hasStart = read.some((part) => "hasStart" in part && part.hasStart);
    for (const part of read) parts.push(await part.prepare({ ...ctx, hasStart }));
    parts.sort((left, right) => Number(right.startsFirst ?? false) - Number(left.startsFirst ?? false));
    if (group && checking) found.push(...parts.flatMap(({ needs }) => refusedInWorkers(installation.title, needs)));
  };
  try {
    await withDeadline(
      runtime.settings.startTimeout,
      `Loading ${installation.title}`,
      runAs(installation.load, runtime.settings.traceErrors, prepareAll),
      () => clock.monotonic() - installation.fetchedAt < runtime.settings.startTimeout,
    );
  } catch (error) {
    const problem = asProblem(error, "START_FAILED", `${installation.title} could not be loaded`);
    if (!found.includes(problem)) found.push(problem);
  }
  const obstacles = blocking(found);
  const ready = obstacles.length === 0 && !installation.evaluation;
  installation.prepared = ready || checking ? { parts, makers } : undefined;
  for (const warning of found) if (!obstacles.includes(warning)) installation.log.warn(warning);
  return found;
}
