// SQL in pieces, with the places of its parameters.
import { messageOf } from "caravanserai/internal";
import { isList, isNothing } from "caravanserai/values";
import { unfit } from "../errors.ts";

export interface Slot {
  readonly name: string;
  write(value: unknown): unknown;
  /** For `subject in :name`, whose text depends on the length of the list. */
  readonly subject?: Sql;
}

export type Sql = readonly (string | Slot)[];
export type Parameters = ReadonlyMap<string, unknown>;

export function sql(texts: TemplateStringsArray, ...pieces: (Sql | string)[]): Sql {
  return texts.flatMap((text, index) => [text, pieces[index] ?? []].flat());
}

export function joined(pieces: readonly Sql[], separator = ", "): Sql {
  return pieces.flatMap((piece, index) => (index === 0 ? piece : [separator, ...piece]));
}

export function marks(count: number): string {
  return "?, ".repeat(count).slice(0, -2);
}

export function parameterNames(pieces: Sql): string[] {
  return pieces.flatMap((piece) =>
    typeof piece === "string" ? [] : [piece.name, ...parameterNames(piece.subject ?? [])],
  );
}

function written(slot: Slot, value: unknown): unknown {
  try {
    return isNothing(value) ? null : slot.write(value);
  } catch (error) {
    throw unfit(`The query's parameter "${slot.name}" does not fit: ${messageOf(error)}`, error);
  }
}

/** Gives the text, and adds the parameters' values to `values`. */
export function bind(pieces: Sql, parameters: Parameters, values: unknown[]): string {
  let text = "";
  for (const piece of pieces) {
    if (typeof piece === "string") {
      text += piece;
      continue;
    }
    if (!parameters.has(piece.name)) throw unfit(`The query's parameter "${piece.name}" has no value.`);
    const value = parameters.get(piece.name);
    const items = piece.subject && isList(value) ? [...value] : [value];
    if (!piece.subject) text += "?";
    else if (items.length === 0) text += "(1 = 0)";
    else text += `(${bind(piece.subject, parameters, values)} in (${marks(items.length)}))`;
    for (const item of items) values.push(written(piece, item));
  }
  return text;
}
