// Routes into PostgreSQL (on loopback, fsync on, no index), beside a plain `pg` loop that awaits one INSERT for each
// row, for 2 s. Both warm up first: the loop for 0.5 s, the routes on 20,000 lines or 10,000 reports. The loop's rate
// varies twofold with how the two processes are scheduled. The log has 392,492 lines of 50 MB, each cut into 8 columns
// by a TypeScript function. Time runs from the route's first step to its last.
//   batches: the whole log, in groups of 1,000 lines, four at a time, through sql: with batch=true. Its memory is the growth of the
//            heap's live part, sampled after forced collections in a second, untimed load.
//   literal: its first quarter, as one INSERT text for each line through jdbc:, in a parallel split with the default concurrency.
// Partners: 20,000 XML reports wait on a durable queue; 64 consumers read four values by XPath, insert a row and send a
// durable reply. "Exactly once" adds an idempotent key and the outbox, and has its own warm-up. Every count is checked.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { startContainer } from "caravanserai/testing";
import pg from "pg";
import { startPostgres } from "../interop/peers/postgres.ts";
import { until } from "../support/index.ts";
import { PARTNER_TABLE, partnerRoute, report } from "../support/partners.ts";
import { context, route } from "../support/sql.ts";

const LINES = 392_492;
const LOG_TABLE =
  "create table perf (day date, at time, host text, service text, method text, login text, millis int, status text)";
const line = (i) =>
  `2024-03-09 14:05:07,${String(i % 1000).padStart(3, "0")} INFO  [worker-${i % 8}] perf.Timer []: ` +
  `2024-03-09 14:05:07 host${i % 4} OrderService method${i % 50} user${i % 1000} took ${i % 997} ms status OK\n`;

function fields(text) {
  const words = text.slice(text.indexOf("[]: ") + 4).split(" ");
  return [words[0], words[1], words[2], words[3], words[4], words[5], words[7], words[10]];
}

const loader = (steps) => `import { from, tokenize } from "caravanserai/routes";
const fields = ${fields.toString()};
export const routes = [
  from("file:in?delete=true&initialDelay=0&delay=20&readLock=none").setHeader("began", () => performance.now())
    .${steps}.end().setBody((x) => performance.now() - x.headers.get("began")).to("mock:done"),
];`;
const BATCHES = loader(`split(tokenize("\\n", { group: 1000 }), { streaming: true, concurrency: 4 })
  .setBody((x) => x.text().trimEnd().split("\\n").map(fields)).to("sql:insert into perf values (#, #, #, #, #, #, #, #)?batch=true")`);
const LITERAL = loader(`split(tokenize("\\n"), { streaming: true, parallelProcessing: true })
  .setBody((x) => "INSERT INTO perf VALUES ('" + fields(x.text()).join("', '") + "')").to("jdbc:db?resetAutoCommit=false")`);

async function plainLoop(postgres) {
  const client = new pg.Client(postgres.url);
  await client.connect();
  const rateOver = async (milliseconds) => {
    const began = performance.now();
    let rows = 0;
    while (performance.now() - began < milliseconds)
      await client.query("insert into perf values ($1, $2, $3, $4, $5, $6, $7, $8)", fields(line(rows++).trimEnd()));
    return (rows * 1000) / (performance.now() - began);
  };
  await rateOver(500);
  return rateOver(2000).finally(() => client.end());
}

async function expectRows(postgres, table, expected) {
  const [{ count }] = await postgres.query(`select count(*)::int from ${table}`);
  if (count !== expected) throw new Error(`${table} has ${count} rows, not ${expected}.`);
  await postgres.query(`truncate ${table}`);
}

function writeLog(box, lines) {
  rmSync(join(box.home, "in/perf.log"), { force: true });
  for (let start = 0; start < lines; start += 10_000) {
    writeFileSync(
      join(box.home, "in/perf.log"),
      Array.from({ length: Math.min(10_000, lines - start) }, (_, i) => line(start + i)).join(""),
      { flag: "a" },
    );
  }
}

async function load(box, postgres, source, lines, meanwhile = () => undefined) {
  writeLog(box, lines);
  await box.deploy("load.ts", source);
  await until(() => meanwhile() ?? box.mock("done").received.length > 0, "the load", 60_000);
  const rate = (lines * 1000) / box.mock("done").received[0].body;
  await box.undeploy("load.ts");
  await expectRows(postgres, "perf", lines);
  return rate;
}

async function heapGrowth(box, postgres) {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const live = () => {
    collect();
    return process.memoryUsage().heapUsed / 2 ** 20;
  };
  const before = live();
  let most = before;
  let polls = 0;
  await load(box, postgres, BATCHES, LINES, () => {
    if (polls++ % 10 === 0) most = Math.max(most, live());
  });
  return most - before;
}

async function partners(box, postgres, count, once) {
  const { admin } = box.container.services.get("serai.Broker");
  const depth = (name) => admin.destination({ kind: "queue", name })?.depth ?? 0;
  const replies = depth("partnerReplyQueue") + count;
  await Promise.all(Array.from({ length: count }, (_, id) => box.request("direct:in", { body: report(id) })));
  await box.deploy("partners.xml", context(partnerRoute({ consumers: 64, once, attributes: 'autoStartup="false"' })));
  const began = performance.now();
  await box.exec("camel:route-start partners");
  await until(
    () => depth("partnerReplyQueue") === replies && depth("partnerRequestQueue") === 0,
    "the replies",
    60_000,
  );
  const rate = (count * 1000) / (performance.now() - began);
  await box.undeploy("partners.xml");
  await expectRows(postgres, "partner_metric", count);
  return rate;
}

export default async function* rows() {
  const postgres = await startPostgres({ fsync: "on" });
  const box = await startContainer({ etc: { "datasource-db.cfg": `url = ${postgres.url}\n`, "../in/.keep": "" } });
  try {
    await postgres.query(`${LOG_TABLE}; ${PARTNER_TABLE}`);
    const peer = { name: "pg, one INSERT at a time", value: await plainLoop(postgres) };
    await postgres.query("truncate perf");
    await load(box, postgres, BATCHES, 20_000);
    yield {
      name: "50 MB log, sql: batches",
      unit: "rows/s",
      ours: await load(box, postgres, BATCHES, LINES),
      peer,
      target: { ratio: 20 },
    };
    await load(box, postgres, LITERAL, 20_000);
    yield {
      name: "Log, one literal INSERT a line through jdbc:",
      unit: "rows/s",
      ours: await load(box, postgres, LITERAL, LINES / 4),
      peer,
      target: { ratio: 5 },
    };
    await box.deploy(
      "feeder.xml",
      context(route("direct:in", '<to uri="activemq:partnerRequestQueue" pattern="InOnly"/>')),
    );
    await partners(box, postgres, 10_000, false);
    yield {
      name: "Partner flow: queue, row, reply",
      unit: "msg/s",
      ours: await partners(box, postgres, 20_000, false),
      peer,
      target: { ratio: 1 },
    };
    await partners(box, postgres, 10_000, true);
    await postgres.query("truncate camel_messageprocessed");
    yield {
      name: "Partner flow, exactly once",
      unit: "msg/s",
      ours: await partners(box, postgres, 20_000, true),
      peer,
      target: { ratio: 1 },
    };
    yield {
      name: "50 MB log, growth of the live heap",
      unit: "MB",
      ours: await heapGrowth(box, postgres),
      lowerIsBetter: true,
    };
  } finally {
    await box.stop();
    await postgres.stop();
  }
}
