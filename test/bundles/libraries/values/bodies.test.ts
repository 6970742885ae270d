import { createServer } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { startBackEnd } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

describe("bodies", () => {
  const flows = useFlows();

  const WEB_BODIES = {
    ArrayBuffer: 'new TextEncoder().encode("an invoice").buffer',
    DataView: 'new DataView(new TextEncoder().encode("-an invoice-").buffer, 1, 10)',
    Blob: 'new Blob(["an ", "invoice"])',
    File: 'new File(["an invoice"], "a.txt")',
    Response: 'new Response("an invoice")',
    ReadableStream: 'new Blob(["an invoice"]).stream()',
  };

  it("writes, replies with and queues the content of the web's types, however a step sets them", async () => {
    const port = await freePort();
    const makers = Object.entries(WEB_BODIES).map(([kind, code]) => `${kind}: () => ${code}`);
    await flows.box.deploy(
      "bodies.ts",
      `import { from } from "caravanserai/routes";
      const make = { ${makers.join(", ")} };
      export const routes = [
        from("direct:set").setBody((x) => make[x.headers.get("CamelFileName")]()).to("file:set"),
        from("direct:process").process((x) => { x.body = make[x.headers.get("CamelFileName")](); }).to("file:processed"),
        from("jetty:http://127.0.0.1:${port}/reply").setBody((x) => make[x.headers.get("kind")]()),
      ];`,
    );
    for (const kind of Object.keys(WEB_BODIES)) {
      await flows.box.request("direct:set", { headers: { CamelFileName: kind } });
      await flows.box.request("direct:process", { headers: { CamelFileName: kind } });
      const reply = await fetch(`http://127.0.0.1:${port}/reply?kind=${kind}`, { headers: { connection: "close" } });
      const arrived = [flows.read(`set/${kind}`), flows.read(`processed/${kind}`), await reply.text()];
      expect(arrived, kind).to.deep.equal(["an invoice", "an invoice", "an invoice"]);
    }
  });

  it("posts a FormData with its boundary, and splits a web stream of items", async () => {
    let form;
    const server = createServer(async (request, response) => {
      form = await new Response(await readAll(request), { headers: request.headers }).formData();
      response.setHeader("connection", "close").end();
    });
    const port = await freePort();
    server.listen(port, "127.0.0.1").unref();
    await flows.box.deploy(
      "form.ts",
      `import { from, body } from "caravanserai/routes";
      const form = () => { const data = new FormData(); data.set("text", "an invoice"); return data; };
      const items = () => new ReadableStream({ start(c) { c.enqueue({ n: 1 }); c.enqueue({ n: 2 }); c.close(); } });
      export const routes = [
        from("direct:post").setBody(form).to("http://127.0.0.1:${port}/"),
        from("direct:split").setBody(items).split(body()).to("mock:item").end(),
      ];`,
    );
    await flows.box.request("direct:post", {});
    server.close();
    expect(form.get("text")).to.equal("an invoice");
    await flows.box.request("direct:split", {});
    expect(flows.bodies("item")).to.deep.equal([{ n: 1 }, { n: 2 }]);
  });

  class Sealed {
    #secret = 1;
    peek() {
      return this.#secret;
    }
  }

  it("refuses to write what has no faithful bytes, and leaves no file", async () => {
    for (const steps of ["", "<marshal><base64/></marshal>", "<marshal><gzipDeflater/></marshal>"]) {
      const send = await flows.through(steps + to("file:refused"));
      for (const body of [["a", "b"], { a: 1 }, new Map([["a", 1]]), new Sealed(), "half an emoji \ud83d"]) {
        expect((await rejection(send(body))).code, steps).to.equal("BODY_UNSUITABLE");
      }
    }
    expect(flows.list("refused")).to.deep.equal([]);
  });

  it("refuses a value that a format would write as {} or null", async () => {
    for (const format of ["json", "csv", "jacksonXml"]) {
      const send = await flows.through(`<marshal><${format}/></marshal>`);
      for (const value of [new Blob(["x"]), new Sealed(), new Date(NaN), Promise.resolve(1)]) {
        expect((await rejection(send({ value }))).code, format).to.equal("BODY_UNSUITABLE");
      }
    }
    const send = await flows.through("<marshal><json/></marshal>");
    expect((await rejection(send({ total: NaN }))).message).to.equal('JSON cannot hold the number NaN under "total".');
  });

  it("keeps the source of a body that cannot be written", async () => {
    flows.write({ "kept/a.json": '{"a":1}' });
    await flows.deploy(
      route(`file:kept?${QUICK}&delete=true&moveFailed=failed`, `<unmarshal><json/></unmarshal>${to("file:lost")}`),
    );
    await until(() => flows.exists("kept/failed/a.json"));
    expect(flows.list("lost")).to.deep.equal([]);
  });

  it("passes over the blank lines of JSON Lines, and names the part that is broken", async () => {
    const each = `<unmarshal><json/></unmarshal>${to("mock:record")}`;
    const send = await flows.through(
      `<split streaming="true"><tokenize token="\\n"/>${each}</split>${to("mock:after")}`,
    );
    await send('{"a":1}\r\n\r\n{"a":2}\r\n\r\n');
    expect([flows.bodies("record"), flows.bodies("after").length]).to.deep.equal([[{ a: 1 }, { a: 2 }], 1]);
    const { at } = await rejection(send('{"a":1}\n{"a":2}\n{"a":3,}\n', { CamelFileName: "a.jsonl" }));
    expect(at).to.deep.equal({ file: "a.jsonl, part 3", line: 1, column: 8 });
  });

  const VIA_QUEUE = `${to("activemq:q?exchangePattern=InOnly")}<removeHeaders pattern="*"/>
    <pollEnrich timeout="5000"><constant>activemq:q</constant></pollEnrich>`;
  const DIGITS = "0.12345678901234567890123";

  it("queues what an instance or a Set holds, or refuses it", async () => {
    class Order {
      links = new Set([new URL("http://shop.example/1")]);
    }
    const read = await flows.through("<unmarshal><json/></unmarshal>");
    const order = Object.assign(new Order(), (await read(`{"rate":${DIGITS}}`)).body);
    const send = await flows.through(`${VIA_QUEUE}<marshal><json/></marshal>`);
    expect((await send(order)).body).to.equal(`{"links":["http://shop.example/1"],"rate":${DIGITS}}`);
    const sealed = Object.assign(new Order(), { rate: new Sealed() });
    expect((await rejection(send(sealed))).message).to.contain("A Sealed cannot be stored");
  });

  it("carries a header's digits over a queue and over HTTP, and refuses half a character", async () => {
    const backEnd = await startBackEnd();
    const set = '<setHeader name="rate"><jsonpath>$.rate</jsonpath></setHeader>';
    try {
      for (const steps of [to(backEnd.url), VIA_QUEUE + to(backEnd.url)]) {
        const send = await flows.through(set + steps);
        for (const rate of [DIGITS, "0.0000001"]) {
          await send(`{"rate":${rate}}`);
          expect(backEnd.requests.at(-1).headers.rate, steps).to.equal(rate);
        }
        expect((await rejection(send('{"rate":"\\ud83d"}'))).code).to.equal("BODY_UNSUITABLE");
      }
    } finally {
      await backEnd.stop();
    }
  });

  it("refuses a Map whose keys JSON cannot tell apart", async () => {
    const send = await flows.through("<marshal><json/></marshal>");
    for (const keys of [[1, "1"], [{ id: 1 }]])
      expect((await rejection(send(new Map(keys.map((key) => [key, "a"]))))).code).to.equal("BODY_UNSUITABLE");
  });

  it("converts text to a date only if it has one reading", async () => {
    const send = await flows.through('<convertBodyTo type="java.util.Date"/>');
    for (const text of ["2026-03-04", "2026-03-04T01:00:00+01:00", "Wed, 04 Mar 2026 00:00:00 GMT"])
      expect((await send(text)).body.toISOString(), text).to.equal("2026-03-04T00:00:00.000Z");
    for (const text of ["04.03.2026", "04/03/2026", "2026-02-30", "order 7", "1"])
      expect((await rejection(send(text))).message, text).to.contain("cannot be converted to Date");
  });

  it("writes numbers in plain digits", async () => {
    const json = '{"amount":12500000.75,"rate":0.0000005,"huge":1e21}';
    const written = async (steps) => (await (await flows.through(`<unmarshal><json/></unmarshal>${steps}`))(json)).body;
    const huge = "1000000000000000000000";
    expect(await written("<marshal><csv/></marshal>")).to.equal(`12500000.75,0.0000005,${huge}\r\n`);
    expect(await written("<setBody><simple>${body[amount]} ${body[rate]}</simple></setBody>")).to.equal(
      "12500000.75 0.0000005",
    );
    expect(await written("<marshal><json/></marshal>")).to.contain('"rate":0.0000005');
    const above = '<setBody><xpath resultType="String">/row/amount &gt; 10000</xpath></setBody>';
    expect(await written(`<marshal><jacksonXml/></marshal>${above}`)).to.equal("true");
  });
});
