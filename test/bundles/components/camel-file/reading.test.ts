import { spawn } from "node:child_process";
import { once } from "node:events";
import fs, { appendFileSync, mkdirSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { QUICK, route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection, seraiProgram, temporaryFolder, until, writeFiles } from "../../../support/index.ts";

const AS_TEXT = '<convertBodyTo type="String"/>';
const FAIL_IF_BAD = `<filter><simple>\${body} == 'bad'</simple>${to("mock:tried")}<throwException exceptionType="java.lang.IllegalStateException" message="No such customer"/></filter>`;

describe("reading files", () => {
  const flows = useFlows();
  const read = (options, steps = "") =>
    flows.deploy(route(`file:in?${QUICK}&${options}`.replace(/&$/, ""), AS_TEXT + steps + to("mock:out")));
  const names = () => flows.box.mock("out").received.map(({ headers }) => headers.CamelFileName);
  afterEach(async () => {
    await flows.box.exec("parked:discard --all");
    rmSync(flows.path("in"), { recursive: true, force: true });
  });

  it("sets Camel's headers, skips hidden files, and keeps every finished file", async () => {
    flows.write({ "in/a.txt": "first", "in/.hidden": "x", "in/sub/b.txt": "x" });
    await read("");
    const [{ body, headers }] = await flows.received("out", 1);
    expect(body).to.equal("first");
    expect(headers).to.include({
      CamelFileName: "a.txt",
      CamelFileLength: 5,
      CamelFileAbsolutePath: flows.path("in/a.txt"),
      CamelFileParent: flows.path("in"),
    });
    await until(() => flows.exists("in/.camel/a.txt"));
    flows.write({ "in/a.txt": "second" });
    await until(() => flows.list("in/.camel").length === 2 && flows.list("in").length === 3);
    expect(flows.list("in/.camel").map((name) => flows.read(`in/.camel/${name}`))).to.deep.equal(["second", "first"]);
    expect(flows.list("in")).to.deep.equal([".camel", ".hidden", "sub"]);
  });

  it("matches a glob in any letter case", async () => {
    flows.write({ "in/PRICES.CSV": "a", "in/notes.txt": "b", "in/z.csv": "c" });
    await read("antInclude=*.csv");
    await until(() => names().includes("z.csv"));
    expect(names()).to.deep.equal(["PRICES.CSV", "z.csv"]);
  });

  it("reads the charset that it is told", async () => {
    flows.write({ "in/a.txt": Buffer.from([0x35, 0x80]) });
    await read("charset=windows-1252");
    expect((await flows.received("out", 1))[0].body).to.equal("5€");
  });

  it("reads UTF-16 in either byte order", async () => {
    const little = Buffer.from("\uFEFFé", "utf16le");
    flows.write({ "in/a.txt": little, "in/b.txt": Buffer.from(little).swap16() });
    await read("charset=UTF-16");
    await flows.received("out", 2);
    expect(flows.bodies("out")).to.deep.equal(["é", "é"]);
  });

  it("takes any name as text, the longest too", async () => {
    const odd = ["${env.HOME} 100%.txt", "é".repeat(127)];
    await read("move=done/${file:name}");
    for (const count of [2, 4]) {
      flows.write(Object.fromEntries(odd.map((name) => [`in/${name}`, "x"])));
      await until(() => flows.list("in/done").length === count);
    }
    expect(names().sort()).to.deep.equal([...odd, ...odd].sort());
  });

  it("parks a file whose content would move it out of the folder", async () => {
    flows.write({ "in/a.txt": "../../escaped" });
    await read("move=done/${body}");
    await until(async () => (await flows.box.exec("file:parked")).includes("FILE_NAME_REFUSED"));
    expect(flows.exists("escaped")).to.equal(false);
  });

  it("keeps a file readable for work that goes on after its route", async () => {
    flows.write({ "in/a.txt": "a", "in/b.txt": "b" });
    const gather = `<aggregate completionSize="2" aggregationStrategy="#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy">
      <correlationExpression><constant>all</constant></correlationExpression>${AS_TEXT}${to("mock:both")}</aggregate>`;
    await flows.deploy(
      route(`file:in?${QUICK}&delete=true`, to("seda:later") + gather),
      route("seda:later", `<delay><constant>100</constant></delay>${AS_TEXT}${to("mock:out")}`),
    );
    await flows.received("out", 2);
    await until(() => flows.list("in").length === 0);
    expect([flows.bodies("out"), flows.bodies("both")]).to.deep.equal([["a", "b"], ["[a, b]"]]);
  });

  it("reads a slow copy with an old time once, when it is whole", async () => {
    await read("readLockCheckInterval=600");
    mkdirSync(flows.path("in"), { recursive: true });
    for (let piece = 0; piece < 30; piece++) {
      appendFileSync(flows.path("in/slow.txt"), "x");
      utimesSync(flows.path("in/slow.txt"), 1e9, 1e9);
      await sleep(25);
    }
    await until(() => flows.exists("in/.camel/slow.txt"));
    expect(flows.bodies("out")).to.deep.equal(["x".repeat(30)]);
  });

  it("deletes nothing that was added while the file was read", async () => {
    flows.write({ "in/a.txt": "start" });
    await read("delete=true", `<filter><simple>\${body} == 'start'</simple>${to("file:in?fileExist=Append")}</filter>`);
    await until(() => flows.list("in").length === 0);
    expect(flows.bodies("out")).to.deep.equal(["start", "startstart"]);
  });

  it("filters, recurses and sorts", async () => {
    flows.write({
      "in/b.CSV": "22",
      "in/a.csv": "1",
      "in/x/c.csv": "333",
      "in/x/y/deep.csv": "1",
      "in/skip/d.csv": "1",
      "in/e.txt": "1",
      "in/empty.csv": "",
    });
    await read(
      "recursive=true&maxDepth=2&include=.*\\.csv&antExclude=skip/**&filterFile=${file:size} > 0&sortBy=reverse:file:length&move=done&initialDelay=200",
    );
    await until(() => flows.exists("in/done/a.csv"));
    expect(names()).to.deep.equal(["x/c.csv", "b.CSV", "a.csv"]);
    expect(flows.exists("in/x/done/c.csv")).to.equal(true);
  });

  it("with noop, leaves files and takes each once, past Camel's thousand", async () => {
    flows.write(Object.fromEntries(Array.from({ length: 1100 }, (_, index) => [`in/${index}.txt`, "x"])));
    await read("noop=true");
    await flows.received("out", 1100);
    flows.write({ "in/last.txt": "x" });
    await until(() => names().includes("last.txt"));
    expect(names()).to.have.length(1101);
    expect(flows.list("in")).to.have.length(1101);
  });

  it("with noop, reads only what is new or changed after a redeploy or a restart, and keeps what it parked", async () => {
    const home = temporaryFolder();
    const xml = (steps) =>
      routesXml(route(`file:in?${QUICK}&noop=true&maxAttempts=1`, AS_TEXT + steps + to("mock:out")));
    writeFiles(home, { "in/a.txt": "a", "in/b.txt": "bad", "in/c.txt": "c" });
    let box = await startContainer({ home });
    const read = () => box.mock("out").received.map(({ body }) => body);
    try {
      await box.deploy("flow.xml", xml(FAIL_IF_BAD));
      await until(() => read().includes("c"));
      await box.deploy("flow.xml", xml(""));
      writeFiles(home, { "in/d.txt": "d" });
      await until(() => read().includes("d"));
      expect(read()).to.deep.equal(["a", "c", "d"]);
      await box.stop();
      writeFiles(home, { "in/c.txt": "changed", "in/e.txt": "e" });
      box = await startContainer({ home });
      await until(() => read().includes("e"));
      expect(await box.exec("file:replay --all")).to.equal("Replaying b.txt");
      await until(() => read().includes("bad"));
      expect(read()).to.deep.equal(["changed", "e", "bad"]);
    } finally {
      await box.stop();
    }
  });

  it("with noop, gives a lookup table to each revision that polls for it or names a memory repository", async () => {
    flows.write({ "in/rates.txt": "1.08" });
    for (const revision of [1, 2]) {
      await flows.deploy(
        route(
          `file:in?${QUICK}&noop=true&idempotentRepository=#class:MemoryIdempotentRepository`,
          to(`mock:read${revision}`),
        ),
        route("direct:rates", "<pollEnrich><constant>file:in?noop=true&amp;readLock=none</constant></pollEnrich>"),
      );
      expect((await flows.box.request("direct:rates")).body).to.equal("1.08");
      await flows.received(`read${revision}`, 1);
    }
  });

  it("waits for a done file, and moves by a template", async () => {
    flows.write({ "in/a.csv": "a", "in/b.csv": "b", "in/b.ready": "" });
    await read("doneFileName=${file:name.noext}.ready&preMove=.busy&move=../archive/${file:name.noext}.old");
    await until(() => flows.exists("archive/b.old") && flows.list("in").join() === ".busy,a.csv");
    expect(names()).to.deep.equal(["b.csv"]);
  });

  it("follows no link out of its folder, and says so", async () => {
    flows.write({ "private.txt": "secret", "in/z.txt": "z" });
    symlinkSync(flows.path("private.txt"), flows.path("in/link.txt"));
    await read("");
    await flows.received("out", 1);
    expect(flows.bodies("out")).to.deep.equal(["z"]);
    expect(await flows.box.exec("bundle:diag flow.xml")).to.contain(
      "link.txt is left alone: it is a link that leads out of the folder",
    );
  });

  for (const options of ["", "noop=true", "preMove=.busy"]) {
    it(`parks a failing file, blocks no other, and replays it (${options})`, async () => {
      flows.write({ "in/a.txt": "bad", "in/b.txt": "good" });
      await read(`maxAttempts=3&retryDelay=20&${options}`, FAIL_IF_BAD);
      await until(async () => (await flows.box.exec("file:parked")).includes("a.txt"));
      expect(await flows.box.exec("file:parked"))
        .to.contain("No such customer")
        .and.contain("3 tries");
      await until(async () => (await flows.box.exec("bundle:diag flow.xml")).includes("1 file is parked"));
      expect(flows.bodies("tried")).to.have.length(3);
      expect(names()).to.deep.equal(["b.txt"]);
      expect((await rejection(flows.box.exec("file:replay c.txt"))).code).to.equal("FILE_NOT_PARKED");
      expect(await flows.box.exec("file:replay a.txt")).to.equal("Replaying a.txt");
      await flows.received("tried", 6);
    });
  }

  it("keeps a parked file across a redeploy, for the mended route", async () => {
    flows.write({ "in/a.txt": "bad" });
    await read("maxAttempts=1", FAIL_IF_BAD);
    await until(() => flows.list("in/.parked").length === 2);
    await read("");
    await flows.box.exec("file:replay --all");
    await until(() => flows.exists("in/.camel/a.txt"));
    expect(flows.list("in/.parked")).to.deep.equal([]);
  });

  it("moves a failed file at once with moveFailed", async () => {
    flows.write({ "in/a.txt": "bad" });
    await read("moveFailed=.error", FAIL_IF_BAD);
    await until(() => flows.exists("in/.error/a.txt"));
    expect(flows.bodies("tried")).to.have.length(1);
  });

  it("reads a file once though it cannot be put away, and puts it away when it can", async () => {
    flows.write({ "in/a.txt": "a", "in/.camel": "a file is in the way" });
    await read("");
    await until(async () => (await flows.box.exec("bundle:diag")).includes("cannot be put away"));
    rmSync(flows.path("in/.camel"));
    await until(() => flows.exists("in/.camel/a.txt"));
    expect(names()).to.deep.equal(["a.txt"]);
  });

  it("shares a folder with another container, and no file is read twice or unclaimed", async () => {
    const other = await startContainer({ features: ["camel-core"] });
    try {
      await other.deploy(
        "flow.xml",
        routesXml(route(`file:${flows.path("in")}?${QUICK}&delete=true`, AS_TEXT + to("mock:out"))),
      );
      await read("delete=true");
      // A folder in its marker's place makes claiming that file fail.
      flows.write({
        "in/blocked.camelLock/x": "",
        "in/blocked": "blocked",
        ...Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`in/${index}`, `${index}`])),
      });
      await until(() => flows.list("in").length === 2);
      const all = [...flows.bodies("out"), ...other.mock("out").received.map(({ body }) => body)];
      expect(all.map(Number).sort((a, b) => a - b)).to.deep.equal(Array.from({ length: 200 }, (_, index) => index));
    } finally {
      await other.stop();
    }
  });

  it("takes over a file whose process was killed while reading it", async () => {
    flows.write({ "in/a.txt": "survives" });
    const stuck = routesXml(
      route(`file:${flows.path("in")}?${QUICK}&preMove=.busy`, "<delay><constant>600000</constant></delay>"),
    );
    const home = temporaryFolder({ "deploy/stuck.xml": stuck, "etc/features.cfg": "featuresBoot = camel-core\n" });
    const child = spawn(process.execPath, [seraiProgram, "server", "--home", home], { stdio: "ignore" });
    try {
      await until(() => flows.exists("in/.busy/a.txt"));
      await read("preMove=.busy");
    } finally {
      child.kill("SIGKILL");
      await once(child, "exit");
    }
    await until(() => flows.exists("in/.camel/a.txt"));
    expect(flows.bodies("out")).to.deep.equal(["survives"]);
  });

  it("takes a file at once when the disk, on which its marker did not fit, has room again", async () => {
    const { writeFile, writeFileSync } = fs;
    const full = Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
    const refusingMarkers =
      (write) =>
      (file, content, ...rest) => {
        if (String(content).includes('"claim"')) throw full;
        return write(file, content, ...rest);
      };
    Object.assign(fs, { writeFile: refusingMarkers(writeFile), writeFileSync: refusingMarkers(writeFileSync) });
    try {
      flows.write({ "in/a.txt": "waited" });
      await read("readLockOrphanAge=1h");
      await until(async () => (await flows.box.exec("bundle:diag")).includes("once the disk has room"), "the reason");
    } finally {
      Object.assign(fs, { writeFile, writeFileSync });
    }
    expect((await flows.received("out", 1))[0].body).to.equal("waited");
  });

  it("loses and repeats no file across redeploys", async () => {
    flows.write(Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`in/${index}`, `${index}`])));
    for (let revision = 0; revision < 5; revision++) {
      await read(`delete=true&retryDelay=${revision}`, to("file:seen?fileName=all&fileExist=Append&appendChars=,"));
      await until(() => flows.list("in").length <= 140 - revision * 20);
    }
    await until(() => flows.list("in").length === 0);
    expect(
      flows
        .read("seen/all")
        .split(",")
        .slice(0, -1)
        .map(Number)
        .sort((a, b) => a - b),
    ).to.deep.equal(Array.from({ length: 150 }, (_, index) => index));
  });

  it("serves pollEnrich", async () => {
    flows.write({ "in/rates.txt": "1.5" });
    const send = await flows.through(
      `<pollEnrich timeout="0"><constant>file:in?fileName=rates.txt&amp;readLockCheckInterval=20</constant></pollEnrich>${AS_TEXT}`,
    );
    expect((await send("")).body).to.equal("1.5");
    await until(() => flows.exists("in/.camel/rates.txt"));
  });

  it("lets delete win over noop as Camel does, reads each name once, and says so", async () => {
    flows.write({ "in/once.txt": "first" });
    await read("noop=true&delete=true");
    await until(() => flows.list("in").length === 0);
    flows.write({ "in/once.txt": "second", "in/other.txt": "third" });
    await until(() => names().includes("other.txt") && flows.list("in").length === 1);
    expect(names()).to.deep.equal(["once.txt", "other.txt"]);
    expect(flows.read("in/once.txt")).to.equal("second");
    expect(await flows.box.exec("log:display -l WARN")).to.contain('"noop" does not keep files');
  });

  it("lets noop win over move as Camel does, and says so", async () => {
    flows.write({ "in/stays-1.txt": "a", "in/stays-2.txt": "b" });
    await read("noop=true&move=done");
    await until(() => names().includes("stays-2.txt"));
    expect(flows.list("in")).to.deep.equal(["stays-1.txt", "stays-2.txt"]);
    expect(await flows.box.exec("log:display -l WARN")).to.contain('"move" has no effect beside "noop"');
  });

  it("refuses options that make no sense, at deploy", async () => {
    for (const [options, cause] of [
      ["dealy=5", 'Did you mean "delay"?'],
      ["move=done&delete=true", "both say"],
      ["include=*.csv", "antInclude"],
      ["charset=klingon", "charset"],
    ]) {
      expect((await rejection(read(options))).message).to.contain(cause);
    }
  });
});
