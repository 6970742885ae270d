// The small Unix tools that Karaf's shell has.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { command, flag, list, Problem, text, type Command, type Invocation } from "../../core/api/index.ts";
import { clock, messageOf } from "../../core/internal/index.ts";
import { localTime } from "../../core/log/layout.ts";
import { FILES, openForOutput } from "../session/files.ts";
import { collect, mapStream } from "../session/streams.ts";
import { files, inputOf } from "./text.ts";

const KEPT_ERROR_TEXT = 2000;
const CONVERSION = /%(?<flags>[-0]*)(?<width>\d{0,3})(?:\.(?<precision>\d{1,2}))?(?<kind>[^]?)|\\(?<escaped>[nt\\])/g;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", "\\": "\\", "%": "%" };

function invalid(message: string): never {
  throw new Problem("OPTION_INVALID", { message });
}

function printf(format: string, words: readonly string[]): string {
  const rest = [...words];
  return format.replaceAll(CONVERSION, (written: string, ...found: unknown[]) => {
    const { flags = "", width, precision, kind = "", escaped } = found.at(-1) as Record<string, string | undefined>;
    if (escaped !== undefined || kind === "n" || kind === "%") return ESCAPES[escaped ?? kind]!;
    if (!/^[sdf]$/.test(kind)) invalid(`printf takes %s, %d, %f, %n and %%, but not ${written}.`);
    const word = rest.shift() ?? invalid(`printf has no word left for ${written}.`);
    if (kind !== "s" && !(kind === "d" ? /^-?\d+$/ : /^-?\d+(?:\.\d+)?$/).test(word))
      invalid(`"${word}" does not fit ${written}.`);
    let shown = word;
    if (kind === "f") shown = Number(word).toFixed(Number(precision ?? 6));
    else if (kind === "s" && precision !== undefined) shown = word.slice(0, Number(precision));
    if (flags.includes("-")) return shown.padEnd(Number(width));
    if (!flags.includes("0")) return shown.padStart(Number(width));
    return shown.startsWith("-")
      ? `-${shown.slice(1).padStart(Number(width) - 1, "0")}`
      : shown.padStart(Number(width), "0");
  });
}

function formatDate(format: string, utc: boolean): string {
  const now = clock.now();
  const [Y, m, d, H, M, S] = (utc ? new Date(now).toISOString() : localTime(now)).split(/\D/);
  const parts = {
    Y,
    m,
    d,
    H,
    M,
    S,
    F: `${Y}-${m}-${d}`,
    T: `${H}:${M}:${S}`,
    s: String(Math.floor(now / 1000)),
    "%": "%",
  };
  const known = new Map(Object.entries(parts));
  const letters = [...known.keys()].map((letter) => `%${letter}`).join(" ");
  return format.replaceAll(
    /%(.?)/g,
    (written, letter: string) => known.get(letter) ?? invalid(`date takes ${letters}, but not ${written}.`),
  );
}

/** Passes its lines on, and writes them to the file too. */
async function* tee(
  call: Invocation,
  path: string,
  append: boolean,
  lines: AsyncIterable<string>,
): AsyncGenerator<string> {
  const file = await openForOutput(call.cwd, path, append);
  try {
    for await (const line of lines) {
      await file.appendFile(`${line}\n`);
      yield line;
    }
  } finally {
    await file.close();
  }
}

async function* execute(
  [program, ...words]: readonly string[],
  { cwd, signal, input }: Invocation,
): AsyncGenerator<string> {
  const child = spawn(program!, words, { cwd, signal });
  const ended = once(child, "close");
  ended.catch(() => undefined);
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    complaint = (complaint + chunk).slice(-KEPT_ERROR_TEXT);
  });
  // A program need not read all of its input.
  pipeline(Readable.from(mapStream(input ?? [], (line) => `${line}\n`)), child.stdin).catch(() => undefined);
  try {
    yield* createInterface({ input: child.stdout, crlfDelay: Infinity });
    const [code, endedBy] = (await ended.catch((error: unknown) => {
      throw new Problem("COMMAND_FAILED", { message: `${program} cannot be run: ${messageOf(error)}` });
    })) as [number | null, string | null];
    if (code !== 0)
      throw new Problem("COMMAND_FAILED", {
        message: `${program} ended with ${code ?? endedBy}. ${complaint.trim()}`.trim(),
      });
  } finally {
    child.kill();
  }
}

export const utilityCommands: readonly Command[] = [
  command({
    name: "shell:more",
    aliases: ["shell:less"],
    summary: "Passes its lines on whole. Scroll in the terminal, or use head, tail and grep.",
    role: "viewer",
    arguments: { files },
    options: { quitIfOneScreen: flag({ doc: "Returns to the prompt, as it always does.", short: "F" }) },
    run: (values, call) => inputOf(call, values.files),
  }),
  command({
    name: "shell:tac",
    summary: "Gathers its lines, as in Karaf. It does not reverse them.",
    role: "viewer",
    options: { file: text({ doc: "Writes them to this file too; for admins.", short: "f", complete: FILES }) },
    async run({ file }, call) {
      if (file === undefined) return collect(inputOf(call, []));
      call.requireRole("admin", "Writing a file");
      return collect(tee(call, file, false, mapStream(await collect(inputOf(call, [])), String)));
    },
  }),
  command({
    name: "shell:tee",
    summary: "Passes its lines on, and writes them to a file.",
    arguments: { file: text({ doc: "The file.", required: true, complete: FILES }) },
    options: { append: flag({ doc: "Adds to its end.", short: "a" }) },
    run({ file, append }, call) {
      return call.input ? tee(call, file, append, call.input) : inputOf(call, []);
    },
  }),
  command({
    name: "shell:printf",
    summary: "Prints its words in a format.",
    role: "viewer",
    optionsComeFirst: true,
    arguments: {
      format: text({ doc: "Text with %s, %d, %f and %n, and widths as in %-8s.", required: true }),
      words: list({ doc: "The values." }),
    },
    run: ({ format, words }) => printf(format, words),
  }),
  command({
    name: "shell:date",
    summary: "Prints the container's date and time.",
    role: "viewer",
    arguments: { format: text({ doc: "Such as +%Y%m%d.", default: "+%F %T" }) },
    options: { utc: flag({ doc: "In UTC.", short: "u" }) },
    run: ({ format, utc }) => formatDate(format.replace(/^\+/, ""), utc),
  }),
  command({
    name: "shell:pwd",
    summary: "Prints the folder in which relative paths start.",
    role: "viewer",
    run: (_values, { cwd }) => cwd,
  }),
  command({
    name: "shell:exec",
    summary: "Runs a program of the container's machine, without a shell.",
    optionsComeFirst: true,
    arguments: { words: list({ doc: "The program and its arguments.", required: true }) },
    run: ({ words }, call) => execute(words, call),
  }),
  ...[true, false].map((value) =>
    command({ name: `shell:${value}`, summary: `Prints ${value}, for a condition.`, role: "viewer", run: () => value }),
  ),
];
