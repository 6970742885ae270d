// `serai server` and Camel's own main, each on a folder that holds the same YAML routes.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { classPathOf } from "../interop/peers/maven.ts";
import { startProcess } from "../interop/peers/process.ts";
import { temporaryFolder } from "../support/index.ts";
import { startServer } from "../support/serai.ts";

export const CAMEL = "Camel 4.22";
export const SCALE = Number(process.env.BENCH_SCALE ?? 1);

/** `BENCH_ONLY` is a regular expression for the rows to run. */
export const isChosen = (name) => new RegExp(process.env.BENCH_ONLY ?? "", "i").test(name);

/** A line of /proc/PID/status in MB: `VmRSS` is resident now, `VmHWM` at the peak. */
export function memoryOf(pid, line = "VmRSS") {
  return Number(new RegExp(`${line}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

export function camelClassPath(components = []) {
  const names = ["core", "main", "yaml-dsl", ...components];
  return classPathOf(names.map((name) => `org.apache.camel:camel-${name}:4.22.3`));
}

/** The words of `java` that run the routes.yaml of its current folder. */
export function camelMainWords(classPath, options = []) {
  const routes = "-Dcamel.main.routesIncludePattern=file:routes.yaml";
  return [...options, routes, "-cp", classPath, "org.apache.camel.main.Main"];
}

/** `classes` are sources in java/. It is not ready yet when this resolves, since it has no log to say so. */
export async function startCamel(routes, { components, classes = [], env, heap = "1g" } = {}) {
  const home = temporaryFolder({ "routes.yaml": JSON.stringify(routes) });
  const classPath = [await camelClassPath(components), home].join(delimiter);
  const sources = classes.map((name) => join(import.meta.dirname, "java", name));
  if (sources.length > 0) execFileSync("javac", ["-proc:none", "-cp", classPath, "-d", home, ...sources]);
  const options = { cwd: home, env: { ...process.env, ...env }, stopSignal: "SIGKILL", ready: () => true };
  // The JVM's manual advises this collector for throughput. On two cores it would choose G1.
  return {
    home,
    ...(await startProcess("java", camelMainWords(classPath, ["-XX:+UseParallelGC", `-Xmx${heap}`]), options)),
  };
}

export async function startOurs(files, { env } = {}) {
  const home = temporaryFolder({ "etc/features.cfg": "featuresBoot = camel-core\n", ...files });
  const server = await startServer(home, [], { env });
  const { stdout } = await server.client("bundle:diag");
  if (/Status: (Waiting|Failure)/.test(stdout)) throw new Error(`Not everything runs:\n${stdout}`);
  return { home, pid: server.child.pid, stop: () => server.stop(), output: () => server.stdout + server.stderr };
}

export const routeOf = (uri, ...steps) => ({ route: { from: { uri, steps } } });
export const sendTo = (uri) => ({ to: { uri } });

export async function appears(path) {
  const deadline = performance.now() + 60_000;
  while (!existsSync(path)) {
    if (performance.now() > deadline) throw new Error(`${path} has not appeared.`);
    await sleep(2);
  }
}
