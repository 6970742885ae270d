import type { XmlNode } from "../node.ts";

/** A node-set is in document order, with no node twice. */
export type XPathValue = string | number | boolean | readonly XmlNode[];
export type Comparison = "=" | "!=" | "<" | "<=" | ">" | ">=";
type Atom = string | number | boolean;

/** XPath writes no exponent. */
function formatNumber(value: number): string {
  const text = String(value);
  if (!text.includes("e")) return text;
  const scientific = /^(-?)(\d)\.?(\d*)e([+-]\d+)$/.exec(text);
  if (!scientific) return text;
  const [, sign, first, rest, exponent] = scientific;
  const digits = first! + rest!;
  return (
    sign +
    (Number(exponent) > 0
      ? digits.padEnd(Number(exponent) + 1, "0")
      : `0.${"0".repeat(-Number(exponent) - 1)}${digits}`)
  );
}

export function asString(value: XPathValue): string {
  if (typeof value === "string") return value;
  if (typeof value === "object") return value[0]?.text ?? "";
  return typeof value === "number" ? formatNumber(value) : String(value);
}

/** Up to this many digits, and the power of ten that divides them, are exact in a double, so the quotient is the nearest. */
const EXACT_DIGITS = 15;

/** Text such as `19.95`, which V8 itself reads slowly. Undefined for any other. */
function shortDecimal(text: string): number | undefined {
  if (text.length > EXACT_DIGITS || text === "" || text === ".") return undefined;
  let digits = 0;
  let divisor = 0;
  for (let index = 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - 0x30;
    if (digit >= 0 && digit <= 9) {
      digits = digits * 10 + digit;
      divisor *= 10;
    } else if (text[index] === "." && divisor === 0) {
      divisor = 1;
    } else {
      return undefined;
    }
  }
  return digits / (divisor || 1);
}

export function asNumber(value: XPathValue): number {
  if (typeof value === "number" || typeof value === "boolean") return Number(value);
  const text = asString(value);
  return shortDecimal(text) ?? (/^[ \t\r\n]*-?(?:\d+(?:\.\d*)?|\.\d+)[ \t\r\n]*$/.test(text) ? Number(text) : NaN);
}

export function asBoolean(value: XPathValue): boolean {
  return typeof value === "object" ? value.length > 0 : Boolean(value);
}

export function asNodes(value: XPathValue): readonly XmlNode[] {
  if (typeof value === "object") return value;
  throw new Error(`a ${typeof value} stands where nodes are needed`);
}

export function inDocumentOrder(nodes: readonly XmlNode[]): readonly XmlNode[] {
  let rising = true;
  for (let index = 1; rising && index < nodes.length; index++) rising = nodes[index - 1]!.order < nodes[index]!.order;
  return rising ? nodes : [...new Set(nodes)].sort((a, b) => a.order - b.order);
}

export function union(some: readonly XmlNode[], others: readonly XmlNode[]): readonly XmlNode[] {
  if (some.length === 0 || others.length === 0) return some.length === 0 ? others : some;
  return inDocumentOrder([...some, ...others]);
}

function equal(a: Atom, b: Atom): boolean {
  if (typeof a === typeof b) return a === b;
  return typeof a === "boolean" || typeof b === "boolean" ? asBoolean(a) === asBoolean(b) : asNumber(a) === asNumber(b);
}

const ATOM_COMPARISONS: Record<Comparison, (a: Atom, b: Atom) => boolean> = {
  "=": equal,
  "!=": (a, b) => !equal(a, b),
  "<": (a, b) => asNumber(a) < asNumber(b),
  "<=": (a, b) => asNumber(a) <= asNumber(b),
  ">": (a, b) => asNumber(a) > asNumber(b),
  ">=": (a, b) => asNumber(a) >= asNumber(b),
};

/** A comparison with a node-set holds if it holds for any of its nodes. */
export function comparison(operator: Comparison): (a: XPathValue, b: XPathValue) => boolean {
  const holds = ATOM_COMPARISONS[operator];
  const compare = (a: XPathValue, b: XPathValue): boolean => {
    if (typeof a === "object" && a.length === 1 && typeof b !== "boolean") return compare(a[0]!.text, b);
    if (typeof a === "object")
      return typeof b === "boolean" ? holds(a.length > 0, b) : a.some((node) => compare(node.text, b));
    if (typeof b === "object")
      return typeof a === "boolean" ? holds(a, b.length > 0) : b.some((node) => holds(a, node.text));
    return holds(a, b);
  };
  return compare;
}
