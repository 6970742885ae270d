import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect } from "chai";
import fc from "fast-check";
import { realDevice } from "../../../../bundles/platform/journal/disk.ts";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { openJournal, segmentFiles, smallDevice } from "./support.ts";

function records(store) {
  const found = [];
  store.forEach((id, tag, mark) => found.push({ id, tag, mark, text: store.read(id).toString() }));
  return found;
}

const texts = (store) => records(store).map(({ text }) => text.trim());

/** A closed journal with `count` frames of two records each. */
async function written(count, segmentBytes = 1 << 20) {
  const folder = temporaryFolder();
  const { journal } = openJournal(folder, { segmentBytes });
  const store = journal.open("s");
  for (let n = 0; n < count; n++) {
    for (const half of "ab") store.add(1, Buffer.from(`${n}${half}`.padEnd(100)));
    await store.flushed();
  }
  await journal.close();
  return folder;
}

/** Three full segments with summaries; the third removes a record of the first. */
async function summarised() {
  const folder = await written(5, 400);
  const { journal } = openJournal(folder, { segmentBytes: 400 });
  const store = journal.open("s");
  store.remove(1);
  for (const half of "ab") store.add(1, Buffer.from(`5${half}`.padEnd(100)));
  await store.flushed();
  store.setMark(2, 1);
  await until(() => existsSync(join(folder, "s/0000000003.summary")));
  await journal.close();
  return folder;
}

async function reopened(folder) {
  const { journal, damage } = openJournal(folder);
  const found = texts(journal.open("s"));
  await journal.close();
  return { found, damage };
}

const pairs = (numbers) => numbers.flatMap((n) => [`${n}a`, `${n}b`]);
const range = (count) => [...Array(count).keys()];

function edit(file, change) {
  const content = readFileSync(file);
  change(content);
  writeFileSync(file, content);
}

describe("the journal", () => {
  it("agrees with a model through writes, compaction, restarts and crashes", async () => {
    const step = fc.oneof(
      {
        weight: 8,
        arbitrary: fc.record({ do: fc.constant("add"), size: fc.nat(600), tag: fc.integer({ min: 1, max: 5 }) }),
      },
      { weight: 8, arbitrary: fc.record({ do: fc.constant("remove"), which: fc.nat(1000) }) },
      { weight: 3, arbitrary: fc.record({ do: fc.constant("mark"), which: fc.nat(1000), mark: fc.nat() }) },
      {
        weight: 3,
        arbitrary: fc.record({
          do: fc.constantFrom("set", "set", "delete"),
          key: fc.constantFrom("a", "b", "é\0", ""),
          value: fc.nat(),
        }),
      },
      { weight: 8, arbitrary: fc.record({ do: fc.constant("flush") }) },
      { weight: 1, arbitrary: fc.record({ do: fc.constantFrom("restart", "crash") }) },
    );
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 150, maxLength: 300 }), async (steps) => {
        let folder = temporaryFolder();
        let opened = openJournal(folder, { segmentBytes: 700 });
        let store = opened.journal.open("s");
        let model = { records: [], map: new Map() };
        let confirmed = structuredClone(model);
        for (const [n, next] of [...steps, { do: "restart" }].entries()) {
          const target = model.records[next.which % model.records.length];
          if (next.do === "add") {
            const text = String(n).padEnd(next.size, "x");
            model.records.push({ id: store.add(next.tag, Buffer.from(text)), tag: next.tag, mark: 0, text });
          } else if (next.do === "remove" && target) {
            store.remove(target.id);
            model.records = model.records.filter((record) => record !== target);
          } else if (next.do === "mark" && target) {
            target.mark = next.mark;
            store.setMark(target.id, target.mark);
          } else if (next.do === "set" || next.do === "delete") {
            model.map.delete(next.key);
            if (next.do === "set") model.map.set(next.key, next.value);
            store.map("m")[next.do](next.key, next.value);
          } else if (next.do === "flush") {
            await store.flushed();
            confirmed = structuredClone(model);
          } else if (next.do === "restart" || next.do === "crash") {
            if (next.do === "crash") {
              const image = temporaryFolder();
              // A file that compaction deletes while it is being copied is simply not in the image.
              for (const name of existsSync(join(folder, "s")) ? readdirSync(join(folder, "s")) : []) {
                try {
                  cpSync(join(folder, "s", name), join(image, "s", name));
                } catch (error) {
                  expect(error.code).to.equal("ENOENT");
                }
              }
              folder = image;
              model = confirmed;
            }
            await opened.journal.close();
            opened = openJournal(folder, { segmentBytes: 700 });
            store = opened.journal.open("s");
            confirmed = structuredClone(model);
            expect(opened.damage).to.eql([]);
          }
          expect(records(store)).to.eql(model.records);
          expect([...store.map("m").entries()]).to.eql([...model.map]);
        }
        await opened.journal.close();
      }),
      { seed: 4, numRuns: 20, endOnFailure: true },
    );
  });

  it("reads back frames that mix large and small records, whose checksums are joined", async () => {
    const size = fc.oneof(fc.nat(100), fc.integer({ min: 16_380, max: 300_000 }));
    const frames = fc.array(fc.array(size, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 });
    const roundTrip = async (sizesByFrame) => {
      const folder = temporaryFolder();
      const { journal } = openJournal(folder, { segmentBytes: 1 << 20 });
      const store = journal.open("s");
      const added = [];
      for (const sizes of sizesByFrame) {
        for (const length of sizes) {
          added.push(`${length}`.repeat(length).slice(0, length));
          store.add(1, Buffer.from(added.at(-1)));
        }
        await store.flushed();
      }
      await journal.close();
      expect(await reopened(folder)).to.eql({ found: added, damage: [] });
    };
    await fc.assert(fc.asyncProperty(frames, roundTrip), { seed: 1, numRuns: 15 });
  });

  it("creates nothing before the first write", async () => {
    const folder = join(temporaryFolder(), "journal");
    const { journal } = openJournal(folder);
    await journal.open("s").flushed();
    await journal.close();
    expect(existsSync(folder)).to.equal(false);
  });

  it("keeps stores of any name apart, and values' types", async () => {
    const folder = temporaryFolder();
    const names = ["a", "A", "../a", "@scope/a", ".reserve", "x".repeat(400)];
    const value = (name) => ({
      name,
      at: new Date(5),
      bytes: Buffer.from(name),
      big: 1n << 60n,
      map: new Map([[1, [2]]]),
    });
    const first = openJournal(folder).journal;
    for (const name of names) first.open(name).map("m").set("k", value(name));
    await first.close();
    const second = openJournal(folder).journal;
    for (const name of names) expect(second.open(name).map("m").get("k")).to.eql(value(name));
    await second.close();
  });

  it("lets old records pin no disk", async () => {
    const { journal } = openJournal(temporaryFolder());
    const store = journal.open("s");
    for (let round = 0; round < 300; round++) {
      if (round % 30 === 0) store.add(1, Buffer.from(`old ${round}`));
      const id = store.add(2, Buffer.alloc(1500));
      await store.flushed();
      store.remove(id);
    }
    await until(() => store.diskBytes < 4 * 4096);
    expect(texts(store)).to.eql(range(10).map((n) => `old ${n * 30}`));
    await journal.close();
  });

  it("keeps whole transactions only, wherever the tail is cut or zeroed", async () => {
    const original = await written(4);
    const size = statSync(segmentFiles(original, "s")[0]).size;
    const frame = (size - 20) / 4;
    for (let cut = 1; cut < size; cut += 37) {
      for (const harm of [(file) => truncateSync(file, cut), (file) => edit(file, (content) => content.fill(0, cut))]) {
        const folder = temporaryFolder();
        cpSync(join(original, "s"), join(folder, "s"), { recursive: true });
        harm(segmentFiles(folder, "s")[0]);
        const { journal, damage } = openJournal(folder);
        const intact = pairs(range(Math.max(0, Math.floor((cut - 20) / frame))));
        journal.open("s").add(1, Buffer.from("after"));
        expect(damage.map(({ severity }) => severity)).to.eql(["warning"]);
        expect(readdirSync(join(folder, "s/damaged"))).to.have.length(1);
        await journal.close();
        expect(await reopened(folder)).to.eql({ found: [...intact, "after"], damage: [] });
      }
    }
  });

  it("sets damage in the middle aside, reports it once and reads on", async () => {
    const folder = await written(5);
    edit(segmentFiles(folder, "s")[0], (content) => {
      content[content.indexOf("2b")] ^= 1;
    });
    const { journal, damage } = openJournal(folder);
    expect(texts(journal.open("s"))).to.eql(pairs([0, 1, 3, 4]));
    expect(damage.map(({ code, severity }) => [code, severity])).to.eql([["JOURNAL_DAMAGED", "error"]]);
    expect(readFileSync(journal.damagedFiles()[0], "latin1")).to.include("2a");
    await until(() => !existsSync(join(folder, "s/0000000001.log")));
    await journal.close();
    expect(await reopened(folder)).to.eql({ found: pairs([0, 1, 3, 4]), damage: [] });
  });

  it("notices an older file that has lost its end", async () => {
    const folder = await written(6, 400);
    truncateSync(segmentFiles(folder, "s")[1], 0);
    const { found, damage } = await reopened(folder);
    expect(found).to.eql(pairs([0, 1, 4, 5]));
    expect(damage[0].message).to.include("are missing");
  });

  it("does not take a frame inside a record for a real one", async () => {
    const inner = readFileSync(segmentFiles(await written(1), "s")[0]);
    const folder = temporaryFolder();
    const { journal } = openJournal(folder);
    journal.open("s").add(1, Buffer.concat([inner, Buffer.alloc(10, 1)]));
    await journal.close();
    edit(segmentFiles(folder, "s")[0], (content) => content.fill(0, content.length - 5));
    expect((await reopened(folder)).found).to.eql([]);
  });

  it("refuses a record that rots while it is open, and saves its neighbours", async () => {
    const folder = await written(2);
    const { journal, damage } = openJournal(folder);
    const store = journal.open("s");
    edit(segmentFiles(folder, "s")[0], (content) => {
      content[content.indexOf("0a ")] ^= 1;
    });
    expect(() => store.read(1)).to.throw(/damaged/);
    expect(damage).to.have.length(1);
    await until(() => !existsSync(join(folder, "s/0000000001.log")));
    await journal.close();
    expect((await reopened(folder)).found).to.eql(["0b", "1a", "1b"]);
  });

  it("opens full segments from their summaries, and from the files when a summary is wrong", async () => {
    const folder = await summarised();
    const whole = { found: ["0b", ...pairs([1, 2, 3, 4, 5])], damage: [] };
    expect(await reopened(folder)).to.eql(whole);
    edit(join(folder, "s/0000000001.summary"), (content) => {
      content[20] ^= 1;
    });
    cpSync(join(folder, "s/0000000003.summary"), join(folder, "s/0000000002.summary"));
    expect(await reopened(folder)).to.eql(whole);
  });

  it("reports, once, a full segment that was deleted behind its back", async () => {
    const folder = await summarised();
    rmSync(join(folder, "s/0000000002.log"));
    const { journal, damage } = openJournal(folder);
    journal.open("s");
    expect([damage.map(({ at, severity }) => [at.file, severity]), journal.damagedFiles().length]).to.eql([
      [[join(folder, "s/0000000002.log"), "error"]],
      1,
    ]);
    await journal.close();
    expect(await reopened(folder)).to.eql({ found: ["0b", ...pairs([1, 4, 5])], damage: [] });
  });

  it("finds damage behind a summary without being asked to read it, and loses only that record", async () => {
    const folder = await summarised();
    edit(segmentFiles(folder, "s")[1], (content) => {
      content[content.indexOf("2b ")] ^= 1;
    });
    const { journal, damage } = openJournal(folder);
    journal.open("s");
    expect(damage).to.eql([]);
    await until(() => !existsSync(join(folder, "s/0000000002.log")));
    expect([damage.length, journal.damagedFiles().length]).to.eql([2, 1]);
    await journal.close();
    expect(await reopened(folder)).to.eql({ found: ["0b", "1a", "1b", "2a", ...pairs([3, 4, 5])], damage: [] });
  });

  it("refuses a later format and leaves it as it is", async () => {
    const folder = await written(1);
    const [file] = segmentFiles(folder, "s");
    edit(file, (content) => {
      content.writeUInt32LE(3, 4);
      content.writeUInt32LE(crc32(content.subarray(0, 16)), 16);
    });
    const before = readFileSync(file);
    expect(() => openJournal(folder).journal.open("s")).to.throw(/has format 3/);
    expect(readFileSync(file)).to.eql(before);
  });

  for (const filledByOthers of [false, true]) {
    it(`takes removals on a disk that ${filledByOthers ? "another program" : "it"} has filled, and then has room again`, async () => {
      const folder = temporaryFolder();
      const device = smallDevice(folder, 100_000);
      const { journal, stalls } = openJournal(folder, { device, segmentBytes: 1 << 20 });
      const store = journal.open("s");
      const ids = [];
      while (store.hasRoom(1000)) {
        ids.push(store.add(1, Buffer.alloc(1000)));
        await store.flushed();
      }
      expect(ids.length).to.be.within(70, 90);
      if (filledByOthers) device.foreign = device.freeBytes();
      for (const id of ids) {
        store.remove(id);
        await store.flushed();
      }
      await until(() => store.hasRoom(50_000));
      expect(stalls).to.eql([]);
      await journal.close();
      expect((await reopened(folder)).found).to.eql([]);
    });
  }

  it("waits, and says so, when a write does not fit even the reserve", async () => {
    const folder = temporaryFolder();
    const device = smallDevice(folder, 100_000);
    const { journal, stalls } = openJournal(folder, { device });
    const store = journal.open("s");
    device.foreign = 90_000;
    store.add(1, Buffer.from("large".padEnd(20_000)));
    const flushed = store.flushed();
    await until(() => stalls.length > 0);
    device.foreign = 0;
    await flushed;
    expect(stalls.map((problem) => problem?.code)).to.eql(["JOURNAL_FAILED", undefined]);
    await journal.close();
    expect(await reopened(folder)).to.eql({ found: ["large"], damage: [] });
  });

  it("confirms nothing after a failed flush", async () => {
    let broken = true;
    const flush = (descriptor, done) =>
      broken ? done(new Error("EIO: i/o error")) : realDevice.flush(descriptor, done);
    const { journal } = openJournal(temporaryFolder(), { device: { ...realDevice, flush } });
    const store = journal.open("s");
    for (const text of ["first", "second"]) {
      store.add(1, Buffer.from(text));
      expect((await rejection(store.flushed())).code).to.equal("JOURNAL_FAILED");
      broken = false;
    }
    expect((await rejection(journal.close())).message).to.include("EIO");
  });

  it("shares one flush among concurrent writers", async () => {
    let flushes = 0;
    const flush = (descriptor, done) => {
      flushes++;
      realDevice.flush(descriptor, done);
    };
    const { journal } = openJournal(temporaryFolder(), { device: { ...realDevice, flush } });
    const store = journal.open("s");
    await Promise.all(
      range(100).map(async (n) => {
        store.add(1, Buffer.from([n]));
        await store.flushed();
      }),
    );
    expect(flushes).to.equal(1);
    await journal.close();
  });
});
