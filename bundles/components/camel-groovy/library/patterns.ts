// Java's Pattern and Matcher, and what Groovy adds to them.
import { javaMethod } from "caravanserai/camel-core";
import { memoize, messageOf } from "caravanserai/internal";
import { javaError, javaRegExp } from "caravanserai/values";
import { asArray, JavaObject, notReproduced, type Closure } from "../runtime/kinds.ts";
import { asText, textOf } from "../runtime/values.ts";
import { methods, TEXTS, type ParameterType } from "./signatures.ts";

type Replace = (text: string, pattern: string, by: string) => string;

const FLAGS = { CASE_INSENSITIVE: [2, "i"], MULTILINE: [8, "m"], DOTALL: [32, "s"] } as const;
const replaceAll = javaMethod("", ["replaceAll"], 2) as Replace;
const replaceFirst = javaMethod("", ["replaceFirst"], 2) as Replace;
const split = javaMethod("", ["split"], 2) as (text: string, pattern: string, limit?: number) => string[];

export class Pattern extends JavaObject {
  readonly kind = "Pattern";
  readonly source: string;
  /** Shared, so `lastIndex` is set before each use. */
  readonly searching: RegExp;
  readonly whole: RegExp;

  constructor(source: string) {
    super();
    this.source = source;
    try {
      this.searching = javaRegExp(source, { flags: "g" });
      this.whole = javaRegExp(source, { whole: true });
    } catch (error) {
      throw javaError("PatternSyntaxException", messageOf(error));
    }
  }

  find(text: string, from = 0): RegExpExecArray | null {
    this.searching.lastIndex = from;
    return this.searching.exec(text);
  }

  findAll(text: string): RegExpExecArray[] {
    this.searching.lastIndex = 0;
    return [...text.matchAll(this.searching)];
  }

  override toString(): string {
    return this.source;
  }
}

const compiled = memoize((source) => new Pattern(source));

export const patternOf = (value: unknown): Pattern => (value instanceof Pattern ? value : compiled(textOf(value)));
export const REGEX: ParameterType = { kinds: [...TEXTS, "Pattern"], convert: patternOf };

/** The text that matched or, where the pattern has groups, a list of it and them. */
function groupsOf(match: RegExpExecArray): unknown {
  return match.length === 1 ? match[0] : Array.from(match, (group) => group ?? null);
}

export class Matcher extends JavaObject {
  readonly kind = "Matcher";
  readonly pattern: Pattern;
  readonly text: string;
  match: RegExpExecArray | null = null;
  /** Where the next search starts. */
  position = 0;

  constructor(pattern: Pattern, text: string) {
    super(true);
    this.pattern = pattern;
    this.text = text;
  }

  get found(): RegExpExecArray {
    if (!this.match) throw javaError("IllegalStateException", "No match found");
    return this.match;
  }

  keep(match: RegExpExecArray | null): boolean {
    this.match = match;
    if (match) this.position = match.index + Math.max(match[0].length, 1);
    return match !== null;
  }

  override isTrue(): boolean {
    return this.keep(this.pattern.find(this.text));
  }

  override items(): unknown[] {
    return this.pattern.findAll(this.text).map(groupsOf);
  }

  override toString(): string {
    return `java.util.regex.Matcher[pattern=${this.pattern.source}]`;
  }
}

function group({ found }: Matcher, which: number | string = 0): unknown {
  if (typeof which === "string" && !Object.hasOwn(found.groups ?? {}, which))
    throw javaError("IllegalArgumentException", `No group with name <${which}>`);
  if (typeof which === "string") return found.groups![which];
  if (which < 0 || which >= found.length) throw javaError("IndexOutOfBoundsException", `No group ${which}`);
  return found[which];
}

function matchAt(matcher: Matcher, index: number): unknown {
  const match = matcher.pattern.findAll(matcher.text).at(index);
  if (!match) throw javaError("IndexOutOfBoundsException", `There is no match ${index}.`);
  matcher.keep(match);
  return groupsOf(match);
}

function replaceEach(text: string, matches: readonly RegExpExecArray[], closure: Closure): string {
  let result = "";
  let end = 0;
  for (const match of matches) {
    result += text.slice(end, match.index) + textOf(closure.call(groupsOf(match)));
    end = match.index + match[0].length;
  }
  return result + text.slice(end);
}

function withFlags(pattern: Pattern, flags = 0): Pattern {
  const chosen = Object.values(FLAGS).filter(([bit]) => flags & bit);
  if (chosen.reduce((sum, [bit]) => sum + bit, 0) !== flags) throw notReproduced(`The flags ${flags} are not known.`);
  return flags === 0 ? pattern : compiled(`(?${chosen.map(([, letter]) => letter).join("")})${pattern.source}`);
}

const types = { regex: REGEX };

export const PATTERN_TABLES = [
  methods<string>(
    "String",
    {
      "matches(regex) Boolean": (text, pattern: Pattern) => pattern.whole.test(text),
      "split(regex, int?) List": (text, { source }: Pattern, limit?: number) => asArray(split(text, source, limit)),
      "replaceAll(regex, text) String": (text, { source }: Pattern, by: string) => replaceAll(text, source, by),
      "replaceFirst(regex, text) String": (text, { source }: Pattern, by: string) => replaceFirst(text, source, by),
      "replaceAll(regex, Closure) String": (text, pattern: Pattern, by: Closure) =>
        replaceEach(text, pattern.findAll(text), by),
      "replaceFirst(regex, Closure) String": (text, pattern: Pattern, by: Closure) =>
        replaceEach(text, pattern.findAll(text).slice(0, 1), by),
      "find(regex, Closure?)"(text, pattern: Pattern, closure?: Closure) {
        const match = pattern.find(text);
        return match && (closure ? textOf(closure.call(groupsOf(match))) : match[0]);
      },
      "findAll(regex, Closure?) List": (text, pattern: Pattern, closure?: Closure) =>
        pattern.findAll(text).map((match) => (closure ? closure.call(groupsOf(match)) : match[0])),
      "eachMatch(regex, Closure)"(text, pattern: Pattern, closure: Closure) {
        for (const match of pattern.findAll(text)) closure.call(groupsOf(match));
        return text;
      },
      "minus(Pattern) String": (text, { source }: Pattern) => replaceFirst(text, source, ""),
      "bitwiseNegate() Pattern": (text) => patternOf(text),
    },
    { types, adapt: asText },
  ),
  methods(
    "static Pattern",
    {
      "compile(regex, int?) Pattern": (_, pattern: Pattern, flags?: number) => withFlags(pattern, flags),
      "matches(regex, text) Boolean": (_, pattern: Pattern, text: string) => pattern.whole.test(text),
      "quote(text) String": (_, text: string) => `\\Q${text.replaceAll("\\E", String.raw`\E\\E\Q`)}\\E`,
      ...Object.fromEntries(Object.entries(FLAGS).map(([name, [bit]]) => [name, () => bit])),
    },
    { types },
  ),
  methods("static Matcher", {
    "quoteReplacement(text) String": (_, text: string) => text.replaceAll(/[\\$]/g, "\\$&"),
  }),
  methods<Pattern>("Pattern", {
    "matcher(text) Matcher": (pattern, text: string) => new Matcher(pattern, text),
    "pattern() String": ({ source }) => source,
    "split(text, int?) List": ({ source }, text: string, limit?: number) => asArray(split(text, source, limit)),
    "isCase(any) Boolean": ({ whole }, value: unknown) => value !== null && whole.test(textOf(value)),
  }),
  methods<Matcher>("Matcher", {
    "find(int?) Boolean": (matcher, from?: number) =>
      matcher.keep(matcher.pattern.find(matcher.text, from ?? matcher.position)),
    "matches() Boolean": (matcher) => matcher.keep(matcher.pattern.whole.exec(matcher.text)),
    "group(Integer|String?)": group,
    "groupCount() Integer": ({ pattern: { searching } }) =>
      new RegExp(`${searching.source}|`, searching.flags).exec("")!.length - 1,
    "start() Integer": ({ found }) => found.index,
    "end() Integer": ({ found }) => found.index + found[0].length,
    "reset() Matcher": (matcher) => Object.assign(matcher, { match: null, position: 0 }),
    "getAt(int)": matchAt,
    "size|getCount()": (matcher) => matcher.items().length,
    "replaceAll(text) String": ({ text, pattern }, by: string) => replaceAll(text, pattern.source, by),
    "replaceFirst(text) String": ({ text, pattern }, by: string) => replaceFirst(text, pattern.source, by),
  }),
];
