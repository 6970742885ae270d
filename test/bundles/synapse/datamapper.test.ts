import { expect } from "chai";
import { rejection } from "../../support/index.ts";
import { envelope, inSequence, proxy, SOAP11, SYNAPSE, textOf, useSynapse } from "../../support/synapse.ts";

const text = { type: "string" };
const number = { type: "number" };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const list = (item) => ({ type: "array", items: [item] });
const SHOP = [{ prefix: "s", url: "urn:shop" }];
const ORDER = {
  title: "s:order",
  namespaces: SHOP,
  ...object(
    {
      "s:ship-to": text,
      "s:paid": { type: "boolean" },
      "s:line": list(object({ "s:price": object({}, { value: number, attributes: { currency: text } }) })),
    },
    { attributes: { id: number } },
  ),
};
const ROWS = { title: "rows", ...list(object({ sku: text, count: number })) };

const mapper = (attributes, key = "gov:datamapper/M") =>
  `<datamapper config="${key}.dmc" inputSchema="${key}_inputSchema.json" outputSchema="${key}_outputSchema.json" ${attributes}/>`;

describe("WSO2's datamapper", () => {
  const synapse = useSynapse();
  const deploy = (mediators, files) =>
    synapse.box.deploy("project", {
      "proxy.xml": proxy("P", inSequence(`${mediators}<respond/>`)).replace("<proxy", `<proxy ${SYNAPSE}`),
      ...files,
    });
  const script = (mediators, input, output, code) =>
    deploy(mediators, {
      "registry/governance/datamapper/M.dmc": code,
      "registry/governance/datamapper/M_inputSchema.json": JSON.stringify(input),
      "registry/governance/datamapper/M_outputSchema.json": JSON.stringify(output),
    });
  const typeScript = (attributes, code, before = "", after = "") =>
    deploy(before + mapper(attributes, "resources:datamapper/M/M") + after, {
      "src/main/wso2mi/resources/datamapper/M/M.ts": `import * as dmUtils from "./dm-utils";\n${code}`,
      "src/main/wso2mi/resources/datamapper/M/dm-utils.ts": `declare var DM_PROPERTIES: any;
        export function shout(text: string): string { return text.toUpperCase(); }
        export function property(scope: string, name: string): any { return DM_PROPERTIES[scope][name]; }`,
    });

  it("reads XML by its schema, whatever prefixes the message has, and refuses what does not fit", async () => {
    const code = `map_S_order_S_root = function () {
      return { order: inputs_order, by: DM_PROPERTIES.DEFAULT['who'], unset: DM_PROPERTIES.TRANSPORT['X-None'] };
    };`;
    await script(
      `<property name="who" value="Ada"/>${mapper('inputType="XML" outputType="JSON"')}`,
      ORDER,
      { title: "root" },
      code,
    );
    const order = (inside) => `<order xmlns="urn:shop" id="9007199254740993">${inside}</order>`;
    const line = (price) => `<line><price currency="EUR">${price}</price></line>`;
    const reply = await synapse.send(order(`${line(" 02.50 ")}<ship-to>007</ship-to><other/><paid>true</paid>`));
    expect(reply.text).to.equal(
      '{"order":{"attr_id":9007199254740993,"s_line":[{"s_price":{"_ELEMVAL":2.5,"attr_currency":"EUR"}}],' +
        '"s_ship-to":"007","s_paid":true},"by":"Ada","unset":""}',
    );
    const refusals = [
      [order(line("2,50")), '<price> holds "2,50", and no number'],
      [order("<ship-to>a</ship-to><ship-to>b</ship-to>"), "<ship-to> is there twice"],
      ["<order/>", "takes <s:order>, and the message holds <order> in no namespace"],
    ];
    for (const [body, reason] of refusals) {
      const { status, text: said } = await synapse.send(body);
      expect([status, said.includes(reason)], said).to.eql([400, true]);
    }
  });

  it("writes XML with prefixes, attributes and lists, and keeps text as text", async () => {
    const code = `map_S_root_S_order = function () {
      return { s_ship_EnC0DeCHaRHyPh3n_to: inputroot.to, attr_id: 7, s_paid: null,
        s_line: inputroot.prices.map(function (price) { return { s_price: { attr_currency: "EUR", _ELEMVAL: price } }; }) };
    };`;
    await script(mapper(""), { title: "root", inputType: "JSON" }, { ...ORDER, outputType: "XML" }, code);
    expect((await synapse.send('{"to":"<a>&","prices":[1,2.5]}')).text).to.equal(
      '<s:order xmlns:s="urn:shop" id="7"><s:ship-to>&lt;a&gt;&amp;</s:ship-to><s:line><s:price currency="EUR">1</s:price></s:line>' +
        '<s:line><s:price currency="EUR">2.5</s:price></s:line></s:order>',
    );
  });

  it("maps a whole envelope", async () => {
    const namespaces = [{ prefix: "soapenv", url: SOAP11 }];
    const input = { title: "soapenv:Envelope", namespaces, ...object({ "soapenv:Header": object({ token: text }) }) };
    const code = `function map_S_Envelope_S_Envelope() {
      return { soapenv_Body: { seen: inputsoapenv_Envelope.soapenv_Header.token } };
    }`;
    const asSoap = '<property name="messageType" value="text/xml" scope="axis2"/>';
    await script(mapper('inputType="XML" outputType="XML"') + asSoap, input, input, code);
    const reply = await synapse.send(envelope("<a/>", SOAP11, "<token>t1</token>"), "text/xml");
    expect(reply.text).to.contain("<soapenv:Body><seen>t1</seen></soapenv:Body>");
  });

  it("reads and writes CSV", async () => {
    const code = `map_S_rows_S_rows = function () {
      return inputrows.map(function (row) { return { twice: row.count * 2, sku: row.sku }; });
    };`;
    await script(mapper('inputType="CSV" outputType="CSV"'), ROWS, ROWS, code);
    expect((await synapse.send('"a,b",1\r\n\r\nc,2.5\r\n', "text/plain")).text).to.equal('2,"a,b"\n5,c');
    expect((await synapse.send("a,1\nb,2,3", "text/plain")).text).to.contain("Line 2 has 3 fields");
    expect((await synapse.send("a;1", "text/plain")).text).to.contain("Line 1 has no commas");
    await synapse.box.container.config.set("serai", { memoryBudget: "1mb" });
    const large = await synapse.send("a,1\n".repeat(50_000), "text/plain");
    await synapse.box.container.config.set("serai", { memoryBudget: undefined });
    expect(large.status).to.equal(500);
    expect(synapse.box.logged().join()).to.contain("The CSV has 0.2 MB");
  });

  for (const [type, expected] of Object.entries({
    JSON: '{"rows":[null,{"day":"2026-03-04T00:00:00.000Z","share":"33.33","id":9007199254740993,"sum":null}]}',
    XML: "<root><rows><day>2026-03-04T00:00:00.000Z</day><share>33.33</share><id>9007199254740993</id><sum>NaN</sum></rows></root>",
    CSV: "2026-03-04T00:00:00.000Z,33.33,9007199254740993,NaN",
  }))
    it(`writes dates, long numbers, NaN and a list with a hole as ${type}`, async () => {
      const code = `map_S_root_S_root = function () {
        var rows = [];
        rows[1] = { day: new Date(inputroot.day), share: inputroot.share.toFixed(2), id: inputroot.id, sum: inputroot.none + 1 };
        return { rows: rows };
      };`;
      await script(mapper(`inputType="JSON" outputType="${type}"`), { title: "root" }, { title: "root" }, code);
      const input = '{"day":"2026-03-04","share":33.333333333333333333,"id":9007199254740993}';
      expect((await synapse.send(input)).text).to.equal(expected);
    });

  it("runs a project's TypeScript, whose interfaces say which elements are lists and numbers", async () => {
    await typeScript(
      "",
      `/*
      * title : "s:order",
      * inputType : "XML",
      * namespaces :[{"prefix": "s","url": "urn:shop"}]
      */
      interface Order { attr_id: number; "s_line": Line[], s_note?: string | null }
      interface Line { s_sku: string
        s_count: number }
      /*
      * title : "root",
      * outputType : "JSON",
      */
      interface Out { skus: string[] }
      let calls = 0;
      export function mapFunction(input: Order): Out {
        const skus = input.s_line.map((line) => dmUtils.shout(line.s_sku) + (line.s_count + input.attr_id));
        return { skus, calls: ++calls, who: dmUtils.property("VARIABLE", "who") };
      }`,
      '<variable name="who" value="Ada"/>',
    );
    const order = '<order xmlns="urn:shop" id="1"><line><sku>a</sku><count>2</count></line></order>';
    await synapse.send(order);
    expect(JSON.parse((await synapse.send(order)).text)).to.eql({ skus: ["A3"], calls: 1, who: "Ada" });
  });

  it("puts the result in a variable, and leaves the body", async () => {
    await typeScript(
      'inputType="JSON" outputType="JSON" target="variable" targetVariable="sum"',
      "export function mapFunction(input: any, variables: any) { return { total: input.a + variables.b }; }",
      '<variable name="b" value="2" type="INTEGER"/>',
      textOf("${vars.sum.total}", "json-eval($.a)"),
    );
    expect((await synapse.send('{"a":1}')).text).to.equal("3|1");
  });

  it("refuses a mapping that cannot run, with its place", async () => {
    const types = 'inputType="JSON" outputType="JSON"';
    const broken = await rejection(typeScript(types, "export function mapFunction(input: Root) {\n return { ;"));
    expect(broken.message).to.contain("M.ts:3");
    await synapse.box.clear();
    const misnamed = await rejection(script(mapper(types), ROWS, ROWS, "function map_S_a_S_b() {}"));
    expect(misnamed.message).to.contain("has no function map_S_rows_S_rows");
  });
});
