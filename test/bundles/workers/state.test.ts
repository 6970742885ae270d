import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { until, writeFiles } from "../../support/index.ts";
import { route, routesXml, to } from "../../support/route-xml.ts";
import { numbers, routesTs, sorted, useWorkers } from "../../support/workers.ts";

const joined = (size, steps) =>
  `<aggregate id="join" completionSize="${size}" aggregationStrategy="#class:GroupedBodyAggregationStrategy">
    <correlationExpression><constant>all</constant></correlationExpression>
    <marshal><json/></marshal>${steps}</aggregate>`;

describe("stored state in workers", function () {
  this.timeout(60_000);
  const rig = useWorkers({ groups: ["pair"] });

  it("lets one of the duplicates that two workers have at once pass, whatever the repository", async () => {
    const once = (repository, queue) =>
      `<idempotentConsumer ${repository}><simple>\${body}</simple><delay><constant>2</constant></delay>${to(`jms:${queue}`)}</idempotentConsumer>`;
    const inMemory = 'idempotentRepository="#class:MemoryIdempotentRepository"';
    await rig.box.deploy(
      "pair-once.xml",
      routesXml(route("jms:in", once("", "out")), route("jms:other", once(inMemory, "memory"))),
    );
    const twice = numbers(40).flatMap((body) => [body, body]);
    await Promise.all([rig.sendAll("in", twice), rig.sendAll("other", twice)]);
    await until(() => rig.depth("in") + rig.depth("other") === 0);
    expect(sorted(await rig.received("out", 40))).to.deep.equal(numbers(40));
    expect(sorted(await rig.received("memory", 40))).to.deep.equal(numbers(40));
  });

  it("aggregates what both workers take, each message once, through their deaths", async () => {
    await rig.box.deploy("pair-join.xml", routesXml(route("jms:in", joined(10, to("jms:out")))));
    for (const index of [0, 1]) {
      const sending = rig.sendAll("in", numbers(1000 * (index + 1)).slice(1000 * index));
      await until(() => rig.depth("out") > 100 * index);
      rig.kill("pair", index);
      await sending;
    }
    const groups = (await rig.received("out", 200)).map((body) => JSON.parse(body));
    expect(sorted(groups.flat())).to.deep.equal(numbers(2000));
  });

  it("takes open groups along when a bundle moves between the main process and workers", async () => {
    const place = (bundles) => rig.box.exec(`config:property-set -p workers pair.bundles "${bundles}"`);
    const add = async (body) => {
      await rig.send("in", body);
      await until(() => rig.depth("in") === 0);
    };
    await rig.box.deploy("join.xml", routesXml(route("jms:in", joined(4, to("jms:out")))));
    await add("0");
    await place("pair-*, join.xml");
    expect(rig.workers("pair")[0].bundles).to.include("join.xml");
    await add("1");
    await add("2");
    await place("pair-*");
    await add("3");
    expect(sorted(JSON.parse((await rig.received("out", 1))[0]))).to.deep.equal(numbers(4));
  });

  it("holds a throttle's limit for both workers together", async () => {
    const span = `async (x) => { const began = Date.now(); await new Promise((done) => setTimeout(done, 10)); x.body = [process.pid, began, Date.now()].join(); }`;
    const routes = `from("jms:in?concurrentConsumers=3").throttle(1, { mode: "ConcurrentRequests" }).process(${span}).to("jms:out")`;
    await rig.box.deploy("pair-throttle.ts", routesTs(routes));
    await rig.sendAll("in", numbers(20));
    const spans = (await rig.received("out", 20)).map((body) => body.split(",").map(Number));
    spans.sort((first, second) => first[1] - second[1]);
    expect(spans.filter(([, began], index) => began < spans[index - 1]?.[2])).to.deep.equal([]);
    expect(new Set(spans.map(([pid]) => pid)).size).to.equal(2);
  });

  it("puts the messages of both workers in one order", async () => {
    const steps = `<resequence><batchConfig batchSize="150" batchTimeout="20000"/><simple>\${bodyAs(Integer)}</simple>${to("jms:out")}</resequence>`;
    await rig.box.deploy("pair-order.xml", routesXml(route("jms:in", steps)));
    await rig.sendAll("in", numbers(150).reverse());
    expect(await rig.received("out", 150)).to.deep.equal(numbers(150));
  });

  it("fires a timer in one worker, takes each file once, and lists and replays what is parked", async () => {
    const inbox = join(rig.box.home, "inbox");
    const check = `(x) => { if (x.text() === "bad" && !existsSync(${JSON.stringify(join(rig.box.home, "mended"))})) throw new Error("Not yet"); }`;
    const routes = `from("timer:once?repeatCount=1&delay=0").setBody(() => "bad").to("seda:later"),
      from("seda:later").process(${check}).to("jms:ticks"),
      from("file:inbox?initialDelay=0&delay=10&readLockCheckInterval=30&maxAttempts=1").process(${check}).convertBodyTo("String").to("jms:out")`;
    writeFiles(inbox, Object.fromEntries([...numbers(20), "bad"].map((body) => [`${body}.txt`, body])));
    await rig.box.deploy("pair-files.ts", routesTs(routes, 'import { existsSync } from "node:fs";'));
    await until(async () => (await rig.parked()).length === 2, "a file and a hand-over");
    writeFiles(rig.box.home, { mended: "" });
    await rig.box.exec("parked:replay --all");
    expect(sorted(await rig.received("out", 21))).to.deep.equal([...numbers(20), "bad"]);
    expect(await rig.received("ticks", 1)).to.deep.equal(["bad"]);
    await until(() => readdirSync(inbox).every((name) => name.startsWith(".")), "an empty folder");
    expect(await rig.parked()).to.deep.equal([]);
  });

  it("gives a bundle the journal's maps, with its own writes at once and others' too", async () => {
    const bundle = `import { Journal } from "caravanserai/journal";
      import { thisWorker } from "caravanserai/internal";
      export const needs = { journal: Journal };
      export async function start(ctx, { journal }) {
        const store = journal.open("shared");
        const map = store.map("values");
        if (thisWorker.index > 0) return;
        map.delete("0");
        map.set("1", { at: new Date(1) });
        map.set("new", Buffer.from("bytes"));
        const before = { size: map.size, keys: [...map.keys()].slice(-3), one: map.get("1"), zero: map.has("0") };
        await store.flushed();
        store.map("seen").set("all", [before, { size: map.size, keys: [...map.keys()].slice(-3), one: map.get("1"), zero: map.has("0") }]);
        await store.flushed();
      }`;
    const store = rig.box.container.services.get("serai.Journal").open("shared");
    for (const key of numbers(1200)) store.map("values").set(key, key);
    await rig.box.deploy("pair-maps.ts", bundle);
    const expected = { size: 1200, keys: ["1199", "1", "new"], one: { at: new Date(1) }, zero: false };
    expect(store.map("seen").get("all")).to.deep.equal([expected, expected]);
    expect(store.map("values").get("new")).to.deep.equal(Buffer.from("bytes"));
  });

  it("makes messages wait under one rate limit for all workers", async () => {
    await rig.box.deploy("ratelimit-shared.cfg", "count = 2\nperiod = 100ms\n");
    const limited = 'from("jms:limited").rateLimit("shared").setBody(() => String(Date.now())).to("jms:passed")';
    await rig.box.deploy("pair-limited.ts", routesTs(limited));
    const began = Date.now();
    await rig.sendAll("limited", numbers(6));
    const times = (await rig.received("passed", 6)).map(Number);
    expect(Math.max(...times) - began).to.be.at.least(190);
    expect(await rig.box.exec("log:display")).not.to.contain("rateLimit");
  });
});
