import { text } from "caravanserai";
import type { Step, TypeHandler } from "caravanserai/routes";
import { javaError } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, awaitable } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { StepSite } from "../spi/step.ts";
import { isJava, normalType, schemeOf } from "./data-types.ts";

export type Transform = (x: RouteExchange, from: string, to: string) => unknown;

export const TARGET_OPTIONS = {
  uri: text({ doc: "The endpoint that does the work." }),
  ref: text({ doc: "The id of that endpoint, or of the bean that does it." }),
  className: text({ doc: "The class of that bean." }),
};
const TRANSFORMER = {
  options: {
    ...TARGET_OPTIONS,
    fromType: text({ doc: "The type that it reads." }),
    toType: text({ doc: "The type that it writes." }),
    scheme: text({ doc: "It serves all types of this scheme, in both directions." }),
    name: text({ doc: "It serves this one type, in both directions." }),
  },
};
const ANY_OBJECT = "java:Object";

/** Its failure is that of the declared type, which is handled as a whole. */
export function oneStep(step: Step, site: StepSite): Promise<Flow> {
  return site.steps([{ at: site.at, ...step }], { handlers: false });
}

/** Calls a method of the bean that a custom transformer or validator names. */
export async function customCall(
  method: string,
  { ref, className }: { readonly ref?: string; readonly className?: string },
  site: StepSite,
): Promise<(x: RouteExchange, ...types: string[]) => unknown> {
  if (ref === undefined && className === undefined) throw routeInvalid('It needs a "ref" or a "className".');
  const bean = await site.bean<Record<string, (...given: unknown[]) => unknown>>(ref ?? `#class:${className}`);
  if (site.running && typeof bean()[method] !== "function")
    throw routeInvalid(`${ref ?? className} has no method "${method}".`);
  return (x, ...types) => awaitable(bean()[method]!(x, ...types));
}

async function byFormat(
  { dataFormat }: TypeHandler,
  site: StepSite,
  writes: boolean,
  reads: boolean,
): Promise<Transform> {
  const marshal = writes ? await oneStep({ kind: "marshal", dataFormat }, site) : undefined;
  const unmarshal = reads ? await oneStep({ kind: "unmarshal", dataFormat }, site) : undefined;
  return (x, from, to) => {
    const flow = isJava(to) ? unmarshal : isJava(from) && marshal;
    if (flow) return flow(x);
    throw javaError("IllegalArgumentException", `A data format cannot turn ${from} into ${to}.`);
  };
}

/** The transformers of a context that could make one type. */
export class Transformers {
  /** By "from to", or by a scheme or a name. */
  readonly #known = new Map<string, Transform>();
  readonly #formats = new Set<Transform>();
  readonly #to: string;

  private constructor(to: string) {
    this.#to = to;
  }

  static async leadingTo(to: string, outer: StepSite): Promise<Transformers> {
    const transformers = new Transformers(to);
    for (const definition of outer.context.transformers ?? []) {
      const site = outer.with({ at: definition.at });
      await site.guard(() => transformers.#add(definition, site));
    }
    return transformers;
  }

  async #add(definition: TypeHandler, site: StepSite): Promise<void> {
    const { fromType, toType, scheme, name, ...target } = site.settings(
      definition,
      TRANSFORMER,
      `<${definition.kind}>`,
    );
    const general = name ?? scheme;
    if (general === undefined && (fromType === undefined || toType === undefined))
      throw routeInvalid(`<${definition.kind}> needs "fromType" and "toType", or a "scheme".`);
    const isFor = (type: string): boolean => [this.#to, schemeOf(this.#to)].includes(normalType(type));
    if (general === undefined && !isFor(toType!)) return;
    const key = general ?? `${normalType(fromType!)} ${normalType(toType!)}`;
    if (definition.kind === "dataFormatTransformer") {
      const writes = !isJava(this.#to) && isFor(general ?? toType!);
      const transform = await byFormat(definition, site, writes, !writes);
      this.#formats.add(transform);
      this.#known.set(key, transform);
    } else if (definition.kind === "endpointTransformer")
      this.#known.set(key, await oneStep({ kind: "to", options: { uri: target.uri, ref: target.ref } }, site));
    else this.#known.set(key, await customCall("transform", target, site));
  }

  /** The closest, in Camel's order. */
  find(from: string): Transform | undefined {
    const to = this.#to;
    const fromScheme = schemeOf(from);
    const toScheme = schemeOf(to);
    const pairs = [`${from} ${to}`, `${fromScheme} ${to}`, `${from} ${toScheme}`, `${fromScheme} ${toScheme}`];
    const first = (...keys: string[]): Transform | undefined => keys.map((key) => this.#known.get(key)).find(Boolean);
    const exact = first(...pairs);
    if (exact) return exact;
    const write = first(to, toScheme);
    const read = first(from, fromScheme);
    if (!write || !read || isJava(from) || !this.#formats.has(write)) return write ?? read;
    // Between two formats the body passes through an object.
    return (x) => after(read(x, from, ANY_OBJECT), () => (x.halted ? undefined : write(x, ANY_OBJECT, to)));
  }
}
