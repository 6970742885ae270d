import { expect } from "chai";
import { FileAges } from "../../core/deploy/file-ages.ts";
import { until } from "../support/index.ts";

describe("the age of a file in deploy/", () => {
  for (const skewMs of [-600_000, 600_000]) {
    it(`counts from its first sighting when its time is ${skewMs} ms off`, async () => {
      const ages = new FileAges();
      const file = { signature: "new", changedAt: Date.now() + skewMs };
      ages.endScan();
      expect(ages.of("a.xml", file)).to.equal(0);
      await until(() => {
        ages.endScan();
        return ages.of("a.xml", file) >= 50;
      });
    });
  }

  it("counts from its own time when that lies since the last scan", () => {
    const ages = new FileAges();
    ages.endScan();
    expect(ages.of("a.xml", { signature: "new", changedAt: Date.now() - 200 })).to.be.within(199, 60_000);
  });
});
