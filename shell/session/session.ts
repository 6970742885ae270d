import { basename } from "node:path";
import type { Readable, Writable } from "node:stream";
import {
  Command,
  isProblem,
  Problem,
  type Caller,
  type Container,
  type Invocation,
  type Role,
  type ShellOutput,
  type ShellSession,
} from "../../core/api/index.ts";
import { explain, messageOf } from "../../core/internal/index.ts";
import { containerCommands } from "../commands/index.ts";
import { sessionCommands } from "../commands/session.ts";
import { hasRole, namesIn, requireRole, withoutContent, withoutSecrets } from "./access.ts";
import { readCommandLine, withoutDescribedSecrets } from "./arguments.ts";
import { Catalog } from "./catalog.ts";
import { complete } from "./completion.ts";
import { quote } from "./grammar.ts";
import { describeCommand, renderHelp, type CommandHelp } from "./help.ts";
import type { ShellHost } from "./host.ts";
import { runInitScripts } from "./init-script.ts";
import { interpret, type PreparedCall, type RunContext } from "./interpreter.ts";
import { remember } from "./history.ts";
import { BatchingWriter, isStream, mapStream, unlessAborted } from "./streams.ts";
import type { Value } from "./values.ts";
import { defaultView, forScreen, toJson, withPlainTables } from "./views.ts";

/** Enough for a location, and keeps whole message bodies out of the log. */
const LOGGED_WORD_LENGTH = 200;

export class Session implements ShellSession {
  readonly container: Container;
  readonly caller: Caller;
  readonly cwd: string;
  /** Whether the caller sits at the container's own machine, and so sees what bundles write to the console. */
  readonly local: boolean;
  readonly variables = new Map<string, Value>();
  /** Newest first. */
  history: string[] = [];
  /** Set by `logout`. */
  leaving = false;
  /** Set when a command was given a secret, so that the line stays out of the history file. */
  sawSecret = false;
  /** How many lines failed at the prompt. */
  failures = 0;
  /** Set by `shell:stack-traces-print`. */
  printsStacks = false;
  #initialised = false;
  /** As the last command of the running pipeline wants it. */
  #colourWanted = true;
  readonly #state = new Map<string, unknown>();
  readonly #builtIn: readonly Command[];

  constructor(host: ShellHost, caller: Caller, cwd: string, local: boolean) {
    this.container = host.container;
    this.caller = caller;
    this.cwd = cwd;
    this.local = local;
    this.#builtIn = [...sessionCommands(this), ...containerCommands(host)];
    const { home, version } = host.container;
    const own = { ...home, home: home.root, name: basename(home.root), version };
    for (const [name, text] of Object.entries(own)) {
      if (name === "root") continue;
      this.variables.set(`serai.${name}`, { text });
      this.variables.set(`karaf.${name}`, { text: name === "base" ? home.root : text });
    }
    this.variables.set("USER", { text: caller.name });
  }

  get catalog(): Catalog {
    return new Catalog([
      ...this.#builtIn,
      ...this.container.services.references(Command).map(({ service }) => service),
    ]);
  }

  async execute(line: string, output: ShellOutput): Promise<void> {
    const signal = output.signal ?? new AbortController().signal;
    const writer = new BatchingWriter((text) => output.write(text));
    const progress = (step: string): void => {
      writer
        .flush()
        .then(() => output.progress?.(forScreen(this.#mask(step), false)))
        .catch(() => undefined);
    };
    this.leaving = false;
    if (output.typed) this.sawSecret = false;
    try {
      try {
        await this.initialise({ signal, progress });
        for await (const block of interpret(this, line, { signal, progress })) {
          const full = writer.add(`${forScreen(block, this.#colourWanted && output.colour === true)}\n`);
          if (full) await unlessAborted(full, signal);
        }
      } finally {
        await unlessAborted(writer.flush(), signal);
      }
    } catch (error) {
      if (!signal.aborted) throw this.#masked(error);
    }
    if (output.typed && !this.sawSecret) remember(this, line);
  }

  /** Runs the init scripts, once. What they print is for a person, and would spoil the output of a single line. */
  async initialise(context: RunContext, show?: (text: string) => unknown): Promise<void> {
    if (this.#initialised) return;
    this.#initialised = true;
    for await (const block of runInitScripts(this, context)) show?.(`${forScreen(block, false)}\n`);
  }

  async invoke(words: readonly string[], signal: AbortSignal = new AbortController().signal): Promise<unknown> {
    try {
      return await this.prepare(words).data({ signal, progress: () => undefined });
    } catch (error) {
      throw this.#masked(error);
    }
  }

  async complete(line: string): Promise<[string[], string]> {
    return this.completions(line);
  }

  completions(line: string): [string[], string] {
    return complete(this, line);
  }

  async interact(input: Readable, output: Writable & { columns?: number }, terminal: boolean): Promise<void> {
    const { interact } = await import("./terminal.ts");
    await interact(this, input, output, terminal);
  }

  /** Refuses a caller below the role. Whatever needs more than a viewer is a change, and is logged with its caller. */
  authorize(role: Role, what: string, words: readonly string[], content: readonly (string | undefined)[] = []): void {
    this.sawSecret ||= withoutSecrets(this.container, words).some((word, index) => word !== words[index]);
    if (role === "viewer") return;
    const audit = this.container.log.logger("serai.audit");
    const logged = withoutSecrets(this.container, withoutContent(words, content));
    const line = logged
      .map((word) => quote(word.length > LOGGED_WORD_LENGTH ? `${word.slice(0, LOGGED_WORD_LENGTH)}…` : word))
      .join(" ");
    try {
      requireRole(this.caller, role, what);
    } catch (error) {
      audit.warn("%s was refused: %s", this.caller.name, line);
      throw error;
    }
    audit.info("%s ran: %s", this.caller.name, line);
  }

  prepare(typed: readonly string[]): PreparedCall {
    const { command, name, words } = this.catalog.resolve(typed);
    const line = readCommandLine(command, name, words);
    const { help, json, noFormat, color } = line.view;
    const values = help ? {} : line.values();
    const shown = withoutDescribedSecrets(command, words);
    this.sawSecret ||= shown.some((word, index) => word !== words[index]);
    const authorize = (role: Role, what: string): void =>
      this.authorize(role, what, [name, ...shown], command.confidential?.(values));
    if (!help) authorize(command.role ?? "admin", name);
    // An allowed call above a viewer's is in the log already.
    const requireMore = (role: Role, what: string): void =>
      hasRole(this.caller, role) && command.role !== "viewer" ? undefined : authorize(role, what);
    // The text tools pass on what the caller typed or what was masked before them.
    const reveals =
      command.revealsSecret ||
      (command.name.startsWith("shell:") && command.name !== "shell:exec" && this.#builtIn.includes(command));
    const maskFor = (item: unknown): ((text: string) => string) => {
      const names = reveals ? undefined : namesIn(item);
      return (text) => (names ? this.container.log.maskKeeping(text, names) : text);
    };
    const invocation = ({ signal, progress }: RunContext, input?: AsyncIterable<string>): Invocation => ({
      name,
      caller: this.caller,
      cwd: this.cwd,
      session: this.#state,
      signal,
      progress,
      input,
      requireRole: requireMore,
    });
    const run = async (call: Invocation): Promise<unknown> =>
      help ? describeCommand(command) : unlessAborted(command.run(values, call), call.signal);
    return {
      isTest: command.name === "shell:grep" && values.quiet === true,
      data: async (context) => {
        const result = await run(invocation(context));
        const plain = (item: unknown): unknown =>
          item === undefined ? undefined : JSON.parse(toJson(item, maskFor(item)));
        return isStream(result) ? mapStream(result, plain) : plain(result);
      },
      print: async (context, input) => {
        const call = invocation(context, input);
        const result = await run(call);
        const streams = isStream(result);
        this.#colourWanted = color && !json && !noFormat;
        const show = (item: unknown): string => {
          const mask = maskFor(item);
          if (json) return toJson(item, mask, streams ? undefined : 2);
          const render = (): string =>
            help ? renderHelp(item as CommandHelp) : (command.render?.(item, values, call) ?? defaultView(item));
          return mask(noFormat ? withPlainTables(render) : render()).replace(/\n$/, "");
        };
        return streams ? mapStream(result, show) : mapStream([show(result)].filter(Boolean), String);
      },
    };
  }

  readonly #mask = (text: string): string => this.container.log.mask(text);

  #masked(error: unknown): Problem {
    const problem = this.#withoutSecrets(error);
    if (!this.printsStacks) return problem;
    const { code, at, message, hint, chain } = problem;
    const frames = this.container.log
      .stackOf(error)
      .split("\n")
      .filter((line) => /^\s+at /.test(line));
    return new Problem(code, { at, message, hint, chain: [...chain, ...frames.map((frame) => frame.trim())] });
  }

  #withoutSecrets(error: unknown): Problem {
    if (!isProblem(error)) {
      this.container.log.logger("serai.shell").debug(error, "A command failed.");
      return new Problem("COMMAND_FAILED", { message: this.#mask(messageOf(error)), cause: error });
    }
    if (this.#mask(explain(error)) === explain(error)) return error;
    const { code, at, message, hint, chain } = error;
    return new Problem(code, {
      at: at && { ...at, file: this.#mask(at.file) },
      message: this.#mask(message),
      hint: hint && this.#mask(hint),
      chain: chain.map(this.#mask),
    });
  }
}
