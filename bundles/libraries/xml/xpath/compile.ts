import { isProblem, Problem, type Place } from "caravanserai";
import { didYouMean, isPermanent, messageOf } from "caravanserai/internal";
import { XML_NAMESPACE, type XmlNode } from "../node.ts";
import { CORE_FUNCTIONS } from "./functions.ts";
import { compileNamePath, compilePredicates, compileSteps, type Compiler, type Evaluate } from "./paths.ts";
import { parseXPath, type Name, type Syntax } from "./syntax.ts";
import { asBoolean, asNodes, asNumber, comparison, union, type Comparison, type XPathValue } from "./values.ts";

export type XPathFunction<C> = (context: C, args: XPathValue[], node: XmlNode) => XPathValue;

export interface XPathNames extends Name {
  /** Undefined when the prefix is not declared, as with Synapse's `$ctx:name`. */
  readonly namespace: string | undefined;
}

/** `C` is whatever the caller passes to `evaluate`, such as an exchange. Names are looked up once, when compiling. */
export interface XPathSettings<C> {
  readonly namespaces?: Readonly<Record<string, string>>;
  readonly at?: Place;
  variable?(name: XPathNames): ((context: C) => XPathValue) | undefined;
  /**
   * Asked for every function that XPath itself lacks. `literals` has an item for each argument: its value if it is a
   * literal.
   */
  function?(name: XPathNames, literals: readonly (string | number | undefined)[]): XPathFunction<C> | undefined;
}

export interface XPath<C> {
  /** False when the expression never looks at the node, so the caller need not parse a body for it. */
  readonly readsDocument: boolean;
  evaluate(node: XmlNode, context: C, position?: number, size?: number): XPathValue;
}

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  div: (a, b) => a / b,
  mod: (a, b) => a % b,
};
const CONTEXT_NODE: Syntax = { type: "path", from: "context", steps: [] };
const written = ({ prefix, local }: Name): string => (prefix === "" ? local : `${prefix}:${local}`);

/** The usual counts are spelt out, since `map` would make a closure at each call. */
function allOf<C>(args: readonly Evaluate<C>[]): (...focus: Parameters<Evaluate<C>>) => XPathValue[] {
  const [first, second] = args;
  if (!first) return () => [];
  if (!second) return (node, position, size, context) => [first(node, position, size, context)];
  if (args.length > 2) return (node, position, size, context) => args.map((arg) => arg(node, position, size, context));
  return (node, position, size, context) => [
    first(node, position, size, context),
    second(node, position, size, context),
  ];
}

class ExpressionCompiler<C> implements Compiler<C> {
  readsDocument = false;
  readonly #settings: XPathSettings<C>;

  constructor(settings: XPathSettings<C>) {
    this.#settings = settings;
  }

  namespaceOf(prefix: string): string {
    const namespace = prefix === "xml" ? XML_NAMESPACE : this.#settings.namespaces?.[prefix];
    if (typeof namespace !== "string")
      throw new Error(
        `the prefix "${prefix}" is not declared; add xmlns:${prefix}="…", or namespaces: { ${prefix}: "…" } where the path stands in TypeScript`,
      );
    return namespace;
  }

  compile(syntax: Syntax): Evaluate<C> {
    switch (syntax.type) {
      case "literal":
        return () => syntax.value;
      case "variable": {
        const read = this.#settings.variable?.(this.#names(syntax.name));
        if (!read) throw new Error(`there is no variable $${written(syntax.name)}`);
        return (_node, _position, _size, context) => read(context);
      }
      case "call":
        return this.#call(syntax.name, syntax.args);
      case "binary":
        return this.#binary(syntax.operator, this.compile(syntax.left), this.compile(syntax.right));
      case "filter": {
        const of = this.compile(syntax.of);
        const filter = compilePredicates(syntax.predicates, this);
        return (node, position, size, context) => filter(asNodes(of(node, position, size, context)), context);
      }
      case "path": {
        this.readsDocument ||= typeof syntax.from === "string";
        const byNames = typeof syntax.from === "string" ? compileNamePath(syntax.steps, this) : undefined;
        if (byNames) return syntax.from === "root" ? (node) => byNames(node.root) : byNames;
        const select = compileSteps(syntax.steps, typeof syntax.from === "string", this);
        if (syntax.from === "root") return (node, _position, _size, context) => select([node.root], context);
        if (syntax.from === "context") return (node, _position, _size, context) => select([node], context);
        const from = this.compile(syntax.from);
        return (node, position, size, context) => select(asNodes(from(node, position, size, context)), context);
      }
    }
  }

  #names(name: Name): XPathNames {
    return { ...name, namespace: name.prefix === "" ? "" : this.#settings.namespaces?.[name.prefix] };
  }

  #binary(operator: string, left: Evaluate<C>, right: Evaluate<C>): Evaluate<C> {
    if (operator === "or")
      return (node, position, size, context) =>
        asBoolean(left(node, position, size, context)) || asBoolean(right(node, position, size, context));
    if (operator === "and")
      return (node, position, size, context) =>
        asBoolean(left(node, position, size, context)) && asBoolean(right(node, position, size, context));
    if (operator === "|")
      return (node, position, size, context) =>
        union(asNodes(left(node, position, size, context)), asNodes(right(node, position, size, context)));
    const calculate = ARITHMETIC[operator];
    if (calculate)
      return (node, position, size, context) =>
        calculate(asNumber(left(node, position, size, context)), asNumber(right(node, position, size, context)));
    const compare = comparison(operator as Comparison);
    return (node, position, size, context) =>
      compare(left(node, position, size, context), right(node, position, size, context));
  }

  #call(name: Name, given: readonly Syntax[]): Evaluate<C> {
    const core = name.prefix === "" || name.prefix === "fn" ? CORE_FUNCTIONS.get(name.local) : undefined;
    const args = (core?.most === 1 && core.least === 0 && given.length === 0 ? [CONTEXT_NODE] : given).map((arg) =>
      this.compile(arg),
    );
    const valuesOf = allOf(args);
    if (core) {
      if (given.length < core.least || given.length > core.most)
        throw new Error(`${name.local}() does not take ${given.length} arguments`);
      this.readsDocument ||= name.local === "id" || name.local === "lang";
      return (node, position, size, context) =>
        core.call(valuesOf(node, position, size, context), node, position, size);
    }
    const custom = this.#settings.function?.(
      this.#names(name),
      given.map((arg) => (arg.type === "literal" ? arg.value : undefined)),
    );
    if (!custom)
      throw new Error(`there is no function ${written(name)}()`, {
        cause: didYouMean(name.local, CORE_FUNCTIONS.keys()),
      });
    return (node, position, size, context) => custom(context, valuesOf(node, position, size, context), node);
  }
}

/**
 * Compiles XPath 1.0 into closures. A mistake throws `XPATH_INVALID`. With `part`, only that part of the text is
 * compiled, as for one step of an XSLT pattern.
 */
export function compileXPath<C = void>(text: string, settings: XPathSettings<C> = {}, part?: Syntax): XPath<C> {
  const refuse = (error: unknown): never => {
    // A variable or a function of the caller's may find the message at fault, which is no mistake in the XPath.
    // Nor is a stack that the caller has filled.
    if (isProblem(error) || isPermanent(error) || error instanceof RangeError) throw error;
    const { cause } = error as Error;
    const message = `The XPath "${text}" is wrong: ${messageOf(error)}.`;
    throw new Problem("XPATH_INVALID", {
      at: settings.at,
      message,
      hint: typeof cause === "string" ? cause : undefined,
    });
  };
  try {
    const compiler = new ExpressionCompiler(settings);
    const evaluate = compiler.compile(part ?? parseXPath(text));
    return {
      readsDocument: compiler.readsDocument,
      evaluate(node, context, position = 1, size = 1) {
        try {
          return evaluate(node, position, size, context);
        } catch (error) {
          return refuse(error);
        }
      },
    };
  } catch (error) {
    return refuse(error);
  }
}
