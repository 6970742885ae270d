import { isProblem, Problem, type BundleContext } from "caravanserai";
import { didYouMean, messageOf } from "caravanserai/internal";
import type { Beans } from "caravanserai/camel-core";
import { invalid } from "../node.ts";
import { convert, propertyHint, setterOf } from "./declarations.ts";
import {
  declarationsOf,
  type BeanDefinition,
  type BeanFile,
  type Binding,
  type ServiceImport,
  type Value,
} from "./model.ts";
import { withTransactions } from "./transactions.ts";
import { CONTEXT_IDS, isClass, serviceNames } from "./wiring.ts";

type Target = Record<string, unknown>;

function membersOf(target: object): string[] {
  return [...Object.keys(target), ...Object.getOwnPropertyNames(Object.getPrototypeOf(target) ?? {})];
}

/** Makes a bundle's beans when it starts, and destroys them, newest first, when it stops. */
export class BeanFactory implements Beans {
  readonly #made = new Map<string, unknown>();
  /** Beans that stand inside others. No reference can name them. */
  readonly #inner = new Map<string, unknown>();
  readonly #file: BeanFile;
  readonly #bindings: ReadonlyMap<string, Binding>;
  readonly #ctx: BundleContext;
  readonly #services: Readonly<Record<string, unknown>>;

  constructor(
    file: BeanFile,
    bindings: ReadonlyMap<string, Binding>,
    ctx: BundleContext,
    services: Readonly<Record<string, unknown>>,
  ) {
    this.#file = file;
    this.#bindings = bindings;
    this.#ctx = ctx;
    this.#services = services;
  }

  async start(): Promise<this> {
    for (const id of [...this.#file.named.keys(), ...this.#file.imports.map((imported) => imported.id)])
      this.#made.set(id, await this.#named(id));
    for (const imported of this.#file.imports) await this.#tellListeners(imported);
    for (const exported of this.#file.exports) {
      this.#ctx.services.register(
        serviceNames(exported, this.#file),
        await this.#value(exported.bean),
        (await this.#value(exported.properties)) as Target,
      );
    }
    return this;
  }

  get(id: string): unknown {
    return this.#made.get(id) ?? this.#inner.get(id) ?? this.#services[`reference ${id}`];
  }

  instantiate(className: string): Promise<unknown> {
    return this.#create({
      id: className,
      className,
      arguments: [],
      properties: new Map(),
      dependsOn: [],
      prototype: true,
      at: { file: this.#ctx.bundle.name },
    });
  }

  async #named(id: string): Promise<unknown> {
    const value = this.#file.named.get(id);
    if (value === undefined) return CONTEXT_IDS.includes(id) ? this.#ctx : this.#services[`reference ${id}`];
    if (value.kind === "bean" && value.bean.prototype) return this.#create(value.bean);
    if (!this.#made.has(id))
      this.#made.set(
        id,
        value.kind === "bean"
          ? await this.#create(value.bean, (early) => this.#made.set(id, early))
          : await this.#value(value),
      );
    return this.#made.get(id);
  }

  async #values(values: Iterable<Value>, typeOf?: (index: number) => string | undefined): Promise<unknown[]> {
    const made: unknown[] = [];
    for (const value of values) made.push(await this.#value(value, undefined, typeOf?.(made.length)));
    return made;
  }

  async #table(entries: readonly (readonly [string, Value])[]): Promise<Target> {
    const values = await this.#values(entries.map(([, value]) => value));
    return Object.fromEntries(entries.map(([key], index) => [key, values[index]]));
  }

  async #value(value: Value, present?: unknown, declared?: string): Promise<unknown> {
    switch (value.kind) {
      case "text":
        return convert(value, present === undefined || present === null ? declared : typeof present);
      case "data":
        return value.data;
      case "ref":
        return this.#named(value.id);
      case "bean":
        this.#inner.set(value.bean.id, await this.#create(value.bean));
        return this.#inner.get(value.bean.id);
      case "list":
        return this.#values(value.items);
      case "set":
        return new Set(await this.#values(value.items));
      case "map":
        return present instanceof Map
          ? new Map(Object.entries(await this.#table(value.entries)))
          : this.#table(value.entries);
    }
  }

  /** `publish` gets the bean before its properties are set, so that two beans can refer to each other. */
  async #create(bean: BeanDefinition, publish?: (early: unknown) => void): Promise<unknown> {
    try {
      for (const id of bean.dependsOn) await this.#named(id);
      const binding = this.#bindings.get(bean.className ?? "");
      const declared = declarationsOf(bean, binding);
      const given = await this.#values(bean.arguments, (index) => declared?.argument(index));
      if (binding?.kind === "library") {
        const { id, className = "", at, factoryMethod } = bean;
        return await binding.create(
          { id, className, at, factoryMethod, arguments: given, properties: await this.#table([...bean.properties]) },
          this.#ctx,
          this.#services,
        );
      }
      const origin = bean.factoryBean === undefined ? this.#originOf(binding!) : await this.#named(bean.factoryBean);
      const made =
        bean.factoryMethod === undefined
          ? construct(origin, given, bean)
          : await method(origin, bean.factoryMethod, bean)(...given);
      publish?.(made);
      for (const [name, value] of bean.properties)
        await this.#assign(made as Target, name, value, bean, declared?.property(name));
      const optional = (name: string | undefined): string | undefined =>
        typeof (made as Target | undefined)?.[name ?? ""] === "function" ? name : undefined;
      const init = bean.initMethod ?? optional(bean.defaultInitMethod);
      const destroy = bean.destroyMethod ?? optional(bean.defaultDestroyMethod);
      const undo = destroy === undefined ? undefined : method(made, destroy, bean);
      if (init !== undefined) await method(made, init, bean)();
      if (undo) this.#ctx.scope.own(`bean ${bean.id}`, undo);
      return bean.transactions?.length ? withTransactions(made as object, bean.transactions, this.#ctx.scope) : made;
    } catch (error) {
      if (isProblem(error) && error.at) throw error;
      if (isProblem(error)) throw Object.assign(error, { at: bean.at });
      throw new Problem("BEAN_FAILED", {
        at: bean.at,
        message: `The bean "${bean.id}" could not be made: ${messageOf(error)}`,
        cause: error,
      });
    }
  }

  #originOf(binding: Exclude<Binding, { kind: "library" }>): unknown {
    return binding.kind === "export" ? binding.value : this.#services[binding.need];
  }

  async #assign(target: Target, name: string, value: Value, bean: BeanDefinition, declared?: string): Promise<unknown> {
    const [, outer, inner] = /^([^.]+)\.(.+)$/.exec(name) ?? [];
    if (outer !== undefined) {
      target[outer] ??= {};
      return this.#assign(target[outer] as Target, inner!, value, bean);
    }
    const setter = target[setterOf(name)];
    const made = await this.#value(value, target[name], declared);
    if (typeof setter === "function") return setter.call(target, made) as unknown;
    // A field that is only declared does not exist yet, so a name is refused only when it looks like a slip.
    const hint = name in target ? undefined : propertyHint(name, membersOf(target));
    if (hint)
      throw new Problem("OPTION_UNKNOWN", {
        at: "at" in value ? value.at : bean.at,
        message: `${bean.className} has no property "${name}".`,
        hint,
      });
    target[name] = made;
    return made;
  }

  async #tellListeners({ service, filter, listeners, at }: ServiceImport): Promise<void> {
    for (const { bean, bind, unbind } of listeners) {
      const listener = await this.#value(bean);
      const [added, removed] = [bind, unbind].map((name) =>
        name === undefined ? undefined : method(listener, name, { id: "listener", at }),
      );
      this.#ctx.services.track(service, {
        filter,
        added: (found, { properties }) => added?.(found, properties),
        removed: (found, { properties }) => removed?.(found, properties),
      });
    }
  }
}

function construct(origin: unknown, given: readonly unknown[], bean: BeanDefinition): unknown {
  if (isClass(origin)) return new origin(...given);
  if (given.length > 0) throw invalid(bean.at, `${bean.className} is no class, so it takes no constructor arguments.`);
  // Two beans of one plain object must not see each other's properties.
  const shared =
    bean.properties.size > 0 && typeof origin === "object" && Object.getPrototypeOf(origin) === Object.prototype;
  return shared ? { ...origin } : origin;
}

function method(
  target: unknown,
  name: string,
  bean: Pick<BeanDefinition, "id" | "at">,
): (...values: unknown[]) => unknown {
  const found: unknown = Reflect.get(Object(target), name);
  if (typeof found === "function") return (...values) => found.apply(target, values) as unknown;
  throw invalid(
    bean.at,
    `The bean "${bean.id}" has no method "${name}".`,
    didYouMean(name, membersOf(Object(target) as object)),
  );
}
