import type { BundleContext, Place, Problem } from "caravanserai";
import type { LibraryBean } from "caravanserai/camel-core";
import type { Declarations, TextValue } from "./declarations.ts";
import type { MethodTransaction } from "./transactions.ts";

/** What a property or an argument is given, with placeholders filled. */
export type Value =
  | TextValue
  | { readonly kind: "data"; readonly data: unknown }
  | { readonly kind: "ref"; readonly id: string; readonly at: Place }
  | { readonly kind: "bean"; readonly bean: BeanDefinition }
  | { readonly kind: "list" | "set"; readonly items: readonly Value[] }
  | { readonly kind: "map"; readonly entries: readonly (readonly [key: string, value: Value])[] };

export interface BeanDefinition {
  readonly id: string;
  readonly className: string | undefined;
  readonly arguments: readonly Value[];
  readonly properties: ReadonlyMap<string, Value>;
  readonly factoryMethod?: string;
  readonly factoryBean?: string;
  readonly initMethod?: string;
  readonly destroyMethod?: string;
  /** The file's defaults, called only on beans that have them. */
  readonly defaultInitMethod?: string;
  readonly defaultDestroyMethod?: string;
  readonly transactions?: readonly MethodTransaction[];
  readonly dependsOn: readonly string[];
  /** Each bean that refers to it gets its own. */
  readonly prototype: boolean;
  readonly at: Place;
}

export interface ServiceImport {
  readonly id: string;
  readonly service: string;
  readonly filter: string | undefined;
  readonly optional: boolean;
  readonly many: boolean;
  readonly listeners: readonly { readonly bean: Value; readonly bind?: string; readonly unbind?: string }[];
  readonly at: Place;
}

export interface ServiceExport {
  readonly bean: Value;
  readonly names: readonly string[];
  readonly properties: Value;
  readonly at: Place;
}

export interface BeanFile {
  /** In the order of the files. An alias is a `ref`. */
  readonly named: ReadonlyMap<string, Value>;
  readonly imports: readonly ServiceImport[];
  readonly exports: readonly ServiceExport[];
}

/** How to make beans of a class. */
export type Binding =
  /** The user's: a class to construct, or an object or function to use as it is. */
  | { readonly kind: "export"; readonly value: unknown; readonly declarations: Declarations }
  | { readonly kind: "service"; readonly need: string }
  | {
      readonly kind: "library";
      readonly scheme?: string;
      readonly withoutEffect?: string;
      /** What is to be said of one bean's settings, in place of `withoutEffect`. */
      readonly check?: (bean: BeanDefinition) => Problem | undefined;
      create(bean: LibraryBean, ctx: BundleContext, services: Readonly<Record<string, unknown>>): unknown;
    };

/** What a factory makes may be of any class. */
export function declarationsOf(bean: BeanDefinition, binding: Binding | undefined): Declarations | undefined {
  return binding?.kind === "export" && bean.factoryMethod === undefined ? binding.declarations : undefined;
}

/** A value and all that it holds, inner beans' values included. */
export function* walk(value: Value): Generator<Value> {
  yield value;
  if (value.kind === "list" || value.kind === "set") for (const item of value.items) yield* walk(item);
  if (value.kind === "map") for (const [, item] of value.entries) yield* walk(item);
  if (value.kind !== "bean") return;
  const { bean } = value;
  for (const item of [...bean.arguments, ...bean.properties.values()]) yield* walk(item);
  for (const id of [bean.factoryBean ?? [], bean.dependsOn].flat()) yield { kind: "ref", id, at: bean.at };
}
