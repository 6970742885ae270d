// Where a stylesheet, and what it imports or opens, comes from.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { decodeDefinition } from "caravanserai/internal";

export interface Source {
  /** Names it in errors, and is the base of the references in it. */
  readonly file: string;
  readonly text: string;
}

/** Serves `xsl:import`, `xsl:include` and `document()`. To refuse, it throws an error that says why. */
export type Resolver = (href: string, base: string) => Source;

const MAX_EXPANDED = 16 * 1024 * 1024;
const MAX_ENTITY_DEPTH = 16;
const DOCTYPE = /<!DOCTYPE[^[>]*\[((?:<!--[^]*?-->|"[^"]*"|'[^']*'|[^\]"'])*)\]\s*>/;
const ENTITY = /<!--[^]*?-->|<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')\s*>/g;
const REFERENCE = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|&([^\s&;#]+);/g;
const PREDEFINED = new Set(["lt", "gt", "amp", "quot", "apos"]);

export function readSource(file: string): Source {
  return { file, text: decodeDefinition(readFileSync(file), file) };
}

const isWithin = (path: string, folder: string): boolean => path.startsWith(join(folder, sep));

/** Opens files below `root` and nothing else, whatever links lead out of it. `classpath:` starts at `classPath`. */
export function filesWithin(
  root: string,
  how: { readonly classPath?: readonly string[]; readonly except?: readonly string[] } = {},
): Resolver {
  const realRoot = realpathSync(root);
  const closed = (how.except ?? []).filter(existsSync).map((folder) => realpathSync(folder));
  const isOpen = (path: string): boolean =>
    isWithin(path, realRoot) && !closed.some((folder) => isWithin(path, folder));
  return (href, base) => {
    const [, scheme = "", written = ""] = /^(?:([a-z][a-z\d+.-]+):)?([^#]*)/i.exec(href)!;
    if (!["", "file", "classpath"].includes(scheme)) throw new Error("a stylesheet never reaches the network");
    const path = decodeURIComponent(written);
    const candidates =
      scheme === "classpath"
        ? (how.classPath ?? [root]).map((folder) => join(folder, path))
        : [resolve(dirname(base), path)];
    const found = candidates.find((candidate) => existsSync(candidate) && statSync(candidate).isFile());
    // One answer for both, so that a message cannot learn which files there are outside.
    if (found === undefined || !isOpen(realpathSync(found)))
      throw new Error("there is no such file in the stylesheet's bundle or folder");
    return readSource(found);
  };
}

/**
 * Stylesheets often name characters in a DOCTYPE, as `&nbsp;`. Those entities are written out, and the DOCTYPE gives
 * way to its line breaks. Entities that stand for other files are not read, so the parser refuses their use.
 */
export function withoutEntities(text: string): string {
  const doctype = DOCTYPE.exec(text);
  if (!doctype) return text;
  const values = new Map<string, string>();
  for (const [, name, doubleQuoted, singleQuoted] of doctype[1]!.matchAll(ENTITY)) {
    if (name !== undefined && !PREDEFINED.has(name) && !values.has(name))
      values.set(name, doubleQuoted ?? singleQuoted!);
  }
  let added = 0;
  const expand = (content: string, depth: number): string =>
    content.replaceAll(REFERENCE, (whole, name: string | undefined) => {
      const value = name === undefined ? undefined : values.get(name);
      if (value === undefined) return whole;
      added += value.length + 1;
      if (depth > MAX_ENTITY_DEPTH || added > MAX_EXPANDED) throw new Error(`the entity ${whole} grows without end`);
      return expand(value, depth + 1);
    });
  const rest = text.slice(doctype.index + doctype[0].length);
  return text.slice(0, doctype.index) + doctype[0].replaceAll(/[^\n]/g, "") + expand(rest, 0);
}
