// The instructions that choose, repeat and call.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { asBoolean, type XPathValue } from "caravanserai/xml";
import { fragmentOf } from "./constructors.ts";
import {
  attributeOf,
  checkAttributes,
  checkChildren,
  contentOf,
  failed,
  invalid,
  isBlank,
  isXsl,
  isYes,
  nameIn,
} from "./elements.ts";
import { endRound, runTemplate, type Expression, type Parameters } from "./runtime.ts";
import { enter, expressionIn, nodesIn, type ContentCompiler, type InstructionCompiler, type Scope } from "./scope.ts";
import { sorted } from "./sort.ts";

/** The value of a variable or a parameter. A tree is a node-set of its root, so paths work on it without `node-set()`. */
export function valueOf(scope: Scope, compileContent: ContentCompiler): Expression {
  const { element } = scope;
  const isEmpty = element.children.length === 0 && isBlank(element.text);
  if (element.attributes.has("select")) {
    if (!isEmpty) throw invalid(element, `xsl:${element.name} has both "select" and content.`);
    return expressionIn(scope, "select");
  }
  if (isEmpty && !scope.preservesSpace) return () => "";
  const fragment = fragmentOf(compileContent(scope));
  return (frame) => [fragment(frame)];
}

function parametersOf(scope: Scope, compileContent: ContentCompiler): Expression<Parameters> {
  const given = scope.element.children
    .filter((child) => isXsl(child, "with-param"))
    .map((child) => ({ name: nameIn(child, "name"), value: valueOf(enter(scope, child), compileContent) }));
  if (given.length === 0) return () => undefined;
  return (frame) => {
    const parameters = new Map<string, XPathValue>();
    for (const { name, value } of given) parameters.set(name, value(frame));
    return parameters;
  };
}

function withoutSorts(element: XmlElement): (string | XmlElement)[] {
  const content = contentOf(element);
  const isSort = (item: string | XmlElement): item is XmlElement => typeof item !== "string" && isXsl(item, "sort");
  content.filter(isSort).forEach(checkAttributes);
  const end = content.findLastIndex(isSort);
  return content.filter((item, index) => index > end || !(typeof item === "string" ? isBlank(item) : isSort(item)));
}

export const CONTROLS: Readonly<Record<string, InstructionCompiler>> = {
  // It counts only inside an instruction that is not known.
  fallback: () => () => undefined,

  if(scope, compileContent) {
    const test = expressionIn(scope, "test");
    const content = compileContent(scope);
    return (frame, out) => {
      if (asBoolean(test(frame))) content(frame, out);
    };
  },

  choose(scope, compileContent) {
    const { element } = scope;
    checkChildren(element, "when", "otherwise");
    const early = element.children.slice(0, -1).find((child) => child.name === "otherwise");
    if (early) throw invalid(early, "xsl:otherwise comes last in xsl:choose.");
    const branches = element.children.map((child) => {
      const inner = enter(scope, child, scope.isLast);
      return { test: expressionIn(inner, "test", "true()"), content: compileContent(inner) };
    });
    return (frame, out) => {
      for (const { test, content } of branches) if (asBoolean(test(frame))) return content(frame, out);
    };
  },

  "for-each"(scope, compileContent) {
    const select = sorted(scope, nodesIn(scope, "select"));
    const content = compileContent(scope, withoutSorts(scope.element));
    return (frame, out) => {
      const nodes = select(frame);
      const { node, position, size } = frame;
      frame.size = nodes.length;
      for (let index = 0; index < nodes.length; index++) {
        frame.node = nodes[index]!;
        frame.position = index + 1;
        content(frame, out);
        endRound(index, frame.run, out);
      }
      frame.node = node;
      frame.position = position;
      frame.size = size;
    };
  },

  "apply-templates"(scope, compileContent) {
    const { element, program } = scope;
    checkChildren(element, "sort", "with-param");
    const select = sorted(
      scope,
      element.attributes.has("select") ? nodesIn(scope, "select") : (frame) => frame.node.children,
    );
    const mode = program.mode(nameIn(element, "mode"));
    const parameters = parametersOf(scope, compileContent);
    return (frame, out) => mode.applyToAll(select(frame), frame.run, parameters(frame), out);
  },

  "apply-imports"({ element }) {
    checkChildren(element);
    return (frame, out) => {
      if (!frame.rule) throw failed(element.at, "xsl:apply-imports stands outside any template rule.");
      frame.rule.mode.apply(frame.inner(undefined), out, frame.rule);
    };
  },

  "call-template"(scope, compileContent) {
    const { element, program } = scope;
    checkChildren(element, "with-param");
    const template = program.templates.get(nameIn(element, "name"));
    if (!template) {
      const name = attributeOf(element, "name")!;
      throw invalid(element, `There is no template named "${name}".`, didYouMean(name, program.templates.keys()));
    }
    const parameters = parametersOf(scope, compileContent);
    if (!scope.isLast) return (frame, out) => runTemplate(template, frame.inner(parameters(frame)), out);
    return (frame) => {
      frame.parameters = parameters(frame);
      frame.tailCall = template;
    };
  },

  message(scope, compileContent) {
    const content = fragmentOf(compileContent(scope));
    const terminates = isYes(scope.element, "terminate");
    return (frame) => {
      const { text } = content(frame);
      frame.run.message(text);
      if (terminates) throw failed(scope.element.at, `The stylesheet stopped: ${text.trim()}`);
    };
  },
};
