import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect } from "chai";
import fc from "fast-check";
import { KeyIndex } from "../../../../bundles/platform/journal/key-index.ts";
import { LENGTH, RecordIndex } from "../../../../bundles/platform/journal/record-index.ts";
import { temporaryFolder } from "../../../support/index.ts";
import { openJournal } from "./support.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function memory() {
  collectGarbage();
  collectGarbage();
  return process.memoryUsage();
}

describe("the journal's maps", () => {
  it("keep simple values and odd keys exactly", async () => {
    const folder = temporaryFolder();
    const values = ["", "é\0", "\ud800", true, false, 0, -0, NaN, 1e308, null, undefined, Buffer.from([255, 15, 2])];
    const keys = ["\ud800", "\ud801", "\ufffd", '"', ...values.slice(4).map((_, n) => "k".repeat(n * 1000))];
    const entries = keys.map((key, n) => [key, values[n]]);
    const first = openJournal(folder).journal;
    for (const [key, value] of entries) first.open("s").map("m").set(key, value);
    await first.close();
    const second = openJournal(folder).journal;
    expect([...second.open("s").map("m").entries()]).to.eql(entries);
    await second.close();
  });

  it("can be changed while their keys are read", async () => {
    const { journal } = openJournal(temporaryFolder(), { segmentBytes: 1 << 20 });
    const map = journal.open("s").map("m");
    for (let n = 0; n < 2000; n++) map.set(String(n), n);
    const seen = [];
    for (const key of map.keys()) {
      seen.push(Number(key));
      map.delete(String(Number(key) + 1));
      if (seen.length % 100 === 0) map.set(key, 0);
      else map.delete(key);
    }
    expect(seen).to.eql(Array.from({ length: 1000 }, (_, n) => n * 2));
    expect(map.size).to.equal(10);
    await journal.close();
  });

  it("keep their keys out of the heap, through a restart too", async () => {
    const folder = temporaryFolder();
    const count = 100_000;
    const keyOf = (n) => String(n).padStart(60, "order-");
    const first = openJournal(folder, { segmentBytes: 8 << 20 }).journal;
    const written = first.open("s").map("m");
    for (let n = 0; n < count; n++) written.set(keyOf(n), n);
    await first.close();
    const before = memory();
    const second = openJournal(folder).journal;
    const map = second.open("s").map("m");
    expect((memory().heapUsed - before.heapUsed) / count).to.be.below(10);
    expect([map.size, map.get(keyOf(4711)), map.has(keyOf(count))]).to.eql([count, 4711, false]);
    await second.close();
  });

  it("find by key what a Map finds", () => {
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.boolean(), fc.nat(300), fc.nat(200)), { maxLength: 30 }), (runs) => {
        const index = new KeyIndex();
        const model = new Map();
        let id = 0;
        for (const [adds, first, count] of runs) {
          for (let key = first; key < first + count; key++) {
            expect(index.delete(String(key))).to.equal(model.get(key) ?? 0);
            model.delete(key);
            if (!adds) continue;
            index.add(String(key), ++id);
            model.set(key, id);
          }
        }
        const ids = [];
        for (let next = index.recordAfter(0); next !== 0; next = index.recordAfter(next)) ids.push(next);
        expect([index.size, ids]).to.eql([model.size, [...model.values()]]);
      }),
      { seed: 2, numRuns: 50 },
    );
  });
});

describe("the journal's index of records", () => {
  it("finds what a Map finds, in whatever order the ids come", () => {
    const run = fc.tuple(fc.boolean(), fc.nat(40_000), fc.nat(3000), fc.constantFrom(1, 1, 2, 7));
    fc.assert(
      fc.property(fc.array(run, { maxLength: 30 }), (runs) => {
        const index = new RecordIndex();
        const model = new Map();
        for (const [number, [adds, first, count, stride]] of runs.entries()) {
          for (let id = first; id < first + count * stride; id += stride) {
            if (adds) {
              index.put(id, 1, 0, number, 1, 0);
              model.set(id, number);
            } else if (model.delete(id)) {
              index.clear(index.find(id));
            }
          }
        }
        const found = [];
        index.forEach((id, slots, slot) => found.push([id, slots[slot + LENGTH]]));
        expect(found.join()).to.equal([...model].sort(([a], [b]) => a - b).join());
      }),
      { seed: 3, numRuns: 30 },
    );
  });

  it("costs little for records that outlast their neighbours", () => {
    const before = memory();
    const index = new RecordIndex();
    for (let id = 1; id <= 2_000_000; id++) {
      index.put(id, 1, 0, 0, 1, 0);
      if (id % 200 !== 0) index.clear(index.find(id));
    }
    const after = memory();
    const bytes = after.heapUsed + after.arrayBuffers - before.heapUsed - before.arrayBuffers;
    expect(bytes / 10_000).to.be.below(200);
    expect(index.find(200)).to.be.at.least(0);
  });
});
