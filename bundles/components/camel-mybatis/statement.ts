// A mapped statement: its SQL for a parameter, its results, and the keys that it gives back.
import { generatedKeys, returningKeys } from "caravanserai/camel-sql";
import { memoize, splitList, type XmlElement } from "caravanserai/internal";
import { withoutQuoted, type Result } from "caravanserai/jdbc";
import { isList, isNothing, javaError } from "caravanserai/values";
import { allowAttributes, attribute, childrenNamed, invalid, unsupported } from "./elements.ts";
import type { Definition } from "./mappers.ts";
import { fieldOf, hasFields, setPath, stepsOf } from "./paths.ts";
import type { Session } from "./query.ts";
import { ResultMaps, type Shape } from "./result-maps.ts";
import { RowMapper } from "./rows.ts";
import { Scope } from "./scope.ts";
import { ScriptCompiler, type Script } from "./script.ts";
import type { Types } from "./types.ts";

const ATTRIBUTES = `id parameterType resultType resultMap statementType useGeneratedKeys keyProperty keyColumn order timeout
  fetchSize flushCache useCache resultSetType resultOrdered affectData`;
const DEEPEST_SELECT = 64;

function executorError(message: string): Error {
  return javaError("org.apache.ibatis.executor.ExecutorException", message);
}

export function theOnly(results: readonly unknown[], name: string): unknown {
  if (results.length <= 1) return results[0] ?? null;
  const message = `One result at most was expected of "${name}", and it gave ${results.length}.`;
  throw javaError("org.apache.ibatis.exceptions.TooManyResultsException", message);
}

export class Statement {
  readonly name: string;
  readonly element: XmlElement;
  /** Set once it is compiled, since its result map may name this very statement. */
  shape: Shape | undefined;
  keyStatement: Statement | undefined;
  readonly #definition: Definition;
  readonly #script: Script;
  readonly #spell: (column: string) => string | undefined;
  readonly #keyProperties: string[][];
  readonly #keyColumns: string[];

  constructor(definition: Definition, types: Types) {
    const { element, mapper } = definition;
    allowAttributes(element, ATTRIBUTES);
    if (attribute(element, "statementType") === "CALLABLE")
      throw unsupported(
        element,
        "A CALLABLE statement",
        "Write CALL name(…) or select from the function, without braces.",
      );
    if (attribute(element, "timeout") !== undefined)
      mapper.configuration.warn(element, '"timeout"', "set queryTimeout on the data source");
    this.name = attribute(element, "id") ?? "selectKey";
    this.element = element;
    this.#definition = definition;
    const compiler = new ScriptCompiler(mapper, types);
    this.#script = compiler.content(element);
    // The last spelling in mixed case counts, since an alias stands behind the column that it renames.
    const words = withoutQuoted(compiler.text).match(/[\p{L}\w$]+/gu) ?? [];
    const mixed = words.filter((word) => word !== word.toUpperCase() && word !== word.toLowerCase());
    this.#spell = memoize((column) => mixed.findLast((word) => word.toLowerCase() === column.toLowerCase()));
    this.#keyProperties = splitList(attribute(element, "keyProperty")).map(stepsOf);
    this.#keyColumns = splitList(attribute(element, "keyColumn"));
  }

  bind(parameter: unknown): [sql: string, values: unknown[]] {
    const values: unknown[] = [];
    return [this.#script(new Scope(parameter), values).trim(), values];
  }

  async select(session: Session, parameter: unknown, depth = 0): Promise<unknown[]> {
    if (depth > DEEPEST_SELECT)
      throw executorError(`"${this.name}" is nested ${DEEPEST_SELECT} deep. Its results probably refer to each other.`);
    const result = await session.database.query(...this.bind(parameter));
    const mapper = new RowMapper(result, this.#definition.mapper.configuration.settings, this.#spell);
    const results = mapper.map(result.rows, this.shape!);
    for (const { owner, selected, parameter: key } of mapper.pending) {
      const found = await selected.statement.select(session, key, depth + 1);
      const value = selected.isList ? found : theOnly(found, selected.statement.name);
      if (value !== null) setPath(owner, selected.path, value);
    }
    return results;
  }

  /** Gives the number of rows that it has changed. */
  async update(session: Session, parameter: unknown): Promise<number> {
    const key = isNothing(parameter) ? undefined : this.keyStatement;
    const isKeyFirst = key !== undefined && attribute(key.element, "order") === "BEFORE";
    if (isKeyFirst) await key.#selectKey(session, parameter);
    const [sql, values] = this.bind(parameter);
    const returnsKeys = !isNothing(parameter) && this.#returnsKeys();
    const result = await session.database.query(
      returnsKeys ? returningKeys(sql, session.dialect, this.#keyColumns) : sql,
      values,
    );
    if (returnsKeys) this.#setGeneratedKeys(result, parameter);
    if (key && !isKeyFirst) await key.#selectKey(session, parameter);
    return result.count;
  }

  #returnsKeys(): boolean {
    const byDefault = this.element.name === "insert" && this.#definition.mapper.configuration.settings.useGeneratedKeys;
    const asked = attribute(this.element, "useGeneratedKeys") ?? String(byDefault);
    return asked === "true" && this.#keyProperties.length > 0 && !this.keyStatement;
  }

  #setGeneratedKeys(result: Result, parameter: unknown): void {
    const owners = isList(parameter) ? [...parameter] : [parameter];
    const { insertId } = result;
    // MySQL tells the first key, and numbers the rows of one statement without a gap.
    const rows =
      insertId === undefined
        ? generatedKeys(result).map((row) => result.columns!.map((column) => row[column]))
        : owners.map((_owner, index) => [typeof insertId === "bigint" ? insertId + BigInt(index) : insertId + index]);
    if (rows.length > owners.length)
      throw executorError(`"${this.name}" has generated ${rows.length} keys for ${owners.length} objects.`);
    for (const [index, keys] of rows.entries())
      for (const [position, path] of this.#keyProperties.entries()) {
        const isThroughList = isList(parameter) && path.length > 1 && ["list", "collection"].includes(path[0]!);
        setPath(owners[index], isThroughList ? path.slice(1) : path, keys[position]);
      }
  }

  async #selectKey(session: Session, parameter: unknown): Promise<void> {
    const results = await this.select(session, parameter);
    if (results.length !== 1) throw executorError(`<selectKey> must give one row, and gave ${results.length}.`);
    const [key] = results;
    for (const [position, path] of this.#keyProperties.entries())
      setPath(parameter, path, hasFields(key) ? fieldOf(key, this.#keyColumns[position] ?? path.join(".")) : key);
  }
}

/** Compiles only the statements that an endpoint reaches, so that one which Java alone uses blocks nothing. */
export class Statements {
  readonly #types: Types;
  readonly #resultMaps: ResultMaps;
  readonly #compiled = new Map<XmlElement, Statement>();

  constructor(types: Types) {
    this.#types = types;
    this.#resultMaps = new ResultMaps(types, (definition) => this.query(definition));
  }

  query(definition: Definition): Statement {
    const { element } = definition;
    if (!element.attributes.has("resultType") && !element.attributes.has("resultMap"))
      throw invalid(
        element,
        `This <${element.name}> is used as a query, and has neither "resultType" nor "resultMap".`,
      );
    return this.any(definition);
  }

  any(definition: Definition): Statement {
    const { element, mapper } = definition;
    const known = this.#compiled.get(element);
    if (known) return known;
    const statement = new Statement(definition, this.#types);
    this.#compiled.set(element, statement);
    statement.shape = this.#resultMaps.shapeOf(definition);
    const [key] = childrenNamed(element, "selectKey");
    statement.keyStatement = key && this.query({ element: key, mapper });
    return statement;
  }
}
