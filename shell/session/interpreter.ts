import type { FileHandle } from "node:fs/promises";
import { isProblem, Problem, type Role } from "../../core/api/index.ts";
import { messageOf } from "../../core/internal/index.ts";
import { fileLines, openForOutput } from "./files.ts";
import { LINE_BREAK, parse, type Pipeline, type Script, type Word } from "./grammar.ts";
import { BatchingWriter, linesOf, untilAborted } from "./streams.ts";

/** In characters. Any viewer can double a variable, which would soon fill the container's heap. */
const MAX_EXPANSION = 16 << 20;

export interface RunContext {
  readonly signal: AbortSignal;
  readonly progress: (step: string) => void;
  /** `$1`, `$2` and `$args` of a script. */
  readonly parameters?: ReadonlyMap<string, string>;
}

/** A command with its words checked and its caller allowed. */
export interface PreparedCall {
  data(context: RunContext): Promise<unknown>;
  print(context: RunContext, input: AsyncIterable<string> | undefined): Promise<AsyncIterable<string>>;
}

/** What a script needs of its session. */
export interface ScriptSession {
  readonly cwd: string;
  readonly variables: Map<string, string>;
  /** Set by `logout`. */
  leaving: boolean;
  prepare(words: readonly string[]): PreparedCall;
  authorize(role: Role, what: string, words: readonly string[]): void;
}

/** Runs a line or a script, and yields what it prints as blocks of whole lines, each without its last line break. */
export function interpret(
  session: ScriptSession,
  source: string,
  context: RunContext,
  file?: string,
): AsyncGenerator<string> {
  const name = file ?? (LINE_BREAK.test(source.trim()) ? "the script" : undefined);
  return runScript(session, parse(source, file), context, name);
}

async function* runScript(
  session: ScriptSession,
  script: Script,
  context: RunContext,
  name?: string,
): AsyncGenerator<string> {
  let failure: { error: unknown; line: number } | undefined;
  for (const pipeline of script) {
    if (session.leaving || (failure && !pipeline.condition)) break;
    if (pipeline.condition === (failure ? "&&" : "||")) continue;
    try {
      yield* runPipeline(session, pipeline, context);
      failure = undefined;
    } catch (error) {
      context.signal.throwIfAborted();
      failure = { error, line: pipeline.line };
    }
  }
  if (failure)
    throw name === undefined ? failure.error : stoppedAt(failure.error, `Stopped at line ${failure.line} of ${name}.`);
}

function stoppedAt(error: unknown, step: string): Problem {
  const known = isProblem(error) ? error : undefined;
  const chain = [...new Set([...(known?.chain ?? []), step])];
  return new Problem(known?.code ?? "COMMAND_FAILED", {
    message: messageOf(error),
    at: known?.at,
    hint: known?.hint,
    chain,
    cause: error,
  });
}

async function* runPipeline(
  session: ScriptSession,
  { assigns, stages, from, to }: Pipeline,
  outer: RunContext,
): AsyncGenerator<string> {
  outer.signal.throwIfAborted();
  const count = expansionCounter();
  if (assigns !== undefined) {
    for (const [name, value] of session.variables) if (name !== assigns) count(value);
    session.variables.set(assigns, await expand(session, stages[0]![0]!, outer, count));
    return;
  }
  // Ends the earlier commands when a later one, such as `head`, has had enough.
  const finished = new AbortController();
  const context = { ...outer, signal: AbortSignal.any([outer.signal, finished.signal]) };
  try {
    // A mistake anywhere in the pipeline is found before any of it runs.
    const calls = [];
    for (const words of stages) {
      const expanded = [];
      for (const word of words) expanded.push(await expand(session, word, context, count));
      calls.push(session.prepare(expanded));
    }
    const redirect = async (arrow: string, word: Word): Promise<string> => {
      const path = await expand(session, word, context, count);
      session.authorize("admin", "Redirection", [arrow, path]);
      return path;
    };
    let output: AsyncIterable<string> | undefined = from && fileLines(session.cwd, await redirect("<", from));
    const path = to && (await redirect(to.append ? ">>" : ">", to.file));
    for (const call of calls) output = await call.print(context, output && linesOf(output));
    const blocks = untilAborted(output!, context.signal);
    if (to) await writeToFile(blocks, () => openForOutput(session.cwd, path!, to.append));
    else yield* blocks;
  } finally {
    finished.abort();
  }
}

/** The file is emptied only when there is output or the command has succeeded, so that a failed one leaves it alone. */
async function writeToFile(blocks: AsyncIterable<string>, open: () => Promise<FileHandle>): Promise<void> {
  let file: FileHandle | undefined;
  const writer = new BatchingWriter((text) => file!.appendFile(text));
  try {
    for await (const block of blocks) {
      file ??= await open();
      await writer.add(`${block}\n`);
    }
    file ??= await open();
  } finally {
    await writer.flush().finally(() => file?.close());
  }
}

/** Passes text on, until too much has passed. */
function expansionCounter(): (text: string) => string {
  let length = 0;
  return (text) => {
    length += text.length;
    if (length <= MAX_EXPANSION) return text;
    throw new Problem("LIMIT_EXCEEDED", {
      message: `Variables and $(…) may hold ${MAX_EXPANSION >> 20} MB at most.`,
      hint: "Pass long text through a pipe.",
    });
  };
}

async function expand(
  session: ScriptSession,
  word: Word,
  context: RunContext,
  count: (text: string) => string,
): Promise<string> {
  let text = "";
  for (const piece of word) {
    if (typeof piece === "string") text += piece;
    else if ("script" in piece) {
      const blocks = [];
      for await (const block of runScript(session, piece.script, context)) blocks.push(count(block));
      text += blocks.join("\n");
    } else
      text += count(
        context.parameters?.get(piece.variable) ??
          session.variables.get(piece.variable) ??
          refuseVariable(piece.variable),
      );
  }
  return text;
}

function refuseVariable(name: string): never {
  throw new Problem("VARIABLE_UNKNOWN", {
    message: `The variable "${name}" is not set.`,
    hint: `To pass a placeholder on as it is, put single quotes around it: '\${${name}}'.`,
  });
}
