import { Problem } from "caravanserai";

const ESCAPES: Record<string, string> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "\t": "&#9;",
  "\n": "&#10;",
  "\r": "&#13;",
};
const SPECIAL_IN_TEXT = /[&<>]|[^\t\n -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;
const SPECIAL_IN_ATTRIBUTE = /[&<>"]|[^ -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;
const MAY_BE_SPECIAL = /[&<>"]|[^ -\uD7FF]/;
/** Up to this length, looking at each character costs less than starting a regular expression. */
const SHORT_TEXT = 16;

/** Several times quicker to rule out than those two, which must tell pairs of surrogates from halves. */
function mayBeSpecial(text: string): boolean {
  if (text.length > SHORT_TEXT) return MAY_BE_SPECIAL.test(text);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < 0x20 || code > 0xd7ff || code === 0x22 || code === 0x26 || code === 0x3c || code === 0x3e) return true;
  }
  return false;
}

function escapeCharacter(character: string): string {
  const escaped = ESCAPES[character];
  if (escaped) return escaped;
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  throw new Problem("XML_MALFORMED", {
    message: `XML cannot hold the character U+${code}.`,
    hint: "Remove it, or encode the value as base64.",
  });
}

export function escapeText(text: string): string {
  return !mayBeSpecial(text) ? text : text.replace(SPECIAL_IN_TEXT, escapeCharacter);
}

export function escapeAttribute(text: string): string {
  return !mayBeSpecial(text) ? text : text.replace(SPECIAL_IN_ATTRIBUTE, escapeCharacter);
}

type Prefixes = Readonly<Record<string, string>>;

/** What writing needs of a node. */
interface Writable {
  readonly kind: string;
  readonly name: string;
  readonly qualifiedName: string;
  readonly prefix: string;
  readonly namespace: string;
  readonly value: string;
  readonly attributes: readonly Writable[];
  readonly children: readonly Writable[];
  readonly declarations: Prefixes | undefined;
  readonly namespaces: Prefixes;
}

function writeElement(element: Writable, outer: Prefixes, declared: Prefixes | undefined): string {
  let scope = outer;
  let tag = element.qualifiedName;
  const declare = (prefix: string, namespace: string): void => {
    if (prefix === "xml" || (scope[prefix] ?? "") === namespace) return;
    scope = { ...scope, [prefix]: namespace };
    tag += ` xmlns${prefix && ":"}${prefix}="${escapeAttribute(namespace)}"`;
  };
  if (declared)
    for (const prefix in declared) declare(prefix, prefix === element.prefix ? element.namespace : declared[prefix]!);
  declare(element.prefix, element.namespace);
  for (const { prefix, namespace } of element.attributes) if (prefix !== "") declare(prefix, namespace);
  for (const attribute of element.attributes)
    tag += ` ${attribute.qualifiedName}="${escapeAttribute(attribute.value)}"`;
  if (element.children.length === 0) return `<${tag}/>`;
  let content = "";
  for (const child of element.children) content += write(child, scope);
  return `<${tag}>${content}</${element.qualifiedName}>`;
}

function write(node: Writable, scope: Prefixes): string {
  switch (node.kind) {
    case "element":
      return writeElement(node, scope, node.declarations);
    case "document":
      return node.children.map((child) => write(child, scope)).join("");
    case "comment":
      return `<!--${node.value}-->`;
    case "instruction":
      return `<?${node.name}${node.value && " "}${node.value}?>`;
    default:
      return escapeText(node.value);
  }
}

/** Well-formed XML with no declaration. An element takes along the prefixes that are in scope where it stands. */
export function serialize(node: Writable): string {
  return node.kind === "element" ? writeElement(node, {}, node.namespaces) : write(node, {});
}
