// What writing asks of a type for every object, worked out once.
import { keysOf, TYPE_KEY, type ComplexType, type Field, type Group } from "./model.ts";
import { printerOf, type Printer } from "./simple-types.ts";

/** A field's markup under one name. Whole pieces save most of the joining of strings. */
export interface Tags {
  readonly name: string;
  /** `<name`, `<name>`, `</name>` and ` name="`. */
  readonly start: string;
  readonly open: string;
  readonly close: string;
  readonly assignment: string;
}

/** A field. These all have one shape, which fields from schemas and layouts do not. */
export class Member {
  readonly field: Field;
  readonly key: string;
  readonly name: string;
  readonly namespace: string;
  readonly many: boolean;
  /** For a simple type that needs nothing but the value. */
  readonly print: Printer | undefined;
  #tags: Tags | undefined;

  constructor(field: Field) {
    const { type } = field;
    this.field = field;
    this.key = field.key;
    this.name = field.name;
    this.namespace = field.namespace;
    this.many = field.many === true;
    this.print = type.kind === "simple" && type.base !== "QName" ? printerOf(type) : undefined;
  }

  /** The last are kept, since the prefix seldom changes from one document to the next. */
  tags(name: string): Tags {
    if (this.#tags?.name !== name)
      this.#tags = { name, start: `<${name}`, open: `<${name}>`, close: `</${name}>`, assignment: ` ${name}="` };
    return this.#tags;
  }
}

export class WritingPlan {
  readonly attributes: readonly Member[];
  readonly children: readonly (Member | Group)[];
  readonly isMixed: boolean;
  /** The keys that an object may have. */
  readonly names: ReadonlySet<string>;

  constructor(type: ComplexType) {
    const [first] = type.children;
    const fields = [...type.attributes, ...type.children].filter((child) => child.kind === "field");
    this.attributes = type.attributes.map((field) => new Member(field));
    this.children = type.children.map((child) => (child.kind === "field" ? new Member(child) : child));
    this.isMixed = first?.kind === "group" && first.isMixed === true;
    this.names = new Set([TYPE_KEY, ...keysOf(type), ...fields.map(({ name }) => name)]);
  }
}

const plans = new WeakMap<ComplexType, WritingPlan>();

export function planOf(type: ComplexType): WritingPlan {
  const known = plans.get(type);
  if (known) return known;
  const plan = new WritingPlan(type);
  plans.set(type, plan);
  return plan;
}
