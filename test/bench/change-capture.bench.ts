// Change capture beside PostgreSQL's own clients, on loopback. Rows have six columns and about 100 bytes. Our route
// counts its rows, and the peers write theirs to /dev/null undecoded. Each side has a warm-up, and then the best of three.
//   changes:  300,000 inserts, in transactions of 100, wait in two slots of one publication. pg_recvlogical reads
//             pgoutput up to their end. Our time runs from the route's start to its last row.
//   snapshot: 1,000,000 rows. psql runs COPY TO STDOUT. Our time runs from the route's start, so it includes making the slot.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { program, startPostgres } from "../interop/peers/postgres.ts";

const SCALE = Number(process.env.SCALE ?? 1);
const CHANGES = 300_000 * SCALE;
const ROWS = 1_000_000 * SCALE;
const ROUNDS = 4;
const COLUMNS = "id int primary key, customer int, total numeric, placed timestamptz, status text, note text";
const rows = (from, to) =>
  `select i, i % 5000, i % 9999 / 100.0, now(), 'open', md5(i::text) from generate_series(${from}, ${to}) i`;

async function rate(count, work) {
  const began = performance.now();
  await work();
  return (count * 1000) / (performance.now() - began);
}

/** The first round is the warm-up. */
async function best(round) {
  const rates = [];
  for (let index = 0; index < ROUNDS; index++) rates.push(await round(index));
  return Math.max(...rates.slice(1));
}

async function routeRate(box, postgres, options, count) {
  let left = count;
  const finished = new Promise((resolve) => {
    globalThis.countRows = ({ body }) => {
      left -= Array.isArray(body) ? body.length : 1;
      if (left === 0) resolve();
    };
  });
  const route = `from("pgcdc:ours?${options}", { id: "count", autoStartup: false }).process(globalThis.countRows)`;
  await box.deploy("count.ts", `import { from } from "caravanserai/routes"; export const routes = [${route}];`);
  const result = await rate(count, () => Promise.all([box.exec("camel:route-start count"), finished]));
  await box.undeploy("count.ts");
  await box.exec("pgcdc:slot-drop db ours");
  return result;
}

export default async function* () {
  const postgres = await startPostgres({ wal_level: "logical", autovacuum: "off" });
  const box = await startContainer({
    features: ["camel-pgevent"],
    etc: { "datasource-db.cfg": `url = ${postgres.url}\n` },
  });
  const client = (name, ...words) => promisify(execFile)(program(name), ["-d", postgres.url, ...words]);
  const copySlot = (name) => postgres.query(`select pg_copy_logical_replication_slot('start', '${name}')`);
  const target = { ratio: 0.5 };
  try {
    await postgres.query(`create table orders (${COLUMNS}); create publication orders for table orders`);
    await postgres.query("select pg_create_logical_replication_slot('start', 'pgoutput')");
    await postgres.query(
      `do $$ begin for n in 1..${CHANGES} by 100 loop insert into orders ${rows("n", "n + 99")}; commit; end loop; end $$`,
    );
    const [{ end }] = await postgres.query("select pg_current_wal_insert_lsn() as end");
    await postgres.query("checkpoint");
    const received = await best(async (round) => {
      await copySlot(`peer${round}`);
      const options = [
        "-o",
        "proto_version=1",
        "-o",
        "publication_names=orders",
        "-f",
        "/dev/null",
        "-F",
        "0",
        "-E",
        end,
      ];
      return rate(CHANGES, () => client("pg_recvlogical", "-S", `peer${round}`, "--start", ...options));
    });
    for (const [name, extra] of [
      ["Changes, a message each", ""],
      ["Changes, batchSize=1000", "&batchSize=1000"],
    ]) {
      const ours = await best(async () => {
        await copySlot("ours");
        return routeRate(box, postgres, `publication=orders${extra}`, CHANGES);
      });
      yield { name, unit: "rows/s", ours, peer: { name: "pg_recvlogical", value: received }, target };
    }
    await postgres.query(`insert into orders ${rows(CHANGES + 1, ROWS)}`);
    await postgres.query("vacuum orders");
    const copied = await best(() => rate(ROWS, () => client("psql", "-o", "/dev/null", "-c", "copy orders to stdout")));
    for (const [name, extra] of [
      ["Snapshot, a message each", ""],
      ["Snapshot, batchSize=1000", "&batchSize=1000"],
    ]) {
      const ours = await best(() => routeRate(box, postgres, `publication=orders${extra}`, ROWS));
      yield { name, unit: "rows/s", ours, peer: { name: "COPY in psql", value: copied }, target };
    }
  } finally {
    await box.stop();
    await postgres.stop();
  }
}
