import { callerPlace } from "caravanserai/internal";
import type { ContextShare, ErrorHandlerDefinition } from "../model.ts";
import { exceptionStep, expressions, handlerSettings, settings, type DraftStep } from "./draft.ts";
import type { Condition } from "./expressions.ts";
import type { CompletionOptions, ErrorClass, ErrorHandlerOptions, ExceptionOptions, RouteOptions } from "./options.ts";
import { Steps, type Owner } from "./steps.ts";

// What the items of a module's `routes` export start with.

/** Starts a route at an endpoint. */
export function from<Body = unknown>(uri: string, options: RouteOptions = {}): Steps<Body> {
  const route: NonNullable<Owner["route"]> = { ...options };
  const at = callerPlace();
  return new Steps({
    route,
    share(steps) {
      const { id, description, errorHandler, ...rest } = route;
      return { routes: [{ id, description, errorHandler, options: settings(rest), from: [{ uri, at }], steps, at }] };
    },
  });
}

function handler(step: DraftStep): Steps {
  const at = callerPlace();
  return new Steps({ share: (steps) => ({ handlers: [{ ...step, options: settings(step.options), steps, at }] }) });
}

/** Deals with these failures in all the module's routes. */
export function onException(classes: ErrorClass | readonly ErrorClass[], options: ExceptionOptions = {}): Steps {
  return handler(exceptionStep(classes, options));
}

export function onCompletion({ onWhen, ...options }: CompletionOptions = {}): Steps {
  return handler({ kind: "onCompletion", expressions: expressions({ onWhen }), options });
}

/** Runs before every step. */
export function intercept(options: { readonly onWhen?: Condition<unknown> } = {}): Steps {
  return handler({ kind: "intercept", expressions: expressions(options) });
}

/** Runs as a message enters a route whose source matches: exactly, by a trailing `*` or as a regular expression. */
export function interceptFrom(uri?: string, options: { readonly onWhen?: Condition<unknown> } = {}): Steps {
  return handler({ kind: "interceptFrom", options: { uri }, expressions: expressions(options) });
}

export function interceptSendToEndpoint(
  uri: string,
  { onWhen, ...options }: { readonly onWhen?: Condition<unknown>; readonly skipSendToOriginalEndpoint?: boolean } = {},
): Steps {
  return handler({
    kind: "interceptSendToEndpoint",
    options: { uri, ...options },
    expressions: expressions({ onWhen }),
  });
}

/** Tries again as the options say, then sends the message to this endpoint and counts it as handled. */
export function deadLetterChannel(deadLetterUri: string, options: ErrorHandlerOptions = {}): ErrorHandlerDefinition {
  const parted = handlerSettings(options);
  return { ...parted, type: "deadLetter", options: { deadLetterUri, ...parted.options }, at: callerPlace() };
}

/** Tries again as the options say, then fails back to the source. */
export function defaultErrorHandler(options: ErrorHandlerOptions = {}): ErrorHandlerDefinition {
  return { ...handlerSettings(options), type: "default", at: callerPlace() };
}

/** Leaves failures to the calling route. */
export function noErrorHandler(): ErrorHandlerDefinition {
  return { type: "none" };
}

/** The error handler of the module's routes that have none of their own. */
export function errorHandler(definition: ErrorHandlerDefinition): ContextShare {
  return { toContext: () => ({ errorHandler: definition }) };
}
