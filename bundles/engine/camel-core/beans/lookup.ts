import { Problem, Unmet } from "caravanserai";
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

function serviceNamed(site: CompilerSite, id: string): (() => unknown) | undefined {
  const { services } = site.build.ctx;
  if (services.references(id).length > 0) return site.need(id);
  const filter = `(|${NAMING_PROPERTIES.map((property) => `(${property}=${escapeFilter(id)})`).join("")})`;
  const found = services
    .references(undefined, filter)
    .find(({ names }) => !/^camel\.(?:Language|DataFormat|StepKind|RepositoryKind|LibraryClass)$/.test(names[0]!));
  return found && site.need({ service: found.names[0]!, filter });
}

/** A context's bean, else a service. */
export async function findBean(site: CompilerSite, reference: string): Promise<() => unknown> {
  const object = site.build.namedObject(reference);
  if (object !== undefined) return () => object;
  const [, kind, id = ""] = /^#?(?:(class|type|bean):)?([^]*)$/.exec(reference.trim())!;
  if (kind === "class") return instanceOf(site, id);
  if (site.hasBean(id)) return () => site.build.running!.beans!.get(id);
  const service = serviceNamed(site, id);
  if (service) return service;
  if (/^(?:[a-z]\w*\.)+[A-Z]\w*$/.test(id)) return instanceOf(site, id);
  const hint =
    didYouMean(id, site.build.environment.beans?.keys() ?? []) ??
    "Define the bean, or deploy a bundle that registers a service of that name.";
  throw new Unmet("REFERENCE_MISSING", { message: `There is no bean or service "${id}".`, hint });
}
