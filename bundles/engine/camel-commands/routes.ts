import { command, duration, Problem, text, type BundleContext, type Command } from "caravanserai";
import { clock, formatPlace } from "caravanserai/internal";
import type { CamelAdmin, RouteInfo, StepInfo } from "caravanserai/camel-core";
import { ACTIONS, contextArgument, routeArgument, selectNamed, selectorOf, selectRoutes } from "./select.ts";
import { counts, statisticsLines, stepLines, uptime } from "./views.ts";

type Described = RouteInfo & { readonly steps: readonly StepInfo[] };

function renderRoutes(routes: readonly Described[]): string {
  return routes
    .map(({ id, contextId, description, from, at, state, outage, startedAt, statistics, steps }) =>
      [
        `Route ${id} of ${contextId}`,
        ...(description ? [description] : []),
        `From: ${from}`,
        ...(at ? [`Defined: ${formatPlace(at)}`] : []),
        `Status: ${state}`,
        ...(outage ? [`Paused: ${outage}`] : []),
        `Uptime: ${uptime(startedAt)}`,
        ...statisticsLines(statistics),
        ...stepLines(steps),
      ].join("\n  "),
    )
    .join("\n\n");
}

export function routeCommands(admin: CamelAdmin, ctx: BundleContext): Command[] {
  const named = { route: text({ ...routeArgument(admin), required: true }), context: contextArgument(admin) };
  const describe = (routes: readonly RouteInfo[]): Described[] =>
    routes.map((route) => ({ ...route, steps: admin.detail(selectorOf(route))?.steps ?? [] }));
  return [
    command({
      name: "camel:route-list",
      aliases: ["camel:list-routes"],
      summary: "Lists the routes with their state and counts.",
      role: "viewer",
      arguments: { context: contextArgument(admin) },
      run: ({ context }) =>
        selectRoutes(admin, { context }).map(({ contextId, id, state, outage, statistics, startedAt, from }) => {
          return {
            context: contextId,
            route: id,
            status: state,
            ...counts(statistics),
            uptime: uptime(startedAt),
            from,
            ...(outage && { paused: outage }),
          };
        }),
    }),
    command({
      name: "camel:route-info",
      aliases: ["camel:info-route"],
      summary: "Shows a route's state and statistics, step by step.",
      role: "viewer",
      arguments: named,
      run: (names) => describe(selectRoutes(admin, names)),
      render: renderRoutes,
    }),
    command({
      name: "camel:route-profile",
      summary: "Times a route's steps for a while, then shows its statistics.",
      role: "viewer",
      arguments: named,
      options: {
        for: duration({
          doc: "How long to measure. After Ctrl-C, camel:route-info has the times so far.",
          default: "5s",
        }),
      },
      async run(values, call) {
        selectRoutes(admin, values);
        const stopTiming = admin.time();
        try {
          await clock.sleep(values.for, AbortSignal.any([call.signal, ctx.signal])).catch(() => undefined);
          await admin.refresh("steps");
          return describe(selectRoutes(admin, values));
        } finally {
          stopTiming();
        }
      },
      render: renderRoutes,
    }),
    command({
      name: "camel:route-show",
      aliases: ["camel:show-route"],
      summary: "Shows a route as Camel XML, however it was written.",
      role: "operator",
      arguments: named,
      async run(names) {
        const { routeXml } = await import("./route-xml.ts");
        return selectRoutes(admin, names).map((route) => {
          const definition = { ...admin.detail(selectorOf(route))!.definition, id: route.id };
          return { context: route.contextId, route: route.id, xml: routeXml(definition, ctx.container.log.mask) };
        });
      },
      render: (routes) => routes.map(({ xml }) => xml).join("\n\n"),
    }),
    ...ACTIONS.map((action) =>
      command({
        name: `camel:route-${action[0]}`,
        aliases: [`camel:${action[0]}-route`],
        summary: `${action[1]} a route. That lasts until its bundle is redeployed, or the container is restarted.`,
        role: "operator",
        arguments: named,
        async run(names) {
          const routes = selectNamed(admin, names);
          const needsStarted = action[0] === "suspend" || action[0] === "resume";
          if (needsStarted && routes.every(({ state }) => state === "Stopped")) {
            const message = `Nothing was done: the route "${names.route}" is stopped.`;
            throw new Problem("COMMAND_FAILED", { message, hint: "camel:route-start starts it." });
          }
          for (const route of routes) await admin.control(action[0], selectorOf(route));
        },
      }),
    ),
    command({
      name: "camel:route-reset-stats",
      aliases: ["camel:reset-stats"],
      summary: "Sets the statistics of a route, a context or all routes to zero.",
      role: "operator",
      arguments: { route: routeArgument(admin), context: contextArgument(admin) },
      run({ route, context }) {
        // In Camel the one argument is a context.
        const isContext =
          context === undefined &&
          admin.contexts().some(({ id }) => id === route) &&
          admin.routes({ routeId: route }).length === 0;
        for (const selected of selectRoutes(admin, isContext ? { context: route } : { route, context }))
          admin.resetStatistics(selectorOf(selected));
      },
    }),
  ];
}
