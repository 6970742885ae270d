import { choice, duration, flag, text, Unmet } from "caravanserai";
import { didYouMean, flowClock } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { RouteSite } from "../compile/site.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Route } from "../runtime/route.ts";
import { component, type Endpoint } from "../spi/component.ts";
import { routeInvalid } from "../spi/problems.ts";

const CURRENT = "current";

const options = {
  routeId: text({ doc: "A route of this context, or current." }),
  action: choice(["start", "stop", "suspend", "resume", "restart", "fail", "status", "stats"], {
    doc: "status makes Started, Stopped or Suspended the body. fail stops the route, and logs why. stats is refused.",
  }),
  async: flag({ doc: "Goes on without waiting. A message never waits for the stop of a route that it is in." }),
  restartDelay: duration({ doc: "How long a restart leaves the route stopped.", default: "1s" }),
  loggingLevel: choice(["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"], {
    doc: "The level at which each action is logged.",
    default: "INFO",
  }),
};

type ControlEndpoint = Endpoint<typeof options>;

function check({ path, options: { action, routeId } }: ControlEndpoint): void {
  if (path !== "route")
    throw routeInvalid(
      `controlbus:${path} is not supported.`,
      "Write controlbus:route?routeId=ID&action=stop. A message's text is never run.",
    );
  if (action === undefined || routeId === undefined)
    throw routeInvalid('controlbus:route needs "routeId" and "action".');
  if (action === "stats")
    throw routeInvalid("controlbus: gives no statistics.", "camel:route-info and the metrics have them.");
}

async function act(
  { options: { action, restartDelay, loggingLevel } }: ControlEndpoint,
  route: Route,
  closed: AbortSignal,
): Promise<void> {
  closed.throwIfAborted();
  await route.control(action === "start" || action === "suspend" || action === "resume" ? action : "stop");
  if (action === "restart") {
    await flowClock.sleep(restartDelay, closed);
    await route.control("start");
  }
  if (loggingLevel === "OFF") return;
  const level = loggingLevel.toLowerCase() as Lowercase<typeof loggingLevel>;
  route.log[level]("Route %s is %s, after a %s on the control bus", route.id, route.state.toLowerCase(), action);
}

export const controlbus = component({
  schemes: ["controlbus"],
  summary: "Starts, stops, suspends or resumes a route, or tells its state.",
  syntax: "controlbus:route",
  pathParameters: "command:language",
  keepsPattern: true,
  options,
  staysInMain: () => "it would reach only one worker's copy of the route.",
  prepare(endpoint, site) {
    check(endpoint);
    const { routes, rests = [] } = (site as RouteSite).context;
    const routeId = endpoint.options.routeId!;
    const ids = routes.flatMap(({ id }) => id ?? []);
    // The routes of a REST service, and those without an id, get theirs only later.
    if (
      routeId === CURRENT ||
      ids.includes(routeId) ||
      endpoint.dynamic ||
      rests.length > 0 ||
      /^route\d+$/.test(routeId)
    )
      return;
    throw new Unmet("REFERENCE_MISSING", {
      message: `This context has no route "${routeId}".`,
      hint: didYouMean(routeId, ids),
    });
  },
  produce(endpoint, outer) {
    const site = outer as RouteSite;
    const { routeId, action, async: goesOn } = endpoint.options;
    const closing = new AbortController();
    site.ctx.onStop(() => closing.abort());
    return (exchange) => {
      const x = exchange as RouteExchange;
      const id = routeId === CURRENT ? x.routeId : routeId;
      const route = site.deployment.routes.find(
        (candidate) => candidate.id === id && candidate.contextId === site.contextId,
      );
      if (!route) throw javaError("java.lang.IllegalArgumentException", `This context has no route "${id}".`);
      if (action === "status") {
        if (!goesOn) x.body = route.state;
        return undefined;
      }
      if (action === "fail")
        route.log.error(x.property("CamelExceptionCaught") ?? {}, "Route %s is stopped as failed", route.id);
      // A stop waits for the route's work, of which this message is a part.
      const stops = action === "stop" || action === "restart" || action === "fail";
      const waitsForItself = stops && (x.route === route || x.fromRoute === route);
      if (!goesOn && !waitsForItself) return act(endpoint, route, closing.signal);
      act(endpoint, route, closing.signal).catch((error: unknown) => {
        if (!closing.signal.aborted) route.log.error(error, "Route %s could not %s", route.id, action);
      });
      return undefined;
    };
  },
});
