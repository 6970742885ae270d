import type { Place, Scope } from "caravanserai";
import type { ContextDefinition, Step } from "caravanserai/routes";
import type { ErrorHandler } from "../errors/handler.ts";
import type { Route } from "../runtime/route.ts";
import type { Action, Flow, StepNode } from "../runtime/step-node.ts";
import type { StepSite } from "../spi/step.ts";
import type { Build } from "./build.ts";

export interface ContextScope {
  readonly id: string;
  /** With placeholders filled. */
  readonly definition: ContextDefinition;
  readonly endpoints: Set<string>;
}

export interface Frame {
  readonly build: Build;
  readonly context: ContextScope;
  readonly route: Route;
  /** The step being compiled; children are added below it. */
  readonly node: StepNode;
  /** The step that runs it, if it is a clause. */
  readonly holder?: StepNode | undefined;
  readonly at: Place | undefined;
  /** Names the route in stored state: its id, or else its source. */
  readonly routeKey: string;
  /** How many steps of each kind the route has so far, for their ids. */
  readonly counts: Map<string, number>;
  /** The steps that have been compiled, so that a check can go on to those that a failed parent left out. */
  readonly visited: Set<Step>;
  readonly handler?: ErrorHandler | undefined;
  /** Runs before each step. */
  readonly intercept?: Flow | undefined;
  /** Wraps the sending to an endpoint. */
  readonly interceptSend?: ((uri: string, send: Action) => Action) | undefined;
  readonly scope?: Scope;
  /** It stands for the shell or a test, not for a route. */
  readonly outsider?: boolean;
}

/** A site as the compiler itself sees it. */
export interface CompilerSite extends StepSite {
  readonly frame: Frame;
  readonly build: Build;
  with(changes: Partial<Frame>): CompilerSite;
}
