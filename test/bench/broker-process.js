// The process that broker.bench.ts measures: `node broker-process.js HOME fill|drain NUMBER` prints one line of JSON,
// and `node broker-process.js HOME rate` takes the commands of java/Rate.java.
import { writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";

const home = process.argv[2];
const task = process.argv[3];
const amount = Number(process.argv[4]);
const destination = { kind: "queue", name: "bench" };
const began = performance.now();
const box = await startContainer({ home, features: ["activemq-broker"] });
const broker = box.container.services.get("serai.Broker");
const connection = broker.connect({ protocol: "vm" });

async function sender() {
  await box.deploy(
    "api.js",
    'import { createMessage } from "caravanserai/activemq-broker"; export const start = (ctx) => ctx.services.register("make", { createMessage });',
  );
  const { createMessage } = box.container.services.get("make");
  await box.undeploy("api.js");
  const data = Buffer.alloc(1024, 120);
  return (to, done, priority) => {
    connection.send(createMessage(to, { kind: "bytes", data: Buffer.from(data) }, { priority }), (error) =>
      error ? process.exit(1) : done(),
    );
  };
}

/** Sends of 1 KB in so many lanes, each one at a time. */
function openTraffic(Traffic, send, [name, lanes, , mostBetween, consumes]) {
  const queue = { kind: "queue", name };
  const traffic = new Traffic({ inFlight: 1, mostBetween: Number(mostBetween), consumes: consumes === "true" });
  for (let lane = 0; lane < Number(lanes); lane++) {
    const confirmed = traffic.addProducer(() => send(queue, () => confirmed(1)));
  }
  const onMessage = (delivery) => {
    if (delivery.message.body.data.length !== 1024) traffic.fail("A message has changed its size.");
    delivery.ack();
    traffic.received(1);
  };
  if (consumes === "true") connection.consume({ destination: queue, onMessage });
  return traffic;
}

const tasks = {
  async rate() {
    // Only this task runs under tsx, whose memory would count against the backlog.
    const { Traffic } = await import("./traffic.ts");
    const send = await sender();
    let traffic;
    for await (const line of createInterface(process.stdin)) {
      const [command, ...words] = line.split(" ");
      if (command === "open") traffic = openTraffic(Traffic, send, words);
      const result = command === "run" && (await traffic.run(Number(words[0])));
      console.log(result ? `${result.value} ${result.p99} ${result.shortest}` : "done");
    }
  },
  async fill() {
    const send = await sender();
    let sent = 0;
    let confirmed = 0;
    await new Promise((resolve) => {
      const next = () => {
        if (sent++ < amount)
          send(destination, () => (++confirmed === amount ? resolve() : next()), sent % 10 === 0 ? 5 : 4);
      };
      for (let lane = 0; lane < 100; lane++) next();
    });
    await sleep(1000);
    return {};
  },
  async drain() {
    let received = 0;
    let firstMs = 0;
    let worstMs = 0;
    const other = broker.connect({ protocol: "vm" });
    await new Promise((resolve) => {
      const probe = (message) => {
        const start = performance.now();
        other.send({ ...message, destination: { kind: "queue", name: "other" } }, () => {
          worstMs = Math.max(worstMs, performance.now() - start);
          probe(message);
        });
      };
      const onMessage = (delivery) => {
        if (received === 0) {
          firstMs = performance.now() - began;
          probe(delivery.message);
        }
        delivery.ack();
        if (++received === amount) resolve();
      };
      // One message in ten stays, so that every segment has to be compacted.
      connection.consume({ destination, selector: "JMSPriority = 4", onMessage });
    });
    return { firstMs, worstMs, rate: (amount * 1000) / (performance.now() - began - firstMs) };
  },
};

writeSync(1, `${JSON.stringify({ ...(await tasks[task]()), peakMb: process.resourceUsage().maxRSS / 1024 })}\n`);
process.kill(process.pid, "SIGKILL");
