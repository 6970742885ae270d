// Distributed tracing, on OpenTelemetry's API and SDK. Both are bundles that the feature fetches.
import { context } from "@opentelemetry/api";
import type { BundleContext } from "caravanserai";
import { Tracer } from "caravanserai/camel-core";
import { startSdk } from "./sdk.ts";
import { Spans } from "./spans.ts";
import { logFieldsOf } from "./trace.ts";
import { OpenTelemetryTracer } from "./tracer.ts";

export async function start(ctx: BundleContext): Promise<void> {
  const { log } = ctx.container;
  const sdk = await startSdk(ctx);
  if (!sdk) {
    ctx.setCondition("tracing", "OTEL_SDK_DISABLED or OTEL_TRACES_EXPORTER has switched it off.", "note");
    return;
  }
  const spans = new Spans(ctx.bundle.version, sdk.sampling);
  ctx.scope.own(
    "trace ids in the log",
    log.addFields(() => logFieldsOf(context.active())),
  );
  ctx.services.register(Tracer, new OpenTelemetryTracer(spans, (text) => log.mask(text)));
}
