import { join } from "node:path";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { accepts, killWithSessions, startProcess } from "./process.ts";

const PASSWORD = "p&ss-word";

/** `stop` also ends open sessions, and `start` brings the server back. */
async function serve(program, words, port, details) {
  let server;
  const start = async () => {
    server = await startProcess(program, words, { ready: () => accepts(port), stopSignal: "SIGKILL" });
  };
  const stop = () => killWithSessions(server);
  await start();
  return {
    port,
    login: `password=RAW(${PASSWORD})`,
    password: PASSWORD,
    output: () => server.output(),
    start,
    stop,
    ...details,
  };
}

/**
 * vsftpd on a free loopback port, starting in `root`. It has no MLSD. With a `certificate` it demands TLS, and that each
 * data connection resumes the control connection's session.
 */
export async function startVsftpd({ certificate, ...more } = {}) {
  const port = await freePort();
  const root = temporaryFolder();
  const folder = temporaryFolder({ passwords: `${PASSWORD}\n` });
  const tls = certificate && {
    ssl_enable: "YES",
    allow_anon_ssl: "YES",
    force_anon_logins_ssl: "YES",
    force_anon_data_ssl: "YES",
    require_ssl_reuse: "YES",
    rsa_cert_file: certificate.pem,
  };
  // Without root's rights it has the anonymous account only, whose password it can check.
  const settings = {
    listen: "YES",
    listen_address: "127.0.0.1",
    listen_port: port,
    run_as_launching_user: "YES",
    seccomp_sandbox: "NO",
    anonymous_enable: "YES",
    secure_email_list_enable: "YES",
    email_password_file: join(folder, "passwords"),
    delay_failed_login: 0,
    anon_root: root,
    anon_world_readable_only: "NO",
    write_enable: "YES",
    anon_upload_enable: "YES",
    anon_mkdir_write_enable: "YES",
    anon_other_write_enable: "YES",
    ...tls,
    ...more,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
  writeFiles(folder, { "vsftpd.conf": lines.join("") });
  const url = `${certificate ? "ftps" : "ftp"}://anonymous@127.0.0.1:${port}`;
  return serve("/usr/sbin/vsftpd", [join(folder, "vsftpd.conf")], port, { root, url });
}

/** pyftpdlib's server, which has MLSD and shows `root` as `/`. */
export async function startPyftpdlib() {
  const port = await freePort();
  const root = temporaryFolder();
  const words = [
    "-m",
    "pyftpdlib",
    "-i",
    "127.0.0.1",
    "-p",
    String(port),
    "-w",
    "-d",
    root,
    "-u",
    "shop",
    "-P",
    PASSWORD,
  ];
  return serve("/usr/bin/python3", words, port, { root, url: `ftp://shop@127.0.0.1:${port}` });
}
