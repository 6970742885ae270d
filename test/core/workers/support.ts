import { readFileSync } from "node:fs";

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A process whose parent has gone may wait a while to be reaped.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A bundle with an HTTP route that answers `VERSION PID BODY`. `?do=` makes it misbehave, each on a line of its own. */
export const answering = (
  port,
  path,
  version = "v1",
  scheme = "http",
  options = "",
) => `import { from } from "caravanserai/routes";
export const routes = [from("jetty:${scheme}://127.0.0.1:${port}/${path}${options}").routeId("${path}").setBody((x) => {
  const kept = [];
  if (x.headers.get("do") === "spin") /^(a+)+$/.test("a".repeat(60) + "b");
  if (x.headers.get("do") === "fill") for (;;) kept.push(new Array(1000).fill(kept.length + 0.5));
  if (x.headers.get("do") === "abort") process.abort();
  return "${version} " + process.pid + " " + (x.body ?? "");
})];`;

export const pidOf = ({ text }) => Number(text.split(" ")[1]);
