// Turns a statement of JPQL into SQL.
import { messageOf } from "caravanserai/internal";
import { idOf, type Entity, type Fields } from "../model/entity.ts";
import type { Model } from "../model/model.ts";
import { BOOLEAN, DECIMAL, DOUBLE, LONG, STRING, type Family, type ValueType } from "../model/types.ts";
import { operate } from "./operations.ts";
import { parseJpql } from "./parser.ts";
import { Scope, type Table, type Term } from "./scope.ts";
import { joined, sql, type Slot, type Sql } from "./sql.ts";
import type { Change, Expression, Operation, Ordering, Path, Select } from "./syntax.ts";

/** One item of a result, and the first column that it is read from. */
export type Selected = { readonly offset: number } & (
  | { readonly entity: Entity }
  | { readonly entity?: undefined; readonly type: ValueType | undefined }
);

export interface Translated {
  readonly sql: Sql;
  /** None for an update or a delete. */
  readonly selected?: readonly Selected[];
  /** A fetched list repeats its owner's row, so rows cannot be counted for results. */
  readonly fetchesList?: boolean;
}

/** Their operands are of one type, which a parameter or a constant takes from the others. */
const COMPARING = new Set(["=", "<>", "!=", "<", "<=", ">", ">=", "between", "in", "coalesce", "nullif"]);

function literal(value: unknown, { translation }: Scope): Sql {
  if (typeof value !== "string") return [String(value)];
  const escaped = translation.family === "mysql" ? value.replaceAll("\\", "\\\\") : value;
  return [`'${escaped.replaceAll("'", "''")}'`];
}

/** An entity may be given as itself or as its id. */
function slotFor(name: string, like: Term | undefined): Slot {
  const entity = like?.entity?.type;
  const write = (value: unknown): unknown => {
    if (entity && typeof value === "object") return idOf(entity, value as Fields);
    return like?.type ? like.type.write(value) : value;
  };
  return { name, write };
}

function pathTerm(path: Path, scope: Scope, like: Term | undefined): Term {
  if (like?.type?.kind === "enum" && !scope.knows(path)) return constant(path.names.at(-1), path, scope, like.type);
  const target = scope.resolve(path);
  if ("list" in target) throw scope.problem(path, `${target.list.name} is a list`, "Join it, and give it an alias.");
  return target;
}

function constant(value: unknown, place: { offset: number }, scope: Scope, type: ValueType): Term {
  try {
    return { sql: literal(type.write(value), scope), type };
  } catch (error) {
    throw scope.problem(place, messageOf(error));
  }
}

/** `like` is what the expression is compared with or assigned to. */
function termOf(expression: Expression, scope: Scope, like?: Term, place = { offset: 0 }): Term {
  switch (expression.kind) {
    case "path":
      return pathTerm(expression, scope, like);
    case "operation":
      return operationTerm(expression, scope, like);
    case "parameter":
      return { sql: [slotFor(expression.name, like)], type: like?.type };
    case "text":
      if (like?.type?.kind === "enum") return constant(expression.value, place, scope, like.type);
      return { sql: literal(expression.value, scope), type: STRING };
    case "number":
      // Without its point, SQL would take 2D for a whole number, and cut a quotient's fraction off.
      if (expression.isFloat) return { sql: [expression.digits.replace(/^\d+$/, "$&.0")], type: DOUBLE };
      return { sql: [expression.digits], type: /^\d+$/.test(expression.digits) ? LONG : DECIMAL };
    case "boolean":
      return constant(expression.value, place, scope, like?.type ?? BOOLEAN);
    case "null":
      return { sql: ["null"] };
    case "subquery": {
      const inner = subquery(expression.select, scope);
      return { ...inner, sql: sql`(${inner.sql})` };
    }
  }
}

function listTerm({ operator, operands: [operand], offset }: Operation, scope: Scope): Term {
  const target = operand!.kind === "path" ? scope.resolve(operand!) : undefined;
  if (!target || !("list" in target)) throw scope.problem({ offset }, "a oneToMany field is expected");
  const items = scope.itemsOf(target.owner, target.list);
  if (operator === "size") return { sql: [`(select count(*) ${items})`], type: LONG };
  return { sql: [`(not exists (select 1 ${items}))`], type: BOOLEAN };
}

function operationTerm(operation: Operation, scope: Scope, outer: Term | undefined): Term {
  const { operator, operands } = operation;
  if (operator === "size" || operator === "empty") return listTerm(operation, scope);
  const isTyped = (operand: Expression): boolean =>
    operand.kind === "path" ? scope.knows(operand) : operand.kind === "operation" || operand.kind === "subquery";
  const leader = COMPARING.has(operator) ? operands.find(isTyped) : undefined;
  const leading = leader && termOf(leader, scope);
  const term = (operand: Expression, index: number): Term => {
    const isResult = operator === "case" && (index % 2 === 1 || index === operands.length - 1);
    return operand === leader ? leading! : termOf(operand, scope, isResult ? outer : leading, operation);
  };
  const [subject, list, further] = operands;
  if (operator === "in" && !further && list?.kind === "parameter")
    return { sql: [{ ...slotFor(list.name, leading), subject: term(subject!, 0).sql }], type: BOOLEAN };
  if (operator === "in" && !further && list?.kind === "subquery")
    return operate(operation, [term(subject!, 0), subquery(list.select, scope)], scope.translation.family);
  return operate(operation, operands.map(term), scope.translation.family);
}

function clause(keyword: string, pieces: readonly Sql[], separator?: string): Sql {
  return pieces.length === 0 ? [] : sql` ${keyword} ${joined(pieces, separator)}`;
}

function conditions(expression: Expression | undefined, scope: Scope): Sql[] {
  return expression ? [termOf(expression, scope).sql] : [];
}

function columnsOf(table: Table, scope: Scope): Sql[] {
  return table.entity.columns.map((column) => [scope.column(table, column)]);
}

/** Adds the sources to the scope, and gives what is selected. */
function itemsOf({ sources, items }: Select, scope: Scope): Term[] {
  for (const source of sources) scope.add(source, () => scope.filtering(() => conditions(source.on, scope))[0]);
  if (items.length > 0) return items.map(({ expression }) => termOf(expression, scope));
  return scope.roots.map((table) => ({
    sql: [scope.column(table, table.entity.id.column)],
    entity: { type: table.entity, table: () => table },
  }));
}

function ordered(value: Sql, { direction, nulls }: Ordering, scope: Scope): Sql {
  if (!nulls) return sql`${value} ${direction}`;
  if (scope.translation.family === "postgres") return sql`${value} ${direction} nulls ${nulls}`;
  return sql`(${value} is null) ${nulls === "last" ? "asc" : "desc"}, ${value} ${direction}`;
}

function assemble(select: Select, columns: readonly Sql[], items: readonly Term[], scope: Scope): Sql {
  const where = [...scope.correlations, ...scope.filtering(() => conditions(select.where, scope))];
  const itemOr = (expression: Expression): Term => {
    const name = expression.kind === "path" ? expression.names.join(".").toLowerCase() : "";
    return items[select.items.findIndex(({ alias }) => alias === name)] ?? termOf(expression, scope);
  };
  const groups = select.groupBy
    .map(itemOr)
    .flatMap((term) => (term.entity ? columnsOf(term.entity.table(), scope) : [term.sql]));
  const having = conditions(select.having, scope);
  const order = select.orderBy.map((ordering) => ordered(itemOr(ordering.expression).sql, ordering, scope));
  // Paths in any clause may have joined further tables, so `from` is read last.
  const head = sql`select ${select.distinct ? "distinct " : ""}${joined(columns)} from ${scope.from}`;
  const filter = sql`${clause("where", where, " and ")}${clause("group by", groups)}${clause("having", having)}`;
  return sql`${head}${filter}${clause("order by", order)}`;
}

function subquery(select: Select, outer: Scope): Term {
  const scope = new Scope(outer.translation, outer);
  const items = itemsOf(select, scope);
  const columns = items.map((item) => item.sql);
  return { sql: assemble(select, columns, items, scope), type: items[0]!.type };
}

function query(select: Select, scope: Scope): Translated {
  const items = itemsOf(select, scope);
  const columns: Sql[] = [];
  const selected = items.map(({ sql: value, type, entity }): Selected => {
    const offset = columns.length;
    columns.push(...(entity ? columnsOf(entity.table(), scope) : [value]));
    return entity ? { offset, entity: entity.type } : { offset, type };
  });
  const named = columns.map((column, index) => sql`${column} as c${String(index)}`);
  const fetchesList = select.sources.some(({ fetch, path }) => fetch && "list" in scope.resolve(path));
  return { sql: assemble(select, named, items, scope), selected, fetchesList };
}

function change({ kind, source, assignments, where }: Change, scope: Scope): Translated {
  const { alias: table } = scope.addChanged(source);
  const settings = assignments.map(([path, value]) => {
    const field = pathTerm(path, scope, undefined);
    // PostgreSQL takes no table's name before a column that is set.
    const column = (field.sql[0] as string).slice(table.length + 1);
    return sql`${column} = ${termOf(value, scope, field, path).sql}`;
  });
  const head = kind === "update" ? sql`update ${table} set ${joined(settings)}` : sql`delete from ${table}`;
  return { sql: sql`${head}${clause("where", conditions(where, scope))}` };
}

export function translate(text: string, model: Model, family: Family): Translated {
  const statement = parseJpql(text);
  const scope = new Scope({ query: text, model, family, tables: 0 });
  return statement.kind === "select" ? query(statement, scope) : change(statement, scope);
}
