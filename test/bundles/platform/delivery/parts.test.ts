import { setImmediate as nextTurn } from "node:timers/promises";
import {
  Backlog,
  Checkpoints,
  fateOf,
  outageBackoff,
  outcomeOf,
  PrefetchWindow,
  SendQueue,
} from "caravanserai/delivery";
import { budget, clock, Outage, permanent } from "caravanserai/internal";
import { validationError } from "caravanserai/values";
import { expect } from "chai";
import fc from "fast-check";

const ignore = () => undefined;

describe("the parts of a source", () => {
  it("gives each class of failure its fate", () => {
    const policy = { maximum: 2, delay: () => 0 };
    const fates = (error) => [1, 2, 3].map((tries) => fateOf(outcomeOf(error), tries, policy));
    expect(fates(undefined)).to.eql(["acknowledge", "acknowledge", "acknowledge"]);
    expect(fates(new Error("no"))).to.eql(["retry", "retry", "park"]);
    expect(fates(new Outage("It", "down"))).to.eql(["giveBack", "giveBack", "giveBack"]);
    expect(fates(permanent(new Error("too large")))).to.eql(["park", "park", "park"]);
    expect(fates(validationError("malformed"))).to.eql(["park", "park", "park"]);
  });

  it("backs off to ten seconds, to minutes after a refused login, and for as long as a target asks", () => {
    const waits = (details) => {
      const backoff = outageBackoff();
      return Array.from({ length: 6 }, () => backoff.next(new Outage("It", "no", undefined, details)) / 1000);
    };
    expect(waits({})).to.eql([0.5, 1, 2, 4, 8, 10]);
    expect(waits({ refusedLogin: true })).to.eql([2, 8, 32, 128, 300, 300]);
    expect(waits({ retryAfterMs: 3000 })).to.eql([3, 3, 3, 4, 8, 10]);
  });

  it("reaches a position only when all before it are done, in whatever order they finish", () => {
    const positions = Array.from({ length: 12 }, (_, index) => index);
    const inAnyOrder = fc.property(fc.shuffledSubarray(positions, { minLength: 12 }), (order) => {
      const reached = [];
      const checkpoints = new Checkpoints((position) => reached.push(position));
      const finish = positions.map((position) => checkpoints.track(position));
      for (const [count, position] of order.entries()) {
        finish[position]();
        const firstOpen = Math.min(12, ...order.slice(count + 1));
        expect(reached).to.eql(positions.slice(0, firstOpen));
      }
    });
    fc.assert(inAnyOrder, { seed: 1 });
  });

  it("gives up every message that waits, also one whose group has just become free", async () => {
    const started = [];
    const backlog = new Backlog({ concurrency: 2 }, (received) => started.push(received), ignore);
    for (const key of ["first", "second", "third"]) backlog.add({ key, group: "one", count: 1, ack: ignore });
    backlog.resume();
    await nextTurn();
    backlog.pause();
    started[0].ack();
    expect(backlog.takeWaiting().map(({ key }) => key)).to.have.members(["second", "third"]);
    backlog.resume();
    await nextTurn();
    expect(started).to.have.length(1);
  });

  it("sends a message alone if it is larger than any accepted, and the others together", async () => {
    const queue = new SendQueue();
    const underWay = new Set();
    const seen = [];
    const send = async (name) => {
      underWay.add(name);
      seen.push([...underWay].join());
      await nextTurn();
      underWay.delete(name);
      if (name === "huge") throw new Error("too large");
    };
    const sizes = { first: 10, a: 10, b: 5, huge: 99, c: 10, d: 10 };
    const ends = await Promise.allSettled(
      Object.entries(sizes).map(([name, size]) => queue.run(size, () => send(name))),
    );
    expect(seen).to.eql(["first", "a", "a,b", "huge", "c", "c,d"]);
    expect(ends.filter(({ status }) => status === "rejected")).to.have.length(1);
  });

  it("sizes the prefetch by the route's pace and the messages' bytes", () => {
    let now = 0;
    const restore = clock.use({ now: () => now, monotonic: () => now, schedule: () => undefined });
    const window = new PrefetchWindow(1, () => undefined);
    const sizeAfter = (count, eachMs, bytes) => {
      for (let settled = 0; settled < count; settled++) {
        now += eachMs;
        window.settled(bytes);
      }
      return window.size;
    };
    try {
      expect(sizeAfter(20, 1000, 100)).to.equal(1);
      expect(sizeAfter(2000, 0.1, 100)).to.equal(500);
      expect(sizeAfter(1000, 0.1, budget.limit / 20)).to.be.at.most(5);
      expect(sizeAfter(2000, 0.1, 100)).to.equal(500);
      expect(sizeAfter(30, 100, 100)).to.be.at.most(8);
    } finally {
      restore();
    }
  });
});
