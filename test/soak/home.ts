import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { node22 } from "../interop/peers/node22.ts";
import { freePort, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { launchSerai, serai } from "../support/serai.ts";
import {
  brokerFile,
  dataSourceFile,
  FEATURES,
  gaugeFile,
  HEAP_MB,
  intakeFile,
  ordersFile,
  releaseFiles,
  workersFile,
} from "./flows.ts";

const DISK_SIZE = "128m";

/** Debian's libfaketime, which moves the wall clock of one process. */
function findFakeTime() {
  const candidates = readdirSync("/usr/lib").map((folder) => join("/usr/lib", folder, "faketime/libfaketimeMT.so.1"));
  return candidates.find((path) => existsSync(path));
}

/** The soaked container's home and process. Where mounting is allowed, `data/` is a small disk of its own. */
export class Home {
  root = temporaryFolder();
  data = join(this.root, "data");
  inbox = join(this.data, "inbox");
  outbox = join(this.data, "outbox");
  ports = {};
  /** What the files that work say, which is what must be running. */
  wanted = { intake: 0, orders: 0, label: 0, release: 0 };
  fakeTime = findFakeTime();
  canLimitFiles = spawnSync("prlimit", ["--version"]).status === 0;
  #earlierLog = "";

  static async create({ postgres, kafka, kafkaClient }) {
    const home = Object.assign(new Home(), { kafka, kafkaClient, node: await node22() });
    for (const name of ["http", "workers", "backEnd", "health", "openwire", "stomp", "mqtt", "amqp", "sqs"])
      home.ports[name] = await freePort();
    mkdirSync(home.data);
    home.hasOwnDisk =
      spawnSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_SIZE},mode=700`, "tmpfs", home.data]).status === 0;
    if (home.hasOwnDisk) process.prependListener("exit", () => spawnSync("umount", ["--lazy", home.data]));
    for (const folder of [home.inbox, home.outbox]) mkdirSync(folder);
    home.write({
      "etc/features.cfg": FEATURES,
      "etc/health.cfg": `port = ${home.ports.health}\n`,
      "etc/activemq-broker.xml": brokerFile(home, 64),
      "etc/datasource-db.cfg": dataSourceFile(postgres, 30_000),
      "etc/orders.cfg": "label = 0\n",
      "deploy/intake.ts": intakeFile(home, 0),
      "deploy/orders.xml": ordersFile(home, 0),
      "deploy/gauge.ts": gaugeFile(home.ports.http),
      "deploy/worker-gauge.ts": gaugeFile(home.ports.workers),
      "etc/workers.cfg": workersFile("orders"),
      ...releaseFiles(home, 0),
      "clock-offset": "+0",
    });
    return home;
  }

  get log() {
    return this.#earlierLog + (this.server ? this.server.stdout + this.server.stderr : "");
  }

  get running() {
    return this.server.child.exitCode === null && this.server.child.signalCode === null;
  }

  write(files) {
    writeFiles(this.root, files);
  }

  start() {
    this.#earlierLog = this.log;
    const clock = this.fakeTime && {
      LD_PRELOAD: this.fakeTime,
      FAKETIME_TIMESTAMP_FILE: join(this.root, "clock-offset"),
      FAKETIME_CACHE_DURATION: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      NO_FAKE_STAT: "1",
    };
    const env = { ...process.env, ...clock, NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` };
    this.server = launchSerai(["server", "--home", this.root], { env, node: this.node });
  }

  /** Sets the soft limit on the container's open files, and returns the one before. */
  limitFiles(count) {
    const prlimit = (...words) =>
      execFileSync("prlimit", [`--pid=${this.server.child.pid}`, ...words], { encoding: "utf8" });
    const before = prlimit("--nofile", "--output=SOFT", "--noheadings").trim();
    prlimit(`--nofile=${count}:`);
    return before;
  }

  stop(signal) {
    this.server.child.kill(signal);
    return this.server.finished;
  }

  async get(path, port = this.ports.http) {
    return (await fetch(`http://127.0.0.1:${port}/${path}`)).text();
  }

  /** The gauges of the main process, and of the worker that answers. */
  async gauges() {
    const main = JSON.parse(await this.get("gauge"));
    const worker = JSON.parse(await this.get("gauge", this.ports.workers));
    return { main, worker };
  }

  async workers() {
    return JSON.parse(await this.exec("worker:list --json"));
  }

  async exec(line) {
    const { code, stdout, stderr } = await serai(["client", "--home", this.root, line]);
    if (code !== 0) throw new Error(`${line}: ${stderr}`);
    return stdout;
  }

  runsWhatIsWanted() {
    const { intake, orders, label, release } = this.wanted;
    const matches = async () =>
      (await this.get("intake")) === `${intake}` &&
      (await this.get("revision")) === `${orders} ${label}` &&
      (await this.get("release")) === `${release} ${release}`;
    return until(matches, `the revisions ${JSON.stringify(this.wanted)} to answer`, 90_000);
  }

  /** Writes the files, and waits for the log to say this about them. */
  async change(files, said) {
    const known = this.server.stdout.length;
    this.write(files);
    await until(() => said.test(this.server.stdout.slice(known)), `${said} in the log`, 60_000);
  }

  /** Takes every free block, as another program would. */
  fillDisk() {
    try {
      for (const block = Buffer.alloc(2 ** 20); ;) appendFileSync(join(this.data, "ballast"), block);
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
  }

  freeDisk() {
    rmSync(join(this.data, "ballast"));
  }
}
