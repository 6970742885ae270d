// Compiles `target?name(arguments)`.
import { isNothing } from "caravanserai/values";
import { Markup, markupIn, type OutputFormat } from "../markup.ts";
import { optional, required } from "../missing.ts";
import { isEqual } from "../operators.ts";
import type { Expression, Loop, Run } from "../run.ts";
import { asBoolean, EMPTY, hasContent, printable } from "../values.ts";
import { forComputers, SCALAR_BUILT_INS } from "./scalars.ts";
import { SEQUENCE_BUILT_INS } from "./sequences.ts";
import { STRING_BUILT_INS } from "./strings.ts";

type Read = (run: Run) => unknown;

export interface Use {
  readonly target: Expression;
  readonly name: string;
  /** Undefined without brackets. */
  readonly values: readonly Expression[] | undefined;
  readonly format: OutputFormat;
  readonly autoEscapes: boolean;
}

const EAGER = new Map(Object.entries({ ...STRING_BUILT_INS, ...SEQUENCE_BUILT_INS, ...SCALAR_BUILT_INS }));
const RUNS_TEXT = "would run text as a template, and what a message holds is never run as code";
const REFUSED = new Map([
  ["eval", `${RUNS_TEXT}. For JSON, write ?eval_json`],
  ["interpret", RUNS_TEXT],
  ["new", "makes an object of a Java class. Write a #function"],
  ["api", "calls Java. Use the built-ins for hashes and sequences"],
]);
const OLD_ESCAPES = new Set(["html", "xhtml", "xml", "rtf"]);

const parity = ({ index }: Loop): string => (index % 2 === 0 ? "odd" : "even");
const OF_LOOPS = new Map<string, (loop: Loop, values: readonly unknown[]) => unknown>(
  Object.entries({
    index: ({ index }) => index,
    counter: ({ index }) => index + 1,
    has_next: ({ index, size }) => index + 1 < size,
    is_first: ({ index }) => index === 0,
    is_last: ({ index, size }) => index + 1 === size,
    is_odd_item: ({ index }) => index % 2 === 0,
    is_even_item: ({ index }) => index % 2 === 1,
    item_parity: parity,
    item_parity_cap: (loop) => (parity(loop) === "odd" ? "Odd" : "Even"),
    item_cycle: ({ index }, values) => values[index % values.length],
  } satisfies Record<string, (loop: Loop, values: readonly unknown[]) => unknown>),
);

function checkCount({ name, values }: Use, least: number, most: number): void {
  const count = values?.length ?? 0;
  if (count >= least && count <= most && (most > 0 || !values)) return;
  if (most === 0) throw new Error(`?${name} takes no brackets`);
  throw new Error(`?${name} takes ${least === most ? least : `at least ${least}`} arguments, and has ${count}`);
}

function ofLoop({ target: { name: variable }, name, values = [] }: Use): Read {
  if (variable === undefined) throw new Error(`?${name} is for the variable of a #list`);
  const answer = OF_LOOPS.get(name)!;
  const readers = values.map(required);
  return (run) => {
    let { loop } = run.frame;
    while (loop && !loop.names.includes(variable)) loop = loop.outer;
    if (!loop) throw new Error(`${variable} is not the variable of a #list`);
    return answer(
      loop,
      readers.map((read) => read(run)),
    );
  };
}

function asMarkup({ target, name, format }: Use): Read {
  if (!format.escape)
    throw new Error(`?${name} needs an output format with markup, such as <#ftl output_format="XML">`);
  const read = required(target);
  return (run) => {
    const value = printable(read(run), run.formats);
    return new Markup(format, name === "no_esc" && typeof value === "string" ? value : markupIn(format, value));
  };
}

function choice(use: Use): Read {
  checkCount(use, 2, Infinity);
  const read = required(use.target);
  const readers = use.values!.map(required);
  return (run) => {
    const value = read(run);
    for (let at = 0; at + 1 < readers.length; at += 2)
      if (isEqual(value, readers[at]!(run))) return readers[at + 1]!(run);
    if (readers.length % 2 === 0) throw new Error("no case matches, and there is no default");
    return readers.at(-1)!(run);
  };
}

function mayBeMissing(
  most: number,
  apply: (value: unknown, others: readonly Read[], run: Run) => unknown,
): (use: Use) => Read {
  return (use) => {
    checkCount(use, Math.min(most, 1), most);
    const read = optional(use.target);
    const others = (use.values ?? []).map((value) => value.read);
    return (run) => apply(read(run), others, run);
  };
}

const unless = (isVoid: (text: string) => boolean, change = (text: string): string => text): ((use: Use) => Read) =>
  mayBeMissing(0, (value) => {
    if (typeof value !== "string") return value;
    return isVoid(value) ? undefined : change(value);
  });

/** These look at their target or arguments before they evaluate them. */
const LAZY = new Map<string, (use: Use) => Read>([
  ["has_content", mayBeMissing(0, hasContent)],
  ["exists", mayBeMissing(0, (value) => !isNothing(value))],
  ["if_exists", mayBeMissing(0, (value) => value ?? EMPTY)],
  [
    "default",
    mayBeMissing(Infinity, (value, others, run) => others.reduce((found, read) => found ?? read(run), value)),
  ],
  ["cn", mayBeMissing(0, (value) => (isNothing(value) ? "null" : forComputers(value)))],
  ["empty_to_null", unless((text) => text === "")],
  ["blank_to_null", unless((text) => text.trim() === "")],
  [
    "trim_to_null",
    unless(
      (text) => text.trim() === "",
      (text) => text.trim(),
    ),
  ],
  ["esc", asMarkup],
  ["no_esc", asMarkup],
  ["switch", choice],
  [
    "then",
    (use) => {
      checkCount(use, 2, 2);
      const [test, ifTrue, ifFalse] = [use.target, ...use.values!].map(required);
      return (run) => (asBoolean(test!(run)) ? ifTrue! : ifFalse!)(run);
    },
  ],
]);

export function compileBuiltIn(use: Use): Read {
  const { name, format, values = [] } = use;
  if (REFUSED.has(name)) throw new Error(`?${name} ${REFUSED.get(name)}`);
  if (OF_LOOPS.has(name)) return ofLoop(use);
  if (LAZY.has(name)) return LAZY.get(name)!(use);
  const builtIn = EAGER.get(name);
  if (!builtIn) throw new Error(`?${name} is not among the built-ins here. The manual's page on FreeMarker lists them`);
  if (use.autoEscapes && OLD_ESCAPES.has(name))
    throw new Error(`?${name} would escape twice, since the output format is ${format.name}`);
  checkCount(use, ...builtIn.takes);
  if (values[0]?.literal !== undefined) builtIn.check?.(values[0].literal);
  const { apply } = builtIn;
  const read = required(use.target);
  if (values.every(({ literal }) => literal !== undefined)) {
    const literals = values.map(({ literal }) => literal);
    return (run) => apply(read(run), literals, run);
  }
  const readers = values.map(required);
  return (run) =>
    apply(
      read(run),
      readers.map((value) => value(run)),
      run,
    );
}
