// From the values of a request to a statement and what is bound to it. No value ever becomes a part of the SQL.
import type { Parameter, Pieces, Query, Scalar, Value } from "../model.ts";
import { incompatible, requestFault } from "./faults.ts";

export interface Bound {
  readonly sql: string;
  readonly values: readonly unknown[];
}

const itemsOf = (value: Value): Scalar[] => (Array.isArray(value) ? value : [value]);

function validate({ name, isList, validators }: Parameter, value: Value): void {
  const items = itemsOf(value);
  if (!isList && items.length !== 1)
    throw requestFault("VALIDATION_ERROR", `The parameter ${name} takes one value, and has ${items.length}.`);
  for (const { expected, accepts } of validators)
    if (!items.every((item) => item !== null && accepts(item)))
      throw requestFault("VALIDATION_ERROR", `The parameter ${name} must have ${expected}.`);
}

/** The value of each parameter that has one, by its name. */
export function completed(query: Query, given: (parameter: Parameter) => Value | undefined): Map<string, Value> {
  const values = new Map<string, Value>();
  for (const parameter of query.parameters) {
    const own = given(parameter);
    const isNull = own !== undefined && itemsOf(own)[0] === null;
    const takesDefault = own === undefined || (isNull && parameter.forcesDefault);
    const value = takesDefault && parameter.defaultValue ? parameter.defaultValue() : own;
    if (value === undefined && !parameter.isOptional) throw incompatible(`The parameter ${parameter.name} is missing.`);
    if (value === undefined) continue;
    validate(parameter, value);
    values.set(parameter.name, value);
  }
  return values;
}

function converted({ name, type }: Parameter, text: Scalar): unknown {
  const value = text === null ? null : type.convert(text);
  if (value === undefined) throw incompatible(`The parameter ${name} must be of the type ${type.xsdType}.`);
  return value;
}

/** An UPDATE leaves the columns alone whose optional parameters have no value. */
export function bind({ statement }: Query, given: ReadonlyMap<string, Value>): Bound {
  const values: unknown[] = [];

  function textOf(pieces: Pieces): string {
    let text = "";
    for (const piece of pieces) {
      if (typeof piece === "string") {
        text += piece;
        continue;
      }
      const value = given.get(piece.name);
      if (value === undefined) throw incompatible(`The parameter ${piece.name} is missing.`);
      const items = itemsOf(value);
      for (const item of items) values.push(converted(piece, item));
      text += "?,".repeat(items.length).slice(0, -1);
    }
    return text;
  }

  const head = textOf(statement.head);
  if (statement.assignments.length === 0) return { sql: head, values };
  const kept = statement.assignments.filter((pieces) =>
    pieces.every((piece) => typeof piece === "string" || given.has(piece.name)),
  );
  if (kept.length === 0) throw incompatible("The request has no value to update.");
  return { sql: `${head} ${kept.map(textOf).join(",")} ${textOf(statement.tail)}`, values };
}
