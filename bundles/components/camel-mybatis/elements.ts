// Reads the elements of MyBatis's files, so that nothing in them is passed over.
import { Problem } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";

export type Properties = ReadonlyMap<string, string>;

export function invalid({ at }: XmlElement, message: string, hint?: string): Problem {
  return new Problem("SQL_INVALID", { at, message, hint });
}

export function unsupported({ at }: XmlElement, what: string, hint?: string): Problem {
  return new Problem("ELEMENT_UNSUPPORTED", { at, message: `${what} is not supported.`, hint });
}

export function attribute(element: XmlElement, name: string): string | undefined {
  return element.attributes.get(name)?.value;
}

export function required(element: XmlElement, name: string): string {
  const value = attribute(element, name);
  if (value === undefined) throw invalid(element, `<${element.name}> needs "${name}".`);
  return value;
}

export function childrenNamed(element: XmlElement | undefined, ...names: readonly string[]): XmlElement[] {
  return element?.children.filter(({ name }) => names.includes(name)) ?? [];
}

/** `allowed` has spaces between its names. */
export function allowAttributes(element: XmlElement, allowed: string): void {
  const names = allowed.split(/\s+/);
  const other = [...element.attributes.keys()].find((name) => !names.includes(name));
  if (other !== undefined) throw unsupported(element, `"${other}" of <${element.name}>`, didYouMean(other, names));
}

/** A `${name}` that is no property stays, since a statement fills it from its parameter. */
export function fill(text: string, properties: Properties): string {
  return text.replaceAll(/\$\{([^}]*)\}/g, (whole, name: string) => properties.get(name) ?? whole);
}

export function filled(element: XmlElement, properties: Properties): XmlElement {
  if (properties.size === 0) return element;
  const content = element.content.map((item) => {
    if (typeof item === "string") return fill(item, properties);
    return "children" in item ? filled(item, properties) : item;
  });
  const attributes = [...element.attributes].map(
    ([name, written]) => [name, { ...written, value: fill(written.value, properties) }] as const,
  );
  const children = content.filter((item) => typeof item !== "string" && "children" in item);
  return { ...element, content, children, attributes: new Map(attributes) };
}

/** The `<property name value>` children. */
export function propertiesIn(element: XmlElement | undefined): Map<string, string> {
  return new Map(childrenNamed(element, "property").map((each) => [required(each, "name"), required(each, "value")]));
}
