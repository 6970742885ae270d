// Load for HTTP benchmarks, from Debian's wrk, and the servers that it is aimed at.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort, temporaryFolder } from "../support/index.ts";
import { median } from "../support/median.ts";

/** Requests a second. A `body` is posted as XML. Any reply but a 2xx spoils the run. */
export async function wrk(url, { seconds, connections = 50, body, headers = {} }) {
  const script =
    body &&
    join(
      temporaryFolder({
        "post.lua": `wrk.method = "POST"\nwrk.body = [[${body}]]\nwrk.headers["Content-Type"] = "application/xml"`,
      }),
      "post.lua",
    );
  const { stdout } = await promisify(execFile)("wrk", [
    "-t1",
    `-c${connections}`,
    `-d${seconds}s`,
    ...(script ? ["-s", script] : []),
    ...Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]),
    url,
  ]);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`${url} failed:\n${stdout}`);
  return Number(/Requests\/sec:\s*([\d.]+)/.exec(stdout)[1]);
}

function postingScript(bodies, contentType) {
  return `wrk.method = "POST"
wrk.headers["Content-Type"] = "${contentType}"
local requests, sent = {}, 0
function init()
  for index, body in ipairs({ ${bodies.map((body) => `[=[${body}]=]`).join(", ")} }) do
    requests[index] = wrk.format(nil, nil, nil, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  print("measured", summary.requests, summary.duration, latency:percentile(99))
end`;
}

/** Posts the bodies in rotation, and gives the count of replies, their rate, and the p99 latency in milliseconds. */
export async function postInRotation(url, { bodies, contentType, seconds, connections = 50 }) {
  const script = join(temporaryFolder({ "post.lua": postingScript(bodies, contentType) }), "post.lua");
  const words = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "30s", "-s", script, url];
  const { stdout } = await promisify(execFile)("wrk", words);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`${url} failed:\n${stdout}`);
  const [count, microseconds, tail] = /measured\s+(.*)/.exec(stdout)[1].split(/\s+/).map(Number);
  return { count, value: (count * 1e6) / microseconds, p99: tail / 1000 };
}

/** The median rate of each URL over `rounds` runs of a second, taken in turns after a warm-up. */
export async function ratesOf(urls, { rounds = 3, warmUp = 1, ...load } = {}) {
  const rates = urls.map(() => []);
  for (const url of urls) await wrk(url, { ...load, seconds: warmUp });
  for (let round = 0; round < rounds; round++)
    for (const [index, url] of urls.entries()) rates[index].push(await wrk(url, { ...load, seconds: 1 }));
  return rates.map(median);
}

/**
 * A bare `node:http` server in a process of its own. `handler` is the source of its request listener, and may use
 * `http`.
 */
export async function startBareServer(handler) {
  const port = await freePort();
  const source = `const http = require("node:http"); http.createServer(${handler}).listen(${port}, "127.0.0.1", () => console.log("ready"));`;
  const child = spawn(process.execPath, ["-e", source], { stdio: ["ignore", "pipe", "inherit"] });
  process.on("exit", () => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return { port, pid: child.pid, url: `http://127.0.0.1:${port}`, stop: async () => child.kill() };
}
