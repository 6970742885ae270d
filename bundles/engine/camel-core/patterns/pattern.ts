import type { Options, Values } from "caravanserai";
import type { Step } from "caravanserai/routes";
import type { RouteSite } from "../compile/site.ts";
import type { Action } from "../runtime/step-node.ts";
import type { Awaitable } from "../spi/site.ts";

/** One of the engine's own kinds of step. `compile` runs at `prepare` too, so it acquires nothing unless `site.running`. */
export interface Pattern<O extends Options = Options> {
  readonly options: O;
  /** Camel's options that mean nothing here. */
  readonly inert?: readonly string[];
  compile(step: Step, options: Values<O>, site: RouteSite): Awaitable<Action>;
}

export type Patterns = Readonly<Record<string, Pattern>>;

export function pattern<const O extends Options>(description: Pattern<O>): Pattern {
  return description as unknown as Pattern;
}
