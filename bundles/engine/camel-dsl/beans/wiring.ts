import {
  isProblem,
  Unmet,
  type Need,
  type NeedDetails,
  type Place,
  type PrepareContext,
  type Problem,
} from "caravanserai";
import { didYouMean, escapeFilter } from "caravanserai/internal";
import { LibraryClass, simpleName } from "caravanserai/camel-core";
import { invalid, noEffect, type Report } from "../node.ts";
import { isConfigured, libraryBinding, NMR_COMPONENT, onlyTunes } from "./library.ts";
import { checkMembers } from "./members.ts";
import { missingClass } from "./missing-classes.ts";
import { declarationsOf, walk, type BeanDefinition, type BeanFile, type Binding, type Value } from "./model.ts";
import type { Modules } from "./modules.ts";

/** Ids that Blueprint and Spring define by themselves. They stand for the bundle's context. */
export const CONTEXT_IDS = ["blueprintBundleContext", "bundleContext"];

/** Under `serai check` nothing starts, so the services that the checked files would export are noted here. */
const promisedServices = new Set<string>();

export function isClass(value: unknown): value is new (...values: unknown[]) => unknown {
  return typeof value === "function" && Object.getOwnPropertyDescriptor(value, "prototype")?.writable === false;
}

/** Finds, before anything starts, what each class name and reference of a bundle's beans stands for. */
export class Wiring {
  readonly needs: Record<string, Need> = {};
  readonly bindings = new Map<string, Binding>();
  readonly #awaited: { readonly service: string; readonly problem: Problem }[] = [];
  readonly #contributions = new Map<string, LibraryClass>();
  readonly #modules: Modules;
  readonly #ctx: PrepareContext;
  readonly #report: Report;

  constructor(modules: Modules, ctx: PrepareContext, report: Report) {
    this.#modules = modules;
    this.#ctx = ctx;
    this.#report = report;
  }

  async wire(file: BeanFile): Promise<void> {
    for (const { id, service, filter, optional, many, at } of file.imports) {
      // Such a reference only waits for a part of Camel, which is installed here when a route uses it.
      if (/^org\.apache\.camel\.spi\.\w+Resolver$/.test(service)) continue;
      // Only beans that register a servlet take this one, and those need nothing of it.
      if (service === "org.osgi.service.http.HttpService") continue;
      // Likewise the bean of the nmr: component.
      if (service === "org.apache.servicemix.nmr.api.NMR") continue;
      await this.#ctx.provide([`service:${service}`]);
      const message = `No service ${service}${filter ? ` matches ${filter}` : " is registered"}.`;
      this.#need(
        `reference ${id}`,
        { service, filter, optional, many },
        new Unmet("REFERENCE_MISSING", { at, message, hint: "Deploy the bundle that exports it." }),
      );
    }
    const ids = [...file.named.keys(), ...file.imports.map(({ id }) => id), ...CONTEXT_IDS];
    const roots = [
      ...file.named.values(),
      ...file.exports.flatMap(({ bean, properties }) => [bean, properties]),
      ...file.imports.flatMap(({ listeners }) => listeners.map(({ bean }) => bean)),
    ];
    for (const value of roots.flatMap((root) => [...walk(root)])) {
      if (value.kind === "bean") await this.#wireBean(value.bean);
      if (value.kind !== "ref" || ids.includes(value.id)) continue;
      const problem = new Unmet("REFERENCE_MISSING", {
        at: value.at,
        message: `There is no bean or service "${value.id}".`,
        hint: didYouMean(value.id, ids),
      });
      this.#need(`reference ${value.id}`, { service: value.id }, problem);
    }
    for (const [id, value] of file.named) this.#refuseCycle(value, [id], file);
    if (this.#ctx.checking)
      for (const exported of file.exports) for (const name of serviceNames(exported, file)) promisedServices.add(name);
  }

  /** The bundle's own TypeScript comes first, then the library classes, then a service of that name. */
  async bind(className: string, at: Place | undefined, configured = false): Promise<Binding> {
    const known = this.bindings.get(className);
    if (known && !(configured && known.kind === "library" && known.scheme)) return known;
    const path = this.#modules.fileOf(className);
    const binding: Binding =
      path === undefined
        ? ((await this.#contributed(className)) ??
          libraryBinding(className, configured) ??
          this.#service(className, at))
        : {
            kind: "export",
            value: await this.#modules.exportOf(className, path, at),
            declarations: this.#modules.declarationsOf(className, path),
          };
    this.bindings.set(className, binding);
    return binding;
  }

  /** Under `serai check`: what no file of the set supplies. */
  unmet(): Problem[] {
    return this.#awaited.filter(({ service }) => !promisedServices.has(service)).map(({ problem }) => problem);
  }

  async #contributed(className: string): Promise<Binding | undefined> {
    const filter = `(name=${escapeFilter(className)})`;
    await this.#ctx.provide([`class:${className}`]);
    const found = this.#ctx.services.get(LibraryClass, filter);
    if (!found) return undefined;
    this.#contributions.set(className, found);
    const need = `library ${className}`;
    this.needs[need] = { service: LibraryClass, filter };
    return {
      kind: "library",
      scheme: found.scheme,
      withoutEffect: found.withoutEffect,
      create: (bean, ctx, services) => (services[need] as LibraryClass).create(bean, ctx),
    };
  }

  #service(className: string, at: Place | undefined): Binding {
    this.#need(`class ${className}`, { service: className }, missingClass(className, at));
    return { kind: "service", need: `class ${className}` };
  }

  #need(key: string, need: NeedDetails & { readonly service: string }, problem: Unmet): void {
    let present: boolean;
    try {
      present = this.#ctx.services.get(need.service, need.filter) !== undefined;
    } catch (error) {
      if (!isProblem(error)) throw error;
      return this.#report(Object.assign(error, { at: problem.at }));
    }
    if (need.optional || present) this.needs[key] = { ...need, hint: problem.hint };
    else if (this.#ctx.checking) this.#awaited.push({ service: need.service, problem });
    else this.#report(problem);
  }

  async #wireBean(bean: BeanDefinition): Promise<void> {
    if (bean.className === undefined) return;
    try {
      if (bean.className === NMR_COMPONENT && bean.id !== "nmr")
        throw invalid(
          bean.at,
          'The bean of this component must have the id "nmr".',
          "Write its endpoints as nmr:NAME.",
        );
      const tuning = [...bean.properties.keys()].filter((name) => onlyTunes(bean.className!, name));
      const binding = await this.bind(bean.className, bean.at, isConfigured(bean));
      if (binding.kind === "library")
        for (const name of tuning) this.#report(noEffect(bean.at, `"${name}"`, "it tunes Java's threads and buffers"));
      const problem = binding.kind === "library" ? binding.check?.(bean) : undefined;
      if (problem) this.#report(problem);
      else if (binding.kind === "library" && binding.withoutEffect)
        this.#report(noEffect(bean.at, simpleName(bean.className), binding.withoutEffect));
      if (this.#ctx.checking) this.#checkTexts(bean);
      const declared = declarationsOf(bean, binding);
      if (declared) checkMembers(bean, declared, this.#report);
      if (
        binding.kind !== "export" ||
        bean.factoryMethod === undefined ||
        typeof Reflect.get(Object(binding.value), bean.factoryMethod) === "function"
      )
        return;
      const hint = didYouMean(bean.factoryMethod, Object.getOwnPropertyNames(binding.value));
      this.#report(invalid(bean.at, `${bean.className} has no static method "${bean.factoryMethod}".`, hint));
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#report(error);
    }
  }

  #checkTexts({ className = "", properties, at }: BeanDefinition): void {
    const texts = [...properties].flatMap(([name, value]) =>
      value.kind === "text" ? [[name, value.text] as const] : [],
    );
    const problem = this.#contributions.get(className)?.check?.(Object.fromEntries(texts), at);
    if (problem) this.#report(problem);
  }

  /** Beans may refer to each other through properties, but none can be an argument of itself. */
  #refuseCycle(value: Value | undefined, through: readonly string[], file: BeanFile): void {
    if (value?.kind === "ref") {
      const path = [...through, value.id];
      if (value.id === through[0])
        this.#report(invalid(value.at, `The bean "${value.id}" cannot be made before itself.`, path.join(" -> ")));
      else if (!through.includes(value.id)) this.#refuseCycle(file.named.get(value.id), path, file);
    }
    if (value?.kind !== "bean") return;
    const early =
      this.bindings.get(value.bean.className ?? "")?.kind === "library" || value.bean.prototype
        ? value.bean
        : { ...value.bean, properties: new Map() };
    for (const inner of walk({ kind: "bean", bean: early }))
      if (inner.kind === "ref") this.#refuseCycle(inner, through, file);
  }
}

/** With `auto-export` there are no interfaces to find, so the service takes its class's name. */
export function serviceNames({ names, bean }: BeanFile["exports"][number], file: BeanFile): readonly string[] {
  const target = bean.kind === "ref" ? file.named.get(bean.id) : bean;
  return names.length > 0
    ? names
    : [
        (target?.kind === "bean" ? target.bean.className : undefined) ??
          (bean.kind === "ref" ? bean.id : "java.lang.Object"),
      ];
}
