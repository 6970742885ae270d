import {
  choice,
  command,
  list,
  Problem,
  text,
  type Caller,
  type Command,
  type Container,
} from "../../core/api/index.ts";
import { storedHistory } from "../session/history.ts";
import type { Catalog } from "../session/catalog.ts";
import { controlCommands } from "../session/control.ts";
import { FILES, readScript } from "../session/files.ts";
import { MAX_NESTING } from "../session/grammar.ts";
import { describeCommand, renderHelp, twoColumns } from "../session/help.ts";
import { interpret, type ScriptSession } from "../session/interpreter.ts";
import type { Value } from "../session/values.ts";
import { aliasCommands } from "./aliases.ts";

interface OwnSession extends ScriptSession {
  readonly container: Container;
  readonly caller: Caller;
  readonly catalog: Catalog;
  readonly history: readonly string[];
  printsStacks: boolean;
}

/** The commands that act on the session itself. */
export function sessionCommands(session: OwnSession): Command[] {
  let sourcing = 0;
  return [
    ...controlCommands,
    ...aliasCommands(session.container, session.variables),
    command({
      name: "shell:stack-traces-print",
      aliases: ["dev:print-stack-traces"],
      summary: "Adds the stack to the errors of this session's commands.",
      arguments: { print: choice(["true", "false"], { doc: "Whether it does.", default: "true" }) },
      run({ print }) {
        session.printsStacks = print === "true";
        return `Printing of stack traces set to ${print}`;
      },
    }),
    command({
      name: "shell:help",
      summary: "Lists the commands, or describes one.",
      role: "viewer",
      arguments: {
        topic: text({ doc: "A command, or a scope such as bundle.", complete: () => session.catalog.names }),
      },
      run({ topic }) {
        const { catalog } = session;
        const scope = topic === undefined ? "" : `${topic.replace(/:\*?$/, "")}:`;
        const listed = catalog.commands.filter(({ name, aliases = [] }) =>
          [name, ...aliases].some((known) => known.startsWith(scope)),
        );
        return listed.length > 0 ? listed.map(describeCommand) : describeCommand(catalog.resolve([topic!]).command);
      },
      render: (help) =>
        Array.isArray(help) ? twoColumns(help.map(({ name, summary }) => [name, summary])) : renderHelp(help),
    }),
    command({
      name: "shell:source",
      summary: "Runs a script, and stops at its first failure.",
      arguments: {
        file: text({ doc: "The script.", required: true, complete: FILES }),
        words: list({ doc: "Its $1, $2 and so on; all together are $args." }),
      },
      async *run({ file, words }, { cwd, signal, progress }) {
        const source = await readScript(cwd, file);
        const parameters = new Map<string, Value>([
          ["args", { text: words.join(" "), items: words }],
          ...[file, ...words].map((word, index) => [String(index), { text: word }] as const),
        ]);
        if (sourcing >= MAX_NESTING)
          throw new Problem("SHELL_SYNTAX", {
            at: { file },
            message: `Scripts call each other more than ${MAX_NESTING} deep.`,
          });
        sourcing++;
        try {
          yield* interpret(session, source, { signal, progress, parameters }, file);
        } finally {
          sourcing--;
        }
      },
    }),
    command({
      name: "shell:history",
      summary: "Lists the lines typed at the prompt.",
      role: "viewer",
      run: () =>
        (session.history.length > 0 ? session.history.toReversed() : storedHistory(session)).map((line) =>
          session.container.log.mask(line),
        ),
      render: (lines) => lines.map((line, index) => `${String(index + 1).padStart(4)}  ${line}`).join("\n"),
    }),
    command({
      name: "shell:variables",
      aliases: ["shell:env"],
      summary: "Lists the session's variables.",
      role: "viewer",
      run: () => Object.fromEntries([...session.variables].map(([name, value]) => [name, value.text])),
    }),
    command({
      name: "shell:whoami",
      summary: "Shows the caller's name and role.",
      role: "viewer",
      run: () => ({ name: session.caller.name, role: session.caller.role }),
    }),
    // The terminal clears itself. Elsewhere, "clear" would otherwise be short for log:clear.
    command({
      name: "shell:clear",
      summary: "Clears the screen, when it is alone on a line that is typed at a prompt. In a script it does nothing.",
      role: "viewer",
      run: () => undefined,
    }),
    command({
      name: "shell:logout",
      aliases: ["shell:exit", "shell:quit"],
      summary: "Leaves the shell. A container that runs in this terminal stops with it.",
      role: "viewer",
      run: () => {
        session.leaving = true;
      },
    }),
  ];
}
