import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { create } from "tar";
import { startContainer } from "caravanserai/testing";
import { seraiProgram, temporaryFolder, until } from "../support/index.ts";

/** Containers with no boot features, stopped after each test. Bundles tell of themselves through `note(…)`. */
export function useContainers() {
  const boxes = [];
  const notes = [];
  beforeEach(() => {
    notes.length = 0;
    globalThis.note = (text) => {
      notes.push(text);
    };
  });
  afterEach(async () => {
    for (const box of boxes.splice(0))
      await box.stop().catch((error) => (box.mayLeak ? undefined : Promise.reject(error)));
  });
  const start = async (options = {}) => {
    const box = await startContainer({ features: [], ...options });
    boxes.push(box);
    return Object.assign(box, {
      bundle: (name, version?) =>
        box.container.bundles.list().find((bundle) => bundle.name === name && (!version || bundle.version === version)),
      states: () =>
        Object.fromEntries(
          box.container.bundles
            .list()
            .slice(1)
            .map(({ name, state }) => [name, state]),
        ),
      logged: () =>
        box.container.log
          .entries()
          .map((entry) => box.container.log.format(entry))
          .join("\n"),
    });
  };
  return { start, notes };
}

/** A bundle that notes its starts and stops. */
export const noting = (label, body = "") =>
  `export async function start(ctx, services) { note("start ${label}"); ctx.onStop(() => note("stop ${label}")); ${body} }`;

export const app = (name, version, source, manifest = {}) => ({
  "package.json": JSON.stringify({ name, version, bundle: { activator: "./index.ts" }, ...manifest }, undefined, 2),
  "index.ts": source,
});

export const library = (name, version, source = `exports.version = "${version}";`, manifest = {}) => ({
  "package.json": JSON.stringify({ name, version, ...manifest }),
  "index.js": source,
});

export const below = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

export function tarball(files) {
  const cwd = temporaryFolder(below("package", files));
  create({ gzip: true, sync: true, cwd, file: join(cwd, "out.tgz") }, ["package"]);
  return readFileSync(join(cwd, "out.tgz"));
}

/** `serai server` as a process of its own. */
export function spawnServer(home, { words = [], nodeFlags = [], env = {} } = {}) {
  const child = spawn(process.execPath, [...nodeFlags, seraiProgram, "server", "--home", home, ...words], {
    env: { ...process.env, ...env },
  });
  const server = {
    child,
    output: "",
    exited: once(child, "close").then(([code]) => code),
    ready: () => until(() => server.output.includes("is ready")),
  };
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      server.output += chunk;
    });
  return server;
}
