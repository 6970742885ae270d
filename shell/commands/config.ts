import { randomUUID } from "node:crypto";
import {
  command,
  flag,
  list,
  Problem,
  text,
  type Command,
  type ConfigInfo,
  type Container,
  type Invocation,
} from "../../core/api/index.ts";
import { didYouMean, explain, isSecretKey, wildcardSource } from "../../core/internal/index.ts";
import { describeOptions } from "../session/help.ts";
import { table, underlined } from "../session/views.ts";
import { matcher } from "./patterns.ts";

type Changes = Record<string, string | undefined>;
type Description = NonNullable<Awaited<ReturnType<Container["config"]["describe"]>>>;

/** An open `config:edit`: the changes stay in the session until `config:update`. */
interface Edit {
  readonly pid: string;
  readonly changes: Changes;
}

const EDIT = "config:edit";

function openEdit(call: Invocation): Edit {
  const edit = call.session.get(EDIT) as Edit | undefined;
  if (edit) return edit;
  throw new Problem("CONFIG_NOT_SELECTED", {
    message: "No configuration is being edited.",
    hint: 'Run "config:edit PID" first, or give -p PID.',
  });
}

function propertyLines(properties: Changes): string[] {
  return Object.entries(properties).map(([key, value]) => `   ${key} = ${value}`);
}

/** A PID, or Karaf's usual filter on `service.pid` or `service.factoryPid`, either with `*` for any text. */
function selector(query: string): (info: ConfigInfo) => boolean {
  const [, key = "pid", pattern = query] = /^\(service\.(pid|factoryPid)=([^()]*)\)$/i.exec(query) ?? [];
  if (pattern.startsWith("("))
    throw new Problem("OPTION_INVALID", {
      message: `config:list takes a PID, (service.pid=…) or (service.factoryPid=…), not "${query}".`,
    });
  const match = matcher(wildcardSource(pattern));
  return (info) => match((key.toLowerCase() === "pid" ? info.pid : info.factoryPid) ?? "\n") !== null;
}

export function configCommands(container: Container): Command[] {
  const { config } = container;
  const pids = (): string[] => [...config.list(), ...config.descriptions()].map(({ pid }) => pid);
  const keys = (): string[] => [
    ...config.list().flatMap(({ properties }) => Object.keys(properties)),
    ...config.descriptions().flatMap(({ options }) => Object.keys(options)),
  ];
  const pid = text({ doc: "The configuration: etc/PID.cfg.", required: true, complete: pids });
  const key = text({ doc: "The key.", required: true, complete: keys });
  const value = text({ doc: "The value. Put single quotes around a placeholder.", required: true });
  const direct = {
    pid: text({ doc: "Acts on this configuration at once, with no edit open.", short: "p", complete: pids }),
  };
  const find = (wanted: string): ConfigInfo | undefined => config.list().find((info) => info.pid === wanted);
  const existing = (wanted: string): ConfigInfo => {
    const info = find(wanted);
    if (info) return info;
    throw new Problem("CONFIG_NOT_SELECTED", {
      message: `There is no configuration "${wanted}".`,
      hint: didYouMean(
        wanted,
        config.list().map((one) => one.pid),
      ),
    });
  };
  const described = async (wanted: string): Promise<Description> => {
    // A factory is also asked for by its own PID.
    const description = (await config.describe(wanted)) ?? (await config.describe(`${wanted}-`));
    if (description) return description;
    throw new Problem("CONFIG_NOT_SELECTED", {
      message: `No running bundle and no shipped feature describes "${wanted}".`,
    });
  };
  const change = async (target: string | undefined, call: Invocation, changes: Changes): Promise<void> => {
    if (target === undefined) Object.assign(openEdit(call).changes, changes);
    else await config.set(target, changes, { author: call.caller.name });
  };
  const visible = (target: string | undefined, call: Invocation): Changes => {
    if (target !== undefined) return existing(target).properties;
    const edit = openEdit(call);
    return Object.fromEntries(
      Object.entries({ ...find(edit.pid)?.properties, ...edit.changes }).filter(([, written]) => written !== undefined),
    );
  };
  return [
    command({
      name: "config:list",
      summary: "Lists configurations, with secrets masked.",
      role: "viewer",
      arguments: {
        query: text({ doc: "A PID or (service.pid=PID); * stands for any text.", default: "*", complete: pids }),
      },
      options: { short: flag({ doc: "Only the PIDs.", short: "s" }) },
      run: ({ query }) => config.list().filter(selector(query)),
      render: (found, { short }) =>
        found
          .flatMap((info) =>
            short
              ? [info.pid]
              : [
                  "-".repeat(64),
                  `Pid:            ${info.pid}`,
                  ...(info.factoryPid ? [`FactoryPid:     ${info.factoryPid}`] : []),
                  `File:           ${info.file}`,
                  ...(info.problem ? [`Not in force:   ${explain(info.problem)}`] : []),
                  ...info.warnings.map((warning) => `Warning:        ${warning}`),
                  "Properties:",
                  ...propertyLines(info.properties),
                ],
          )
          .join("\n"),
    }),
    command({
      name: "config:edit",
      summary: "Opens a configuration, or a new one, for several changes that config:update applies together.",
      arguments: { pid },
      options: {
        force: flag({ doc: "Drops an edit that is still open.", short: "f" }),
        alias: text({ doc: "Edits this instance of the factory PID: etc/PID-ALIAS.cfg." }),
        factory: flag({
          doc: "Makes a new instance of this factory PID, with a random name unless --alias gives one.",
        }),
      },
      run(values, call) {
        const open = call.session.get(EDIT) as Edit | undefined;
        if (open && !values.force)
          throw new Problem("CONFIG_NOT_SELECTED", {
            message: `${open.pid} is still being edited.`,
            hint: 'Run "config:update" or "config:cancel", or give --force.',
          });
        const instance = values.alias ?? (values.factory ? randomUUID() : undefined);
        call.session.set(EDIT, {
          pid: instance === undefined ? values.pid : `${values.pid}-${instance}`,
          changes: {},
        } satisfies Edit);
      },
    }),
    command({
      name: "config:update",
      summary: "Applies the open edit. If it is refused, the file stays as it was and the edit stays open.",
      async run(_values, call) {
        const edit = openEdit(call);
        await config.set(edit.pid, edit.changes, { author: call.caller.name });
        call.session.delete(EDIT);
      },
    }),
    command({
      name: "config:cancel",
      summary: "Drops the open edit.",
      run: (_values, call) => {
        call.session.delete(EDIT);
      },
    }),
    command({
      name: "config:property-set",
      aliases: ["config:propset"],
      summary: "Sets a key. Only its line in the file changes.",
      arguments: { key, value },
      options: direct,
      run: (values, call) => change(values.pid, call, { [values.key]: values.value }),
    }),
    command({
      name: "config:set",
      summary: "Sets and removes several keys as one change. If it is refused, the file stays as it was.",
      arguments: { pid, entries: list({ doc: "Keys and values in turn: KEY VALUE KEY VALUE.", complete: keys }) },
      options: { remove: list({ doc: "Keys to remove.", short: "r", complete: keys }) },
      run({ pid: target, entries, remove }, { caller }) {
        if (entries.length % 2 === 1)
          throw new Problem("OPTION_MISSING", {
            message: "Each key needs a value after it.",
            hint: "Write config:set PID KEY VALUE KEY VALUE.",
          });
        const pairs = entries.flatMap((word, index) => (index % 2 === 0 ? [[word, entries[index + 1]]] : []));
        return config.set(
          target,
          Object.fromEntries([...remove.map((word) => [word, undefined]), ...pairs]) as Changes,
          { author: caller.name },
        );
      },
    }),
    command({
      name: "config:property-append",
      aliases: ["config:propappend"],
      summary: "Adds text to the end of a key's value.",
      arguments: { key, value },
      options: direct,
      run(values, call) {
        const edit = values.pid === undefined ? openEdit(call) : { pid: values.pid, changes: {} as Changes };
        const before = Object.hasOwn(edit.changes, values.key)
          ? edit.changes[values.key]
          : config.written(edit.pid, values.key);
        return change(values.pid, call, { [values.key]: (before ?? "") + values.value });
      },
    }),
    command({
      name: "config:property-delete",
      aliases: ["config:propdel"],
      summary: "Removes a key.",
      arguments: { key },
      options: direct,
      run: (values, call) => change(values.pid && existing(values.pid).pid, call, { [values.key]: undefined }),
    }),
    command({
      name: "config:property-list",
      aliases: ["config:proplist"],
      summary: "Lists the keys and values of a configuration.",
      role: "viewer",
      options: direct,
      run: (values, call) => visible(values.pid, call),
      render: (properties) => propertyLines(properties).join("\n"),
    }),
    command({
      name: "config:property-get",
      summary: "Prints one value, as it is written.",
      role: "viewer",
      arguments: { key },
      options: direct,
      run(values, call) {
        const properties = visible(values.pid, call);
        if (Object.hasOwn(properties, values.key)) return properties[values.key];
        throw new Problem("CONFIG_NOT_SELECTED", {
          message: `The key "${values.key}" is not set.`,
          hint: didYouMean(values.key, Object.keys(properties)),
        });
      },
    }),
    command({
      name: "config:delete",
      summary: "Deletes a configuration and its file.",
      arguments: { pid },
      run: (values, { caller }) => config.delete(existing(values.pid).pid, { author: caller.name }),
    }),
    command({
      name: "config:exists",
      summary: "Prints whether a configuration exists.",
      role: "viewer",
      arguments: { pid },
      run: (values) => find(values.pid) !== undefined,
    }),
    command({
      name: "config:meta",
      summary: "Describes the keys that running bundles read, or those of one configuration, installed or not.",
      role: "viewer",
      arguments: { pid: text({ doc: "Only this configuration.", complete: pids }) },
      async run(values) {
        const found = values.pid === undefined ? config.descriptions() : [await described(values.pid)];
        return found.map((one: Description) => ({
          pid: one.pid,
          summary: one.summary,
          factory: one.factory,
          feature: one.feature,
          cautions: one.cautions,
          keys: describeOptions(one.options, String).map((help) => ({
            ...help,
            aliases: one.options[help.name]!.aliases,
          })),
        }));
      },
      render: (found) =>
        found
          .map((one) =>
            [
              underlined(`etc/${one.pid}${one.factory ? "-NAME" : ""}.cfg`),
              one.feature ? `${one.summary} It is read by the feature ${one.feature}.` : one.summary,
              table(one.keys, ["name", "kind", "default", "doc"]),
            ].join("\n"),
          )
          .join("\n\n"),
    }),
    command({
      name: "config:available",
      summary: "Lists the configurations of the shipped features, installed or not.",
      role: "viewer",
      run: () => config.shipped(),
    }),
    command({
      name: "config:is-secret",
      summary: "Prints whether a key's name alone makes its value a secret, which listings mask.",
      role: "viewer",
      arguments: { key },
      run: (values) => isSecretKey(values.key),
    }),
  ];
}
