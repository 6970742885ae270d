import { expect } from "chai";
import { clock } from "caravanserai/internal";
import { Gathering } from "../../../../bundles/platform/journal/gathering.ts";

function afterFlush(ms, writers) {
  let goOn;
  const wentOn = new Promise((resolve) => {
    goOn = resolve;
  });
  const gathering = new Gathering(goOn);
  gathering.flushed(ms, writers);
  return { gathering, wentOn };
}

describe("gathering writers for a flush", () => {
  // Time stands still, so that a busy machine cannot use up the wait before it begins.
  const { monotonic } = clock;
  before(() => {
    clock.monotonic = () => 0;
  });
  after(() => {
    clock.monotonic = monotonic;
  });

  it("never holds up a lone writer, a write that nobody waits for, or anyone on a quick disk", () => {
    expect(afterFlush(4, 1).gathering.holds(1)).to.equal(false);
    expect(afterFlush(4, 10).gathering.holds(0)).to.equal(false);
    const { gathering } = afterFlush(0.2, 10);
    gathering.flushed(50, 10);
    expect(gathering.holds(1)).to.equal(false);
  });

  it("waits on a slow disk for those who were just confirmed, and does so again when they came", async () => {
    const { gathering, wentOn } = afterFlush(4, 3);
    expect(gathering.holds(1)).to.equal(true);
    gathering.joined();
    gathering.joined();
    await wentOn;
    expect(gathering.holds(3)).to.equal(false);
    gathering.flushed(4, 3);
    expect(gathering.holds(1)).to.equal(true);
  });

  it("goes on without those who stay away, and does not wait for them at the next flush", async () => {
    const { gathering, wentOn } = afterFlush(4, 10);
    expect(gathering.holds(1)).to.equal(true);
    await wentOn;
    expect(gathering.holds(1)).to.equal(false);
    gathering.flushed(4, 10);
    expect(gathering.holds(1)).to.equal(false);
  });
});
