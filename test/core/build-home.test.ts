import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect } from "chai";
import { spawnServer, app, tarball } from "./support.ts";
import { seraiProgram, temporaryFolder } from "../support/index.ts";
import { execFile } from "node:child_process";
import { promisify } from "node:util";

describe("serai build", () => {
  const build = (home) => promisify(execFile)(process.execPath, [seraiProgram, "build", "--home", home]);

  it("lets a home boot with an empty data/, no network and no compiler", async () => {
    const source = createServer((_request, response) =>
      response.end(tarball(app("remote", "1.0.0", `export const start = (): void => console.log("remote runs");`))),
    );
    await new Promise((resolve) => source.listen(0, "127.0.0.1", resolve));
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot =",
      "etc/app.cfg": "word = ${env:SERAI_TEST_WORD}",
      "deploy/local.ts": `export const start = (ctx): void => console.log("local says " + ctx.config.get("app").word);`,
      "deploy/f.xml": `<features><feature name="f"><bundle>http://127.0.0.1:${source.address().port}/remote.tgz</bundle></feature></features>`,
    });
    await build(home).finally(() => source.close());
    expect([existsSync(join(home, "data")), readdirSync(join(home, "prebuilt/revisions")).length]).to.deep.equal([
      false,
      2,
    ]);
    const server = spawnServer(home, {
      words: ["--strict"],
      env: { SERAI_TEST_WORD: "hello", ESBUILD_BINARY_PATH: "/bin/false" },
    });
    try {
      await server.ready();
      expect(server.output).to.include("remote runs").and.include("local says hello");
    } finally {
      server.child.kill();
    }
    expect(await server.exited).to.equal(0);
  });

  it("fails with the place of a mistake", async () => {
    const failure = await build(temporaryFolder({ "deploy/a.ts": "\nexport const = 1;" })).catch((error) => error);
    expect([failure.code, failure.stderr + failure.stdout]).to.satisfy(
      ([code, output]) => code === 1 && output.includes("deploy/a.ts:2"),
    );
  });
});
