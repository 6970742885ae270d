// How each flow is driven and checked. A workload's `run(side, load)` gives `{ count, value, p99? }`.
import assert from "node:assert/strict";
import { existsSync, linkSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { call, post } from "../../support/http.ts";
import { temporaryFolder, until } from "../../support/index.ts";
import { LINES_IN_50_MB, logText } from "../log-lines.ts";
import { postInRotation } from "../wrk.ts";
import * as inputs from "./inputs.ts";

const XML = "application/xml";
const JSON_TYPE = "application/json";
const ARTICLES = 200_000;
const DRAIN_MS = 120_000;
const POLL_MS = 25;

const sumOfMillis = Array.from({ length: LINES_IN_50_MB }, (_line, index) => index % 997).reduce((a, b) => a + b);
/** What each table may hold after a round. Its rows are counted too. */
const CONTENTS = {
  partner_metric: {
    query: "select distinct * from partner_metric",
    expected: inputs.REPORTS.map((_report, index) => [index + 1, "200911150815", 200, 4387]),
  },
  orders: {
    query: "select distinct * from orders",
    expected: inputs.ACCEPTED_JSON.map(({ body }) => {
      const { id, customer } = JSON.parse(body);
      return [id, customer.name, customer.tier, body];
    }),
  },
  timing: {
    query: "select sum(millis)::int, min(day)::text, max(login) from timing",
    expected: [[sumOfMillis, "2024-03-09", "user999"]],
  },
};

async function checkReplies(url, contentType, cases) {
  for (const { body, reply } of cases) assert.equal((await post(url, contentType, body)).text, reply);
}

function postCases(url, contentType, cases, load) {
  const bodies = cases.map(({ body }) => body);
  return postInRotation(url, { bodies, contentType, ...load });
}

function replying(path, contentType, cases) {
  return async (side, load) => {
    const measured = await postCases(side.computing(path), contentType, cases, load);
    await checkReplies(side.computing(path), contentType, cases);
    return measured;
  };
}

/** The count, once it has stopped changing. */
async function settled(countResults) {
  for (let last; ; await sleep(POLL_MS * 2)) {
    const count = await countResults();
    if (count === last) return count;
    last = count;
  }
}

/** Timed until every call that was answered has had its results. `wrk` leaves its last calls unanswered. */
function storing(path, contentType, cases, countResults) {
  return async (side, load) => {
    const count = () => countResults(side);
    await checkReplies(side.waiting(path), contentType, cases.slice(0, 3));
    const before = await settled(count);
    const sent = await postCases(side.waiting(path), contentType, cases, load);
    const stopped = performance.now();
    let asked = stopped;
    for (; (await count()) - before < sent.count; asked = performance.now()) {
      assert.ok(asked - stopped < DRAIN_MS, `Results of ${path} are missing.`);
      await sleep(POLL_MS);
    }
    const further = (await settled(count)) - before - sent.count;
    assert.ok(further <= load.connections + 3, `${path} gave ${further} results too many.`);
    return { ...sent, value: sent.count / (sent.count / sent.value + (asked - stopped) / 1000) };
  };
}

/** Timed from when the file appears until the route has removed it. */
function reading(folder, makeInput, count, check) {
  let input;
  return async (side) => {
    input ??= join(temporaryFolder({ input: makeInput() }), "input");
    const arrived = join(side.folder, folder, "input.txt");
    const began = performance.now();
    linkSync(input, arrived);
    await until(() => !existsSync(arrived), `${folder} to be read`, DRAIN_MS);
    const value = (count * 1000) / (performance.now() - began);
    await check(side);
    return { count, value };
  };
}

/** `database` is a connected client, and `backEnd` the address that counts what is posted to it. */
export function workloads({ database, backEnd }) {
  const rowsOf = (table) => async () => (await database.query(`select count(*)::int from ${table}`)).rows[0].count;
  const filling = (table, run) => async (side, load) => {
    await database.query(`truncate ${table}`);
    const measured = await run(side, load);
    const { query, expected } = CONTENTS[table];
    const { rows } = await database.query({ text: query, rowMode: "array" });
    const stray = rows.find((row) => !expected.some((known) => isDeepStrictEqual(row, known)));
    assert.equal(stray, undefined);
    return measured;
  };
  const numberAt = async (url) => Number((await call(url)).text);
  const articles = inputs.articles(ARTICLES);
  const checkTimings = async () => assert.equal(await rowsOf("timing")(), LINES_IN_50_MB);
  const checkArticles = ({ folder }) => {
    const converted = join(folder, "converted", "input.txt");
    assert.ok(readFileSync(converted, "utf8").trimEnd().endsWith(articles.xml), "The XML differs.");
    rmSync(converted);
  };
  const priceChanges = async (side) => Math.floor((await numberAt(side.computing("tally"))) / 2);
  return [
    {
      key: "partners",
      name: "Partner reports: queue, XPath, row, reply queue",
      flushes: true,
      run: filling("partner_metric", storing("partners", XML, inputs.REPORTS, rowsOf("partner_metric"))),
    },
    {
      key: "prices",
      name: "A virtual topic with selectors, to two of three queues",
      flushes: true,
      run: storing("prices?market=lisbon", XML, inputs.ACCEPTED_XML, priceChanges),
    },
    {
      key: "log",
      name: "A 50 MB log into a table",
      unit: "rows/s",
      flushes: true,
      run: filling(
        "timing",
        reading("logs", () => logText(LINES_IN_50_MB), LINES_IN_50_MB, checkTimings),
      ),
    },
    {
      key: "csv",
      name: "A 10 MB CSV file to XML",
      unit: "rows/s",
      run: reading("articles", () => articles.csv, ARTICLES, checkArticles),
    },
    {
      key: "forward",
      name: "Store and forward: HTTP, queue, HTTP",
      flushes: true,
      run: storing("forward", XML, inputs.ACCEPTED_XML, () => numberAt(`${backEnd}/count`)),
    },
    {
      key: "orders",
      name: "HTTP to queue to SQL",
      flushes: true,
      run: filling("orders", storing("orders", JSON_TYPE, inputs.ACCEPTED_JSON, rowsOf("orders"))),
    },
    { key: "json", name: "JSON mapping, 1 KB", run: replying("mapping", JSON_TYPE, inputs.MAPPED) },
    { key: "xpath", name: "XPath routing, 1 KB", run: replying("routing", XML, inputs.ROUTED) },
    { key: "split", name: "Split and aggregate, 50 lines", run: replying("splitting", "text/plain", inputs.SPLIT) },
    { key: "xslt", name: "XSLT, 1 KB", ratio: 1, run: replying("transforming", XML, inputs.TRANSFORMED) },
  ];
}
