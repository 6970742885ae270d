// What is used of @opentelemetry/sdk-node, which the project does not install and so has no types of.
import type { Attributes, Context, ContextManager } from "@opentelemetry/api";

export interface Sampler {
  shouldSample(...span: unknown[]): unknown;
}

interface Resource {
  merge(other: Resource): Resource;
}

interface SdkSettings {
  readonly sampler: Sampler | undefined;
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
    readonly AlwaysOnSampler: new () => Sampler;
    readonly TraceIdRatioBasedSampler: new (ratio: number) => Sampler;
    readonly ParentBasedSampler: new (samplers: { readonly root: Sampler }) => Sampler;
  };
}
