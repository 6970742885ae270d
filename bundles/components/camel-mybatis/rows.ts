// Makes a query's rows into results of a shape. With joined maps, rows of the same id become one result.
import type { Result, Row } from "caravanserai/jdbc";
import { isNothing, toText } from "caravanserai/values";
import { fieldOf, setField, setPath } from "./paths.ts";
import type { Joined, Selected, Shape } from "./result-maps.ts";
import type { Settings } from "./settings.ts";

/** A further query, for a field of a result. */
export interface Pending {
  readonly owner: object;
  readonly selected: Selected;
  readonly parameter: unknown;
}

/** A result, and for each of its joined maps what it holds so far, by id. */
interface Node {
  readonly shape: Shape;
  readonly value: unknown;
  readonly parent: Node | undefined;
  readonly held: Map<Joined, Map<string, Node>>;
}

export class RowMapper {
  readonly pending: Pending[] = [];
  readonly #settings: Settings;
  readonly #spell: (column: string) => string | undefined;
  readonly #columns: readonly string[];
  readonly #byLowerCase: ReadonlyMap<string, string>;
  readonly #automatic = new Map<Shape, Map<string, [column: string, field: string][]>>();
  #isJoined = false;

  /** `spell` gives a column's name as the statement has it, since databases change its letter case. */
  constructor({ columns = [] }: Result, settings: Settings, spell: (column: string) => string | undefined) {
    this.#settings = settings;
    this.#spell = spell;
    this.#columns = columns;
    this.#byLowerCase = new Map(columns.toReversed().map((column) => [column.toLowerCase(), column]));
  }

  map(rows: readonly Row[], shape: Shape): unknown[] {
    this.#isJoined = shape.joined.length > 0;
    if (!this.#isJoined) return rows.map((row) => this.#make(row, shape, "", undefined)?.value ?? null);
    const known = new Map<string, Node>();
    return rows.flatMap((row) => {
      const { node, isNew } = this.#visit(row, shape, "", undefined, known);
      return isNew ? [node?.value ?? null] : [];
    });
  }

  #valueIn(row: Row, column: string): unknown {
    const name = this.#byLowerCase.get(column.toLowerCase());
    return name === undefined ? undefined : row[name];
  }

  /** Undefined if the row has no value by which to know it again. */
  #idOf(row: Row, shape: Shape, prefix: string): string | undefined {
    const ids = shape.columns.filter(({ isId }) => isId);
    const mapped = (ids.length > 0 ? ids : shape.columns).map(({ column }) => prefix + column);
    const columns = mapped.length > 0 ? mapped : this.#automaticOf(shape, prefix).map(([column]) => column);
    const values = columns.map((column) => this.#valueIn(row, column));
    if (values.every(isNothing)) return undefined;
    const written = (value: unknown): string => (Buffer.isBuffer(value) ? value.toString("hex") : toText(value));
    return JSON.stringify(values.map((value) => (isNothing(value) ? null : written(value))));
  }

  #visit(
    row: Row,
    shape: Shape,
    prefix: string,
    parent: Node | undefined,
    known: Map<string, Node>,
  ): { node: Node | undefined; isNew: boolean } {
    const id = this.#idOf(row, shape, prefix);
    const seen = id === undefined ? undefined : known.get(id);
    if (seen) this.#join(row, seen, prefix);
    const node = seen ?? this.#make(row, shape, prefix, parent);
    if (node && id !== undefined) known.set(id, node);
    return { node, isNew: !seen };
  }

  /** Undefined where all its columns are null. */
  #make(row: Row, shape: Shape, prefix: string, parent: Node | undefined): Node | undefined {
    if (shape.readValue) {
      const [first] = shape.columns;
      const value = first ? first.read(this.#valueIn(row, prefix + first.column)) : row[this.#columns[0]!];
      return isNothing(value) ? undefined : { shape, parent, value: shape.readValue(value), held: new Map() };
    }
    const value = shape.make();
    const node: Node = { shape, value, parent, held: new Map() };
    const hasFields = this.#setFields(row, shape, prefix, value);
    const hasPending = this.#noteSelected(row, shape, prefix, value);
    const hasJoined = this.#join(row, node, prefix);
    return hasFields || hasPending || hasJoined || this.#settings.returnInstanceForEmptyRow ? node : undefined;
  }

  #setFields(row: Row, shape: Shape, prefix: string, owner: object): boolean {
    const { autoMappingBehavior, callSettersOnNulls } = this.#settings;
    const isAutomatic =
      shape.autoMapping ?? (this.#isJoined ? autoMappingBehavior === "FULL" : autoMappingBehavior !== "NONE");
    let found = false;
    const set = (path: readonly string[], value: unknown): void => {
      found ||= value !== null;
      if (value !== null || callSettersOnNulls) setPath(owner, path, value);
    };
    if (isAutomatic) for (const [column, field] of this.#automaticOf(shape, prefix)) set(field.split("."), row[column]);
    for (const { path, column, read } of shape.columns) {
      const value = this.#valueIn(row, prefix + column);
      if (path && value !== undefined) set(path, read(value));
    }
    return found;
  }

  /** The columns that the shape does not name, each with its field. */
  #automaticOf(shape: Shape, prefix: string): [column: string, field: string][] {
    if (!this.#automatic.has(shape)) this.#automatic.set(shape, new Map());
    const byPrefix = this.#automatic.get(shape)!;
    if (!byPrefix.has(prefix)) byPrefix.set(prefix, this.#findAutomatic(shape, prefix));
    return byPrefix.get(prefix)!;
  }

  #findAutomatic(shape: Shape, prefix: string): [column: string, field: string][] {
    const passed = shape.selected.flatMap(({ columns }) =>
      typeof columns === "string" ? [columns] : columns.map(([, column]) => column),
    );
    const named = [...shape.columns.map(({ column }) => column), ...passed];
    const taken = new Set(named.map((column) => (prefix + column).toLowerCase()));
    const mappings = [...shape.columns, ...shape.joined, ...shape.selected];
    const fields = new Set(mappings.map(({ path }) => path?.join(".").toLowerCase()));
    const declared = Object.keys(shape.make());
    const starts = (column: string, start: string): boolean => column.toLowerCase().startsWith(start.toLowerCase());
    // Java would find no field for these in the class.
    const isJoined = (column: string): boolean =>
      !shape.isMap &&
      shape.joined.some(({ columnPrefix }) => columnPrefix !== "" && starts(column, prefix + columnPrefix));
    return this.#columns
      .filter((column) => starts(column, prefix) && !taken.has(column.toLowerCase()) && !isJoined(column))
      .map((column): [string, string] => [
        column,
        shape.isMap ? column.slice(prefix.length) : this.#fieldFor(column, prefix, declared),
      ])
      .filter(([, field]) => !fields.has(field.toLowerCase()));
  }

  #fieldFor(column: string, prefix: string, declared: readonly string[]): string {
    const written = (this.#spell(column) ?? column).slice(prefix.length);
    const plain = written === written.toUpperCase() ? written.toLowerCase() : written;
    const field = this.#settings.mapUnderscoreToCamelCase
      ? plain.replaceAll(/_+(.)/g, (_whole, letter: string) => letter.toUpperCase())
      : plain;
    return declared.find((name) => name.toLowerCase() === field.toLowerCase()) ?? field;
  }

  #noteSelected(row: Row, shape: Shape, prefix: string, owner: object): boolean {
    const before = this.pending.length;
    for (const selected of shape.selected) {
      const { columns } = selected;
      const pairs = (typeof columns === "string" ? [["", columns] as const] : columns)
        .map(([name, column]) => [name, this.#valueIn(row, prefix + column)] as const)
        .filter(([, value]) => !isNothing(value));
      if (pairs.length === 0) continue;
      this.pending.push({
        owner,
        selected,
        parameter: typeof columns === "string" ? pairs[0]![1] : Object.fromEntries(pairs),
      });
    }
    return this.pending.length > before;
  }

  #join(row: Row, node: Node, outerPrefix: string): boolean {
    let found = false;
    for (const joined of node.shape.joined) {
      const { path, isList, shape, columnPrefix } = joined;
      const ancestor = columnPrefix === "" ? ancestorOf(node, shape) : undefined;
      if (!node.held.has(joined)) {
        node.held.set(joined, new Map());
        if (ancestor) linkBack(node.value as object, joined, ancestor.value);
        else if (isList) setPath(node.value, path, []);
      }
      const prefix = outerPrefix + columnPrefix;
      if (ancestor || !this.#isPresent(row, joined, prefix)) continue;
      const { node: inner, isNew } = this.#visit(row, shape, prefix, node, node.held.get(joined)!);
      if (!inner || !isNew) continue;
      found = true;
      if (isList) (path.reduce(fieldOf, node.value) as unknown[]).push(inner.value);
      else setPath(node.value, path, inner.value);
    }
    return found;
  }

  #isPresent(row: Row, { notNullColumns }: Joined, prefix: string): boolean {
    if (notNullColumns.length > 0)
      return notNullColumns.some((column) => !isNothing(this.#valueIn(row, prefix + column)));
    return [...this.#byLowerCase.keys()].some((column) => column.startsWith(prefix.toLowerCase()));
  }
}

function ancestorOf(node: Node | undefined, shape: Shape): Node | undefined {
  return !node || node.shape === shape ? node : ancestorOf(node.parent, shape);
}

/** It is not enumerable, so that the result can still be written as JSON. */
function linkBack(owner: object, { path, isList }: Joined, ancestor: unknown): void {
  setField(owner, path.join("."), isList ? [ancestor] : ancestor);
  Object.defineProperty(owner, path.join("."), { enumerable: false });
}
