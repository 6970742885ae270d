import { Problem, type Place } from "caravanserai";
import { thisWorker } from "caravanserai/internal";

export function routeInvalid(message: string, hint?: string, at?: Place): Problem {
  return new Problem("ROUTE_INVALID", { message, hint, at });
}

/** For what has one owner in a container, and so cannot run in a worker. `what` completes "… runs only in the main process". */
export function requireMainProcess(what: string): void {
  if (!thisWorker) return;
  throw new Problem("WORKER_CANNOT_CROSS", {
    message: `${what} runs only in the main process, and this bundle is in the worker group ${thisWorker.group}.`,
    hint: "Keep the bundle out of etc/workers.cfg, or move that route to one which is, and call it with direct-vm:.",
  });
}
