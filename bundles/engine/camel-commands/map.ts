import { command, type Command } from "caravanserai";
import type { CamelAdmin, Link, RouteInfo } from "caravanserai/camel-core";
import { contextArgument, selectRoutes } from "./select.ts";

interface MappedRoute extends Pick<RouteInfo, "state" | "outage" | "sources" | "targets"> {
  readonly context: string;
  readonly route: string;
  readonly total: number;
  readonly failed: number;
}

function named({ kind, name, outage }: Link): string {
  return `${kind} ${name}${outage ? " (outage)" : ""}`;
}

function renderRoute({ route, state, total, outage, sources, targets }: MappedRoute): string {
  return [
    `${sources.map(named).join(", ")} -> ${route} [${state}, ${total}]`,
    ...targets.map((target) => `  -> ${named(target)} [${target.total}]`),
    ...(outage ? [`  Paused: ${outage}`] : []),
  ].join("\n");
}

export function mapCommand(admin: CamelAdmin): Command {
  return command({
    name: "camel:map",
    summary: "Shows what each route takes from and sends to, with counts and outages.",
    role: "viewer",
    arguments: { context: contextArgument(admin) },
    run: (names): MappedRoute[] =>
      selectRoutes(admin, names).map(
        ({ contextId: context, id: route, state, outage, statistics, sources, targets }) => {
          return {
            context,
            route,
            state,
            outage,
            total: statistics.total,
            failed: statistics.failed,
            sources,
            targets,
          };
        },
      ),
    render: (routes) => routes.map(renderRoute).join("\n"),
  });
}
