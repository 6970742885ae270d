// The commands that run closures: if, each, while, until, not and watch.
import { command, duration, list, Problem, type Command } from "../../core/api/index.ts";
import { clock, readOptions } from "../../core/internal/index.ts";
import { localTime } from "../../core/log/layout.ts";
import type { Closure } from "./grammar.ts";
import { collect } from "./streams.ts";
import type { Value } from "./values.ts";

/** What a form needs of the interpreter. */
export interface Runner {
  readonly signal: AbortSignal;
  /** `logout` has run. */
  leaving(): boolean;
  /** With `it`, that is its parameter. Otherwise it has those of its surroundings. */
  run(closure: Closure, it?: string): AsyncIterable<string>;
  holds(closure: Closure): Promise<boolean>;
  /** Runs words as a command. */
  call(words: readonly Value[]): AsyncIterable<string>;
}

interface Form {
  readonly summary: string;
  readonly usage: string;
  run(words: readonly Value[], runner: Runner): AsyncIterable<string> | undefined;
}

const FILLERS = new Set(["then", "elif", "else", "do"]);
const WATCH_OPTIONS = { interval: duration({ doc: "The time between two runs." }) };

/** Nothing unless they are all closures, besides the words that may stand between them. */
function closuresIn(words: readonly Value[]): Closure[] | undefined {
  const others = words.filter(({ closure, text }) => closure ?? !FILLERS.has(text));
  return others.every(({ closure }) => closure) ? others.map(({ closure }) => closure!) : undefined;
}

async function* branch(closures: readonly Closure[], runner: Runner): AsyncGenerator<string> {
  const [condition, action, ...rest] = closures;
  if (!condition) return;
  if (!action) yield* runner.run(condition);
  else if (await runner.holds(condition)) yield* runner.run(action);
  else yield* branch(rest, runner);
}

async function* forEach(items: readonly string[], action: Closure, runner: Runner): AsyncGenerator<string> {
  for (const item of items) yield* runner.run(action, item);
}

function loop(wanted: boolean): Form["run"] {
  async function* repeat([condition, action]: readonly Closure[], runner: Runner): AsyncGenerator<string> {
    while (!runner.leaving() && (await runner.holds(condition!)) === wanted) yield* runner.run(action!);
  }
  return (words, runner) => {
    const closures = closuresIn(words);
    return closures?.length === 2 ? repeat(closures, runner) : undefined;
  };
}

async function* negation(condition: Closure, runner: Runner): AsyncGenerator<string> {
  yield String(!(await runner.holds(condition)));
}

/** The screen is not cleared, since output never steers a terminal. So only what has changed is shown again. */
async function* watch(words: readonly Value[], intervalMs: number, runner: Runner): AsyncGenerator<string> {
  let shown: string | undefined;
  while (!runner.leaving()) {
    const output = (await collect(runner.call(words))).join("\n");
    if (output !== shown) yield `--- ${localTime(clock.now()).slice(11, 19)}\n${output}`;
    shown = output;
    await clock.sleep(intervalMs, runner.signal);
  }
}

export const FORMS: Readonly<Record<string, Form>> = {
  if: {
    summary: "Runs the closure after the first condition that holds.",
    usage: "if { CONDITION } { ACTION } elif { CONDITION } { ACTION } else { ACTION }",
    run(words, runner) {
      const closures = closuresIn(words) ?? [];
      return closures.length >= 2 ? branch(closures, runner) : undefined;
    },
  },
  each: {
    summary: "Runs a closure for each item of a list, or each line of a text, as $it.",
    usage: "each [a b] { echo $it }",
    run([subject, ...rest], runner) {
      const [action, ...others] = closuresIn(rest) ?? [];
      if (!subject || subject.closure || !action || others.length > 0) return undefined;
      return forEach(subject.items ?? subject.text.split("\n").filter(Boolean), action, runner);
    },
  },
  while: {
    summary: "Runs a closure while a condition holds.",
    usage: "while { CONDITION } { ACTION }",
    run: loop(true),
  },
  until: {
    summary: "Runs a closure until a condition holds.",
    usage: "until { CONDITION } { ACTION }",
    run: loop(false),
  },
  not: {
    summary: "Prints whether a condition does not hold.",
    usage: "not { CONDITION }",
    run: ([only, ...rest], runner) => (only?.closure && rest.length === 0 ? negation(only.closure, runner) : undefined),
  },
  watch: {
    summary: "Runs a command or a closure every second, and shows its output whenever that changes, until Ctrl-C.",
    usage: "watch -n SECONDS COMMAND",
    run(given, runner) {
      const words = [...given];
      const [, written = "1"] = /^(?:-n|--interval)$/.test(words[0]?.text ?? "")
        ? words.splice(0, 2).map(({ text }) => text)
        : [];
      const { interval } = readOptions(WATCH_OPTIONS, [["interval", written.replace(/\d$/, "$&s")]], {
        subject: "watch",
      });
      return words.length > 0 ? watch(words, interval!, runner) : undefined;
    },
  },
};

export function misuse(name: string): Problem {
  return new Problem("SHELL_SYNTAX", {
    message: `${name} cannot run with these words.`,
    hint: `Write: ${FORMS[name]!.usage}`,
  });
}

/** For help and completion. The interpreter runs the forms itself, since a command is given only text. */
export const controlCommands: readonly Command[] = Object.entries(FORMS).map(([name, { summary, usage }]) =>
  command({
    name: `shell:${name}`,
    summary,
    role: "viewer",
    arguments: { words: list({ doc: `As in: \`${usage}\`` }) },
    run() {
      throw misuse(name);
    },
  }),
);
