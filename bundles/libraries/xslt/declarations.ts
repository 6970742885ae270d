// Compiles a stylesheet's top-level elements into a program.
import { attributeSetsIn } from "./constructors.ts";
import { compileContent } from "./content.ts";
import { valueOf } from "./control.ts";
import { attributeOf, checkChildren, expandedName, failed, invalid, nameIn, namespaceOf, wordsOf } from "./elements.ts";
import { DEFAULT_SYMBOLS } from "./format-number.ts";
import type { Declaration } from "./modules.ts";
import { compilePattern, matcherIn } from "./patterns.ts";
import { tableOf, type Program } from "./program.ts";
import { Frame, type Template } from "./runtime.ts";
import { expressionIn, topLevelScope, type Scope } from "./scope.ts";
import { compileStripping } from "./whitespace.ts";

interface Placed extends Declaration {
  readonly scope: Scope;
}

/** Enters the declaration's name in the program, and gives what compiles it once all names are known. */
type Declare = (declaration: Placed, program: Program) => (() => void) | undefined;

const NOT_COMPILED = (): never => {
  throw new Error("The stylesheet has not been compiled to its end.");
};

const declareTemplate: Declare = ({ element, scope, precedence, lowestImported }, program) => {
  const template: Template = { at: element.at, body: NOT_COMPILED };
  const match = attributeOf(element, "match");
  const name = nameIn(element, "name");
  if (name === "" && match === undefined) throw invalid(element, 'xsl:template needs "match" or "name".');
  if (name !== "") program.templates.set(name, template);
  return () => {
    template.body = compileContent({ ...scope, isLast: true });
    if (match === undefined) return;
    const mode = program.mode(nameIn(element, "mode"));
    for (const alternative of compilePattern(scope, match)) {
      const priority = Number(attributeOf(element, "priority") ?? alternative.priority);
      if (Number.isNaN(priority)) throw invalid(element, "The priority of a template is a number.");
      mode.add({ ...alternative, priority, template, mode, precedence, lowestImported });
    }
  };
};

const declareGlobal: Declare = ({ element, scope }, program) => {
  const name = nameIn(element, "name");
  const global: { read: ReturnType<typeof valueOf> } = { read: NOT_COMPILED };
  program.globals.set(name, global);
  return () => {
    const value = valueOf(scope, compileContent);
    global.read = ({ run }) =>
      run.once(global, () => {
        const begun = tableOf<unknown, true>(run, declareGlobal);
        if (begun.has(global)) throw failed(element.at, `The variable $${name} depends on itself.`);
        begun.set(global, true);
        const given = element.name === "param" ? run.parameter(name) : undefined;
        return given ?? value(new Frame(run, run.source));
      });
  };
};

function listIn<T>(table: Map<string, T[]>, name: string): T[] {
  if (!table.has(name)) table.set(name, []);
  return table.get(name)!;
}

const DECLARERS: Readonly<Record<string, Declare>> = {
  template: declareTemplate,
  variable: declareGlobal,
  param: declareGlobal,

  key({ element, scope }, program) {
    const definitions = listIn(program.keys, nameIn(element, "name"));
    return () => definitions.push({ matches: matcherIn(scope, "match")!, use: expressionIn(scope, "use") });
  },

  "attribute-set"({ element, scope }, program) {
    checkChildren(element, "attribute");
    const set = listIn(program.attributeSets, nameIn(element, "name"));
    return () => set.push(attributeSetsIn(scope), compileContent(scope, element.children));
  },

  "decimal-format"({ element }, program) {
    const symbols = Object.entries(DEFAULT_SYMBOLS).map(([name, usual]) => [name, attributeOf(element, name) ?? usual]);
    program.decimalFormats.set(nameIn(element, "name"), Object.fromEntries(symbols));
    return undefined;
  },

  "namespace-alias"({ element }, program) {
    const prefixIn = (attribute: string): string => attributeOf(element, attribute)!.replace("#default", "");
    const prefix = prefixIn("result-prefix");
    const namespace = namespaceOf(element, prefix);
    program.aliases.set(namespaceOf(element, prefixIn("stylesheet-prefix")), { prefix, namespace });
    return undefined;
  },
};
const READ_ELSEWHERE = ["output", "strip-space", "preserve-space"];

function refuseDuplicates(declarations: readonly Declaration[]): void {
  const seen = new Set<string>();
  for (const { element, precedence } of declarations) {
    const kind = element.name === "param" ? "variable" : element.name;
    if (!["template", "variable"].includes(kind) || !element.attributes.has("name")) continue;
    const identity = `${precedence} ${kind} ${nameIn(element, "name")}`;
    if (seen.has(identity)) throw invalid(element, `Two ${kind}s are named "${attributeOf(element, "name")}".`);
    seen.add(identity);
  }
}

function refuseCircularSets(declarations: readonly Declaration[]): void {
  const sets = declarations.map(({ element }) => element).filter(({ name }) => name === "attribute-set");
  const checked = new Set<string>();
  const visit = (name: string, above: readonly string[]): void => {
    if (checked.has(name)) return;
    for (const set of sets.filter((one) => nameIn(one, "name") === name)) {
      if (above.includes(name)) throw invalid(set, `The attribute set "${attributeOf(set, "name")}" uses itself.`);
      for (const used of wordsOf(attributeOf(set, "use-attribute-sets")))
        visit(expandedName(set, used), [...above, name]);
    }
    checked.add(name);
  };
  for (const set of sets) visit(nameIn(set, "name"), []);
}

export function compileDeclarations(declarations: readonly Declaration[], program: Program): void {
  refuseDuplicates(declarations);
  refuseCircularSets(declarations);
  const placed = declarations.map((one) => ({ ...one, scope: topLevelScope(program, one.module, one.element) }));
  const compilations = placed
    .filter(({ element }) => !READ_ELSEWHERE.includes(element.name))
    .map((declaration) => {
      const { element } = declaration;
      const declare = DECLARERS[element.name];
      if (!declare) throw invalid(element, `xsl:${element.name} cannot stand outside a template.`);
      return declare(declaration, program);
    });
  for (const compile of compilations) compile?.();
  const spaces = placed.filter(({ element }) => element.name.endsWith("-space"));
  if (spaces.length > 0) program.stripped = compileStripping(spaces);
}
