import { Problem, type Place } from "caravanserai";
import { didYouMean } from "caravanserai/internal";

/** An element of a route file. XML has this form already, and YAML is brought into it. */
export interface Node {
  readonly name: string;
  /** Empty in YAML, and in XML that declares none. */
  readonly namespace: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly children: readonly Node[];
  readonly text: string;
  readonly at: Place;
  /** The XML prefixes in scope. */
  readonly namespaces?: Readonly<Record<string, string>>;
}

export type Report = (problem: Problem) => void;

/** An element that no file holds as such. */
export function element(name: string, at: Place, attributes: Node["attributes"], children: readonly Node[] = []): Node {
  return { name, at, namespace: "", attributes, children, text: "" };
}

export function childrenNamed(node: Node, ...names: string[]): Node[] {
  return node.children.filter((child) => names.includes(child.name));
}

function without(attributes: Node["attributes"], ...names: string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(attributes).filter(([name]) => !names.includes(name)));
}

export function invalid(at: Place, message: string, hint?: string): Problem {
  return new Problem("DEFINITION_INVALID", { at, message, hint });
}

export function unknownElement(node: Node, parent: Node, allowed: readonly string[]): Problem {
  const listed = allowed.length <= 12 ? `It may hold: ${allowed.join(", ")}.` : undefined;
  const choices = allowed.length === 0 ? "It holds no elements." : listed;
  return new Problem("ELEMENT_UNKNOWN", {
    at: node.at,
    message: `"${parent.name}" has no element "${node.name}".`,
    hint: didYouMean(node.name, allowed) ?? choices,
  });
}

export function unsupported(at: Place, subject: string, hint?: string): Problem {
  return new Problem("ELEMENT_UNSUPPORTED", { at, message: `${subject} is not supported.`, hint });
}

export function noEffect(at: Place, subject: string, reason: string): Problem {
  return new Problem("NO_EFFECT", { at, severity: "warning", message: `${subject} has no effect here: ${reason}.` });
}

/** The children with these names. Any other, apart from a description, is reported. */
export function allowChildren(node: Node, allowed: readonly string[], report: Report): Node[] {
  const children = node.children.filter((child) => child.name !== "description");
  for (const child of children) if (!allowed.includes(child.name)) report(unknownElement(child, node, allowed));
  return children.filter((child) => allowed.includes(child.name));
}

export function allowAttributes(node: Node, allowed: readonly string[], report: Report): void {
  for (const name of Object.keys(node.attributes).filter((written) => !allowed.includes(written))) {
    report(
      new Problem("OPTION_UNKNOWN", {
        at: node.at,
        message: `"${node.name}" has no option "${name}".`,
        hint: didYouMean(name, allowed),
      }),
    );
  }
}

/** The first of these attributes that is present. */
export function required(node: Node, report: Report, ...names: [string, ...string[]]): string | undefined {
  const value = names.map((name) => node.attributes[name]).find((written) => written !== undefined);
  if (value === undefined)
    report(new Problem("OPTION_MISSING", { at: node.at, message: `"${node.name}" needs "${names[0]}".` }));
  return value;
}

export function refuseText(node: Node, report: Report, hint?: string): void {
  const text = node.text.trim().replaceAll(/\s+/g, " ");
  if (text) report(invalid(node.at, `"${node.name}" holds the stray text "${text.slice(0, 40)}".`, hint));
}

export function descriptionOf(node: Node): string | undefined {
  return node.attributes.description ?? childrenNamed(node, "description")[0]?.text.trim();
}

/** Attributes that only name or describe an element are no options. */
export function optionsOf(node: Node, ...taken: string[]): Record<string, string> {
  return without(node.attributes, "id", "customId", "description", "note", ...taken);
}

/** Children in the form `<property key="…" value="…"/>`. */
export function pairsOf(nodes: readonly Node[], report: Report): Record<string, string> {
  return Object.fromEntries(
    nodes.map((node) => [required(node, report, "key", "name") ?? "", node.attributes.value ?? node.text.trim()]),
  );
}
