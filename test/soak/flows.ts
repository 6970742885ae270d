// What the container runs: orders come in by every way, become a row each, and leave by the way that they name.
import { brokerXml } from "../support/broker.ts";
import { route, routesXml, to } from "../support/flows.ts";
import { WAYS } from "./clients.ts";

export const HEAP_MB = 256;
export const TABLE = "create table orders (id text, digest text)";
export const FEATURES =
  "featuresBoot = camel-core, activemq-broker, broker-openwire, broker-stomp, broker-mqtt, broker-amqp, broker-sqs, health\n";

/** Two workers store the orders and send them on, or none do. */
export const workersFile = (bundles) => `store.bundles = worker-gauge, ${bundles}
store.count = 2
store.maxMemory = ${HEAP_MB}MB
`;

/** A member that is killed keeps its partitions until its session ends, which takes 45 s by default. */
const kafkaSource = (brokers) =>
  `kafka:orders?brokers=${brokers}&groupId=soak&sessionTimeoutMs=6000&heartbeatIntervalMs=1000`;

const field = (name) => `<setHeader name="${name}"><jsonpath>$.${name}</jsonpath></setHeader>`;

export function brokerFile({ ports }, memoryMb) {
  const schemes = { openwire: "tcp", stomp: "stomp", mqtt: "mqtt", amqp: "amqp", sqs: "sqs" };
  const uris = Object.fromEntries(
    Object.entries(schemes).map(([name, scheme]) => [name, `${scheme}://127.0.0.1:${ports[name]}`]),
  );
  const queues = ["orders", ...WAYS.map((way) => `out-${way}`)]
    .map((name) => `<queue physicalName="${name}"/>`)
    .join("");
  const usage = `<systemUsage><systemUsage><memoryUsage><memoryUsage limit="${memoryMb} mb"/></memoryUsage></systemUsage></systemUsage>`;
  return brokerXml(uris, `<destinations>${queues}</destinations>${usage}`);
}

export const dataSourceFile = (postgres, maxWait) => `url = ${postgres.url}\nmaxWait = ${maxWait}\n`;

/** Orders a second that /slow-orders can take. */
export const SLOW_RATE = 40;

export const intakeFile = ({ ports, kafka }, revision, more = "") => `import { from } from "caravanserai/routes";
export const routes = [
  from("jetty:http://127.0.0.1:${ports.http}/orders").to("jms:orders").setBody(() => "accepted"),
  from("jetty:http://127.0.0.1:${ports.http}/slow-orders").threads(4).delay(100).to("jms:orders").setBody(() => "accepted"),
  from("file:data/inbox?delete=true&delay=200&readLockCheckInterval=200").to("jms:orders"),
  from("${kafkaSource(kafka.brokers)}").to("jms:orders"),
  from("jetty:http://127.0.0.1:${ports.http}/intake").setBody(() => "${revision}"),
];
${more}`;

export function ordersFile({ ports, kafka }, revision, more = "") {
  const leave = `<choice><when><simple>\${header.way} == 'mqtt'</simple>${to("jms:topic:out-mqtt")}</when><otherwise><toD uri="jms:out-\${header.way}"/></otherwise></choice>`;
  const store = to("sql:insert into orders values (:#id, md5(:#${body}))");
  const once = `<idempotentConsumer id="once" idempotentRepository="jdbc:db"><header>id</header>${store}${leave}</idempotentConsumer>`;
  return routesXml(
    route(
      "jms:orders?concurrentConsumers=8",
      `<convertBodyTo type="String"/>${field("id")}${field("way")}${once}`,
      'id="orders"',
    ),
    route("jms:out-file", to("file:data/outbox?fileName=${header.id}.json")),
    route("jms:out-kafka", to(`kafka:delivered?brokers=${kafka.brokers}`)),
    route("jms:out-http", to(`http://127.0.0.1:${ports.backEnd}/orders`)),
    route(
      `jetty:http://127.0.0.1:${ports.http}/revision`,
      `<setBody><constant>${revision} {{label}}</constant></setBody>${more}`,
    ),
  );
}

/** A service and a route that work only with each other's release. The route answers with both numbers. */
export const releaseFiles = ({ ports }, release, more = "") => ({
  "deploy/prices.ts": `export function start(ctx) { ctx.services.register("soak.Prices", { release: () => "${release}" }); }`,
  "deploy/shop.ts": `import { from } from "caravanserai/routes";
export const routes = [from("jetty:http://127.0.0.1:${ports.http}/release").bean("soak.Prices", "release").setBody((x) => x.body + " ${release}")];
${more}`,
});

/** Reports on the process from inside, after a full collection. */
export const gaugeFile = (port) => `import { readdirSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { from } from "caravanserai/routes";
setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");
export const routes = [from("jetty:http://127.0.0.1:${port}/now").setBody(() => Date.now()), from("jetty:http://127.0.0.1:${port}/gauge").setBody(() => {
  collect();
  const { heapUsed, external, rss } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  return JSON.stringify({
    heap: heapUsed / 2 ** 20, external: external / 2 ** 20, resident: rss / 2 ** 20, descriptors: readdirSync("/dev/fd").length,
    handles: process.getActiveResourcesInfo().length, cpuSeconds: (user + system) / 1e6,
  });
})];
`;
