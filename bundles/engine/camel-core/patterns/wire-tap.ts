import { flag } from "caravanserai";
import { budget, weigh } from "caravanserai/internal";
import { beanProcessor, setBody } from "../beans/invoke.ts";
import type { DetachedWork } from "../runtime/detached.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, attempt, type Wait } from "../runtime/flow.ts";
import { hasFunction } from "../simple/template.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { stepKind } from "../spi/step.ts";
import { detach, detachedCopy, DURABLE, stepHandOvers } from "./detach.ts";
import {
  COMPUTED,
  COMPUTED_OMITTED,
  ON_PREPARE,
  TARGET,
  templatedSender,
  uriOf,
  withVariables,
} from "./send-options.ts";
import { Semaphore } from "./semaphore.ts";

const MAX_TAPS_IN_FLIGHT = 1000;

export const wireTap = stepKind({
  names: ["wireTap"],
  summary: "Sends a copy, and goes on without waiting for it.",
  shape: { shorthand: "uri", label: ["uri", "ref", "pattern"], expressions: ["body"], steps: "optional" },
  options: {
    ...TARGET,
    ...COMPUTED,
    ...ON_PREPARE,
    ...DURABLE,
    copy: flag({ doc: "Starts from a copy of the message, not from an empty one.", default: true }),
    dynamicUri: flag({ doc: "Reads the uri as Simple.", default: true }),
  },
  omitted: [COMPUTED_OMITTED, noEffect(NO_THREADS, "executorService")],
  async compile(step, options, site) {
    const uri = uriOf(step, options);
    const send = withVariables(
      await (options.dynamicUri ? templatedSender(site, uri, options) : site.producer(uri)),
      options,
    );
    const body = step.expressions?.body && (await site.expression(step.expressions.body));
    const setHeaders = await site.steps(step.steps);
    const prepare = await beanProcessor(site, options.onPrepare);
    site.node.detaches = true;
    site.node.computes = options.dynamicUri && hasFunction(uri);
    const prepareAndSend = (copy: RouteExchange): Wait => after(prepare?.(copy), () => send(copy));
    const deliver = (copy: RouteExchange): Wait =>
      after(body && setBody(copy, body(copy)), () =>
        after(setHeaders(copy), () => (copy.halted ? undefined : prepareAndSend(copy))),
      );
    const run = (work: DetachedWork): void => {
      work.x.step = site.node;
      void work.run(site.route, (copy) => site.node.perform(deliver, copy));
    };
    const stored = stepHandOvers(site, step, uri.split("?")[0]!, run);
    // A tap that fails is parked, and is no failure of the message.
    const how = { site, queue: options.durable ? stored : undefined, failsSource: false };
    const inFlight = new Semaphore();
    const account = budget.account("wireTap");
    const tap = (x: RouteExchange, leave: () => void): void => {
      const copy = detachedCopy(x);
      copy.pattern = "InOnly";
      if (!options.copy) copy.restore(site.createExchange());
      const work = detach(x, copy, how);
      if (!work) return leave();
      work.onEnd(leave);
      run(work);
    };
    return (x) =>
      after(inFlight.enter(MAX_TAPS_IN_FLIGHT, x.unit), () => {
        let bytes = 0;
        const leave = (): void => {
          account.release(bytes);
          inFlight.leave();
        };
        const wanted = weigh(x.body);
        const tapping = attempt(
          () =>
            after(account.tryAcquire(wanted) || account.acquire(wanted, x.signal), () => {
              bytes = wanted;
              tap(x, leave);
            }),
          x,
        );
        return after(tapping, () => x.exception === undefined || leave());
      });
  },
});
