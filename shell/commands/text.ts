import {
  command,
  duration,
  flag,
  integer,
  list,
  Problem,
  text,
  type Command,
  type Invocation,
} from "../../core/api/index.ts";
import { clock, escapeRegExp, readOptions } from "../../core/internal/index.ts";
import { fileLines, FILES } from "../session/files.ts";
import { collect, mapStream } from "../session/streams.ts";
import { matcher } from "./patterns.ts";

export const files = list({ doc: "Files to read in place of a pipe; for admins.", complete: FILES });
const lines = integer({ doc: "How many lines; -5 is short for -n 5.", short: "n", default: 10, min: 0 });

export async function* inputOf(call: Invocation, paths: readonly string[]): AsyncGenerator<string> {
  if (paths.length > 0) call.requireRole("admin", "Reading a file");
  else if (call.input) yield* call.input;
  else
    throw new Problem("OPTION_MISSING", {
      message: `${call.name} has nothing to read.`,
      hint: 'Name a file, or put it after a pipe: "list | grep Active".',
    });
  for (const path of paths) yield* fileLines(call.cwd, path);
}

function withShortCount(count: number, words: readonly string[]): [count: number, paths: readonly string[]] {
  return /^-\d+$/.test(words[0] ?? "") ? [Number(words[0]!.slice(1)), words.slice(1)] : [count, words];
}

const grep = command({
  name: "shell:grep",
  summary: "Keeps the lines that match.",
  role: "viewer",
  arguments: { pattern: text({ doc: "A regular expression.", required: true }), files },
  options: {
    ignoreCase: flag({ doc: "Ignores letter case.", short: "i" }),
    invertMatch: flag({ doc: "Keeps the lines that do not match.", short: "v" }),
    lineNumber: flag({ doc: "Numbers the lines.", short: "n" }),
    count: flag({ doc: "Prints only how many match.", short: "c" }),
    wordRegexp: flag({ doc: "Matches whole words.", short: "w" }),
    lineRegexp: flag({ doc: "Matches whole lines.", short: "x" }),
    fixedStrings: flag({ doc: "Takes the pattern as plain text.", short: "F" }),
    onlyMatching: flag({ doc: "Prints only the matching part.", short: "o" }),
    quiet: flag({ doc: "Prints nothing, and fails unless a line matches.", short: "q" }),
    afterContext: integer({ doc: "Lines to show after each match.", short: "A", min: 0 }),
    beforeContext: integer({ doc: "Lines to show before each match.", short: "B", min: 0 }),
    context: integer({ doc: "Lines to show around each match.", short: "C", min: 0, default: 0 }),
  },
  async *run(values, call) {
    const source = values.fixedStrings ? escapeRegExp(values.pattern) : values.pattern;
    const enclose = (inner: string): string => {
      if (values.lineRegexp) return `^(?:${inner})$`;
      return values.wordRegexp ? `(?<!\\w)(?:${inner})(?!\\w)` : inner;
    };
    const match = matcher(source, values.ignoreCase ? "gi" : "g", enclose);
    const before: string[] = [];
    let number = 0;
    let matches = 0;
    let owed = 0;
    for await (const line of inputOf(call, values.files)) {
      const found = match(line);
      const matched = (found !== null) !== values.invertMatch;
      const prefix = values.lineNumber ? `${++number}${matched ? ":" : "-"}` : "";
      if (matched) matches++;
      if (matched && values.quiet) return;
      if (values.count || values.quiet) continue;
      if (matched) {
        yield* [...before.splice(0), ...(values.onlyMatching ? (found ?? []) : [line]).map((part) => prefix + part)];
        owed = values.afterContext ?? values.context;
      } else if (owed-- > 0) yield prefix + line;
      else if (before.push(prefix + line) > (values.beforeContext ?? values.context)) before.shift();
    }
    if (values.quiet) throw new Problem("COMMAND_FAILED", { message: `No line matches "${values.pattern}".` });
    if (values.count) yield matches;
  },
});

function compare(left: string | number, right: string | number): number {
  if (left === right) return 0;
  return left < right ? -1 : 1;
}

const sort = command({
  name: "shell:sort",
  summary: "Sorts lines.",
  role: "viewer",
  arguments: { files },
  options: {
    reverse: flag({ doc: "Greatest first.", short: "r" }),
    unique: flag({ doc: "Keeps one of each run of equal lines.", short: "u" }),
    ignoreCase: flag({ doc: "Ignores letter case.", short: "f" }),
    numericSort: flag({ doc: "Compares the first number in the line or field.", short: "n" }),
    key: integer({ doc: "Compares only this field, counted from 1.", short: "k", min: 1 }),
    fieldSeparator: text({ doc: "What stands between fields; blanks by default.", short: "t" }),
  },
  async run({ files: paths, reverse, unique, ignoreCase, numericSort, key, fieldSeparator }, call) {
    const keyOf = (line: string): string | number => {
      const field =
        key === undefined
          ? line
          : ((fieldSeparator ? line.split(fieldSeparator) : line.trim().split(/\s+/))[key - 1]?.trim() ?? "");
      if (numericSort) return Number(/-?\d+(\.\d+)?/.exec(field)?.[0] ?? 0);
      return ignoreCase ? field.toLowerCase() : field;
    };
    const keyed = (await collect(inputOf(call, paths))).map((line) => ({ line, key: keyOf(line) }));
    keyed.sort((a, b) => compare(a.key, b.key) * (reverse ? -1 : 1));
    return keyed.filter((entry, index) => !unique || entry.key !== keyed[index - 1]?.key).map(({ line }) => line);
  },
});

const SLEEP_TIME = { doc: "How long, such as 2s; a bare number is milliseconds.", required: true } as const;

function readTime(written: string): number {
  return readOptions({ time: duration(SLEEP_TIME) }, [["time", written]], { subject: "shell:sleep" }).time;
}

export const textCommands: readonly Command[] = [
  grep,
  sort,
  command({
    name: "shell:head",
    summary: "Keeps the first lines.",
    role: "viewer",
    arguments: { files },
    options: { lines },
    async *run(values, call) {
      const [count, paths] = withShortCount(values.lines, values.files);
      let shown = 0;
      if (count === 0) return;
      for await (const line of inputOf(call, paths)) {
        yield line;
        if (++shown === count) return;
      }
    },
  }),
  command({
    name: "shell:tail",
    summary: "Keeps the last lines.",
    role: "viewer",
    arguments: { files },
    options: { lines },
    async run(values, call) {
      const [count, paths] = withShortCount(values.lines, values.files);
      const kept: string[] = [];
      for await (const line of inputOf(call, paths)) if (kept.push(line) > count) kept.shift();
      return kept;
    },
  }),
  command({
    name: "shell:wc",
    summary: "Counts lines, words and bytes.",
    role: "viewer",
    arguments: { files },
    options: {
      lines: flag({ doc: "Counts lines.", short: "l" }),
      words: flag({ doc: "Counts words.", short: "w" }),
      bytes: flag({ doc: "Counts bytes.", short: "c" }),
    },
    async run(values, call) {
      const counts = { lines: 0, words: 0, bytes: 0 };
      for await (const line of inputOf(call, values.files)) {
        counts.lines++;
        // Word starts, since matching a whole word of megabytes can overflow the stack.
        counts.words += line.match(/(?<!\S)\S/g)?.length ?? 0;
        counts.bytes += Buffer.byteLength(line) + 1;
      }
      return counts;
    },
    render(counts, values) {
      const chosen = (["lines", "words", "bytes"] as const).filter((kind) => values[kind]);
      return (chosen.length > 0 ? chosen.map((kind) => counts[kind]) : Object.values(counts)).join(" ");
    },
  }),
  command({
    name: "shell:cat",
    summary: "Prints files.",
    role: "viewer",
    arguments: { files },
    options: { number: flag({ doc: "Numbers the lines.", short: "n" }) },
    run(values, call) {
      let number = 0;
      return mapStream(inputOf(call, values.files), (line) =>
        values.number ? `${String(++number).padStart(6)}  ${line}` : line,
      );
    },
  }),
  command({
    name: "shell:echo",
    summary: "Prints its words.",
    role: "viewer",
    arguments: { words: list({ doc: "What to print." }) },
    run: ({ words }) => mapStream([words.join(" ")], String),
  }),
  command({
    name: "shell:sleep",
    summary: "Waits.",
    role: "viewer",
    arguments: { time: text(SLEEP_TIME) },
    options: { second: flag({ doc: "A bare number is seconds.", short: "s" }) },
    run: ({ time, second }, { signal }) => clock.sleep(readTime(second ? time.replace(/\d$/, "$&s") : time), signal),
  }),
];
