import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { call, post, startBackEnd } from "../../../support/http.ts";
import { freePort } from "../../../support/index.ts";

const FORM = "application/x-www-form-urlencoded";

describe("the bodies of HTTP requests and replies", () => {
  let box, base, backEnd;
  const upload = (...parts) => {
    const body = `${parts.map((part) => `--cut\r\nContent-Disposition: form-data; ${part}\r\n`).join("")}--cut--\r\n`;
    return post(`${base}/form`, 'multipart/form-data; boundary="cut"', Buffer.from(body, "latin1"));
  };
  before(async () => {
    box = await startContainer();
    backEnd = await startBackEnd();
    base = `http://127.0.0.1:${await freePort()}`;
    await box.deploy(
      "bodies.ts",
      `import { from } from "caravanserai/routes";
      const make = {
        ArrayBuffer: () => new Response("an invoice").arrayBuffer(),
        Blob: () => new Blob(["an invoice"], { type: "text/csv" }),
        Response: () => new Response("an invoice", { status: 201 }),
        ReadableStream: () => new Blob(["an ", "invoice"]).stream(),
        async *generator() { yield "an "; yield Buffer.from("invoice"); },
        async *rows() { yield { id: 1 }; },
        FormData() { const form = new FormData(); form.set("city", "an invoice"); return form; },
      };
      const describe = (x) => [x.headers.get("city"), ...(x.properties.get("CamelAttachments") ?? []).map((file) => file.fileName + "=" + file.body)];
      export const routes = [
        from("jetty:${base}/form").setBody((x) => describe(x).join("|")),
        from("jetty:${base}/reply").setBody((x) => make[x.headers.get("kind")]()),
        from("jetty:${base}/send").setBody((x) => make[x.headers.get("kind")]()).to("${backEnd.url}"),
        from("direct:form").setHeader("Content-Type", "${FORM}").to("${backEnd.url}"),
      ];`,
    );
  });
  after(() => box.stop().finally(backEnd.stop));

  it("reads a form in its charset, and refuses bytes that are not in it", async () => {
    const city = async (type, body) => (await post(`${base}/form`, type, body)).text;
    expect(await city(`${FORM}; charset=ISO-8859-1`, "city=K%F6ln")).to.equal("Köln");
    expect(await city(FORM, "_charset_=windows-1252&city=%80+100%")).to.equal("€ 100%");
    expect(await city(FORM, "city=Köln")).to.equal("Köln");
    for (const reply of [await post(`${base}/form`, FORM, "city=K%F6ln"), await call(`${base}/form?city=K%F6ln`)])
      expect([reply.status, reply.text]).to.satisfy(([status, text]) => status === 400 && /"city".*UTF-8/.test(text));
  });

  it("takes a binary file that curl has called a form", async () => {
    expect((await post(`${base}/form`, FORM, Buffer.of(0x89, 0x50, 0xff, 0x3d, 0xfe))).status).to.equal(200);
  });

  it("reads uploads as .NET, old browsers and Java write them", async () => {
    const { text } = await upload(
      "name=city\r\nContent-Type: text/plain; charset=ISO-8859-1\r\n\r\nK\u00f6ln",
      `name=a; filename="=?utf-8?B?w6Q=?="; filename*=utf-8''%C3%A4.csv\r\n\r\n1`,
      'name="b"; filename="C:\\lists\\stock; old.csv"\r\n\r\n2',
      'name="c"; filename="\u00c3\u00a9 %22x%22.csv"\r\nContent-Transfer-Encoding: base64\r\n\r\nMw==',
      'name="d"; filename="empty.csv"\r\n\r\n',
    );
    expect(text).to.equal('Köln|ä.csv=1|stock; old.csv=2|é "x".csv=3|empty.csv=');
  });

  it("refuses an upload that is cut short, has a part without a name, or has a field in no known charset", async () => {
    const cutShort = '--cut\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\nhalf';
    const replies = [
      await post(`${base}/form`, "multipart/form-data; boundary=cut", cutShort),
      await upload("size=1\r\n\r\nx"),
      await upload("name=city\r\n\r\nK\u00f6ln"),
      await upload(...Array.from({ length: 1500 }, () => "name=a\r\n\r\nx")),
    ];
    expect(replies.map(({ status }) => status)).to.eql([400, 400, 400, 400]);
    expect(replies.map(({ text }) => text).join("")).to.match(/last boundary[^]*no name[^]*"city"[^]*1000 parameters/);
  });

  it("replies with, and sends, the web's types and generators", async () => {
    for (const kind of ["ArrayBuffer", "Blob", "Response", "ReadableStream", "generator"]) {
      expect((await call(`${base}/reply?kind=${kind}`)).text, kind).to.equal("an invoice");
      await call(`${base}/send?kind=${kind}`);
      expect(backEnd.requests.pop().text, kind).to.equal("an invoice");
    }
    expect((await call(`${base}/reply?kind=Response`)).status).to.equal(201);
    expect((await call(`${base}/reply?kind=rows`)).status).to.equal(500);
    await call(`${base}/send?kind=FormData`);
    const { headers, bytes } = backEnd.requests.pop();
    expect((await post(`${base}/form`, headers["content-type"], bytes)).text).to.equal("an invoice");
  });

  it("sends a list in a form as a repeated field", async () => {
    await box.request("direct:form", { body: { tag: ["a", "b c"], price: 12_500_000.75 } });
    expect(backEnd.requests.pop().text).to.equal("tag=a&tag=b+c&price=12500000.75");
  });
});
