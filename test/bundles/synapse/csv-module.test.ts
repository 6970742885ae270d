import { expect } from "chai";
import { rejection } from "../../support/index.ts";
import { inSequence, proxy, textOf, useSynapse } from "../../support/synapse.ts";

const HEADED = { headerPresent: "Present", skipHeader: true };
const typeOf = (column, type) => ({ "Column Name Or Index": column, "Is Column Name": "Yes", "Data Type": type });

function operation(name, values = {}) {
  const parameters = Object.entries(values).map(([parameter, value]) => `<${parameter}>${value}</${parameter}>`);
  return `<CSV.${name}>${parameters.join("")}</CSV.${name}>`;
}

describe("WSO2's CSV module", () => {
  const synapse = useSynapse();
  const faults = `<faultSequence>${textOf("$ctx:ERROR_MESSAGE")}<respond/></faultSequence>`;
  const deploy = (...mediators) => synapse.deploy(proxy("P", inSequence(`${mediators.join("")}<respond/>`) + faults));
  const reply = async (body, type = "text/csv") => (await synapse.send(body, type)).text;

  it("makes JSON of typed columns, however the file was saved", async () => {
    const dataTypes = JSON.stringify([typeOf("ID", "Integer"), typeOf("price", "Number"), typeOf("ok", "Boolean")]);
    await deploy(operation("csvToJson", { ...HEADED, dataTypes, rootJsonKey: "rows", columnsToSkip: '"pin"' }));
    const clean = 'pin,id,name,name,price,ok\n1,9007199254740993,"A, ""B""",C:\\x,1.50,TRUE\n2,007,,é,2,false\n';
    const expected =
      '{"rows":[{"id":9007199254740993,"name":"A, \\"B\\"","name_1":"C:\\\\x","price":1.5,"ok":true},{"id":7,"name":null,"name_1":"é","price":2,"ok":false}]}';
    const saved = [clean, `\n${clean.replaceAll("\n", "\r\n")},,,,,\r\n`, `\uFEFF${clean}`];
    saved.push(clean.replaceAll("\n", ",\n"), clean.replaceAll(/,(?! )/g, ", "));
    for (const body of saved) expect(await reply(body)).to.equal(expected);
    expect(await reply(Buffer.from(`\uFEFF${clean}`, "utf16le"))).to.equal(expected);
    expect(await reply(`${clean}3,x`)).to.include('In line 4 of the CSV, id is "x", and no integer');
    expect(await reply("pin;id\n1;2,5\n")).to.include('separated by ";"');
    expect(await reply(`Orders\n${clean}`)).to.include("the header in line 1 has 1");
    expect(await reply(`${clean}"3`)).to.include("In line 4 of the CSV, a quote is opened");
    expect(await reply("id\n1")).to.include('no header with the column "pin"');
    expect(await reply("[]", "application/json")).to.include("is JSON");
  });

  it("numbers columns that have no name, and keeps the result in a variable", async () => {
    const values = { valueSeparator: "tab", jsonKeys: "a", dataRowsToSkip: 1, csvEmptyValues: "EMPTY" };
    await deploy(operation("csvToJson", { ...values, responseVariable: "made" }), textOf("${vars.made.payload}"));
    expect(await reply("Title\n1\t\t3")).to.equal('[{"a":"1","key-2":"","key-3":"3"}]');
  });

  it("makes XML, in which the header is a row unless it is skipped", async () => {
    const root = { rootElementTag: "all", rootElementNamespace: "s", rootElementNamespaceURI: "urn:s" };
    await deploy(operation("csvToXml", { headerPresent: "Present", ...root }));
    expect(await reply("a,b\n<1>,&")).to.equal(
      '<s:all xmlns:s="urn:s"><group><a>a</a><b>b</b></group><group><a>&lt;1&gt;</a><b>&amp;</b></group></s:all>',
    );
  });

  it("sorts rows and takes columns out", async () => {
    const values = { orderByColumn: '"b"', columnOrdering: "Descending", columnsToSkip: '1,"c":*,!(4:4)' };
    await deploy(operation("csvToCsv", { headerPresent: "Present", customValueSeparator: ";", ...values }));
    expect(await reply("a,b,c,d,e\n1,x,3,4;,5\n1,y,3,4,5")).to.equal('b;d\ny;4\nx;"4;"\n');
  });

  it("writes each value into the column of its name, and no formula", async () => {
    await deploy(operation("jsonToCsv"));
    expect(await reply('[{"a":-1.50,"b":"=1+1"},{"b":"x,y","c":true,"a":null}]', "application/json")).to.equal(
      'a,b,c\n-1.50,\'=1+1,\n,"x,y",true\n',
    );
    expect(await reply('{"a":1}', "application/json")).to.include("no JSON list of objects");
    await deploy(operation("xmlToCsv", { customHeader: "A,B,B2" }));
    expect(await reply("<l><r><a>1</a><b>2</b><b>3</b></r><r><b>4</b></r></l>", "application/xml")).to.equal(
      "A,B,B2\n1,2,3\n,4,\n",
    );
    expect(await reply("<l><r><a><x/></a></r></l>", "application/xml")).to.include("holds elements");
  });

  it("refuses at deploy what WSO2 would pass over", async () => {
    const wrong = [
      [{ columnsToSkip: "pin" }, "no list of columns"],
      [{ valueSeparator: "\\t" }, "no separator"],
      [{ dataRowsToSkip: "one" }, "dataRowsToSkip"],
      [{ dataTypes: JSON.stringify([typeOf("a", "Date")]) }, "Write <dataTypes> as"],
    ];
    for (const [values, cause] of wrong)
      expect((await rejection(deploy(operation("csvToJson", values)))).message).to.include(cause);
  });
});
