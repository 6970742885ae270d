import { Command, Extender, MetricSource, Workload, type Bound, type BundleContext } from "caravanserai";
import { ParkedSource, RouteReplay } from "caravanserai/delivery";
import { thisWorker } from "caravanserai/internal";
import { Journal } from "caravanserai/journal";
import { acrossWorkers } from "./admin/across-workers.ts";
import { createAdmin } from "./admin/admin.ts";
import { Gateway } from "./admin/gateway.ts";
import { routeMetrics } from "./admin/metrics.ts";
import { createTesting } from "./admin/testing.ts";
import { COMPONENTS } from "./components/index.ts";
import { Engine, EngineService } from "./engine.ts";
import { routesExtender } from "./extender.ts";
import { findCommand } from "./history/command.ts";
import { HistoryKeeper } from "./history/keeper.ts";
import { LANGUAGES } from "./languages/built-in.ts";
import { parkedCopies } from "./sources/parked-copies.ts";
import { offerRateLimits } from "./runtime/rate-limits.ts";
import { PARKED_IN_PLACE, parkedInPlace } from "./sources/parked-in-place.ts";
import { CamelAdmin, CamelTesting } from "./spi/admin.ts";
import { registerComponent } from "./spi/component.ts";
import { Language, registerNamed } from "./spi/extensions.ts";
import { Tracer, tracing } from "./spi/tracing.ts";
import { ParkedHandOvers } from "./state/parked-hand-overs.ts";
import { engineState, RouteStoreService } from "./state/store.ts";
import { joinNeighbours } from "./workers/membership.ts";

export const needs = { journal: Journal } as const;

function workloadOf({ deployments, traffic, handOvers }: Engine): Workload {
  return {
    busy: () =>
      handOvers.busy ||
      [...deployments].some(
        ({ work, routes, busyChecks }) =>
          work.size > 0 || routes.some((route) => route.busy()) || busyChecks.some((check) => check()),
      ),
    failed: () => traffic.failedUnits,
    undelivered: () =>
      [...deployments].flatMap(({ backlogs }) => backlogs).reduce((sum, count) => sum + count(), handOvers.undelivered),
  };
}

export async function start(ctx: BundleContext, { journal }: Bound<typeof needs>): Promise<void> {
  const {
    services,
    container: { log },
  } = ctx;
  const engine = new Engine(journal);
  const { watch } = engine;
  ctx.scope.own("route state", () => engine.store.close());
  ctx.scope.own("sagas", () => engine.sagas.close());
  const history = new HistoryKeeper(ctx);
  await history.start(ctx, engine.journeys);
  engine.journeys.mask = (text) => log.mask(text);
  watch.stepLog = ctx.logger("org.apache.camel.Tracing");
  watch.mask = (text) => log.mask(text);
  watch.stackOf = (error) => (error instanceof Error ? log.stackOf(error) : undefined);
  ctx.onBundleEvent(({ type, bundle }) => {
    if (type === "uninstalled") engine.forget(bundle.id);
  });
  for (const description of COMPONENTS) registerComponent(services, description);
  for (const description of LANGUAGES) registerNamed(services, Language, description);
  const chooseTracer = (gone?: Tracer): void => {
    tracing.tracer = services.references(Tracer).find(({ service }) => service !== gone)?.service;
  };
  services.track(Tracer, { added: () => chooseTracer(), removed: (tracer) => chooseTracer(tracer) });
  services.register(EngineService, engine);
  services.register(RouteStoreService, engine.store);
  const gateway = new Gateway(engine, ctx);
  services.register(Workload, workloadOf(engine));
  services.register(MetricSource, routeMetrics(engine));
  const admin = acrossWorkers(ctx, createAdmin(engine, gateway), engine.mocks);
  services.register(CamelAdmin, admin);
  services.register(Command, findCommand(services, admin, history));
  services.register(CamelTesting, createTesting(engine, gateway));
  const replay = joinNeighbours(ctx, engine);
  services.register(RouteReplay, replay);
  const stored = [
    parkedInPlace(() => engineState(ctx, PARKED_IN_PLACE)),
    parkedCopies(ctx, replay),
    new ParkedHandOvers(engine.store, engine.handOvers, () => ctx.container.bundles.list()),
  ];
  // What is in the journal is listed by the main process.
  for (const source of [...(thisWorker ? [] : stored), engine.groups, engine.stranded])
    services.register(ParkedSource, source);
  services.register(Extender, routesExtender);
  await offerRateLimits(ctx);
}
