import { closeSync, openSync, readSync } from "node:fs";
import type { Logger } from "caravanserai";
import { clock, messageOf, MASK, mentionsSecret } from "caravanserai/internal";
import type { Failure, RouteEvent, RouteSelector, Snapshot } from "../spi/admin.ts";
import {
  isLazyBody,
  isNothing,
  isPlainObject,
  typesOf,
  classesOf,
  simpleName,
  isAsyncIterable,
  toText,
} from "caravanserai/values";
import type { RouteExchange } from "./exchange.ts";
import type { StepPlace } from "./places.ts";
import { RecentFailures, selects } from "./recent-failures.ts";
import { StepTrace } from "./step-trace.ts";

const MAX_SHOWN_CHARACTERS = 8192;

function jsonOf(value: unknown): string {
  try {
    return JSON.stringify(value, (_key, item: unknown) => (typeof item === "bigint" ? String(item) : item));
  } catch (error) {
    return `[${messageOf(error)}]`;
  }
}

function textOf(value: unknown, limit: number): string {
  if (value instanceof Uint8Array) return Buffer.from(value.subarray(0, limit + 1)).toString();
  return Array.isArray(value) || isPlainObject(value) ? jsonOf(value) : toText(value);
}

/** A value for people to look at. It reads no file and consumes no stream. */
export function preview(value: unknown, limit = MAX_SHOWN_CHARACTERS): string {
  if (isLazyBody(value)) return `[${value.label}]`;
  if (isAsyncIterable(value)) return "[a stream of items]";
  try {
    const text = textOf(value, limit);
    return text.length > limit ? `${text.slice(0, limit)}…` : text;
  } catch (error) {
    // Showing a message must not keep it from being settled.
    return `[cannot be shown: ${messageOf(error)}]`;
  }
}

/** Unlike `preview`, it reads the start of a local file. */
function previewOfBody(body: unknown): string {
  if (!isLazyBody(body) || body.path === undefined) return preview(body);
  const start = Buffer.allocUnsafe(MAX_SHOWN_CHARACTERS + 1);
  let file: number | undefined;
  try {
    file = openSync(body.path, "r");
    return preview(start.subarray(0, readSync(file, start)));
  } catch {
    // A step may have moved it.
    return preview(body);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export function typeName(body: unknown): string {
  return isNothing(body) ? "null" : simpleName(typesOf(body)[0]!);
}

/** Who is looking at the routes, and what there is to see afterwards. */
export class Watch {
  /** Steps are timed and shown only while this is set. */
  on = false;
  /** Somebody wants to see them, and not only their times. */
  showsSteps = false;
  readonly timers = new Set<object>();
  stepLog: Logger | undefined;
  mask = (text: string): string => text;
  stackOf = (error: unknown): string | undefined => (error as Error).stack;
  readonly tracers = new Set<{
    readonly selector: RouteSelector;
    readonly correlationId?: string;
    readonly listener: (snapshot: Snapshot) => void;
  }>();
  readonly listeners = new Set<(event: RouteEvent) => void>();
  readonly failures = new RecentFailures();
  readonly trace = new StepTrace({ snapshot: (x, node) => this.#snapshot(x, node), show: (step) => this.#show(step) });

  /** Called for each new exchange, since a log level may change at any time. */
  refresh(): void {
    this.showsSteps = this.tracers.size > 0 || this.stepLog?.isLevelEnabled("trace") === true;
    this.on = this.showsSteps || this.timers.size > 0;
  }

  previewEntries(entries: Iterable<readonly [string, unknown]>): Record<string, string> {
    return Object.fromEntries(
      Array.from(entries, ([name, value]) => [name, mentionsSecret(name) ? MASK : this.mask(preview(value))]),
    );
  }

  #snapshot(x: RouteExchange, { route, id, label, at }: StepPlace): Snapshot {
    return {
      time: clock.now(),
      contextId: route.contextId,
      routeId: route.id,
      stepId: id,
      label,
      at,
      exchangeId: x.id,
      correlationId: x.correlationId,
      headers: this.previewEntries(x.headers),
      body: isNothing(x.body) ? null : this.mask(previewOfBody(x.body)),
      bodyType: typeName(x.body),
      ...(x.exception === undefined ? {} : { error: this.mask(messageOf(x.exception)) }),
    };
  }

  #tell<T>(listener: (news: T) => void, news: T): void {
    try {
      listener(news);
    } catch (error) {
      this.stepLog?.warn(error, "A listener to the routes failed");
    }
  }

  /** An entry that is not a step's own: the source, the end, or what the error handler did. */
  note(x: RouteExchange, node: StepPlace, fields: Partial<Snapshot> = {}): void {
    if (this.showsSteps) this.trace.note(x, { ...this.#snapshot(x, node), ...fields });
  }

  #show(step: Snapshot): void {
    const { contextId, routeId, exchangeId, label, headers, body, error, ending } = step;
    for (const { selector, correlationId = step.correlationId, listener } of this.tracers) {
      if (selects(selector, contextId, routeId) && correlationId === step.correlationId) this.#tell(listener, step);
    }
    if (ending || !this.stepLog?.isLevelEnabled("trace")) return;
    this.stepLog.trace(
      "%s",
      `${exchangeId} ${routeId} >>> ${label} Headers: ${toText(headers)}, Body: ${body}${error ? `, Exception: ${error}` : ""}`,
    );
  }

  /** It shows the exchange that failed, which may be one part of `x`. */
  #keepFailure(x: RouteExchange, node: StepPlace, error: unknown, outcome: Failure["outcome"]): Failure {
    const failure = {
      ...this.#snapshot(x.failedPart ?? x, node),
      error: this.mask(messageOf(error)),
      errorType: classesOf(error)[0]!,
      stack: this.stackOf(error),
      outcome,
      callers: [...(x.failedRoutes ?? []), x.route ?? node.route].map(({ contextId, id }) => ({
        contextId,
        routeId: id,
      })),
    };
    this.failures.add(failure);
    return failure;
  }

  /** For the failure that `x` has now, if it is about to be handled or is an outage. Those are not logged. */
  keepQuietly(x: RouteExchange, fallback: StepPlace, outcome: "handled" | "outage"): void {
    const node = x.failedAt ?? fallback;
    if (this.failures.hasRoomForQuiet(node.route)) this.#keepFailure(x, node, x.exception, outcome);
  }

  announce(event: RouteEvent): void {
    for (const listener of this.listeners) this.#tell(listener, event);
  }

  /** Logs a failure with its route, step and correlation id, and keeps it. */
  recordFailure(x: RouteExchange, node: StepPlace, error: unknown, outcome: "failed" | "dead-lettered"): void {
    const failure = this.#keepFailure(x, node, error, outcome);
    const place = node.at ? ` (${node.at.file}:${node.at.line ?? 1})` : "";
    const message = `Route ${failure.routeId} failed at ${node.id} ${node.label}${place}, correlation id ${x.correlationId}: ${failure.error}`;
    const fields = x.trace?.logFields ?? {};
    const hasStack = /\n/.test(failure.stack ?? "");
    if (outcome === "failed") node.route.log.error({ ...fields, err: hasStack ? error : undefined }, "%s", message);
    else node.route.log.warn(fields, "%s", `${message} The message went to the dead letter channel.`);
    this.announce({ type: outcome === "failed" ? "exchange-failed" : "dead-letter", failure });
  }
}
