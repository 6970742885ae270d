// `enrich` with action="remove" on JSON: takes out whatever some paths select.
import type { XmlElement } from "caravanserai/internal";
import { compileJsonPath } from "caravanserai/camel-jsonpath";
import { ExactNumber } from "caravanserai/json";
import { invalid } from "../read/elements.ts";

const LAST_STEP = /^(\$.*?)(\.{0,2})(?:(?<=\.)([\w-]+)|\['([^']*)'\]|\[(\d+)\]|(\*|\[\*\]|\[\?\([^\]]*\)\]))$/s;

function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null && !(value instanceof ExactNumber);
}

function containersIn(value: unknown): object[] {
  return isContainer(value) ? [value, ...Object.values(value).flatMap(containersIn)] : [];
}

function removeKey(holder: object, key: string): void {
  if (!Array.isArray(holder)) Reflect.deleteProperty(holder, key);
  else if (/^\d+$/.test(key)) holder.splice(Number(key), 1);
}

function selectionRemover(step: string): (holder: object) => void {
  const filter = step.includes("?") ? compileJsonPath(`$${step}`) : undefined;
  return (holder) => {
    const selected = filter && new Set(filter.read(holder, undefined) as unknown[]);
    if (selected?.has(holder)) throw new Error(`${step} can only remove the items of a list.`);
    for (const [key, value] of Object.entries(holder).reverse())
      if (selected?.has(value) ?? true) removeKey(holder, key);
  };
}

function compileRemoval(written: string, element: XmlElement): (root: unknown) => void {
  const [, before, dots, name, quoted, position, selection] =
    LAST_STEP.exec(written.trim().replace(/^(?!\$)/, "$.")) ?? [];
  if (before === undefined || /^\$\w|\{\$/.test(written))
    throw invalid(
      element,
      `"${written}" cannot be removed.`,
      "Start the path with $. and end it with a name, a position, * or a filter.",
    );
  const holders = compileJsonPath(before);
  const remove =
    selection === undefined
      ? (holder: object): void => removeKey(holder, (name ?? quoted ?? position)!)
      : selectionRemover(selection);
  return (root) => {
    const found = holders.definite ? [holders.read(root, undefined)] : (holders.read(root, undefined) as unknown[]);
    for (const holder of new Set(dots === ".." ? found.flatMap(containersIn) : found.filter(isContainer)))
      remove(holder);
  };
}

/** The paths are joined by commas. The result changes its argument. */
export function compileRemovals(paths: string, element: XmlElement): (root: unknown) => void {
  const removals = paths.split(/,(?=\s*\$)/).map((path) => compileRemoval(path, element));
  return (root) => removals.forEach((remove) => remove(root));
}
