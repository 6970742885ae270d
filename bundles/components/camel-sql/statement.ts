// Camel's spellings of parameters, turned into a statement with `?` and the values to bind.
import { Problem } from "caravanserai";
import { escapeRegExp } from "caravanserai/internal";
import { isLazyBody, javaError, type Site } from "caravanserai/camel-core";
import { withoutQuoted } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";

export type Bound = [sql: string, parameters: unknown[]];

interface Parameter {
  /** Positional when it has neither a name nor an expression. */
  readonly name?: string;
  readonly expression?: (x: Exchange) => unknown;
  readonly list?: boolean;
}

export interface Syntax {
  /** What stands for a positional parameter, besides `?`. */
  readonly placeholder?: string;
  readonly named: boolean;
  /** Off for a statement that came in a message, whose text must not reach beans or the environment. */
  readonly expressions: boolean;
}

const SIMPLE = /:[#?](?:in:)?\$(?:simple)?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}/g;
const NAMED = String.raw`:[#?](?<list>in:)?(?:(?<expression>\$\S*?\})|(?<name>[\p{L}\p{N}_]+(?:[.-][\p{L}_][\p{L}\p{N}_]*)*))`;
const MISSPELT = /(?<![:\w\]])(?<!\[[^\]]*):([A-Za-z_]\w*)|(?<![\w:])#([A-Za-z_]\w*)|(?<![#?:\w])(\$\{)/;
const MISSING = Symbol("missing");

function isMap(value: unknown): value is object {
  return (
    typeof value === "object" &&
    value !== null &&
    !Array.isArray(value) &&
    !(value instanceof Uint8Array) &&
    !isLazyBody(value)
  );
}

/** Databases change the case of column names, so a row's keys match in any. */
function fieldOf(map: object, name: string): unknown {
  if (map instanceof Map && map.has(name)) return map.get(name);
  if (!(map instanceof Map) && name in map) return (map as Record<string, unknown>)[name];
  const entries = map instanceof Map ? (map as Map<unknown, unknown>) : Object.entries(map);
  for (const [key, value] of entries) if (String(key).toLowerCase() === name.toLowerCase()) return value;
  return MISSING;
}

function namedValue(name: string, body: unknown, x: Exchange, extra: unknown): unknown {
  for (const map of [extra, body]) {
    const value = isMap(map) ? fieldOf(map, name) : MISSING;
    if (value !== MISSING) return value;
  }
  if (x.headers.has(name)) return x.headers.get(name);
  if (x.variables.has(name)) return x.variables.get(name);
  throw javaError(
    "RuntimeCamelException",
    `The SQL parameter "${name}" is neither a key of the body, nor a header, nor a variable.`,
  );
}

/** Text is cut at the separator, except inside single quotes. */
function valuesIn(source: unknown, separator: string): readonly unknown[] {
  if (Array.isArray(source)) return source;
  if (source instanceof Set) return [...(source as Set<unknown>)];
  if (typeof source !== "string") return source === null || source === undefined ? [] : [source];
  const items = [""];
  for (const [index, piece] of source.split(/((?<![^\s,;|])'[^']*')/).entries()) {
    const [first = "", ...rest] = index % 2 === 1 ? [piece] : piece.split(separator);
    items[items.length - 1] += first;
    items.push(...rest);
  }
  return source === "" ? [] : items.map((item) => item.trim().replace(/^'([^']*)'$/, "$1"));
}

/**
 * The alternative of a regular expression that matches a positional placeholder. PostgreSQL's `#>` and `#-` are
 * operators.
 */
function markPattern(placeholder: string | undefined): string {
  if (!placeholder) return "";
  return placeholder === "#" ? String.raw`|#(?![>\-\w])` : `|${escapeRegExp(placeholder)}`;
}

export class Statement {
  readonly #pieces: string[] = [];
  readonly #parameters: Parameter[] = [];
  readonly #positional: number;
  readonly #computes: boolean;
  readonly written: string;
  /** Absent when it depends on the length of a list. */
  readonly text: string | undefined;

  /** Throws for what looks like a misspelt parameter. */
  constructor(written: string, site: Site, { placeholder, named, expressions }: Syntax) {
    this.written = written;
    // An expression may hold quotes and braces of its own.
    const code = withoutQuoted(
      written.replaceAll(SIMPLE, (whole) => whole.replace(/\{[^]*/, (braced) => `${"_".repeat(braced.length - 1)}}`)),
    );
    const mark = markPattern(placeholder);
    let end = 0;
    for (const { 0: whole, index, groups = {} } of code.matchAll(
      new RegExp(`${named ? `${NAMED}|` : ""}\\?\\??${mark}`, "gu"),
    )) {
      if (whole === "??") continue;
      const source =
        groups.expression && written.slice(index + whole.length - groups.expression.length, index + whole.length);
      if (source && !expressions)
        throw javaError(
          "java.sql.SQLException",
          "A statement from a message takes named parameters, but no expressions.",
        );
      this.#pieces.push(written.slice(end, index));
      this.#parameters.push({
        name: groups.name,
        expression: source ? site.simple(source) : undefined,
        list: groups.list !== undefined,
      });
      end = index + whole.length;
    }
    this.#pieces.push(written.slice(end));
    if (named) refuseMisspelt(withoutQuoted(this.#pieces.join("?")), placeholder === undefined ? ":?" : ":#");
    this.#positional = this.#parameters.filter(({ name, expression }) => !name && !expression).length;
    this.#computes = this.#parameters.some(({ expression }) => expression);
    this.text = this.#parameters.some(({ list }) => list) ? undefined : this.#pieces.join("?");
  }

  /** `body` is the exchange's own, or one row of a batch. `extra` is a map that names are looked up in first. */
  bind(x: Exchange, body: unknown, separator: string, extra?: unknown): Bound {
    const given = this.#positional === 0 ? [] : this.#positionalValues(body, separator);
    if (given.length === this.#parameters.length) return [this.text!, given as unknown[]];
    const subject = this.#computes && body !== x.body ? Object.assign(x.copy(), { body }) : x;
    const values: unknown[] = [];
    let sql = this.text ?? this.#pieces[0]!;
    let position = 0;
    for (const [index, { name, expression, list }] of this.#parameters.entries()) {
      let value: unknown;
      if (expression) value = expression(subject);
      else if (name) value = namedValue(name, body, x, extra);
      else value = given[position++];
      if (!list) values.push(value);
      const items = list ? valuesIn(value, separator) : undefined;
      for (const item of items ?? []) values.push(item);
      if (this.text !== undefined) continue;
      sql = items?.length === 0 ? withEmptyList(sql) : sql + (items?.map(() => "?").join(", ") ?? "?");
      sql += this.#pieces[index + 1]!;
    }
    return [sql, values];
  }

  #positionalValues(body: unknown, separator: string): readonly unknown[] {
    const values = this.#positional === 1 && !Array.isArray(body) ? [body] : valuesIn(body, separator);
    if (values.length === this.#positional) return values;
    throw javaError(
      "java.sql.SQLException",
      `The statement has ${this.#positional} positional parameters, but the body gives ${values.length} values.`,
    );
  }
}

/** SQL has no empty list. `IN (NULL)` rightly matches nothing, but `NOT IN (NULL)` would wrongly match nothing too. */
function withEmptyList(before: string): string {
  if (/\bnot\s+in\s*\(\s*$/i.test(before))
    throw javaError("java.sql.SQLException", "The list of a NOT IN is empty, which SQL cannot express.");
  return `${before}null`;
}

function refuseMisspelt(code: string, prefix: string): void {
  const [whole, colon, hash, simple] = MISSPELT.exec(code) ?? [];
  if (whole === undefined) return;
  const [written, meant] = simple ? ["${…}", `${prefix}\${…}`] : [whole, `${prefix}${colon ?? hash}`];
  throw new Problem("SQL_INVALID", {
    message: `The statement says ${written}, which binds no value.`,
    hint: `Write ${meant}.`,
  });
}
