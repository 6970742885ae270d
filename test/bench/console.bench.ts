// A `serai server` with 1,000 routes in 50 files and a queue of 1,000,000 stored messages, and headless Chromium on the
// same machine. A page's time runs in the browser, from the change of address to the frame after its data is in the
// document: the median of 3 visits. The cost compares a route that a bundle keeps busy without pause, in alternating
// windows with the overview open and with no page open. 1,000 further messages are parked, and two workers run a route.
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium, openPage } from "../interop/peers/chromium.ts";
import { consoleEtc } from "../support/console.ts";
import { bodyXml, headerXml, routesXml, routeXml } from "../support/http.ts";
import { freePort, temporaryFolder, until } from "../support/index.ts";
import { median } from "../support/median.ts";
import { startServer } from "../support/serai.ts";

const MESSAGES = 1_000_000;
const PARKED = 1000;
const ROUNDS = 4;
const WINDOW_MS = 2100;
const PAGES = [
  ["overview", "", ".split .card:first-child tbody tr"],
  ["find", "find/4711", "section[aria-label=Journey] li"],
  ["map", "map", "main svg a"],
  ["routes", "routes", "tbody tr"],
  ["one route", "routes/c0/r0-0", ".step"],
  ["queues", "queues", "tbody tr"],
  ["the long queue", "queues/queue/backlog", ".message"],
  ["parked", "parked", ".message"],
  ["bundles", "bundles", "tbody tr"],
  ["wiring", "bundles/wiring", ".wire"],
  ["releases", "releases", ".concerns li"],
  ["workers", "workers", "tbody tr"],
  ["features", "features", "tbody tr"],
  ["services", "services", "tbody tr"],
  ["configuration", "configuration/webconsole", ".setting"],
  ["log", "log", ".entry"],
];

const LOAD = `import { Command, command, duration } from "caravanserai";
export const needs = { admin: "camel.Admin" };
export function start(ctx, { admin }) {
  ctx.services.register(Command, command({ name: "bench:load", summary: "Keeps a route busy.", arguments: { time: duration({ doc: "" }) }, async run({ time }) {
    let sent = 0;
    const started = performance.now();
    for (; performance.now() - started < time; await new Promise(setImmediate)) {
      for (const end = sent + 500; sent < end; sent++) await admin.send("direct:r0-0", { body: "order" });
    }
    return sent / (performance.now() - started);
  } }));
}`;

const DECLINING = routesXml(
  routeXml(
    "jms:orders",
    '<businessKey name="orderId"><simple>${body}</simple></businessKey><throwException exceptionType="java.lang.Exception" message="Declined"/>',
  ),
);

function routeFile(file) {
  const routes = Array.from({ length: 20 }, (_, index) =>
    routeXml(`direct:r${file}-${index}`, headerXml("n", "1") + bodyXml("${body} ${header.n}"), `r${file}-${index}`),
  );
  return [
    `deploy/routes-${file}.xml`,
    `<camelContext id="c${file}" xmlns="http://camel.apache.org/schema/spring">${routes.join("")}</camelContext>`,
  ];
}

async function timeVisit([path, selector]) {
  location.hash = "#/shell";
  while (!document.querySelector(".terminal")) await new Promise(requestAnimationFrame);
  const started = performance.now();
  location.hash = `#/${path}`;
  while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - started;
}

export default async function* rows() {
  const port = await freePort();
  const etc = {
    ...consoleEtc(port),
    "features.cfg": "featuresBoot = camel-core, activemq-broker, webconsole\n",
    "workers.cfg": "heavy.bundles = pricing\nheavy.count = 2\n",
  };
  const server = await startServer(
    temporaryFolder(
      Object.fromEntries([
        ...Object.entries(etc).map(([name, text]) => [`etc/${name}`, text]),
        ...Array.from({ length: 50 }, (_, file) => routeFile(file)),
        ["deploy/load.ts", LOAD],
        ["deploy/orders.xml", DECLINING],
        ["deploy/pricing.xml", routesXml(routeXml("jms:prices", bodyXml("1")))],
      ]),
    ),
  );
  const browser = await launchChromium();
  const exec = async (line) => {
    const { code, stdout, stderr } = await server.client(line);
    if (code !== 0) throw new Error(stderr);
    return stdout.trim();
  };
  try {
    await exec(`activemq:send -n ${MESSAGES} backlog ${"x".repeat(100)}`);
    await exec(`activemq:send -n ${PARKED - 1} orders other; activemq:send orders 4711`);
    await until(async () => Number(await exec("activemq:count ActiveMQ.DLQ")) === PARKED);
    const page = await openPage(browser, await exec("webconsole:login"));
    await page.locator("tbody tr").first().waitFor();
    for (const [name, path, selector] of PAGES) {
      const times = [];
      for (let visit = 0; visit < 3; visit++) times.push(await page.evaluate(timeVisit, [path, selector]));
      yield {
        name: `Console page: ${name}`,
        unit: "ms",
        ours: median(times),
        lowerIsBetter: true,
        target: { value: 200 },
      };
    }
    const rate = async (url) => {
      await page.goto(url);
      await sleep(250);
      return Number(await exec(`bench:load ${WINDOW_MS}`));
    };
    await exec("bench:load 500");
    const totals = { open: 0, closed: 0 };
    for (let round = 0; round < ROUNDS; round++) {
      for (const state of round % 2 === 0 ? ["closed", "open"] : ["open", "closed"])
        totals[state] += await rate(state === "open" ? `http://127.0.0.1:${port}/#/` : "about:blank");
    }
    yield { name: "Busy route, no console open", unit: "messages/s", ours: (totals.closed / ROUNDS) * 1000 };
    yield {
      name: "Cost of an open console to that route",
      unit: "%",
      ours: Math.max(0, 100 * (1 - totals.open / totals.closed)),
      lowerIsBetter: true,
      target: { value: 5 },
    };
  } finally {
    await browser.close();
    await server.stop();
  }
}
