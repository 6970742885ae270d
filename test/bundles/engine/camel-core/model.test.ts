// Generated routes under failures, outages, redeploys and power cuts, judged by the invariants in docs/commits.md.
// `npm run model` runs many rounds; MODEL_SEED and MODEL_ROUNDS choose them. A seed fixes the routes, but not the
// timing.
import { expect } from "chai";
import { simulateDisk } from "../../../support/disk.ts";
import { runRound } from "./model/round.ts";

const FIRST_SEED = Number(process.env.MODEL_SEED ?? 1);
const ROUNDS = Number(process.env.MODEL_ROUNDS ?? 5);

describe("generated routes under faults", function () {
  this.timeout(120_000);
  const injected = { failures: 0, outages: 0, cutOffs: 0 };
  let restoreDisk;
  before(() => {
    restoreDisk = simulateDisk({ flushMs: 3, powerCuts: true });
  });
  after(() => restoreDisk());

  for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
    it(`keep the invariants with seed ${seed}`, async () => {
      const { violations, routes, counts } = await runRound(seed);
      for (const kind of Object.keys(injected)) injected[kind] += counts[kind];
      expect(violations.length, [...violations.slice(0, 20), ...routes.slice(0, 3)].join("\n")).to.equal(0);
    });
  }

  it("have met each kind of fault", () => {
    for (const [kind, count] of Object.entries(injected)) expect(count, kind).to.be.above(0);
  });
});
