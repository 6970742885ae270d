import { expect } from "chai";
import fc from "fast-check";
import { numbers, send } from "../../bundles/components/camel-jms/support.ts";
import { freePort, rejection, until } from "../../support/index.ts";

export function producing(at) {
  const valuesIn = async (topic) => (await at.java.read(topic)).map(({ value }) => value);
  const holding = (topic, count) =>
    until(
      async () => (await at.java.read(topic)).length >= count && at.java.read(topic),
      `${count} records in ${topic}`,
    );

  it("puts each key in the partition that Java's client puts it in", async () => {
    await at.java.create("hashed", 13);
    const texts = fc.sample(fc.string({ unit: "grapheme", maxLength: 40 }), { seed: 7, numRuns: 250 });
    const bytes = fc.sample(fc.uint8Array({ maxLength: 70 }), { seed: 7, numRuns: 250 }).map((one) => Buffer.from(one));
    const keys = ["", ...texts, ...bytes];
    const ours = await Promise.all(
      keys.map(async (key) => {
        const { headers } = await send(at.box, at.on("hashed?recordMetadata=true"), "v", { CamelKafkaKey: key });
        return headers.CamelKafkaRecordMeta[0].partition;
      }),
    );
    expect(ours).to.eql(
      await at.java.send(
        "hashed",
        keys.map((key) => ({ key, value: "v" })),
      ),
    );
    expect(new Set(ours).size).to.equal(13);
  });

  it("takes Camel 2's URI, where a route's own kafka.TOPIC steers and a consumer's does not", async () => {
    const older = (options) => `kafka:${at.kafka.brokers}?zookeeperHost=127.0.0.1&${options}`;
    const topics = ["uri-in", "uri-out", "uri-chosen"];
    for (const topic of topics) await at.java.create(topic, 1);
    const from = older("topic=uri-in&groupId=uri&autoOffsetReset=smallest");
    const to = older("topic=uri-out&serializerClass=kafka.serializer.StringEncoder");
    const route = `<route xmlns="http://camel.apache.org/schema/spring"><from uri="${from}"/><to uri="${to}"/></route>`;
    await send(at.box, older("topic=uri-in&bridgeEndpoint=true"), "größe", { "kafka.TOPIC": "uri-chosen" });
    await send(at.box, to, "steered", { "kafka.TOPIC": "uri-chosen" });
    await at.box.deploy("older.xml", route.replaceAll("&", "&amp;"));
    await holding("uri-out", 1);
    expect(await Promise.all(topics.map(valuesIn))).to.eql([["größe"], ["größe"], ["steered"]]);
  });

  it("writes every compression so that Java reads it", async () => {
    const codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    const valueOf = (codec) => `größe ${codec} `.repeat(9000);
    for (const codec of codecs) await send(at.box, at.on(`packed?compressionCodec=${codec}`), valueOf(codec));
    expect(await valuesIn("packed")).to.eql(codecs.map(valueOf));
  });

  for (const [spelling, names] of [
    ["current", ["CamelKafkaOverrideTopic", "CamelKafkaKey", "CamelKafkaPartitionKey", "CamelKafkaOverrideTimestamp"]],
    ["older", ["kafka.OVERRIDE_TOPIC", "kafka.KEY", "kafka.PARTITION_KEY", "kafka.OVERRIDE_TIMESTAMP"]],
  ]) {
    it(`is steered by the ${spelling} headers, and sends the others`, async () => {
      await at.java.create(spelling, 3);
      const timestamp = Date.now() - 5000;
      const steering = Object.fromEntries([spelling, "k", 2, timestamp].map((value, index) => [names[index], value]));
      const { headers } = await send(at.box, at.on("first"), "v", { ...steering, shop: "Köln", count: 3, list: [1] });
      expect(await at.java.read(spelling)).to.eql([
        { key: "k", value: "v", partition: 2, offset: 0, timestamp, headers: { shop: "Köln", count: "3" } },
      ]);
      expect(headers).to.not.have.any.keys(names[0], names[3]);
    });

    it(`passes a record on with its key, unless the route sets the ${spelling} header`, async () => {
      await at.java.send(`${spelling}-in`, [
        { key: [0xff], value: [0xfe] },
        { key: [0xff], value: "change" },
        { key: [0xff] },
      ]);
      await at.deploy(
        `from("${at.on(`${spelling}-in`)}").filter((x) => x.body === "change").setHeader("${names[1]}", () => "new").end().to("${at.on(`${spelling}-out`)}")`,
      );
      await holding(`${spelling}-out`, 3);
      expect((await at.java.read(`${spelling}-out`, "latin1")).map(({ key, value }) => [key, value])).to.eql([
        ["ÿ", "þ"],
        ["new", "change"],
        ["ÿ", null],
      ]);
    });
  }

  it("keeps each key's order from topic to topic, and gives a step after the send at most 64 records at once", async () => {
    const records = numbers(3000).map((value) => ({ key: `k${value % 1000}`, value }));
    await at.java.send("wide", records);
    let busy = 0;
    let most = 0;
    at.probe.step = async () => {
      most = Math.max(most, ++busy);
      await new Promise((resolve) => setTimeout(resolve, 2));
      busy--;
    };
    await at.deploy(
      `from("${at.on("wide")}").to("${at.on("wide-last")}")`,
      `from("${at.on("wide")}").routeId("then").to("${at.on("wide-first")}").process(probe.step)`,
    );
    for (const topic of ["wide-last", "wide-first"]) {
      const byKey = (list) => list.toSorted((one, other) => one.key.localeCompare(other.key)).map(({ value }) => value);
      expect(byKey(await holding(topic, records.length))).to.eql(byKey(records));
    }
    expect(most).to.be.within(2, 64);
  });

  it("lets no HTTP caller steer it, and sends none's credentials", async () => {
    const url = `http://127.0.0.1:${await freePort()}/in`;
    await at.deploy(`from("jetty:${url}").to("${at.on("posted")}")`);
    const headers = { "kafka.OVERRIDE_TOPIC": "elsewhere", authorization: "Bearer secret", shop: "7" };
    const reply = await fetch(`${url}?kafka.KEY=k`, {
      method: "POST",
      body: "v",
      headers: { ...headers, connection: "close" },
    });
    expect(reply.status).to.equal(200);
    const [record] = await at.java.read("posted");
    expect(record).to.include({ key: null, value: "v" });
    expect(record.headers).to.include({ shop: "7" });
    expect(JSON.stringify(record.headers)).to.not.include("secret");
  });

  it("sends a list's items in order, and numbers as Java does", async () => {
    await send(at.box, at.on("listed?keySerializer=IntegerSerializer&key=258"), numbers(2000));
    const records = await at.java.read("listed", "hex");
    expect(records.map(({ value }) => Buffer.from(value, "hex").toString())).to.eql(numbers(2000));
    expect(records[0].key).to.equal("00000102");
  });

  it("fails only the records that the topic refuses, and stores each other once", async () => {
    await at.java.create("picky", 2, { "max.message.bytes": 2000, "cleanup.policy": "compact" });
    const records = numbers(40).map((value) => ({ key: value, value }));
    records[11].value = "x".repeat(3000);
    records[29].key = undefined;
    const outcomes = await Promise.allSettled(
      records.map(({ key, value }) => send(at.box, at.on("picky"), value, key && { "kafka.KEY": key })),
    );
    expect(outcomes.flatMap(({ status }, index) => (status === "rejected" ? index : []))).to.eql([11, 29]);
    expect(outcomes[11].reason.message).to.include("MESSAGE_TOO_LARGE");
    expect(outcomes[29].reason.message).to.include("without key");
    expect(await valuesIn("picky")).to.have.members(numbers(40).filter((value) => value !== "11" && value !== "29"));
  });

  it("says what is wrong with a record that cannot leave", async () => {
    const causeOf = async (...what) => (await rejection(send(at.box, at.on("first"), ...what))).message;
    expect(await causeOf("x".repeat(2 ** 20))).to.include("maxRequestSize is 1048576");
    expect(await causeOf("v", { CamelKafkaPartitionKey: 5 })).to.include("has 1 partitions, and none is 5");
    expect(await causeOf("v", { CamelKafkaPartitionKey: "one" })).to.include("must be a whole number");
    expect(await causeOf("v", { CamelKafkaOverrideTopic: "a b" })).to.include("not a Kafka topic's name");
    expect(await causeOf({ an: "object" })).to.include("an object");
  });

  it("sends a transaction's records when it commits, and none if it fails", async () => {
    await at.deploy(
      `from("direct:paid").transacted().to("${at.on("paid")}").filter((x) => x.body === "bad").rollback().end()`,
    );
    await rejection(at.box.request("direct:paid", { body: "bad" }));
    await at.box.request("direct:paid", { body: "good" });
    expect(await valuesIn("paid")).to.eql(["good"]);
  });

  it("takes its settings from a component bean", async () => {
    await at.box.deploy(
      "bean.xml",
      `<beans xmlns="http://www.springframework.org/schema/beans">
        <bean id="settings" class="org.apache.camel.component.kafka.KafkaConfiguration">
          <property name="brokers" value="${at.kafka.brokers}"/><property name="lingerMs" value="5"/></bean>
        <bean id="events" class="org.apache.camel.component.kafka.KafkaComponent">
          <property name="configuration" ref="settings"/><property name="key" value="k"/></bean>
        <camelContext xmlns="http://camel.apache.org/schema/spring">
          <route><from uri="direct:bean"/><to uri="events:beans?requestRequiredAcks=1"/></route></camelContext>
      </beans>`,
    );
    await at.box.request("direct:bean", { body: "v" });
    expect((await at.java.read("beans"))[0]).to.include({ key: "k", value: "v" });
  });

  it("refuses a route whose options cannot work, and says why", async () => {
    for (const [uri, cause] of [
      ["kafka:orders", 'needs "brokers"'],
      [at.on("a b"), "not a Kafka topic's name"],
      [at.on("a?allowManualCommit=true"), "allowManualCommit"],
      [at.on("a?valueDeserializer=com.acme.Avro"), "must be Kafka's class"],
      [at.on("a?sessionTimeoutMs=50"), 'must be below "sessionTimeoutMs"'],
      [at.on("a?saslUsername=me&saslPassword=x"), 'needs "saslMechanism"'],
      [at.on("a?securityProtocol=PLAINTEXT&saslUsername=me"), "the login would not be used"],
      [at.on("a?sslTruststoreLocation=trust.jks"), "Cannot use trust.jks for TLS"],
    ])
      expect((await rejection(at.deploy(`from("${uri}").stop()`))).message).to.include(cause);
  });
}
