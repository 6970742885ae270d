// Where an exchange is: what it may know of its bundle, route and step. The classes behind these depend on the exchange.
import type { BundleIdentity, Logger, Place } from "caravanserai";
import type { RouteDefinition } from "caravanserai/routes";
import type { RouteLinks, Troubled } from "./links.ts";

export interface BundlePlace {
  readonly bundle: BundleIdentity;
  readonly routes: readonly RoutePlace[];
  readonly paused: boolean;
  /** The `global:` variables of one of its contexts, which outlast a redeploy. */
  globals(contextId: string): Map<string, unknown>;
}

export interface RoutePlace extends Troubled {
  readonly id: string;
  readonly address: string;
  readonly contextId: string;
  /** How a line of the history names it. */
  readonly inHistory: string;
  readonly links: RouteLinks;
  readonly definition: RouteDefinition;
  readonly log: Logger;
  readonly variables: Map<string, unknown>;
  readonly deployment: BundlePlace;
}

export interface StepPlace {
  readonly route: RoutePlace;
  readonly id: string;
  readonly label: string;
  readonly at: Place | undefined;
  /** Only some messages reach it, or each chooses where it sends. */
  readonly dependsOnMessage: boolean;
}

/** The bundles that an exchange has entered and not left, innermost first. */
export interface Visit {
  readonly deployment: BundlePlace;
  readonly outer: Visit | undefined;
}
