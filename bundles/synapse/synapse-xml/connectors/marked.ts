// A parameter whose `${…}` must stay values: in HTML, in a JSON table or in SQL.
import type { Exchange } from "caravanserai/routes";
import { validationError } from "caravanserai/values";
import { compileExpression } from "../message/expressions.ts";
import { readJson, type Value } from "../message/fragment.ts";
import { INLINE_EXPRESSION } from "../message/shorthand.ts";
import { invalid } from "../read/elements.ts";
import { filledIn } from "../read/settings.ts";
import type { Given, Parameters } from "./parameters.ts";

/** Stands for the expression with that number. */
export const MARK: RegExp = /\uE000(\d+)\uE001/g;

export interface Marked {
  readonly text: string;
  /** Puts the values into a piece of the text. */
  fill(piece: string, x: Exchange, write?: (value: Value) => string): string;
}

/** Undefined if the parameter is absent, or is nothing but one expression. */
export function marked(parameters: Parameters, name: string, inline = INLINE_EXPRESSION): Marked | undefined {
  const element = parameters.at(name);
  if (!parameters.has(name) || element.children.length > 0) return undefined;
  const written = parameters.literal(name) ?? filledIn(element.text, element);
  const pieces = written.split(inline);
  const isComputed = parameters.literal(name) === undefined;
  if (isComputed && (/^\{[^]*\}$/.test(written) || (pieces.length === 3 && written === pieces[1]))) return undefined;
  const values = pieces.map((piece, position) =>
    position % 2 === 0 ? undefined : compileExpression(piece.replace(/^\{(.*)\}$/s, "$1"), element).value,
  );
  return {
    text: pieces.map((piece, position) => (position % 2 === 0 ? piece : `\uE000${position}\uE001`)).join(""),
    fill: (piece, x, write = String) => piece.replaceAll(MARK, (_mark, at: string) => write(values[Number(at)]!(x))),
  };
}

function listIn(text: string, name: string): unknown[] {
  // The editor leaves a comma behind the last row.
  const list = readJson(text.replace(/,\s*\]$/, "]"), `<${name}>`);
  if (!Array.isArray(list)) throw validationError(`<${name}> is no JSON list.`);
  return list;
}

function filled(part: unknown, fill: (text: string) => string): unknown {
  if (typeof part === "string") return fill(part);
  if (Array.isArray(part)) return part.map((item) => filled(item, fill));
  if (part?.constructor !== Object) return part;
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, filled(value, fill)]));
}

/** Reads a parameter that holds a JSON list. A value in it cannot add a row or a field. */
export function tableOf(parameters: Parameters, name: string): (x: Exchange, given: Given) => unknown[] {
  const template = marked(parameters, name);
  if (!template) return (_x, given) => listIn(String(given[name] ?? "[]"), name);
  const quoted = template.text.replaceAll(
    /("(?:\\.|[^"\\])*")|\uE000\d+\uE001/g,
    (found, text) => text ?? `"${found}"`,
  );
  try {
    const rows = listIn(quoted, name);
    return (x) => filled(rows, (text) => template.fill(text, x)) as unknown[];
  } catch {
    throw invalid(parameters.at(name), `<${name}> is no JSON list.`);
  }
}
