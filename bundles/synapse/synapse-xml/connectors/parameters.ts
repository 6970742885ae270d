// The children of a connector's operation, or of its `init`: literals, `{expression}`, or text with `${…}` in it.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { compileExpression, dynamicPart } from "../message/expressions.ts";
import { literalValue, type Value } from "../message/fragment.ts";
import { inlineValue } from "../message/inline.ts";
import { INLINE_EXPRESSION } from "../message/shorthand.ts";
import { invalid, significantChildren, single, unsupported } from "../read/elements.ts";
import { filledIn } from "../read/settings.ts";
import { withoutBraces } from "./connection.ts";

/** The parameters' values for one message. One that is empty is absent. */
export type Given = Readonly<Record<string, Value | undefined>>;

/** A value that is the same for all messages, or how to get it. */
type Parameter = Value | ((x: Exchange) => Value);

function compileParameter(element: XmlElement): Parameter {
  const content = inlineValue(element);
  if (typeof content !== "string") return content.toString();
  const written = filledIn(withoutBraces(content), element);
  // Quotes keep JSON from being taken for an expression.
  const unquoted = written.replace(/^'(\{[^]*\})'$/, "$1");
  // A configurable may hold anything, and is never read as an expression.
  if (/^\$\{configs\.[\w.-]+\}$|^\{wso2:vault-lookup\('[^']+'\)\}$/.test(withoutBraces(content))) return written;
  const computed = dynamicPart(written, element);
  if (computed) return computed.value;
  const pieces = unquoted.split(INLINE_EXPRESSION);
  if (pieces.length === 1) return literalValue(unquoted);
  const parts = pieces.map((piece, position) =>
    position % 2 === 0 ? (): Value => piece : compileExpression(piece, element).value,
  );
  if (pieces.length === 3 && pieces[0] === "" && pieces[2] === "") return parts[1]!;
  return (x) => parts.map((part) => part(x)).join("");
}

/** The parameters as they are written, for what can be settled or refused before a message comes. */
export class Parameters {
  readonly element: XmlElement;
  readonly #compiled = new Map<string, Parameter>();
  readonly #checks: ((given: Given) => void)[] = [];
  /** The same object for each message, where no parameter is computed. */
  readonly fixed: Given | undefined;

  /** Editors leave unused parameters empty. One that is neither empty nor `known` is refused. */
  constructor(element: XmlElement, known: readonly string[], required: readonly string[] = []) {
    this.element = element;
    for (const child of significantChildren(element)) {
      const parameter = compileParameter(child);
      if (parameter === "") continue;
      if (!known.includes(child.name))
        throw unsupported(child, didYouMean(child.name, known), `<${child.name}> inside <${element.name}>`);
      if (this.#compiled.has(child.name)) single([this.at(child.name), child]);
      this.#compiled.set(child.name, parameter);
    }
    const missing = required.find((name) => !this.has(name));
    if (missing !== undefined) throw invalid(element, `<${element.name}> needs a <${missing}>.`);
    const isFixed = [...this.#compiled.values()].every((parameter) => typeof parameter !== "function");
    this.fixed = isFixed ? (Object.fromEntries(this.#compiled) as Given) : undefined;
  }

  has(name: string): boolean {
    return this.#compiled.has(name);
  }

  /** Undefined if it is absent or computed. */
  literal(name: string): string | undefined {
    const parameter = this.#compiled.get(name);
    return typeof parameter === "function" ? undefined : parameter?.toString();
  }

  isComputed(name: string): boolean {
    return typeof this.#compiled.get(name) === "function";
  }

  /** `check` throws if the values that are computed for a message may not be used. */
  restrict(check: (given: Given) => void): void {
    this.#checks.push(check);
  }

  /** The element that a problem points to. */
  at(name: string): XmlElement {
    return this.element.children.find((child) => child.name === name) ?? this.element;
  }

  given(x: Exchange): Given {
    if (this.fixed) return this.fixed;
    const values: Record<string, Value> = {};
    for (const [name, parameter] of this.#compiled) {
      const value = typeof parameter === "function" ? parameter(x) : parameter;
      if (value !== "") values[name] = value;
    }
    for (const check of this.#checks) check(values);
    return values;
  }
}
