import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { createContainer } from "../../dist/index.js";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { serai } from "../support/serai.ts";

const READER = `export function start(ctx) { ctx.services.register("test.Shop", { ...ctx.config.get("shop") }); }`;
const BASE = "host = localhost\nurl = http://${host}\nsize = 1\n";

describe("profiles", () => {
  it("lay their keys over etc/, through edits of either file, a deletion and its rollback", async () => {
    const overlay = "etc/profiles/prod/shop.cfg";
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot =\n",
      "etc/shop.cfg": BASE,
      [overlay]: "host = ${secret:host}\n",
      "etc/profiles/prod/secrets/host": "shop.example",
      "etc/profiles/eu/other.cfg": "region = eu\n",
      "etc/profiles/test/shop.cfg": "size = 99\n",
      "deploy/shop.ts": READER,
    });
    const container = await createContainer({ home, profile: "prod,eu" });
    const becomes = (url, size) =>
      until(() => {
        const shop = container.services.get("test.Shop");
        return shop?.url === url && shop.size === size;
      }, `${url} and ${size}`);
    try {
      await becomes("http://shop.example", "1");
      expect(container.config.written("other", "region")).to.equal("eu");
      const edited = BASE.replace("1", "2");
      writeFiles(home, { "etc/shop.cfg": edited });
      await becomes("http://shop.example", "2");
      await container.config.set("shop", { size: "3" });
      await becomes("http://shop.example", "3");
      rmSync(join(home, overlay));
      await becomes("http://localhost", "2");
      await container.deploy.sync();
      await container.deploy.rollback();
      await becomes("http://shop.example", "3");
      expect(readFileSync(join(home, "etc/shop.cfg"), "utf8")).to.equal(edited);
      await container.config.delete("shop");
      await becomes("http://localhost", "2");
      writeFiles(home, { [overlay]: "size = 4\n" });
      await becomes("http://localhost", "4");
      const next = temporaryFolder({
        "deploy/shop.ts": READER,
        "etc/shop.cfg": BASE.replace("localhost", "next"),
        [overlay]: "size = 5\n",
      });
      expect((await container.deploy.preview([next])).problems).to.eql([]);
      expect((await container.deploy.release([next])).map(({ state }) => state)).to.eql([
        "deployed",
        "deployed",
        "deployed",
      ]);
      await becomes("http://next", "5");
    } finally {
      await container.stop();
    }
  });

  it("are checked without production's secrets, and a misspelt one is refused", async () => {
    const home = temporaryFolder({
      "etc/web.cfg": "port = 1\n",
      "etc/profiles/prod/web.cfg": "port = ${env:NO_SUCH_PORT}\nkey = ${secret:key}\n",
      "etc/profiles/prod/datasource-shop.cfg": "url = ${secret:url}\n",
      "etc/profiles/broken/serai.cfg": "drainTimeout = ${secret:time}\nstartTimeot = 1s\n",
      "deploy/web.yaml":
        '- from: { uri: "jetty:http://localhost:{{port}}/?apiKey={{key}}", steps: [{ log: "{{secret:word}}" }] }',
    });
    const check = (profile) => serai(["check", "--home", home, "--profile", profile]);
    const [prod, broken, misspelt] = await Promise.all([
      check("prod"),
      check("prod,broken"),
      serai(["server", "--home", home, "--profile", "prd"]),
    ]);
    expect(prod.stdout).to.contain("${secret:key} has no value here").and.contain("0 errors, 4 warnings");
    expect([prod.code, broken.code, misspelt.code]).to.eql([0, 1, 1]);
    expect(broken.stdout).to.match(/broken\/serai\.cfg:2.*startTimeot/);
    expect(misspelt.stderr).to.contain('There is no profile "prd"');
  });

  it("count under serai run, as do a project's secrets", async () => {
    const project = temporaryFolder({
      "package.json": JSON.stringify({
        name: "shop",
        version: "1.0.0",
        type: "module",
        bundle: { activator: "./index.ts" },
      }),
      "index.ts": `import { writeFileSync } from "node:fs";
        export function start(ctx) { writeFileSync("seen", JSON.stringify(ctx.config.get("shop"))); }`,
      "etc/shop.cfg": "key = ${secret:key}\nsize = 1\n",
      "etc/secrets/key": "made-up",
      "etc/profiles/big/shop.cfg": "size = 9\n",
    });
    const { code } = await serai(["run", "--once", "--profile", "big", "."], { cwd: project });
    expect([code, existsSync(join(project, "seen"))]).to.eql([0, true]);
    expect(JSON.parse(readFileSync(join(project, "seen"), "utf8"))).to.eql({ key: "made-up", size: "9" });
  });
});
