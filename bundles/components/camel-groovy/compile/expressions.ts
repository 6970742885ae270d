// Turns an expression into a function of the frame.
import { conversionTo } from "../library/conversions.ts";
import { isInstanceOf } from "../runtime/classes.ts";
import { held, kindOf } from "../runtime/kinds.ts";
import { entriesOf, isOrdinaryKey, put } from "../runtime/maps.ts";
import { methodNamed, propertyNamed } from "../runtime/members.ts";
import { literalNumber, long } from "../runtime/numbers.ts";
import { Range } from "../runtime/range.ts";
import { isTrue, textOf } from "../runtime/values.ts";
import { Refusal, type Expression } from "../syntax/tree.ts";
import { accessing, compileCall, compileItems, compileNew, valuesOf } from "./calls.ts";
import { checkCall, checkProperty } from "./checks.ts";
import { kindOfClass } from "./classes.ts";
import { compileClosure } from "./functions.ts";
import { classNameIn, compileClass, compileName } from "./names.ts";
import { compileAssignment, compileBinary, compileStep, compileUnary } from "./operations.ts";
import type { Compiled, Scope } from "./scope.ts";
import { entryReader, recordMaker } from "./shapes.ts";

function compileNumber({ digits, at }: Expression<"number">): Compiled {
  if (/^0\d*[89]\d*[lig]?$/i.test(digits)) throw new Refusal("a number that starts with 0 is octal", at);
  const value = literalNumber(digits);
  // Each run must note that it has made a Long.
  return { evaluate: typeof value === "bigint" ? () => long(value) : () => value, kind: kindOf(value) };
}

function compileTemplate({ parts }: Expression<"template">, scope: Scope): Compiled {
  const pieces = parts.map((part) => (typeof part === "string" ? part : scope.expression(part).evaluate));
  return {
    kind: "String",
    evaluate(frame) {
      let text = "";
      for (const piece of pieces) text += typeof piece === "string" ? piece : textOf(piece(frame));
      return text;
    },
  };
}

/** For an item of a list or map. One that is known to be a map may be the headers. */
function holding({ evaluate, kind }: Compiled): Compiled {
  return { evaluate: kind === "Map" ? (frame) => held(evaluate(frame)) : evaluate, kind };
}

function compileMap(node: Expression<"map">, scope: Scope): Compiled {
  const names = node.entries.map(({ key }): unknown => key?.kind === "literal" && key.value);
  if (names.every(isOrdinaryKey)) {
    const values = node.entries.map(({ value }) => holding(scope.expression(value)).evaluate);
    return { evaluate: recordMaker(names, values), kind: "Map" };
  }
  const entries = node.entries.map(({ key, value }) => ({
    key: key && scope.expression(key).evaluate,
    value: scope.expression(value).evaluate,
  }));
  return {
    kind: "Map",
    evaluate(frame) {
      const map = {};
      for (const { key, value } of entries) {
        if (key) put(map, key(frame), value(frame));
        else for (const entry of entriesOf(value(frame) as object)) put(map, entry.key, entry.value);
      }
      return map;
    },
  };
}

function compileProperty(node: Expression<"property">, scope: Scope): Compiled {
  const className = classNameIn(node, scope);
  if (className) return compileClass(className, scope);
  const { name, access, at } = node;
  const target = scope.expression(node.target);
  if (name === "class" && classNameIn(node.target, scope)) return target;
  if (typeof name !== "string") {
    const nameOf = scope.expression(name).evaluate;
    return {
      evaluate: accessing(access, target.evaluate, (value, frame) => propertyNamed(textOf(nameOf(frame))).read(value)),
    };
  }
  const kind = checkProperty(access === "*." ? undefined : target.kind, name, at);
  const property = propertyNamed(name);
  const read = (value: unknown): unknown => property.read(value);
  // Most reads are of an entry that a plain object has.
  const mayBeMap = target.kind === undefined || target.kind === "Map";
  if (access === "." && mayBeMap && isOrdinaryKey(name))
    return { evaluate: entryReader(name, target.evaluate, read), kind };
  return { evaluate: accessing(access, target.evaluate, read), kind };
}

function compileIndex(node: Expression<"index">, scope: Scope): Compiled {
  const target = scope.expression(node.target);
  const index = scope.expression(node.index);
  const call = { name: "getAt", at: node.at, nodes: [node.index], values: [index] };
  const getAt = methodNamed("getAt");
  return {
    kind: checkCall(target.kind, call, scope),
    evaluate: accessing(node.isSafe ? "?." : ".", target.evaluate, (value, frame) =>
      getAt.call(value, [index.evaluate(frame)]),
    ),
  };
}

function compileConversion({ operator, value, type }: Expression<"conversion">, scope: Scope): Compiled {
  const { evaluate } = scope.expression(value);
  const found = scope.unit.classes.find(type);
  if (operator === "instanceof") return { evaluate: (frame) => isInstanceOf(evaluate(frame), found), kind: "Boolean" };
  const convert = conversionTo(found, operator);
  return { evaluate: (frame) => convert(evaluate(frame)), kind: kindOfClass(found) };
}

export function compileExpression(node: Expression, scope: Scope): Compiled {
  switch (node.kind) {
    case "literal":
      return { evaluate: () => node.value, kind: kindOf(node.value) };
    case "number":
      return compileNumber(node);
    case "template":
      return compileTemplate(node, scope);
    case "name":
      return compileName(node, scope);
    case "list":
      return { evaluate: valuesOf(node.items, compileItems(node.items, scope).map(holding)), kind: "List" };
    case "map":
      return compileMap(node, scope);
    case "spread":
      throw new Refusal('"*" spreads only in a list or among arguments', node.at);
    case "range": {
      const from = scope.expression(node.from).evaluate;
      const to = scope.expression(node.to).evaluate;
      return { evaluate: (frame) => new Range(from(frame), to(frame), node.isExclusive), kind: "Range" };
    }
    case "closure":
      return compileClosure(node, scope);
    case "unary":
      return compileUnary(node, scope);
    case "step":
      return compileStep(node, scope);
    case "binary":
      return compileBinary(node, scope);
    case "choice": {
      const [test, yes, no] = [node.test, node.whenTrue, node.whenFalse].map((part) => scope.expression(part).evaluate);
      return { evaluate: (frame) => (isTrue(test!(frame)) ? yes!(frame) : no!(frame)) };
    }
    case "assignment":
      return compileAssignment(node, scope);
    case "conversion":
      return compileConversion(node, scope);
    case "property":
      return compileProperty(node, scope);
    case "index":
      return compileIndex(node, scope);
    case "call":
      return compileCall(node, scope);
    case "new":
      return compileNew(node, scope);
  }
}
