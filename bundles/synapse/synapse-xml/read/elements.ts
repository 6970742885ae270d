// Reads the elements of Synapse files, and keeps track of what has been read, so that nothing is silently ignored.
import { Problem, type Options, type Values } from "caravanserai";
import { didYouMean, readOptions, type XmlAttribute, type XmlElement } from "caravanserai/internal";
import { leftOut } from "./left-out.ts";
import { noMeaning } from "./no-meaning.ts";

const read = new WeakSet<XmlElement | XmlAttribute>();
/** Message content, and other elements that count as read with all that is in them. */
const readWhole = new WeakSet<XmlElement>();

/** Editors leave unused attributes empty. Only in these does empty text mean something. */
const MAY_BE_EMPTY = new Set(["value", "defaultValue", "regex", "separator", "action", "soapAction"]);

export function invalid(element: XmlElement, message: string, hint?: string): Problem {
  return new Problem("SYNAPSE_INVALID", { at: element.at, message, hint });
}

export function unsupported(element: XmlElement, hint?: string, what = `<${element.name}>`): Problem {
  return new Problem("SYNAPSE_UNSUPPORTED", { at: element.at, message: `${what} is not supported.`, hint });
}

export function attribute(element: XmlElement, name: string): string | undefined {
  const written = element.attributes.get(name);
  if (written) read.add(element).add(written);
  return written?.value;
}

function writtenAttributes({ attributes }: XmlElement): XmlAttribute[] {
  return [...attributes.values()].filter(
    ({ name, namespace, value }) => namespace === "" && (value !== "" || MAY_BE_EMPTY.has(name)),
  );
}

/** Any other attribute is refused. */
export function attributesOf<O extends Options>(element: XmlElement, options: O): Values<O> {
  const written = writtenAttributes(element).filter(({ name }) => !noMeaning(element.name, name));
  const hasValue = written.some(({ name, value }) => name === "value" && value !== "");
  // Beside a value, an expression is not used.
  for (const each of [element, ...written]) if (!hasValue || each.name !== "expression") read.add(each);
  return readOptions(
    options,
    written.map(({ name, value }) => [name, value] as const),
    { subject: `<${element.name}>`, at: element.at },
  );
}

/** Those of a connector's operation may have any name, even "description". */
export function parameterChildren(element: XmlElement): readonly XmlElement[] {
  read.add(element);
  return element.children;
}

export function significantChildren(element: XmlElement): XmlElement[] {
  read.add(element);
  return element.children.filter(({ name }) => !noMeaning(element.name, name));
}

/** Its children by name. Any other child is refused. */
export function childrenOf<const N extends string>(
  element: XmlElement,
  ...names: readonly N[]
): Record<N, XmlElement[]> {
  const found = Object.fromEntries(names.map((name) => [name, [] as XmlElement[]])) as Record<N, XmlElement[]>;
  for (const child of significantChildren(element)) {
    if (!names.includes(child.name as N))
      throw unsupported(
        child,
        leftOut(child.name) ?? didYouMean(child.name, names),
        `<${child.name}> inside <${element.name}>`,
      );
    found[child.name as N].push(child);
  }
  return found;
}

/** The one child, where there may be no second. */
export function single(children: readonly XmlElement[]): XmlElement | undefined {
  if (children[1]) throw invalid(children[1], `There can be only one <${children[1].name}> here.`);
  return children[0];
}

export function required(parent: XmlElement, name: string, children: readonly XmlElement[]): XmlElement {
  const child = single(children);
  if (!child) throw invalid(parent, `<${parent.name}> needs a <${name}>.`);
  return child;
}

export function textIn(element: XmlElement): string {
  read.add(element);
  return element.text.trim();
}

export function takeWhole(element: XmlElement): XmlElement {
  readWhole.add(element);
  return element;
}

/** Settings that Synapse writes as child elements. Empty ones count as absent. */
export function settingsOf<O extends Options>(element: XmlElement | undefined, options: O): Values<O> {
  const isSetting = ({ name, text }: XmlElement): boolean => text.trim() !== "" || Object.hasOwn(options, name);
  const children = element ? significantChildren(element).filter(isSetting) : [];
  const written = children.map((child) => [child.name, textIn(child)] as const).filter(([, text]) => text !== "");
  const at = (name: string): XmlElement["at"] | undefined =>
    (children.find((child) => child.name === name) ?? element)?.at;
  return readOptions(options, written, { subject: `<${element?.name}>`, at });
}

/** What no reader has looked at: an attribute or a child of `parent`. `at` is the element to point to. */
export function* unreadIn(parent: XmlElement): Generator<{ parent: XmlElement; name: string; at: XmlElement }> {
  if (readWhole.has(parent)) return;
  for (const each of writtenAttributes(parent)) if (!read.has(each)) yield { parent, name: each.name, at: parent };
  for (const child of parent.children) {
    if (read.has(child) || readWhole.has(child)) yield* unreadIn(child);
    else yield { parent, name: child.name, at: child };
  }
}
