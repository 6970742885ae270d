import { expect } from "chai";
import { route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

const PAYMENT = {
  header: {
    fields: { kind: { pos: 1, length: 1 }, day: { pos: 2, length: 8, type: "LocalDate", pattern: "yyyyMMdd" } },
  },
  footer: { fields: { kind: { pos: 1, length: 1 }, count: { pos: 2, length: 3, type: "Integer", paddingChar: "0" } } },
  crlf: "UNIX",
  fields: {
    id: { pos: 1, length: 4, type: "Integer", paddingChar: "0", required: true },
    amount: { pos: 6, length: 7, type: "BigDecimal", precision: 2, impliedDecimalSeparator: true, paddingChar: "0" },
    payee: { pos: 13, length: 6, align: "L", trim: true },
  },
};
const PAYMENTS = "H20270304\n0001 0001250Ana   \n0000 -000005Zoë 🫖 \nT002\n";
const ORDER = {
  separator: ";",
  skipFirstLine: true,
  generateHeaderColumns: true,
  fields: {
    sku: { pos: 1, required: true },
    price: { pos: 2, type: "BigDecimal", pattern: "#,##0.00", columnName: "Unit price" },
    due: { pos: 3, type: "LocalDate", pattern: "dd.MM.yyyy" },
  },
};

describe("records by a layout", () => {
  const flows = useFlows();
  const plain = (value) => JSON.parse(JSON.stringify(value));
  const call = (name) => (body, headers) => flows.box.request(`direct:${name}`, { body, headers });
  const read = call("read");
  const write = call("write");

  function deploy(type, layout, options = "", more = "") {
    const format = `<bindy type="${type}" classType="com.acme.Row" ${options}/>`;
    const routes = [
      route("direct:read", `<unmarshal>${format}</unmarshal>${more}`),
      route("direct:write", `<marshal>${format}</marshal>`),
    ];
    return flows.box.deploy("rows", {
      "package.json": '{ "name": "rows", "version": "1.0.0" }',
      "Row.ts": `export const Row = ${JSON.stringify(layout)};`,
      "routes/rows.xml": routesXml(...routes),
    });
  }

  it("finds the layout of a package, and gives each record under its class name", async () => {
    const format = '<bindy type="Csv" packages="com.acme.model"/>';
    const layout = '{ separator: ",", fields: { sku: { pos: 1 }, count: { pos: 2, type: "Integer" } } }';
    const bundle = (source) => ({
      "package.json": '{ "name": "rows", "version": "1.0.0" }',
      "com/acme/model/Stock.ts": source,
      "routes/rows.xml": routesXml(
        route("direct:read", `<unmarshal>${format}</unmarshal>`),
        route("direct:write", `<marshal>${format}</marshal>`),
      ),
    });
    const two = bundle(`export const Stock = ${layout}; export const Other = ${layout};`);
    expect((await rejection(flows.box.deploy("rows", two))).message).to.include("several layouts");
    await flows.box.deploy(
      "rows",
      bundle(`export class Stock { static bindy = ${layout}; } export const UNIT = "kg";`),
    );
    const { body } = await read("tea,2\n");
    expect(plain(body)).to.eql([{ "com.acme.model.Stock": { sku: "tea", count: 2 } }]);
    expect((await write([...body, { sku: "salt", count: 1 }])).body).to.equal("tea,2\r\nsalt,1\r\n");
  });

  it("reads and writes fixed width, with a header, a footer and a gap", async () => {
    await deploy("Fixed", PAYMENT);
    const { body, headers } = await read(PAYMENTS);
    expect(plain(body)).to.eql([
      { id: 1, amount: "12.50", payee: "Ana" },
      { id: 0, amount: "-0.05", payee: "Zoë 🫖" },
    ]);
    expect(headers).to.eql({
      CamelBindyFixedLengthHeader: { kind: "H", day: "2027-03-04" },
      CamelBindyFixedLengthFooter: { kind: "T", count: 2 },
    });
    expect((await write(body, headers)).body).to.equal(PAYMENTS);
    const saved = [
      PAYMENTS.replaceAll("\n", "\r\n"),
      PAYMENTS.replaceAll(/ +$/gm, "").trimEnd(),
      `\uFEFF\n${PAYMENTS.replaceAll("\n", "  \n\n")}\x1a`,
    ];
    for (const text of saved) expect(plain((await read(Buffer.from(text))).body)).to.eql(plain(body));
  });

  it("names the line and the field of what does not fit, in both directions", async () => {
    await deploy("Fixed", PAYMENT);
    const faults = [
      [PAYMENTS.replace("0001250", "00012S0"), 2, 'the field amount holds "00012S0", which is no whole number'],
      [PAYMENTS.replace("250Ana   ", ""), 2, "the line has 9 characters, and the layout has 18"],
      [PAYMENTS.replace("Ana   ", "Annabelle"), 2, "the line has 21 characters"],
      [PAYMENTS.replace("0001 ", "     "), 2, "the field id is required"],
      [PAYMENTS.replace("0304", "0230"), 1, "in the header, the field day"],
      [PAYMENTS.replace("T002\n", ""), 3, "in the footer"],
      ["", undefined, "it has no footer"],
    ];
    for (const [text, line, cause] of faults) {
      const error = await rejection(read(text));
      expect(error.message).to.contain(cause);
      expect([error.code, error.at.line, error.fields.length]).to.eql(["RECORD_MALFORMED", line, 1]);
    }
    const unfit = [
      [{ id: 12_345 }, "longer than its 4"],
      [{ id: 1.5 }, "no whole number"],
      [{ id: 1, payee: "a\nb" }, "a line break"],
      [{ number: 1 }, "none of the fields"],
    ];
    for (const [record, cause] of unfit) expect((await rejection(write(record))).message).to.contain(cause);
  });

  it("reads records that no line ending separates", async () => {
    await deploy("Fixed", {
      crlf: "",
      fields: { a: { pos: 1, length: 2 }, b: { pos: 2, length: 1, type: "Boolean", pattern: "Y/N" } },
    });
    const { body } = await read("abYcdN".repeat(20_000));
    expect([body.length, body.at(-1)]).to.eql([40_000, { a: "cd", b: false }]);
    expect((await rejection(read("abYc"))).at.line).to.equal(2);
  });

  it("reads CSV as people save it, with the locale's numbers", async () => {
    await deploy("Csv", ORDER, 'locale="de"');
    const clean = "sku;Unit price;due\r\n007;1.234,50;04.03.2027\r\n012;;\r\n";
    const expected = [
      { sku: "007", price: "1234.50", due: "2027-03-04" },
      { sku: "012", price: null, due: null },
    ];
    const saved = [
      clean,
      `Orders of March\n\n${clean};;\n`,
      "DUE;SKU;unit_price\n4.3.2027;007; 1234,50\n;012;",
      clean.replace(/.*/, "a;b;c"),
      clean.replaceAll(";", "\t").replace("1.234,50", "1,23450E3"),
    ];
    for (const text of saved) expect(plain((await read(text)).body), text).to.eql(expected);
    expect((await write(expected)).body).to.equal(clean);
    expect((await write({ SKU: "=A1;B", price: -1.005 })).body).to.contain('"\'=A1;B";-1,00;\r\n');
    const faults = [
      [clean.replace("1.234,50", "1234.50"), "which is no number such as 1234,5"],
      [clean.replace("04.03.2027", "04.03.27"), "no date of the form dd.MM.yyyy"],
      [clean.replace("012;;", "012;"), "the row has 2 of the layout's 3 fields"],
      [clean.replace("012;;", "012;;;x"), "field 4 has a value"],
      ["due;sku;cost\n;1;", 'lacks "Unit price"'],
      ["a,b,c\n1,2,3", 'seems to be separated by ","'],
      ["sku;Unit price;due\n", "it has no records"],
    ];
    for (const [text, cause] of faults) expect((await rejection(read(text))).message).to.contain(cause);
  });

  it("splits a file of one record into that record, and puts bad rows aside", async () => {
    const each = `<split><simple>\${body}</simple><setBody><simple>\${body.sku}</simple></setBody>${to("mock:sku")}</split>`;
    await deploy("Csv", ORDER, 'rejectUri="mock:bad"', each);
    await read("sku;Unit price;due\n007;1;\n008;one;\n");
    expect([flows.bodies("sku"), flows.bodies("bad")]).to.eql([["007"], ["008;one;"]]);
  });

  it("takes a layout as an object in TypeScript, and streams from one layout to another", async () => {
    await flows.box.deploy(
      "rows.ts",
      `import { from } from "caravanserai/routes";
      class Stamp { static bindy = { separator: ",", fields: { at: { pos: 1, type: "Date", pattern: "d MMM yy h:mm a", timezone: "Europe/Berlin" } } }; }
      const Utc = { fields: { at: { pos: 1, length: 12, type: "Date", pattern: "yyyyMMddHHmm", timezone: "UTC" } } };
      export const routes = [
        from("direct:read").unmarshal("bindy", { type: "Csv", classType: Stamp, lazyLoad: true }).marshal("bindy", { type: "Fixed", classType: Utc }),
      ];`,
    );
    expect(String((await read("4 jul 27 12:05 AM\n31 October 27 2:30 am")).body)).to.equal(
      "202707032205\r\n202710310130\r\n",
    );
    expect((await rejection(read("28 Mar 27 2:30 AM"))).message).to.contain("the clocks skip");
  });

  it("refuses a layout with a slip when it is deployed", async () => {
    const slips = [
      [{ a: { pos: 1, lenght: 2 } }, 'Did you mean "length"'],
      [{ a: { pos: 1 } }, "has no length"],
      [{ a: { pos: 1, length: 8, type: "LocalDate", pattern: "yyyymmdd" } }, '"m" is the minute'],
      [{ a: { pos: 1, length: 2, type: "Integer", align: "L", paddingChar: "0" } }, "would change its value"],
      [{ a: { pos: 1, length: 2, precision: 2 } }, 'no "type"'],
    ];
    for (const [fields, cause] of slips)
      expect((await rejection(deploy("Fixed", { fields }))).message).to.contain(cause);
  });

  it("reads and writes by a Flatpack map, with several kinds of record", async () => {
    const column = (name, length) => `<COLUMN name="${name}" length="${length}"/>`;
    flows.write({
      "people.pzmap.xml": `<?xml version="1.0"?><!DOCTYPE PZMAP SYSTEM "flatpack.dtd">
        <PZMAP><RECORD id="header" startPosition="1" endPosition="3" indicator="HBT">${column("KIND", 3) + column("DAY", 8)}</RECORD>
        ${column("NAME", 6) + column("ZIP", 5)}</PZMAP>`,
    });
    const format = '<flatpack fixed="true" definition="people.pzmap.xml"/>';
    const send = await flows.through(`<unmarshal>${format}</unmarshal>${to("mock:rows")}<marshal>${format}</marshal>`);
    const text = "HBT20270304\nAna   01067\n";
    expect((await send(text)).body).to.equal(text);
    expect(flows.bodies("rows")).to.eql([
      [
        { KIND: "HBT", DAY: "20270304" },
        { NAME: "Ana", ZIP: "01067" },
      ],
    ]);
  });
});
