import type { BundleSource, Part, PrepareContext, PreparedPart, Problem } from "caravanserai";
import { formatPlace } from "caravanserai/internal";
import { prepareContexts } from "caravanserai/camel-core";
import { mergeShares, type ContextDefinition } from "caravanserai/routes";
import { readBeans } from "./beans/definitions.ts";
import { BeanFactory } from "./beans/factory.ts";
import type { BeanFile, Binding, Value } from "./beans/model.ts";
import { layoutModules, Modules, namedModules } from "./beans/modules.ts";
import { outlinesOf } from "./beans/outlines.ts";
import { takeShares } from "./beans/shares.ts";
import { Wiring } from "./beans/wiring.ts";
import { readDefinitions, type Syntax } from "./documents.ts";
import { expandKamelets } from "./kamelets/expand.ts";
import { KameletLibrary } from "./kamelets/library.ts";
import { childrenNamed } from "./node.ts";
import type { Properties } from "./properties.ts";
import { PropertySources } from "./property-sources.ts";
import { readContexts } from "./read/contexts.ts";
import type { Reading } from "./read/steps.ts";
import { SpringSecurity } from "./security/spring-security.ts";
import { Vocabulary } from "./vocabulary.ts";

/** A bundle's XML and YAML files share their beans and their context, though each syntax has its own deployer. */
const filesBySource = new WeakMap<BundleSource, Map<string, Syntax>>();

/**
 * A file's text, good only for finding ASCII names in it. Unlike decoding, this cannot fail on a file that is not ours.
 */
export function sniff(source: BundleSource, path: string): string {
  return source.bytes(path).toString("latin1").replaceAll("\0", "");
}

/** The part that runs these route files, together with any that another syntax has found in the same bundle. */
export function routeFilesPart(source: BundleSource, paths: readonly string[], syntax: Syntax): Part {
  const files = filesBySource.get(source) ?? new Map<string, Syntax>();
  filesBySource.set(source, files);
  for (const path of paths) files.set(path, syntax);
  // Imported files count too.
  const naming = source.lone ? [] : source.files.filter((path) => /\.(xml|ya?ml|properties)$/i.test(path));
  const texts = naming.map((path) => sniff(source, path));
  const named = [...new Set([...namedModules(source.files, texts), ...layoutModules(source)])];
  return {
    modules: named,
    prepare: (ctx) =>
      [...files.values()][0]!.name === syntax.name
        ? prepareFiles(files, source, new Modules(named, source, ctx), ctx)
        : { start: () => undefined },
  };
}

interface RouteFiles {
  readonly contexts: ContextDefinition[];
  readonly properties: Properties;
  /** Every bean that the files declare. */
  readonly written: BeanFile;
  /** Those among them that are to be made. */
  readonly beans: BeanFile;
}

async function readFiles(
  files: ReadonlyMap<string, Syntax>,
  source: BundleSource,
  modules: Modules,
  ctx: PrepareContext,
  reading: Reading,
): Promise<RouteFiles> {
  const { report } = reading;
  const asWritten = readDefinitions(files, source, ctx, reading);
  const sources = new PropertySources(asWritten, source, ctx, report);
  const { properties } = sources;
  const definitions = await expandKamelets(
    asWritten,
    new KameletLibrary(asWritten, source, ctx, reading),
    properties,
    report,
  );
  const nodes = definitions.map(({ node }) => node);
  const written = readBeans(definitions, sources, new SpringSecurity(definitions, properties, ctx, report), report);
  const { shares, remaining } = takeShares(written.named, report);
  const classOf = (id: string): string | undefined => classOfValue(written.named.get(id), written);
  const contexts = await readContexts({
    nodes,
    properties,
    ...reading,
    common: mergeShares(shares),
    builders: (node) => modules.routes(node, classOf, report),
  });

  // A route builder's bean only points at its module.
  for (const builder of nodes.flatMap((node) => childrenNamed(node, "routeBuilder")))
    remaining.delete(builder.attributes.ref ?? "");
  return { contexts, properties, written, beans: { ...written, named: remaining } };
}

async function prepareFiles(
  files: ReadonlyMap<string, Syntax>,
  source: BundleSource,
  modules: Modules,
  ctx: PrepareContext,
): Promise<PreparedPart> {
  const vocabulary = new Vocabulary(ctx);
  let read: RouteFiles;
  let problems: Problem[];
  do {
    problems = [];
    read = await readFiles(files, source, modules, ctx, { vocabulary, report: (problem) => problems.push(problem) });
  } while (await vocabulary.installMissed());
  const report = onceEach(ctx);
  for (const problem of problems) report(problem);
  const { contexts, beans, written, properties } = read;
  const classOf = (id: string): string | undefined => classOfValue(written.named.get(id), written);
  const wiring = new Wiring(modules, ctx, report);
  await wiring.wire(beans);
  const schemeOf = (id: string): string | undefined => {
    const binding = wiring.bindings.get(classOf(id) ?? "");
    return binding?.kind === "library" ? binding.scheme : undefined;
  };

  const prepared = await prepareContexts(ctx, contexts, {
    fill: properties.fill,
    property: properties.get,
    placeholderPrefix: properties.style.prefixToken,
    beans: new Map(
      [...beans.named.keys(), ...beans.imports.map(({ id }) => id)].map((id) => [id, { scheme: schemeOf(id) }]),
    ),
    requireClass: (className, at) => wiring.bind(className, at).then(() => undefined),
    exportOf: (name) => exportBehind(name, written, wiring)?.value,
    boundClassesOf(name) {
      const binding = exportBehind(name, written, wiring);
      return binding ? modules.boundClasses(binding.declarations) : new Map();
    },
    surroundings: {
      beans: outlinesOf(beans, wiring.bindings),
      files: source.files,
      classes: (name) => modules.classes(name),
    },
    needs: wiring.needs,
    start: (running, services) => new BeanFactory(beans, wiring.bindings, running, services).start(),
  });
  return { ...prepared, crossCheck: () => [...wiring.unmet(), ...(prepared.crossCheck?.() ?? [])] };
}

/** The user's export that a bean's id or a class name stands for. What a factory makes may be of any class. */
function exportBehind(name: string, file: BeanFile, wiring: Wiring): Extract<Binding, { kind: "export" }> | undefined {
  const value = file.named.get(name);
  const ownClass = value?.kind === "bean" && !value.bean.factoryMethod ? value.bean.className : undefined;
  const binding = wiring.bindings.get(value === undefined ? name : (ownClass ?? ""));
  return binding?.kind === "export" ? binding : undefined;
}

function classOfValue(value: Value | undefined, file: BeanFile): string | undefined {
  const target = value?.kind === "ref" ? file.named.get(value.id) : value;
  return target?.kind === "bean" ? target.bean.className : undefined;
}

/** Templates, parents and shared configurations are read once for each use. */
function onceEach(ctx: PrepareContext): (problem: Problem) => void {
  const seen = new Set<string>();
  return (problem) => {
    const key = `${problem.at && formatPlace(problem.at)} ${problem.message}`;
    if (!seen.has(key)) ctx.report(problem);
    seen.add(key);
  };
}
