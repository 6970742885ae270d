// What users write in `static jpa`, in place of JPA's annotations.
import type { Exchange } from "caravanserai/routes";

export type LayoutClass = (abstract new () => object) & { readonly jpa?: unknown };

/** A class, or a function that gives one that is declared further down. */
export type ClassReference = LayoutClass | (() => LayoutClass);

export interface ColumnLayout {
  readonly column?: string;
  readonly nullable?: boolean;
  readonly unique?: boolean;
  readonly insertable?: boolean;
  readonly updatable?: boolean;
  readonly length?: number;
  readonly precision?: number;
  readonly scale?: number;
  readonly columnDefinition?: string;
}

export interface ValueLayout extends ColumnLayout {
  /** The Java type, such as `String`, `long` or `LocalDate`. */
  readonly type?: string;
  readonly id?: boolean;
  readonly generated?: "identity" | "uuid" | { readonly sequence: string; readonly allocationSize?: number };
  readonly version?: boolean;
  /** The constants of an enum, in their order. */
  readonly enum?: readonly string[];
  readonly enumerated?: "ORDINAL" | "STRING";
  /** Stands between the field and a column of the `type`. Neither method is called for null. */
  readonly convert?: { toDatabase(value: unknown): unknown; fromDatabase(stored: unknown): unknown };
}

export interface EmbeddedLayout {
  readonly embedded: ClassReference;
  /** Other column names, by field. */
  readonly columns?: Readonly<Record<string, string>>;
}

export type Cascade = "ALL" | "PERSIST" | "MERGE" | "REMOVE" | "REFRESH" | "DETACH";

export interface ToOneLayout extends ColumnLayout {
  readonly manyToOne: ClassReference;
  readonly cascade?: Cascade | readonly Cascade[];
}

export interface ToManyLayout {
  readonly oneToMany: ClassReference;
  /** The items' `manyToOne` field that points back. */
  readonly mappedBy: string;
  readonly cascade?: Cascade | readonly Cascade[];
  readonly orphanRemoval?: boolean;
  /** Fields of the items, such as `position desc, id`. */
  readonly orderBy?: string;
  /** Also loads the list where its owner is only referred to. */
  readonly eager?: boolean;
}

export type FieldLayout = string | ValueLayout | EmbeddedLayout | ToOneLayout | ToManyLayout;

export interface Callbacks<T = Record<string, unknown>> {
  prePersist?(entity: T): unknown;
  preUpdate?(entity: T): unknown;
  preConsumed?(entity: T, x: Exchange): unknown;
  consumed?(entity: T, x: Exchange): unknown;
}

export interface NativeQueryLayout {
  readonly sql: string;
  readonly resultClass?: ClassReference;
}

export interface JpaLayout<T = Record<string, unknown>> extends Callbacks<T> {
  /** The entity's name in queries; the class's by default. */
  readonly name?: string;
  readonly table?: string;
  readonly schema?: string;
  readonly embeddable?: boolean;
  readonly mappedSuperclass?: boolean;
  readonly fields: Readonly<Record<string, FieldLayout>>;
  /** Fields that are not stored. */
  readonly transient?: readonly string[];
  readonly queries?: Readonly<Record<string, string | NativeQueryLayout>>;
}

export function hasLayout(value: unknown): value is LayoutClass {
  return typeof value === "function" && Object.hasOwn(value, "jpa");
}

/** An arrow function has no prototype, and a class has one. */
export function classBehind(reference: ClassReference): LayoutClass {
  const isArrow = typeof reference === "function" && reference.prototype === undefined;
  return isArrow ? (reference as () => LayoutClass)() : (reference as LayoutClass);
}
