import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { command, flag, list, Problem, text, type Command, type Container } from "../../core/api/index.ts";
import { modeFor } from "../../core/home/file-changes.ts";
import { writeFileAtomic } from "../../core/internal/index.ts";
import { parse, quote, type Closure } from "../session/grammar.ts";
import type { Value } from "../session/values.ts";

const DEFINITION = /^(?<name>[A-Za-z_][\w:.-]*)\s*=\s*(?<body>\S[^]*)$/;

/** Takes `ll = list -l`, `ll='list -l'` and Karaf's `"ll = { list -l $args }"`. */
function definitionOf(words: readonly string[]): { name: string; closure: Closure } {
  const isSplit = words[1] === "=" && words.length > 3;
  const written = isSplit ? `${words[0]} = ${words.slice(2).map(quote).join(" ")}` : words.join(" ");
  const { name, body = "" } = DEFINITION.exec(written)?.groups ?? {};
  const source = /^\{[^]*\}$/.test(body) ? `{ ${body.slice(1, -1).trim()} }` : `{ ${body} $args }`;
  const script = name === undefined ? [] : parse(`alias = ${source}`);
  const [piece] = script[0]?.stages[0]![0] ?? [];
  if (script.length !== 1 || typeof piece !== "object" || !("closure" in piece))
    throw new Problem("SHELL_SYNTAX", { message: "This defines no alias.", hint: "Write: alias ll = list -l" });
  piece.closure.script();
  return { name: name!, closure: piece.closure };
}

export function aliasCommands({ home }: Container, variables: Map<string, Value>): Command[] {
  const defined = (): [string, Value][] => [...variables].filter(([, { closure }]) => closure);
  return [
    command({
      name: "shell:alias",
      summary: "Gives a command line a name, or lists the names.",
      role: "viewer",
      optionsComeFirst: true,
      arguments: { words: list({ doc: "NAME = COMMAND, or NAME = { CLOSURE }." }) },
      options: { persist: flag({ doc: "Adds it to etc/shell.init.script, for every later session; for admins." }) },
      run({ words, persist }, call) {
        if (words.length === 0) return defined().map(([name, value]) => `${name} = ${value.text}`);
        const { name, closure } = definitionOf(words);
        if (persist) {
          call.requireRole("admin", "Writing etc/shell.init.script");
          const path = join(home.etc, "shell.init.script");
          const before = existsSync(path) ? readFileSync(path, "utf8").replace(/[^\n]$/, "$&\n") : "";
          const content = `${before}${name} = ${closure.text}\n`;
          writeFileAtomic(path, content, modeFor(path, content));
        }
        variables.set(name, { text: closure.text, closure });
        return [];
      },
      render: (lines) => lines.join("\n"),
    }),
    command({
      name: "shell:unalias",
      summary: "Forgets an alias, for this session.",
      role: "viewer",
      arguments: { name: text({ doc: "Its name.", required: true, complete: () => defined().map(([name]) => name) }) },
      run({ name }) {
        if (!variables.get(name)?.closure)
          throw new Problem("VARIABLE_UNKNOWN", { message: `There is no alias ${name}.` });
        variables.delete(name);
      },
    }),
  ];
}
