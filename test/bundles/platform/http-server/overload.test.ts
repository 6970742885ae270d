import { expect } from "chai";
import { OverloadLimit } from "../../../../bundles/platform/http-server/overload.ts";

function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/**
 * Plays a minute of calls, a millisecond a step, at a route of `workers` that take `serviceMs(now, random)` each.
 * `arrivals(now, inFlight, random)` is how many come. A call is useful if it is answered within `patienceMs`.
 */
function play({ workers = Infinity, serviceMs, arrivals, patienceMs = Infinity, seed = 7 }) {
  const random = randomFrom(seed);
  const limit = new OverloadLimit(1000, () => undefined);
  const waiting = [];
  let working = [];
  const counts = { useful: 0, refused: 0, lastRefusalAt: 0 };
  for (let now = 0; now < 60_000; now++) {
    for (const { enteredAt } of working.filter(({ endsAt }) => endsAt <= now)) {
      limit.leave(now - enteredAt > patienceMs);
      limit.served(enteredAt, now);
      if (now - enteredAt <= patienceMs) counts.useful++;
    }
    working = working.filter(({ endsAt }) => endsAt > now);
    for (let count = arrivals(now, waiting.length + working.length, random); count > 0; count--) {
      if (limit.refuses(now)) {
        counts.refused++;
        counts.lastRefusalAt = now;
      } else {
        limit.enter();
        waiting.push(now);
      }
    }
    while (now - waiting[0] > patienceMs) {
      waiting.shift();
      limit.leave(true);
    }
    while (waiting.length > 0 && working.length < workers)
      working.push({ enteredAt: waiting.shift(), endsAt: now + serviceMs(now, random) });
  }
  return counts;
}

const perSecond = (rate) => (_now, _inFlight, random) => Number(random() < rate / 1000);

describe("the limit of an overloaded HTTP path", () => {
  for (const [workers, ms] of [
    [1, 5],
    [10, 100],
    [2, 200],
  ]) {
    it(`keeps ${workers} workers of ${ms} ms useful at three times what they can take`, () => {
      const capacity = (workers * 1000) / ms;
      const { useful } = play({ workers, serviceMs: () => ms, arrivals: perSecond(3 * capacity), patienceMs: 1000 });
      expect(useful / 60 / capacity).to.be.above(0.9);
    });
  }

  const harmless = {
    "a route that is slow": { serviceMs: () => 5000, arrivals: perSecond(50) },
    "times that differ widely": { serviceMs: (_now, random) => 4000 * random() ** 3, arrivals: perSecond(100) },
    "a back end that becomes slower": { serviceMs: (now) => (now < 9000 ? 10 : 2000), arrivals: perSecond(100) },
    "a stall": { serviceMs: (now) => Math.max(5, 3000 - (now % 20_000)), arrivals: perSecond(100) },
    "a burst": { workers: 10, serviceMs: () => 100, arrivals: (now) => (now % 20_000 === 0 ? 500 : 0) },
    "callers who each wait for their reply": { workers: 1, serviceMs: () => 20, arrivals: (_now, busy) => 200 - busy },
    "a busy route that keeps up": { workers: 10, serviceMs: () => 100, arrivals: perSecond(85) },
  };
  for (const [name, load] of Object.entries(harmless))
    it(`refuses nobody for ${name}`, () => expect(play(load).refused).to.equal(0));

  it("lets everybody in again when the overload is over, although the route has become slower", () => {
    const { lastRefusalAt } = play({
      workers: 100,
      serviceMs: (now) => (now < 10_000 ? 400 : 2500),
      arrivals: (now, busy, random) => perSecond(now < 10_000 ? 750 : 30)(now, busy, random),
    });
    expect(lastRefusalAt).to.be.within(9000, 25_000);
  });
});
