// The user's own classes: service declarations, implementors, interceptors, providers and password callbacks.
import { Problem, Unmet } from "caravanserai";
import { isDeclaredBean, simpleName, type Site } from "caravanserai/camel-core";

export interface Own {
  /** As the user knows it. */
  readonly name: string;
  /** The class. Undefined at `prepare` for a service, and for a class that is reported missing. */
  readonly declaration: unknown;
  /** Only once the bundle starts. */
  instance(): object;
}

const CXF_PACKAGE = /^org\.apache\.(cxf|wss4j|ws\.security|camel\.component)\./;

function ownWith(name: string, exported: unknown, instance: () => unknown, site: Site): Own {
  const declaration = exported ?? (site.running ? instance() : undefined);
  return { name, declaration, instance: instance as () => object };
}

/** A bean, a `#reference` or a class name. */
export async function ownOf(written: unknown, site: Site): Promise<Own> {
  const { surroundings } = site;
  if (isDeclaredBean(written)) {
    const { className, id, at } = written;
    const exported = (await surroundings.classes(className)).get(className);
    if (exported === undefined && CXF_PACKAGE.test(className))
      throw new Problem("ELEMENT_UNSUPPORTED", {
        at,
        message: `${className} is not supported.`,
        hint: "docs/cxf.md lists the classes of CXF that are. Write its work as steps of the route.",
      });
    return ownWith(className || id, exported, () => surroundings.made(written), site);
  }
  const reference = String(written).trim();
  const bean = surroundings.beans.get(reference.replace(/^#(bean:)?/, ""));
  if (isDeclaredBean(bean)) return ownOf(bean, site);
  const instance = await site.bean(
    reference.startsWith("#") || !reference.includes(".") ? reference : `#class:${reference}`,
  );
  return ownWith(reference.replace(/^#(\w+:)?/, ""), site.exportOf(reference), instance, site);
}

/** A class that only declares a service, and of which nothing is made. `example` shows what it must hold. */
export async function declaringClass(written: string, site: Site, example: string): Promise<Own> {
  const name = written.trim().replace(/^#class:/, "");
  if (name.startsWith("#")) return ownOf(name, site);
  const declaration = (await site.surroundings.classes(name)).get(name);
  if (declaration !== undefined) return { name, declaration, instance: () => declaration as object };
  throw new Unmet("CLASS_MISSING", {
    message: `The class ${name} has no TypeScript counterpart.`,
    hint: `Export "${simpleName(name)}" from ${name.replaceAll(".", "/")}.ts in the same bundle folder, with ${example}.`,
  });
}

/** A static member of the class, or a member of the object. */
export function declaredIn({ declaration }: Own, key: string): unknown {
  const holder = Object(declaration) as Record<string, unknown>;
  return holder[key] ?? (holder.constructor as unknown as Record<string, unknown> | undefined)?.[key];
}

export type Method = (...values: unknown[]) => unknown;

export function methodOf(own: Own, name: string): Method | undefined {
  const instance = own.instance();
  const method: unknown = Reflect.get(instance, name);
  return typeof method === "function" ? (method.bind(instance) as Method) : undefined;
}

export function requiredMethod(own: Own, name: string, signature: string): Method {
  const method = methodOf(own, name) ?? (typeof own.instance() === "function" ? (own.instance() as Method) : undefined);
  if (method) return method;
  throw new Problem("DEFINITION_INVALID", {
    message: `${own.name} has no method "${name}".`,
    hint: `Give it ${name}(${signature}).`,
  });
}
