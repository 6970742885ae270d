// Follows the README from each kind of source, on each supported Node. It installs what is committed.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { blocksOf } from "../examples/support.ts";
import { fetchNode } from "../interop/peers/node.ts";
import { call } from "../support/http.ts";
import { freePort, projectRoot, temporaryFolder, until, writeFiles } from "../support/index.ts";

const PATIENCE_MS = 240_000;
const read = (path) => readFileSync(join(projectRoot, path), "utf8");
const { version } = JSON.parse(read("package.json"));
const firstFlow = blocksOf(read("README.md")).find(({ language }) => language === "ts").lines;

for (const range of ["~20.19.0", "22", "24"]) {
  describe(`on Node ${range}`, function () {
    this.timeout(2 * PATIENCE_MS);
    let env;
    let clone;
    const run = async (cwd, program, ...words) => (await promisify(execFile)(program, words, { cwd, env })).stdout;

    before(async () => {
      const node = await fetchNode(range);
      const npmSettings = { npm_config_audit: "false", npm_config_prefer_offline: "true" };
      env = { ...process.env, ...npmSettings, PATH: `${dirname(node)}:${process.env.PATH}`, SERAI_HOME: undefined };
      clone = temporaryFolder();
      await run(clone, "git", "clone", "--quiet", projectRoot, ".");
    });
    after(() => rmSync(clone, { recursive: true }));

    /** Opens the shell with that command, saves the README's flow, calls it, and leaves. */
    async function followReadme(home, [program, ...words]) {
      const port = await freePort();
      const broker = read("etc/activemq-broker.xml").replace("61616", await freePort());
      writeFiles(home, { "etc/activemq-broker.xml": broker });
      const shell = spawn(program, words, { cwd: home, env });
      const closed = once(shell, "close");
      let output = "";
      for (const stream of [shell.stdout, shell.stderr])
        stream.on("data", (chunk) => {
          output += chunk;
        });
      try {
        shell.stdin.write("system:info\n");
        await until(() => output.includes(version) && output.includes(home), "the shell to answer", PATIENCE_MS);
        writeFiles(home, { "deploy/hello.ts": firstFlow.join("\n").replace("8888", port) });
        const hello = () => call(`http://localhost:${port}/hello?name=Ada`).catch(() => undefined);
        expect((await until(hello, "the flow to answer", PATIENCE_MS)).text).to.equal("Hello Ada");
      } finally {
        shell.stdin.end("logout\n");
        await closed;
      }
      expect(shell.exitCode, output).to.equal(0);
      expect(output).to.contain((await run(home, "node", "--version")).trim().slice(1));
    }

    async function installAndFollow(source) {
      const home = temporaryFolder({ "package.json": "{}" });
      await run(home, "npm", "install", source);
      await followReadme(home, [join(home, "node_modules/.bin/serai")]);
      rmSync(home, { recursive: true });
    }

    it("starts from a clone", () => followReadme(clone, ["npm", "start"]));

    it("starts from a tarball", async () => {
      const folder = temporaryFolder();
      await run(clone, "git", "checkout", "etc");
      await run(clone, "npm", "pack", "--pack-destination", folder);
      await installAndFollow(join(folder, readdirSync(folder)[0]));
    });

    it("starts from a git URL", () => installAndFollow(`git+file://${clone}`));
  });
}
