import { expect } from "chai";
import { bodies, numbers, received } from "../../bundles/components/camel-jms/support.ts";
import { conforms } from "../../support/conformance.ts";
import { until } from "../../support/index.ts";

const SERIALIZATION = "org.apache.kafka.common.serialization";

export function consuming(at) {
  const offsets = (group) => at.java.ask("offsets", { group });
  const committed = (group, partition, offset) =>
    until(async () => (await offsets(group))[partition] === offset, `${partition} to be committed at ${offset}`);

  conforms(
    () => at.box,
    async (name) => {
      await at.java.create(name, 1);
      return { uri: at.on(`${name}?groupId=${name}&redeliveryDelay=20`), send: (text) => at.java.send(name, [text]) };
    },
  );

  it("reads Java's records in every compression, with their headers in both spellings", async () => {
    const codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    const steering = { CamelKafkaOverrideTopic: "x", "kafka.OVERRIDE_TOPIC": "x", AMQ_SCHEDULED_REPEAT: "9" };
    const headers = { shop: "Köln", raw: [0xff, 0], ...steering };
    const timestamp = Date.now() - 5000;
    // Past 32 KB, Java cuts Snappy into several blocks.
    const valueOf = (codec) => `größe ${codec} `.repeat(9000);
    for (const codec of codecs)
      await at.java.send("codecs", [{ key: "k", value: valueOf(codec), headers, timestamp }], { codec });
    await at.java.send("codecs", [{ key: "k" }, { key: "k", value: "" }, { key: "k", value: [0xc3, 0x28] }]);
    await at.deploy(`from("${at.on("codecs")}").to("mock:out")`);
    expect(await bodies(at.box, "out", 8)).to.eql([...codecs.map(valueOf), null, "", Buffer.of(0xc3, 0x28)]);
    expect(at.box.mock("out").received[1].headers).to.eql({
      shop: "Köln",
      raw: Buffer.of(0xff, 0),
      CamelKafkaTopic: "codecs",
      "kafka.TOPIC": "codecs",
      CamelKafkaPartition: 0,
      "kafka.PARTITION": 0,
      CamelKafkaOffset: 1,
      "kafka.OFFSET": 1,
      CamelKafkaTimestamp: timestamp,
      "kafka.TIMESTAMP": timestamp,
      CamelKafkaKey: "k",
      "kafka.KEY": "k",
      CamelKafkaOriginalKey: "k",
      CamelKafkaDeliveryCount: 1,
    });
  });

  it("leaves out aborted transactions, and commits past their markers", async () => {
    await at.java.send("payments", ["a"], { transaction: "commit" });
    await at.java.send("payments", ["void"], { transaction: "abort" });
    await at.java.send("payments", ["b"], { transaction: "commit" });
    await at.deploy(`from("${at.on("payments?groupId=payments&autoCommitIntervalMs=50")}").to("mock:out")`);
    await committed("payments", "payments-0", 6);
    expect(await bodies(at.box, "out", 2)).to.eql(["a", "b"]);
  });

  it("works on many keys at once, and keeps each key's order through failures", async () => {
    await at.java.create("keyed", 2);
    const records = numbers(600).map((value) => ({ key: `k${value % 20}`, value }));
    await at.java.send("keyed", records);
    const done = [];
    const busy = new Set();
    let most = 0;
    at.probe.step = async ({ body, headers }) => {
      const key = headers.get("kafka.KEY");
      if (busy.has(key)) done.push("overlap");
      most = Math.max(most, busy.add(key).size);
      await new Promise((resolve) => setTimeout(resolve, body % 7));
      busy.delete(key);
      if (body % 97 === 0 && headers.get("CamelKafkaDeliveryCount") === 1) throw new Error("Not yet");
      done.push({ key, value: body });
    };
    await at.deploy(`from("${at.on("keyed?redeliveryDelay=20")}").process(probe.step)`);
    await until(() => done.length >= records.length);
    const byKey = (list) => list.toSorted((one, other) => one.key.localeCompare(other.key));
    expect(byKey(done)).to.eql(byKey(records));
    expect(most).to.be.at.least(10);
  });

  it("keeps a partition's order where consumersCount is given, as in Camel", async () => {
    await at.java.send(
      "strict",
      numbers(30).map((value) => ({ key: value, value })),
    );
    const pause = "(x) => new Promise((resolve) => setTimeout(resolve, 3 - (x.body % 4)))";
    await at.deploy(`from("${at.on("strict?consumersCount=5")}").process(${pause}).to("mock:out")`);
    expect(await bodies(at.box, "out", 30)).to.eql(numbers(30));
  });

  it("commits no further than an unfinished record, and does not repeat those finished after it", async () => {
    await at.java.send(
      "gap",
      numbers(6).map((value) => ({ key: value, value })),
    );
    const source = `from("${at.on("gap?groupId=gap&autoCommitIntervalMs=50&redeliveryDelay=1h")}")`;
    await at.deploy(`${source}.filter((x) => x.body === "2").rollback().end().to("mock:out")`);
    await received(at.box, "out", 5);
    await at.box.undeploy("flow.ts");
    await until(async () => Object.keys(await at.java.ask("members", { group: "gap" })).length === 0);
    expect(await offsets("gap")).to.eql({ "gap-0": 2 });
    await at.deploy(`${source}.to("mock:out")`);
    await committed("gap", "gap-0", 6);
    expect(await bodies(at.box, "out", 1)).to.eql(["2"]);
  });

  it("remembers where the end was, with autoOffsetReset=latest, and starts anew with seekTo", async () => {
    const route = (options) => `from("${at.on(`late?groupId=late&${options}`)}").to("mock:out")`;
    await at.java.send("late", ["old"]);
    await at.deploy(route("autoOffsetReset=latest"));
    await committed("late", "late-0", 1);
    await at.box.undeploy("flow.ts");
    await at.java.send("late", ["new"]);
    await at.deploy(route("autoOffsetReset=latest"));
    expect(await bodies(at.box, "out", 1)).to.eql(["new"]);
    await at.box.undeploy("flow.ts");
    await at.deploy(route("seekTo=BEGINNING"));
    expect(await bodies(at.box, "out", 2)).to.eql(["old", "new"]);
  });

  it("keeps the offsets of a route that names no group", async () => {
    const route = `from("${at.on("own")}").routeId("own").to("mock:out")`;
    for (const value of ["a", "b"]) {
      await at.java.send("own", [value]);
      await at.deploy(route);
      expect(await bodies(at.box, "out", 1)).to.eql([value]);
      await at.box.undeploy("flow.ts");
    }
  });

  it("goes on at the first record that is left, or waits with autoOffsetReset=none", async () => {
    const route = (reset) => `from("${at.on(`short?groupId=short&autoOffsetReset=${reset}`)}").to("mock:out")`;
    await at.java.send("short", ["a"]);
    await at.deploy(route("earliest"));
    await received(at.box, "out", 1);
    await at.box.undeploy("flow.ts");
    await committed("short", "short-0", 1);
    await at.java.send("short", ["deleted", "kept"]);
    await at.java.ask("deleteFirst", { topic: "short", count: 2 });
    await at.deploy(route("none"));
    await until(async () => (await at.diag()).includes("the offset 1, which is out of range, for short-0"));
    await at.deploy(route("earliest"));
    expect(await bodies(at.box, "out", 1)).to.eql(["kept"]);
  });

  it("notices new partitions, and new topics that match", async () => {
    await at.java.send("shop.a", ["first"]);
    await at.deploy(
      `from(String.raw\`${at.on(String.raw`shop\..*?topicIsPattern=true&metadataMaxAgeMs=200`)}\`).to("mock:out")`,
    );
    await received(at.box, "out", 1);
    await at.java.ask("grow", { topic: "shop.a", count: 2 });
    await at.java.send("workshop.b", ["other"]);
    await at.java.send("shop.b", ["topic"]);
    await at.java.send("shop.a", [{ partition: 1, value: "partition" }]);
    expect(await bodies(at.box, "out", 3)).to.have.members(["first", "topic", "partition"]);
  });

  it("reads numbers, parks a record that is none, and replays a tombstone as one", async () => {
    const types = `keyDeserializer=${SERIALIZATION}.LongDeserializer&valueDeserializer=${SERIALIZATION}.IntegerDeserializer`;
    const key = [0, 0, 0, 0, 0, 0, 1, 0];
    await at.java.send("numbers", [{ key, value: "three" }, { key }, { key, value: [255, 255, 255, 254] }]);
    at.probe.isMended = false;
    const refuses = "filter((x) => x.body === null && !probe.isMended).rollback().end()";
    await at.deploy(`from("${at.on(`numbers?${types}&maximumRedeliveries=0`)}").${refuses}.to("mock:out")`);
    expect(await bodies(at.box, "out", 1)).to.eql([-2]);
    const parked = await until(async () => (await at.parked()).length === 2 && at.parked());
    const named = (name) => parked.find((one) => one.name === name);
    expect(named("numbers-0@0").cause).to.include("Integer has 4 bytes, and this key or value has 5");
    at.probe.isMended = true;
    await at.box.exec(`parked:replay ${named("numbers-0@1").id}`);
    expect(await bodies(at.box, "out", 2)).to.eql([-2, null]);
    expect(at.box.mock("out").received[1].headers).to.include({ CamelKafkaKey: 256, "kafka.OFFSET": 1 });
    await at.box.exec("parked:discard --all");
  });

  it("holds no more than memoryBudget of a backlog", async () => {
    const look =
      'import { budget } from "caravanserai/internal"; globalThis.jmsProbe.budget = budget; export function start() {}';
    await at.box.deploy("look.ts", look);
    const { budget } = at.probe;
    const held = () => budget.uses().find(({ kind }) => kind === "kafka")?.bytes;
    await at.java.send(
      "heavy",
      numbers(60).map(() => "x".repeat(100_000)),
    );
    try {
      budget.setLimit(1_000_000);
      at.probe.count = 0;
      await at.deploy(`from("${at.on("heavy")}").process(() => probe.gate.promise.then(() => void probe.count++))`);
      await until(() => held() > 500_000);
      await at.java.read("heavy");
      expect(held()).to.be.below(1_000_000);
      at.probe.gate.resolve();
      await until(() => at.probe.count === 60 && held() === 0);
    } finally {
      budget.setLimit(undefined);
    }
  });
}
