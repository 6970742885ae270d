import { setImmediate as nextTurn } from "node:timers/promises";
import { Outages } from "caravanserai/delivery";
import { clock, Outage } from "caravanserai/internal";
import { expect } from "chai";

/** A queue with one consumer under the policy, in simulated time. `step` throws, or accepts the message. */
async function simulate(messages, seconds, step, { computed = false } = {}) {
  let now = 0;
  const timers = new Set();
  const schedule = (ms, action) => {
    const timer = { due: now + ms, action, cancel: () => timers.delete(timer) };
    timers.add(timer);
    return timer;
  };
  const restore = clock.use({ now: () => now, monotonic: () => now, schedule });
  const outages = new Outages(() => undefined);
  const result = { tries: [], done: [], parked: [] };
  const waiting = [...messages];
  const failures = new Map();
  const giveBack = (key) => {
    waiting.push(key);
    waiting.sort((a, b) => messages.indexOf(a) - messages.indexOf(b));
  };
  const settle = (key, { status, uncountedTries = 0 }) => {
    if (status === "failed") failures.set(key, (failures.get(key) ?? 0) + 1 + uncountedTries);
    if (failures.get(key) >= 7) result.parked.push(key);
    else giveBack(key);
  };
  const attempt = (key) => {
    const passedBefore = result.done.length;
    result.tries.push(key);
    try {
      step(key, now / 1000);
    } catch (outage) {
      const servedOthers = computed ? undefined : () => result.done.length > passedBefore;
      const waitAside = () => undefined;
      return outages.interrupted(outage, { key, computed, servedOthers, waitAside, settle: (how) => settle(key, how) });
    }
    outages.ended(key, { status: "done" });
    result.done.push(key);
    result.lastDoneAt = now / 1000;
  };
  try {
    while (now < seconds * 1000) {
      await nextTurn();
      if (waiting.length > 0 && !outages.paused) attempt(waiting.shift());
      else {
        const [next] = [...timers].sort((a, b) => a.due - b.due);
        if (!next) break;
        now = next.due;
        next.cancel();
        next.action();
      }
    }
    return { ...result, reason: outages.reason, note: outages.note };
  } finally {
    outages.clear();
    restore();
  }
}

const names = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const fail = (subject, probe, details) => {
  throw new Outage(subject, "down", probe, details);
};

describe("the failure policy in an outage", () => {
  it("parks nothing in an hour of 503, tries few messages, and keeps their order", async () => {
    const all = names("m", 50);
    const { done, parked, tries } = await simulate(all, 4000, (_key, second) => second < 3600 && fail("shop"));
    expect([done, parked]).to.eql([all, []]);
    expect(tries.length).to.be.below(50 + 2 * 370);
  });

  it("parks nothing when a target refuses most messages at random", async () => {
    const all = names("m", 500);
    let seed = 7;
    const { done, parked } = await simulate(all, 25_000, () => {
      seed = (seed * 48_271) % 2_147_483_647;
      if (seed % 10 < 6) fail("shop");
    });
    expect([done.length, parked]).to.eql([all.length, []]);
  });

  it("tries no message while the probe fails", async () => {
    const { tries, reason } = await simulate(names("m", 5), 600, () =>
      fail("db", () => Promise.reject(new Error("no"))),
    );
    expect(tries).to.eql(["m0"]);
    expect(reason).to.equal("db cannot be reached: down");
  });

  it("parks after seven tries a message that meets an outage though the probe passes", async () => {
    const step = (key) => key === "m0" && fail("mail", () => Promise.resolve());
    const { tries, parked, reason } = await simulate(names("m", 2), 60, step);
    expect([tries, parked, reason]).to.eql([[...Array(7).fill("m0"), "m1"], ["m0"], undefined]);
  });

  it("finds without a probe that a target refuses only some messages", async () => {
    const step = (key) => ["m0", "m1", "m2"].includes(key) && fail("shop");
    const { done, parked, lastDoneAt } = await simulate(names("m", 5), 600, step);
    expect([done, parked]).to.eql([
      ["m3", "m4"],
      ["m0", "m1", "m2"],
    ]);
    expect(lastDoneAt).to.be.below(40);
  });

  for (const details of [{ retryAfterMs: 1000 }, { refusedLogin: true }]) {
    it(`never blames a message for ${Object.keys(details)[0]}`, async () => {
      const { parked, tries } = await simulate(names("m", 2), 3600, () =>
        fail("shop", () => Promise.resolve(), details),
      );
      expect(parked).to.eql([]);
      expect(new Set(tries)).to.eql(new Set(["m0"]));
    });
  }

  it("gets past hundreds of messages for a dead address in seconds, and says that they wait", async () => {
    const all = [...names("dead", 300), "alive"];
    const step = (key) => key !== "alive" && fail("hook", () => Promise.reject(new Error("no")));
    const { done, parked, tries, lastDoneAt, reason, note } = await simulate(all, 600, step, { computed: true });
    expect([done, parked, tries.length, reason]).to.eql([["alive"], [], 301, undefined]);
    expect(lastDoneAt).to.be.below(5);
    expect(note).to.include("hook cannot be reached");
  });

  it("keeps at most a thousand messages waiting, and sends them in order when their target is back", async () => {
    const all = names("m", 1200);
    const { done, tries } = await simulate(all, 600, (_key, second) => second < 100 && fail("hook"), {
      computed: true,
    });
    expect(done).to.eql(all);
    expect(tries.length).to.be.below(1200 + 1000 + 60);
  });
});
