// `cxf:list-endpoints`, with the endpoints of the routes that run in workers.
import { Command, command, type BundleContext } from "caravanserai";
import { Crossing, thisWorker, type Connection } from "caravanserai/internal";
import type { Listed, Listeners } from "./listeners.ts";

const TOPIC = "cxf-endpoints";

interface Lister {
  list(): Listed[];
}

export function offerListing(ctx: BundleContext, listeners: Listeners): void {
  const crossing = ctx.services.get(Crossing);
  const workers = new Set<Connection<Lister>>();
  const accept = (worker: Connection<Lister>): object => {
    // The workers of one group serve the same endpoints.
    if (worker.worker.index === 0) workers.add(worker);
    worker.onClose(() => workers.delete(worker));
    return {};
  };
  if (crossing && thisWorker) {
    const main = crossing.connect(TOPIC, { list: () => listeners.list() } satisfies Lister);
    ctx.onStop(() => main.close());
  } else if (crossing) {
    ctx.onStop(crossing.serve(TOPIC, accept));
  }
  ctx.services.register(
    Command,
    command({
      name: "cxf:list-endpoints",
      summary: "Lists the SOAP and JAX-RS endpoints that are served.",
      role: "viewer",
      async run() {
        const elsewhere = await Promise.all(Array.from(workers, (worker) => worker.call("list").catch(() => [])));
        return [...listeners.list(), ...elsewhere.flat()];
      },
    }),
  );
}
