// Runs each earlier release's examples and tutorials against today's program, judged by that release's own tests.
import { execFile, execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { projectRoot, temporaryFolder, writeFiles } from "../support/index.ts";

/** `reworded` holds the lines of output that a tutorial showed and that read otherwise today. No command differs. */
const RELEASES = [
  {
    version: "0.1.0",
    commit: "2066033",
    reworded: [
      {
        page: "docs/tutorial.md",
        before: 'partner-metrics/routes/reports.xml:…: There is no data source "partners". [REFERENCE_MISSING]',
        now: "Waiting for the service javax.sql.DataSource (osgi.jndi.service.name=partners). [SERVICE_MISSING]",
      },
    ],
  },
];
const PARTS = ["examples", "docs", "etc", "test/examples", "test/support", "package.json", ".mocharc.json"];
const TESTS = ["test/examples/examples.test.ts", "test/examples/tutorials.test.ts"];

for (const { version, commit, reworded } of RELEASES) {
  it(`runs the examples and tutorials of ${version}`, async () => {
    const folder = temporaryFolder();
    execFileSync("git", ["archive", "--output", join(folder, "release.tar"), commit, ...PARTS], { cwd: projectRoot });
    execFileSync("tar", ["-xf", "release.tar"], { cwd: folder });
    for (const name of ["dist", "node_modules"]) symlinkSync(join(projectRoot, name), join(folder, name));
    for (const { page, before, now } of reworded)
      writeFiles(folder, { [page]: readFileSync(join(folder, page), "utf8").replace(before, now) });

    const mocha = join(projectRoot, "node_modules/mocha/bin/mocha.js");
    const { stdout } = await promisify(execFile)(process.execPath, [mocha, ...TESTS], { cwd: folder }).catch((error) =>
      expect.fail(error.stdout),
    );
    expect(stdout).to.match(/ [1-9]\d* passing/);
  }).timeout(900_000);
}
