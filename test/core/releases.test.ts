import {
  closeSync,
  openSync,
  writeSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { rejection, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { app, below, noting, useContainers } from "./support.ts";

const service = (v) => noting(`service${v}`, `ctx.services.register("Prices", { quote${v}: () => ${v} });`);
const user = (v) => `export const needs = { prices: "Prices" }; ${noting(`user${v}`, `services.prices.quote${v}();`)}`;
const reader = (v) => `export const start = (ctx) => note("reader${v} " + ctx.config.get("shop").word);`;
const BROKEN = "export function start( {";
const FIRST = { "deploy/service.ts": service(1), "deploy/user.ts": user(1), "deploy/other.ts": noting("other1") };

describe("a release", () => {
  const { start, notes } = useContainers();
  const starts = () => notes.filter((note) => !note.startsWith("stop"));
  const states = (box) => Object.fromEntries(box.container.deploy.files().map(({ name, state }) => [name, state]));
  const allDeployed = (box) =>
    expect(Object.values(states(box))).to.satisfy((all) => all.every((state) => state === "deployed"));
  async function running(files = FIRST, options = {}) {
    const box = await start({ home: temporaryFolder(files), ...options });
    notes.length = 0;
    return box;
  }
  function release(box, files) {
    writeFiles(box.home, files);
    return box.container.deploy.sync();
  }

  it("swaps a service, its user and their configuration in one restart each", async () => {
    const box = await running(
      { ...FIRST, "deploy/reader.ts": reader(1), "etc/shop.cfg": "word = a\n" },
      { watch: true },
    );
    writeFiles(box.home, {
      "etc/shop.cfg": "word = b\n",
      "deploy/user.ts": user(2),
      "deploy/reader.ts": reader(2),
      "deploy/service.ts": service(2),
    });
    await until(() => box.container.deploy.history().length === 2);
    expect(starts()).to.have.members(["start service2", "start user2", "reader2 b"]);
    expect(box.container.deploy.history().at(-1)).to.include({ outcome: "applied" });
  });

  for (const order of [
    ["service", "user"],
    ["user", "service"],
  ]) {
    it(`ends the same when the ${order[1]} comes long after the ${order[0]}`, async () => {
      const box = await running();
      for (const name of order) await release(box, { [`deploy/${name}.ts`]: { service, user }[name](2) });
      expect(starts().slice(-2)).to.deep.equal(["start service2", "start user2"]);
      allDeployed(box);
    });
  }

  const faults = { "does not compile": BROKEN, "does not start": noting("bad", `throw new Error("no luck");`) };
  for (const [fault, source] of Object.entries(faults)) {
    for (const [broken, held] of [
      ["service", "user"],
      ["user", "service"],
    ]) {
      it(`holds back the ${held} and nothing else while the ${broken} ${fault}, through a restart too`, async () => {
        const first = await running();
        const good = {
          "deploy/service.ts": service(2),
          "deploy/user.ts": user(2),
          "deploy/other.ts": noting("other2"),
        };
        await release(first, { ...good, [`deploy/${broken}.ts`]: source });
        const expected = { [`${broken}.ts`]: "failed", [`${held}.ts`]: "waiting", "other.ts": "deployed" };
        expect(states(first)).to.deep.equal(expected);
        expect(await first.exec(`bundle:diag ${held}`)).to.include(`It came together with deploy/${broken}.ts`);
        await first.stop();
        notes.length = 0;
        const box = await start({ home: first.home });
        expect([starts().sort((a, b) => a.localeCompare(b)), states(box)]).to.deep.equal([
          ["start other2", "start service1", "start user1"],
          expected,
        ]);
        await release(box, good);
        expect(starts().slice(-2)).to.deep.equal(["start service2", "start user2"]);
        allDeployed(box);
      });
    }
  }

  it("goes back whole at a boot, when it arrived during downtime", async () => {
    const first = await running();
    await first.stop();
    writeFiles(first.home, {
      "deploy/service.ts": service(2),
      "deploy/user.ts": user(3),
      "deploy/other.ts": noting("other2"),
    });
    const box = await start({ home: first.home });
    expect(box.container.services.get("Prices")).to.have.keys("quote1");
    expect([box.states(), states(box)]).to.deep.equal([
      { other: "Active", service: "Active", user: "Active" },
      { "other.ts": "deployed", "service.ts": "waiting", "user.ts": "failed" },
    ]);
  });

  it("holds back an edit with its broken reader, and a reader with its broken configuration", async () => {
    const box = await running({ "deploy/reader.ts": reader(1), "etc/shop.cfg": "word = a" });
    await release(box, { "deploy/reader.ts": BROKEN, "etc/shop.cfg": "word = b" });
    expect(await box.exec("config:list shop")).to.include("Not in force");
    await release(box, { "deploy/reader.ts": reader(2), "etc/shop.cfg": "word = ${nothing}" });
    expect(notes).to.deep.equal([]);
    await release(box, { "etc/shop.cfg": "word = c" });
    expect([notes, await box.exec("bundle:diag")]).to.deep.equal([["reader2 c"], ""]);
  });

  it("keeps an edit held back through a restart, and lets it in with a reader that was mended meanwhile", async () => {
    const first = await running({ "deploy/reader.ts": reader(1), "etc/shop.cfg": "word = a" });
    await release(first, { "deploy/reader.ts": BROKEN, "etc/shop.cfg": "word = b" });
    await first.stop();
    const second = await start({ home: first.home });
    await second.container.deploy.sync();
    expect(await second.exec("bundle:diag")).to.include("came together with deploy/reader.ts");
    await second.stop();
    writeFiles(first.home, { "deploy/reader.ts": reader(2) });
    const third = await start({ home: first.home });
    expect([notes, await third.exec("bundle:diag")]).to.deep.equal([["reader1 a", "reader2 b"], ""]);
  });

  it("waits for a file that is still open for writing, with what is wired to it and nothing else", async function () {
    if (process.platform !== "linux") this.skip();
    const box = await running(FIRST, { watch: true });
    const writer = openSync(join(box.home, "deploy/service.ts"), "w");
    writeSync(writer, service(2));
    writeFiles(box.home, { "deploy/user.ts": user(2), "deploy/other.ts": noting("other2") });
    await until(() => box.container.deploy.history().length === 2);
    expect([starts(), states(box)]).to.deep.equal([
      ["start other2"],
      { "other.ts": "deployed", "service.ts": "waiting", "user.ts": "waiting" },
    ]);
    closeSync(writer);
    await until(() => notes.includes("start user2"));
    expect(starts()).to.deep.equal(["start other2", "start service2", "start user2"]);
  });

  it("waits for a file that rsync still writes under its temporary name", async function () {
    if (process.platform !== "linux") this.skip();
    const box = await running({ ...FIRST, "deploy/reader.ts": reader(1), "etc/shop.cfg": "word = a" }, { watch: true });
    const temporary = join(box.home, "deploy/.reader.ts.Ab3dEf");
    const writer = openSync(temporary, "w");
    writeFiles(box.home, { "etc/shop.cfg": "word = b", "deploy/other.ts": noting("other2") });
    await until(() => notes.includes("start other2"));
    writeSync(writer, reader(2));
    closeSync(writer);
    renameSync(temporary, join(box.home, "deploy/reader.ts"));
    await until(() => notes.includes("reader2 b"));
    expect(starts()).to.deep.equal(["start other2", "reader2 b"]);
  });

  it("keeps a deleted service for as long as the update that does without it is broken", async () => {
    const box = await running();
    rmSync(join(box.home, "deploy/service.ts"));
    await release(box, { "deploy/user.ts": BROKEN });
    await box.container.deploy.sync();
    expect([notes, box.bundle("service").state]).to.deep.equal([[], "Active"]);
    await release(box, { "deploy/user.ts": noting("alone") });
    expect(box.states()).to.deep.equal({ other: "Active", user: "Active" });
  });

  it("lets no bundle take work until all of it has started, and none if it goes back", async () => {
    const committing = (source, label) => source.replace(/}$/, `await ctx.onCommit(() => note("open ${label}")); }`);
    const box = await running();
    await release(box, { "deploy/service.ts": committing(service(2), "service2"), "deploy/user.ts": user(3) });
    expect(notes).to.include("start service2").and.not.include("open service2");
    notes.length = 0;
    await release(box, { "deploy/user.ts": committing(user(2), "user2") });
    expect(starts()).to.deep.equal(["start service2", "start user2", "open service2", "open user2"]);
  });

  it("is found when deploy/ is a link that is pointed elsewhere, and a link to nothing undeploys nothing", async () => {
    const home = temporaryFolder({
      "r1/service.ts": service(1),
      "r1/user.ts": user(1),
      "r2/service.ts": service(2),
      "r2/user.ts": user(2),
    });
    const point = (target) => {
      symlinkSync(target, join(home, "next"));
      renameSync(join(home, "next"), join(home, "deploy"));
    };
    point("r1");
    const box = await start({ home, watch: true });
    point("nowhere");
    await until(() => box.logged().includes("is a link to nothing"));
    expect([box.states(), await box.exec("bundle:diag")]).to.satisfy(
      ([bundles, diag]) => bundles.user === "Active" && diag.includes("link to nothing"),
    );
    point("r2");
    await until(() => notes.includes("start user2"));
    writeFiles(home, { "r2/more.ts": noting("more") });
    await until(() => notes.includes("start more"));
  });

  it("is rolled back whole, one change after another, and the files are not called deployed", async () => {
    const first = await running({ ...FIRST, "deploy/reader.ts": reader(1), "etc/shop.cfg": "# Words\nword = a\n" });
    rmSync(join(first.home, "deploy/other.ts"));
    await release(first, {
      "deploy/service.ts": service(2),
      "deploy/user.ts": user(2),
      "deploy/new.ts": noting("new"),
      "etc/shop.cfg": "word = b",
    });
    await first.exec("config:set shop word c");
    await first.stop();
    const box = await start({ home: first.home });
    expect(await box.exec("deploy:history")).to.match(
      /2 \| \d{4}-.* \| files of .* \| applied +\| update etc\/shop.cfg[^]*remove deploy\/other.ts[^]*3 \|.*\| test +\| applied/,
    );
    await box.exec("deploy:rollback");
    expect(notes.at(-1)).to.equal("reader1 b");
    notes.length = 0;
    expect(await box.exec("deploy:rollback")).to.include("Change 2 is rolled back");
    await box.container.deploy.sync();
    expect(starts()).to.have.members(["start service1", "start user1", "start other1", "reader1 a"]);
    expect(readFileSync(join(box.home, "etc/shop.cfg"), "utf8")).to.equal("# Words\nword = a\n");
    expect(states(box)).to.deep.equal({
      "new.ts": "rolled back",
      "reader.ts": "deployed",
      "service.ts": "rolled back",
      "user.ts": "rolled back",
    });
    expect(await box.exec(`deploy:put service.ts '${service(2)}'`)).to.include("rolled back");
    await box.exec("deploy:apply --force deploy/service.ts deploy/user.ts deploy/new.ts");
    allDeployed(box);
  });

  it("is not rolled back over a later edit, and brings back the features of a descriptor", async () => {
    const box = await running({ "lib/a.ts": noting("a"), "etc/shop.cfg": "word = a" });
    await release(box, {
      "deploy/f.xml": `<features><feature name="f"><bundle>file:lib/a.ts</bundle></feature></features>`,
      "etc/shop.cfg": "word = b",
    });
    writeFiles(box.home, { "etc/shop.cfg": "word = mine" });
    expect((await rejection(box.exec("deploy:rollback"))).code).to.equal("ROLLBACK_IMPOSSIBLE");
    expect(box.states()).to.deep.equal({ a: "Active" });
    writeFiles(box.home, { "etc/shop.cfg": "word = b" });
    await box.exec("deploy:rollback");
    expect([box.states(), states(box)]).to.deep.equal([{}, { "f.xml": "rolled back" }]);
    expect((await rejection(box.exec("deploy:rollback"))).message).to.include("no change to undo");
  });

  for (const line of ["deploy:rollback", "bundle:rollback service"]) {
    it(`stays held back when ${line} takes the broken bundle further back`, async () => {
      const box = await running();
      await release(box, { "deploy/service.ts": `${service(1)} // mended` });
      await release(box, { "deploy/service.ts": BROKEN, "deploy/user.ts": `${user(1)} // needs the new service` });
      await box.exec(line);
      expect(states(box)).to.include({ "service.ts": "failed", "user.ts": "waiting" });
      await release(box, { "deploy/service.ts": `${service(1)} // new` });
      allDeployed(box);
    });
  }

  it("says of a stopped and of an uninstalled file that it is not in force", async () => {
    const box = await running();
    await box.exec("bundle:stop other; bundle:uninstall service");
    expect(states(box)).to.deep.equal({ "other.ts": "stopped", "service.ts": "ignored", "user.ts": "waiting" });
  });

  it("is tried dry, which lists what would restart and changes nothing", async () => {
    const box = await running();
    const next = temporaryFolder({
      "service.ts": service(2),
      "other.ts": noting("other1"),
      "shop.cfg": "word = a",
      "bad.ts": BROKEN,
    });
    expect(await box.exec(`deploy:apply --dry-run ${next}/service.ts ${next}/other.ts ${next}/shop.cfg`)).to.equal(
      "update bundle service/0.0.0\nrestart bundle user/0.0.0",
    );
    expect((await rejection(box.exec(`deploy:apply --dry-run ${next}/bad.ts`))).message).to.include("deploy/bad.ts:1");
    expect([
      notes,
      readdirSync(join(box.home, "deploy")).length,
      box.container.config.list().some(({ pid }) => pid === "shop"),
    ]).to.deep.equal([[], 3, false]);
  });

  it("takes a replaced secret like an edit, in a configuration and in a bundle that reads it itself", async () => {
    const direct = `export const start = (ctx) => note("direct " + ctx.config.expand("\${secret:pin}"));`;
    const files = {
      "deploy/reader.ts": reader(1),
      "deploy/direct.ts": direct,
      "etc/shop.cfg": "word = ${secret:word}",
      "etc/secrets/word": "one\n",
      "etc/secrets/pin": "1",
    };
    const box = await running(files, { watch: true });
    writeFiles(box.home, { "etc/secrets/word": "two\n", "etc/secrets/pin": "2" });
    await until(() => notes.length === 2);
    await release(box, { "etc/secrets/word": "two\n", "etc/secrets/pin": "2" });
    expect(notes).to.have.members(["reader1 two", "direct 2"]);
  });

  const damages = {
    "cut short": (folder, file) => truncateSync(join(folder, file), 20),
    gone: (folder) => rmSync(folder, { recursive: true }),
    emptied: (folder) => {
      rmSync(folder, { recursive: true });
      mkdirSync(folder);
    },
  };
  for (const [kind, damage] of Object.entries(damages)) {
    it(`names a stored revision that is ${kind}, and rebuilds it`, async () => {
      const first = await running({ "deploy/a.ts": noting("a"), ...below("lib/b", app("b", "1.0.0", noting("b"))) });
      await first.exec("install -s lib/b");
      const stored = (name) => join(first.home, "data/revisions", first.bundle(name).revision);
      const folders = [stored("a"), stored("b")];
      await first.stop();
      damage(folders[0], "a.ts");
      damage(folders[1], "index.ts");
      rmSync(join(first.home, "data/cache"), { recursive: true });
      const box = await start({ home: first.home });
      expect([box.states(), box.bundle("b").id, folders.every(existsSync)]).to.deep.equal([
        { a: "Active", b: "Active" },
        2,
        true,
      ]);
      expect(box.logged()).to.match(
        /stored copy of deploy\/a.ts in data\/revisions\/file-\w+ is damaged[^]*rebuilt from lib\/b/,
      );
    });
  }

  it("refuses to roll back to a damaged revision", async () => {
    const box = await running();
    const { revision } = box.bundle("other");
    await box.deploy("other.ts", noting("other2"));
    truncateSync(join(box.home, "data/revisions", revision, "other.ts"), 5);
    for (const line of ["bundle:rollback other", "deploy:rollback"])
      expect((await rejection(box.exec(line))).code).to.equal("REVISION_DAMAGED");
    expect(notes).to.deep.equal(["stop other1", "start other2"]);
  });
});

describe("a slow drain", () => {
  const { start, notes } = useContainers();
  const slow = (label) =>
    noting(label, `ctx.onDrain(() => gate, () => "3 orders"); ctx.onResume(() => note("resume ${label}"));`);
  let open;
  beforeEach(() => {
    globalThis.gate = new Promise((resolve) => {
      open = resolve;
    });
  });
  async function draining(change) {
    const box = await start();
    await box.deploy("slow.ts", slow("v1"));
    await box.deploy("other.ts", noting("other1"));
    notes.length = 0;
    const ended = change(box);
    await until(() => box.bundle("slow").state === "Draining");
    return { box, ended };
  }

  const changes = {
    "the update of slow": (box) => box.deploy("slow.ts", noting("v2")),
    "the removal of slow": (box) => box.undeploy("slow.ts"),
    "a stop or restart": (box) => box.exec("bundle:stop slow"),
  };
  for (const [purpose, change] of Object.entries(changes)) {
    it(`shows that it is for ${purpose}, and lets unrelated changes pass`, async () => {
      const { box, ended } = await draining(change);
      await box.deploy("other.ts", noting("other2"));
      await box.exec("log:set DEBUG shop");
      expect(await box.exec("list")).to.match(new RegExp(`Draining.*slow.*for ${purpose}: it waits for 3 orders`));
      expect(notes).to.deep.equal(["stop other1", "start other2"]);
      open();
      await ended;
      expect(notes[2]).to.equal("stop v1");
      expect(await box.exec("log:get shop")).to.equal("DEBUG");
    });
  }

  it("ends at the newest content when the file is copied again meanwhile", async () => {
    const { box, ended } = await draining((box) => box.container.deploy.put("slow.ts", noting("v2")));
    const again = box.deploy("slow.ts", noting("v3"));
    await box.exec("log:set DEBUG shop");
    expect(box.container.deploy.files().at(-1).state).to.equal("waiting");
    open();
    await Promise.all([ended, again]);
    expect(notes.at(-1)).to.equal("start v3");
  });

  it("holds up no other change in a backup, and ends when the container stops", async () => {
    const { box, ended } = await draining((box) => box.container.quiesce(async () => notes.push("quiet")));
    await box.exec("log:set DEBUG shop");
    open();
    await ended;
    expect(notes).to.deep.equal(["quiet", "resume v1"]);
    globalThis.gate = new Promise((resolve) => {
      open = resolve;
    });
    const update = rejection(box.deploy("slow.ts", noting("v2")));
    await until(() => box.bundle("slow").state === "Draining");
    await box.exec("log:set INFO shop");
    const stopped = box.stop();
    open();
    await Promise.all([stopped, update]);
    expect(notes).to.include("stop v1").and.not.include("start v2");
  });
});
