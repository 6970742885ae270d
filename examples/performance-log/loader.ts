import type { Bound, BundleContext } from "caravanserai";
import { dataSource } from "caravanserai/jdbc";
import { from, simple, tokenize, type Exchange } from "caravanserai/routes";

const PARSERS = ["direct:parser-1", "direct:parser-2", "direct:parser-3"] as const;
const LINES_AT_ONCE = 1000;
const TIMING =
  /\[\]: (?<at>\S+ \S+) (?<host>\S+) (?<service>\S+) (?<method>\S+) \S+ took (?<millis>\d+) ms status (?<status>\S+)\s*$/;

export const needs = { db: dataSource("timings") } as const;

export async function start(_ctx: BundleContext, { db }: Bound<typeof needs>): Promise<void> {
  await db.query(
    "create table if not exists timing (at timestamp, host text, service text, method text, millis integer, status text)",
  );
}

/** The log holds other loggers' lines too. One of the timer's that cannot be read fails the file. */
function parse(x: Exchange): Record<string, string>[] {
  return x
    .text()
    .split("\n")
    .filter((line) => line.includes(" perf.Timer "))
    .map((line) => {
      const fields = TIMING.exec(line)?.groups;
      if (!fields) throw new Error(`This is not a timing: ${line}`);
      return fields;
    });
}

export const routes = [
  from("{{source}}", { id: "load-log" })
    // The key and the rows are one transaction: a log is loaded whole, and once.
    .idempotentConsumer(simple("${file:name} ${file:size} ${file:modified}"), { idempotentRepository: "jdbc:timings" })
    .id("once")
    .split(tokenize("\n", { group: LINES_AT_ONCE }), { streaming: true, stopOnException: true })
    .loadBalance("roundRobin")
    .to(PARSERS[0])
    .to(PARSERS[1])
    .to(PARSERS[2])
    .end()
    .to(
      "sql:insert into timing values (:#at, :#host, :#service, :#method, :#millis, :#status)?batch=true&dataSource=#timings",
    )
    .end()
    .to("sql:select count(*) from timing?outputType=SelectOne&dataSource=#timings")
    .log("Loaded ${file:name}; the table has ${body} rows")
    .end(),

  ...PARSERS.map((uri) => from(uri, { id: uri.replace("direct:", "") }).setBody(parse)),
];
