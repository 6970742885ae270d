// ActiveMQ 6, Artemis and their Java clients, tuned for durable queues. Each JVM has its full JIT, the parallel
// collector and a heap of 2 GB. Neither broker has JMX, security, advisories or producer flow control.
//
// ActiveMQ: KahaDB flushes always, into files that are filled with zeros ahead of time, with a large index cache and
// optimizedDispatch. concurrentStoreAndDispatchQueues is off, which is quicker here and confirms only what is flushed.
// Artemis: the NIO journal with datasync (MAPPED is no quicker, and ASYNCIO is built for x86 alone), a buffer of 4 MB
// whose timeout is the time of one flush, eight files of 32 MB that are used again, Netty's epoll, and a limit for large
// messages above our largest.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { classPathOf } from "../interop/peers/maven.ts";
import { accepts, startProcess } from "../interop/peers/process.ts";
import { freePort, temporaryFolder } from "../support/index.ts";

const ARTIFACTS = [
  "org.apache.activemq:activemq-broker:6.3.3",
  "org.apache.activemq:activemq-kahadb-store:6.3.3",
  "org.apache.activemq:activemq-stomp:6.3.3",
  "org.apache.artemis:artemis-jakarta-server:2.57.0",
  "org.apache.artemis:artemis-amqp-protocol:2.57.0",
  "org.apache.artemis:artemis-stomp-protocol:2.57.0",
  "io.netty:netty-transport-native-epoll:4.1.137.Final:linux-aarch_64",
];
const JVM = ["-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-Dslf4j.internal.verbosity=ERROR"];
const CLIENT_OPTIONS = {
  activemq: "jms.copyMessageOnSend=false&jms.alwaysSessionAsync=false&jms.watchTopicAdvisories=false",
  artemis: "minLargeMessageSize=1048576&producerWindowSize=-1&consumerWindowSize=-1",
};
const SOCKET_OPTIONS = {
  activemq: "socketBufferSize=1048576&ioBufferSize=131072",
  artemis: "tcpSendBufferSize=1048576&tcpReceiveBufferSize=1048576",
};

/** `JVM_WARM_UP_MS` changes it. */
const JVM_WARM_UP_MS = Number(process.env.JVM_WARM_UP_MS ?? 15_000);

let compiled;

async function compile() {
  const classes = temporaryFolder();
  const jars = await classPathOf(ARTIFACTS);
  const sources = ["ActiveMq", "Artemis", "Rate"].map((name) => join(import.meta.dirname, "java", `${name}.java`));
  await promisify(execFile)("javac", ["-proc:none", "-cp", jars, "-d", classes, ...sources]);
  return `${classes}:${jars}`;
}

async function javaWords(disk, words) {
  compiled ??= compile();
  return [...JVM, `-DbufferTimeout=${disk.flushNanoseconds}`, "-cp", await compiled, ...words.map(String)];
}

const placeOn = (disk) => ({ cwd: temporaryFolder(), env: { ...process.env, ...disk.environment } });

async function startBroker(disk, mainClass, ports) {
  const words = await javaWords(disk, [mainClass, ...ports]);
  return startProcess("java", words, { ...placeOn(disk), stopSignal: "SIGKILL", ready: () => accepts(ports.at(-1)) });
}

export async function startActiveMq6(disk) {
  const ports = { openwire: await freePort(), stomp: await freePort() };
  return { ...(await startBroker(disk, "ActiveMq", [ports.openwire, ports.stomp])), ports, warmUpMs: JVM_WARM_UP_MS };
}

export async function startArtemis(disk) {
  const port = await freePort();
  return { ...(await startBroker(disk, "Artemis", [port])), port, warmUpMs: JVM_WARM_UP_MS };
}

/** `kind` is `activemq` or `artemis`. Without a port, that broker runs inside the client's JVM. */
export async function startJavaClient(disk, kind, port) {
  const embedded = kind === "activemq" ? "vm://localhost" : "vm://0";
  const start = port === undefined ? `${embedded}?` : `tcp://127.0.0.1:${port}?${SOCKET_OPTIONS[kind]}&`;
  const words = await javaWords(disk, ["Rate", kind, start + CLIENT_OPTIONS[kind]]);
  const child = spawn("java", words, { ...placeOn(disk), stdio: ["pipe", "pipe", "inherit"] });
  return { ...drive(child), warmUpMs: JVM_WARM_UP_MS };
}

/** A process that takes the commands of java/Rate.java, and ends with its input. */
export function drive(child) {
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const exited = once(child, "exit");
  async function ask(...words) {
    child.stdin.write(`${words.join(" ")}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error(`The client ended at "${words.join(" ")}".`);
    return value;
  }
  async function run(ms) {
    const [value, p99, shortest] = (await ask("run", ms)).split(" ").map(Number);
    return { value, p99, shortest };
  }
  return {
    async open({ queue, connections, bytes, mostBetween, consumes }) {
      await ask("open", queue, connections, bytes, mostBetween, consumes);
      return { run, close: () => ask("close") };
    },
    async stop() {
      child.stdin.end();
      await exited;
    },
  };
}
