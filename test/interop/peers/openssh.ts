import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { accepts, killWithSessions, startProcess } from "./process.ts";

/**
 * An OpenSSH server of its own on a free loopback port. It lets the present user in by a new key, for SFTP only,
 * starting in `root`. `login` holds the options that an `sftp:` endpoint needs. `stop` also ends open sessions, and
 * `start` brings it back.
 */
export async function startOpenSsh() {
  const port = await freePort();
  const folder = temporaryFolder();
  const root = temporaryFolder();
  const user = userInfo().username;
  const keygen = (name, type) => {
    execFileSync("ssh-keygen", ["-q", "-t", type, "-N", "", "-f", join(folder, name)]);
    return readFileSync(join(folder, `${name}.pub`), "utf8");
  };
  const hostKey = keygen("host", "ed25519");
  const otherHostKey = keygen("host-ecdsa", "ecdsa");
  const userKey = keygen("user", "ed25519");
  const settings = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${folder}/host`,
    `HostKey ${folder}/host-ecdsa`,
    `AuthorizedKeysFile ${folder}/authorized_keys`,
    "PidFile none",
    "StrictModes no",
    "UsePAM no",
    "PasswordAuthentication no",
    "KbdInteractiveAuthentication no",
    "DisableForwarding yes",
    "Subsystem sftp internal-sftp",
    `ForceCommand internal-sftp -d ${root}`,
  ];
  writeFiles(folder, {
    sshd_config: `${settings.join("\n")}\n`,
    authorized_keys: userKey,
    known_hosts: `[127.0.0.1]:${port} ${hostKey}`,
  });
  // Run by root, sshd wants the folder that its service would have made.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  let server;
  const start = async () => {
    server = await startProcess("/usr/sbin/sshd", ["-D", "-e", "-f", join(folder, "sshd_config")], {
      ready: () => accepts(port),
    });
  };
  const stop = () => killWithSessions(server);
  await start();
  const privateKeyFile = join(folder, "user");
  const login = `privateKeyFile=${privateKeyFile}&knownHostsFile=${folder}/known_hosts`;
  const logins = () => server.output().split("Accepted publickey").length - 1;
  return {
    logins,
    port,
    root,
    user,
    url: `sftp://${user}@127.0.0.1:${port}`,
    login,
    privateKeyFile,
    hostKey,
    otherHostKey,
    userKey,
    start,
    stop,
  };
}
