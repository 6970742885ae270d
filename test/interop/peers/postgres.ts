import { execFile, execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { startProcess } from "./process.ts";

const DEBIAN_FOLDER = "/usr/lib/postgresql";

export function program(name) {
  const newest = existsSync(DEBIAN_FOLDER) && readdirSync(DEBIAN_FOLDER).sort((a, b) => b - a)[0];
  return newest ? join(DEBIAN_FOLDER, newest, "bin", name) : name;
}

/** PostgreSQL refuses to run as root. */
export function serverAccount() {
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
}

/**
 * A PostgreSQL of its own on a free loopback port, with a password. `settings` are server settings; `fsync` is off
 * unless they say otherwise. `files` are put beside its data folder. `stop` and `start` make an outage on the same port
 * and data; `query` gives rows, on a connection of its own each time. `env` is added to its environment.
 */
export async function startPostgres(settings = {}, files = {}, env = {}) {
  const details = {
    host: "127.0.0.1",
    port: await freePort(),
    user: "serai",
    password: "pg-secret-7",
    database: "postgres",
  };
  const folder = writeFiles(temporaryFolder(), { ...files, password: details.password });
  const own = ["password", ...Object.keys(files)].map((name) => join(folder, name));
  for (const path of own) chmodSync(path, 0o600);
  const account = { ...serverAccount(), cwd: folder };
  if (account.uid) for (const path of [folder, ...own]) chownSync(path, account.uid, account.gid);
  const data = join(folder, "data");
  const layout = [
    "-D",
    data,
    "-U",
    details.user,
    "--pwfile",
    join(folder, "password"),
    "-A",
    "scram-sha-256",
    "-E",
    "UTF8",
    "--locale",
    "C",
    "--no-sync",
  ];
  await promisify(execFile)(program("initdb"), layout, account);
  const query = async (text, values) => {
    const client = new pg.Client(details).on("error", () => undefined);
    await client.connect();
    try {
      return [await client.query(text, values)].flat().at(-1).rows;
    } finally {
      await client.end();
    }
  };
  const all = {
    listen_addresses: details.host,
    port: details.port,
    unix_socket_directories: "",
    fsync: "off",
    ...settings,
  };
  const words = ["-D", data, ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  let server;
  const start = async () => {
    server = await startProcess(program("postgres"), words, {
      ...account,
      env: { ...process.env, ...env },
      stopSignal: "SIGINT",
      ready: () => query("select 1"),
    });
  };
  await start();
  const url = `postgres://${details.user}:${details.password}@${details.host}:${details.port}/${details.database}`;
  return { ...details, url, query, start, stop: () => server.stop() };
}
