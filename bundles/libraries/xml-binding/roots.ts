// A plain object does not say which element it is as a whole document. This finds out.
import { declaredClass, declareXml, isPlainObject, isRow, simpleName, unsuitable } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { hasLayout, Layouts, type LaidOut } from "./layouts.ts";
import { expandedName, familyOf, keysOf, sameName, TYPE_KEY, type Field } from "./model.ts";
import { readElement, unmarshalError, type ReadSettings } from "./read.ts";
import { writeElement } from "./write.ts";

const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>';

const rootsOfValues = new WeakMap<object, Field>();
const rootsOfClasses = new WeakMap<LaidOut, Field | undefined>();

function documentWriter(root: Field): (value: object) => string {
  return (value) => `${DECLARATION}\n${writeElement(root, value, { indented: true })}\n`;
}

/** As in Camel, the object then becomes that document wherever text is needed. */
export function rememberRoot(value: unknown, root: Field | undefined): void {
  if (!root || !isPlainObject(value)) return;
  rootsOfValues.set(value, root);
  declareXml(value, documentWriter(root));
}

/** Reads the element of a whole document or message, and remembers it for writing the result. */
export function readRoot(node: XmlNode, roots: readonly Field[], settings: ReadSettings): unknown {
  const root = roots.find((candidate) => sameName(candidate, node));
  if (!root) {
    const names = roots.slice(0, 20).map(expandedName).join(", ");
    throw unmarshalError(node, `is the unexpected element ${expandedName(node)}. Expected: ${names}`);
  }
  const value = readElement(node, root, settings);
  rememberRoot(value, root);
  return value;
}

/** The element that an object was read from, or that its class declares. */
export function knownRootOf(value: unknown): Field | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const owner: unknown = value.constructor;
  if (!hasLayout(owner)) return rootsOfValues.get(value);
  if (!rootsOfClasses.has(owner)) rootsOfClasses.set(owner, new Layouts().root(owner));
  return rootsOfClasses.get(owner);
}

function fits({ type }: Field, keys: readonly string[]): boolean {
  if (type.kind !== "complex") return false;
  return familyOf(type).some((candidate) => {
    const known = [
      ...keysOf(candidate),
      ...[...candidate.attributes, ...candidate.children].flatMap((child) =>
        child.kind === "field" ? child.name : [],
      ),
    ];
    return keys.every((key) => key === TYPE_KEY || known.includes(key));
  });
}

/** As `knownRootOf`; else the one among `roots` of the object's class, or the only one that has all its keys. */
export function rootFor(value: unknown, roots: readonly Field[]): Field {
  const known = knownRootOf(value);
  if (known) return roots.find((root) => sameName(root, known)) ?? known;
  const refuse = (message: string, hint: string): Error =>
    unsuitable(message, hint, "jakarta.xml.bind.MarshalException");
  if (!isRow(value))
    throw refuse("The body must be one object to be written as XML.", "Split a list first, or wrap it in an object.");
  const className = simpleName(isPlainObject(value) ? (declaredClass(value) ?? "") : value.constructor.name);
  const ofClass = roots.filter(({ type }) => type.kind === "complex" && simpleName(type.className) === className);
  const keys = value instanceof Map ? [...value.keys()].map(String) : Object.keys(value);
  const candidates = ofClass.length > 0 ? ofClass : roots.filter((root) => roots.length === 1 || fits(root, keys));
  if (candidates.length === 1) return candidates[0]!;
  const names = (candidates.length > 0 ? candidates : roots).slice(0, 20).map(expandedName).join(", ");
  throw refuse(
    `The object with the keys ${keys.slice(0, 20).join(", ")} fits ${candidates.length > 0 ? "several" : "none"} of the elements ${names}.`,
    'Name its element with "partNamespace", or make it an instance of a class with a layout.',
  );
}
