// The instructions that make nodes.
import type { XmlElement } from "caravanserai/internal";
import { addChild, asString, XmlNode } from "caravanserai/xml";
import {
  attributeOf,
  checkChildren,
  expandedName,
  failed,
  invalid,
  isYes,
  LATER_VERSIONS,
  namespaceOf,
  splitName,
  wordsOf,
  XSL,
} from "./elements.ts";
import { compileNumber } from "./numbering.ts";
import { addAttribute, addElement, addText, copyElement, copyNode, UNESCAPED } from "./result.ts";
import type { Expression, Instruction } from "./runtime.ts";
import {
  expressionIn,
  printerOf,
  templateIn,
  valueTemplate,
  type ContentCompiler,
  type InstructionCompiler,
  type Scope,
} from "./scope.ts";

interface Name {
  readonly prefix: string;
  readonly local: string;
  readonly namespace: string;
}

const ON_LITERAL_ELEMENTS = ["version", "use-attribute-sets", "exclude-result-prefixes", "extension-element-prefixes"];

/** The standard lets a processor drop such an attribute, but that would lose data without a word. */
function misplaced({ at }: XmlElement, name: string): Error {
  const hint = "Make attributes first, inside the element that they belong to.";
  return failed(at, `The attribute or namespace "${name}" comes after content, or outside any element.`, hint);
}

/** The content as a tree of its own. */
export function fragmentOf(content: Instruction): Expression<XmlNode> {
  return (frame) => {
    const fragment = new XmlNode("document");
    content(frame, fragment);
    return fragment;
  };
}

export function attributeSetsIn({ element, program }: Scope, namespace = ""): Instruction {
  const sets = wordsOf(attributeOf(element, "use-attribute-sets", namespace)).map((name) => {
    const set = program.attributeSets.get(expandedName(element, name));
    if (!set) throw invalid(element, `There is no xsl:attribute-set named "${name}".`);
    return set;
  });
  if (sets.length === 0) return () => undefined;
  return (frame, out) => {
    for (const set of sets) for (const addAttributes of set) addAttributes(frame.inner(undefined), out);
  };
}

export function compileLiteralElement(scope: Scope, compileContent: ContentCompiler): Instruction {
  const { element, program, excluded } = scope;
  const aliased = (prefix: string, namespace: string): Omit<Name, "local"> =>
    program.aliases.get(namespace) ?? { prefix, namespace };
  const kept = Object.entries(element.namespaces)
    .filter(([, namespace]) => namespace !== "" && !excluded.has(namespace))
    .map(([prefix, namespace]) => aliased(prefix, namespace));
  const declarations =
    kept.length === 0 ? undefined : Object.fromEntries(kept.map(({ prefix, namespace }) => [prefix, namespace]));
  const written = [...element.attributes.values()];
  const unknown = written.find(({ name, namespace }) => namespace === XSL && !ON_LITERAL_ELEMENTS.includes(name));
  if (unknown) throw invalid(element, `XSLT 1.0 has no attribute xsl:${unknown.name}.`, LATER_VERSIONS);
  const attributes = written
    .filter(({ namespace }) => namespace !== XSL)
    .map(({ name, prefix, namespace, value }) => ({
      name,
      ...(namespace === "" ? { prefix, namespace } : aliased(prefix, namespace)),
      value: valueTemplate(scope, value),
    }));
  const own = aliased(element.prefix, element.namespace);
  const addSets = attributeSetsIn(scope, XSL);
  const content = compileContent({ ...scope, isLast: false });
  return (frame, out) => {
    const made = addElement(out, element.name, own.namespace, own.prefix);
    made.declarations = declarations;
    addSets(frame, made);
    for (const { name, value, namespace, prefix } of attributes)
      addAttribute(made, name, value(frame), namespace, prefix);
    content(frame, made);
  };
}

/** The name of `xsl:element` or `xsl:attribute`. One that is fixed is checked now. */
function computedName(scope: Scope): Expression<Name> {
  const { element } = scope;
  const nameOf = templateIn(scope, "name");
  const givenNamespace = element.attributes.has("namespace") ? templateIn(scope, "namespace") : undefined;

  function resolve(written: string, given: string | undefined): Name {
    const name = splitName(written);
    if (!name || (element.name === "attribute" && written === "xmlns"))
      throw failed(element.at, `"${written}" cannot be the name of an ${element.name}.`);
    const takesNoDefault = name.prefix === "" && element.name === "attribute";
    const namespace = given ?? (takesNoDefault ? "" : namespaceOf(element, name.prefix));
    return { local: name.local, prefix: namespace === "" || name.prefix === "xmlns" ? "" : name.prefix, namespace };
  }

  const name = attributeOf(element, "name")!;
  const namespace = attributeOf(element, "namespace");
  if (/[{}]/.test(name + namespace)) return (frame) => resolve(nameOf(frame), givenNamespace?.(frame));
  const fixed = resolve(name, namespace);
  return () => fixed;
}

const escapingOf = ({ element }: Scope): string => (isYes(element, "disable-output-escaping") ? UNESCAPED : "");

export const CONSTRUCTORS: Readonly<Record<string, InstructionCompiler>> = {
  number: compileNumber,

  text(scope) {
    const { text, children } = scope.element;
    if (children.length > 0) throw invalid(children[0]!, "xsl:text holds only text.");
    const escaping = escapingOf(scope);
    return (_frame, out) => addText(out, text, escaping);
  },

  "value-of"(scope) {
    checkChildren(scope.element);
    const select = expressionIn(scope, "select");
    const print = printerOf(scope);
    const escaping = escapingOf(scope);
    return (frame, out) => addText(out, print(select(frame)), escaping);
  },

  element(scope, compileContent) {
    const nameOf = computedName(scope);
    const addSets = attributeSetsIn(scope);
    const content = compileContent(scope);
    return (frame, out) => {
      const { local, namespace, prefix } = nameOf(frame);
      const made = addElement(out, local, namespace, prefix);
      addSets(frame, made);
      content(frame, made);
    };
  },

  attribute(scope, compileContent) {
    const nameOf = computedName(scope);
    const content = fragmentOf(compileContent(scope));
    return (frame, out) => {
      const { local, namespace, prefix } = nameOf(frame);
      if (!addAttribute(out, local, content(frame).text, namespace, prefix)) throw misplaced(scope.element, local);
    };
  },

  comment(scope, compileContent) {
    const content = fragmentOf(compileContent(scope));
    return (frame, out) => addChild(out, new XmlNode("comment", "", content(frame).text.replaceAll(/-(?=-|$)/g, "- ")));
  },

  "processing-instruction"(scope, compileContent) {
    const nameOf = templateIn(scope, "name");
    const content = fragmentOf(compileContent(scope));
    return (frame, out) => {
      const name = nameOf(frame);
      if (splitName(name)?.prefix !== "" || name.toLowerCase() === "xml")
        throw failed(scope.element.at, `"${name}" cannot be the name of a processing instruction.`);
      addChild(out, new XmlNode("instruction", name, content(frame).text.trimStart().replaceAll("?>", "? >")));
    };
  },

  copy(scope, compileContent) {
    const addSets = attributeSetsIn(scope);
    const content = compileContent(scope);
    return (frame, out) => {
      const { node } = frame;
      if (node.kind === "element") {
        const made = copyElement(out, node);
        addSets(frame, made);
        content(frame, made);
      } else if (node.kind === "document") {
        content(frame, out);
      } else if (!copyNode(out, node)) {
        throw misplaced(scope.element, node.name);
      }
    };
  },

  "copy-of"(scope) {
    checkChildren(scope.element);
    const select = expressionIn(scope, "select");
    return (frame, out) => {
      const value = select(frame);
      if (typeof value !== "object") return addText(out, asString(value));
      for (const node of value) if (!copyNode(out, node)) throw misplaced(scope.element, node.name);
    };
  },
};
