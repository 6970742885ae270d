import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { freePort, temporaryFolder, until } from "../../support/index.ts";

const library = execFileSync("dpkg", ["-L", "activemq"], { encoding: "utf8" })
  .split("\n")
  .find((path) => path.endsWith("/activemq/lib"));
const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto"];
const children = new Set();
process.on("exit", () => children.forEach((child) => child.kill("SIGKILL")));

function launch(args, options) {
  const child = spawn("java", args, options);
  children.add(child);
  child.once("exit", () => children.delete(child));
  return child;
}

async function end(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

/** Its ports open before it is ready, so ask for a protocol reply. */
function answersStomp(port) {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => socket.write("CONNECT\n\n\0"));
    socket.once("data", (reply) => {
      resolve(String(reply).startsWith("CONNECTED"));
      socket.destroy();
    });
    socket.on("error", () => undefined).once("close", () => resolve(false));
  });
}

/**
 * Debian's ActiveMQ on free loopback ports, with its default store. `kill()` and `start()` keep the ports and the
 * messages.
 */
export async function startActiveMq() {
  const port = await freePort();
  const stompPort = await freePort();
  const folder = temporaryFolder();
  const uri = `broker:(tcp://127.0.0.1:${port},stomp://127.0.0.1:${stompPort})?useJmx=false&schedulerSupport=true`;
  const args = [
    ...QUICK_START,
    "-Xmx512m",
    "-cp",
    `${library}/*`,
    "org.apache.activemq.console.command.ShellCommand",
    "start",
    uri,
  ];
  let child;
  const peer = {
    port,
    stompPort,
    url: `tcp://127.0.0.1:${port}`,
    get pid() {
      return child.pid;
    },
    async start() {
      child = launch(args, { cwd: folder, stdio: "ignore" });
      await until(() => answersStomp(stompPort), "ActiveMQ to answer", 120_000);
    },
    stop: () => end(child, "SIGTERM"),
    kill: () => end(child, "SIGKILL"),
    async restart() {
      await peer.stop();
      await peer.start();
    },
  };
  await peer.start();
  return peer;
}

/**
 * Compiles the `.java` files of a folder against Debian's ActiveMQ jars (client and broker).
 * `run(mainClass, ...args)` resolves with the lines printed, and rejects with stderr on a non-zero exit.
 * `start(mainClass, ...args)` gives `{ lines, write(line), finished, kill() }` for a program that keeps running.
 */
export async function compileJava(sourceFolder) {
  const classes = temporaryFolder();
  const sources = readdirSync(sourceFolder)
    .filter((name) => name.endsWith(".java"))
    .map((name) => join(sourceFolder, name));
  await promisify(execFile)("javac", [
    ...QUICK_START.map((option) => `-J${option}`),
    "-encoding",
    "UTF-8",
    "-proc:none",
    "-cp",
    `${library}/*`,
    "-d",
    classes,
    ...sources,
  ]);

  function start(mainClass, ...args) {
    const options = [...QUICK_START, "-Dfile.encoding=UTF-8", "-cp", `${classes}:${library}/*`];
    const child = launch([...options, mainClass, ...args.map(String)], { cwd: temporaryFolder() });
    const lines = [];
    let errors = "";
    createInterface(child.stdout).on("line", (line) => lines.push(line));
    child.stderr.on("data", (chunk) => {
      errors += chunk;
    });
    child.stdin.on("error", () => undefined);
    const finished = once(child, "close").then(([code]) => {
      if (code !== 0)
        throw new Error(`${mainClass} ${args.join(" ")} failed:\n${lines.slice(-20).join("\n")}\n${errors}`);
      return lines;
    });
    finished.catch(() => undefined);
    return { lines, finished, write: (line) => child.stdin.write(`${line}\n`), kill: () => end(child, "SIGKILL") };
  }

  return { start, run: (mainClass, ...args) => start(mainClass, ...args).finished };
}
