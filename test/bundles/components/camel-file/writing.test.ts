import { chmodSync, mkdirSync, rmSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";

describe("writing files", () => {
  const flows = useFlows();
  const writer = async (options) => {
    const send = await flows.through(to(`file:out${options && "?"}${options}`));
    return (body, name = "a.txt") => send(body, { CamelFileName: name });
  };
  afterEach(() => rmSync(flows.path("out"), { recursive: true, force: true }));

  it("makes folders, replaces a file, and leaves nothing else behind", async () => {
    const write = await writer("chmod=640&doneFileName=${file:name}.done");
    await write("old", "day/a.txt");
    expect((await write("new €", "day/a.txt")).headers.CamelFileNameProduced).to.equal(flows.path("out/day/a.txt"));
    expect(flows.read("out/day/a.txt")).to.equal("new €");
    expect(flows.list("out/day")).to.deep.equal(["a.txt", "a.txt.done"]);
    expect(statSync(flows.path("out/day/a.txt")).mode & 0o777).to.equal(0o640);
    expect((await rejection(write(null))).message).to.contain("no body");
  });

  it("keeps the permissions of a file that it replaces, with text or with a copy", async () => {
    flows.write({ "out/a.txt": "old", "out/b.txt": "old", "copied/b.txt": "new" });
    for (const name of ["a.txt", "b.txt"]) chmodSync(flows.path("out", name), 0o600);
    await (
      await writer("")
    )("new");
    await flows.deploy(route(`file:copied?${QUICK}`, to("file:out")));
    await until(() => flows.read("out/b.txt") === "new");
    const modes = ["a.txt", "b.txt"].map((name) => statSync(flows.path("out", name)).mode & 0o777);
    expect(modes).to.deep.equal([0o600, 0o600]);
  });

  it("lets no part of a split replace another's file, unless Override is written", async () => {
    const splitTo = (uri) => flows.through(`<split><simple>\${body}</simple>${to(uri)}</split>`);
    const careful = await splitTo("file:out?fileName=a.txt");
    expect((await rejection(careful("one,two"))).message).to.contain("another part of the same split");
    expect(flows.read("out/a.txt")).to.equal("one");
    await careful("again");
    expect(flows.read("out/a.txt")).to.equal("again");
    await (
      await splitTo("file:out?fileName=a.txt&fileExist=Override")
    )("one,two");
    expect(flows.read("out/a.txt")).to.equal("two");
  });

  it("does what fileExist says", async () => {
    flows.write({ "out/a.txt": "old" });
    await (
      await writer("fileExist=Ignore")
    )("ignored");
    expect((await rejection((await writer("fileExist=Fail&tempPrefix=tmp-"))("refused"))).message).to.contain(
      "exists already",
    );
    await (
      await writer("fileExist=Move&moveExisting=backup")
    )("new");
    expect([flows.list("out"), flows.read("out/backup/a.txt"), flows.read("out/a.txt")]).to.deep.equal([
      ["a.txt", "backup"],
      "old",
      "new",
    ]);
  });

  it("never interleaves appends", async () => {
    const write = await writer("fileExist=Append&appendChars=\\n");
    const lines = Array.from({ length: 6 }, (_, index) => String(index).repeat(700_000));
    await Promise.all(lines.map((line) => write(line)));
    expect(flows.read("out/a.txt").trimEnd().split("\n").sort().join() === lines.join()).to.equal(true);
  });

  it("writes nothing when the charset lacks a character, and substitutes only on request", async () => {
    flows.write({ "out/kept.txt": "kept" });
    expect((await rejection((await writer("charset=ISO-8859-1"))("5 €"))).message).to.contain(
      'ISO-8859-1 has no "€" (U+20AC)',
    );
    await rejection((await writer("charset=US-ASCII"))("é"));
    await rejection((await writer("charset=ISO-8859-1&fileExist=Append"))(Buffer.from("5 €"), "kept.txt"));
    expect([flows.list("out"), flows.read("out/kept.txt")]).to.deep.equal([["kept.txt"], "kept"]);
    await (
      await writer("charset=ISO-8859-1&charsetUnmappable=REPLACE")
    )("é €");
    expect(flows.read("out/a.txt", "latin1")).to.equal("é ?");
  });

  it("lets no name leave the folder", async () => {
    mkdirSync(flows.path("out"));
    mkdirSync(flows.path("elsewhere"));
    symlinkSync(flows.path("elsewhere"), flows.path("out/link"));
    const write = await writer("");
    for (const name of [
      "../elsewhere/a",
      "x/../../out2/a",
      flows.path("elsewhere/a"),
      "link/a",
      "link/new/a",
      "",
      ".",
      "a\0b",
    ]) {
      expect((await rejection(write("x", name))).code, name).to.equal("FILE_NAME_REFUSED");
    }
    const send = await flows.through('<toD uri="file:out/${header.customer}?fileName=a"/>');
    expect((await rejection(send("x", { customer: "../elsewhere" }))).message).to.contain('may not hold ".."');
    const named = await flows.through('<toD uri="file:out?fileName=${header.name}"/>');
    for (const name of ["${env.HOME}", "a&jailStartingDirectory=false&fileName=../elsewhere/a"])
      await named("x", { name }).catch(() => undefined);
    expect(flows.list("out").filter((name) => name !== "link" && !name.startsWith("a&"))).to.deep.equal([]);
    expect(flows.list("elsewhere")).to.deep.equal([]);
  });

  it("copies bytes as they are, and converts them only when a charset is named", async () => {
    flows.write({ "latin/a.txt": Buffer.from("é", "latin1") });
    await flows.deploy(
      route(
        `file:latin?${QUICK}&charset=ISO-8859-1`,
        to("file:out/same?keepLastModified=true") + to("file:out/utf8?charset=UTF-8"),
      ),
    );
    await until(() => flows.exists("latin/.camel/a.txt"));
    expect([flows.read("out/same/a.txt", "hex"), flows.read("out/utf8/a.txt", "hex")]).to.deep.equal(["e9", "c3a9"]);
    expect(statSync(flows.path("out/same/a.txt")).mtimeMs).to.be.closeTo(
      statSync(flows.path("latin/.camel/a.txt")).mtimeMs,
      2,
    );
  });

  it("routes a file by its name without reading it", async () => {
    // No Buffer can hold it, so a read would fail.
    flows.write({ "huge/message1.xml": "" });
    truncateSync(flows.path("huge/message1.xml"), 2 ** 34);
    await flows.deploy(
      route(
        `file:huge?${QUICK}&noop=true`,
        `<setBody><simple>header.CamelFileName</simple></setBody>${to("file:out")}`,
      ),
    );
    await until(() => flows.read("out/message1.xml") === "message1.xml");
  });
});
