import { flag } from "caravanserai";
import { beanProcessor, setBody } from "../beans/invoke.ts";
import { holdFor, outageOf, runDetached } from "../runtime/admission.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, Waiters } from "../runtime/flow.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { stepKind } from "../spi/step.ts";
import {
  COMPUTED,
  COMPUTED_OMITTED,
  ON_PREPARE,
  TARGET,
  templatedSender,
  uriOf,
  withVariables,
} from "./send-options.ts";

const MAX_TAPS_IN_FLIGHT = 1000;

export const wireTap = stepKind({
  names: ["wireTap"],
  summary: "Sends a copy, and goes on without waiting for it.",
  shape: { shorthand: "uri", label: ["uri", "ref", "pattern"], expressions: ["body"], steps: "optional" },

  options: {
    ...TARGET,
    ...COMPUTED,
    ...ON_PREPARE,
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
    const deliver = async (copy: RouteExchange): Promise<void> => {
      if (body) await setBody(copy, body(copy));
      await setHeaders(copy);
      await prepare?.(copy);
      await send(copy);
    };
    const room = new Waiters();
    let inFlight = 0;
    const tap = (x: RouteExchange): void => {
      const copy = Object.assign(x.copy(), { pattern: "InOnly" as const });
      if (!options.copy) copy.restore(site.createExchange());
      const release = holdFor(copy, site.route);
      inFlight++;
      // The tap's failure is logged, and is no failure of the message.
      void after(
        runDetached(copy, site.route, (tapped) => site.node.perform(deliver, tapped)),
        () => {
          inFlight--;
          release(outageOf(copy));
          room.wake();
        },
      );
    };
    return (x) =>
      inFlight < MAX_TAPS_IN_FLIGHT
        ? tap(x)
        : room.until(() => inFlight < MAX_TAPS_IN_FLIGHT, -1, x.signal).then(() => tap(x));
  },
});
