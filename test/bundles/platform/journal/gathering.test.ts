import { expect } from "chai";
import { clock } from "caravanserai/internal";
import { realDevice } from "../../../../bundles/platform/journal/disk.ts";
import { Gathering } from "../../../../bundles/platform/journal/gathering.ts";
import { temporaryFolder, until } from "../../../support/index.ts";
import { openJournal, systemError } from "./support.ts";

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
    expect([gathering.holds(1), gathering.isInVain]).to.eql([false, true]);
  });
});

describe("a slow disk whose writers do not come back", () => {
  /** A writer comes during each flush. The sixth one's write "fails", or its flush "ends at once". */
  async function eventsWith(sixth) {
    const events = [];
    let writers = 0;
    const join = () => {
      const number = ++writers;
      store.add(1, Buffer.from("x"));
      store.flush((error) => events.push(`${error ? "refused" : "confirmed"} ${number}`));
    };
    const device = {
      ...realDevice,
      write(...values) {
        if (writers === 6 && sixth === "fails") throw systemError("EIO");
        realDevice.write(...values);
      },
      flush(_descriptor, done) {
        events.push(`flush ${writers}`);
        if (writers === 6) return done(null);
        setImmediate(join);
        return setTimeout(() => done(null), 10);
      },
    };
    const { journal } = openJournal(temporaryFolder(), { device });
    const store = journal.open("s");
    join();
    await until(() => events.some((event) => /ed 6/.test(event)));
    await journal.close().catch(() => undefined);
    return events;
  }

  it("gets its next flush before the last is confirmed, and writers hear in their order", async () => {
    expect((await eventsWith("ends at once")).slice(-3)).to.eql(["flush 6", "confirmed 5", "confirmed 6"]);
  });

  it("confirms what was flushed although the next write fails", async () => {
    expect((await eventsWith("fails")).slice(-2)).to.eql(["confirmed 5", "refused 6"]);
  });
});
