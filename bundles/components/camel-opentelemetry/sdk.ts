// Starts the SDK, which reads the OTEL_* variables, and offers it to every copy of the API in the process.
import { context, diag, DiagLogLevel, propagation, trace, type DiagLogger } from "@opentelemetry/api";
import type { BundleContext, Logger } from "caravanserai";
import { clock, messageOf } from "caravanserai/internal";
import { AsyncContexts } from "./async-contexts.ts";
import { samplingOf, type Sampling } from "./sampling.ts";
import type { SdkModule } from "./sdk-types.ts";

/** Where all copies of the API find the SDK. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");
/** The newest API whose calls are served: over 1.9 it adds `context.attach`, and logs, which fall back to nothing. */
const NEWEST_API = "1.10.0";
const REPEAT_WARNING_MS = 60_000;

const globals = globalThis as { [REGISTRY]?: { readonly version: string; readonly trace?: unknown } };

export interface RunningSdk {
  /** Absent when the SDK decides by itself, as the user's own does. */
  readonly sampling: Sampling | undefined;
}

/** A collector that is down fails every batch, so the same failure is told once a minute. */
function exportWarner(log: Logger): (error: unknown) => void {
  let last = { cause: "", at: -Infinity };
  return (error) => {
    const cause = messageOf(error);
    const now = clock.monotonic();
    if (cause === last.cause && now - last.at < REPEAT_WARNING_MS) return;
    last = { cause, at: now };
    log.warn("Spans could not be exported, and are dropped: %s", cause);
  };
}

function diagLogger(log: Logger): DiagLogger {
  const writer =
    (level: "error" | "warn" | "info" | "debug" | "trace") =>
    (...parts: unknown[]): void =>
      log[level]("%s", parts.map((part) => messageOf(part)).join(" "));
  return {
    error: writer("error"),
    warn: writer("warn"),
    info: writer("info"),
    debug: writer("debug"),
    verbose: writer("trace"),
  };
}

function unregister(): void {
  for (const api of [trace, propagation, context, diag]) api.disable();
  delete globals[REGISTRY];
}

/** Gives nothing if the variables switch tracing off. */
export async function startSdk(ctx: BundleContext): Promise<RunningSdk | undefined> {
  if (globals[REGISTRY]?.trace) {
    ctx.log.info("An OpenTelemetry SDK is registered in this process already, and gets the spans.");
    return { sampling: undefined };
  }
  const library = await ctx.import<SdkModule>("@opentelemetry/sdk-node");
  const { core, resources } = library;
  const exportsNothing = core.getStringListFromEnv("OTEL_TRACES_EXPORTER")?.[0] === "none";
  if (core.getBooleanFromEnv("OTEL_SDK_DISABLED") || exportsNothing) return undefined;

  const sampling = samplingOf(library);
  const choosesDetectors = core.getStringFromEnv("OTEL_NODE_RESOURCE_DETECTORS") !== undefined;
  const warn = exportWarner(ctx.log);
  ctx.scope.own("OpenTelemetry's globals", unregister);
  core.setGlobalErrorHandler(warn);
  // With OTEL_LOG_LEVEL the SDK sets a logger of its own, which writes to the console.
  if (core.getStringFromEnv("OTEL_LOG_LEVEL") === undefined) diag.setLogger(diagLogger(ctx.log), DiagLogLevel.WARN);
  const sdk = new library.NodeSDK({
    sampler: sampling?.sampler,
    contextManager: new AsyncContexts(core.isTracingSuppressed),
    resource: resources.defaultResource().merge(resources.resourceFromAttributes({ "service.name": "caravanserai" })),
    // The SDK's own choice would add the command line, which may hold secrets.
    resourceDetectors: choosesDetectors ? undefined : [resources.envDetector, resources.hostDetector],
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  ctx.scope.own("OpenTelemetry's SDK", () => sdk.shutdown().catch(warn));
  // A copy of the API ignores a registry older than itself, and the last SDK that runs on Node 20 registers as 1.9.
  globals[REGISTRY] = { ...globals[REGISTRY], version: NEWEST_API };
  return { sampling };
}
