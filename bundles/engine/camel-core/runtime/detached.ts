import type { Outcome } from "caravanserai/delivery";
import { admit } from "./admission.ts";
import type { RouteExchange } from "./exchange.ts";
import type { Wait } from "./flow.ts";
import type { Route } from "./route.ts";
import type { Flow } from "./step-node.ts";
import { DONE } from "./unit.ts";

type Ended = (outcome: Outcome) => void;

/** A copy that goes its own way in a child unit of work, from the moment a step takes it until it has ended. */
export class DetachedWork {
  readonly x: RouteExchange;
  /** The route whose drain waits for it. */
  readonly route: Route;
  #listeners: Ended[];
  #started = false;

  constructor(x: RouteExchange, route: Route) {
    this.x = x;
    this.route = route;
    this.#listeners = [route.deployment.begin(x, route)];
    x.unit.onAbort(() => {
      if (!this.#started) this.end({ status: "aborted" });
    });
  }

  /** The newest listener is told first, so the drain is told last. */
  onEnd(listener: Ended): void {
    this.#listeners.push(listener);
  }

  /** Takes it through its steps, in `route`. A promise resolves when the next one may start. */
  run(route: Route, flow: Flow): Wait {
    if (this.x.unit.aborted) return undefined;
    this.#started = true;
    return admit(this.x, route, flow, (outcome) => this.end(outcome));
  }

  end(outcome: Outcome = DONE): void {
    const listeners = this.#listeners;
    this.#listeners = [];
    for (const listener of listeners.reverse()) listener(outcome);
  }
}
