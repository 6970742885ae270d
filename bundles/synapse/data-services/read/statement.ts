// Finds the places of a query's parameters, which are written `:name` or `?`.
import { escapeRegExp, type XmlElement } from "caravanserai/internal";
import { withoutQuoted } from "caravanserai/jdbc";
import { invalid } from "caravanserai/synapse-xml";
import type { Parameter, Pieces, Statement } from "../model.ts";

interface Mark {
  readonly start: number;
  readonly end: number;
  readonly parameter: Parameter;
}

function marksIn(code: string, parameters: readonly Parameter[], element: XmlElement): Mark[] {
  const names = parameters.map(({ name }) => escapeRegExp(name)).sort((a, b) => b.length - a.length);
  const named = names.length === 0 ? "" : String.raw`|(?<!:):(${names.join("|")})(?![\p{L}\p{N}_])`;
  // Two question marks are PostgreSQL's operator.
  const found = [...code.matchAll(new RegExp(String.raw`(?<!\?)\?(?!\?)${named}`, "gu"))];
  const unnamed = parameters.filter(({ name }) => !found.some(([, written]) => written === name));
  return found.map(({ 0: text, 1: name, index }, position) => {
    const parameter =
      name === undefined
        ? unnamed.find(({ ordinal }) => ordinal === position + 1)
        : parameters.find((each) => each.name === name);
    if (!parameter) throw invalid(element, `No <param> has the ordinal ${position + 1}, which is that of a "?".`);
    return { start: index, end: index + text.length, parameter };
  });
}

/** Where each assignment of an UPDATE starts, and where the last ends. */
function assignmentBounds(code: string): number[] {
  if (!/^\s*update\b/i.test(code)) return [];
  const bounds: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of code.matchAll(
    /[()[\],;]|(?<![:.])\b(?:set|where|from|returning|order|limit)\b/gi,
  )) {
    if ("([".includes(token)) depth++;
    else if (")]".includes(token)) depth--;
    else if (depth > 0) continue;
    else if (bounds.length === 0 ? /^set$/i.test(token) : token === ",") bounds.push(index + token.length);
    else if (bounds.length > 0) return [...bounds, index + 1];
  }
  return bounds.length === 0 ? [] : [...bounds, code.length + 1];
}

export function readStatement(written: string, parameters: readonly Parameter[], element: XmlElement): Statement {
  // JDBC's way to call a procedure.
  const sql = written.replace(/^\{\s*(call\s[^]*)\}$/i, "$1");
  const code = withoutQuoted(sql);
  const marks = marksIn(code, parameters, element);

  function between(from: number, to: number): Pieces {
    const pieces: (string | Parameter)[] = [];
    let next = from;
    for (const { start, end, parameter } of marks.filter((mark) => mark.start >= from && mark.start < to)) {
      pieces.push(sql.slice(next, start), parameter);
      next = end;
    }
    return [...pieces, sql.slice(next, to)];
  }

  const bounds = parameters.some(({ isOptional }) => isOptional) ? assignmentBounds(code) : [];
  if (bounds.length === 0) return { head: between(0, sql.length), assignments: [], tail: [] };
  return {
    head: between(0, bounds[0]!),
    // A bound lies behind the comma.
    assignments: bounds.slice(1).map((end, index) => between(bounds[index]!, end - 1)),
    tail: between(bounds.at(-1)! - 1, sql.length),
  };
}
