import { Problem } from "caravanserai";
import type { ParkedContent, RouteAddress, RouteReplay } from "caravanserai/delivery";
import { admit } from "../runtime/admission.ts";
import type { Deployment } from "../runtime/deployment.ts";
import { RouteExchange } from "../runtime/exchange.ts";

/** Takes a dead letter through its route from the start, as if its source had delivered it. False if that does not run here. */
export function replayHere(
  deployments: ReadonlySet<Deployment>,
  { address }: RouteAddress,
  { headers = {}, properties = {}, body }: ParkedContent,
): Promise<boolean> {
  const routes = [...deployments].flatMap((deployment) => (deployment.paused ? [] : deployment.routes));
  const route = routes.find((candidate) => candidate.address === address && candidate.state === "Started");
  if (!route) return Promise.resolve(false);
  const x = new RouteExchange(body);
  x.pattern = "InOnly";
  // The letter stays parked unless this succeeds, so a failure need not be stored a second time.
  x.unit.redelivers = true;
  for (const [name, value] of Object.entries(headers)) x.headers.set(name, value);
  for (const [name, value] of Object.entries(properties)) x.properties.set(name, value);
  return new Promise((resolve, reject) => {
    void admit(
      x,
      route,
      (entering) => route.call(entering),
      ({ status, error }) => (status === "done" ? resolve(true) : reject(error ?? new Error("The route was stopped."))),
    );
  });
}

export function routeReplay(
  deployments: ReadonlySet<Deployment>,
  elsewhere: (route: RouteAddress, message: ParkedContent) => Promise<boolean>,
): RouteReplay {
  return {
    async run(route, content) {
      if ((await replayHere(deployments, route, content)) || (await elsewhere(route, content))) return;
      const message = `The route ${route.id} is not running, so its messages stay parked.`;
      throw new Problem("PARKED_NOT_REPLAYED", { message, hint: "Start it, and replay again." });
    },
  };
}
