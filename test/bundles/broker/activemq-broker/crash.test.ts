import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { survivesCrashes } from "./crash.ts";
import { range, startBroker, stopBrokers } from "./support.ts";

/** Stops the broker, changes its one journal file, and starts it again. */
async function afterDamage(b, change) {
  await stopBrokers();
  const file = join(b.box.home, "data/journal/broker/0000000001.log");
  const content = readFileSync(file);
  change(content);
  writeFileSync(file, content);
  return startBroker(null, { home: b.box.home });
}

describe("the broker after a crash", () => {
  afterEach(stopBrokers);

  it("has every confirmed message and only whole transactions, through kill -9 under load and compaction", async function () {
    this.timeout(120_000);
    expect(await survivesCrashes(6)).to.be.above(500);
  });

  it("starts on a zeroed tail, keeps what came before, and says so", async () => {
    let b = await startBroker();
    for (const text of range(5)) await b.send("q", `${text}.`);
    b = await afterDamage(b, (content) => content.fill(0, content.lastIndexOf("3.")));
    expect(b.holds("q")).to.eql(["0.", "1.", "2."]);
    expect(await b.box.exec("log:display")).to.match(/WARN.*a crash cut short/);
    expect(readdirSync(join(b.box.home, "data/journal/broker/damaged"))).to.have.length(1);
  });

  it("reports damage in the middle, and finds the queue of messages whose definition it took", async () => {
    let b = await startBroker();
    for (const text of range(3)) await b.send("q", text);
    b = await afterDamage(b, (content) => {
      content[content.indexOf("queues")] ^= 1;
    });
    await b.send("q", "3");
    expect(await b.box.exec("bundle:diag")).to.include("Damaged data was set aside");
    expect((await b.restart()).holds("q")).to.eql(["1", "2", "3"]);
  });
});
