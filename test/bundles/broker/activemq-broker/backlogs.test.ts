import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect } from "chai";
import fc from "fast-check";
import { Core } from "../../../../bundles/broker/activemq-broker/core/core.ts";
import { DEFAULT_SETTINGS } from "../../../../bundles/broker/activemq-broker/core/settings.ts";
import { queue } from "../../../../bundles/libraries/messages/destination.ts";
import { temporaryFolder, until } from "../../../support/index.ts";
import { openJournal, withoutDescriptors } from "../../platform/journal/support.ts";
import { clientOf, range, textOf } from "./support.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function heapUsed() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

const closers = [];

/** A broker that counts its reads of the disk. */
function open(folder = temporaryFolder()) {
  const { journal } = openJournal(folder, { segmentBytes: 8 << 20 });
  const store = journal.shared();
  const read = store.read.bind(store);
  const log = { warn: (_format, text) => broker.warnings.push(text), error: (error) => broker.faults.push(error) };
  const core = new Core(store, DEFAULT_SETTINGS, { log, blocked() {} });
  const broker = { core, folder, reads: 0, warnings: [], faults: [], ...clientOf(core) };
  store.read = (id) => {
    broker.reads++;
    return read(id);
  };
  closers.push(async () => {
    await core.close();
    await journal.close();
    expect(broker.faults).to.eql([]);
  });
  return broker;
}

async function closeAll() {
  for (const close of closers.splice(0)) await close();
}

async function fill(broker, name, count, fieldsOf, from = 0) {
  for (let sent = from; sent < from + count; sent += 1000) {
    await Promise.all(range(1000, sent).map((text) => broker.send(name, text, fieldsOf(Number(text)))));
  }
}

describe("a long backlog", () => {
  afterEach(closeAll);

  it("stays out of the heap when a selector and a browser have passed over it", async () => {
    const b = open();
    const count = 100_000;
    await fill(b, "q", 5000, (n) => ({ properties: { n } }));
    const before = heapUsed();
    await fill(b, "q", count, (n) => ({ properties: { n } }));
    await b.listen("q", { selector: `n = ${count - 1}` }).got(1);
    expect(b.browse("q", "n = 77777").map(textOf)).to.eql(["77777"]);
    expect((heapUsed() - before) / count).to.be.below(25);
  });

  it("of scheduled messages stays out of the heap, in the order of their times, through a restart", async () => {
    const first = open();
    const count = 30_000;
    const later = Date.now() + 3_600_000;
    const fieldsOf = (n) => ({ deliveryTime: later + ((n * 7919) % 1000) });
    await fill(first, "warm-up", 2000, fieldsOf);
    await first.core.admin.deleteDestination(queue("warm-up"));
    // What a message costs shows in every third. What the process allocates once, such as a source map, does not.
    const third = count / 3;
    const growth = [];
    for (const from of [0, third, 2 * third]) {
      const before = heapUsed();
      await fill(first, "q", third, fieldsOf, from);
      growth.push((heapUsed() - before) / third);
    }
    expect(Math.min(...growth)).to.be.below(40);
    await closeAll();
    const b = open(first.folder);
    const jobs = [...b.core.admin.scheduled()];
    const inOrder = range(count).sort((one, other) => fieldsOf(one).deliveryTime - fieldsOf(other).deliveryTime);
    expect(jobs.map(({ message }) => textOf(message))).to.eql(inOrder);
    expect([b.core.admin.unschedule(jobs[5].job), b.core.admin.unschedule(jobs[5].job)]).to.eql([true, false]);
    await b.send("q", "soon", { deliveryTime: Date.now() + 20 });
    expect(await b.listen("q").got(1)).to.eql(["soon"]);
    expect(b.core.admin.destination(queue("q")).scheduled).to.equal(count - 1);
  });

  it("agrees with a model while selectors, purges and returns work all along it", async () => {
    const step = fc.tuple(fc.constantFrom("pull", "pull", "release", "ack", "purge", "send"), fc.nat(3), fc.nat(3000));
    const selectors = [undefined, "colour = 1", "colour = 2", "colour = 3"];
    const colourOf = (n) => [0, 1, 2, 3].findLast((colour) => n % [1, 3, 50, 1700][colour] === 0);
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 40 }), async (steps) => {
        const b = open();
        let model = [];
        let sent = 0;
        const send = async (count) => {
          const added = range(count, sent).map((text) => ({ n: Number(text), colour: colourOf(Number(text)) }));
          sent += count;
          model.push(...added);
          await Promise.all(added.map(({ n, colour }) => b.send("q", String(n), { properties: { n, colour } })));
        };
        await send(12_000);
        const consumers = selectors.map((selector) => b.connection.consume({ destination: queue("q"), selector }));
        for (const [action, who, amount] of steps) {
          const held = model.filter(({ holder }) => holder === who);
          if (action === "send") await send(amount);
          if (action === "pull") {
            const wanted = model.filter(({ colour, delivery }) => !delivery && (who === 0 || colour === who));
            const taken = wanted.slice(0, amount % 300);
            for (const item of taken) Object.assign(item, { holder: who, delivery: consumers[who].pull() });
            expect(taken.map(({ delivery }) => Number(textOf(delivery.message)))).to.eql(taken.map(({ n }) => n));
          }
          if (action === "release" || action === "ack") {
            for (const item of held) item.delivery[action]();
            if (action === "ack") model = model.filter(({ holder }) => holder !== who);
            for (const item of held) Object.assign(item, { holder: undefined, delivery: undefined });
          }
          if (action === "purge") {
            const from = amount * 4;
            await b.core.admin.purge("q", { selector: `n BETWEEN ${from} AND ${from + 400}` });
            model = model.filter(({ n, delivery }) => delivery || n < from || n > from + 400);
          }
        }
        expect(b.holds("q").join()).to.equal(model.map(({ n }) => n).join());
        await closeAll();
      }),
      { seed: 11, numRuns: 3, endOnFailure: true },
    );
  });

  it("loses its expired messages at any depth, and no others", async () => {
    const b = open();
    const expiration = Date.now() + 1000;
    await fill(b, "q", 12_000, (n) => ({ expiration: n % 997 === 0 ? expiration : 0 }));
    await until(() => b.core.admin.destination(queue("ActiveMQ.DLQ"))?.depth === 13);
    expect(b.holds("q")).to.eql(range(12_000).filter((text) => text % 997 !== 0));
  });

  it("is read at most twice when its groups are closed again and again, and each group keeps its order", async () => {
    const b = open();
    const count = 9000;
    await fill(b, "q", count, (n) => ({
      groupId: String(n % 3),
      groupSequence: Math.floor(n / 3) % 10 === 9 ? -1 : 0,
    }));
    const groups = [[], [], []];
    const each = (delivery) => {
      groups[delivery.message.groupId].push(textOf(delivery.message));
      setImmediate(() => delivery.ack());
    };
    for (let consumers = 0; consumers < 4; consumers++) b.listen("q", { prefetch: 10, each });
    await until(() => groups.flat().length === count);
    expect(groups).to.eql([0, 1, 2].map((group) => range(count).filter((text) => text % 3 === group)));
    expect(b.reads).to.be.at.most(2 * count);
  });

  it("of dead letters gives up one by its key without reading the others, after a restart too", async () => {
    const first = open();
    first.listen("orders", { each: (delivery) => delivery.reject("No such customer.") });
    await fill(first, "orders", 10_000, () => ({}));
    await until(() => first.core.admin.destination(queue("ActiveMQ.DLQ"))?.depth === 10_000);
    const letter = [...first.core.admin.deadLetters()][9000];
    expect(letter).to.deep.include({ queue: "ActiveMQ.DLQ", origin: queue("orders"), cause: "No such customer." });
    await closeAll();
    const b = open(first.folder);
    expect(b.core.admin.deadLetter(letter.queue, letter.key)).to.deep.include({ time: letter.time });
    expect(await b.core.admin.retry(letter.queue, { keys: [letter.key] })).to.equal(1);
    expect(b.reads).to.equal(2);
    await until(() => b.holds("orders").join() === "9000");
  });

  it("waits while no descriptor is left, and is then delivered whole and in order", async () => {
    const b = open();
    await b.sendAll("q", range(100));
    await b.send("later", "due", { deliveryTime: Date.now() + 30 });
    let listener;
    await withoutDescriptors(async () => {
      listener = b.listen("q", { each: (delivery) => delivery.ack() });
      await until(() => b.reads > 3);
      expect([listener.deliveries, b.warnings]).to.eql([
        [],
        ["Deliveries are waiting. The journal cannot be read: EMFILE: simulated"],
      ]);
    });
    expect(await listener.got(100)).to.eql(range(100));
    expect(await b.listen("later").got(1)).to.eql(["due"]);
  });
});
