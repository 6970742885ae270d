// Compiles `resultType` and `<resultMap>` into shapes, which rows.ts fills.
import type { XmlElement } from "caravanserai/internal";
import { allowAttributes, attribute, invalid, required, unsupported } from "./elements.ts";
import type { Definition, Mapper } from "./mappers.ts";
import { stepsOf } from "./paths.ts";
import type { Query } from "./query.ts";
import type { Types } from "./types.ts";

export interface Column {
  /** Absent for a column that only tells rows apart. */
  readonly path: readonly string[] | undefined;
  readonly column: string;
  readonly isId: boolean;
  read(value: unknown): unknown;
}

export interface Joined {
  readonly path: readonly string[];
  readonly isList: boolean;
  readonly shape: Shape;
  readonly columnPrefix: string;
  readonly notNullColumns: readonly string[];
}

export interface Selected {
  readonly path: readonly string[];
  readonly isList: boolean;
  readonly statement: Query;
  /** One column is the parameter itself. Several make a map, under these names. */
  readonly columns: string | readonly (readonly [name: string, column: string])[];
}

export interface Shape {
  /** For a result that is one column's value. */
  readonly readValue: ((value: unknown) => unknown) | undefined;
  readonly make: () => object;
  readonly isMap: boolean;
  readonly autoMapping: boolean | undefined;
  readonly columns: Column[];
  readonly joined: Joined[];
  readonly selected: Selected[];
}

const NESTED_ATTRIBUTES =
  "property column javaType ofType jdbcType select resultMap notNullColumn columnPrefix autoMapping fetchType";

export class ResultMaps {
  readonly #types: Types;
  readonly #statementOf: (definition: Definition) => Query;
  /** A map is noted before it is filled, since it may hold itself. */
  readonly #shapes = new Map<XmlElement, Shape>();

  constructor(types: Types, statementOf: (definition: Definition) => Query) {
    this.#types = types;
    this.#statementOf = statementOf;
  }

  /** Of a statement. Undefined if it names none. */
  shapeOf({ element, mapper }: Definition): Shape | undefined {
    const name = attribute(element, "resultMap");
    if (name !== undefined) return this.#named(name, mapper, element);
    const type = attribute(element, "resultType");
    return type === undefined ? undefined : this.#empty(type, element);
  }

  #empty(type: string | undefined, element: XmlElement): Shape {
    const types = this.#types;
    const isValue = type !== undefined && types.isValue(type);
    const autoMapping = attribute(element, "autoMapping");
    return {
      readValue: isValue ? types.reader(type, undefined, element) : undefined,
      make: types.maker(isValue ? undefined : type),
      isMap: type !== undefined && types.isMap(type),
      autoMapping: autoMapping === undefined ? undefined : autoMapping === "true",
      columns: [],
      joined: [],
      selected: [],
    };
  }

  #named(name: string, from: Mapper, reference: XmlElement): Shape {
    const definition = from.find("resultMap", name, reference);
    const { element } = definition;
    const known = this.#shapes.get(element);
    if (known) return known;
    allowAttributes(element, "id type extends autoMapping");
    const shape = this.#empty(required(element, "type"), element);
    this.#shapes.set(element, shape);
    for (const mapping of mappingsOf(definition, [])) this.#add(shape, mapping);
    return shape;
  }

  #add(shape: Shape, { element, mapper }: Definition): void {
    const { name } = element;
    if (name === "constructor") {
      for (const argument of element.children) this.#addColumn(shape, argument, argumentName(argument));
    } else if (name === "id" || name === "result") {
      this.#addColumn(shape, element, attribute(element, "property"));
    } else if (name === "association" || name === "collection") {
      this.#addNested(shape, { element, mapper });
    } else {
      throw unsupported(
        element,
        `<${name}> in a result map`,
        "Map the columns of all cases, and tell them apart in the route.",
      );
    }
  }

  #addColumn(shape: Shape, element: XmlElement, property: string | undefined): void {
    allowAttributes(element, "property name column javaType jdbcType typeHandler");
    shape.columns.push({
      path: property === undefined ? undefined : stepsOf(property),
      column: required(element, "column"),
      isId: element.name.startsWith("id"),
      read: this.#types.reader(attribute(element, "javaType"), attribute(element, "typeHandler"), element),
    });
  }

  #addNested(shape: Shape, { element, mapper }: Definition): void {
    allowAttributes(element, NESTED_ATTRIBUTES);
    const path = stepsOf(required(element, "property"));
    const isList = element.name === "collection";
    const select = attribute(element, "select");
    if (select !== undefined) {
      const statement = this.#statementOf(mapper.find("statement", select, element));
      shape.selected.push({ path, isList, statement, columns: columnsIn(required(element, "column")) });
      return;
    }
    const name = attribute(element, "resultMap");
    const type = attribute(element, isList ? "ofType" : "javaType");
    const inner = name === undefined ? this.#empty(type, element) : this.#named(name, mapper, element);
    if (name === undefined) for (const child of element.children) this.#add(inner, { element: child, mapper });
    const notNullColumns = attribute(element, "notNullColumn")?.match(/[^\s{},]+/g) ?? [];
    shape.joined.push({
      path,
      isList,
      shape: inner,
      notNullColumns,
      columnPrefix: attribute(element, "columnPrefix") ?? "",
    });
  }
}

function argumentName(argument: XmlElement): string {
  const name = attribute(argument, "name");
  if (name !== undefined) return name;
  throw unsupported(argument, `<${argument.name}> without "name"`, "Name the field that the argument sets.");
}

function columnsIn(written: string): Selected["columns"] {
  if (!written.includes("=")) return written;
  return [...written.matchAll(/([^\s{,=]+)\s*=\s*([^\s},]+)/g)].map(([, name, column]) => [name!, column!] as const);
}

/** Its own, after those of the map that it extends. */
function mappingsOf({ element, mapper }: Definition, children: readonly XmlElement[]): Definition[] {
  if (children.includes(element)) throw invalid(element, "This result map extends itself.");
  const own = element.children.map((child) => ({ element: child, mapper }));
  const parent = attribute(element, "extends");
  if (parent === undefined) return own;
  const overridden = new Set(element.children.flatMap((child) => attribute(child, "property") ?? []));
  const inherited = mappingsOf(mapper.find("resultMap", parent, element), [...children, element]);
  return [...inherited.filter((mapping) => !overridden.has(attribute(mapping.element, "property") ?? "")), ...own];
}
