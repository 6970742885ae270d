import { command, flag, Problem, text, type Command, type Option, type Options } from "caravanserai";
import { isWildcard } from "caravanserai/messages";
import type { Core } from "../core/core.ts";

/** The names that Karaf's and ServiceMix's connection factories usually have. */
const FACTORY = /^(?:\/?jms\/.+|.*ConnectionFactory|activemq|amq|amq-broker|jms|default|localhost)$/i;
const JNDI_NAME = /^\/?jms\//i;
const OWN_FACTORY = "jms/amq";
const FACTORY_DOC = `As in Karaf, such as ${OWN_FACTORY}. It may be left out, and always stands for the embedded broker.`;
const FACTORY_HINT = `The embedded broker's connection factory is ${OWN_FACTORY}, and may be left out.`;
const LOGIN = {
  username: text({ short: "u", doc: "As in Karaf. Not used: the shell's own login counts." }),
  password: text({ short: "p", secret: true, doc: "The same." }),
} as const;
const VERBOSE = { verbose: flag({ short: "v", doc: "As in Karaf. Properties are always shown." }) } as const;

/** Karaf's `-p` is a password, so here a property has only its long name. */
function karafOptions({ name, options = {} }: Command): Options {
  const own = Object.entries(options).map(([key, option]): [string, Option] => [
    key,
    option.short === "p" ? { ...option, short: undefined } : option,
  ]);
  return { ...Object.fromEntries(own), ...LOGIN, ...(name.endsWith(":browse") && VERBOSE) };
}

/** The same command under a `jms:` name, where a connection factory may come before its arguments. */
function karafForm({ queues }: Core, base: Command, name: string): Command {
  const own = Object.entries(base.arguments ?? {});
  const parameters = ["connectionFactory", ...own.map(([key]) => key)];
  const least = own.filter(([, { required }]) => required).length;

  function argumentsOf(values: Readonly<Record<string, unknown>>, piped: boolean): Record<string, unknown> {
    const words = parameters
      .map((parameter) => values[parameter] as string | undefined)
      .filter((word) => word !== undefined);
    const [first = ""] = words;
    const needed = least + Number("body" in (base.arguments ?? {}) && values.file === undefined && !piped);
    if (words.length > needed ? FACTORY.test(first) : JNDI_NAME.test(first) && !queues.byName.has(first)) words.shift();
    else if (words.length > own.length) {
      const message = `${name} has one argument too many, and "${first}" is no connection factory.`;
      throw new Problem("OPTION_INVALID", { message, hint: `Quote an argument that has spaces. ${FACTORY_HINT}` });
    } else if (parameters.includes("pattern") && words.length > 0 && !isWildcard(first)) {
      throw new Problem("OPTION_INVALID", {
        message: `"${first}" is neither a connection factory nor a pattern such as ${first}.>`,
        hint: FACTORY_HINT,
      });
    }
    return Object.fromEntries(
      own.map(([key, option], index) => {
        if (words[index] === undefined && option.required)
          throw new Problem("OPTION_MISSING", { message: `${name} needs "${key}".`, hint: option.doc });
        return [key, words[index] ?? option.default];
      }),
    );
  }

  const optional = own.map(([key, { doc, complete }]): [string, Option] => [key, text({ doc, complete })]);
  return {
    ...base,
    name,
    aliases: undefined,
    arguments: {
      connectionFactory: text({ doc: FACTORY_DOC, complete: own[0]?.[1].complete }),
      ...Object.fromEntries(optional),
    },
    // Without a factory, each word stands one place early.
    confidential:
      base.confidential &&
      ((values) =>
        base.confidential!({ ...values, body: values.body ?? (values.file ? undefined : values.destination) })),
    options: karafOptions(base),
    run({ connectionFactory, username, password, ...values }, call) {
      if (base.options?.property && password !== undefined && username === undefined) {
        throw new Problem("OPTION_INVALID", {
          message: `In ${name}, -p is Karaf's password, and goes with -u.`,
          hint: "For a property, write --property name=value.",
        });
      }
      return base.run({ ...values, ...argumentsOf({ connectionFactory, ...values }, call.input !== undefined) }, call);
    },
  };
}

/** Makes each `jms:` alias a command of its own. */
export function withKarafForms(core: Core, commands: readonly Command[]): Command[] {
  const isKaraf = (alias: string): boolean => alias.startsWith("jms:");
  const forms = commands.flatMap(({ aliases = [], ...base }) => [
    { ...base, aliases: aliases.filter((alias) => !isKaraf(alias)) },
    ...aliases.filter(isKaraf).map((alias) => karafForm(core, base, alias)),
  ]);
  const factories = command({
    name: "jms:connectionfactories",
    role: "viewer",
    summary: "Lists the connection factory that the jms: commands use.",
    run: () => [{ name: OWN_FACTORY, broker: "embedded" }],
  });
  return [...forms, factories];
}
