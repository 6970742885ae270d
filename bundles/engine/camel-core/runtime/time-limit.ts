// Cuts some of an exchange's steps off after a time, while the rest of its unit of work goes on.
import { flowClock } from "caravanserai/internal";
import type { RouteExchange } from "./exchange.ts";
import type { Wait } from "./flow.ts";
import type { Flow } from "./step-node.ts";
import { Unit } from "./unit.ts";

/** What steps and their waits ask of a unit to learn that they must stop. */
const ABORT_MEMBERS = new Set<string | symbol>(["aborted", "abortReason", "signal", "onAbort", "throwIfAborted"]);

/** The same unit, with its participants and holds, except that it is aborted when `limit` is. */
function limitedView(unit: Unit, limit: Unit): Unit {
  return new Proxy(unit, {
    get(_unit, name) {
      // What stops because the time is up must not give the whole message back to its source.
      const holder = ABORT_MEMBERS.has(name) || (name === "abort" && limit.aborted) ? limit : unit;
      const member: unknown = Reflect.get(holder, name);
      return typeof member === "function" && name in Unit.prototype ? (member.bind(holder) as unknown) : member;
    },
    set: (_unit, name, value) => Reflect.set(unit, name, value),
  });
}

/**
 * Takes a copy through the steps. When the time is up, calls under way are cancelled, no further step runs, and the
 * promise rejects with what `timeIsUp` gives. The copy must then be left alone.
 */
export function withinTime(copy: RouteExchange, flow: Flow, ms: number, timeIsUp: () => Error): Wait {
  const { unit } = copy;
  const limit = new Unit();
  copy.unit = limitedView(unit, limit);
  const steps = flow(copy);
  if (!steps) return undefined;
  return new Promise((resolve, reject) => {
    const stopListening = unit.onAbort((reason) => limit.abort(reason));
    const timer = flowClock.after(ms, () => limit.abort(timeIsUp()));
    const end = (): void => {
      timer.cancel();
      stopListening();
    };
    limit.onAbort((reason) => {
      end();
      reject(reason);
    });
    steps.finally(end).then(resolve, reject);
  });
}
