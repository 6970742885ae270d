import { Problem } from "caravanserai";

/** The references for the characters up to ">", by their code. One that stays as it is has "". */
function referencesFor(references: Readonly<Record<string, string>>): readonly (string | undefined)[] {
  const referenceOf = (code: number): string | undefined =>
    references[String.fromCharCode(code)] ?? (code < SPACE ? undefined : "");
  return Array.from({ length: CLOSE + 1 }, (_entry, code) => referenceOf(code));
}

const SPACE = 0x20;
const CLOSE = 0x3e;
const FIRST_SURROGATE = 0xd800;
const MARKUP = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;" };
const IN_TEXT = referencesFor({ ...MARKUP, "\t": "", "\n": "" });
const IN_ATTRIBUTE = referencesFor({ ...MARKUP, '"': "&quot;", "\t": "&#9;", "\n": "&#10;" });
const MAY_BE_SPECIAL = /[&<>"]|[^ -\uD7FF]/;
/** Up to this length, looking at each character costs less than starting a regular expression. */
const SHORT_TEXT = 24;

function unwritable(code: number): Problem {
  return new Problem("XML_MALFORMED", {
    message: `XML cannot hold the character U+${code.toString(16).toUpperCase().padStart(4, "0")}.`,
    hint: "Remove it, or encode the value as base64.",
  });
}

function escape(text: string, references: readonly (string | undefined)[]): string {
  if (text.length > SHORT_TEXT && !MAY_BE_SPECIAL.test(text)) return text;
  let escaped = "";
  let from = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= FIRST_SURROGATE) {
      if (text.codePointAt(index)! > 0xffff) index++;
      else if (code < 0xe000 || code > 0xfffd) throw unwritable(code);
    } else if (code <= CLOSE && references[code] !== "") {
      const reference = references[code];
      if (reference === undefined) throw unwritable(code);
      escaped += text.slice(from, index) + reference;
      from = index + 1;
    }
  }
  return from === 0 ? text : escaped + text.slice(from);
}

export function escapeText(text: string): string {
  return escape(text, IN_TEXT);
}

export function escapeAttribute(text: string): string {
  return escape(text, IN_ATTRIBUTE);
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
  readonly bareText: string | undefined;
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
  if (element.bareText !== undefined) return `<${tag}>${escapeText(element.bareText)}</${element.qualifiedName}>`;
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
