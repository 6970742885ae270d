// Checks one class's layout, and makes members and columns of its fields.
import { Problem, type Place } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { isNothing } from "caravanserai/values";
import type { Column, Member, Shape } from "./entity.ts";
import { classBehind, hasLayout } from "./layout.ts";
import type { ColumnLayout, EmbeddedLayout, FieldLayout, JpaLayout, LayoutClass, ValueLayout } from "./layout.ts";
import { enumType, TYPES, type ValueType } from "./types.ts";

export interface DeclaredClass {
  readonly owner: LayoutClass;
  readonly name: string;
  readonly className: string;
  readonly at: Place;
}

const CLASS_KEYS =
  "name table schema embeddable mappedSuperclass fields transient queries prePersist preUpdate preConsumed consumed";
const COLUMN_KEYS = "column nullable unique insertable updatable length precision scale columnDefinition";
const FIELD_KEYS = {
  value: `type id generated version enum enumerated convert ${COLUMN_KEYS}`,
  embedded: "embedded columns",
  manyToOne: `manyToOne cascade ${COLUMN_KEYS}`,
  oneToMany: "oneToMany mappedBy cascade orphanRemoval orderBy eager",
};
const LEFT_OUT: Readonly<Record<string, string>> = {
  oneToOne: "Write manyToOne on the side that has the column.",
  manyToMany: "Make the join table an entity with two manyToOne fields.",
};
const SQL_NAME = /^(?:[\p{L}_][\p{L}\d_$]*|"[^"`]+"|`[^"`]+`)$/u;

export function invalidLayout({ name, at }: DeclaredClass, fault: string, hint?: string): Problem {
  return new Problem("LAYOUT_INVALID", { at, message: `In the layout of ${name}, ${fault}.`, hint });
}

function allowKeys(declared: DeclaredClass, written: object, allowed: string, where: string): void {
  const names = allowed.split(" ");
  const other = Object.keys(written).find((key) => !names.includes(key));
  if (other === undefined) return;
  const hint = LEFT_OUT[other] ?? didYouMean(other, names) ?? `There are: ${names.join(", ")}.`;
  throw invalidLayout(declared, `${where} has no setting "${other}"`, hint);
}

export function checkedName(declared: DeclaredClass, name: string): string {
  if (SQL_NAME.test(name)) return name;
  throw invalidLayout(declared, `"${name}" is not a name in SQL`, "Put it in double quotes.");
}

/** With what it inherits from mapped superclasses. */
export function layoutOf(declared: DeclaredClass, owner = declared.owner): JpaLayout {
  const own = (hasLayout(owner) ? owner.jpa : { fields: {} }) as JpaLayout;
  if (typeof own?.fields !== "object") throw invalidLayout(declared, 'there are no "fields"');
  allowKeys(declared, own, CLASS_KEYS, "the class");
  const parent = Object.getPrototypeOf(owner) as LayoutClass;
  if (parent.jpa === undefined) return own;
  const { mappedSuperclass, ...inherited } = layoutOf(declared, parent);
  if (hasLayout(parent) && !mappedSuperclass)
    throw invalidLayout(declared, "one entity extends another", "Only a mappedSuperclass can be extended.");
  const transient = [...(inherited.transient ?? []), ...(own.transient ?? [])];
  return { ...inherited, ...own, fields: { ...inherited.fields, ...own.fields }, transient };
}

export function kindOf(declared: DeclaredClass, name: string, field: FieldLayout): keyof typeof FIELD_KEYS {
  if (typeof field === "string") return "value";
  if (typeof field !== "object" || field === null) throw invalidLayout(declared, `the field ${name} has no type`);
  const kind = (["embedded", "manyToOne", "oneToMany"] as const).find((key) => key in field) ?? "value";
  allowKeys(declared, field, FIELD_KEYS[kind], `the field ${name}`);
  return kind;
}

function typeOf(declared: DeclaredClass, name: string, field: ValueLayout): ValueType {
  const { enumerated = "ORDINAL", convert } = field;
  if (!["ORDINAL", "STRING"].includes(enumerated))
    throw invalidLayout(declared, `"enumerated" of ${name} is neither ORDINAL nor STRING`);
  if (field.enum) return enumType(field.enum, enumerated === "STRING");
  const type = TYPES.get(field.type ?? "");
  if (!type) {
    const hint = didYouMean(field.type ?? "", TYPES.keys()) ?? `There are: ${[...TYPES.keys()].join(", ")}.`;
    throw invalidLayout(declared, `the field ${name} has no known type`, hint);
  }
  if (!convert) return type;
  return {
    kind: "other",
    definition: (family, column) => type.definition(family, column),
    read: (stored) => convert.fromDatabase(type.read(stored)),
    write(value) {
      const stored = convert.toDatabase(value);
      return isNothing(stored) ? null : type.write(stored);
    },
  };
}

/** Gathers the columns of one entity. */
export class Columns {
  readonly all: Column[] = [];
  readonly #declared: DeclaredClass;

  constructor(declared: DeclaredClass) {
    this.#declared = declared;
  }

  add(name: string, label: string, type: ValueType, layout: ColumnLayout): Column {
    const isWritten = ({ insertable, updatable }: ColumnLayout): boolean => insertable !== false || updatable !== false;
    const twin = this.all.find((other) => other.name.toLowerCase() === name.toLowerCase() && isWritten(other.layout));
    if (twin && isWritten(layout)) {
      const hint = "Give one another column, or set insertable and updatable to false.";
      throw invalidLayout(this.#declared, `${twin.label} and ${label} both write the column ${name}`, hint);
    }
    const column = { name: checkedName(this.#declared, name), index: this.all.length, label, type, layout };
    this.all.push(column);
    return column;
  }

  value(name: string, label: string, written: string | ValueLayout, columnName?: string): Member {
    const field = typeof written === "string" ? { type: written } : written;
    const type = typeOf(this.#declared, name, field);
    return { kind: "value", column: this.add(columnName ?? field.column ?? name, label, type, field) };
  }

  embedded(name: string, label: string, { embedded, columns = {} }: EmbeddedLayout): Member {
    const declared = this.#declared;
    const owner = classBehind(embedded);
    const layout = hasLayout(owner) ? layoutOf(declared, owner) : undefined;
    if (!layout?.embeddable) throw invalidLayout(declared, `the class of ${name} is not "embeddable"`);
    const stray = Object.keys(columns).find((field) => !Object.hasOwn(layout.fields, field));
    if (stray !== undefined) throw invalidLayout(declared, `"columns" of ${name} names no field "${stray}"`);
    const className = declared.className.replace(/[^.]*$/, owner.name);
    const shape: Shape = { name: label, className, members: new Map(), transient: layout.transient ?? [] };
    for (const [inner, field] of Object.entries(layout.fields)) {
      const kind = kindOf(declared, inner, field);
      const path = `${label}.${inner}`;
      if (kind === "embedded") shape.members.set(inner, this.embedded(inner, path, field as EmbeddedLayout));
      else if (kind !== "value") throw invalidLayout(declared, `the embedded ${path} is a relation`);
      else {
        // The whole value may be absent, so even a primitive's column may be null.
        const value = typeof field === "string" ? { type: field } : (field as ValueLayout);
        shape.members.set(inner, this.value(inner, path, { nullable: true, ...value }, columns[inner]));
      }
    }
    return { kind: "embedded", shape };
  }
}
