import { expect } from "chai";
import { survivesCrashes } from "../bundles/broker/activemq-broker/crash.ts";

describe("the broker's journal", () => {
  it("survives 200 rounds of kill -9 under load and compaction", async function () {
    this.timeout(900_000);
    expect(await survivesCrashes(200)).to.be.above(20_000);
  });
});
