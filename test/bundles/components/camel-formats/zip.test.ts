import { statSync } from "node:fs";
import { expect } from "chai";
import { QUICK, route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";
import { textsInZip, zipOf } from "../../../support/zip.ts";

const text = '<convertBodyTo type="String"/>';
const split = (steps) => `<split><simple>\${body}</simple>${steps}</split>`;
const EVERY_ENTRY = '<unmarshal><zipFile usingIterator="true"/></unmarshal>' + split(text + to("mock:entry"));
const renamed = (bytes, from, name) => Buffer.from(bytes.toString("latin1").replaceAll(from, name), "latin1");

describe("zipFile", () => {
  const flows = useFlows();
  const entries = () => flows.box.mock("entry").received.map(({ headers, body }) => [headers.zipFileName, body]);

  it("packs a body under its file's name, and unpacks it", async () => {
    const send = await flows.through(
      `<marshal><zipFile/></marshal>${to("mock:zip")}<unmarshal><zipFile/></unmarshal>${text}`,
    );
    const reply = await send("thé", { CamelFileName: "march/teas.csv" });
    expect([reply.body, reply.headers.CamelFileName]).to.eql(["thé", "teas.csv"]);
    const [packed] = flows.box.mock("zip").received;
    expect(packed.headers.CamelFileName).to.equal("teas.csv.zip");
    expect(await textsInZip(packed.body)).to.eql({ "teas.csv": "thé" });
  });

  it("packs an object as one entry a key, and refuses a name that leads out", async () => {
    const send = await flows.through("<marshal><zipFile/></marshal>");
    const { body } = await send({ "a.txt": "1", "deep/b.bin": Buffer.from("2") });
    expect(await textsInZip(body)).to.eql({ "a.txt": "1", "deep/b.bin": "2" });
    expect((await rejection(send({ "../a": "1" }))).code).to.equal("BODY_UNSUITABLE");
  });

  it("takes the one file of an archive as Finder makes it", async () => {
    const send = await flows.through(`<unmarshal><zipFile/></unmarshal>${text}`);
    const reply = await send(
      await zipOf({ "march/": "", "march/a.csv": "1", "__MACOSX/march/._a.csv": "fork", "march/.DS_Store": "x" }),
    );
    expect([reply.body, reply.headers.CamelFileName]).to.eql(["1", "a.csv"]);
    expect((await rejection(send(await zipOf({ a: "1", b: "2" })))).hint).to.contain("usingIterator");
  });

  it("splits into entries, also past what is kept in memory", async () => {
    const send = await flows.through(EVERY_ENTRY);
    const large = "x".repeat(5 * 1024 * 1024);
    await send(await zipOf({ "thé.txt": "first", "d/": "", "d/large": large, empty: "", last: "end" }));
    expect(entries()).to.eql([
      ["thé.txt", "first"],
      ["d/large", large],
      ["empty", ""],
      ["last", "end"],
    ]);
  });

  it("writes files of one name in two folders apart", async () => {
    const send = await flows.through(EVERY_ENTRY.replace(to("mock:entry"), to("file:unpacked")));
    await send(await zipOf({ "north/sales.csv": "1", "south/sales.csv": "2" }));
    expect(["north", "south"].map((shop) => flows.read(`unpacked/${shop}/sales.csv`))).to.eql(["1", "2"]);
  });

  it("gives a file that was too large for memory the permissions of a small one", async () => {
    const send = await flows.through(`<unmarshal><zipFile/></unmarshal>${to("file:sized")}`);
    const sizes = { small: 1, large: 5 * 1024 * 1024 };
    for (const [name, size] of Object.entries(sizes)) await send(await zipOf({ [name]: "x".repeat(size) }));
    const [small, large] = Object.keys(sizes).map((name) => statSync(flows.path("sized", name)));
    expect([large.size, large.mode]).to.eql([sizes.large, small.mode]);
  });

  it("routes no entry of an archive that is damaged, hostile or too large", async () => {
    const send = await flows.through(EVERY_ENTRY.replace("<zipFile", '<zipFile maxDecompressedSize="1kb"'));
    const good = await zipOf({ first: "one", "aa/second": "two words" }, { compress: false });
    const cases = [
      [renamed(good, "two words", "two wordz"), '"aa/second" is damaged: its content does not match its checksum'],
      [renamed(good, "aa/second", "../second"), "points outside"],
      [good.subarray(0, -5), "cut short"],
      [Buffer.from("sku,qty\n"), "no zip archive"],
      [Buffer.alloc(0), "no zip archive"],
      [await zipOf({ a: "x".repeat(600), b: "x".repeat(600) }), "expands to more than 1024 bytes"],
      [await zipOf({ link: "/etc/passwd" }, { mode: 0o120777 }), "is a link"],
    ];
    for (const [body, cause] of cases) {
      const error = await rejection(send(body));
      expect([error.code, error.message]).to.satisfy(
        ([code, message]) => code === "ZIP_MALFORMED" && message.includes(cause),
        error.message,
      );
    }
    expect(entries()).to.eql([]);
  });

  it("parks a bad archive under its own name, and decodes a good one's text in the folder's charset", async () => {
    await flows.deploy(route(`file:zips?charset=windows-1252&${QUICK}`, EVERY_ENTRY));
    flows.write({ "zips/bad.zip": "PK", "zips/good.zip": await zipOf({ "a.txt": Buffer.from("thé", "latin1") }) });
    await flows.received("entry", 1);
    expect(entries()).to.eql([["a.txt", "thé"]]);
    await until(async () => /bad\.zip: .*ZIP_MALFORMED/.test(await flows.box.exec("parked:list")));
    await until(() => flows.exists("zips/.camel/good.zip"));
  });

  it("knows Camel's splitter and aggregation strategy", async () => {
    const gather = `<aggregate aggregationStrategy="packer" completionSize="2"><correlationExpression><constant>all</constant></correlationExpression>${to("mock:zip")}</aggregate>`;
    const routes = routesXml(route("direct:in", `<split><method ref="splitter"/>${gather}</split>`)).replaceAll(
      /(<\/?)routes\b/g,
      "$1camelContext",
    );
    await flows.box.deploy(
      "beans.xml",
      `<beans xmlns="http://www.springframework.org/schema/beans">
        <bean id="splitter" class="org.apache.camel.dataformat.zipfile.ZipSplitter"/>
        <bean id="packer" class="org.apache.camel.processor.aggregate.zipfile.ZipAggregationStrategy"/>${routes}</beans>`,
    );
    await flows.box.request("direct:in", { body: await zipOf({ "in/a.txt": "1", "b.txt": "2" }) });
    const [{ body }] = await flows.received("zip", 1);
    expect(await textsInZip(body)).to.eql({ "a.txt": "1", "b.txt": "2" });
  });
});
