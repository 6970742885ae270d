// npm run soak [MINUTES]: orders flow through one `serai server` with two workers, by every way in and out and into
// PostgreSQL, while it is disturbed. The first 40% of the time has kills. In the rest, the memory and the handles of
// the main process and of the workers must stay flat. The container runs on Node 22 or later, which Kafka needs.
// Exits non-zero on any fault.
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startJavaClient } from "../interop/kafka/java-client.ts";
import { startKafka } from "../interop/peers/kafka.ts";
import { startPostgres } from "../interop/peers/postgres.ts";
import { until } from "../support/index.ts";
import { DISTURBANCES } from "./disturbances.ts";
import { TABLE } from "./flows.ts";
import { Home } from "./home.ts";
import { Traffic } from "./traffic.ts";
import { audit, flatness } from "./verdict.ts";

const SHARE_WITH_KILLS = 0.4;
const minutes = Number(process.argv[2] ?? 20);
if (!(minutes > 0)) throw new Error("Usage: npm run soak [MINUTES]");
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const postgres = await startPostgres();
await postgres.query(TABLE);
const kafka = await startKafka();
const kafkaClient = await startJavaClient(kafka.brokers);
for (const topic of ["orders", "delivered"]) await kafkaClient.create(topic, 3);
await kafkaClient.ask("join", { topic: "delivered", group: "customers" });
const home = await Home.create({ postgres, kafka, kafkaClient });
home.start();
const traffic = new Traffic(home);
const counts = {};
const samples = [];
const faults = [];

async function disturb(disturbance, turn) {
  traffic.excused = !disturbance.gentle;
  await disturbance.run({ home, postgres, traffic, turn });
  await home.runsWhatIsWanted();
  await traffic.flowing();
  traffic.excused = false;
  counts[disturbance.name] = (counts[disturbance.name] ?? 0) + 1;
}

const both = ({ main, worker }, gauge) => [main, worker].map((each) => Number(each[gauge].toFixed(1))).join("/");

async function soak() {
  const began = Date.now();
  const progress = () => (Date.now() - began) / (minutes * 60_000);
  for (let turn = 0; progress() < 1; turn++) {
    const disturbance = DISTURBANCES[turn % DISTURBANCES.length];
    const killing = progress() < SHARE_WITH_KILLS;
    if ((disturbance.kills && !killing) || (disturbance.needs && !home[disturbance.needs])) continue;
    process.stdout.write(`${((Date.now() - began) / 1000).toFixed(0).padStart(5)} s  ${disturbance.name.padEnd(36)}`);
    await disturb(disturbance, turn);
    await sleep(2000);
    const sample = await home.gauges();
    if (!killing) samples.push(sample);
    const gauges = Object.keys(sample.main).map((name) => `${name} ${both(sample, name)}`);
    console.log(`accepted ${traffic.accepted.size}  delivered ${traffic.received.size}  ${gauges.join("  ")}`);
  }
}

async function settle() {
  traffic.sending = false;
  const balanced = async () => {
    await sleep(1000);
    const { faults } = await audit({ home, postgres, traffic });
    return faults.length === 0;
  };
  // What is still wrong after this wait is reported by the last audit.
  await until(balanced, "the books to balance", 45_000).catch(() => undefined);
  const books = await audit({ home, postgres, traffic });
  console.table(books.figures);
  faults.push(...books.faults);
  await traffic.close();
  const { code } = await home.stop("SIGTERM");
  if (code !== 0) faults.push(`The container exited with ${code}`);
}

try {
  await home.runsWhatIsWanted();
  await traffic.connected();
  traffic.sending = true;
  await soak();
  await settle();
  const { gauges, judged, faults: grown } = flatness(samples);
  faults.push(...grown);
  console.table(counts);
  console.table(gauges);
  if (!judged) console.log("The run was too short to judge flatness.");
  if (!home.hasOwnDisk) console.log("The disk was never filled: mounting a tmpfs needs root on Linux.");
  if (!home.fakeTime) console.log("The clock was never stepped: that needs libfaketime.");
  if (!home.canLimitFiles) console.log("Descriptors never ran short: that needs prlimit.");
} catch (error) {
  faults.push(error.message, await home.exec("bundle:diag").catch((failure) => failure.message));
}

if (faults.length > 0) {
  const log = join(tmpdir(), `serai-soak-${process.pid}.log`);
  writeFileSync(log, home.log);
  console.log(`\nFAILED. The container's log is in ${log}\n${faults.join("\n")}`);
} else console.log("Passed: every accepted order was stored once and delivered.");
await Promise.all([postgres.stop(), kafka.stop("SIGKILL")]);
process.exit(faults.length > 0 ? 1 : 0);
