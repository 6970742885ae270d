import { choice, integer, text } from "caravanserai";
import { flowClock, parseDuration } from "caravanserai/internal";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind } from "../spi/step.ts";

const UNITS = {
  nanoseconds: 1e-6,
  microseconds: 1e-3,
  milliseconds: 1,
  seconds: 1e3,
  minutes: 6e4,
  hours: 36e5,
  days: 864e5,
};

export const sample = stepKind({
  names: ["sample"],
  summary: "Lets one message pass in each period, and stops the others.",
  shape: { steps: "following" },
  options: {
    samplePeriod: text({ doc: "Lets one message pass in each such period.", default: "1s" }),
    units: choice(Object.keys(UNITS) as (keyof typeof UNITS)[], { doc: "The unit of a bare number." }),
    messageFrequency: integer({ doc: "Lets one in this many pass instead.", min: 1 }),
  },
  async compile(step, { samplePeriod, units, messageFrequency }, site) {
    const scaled = units && step.options?.samplePeriod !== undefined;
    const period = scaled ? Number(samplePeriod) * UNITS[units] : parseDuration(samplePeriod);
    if (!(period > 0)) throw routeInvalid("samplePeriod must be above 0.");
    const flow = await site.steps(step.steps);
    let count = 0;
    let last = -Infinity;
    return (x) => {
      count++;
      if (messageFrequency ? count % messageFrequency !== 0 : flowClock.monotonic() - last < period) return x.stop();
      last = flowClock.monotonic();
      return flow(x);
    };
  },
});
