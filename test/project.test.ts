import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { filesBelow } from "../core/bundles/revision.ts";
import { projectRoot, temporaryFolder } from "./support/index.ts";

function checkLayout(root) {
  return spawnSync(process.execPath, ["--import", "tsx/esm", "scripts/check-layout.ts", root], {
    cwd: projectRoot,
    encoding: "utf8",
  });
}

describe("the project", () => {
  it("fails an import that crosses the layout's lines", () => {
    const root = temporaryFolder({
      "package.json": '{ "dependencies": { "pg": "*" } }',
      "core/a.ts": 'import "../shell/b.ts";\nimport type { X } from "caravanserai/two";',
      "shell/b.ts":
        'import { a } from "../core/a.ts";\nconst later = await import("../bundles/platform/one/index.ts");',
      "bundles/libraries/two/index.ts": "",
      "bundles/platform/one/package.json": '{ "peerDependencies": { "@caravanserai/two": "*" } }',
      "bundles/platform/one/index.ts":
        'import "caravanserai";\nimport "caravanserai/two";\nimport {\n  c,\n} from "caravanserai/three";\nexport * from "../../../core/a.ts";\nimport "pg";',
    });
    const { status, stderr } = checkLayout(root);
    expect(status).to.equal(1);
    expect([...stderr.matchAll(/imports "(.*?)"/g)].map(([, specifier]) => specifier)).to.deep.equal([
      "../shell/b.ts",
      "caravanserai/two",
      "../bundles/platform/one/index.ts",
      "caravanserai/three",
      "../../../core/a.ts",
      "pg",
    ]);
  });

  it("fails an import from a higher layer, and a circle of imports", () => {
    const root = temporaryFolder({
      "package.json": "{}",
      "core/a.ts": 'import type { B } from "./b.ts";',
      "core/b.ts": 'import { a } from "./a.ts";',
      "bundles/engine/high/index.ts": "",
      "bundles/platform/low/package.json": '{ "peerDependencies": { "@caravanserai/high": "*" } }',
      "bundles/platform/low/index.ts": 'import "caravanserai/high";',
    });
    const { status, stderr } = checkLayout(root);
    expect(status).to.equal(1);
    expect(stderr.trim().split("\n")).to.deep.equal([
      'bundles/platform/low/index.ts: imports "caravanserai/high", but the layer platform may not import the layer engine.',
      "A circle of imports: core/a.ts → core/b.ts → core/a.ts",
    ]);
  });

  it("fails a circle between bundles of one layer, also through an import() behind a string", () => {
    const root = temporaryFolder({
      "package.json": "{}",
      "bundles/platform/a/package.json": '{ "peerDependencies": { "@caravanserai/b": "*" } }',
      "bundles/platform/a/index.ts": 'import "caravanserai/b";',
      "bundles/platform/b/package.json": '{ "peerDependencies": { "@caravanserai/a": "*" } }',
      "bundles/platform/b/index.ts": 'if (kind === "a") await import("caravanserai/a");',
    });
    expect(checkLayout(root).stderr.trim()).to.equal(
      "A circle of imports: bundles/platform/a/index.ts → bundles/platform/b/index.ts → bundles/platform/a/index.ts",
    );
  });

  it("lists each error code, and no other, in the manual", () => {
    const files = ["core", "shell", "bundles"]
      .flatMap((top) => filesBelow(projectRoot, "node_modules", top))
      .filter((file) => file.endsWith(".ts"));
    const source = files.map((file) => readFileSync(join(projectRoot, file), "utf8")).join("\n");
    const thrown = new Set(
      [...source.matchAll(/(?:new (?:api\.)?(?:Problem|Unmet)\(|asProblem\(\w+, )"([A-Z_]+)"/g)].map(
        ([, code]) => code,
      ),
    );
    const rows = readFileSync(join(projectRoot, "docs/errors.md"), "utf8")
      .split("\n")
      .filter((line) => line.startsWith("| `"));
    const listed = rows.flatMap((row) => row.split("|")[1].match(/[A-Z_]{4,}/g));
    expect(
      [...thrown].filter((code) => !listed.includes(code)),
      "not listed",
    ).to.deep.equal([]);
    expect(
      listed.filter((code) => !source.includes(`"${code}"`)),
      "not in the source",
    ).to.deep.equal([]);
    expect(
      listed.filter((code, index) => listed.indexOf(code) !== index),
      "listed twice",
    ).to.deep.equal([]);
  });
});
