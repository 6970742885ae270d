// The survey's container, the servers that its routes talk to, and the plain clients that its hand-written peers use.
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import mqtt from "mqtt";
import { createTransport } from "nodemailer";
import pg from "pg";
import { SMTPServer } from "smtp-server";
import ssh2 from "ssh2";
import { startMosquitto } from "../interop/peers/mosquitto.ts";
import { startOpenSsh } from "../interop/peers/openssh.ts";
import { startPostgres } from "../interop/peers/postgres.ts";
import { freePort, temporaryFolder } from "../support/index.ts";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function startSurroundings() {
  const [postgres, mosquitto, sshd] = await Promise.all([
    startPostgres({ fsync: "on" }),
    startMosquitto(["set_tcp_nodelay true"]),
    startOpenSsh(),
  ]);
  const echo = createServer((request, response) => {
    void request.toArray().then((chunks) => response.end(Buffer.concat(chunks)));
  });
  const onData = (stream, _session, done) => stream.on("end", done).resume();
  const smtp = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 10,
    onData,
  });
  const echoPort = await listening(echo);
  const mailPort = await listening(smtp.server.on("connection", (socket) => socket.setNoDelay()));
  const database = new pg.Client(postgres.url);
  const ssh = new ssh2.Client();
  await database.connect();
  await once(
    ssh.connect({
      host: "127.0.0.1",
      port: sshd.port,
      username: sshd.user,
      privateKey: readFileSync(sshd.privateKeyFile),
    }),
    "ready",
  );
  const mailer = createTransport({ pool: true, host: "127.0.0.1", port: mailPort });
  const publisher = await mqtt.connectAsync(mosquitto.url);
  const folder = temporaryFolder();
  const ledger = await open(join(folder, "ledger"), "a");
  const box = await startContainer({ etc: { "datasource-db.cfg": `url = ${postgres.url}\n` } });
  return {
    box,
    folder,
    echoPort,
    mailPort,
    mailer,
    database,
    mosquitto,
    publisher,
    sshd,
    jettyPort: await freePort(),
    sftp: await promisify(ssh.setNoDelay(true).sftp.bind(ssh))(),
    appendAndFlush: (text) => ledger.appendFile(text).then(() => ledger.datasync()),
    services: {
      "survey.Files": {
        drop(way, names, serial) {
          mkdirSync(join(folder, `in-${way}`), { recursive: true });
          for (const name of names) writeFileSync(join(folder, `in-${way}`, `${serial}-${name}`), name);
        },
      },
    },
    async stop() {
      await box.stop();
      for (const server of [mailer, smtp, echo]) server.close();
      await Promise.all([database.end(), publisher.endAsync(), ledger.close(), once(ssh.end(), "close")]);
      await Promise.all([postgres, mosquitto, sshd].map((peer) => peer.stop()));
    },
  };
}
