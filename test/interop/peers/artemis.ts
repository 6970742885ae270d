import { execFile } from "node:child_process";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { freePort, temporaryFolder, until } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "./maven.ts";
import { accepts, startProcess } from "./process.ts";

const ARTIFACTS = [
  "org.apache.artemis:artemis-jakarta-server:2.57.0",
  "org.apache.artemis:artemis-amqp-protocol:2.57.0",
  "org.apache.qpid:qpid-jms-client:2.7.0",
];

/** Artemis on a free loopback port, as java/ArtemisPeer.java sets it up. `stop` and `start` keep the messages. */
export async function startArtemis() {
  const port = await freePort();
  const folder = temporaryFolder();
  const classPath = (await classPathOf(ARTIFACTS)) + delimiter + folder;
  const source = join(import.meta.dirname, "java", "ArtemisPeer.java");
  const compiler = QUICK_START.map((option) => `-J${option}`);
  await promisify(execFile)("javac", [...compiler, "-proc:none", "-cp", classPath, "-d", folder, source]);
  let server;
  const peer = {
    port,
    url: `amqp1://127.0.0.1:${port}`,
    async start() {
      const words = [...QUICK_START, "-Xmx384m", "-cp", classPath, "ArtemisPeer", String(port)];
      server = await startProcess("java", words, { cwd: folder, stopSignal: "SIGKILL", ready: () => accepts(port) });
      await until(() => server.output().includes("ready"), "Artemis to answer", 90_000);
    },
    stop: () => server.stop(),
  };
  await peer.start();
  return peer;
}
