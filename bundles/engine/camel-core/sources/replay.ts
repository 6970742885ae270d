import { Problem } from "caravanserai";
import type { RouteReplay } from "caravanserai/delivery";
import { admit } from "../runtime/admission.ts";
import type { Deployment } from "../runtime/deployment.ts";
import { RouteExchange } from "../runtime/exchange.ts";

/** Takes a dead letter through its route from the start, as if its source had delivered it. */
export function routeReplay(deployments: ReadonlySet<Deployment>): RouteReplay {
  return {
    run({ id, address }, { headers = {}, body }) {
      const routes = [...deployments].flatMap((deployment) => (deployment.paused ? [] : deployment.routes));
      const route = routes.find((candidate) => candidate.address === address && candidate.state === "Started");
      if (!route) {
        const message = `The route ${id} is not running, so its messages stay parked.`;
        return Promise.reject(new Problem("PARKED_NOT_REPLAYED", { message, hint: "Start it, and replay again." }));
      }
      const x = new RouteExchange(body);
      x.pattern = "InOnly";
      // The letter stays parked unless this succeeds, so a failure need not be stored a second time.
      x.unit.redelivers = true;
      for (const [name, value] of Object.entries(headers)) x.headers.set(name, value);
      return new Promise((resolve, reject) => {
        void admit(
          x,
          route,
          (entering) => route.call(entering),
          ({ status, error }) => (status === "done" ? resolve() : reject(error ?? new Error("The route was stopped."))),
        );
      });
    },
  };
}
