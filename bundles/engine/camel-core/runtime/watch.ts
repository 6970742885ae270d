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

const MAX_SHOWN_CHARACTERS = 8192;
const MAX_FAILURES = 100;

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

export function typeName(body: unknown): string {
  return isNothing(body) ? "null" : simpleName(typesOf(body)[0]!);
}

export function selects(selector: RouteSelector | undefined, contextId: string, routeId: string): boolean {
  return (selector?.contextId ?? contextId) === contextId && (selector?.routeId ?? routeId) === routeId;
}

/** Who is looking at the routes, and what there is to see afterwards. */
export class Watch {
  /** Steps are timed and shown only while this is set. */
  on = false;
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
  readonly failures: Failure[] = [];

  /** Called for each new exchange, since a log level may change at any time. */
  refresh(): void {
    this.on = this.timers.size > 0 || this.tracers.size > 0 || this.stepLog?.isLevelEnabled("trace") === true;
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
      body: isNothing(x.body) ? null : this.mask(preview(x.body)),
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

  show(x: RouteExchange, node: StepPlace): void {
    const { contextId, id } = node.route;
    let taken: Snapshot | undefined;
    for (const { selector, correlationId = x.correlationId, listener } of this.tracers) {
      if (selects(selector, contextId, id) && correlationId === x.correlationId) {
        taken ??= this.#snapshot(x, node);
        this.#tell(listener, taken);
      }
    }
    if (!this.stepLog?.isLevelEnabled("trace")) return;
    const { headers, body, error } = taken ?? this.#snapshot(x, node);
    this.stepLog.trace(
      "%s",
      `${x.id} ${id} >>> ${node.label} Headers: ${toText(headers)}, Body: ${body}${error ? `, Exception: ${error}` : ""}`,
    );
  }

  announce(event: RouteEvent): void {
    for (const listener of this.listeners) this.#tell(listener, event);
  }

  /** Logs a failure with its route, step and correlation id, and keeps it. */
  recordFailure(x: RouteExchange, node: StepPlace, error: unknown, outcome: Failure["outcome"]): void {
    const text = this.mask(messageOf(error));
    const failure = {
      ...this.#snapshot(x, node),
      error: text,
      errorType: classesOf(error)[0]!,
      stack: this.stackOf(error),
      outcome,
    };
    if (this.failures.push(failure) > MAX_FAILURES) this.failures.shift();
    const place = node.at ? ` (${node.at.file}:${node.at.line ?? 1})` : "";
    const message = `Route ${failure.routeId} failed at ${node.id} ${node.label}${place}, correlation id ${x.correlationId}: ${text}`;
    const fields = x.trace?.logFields ?? {};
    const hasStack = /\n/.test(failure.stack ?? "");
    if (outcome === "failed") node.route.log.error({ ...fields, err: hasStack ? error : undefined }, "%s", message);
    else node.route.log.warn(fields, "%s", `${message} The message went to the dead letter channel.`);
    this.announce({ type: outcome === "failed" ? "exchange-failed" : "dead-letter", failure });
  }
}
