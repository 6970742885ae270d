import { Problem, Unmet, type PrepareContext, type ServiceReference } from "caravanserai";
import { didYouMean, escapeFilter } from "caravanserai/internal";
import type { CompilerSite } from "../compile/frame.ts";
import { builtInClass } from "./built-in-classes.ts";

/** The properties by which a service says that it is the bean of some name. */
const NAMING_PROPERTIES = ["name", "osgi.jndi.service.name", "dataSourceName", "osgi.service.blueprint.compname"];

async function instanceOf(site: CompilerSite, className: string): Promise<() => unknown> {
  const { environment, running } = site.build;
  const builtIn = builtInClass(className);
  if (builtIn) {
    const instance = running && builtIn({}, running.ctx);
    return () => instance;
  }
  if (!environment.requireClass) {
    throw new Problem("CLASS_MISSING", {
      message: `The class ${className} is not known.`,
      hint: "In TypeScript, pass the object itself.",
    });
  }
  if (!running) await environment.requireClass(className, site.at);
  const instance = await running?.beans?.instantiate(className);
  return () => instance;
}

function namingFilter(id: string): string {
  return `(|${NAMING_PROPERTIES.map((property) => `(${property}=${escapeFilter(id)})`).join("")})`;
}

/** Finds the services of that name, and then those that a property names so. */
function searchFor(services: PrepareContext["services"], id: string): () => ServiceReference[] {
  const isExtension = /^camel\.(?:Language|DataFormat|StepKind|RepositoryKind|LibraryClass)$/;
  return () => {
    const named = services.references(id);
    if (named.length > 0) return named;
    return services.references(undefined, namingFilter(id)).filter(({ names }) => !isExtension.test(names[0]!));
  };
}

/** A context's bean, else a service. */
export async function findBean(site: CompilerSite, reference: string): Promise<() => unknown> {
  const object = site.build.namedObject(reference);
  if (object !== undefined) return () => object;
  const [, kind, id = ""] = /^#?(?:(class|type|bean):)?([^]*)$/.exec(reference.trim())!;
  if (kind === "class") return instanceOf(site, id);
  if (site.hasBean(id)) return () => site.build.running!.beans!.get(id);
  const { build } = site;
  const search = searchFor(build.ctx.services, id);
  const [found] = build.usable(search());
  if (found) return site.need(found.names.includes(id) ? id : { service: found.names[0]!, filter: namingFilter(id) });
  const isClassName = /^(?:[a-z]\w*\.)+[A-Z]\w*$/.test(id);
  if (isClassName && (build.environment.requireClass || builtInClass(id))) return instanceOf(site, id);
  const hint =
    didYouMean(id, build.environment.beans?.keys() ?? []) ??
    "Define the bean, or deploy a bundle that registers a service of that name.";
  const missing = new Unmet("REFERENCE_MISSING", {
    at: site.at,
    message: `There is no bean or service "${id}".`,
    hint,
  });
  if (build.own?.expect(`bean:${id}`, search)) {
    build.own.warnUnderCheck(missing);
    return () => undefined;
  }
  if (isClassName) return instanceOf(site, id);
  throw missing;
}
