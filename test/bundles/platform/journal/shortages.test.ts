import fs from "node:fs";
import { expect } from "chai";
import { realDevice } from "../../../../bundles/platform/journal/disk.ts";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { openJournal, systemError, withoutDescriptors } from "./support.ts";

async function textsIn(folder) {
  const { journal, damage } = openJournal(folder);
  const store = journal.open("s");
  const texts = [];
  store.forEach((id) => texts.push(store.read(id).toString().trim()));
  await journal.close();
  expect(damage).to.eql([]);
  return texts;
}

/** A device whose flushes fail with ENOSPC while it is `full`, and then call `drop` as a kernel might. */
function thinDevice(drop = () => undefined) {
  const device = {
    ...realDevice,
    full: false,
    flushSync(descriptor) {
      if (!device.full) return;
      drop(descriptor);
      throw systemError("ENOSPC");
    },
    flush(descriptor, done) {
      if (device.full) drop(descriptor);
      done(device.full ? systemError("ENOSPC") : null);
    },
  };
  return device;
}

describe("the journal in a shortage", () => {
  it("waits for descriptors, says so, and then writes and compacts again", async () => {
    const folder = temporaryFolder();
    const { journal, stalls } = openJournal(folder);
    const store = journal.open("s");
    const first = store.add(1, Buffer.from("first".padEnd(5000)));
    await store.flushed();
    await withoutDescriptors(async () => {
      expect(() => store.read(first))
        .to.throw("The journal cannot be read")
        .with.property("name", "Outage");
      store.add(1, Buffer.from("second"));
      await until(() => stalls.length > 0);
      expect([store.hasRoom(1), store.shortage]).to.eql([false, "the process has no file descriptor left"]);
    });
    await store.flushed();
    expect([store.hasRoom(1), stalls.map((problem) => problem?.code)]).to.eql([true, ["JOURNAL_FAILED", undefined]]);
    store.remove(first);
    await until(() => store.diskBytes < 1000);
    await journal.close();
    expect(await textsIn(folder)).to.eql(["second"]);
  });

  it("writes again what a flush failed on for want of room, before it confirms it", async () => {
    const folder = temporaryFolder();
    const device = thinDevice();
    const { journal, stalls } = openJournal(folder, { device });
    const store = journal.open("s");
    store.add(1, Buffer.from("first"));
    await store.flushed();
    device.full = true;
    store.add(1, Buffer.from("second"));
    const flushed = store.flushed();
    await until(() => stalls.length > 0);
    const rewritten = [];
    device.write = (descriptor, bytes, position) => {
      rewritten.push(bytes.includes("second"));
      realDevice.write(descriptor, bytes, position);
    };
    device.full = false;
    await flushed;
    expect(rewritten).to.eql([true]);
    await journal.close();
    expect(await textsIn(folder)).to.eql(["first", "second"]);
  });

  it("confirms nothing if the system has dropped what that flush was for", async () => {
    const device = thinDevice((descriptor) => fs.writeSync(descriptor, Buffer.alloc(30), 0, 30, 30));
    const { journal } = openJournal(temporaryFolder(), { device });
    device.full = true;
    journal.open("s").add(1, Buffer.from("lost"));
    expect((await rejection(journal.open("s").flushed())).message).to.include("has dropped");
    await rejection(journal.close());
  });

  it("flushes at most once on the main thread after the disk has become slow, through new segments too", async () => {
    let flushMs = 0;
    let slowOnMain = 0;
    const device = {
      ...realDevice,
      flush: (_descriptor, done) => (flushMs === 0 ? done(null) : setTimeout(() => done(null), flushMs)),
      flushSync() {
        if (flushMs > 0) slowOnMain++;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, flushMs);
      },
    };
    const { journal } = openJournal(temporaryFolder(), { device });
    const store = journal.open("s");
    for (let round = 0; round < 60; round++) {
      flushMs = round < 20 ? 0 : 12;
      store.add(1, Buffer.alloc(1500));
      // Every other frame has nobody waiting for it, and is flushed when its segment ends.
      await (round % 2 === 0 ? store.flushed() : new Promise(setImmediate));
    }
    await journal.close();
    expect(slowOnMain).to.be.at.most(1);
  });
});
