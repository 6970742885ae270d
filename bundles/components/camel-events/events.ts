// What happens in the container, put into words for whoever must act on it.
import { serviceKey, type BundleContext, type Scope } from "caravanserai";
import { clock, explain, formatPlace } from "caravanserai/internal";
import type { CamelAdmin, RouteEvent } from "caravanserai/camel-core";

export const EVENT_TYPES = [
  "dead-letter",
  "exchange-failed",
  "route-paused",
  "route-resumed",
  "bundle-failed",
] as const;

export interface ContainerEvent {
  readonly type: (typeof EVENT_TYPES)[number];
  /** The route, destination, bundle or file. */
  readonly subject: string;
  readonly summary: string;
  readonly cause: string;
  readonly details?: readonly string[];
  /** The route that it happened in, as `context/route`. */
  readonly route?: string;
}

interface DeadLetterSource {
  onDeadLetter(
    listener: (
      letter: { source: string; fate: string; cause: string },
      message: { id: string; properties: ReadonlyMap<string, unknown> },
    ) => void,
  ): () => void;
}

/** The failure of a message with this header makes no event, or an alert that cannot be sent would breed more. */
const MARK = "SeraiEventType";

/** By name, so that the broker need not be installed. */
const Broker = serviceKey<DeadLetterSource>("serai.Broker");
/** A refused update changes no bundle's state, so no bundle event tells of it. */
const LOOK_EVERY_MS = 1000;

function ofRoute(event: RouteEvent): ContainerEvent {
  if (!("failure" in event)) {
    const { type, contextId, routeId, reason } = event;
    const summary = `Route ${routeId} ${type === "route-paused" ? "is paused" : "runs again"}`;
    return { type, subject: routeId, route: `${contextId}/${routeId}`, summary, cause: reason };
  }
  const { contextId, routeId, label, at, correlationId, error } = event.failure;
  return {
    type: event.type,
    subject: routeId,
    route: `${contextId}/${routeId}`,
    cause: error,
    summary: `A message ${event.type === "dead-letter" ? "became a dead letter" : "failed"} in route ${routeId}`,
    details: [`Step: ${label}${at ? ` (${formatPlace(at)})` : ""}`, `Correlation id: ${correlationId}`],
  };
}

/** What does not run now, each told once for as long as its cause stays the same. */
function failuresNow({ container }: BundleContext): ContainerEvent[] {
  const failed = (subject: string, summary: string, problems: readonly unknown[]): ContainerEvent => {
    return { type: "bundle-failed", subject, summary, cause: problems.map(explain).join("\n") };
  };
  const ofBundles = container.bundles.list().flatMap(({ name, state, problems, update }) => {
    if (state === "Failure") return [failed(name, `Bundle ${name} has failed`, problems)];
    return update?.state === "refused"
      ? [failed(name, `The update of bundle ${name} was refused`, update.problems)]
      : [];
  });
  const files = container.deploy.files().filter(({ state, bundleId }) => state === "failed" && bundleId === undefined);
  return [
    ...ofBundles,
    ...files.map(({ name, problems }) => failed(name, `deploy/${name} could not be deployed`, problems)),
  ];
}

export function listen(
  ctx: BundleContext,
  admin: CamelAdmin,
  scope: Scope,
  types: ReadonlySet<string>,
  tell: (event: ContainerEvent) => void,
): void {
  scope.own(
    "route events",
    admin.onEvent((event) => {
      if (types.has(event.type) && !("failure" in event && MARK in event.failure.headers)) tell(ofRoute(event));
    }),
  );
  if (types.has("dead-letter")) {
    let stop: (() => void) | undefined;
    const added = (broker: DeadLetterSource): void => {
      stop = broker.onDeadLetter(({ source, fate, cause }, { id, properties }) => {
        if (properties.has(MARK)) return;
        tell({
          type: "dead-letter",
          subject: source,
          summary: `A message of ${source} ${fate}`,
          cause,
          details: [`Message id: ${id}`],
        });
      });
    };
    scope.own("the broker", ctx.services.track(Broker, { added }));
    scope.own("its dead letters", () => stop?.());
  }
  if (!types.has("bundle-failed")) return;
  let told = new Set<string>();
  const look = (): void => {
    const now = new Map(failuresNow(ctx).map((event) => [`${event.summary}\n${event.cause}`, event]));
    for (const [key, event] of now) if (!told.has(key)) tell(event);
    told = new Set(now.keys());
  };
  const timer = clock.every(LOOK_EVERY_MS, look);
  scope.own("failed bundles", () => timer.cancel());
}
