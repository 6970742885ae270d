import { Problem, type Command } from "../../core/api/index.ts";
import { didYouMean } from "../../core/internal/index.ts";
import { answerToCommand } from "./karaf-answers.ts";

/**
 * A name without a scope is looked for in these first, which makes `list` and `set` mean what they did in ServiceMix.
 */
const PREFERRED_SCOPES = ["shell", "osgi", "log", "bundle"];

const SHORTCUTS = new Map(
  Object.entries({
    la: ["osgi:list", "-t", "0"],
    ld: ["log:display"],
    lde: ["log:exception-display"],
    cl: ["config:list"],
    man: ["shell:help"],
    halt: ["system:shutdown"],
    "shell:info": ["system:info"],
    "shell:set": ["shell:variables"],
    "log:list": ["log:get", "ALL"],
    "feature:upgrade": ["feature:install", "--upgrade"],
  }),
);

export interface Resolved {
  readonly command: Command;
  /** The full name or alias that matched. */
  readonly name: string;
  /** The words after the name. */
  readonly words: readonly string[];
}

/** The commands that exist at one moment. Of two with one name, the earlier wins. */
export class Catalog {
  readonly #byName = new Map<string, { command: Command; name: string }>();

  constructor(commands: Iterable<Command>) {
    for (const command of commands) {
      for (const name of [command.name, ...(command.aliases ?? [])]) {
        if (!this.#byName.has(name.toLowerCase())) this.#byName.set(name.toLowerCase(), { command, name });
      }
    }
  }

  get commands(): Command[] {
    return [...new Set([...this.#byName.values()].map(({ command }) => command))].sort((a, b) =>
      a.name.localeCompare(b.name),
    );
  }

  /** Every full name, and the short ones of the preferred scopes. */
  get names(): string[] {
    const full = [...this.#byName.values()].map(({ name }) => name);
    const short = full
      .map((name) => name.split(":"))
      .flatMap(([scope, name]) => (name && PREFERRED_SCOPES.includes(scope!) ? [name] : []));
    return [...new Set([...full, ...short, ...SHORTCUTS.keys()])].sort();
  }

  resolve([typed = "", ...words]: readonly string[]): Resolved {
    const wanted = typed.toLowerCase().replace(/^\*:/, "");
    const shortcut = SHORTCUTS.get(wanted);
    if (shortcut) return this.resolve([...shortcut, ...words]);
    const preferred = [wanted, ...PREFERRED_SCOPES.map((scope) => `${scope}:${wanted}`)].find((name) =>
      this.#byName.has(name),
    );
    if (preferred) return { ...this.#byName.get(preferred)!, words };
    const matches = [...this.#byName].filter(([name]) => name.endsWith(`:${wanted}`)).map(([, match]) => match);
    if (new Set(matches.map(({ command }) => command)).size > 1) {
      throw new Problem("COMMAND_UNKNOWN", {
        message: `"${typed}" could mean ${matches.map(({ name }) => name).join(" or ")}.`,
        hint: "Type the full name.",
      });
    }
    if (matches[0]) return { ...matches[0], words };
    const answer = answerToCommand(typed);
    if (answer) throw answer;
    const hint =
      didYouMean(typed, this.names) ?? '"help" lists the commands, and "feature:list" the features that bring more.';
    throw new Problem("COMMAND_UNKNOWN", { message: `Command not found: ${typed}`, hint });
  }
}
