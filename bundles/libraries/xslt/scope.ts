// What is in force at one element of a stylesheet, and the compiling of the expressions that stand there.
import { isProblem, Problem } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import {
  asString,
  compileXPath,
  XML_NAMESPACE,
  type XmlNode,
  type XPath,
  type XPathNames,
  type XPathSyntax,
  type XPathValue,
} from "caravanserai/xml";
import { attributeOf, expanded, failed, invalid, LATER_VERSIONS, namespaceOf, wordsOf, XSL } from "./elements.ts";
import { compileCall, type CallSite } from "./functions.ts";
import type { Module } from "./modules.ts";
import type { Program } from "./program.ts";
import type { Expression, Frame, Instruction } from "./runtime.ts";

const NO_JAVA = "A stylesheet calls no Java. Work the value out in the route, and pass it as a header to an xsl:param.";
const ASKS_WHAT_THERE_IS = /(?:function|element)-available\s*\(|system-property\s*\(/;
const TEMPLATE_PART = /\{\{|\}\}|\{((?:"[^"]*"|'[^']*'|[^}"'])*)\}|[{}]|[^{}]+/g;

export interface Scope extends CallSite {
  /** Where in the frame each local variable is. */
  readonly variables: ReadonlyMap<string, number>;
  /** The namespaces that literal result elements do not take along, and those whose elements are instructions. */
  readonly excluded: ReadonlySet<string>;
  readonly extensions: ReadonlySet<string>;
  readonly preservesSpace: boolean;
  /** It runs only if a test of what the processor has says so. What is missing is then an error only if it is reached. */
  readonly isGuarded: boolean;
  /** Nothing follows it in its template. */
  readonly isLast: boolean;
}

/** Compiles the content of a scope's element, or that part of it. */
export type ContentCompiler = (scope: Scope, content?: readonly (string | XmlElement)[]) => Instruction;
export type InstructionCompiler = (scope: Scope, compileContent: ContentCompiler) => Instruction;

const asksWhatThereIs = (element: XmlElement): boolean => ASKS_WHAT_THERE_IS.test(attributeOf(element, "test") ?? "");

export function enter(outer: Scope, element: XmlElement, isLast = false): Scope {
  const listed = (name: string): string[] =>
    wordsOf(attributeOf(element, name, element.namespace === XSL ? "" : XSL)).flatMap((prefix) =>
      prefix === "#all" ? Object.values(element.namespaces) : namespaceOf(element, prefix.replace("#default", "")),
    );
  const extensions = listed("extension-element-prefixes");
  const space = attributeOf(element, "space", XML_NAMESPACE);
  const guards = element.name === "choose" ? element.children : [element];
  return {
    ...outer,
    element,
    excluded: new Set([...outer.excluded, ...extensions, ...listed("exclude-result-prefixes")]),
    extensions: new Set([...outer.extensions, ...extensions]),
    preservesSpace: space === undefined ? outer.preservesSpace : space === "preserve",
    isGuarded: outer.isGuarded || guards.some(asksWhatThereIs),
    isLast,
  };
}

export function topLevelScope(program: Program, module: Module, element: XmlElement): Scope {
  const outermost: Scope = {
    program,
    module,
    element,
    variables: new Map(),
    excluded: new Set([XSL]),
    extensions: new Set(),
    preservesSpace: false,
    isGuarded: false,
    isLast: false,
  };
  return enter(enter(outermost, module.root), element);
}

/** Throws now, or, behind a guard, gives what throws when it is reached. */
export function unavailable(scope: Scope, problem: Problem): () => never {
  if (!scope.isGuarded) throw problem;
  return () => {
    throw failed(problem.at, problem.message, problem.hint);
  };
}

export function compileXPathAt(scope: Scope, text: string, part?: XPathSyntax): Pick<XPath<Frame>, "evaluate"> {
  const { element, program, module } = scope;
  const nameOf = ({ prefix, local }: XPathNames): string =>
    expanded(prefix === "" ? "" : namespaceOf(element, prefix), local);
  try {
    return compileXPath<Frame>(
      text,
      {
        namespaces: element.namespaces,
        at: element.at,
        variable(name) {
          const slot = scope.variables.get(nameOf(name));
          if (slot !== undefined) return (frame) => frame.variables[slot]!;
          const global = program.globals.get(nameOf(name));
          return global && ((frame) => global.read(frame));
        },
        function(name, literals) {
          const call = compileCall(nameOf(name), literals, scope);
          if (call || name.prefix === "") return call;
          const hint = /java|xalan/.test(name.namespace ?? "") ? NO_JAVA : LATER_VERSIONS;
          return unavailable(scope, invalid(element, `There is no function ${name.prefix}:${name.local}().`, hint));
        },
      },
      part,
    );
  } catch (error) {
    if (!isProblem(error)) throw error;
    const hint = error.hint ?? (module.version >= 2 ? LATER_VERSIONS : undefined);
    return { evaluate: unavailable(scope, new Problem(error.code, { at: error.at, message: error.message, hint })) };
  }
}

function compileText(scope: Scope, text: string): Expression {
  const xpath = compileXPathAt(scope, text);
  return (frame) => xpath.evaluate(frame.node, frame, frame.position, frame.size);
}

/** The expression in an attribute. */
export function expressionIn(scope: Scope, attribute: string, fallback = "."): Expression {
  return compileText(scope, attributeOf(scope.element, attribute) ?? fallback);
}

export function nodesIn(scope: Scope, attribute: string): Expression<readonly XmlNode[]> {
  const select = expressionIn(scope, attribute);
  const { element } = scope;
  return (frame) => {
    const value = select(frame);
    if (typeof value === "object") return value;
    throw failed(element.at, `xsl:${element.name} needs nodes, and its ${attribute} gives a ${typeof value}.`);
  };
}

/** How `xsl:value-of` and `{…}` print a value. */
export function printerOf({ program, module }: Scope): (value: XPathValue) => string {
  if (!program.joinsItems || module.version < 2) return asString;
  return (value) => (typeof value === "object" ? value.map((node) => node.text).join(" ") : asString(value));
}

/** An attribute value template: text with `{expressions}`. */
export function valueTemplate(scope: Scope, text: string): Expression<string> {
  const print = printerOf(scope);
  const parts = Array.from(text.matchAll(TEMPLATE_PART), ([part, inside]): Expression<string> => {
    if (inside !== undefined) {
      const evaluate = compileText(scope, inside);
      return (frame) => print(evaluate(frame));
    }
    if (part === "{" || part === "}")
      throw invalid(scope.element, `"${text}" has a lone ${part}.`, `Write ${part}${part} for the character.`);
    const literal = part === "{{" || part === "}}" ? part[0]! : part;
    return () => literal;
  });
  return parts.length === 1 ? parts[0]! : (frame) => parts.reduce((whole, part) => whole + part(frame), "");
}

export function templateIn(scope: Scope, attribute: string, fallback = ""): Expression<string> {
  return valueTemplate(scope, attributeOf(scope.element, attribute) ?? fallback);
}
