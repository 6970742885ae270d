import { chmodSync } from "node:fs";
import { join } from "node:path";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { serverAccount } from "./postgres.ts";
import { accepts, startProcess } from "./process.ts";

/** PgBouncer in transaction mode before this PostgreSQL, with two connections to share. */
export async function startPgBouncer({ host, port: serverPort, user, password, database }) {
  const port = await freePort();
  const folder = temporaryFolder();
  writeFiles(folder, {
    users: `"${user}" "${password}"\n`,
    "pgbouncer.ini": `[databases]\n${database} = host=${host} port=${serverPort}\n[pgbouncer]
listen_addr = ${host}\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = ${join(folder, "users")}
pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n`,
  });
  chmodSync(folder, 0o755);
  const { stop } = await startProcess("/usr/sbin/pgbouncer", [join(folder, "pgbouncer.ini")], {
    ...serverAccount(),
    ready: () => accepts(port),
  });
  return { url: `postgres://${user}:${password}@${host}:${port}/${database}`, stop };
}
