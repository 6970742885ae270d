// Named limits on the rate of calls, which every route and endpoint that names one shares, in workers too.
import { configuration, duration, integer, serviceKey, Unmet, type BundleContext, type ServiceKey } from "caravanserai";
import { Crossing, escapeFilter, flowClock, thisWorker, type Connection } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { CompilerSite } from "../compile/frame.ts";
import { Semaphore } from "../patterns/semaphore.ts";
import type { Site } from "../spi/site.ts";
import { after, type Wait } from "./flow.ts";
import { Unit } from "./unit.ts";

const TOPIC = "rate-limits";

const CONFIGURATION = configuration({
  pid: "ratelimit",
  factory: true,
  summary: "A rate limit that routes share. They name it in the step rateLimit, or in that option of an HTTP call.",
  options: {
    count: integer({ doc: "How many may pass in any one period.", required: true, min: 1 }),
    period: duration({ doc: "The period.", default: "1s" }),
  },
});

export interface RateLimit {
  readonly isReached: boolean;
  /** Waits for its turn, in the order of coming. Rejects if the work is aborted first. */
  pass(x: Pick<Exchange, "unit">): Wait;
}

/** What the main process, which keeps the counts, offers its workers. */
interface Keeper {
  isReached(name: string): boolean;
  pass(name: string): Wait;
}

const RateLimitService: ServiceKey<RateLimit> = serviceKey("camel.RateLimit");

function countedHere(count: number, periodMs: number): RateLimit {
  const gate = new Semaphore();
  // It must give nothing: a worker is sent the result, and a timer cannot be copied.
  const leaveLater = (): void => {
    flowClock.after(periodMs, () => gate.leave(), { background: true });
  };
  return {
    get isReached() {
      return gate.inside >= count;
    },
    pass: ({ unit }) => after(gate.enter(count, unit as Unit), leaveLater),
  };
}

function countedInMain(name: string, keeper: Connection<Keeper>): RateLimit {
  return {
    get isReached() {
      return keeper.callSync("isReached", name);
    },
    pass: ({ unit }) =>
      new Promise<void>((resolve, reject) => {
        keeper.call("pass", name).finally(unit.onAbort(reject)).then(resolve, reject);
      }),
  };
}

export function offerRateLimits(ctx: BundleContext): Promise<void> {
  const crossing = ctx.services.get(Crossing);
  const limits = new Map<string, RateLimit>();
  const keeper: Keeper = {
    isReached: (name) => limits.get(name)!.isReached,
    pass: (name) => limits.get(name)!.pass({ unit: new Unit() }),
  };
  if (crossing && !thisWorker) ctx.onStop(crossing.serve(TOPIC, () => keeper));
  return ctx.config.factory(CONFIGURATION, ({ name, values, services, scope }) => {
    const main = thisWorker && crossing!.connect<Keeper>(TOPIC, {});
    const limit = main ? countedInMain(name, main) : countedHere(values.count, values.period);
    limits.set(name, limit);
    scope.own("rate limit", () => main?.close());
    services.register(RateLimitService, limit, { configuration: `ratelimit-${name}.cfg` });
  });
}

/** Makes the route's bundle wait for the limit of this name. The filter tells a waiting bundle which file is missing. */
export function needRateLimit(site: Site, name: string): () => RateLimit {
  const { build } = site as CompilerSite;
  if (build.checking && Object.keys(build.ctx.config.get(`ratelimit-${name}`)).length === 0)
    throw new Unmet("REFERENCE_MISSING", {
      message: `There is no rate limit "${name}".`,
      hint: `Set count and period in etc/ratelimit-${name}.cfg.`,
    });
  return site.need({ service: RateLimitService, filter: `(configuration=ratelimit-${escapeFilter(name)}.cfg)` });
}
