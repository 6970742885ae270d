import { Extender, MetricSource, Workload, type Bound, type BundleContext } from "caravanserai";
import { Journal } from "caravanserai/journal";
import { createAdmin } from "./admin/admin.ts";
import { Gateway } from "./admin/gateway.ts";
import { routeMetrics } from "./admin/metrics.ts";
import { COMPONENTS } from "./components/index.ts";
import { forgetMocks, mockNamed, replaceEndpoint } from "./components/mock.ts";
import { forgetQueues } from "./components/seda-queue.ts";
import { routesExtender } from "./extender.ts";
import { LANGUAGES } from "./languages/built-in.ts";
import { tally } from "./runtime/admission.ts";
import { deployments } from "./runtime/deployment.ts";
import { forgetVariables } from "./runtime/variables.ts";
import { watch } from "./runtime/watch.ts";
import { CamelAdmin, CamelTesting } from "./spi/admin.ts";
import { registerComponent } from "./spi/component.ts";
import { Language, registerNamed } from "./spi/extensions.ts";
import { handedOver } from "./state/groups.ts";
import { useJournal } from "./state/store.ts";

export const needs = { journal: Journal } as const;

const workload: Workload = {
  busy: () =>
    [...deployments].some(
      ({ work, routes, busyChecks }) =>
        work.size > 0 || routes.some((route) => route.busy()) || busyChecks.some((check) => check()),
    ),
  failed: () => tally.failedUnits,
  undelivered: () => [...deployments].flatMap(({ backlogs }) => backlogs).reduce((sum, count) => sum + count(), 0),
};

export function start(ctx: BundleContext, { journal }: Bound<typeof needs>): void {
  const {
    services,
    container: { log },
  } = ctx;
  ctx.scope.own("route state", useJournal(journal));
  watch.stepLog = ctx.logger("org.apache.camel.Tracing");
  watch.mask = (text) => log.mask(text);
  watch.stackOf = (error) => (error instanceof Error ? log.stackOf(error) : undefined);
  ctx.onBundleEvent(({ type, bundle }) => {
    if (type === "uninstalled")
      for (const forget of [forgetQueues, forgetVariables, handedOver.forget]) forget(bundle.id);
  });
  for (const description of COMPONENTS) registerComponent(services, description);
  for (const description of LANGUAGES) registerNamed(services, Language, description);
  const gateway = new Gateway(ctx);
  services.register(Workload, workload);
  services.register(MetricSource, routeMetrics);
  services.register(CamelAdmin, createAdmin(gateway));
  services.register(CamelTesting, {
    request: (uri, request = {}) => gateway.send(uri, request),
    mock: mockNamed,
    replaceEndpoint,
    forget: forgetMocks,
  });
  services.register(Extender, routesExtender);
}
