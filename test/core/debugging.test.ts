import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { attach } from "../support/debugger.ts";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { serai } from "../support/serai.ts";
import { spawnServer } from "./support.ts";

describe("debugging a running container", () => {
  const ticking = (above) => `interface Tick { n: number }
    export function start(ctx) { ${above}
      const timer = setInterval(() => {
        const tick: Tick = { n: 1 };
        ctx.log.debug(tick);
      }, 50);
      ctx.onStop(() => clearInterval(timer));
    }`;
  let home;
  let server;
  const client = async (line) => (await serai(["client", "--home", home, line])).stdout.trim();

  before(async () => {
    const etc = { "etc/features.cfg": "featuresBoot =\n", "etc/serai.cfg": "blockedThreshold = 200ms\n" };
    home = temporaryFolder({ ...etc, "deploy/tick.ts": ticking("") });
    server = spawnServer(home);
    await server.ready();
  });
  after(async () => {
    server.child.kill();
    await server.exited;
  });

  it("stops at a line of the user's file, before and after a redeploy, and blames no bundle for the pause", async () => {
    const [url] = /ws:\S+/.exec(await client("dev:inspect 0"));
    const file = join(home, "deploy/tick.ts");
    const editor = await attach(url, file, 5);
    await until(() => editor.pauses.length === 1, "the first pause");
    const pausedAt = Date.now();
    writeFiles(home, { "deploy/tick.ts": ticking('ctx.log.info("second revision");') });
    await until(() => Date.now() - pausedAt > 600, "three times the threshold");
    expect(editor.pauses).to.have.length(1);
    const keepGoing = setInterval(editor.resume, 10);
    await until(() => server.output.includes("second revision")).finally(() => clearInterval(keepGoing));
    editor.pauses.length = 0;
    editor.resume();
    const { originalSource, originalLine } = await until(() => editor.pauses[0], "a pause in the new revision");
    editor.close();
    expect([originalSource, originalLine + 1]).to.deep.equal([pathToFileURL(file).href, 5]);
    expect(await client("dev:inspect --close")).to.equal("The inspector is closed.");
    expect(readFileSync(join(home, "data/log/serai.log"), "utf8")).to.not.match(/block(ed|ing) the thread/);
  });

  it("writes a profile and a heap snapshot that only the owner can read", async () => {
    const profile = await client("dev:profile 100ms");
    const snapshot = await client("dev:heap-snapshot");
    expect(JSON.parse(readFileSync(profile)).samples).to.not.have.length(0);
    expect(JSON.parse(readFileSync(snapshot)).snapshot.node_count).to.be.above(1000);
    expect([profile, snapshot].map((path) => statSync(path).mode & 0o777)).to.deep.equal([0o600, 0o600]);
  });
});
