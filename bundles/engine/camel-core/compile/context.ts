import { flag, integer, text, type Place } from "caravanserai";
import type { ContextDefinition, RouteDefinition, Step } from "caravanserai/routes";
import { compileDeclaredType, withContract } from "../contracts/contract.ts";
import { compileErrorHandler } from "../errors/compile.ts";
import { compileIntercepts } from "../patterns/intercept.ts";
import { compileCompletion } from "../patterns/on-completion.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { Route } from "../runtime/route.ts";
import { refused, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { ProducerCache } from "../spi/producers.ts";
import type { StepKind } from "../spi/step.ts";
import type { Build } from "./build.ts";
import { findComponent, unknownScheme } from "./endpoints.ts";
import type { ContextScope } from "./frame.ts";
import { fillDefinition } from "./filling.ts";
import { isSetTo, readSettings } from "./settings.ts";
import { RouteSite } from "./site.ts";
import { compileSource } from "./sources.ts";

const SHARED_OPTIONS = {
  autoStartup: flag({ doc: "Starts with the bundle.", default: true }),
  errorHandlerRef: text({ doc: "The id of an error handler." }),
};
const ROUTE_OPTIONS = {
  ...SHARED_OPTIONS,
  startupOrder: integer({ doc: "Routes with lower numbers start first.", default: 1000 }),
  group: text({ doc: "A name for related routes." }),
};
const JAVA_ONLY = "It tunes Camel's Java engine.";
const SHARED_OMITTED = [
  noEffect("A body can always be read again.", "streamCache streamCaching"),
  noEffect("A stop always lets work in flight finish.", "shutdownRoute shutdownRunningTask"),
  noEffect("Tracing is turned on at run time, with camel:trace.", "trace messageHistory"),
  noEffect("Route policies are Java classes. Use throttle, master: or a schedule on the source.", "routePolicy"),
  noEffect(JAVA_ONLY, "logMask delayer handleFault nodePrefixId"),
];
export const ROUTE = {
  options: ROUTE_OPTIONS,
  omitted: [...SHARED_OMITTED, refused("Give autoStartup a placeholder.", "precondition")],
};
export const CONTEXT = {
  options: SHARED_OPTIONS,
  omitted: [
    ...SHARED_OMITTED,
    noEffect(
      JAVA_ONLY,
      "useMDCLogging",
      "mdcLoggingKeysPattern",
      "useBreadcrumb",
      "allowUseOriginalMessage",
      "managementNamePattern",
      "threadNamePattern",
      "useBlueprintPropertyResolver",
      "runtimeEndpointRegistryEnabled",
      "typeConverterStatisticsEnabled",
      "lazyLoadTypeConverters",
      "loadTypeConverters",
      "typeConverterExists",
      "typeConverterExistsLoggingLevel",
      "logExhaustedMessageBody",
      "useDataType",
      "backlogTrace",
      "tracePattern",
      "debug",
      "depends-on",
      "dependsOn",
      "shutdownEager",
      "registerEndpointIdsFromRoute",
      "startupSummaryLevel",
      "sourceLocationEnabled",
    ),
  ],
};

/** Whether a step is one of the clauses that stand among a route's steps, such as `onException`. */
function isHandler(build: Build, step: Step): boolean {
  return (build.builtIns.get(`step:${step.kind}`) as StepKind | undefined)?.shape?.parent === "route";
}

/** The site of a route's `from`. */
export function routeSite(
  build: Build,
  context: ContextScope,
  id: string,
  definition: RouteDefinition,
  filled = definition,
): RouteSite {
  const from = filled.from.map(({ uri }) => build.engine.watch.mask(uri.trim())).join(", ");
  const route = new Route(build.deployment, { id, contextId: context.id, definition, from, log: build.ctx.logger(id) });
  route.ctx = build.running?.ctx;
  const routeKey = build.uniqueKey(filled.id ?? from.split("?")[0]!);
  return new RouteSite({
    build,
    context,
    route,
    node: route.root,
    at: definition.at,
    routeKey,
    counts: new Map(),
    visited: new Set(),
  });
}

async function compileRoute(
  bare: RouteSite,
  definition: RouteDefinition,
  inherited: { autoStartup: boolean; errorHandlerRef: string | undefined },
): Promise<void> {
  const {
    build,
    route,
    frame: { context },
  } = bare;
  const options = await build.guard(bare.at, () => readSettings(build, definition, ROUTE, "<route>"));
  route.autoStartup = inherited.autoStartup && options?.autoStartup !== false;
  route.startupOrder = options?.startupOrder ?? route.startupOrder;
  const ofKind = (steps: readonly Step[] | undefined, kind: string): Step[] =>
    steps?.filter((step) => step.kind.startsWith(kind) && isHandler(build, step) && !isSetTo(step, "disabled", true)) ??
    [];
  const own = definition.steps;
  const shared = context.definition.handlers;
  const handler = await compileErrorHandler(bare, {
    definition: definition.errorHandler ?? (options?.errorHandlerRef ? undefined : context.definition.errorHandler),
    reference: options?.errorHandlerRef ?? inherited.errorHandlerRef,
    clauses: [ofKind(own, "onException"), ofKind(shared, "onException")],
  });
  const handled = bare.with({ handler });
  const { interceptFrom, ...intercepts } = await compileIntercepts(handled, [
    ...ofKind(shared, "intercept"),
    ...ofKind(own, "intercept"),
  ]);
  const completions: ((x: RouteExchange) => unknown)[] = [];
  for (const step of ofKind(ofKind(own, "onCompletion").length > 0 ? own : shared, "onCompletion")) {
    const completion = await build.guard(step.at ?? bare.at, () => compileCompletion(handled, step));
    if (completion) completions.unshift(shared?.includes(step) ? onlyForSource(route, completion) : completion);
  }
  const input = await compileDeclaredType(handled, "inputType", definition.inputType);
  const steps = await handled.with(intercepts).steps(own.filter((step) => !isHandler(build, step)));
  const flow = withContract(steps, input, await compileDeclaredType(bare, "outputType", definition.outputType));
  route.flow =
    completions.length === 0
      ? flow
      : (x) => {
          if (!x.completing) for (const completion of completions) if (!x.willRun(completion)) x.onFinish(completion);
          return flow(x);
        };
  if (definition.from.length === 0) build.report(routeInvalid("The route has no <from>."), bare.at);
  for (const from of definition.from)
    await build.guard(from.at ?? bare.at, () => compileSource(bare, from, interceptFrom));
}

/** A context's `onCompletion` runs once for an exchange, however many routes that passes through. */
function onlyForSource(route: Route, completion: (x: RouteExchange) => unknown): (x: RouteExchange) => unknown {
  return (x) => (x.fromRoute === route || x.fromRoute?.contextId !== route.contextId ? completion(x) : undefined);
}

async function restRoutes(
  site: RouteSite,
  definition: ContextDefinition,
  at: Place | undefined,
): Promise<readonly RouteDefinition[]> {
  const routes = await site.build.guard(at, async () => {
    const component = await findComponent(site, "rest");
    if (!component?.restRoutes) throw unknownScheme(site, "rest");
    return component.restRoutes(definition, site);
  });
  return routes ?? [];
}

/** Adds a context's routes to the build's deployment. */
export async function compileContext(build: Build, written: ContextDefinition): Promise<void> {
  const definition = fillDefinition(build, written);
  const context: ContextScope = { id: definition.id ?? build.ctx.bundle.name, definition, endpoints: new Set() };
  const options = await build.guard(definition.at, () => readSettings(build, definition, CONTEXT, "<camelContext>"));
  const outsider = routeSite(build, context, context.id, { from: [], steps: [], at: definition.at }).with({
    outsider: true,
  });
  const rests = definition.rests?.length ? await restRoutes(outsider, definition, definition.rests[0]!.at) : [];
  const ids = new Set<string>();
  for (const [index, filled] of [...definition.routes, ...rests].entries()) {
    const id =
      filled.id ??
      build.engine.numberedRouteId(`${build.ctx.bundle.name}/${context.id}/${build.deployment.routes.length}`);
    if (filled.id !== undefined && ids.has(id))
      build.report(routeInvalid(`Two routes have the id "${id}".`), filled.at);
    if (filled.id !== undefined) ids.add(id);
    const site = routeSite(build, context, id, written.routes[index] ?? filled, filled);
    build.deployment.routes.push(site.route);
    await compileRoute(site, filled, {
      autoStartup: options?.autoStartup !== false,
      errorHandlerRef: options?.errorHandlerRef,
    });
  }
  build.deployment.contexts.push({
    id: context.id,
    endpoints: context.endpoints,
    producers: new ProducerCache(outsider),
  });
}
