import type { Command, Option, Options } from "../../core/api/index.ts";
import { longName, optionsOf } from "./arguments.ts";

export interface OptionHelp extends Pick<
  Option,
  "kind" | "doc" | "short" | "choices" | "default" | "required" | "secret"
> {
  readonly name: string;
}

export interface CommandHelp {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly summary: string;
  readonly role: string;
  readonly arguments: readonly OptionHelp[];
  readonly options: readonly OptionHelp[];
}

export function describeOptions(options: Options = {}, rename = longName): OptionHelp[] {
  return Object.entries(options).map(([key, { kind, doc, short, choices, default: preset, required, secret }]) => ({
    name: rename(key),
    kind,
    doc,
    short,
    choices,
    default: preset,
    required,
    secret,
  }));
}

export function describeCommand(command: Command): CommandHelp {
  const { name, aliases = [], summary, role = "admin" } = command;
  return {
    name,
    aliases,
    summary,
    role,
    arguments: describeOptions(command.arguments),
    options: describeOptions(optionsOf(command)),
  };
}

export function twoColumns(rows: readonly (readonly [string, string])[], indent = ""): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `${indent}${left.padEnd(width)}  ${right}`).join("\n");
}

function details({ doc, choices, default: preset }: OptionHelp): string {
  return [
    doc,
    choices && `One of ${choices.join(", ")}.`,
    preset !== undefined && preset !== "" && preset !== false && `Default: ${preset}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function renderHelp(help: CommandHelp): string {
  const usage = help.arguments.map(({ name, kind, required }) => {
    const word = name.toUpperCase() + (kind === "list" ? "..." : "");
    return required ? word : `[${word}]`;
  });
  const spelling = ({ name, short, kind }: OptionHelp): string =>
    `${short ? `-${short}, ` : "    "}--${name}${kind === "flag" ? "" : ` ${kind.toUpperCase()}`}`;
  return [
    help.summary,
    `Usage: ${[help.name, "[options]", ...usage].join(" ")}${help.aliases.length > 0 ? `\nAlso:  ${help.aliases.join(", ")}` : ""}\nRole:  ${help.role}`,
    help.arguments.length > 0 &&
      `Arguments:\n${twoColumns(
        help.arguments.map((argument) => [argument.name.toUpperCase(), details(argument)]),
        "  ",
      )}`,
    `Options:\n${twoColumns(
      help.options.map((option) => [spelling(option), details(option)]),
      "  ",
    )}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
