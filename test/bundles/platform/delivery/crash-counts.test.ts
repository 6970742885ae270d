import { CrashCounts } from "caravanserai/delivery";
import { expect } from "chai";

describe("the counts of crashes", () => {
  it("count a crash once for equal messages that were under way together", async () => {
    const store = { map: new Map([["", 0]]), flushed: () => Promise.resolve() };
    const counts = new CrashCounts(store);
    await counts.open();
    for (let copy = 0; copy < 8; copy++) {
      expect(counts.failureOf("same", "A message")).to.equal(undefined);
      await counts.guard("same", () => undefined);
    }
    expect(store.map.get("same")).to.equal(1);
  });
});
