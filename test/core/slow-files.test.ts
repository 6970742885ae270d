import { chmodSync, existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect } from "chai";
import { rejection, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { app, below, noting, tarball, useContainers } from "./support.ts";

describe("a slow or unfinished file", () => {
  const { start, notes } = useContainers();
  const usualPath = process.env.PATH;
  afterEach(() => {
    process.env.PATH = usualPath;
  });

  /** An npm that waits until it is told how to end. */
  function heldNpm() {
    const script = `#!/bin/sh\nhere=$(dirname "$0"); touch "$here/called"\nuntil [ -s "$here/outcome" ]; do sleep 0.02; done\nmkdir -p node_modules/dep; exit $(cat "$here/outcome")`;
    const folder = temporaryFolder({ npm: script });
    chmodSync(join(folder, "npm"), 0o755);
    process.env.PATH = folder + delimiter + usualPath;
    return {
      called: () => until(() => existsSync(join(folder, "called"))),
      end: (code) => writeFileSync(join(folder, "outcome"), String(code)),
    };
  }
  const needy = (version) => app("app", version, noting(version), { dependencies: { dep: "1" } });

  it("waits for npm beside other deploys, while the revision that it replaces runs on", async () => {
    const npm = heldNpm();
    const box = await start({ watch: true });
    await box.deploy("app-1.tgz", tarball(app("app", "1.0.0", noting("1.0.0"))));
    await box.deploy("gone.ts", "export function start() {}");
    writeFiles(box.home, { "deploy/app-2.tgz": tarball(needy("2.0.0")) });
    await npm.called();
    for (const name of ["app-1.tgz", "gone.ts"]) rmSync(join(box.home, "deploy", name));
    await until(() => !box.bundle("gone"));
    await box.deploy("other.ts", noting("other"));
    expect(await box.exec("bundle:diag")).to.include("Fetching the dependencies of app");
    npm.end(0);
    await until(() => notes.includes("start 2.0.0"));
    expect([notes, box.bundle("app").id]).to.deep.equal([
      ["start 1.0.0", "start other", "stop 1.0.0", "start 2.0.0"],
      1,
    ]);
  });

  it("gives up the fetch of a file that has been corrected, also for a descriptor", async () => {
    const npm = heldNpm();
    const box = await start({ watch: true });
    writeFiles(box.home, {
      ...below("deploy/app", needy("1.0.0")),
      "deploy/f.xml": `<features><feature name="f"><bundle>npm:dep</bundle></feature></features>`,
    });
    await npm.called();
    await until(() => box.container.deploy.files().every(({ state }) => state === "waiting"));
    await box.deploy("app", app("app", "2.0.0", noting("2.0.0")));
    await box.deploy("f.xml", `<features><feature name="f"/></features>`);
    await box.container.deploy.sync();
    expect([notes, await box.exec("feature:status f")]).to.deep.equal([["start 2.0.0"], "Started"]);
  });

  it("tries npm again at a touch, and fetches for a package with optional dependencies only", async () => {
    const npm = heldNpm();
    const box = await start();
    npm.end(1);
    const addon = tarball(app("addon", "1.0.0", noting("addon"), { optionalDependencies: { dep: "1" } }));
    expect((await rejection(box.deploy("addon.tgz", addon))).code).to.equal("NPM_FAILED");
    npm.end(0);
    utimesSync(join(box.home, "deploy/addon.tgz"), new Date(), new Date());
    await box.container.deploy.sync();
    expect(notes).to.deep.equal(["start addon"]);
  });

  for (const [where, source] of Object.entries({
    "a top-level await": "await gate; export function start() {}",
    "its start": "export const start = () => gate;",
  })) {
    it(`lets other changes pass while a new bundle hangs in ${where}`, async () => {
      let open;
      globalThis.gate = new Promise((resolve) => {
        open = resolve;
      });
      const box = await start();
      const slow = box.deploy("slow.ts", source);
      await until(() => box.bundle("slow")?.state === "Starting");
      await box.deploy("quick.ts", noting("quick"));
      expect(box.states()).to.deep.equal({ slow: "Starting", quick: "Active" });
      open();
      await slow;
      expect(box.states().slow).to.equal("Active");
    });
  }

  it("fails a bundle whose top-level await never ends", async () => {
    const box = await start({ etc: { "serai.cfg": "startTimeout = 1500ms" } });
    expect(
      (await rejection(box.deploy("stuck.ts", "await new Promise(() => {}); export function start() {}"))).code,
    ).to.equal("DEADLINE_PASSED");
  });

  it("does not apply a .cfg that is caught empty or cut short, but does once it stays so", async () => {
    const whole = "host = a\nport = 8080\n";
    const box = await start({ watch: true, etc: { "app.cfg": whole } });
    await box.deploy("app.ts", `export const start = (ctx) => ctx.config.watch("app", note);`);
    for (const [index, part] of ["", "host = a\n", "host = a\nport = 80"].entries()) {
      writeFiles(box.home, { "etc/app.cfg": part, [`etc/mark${index}.cfg`]: "a = 1" });
      await until(() => box.container.config.list().some(({ pid }) => pid === `mark${index}`));
    }
    writeFiles(box.home, { "etc/app.cfg": whole.replace("= a", "= b") });
    await until(() => notes.length === 2);
    writeFiles(box.home, { "etc/app.cfg": "" });
    await until(() => notes.length === 3);
    expect(notes).to.deep.equal([{ host: "a", port: "8080" }, { host: "b", port: "8080" }, {}]);
  });

  it("forgets what a file was when it becomes another kind", async () => {
    const box = await start({ home: temporaryFolder({ "lib/b.ts": noting("b") }) });
    const descriptor = `<?xml version="1.0"?>\n<!-- Orders -->\n<features><feature name="f"><bundle>file:lib/b.ts</bundle></feature></features>`;
    for (const text of [descriptor, `${descriptor}\n`]) {
      await rejection(box.deploy("f.xml", descriptor.slice(0, 30)));
      await box.deploy("f.xml", text);
      expect([notes, box.states()]).to.deep.equal([["start b"], { b: "Active" }]);
    }
    await box.deploy("f.xml", `<routes><route><from uri="direct:a"/><to uri="mock:b"/></route></routes>`);
    expect(notes).to.deep.equal(["start b", "stop b"]);
  });
});
