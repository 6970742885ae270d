import fs, { mkdirSync, readFileSync, renameSync, watch } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { until } from "../../../support/index.ts";

const numbered = (count) => Array.from({ length: count }, (_, index) => String(index).padStart(3, "0"));
const named = (name) => `<simple>\${file:name} == '${name}'</simple>`;

describe("a backlog of small files", () => {
  const flows = useFlows();
  const { fsync } = fs;
  const watchers = [];
  afterEach(() => {
    fs.fsync = fsync;
    syncBuiltinESMExports();
    for (const watcher of watchers.splice(0)) watcher.close();
  });

  /** They all come at once, and each holds its name. */
  function arrive(folder, names) {
    flows.write(Object.fromEntries(names.map((name) => [`staged/${name}`, name])));
    renameSync(flows.path("staged"), flows.path(folder));
  }

  function eventsIn(folder) {
    const events = [];
    mkdirSync(flows.path(folder), { recursive: true });
    watchers.push(watch(flows.path(folder), (kind, name) => events.push({ kind, name })));
    return events;
  }

  /** `flush` stands in for each flush of a file that a route writes, and gets its text. */
  function interceptFlushes(flush) {
    fs.fsync = (descriptor, done) => {
      const link = `/proc/self/fd/${descriptor}`;
      if (!/\/out-\w+\/\..*\.tmp$/.test(fs.readlinkSync(link))) return fsync(descriptor, done);
      flush(readFileSync(link, "utf8"), done);
    };
    syncBuiltinESMExports();
  }

  const visible = (events) => [...new Set(events.map(({ name }) => name))].filter((name) => !name.startsWith("."));

  before(function () {
    if (process.platform !== "linux") this.skip();
  });

  it("is flushed several at a time, and each file gets its name in order and after its own flush", async () => {
    const names = numbered(60);
    const events = eventsIn("out-order");
    const early = [];
    let atOnce = 0;
    let most = 0;
    interceptFlushes((name, done) => {
      most = Math.max(most, ++atOnce);
      const finish = () => {
        atOnce--;
        if (flows.exists(`out-order/${name}`)) early.push(name);
        done(null);
      };
      setTimeout(finish, Number(name) % 5 === 0 ? 30 : 1);
    });
    arrive("order", names);
    await flows.deploy(route(`file:order?${QUICK}`, to("file:out-order")));
    await until(() => flows.list("order/.camel").length === names.length && visible(events).length === names.length);
    expect(visible(events)).to.deep.equal(names);
    expect(early).to.deep.equal([]);
    expect(most).to.be.above(1);
  });

  it("runs any other step, function or handler only when the files before it are there", async () => {
    const seen = [];
    globalThis.lookAtFolder = (name) =>
      seen.push([name, flows.list("out-turn").filter((one) => one[0] !== ".").length]);
    interceptFlushes((_name, done) => setTimeout(() => done(null), 5));
    arrive("turn", numbered(60));
    await flows.box.deploy(
      "turn.ts",
      `import { deadLetterChannel, from, simple } from "caravanserai/routes";
      const look = (x) => globalThis.lookAtFolder(x.headers.get("CamelFileName"));
      export const routes = [
        from("file:turn?${QUICK}").errorHandler(deadLetterChannel("direct:look"))
          .filter(simple("\${file:name} == '015'")).to("direct:look").end()
          .filter(simple("\${file:name} == '030'")).setHeader("looked", look).end()
          .filter(simple("\${file:name} == '045'")).validate(simple("\${file:size} == 0")).end()
          .to("file:out-turn"),
        from("direct:look").process(look),
      ];`,
    );
    await until(() => flows.list("turn/.camel").length === 60);
    delete globalThis.lookAtFolder;
    expect(seen).to.deep.equal([
      ["015", 15],
      ["030", 30],
      ["045", 45],
    ]);
  });

  for (const [language, read] of Object.entries({ simple: "${variable.global:rate}", variable: "global:rate" }))
    it(`gives <${language}> the shared variable that the file before has set`, async () => {
      interceptFlushes((_name, done) => setTimeout(() => done(null), 5));
      arrive(language, numbered(40));
      const setRate = '<setVariable name="global:rate"><constant>new</constant></setVariable>';
      const readRate = `<setHeader name="rate"><${language}>${read}</${language}></setHeader>`;
      const write = "<setBody><simple>rate ${header.rate}</simple></setBody>" + to(`file:out-${language}`);
      await flows.deploy(
        route(`file:${language}?${QUICK}`, `<filter>${named("030")}${setRate}</filter>${readRate}${write}`),
      );
      await until(() => flows.list(`${language}/.camel`).length === 40);
      const rates = numbered(40).map((name) => flows.read(`out-${language}/${name}`));
      expect(rates).to.deep.equal([...Array(30).fill("rate "), ...Array(10).fill("rate new")]);
    });

  it("gives each file a name of its own, where that is the millisecond and a flush takes longer", async () => {
    interceptFlushes((_name, done) => setTimeout(() => done(null), 3));
    arrive("stamped", numbered(100));
    await flows.deploy(route(`file:stamped?${QUICK}`, to("file:out-stamped?fileName=${date:now:yyyyMMddHHmmssSSS}")));
    await until(() => flows.list("stamped/.camel").length === 100);
    expect(flows.list("out-stamped").map((name) => flows.read(`out-stamped/${name}`))).to.deep.equal(numbered(100));
  });

  it("does the same where a script reads the clock", async () => {
    interceptFlushes((_name, done) => setTimeout(() => done(null), 12));
    arrive("scripted", numbered(30));
    const name = `<setHeader name="CamelFileName"><js>String(Math.floor(Date.now() / 10))</js></setHeader>`;
    await flows.deploy(route(`file:scripted?${QUICK}`, name + to("file:out-scripted")));
    await until(() => flows.list("scripted/.camel").length === 30);
    expect(flows.list("out-scripted").map((name) => flows.read(`out-scripted/${name}`))).to.deep.equal(numbered(30));
  });

  it("lets no file overtake one that has met a full disk", async () => {
    const names = numbered(40);
    const events = eventsIn("out-full");
    let refusals = 0;
    interceptFlushes((name, done) => {
      const refuses = name === "020" && refusals++ === 0;
      const error = refuses ? Object.assign(new Error("No space"), { code: "ENOSPC" }) : null;
      setTimeout(() => done(error), refuses || name === "022" ? 30 * (name - 19) : 1);
    });
    arrive("full", names);
    await flows.deploy(route(`file:full?${QUICK}`, to("file:out-full")));
    await until(() => flows.list("full/.camel").length === names.length && visible(events).length === names.length);
    expect(refusals).to.equal(2);
    expect(visible(events)).to.deep.equal(names);
    expect(flows.list("out-full")).to.deep.equal(names);
  });

  it("leaves the last file's content under a name that all are written to, and archives each under one name", async () => {
    arrive("same", numbered(50));
    const write = to("file:out-same?fileName=latest");
    await flows.deploy(route(`file:same?${QUICK}&move=../done/\${date:now:yyyy}`, write + write));
    await until(() => flows.list("same").length === 0);
    expect(flows.read("out-same/latest")).to.equal("049");
    const archived = flows.list("done").map((name) => flows.read(`done/${name}`));
    expect(archived.toSorted()).to.deep.equal(numbered(50));
  });

  it("takes one file of each idempotent key, although the key is noted after the flush", async () => {
    arrive(
      "keys",
      numbered(20)
        .flatMap((stem) => [`${stem}.a`, `${stem}.b`])
        .concat("end"),
    );
    const steps = to("file:out-keys") + `<filter>${named("end")}${to("mock:end")}</filter>`;
    await flows.deploy(route(`file:keys?${QUICK}&noop=true&idempotentKey=\${file:name.noext}`, steps));
    await flows.received("end", 1);
    expect(flows.list("out-keys")).to.deep.equal([...numbered(20).map((stem) => `${stem}.a`), "end"]);
  });

  it("never shows a marker without its owner, which a kill would leave to hold the file", async () => {
    const events = eventsIn("marked");
    await flows.deploy(route(`file:marked?${QUICK}&delete=true`, to("mock:marked")));
    flows.write({ "marked/a": "1", "marked/b": "2" });
    await flows.received("marked", 2);
    const ofMarkers = () => events.filter(({ name }) => /^\w\.camelLock$/.test(name));
    await until(() => flows.list("marked").length === 0 && ofMarkers().some(({ name }) => name[0] === "b"));
    // A marker that is written after it has its name shows as a change.
    expect(ofMarkers().filter(({ kind }) => kind === "change")).to.deep.equal([]);
  });
});
