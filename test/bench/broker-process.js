// The process that broker.bench.ts measures: `node broker-process.js HOME rate|fill|drain NUMBER`. It prints one line
// of JSON.
import { writeSync } from "node:fs";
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
  return (done, priority) => {
    connection.send(createMessage(destination, { kind: "bytes", data: Buffer.from(data) }, { priority }), (error) =>
      error ? process.exit(1) : done(),
    );
  };
}

const tasks = {
  async rate() {
    const send = await sender();
    let received = 0;
    connection.consume({
      destination,
      onMessage: (delivery) => {
        if (delivery.ack()) received++;
      },
    });
    const again = () => send(again);
    for (let lane = 0; lane < amount; lane++) again();
    await sleep(1000);
    const before = received;
    const start = performance.now();
    await sleep(1500);
    return { rate: ((received - before) * 1000) / (performance.now() - start) };
  },
  async fill() {
    const send = await sender();
    let sent = 0;
    let confirmed = 0;
    await new Promise((resolve) => {
      const next = () => {
        if (sent++ < amount) send(() => (++confirmed === amount ? resolve() : next()), sent % 10 === 0 ? 5 : 4);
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
