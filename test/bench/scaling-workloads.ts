// `run(box, size, atPeak)` does the work, checks its count, calls `atPeak` while it holds the most, and leaves the
// container as it was.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { join } from "node:path";
import { freePort, until } from "../support/index.ts";
import { stompClient } from "../support/stomp.ts";
import { xmlFile } from "./survey-files.ts";
import { orderXml, times } from "./survey-inputs.ts";

const PATIENCE_MS = 120_000;
const to = (uri) => ({ to: { uri } });

/** At most so many at once. */
async function inLanes(count, work, lanes = 200) {
  let next = 0;
  await Promise.all(
    times(lanes, async () => {
      while (next < count) await work(next++);
    }),
  );
}

/** Deploys TypeScript routes that can call `count`, and gives the function that waits for so many calls. */
async function deployCounting(box, routes, count = () => undefined) {
  let counted = 0;
  globalThis.countForScaling = () => count(++counted);
  const source = (edition) => `import { body, expression, from, header, tokenize, xpath } from "caravanserai/routes";
    const count = globalThis.countForScaling; // ${edition}
    export const routes = [${routes}];`;
  await box.deploy("flow.ts", source(1));
  return Object.assign((expected) => until(() => counted === expected, `${expected} messages`, PATIENCE_MS), {
    redeploy: () => box.deploy("flow.ts", source(2)),
  });
}

const inbox = (options = "") =>
  `from("file:in?delete=true&initialDelay=0&delay=20&readLockCheckInterval=20${options}")`;
const send = (box, queue, body, headers) => box.request(`jms:queue:${queue}?exchangePattern=InOnly`, { body, headers });

/** Files are written before the clock starts. `expected` gives the number of messages that they make. */
function reading(name, usual, filesOf, route, expected = (size) => size) {
  return {
    name,
    usual,
    prepare({ home }, size) {
      rmSync(join(home, "in"), { recursive: true, force: true });
      mkdirSync(join(home, "new"));
      for (const [index, content] of filesOf(size).entries()) writeFileSync(join(home, "new", `${index}.txt`), content);
      renameSync(join(home, "new"), join(home, "in"));
    },
    async run(box, size, atPeak) {
      const reached = await deployCounting(
        box,
        `${route}.process(count)`,
        (counted) => counted === expected(size) >> 1 && atPeak(),
      );
      await reached(expected(size));
      await box.undeploy("flow.ts");
    },
  };
}

/** Messages go from a queue through the steps, which let `share` of them out. */
function throughQueue(name, usual, steps, { share = 1, keyOf = (i) => i, halfway = async () => undefined } = {}) {
  return {
    name,
    usual,
    async run(box, size, atPeak) {
      const reached = await deployCounting(box, `from("jms:queue:in", { id: "in" }).${steps}.process(count)`);
      const round = crypto.randomUUID();
      const feed = (first) =>
        inLanes(size, (i) => send(box, "in", "An order", { key: `${round}-${keyOf(first + i, size)}` }));
      await feed(0);
      await until(
        () => box.broker.admin.destination({ kind: "queue", name: "in" }).depth === 0,
        "an empty queue",
        PATIENCE_MS,
      );
      atPeak();
      await halfway(reached);
      await feed(size);
      await reached(2 * size * share);
      await box.undeploy("flow.ts");
    },
  };
}

function routesFrom(name, usual, sourceOf, call) {
  return {
    name,
    usual,
    prepare: freePort,
    async run(box, size, atPeak, port) {
      const file = (edition) =>
        xmlFile(
          times(size, (i) => [
            sourceOf(i, port),
            [{ setHeader: { name: "edition", constant: edition } }, to("mock:out")],
          ]),
        );
      await box.deploy("many.xml", file(1));
      atPeak();
      await box.deploy("many.xml", file(2));
      await inLanes(size, (i) => call(box, i, port), 20);
      await until(() => box.mock("out").received.length === size, "every route's message", PATIENCE_MS);
      await box.exec(
        "camel:route-list; camel:endpoint-list; camel:route-info '*'; camel:route-stop '*'; camel:route-start '*'",
      );
      await box.undeploy("many.xml");
    },
  };
}

function destinations(name, usual, sendTo, readFrom = sendTo) {
  return {
    name,
    usual,
    async run(box, size, atPeak) {
      const client = await stompClient(box.ports.stomp);
      const round = crypto.randomUUID();
      let received = 0;
      client.onFrame = ({ command }) => {
        if (command === "MESSAGE") received++;
        return command === "MESSAGE";
      };
      for (let i = 0; i < size; i++) client.write("SUBSCRIBE", { id: i, destination: readFrom(`${round}.${i}`) });
      for (let i = 0; i < 5 * size; i++)
        client.write("SEND", { destination: sendTo(`${round}.${i % size}`), persistent: true }, "An order");
      await until(() => received === 5 * size, "every destination's messages", PATIENCE_MS);
      atPeak();
      await box.exec("activemq:topics");
      await client.end();
      for (const queue of JSON.parse(await box.exec("activemq:queues --json")))
        await box.exec(`activemq:delete ${queue.name}`);
    },
  };
}

const fetchFrom = (port, path, agent) =>
  new Promise((resolve, reject) => {
    get({ host: "127.0.0.1", port, path, agent }, (response) => response.on("end", resolve).resume()).on(
      "error",
      reject,
    );
  });
const bothHalves = (i, size) => i % size;

export const workloads = [
  routesFrom(
    "Routes from direct:",
    300,
    (i) => `direct:r${i}`,
    (box, i) => box.request(`direct:r${i}`, { body: "x" }),
  ),
  routesFrom(
    "Routes from queues",
    200,
    (i) => `jms:queue:r${i}`,
    (box, i) => send(box, `r${i}`, "x"),
  ),
  routesFrom(
    "Routes from HTTP",
    100,
    (i, port) => `jetty:http://127.0.0.1:${port}/r${i}`,
    (_box, i, port) => fetchFrom(port, `/r${i}`),
  ),
  destinations("Queues", 500, (name) => `/queue/${name}`),
  destinations(
    "Topics with a wildcard subscriber each",
    500,
    (name) => `/topic/${name}.new`,
    (name) => `/topic/${name}.*`,
  ),
  destinations(
    "Virtual topics",
    300,
    (name) => `/topic/VirtualTopic.${name}`,
    (name) => `/queue/Consumer.A.VirtualTopic.${name}`,
  ),
  {
    name: "Broker connections",
    usual: 200,
    async run(box, size, atPeak) {
      const clients = [];
      await inLanes(
        size,
        async (id) => {
          clients[id] = await stompClient(box.ports.stomp);
          await clients[id].request("SUBSCRIBE", { id, destination: "/topic/news" });
        },
        100,
      );
      atPeak();
      await box.exec("activemq:connections");
      for (let round = 0; round < 5; round++)
        clients[0].write("SEND", { destination: "/topic/news", persistent: false }, "News");
      await until(() => clients.every(({ frames }) => frames.length === 5), "the news", PATIENCE_MS);
      await inLanes(size, (id) => clients[id].end(), 100);
    },
  },
  {
    name: "HTTP connections",
    usual: 100,
    prepare: freePort,
    async run(box, size, atPeak, port) {
      const agents = times(size, () => new Agent({ keepAlive: true }));
      const reached = await deployCounting(box, `from("jetty:http://127.0.0.1:${port}/").delay(5).process(count)`);
      for (let round = 0; round < 10; round++) await inLanes(size, (i) => fetchFrom(port, "/", agents[i]));
      atPeak();
      await reached(10 * size);
      for (const agent of agents) agent.destroy();
      await box.undeploy("flow.ts");
    },
  },
  reading(
    "Rows of a streamed CSV file",
    100_000,
    (size) => [`id,name,price\n${times(size, (i) => `${i},"Part ${i}, fine",19.95\n`).join("")}`],
    `${inbox()}.unmarshal("csv", { useMaps: true, lazyLoad: true }).split(body(), { streaming: true })`,
  ),
  reading(
    "Elements of a streamed XML file",
    20_000,
    (size) => [orderXml(size)],
    `${inbox()}.split(expression("xtokenize", "//line"), { streaming: true })`,
  ),
  reading(
    "Elements of an XML file split by XPath",
    10_000,
    (size) => [orderXml(size)],
    `${inbox()}.split(xpath("//line[qty > 0] | //nothing"))`,
  ),
  reading("Files in a folder", 400, (size) => times(size, String), inbox()),
  reading(
    "Files in a folder, ten a scan",
    200,
    (size) => times(size, String),
    inbox("&maxMessagesPerPoll=10&greedy=true"),
  ),
  {
    name: "Backlog of a queue",
    usual: 10_000,
    async run(box, size, atPeak) {
      await inLanes(size, (i) => send(box, "parked", "An order ".repeat(100), { i }));
      atPeak();
      await box.exec("activemq:queues; activemq:browse parked; activemq:move parked in");
      const reached = await deployCounting(box, 'from("jms:queue:in").process(count)');
      await reached(size);
      await box.undeploy("flow.ts");
    },
  },
  throughQueue(
    "Aggregation groups, with a redeploy",
    3000,
    'aggregate(header("key"), { completionSize: 2, completionTimeout: "10m" }).id("pairs")',
    { share: 0.5, keyOf: bothHalves, halfway: ({ redeploy }) => redeploy() },
  ),
  {
    name: "Aggregation groups purged from the shell",
    usual: 1000,
    async run(box, size, atPeak) {
      await deployCounting(box, 'from("direct:in").aggregate(body(), { completionSize: 2 }).process(count)');
      await inLanes(size, (i) => box.request("direct:in", { body: i }));
      atPeak();
      await box.exec(
        `camel:group-purge ${JSON.parse(await box.exec("camel:group-list --json"))
          .map(({ id }) => id)
          .join(" ")}`,
      );
      if ((await box.exec("camel:group-list --json")) !== "[]") throw new Error("Groups are left.");
      await box.undeploy("flow.ts");
    },
  },
  throughQueue("Idempotent keys", 3000, 'idempotentConsumer(header("key"))', { share: 0.5, keyOf: bothHalves }),
  {
    name: "Messages that wait for a throttle and seda:",
    usual: 3000,
    async run(box, size, atPeak) {
      const reached = await deployCounting(
        box,
        `from("direct:in").throttle(500, { period: 5 }).to("seda:next?waitForTaskToComplete=Never&size=100000"),
        from("seda:next").process(async () => count())`,
      );
      const replies = times(size, () => box.request("direct:in", { body: "An order" }));
      atPeak();
      await Promise.all(replies);
      await reached(size);
      await box.undeploy("flow.ts");
    },
  },
];
