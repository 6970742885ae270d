import { expect } from "chai";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { noting, useContainers } from "./support.ts";

const service = (v) => noting(`service${v}`, `ctx.services.register("Prices", { quote${v}: () => ${v} });`);
const user = (v) => `export const needs = { prices: "Prices" }; ${noting(`user${v}`, `services.prices.quote${v}();`)}`;
const reader = (v) => `export const start = (ctx) => note("reader${v} " + ctx.config.get("shop").word);`;
const BROKEN = "export function start( {";

describe("a release with descriptors, new files and refused edits", () => {
  const { start, notes } = useContainers();
  const starts = () => notes.filter((note) => !note.startsWith("stop"));
  const states = (box) => Object.fromEntries(box.container.deploy.files().map(({ name, state }) => [name, state]));
  async function running(files) {
    const box = await start({ home: temporaryFolder(files) });
    notes.length = 0;
    return box;
  }
  function release(box, files) {
    writeFiles(box.home, files);
    return box.container.deploy.sync();
  }
  async function restart(box) {
    await box.stop();
    notes.length = 0;
    return start({ home: box.home });
  }
  const descriptor = (name, v, inner) =>
    `<features><feature name="${name}" version="${v}.0.0">${inner}</feature></features>`;
  const feature = (v, source = service(v)) => ({
    [`lib/${v}/service.ts`]: source,
    "deploy/f.xml": descriptor("prices", v, `<bundle>file:lib/${v}/service.ts</bundle>`),
  });
  const version = (v, source) => ({ ...feature(v, source), "deploy/user.ts": user(v) });

  it("swaps a feature and its user in one restart each, after a dry run, and rolls both back", async () => {
    const box = await running(version(1));
    writeFiles(box.home, { "lib/2/service.ts": service(2) });
    const { steps, problems } = await box.container.deploy.preview([temporaryFolder(version(2))]);
    expect(problems).to.deep.equal([]);
    expect(steps.map(({ subject }) => subject)).to.include.members(["prices/2.0.0", "service/0.0.0", "user/0.0.0"]);
    await release(box, version(2));
    expect(starts()).to.deep.equal(["start service2", "start user2"]);
    await box.exec("deploy:rollback");
    expect(starts().slice(2)).to.deep.equal(["start service1", "start user1"]);
  });

  for (const order of [
    [feature(2), { "deploy/user.ts": user(2) }],
    [{ "deploy/user.ts": user(2) }, feature(2)],
  ]) {
    it(`ends the same when ${Object.keys(order[1]).at(-1)} comes long after`, async () => {
      const box = await running(version(1));
      for (const files of order) await release(box, files);
      expect(states(box)).to.deep.equal({ "f.xml": "deployed", "user.ts": "deployed" });
    });
  }

  const faults = {
    "a bundle that does not compile": [version(2, BROKEN), "failed", "waiting"],
    "a bundle that is missing": [{ ...version(2), "deploy/f.xml": feature(9)["deploy/f.xml"] }, "failed", "waiting"],
    "a broken user": [{ ...version(2), "deploy/user.ts": BROKEN }, "waiting", "failed"],
  };
  for (const [fault, [files, ofDescriptor, ofUser]] of Object.entries(faults)) {
    it(`keeps the old feature and its old user over ${fault}, through a restart too`, async () => {
      const first = await running(version(1));
      await release(first, { ...files, "deploy/other.ts": noting("other") });
      const expected = { "f.xml": ofDescriptor, "other.ts": "deployed", "user.ts": ofUser };
      expect([starts(), states(first)]).to.deep.equal([["start other"], expected]);
      const box = await restart(first);
      expect(starts()).to.have.members(["start other", "start service1", "start user1"]);
      expect(states(box)).to.deep.equal(expected);
      await release(box, version(3));
      expect(starts().slice(3)).to.deep.equal(["start service3", "start user3"]);
    });
  }

  it("upgrades two descriptors of which one needs the other", async () => {
    const both = (v) => ({
      ...feature(v),
      [`lib/${v}/user.ts`]: user(v),
      "deploy/a.xml": descriptor(
        "shop",
        v,
        `<feature version="${v}.0.0">prices</feature><bundle>file:lib/${v}/user.ts</bundle>`,
      ),
    });
    const box = await running(both(1));
    await release(box, both(2));
    expect([starts(), states(box)]).to.deep.equal([
      ["start service2", "start user2"],
      { "a.xml": "deployed", "f.xml": "deployed" },
    ]);
  });

  it("keeps a new file held back through restarts, and lets it in with the mended one", async () => {
    const first = await running({ "deploy/service.ts": service(1) });
    await release(first, { "deploy/service.ts": BROKEN, "deploy/user.ts": user(2) });
    const box = await restart(await restart(first));
    expect([starts(), states(box)]).to.deep.equal([
      ["start service1"],
      { "service.ts": "failed", "user.ts": "waiting" },
    ]);
    await release(box, { "deploy/service.ts": service(2) });
    expect(states(box)).to.deep.equal({ "service.ts": "deployed", "user.ts": "deployed" });
  });

  it("holds back a route that sends to a direct: name of a broken new file, through a restart too", async () => {
    const route = (from, steps) => `<route><from uri="direct:${from}"/>${steps}</route>`;
    const answer = (text) => `<setBody><constant>${text}</constant></setBody>`;
    const first = await running({ "deploy/front.xml": route("front", answer("old")) });
    await release(first, {
      "deploy/front.xml": route("front", `<to uri="direct:back"/>`),
      "deploy/back.xml": route("back", "<tpyo/>"),
    });
    expect(states(first)).to.deep.equal({ "back.xml": "failed", "front.xml": "waiting" });
    const box = await restart(first);
    expect(await box.exec("camel:send direct:front x")).to.include("old");
    await release(box, { "deploy/back.xml": route("back", answer("new")) });
    expect(await box.exec("camel:send direct:front x")).to.include("new");
  });

  it("keeps the values in force over a refused edit through a restart, and takes it once the cause has gone", async () => {
    const first = await running({ "deploy/reader.ts": reader(1), "etc/shop.cfg": "word = a" });
    await release(first, { "deploy/reader.ts": reader(2), "etc/shop.cfg": "word = ${env:SERAI_TEST_LATE_WORD}" });
    const second = await restart(first);
    expect(notes).to.deep.equal(["reader1 a"]);
    expect(await second.exec("config:list shop")).to.include("Not in force");
    process.env.SERAI_TEST_LATE_WORD = "b";
    try {
      const third = await restart(second);
      await until(() => notes.includes("reader2 b"));
      expect(await third.exec("bundle:diag")).to.equal("");
    } finally {
      delete process.env.SERAI_TEST_LATE_WORD;
    }
  });

  it("reads a refused .cfg that was mended while the container was down", async () => {
    const first = await running({ "deploy/reader.ts": reader(1), "etc/shop.cfg": "word = a" });
    await release(first, { "etc/shop.cfg": "word = ${nothing}" });
    await first.stop();
    writeFiles(first.home, { "etc/shop.cfg": "word = b" });
    await start({ home: first.home });
    expect(notes).to.deep.equal(["reader1 b"]);
  });
});
