import { Parser } from "yargs/helpers";
import { flag, Problem, type Command, type Option, type Options, type Values } from "../../core/api/index.ts";
import { didYouMean, MASK, readOptions } from "../../core/internal/index.ts";
import { answerToOption } from "./karaf-answers.ts";

/** Every command takes these, unless it has its own of the same name. */
const VIEW_OPTIONS = {
  json: flag({ doc: "Prints the result as JSON; a stream as one object a line." }),
  noFormat: flag({ doc: "Prints a table as tab-separated rows, without its header." }),
  color: flag({ doc: "Colours states and log levels on a terminal; --no-color does not.", default: true }),
  help: flag({ doc: "Describes the command." }),
};

export type View = Values<typeof VIEW_OPTIONS>;

export interface CommandLine {
  readonly view: View;
  /** Checks and converts the words; not needed for `--help`. */
  values(): Values<Options>;
}

export function longName(key: string): string {
  return key.replaceAll(/(?<=[a-z\d])[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

export function optionsOf(command: Command): Options {
  return {
    ...command.options,
    ...Object.fromEntries(Object.entries(VIEW_OPTIONS).filter(([key]) => !command.options?.[key])),
  };
}

interface Spelling {
  readonly key: string;
  readonly option: Option;
  readonly negated?: boolean;
}

/** Every way to write each option, without its dashes. */
export function spellingsOf(options: Options): Map<string, Spelling> {
  const described = Object.entries(options);
  const negations = described
    .filter(([, { kind }]) => kind === "flag")
    .map(([key, option]) => [`no-${longName(key)}`, { key, option, negated: true }] as const);
  const names = described.flatMap(([key, option]) =>
    [key, longName(key), ...(option.aliases ?? []), ...(option.short ? [option.short] : [])].map(
      (name) => [name, { key, option }] as const,
    ),
  );
  return new Map<string, Spelling>([...negations, ...names]);
}

export function readCommandLine(command: Command, name: string, words: readonly string[]): CommandLine {
  const options = optionsOf(command);
  const first = command.optionsComeFirst ? words.findIndex((word) => word === "--" || !word.startsWith("-")) : -1;
  const ended = first < 0 || words[first] === "--" ? words : words.toSpliced(first, 0, "--");
  const { given, lists, positional } = splitWords(options, name, ended);
  const view = readOptions(
    VIEW_OPTIONS,
    given.filter(([key]) => !command.options?.[key]),
    { subject: name },
  );
  const own = given.filter(([key]) => command.options?.[key]);
  const parameters = Object.entries(command.arguments ?? {});
  const [restKey, rest] = parameters.at(-1)?.[1].kind === "list" ? parameters.pop()! : [];
  const placed = parameters.slice(0, positional.length).map(([key], index) => [key, positional[index]!] as const);
  const remaining = positional.slice(parameters.length);
  const described = { ...command.options, ...command.arguments };
  const values = (): Values<Options> => {
    if (!rest && remaining.length > 0) {
      const most =
        parameters.length === 0
          ? "no arguments"
          : `only ${parameters.map(([key]) => longName(key).toUpperCase()).join(" ")}`;
      throw new Problem("OPTION_UNKNOWN", {
        message: `${name} takes ${most}, but got ${positional.length}.`,
        hint: "Put quotes around an argument that holds spaces.",
      });
    }
    const listed = restKey !== undefined && remaining.length > 0;
    const read = readOptions(described, [...own, ...placed, ...(listed ? [[restKey, ""] as const] : [])], {
      subject: name,
    });
    // A list that was given several times reads each of its words alone.
    const gathered = [...lists].map(([key, all]) => [key, all.flatMap((word) => described[key]!.parse(word))] as const);
    // Each word is one item, commas and all.
    return { ...read, ...Object.fromEntries(gathered), ...(listed && { [restKey]: remaining }) };
  };
  return { view, values };
}

/** The words, with those hidden that stand where the command's description has a secret. */
export function withoutDescribedSecrets(command: Command, words: readonly string[]): string[] {
  const spellings = spellingsOf(optionsOf(command));
  const places = Object.values(command.arguments ?? {});
  let awaited: Option | undefined;
  let position = 0;
  let optionsEnded = false;
  const show = (word: string): string => {
    if (awaited) {
      const { secret } = awaited;
      awaited = undefined;
      return secret ? MASK : word;
    }
    if (optionsEnded || !/^-\D/.test(word)) {
      const place = places[Math.min(position++, places.length - 1)];
      optionsEnded ||= command.optionsComeFirst === true;
      return place?.secret ? MASK : word;
    }
    optionsEnded = word === "--";
    const [, written = "", value] = /^([^=]*)(=[^]*)?/.exec(word)!;
    // Short options may be run together, as in -vp SECRET, and one may have its value attached.
    const letters = /^-\w/.test(word) && !spellings.has(written.slice(1)) ? word.slice(1).split("") : [];
    const taker = letters.findIndex((letter) => spellings.get(letter)?.option.kind !== "flag");
    const option = spellings.get(letters[taker] ?? written.replace(/^--?/, ""))?.option;
    const lead = taker < 0 ? written + (value ? "=" : "") : word.slice(0, taker + 2);
    if (lead !== word) return option?.secret ? lead + MASK : word;
    awaited = option?.kind === "flag" ? undefined : option;
    return word;
  };
  return words.map(show);
}

function splitWords(
  options: Options,
  name: string,
  words: readonly string[],
): { given: (readonly [string, string])[]; lists: Map<string, string[]>; positional: string[] } {
  if (!words.some((word) => word.startsWith("-"))) return { given: [], lists: new Map(), positional: [...words] };
  const spellings = spellingsOf(options);
  // A flag takes no word, so that `grep -i true` looks for "true"; `--flag=false` becomes its negation.
  const narg = Object.fromEntries(
    [...spellings].map(([spelling, { option }]) => [spelling, option.kind === "flag" ? 0 : 1]),
  );
  const normalised = words.map((word, index) => {
    // Karaf writes some long options with one dash, as in `jdbc:ds-create -url`.
    const isValue = words.slice(0, index).includes("--") || narg[words[index - 1]?.match(/^--?(.+)/)?.[1] ?? ""] === 1;
    if (/^-\w\w+$/.test(word) && narg[word.slice(1)] === 1 && !isValue) return `-${word}`;
    const [, spelling = "", value] = /^--([^=]+)=(true|false)$/.exec(word) ?? [];
    return narg[spelling] === 0
      ? `--${value === "true" ? spelling : `no-${longName(spellings.get(spelling)!.key)}`}`
      : word;
  });
  const { argv, error } = Parser.detailed(normalised, {
    narg,
    configuration: {
      "boolean-negation": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      "parse-numbers": false,
      "parse-positional-numbers": false,
      "nargs-eats-options": true,
    },
  });
  const { _: positional, ...found } = argv as { _: unknown[] } & Record<string, unknown>;
  const lists = new Map<string, string[]>();
  const given = Object.entries(found).map(([spelling, value]) => {
    const { key, option, negated } = spellings.get(spelling) ?? refuseOption(spelling, name, options);
    const all = [...(lists.get(key) ?? []), ...[value].flat().map(String)];
    // A list gathers its items from every spelling, as in `--property=a=1 -p b=2`.
    if (option.kind === "list") lists.set(key, all);
    if (option.kind === "flag") return [key, String(!negated)] as const;
    return [key, option.kind === "list" ? all.join(",") : all.at(-1)!] as const;
  });
  if (error)
    throw new Problem("OPTION_INVALID", { message: `${name}: ${error.message}`, hint: `See "${name} --help".` });
  return { given, lists, positional: positional.map(String) };
}

function refuseOption(spelling: string, name: string, options: Options): never {
  const answer = answerToOption(name, spelling);
  if (answer) throw answer;
  const written = `${spelling.length > 1 ? "--" : "-"}${spelling}`;
  const similar =
    spelling.length > 1
      ? didYouMean(
          written,
          Object.keys(options).map((key) => `--${longName(key)}`),
        )
      : undefined;
  const hint = similar ?? `See "${name} --help". Words after "--" are never options.`;
  throw new Problem("OPTION_UNKNOWN", { message: `${name} has no option "${written}".`, hint });
}
