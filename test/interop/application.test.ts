import { exec } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { call } from "../support/http.ts";
import { freePort, projectRoot, temporaryFolder, writeFiles } from "../support/index.ts";
import { serai } from "../support/serai.ts";

describe("an application from serai new --app", function () {
  this.timeout(180_000);

  it("installs, passes its own checks, builds, and runs with its profile's secret", async () => {
    const home = join(temporaryFolder(), "shop");
    expect((await serai(["new", "--app", home])).code).to.equal(0);
    expect(existsSync(join(home, ".git"))).to.equal(true);
    const npm = async (words) => {
      const { stdout } = await promisify(exec)(`npm ${words}`, { cwd: home }).catch((error) =>
        expect.fail(error.message + error.stdout),
      );
      return stdout;
    };
    await npm("install --ignore-scripts --no-audit");
    // The package's declarations, which an install with scripts would have made.
    await promisify(exec)("node --import tsx/esm scripts/build.ts --types", { cwd: projectRoot });
    await npm("run typecheck");
    expect(await npm("test")).to.contain("pass 1");
    expect(await npm("run check")).to.contain("0 errors, 1 warning");
    // As the Dockerfile does.
    await npm("ci --omit=dev --ignore-scripts --no-audit");
    expect((await serai(["build", "--home", home, "--profile", "prod"])).stderr).to.equal("");

    const PORT = await freePort();
    const env = { PORT, SERAI_SECRETS: temporaryFolder({ "web-api-key": "made-up-key" }) };
    writeFiles(home, { "etc/profiles/loopback/web.cfg": "host = 127.0.0.1\n" });
    const started = await serai(["start", "--strict", "--home", home, "--profile", "prod,loopback"], { env });
    try {
      expect(started.stderr).to.equal("");
      const hello = (key) => call(`http://127.0.0.1:${PORT}/hello?name=Ada`, { headers: { "X-API-Key": key } });
      expect([(await hello("made-up-key")).text, (await hello("for-development")).status]).to.eql(["Hello Ada", 401]);
    } finally {
      await serai(["stop", "--home", home]);
    }
  });
});
