import { chmodSync, existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, temporaryFolder, writeFiles } from "../support/index.ts";
import { bareHome, launchSerai, serai } from "../support/serai.ts";

describe("instances", () => {
  let box;
  const refusal = async (line) => (await rejection(box.exec(line))).message;
  before(async () => {
    box = await startContainer({ features: [] });
  });
  after(async () => {
    for (const { name } of JSON.parse(await box.exec("instance:list --json")).slice(1))
      await box.exec(`instance:stop ${name}`);
    await box.stop();
  });

  it("makes, starts, reaches, stops and destroys a container of its own", async function () {
    this.timeout(60_000);
    await box.exec("admin:create -b -o --max-old-space-size=300 one");
    writeFiles(box.home, {
      "instances/one/deploy/flags.ts": "export const start = (ctx) => ctx.log.info('Flags ' + process.execArgv);",
    });
    await box.exec("instance:start one");
    const [root, one] = JSON.parse(await box.exec("instance:list --json"));
    expect(root).to.include({ name: "root", state: "Started", pid: process.pid });
    expect(one).to.include({ name: "one", state: "Started", sshPort: 8102 });
    expect(await box.exec("instance:connect one log:display -p %m -g Flags flags")).to.include(
      "Flags --max-old-space-size=300",
    );
    expect(await refusal("instance:connect one nosuch")).to.include("In one: Command not found");
    for (const line of ["destroy one", "rename one two", "start one"])
      expect(await refusal(`instance:${line}`)).to.include("is running");
    expect(await box.exec("instance:stop one; instance:status one")).to.equal("Stopped");

    const elsewhere = join(temporaryFolder(), "copy");
    await box.exec(
      `instance:clone -l ${elsewhere} one two; instance:rename two three; instance:ssh-port-change three 9000`,
    );
    expect(readFileSync(join(elsewhere, "etc/ssh.cfg"), "utf8")).to.equal("port = 9000\n");
    expect(["deploy/flags.ts", "data"].map((path) => existsSync(join(elsewhere, path)))).to.eql([true, false]);
    await box.exec("instance:destroy one three");
    expect([elsewhere, join(box.home, "instances/one")].some(existsSync)).to.equal(false);
  });

  it("keeps what is said to an instance out of its own log, and a closed file closed", async () => {
    await box.exec("instance:create -b quiet");
    await refusal("instance:connect quiet jaas:user-add ada made-up-1");
    await refusal("instance:connect quiet jdbc:ds-create -pmade-up-2 db");
    await refusal("instance:connect quiet 'config:property-set -p db password made-up-3'");
    expect(await box.exec("log:display audit"))
      .to.include("ran: instance:connect quiet")
      .and.not.include("made-up");

    const files = ["instances/quiet/etc/ssh.cfg", "etc/shell.init.script"].map((path) => join(box.home, path));
    writeFiles(box.home, { "etc/shell.init.script": "" });
    for (const file of files) chmodSync(file, 0o600);
    await box.exec("instance:ssh-port-change quiet 9000; alias --persist ll = list");
    expect(files.map((file) => statSync(file).mode & 0o777)).to.eql([0o600, 0o600]);
  });

  it("takes no name or folder whose destruction would reach further", async () => {
    expect(await refusal("instance:create ../up")).to.include("name holds");
    expect(await refusal("instance:create root")).to.include("already");
    expect(await refusal("instance:destroy root")).to.include("this container");
    expect(await refusal(`instance:create -l ${temporaryFolder({ kept: "" })} full`)).to.include("not empty");
    expect(await refusal("instance:create -l deploy/inner inner")).to.include("within the folders");
  });

  it("destroys no home that holds another instance's", async () => {
    await box.exec("instance:create -b outer");
    expect(await refusal("instance:create -l instances/outer/sub inner")).to.include("within the folders");

    const outer = join(box.home, "instances/outer");
    writeFiles(outer, { "sub/etc/a.cfg": "", "instances/child/etc/a.cfg": "" });
    symlinkSync(join(outer, "sub"), join(box.home, "instances/moved"));
    expect(await refusal("instance:destroy outer")).to.include("holds that of the instance moved");
    expect(await refusal("instance:destroy moved outer")).to.include("holds that of the instance child");
    expect(existsSync(join(outer, "sub/etc/a.cfg"))).to.equal(true);

    rmSync(join(outer, "instances"), { recursive: true });
    await box.exec("instance:destroy outer moved; instance:create -b moved");
    expect(existsSync(outer)).to.equal(false);
    symlinkSync(outer, join(box.home, "instances/gone"));
    expect(await refusal("instance:create gone")).to.include("a home that is not there");
  });
});

describe("Karaf's scripts around the program", () => {
  it("waits for a container with client -r, restarts, and refuses clean", async function () {
    this.timeout(60_000);
    const home = ["--home", bareHome()];
    const waiting = launchSerai(["client", ...home, "-u", "karaf", "-r", "40", "-d", "1", "-b"], { input: "echo up" });
    try {
      expect((await serai(["restart", ...home])).stdout).to.include("Running");
      expect(await waiting.finished).to.include({ code: 0, stdout: "up\n" });
      const clean = await serai(["start", "clean", ...home]);
      expect([clean.code, clean.stderr.includes("--strict")]).to.eql([2, true]);
    } finally {
      await serai(["stop", ...home]);
    }
  });
});
