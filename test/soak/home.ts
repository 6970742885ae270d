import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { freePort, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { launchSerai, serai } from "../support/serai.ts";
import { brokerFile, dataSourceFile, FEATURES, gaugeFile, intakeFile, ordersFile } from "./flows.ts";

const DISK_SIZE = "128m";

/** The soaked container's home and process. Where mounting is allowed, `data/` is a small disk of its own. */
export class Home {
  root = temporaryFolder();
  data = join(this.root, "data");
  inbox = join(this.data, "inbox");
  outbox = join(this.data, "outbox");
  ports = {};
  /** What the files that work say, which is what must be running. */
  wanted = { intake: 0, orders: 0, label: 0 };
  #earlierLog = "";

  static async create(postgres) {
    const home = new Home();
    for (const name of ["http", "backEnd", "health", "openwire", "stomp", "mqtt", "amqp", "sqs"])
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
      "deploy/gauge.ts": gaugeFile(home),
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
    this.server = launchSerai(["server", "--home", this.root]);
  }

  stop(signal) {
    this.server.child.kill(signal);
    return this.server.finished;
  }

  async get(path) {
    return (await fetch(`http://127.0.0.1:${this.ports.http}/${path}`)).text();
  }

  async exec(line) {
    const { code, stdout, stderr } = await serai(["client", "--home", this.root, line]);
    if (code !== 0) throw new Error(`${line}: ${stderr}`);
    return stdout;
  }

  runsWhatIsWanted() {
    const { intake, orders, label } = this.wanted;
    const matches = async () =>
      (await this.get("intake")) === `${intake}` && (await this.get("revision")) === `${orders} ${label}`;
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
