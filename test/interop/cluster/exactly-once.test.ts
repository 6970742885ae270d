import { connect } from "amqplib";
import { expect } from "chai";
import { routesXml, routeXml, toXml } from "../../support/http.ts";
import { until, writeFiles } from "../../support/index.ts";
import { startPostgres } from "../peers/postgres.ts";
import { startRabbitMq } from "../peers/rabbitmq.ts";
import { clusterEtc, startNode } from "./support.ts";

const TOTAL = Number(process.env.CLUSTER_MESSAGES ?? 6000);
const PATIENCE_MS = 120_000 + TOTAL * 3;
const NAMES = ["a", "b", "c"];

function routes(node, revision) {
  const insert = toXml(`sql:insert into orders values (:#n, '${node}', ${revision})?dataSource=#db`);
  const steps = `<idempotentConsumer idempotentRepository="jdbc:db"><header>n</header>${insert}</idempotentConsumer>`;
  return routesXml(
    routeXml("jms:orders?concurrentConsumers=16", steps, "orders"),
    routeXml("master:report:timer:report?period=1s", toXml("log:report?level=DEBUG"), "report"),
  );
}

describe("three containers on RabbitMQ and PostgreSQL", () => {
  let postgres;
  let rabbit;
  let nodes = [];
  after(async () => {
    await Promise.all(nodes.map((node) => node.stop()));
    await Promise.all([postgres?.stop(), rabbit?.end()]);
  });

  it(`store each of ${TOTAL} messages once, through a kill, a restart of the broker and a rolling redeploy`, async function () {
    this.timeout(3 * PATIENCE_MS);
    postgres = await startPostgres();
    rabbit = await startRabbitMq();
    // No key, so that nothing but the route keeps a duplicate out.
    await postgres.query("create table orders (n int, node text, revision int)");
    const etc = (name) => ({ ...clusterEtc(name, postgres.url, "10s"), "jms.cfg": `brokerURL = ${rabbit.url}\n` });
    nodes = await Promise.all(NAMES.map((name) => startNode(etc(name), { "orders.xml": routes(name, 1) })));
    const onChannel = async (use) => {
      const connection = (await connect(rabbit.url)).on("error", () => undefined);
      return use((await connection.createConfirmChannel()).on("error", () => undefined)).finally(() =>
        connection.close(),
      );
    };
    const queue = () => onChannel((channel) => channel.checkQueue("orders"));
    const count = async (where = "true") =>
      (await postgres.query(`select count(*)::int from orders where ${where}`))[0].count;
    const poll = (condition, what) =>
      until(
        async () => (await condition()) || (await new Promise((resolve) => setTimeout(resolve, 100))),
        what,
        PATIENCE_MS,
      );
    let sent = 0;
    /** Sends a share of the messages, with one in a hundred twice, and does the harm while they are being stored. */
    const during = async (share, harm) => {
      const first = sent;
      const end = Math.min(TOTAL, sent + Math.ceil(TOTAL * share));
      await poll(async () => (await queue()).consumerCount >= 3, "the consumers");
      await onChannel(async (channel) => {
        for (; sent < end; sent++) {
          for (let copy = sent % 100 === 0 ? 2 : 1; copy > 0; copy--)
            channel.sendToQueue("orders", Buffer.from("order"), { persistent: true, headers: { n: sent } });
        }
        await channel.waitForConfirms();
      });
      await poll(async () => (await count(`n >= ${first}`)) > 0, "the first rows");
      await harm();
      await poll(async () => (await count()) >= end, `${end} rows`);
    };

    await during(0.2, () => nodes[0].stop("SIGKILL").then(nodes[0].start));
    await during(0.2, () => rabbit.restart());
    for (const [index, name] of NAMES.entries()) {
      await during(index === 2 ? 0.15 : 0.2, async () => {
        writeFiles(nodes[index].home, { "deploy/orders.xml": routes(name, 2) });
        await poll(
          () => /Started orders[^]*Started orders/.test(nodes[index].server.stdout),
          `the new revision on ${name}`,
        );
      });
    }
    await during(1, () => undefined);
    await poll(async () => (await queue()).messageCount === 0, "an empty queue");
    await poll(async () => (await nodes[0].nodes()).flatMap(({ leads }) => leads).join() === "report", "one leader");
    expect((await nodes[1].nodes()).map(({ name, state }) => `${name} ${state}`)).to.eql(["a up", "b up", "c up"]);
    await Promise.all(nodes.map((node) => node.stop()));

    const [totals] = await postgres.query(
      "select count(*)::int as stored, count(distinct n)::int as different, min(n), max(n) from orders",
    );
    expect(totals).to.eql({ stored: TOTAL, different: TOTAL, min: 0, max: TOTAL - 1 });
    const writers = await postgres.query("select distinct node || revision as writer from orders order by 1");
    expect(writers.map(({ writer }) => writer)).to.eql(["a1", "a2", "b1", "b2", "c1", "c2"]);
    expect((await queue()).messageCount).to.equal(0);
    expect((await onChannel((channel) => channel.checkQueue("ActiveMQ.DLQ"))).messageCount).to.equal(0);
  });
});
