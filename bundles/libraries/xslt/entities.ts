const MAX_EXPANDED = 16 * 1024 * 1024;
const MAX_ENTITY_DEPTH = 16;
const DOCTYPE = /<!DOCTYPE[^[>]*\[((?:<!--[^]*?-->|"[^"]*"|'[^']*'|[^\]"'])*)\]\s*>/;
const ENTITY = /<!--[^]*?-->|<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')\s*>/g;
const REFERENCE = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|&([^\s&;#]+);/g;
const PREDEFINED = new Set(["lt", "gt", "amp", "quot", "apos"]);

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
