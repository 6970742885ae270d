// Orders of 200 bytes from a filled topic of 12 partitions, at least once: by a JSON choice to two topics, and into a table.
// The route runs here in XML with default settings, and in Camel in Java, with a consumer for each partition and no lingering. The
// bare client does the work by hand: it takes what has arrived, up to 1,000 records, writes that in one call, and commits each second.
// A figure is the rate at the target, after some seconds of warming up. KAFKA_WORK=topics or table runs one of the two.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";
import pg from "pg";
import { startKafka } from "../interop/peers/kafka.ts";
import { classPathOf } from "../interop/peers/maven.ts";
import { isNode22, node22 } from "../interop/peers/node22.ts";
import { startPostgres } from "../interop/peers/postgres.ts";
import { routesXml, routeXml, toXml } from "../support/http.ts";
import { until } from "../support/index.ts";

const RECORDS = 1_000_000;
const PARTITIONS = 12;
const MEASURE_MS = 3000;
const WARM_UP_MS = { node: 1500, java: 25_000 };
const CAMEL = [
  ...["core", "kafka", "jackson", "sql"].map((name) => `org.apache.camel:camel-${name}:4.22.3`),
  "org.postgresql:postgresql:42.7.15",
  "com.zaxxer:HikariCP:7.1.0",
];

function orderOf(id) {
  const customer = `customer-${(id * 7919) % 10_000}`;
  const order = { id, customer, total: (id * 31) % 1000, note: "n".repeat(135) };
  return { topic: "orders", key: Buffer.from(customer), value: Buffer.from(JSON.stringify(order)) };
}

/** `done` gives how many records have reached the target so far. */
async function rateOf(done, warmUpMs, start) {
  const first = await done();
  const stop = await start();
  await until(async () => (await done()) > first, "the first record", 60_000);
  await sleep(warmUpMs);
  const before = await done();
  const began = performance.now();
  await sleep(MEASURE_MS);
  const after = await done();
  const ended = performance.now();
  await stop();
  if (after - first >= RECORDS) throw new Error("The topic ran dry. Raise RECORDS.");
  return ((after - before) * 1000) / (ended - began);
}

export default async function* rows() {
  if (!isNode22) {
    const words = [...process.execArgv, join(import.meta.dirname, "run.ts"), "kafka.bench.ts"];
    process.exitCode = spawnSync(await node22(), words, { stdio: "inherit" }).status;
    return;
  }
  const { Admin, compatibilityPartitioner, Consumer, Producer } = await import("@platformatic/kafka");
  const [camelJars, kafka, postgres] = await Promise.all([
    classPathOf(CAMEL),
    startKafka({ fullSpeed: true }),
    startPostgres({ fsync: "on" }),
  ]);
  const etc = { "datasource-db.cfg": `url = ${postgres.url}\nmaxConnections = ${PARTITIONS}\n` };
  const box = await startContainer({ features: ["camel-kafka", "kafka-driver", "camel-xml"], etc });
  const client = { clientId: "bench", bootstrapBrokers: [kafka.brokers] };
  const admin = new Admin(client);
  const producer = new Producer({ ...client, idempotent: true, partitioner: compatibilityPartitioner });
  const watcher = new Consumer({ ...client, groupId: "watcher" });
  const pool = new pg.Pool({ connectionString: postgres.url, max: PARTITIONS });
  const brokers = `brokers=${kafka.brokers}`;
  let groups = 0;
  const source = (options) => `kafka:orders?${brokers}&groupId=group${groups++}${options}`;

  const ours = (steps) => async () => {
    await box.deploy("flow.xml", routesXml(routeXml(source(""), steps)));
    return () => box.undeploy("flow.xml");
  };
  const camel = (targets) => async () => {
    const tuned = `&autoOffsetReset=earliest&breakOnFirstError=true&consumersCount=${PARTITIONS}`;
    const url = `jdbc:postgresql://127.0.0.1:${postgres.port}/postgres?user=${postgres.user}&password=${postgres.password}`;
    const program = join(import.meta.dirname, "java/KafkaRoute.java");
    const words = ["-XX:+UseParallelGC", "-cp", camelJars, program, url, PARTITIONS, source(tuned), ...targets];
    const child = spawn("java", words, { stdio: ["ignore", "ignore", "inherit"] });
    process.on("exit", () => child.kill("SIGKILL"));
    return () => child.kill("SIGKILL") && once(child, "exit");
  };
  const bare = (write) => async () => {
    const consumer = new Consumer({ ...client, groupId: `group${groups++}`, maxWaitTime: 500 });
    const stream = await consumer.consume({
      topics: ["orders"],
      mode: "earliest",
      autocommit: false,
      maxBytes: 2 ** 20,
    });
    const latest = new Map();
    const commit = () => consumer.commit({ offsets: [...latest.values()] });
    const committing = setInterval(() => {
      if (latest.size > 0) void commit();
    }, 1000);
    let stopping = false;
    const working = (async () => {
      let batch = [];
      for await (const record of stream) {
        if (stopping) continue;
        if (batch.push(record) < 1000 && stream.readableLength > 0) continue;
        await write(batch);
        for (const { topic, partition, offset } of batch)
          latest.set(partition, { topic, partition, offset: offset + 1n, leaderEpoch: -1 });
        batch = [];
      }
    })();
    return async () => {
      stopping = true;
      clearInterval(committing);
      await stream.close();
      await working;
      await consumer.close();
    };
  };

  const workloads = {
    topics: {
      name: "Kafka, JSON choice, Kafka",
      targets: (options) => ["large", "small"].map((topic) => `kafka:${topic}?${brokers}${options}`),
      steps: ([large, small]) => `<choice>
        <when><jsonpath>$[?(@.total > 500)]</jsonpath>${toXml(large)}</when>
        <otherwise>${toXml(small)}</otherwise></choice>`,
      write(batch) {
        const topicOf = (value) => (JSON.parse(value.toString()).total > 500 ? "large" : "small");
        return producer.send({ messages: batch.map(({ key, value }) => ({ topic: topicOf(value), key, value })) });
      },
      async done() {
        const ends = await watcher.listOffsets({ topics: ["large", "small"] });
        return Number([...ends.values()].flat().reduce((sum, offset) => sum + offset));
      },
    },
    table: {
      name: "Kafka to PostgreSQL",
      targets: () => ["sql:insert into orders (id, customer, total) values (:#id, :#customer, :#total)?dataSource=#db"],
      steps: ([insert]) => `<unmarshal><json/></unmarshal>${toXml(insert)}`,
      write(batch) {
        const orders = batch.map(({ value }) => JSON.parse(value.toString()));
        const columns = ["id", "customer", "total"].map((name) => orders.map((order) => order[name]));
        const text = "insert into orders (id, customer, total) select * from unnest($1::int[], $2::text[], $3::int[])";
        return pool.query({ name: "insert", text, values: columns });
      },
      done: async () => Number((await pool.query("select last_value from orders_row_seq")).rows[0].last_value),
    },
  };

  try {
    await pool.query("create table orders (row serial, id int, customer text, total int)");
    await admin.createTopics({ topics: ["orders", "large", "small"], partitions: PARTITIONS, replicas: 1 });
    for (let first = 0; first < RECORDS; first += 2000)
      await producer.send({ messages: Array.from({ length: 2000 }, (_, index) => orderOf(first + index)) });
    for (const [key, { name, targets, steps, write, done }] of Object.entries(workloads)) {
      if ((process.env.KAFKA_WORK ?? key) !== key) continue;
      const byHand = await rateOf(done, WARM_UP_MS.node, bare(write));
      const row = { name, unit: "records/s", ours: await rateOf(done, WARM_UP_MS.node, ours(steps(targets("")))) };
      yield { ...row, peer: { name: "The bare client", value: byHand }, target: { ratio: 0.8 } };
      const value = await rateOf(done, WARM_UP_MS.java, camel(targets("&lingerMs=0")));
      yield { ...row, peer: { name: "Camel 4.22", value }, target: { ratio: 2 } };
    }
  } finally {
    await Promise.all([box.stop(), admin.close(), producer.close(), watcher.close(), pool.end()]);
    await Promise.all([kafka.stop("SIGKILL"), postgres.stop()]);
  }
}
