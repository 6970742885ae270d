// What reading asks of a type for every element, worked out once.
import type { ComplexType, Field, Group, Type } from "./model.ts";
import { parserOf, type Parser } from "./simple-types.ts";

/** Where an element or an attribute goes. Slots all have one shape, which fields from schemas and layouts do not. */
export class Slot {
  readonly field: Field;
  readonly group: Group | undefined;
  readonly name: string;
  readonly namespace: string;
  /** These two are the group's, if it is in one. */
  readonly key: string;
  readonly many: boolean;
  readonly isWrapped: boolean;
  /** For a simple type that needs nothing but the text. */
  readonly parse: Parser | undefined;
  /** The next with this name, in another namespace. */
  readonly namesake: Slot | undefined;

  constructor(field: Field, group?: Group, namesake?: Slot) {
    this.field = field;
    this.group = group;
    this.name = field.name;
    this.namespace = field.namespace;
    this.key = (group ?? field).key;
    this.many = (group ?? field).many === true;
    this.isWrapped = !group && field.wrapper !== undefined;
    this.parse = plainParserOf(field.type);
    this.namesake = namesake;
  }
}

function plainParserOf(type: Type): Parser | undefined {
  return type.kind === "simple" && type.base !== "QName" ? parserOf(type) : undefined;
}

export class ReadingPlan {
  /** By local name. */
  readonly elements = new Map<string, Slot>();
  readonly attributes: readonly Slot[];
  /** The groups that take text, and elements of any name. */
  readonly mixed: Group | undefined;
  readonly open: Group | undefined;
  /** The keys that hold an empty list where the XML has no item. */
  readonly lists: readonly string[];

  constructor({ children, attributes }: ComplexType) {
    // Backwards, so that the first of a name is found first.
    for (const child of children.toReversed()) {
      const group = child.kind === "group" ? child : undefined;
      for (const field of child.kind === "group" ? child.members.toReversed() : [child]) {
        const name = field.wrapper ?? field.name;
        this.elements.set(name, new Slot(field, group, this.elements.get(name)));
      }
    }
    const groups = children.filter((child) => child.kind === "group");
    const lists = children.filter((child) => child.many && (child.kind === "group" || child.wrapper === undefined));
    this.attributes = attributes.map((field) => new Slot(field));
    this.mixed = groups.findLast(({ isMixed }) => isMixed);
    this.open = groups.find(({ takesAny }) => takesAny);
    this.lists = lists.map(({ key }) => key);
  }
}

const plans = new WeakMap<ComplexType, ReadingPlan>();

export function planOf(type: ComplexType): ReadingPlan {
  const known = plans.get(type);
  if (known) return known;
  const plan = new ReadingPlan(type);
  plans.set(type, plan);
  return plan;
}
