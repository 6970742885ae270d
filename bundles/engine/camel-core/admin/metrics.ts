import { metricsOf, type MetricSource } from "caravanserai";
import type { Engine } from "../engine.ts";
import type { Route } from "../runtime/route.ts";

function labelsOf({ deployment, contextId, id }: Route): Record<string, string> {
  return { bundle: deployment.bundle.name, context: contextId, route: id };
}

export function routeMetrics({ traffic, deployments }: Engine): MetricSource {
  const routes = (): Route[] => [...deployments].flatMap((deployment) => deployment.routes);
  return {
    collect: () => [
      ...metricsOf([traffic], () => undefined, {
        serai_exchanges_total: [
          "Exchanges that have ended, each counted once however many routes it passed.",
          ({ ended }) => ended,
        ],
        serai_exchanges_failed_total: ["Those of them that failed.", ({ failed }) => failed],
        serai_exchange_seconds_total: ["The time that they took.", ({ milliseconds }) => milliseconds / 1000],
      }),
      ...metricsOf(routes(), labelsOf, {
        serai_route_running: [
          "1 while the route is started and no outage pauses it.",
          ({ state, outage, sourceOutage }) => Number(state === "Started" && (outage ?? sourceOutage) === undefined),
        ],
      }).map((metric) => ({ ...metric, merge: "least" as const })),
      ...metricsOf(routes(), labelsOf, {
        serai_route_exchanges_total: [
          "Exchanges that have left the route.",
          ({ completed, root }) => completed + root.failed,
        ],
        serai_route_failed_total: ["Those of them that failed.", ({ root }) => root.failed],
        serai_route_handled_total: ["Failures that an error handler dealt with.", ({ handled }) => handled],
        serai_route_redeliveries_total: ["Steps that were tried again.", ({ redeliveries }) => redeliveries],
        serai_route_seconds_total: [
          "The time that exchanges spent in the route.",
          ({ milliseconds }) => milliseconds / 1000,
        ],
        serai_route_inflight: ["Exchanges in the route now.", ({ inflight }) => inflight],
      }),
    ],
  };
}
