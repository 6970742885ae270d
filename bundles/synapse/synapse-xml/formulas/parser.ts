// Compiles what stands inside WSO2's `${…}` into closures.
import { compileJsonPath } from "caravanserai/camel-jsonpath";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { numberAsWritten } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { formatOf, jsonOf } from "../message/envelope.ts";
import { Fragment, literalValue, readJson } from "../message/fragment.ts";
import { queryParameter, SCOPES } from "../message/properties.ts";
import { invalid } from "../read/elements.ts";
import { optionalSetting, setting } from "../read/settings.ts";
import { vaultLookup } from "../vault/lookups.ts";
import { FUNCTIONS } from "./functions.ts";
import { fromProperty, MISSING, OPERATORS, present, textOfValue, truthOf, type Selection } from "./values.ts";

export type Formula = (x: Exchange) => unknown;
export type XPathCompiler = (xpath: string) => (x: Exchange) => Selection;

const MAX_DEPTH = 100;
const TEXT = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/sy;
const WORD = /[a-zA-Z_][\w-]*/y;
const PATH_STEP = /\.\.?(?:[a-zA-Z_][\w-]*(?:\(\))?|\*)|\.(?=\[)/y;
/** In a filter, what names a value outside the item. A text is matched so that it is passed over. */
const OUTER_VALUE =
  /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.@-])(?:vars|params|headers|properties|props|configs|payload)(?:\.[\w-]+|\[[^\]]*\])+/g;
const PLAIN_INDEX = /^(?:[\d\s,:*-]+|\s*"[^"]*"\s*|\s*'[^']*'\s*)$/;
const ESCAPES: Readonly<Record<string, string>> = { b: "\b", t: "\t", n: "\n", f: "\f", r: "\r" };
const LITERALS = new Map<string, unknown>(Object.entries({ true: true, false: false, null: null }));
const LEVELS = [/==|!=|<=|>=|<|>/y, /[+-]/y, /[*/%]/y];

type Reader = (x: Exchange, name: string) => unknown;

const NAMED_VALUES = new Map<string, Reader>([
  ["headers", SCOPES.get("transport")!],
  ["properties.synapse", SCOPES.get("default")!],
  ["properties.axis2", SCOPES.get("axis2")!],
  ["params.pathParams", (x, name) => x.properties.get(`uri.var.${name}`)],
  ["params.uriParams", (x, name) => x.properties.get(`uri.var.${name}`)],
  ["params.queryParams", queryParameter],
  ["params.functionParams", SCOPES.get("func")!],
]);

function unquoted(literal: string): string {
  return literal
    .slice(1, -1)
    .replaceAll(/\\(?:u([\da-fA-F]{4})|([btnfr"'\\/]))/g, (_all, code: string | undefined, mark: string) =>
      code === undefined ? (ESCAPES[mark] ?? mark) : String.fromCharCode(Number.parseInt(code, 16)),
    );
}

/** A path may lead into the JSON that a text holds. */
function jsonIn(value: unknown): unknown {
  const held = typeof value === "string" ? literalValue(value) : value;
  return held instanceof Fragment && held.kind === "json" ? readJson(held.text) : held;
}

function exists(formula: Formula): Formula {
  return (x) => {
    try {
      return formula(x) !== null;
    } catch (error) {
      if (error === MISSING) return false;
      throw error;
    }
  };
}

class Parser {
  readonly #text: string;
  readonly #element: XmlElement;
  readonly #xpath: XPathCompiler;
  #at = 0;
  #depth = 0;
  /** Inside `exists()`, a value of the server may be missing. */
  #isOptional = false;

  constructor(text: string, element: XmlElement, xpath: XPathCompiler) {
    this.#text = text;
    this.#element = element;
    this.#xpath = xpath;
  }

  whole(): Formula {
    const formula = this.#conditional();
    if (this.#take(/$/y) === undefined) this.#fail("an operator is expected");
    return formula;
  }

  #fail(reason: string, hint?: string): never {
    throw invalid(
      this.#element,
      `The expression \${${this.#text}} is wrong: ${reason} at character ${this.#at + 1}.`,
      hint,
    );
  }

  #takeHere(token: RegExp): string | undefined {
    token.lastIndex = this.#at;
    const found = token.exec(this.#text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  #take(token: RegExp): string | undefined {
    this.#takeHere(/\s*/y);
    return this.#takeHere(token);
  }

  #expect(token: RegExp, noun: string): string {
    return this.#take(token) ?? this.#fail(`${noun} is expected`);
  }

  #conditional(): Formula {
    const condition = this.#logical();
    if (!this.#take(/\?/y)) return condition;
    const ifTrue = this.#conditional();
    this.#expect(/:/y, '":"');
    const ifFalse = this.#conditional();
    return (x) => (truthOf(condition(x), '"?"') ? ifTrue(x) : ifFalse(x));
  }

  /** As in WSO2, `and` and `or` rank alike, and group from the right. */
  #logical(): Formula {
    if (++this.#depth > MAX_DEPTH) this.#fail("it is nested too deeply");
    const left = this.#binary(0);
    const mark = this.#take(/&&|\|\||(?:and|or)\b/y);
    const right = mark === undefined ? undefined : this.#logical();
    this.#depth--;
    if (!right) return left;
    const decides = mark === "||" || mark === "or";
    return (x) => (truthOf(left(x), `"${mark}"`) === decides ? decides : truthOf(right(x), `"${mark}"`));
  }

  #binary(level: number): Formula {
    const marks = LEVELS[level];
    if (!marks) return this.#factor();
    let formula = this.#binary(level + 1);
    for (let mark = this.#take(marks); mark !== undefined; mark = this.#take(marks)) {
      const left = formula;
      const right = this.#binary(level + 1);
      const operate = OPERATORS[mark]!;
      formula = (x) => operate(left(x), right(x));
    }
    return formula;
  }

  #list(end: RegExp, noun: string): Formula[] {
    const items: Formula[] = [];
    if (this.#take(end)) return items;
    do items.push(this.#conditional());
    while (this.#take(/,/y));
    this.#expect(end, noun);
    return items;
  }

  #factor(): Formula {
    const number = this.#take(/-?\d+(?:\.\d+)?/y);
    const text = number === undefined ? this.#take(TEXT) : undefined;
    if (number !== undefined || text !== undefined) {
      const value = text === undefined ? numberAsWritten(number!.replace(/^(-?)0+(?=\d)/, "$1")) : unquoted(text);
      return () => value;
    }
    if (this.#take(/\[/y)) {
      const items = this.#list(/\]/y, '"]"');
      return (x) => items.map((item) => item(x));
    }
    if (this.#take(/\(/y)) {
      const inner = this.#conditional();
      this.#expect(/\)/y, '")"');
      return inner;
    }
    const word = this.#take(/\$/y) ?? this.#expect(WORD, "a value");
    if (LITERALS.has(word)) return () => LITERALS.get(word);
    return this.#take(/\(/y) ? this.#withPath(this.#call(word)) : this.#access(word);
  }

  #name(): string {
    if (this.#takeHere(/\.?\[/y)) {
      const name = unquoted(this.#expect(TEXT, "a name in quotes"));
      this.#expect(/\]/y, '"]"');
      return name;
    }
    return (this.#takeHere(/\./y) && this.#takeHere(WORD)) || this.#fail("a name is expected");
  }

  #setting(name: string): Formula {
    const value = this.#isOptional ? optionalSetting(name, this.#element) : setting(name, this.#element);
    return () => present(value);
  }

  #access(word: string): Formula {
    if (word === "payload" || word === "$")
      return this.#withPath((x) => (formatOf(x) === "none" ? present(undefined) : jsonOf(x)));
    if (word === "vars") {
      const name = this.#name();
      return this.#withPath((x) => {
        const value = present(x.variables.get(name));
        return value instanceof Fragment ? fromProperty(value) : value;
      });
    }
    if (word === "configs") {
      const value = this.#setting(this.#name());
      return (x) => fromProperty(value(x));
    }
    const group = word === "props" ? "properties" : word;
    const scope = group === "properties" || group === "params" ? `${group}.${this.#name()}` : group;
    const read = NAMED_VALUES.get(scope);
    if (!read)
      this.#fail(`there is no "${scope}"`, didYouMean(scope, ["payload", "vars", "configs", ...NAMED_VALUES.keys()]));
    const name = this.#name();
    return (x) => fromProperty(present(read(x, name)));
  }

  /** What stands between a bracket that has been read and its partner. */
  #bracketed(): string {
    const start = this.#at;
    for (let depth = 1; depth > 0;) {
      const piece = this.#takeHere(TEXT) ?? this.#takeHere(/[^]/y) ?? this.#fail('"]" is expected');
      depth += Number(piece === "[") - Number(piece === "]");
    }
    return this.#text.slice(start, this.#at - 1);
  }

  /** A value from outside enters the path as data, and can never add to the path. */
  #withPath(root: Formula): Formula {
    const outer: Formula[] = [];
    const mark = (text: string): string =>
      `\${${outer.push(new Parser(text, this.#element, this.#xpath).whole()) - 1}}`;
    const index = (text: string): string => {
      if (!/^\s*\??\(.*@/s.test(text)) return PLAIN_INDEX.test(text) ? text : mark(text);
      return text.replaceAll(OUTER_VALUE, (found) => (/^["']/.test(found) ? found : mark(found)));
    };
    let path = "";
    for (let step = this.#pathStep(index); step !== undefined; step = this.#pathStep(index)) path += step;
    if (path === "") return root;
    const compiled = compileJsonPath<Exchange>(
      `$${path}`,
      (template) => (x) =>
        template.replaceAll(/\$\{(\d+)\}/g, (_all, at: string) => textOfValue(outer[Number(at)]!(x))),
    );
    return (x) => present(compiled.read(jsonIn(root(x)), x));
  }

  #pathStep(index: (text: string) => string): string | undefined {
    if (this.#takeHere(/\[/y)) return `[${index(this.#bracketed())}]`;
    return this.#takeHere(PATH_STEP)?.replace(/^\.$/, "");
  }

  #quotedArguments(name: string, most: number): string[] {
    const texts: string[] = [];
    do texts.push(unquoted(this.#expect(TEXT, `a text in quotes for ${name}()`)));
    while (texts.length < most && this.#take(/,/y));
    this.#expect(/\)/y, '")"');
    return texts;
  }

  #vaultLookup(): Formula {
    const given = this.#list(/\)/y, '")"');
    if (given.length < 2 || given.length > 3) this.#fail("hashicorp-vault() takes 2 to 3 arguments");
    const lookUp = vaultLookup(this.#element, this.#text);
    return (x) => lookUp(given.map((argument) => textOfValue(argument(x))));
  }

  #call(name: string): Formula {
    if (name === "hashicorp-vault") return this.#vaultLookup();
    if (name === "wso2-vault") return this.#setting(this.#quotedArguments(name, 1)[0]!);
    if (name === "xpath") {
      const [path, variable] = this.#quotedArguments(name, 2);
      return this.#xpath(variable === undefined ? path! : `$var:${variable}${path}`);
    }
    const wasOptional = this.#isOptional;
    this.#isOptional ||= name === "exists";
    const given = this.#list(/\)/y, '")"');
    this.#isOptional = wasOptional;
    const isOwn = name === "exists" || name === "registry";
    const [least, most, run] =
      FUNCTIONS.get(name) ??
      (isOwn ? [1, 1] : this.#fail(`there is no function ${name}()`, didYouMean(name, FUNCTIONS.keys())));
    if (given.length < least || given.length > most)
      this.#fail(`${name}() takes ${least === most ? least : `${least} to ${most}`} arguments`);
    if (run) return (x) => run(...given.map((argument) => argument(x) ?? present(undefined)));
    if (name === "exists") return exists(given[0]!);
    return (x) => jsonIn(present(SCOPES.get("registry")!(x, textOfValue(given[0]!(x)))));
  }
}

/** It gives undefined where the message lacks a value. */
export function compileFormula(text: string, element: XmlElement, xpath: XPathCompiler): Formula {
  const formula = new Parser(text, element, xpath).whole();
  return (x) => {
    try {
      return formula(x);
    } catch (error) {
      if (error === MISSING) return undefined;
      throw error;
    }
  };
}
