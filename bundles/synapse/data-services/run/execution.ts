// Runs the queries of one request, and maps their rows.
import { clock } from "caravanserai/internal";
import { tracing } from "caravanserai/camel-core";
import { generatedKeys, returningKeys } from "caravanserai/camel-sql";
import type { Abortable, DatabaseTransaction, DataSource, Queryable, Result } from "caravanserai/jdbc";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { fieldText, isRow } from "caravanserai/values";
import type { Call, Config, Content, Field, Mapping, Named, Origin, Query, Scalar, Service, Value } from "../model.ts";
import { bind, completed } from "./binding.ts";
import type { Output } from "./output.ts";
import { ResultSize } from "./size.ts";

/** Rows that refer to each other in a circle would nest for ever. */
const MAX_DEPTH = 100;
const NOT_IN_XML = /[^\t\r\n -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;
const SQL_TIMESTAMP = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:[\d.]+)([+-]\d\d$)?/;

/** Finds a value for a field or for a call. */
export type Lookup = (origin: Origin) => Value | undefined;

function scalarOf(value: unknown): Scalar {
  if (value === null || value === undefined) return null;
  return Array.isArray(value) || isRow(value) ? stringifyJson(value) : fieldText(value);
}

function textOf({ xsdType }: Field, value: Value, { replacesControls }: Mapping): Scalar {
  const joined = Array.isArray(value) && value.length > 1 ? value.join("") : value;
  const text = Array.isArray(joined) ? joined[0]! : joined;
  if (text === null) return null;
  if (xsdType === "dateTime")
    return text.replace(SQL_TIMESTAMP, (_all, day, time, zone) => `${day}T${time}${zone ? `${zone}:00` : ""}`);
  return replacesControls ? text.replaceAll(NOT_IN_XML, "?") : text;
}

function rowsOf({ gives, maxRows }: Query, result: Result): Result["rows"] {
  if (gives === "count") return [{ 1: result.count }];
  return gives === "keys" ? generatedKeys(result) : result.rows.slice(0, maxRows);
}

export class Execution implements Abortable {
  readonly #x: Exchange;
  readonly #service: Service;
  readonly #sources: ReadonlyMap<Config, DataSource>;
  /** Undefined while each statement commits by itself. */
  readonly #transactions: Map<DataSource, DatabaseTransaction> | undefined;
  /** What results have set for the later requests of a box. */
  #exported: Map<string, Scalar[]> | undefined;
  #deadline = Infinity;
  readonly #size: ResultSize;

  constructor(x: Exchange, service: Service, sources: ReadonlyMap<Config, DataSource>, isTransactional: boolean) {
    this.#x = x;
    this.#size = new ResultSize(x);
    this.#service = service;
    this.#sources = sources;
    this.#transactions = isTransactional ? new Map() : undefined;
  }

  keepExports(): void {
    this.#exported = new Map();
  }

  async commit(): Promise<void> {
    for (const [source, transaction] of this.#transactions ?? []) {
      this.#transactions!.delete(source);
      await transaction.commit();
    }
  }

  /** Of what has not been committed. */
  async rollback(): Promise<void> {
    await Promise.allSettled([...(this.#transactions?.values() ?? [])].map((transaction) => transaction.rollback()));
  }

  /** The pool asks, and cancels the statement under way. */
  get aborted(): boolean {
    return this.#x.unit.aborted || clock.now() > this.#deadline;
  }

  async #send(
    { config, queryTimeout = Infinity }: Query,
    send: (database: Queryable) => Promise<Result>,
  ): Promise<Result> {
    const source = this.#sources.get(config)!;
    if (this.#transactions?.has(source) === false) this.#transactions.set(source, source.begin(this));
    const database = this.#transactions?.get(source) ?? source.cancelledWith(this);
    this.#deadline = clock.now() + queryTimeout * 1000;
    try {
      return await send(tracing.tracer?.database(this.#x, source.url, database) ?? database);
    } finally {
      this.#deadline = Infinity;
    }
  }

  #argumentsOf(call: Call, query: Query, lookUp: Lookup): Map<string, Value> {
    return completed(query, ({ name }) => {
      const argument = call.arguments.find((each) => each.name === name);
      const value = argument && lookUp(argument);
      return value === undefined ? this.#exported?.get(name) : value;
    });
  }

  /** Calls that give nothing, in one round trip where their statements are the same. */
  async runAll(call: Call, lookUps: readonly Lookup[]): Promise<void> {
    const query = this.#service.queries.get(call.queryId)!;
    const statements = lookUps.map((lookUp) => bind(query, this.#argumentsOf(call, query, lookUp)));
    if (statements.length > 1 && statements.every(({ sql }) => sql === statements[0]!.sql)) {
      const rows = statements.map(({ values }) => values);
      await this.#send(query, (database) => database.batch(statements[0]!.sql, rows));
    } else for (const { sql, values } of statements) await this.#send(query, (database) => database.query(sql, values));
  }

  /** Adds the rows of a call to `into`, without their wrapper. */
  async addRows(into: Output[], call: Call, lookUp: Lookup, depth = 0): Promise<void> {
    const query = this.#service.queries.get(call.queryId)!;
    if (depth > MAX_DEPTH) throw new Error(`The query ${query.id} is nested more than ${MAX_DEPTH} deep.`);
    const given = this.#argumentsOf(call, query, lookUp);
    const { sql, values } = bind(query, given);
    const dialect = query.gives === "keys" ? await this.#sources.get(query.config)!.ready() : undefined;
    const statement = dialect ? returningKeys(sql, dialect, query.keyColumns) : sql;
    const result = await this.#send(query, (database) => database.query(statement, values));
    const { mapping } = query;
    if (!mapping) return;
    const rows = rowsOf(query, result);
    const names = query.gives === "rows" ? (result.columns ?? []) : Object.keys(rows[0] ?? {});
    const columns = new Map(names.map((name, index) => [mapping.byNumber ? `${index + 1}` : name.toLowerCase(), name]));
    const parameters = new Map(Array.from(given, ([name, value]) => [name.toLowerCase(), value]));
    // Most rows hold only fields, and those cost no promise.
    const isFlat = mapping.content.every(({ kind }) => kind === "element" || kind === "attribute");
    for (const row of rows) {
      const inRow: Lookup = ({ from, key }) => {
        if (from === "constant") return key;
        const column = from === "parameter" && parameters.has(key) ? undefined : columns.get(key);
        return column === undefined ? parameters.get(key) : scalarOf(row[column]);
      };
      const { rowName, namespace } = mapping;
      const children = rowName === undefined ? into : [];
      if (rowName !== undefined) this.#add(into, { kind: "row", name: rowName, namespace, children });
      if (isFlat) for (const field of mapping.content as Field[]) this.#addField(children, field, query, inRow);
      else await this.#addContent(children, mapping.content, query, inRow, depth);
    }
  }

  #add(into: Output[], output: Output): void {
    this.#size.add(output.name, "text" in output ? output.text : null);
    into.push(output);
  }

  async #addContent(
    into: Output[],
    content: readonly Content[],
    query: Query,
    lookUp: Lookup,
    depth: number,
  ): Promise<void> {
    const inside = ({ name, namespace }: Named): Output[] => {
      const children: Output[] = [];
      this.#add(into, { kind: "group", name, namespace, children });
      return children;
    };
    for (const each of content) {
      if (each.kind === "group") await this.#addContent(inside(each), each.content, query, lookUp, depth);
      else if (each.kind === "call") {
        const { wrapper: name, namespace = "" } = this.#service.queries.get(each.queryId)!.mapping ?? {};
        await this.addRows(name === undefined ? into : inside({ name, namespace }), each, lookUp, depth + 1);
      } else this.#addField(into, each, query, lookUp);
    }
  }

  #addField(into: Output[], field: Field, query: Query, lookUp: Lookup): void {
    const { kind, name, namespace, xsdType, exported } = field;
    const mapping = query.mapping!;
    const value = lookUp(field);
    // WSO2 takes every field as optional in a result that has no rowName.
    if (value === undefined && (field.isOptional || mapping.rowName === undefined)) return;
    if (value === undefined) throw new Error(`The query ${query.id} gives no column "${field.key}" for "${name}".`);
    const text = textOf(field, value, mapping);
    this.#add(into, { kind, name, namespace, xsdType, text });
    if (!exported || !this.#exported) return;
    const earlier = exported.isList ? this.#exported.get(exported.name) : undefined;
    if (earlier) earlier.push(text);
    else this.#exported.set(exported.name, [text]);
  }
}
