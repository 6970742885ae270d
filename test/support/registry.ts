// An npm registry on loopback, which npm uses while the `describe` runs.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { tarball } from "../core/support.ts";
import { temporaryFolder } from "./index.ts";

export function useRegistry() {
  const published = new Map();
  const archives = new Map();
  const environment = { ...process.env };
  const registry = {
    url: "",
    requests: 0,
    /** How long an archive takes. */
    delayMs: 0,
    /** Its index.js exports its version, unless `files` has another. */
    publish(name, version, manifest = {}, files = {}) {
      const own = { name, version, ...manifest };
      const bytes = tarball({
        "package.json": JSON.stringify(own),
        "index.js": `module.exports = "${version}";`,
        ...files,
      });
      const path = `/${name}/-/${name}-${version}.tgz`;
      const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
      const versions = {
        ...published.get(`/${name}`)?.versions,
        [version]: { ...own, dist: { tarball: registry.url + path, integrity } },
      };
      archives.set(path, bytes);
      published.set(`/${name}`, { name, "dist-tags": { latest: version }, versions });
    },
  };
  const server = createServer(({ url }, response) => {
    registry.requests++;
    const body = archives.get(url) ?? JSON.stringify(published.get(url));
    response.writeHead(body ? 200 : 404, { connection: "close", "cache-control": "max-age=0" });
    setTimeout(() => response.end(body), archives.has(url) ? registry.delayMs : 0).unref();
  });
  const settings = () => ({
    registry: registry.url,
    cache: temporaryFolder(),
    noproxy: "127.0.0.1",
    fetch_retries: "0",
  });
  const names = [];
  before(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    registry.url = `http://127.0.0.1:${server.address().port}`;
    for (const [key, value] of Object.entries(settings())) {
      for (const name of [`npm_config_${key}`, `npm_config_${key}`.toUpperCase()]) {
        names.push(name);
        process.env[name] = value;
      }
    }
  });
  after(() => {
    server.close();
    for (const name of names) {
      if (name in environment) process.env[name] = environment[name];
      else delete process.env[name];
    }
  });
  return registry;
}
