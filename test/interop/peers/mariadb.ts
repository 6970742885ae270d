import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import { copyDriver } from "../../support/drivers.ts";
import { freePort, temporaryFolder } from "../../support/index.ts";
import { startProcess } from "./process.ts";

/** Copies the driver, with what it depends on, into a home's `deploy/`. */
export const deployMysqlDriver = (home) => copyDriver(home, "mysql2");

/**
 * A MariaDB of its own on a free loopback port, with the database `test`. `stop` and `start` make an outage on the same
 * port and data.
 */
export async function startMariaDb(...options) {
  const details = {
    host: "127.0.0.1",
    port: await freePort(),
    user: "serai",
    password: "maria-secret-7",
    database: "test",
  };
  const folder = temporaryFolder({
    "init.sql": `flush privileges; create database if not exists test character set utf8mb4;
      create or replace user serai@'127.0.0.1' identified by '${details.password}'; grant all on *.* to serai@'127.0.0.1' with grant option;`.replaceAll(
      /;\s*/g,
      ";\n",
    ),
  });
  const common = [
    "--no-defaults",
    `--datadir=${folder}/data`,
    `--user=${userInfo().username}`,
    "--innodb-log-file-size=8M",
    "--innodb-flush-log-at-trx-commit=2",
  ];
  await promisify(execFile)("mariadb-install-db", [...common, "--skip-test-db"]);
  const query = async (text, values) => {
    const client = await mysql.createConnection(details);
    try {
      return (await client.query(text, values))[0];
    } finally {
      await client.end();
    }
  };
  const words = [
    ...common,
    `--port=${details.port}`,
    "--bind-address=127.0.0.1",
    "--skip-name-resolve",
    `--socket=${folder}/socket`,
    ...options,
    `--init-file=${folder}/init.sql`,
  ];
  let server;
  const start = async () => {
    server = await startProcess("/usr/sbin/mariadbd", words, { ready: () => query("select 1").catch(() => false) });
  };
  await start();
  return {
    ...details,
    url: `mysql://${details.user}:${details.password}@${details.host}:${details.port}/test`,
    query,
    start,
    stop: () => server.stop(),
  };
}
