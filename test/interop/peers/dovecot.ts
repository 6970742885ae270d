import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { ImapFlow } from "imapflow";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { accepts, killWithSessions, startProcess } from "./process.ts";

const PASSWORD = "made-up-password";

/**
 * Dovecot on free loopback ports, where every name is an account. `port` offers STARTTLS, and `tlsPort` starts with
 * TLS. `stop` also ends open sessions, and `start` brings it back.
 */
export async function startDovecot(certificate, moreSettings = "") {
  const port = await freePort();
  const tlsPort = await freePort();
  const folder = temporaryFolder();
  // It refuses to keep mail as root.
  const owner = process.getuid() === 0 ? "nobody" : userInfo().username;
  const group = execFileSync("id", ["-gn", owner], { encoding: "utf8" }).trim();
  chmodSync(folder, 0o777);
  const settings = `
    base_dir = ${folder}/run
    state_dir = ${folder}/state
    log_path = ${folder}/log
    protocols = imap
    listen = 127.0.0.1
    default_internal_user = ${owner}
    default_internal_group = ${group}
    default_login_user = ${owner}
    first_valid_uid = 1
    auth_mechanisms = plain xoauth2
    auth_failure_delay = 0
    mail_fsync = never
    mail_location = maildir:${folder}/mail/%u
    ssl_cert = <${certificate.certFile}
    ssl_key = <${certificate.keyFile}
    passdb {
      driver = static
      args = password=${PASSWORD}
    }
    userdb {
      driver = static
      args = uid=${owner} gid=${group} home=${folder}/mail/%u
    }
    service anvil {
      chroot =
      unix_listener anvil-auth-penalty {
        mode = 0
      }
    }
    service imap-login {
      chroot =
      inet_listener imap {
        port = ${port}
      }
      inet_listener imaps {
        port = ${tlsPort}
      }
    }
    ${moreSettings}
  `;
  writeFiles(folder, { "dovecot.conf": `${settings}\n` });
  let server;
  const start = async () => {
    rmSync(join(folder, "run"), { recursive: true, force: true });
    const words = ["-F", "-c", join(folder, "dovecot.conf")];
    server = await startProcess("/usr/sbin/dovecot", words, { ready: () => accepts(port) });
  };
  const stop = () => killWithSessions(server);
  /** Does what a person's mail program would, in a session of its own. */
  async function asUser(user, folderName, work) {
    const auth = { user, pass: PASSWORD };
    const client = new ImapFlow({ host: "127.0.0.1", port, doSTARTTLS: false, auth, logger: false });
    await client.connect();
    try {
      await client.mailboxOpen(folderName);
      return await work(client);
    } finally {
      await client.logout();
    }
  }
  await start();
  return { port, tlsPort, password: PASSWORD, asUser, start, stop };
}
