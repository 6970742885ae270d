import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../support/index.ts";
import { app, below, library, noting, useContainers } from "./support.ts";

const descriptor = (...features) =>
  `<?xml version="1.0"?>\n<features name="repo" xmlns="http://karaf.apache.org/xmlns/features/v1.6.0">\n${features.join("\n")}\n</features>`;
const feature = (name, content = "", attributes = "") => `<feature name="${name}" ${attributes}>${content}</feature>`;
const bundles = (...locations) => locations.map((location) => `<bundle>${location}</bundle>`).join("");

describe("features", () => {
  const { start, notes } = useContainers();
  const scripts = Object.fromEntries(["a", "b", "c"].map((name) => [`${name}.ts`, noting(name)]));
  const withRepository = async (features, files = {}, options = {}) => {
    const folder = temporaryFolder({ "features.xml": descriptor(...features), ...scripts, ...files });
    const box = await start(options);
    await box.exec(`features:addUrl file:${folder}/features.xml`);
    return Object.assign(box, {
      folder,
      installed: () =>
        box.container.features
          .list()
          .filter(({ installed }) => installed)
          .map(({ name }) => name),
    });
  };

  it("installs nested and conditional features, shares bundles, and removes what nothing needs", async () => {
    const box = await withRepository([
      feature("base", bundles("a.ts")),
      feature(
        "top",
        `<feature>base</feature>${bundles("b.ts")}<conditional><condition>extra</condition>${bundles("c.ts")}</conditional>`,
      ),
      feature("extra", bundles("a.ts")),
    ]);
    await box.exec("features:install top");
    expect(notes).to.deep.equal(["start a", "start b"]);
    expect((await rejection(box.exec("features:uninstall base"))).message).to.include("needed by the feature top");
    await box.exec("features:install extra");
    expect(box.states()).to.have.keys("a", "b", "c");
    await box.exec("features:uninstall top");
    expect([box.installed(), box.states()]).to.deep.equal([["extra"], { a: "Active" }]);
  });

  it("writes configuration before the start, and keeps the user's unless told otherwise", async () => {
    const content = `<config name="fresh">
        word = hello
      </config><config name="kept">word = theirs</config><config name="more" append="true">word = theirs\nadded = 1</config>
      <config name="forced" override="true">word = theirs</config><configfile finalname="/etc/list.txt">list.txt</configfile>${bundles("reader.ts")}`;
    const etc = { "kept.cfg": "word = mine", "more.cfg": "# note\nword = mine\n", "forced.cfg": "word = mine" };
    const reader = `export const start = (ctx) => note(["fresh", "kept", "more", "forced"].map((pid) => ctx.config.get(pid)));`;
    const box = await withRepository([feature("f", content)], { "reader.ts": reader, "list.txt": "x" }, { etc });
    await box.exec("features:install f");
    expect(notes).to.deep.equal([
      [{ word: "hello" }, { word: "mine" }, { word: "mine", added: "1" }, { word: "theirs" }],
    ]);
    expect(readFileSync(join(box.home, "etc/list.txt"), "utf8")).to.equal("x");
  });

  it("changes nothing when one start of several fails", async () => {
    const box = await withRepository(
      [
        feature(
          "good",
          `<config name="fresh">a = 1</config><config name="old" override="true">a = 2</config>${bundles("a.ts")}`,
        ),
        feature("bad", bundles("bad.ts")),
      ],
      { "bad.ts": `export function start() { throw new Error("no luck"); }` },
      { etc: { "old.cfg": "a = 1" } },
    );
    expect((await rejection(box.exec("features:install good bad"))).message)
      .to.include("no luck")
      .and.include("feature bad");
    expect([box.installed(), box.states(), notes]).to.deep.equal([[], {}, ["start a", "stop a"]]);
    expect([
      existsSync(join(box.home, "etc/fresh.cfg")),
      readFileSync(join(box.home, "etc/old.cfg"), "utf8"),
    ]).to.deep.equal([false, "a = 1"]);
  });

  it("names the root cause first, then the chain", async () => {
    const box = await withRepository([feature("A", "<feature>B</feature>"), feature("B", bundles("user", "lib"))], {
      ...below("user", app("user", "1.0.0", noting("user"), { peerDependencies: { lib: "2.x" } })),
      ...below("lib", library("lib", "1.4.0")),
    });
    for (const dryRun of ["-t", ""]) {
      const lines = (await rejection(box.exec(`feature:install ${dryRun} A`))).message.split("\n");
      expect(lines[0]).to.include("lib 2.x is needed by user 1.0.0, but only 1.4.0");
      expect(lines.slice(1, 3).map((line) => line.trim())).to.deep.equal([
        "the bundle is part of the feature B/0.0.0",
        "the feature B is needed by the feature A/0.0.0",
      ]);
    }
    expect(box.states()).to.deep.equal({});
  });

  it("restarts nothing for a new optional import, and a dry run lists what the real one does", async () => {
    const box = await withRepository(
      [feature("empty"), feature("extra", bundles("extra"))],
      below("extra", library("extra", "1.0.0")),
    );
    for (let index = 0; index < 9; index++) await box.deploy(`b${index}.ts`, noting(index));
    await box.deploy(
      "user",
      app("user", "1.0.0", noting("user"), { peerDependenciesMeta: { extra: { optional: true } } }),
    );
    notes.length = 0;
    await box.exec("features:install empty");
    const planned = await box.container.features.install(["extra"], { dryRun: true });
    expect(box.bundle("extra")).to.equal(undefined);
    expect(await box.container.features.install(["extra"])).to.deep.equal(planned);
    expect(planned.map(({ action, subject }) => `${action} ${subject}`)).to.deep.equal([
      "install extra/0.0.0",
      "install extra/1.0.0",
      "refresh-available user/1.0.0",
    ]);
    expect(notes).to.deep.equal([]);
  });

  it("lets versions coexist, and upgrades a bundle under its id", async () => {
    const versions = ["1.0.0", "2.0.0"];
    const files = Object.assign(
      {},
      ...versions.map((version) => below(version, app("shop", version, noting(version)))),
    );
    const box = await withRepository(
      versions.map((version) => feature("shop", bundles(version), `version="${version}"`)),
      files,
    );
    await box.exec("features:install shop/1");
    const { id } = box.bundle("shop");
    await box.exec("feature:install -u shop");
    expect(box.bundle("shop")).to.include({ id, version: "2.0.0" });
    await box.exec("features:install shop/1.0.0");
    expect(notes).to.deep.equal(["start 1.0.0", "stop 1.0.0", "start 2.0.0", "start 1.0.0"]);
    expect((await rejection(box.exec("features:uninstall shop"))).message).to.include("More than one version");
  });

  it("finishes an install that restarts the bundle whose command asked for it", async () => {
    const box = await withRepository(
      [
        feature("lib", bundles("lib1"), `version="1"`),
        feature("lib", bundles("lib2"), `version="2"`),
        feature("a", bundles("a.ts")),
        feature("b", bundles("b.ts")),
      ],
      { ...below("lib1", library("lib", "1.0.0")), ...below("lib2", library("lib", "2.0.0")) },
    );
    await box.exec("features:install lib/1");
    await box.deploy(
      "installer.ts",
      `import lib from "lib"; import { Command, command } from "caravanserai";
      export function start(ctx) { note(lib.version); ctx.services.register(Command, command({ name: "my:install", summary: "",
        run: async () => (await ctx.container.features.install(["lib/2", "a", "b"], { upgrade: true }), "done") })); }`,
    );
    expect(await box.exec("my:install")).to.equal("done");
    expect(notes).to.deep.equal(["1.0.0", "2.0.0", "start a", "start b"]);
  });

  it("installs a descriptor in deploy/, and removes the rest of it with its file", async () => {
    const folder = temporaryFolder(scripts);
    const home = temporaryFolder();
    const box = await start({ home });
    await box.deploy("other.ts", noting("other"));
    const features = ["a", "b", "c"].map((name) => ({
      name,
      version: "1.0.0",
      bundle: [{ location: `file:${folder}/${name}.ts`, startLevel: 70 }],
    }));
    await box.deploy(
      "all.json",
      JSON.stringify({ name: "all", feature: [...features, { name: "by-hand", install: "manual" }] }),
    );
    expect(box.bundle("a").level).to.equal(70);
    await box.exec("features:uninstall b");
    await box.stop();
    const again = await start({ home });
    expect(again.states()).to.have.keys("other", "a", "c");
    notes.length = 0;
    await again.undeploy("all.json");
    expect([notes, again.container.features.repositories().some(({ name }) => name === "all")]).to.deep.equal([
      ["stop c", "stop a"],
      false,
    ]);
  });

  it("gives the line of a mistake in a descriptor, and keeps what ran", async () => {
    const box = await start();
    const folder = temporaryFolder(scripts);
    await box.deploy("f.xml", descriptor(feature("f", bundles(`${folder}/a.ts`))));
    const mistakes = {
      "<bundel>x</bundel>": 'Did you mean "bundle"',
      '<bundle stat="true">x</bundle>': 'Did you mean "start"',
      "<bundle>mvn:a/b/1</bundle>": "npm:",
      "<bundle>absent.ts</bundle>": "no file",
      "<feature>absent</feature>": "no feature absent",
      "<bundle>a&b</bundle>": "&amp;",
      "<bundle>x</feature>": "<bundle>",
    };
    for (const [content, expected] of Object.entries(mistakes)) {
      const error = await rejection(box.deploy("f.xml", descriptor(feature("f", `\n${content}`))));
      expect([error.at?.file, error.at?.line], content).to.deep.equal(["deploy/f.xml", 4]);
      expect(error.message).to.include(expected);
    }
    expect(notes).to.deep.equal(["start a"]);
  });

  it("installs a shipped feature for the file that needs it, and removes it with the last one", async () => {
    const box = await start();
    const installed = () =>
      box.container.features
        .list()
        .filter((info) => info.installed)
        .map(({ name }) => name);
    await box.deploy("r.xml", `<routes><route><from uri="direct:in"/><to uri="activemq:queue:out"/></route></routes>`);
    expect(installed())
      .to.include.members(["camel-xml", "camel-jms", "activemq-broker"])
      .and.not.include("broker-openwire");
    await box.undeploy("r.xml");
    expect([installed(), box.states()]).to.deep.equal([[], {}]);
  });

  it("follows etc/features.cfg, and one bad entry keeps no other from running", async () => {
    const home = temporaryFolder({
      "repo/f.xml": descriptor(feature("a", bundles("a.ts")), feature("b", bundles("b.ts"))),
      ...below("repo", scripts),
      "etc/features.cfg": "featuresRepositories = file:${karaf.base}/repo/f.xml\nfeaturesBoot = absent, \\\n  a",
    });
    const box = await start({ home, features: undefined });
    expect(box.logged()).to.include("no feature absent");
    await box.exec("config:property-set -p features featuresBoot b");
    await until(() => notes.length === 3);
    expect(notes).to.deep.equal(["start a", "stop a", "start b"]);
  });
});
