// The model of camel-core/model.test.ts with its routes in the main process, in one worker and in two, calling each other through
// direct-vm: and vm:. Workers are killed too. `npm run model` runs many rounds.
import { expect } from "chai";
import { simulateDisk } from "../support/disk.ts";
import { runRound } from "../bundles/engine/camel-core/model/round.ts";

const FIRST_SEED = Number(process.env.MODEL_SEED ?? 1);
const ROUNDS = Number(process.env.MODEL_ROUNDS ?? 1);
const SIZE = process.env.MODEL_ROUNDS ? { size: 15, crashCount: 2 } : { size: 8, crashCount: 1 };

describe("generated routes in workers under faults", function () {
  this.timeout(180_000);
  let kills = 0;
  let restoreDisk;
  before(() => {
    restoreDisk = simulateDisk({ flushMs: 3, powerCuts: true });
  });
  after(() => restoreDisk());

  for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
    it(`keep the invariants with seed ${seed}`, async () => {
      const { violations, routes, counts } = await runRound(seed, { ...SIZE, withWorkers: true });
      kills += counts.kills;
      expect(violations.length, [...violations.slice(0, 20), ...routes.slice(0, 3)].join("\n")).to.equal(0);
    });
  }

  it("have lost a worker", () => {
    expect(kills).to.be.above(0);
  });
});
