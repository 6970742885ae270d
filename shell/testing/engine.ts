// What the test kit asks of the route engine, which it knows only as a service.
import { serviceKey, type Place, type ServiceKey } from "../../core/api/index.ts";
import type { Activity } from "./clock.ts";

export interface TestMessage {
  readonly body: unknown;
  readonly headers: Record<string, unknown>;
}

export interface TestRequest {
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, unknown>>;
  readonly properties?: Readonly<Record<string, unknown>>;
}

export interface MockEndpoint {
  readonly received: TestMessage[];
  respond?: ((message: TestMessage) => Promise<Partial<TestMessage>> | undefined) | undefined;
}

export interface CountedStep {
  readonly id: string;
  readonly label: string;
  readonly at: Place | undefined;
  readonly total: number;
  readonly steps: readonly CountedStep[];
}

export interface RouteTesting {
  request(uri: string, message?: TestRequest): Promise<TestMessage>;
  mock(name: string): MockEndpoint;
  replaceEndpoint(uriPattern: string, mockName: string): void;
  forget(bundleId: number): void;
  activity(): Activity;
  steps(
    bundleId?: number,
  ): { readonly bundle: string; readonly routeId: string; readonly steps: readonly CountedStep[] }[];
  lastFailure(): string | undefined;
}

export const RouteTesting: ServiceKey<RouteTesting> = serviceKey("camel.Testing");
