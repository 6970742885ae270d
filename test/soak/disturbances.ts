// What happens to the container. No client may notice one that is `gentle`. One that `kills` a process is left out of
// the last stretch. One that `needs` something of the machine is left out where the home lacks that.
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/index.ts";
import { brokerFile, dataSourceFile, intakeFile, ordersFile, releaseFiles, SLOW_RATE, workersFile } from "./flows.ts";

const OUTAGE_MS = 8000;
const THROWS = 'export function start() { throw new Error("broken on purpose"); }';

async function keepFull(home) {
  for (const end = Date.now() + OUTAGE_MS; Date.now() < end; await sleep(250)) home.fillDisk();
}

async function killAndStart(home) {
  await home.stop("SIGKILL");
  home.start();
}

/** Asks all through a change which releases answer, and fails if a caller is served by half of one. */
async function neverHalf(home, change) {
  let changing = true;
  const answers = new Set();
  const asking = (async () => {
    for (; changing; await sleep(5)) answers.add(await home.get("release"));
  })();
  await change().finally(() => {
    changing = false;
  });
  await asking;
  const mixed = [...answers].filter((answer) => !/^(\d+) \1$/.test(answer));
  if (mixed.length > 0) throw new Error(`Half of a release has answered: ${mixed.join("; ")}`);
}

/** Ten minutes is within what SQS allows a signature's clock to be off. */
function clockStep(name, seconds) {
  return {
    name,
    gentle: true,
    needs: "fakeTime",
    async run({ home }) {
      home.write({ "clock-offset": seconds < 0 ? `${seconds}` : `+${seconds}` });
      const offset = async () => (Number(await home.get("now")) - Date.now()) / 1000;
      await until(async () => Math.abs((await offset()) - seconds) < 5, "the clock to step");
    },
  };
}

async function untilWorkers(home, condition, what) {
  const holds = async () => {
    await sleep(500);
    const workers = await home.workers();
    return workers.every((worker) => worker.state === "Running" && condition(worker));
  };
  await until(holds, what, 90_000);
}

async function moveOrders(home, intoWorkers) {
  home.write({ "etc/workers.cfg": workersFile(intoWorkers ? "orders" : "") });
  await untilWorkers(home, ({ bundles }) => bundles.includes("orders.xml") === intoWorkers, "the orders to move");
}

const redeployXml = {
  name: "XML redeploy",
  gentle: true,
  run: ({ home }) => home.write({ "deploy/orders.xml": ordersFile(home, ++home.wanted.orders) }),
};
const redeployTypeScript = {
  name: "TypeScript redeploy",
  gentle: true,
  run: ({ home }) => home.write({ "deploy/intake.ts": intakeFile(home, ++home.wanted.intake) }),
};
const kill = { name: "kill -9", kills: true, run: ({ home }) => killAndStart(home) };

export const DISTURBANCES = [
  redeployXml,
  redeployTypeScript,
  kill,
  {
    name: "kill -9 of a worker",
    kills: true,
    gentle: true,
    async run({ home, turn }) {
      const { pid } = (await home.workers())[turn % 2];
      process.kill(pid, "SIGKILL");
      await untilWorkers(home, (worker) => worker.pid !== pid, "a new worker");
    },
  },
  {
    name: "orders out of the workers and back",
    kills: true,
    gentle: true,
    async run({ home, traffic }) {
      await moveOrders(home, false);
      await traffic.flowing();
      await moveOrders(home, true);
    },
  },
  {
    name: "redeploy that is refused",
    gentle: true,
    run: ({ home, turn }) => home.change({ "deploy/orders.xml": ordersFile(home, "bad", `<tpyo${turn}/>`) }, /tpyo/),
  },
  {
    name: "redeploy that fails to start",
    gentle: true,
    run: ({ home, turn }) =>
      home.change({ "deploy/intake.ts": intakeFile(home, `bad ${turn}`, THROWS) }, /broken on purpose/),
  },
  {
    name: "overload",
    gentle: true,
    async run({ home, traffic }) {
      const offered = 3 * SLOW_RATE;
      const seconds = OUTAGE_MS / 1000;
      const refused = await traffic.flood(`http://127.0.0.1:${home.ports.http}/slow-orders`, offered, seconds);
      const share = refused / (offered * seconds);
      if (share < 0.4 || share > 0.8) throw new Error(`At three times overload, ${refused} calls were refused`);
    },
  },
  clockStep("clock set back", -600),
  {
    name: "release of several files",
    gentle: true,
    run: ({ home }) =>
      neverHalf(home, () => {
        home.write({
          ...releaseFiles(home, ++home.wanted.release),
          "etc/orders.cfg": `label = ${++home.wanted.label}\n`,
        });
        return home.runsWhatIsWanted();
      }),
  },
  {
    name: "release that fails to start",
    gentle: true,
    run: ({ home, turn }) =>
      neverHalf(home, () => home.change(releaseFiles(home, `bad${turn}`, THROWS), /broken on purpose/)),
  },
  {
    name: "shortage of descriptors",
    needs: "canLimitFiles",
    async run(soak) {
      const before = soak.home.limitFiles(16);
      redeployXml.run(soak);
      await sleep(OUTAGE_MS);
      soak.home.limitFiles(before);
    },
  },
  clockStep("clock set forward", 0),
  kill,
  redeployXml,
  redeployTypeScript,
  {
    name: "full disk",
    needs: "hasOwnDisk",
    async run({ home }) {
      await keepFull(home);
      home.freeDisk();
    },
  },
  {
    name: "route configuration",
    gentle: true,
    run: ({ home }) => home.write({ "etc/orders.cfg": `label = ${++home.wanted.label}\n` }),
  },
  {
    name: "data source configuration",
    gentle: true,
    async run({ home, postgres, turn }) {
      const [{ now }] = await postgres.query("select now()");
      home.write({ "etc/datasource-db.cfg": dataSourceFile(postgres, 30_000 + turn) });
      const older = "select 1 from pg_stat_activity where backend_type = 'client backend' and backend_start < $1";
      await until(
        async () => {
          await sleep(200);
          const left = await postgres.query(older, [now]);
          return left.length === 0;
        },
        "the old pool to close",
        60_000,
      );
    },
  },
  {
    name: "broker configuration",
    gentle: true,
    async run({ home, turn }) {
      home.write({ "etc/activemq-broker.xml": brokerFile(home, 65 + turn) });
      await until(
        async () => (await home.exec("activemq:info --json")).includes(`${(65 + turn) * 2 ** 20}`),
        "the new memory limit",
        60_000,
      );
    },
  },
  {
    name: "kill -9 in a redeploy",
    kills: true,
    async run(soak) {
      redeployXml.run(soak);
      await sleep(50 + ((soak.turn * 37) % 200));
      await killAndStart(soak.home);
    },
  },
  {
    name: "database outage",
    async run({ postgres }) {
      await postgres.stop();
      await sleep(OUTAGE_MS);
      await postgres.start();
    },
  },
  {
    name: "Kafka outage",
    async run({ home }) {
      await home.kafka.stop("SIGKILL");
      await sleep(OUTAGE_MS);
      await home.kafka.start();
    },
  },
  {
    name: "kill -9 and a start on a full disk",
    kills: true,
    needs: "hasOwnDisk",
    async run({ home }) {
      await keepFull(home);
      await killAndStart(home);
      await keepFull(home);
      home.freeDisk();
      // It may refuse to start, as a service manager would see and try again. If it did start, it must recover alone.
      if (!home.running) home.start();
    },
  },
  {
    name: "redeploy on a full disk",
    needs: "hasOwnDisk",
    async run(soak) {
      soak.home.fillDisk();
      redeployXml.run(soak);
      await keepFull(soak.home);
      soak.home.freeDisk();
    },
  },
];
