// A layout once it is checked, and how the fields of an object meet the columns of a row.
import { didYouMean, messageOf } from "caravanserai/internal";
import { declareClass, isNothing } from "caravanserai/values";
import { unfit } from "../errors.ts";
import type { Callbacks, ColumnLayout, LayoutClass, ValueLayout } from "./layout.ts";
import type { Family, ValueType } from "./types.ts";

export type Fields = Record<string, unknown>;

export interface Column {
  /** As it is written; see `sqlName`. */
  readonly name: string;
  /** Its place among the entity's columns. */
  readonly index: number;
  /** Such as `Order.address.city`. */
  readonly label: string;
  readonly type: ValueType;
  readonly layout: ColumnLayout;
}

export interface Shape {
  readonly name: string;
  readonly className: string;
  readonly members: Map<string, Member>;
  readonly transient: readonly string[];
}

export interface ToOne {
  readonly kind: "one";
  readonly name: string;
  readonly target: Entity;
  readonly column: Column;
  readonly cascade: ReadonlySet<string>;
}

export interface ToMany {
  readonly kind: "many";
  readonly name: string;
  readonly target: Entity;
  readonly back: ToOne;
  readonly cascade: ReadonlySet<string>;
  readonly orphanRemoval: boolean;
  readonly eager: boolean;
  readonly order: readonly { readonly column: Column; readonly direction: string }[];
}

export type Member =
  | { readonly kind: "value"; readonly column: Column }
  | { readonly kind: "embedded"; readonly shape: Shape }
  | ToOne
  | ToMany;

export interface Entity extends Shape {
  readonly owner: LayoutClass;
  readonly table: string;
  readonly schema: string | undefined;
  readonly columns: Column[];
  readonly id: { readonly field: string; readonly column: Column };
  readonly version: { readonly field: string; readonly column: Column } | undefined;
  readonly generated: ValueLayout["generated"];
  readonly toOne: ToOne[];
  readonly toMany: ToMany[];
  readonly callbacks: Callbacks;
}

/** A name in quotes or backticks keeps its letter case, as in JPA. */
export function sqlName(name: string, family: Family): string {
  return name.replaceAll(/["`]/g, family === "mysql" ? "`" : '"');
}

export function tableOf({ schema, table }: Entity, family: Family): string {
  return sqlName(schema === undefined ? table : `${schema}.${table}`, family);
}

function converted(column: Column, direction: "read" | "write", value: unknown): unknown {
  const given = value ?? column.type.zero;
  try {
    return isNothing(given) ? null : column.type[direction](given);
  } catch (error) {
    throw unfit(`${column.label} cannot be ${direction === "read" ? "read" : "stored"}: ${messageOf(error)}`, error);
  }
}

export const fromColumn = (column: Column, stored: unknown): unknown => converted(column, "read", stored);
export const toColumn = (column: Column, value: unknown): unknown => converted(column, "write", value);

/** Null while it has none. Java leaves 0 in a primitive whose value is yet to be generated. */
export function idOf({ id, generated }: Entity, object: Fields): unknown {
  const value = object[id.field];
  if (isNothing(value)) return null;
  const stored = toColumn(id.column, value);
  return generated && stored === 0 ? null : stored;
}

export function blank({ className }: Shape): Fields {
  const made = {};
  declareClass(made, className);
  return made;
}

/** A key that no column takes would be lost without a word. */
export function requireFit(shape: Shape, value: unknown): Fields {
  const isObject = typeof value === "object" && value !== null && !(Symbol.iterator in value);
  if (!isObject) throw unfit(`A ${shape.name} must be an object. Unmarshal it first, as from JSON or CSV.`);
  for (const key of Object.keys(value)) {
    if (shape.members.has(key) || shape.transient.includes(key)) continue;
    const hint = didYouMean(key, shape.members.keys()) ?? 'Add it to the layout\'s "fields" or "transient".';
    throw unfit(`${shape.name} has no field "${key}". ${hint}`);
  }
  return value as Fields;
}

/** Sets the fields that are no relations. Says whether any column had a value. */
export function readValues(shape: Shape, row: readonly unknown[], into: Fields): boolean {
  let hasValue = false;
  for (const [name, member] of shape.members) {
    if (member.kind === "value") {
      into[name] = fromColumn(member.column, row[member.column.index]);
      hasValue ||= !isNothing(row[member.column.index]);
    } else if (member.kind === "embedded") {
      const inner = blank(member.shape);
      into[name] = readValues(member.shape, row, inner) ? inner : null;
      hasValue ||= into[name] !== null;
    }
  }
  return hasValue;
}

/** An object from JSON may lack fields, which in Java would hold null or zero. */
export function fillAbsent({ members }: Shape, object: Fields): void {
  for (const [name, member] of members) {
    const value = object[name];
    if (member.kind === "value") object[name] = value ?? member.column.type.zero ?? null;
    else if (value === undefined) object[name] = member.kind === "many" ? [] : null;
    else if (member.kind === "embedded" && value !== null) fillAbsent(member.shape, value as Fields);
  }
}

/** Sets the columns that are no relations. */
export function writeValues(shape: Shape, object: Fields | null, row: unknown[]): unknown[] {
  for (const [name, member] of shape.members) {
    if (member.kind === "one" || member.kind === "many") continue;
    const value = object?.[name];
    if (member.kind === "value") row[member.column.index] = object && toColumn(member.column, value);
    else writeValues(member.shape, isNothing(value) ? null : requireFit(member.shape, value), row);
  }
  return row;
}
