import type { FileHandle } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isProblem, Problem, type Role } from "../../core/api/index.ts";
import { messageOf } from "../../core/internal/index.ts";
import { FORMS, misuse, type Runner } from "./control.ts";
import { evaluate } from "./expressions.ts";
import { fileLines, openForOutput } from "./files.ts";
import { LINE_BREAK, MAX_NESTING, parse, TAKES_CLOSURES } from "./grammar.ts";
import type { Closure, Piece, Pipeline, Script, Word } from "./grammar.ts";
import { BatchingWriter, linesOf, mapStream, untilAborted } from "./streams.ts";
import { isTrue, parametersOf, type Parameters, type Value } from "./values.ts";

/** In characters. Any viewer can double a variable, which would soon fill the container's heap. */
const MAX_EXPANSION = 16 << 20;

export interface RunContext {
  readonly signal: AbortSignal;
  readonly progress: (step: string) => void;
  /** `$1`, `$2` and `$args` of a script or a closure. */
  readonly parameters?: Parameters;
  /** The closures that are running, by name. Within one, its name means the command again. */
  readonly calling?: readonly string[];
  /** What is piped into the closure. */
  readonly input?: AsyncIterable<string> | undefined;
  /** What is printed only decides an `if` or a loop. */
  readonly inCondition?: boolean;
}

/** A command with its words checked and its caller allowed. */
export interface PreparedCall {
  /** It answers by failing or not, and prints nothing, as `grep -q` does. */
  readonly isTest: boolean;
  data(context: RunContext): Promise<unknown>;
  print(context: RunContext, input: AsyncIterable<string> | undefined): Promise<AsyncIterable<string>>;
}

/** What a script needs of its session. */
export interface ScriptSession {
  readonly cwd: string;
  readonly variables: Map<string, Value>;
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

export async function* runScript(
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
    for (const [name, value] of session.variables) if (name !== assigns) count(value.text);
    session.variables.set(assigns, await valueOf(session, stages[0]![0]!, outer, count));
    return;
  }
  // Ends the earlier commands when a later one, such as `head`, has had enough.
  const finished = new AbortController();
  const context = { ...outer, signal: AbortSignal.any([outer.signal, finished.signal]) };
  try {
    // A mistake anywhere in the pipeline is found before any of it runs.
    const calls: Stage[] = [];
    for (const words of stages) {
      const [first, ...rest] = await valuesOf(session, words, context, count);
      if (!first) throw new Problem("SHELL_SYNTAX", { message: "A command is missing here." });
      const isResult = rest.length === 0 && !first.closure && standsForResult(words[0]!, context);
      calls.push(
        isResult ? { print: async () => mapStream([first.text], String) } : stageOf(session, [first, ...rest], context),
      );
    }
    const redirect = async (arrow: string, word: Word): Promise<string> => {
      const { text: path } = await valueOf(session, word, context, count);
      session.authorize("admin", "Redirection", [arrow, path]);
      return path;
    };
    let output: AsyncIterable<string> | undefined = from
      ? fileLines(session.cwd, await redirect("<", from))
      : outer.input;
    const path = to && (await redirect(to.append ? ">>" : ">", to.file));
    for (const call of calls) output = await call.print(context, output && linesOf(output));
    const blocks = untilAborted(output!, context.signal);
    if (to) await writeToFile(blocks, () => openForOutput(session.cwd, path!, to.append));
    else yield* blocks;
    if (outer.inCondition && calls.at(-1)!.isTest) yield "true";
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

type Counter = (text: string) => string;

function variableOf(session: ScriptSession, name: string, context: RunContext): Value {
  return context.parameters?.get(name) ?? session.variables.get(name) ?? refuseVariable(name);
}

async function outputOf(blocks: AsyncIterable<string>, count: Counter): Promise<string> {
  const gathered = [];
  for await (const block of blocks) gathered.push(count(block));
  return gathered.join("\n");
}

async function valueOfPiece(session: ScriptSession, piece: Piece, context: RunContext, count: Counter): Promise<Value> {
  if (typeof piece === "string") return { text: piece };
  if ("closure" in piece) return { text: count(piece.closure.text), closure: piece.closure };
  if ("expression" in piece)
    return { text: count(evaluate(piece.expression, (name) => variableOf(session, name, context).text)) };
  if ("script" in piece)
    return {
      text: await outputOf(
        runScript(session, piece.script, { ...context, input: undefined, inCondition: false }),
        count,
      ),
    };
  if ("list" in piece) {
    const items = (await valuesOf(session, piece.list, context, count)).map(({ text }) => text);
    return { text: `[${items.join(" ")}]`, items };
  }
  const value = variableOf(session, piece.variable, context);
  count(value.text);
  return piece.quoted ? { text: value.text } : value;
}

async function valueOf(session: ScriptSession, word: Word, context: RunContext, count: Counter): Promise<Value> {
  const values: Value[] = [];
  for (const piece of word) values.push(await valueOfPiece(session, piece, context, count));
  return values.length === 1 ? values[0]! : { text: values.map(({ text }) => text).join("") };
}

async function valuesOf(
  session: ScriptSession,
  words: readonly Word[],
  context: RunContext,
  count: Counter,
): Promise<Value[]> {
  const values: Value[] = [];
  for (const word of words) {
    const value = await valueOf(session, word, context, count);
    // `each $args` wants the list itself.
    const spreads = value.spreads && !(values.length === 1 && /^(?:shell:)?each$/i.test(values[0]!.text));
    for (const item of spreads ? value.items!.map((text) => ({ text })) : [value]) values.push(item);
  }
  return values;
}

/** `%(…)` alone is its own result, and so is `$x` or `$(…)` in a condition. */
function standsForResult([piece, ...rest]: Word, { inCondition }: RunContext): boolean {
  return rest.length === 0 && typeof piece === "object" && ("expression" in piece || inCondition === true);
}

type Stage = Pick<PreparedCall, "print"> & { readonly isTest?: boolean };

function stageOf(session: ScriptSession, [first, ...rest]: readonly Value[], { calling = [] }: RunContext): Stage {
  const name = first!.text;
  const words = rest.map(({ text }) => text);
  const closure = first!.closure ?? (calling.includes(name) ? undefined : session.variables.get(name)?.closure);
  if (closure) {
    const parameters = parametersOf(words);
    return { print: async (context, input) => runClosure(session, closure, name, { ...context, parameters, input }) };
  }
  const formName = TAKES_CLOSURES.exec(name)?.[1]!.toLowerCase() ?? "";
  const form = words[0] === "--help" ? undefined : FORMS[formName];
  if (!form) return session.prepare([name, ...words]);
  return {
    async print(context) {
      const output = form.run(rest, runnerOf(session, { ...context, input: undefined }));
      if (!output) throw misuse(formName);
      return output;
    },
  };
}

async function* runClosure(
  session: ScriptSession,
  closure: Closure,
  name: string,
  context: RunContext,
): AsyncGenerator<string> {
  const calling = [...(context.calling ?? []), name];
  if (calling.length > MAX_NESTING)
    throw new Problem("SHELL_SYNTAX", { message: `Closures call each other more than ${MAX_NESTING} deep.` });
  // A loop that never waits would otherwise hold up the whole container.
  await nextTurn();
  context.signal.throwIfAborted();
  yield* runScript(session, closure.script(), { ...context, calling });
}

function runnerOf(session: ScriptSession, context: RunContext): Runner {
  return {
    signal: context.signal,
    leaving: () => session.leaving,
    run(closure, it) {
      const parameters = it === undefined ? context.parameters : parametersOf([it]);
      return runClosure(session, closure, "", { ...context, parameters });
    },
    async holds(closure) {
      try {
        return isTrue(
          await outputOf(runClosure(session, closure, "", { ...context, inCondition: true }), expansionCounter()),
        );
      } catch (error) {
        // A mistake in the script is no answer.
        if (isProblem(error) && error.code === "COMMAND_FAILED") return false;
        throw error;
      }
    },
    async *call(words) {
      yield* await stageOf(session, words, context).print(context, undefined);
    },
  };
}

function refuseVariable(name: string): never {
  throw new Problem("VARIABLE_UNKNOWN", {
    message: `The variable "${name}" is not set.`,
    hint: `To pass a placeholder on as it is, put single quotes around it: '\${${name}}'.`,
  });
}
