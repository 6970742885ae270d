import { integer, text } from "caravanserai";
import { holdFor, runDetached } from "../runtime/admission.ts";
import { after } from "../runtime/flow.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { stepKind, type StepSite } from "../spi/step.ts";
import { Semaphore } from "./semaphore.ts";

/** The size of one of Camel's thread pools, as a front end has registered it. */
export async function poolSize(site: StepSite, id: string | undefined): Promise<number | undefined> {
  if (id === undefined || !site.running || !site.hasBean(id)) return undefined;
  const bean = await site.bean<{ poolSize?: unknown; maxPoolSize?: unknown } | undefined>(id);
  const pool = bean();
  return Number(pool?.maxPoolSize ?? pool?.poolSize) || undefined;
}

export const threads = stepKind({
  names: ["threads"],
  summary: "Runs the following steps for several messages at once.",
  shape: { steps: "following" },
  options: {
    poolSize: integer({ doc: "How many messages the following steps work on at once; 10 by default.", min: 1 }),
    maxPoolSize: integer({ doc: "Stands before poolSize.", min: 1 }),
    executorService: text({ doc: "A thread pool, whose size is taken.", aliases: ["executorServiceRef"] }),
  },
  omitted: [
    noEffect(
      NO_THREADS,
      "maxQueueSize",
      "keepAliveTime",
      "timeUnit",
      "allowCoreThreadTimeOut",
      "threadName",
      "rejectedPolicy",
      "callerRunsWhenRejected",
    ),
  ],
  async compile(step, options, site) {
    const limit = options.maxPoolSize ?? options.poolSize ?? (await poolSize(site, options.executorService)) ?? 10;
    const flow = await site.steps(step.steps);
    const gate = new Semaphore();
    const { route } = site;
    return (x) =>
      after(gate.enter(limit, x.unit), () => {
        // A source that waits for no reply is freed for its next message, and settles this one when it is done.
        const frees =
          x.pattern === "InOnly" &&
          x.unit.redelivers &&
          !x.isCopy &&
          x.fromRoute === route &&
          route.root.children.at(-1) === site.node;
        if (!frees) return after(flow(x), () => gate.leave());
        const copy = x.copy();
        const release = holdFor(copy, route);
        x.passFinishers(copy);
        void after(runDetached(copy, route, flow), () => {
          gate.leave();
          release(copy.exception);
        });
        return;
      });
  },
});
