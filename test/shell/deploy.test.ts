import { expect } from "chai";
import { temporaryFolder, writeFiles } from "../support/index.ts";
import { bareHome, serai, startServer } from "../support/serai.ts";

describe("serai deploy", () => {
  it("takes a release's folder, says by its exit code whether it runs, and is undone by deploy:rollback", async () => {
    const app = (v) => `export const start = (ctx) => ctx.log.info("app${v} says " + ctx.config.get("shop").word);`;
    const home = bareHome({ "deploy/app.ts": app(1), "etc/shop.cfg": "word = a\n" });
    const cwd = temporaryFolder({ "r2/deploy/app.ts": app(2), "r2/etc/shop.cfg": "word = b\n", "notes.md": "x" });
    const deploy = (...words) => serai(["deploy", "--home", home, ...words], { cwd });
    const server = await startServer(home);
    try {
      expect(await deploy("--dry-run", "r2")).to.include({ code: 0, stdout: "update bundle app/0.0.0\n" });
      expect(await deploy("r2")).to.include({ code: 0, stdout: "shop.cfg is deployed.\napp.ts is deployed.\n" });
      writeFiles(cwd, { "app.ts": "export function start( {", "shop.cfg": "word = c\n" });
      const refused = await deploy("app.ts", "shop.cfg");
      expect(refused.code).to.equal(1);
      expect(refused.stderr).to.match(/Not in force: app.ts, shop.cfg[^]*deploy\/app.ts:1:\d+[^]*HELD_BACK/);
      expect((await deploy("notes.md")).stderr).to.include("is never deployed");
      expect((await deploy("r2")).code).to.equal(0);
      expect((await server.client("deploy:rollback")).stdout).to.include("update deploy/app.ts");
      expect((await deploy("r2/deploy/app.ts")).stderr).to.include("app.ts is rolled back");
      const history = JSON.parse((await server.client("deploy:history --json")).stdout);
      expect(history.slice(1).map(({ author, outcome }) => `${author} ${outcome}`)).to.deep.equal([
        "local rolled back",
        "local refused",
        "local applied",
      ]);
    } finally {
      const { stdout } = await server.stop();
      expect(stdout.match(/app\d says \w/g)).to.deep.equal(["app1 says a", "app2 says b", "app1 says a"]);
    }
  });
});
