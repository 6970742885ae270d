import { gzipSync } from "node:zlib";
import { expect } from "chai";
import fc from "fast-check";
import iconv from "iconv-lite";
import { decodePieces } from "../../../../core/internal/index.ts";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

const latin1 = (text) => Buffer.from(text, "latin1");

describe("text", () => {
  const flows = useFlows();
  let folders = 0;

  /** Gives the bytes that a route writes for a file of these bytes. */
  async function viaFiles(bytes, { reading = "", steps = "", writing = "", name = "a.txt" }) {
    const folder = `text${++folders}`;
    flows.write({ [`${folder}/in/${name}`]: bytes });
    await flows.deploy(route(`file:${folder}/in?${QUICK}${reading}`, steps + to(`file:${folder}/out?${writing}`)));
    await until(() => flows.exists(`${folder}/out/${name}`));
    return flows.read(`${folder}/out/${name}`, null);
  }

  const TABLE = "id,name\r\n1,Zoë\r\n";
  const AS_JSON = '<unmarshal><csv useMaps="true"/></unmarshal><marshal><json/></marshal>';
  for (const [what, bytes, reading, unpack = ""] of [
    ["a byte order mark against the stated charset", Buffer.from(`\ufeff${TABLE}`), "&charset=windows-1252"],
    ["UTF-16 with its mark", Buffer.from(`\ufeff${TABLE}`, "utf16le"), ""],
    ["a DOS code page", iconv.encode(TABLE, "cp850"), "&charset=IBM850"],
    [
      "the charset of packed text",
      gzipSync(latin1(TABLE)),
      "&charset=cp1252",
      "<unmarshal><gzipDeflater/></unmarshal>",
    ],
  ]) {
    it(`reads ${what}`, async () => {
      expect(String(await viaFiles(bytes, { reading, steps: unpack + AS_JSON }))).to.equal('[{"id":"1","name":"Zoë"}]');
    });
  }

  it("refuses a bad byte with its line and column", async () => {
    const send = await flows.through('<convertBodyTo type="String"/>');
    const { code, at } = await rejection(send(latin1("tea\nGröße\n"), { CamelFileName: "a.txt" }));
    expect([code, at]).to.deep.equal(["TEXT_MALFORMED", { file: "a.txt", line: 2, column: 3 }]);
  });

  it("decodes the same, and names the same line, wherever the pieces are cut", async () => {
    const lines = fc.array(fc.string({ unit: fc.constantFrom("a", "é", "€", "😀"), maxLength: 90 }), { minLength: 1 });
    async function decoded(bytes, size) {
      const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      let text = "";
      for await (const piece of decodePieces(pieces, { file: "a", refuse: (at) => at })) text += piece;
      return text;
    }
    const charsets = fc.constantFrom("utf-8", "utf-16le", "utf-16be", "utf-32le");
    const property = fc.asyncProperty(lines, charsets, fc.integer({ min: 1, max: 70 }), async (all, charset, size) => {
      const text = all.join("\n");
      expect(await decoded(iconv.encode(text, charset, { addBOM: true }), size)).to.equal(text);
      const broken = Buffer.concat([Buffer.from(`${text}x`), latin1("ö\nmore\n")]);
      expect((await rejection(decoded(broken, size))).line).to.equal(all.length);
    });
    await fc.assert(property, { seed: 5, numRuns: 200 });
  });

  const DECLARED = '<?xml version="1.0" encoding="ISO-8859-1"?>\n<name>Zoë</name>';
  for (const [way, reading, steps] of [
    ["as a String", "&charset=ISO-8859-1", '<convertBodyTo type="String"/>'],
    ["by its own declaration", "", '<convertBodyTo type="String"/>'],
    [
      "by way of a queue",
      "&charset=ISO-8859-1",
      `${to("activemq:q")}<pollEnrich timeout="5000"><constant>activemq:q</constant></pollEnrich>`,
    ],
  ]) {
    it(`corrects the declaration of XML that was decoded ${way}`, async () => {
      const written = await viaFiles(latin1(DECLARED), { reading, steps, writing: "fileName=a.txt" });
      expect(String(written)).to.equal(DECLARED.replace("ISO-8859-1", "UTF-8"));
    });
  }

  it("declares the charset of an XML file that had no declaration", async () => {
    const written = await viaFiles("<name>Zoë</name>", { name: "a.xml", writing: "charset=ISO-8859-1" });
    expect(written).to.deep.equal(latin1(DECLARED));
  });

  it("ends a request's charset with its bytes", async () => {
    const port = await freePort();
    const roundTrip = "<marshal><base64/></marshal><unmarshal><base64/></unmarshal>";
    const asText = '<convertBodyTo type="String"/>';
    await flows.deploy(route(`jetty:http://127.0.0.1:${port}/`, asText + roundTrip + asText + to("mock:text")));
    const headers = { "content-type": "text/plain; charset=ISO-8859-1", connection: "close" };
    await (await fetch(`http://127.0.0.1:${port}/`, { method: "POST", headers, body: latin1("Zoë") })).text();
    expect(flows.bodies("text")).to.deep.equal(["Zoë"]);
  });

  it("names on a queue the charset that a body is in", async () => {
    const viaQueue = `${to("activemq:q?exchangePattern=InOnly")}<removeHeaders pattern="*"/>
      <pollEnrich timeout="5000"><constant>activemq:q</constant></pollEnrich><convertBodyTo type="String"/>`;
    const asBytes = '<marshal><string charset="UTF-16LE"/></marshal>';
    for (const [steps, written, arrives] of [
      [asBytes, undefined, "application/octet-stream; charset=UTF-16LE"],
      [asBytes, "text/plain", "text/plain; charset=UTF-16LE"],
      ["", "text/plain; charset=ISO-8859-1", "text/plain; charset=UTF-8"],
    ]) {
      const send = await flows.through(steps + viaQueue);
      const { body, headers } = await send("tea", written && { "Content-Type": written });
      expect([body, headers["Content-Type"]]).to.deep.equal(["tea", arrives]);
    }
  });

  it("does not read bytes that it made itself in the route's CamelCharsetName", async () => {
    const stated = '<setProperty name="CamelCharsetName"><constant>ISO-8859-1</constant></setProperty>';
    const asText = '<convertBodyTo type="String"/>';
    for (const steps of [
      '<unmarshal><csv lazyLoad="true"/></unmarshal><marshal><csv/></marshal>',
      `${asText}<convertBodyTo type="byte[]"/>`,
      `${asText}<marshal><gzipDeflater/></marshal><unmarshal><gzipDeflater/></unmarshal>`,
    ]) {
      const send = await flows.through(stated + steps + asText);
      expect((await send(latin1(TABLE))).body, steps).to.equal(TABLE);
    }
  });

  it("reads definitions by their declaration, and refuses the others with their line", async () => {
    const greeting = route("direct:greet", "<setBody><constant>Grüße</constant></setBody>");
    await flows.box.deploy(
      "old.xml",
      latin1(`<?xml version="1.0" encoding="ISO-8859-1"?>\n<routes>${greeting}</routes>`),
    );
    expect((await flows.box.request("direct:greet", {})).body).to.equal("Grüße");
    const { code, at } = await rejection(flows.box.deploy("shop.cfg", latin1("size = 100\n# geändert\n")));
    expect([code, at.line]).to.deep.equal(["ENCODING_INVALID", 2]);
  });

  it("reads XML whose DOCTYPE changes nothing, and names a bare ampersand at its own line", async () => {
    const send = await flows.through('<setBody><xpath resultType="String">/order</xpath></setBody>');
    const doctype = (attribute) => `<!DOCTYPE order [<!ATTLIST order id CDATA ${attribute}>]><order id="1">tea</order>`;
    expect((await send(doctype("#REQUIRED"))).body).to.equal("tea");
    expect((await rejection(send(doctype('"7"')))).message).to.contain("attribute defaults");
    const { at, message } = await rejection(send("<order>\n<name>Smith & Sons</name>\n<qty>1</qty>\n</order>"));
    expect([at.line, message]).to.deep.equal([2, 'A bare "&" is not allowed in XML.']);
  });
});
