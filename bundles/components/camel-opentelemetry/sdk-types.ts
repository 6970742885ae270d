// What is used of @opentelemetry/sdk-node, which the project does not install and so has no types of.
import type { Attributes, Context, ContextManager, Link, SpanKind } from "@opentelemetry/api";

export interface Sampler {
  shouldSample(
    parent: Context,
    traceId: string,
    name: string,
    kind: SpanKind,
    attributes: Attributes,
    links: Link[],
  ): { readonly decision: number };
}

export interface IdGenerator {
  generateTraceId(): string;
  generateSpanId(): string;
}

interface Resource {
  merge(other: Resource): Resource;
}

interface SdkSettings {
  readonly sampler: Sampler;
  readonly idGenerator: IdGenerator;
  readonly contextManager: ContextManager;
  readonly resource: Resource;
  readonly resourceDetectors: readonly unknown[] | undefined;
  readonly metricReaders: readonly never[];
  readonly logRecordProcessors: readonly never[];
}

export interface SdkModule {
  readonly NodeSDK: new (settings: SdkSettings) => { start(): void; shutdown(): Promise<void> };
  readonly core: {
    getStringFromEnv(name: string): string | undefined;
    getStringListFromEnv(name: string): string[] | undefined;
    getBooleanFromEnv(name: string): boolean;
    isTracingSuppressed(context: Context): boolean;
    setGlobalErrorHandler(handler: (error: unknown) => void): void;
  };
  readonly resources: {
    readonly envDetector: unknown;
    readonly hostDetector: unknown;
    defaultResource(): Resource;
    resourceFromAttributes(attributes: Attributes): Resource;
  };
  readonly tracing: {
    readonly SamplingDecision: { readonly NOT_RECORD: number };
    readonly AlwaysOnSampler: new () => Sampler;
    readonly AlwaysOffSampler: new () => Sampler;
    readonly TraceIdRatioBasedSampler: new (ratio: number) => Sampler;
    readonly ParentBasedSampler: new (samplers: { readonly root: Sampler }) => Sampler;
  };
}
