// What the history of messages costs a busy route in which every message has a key. The same route runs in two
// containers, of which one has `size = 0`. HTTP: `wrk -t1 -c50`, medians of 5 runs of 1 s in turns. Queues: a backlog of
// 100,000 persistent messages, the best of 3 runs in turns. Last, a search through a full history.
import { startContainer } from "caravanserai/testing";
import { bodyXml, routesXml, routeXml, toXml } from "../support/http.ts";
import { freePort, until } from "../support/index.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { ratesOf } from "./wrk.ts";

const MESSAGES = 100_000;
const KEY = '<businessKey name="orderId"><header>id</header></businessKey>';
const SIZES = ["size = 256MB", "size = 0"];
const row = (name, unit, [ours, value]) => ({
  name,
  unit,
  ours,
  peer: { name: "no history", value },
  target: { ratio: 0.95 },
});

async function httpRates() {
  const servers = [];
  const urls = [];
  for (const size of SIZES) {
    const url = `http://127.0.0.1:${await freePort()}/orders`;
    const routes = routesXml(routeXml(`jetty:${url}`, KEY + bodyXml("Got ${header.id}")));
    servers.push(await startServer(bareHome({ "deploy/orders.xml": routes, "etc/history.cfg": size })));
    urls.push(`${url}?id=4711`);
  }
  return ratesOf(urls, { rounds: 5, warmUp: 2 }).finally(() => Promise.all(servers.map((server) => server.stop())));
}

async function queueRate(box) {
  const { admin } = box.container.services.get("serai.Broker");
  await box.exec("activemq:pause in");
  for (let sent = 0; sent < MESSAGES; sent += 1000) {
    const send = (_, n) =>
      box.request("jms:in?exchangePattern=InOnly", { body: "x".repeat(100), headers: { id: `${sent + n}` } });
    await Promise.all(Array.from({ length: 1000 }, send));
  }
  const began = performance.now();
  await box.exec("activemq:resume in");
  await until(() => admin.destination({ kind: "queue", name: "out" })?.depth >= MESSAGES, "the results", 120_000);
  const seconds = (performance.now() - began) / 1000;
  await admin.purge("out");
  return MESSAGES / seconds;
}

export default async function* () {
  yield row("HTTP in, key, template, reply", "requests/s", await httpRates());
  const box = await startContainer({ features: ["camel-jms", "activemq-broker"] });
  try {
    await box.deploy("orders.xml", routesXml(routeXml("jms:in", KEY + toXml("jms:out")), routeXml("direct:fill", KEY)));
    const best = [0, 0];
    for (let run = 0; run < 3; run++) {
      for (const [index, size] of ["256MB", "0"].entries()) {
        await box.exec(`config:property-set -p history size ${size}`);
        best[index] = Math.max(best[index], await queueRate(box));
      }
    }
    yield row("Queue, key, queue", "messages/s", best);
    await box.exec("config:property-set -p history size 256MB");
    for (let n = 0; n < 3_000_000; n++) await box.request("direct:fill", { headers: { id: `A${n}` } });
    const began = performance.now();
    await box.exec("message:find A2500000");
    yield { name: "A search through 256 MB", unit: "ms", ours: performance.now() - began };
  } finally {
    await box.stop();
  }
}
