import { simple, toExpression, type Computed, type Source } from "./expressions.ts";
import { MessageSteps } from "./message-steps.ts";
import type { Count, Duration, RecipientOptions, SlipOptions, Strategy } from "./options.ts";
import type { Steps } from "./steps.ts";

type OneWay =
  | "log"
  | "mock"
  | "seda"
  | "vm"
  | "jms"
  | "activemq"
  | "file"
  | "stream"
  | "sftp"
  | "smtp"
  | "smtps"
  | "validator"
  | "json-validator";
/** These endpoints leave the body as it is. */
type AfterSending<Uri, Body> = Uri extends `${OneWay}:${string}` ? Body : unknown;
type Addresses = string | readonly string[] | null | undefined;

/** A call within the container keeps the caller's pattern. */
function patternFor(uri: string): "InOnly" | undefined {
  return /^(direct|direct-vm|bean|log|mock):/.test(uri) ? undefined : "InOnly";
}

/** The steps that send, fetch or wait. */
export class EndpointSteps<Body, Open> extends MessageSteps<Body, Open> {
  /** Sends. On a queue this is one-way, whatever the route's source is; `request` waits for a reply. */
  to<const Uri extends string>(uri: Uri): Steps<AfterSending<Uri, Body>, Open> {
    return this.add({ kind: "to", options: { uri, pattern: patternFor(uri) } });
  }

  /** Sends, and goes on with the reply. */
  request<Reply = unknown>(uri: string): Steps<Reply, Open> {
    return this.add({ kind: "to", options: { uri, pattern: "InOut" } });
  }

  /** Sends to the endpoint that a Simple template gives for this message. */
  toD<const Uri extends string>(
    uri: Uri,
    options?: { readonly ignoreInvalidEndpoint?: boolean },
  ): Steps<AfterSending<Uri, Body>, Open> {
    return this.add({ kind: "toD", options: { uri, pattern: patternFor(uri), ...options } });
  }

  /** Sends a copy, and goes on without waiting for it. */
  wireTap(uri: string): Steps<Body, Open> {
    return this.add({ kind: "wireTap", options: { uri } });
  }

  /** Asks another endpoint, and merges its reply in. Text is a Simple template. */
  enrich(uri: string | Computed<string, Body>, aggregationStrategy?: Strategy): Steps<unknown, Open> {
    return this.add({
      kind: "enrich",
      expression: typeof uri === "string" ? simple(uri) : toExpression(uri),
      options: { aggregationStrategy },
    });
  }

  /** Takes one message from an endpoint, and merges it in. */
  pollEnrich(
    uri: string | Computed<string, Body>,
    options?: { readonly timeout?: Duration; readonly aggregationStrategy?: Strategy },
  ): Steps<unknown, Open> {
    return this.add({
      kind: "pollEnrich",
      expression: typeof uri === "string" ? simple(uri) : toExpression(uri),
      options,
    });
  }

  recipientList(
    recipients: Source<Addresses, Body> | Computed<unknown, Body>,
    options?: RecipientOptions,
  ): Steps<unknown, Open> {
    return this.add({ kind: "recipientList", expression: toExpression(recipients), options: { ...options } });
  }

  routingSlip(stops: Source<Addresses, Body> | Computed<unknown, Body>, options?: SlipOptions): Steps<unknown, Open> {
    return this.add({ kind: "routingSlip", expression: toExpression(stops), options: { ...options } });
  }

  /** Asks for the next endpoint again and again, until the answer is null. */
  dynamicRouter(next: Computed<unknown, unknown>, options?: SlipOptions): Steps<unknown, Open> {
    return this.add({ kind: "dynamicRouter", expression: toExpression(next), options: { ...options } });
  }

  delay(milliseconds: Duration | Computed<unknown, Body>): Steps<Body, Open> {
    return this.add({ kind: "delay", expression: toExpression(milliseconds) });
  }

  /** Lets so many messages pass in each period, which is a second by default. */
  throttle(
    count: Count | Computed<unknown, Body>,
    {
      period,
      per,
      ...options
    }: { readonly period?: Duration; readonly per?: Computed<unknown, Body>; readonly rejectExecution?: boolean } = {},
  ): Steps<Body, Open> {
    const expressions = per && { correlationExpression: toExpression(per) };
    return this.add({
      kind: "throttle",
      expression: toExpression(count),
      expressions,
      options: { timePeriodMillis: period, ...options },
    });
  }

  /** Runs the rest of the route for so many messages at once. */
  threads(poolSize: Count): Steps<Body, Open> {
    return this.add({ kind: "threads", options: { poolSize } });
  }

  /** The rest of the route is one transaction, committed before the source is settled. */
  transacted(): Steps<Body, Open> {
    return this.add({ kind: "transacted" });
  }
}
