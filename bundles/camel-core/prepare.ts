import { Problem, type PrepareContext, type PreparedPart } from "caravanserai";
import type { ContextDefinition } from "caravanserai/routes";
import type { Environment } from "./spi/front-end.ts";

/** Checks contexts that share an environment, reporting every problem through `ctx`, and returns the part that runs them. */
export function prepareContexts(_ctx: PrepareContext, _contexts: readonly ContextDefinition[], _environment: Environment = {}): Promise<PreparedPart> {
  return Promise.reject(new Problem("ROUTE_INVALID", { message: "This build cannot run routes." }));
}

/** The engine's own classes: aggregation strategies and memory repositories. Returns how to make a bean of that class. */
export function builtInClass(_className: string): ((properties: Readonly<Record<string, unknown>>) => unknown) | undefined {
  return undefined;
}
