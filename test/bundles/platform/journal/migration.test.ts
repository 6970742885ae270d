import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { extract } from "tar";
import { realDevice } from "../../../../bundles/platform/journal/disk.ts";
import { cutPower, simulateDisk } from "../../../support/disk.ts";
import { temporaryFolder } from "../../../support/index.ts";
import { openJournal, segmentFiles } from "./support.ts";

const KEYS = "idempotent/1 orders/once";
const GROUPS = "aggregate/1 orders/collect";
const open = (home, device) => openJournal(join(home, "data/journal"), { segmentBytes: 300_000, device });

function releasedHome() {
  const home = temporaryFolder();
  extract({ file: join(import.meta.dirname, "../../../stored/home-0.1.0.tar.gz"), cwd: home, sync: true });
  return home;
}

/** A copy of the journal as it is now. A file that compaction deletes meanwhile is simply not in it. */
function imageOf(home) {
  const image = temporaryFolder();
  for (const store of ["broker", "routes"].map((name) => join("data/journal", name))) {
    for (const name of existsSync(join(home, store)) ? readdirSync(join(home, store)) : []) {
      try {
        cpSync(join(home, store, name), join(image, store, name));
      } catch (error) {
        expect(error.code).to.equal("ENOENT");
      }
    }
  }
  return image;
}

describe("the routes' state of format 1", () => {
  it("moves into the shared store whole and in order, wherever a kill or a power cut interrupts that", async () => {
    const home = releasedHome();
    const keys = Array.from({ length: 300 }, (_, n) => [`key ${n}`, n]);
    const groups = Array.from({ length: 25 }, (_, n) => [`group/${n}`, { message: String(n).padEnd(100_000) }]);
    const before = open(home).journal;
    for (const [key, value] of keys) before.open("routes").map(KEYS).set(key, value);
    for (const [key, value] of groups) before.open("routes").map(GROUPS).set(key, value);
    await before.close();

    const images = [];
    const write = (...parts) => {
      realDevice.write(...parts);
      if (parts[1].length > 20) images.push(imageOf(home));
    };
    const restore = simulateDisk({ powerCuts: true });
    try {
      const { journal } = open(home, { ...realDevice, write });
      await journal.migrate();
      await journal.close();
    } finally {
      restore();
    }
    const cut = images.map(imageOf);
    expect(cut.map(cutPower).filter((lost) => lost > 0)).to.have.length.above(8);

    for (const image of [home, ...images, ...cut]) {
      const { journal, damage } = open(image);
      await journal.migrate();
      const shared = journal.shared();
      expect([...shared.map(KEYS).entries()]).to.eql(keys);
      expect([...shared.map(GROUPS).entries()]).to.eql(groups);
      expect([shared.map("aggregate-steps/1").size, shared.map("queues").has("orders")]).to.eql([1, true]);
      expect([damage, existsSync(join(image, "data/journal/routes"))]).to.eql([[], false]);
      await journal.close();
    }
  });

  it("leaves the maps of a user's bundle that is named routes where they are", async () => {
    const home = releasedHome();
    const { journal } = open(home);
    journal.open("routes").map("counters").set("starts", 3);
    await journal.migrate();
    expect(journal.open("routes").map("counters").get("starts")).to.equal(3);
    expect(journal.open("routes").map("aggregate-steps/1").size).to.equal(0);
    expect(journal.shared().map("aggregate-steps/1").size).to.equal(1);
    await journal.close();
  });

  it("is written to a segment of format 2, which the first release refuses", async () => {
    const home = releasedHome();
    const { journal } = open(home);
    await journal.migrate();
    await journal.close();
    const formats = segmentFiles(join(home, "data/journal"), "broker").map((file) =>
      readFileSync(file).readUInt32LE(4),
    );
    expect(formats).to.eql([1, 2]);
  });
});
