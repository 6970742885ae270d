import { command, flag, text, type Command } from "caravanserai";
import type { CamelAdmin } from "caravanserai/camel-core";
import { ACTIONS, contextArgument, selectContexts } from "./select.ts";
import { counts, statisticsLines, uptime } from "./views.ts";

export function contextCommands(admin: CamelAdmin): Command[] {
  const named = {
    context: text({ ...contextArgument(admin), doc: "The context's id; * stands for any text.", required: true }),
  };
  return [
    command({
      name: "camel:context-list",
      aliases: ["camel:list-contexts"],
      summary: "Lists the Camel contexts: one for each camelContext, and one for a bundle's other routes.",
      role: "viewer",
      options: { verbose: flag({ doc: "Adds each one's bundle, and its number of routes.", short: "v" }) },
      run: ({ verbose }) =>
        admin.contexts().map(({ id, bundleId, state, statistics, startedAt }) => ({
          context: id,
          status: state,
          ...counts(statistics),
          uptime: uptime(startedAt),
          ...(verbose && { bundleId, routes: admin.routes({ contextId: id }).length }),
        })),
    }),
    command({
      name: "camel:context-info",
      aliases: ["camel:info-context"],
      summary: "Shows a context's state, statistics and routes.",
      role: "viewer",
      arguments: named,
      run: ({ context }) =>
        selectContexts(admin, context).map((info) => ({
          ...info,
          routeIds: admin.routes({ contextId: info.id }).map(({ id }) => id),
        })),
      render: (contexts) =>
        contexts
          .map(({ id, bundleId, state, startedAt, statistics, routeIds }) => {
            const facts = [
              `Bundle: ${bundleId}`,
              `Status: ${state}`,
              `Uptime: ${uptime(startedAt)}`,
              ...statisticsLines(statistics),
              `Routes: ${routeIds.join(", ")}`,
            ];
            return [`Context ${id}`, ...facts].join("\n  ");
          })
          .join("\n\n"),
    }),
    ...ACTIONS.map((action) =>
      command({
        name: `camel:context-${action[0]}`,
        aliases: [`camel:${action[0]}-context`],
        summary: `${action[1]} every route of a context.`,
        role: "operator",
        arguments: named,
        async run({ context }) {
          for (const { id } of selectContexts(admin, context)) await admin.control(action[0], { contextId: id });
        },
      }),
    ),
    command({
      name: "camel:endpoint-list",
      aliases: ["camel:list-endpoints"],
      summary: "Lists the endpoints that routes use.",
      role: "viewer",
      arguments: { context: contextArgument(admin) },
      run: ({ context }) =>
        selectContexts(admin, context).flatMap(({ id, state, endpoints }) =>
          endpoints.map((uri) => ({ context: id, uri, status: state })),
        ),
    }),
  ];
}
