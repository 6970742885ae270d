import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { bodies, numbers, received, send } from "../../bundles/components/camel-jms/support.ts";
import { until } from "../../support/index.ts";
import { routesXml, routeXml, toXml } from "../../support/http.ts";
import { clusterEtc, startNode } from "../cluster/support.ts";
import { startKafka } from "../peers/kafka.ts";
import { startPostgres } from "../peers/postgres.ts";

const NAMES = ["a", "b", "c"];
/** Each container fetches its driver, on a machine that may be busy. */
const PATIENT = { "serai.cfg": "startTimeout = 2m\n" };
const IN_WORKERS = { "workers.cfg": "busy.bundles = orders\nbusy.count = 2\n" };

export function faults(at) {
  it("lets three containers of one group write each row once, through kill -9 and a redeploy", async () => {
    const postgres = await startPostgres();
    const source = at.on("orders?groupId=orders&sessionTimeoutMs=5000&autoCommitIntervalMs=500");
    const flow = (node, revision) => {
      const insert = toXml(
        `sql:insert into orders (n, node, revision) values (:#\${body}, '${node}', ${revision})?dataSource=#db`,
      );
      const once = `<idempotentConsumer idempotentRepository="jdbc:db"><simple>\${body}</simple>${insert}</idempotentConsumer>`;
      return routesXml(routeXml(source, once, "orders"));
    };
    const rows = async (where = "true") =>
      (await postgres.query(`select count(*)::int from orders where ${where}`))[0].count;
    let sent = 0;
    /** Keeps the group busy until the condition holds. */
    const feedUntil = (what, holds) =>
      until(
        async () => {
          if (sent - (await rows()) < 1500) {
            const records = numbers(150).map((index) => ({
              key: `k${index % 50}`,
              value: String(sent + Number(index)),
            }));
            await at.java.send("orders", records);
            sent += records.length;
          }
          return holds();
        },
        what,
        120_000,
      );
    const starts = [];
    try {
      await postgres.query("create table orders (id serial, n int, node text, revision int)");
      await at.java.create("orders", 6);
      for (const name of NAMES)
        starts.push(
          startNode(
            { ...clusterEtc(name, postgres.url), ...PATIENT, ...(name === "c" && IN_WORKERS) },
            { "orders.xml": flow(name, 1) },
          ),
        );
      const [a, b] = await Promise.all(starts);
      const writers = async () => (await postgres.query("select distinct node from orders")).length;
      await feedUntil("all three to write", async () => (await writers()) === 3);
      const members = async () => Object.keys(await at.java.ask("members", { group: "orders" })).length;
      await feedUntil("both workers of the third to join", async () => (await members()) === 4);
      await a.stop("SIGKILL");
      writeFileSync(join(b.home, "next.xml"), flow("b", 2));
      renameSync(join(b.home, "next.xml"), join(b.home, "deploy/orders.xml"));
      const restarting = a.start();
      await feedUntil("the new revision to write", () => rows("revision = 2"));
      await restarting;
      await until(
        async () => (await postgres.query("select count(distinct n)::int from orders"))[0].count === sent,
        "every row",
        120_000,
      );
      const committed = async () => Object.values(await at.java.ask("offsets", { group: "orders" }));
      await until(
        async () => (await committed()).reduce((sum, offset) => sum + offset, 0) === sent,
        "every commit",
        60_000,
      );
      expect(await rows()).to.equal(sent);
      const overtaken =
        "select n from (select n, lag(n) over (partition by n % 50 order by id) as before from orders) o where before > n";
      expect(await postgres.query(overtaken)).to.eql([]);
    } finally {
      await Promise.allSettled(starts.map(async (starting) => (await starting).stop("SIGKILL")));
      await postgres.stop();
    }
  });

  it("joins more than 64 records in an insert, in each key's order, and parks only a row that is refused", async () => {
    const postgres = await startPostgres();
    const records = numbers(4000).map((value) => ({ key: `k${value % 1000}`, value }));
    try {
      await postgres.query(
        "create table wide (id serial, n int check (n <> 2500), statement xid8 default pg_current_xact_id())",
      );
      await at.java.send("rows", records);
      await at.box.deploy("datasource-wide.cfg", `url = ${postgres.url}\n`);
      const insert = toXml("sql:insert into wide (n) values (:#${body})?dataSource=#wide");
      await at.box.deploy("rows.xml", routesXml(routeXml(at.on("rows?maximumRedeliveries=0"), insert)));
      const stored = () => postgres.query("select n from wide order by n % 1000, id");
      await until(async () => (await stored()).length >= records.length - 1);
      const expected = records.map(({ value }) => Number(value)).filter((n) => n !== 2500);
      expect((await stored()).map(({ n }) => n)).to.eql(
        expected.toSorted((one, other) => (one % 1000) - (other % 1000)),
      );
      const [largest] = await postgres.query("select count(*)::int from wide group by statement order by 1 desc");
      expect(largest.count).to.be.within(65, 564);
      await until(async () => (await at.parked()).length > 0);
      expect((await at.parked()).map(({ name }) => name)).to.eql(["rows-0@2500"]);
    } finally {
      await at.box.exec("parked:discard --all");
      await at.box.undeploy("rows.xml");
      await postgres.stop();
    }
  });

  it("shows the broker's outage, holds a queue's messages through it, and repeats nothing", async () => {
    const topic = at.on("bridge?groupId=bridge&autoCommitIntervalMs=1h&sessionTimeoutMs=1500");
    await at.deploy(`from("jms:outgoing").to("${topic}")`, `from("${topic}").to("mock:out")`);
    await send(at.box, "jms:outgoing", "before");
    await received(at.box, "out", 1);
    await at.kafka.stop();
    await until(async () => (await at.diag()).includes(`Kafka at ${at.kafka.brokers} cannot be reached`));
    for (const text of ["a", "b"]) await send(at.box, "jms:outgoing", text);
    await until(async () => (await at.diag()).includes("The topic bridge"));
    await at.kafka.start();
    expect(await bodies(at.box, "out", 3)).to.eql(["before", "a", "b"]);
    await until(async () => !(await at.diag()).includes("cannot be reached"));
    expect(await at.parked()).to.eql([]);
  });

  it("loses nothing and keeps each key's order when a leader dies", async () => {
    const { Admin } = await import("@platformatic/kafka");
    const second = await startKafka({ joining: at.kafka });
    const admin = new Admin({ clientId: "test", bootstrapBrokers: [at.kafka.brokers] });
    const topics = ["led-in", "led-out"];
    const records = numbers(1200).map((value) => ({ key: `k${value % 40}`, value }));
    const firsts = () => [...new Set(at.box.mock("out").received.map(({ body }) => body))];
    const byKey = (values) => values.toSorted((one, other) => (one % 40) - (other % 40));
    try {
      await until(
        async () => (await admin.metadata({ topics: [], forceUpdate: true })).brokers.size === 2,
        "two brokers",
        60_000,
      );
      await admin.createTopics({ topics, partitions: 4, replicas: 2 });
      await at.java.send("led-in", records);
      at.probe.step = ({ body }) => (Number(body) < 600 ? undefined : at.probe.gate.promise);
      await at.deploy(
        `from("${at.on("led-in?maxPollRecords=50")}").process(probe.step).to("${at.on("led-out")}")`,
        `from("${at.on("led-out")}").routeId("reader").to("mock:out")`,
      );
      await until(() => firsts().length > 0);
      const dying = second.stop("SIGKILL");
      at.probe.gate.resolve();
      await dying;
      await until(() => firsts().length === records.length, "every record", 90_000);
      expect(byKey(firsts())).to.eql(byKey(records.map(({ value }) => value)));
      await until(async () => !(await at.diag()).includes("cannot be"));
      expect(await at.parked()).to.eql([]);
    } finally {
      await Promise.all([admin.close(), second.stop("SIGKILL")]);
    }
  });
}
