import type { Scope } from "caravanserai";
import type { Deployment } from "./deployment.ts";
import type { Route } from "./route.ts";
import type { Flow } from "./step-node.ts";

/** The way into a route for the in-memory endpoints, whose exchanges have their unit of work already. */
export interface Entrance {
  readonly route: Route;
  readonly deployment: Deployment;
  readonly scope: Scope;
  readonly enter: Flow;
}
