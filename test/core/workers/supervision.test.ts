import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/http.ts";
import { freePort, rejection, until, writeFiles } from "../../support/index.ts";
import { bareHome, serai, startServer } from "../../support/serai.ts";
import { answering, isAlive, pidOf } from "./support.ts";

describe("supervision", () => {
  let port;
  const ask = (query = "") => call(`http://127.0.0.1:${port}/price${query}`);
  beforeEach(async () => {
    port = await freePort();
  });

  it("replaces a worker that overflows, aborts or is killed, and leaves none behind when the main process is", async () => {
    const home = bareHome({
      "etc/workers.cfg": "heavy.bundles = pricing\nheavy.maxMemory = 96MB",
      "deploy/pricing.ts": answering(port, "price"),
    });
    const server = await startServer(home);
    const diagnosis = async () => (await server.client("bundle:diag pricing")).stdout;
    try {
      await rejection(ask("?do=fill"));
      await ask();
      expect(await diagnosis()).to.match(/pricing ran it out of memory, at deploy\/pricing.ts:5:/);
      await rejection(ask("?do=abort"));
      const pid = pidOf(await ask());
      expect(await diagnosis()).to.match(/crashed while the bundle pricing was running, at deploy\/pricing.ts:6:/);
      process.kill(pid, "SIGKILL");
      const last = pidOf(await ask());
      expect((await server.client("worker:list")).stdout).to.match(
        new RegExp(`heavy-0 +\\| Running +\\| +${last} .*\\| +3 \\| pricing`),
      );
      const spinning = rejection(ask("?do=spin"));
      await until(async () => (await server.client("worker:list")).stdout.includes("Blocked"));
      server.child.kill("SIGKILL");
      await spinning;
      await until(() => !isAlive(last));
    } finally {
      server.child.kill("SIGKILL");
    }
  });

  it("takes the fix for a bundle that is blocking its worker, and stops without waiting for a blocked one", async () => {
    const home = bareHome({
      "etc/workers.cfg": "heavy.bundles = pricing\nheavy.blockTimeout = 4s\nother.bundles = slow",
      "etc/serai.cfg": "drainTimeout = 2s",
      "deploy/pricing.ts": answering(port, "price"),
      "deploy/slow.ts": answering(port, "slow"),
    });
    const server = await startServer(home);
    const blocked = () => until(async () => (await server.client("worker:list")).stdout.includes("Blocked"));
    try {
      const spinning = rejection(ask("?do=spin"));
      await blocked();
      writeFiles(home, { "deploy/pricing.ts": answering(port, "price", "v2") });
      await spinning;
      await until(async () => (await ask()).text.startsWith("v2"));
      const stuck = rejection(call(`http://127.0.0.1:${port}/slow?do=spin`));
      await blocked();
      const { code, stdout } = await server.stop();
      await stuck;
      expect([code, stdout.includes("it was blocked when the time for its drain was up")]).to.deep.equal([0, true]);
    } finally {
      server.child.kill("SIGKILL");
    }
  });

  it("ends a container whose thread a route holds, and runs that bundle in a worker until it changes", async () => {
    const routes = (pattern) => `<routes xmlns="http://camel.apache.org/schema/spring">
      <route><from uri="jetty:http://127.0.0.1:${port}/price"/>
      <validate><simple>\${header.code} regex '${pattern}'</simple></validate></route></routes>`;
    const home = bareHome({ "etc/serai.cfg": "blockTimeout = 1s", "deploy/pricing.xml": routes("(a+)+") });
    const first = await startServer(home);
    await rejection(ask(`?code=${"a".repeat(60)}b`));
    expect((await first.finished).code).to.equal(70);
    expect(readFileSync(join(home, "data/log/serai.log"), "utf8")).to.match(
      /ends, since the bundle pricing.xml blocked .* deploy\/pricing.xml:3:/,
    );
    const second = await startServer(home);
    try {
      expect((await ask("?code=aa")).status).to.equal(204);
      expect((await second.client("bundle:diag")).stdout).to.match(/Note \(isolated\).*pricing.xml:3:/);
      expect((await second.client("worker:list")).stdout).to.contain("isolated:pricing.xml-0");
      writeFiles(home, { "deploy/pricing.xml": routes("a+") });
      await until(async () => (await second.client("worker:list")).stdout.includes("No worker runs"));
      expect((await ask("?code=aa")).status).to.equal(204);
    } finally {
      await second.stop();
    }
  });

  it("has serai start bring the container back after crashes, and keeps a bundle that blocks its worker in Failure", async () => {
    const home = bareHome({ "etc/serai.cfg": "blockTimeout = 1s", "deploy/pricing.ts": answering(port, "price") });
    const client = async (line) => (await serai(["client", "--home", home, line])).stdout;
    const env = { NODE_OPTIONS: "--max-old-space-size=128" };
    expect((await serai(["start", "--home", home], { env })).code).to.equal(0);
    try {
      for (const fault of ["fill", "abort"]) {
        expect(await client("worker:list")).to.contain("No worker runs");
        await rejection(ask(`?do=${fault}`));
        await until(ask);
      }
      expect(await client("worker:list")).to.contain("isolated:pricing-0");
      const sleeper = 'import { execSync } from "node:child_process"; export function start() { execSync("sleep 4"); }';
      writeFiles(home, { "deploy/sleeper.ts": sleeper });
      await until(
        async () => /Failure[^]*sleeper blocked the thread/.test(await client("bundle:diag sleeper")),
        "its failure",
        40_000,
      );
      expect((await ask()).status).to.equal(200);
    } finally {
      await until(async () => (await serai(["stop", "--home", home])).code === 0);
    }
  });
});
