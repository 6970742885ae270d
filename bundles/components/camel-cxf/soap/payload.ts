// The XML inside a SOAP body, as text that stands alone.
import { escapeAttribute, type XmlNode } from "caravanserai/xml";

/** A comment, a CDATA section or an instruction may hold a "<" that starts no tag, and a reference hides a character. */
const NEEDS_REWRITING = /<[!?]|&#/;

function countElements(node: XmlNode): number {
  return node.children.reduce((count, child) => count + (child.kind === "element" ? countElements(child) : 0), 1);
}

/** Cuts the body's only element out of the text that it was parsed from, which is much quicker than writing it anew. */
function cutOut(element: XmlNode, source: string): string | undefined {
  const body = element.parent!;
  const envelope = body.parent!;
  const siblings = envelope.elements;
  let start = source.indexOf(`<${envelope.qualifiedName}`);
  const prolog = source.slice(0, start);
  const isPlain = !prolog.includes("<!") && !NEEDS_REWRITING.test(source.slice(start));
  if (!isPlain || body.name !== "Body" || siblings.at(-1) !== body || /<\?(?!xml\s)/.test(prolog)) return undefined;
  // Past the start tags of all that stands before the body, and of the body itself.
  let tagsBefore = 2 + siblings.slice(0, -1).reduce((count, sibling) => count + countElements(sibling), 0);
  while (tagsBefore > 0) {
    start = source.indexOf("<", start + 1);
    if (source[start + 1] !== "/") tagsBefore--;
  }
  const bodyEnd = source.lastIndexOf("<", source.lastIndexOf("<") - 1);
  let inherited = "";
  for (const [prefix, namespace] of Object.entries(body.namespaces))
    if (element.declarations?.[prefix] === undefined)
      inherited += ` xmlns${prefix && ":"}${prefix}="${escapeAttribute(namespace)}"`;
  const nameEnd = start + 1 + element.qualifiedName.length;
  return source.slice(start, nameEnd) + inherited + source.slice(nameEnd, bodyEnd).trimEnd();
}

/** `source` is the message that the elements were parsed from, unchanged since. */
export function payloadOf(elements: readonly XmlNode[], source: unknown): string | null {
  const [only] = elements;
  if (!only || elements.length > 1) return only ? elements.join("") : null;
  const { parent } = only;
  const isAlone =
    parent!.parent?.parent?.kind === "document" &&
    parent!.children.every((node) => node === only || node.value.trim() === "");
  return (isAlone && typeof source === "string" ? cutOut(only, source) : undefined) ?? only.toString();
}
