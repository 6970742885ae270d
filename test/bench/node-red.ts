// Node-RED as a peer. It is installed from npm under the temporary folder on first use, outside the project's
// dependencies.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { freePort, temporaryFolder } from "../support/index.ts";

const installation = join(tmpdir(), `serai-bench-node-red-4-${userInfo().uid}`);

/** Returns the path of its main script. */
export function installNodeRed() {
  if (!existsSync(installation)) {
    const staging = mkdtempSync(`${installation}-`);
    try {
      execFileSync(
        "npm",
        [
          "install",
          "--prefix",
          staging,
          "--ignore-scripts",
          "--no-audit",
          "--no-fund",
          "--loglevel=error",
          "node-red@4",
        ],
        { stdio: ["ignore", "ignore", "inherit"] },
      );
      if (!existsSync(installation)) renameSync(staging, installation);
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }
  return join(installation, "node_modules/node-red/red.js");
}

/** The nodes of a flow that answers `GET /hello?name=Bob` with "Hello Bob". */
export const helloFlow = [
  { id: "in", type: "http in", url: "/hello", method: "get", wires: [["text"]] },
  {
    id: "text",
    type: "template",
    field: "payload",
    syntax: "mustache",
    template: "Hello {{req.query.name}}",
    wires: [["out"]],
  },
  { id: "out", type: "http response", wires: [] },
];

/**
 * Starts Node-RED on a free loopback port with these nodes, which are put on one tab, and resolves when its flows have
 * started. `launchMs` is the time from spawn to then. `redeploy` replaces the flow through the admin API.
 */
export async function startNodeRed(nodes = [], settings = {}) {
  const script = installNodeRed();
  const port = await freePort();
  const onTab = (flow) =>
    JSON.stringify([{ id: "tab", type: "tab" }, ...flow.map((node) => ({ z: "tab", x: 0, y: 0, ...node }))]);
  const all = {
    uiHost: "127.0.0.1",
    uiPort: port,
    flowFile: "flows.json",
    credentialSecret: false,
    telemetry: { enabled: false },
    ...settings,
  };
  const folder = temporaryFolder({
    "flows.json": onTab(nodes),
    "settings.js": `module.exports = ${JSON.stringify(all)};`,
  });
  const began = performance.now();
  const child = spawn(process.execPath, [script, "--userDir", folder], {
    cwd: folder,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  process.on("exit", () => child.kill("SIGKILL"));
  let output = "";
  await new Promise((resolve, reject) => {
    child.stdout.on("data", (chunk) => {
      output = (output + chunk).slice(-100_000);
      if (output.includes("Started flows")) resolve();
    });
    void exited.then(() => reject(new Error(`Node-RED did not start:\n${output}`)));
  });
  const url = `http://127.0.0.1:${port}`;
  return {
    port,
    url,
    folder,
    pid: child.pid,
    launchMs: performance.now() - began,
    output: () => output,
    async redeploy(flow, kind = "full") {
      const headers = { "content-type": "application/json", "node-red-deployment-type": kind };
      const response = await fetch(`${url}/flows`, { method: "POST", headers, body: onTab(flow) });
      if (!response.ok) throw new Error(`Node-RED refused the flow: ${await response.text()}`);
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
