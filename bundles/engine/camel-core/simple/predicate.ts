import { didYouMean } from "caravanserai/internal";
import {
  compare,
  equals,
  readable,
  converterFor,
  declaredClass,
  isPlainObject,
  javaError,
  isNothing,
  typesOf,
  WHOLE_NUMBER,
  classesOf,
  simpleName,
  itemsOf,
  sharedRegExp,
  isTrue,
  toText,
} from "caravanserai/values";
import { literalValue } from "./navigation.ts";
import { invalid, type Read, type SimpleHost } from "./syntax.ts";
import { joinParts, LITERAL, matchAt, readFunction, readParts } from "./template.ts";

interface Operand {
  readonly read: Read;
  /** Present when it is the same for every message. */
  readonly fixed?: { readonly value: unknown };
}

/** Takes the right-hand value, so that a fixed one is prepared once, and returns the test of the left-hand one. */
type Operator = (right: unknown) => (left: unknown) => boolean;

const lower = (value: unknown): string => toText(value).toLowerCase();
const not =
  (operator: Operator): Operator =>
  (right) => {
    const test = operator(right);
    return (left) => !test(left);
  };
/** Null matches only null, and only where `bothNull` says so. */
const present =
  (bothNull: boolean, test: (left: unknown, right: unknown) => boolean): Operator =>
  (right) =>
    isNothing(right) ? (left) => bothNull && isNothing(left) : (left) => !isNothing(left) && test(left, right);

const equal: Operator = (right) =>
  typeof right === "string" && !WHOLE_NUMBER.test(right)
    ? (left) => (typeof left === "string" ? left === right : equals(left, right))
    : (left) => equals(left, right);
const equalIgnoringCase = present(true, (left, right) => lower(left) === lower(right) || equals(left, right));
const containsBy = (fold: (value: unknown) => string): Operator =>
  present(true, (whole, right) => {
    const left = readable(whole);
    if (typeof left === "string") return fold(left).includes(fold(right));
    const items =
      typeof left === "object" && !Array.isArray(left) && !(left instanceof Set) ? [left] : itemsOf(left, undefined);
    return items.some((item) => equals(item, right) || (fold === lower && lower(item).includes(lower(right))));
  });
const regex: Operator = (right) => {
  const expression = sharedRegExp.whole(toText(right));
  return (left) => !isNothing(left) && expression.test(toText(left));
};
const among: Operator = (right) => {
  const items = itemsOf(right, ",");
  return (left) => items.some((item) => equals(left, item));
};
const range: Operator = (right) => {
  const [, from, to] = /^(\d+)\.\.(\d+)$/.exec(toText(right)) ?? [];
  if (from === undefined)
    throw invalid(`A range is written as 'from..to' in whole numbers, not as '${toText(right)}'.`);
  return (left) => !isNothing(left) && compare(left, from) >= 0 && compare(left, to) <= 0;
};
const instance: Operator = (right) => {
  const name = simpleName(toText(right));
  if (!converterFor(name) && !toText(right).includes(".") && !/(Exception|Error)$/.test(name))
    throw invalid(`"${name}" is not a known type.`);
  const namesOf = (value: unknown): readonly string[] =>
    value instanceof Error ? classesOf(value) : typesOf(value).map(simpleName);
  const isOwnClass = !converterFor(name) && !/^javax?\.|(Exception|Error)$/.test(toText(right));
  return (left) => {
    if (isNothing(left)) return false;
    if (name === "Object" || namesOf(left).includes(name)) return true;
    if (!isOwnClass || !isPlainObject(left) || declaredClass(left)) return false;
    throw javaError(
      "IllegalArgumentException",
      `Whether this map is a ${toText(right)} is not known. Name its class in unmarshalType, or test a field.`,
    );
  };
};
const startsWith = present(true, (left, right) => toText(left).startsWith(toText(right)));
const endsWith = present(true, (left, right) => toText(left).endsWith(toText(right)));

const NEGATABLE: Readonly<Record<string, Operator>> = {
  contains: containsBy(toText),
  regex,
  in: among,
  range,
  is: instance,
  startsWith,
  endsWith,
  equals: present(true, (left, right) => toText(left) === toText(right)),
};
const OPERATORS = new Map<string, Operator>([
  ["==", equal],
  ["!=", not(equal)],
  ["=~", equalIgnoringCase],
  ["!=~", not(equalIgnoringCase)],
  ["~~", containsBy(lower)],
  ["!~~", not(containsBy(lower))],
  [">", present(false, (left, right) => compare(left, right) > 0)],
  [">=", present(true, (left, right) => compare(left, right) >= 0)],
  ["<", present(false, (left, right) => compare(left, right) < 0)],
  ["<=", present(true, (left, right) => compare(left, right) <= 0)],
  ["starts with", startsWith],
  ["ends with", endsWith],
  ...Object.entries(NEGATABLE).flatMap(([name, operator]): [string, Operator][] => [
    [name, operator],
    [`!${name}`, not(operator)],
    [`not ${name}`, not(operator)],
  ]),
]);

const WORD = /\s+((?:not |starts |ends )?\S+)\s*/y;
const LOGICAL = /\s+(&&|\|\||and|or)\s+/y;

class PredicateParser {
  readonly #source: string;
  readonly #host: SimpleHost;
  #position = 0;

  constructor(source: string, host: SimpleHost) {
    this.#source = source;
    this.#host = host;
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    const match = matchAt(pattern, this.#source, this.#position);
    this.#position += match?.[0].length ?? 0;
    return match;
  }

  #refuse(expected: string, hint: string): never {
    const rest = this.#source.slice(this.#position).trim();
    throw invalid(
      `Expected ${expected} ${rest ? `at "${rest}"` : "at the end"} of the predicate "${this.#source}".`,
      hint,
    );
  }

  #operand(): Operand {
    const fixed = (value: unknown): Operand => ({ read: () => value, fixed: { value } });
    const quote = this.#source[this.#position];
    if (quote === "'" || quote === '"') {
      const [parts, end] = readParts(this.#source, this.#position + 1, quote, this.#host);
      this.#position = end;
      return parts.every((part) => typeof part === "string") ? fixed(parts.join("")) : { read: joinParts(parts) };
    }
    const found = readFunction(this.#source, this.#position, this.#host);
    if (found) {
      this.#position = found[1];
      return { read: found[0] };
    }
    const [written] =
      this.#take(LITERAL) ??
      this.#refuse("a value", "Put text in quotes and functions in ${…}. Simple has no parentheses.");
    return fixed(literalValue(written));
  }

  #comparison(): Read<boolean> {
    const { read } = this.#operand();
    if (this.#position >= this.#source.length || matchAt(LOGICAL, this.#source, this.#position))
      return (x) => isTrue(read(x));
    const name = matchAt(WORD, this.#source, this.#position)?.[1] ?? "";
    const operator =
      OPERATORS.get(name) ??
      this.#refuse(
        "an operator",
        (name && didYouMean(name, OPERATORS.keys())) || "An operator needs a space on each side.",
      );
    this.#take(WORD);
    const right = this.#operand();
    if (!right.fixed) return (x) => operator(right.read(x))(read(x));
    const test = operator(right.fixed.value);
    return (x) => test(read(x));
  }

  /** `&&` and `||` have equal rank and go from left to right. */
  parse(): Read<boolean> {
    const first = this.#comparison();
    const rest: { readonly isAnd: boolean; readonly test: Read<boolean> }[] = [];
    while (this.#position < this.#source.length) {
      const [, word] = this.#take(LOGICAL) ?? this.#refuse("&& or ||", "An operator needs a space on each side.");
      rest.push({ isAnd: word === "&&" || word === "and", test: this.#comparison() });
    }
    if (rest.length === 0) return first;
    return (x) => {
      let holds = first(x);
      for (const { isAnd, test } of rest) if (holds === isAnd) holds = test(x);
      return holds;
    };
  }
}

export function compilePredicate(source: string, host: SimpleHost): Read<boolean> {
  return source.trim() === "" ? () => false : new PredicateParser(source.trim(), host).parse();
}
