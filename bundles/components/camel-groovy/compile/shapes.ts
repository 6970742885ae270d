// Reading and making small maps is most of what scripts do. JavaScript is quick at that only where a name stands in the
// code, so each such place in a script gets a function of its own. Its code holds nothing but those names, which are
// plain words from the script's text, and never from a message.
import { compileFunction } from "node:vm";
import { isOrdinaryKey, shown } from "../runtime/maps.ts";
import type { Evaluate } from "./scope.ts";

function word(name: string): string {
  if (!isOrdinaryKey(name)) throw new TypeError("Only a plain name may be written into code.");
  return name;
}

function evaluator(body: string, given: Readonly<Record<string, unknown>>): Evaluate {
  const make = compileFunction(`return (frame) => { ${body} };`, Object.keys(given));
  return (make as (...values: unknown[]) => Evaluate)(...Object.values(given));
}

/** Makes a map with these keys. */
export function recordMaker(names: readonly string[], values: readonly Evaluate[]): Evaluate {
  const entries = names.map((name, index) => `${word(name)}: values[${index}](frame)`);
  return evaluator(`return { ${entries.join(", ")} };`, { values });
}

/** Reads an entry that a plain object has. `read` is for everything else. */
export function entryReader(name: string, target: Evaluate, read: (value: unknown) => unknown): Evaluate {
  const body = `
    const value = target(frame);
    const entry = value?.constructor === Object ? value.${word(name)} : undefined;
    if (entry === undefined || value.lazy) return read(value);
    return typeof entry === "string" ? shown(value, name, entry) : entry;`;
  return evaluator(body, { name, target, read, shown });
}
