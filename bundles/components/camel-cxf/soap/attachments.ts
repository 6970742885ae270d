// A multipart/related message: SOAP with attachments, or MTOM (XOP), whose parts stand for base64 in the envelope.
import { contentOf, contentTypeOf, cutParts, parametersOf, unescaped, type Attachment } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { charsetOfType, validationError, withCharset } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";

const XOP = "http://www.w3.org/2004/08/xop/include";
const RELATED = /^multipart\/related/i;

export function isMultipart(x: Exchange): boolean {
  return RELATED.test(contentTypeOf(x.headers) ?? "");
}

/** Makes the envelope the body, and gives the other parts. Their `field` is their content id. */
export function takeApart(x: Exchange): Attachment[] {
  const parameters = parametersOf(contentTypeOf(x.headers));
  const boundary = parameters.get("boundary");
  if (!boundary) throw validationError("The multipart message names no boundary.");
  const bare = (id: string | undefined): string => (id ?? "").trim().replace(/^<(.*)>$/, "$1");
  const parts = cutParts(x.bytes(), boundary).map((part) => {
    const contentType = part.headers["content-type"]?.[0]?.trim() ?? "application/octet-stream";
    const fileName = parametersOf(part.headers["content-disposition"]?.[0]).get("filename") ?? "";
    return {
      field: bare(part.headers["content-id"]?.[0]),
      fileName: fileName.split(/[/\\]/).at(-1)!,
      contentType,
      body: withCharset(contentOf(part), charsetOfType(contentType)),
    };
  });
  const root = parts.find(({ field }) => field === bare(parameters.get("start"))) ?? parts[0];
  if (!root) throw validationError("The multipart message has no parts.");
  x.body = root.body;
  return parts.filter((part) => part !== root);
}

function includesIn(node: XmlNode): XmlNode[] {
  return node.elements.flatMap((child) =>
    child.name === "Include" && child.namespace === XOP ? child : includesIn(child),
  );
}

/** Puts each part where the envelope includes it, and gives those that are left. */
export function inlineParts(envelope: XmlNode, parts: readonly Attachment[]): Attachment[] {
  const left = new Map(parts.map((part) => [part.field, part]));
  const used = new Set<Attachment>();
  for (const include of includesIn(envelope)) {
    const id = (include.attribute("href") ?? "").replace(/^cid:/, "");
    const part = left.get(id) ?? left.get(unescaped(id).toString());
    // A part that is included twice could make a small message a huge one.
    if (!part || used.has(part))
      throw validationError(`The part "${id.slice(0, 80)}" is missing, or is included twice.`);
    used.add(part);
    include.parent!.replaceChildren(part.body.toString("base64"));
  }
  return parts.filter((part) => !used.has(part));
}
