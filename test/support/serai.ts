import { spawn } from "node:child_process";
import { once } from "node:events";
import { seraiProgram, temporaryFolder, until } from "./index.ts";

/** A home that boots no feature, and so opens no port. */
export function bareHome(files = {}) {
  return temporaryFolder({ "etc/features.cfg": "featuresBoot =\n", ...files });
}

/** Starts the real program. `stdout` and `stderr` grow as it prints; `finished` gives them with its exit code. */
export function launchSerai(words, { input, env, node = process.execPath, ...options } = {}) {
  const child = spawn(node, [seraiProgram, ...words], {
    env: { ...process.env, SERAI_HOME: undefined, ...env },
    ...options,
  });
  const end = () => child.kill("SIGKILL");
  process.on("exit", end);
  const running = { child, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name].setEncoding("utf8").on("data", (text) => {
      running[name] += text;
    });
  child.stdin.on("error", () => undefined).end(input);
  running.finished = once(child, "close").then(([code]) => {
    process.off("exit", end);
    return { code, stdout: running.stdout, stderr: running.stderr };
  });
  return running;
}

export function serai(words, options) {
  return launchSerai(words, options).finished;
}

/** `serai server` in this home, once it is ready. */
export async function startServer(home, words = [], { readyWithinMs, ...options } = {}) {
  const server = launchSerai(["server", "--home", home, ...words], options);
  await until(
    async () => server.child.exitCode !== null || (await serai(["status", "--home", home])).code === 0,
    "the container to be ready",
    readyWithinMs,
  );
  if (server.child.exitCode !== null) throw new Error(`The container did not start:\n${server.stdout}${server.stderr}`);
  return Object.assign(server, {
    client: (line) => serai(["client", "--home", home, line]),
    stop() {
      server.child.kill("SIGTERM");
      return server.finished;
    },
  });
}
