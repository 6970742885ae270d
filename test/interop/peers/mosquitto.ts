import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { accepts, startProcess } from "./process.ts";

/**
 * A Mosquitto of its own on a free loopback port, open to anonymous clients. `lines` are added to its configuration.
 * `stop` and `start` make an outage that keeps sessions; `publish` uses Mosquitto's own client, with QoS 1.
 */
export async function startMosquitto(lines = []) {
  const port = await freePort();
  const folder = temporaryFolder();
  const settings = [
    `listener ${port} 127.0.0.1`,
    "allow_anonymous true",
    `user ${userInfo().username}`,
    "persistence true",
    `persistence_location ${folder}/`,
  ];
  writeFiles(folder, { "mosquitto.conf": `${[...settings, "max_queued_messages 0", ...lines].join("\n")}\n` });
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  let server;
  const start = async () => {
    server = await startProcess("mosquitto", ["-c", join(folder, "mosquitto.conf")], {
      env,
      ready: () => accepts(port),
    });
  };
  await start();
  const publish = (topic, message) =>
    promisify(execFile)("mosquitto_pub", [
      "-h",
      "127.0.0.1",
      "-p",
      String(port),
      "-q",
      "1",
      "-t",
      topic,
      "-m",
      message,
    ]);
  return { port, url: `mqtt://127.0.0.1:${port}`, publish, start, stop: () => server.stop() };
}
