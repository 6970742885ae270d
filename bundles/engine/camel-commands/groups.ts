import { command, flag, list, Problem, text, type Command } from "caravanserai";
import type { CamelAdmin, GroupInfo } from "caravanserai/camel-core";
import { contextArgument, routeArgument, selectRoutes } from "./select.ts";

const ACTIONS = [
  ["replay", "Sends parked groups through their steps again, or completes open ones now.", "Sent"],
  ["purge", "Drops parked or open groups, with their messages.", "Dropped"],
] as const;

function groupsOf(admin: CamelAdmin, names: { readonly route?: string; readonly context?: string }): GroupInfo[] {
  const routes = selectRoutes(admin, names);
  return admin
    .groups()
    .filter((group) => routes.some(({ contextId, id }) => contextId === group.contextId && id === group.routeId));
}

function refuse(message: string): never {
  throw new Problem("GROUP_UNKNOWN", { message, hint: "camel:group-list shows the groups and their states." });
}

function chosen(groups: readonly GroupInfo[], ids: readonly string[], all: boolean): GroupInfo[] {
  if (ids.length === 0 && !all) refuse("Name the groups, or give --all.");
  const waiting = groups.filter(({ state }) => state !== "complete");
  const known = new Set(waiting.map(({ id }) => id));
  const named = new Set(ids);
  const unknown = ids.find((id) => !known.has(id));
  if (unknown !== undefined) refuse(`No parked or open group has the id "${unknown}".`);
  return waiting.filter(({ id, state }) => named.has(id) || (all && state === "parked"));
}

export function groupCommands(admin: CamelAdmin): Command[] {
  return [
    command({
      name: "camel:group-list",
      summary:
        "Lists the groups that aggregate steps hold: open, complete, or parked because their steps kept failing.",
      role: "viewer",
      arguments: { route: routeArgument(admin), context: contextArgument(admin) },
      options: { parked: flag({ doc: "Only the parked ones.", short: "p" }) },
      run: ({ parked, ...names }) =>
        groupsOf(admin, names)
          .filter(({ state }) => !parked || state === "parked")
          .map((group) => {
            const { id, routeId: route, stepId: step, key, size, state, tries, error = "" } = group;
            return { id, route, step, key, size, state, tries, error };
          }),
    }),
    ...ACTIONS.map(([action, summary, done]) =>
      command({
        name: `camel:group-${action}`,
        summary,
        role: "operator",
        arguments: { groups: list({ doc: "Ids, as camel:group-list shows them." }) },
        options: {
          all: flag({ doc: "Every parked group.", short: "a" }),
          route: text({ ...routeArgument(admin), doc: "Only the groups of this route.", short: "r" }),
        },
        async run({ groups: ids, all, route }) {
          const groups = chosen(groupsOf(admin, { route }), ids, all);
          // Purges share a flush; replays keep their order.
          if (action === "purge") await Promise.all(groups.map(({ id }) => admin.resolveGroup(action, id)));
          else for (const { id } of groups) await admin.resolveGroup(action, id);
          await admin.refresh("groups");
          const errors = new Map(admin.groups().map(({ id, error }) => [id, error]));
          return groups.map(({ id, key, size }) => ({ id, key, size, error: errors.get(id) }));
        },
        render: (groups) =>
          groups
            .map(({ id, key, size, error }) => {
              return `${done} group ${id} (key ${key}, size ${size})${error === undefined ? "" : `, which failed and will be tried again: ${error}`}`;
            })
            .join("\n") || "No group is parked.",
      }),
    ),
  ];
}
