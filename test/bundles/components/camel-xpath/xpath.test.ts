import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

const ORDERS =
  '<o:orders xmlns:o="urn:o" day="3"><note>n</note><o:order id="1"><qty>2</qty></o:order><o:order id="9007199254740993"><qty>5</qty></o:order></o:orders>';

describe("the xpath language", () => {
  const flows = useFlows();
  const set = (name, xpath, attributes = "") =>
    `<setHeader name="${name}"><xpath xmlns:p="urn:o" ${attributes}>${xpath}</xpath></setHeader>`;

  it("gives values by namespace, result type, variable and Camel's functions", async () => {
    const send = await flows.through(
      set("total", "sum(//p:order/qty)") +
        set("id", "//p:order[qty = $wanted]/@id") +
        set("qty", "//qty", 'resultType="java.lang.Integer"') +
        set("xml", "//note") +
        set("called", "concat(in:header('wanted'), function:simple('${header.wanted}'))") +
        set("other", "/a/@b", 'source="header:doc"'),
    );
    const { headers } = await send(ORDERS, { wanted: "5", doc: '<a b="c"/>' });
    expect(headers).to.include({
      total: 7,
      id: "9007199254740993",
      qty: 2,
      xml: '<note xmlns:o="urn:o">n</note>',
      called: "55",
      other: "c",
    });
  });

  it("reads bytes in the encoding that they declare", async () => {
    const send = await flows.through(set("text", "string(/a)"));
    for (const bytes of [
      Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>', "latin1"),
      Buffer.from("\uFEFF<a>é</a>", "utf16le"),
      Buffer.from("\uFEFF<a>é</a>"),
    ]) {
      expect((await send(bytes)).headers.text).to.equal("é");
    }
  });

  it("fails a malformed body as Camel's parse exception, with its line", async () => {
    const send = await flows.through(`<doTry>${set("a", "/a")}<doCatch><exception>org.xml.sax.SAXException</exception>
      <setBody><simple>\${exception.message}</simple></setBody></doCatch></doTry>`);
    expect((await send("<a>\n<b></a>")).body).to.contain("not well-formed");
  });

  it("refuses a mistake at deploy, and never runs a message's text as Simple", async () => {
    expect((await rejection(flows.through(set("a", "/q:a")))).message).to.contain('prefix "q" is not declared');
    expect((await rejection(flows.through(set("a", "function:simple(/a)")))).message).to.contain(
      "takes one quoted text",
    );
  });

  it("splits into parts that keep their namespaces", async () => {
    const send = await flows.through(
      `<split><xpath xmlns:p="urn:o">//p:order</xpath>${set("qty", "/p:order/qty/text()")}${to("mock:part")}</split>`,
    );
    await send(ORDERS);
    expect(flows.box.mock("part").received.map(({ headers }) => headers.qty)).to.deep.equal(["2", "5"]);
  });

  for (const [splitter, first, count] of [
    ["<xtokenize>//order</xtokenize>", '<o:order xmlns:o="urn:o" id="1"><qty>2</qty></o:order>', 2],
    [
      '<xtokenize mode="w">/orders/order</xtokenize>',
      '<o:orders xmlns:o="urn:o" day="3"><note>n</note><o:order id="1"><qty>2</qty></o:order></o:orders>',
      2,
    ],
    ['<xtokenize mode="t" group="3">//qty</xtokenize>', "25", 1],
    [
      '<tokenize token="order" xml="true" inheritNamespaceTagName="orders"/>',
      '<o:order xmlns:o="urn:o" id="1"><qty>2</qty></o:order>',
      2,
    ],
  ]) {
    it(`streams a file through ${splitter}`, async () => {
      flows.write({ "xml/orders.xml": ORDERS });
      await flows.deploy(
        route(
          `file:xml?${QUICK}&delete=true`,
          `<split streaming="true">${splitter}${to("mock:part")}</split>${to("mock:end")}`,
        ),
      );
      await flows.received("end", 1);
      expect(flows.bodies("part")).to.have.length(count);
      expect(flows.bodies("part")[0]).to.equal(first);
    });
  }
});
