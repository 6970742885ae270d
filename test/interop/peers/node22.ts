// A newer Node, for features whose drivers do not run on Node 20.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import semver from "semver";
import { projectRoot } from "../../support/index.ts";
import { fetchNode } from "./node.ts";

export const isNode22 = semver.satisfies(process.version, "^22.22.0 || >=24.6.0");

let fetched;

/** The path of a Node of 22.22 or later: this one, or one that npm fetches. */
export function node22() {
  if (isNode22) return Promise.resolve(process.execPath);
  fetched ??= fetchNode("^22.22.0");
  return fetched;
}

/** `describe` on such a Node. On an older one, a single test runs the whole `file` there. */
export function describeOnNode22(title, file, suite) {
  if (isNode22) {
    describe(title, suite);
    return;
  }
  describe(title, () => {
    it("passes on Node 22", async () => {
      const mocha = join(projectRoot, "node_modules/mocha/bin/mocha.js");
      const flags = ["--require", "./test/support/leaks.ts", "--reporter", "spec", "--timeout", "180000"];
      const child = spawn(await node22(), [mocha, ...flags, file], { cwd: projectRoot });
      let output = "";
      for (const stream of [child.stdout, child.stderr])
        stream.on("data", (chunk) => {
          output += chunk;
        });
      const [code] = await once(child, "close");
      if (code !== 0 || !/ [1-9]\d* passing/.test(output)) throw new Error(output);
    }).timeout(900_000);
  });
}
