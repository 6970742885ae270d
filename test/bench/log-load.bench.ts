// A log of 50 MB goes into a PostgreSQL table of 8 columns without an index, on loopback with fsync on. The server shares
// the two cores. Five rounds in turns after one to warm up, and each table's count and sum are checked.
// - Ours: `serai server` reads the file in groups of 1,000 lines, four at a time, cuts them with a TypeScript function,
//   and sends each group through sql: with batch=true. It is timed from outside, its polls included.
// - psql copies the rows from a file in which they are parsed already, in one transaction.
// - pg reads and cuts the log with the same function, and sends 1,000 rows a statement on four connections: as an INSERT
//   of many rows, and as arrays through unnest, which is its quickest way short of COPY.
import { execFile } from "node:child_process";
import { createReadStream, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { startPostgres } from "../interop/peers/postgres.ts";
import { temporaryFolder } from "../support/index.ts";
import { LINES_IN_50_MB, logLine, logText, throughRoute } from "./log-lines.ts";
import { inTurns } from "./rounds.ts";
import { isChosen, SCALE, startOurs } from "./servers.ts";
import { slowFlush } from "./slow-flush.ts";

const LINES = Math.ceil(LINES_IN_50_MB * SCALE);
const GROUP = 1000;
const AT_ONCE = 4;
const TYPES = ["date", "time", "text", "text", "text", "text", "int", "text"];
const TABLE =
  "create table perf (day date, at time, host text, service text, method text, login text, millis int, status text)";

function fields(text) {
  const words = text.slice(text.indexOf("[]: ") + 4).split(" ");
  return [words[0], words[1], words[2], words[3], words[4], words[5], words[7], words[10]];
}

const ROUTE = `import { from, tokenize } from "caravanserai/routes";
const fields = ${fields.toString()};
export const routes = [
  from("file:in?initialDelay=0&delay=5&readLockCheckInterval=5&delete=true")
    .split(tokenize("\\n", { group: ${GROUP} }), { streaming: true, concurrency: ${AT_ONCE} })
      .setBody((x) => x.text().trimEnd().split("\\n").map(fields))
      .to("sql:insert into perf values (#, #, #, #, #, #, #, #)?batch=true")
    .end()
    .setBody(() => "${LINES}").to("file:out"),
];`;

async function* groupsOf(log) {
  let rest = "";
  const rows = [];
  for await (const chunk of createReadStream(log, "utf8")) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const line of lines) rows.push(fields(line));
    while (rows.length >= GROUP) yield rows.splice(0, GROUP);
  }
  if (rows.length > 0) yield rows;
}

const placesOf = (row) => `(${TYPES.map((_type, column) => `$${row * TYPES.length + column + 1}`).join()})`;
const insertOf = (count) =>
  `insert into perf values ${Array.from({ length: count }, (_, row) => placesOf(row)).join()}`;
const WHOLE_GROUP = { name: "group", text: insertOf(GROUP) };
const UNNEST = `insert into perf select * from unnest(${TYPES.map((type, column) => `$${column + 1}::${type}[]`).join()})`;

const manyRows = (rows) => ({
  ...(rows.length === GROUP ? WHOLE_GROUP : { text: insertOf(rows.length) }),
  values: rows.flat(),
});
const arrays = (rows) => ({
  name: "arrays",
  text: UNNEST,
  values: TYPES.map((_type, column) => rows.map((row) => row[column])),
});

async function timed(work) {
  const began = performance.now();
  await work();
  return { value: (performance.now() - began) / 1000 };
}

function throughPg(pool, log, queryOf) {
  const groups = groupsOf(log);
  const send = async () => {
    for await (const rows of groups) await pool.query(queryOf(rows));
  };
  return timed(() => Promise.all(Array.from({ length: AT_ONCE }, send)));
}

async function* compare(disk, env) {
  const [log, parsed] = ["perf.log", "perf.tsv"].map((name) => join(temporaryFolder(), name));
  const rows = Array.from({ length: LINES }, (_, index) => fields(logLine(index)));
  const millis = rows.reduce((sum, row) => sum + Number(row[6]), 0);
  writeFileSync(log, logText(LINES));
  writeFileSync(
    parsed,
    rows
      .splice(0)
      .map((row) => `${row.join("\t")}\n`)
      .join(""),
  );
  const postgres = await startPostgres({ fsync: "on" }, {}, env);
  await postgres.query(TABLE);
  const ours = await startOurs(
    { "etc/datasource-db.cfg": `url = ${postgres.url}\n`, "deploy/load.ts": ROUTE },
    { env },
  );
  const pool = new pg.Pool({ connectionString: postgres.url, max: AT_ONCE });
  const checked = (load) => async () => {
    const { value: seconds } = await load();
    const [found] = await postgres.query("select count(*)::int, sum(millis)::int from perf");
    if (found.count !== LINES || found.sum !== millis) throw new Error(`The table holds ${JSON.stringify(found)}.`);
    await postgres.query("truncate perf");
    return { value: LINES / seconds };
  };
  const copy = () => promisify(execFile)("psql", [postgres.url, "-Xqc", `\\copy perf from '${parsed}'`]);
  const contenders = {
    ours: checked(() => throughRoute(ours, log, LINES)),
    copy: checked(() => timed(copy)),
    manyRows: checked(() => throughPg(pool, log, manyRows)),
    arrays: checked(() => throughPg(pool, log, arrays)),
  };
  try {
    await inTurns(contenders, { rounds: 1 });
    const figures = await inTurns(contenders);
    const row = { name: `50 MB log into PostgreSQL, ${disk}`, unit: "rows/s", ours: figures.ours };
    yield { ...row, peer: { name: "psql's COPY of parsed rows", value: figures.copy }, target: { ratio: 0.6 } };
    yield { ...row, peer: { name: "pg, 1,000 rows an INSERT", value: figures.manyRows }, target: { ratio: 2 } };
    yield { ...row, peer: { name: "pg, unnest", value: figures.arrays }, target: { ratio: 2 } };
  } finally {
    await Promise.all([ours.stop(), pool.end()]);
    await postgres.stop();
  }
}

export default async function* () {
  if (isChosen("this disk")) yield* compare("this disk");
  if (isChosen("slow flush")) yield* compare("2 ms flush", slowFlush());
}
