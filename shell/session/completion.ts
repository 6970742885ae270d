import { readdirSync } from "node:fs";
import type { Caller, Command, Option } from "../../core/api/index.ts";
import { hasRole } from "./access.ts";
import { longName, optionsOf, spellingsOf } from "./arguments.ts";
import type { Catalog } from "./catalog.ts";
import { FILES, resolvePath } from "./files.ts";
import type { Value } from "./values.ts";

interface CompletionContext {
  readonly catalog: Catalog;
  readonly caller: Caller;
  readonly cwd: string;
  readonly variables: ReadonlyMap<string, Value>;
}

// Unlike the grammar, this must make sense of a line that is not finished.
const TOKEN = /&&|\$\(|[;|\n]|>>?|<|(?:"[^"]*"?|'[^']*'?|\\.|[^\s;|<>"'])+/g;

export function complete(session: CompletionContext, line: string): [string[], string] {
  const tokens = [...line.matchAll(TOKEN)];
  const last = tokens.at(-1);
  const unfinished = last && last.index + last[0].length === line.length && !/^(&&|\$\(|[;|\n<>])/.test(last[0]);
  const word = unfinished ? tokens.pop()![0] : "";
  const texts = tokens.map(([text]) => text);
  const before = texts.slice(texts.findLastIndex((text) => /^(&&|\$\(|[;|\n])$/.test(text)) + 1);
  const candidates = [...new Set(candidatesAfter(session, before, word))];
  const exact = candidates.filter((candidate) => candidate.startsWith(word));
  return [
    (exact.length > 0
      ? exact
      : candidates.filter((candidate) => candidate.toLowerCase().startsWith(word.toLowerCase()))
    ).sort(),
    word,
  ];
}

function candidatesAfter(session: CompletionContext, before: readonly string[], word: string): Iterable<string> {
  if (before.length === 0)
    return [
      ...session.catalog.names,
      ...[...session.variables].flatMap(([name, { closure }]) => (closure ? [name] : [])),
    ];
  try {
    if (/^[<>]/.test(before.at(-1)!)) return files(session, word);
    const { command, words } = session.catalog.resolve(before);
    if (!hasRole(session.caller, command.role ?? "admin")) return [];
    if (word.startsWith("-")) return Object.keys(optionsOf(command)).map((key) => `--${longName(key)}`);
    const option = optionAt(command, words);
    return option?.complete === FILES
      ? files(session, word)
      : [...(option?.complete?.() ?? option?.choices ?? [])].map(escaped);
  } catch {
    // An unknown command or an unreadable folder has no candidates.
    return [];
  }
}

function escaped(word: string): string {
  return word.replaceAll(/[\s"'\\;|<>&$]/g, "\\$&");
}

/** The option or argument that the next word would fill. */
function optionAt(command: Command, words: readonly string[]): Option | undefined {
  const spellings = spellingsOf(optionsOf(command));
  let awaited: Option | undefined;
  let position = 0;
  for (const word of words) {
    const option = !awaited && word.startsWith("-") ? spellings.get(word.replace(/^--?/, ""))?.option : undefined;
    if (!awaited && !word.startsWith("-")) position++;
    awaited = option?.kind === "flag" ? undefined : option;
  }
  const parameters = Object.values(command.arguments ?? {});
  return awaited ?? parameters[position] ?? (parameters.at(-1)?.kind === "list" ? parameters.at(-1) : undefined);
}

function files(session: CompletionContext, word: string): string[] {
  if (!hasRole(session.caller, "admin")) return [];
  const [, scheme = "", folder = ""] = /^(file:)?(.*\/)?/.exec(word)!;
  const entries = readdirSync(resolvePath(session.cwd, folder.replaceAll("\\ ", " ")), { withFileTypes: true });
  return entries.map(
    (entry) => `${scheme}${folder}${entry.name.replaceAll(" ", "\\ ")}${entry.isDirectory() ? "/" : ""}`,
  );
}
