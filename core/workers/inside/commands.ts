// Runs the commands that a worker's bundles have registered, for the shell in the main process.
import { Readable } from "node:stream";
import { Command, Problem, type Invocation, type Options, type ServiceReference } from "../../api/index.ts";
import { readOptions, type Connection } from "../../internal/index.ts";
import type { Registry } from "../../services/registry.ts";
import type { CommandCall, CommandMirror, CommandOutput, Key, MainMethods } from "../protocol.ts";

interface Running {
  readonly aborter: AbortController;
  next?(): Promise<CommandOutput | undefined>;
  end?(): unknown;
}

function mirrorOptions(options: Options = {}): CommandMirror["options"] {
  const entries = Object.entries(options).map(([name, { parse: _parse, complete: _complete, ...plain }]) => [
    name,
    plain,
  ]);
  return Object.fromEntries(entries) as CommandMirror["options"];
}

export function mirrorCommands(services: readonly ServiceReference[]): CommandMirror[] {
  const commands = services
    .filter(({ names }) => names.includes(Command.name))
    .map(({ service }) => service as Command);
  return commands.map((command) => ({
    name: command.name,
    aliases: command.aliases,
    summary: command.summary,
    role: command.role,
    revealsSecret: command.revealsSecret,
    optionsComeFirst: command.optionsComeFirst,
    arguments: mirrorOptions(command.arguments),
    options: mirrorOptions(command.options),
    renders: command.render !== undefined,
    isConfidential: command.confidential !== undefined,
  }));
}

/** Flags and lists come parsed, and all else as it was typed. */
function valuesFor(command: Command, given: CommandCall["values"]): Record<string, unknown> {
  const described = Object.entries({ ...command.arguments, ...command.options });
  const typed = described.filter(([name]) => typeof given[name] === "string");
  const written = typed.map(([name]) => [name, given[name] as string] as const);
  return { ...given, ...readOptions(Object.fromEntries(typed), written, { subject: command.name }) };
}

/** A command's data is what JSON can hold. */
function plain(data: unknown): unknown {
  return typeof data === "object" ? JSON.parse(JSON.stringify(data)) : data;
}

export class WorkerCommands {
  readonly #registry: Registry;
  readonly #main: Connection<MainMethods>;
  readonly #running = new Map<Key, Running>();

  constructor(registry: Registry, main: Connection<MainMethods>) {
    this.#registry = registry;
    this.#main = main;
  }

  async run(order: CommandCall): Promise<CommandOutput | undefined> {
    const { key, typedName: name, caller, cwd, input } = order;
    const command = this.#registry
      .references(Command)
      .find(({ bundleId, service }) => bundleId === order.bundleId && service.name === order.command)?.service;
    if (!command) throw new Problem("COMMAND_UNKNOWN", { message: `Command not found: ${name}` });
    const running: Running = { aborter: new AbortController() };
    const values = valuesFor(command, order.values);
    const call: Invocation = {
      name,
      caller,
      cwd,
      signal: running.aborter.signal,
      input: input && Readable.from(input),
      session: new Map(),
      progress: (step) => this.#main.notify("progress", key, step),
      requireRole: (role, what) => this.#main.callSync("requireRole", key, role, what),
    };
    const outputOf = (data: unknown): CommandOutput => ({
      data: plain(data),
      text: command.render?.(data, values, call),
    });
    this.#running.set(key, running);
    const result = await command.run(values, call);
    const items = (result as Partial<AsyncIterable<unknown>> | undefined)?.[Symbol.asyncIterator]?.();
    if (!items) return outputOf(result);
    running.end = () => items.return?.();
    running.next = async () => {
      const { done, value } = await items.next();
      return done ? undefined : outputOf(value);
    };
    return undefined;
  }

  async next(key: Key): Promise<CommandOutput | undefined> {
    return this.#running.get(key)?.next?.();
  }

  end(key: Key): void {
    const running = this.#running.get(key);
    this.#running.delete(key);
    running?.aborter.abort();
    void Promise.allSettled([running?.end?.()]);
  }
}
