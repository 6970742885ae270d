import { Problem, text, type Command, type Option } from "caravanserai";

/** The names that Karaf's and ServiceMix's connection factories usually have. */
const FACTORY = /^(?:\/?jms\/.+|.*ConnectionFactory|activemq|amq|amq-broker|jms|default|localhost)$/i;
const FACTORY_DOC = "As in Karaf, such as jms/amq. It may be left out, and always stands for the embedded broker.";

/** The same command under a `jms:` name, where a connection factory may come before its arguments. */
function karafForm(base: Command, name: string): Command {
  const own = Object.entries(base.arguments ?? {});
  const slots = ["connectionFactory", ...own.map(([key]) => key)];
  const least = own.filter(([, { required }]) => required).length;

  function argumentsOf(values: Readonly<Record<string, unknown>>, piped: boolean): Record<string, unknown> {
    const words = slots.map((slot) => values[slot] as string | undefined).filter((word) => word !== undefined);
    const needed = least + Number("body" in (base.arguments ?? {}) && values.file === undefined && !piped);
    if (words.length > needed && FACTORY.test(words[0]!)) words.shift();
    if (words.length > own.length) {
      const hint = "Quote an argument that has spaces. A connection factory is named like jms/amq, or left out.";
      throw new Problem("OPTION_INVALID", { message: `${name} has one argument too many, and "${words[0]}" is no connection factory.`, hint });
    }
    return Object.fromEntries(own.map(([key, option], index) => {
      if (words[index] === undefined && option.required) throw new Problem("OPTION_MISSING", { message: `${name} needs "${key}".`, hint: option.doc });
      return [key, words[index] ?? option.default];
    }));
  }

  const optional = own.map(([key, { doc, complete }]): [string, Option] => [key, text({ doc, complete })]);
  return {
    ...base,
    name,
    aliases: undefined,
    arguments: { connectionFactory: text({ doc: FACTORY_DOC, complete: own[0]?.[1].complete }), ...Object.fromEntries(optional) },
    // Without a factory, each word stands one slot early.
    confidential: base.confidential && ((values) => base.confidential!({ ...values, body: values.body ?? (values.file ? undefined : values.destination) })),
    run({ connectionFactory, ...values }, call) {
      return base.run({ ...values, ...argumentsOf({ connectionFactory, ...values }, call.input !== undefined) }, call);
    },
  };
}

/** Makes each `jms:` alias a command of its own. */
export function withKarafForms(command: Command): Command[] {
  const aliases = command.aliases ?? [];
  const isKaraf = (alias: string): boolean => alias.startsWith("jms:");
  return [{ ...command, aliases: aliases.filter((alias) => !isKaraf(alias)) }, ...aliases.filter(isKaraf).map((alias) => karafForm(command, alias))];
}
