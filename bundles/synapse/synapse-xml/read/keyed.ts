// A stylesheet, script or policy that a `key` names, compiled once.
import { memoize, type XmlElement } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { directory } from "../directory.ts";
import { dynamicPart } from "../message/expressions.ts";
import { registryFile } from "./documents.ts";
import { contentOf, type Reading, type Resource } from "./reading.ts";

const MOST_COMPILED = 200;

export interface Keyed<T> {
  /** Finds its mistakes before the bundle starts, if its text is at hand. */
  check(): T | undefined;
  /** Once the bundle starts: what a key that is no expression names. */
  fixed?(): T;
  /** Once the bundle starts. */
  open(): (x: Exchange) => T;
}

/** What a key that may come from a message names: a local entry, or a file of the registry. */
function runningResource(key: string): Resource {
  const entry = { value: directory.entry(key), path: registryFile(key) };
  if (entry.value === undefined && entry.path === undefined)
    throw new Error(`There is no local entry or registry resource "${key}".`);
  return contentOf(entry.value === undefined || directory.registryFile(key) ? entry : { value: entry.value });
}

/** In braces, the key is an expression. */
export function keyed<T>(
  key: string,
  element: XmlElement,
  reading: Reading,
  compile: (resource: Resource, key: string) => T,
): Keyed<T> {
  const computed = dynamicPart(key, element);
  if (computed) {
    // By its content, so that what another bundle redeploys is compiled anew.
    const compiled = memoize((both) => compile(...(JSON.parse(both) as [Resource, string])), MOST_COMPILED);
    const find = (name: string): T => compiled(JSON.stringify([runningResource(name), name]));
    return { check: () => undefined, open: () => (x) => find(String(computed.value(x))) };
  }
  const read = reading.resource(key, element);
  return {
    check: () => (reading.holds(key) ? compile(read(), key) : undefined),
    fixed: () => compile(read(), key),
    open() {
      const compiled = compile(read(), key);
      return () => compiled;
    },
  };
}
