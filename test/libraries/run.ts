// `npm run libraries`: does a small job with each of some sixty published libraries, under plain Node and in a bundle,
// and compares the results. It takes their newest versions for this Node. `LIBRARIES_FOLDER` keeps the installed tree
// from run to run.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { temporaryFolder, writeFiles } from "../support/index.ts";
import { JOBS } from "./jobs/index.js";

const run = promisify(execFile);
const project = process.env.LIBRARIES_FOLDER ?? temporaryFolder();
const scratch = temporaryFolder();

const server = createServer(async (request, response) => {
  const echo = { ok: true, path: request.url, body: await text(request) };
  response.writeHead(request.url.startsWith("/created") ? 201 : 200, { "content-type": "application/json" });
  response.end(JSON.stringify(echo));
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const call = `runJobs(${JSON.stringify(`http://127.0.0.1:${server.address().port}`)}, ${JSON.stringify(scratch)})`;

const dependencies = Object.fromEntries([...Object.keys(JOBS), "pino-pretty"].map((name) => [name, "*"]));
cpSync(join(import.meta.dirname, "jobs"), join(project, "jobs"), { recursive: true });
writeFiles(project, {
  "package.json": JSON.stringify({
    name: "libraries",
    type: "module",
    bundle: { activator: "./index.ts" },
    dependencies,
  }),
  "plain.js": `import { runJobs } from "./jobs/index.js"; console.log(JSON.stringify(await ${call})); process.exit();`,
  "index.ts": `import { from } from "caravanserai/routes"; import { runJobs } from "./jobs/index.js";
    export const routes = [from("direct:jobs").setBody(() => ${call})];`,
});
if (!existsSync(join(project, "node_modules"))) {
  await run("npm", ["install", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund"], { cwd: project });
}

const { stdout } = await run(process.execPath, ["plain.js"], { cwd: project });
const underNode = JSON.parse(stdout.trim().split("\n").at(-1));
const box = await startContainer({ etc: { "serai.cfg": "maxBundleSize = 2gb\nmaxBundleFiles = 200000\n" } });
await box.exec(`install -s ${project}`);
const { body: inBundle } = await box.request("direct:jobs", {});
await box.stop();

const differing = Object.keys(JOBS).filter(
  (name) => underNode[name].startsWith("FAILED") || underNode[name] !== inBundle[name],
);
for (const name of differing)
  console.log(`${name}\n  under Node: ${underNode[name]}\n  in a bundle: ${inBundle[name]}`);
const count = Object.keys(JOBS).length;
console.log(
  `${count - differing.length} of ${count} libraries give the same result in a bundle, on Node ${process.versions.node}`,
);
process.exit(differing.length > 0 ? 1 : 0);
