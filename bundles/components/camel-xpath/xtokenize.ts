import { choice, integer, Problem } from "caravanserai";
import { wildcardSource } from "caravanserai/internal";
import { refused, Batch, bodyName, language, textChunks } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { parseDocument, TreeBuilder, XmlNode } from "caravanserai/xml";
import { asXmlFault } from "./body.ts";

type Matcher = (node: XmlNode) => boolean;

const PIECE = 32 * 1024;
const MOST_AT_ONCE = 512 * 1024;

/** A name with no prefix matches in any namespace. A prefix that the route does not declare is the document's own. */
function nameMatcher(name: string, namespaces: Readonly<Record<string, string>>): Matcher {
  const [local, prefix = "*"] = name.split(":").reverse();
  const pattern = new RegExp(wildcardSource(local!, { questionMark: true }), "u");
  const inNamespace: Matcher = (node) =>
    prefix === "*" || (prefix in namespaces ? node.namespace === namespaces[prefix] : node.prefix === prefix);
  const isWild = /[*?]/.test(local!);
  return (node) =>
    node.kind === "element" && (isWild ? pattern.test(node.name) : node.name === local) && inNamespace(node);
}

const anyAbove = (matches: Matcher, node: XmlNode | undefined): boolean =>
  node !== undefined && (matches(node) || anyAbove(matches, node.parent));

function pathMatcher(path: string, namespaces: Readonly<Record<string, string>>): Matcher {
  const rooted = path.startsWith("/") ? path : `//${path}`;
  if (!/^(?:\/\/?[\p{L}\p{N}_.*?-]+(?::[\p{L}\p{N}_.*?-]+)?)+$/u.test(rooted)) {
    throw new Problem("XPATH_INVALID", {
      message: `xtokenize takes a path of element names such as //order or /orders/order, not "${path}".`,
    });
  }
  let matches: Matcher = (node) => node.kind === "document";
  for (const [, slashes, name] of rooted.matchAll(/(\/\/?)([^/]+)/g)) {
    const above = matches;
    const own = nameMatcher(name!, namespaces);
    matches =
      slashes === "/"
        ? (node) => own(node) && above(node.parent!)
        : (node) => own(node) && anyAbove(above, node.parent);
  }
  return matches;
}

/** The content inside copies of its ancestors, each with what stood before it there. */
function wrapped(content: XmlNode[], parent: XmlNode, inner: XmlNode): string {
  if (parent.kind === "document") return content.join("");
  const before = parent.children.filter((child) => child !== inner).map((child) => child.clone());
  const copy = XmlNode.element(parent.qualifiedName, parent.namespace, ...before, ...content);
  for (const { qualifiedName, value, namespace } of parent.attributes)
    copy.setAttribute(qualifiedName, value, namespace);
  copy.declarations = parent.declarations;
  return wrapped([copy], parent.parent!, parent);
}

const RENDER: Record<string, (element: XmlNode) => string> = {
  i: String,
  w: (element) => wrapped([element.clone()], element.parent!, element),
  u: (element) => element.children.join(""),
  t: (element) => element.text,
};

export const xtokenize = language({
  names: ["xtokenize"],
  summary: "Splits XML of any size at the elements on a path, without holding it in memory.",
  options: {
    mode: choice(["i", "w", "u", "t"], {
      default: "i",
      doc: "A part is the element (`i`), the element inside its ancestors (`w`), its content (`u`) or its text (`t`).",
    }),
    group: integer({ default: 1, min: 1, doc: "Puts this many elements in each part, inside a `group` element." }),
  },
  omitted: [refused("Make that value the body first.", "source")],
  expression({ text, namespaces, use, options: { mode, group } }) {
    const matches = pathMatcher(text, namespaces);

    async function* parts(x: Exchange): AsyncIterable<Batch<string>> {
      const builder = new TreeBuilder();
      const found: string[] = [];
      const file = bodyName(x);
      builder.onElement = (element) => {
        // What stands inside a part belongs to it; what stands outside every part is needed only for wrapping.
        if (anyAbove(matches, element.parent)) return false;
        if (!matches(element)) return mode !== "w";
        found.push(RENDER[mode]!(element));
        return true;
      };
      const flush = (least: number): Batch<string> => {
        if (group === 1) return new Batch(found.splice(0));
        const groups: string[] = [];
        while (found.length >= least)
          groups.push(
            mode === "t" ? found.splice(0, group).join("") : `<group>${found.splice(0, group).join("")}</group>`,
          );
        return new Batch(groups);
      };
      try {
        for await (const chunk of textChunks(x)) {
          for (let start = 0; start < chunk.length; start += PIECE) {
            builder.write(chunk.slice(start, start + PIECE), file);
            yield flush(group);
          }
        }
        builder.write("", file).end();
      } catch (error) {
        throw asXmlFault(error);
      }
      yield flush(1);
    }

    /** A small document is quicker to read whole. Nothing for any other, or for one whose fault the stream must place. */
    function partsAtOnce({ body }: Exchange): string[] | undefined {
      if (typeof body !== "string" || body.length > MOST_AT_ONCE || group > 1 || mode === "w") return undefined;
      const found: string[] = [];
      const search = (node: XmlNode): void => {
        if (matches(node)) found.push(RENDER[mode]!(node));
        else for (const element of node.elements) search(element);
      };
      try {
        search(parseDocument(body));
        return found;
      } catch {
        return undefined;
      }
    }

    if (use === "parts") return (x) => partsAtOnce(x) ?? parts(x.copy());
    return async (x) => {
      const all: string[] = [];
      for await (const { items } of parts(x)) all.push(...items);
      return all;
    };
  },
});
