import { expect } from "chai";
import fc from "fast-check";
import { route, to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";
import { textsInZip, zipOf } from "../../../support/zip.ts";

const relation = (id, type, target) =>
  `<Relationship Id="${id}" Type="http://example.org/${type}" Target="${target}"/>`;
const FORMATS = { date: 1, stamp: 2, time: 3, zip: 4, money: 5, hours: 6 };
const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-407]dd\\.mm\\.yyyy\\ hh:mm"/><numFmt numFmtId="165" formatCode="00000"/>
  <numFmt numFmtId="166" formatCode="[Red]#,##0.00\\ &quot;days&quot;"/><numFmt numFmtId="167" formatCode="[h]:mm"/></numFmts>
  <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs>${[0, 14, 164, 21, 165, 166, 167].map((id) => `<xf numFmtId="${id}"/>`).join("")}</cellXfs></styleSheet>`;

const styled = (format, value) => ({ xml: `s="${FORMATS[format]}"><v>${value}</v>` });

function cellXml(value, place) {
  if (value === null) return "";
  const xml = typeof value === "string" ? `t="inlineStr"><is><t>${value}</t></is>` : (value.xml ?? `><v>${value}</v>`);
  return `<c r="${place}" ${xml}</c>`;
}

/** A workbook of sheets, each a list of rows. A name that starts with a dot is hidden. */
function workbook(sheets, { strings = "", properties = "" } = {}) {
  const names = Object.keys(sheets);
  const rowXml = (row, line) =>
    `<row r="${line + 1}">${row.map((value, index) => cellXml(value, `${"ABCDEFGHIJKLMNOP"[index]}${line + 1}`)).join("")}</row>`;
  const listed = names.map(
    (name, index) => `<x:sheet name="${name}" r:id="s${index}"${name.startsWith(".") ? ' state="hidden"' : ""}/>`,
  );
  const related = names.map((_, index) => relation(`s${index}`, "worksheet", `/xl/${index}.xml`));
  return zipOf({
    "_rels/.rels": `<Relationships>${relation("a", "officeDocument", "xl/book.xml")}</Relationships>`,
    "xl/book.xml": `<x:workbook><x:workbookPr ${properties}/><x:sheets>${listed.join("")}</x:sheets></x:workbook>`,
    "xl/_rels/book.xml.rels": `<Relationships>${related.join("")}${relation("t", "styles", "styles.xml")}${relation("u", "sharedStrings", "Strings.xml")}</Relationships>`,
    "xl/styles.xml": STYLES,
    "xl/strings.xml": `<sst>${strings}</sst>`,
    ...Object.fromEntries(
      names.map((name, index) => [
        `xl/${index}.xml`,
        `<worksheet><sheetData>${sheets[name].map(rowXml).join("")}</sheetData></worksheet>`,
      ]),
    ),
  });
}

describe("xlsx", () => {
  const flows = useFlows();
  const TABLE = [
    ["sku", "qty", "note"],
    ["007", 2, "fragile"],
    ["012", 3],
  ];
  const ROWS = [
    { sku: "007", qty: "2", note: "fragile" },
    { sku: "012", qty: "3", note: "" },
  ];

  async function reader(options = "") {
    const send = await flows.through(`<unmarshal><xlsx ${options}/></unmarshal>`);
    return async (sheets, more) => (await send(await workbook(sheets, more), { CamelFileName: "stock.xlsx" })).body;
  }

  it("gives each cell as text, and dates in ISO 8601", async () => {
    const read = await reader();
    const strings = "<si><r><t>Green </t></r><r><t>tea_x000D__x005F_x000A_</t></r><rPh><t>cha</t></rPh></si>";
    const cells = [
      [0.1 + 0.2, "0.3"],
      [1e21, "1000000000000000000000"],
      [{ xml: "><v>1234567890123456</v>" }, "1234567890123456"],
      [styled("zip", 1067), "01067"],
      [styled("money", 4.5), "4.5"],
      [styled("date", 46450), "2027-03-04"],
      [styled("date", 46450.5), "2027-03-04T12:00:00"],
      [styled("date", 59), "1900-02-28"],
      [styled("stamp", 46450), "2027-03-04T00:00:00"],
      [styled("time", 0.437_499_999_999), "10:30:00"],
      [styled("hours", 1.5), "36:00:00"],
      [{ xml: 't="b"><v>1</v>' }, "true"],
      [{ xml: 't="s"><v>0</v>' }, "Green tea\r_x000A_"],
      [{ xml: 't="str"><f>A1&amp;"x"</f><v>0.3x</v>' }, "0.3x"],
    ];
    expect(await read({ a: [cells.map(([cell]) => cell)] }, { strings })).to.eql([cells.map(([, text]) => text)]);
    expect(await read({ a: [[styled("date", 44988)]] }, { properties: 'date1904="1"' })).to.eql([["2027-03-04"]]);
  });

  it("reads a sheet as people keep it like a clean one", async () => {
    const read = await reader('useMaps="true"');
    const [header, first, second] = TABLE;
    const kept = [
      { a: TABLE },
      { a: [["Stock in March"], [], header, first, [], ["", " "], second] },
      { a: [["Stock in March"], header, first, header, second] },
      { a: [[], [null, "Stock"], [], ...TABLE.map((row) => [null, ...row])] },
      { a: [["Stock"], [], ...TABLE.map((row) => [null, ...row])] },
      { Empty: [], ".Lists": [["x"]], Stock: TABLE },
    ];
    for (const sheets of kept) expect(await read(sheets), JSON.stringify(sheets)).to.eql(ROWS);
  });

  it("finds stated columns by name, and a sheet in any letter case", async () => {
    const read = await reader('useMaps="true" header="qty,sku,note" skipHeaderRecord="true" sheet="STOCK"');
    expect(await read({ Notes: [["x"]], Stock: [["SKU", "Qty", "Note"], ...TABLE.slice(1)] })).to.eql(ROWS);
    expect((await rejection(read({ Notes: [["x"]] }))).message).to.contain('no sheet "STOCK", only "Notes"');
  });

  it("refuses what has two readings or none, and names the cause", async () => {
    const read = await reader('useMaps="true"');
    const cases = [
      [{ March: TABLE, April: TABLE }, undefined, 'several sheets hold rows: "March", "April"'],
      [{ a: [...TABLE, ["013", { xml: 't="e"><f>1/0</f><v>#DIV/0!</v>' }]] }, 4, "the cell B4 holds the error #DIV/0!"],
      [{ a: [...TABLE, ["013", { xml: "><f>B2+B3</f>" }]] }, 4, "a formula that was never calculated"],
      [{ a: [...TABLE, ["013", styled("date", 1e15)]] }, 4, "which is no date"],
      [{ a: [...TABLE, ["Total", 5]] }, 4, "one of totals"],
      [{ a: [...TABLE, ["013", 1, "", "stray"]] }, 4, "4 fields and the header has 3"],
      [{ a: [["<"]] }, undefined, "xl/0.xml is damaged"],
    ];
    for (const [sheets, line, cause] of cases) {
      const error = await rejection(read(sheets));
      expect(error.message).to.contain(cause);
      expect([error.code, error.at.file, error.at.line, error.fields.length]).to.eql([
        "XLSX_MALFORMED",
        "stock.xlsx",
        line,
        1,
      ]);
    }
    const others = [
      [Buffer.from("d0cf11e0a1b11ae1", "hex"), "has a password, or is in the old format"],
      ["sku,qty\n", "such as CSV"],
      ["", "it is empty"],
      [await zipOf({ "content.xml": "<a/>" }), "OpenDocument"],
      [(await workbook({ a: TABLE })).subarray(0, 500), "cut short"],
    ];
    for (const [body, cause] of others)
      expect((await rejection(flows.box.request("direct:in", { body }))).message).to.contain(cause);
  });

  it("streams rows to a split, and puts bad ones aside", async () => {
    const steps = `<unmarshal><xlsx useMaps="true" lazyLoad="true" rejectUri="mock:bad"/></unmarshal>
      <split streaming="true"><simple>\${body}</simple><setBody><simple>\${body[SKU]}</simple></setBody>${to("mock:row")}</split>`;
    await flows.deploy(route("direct:in", steps));
    const many = Array.from({ length: 2000 }, (_, index) => [`s${index}`, index]);
    await flows.box.request("direct:in", {
      body: await workbook({ a: [TABLE[0], ...many, ["a,b", { xml: 't="e"><v>#N/A</v>' }]] }),
    });
    expect(flows.bodies("row")).to.eql(many.map(([sku]) => sku));
    expect(flows.box.mock("bad").received.map(({ body, headers }) => [body, headers.CamelCsvLine])).to.eql([
      ['"a,b",#N/A,', 2002],
    ]);
  });

  it("writes any text so that it is read back the same, and never as a formula", async () => {
    const send = await flows.through(`<marshal><xlsx/></marshal>${to("mock:book")}<unmarshal><xlsx/></unmarshal>`);
    const awkward = ["=1+1", "@SUM(A1)", "007", "1e5", "2027-03-04", " a ", "_x000D_", "a\r\nb\0", "<&>"];
    const texts = [...awkward, ...fc.sample(fc.string({ unit: "binary", minLength: 1 }), { seed: 7, numRuns: 200 })];
    const rows = texts.map((text) => ["key", text]);
    expect((await send(rows)).body).to.eql(rows);
    expect((await textsInZip(flows.bodies("book")[0]))["xl/worksheets/sheet1.xml"]).to.not.match(/<[fv]>/);
  });

  it("writes numbers and dates as such, unless a digit would be lost", async () => {
    const format = '<xlsx numberColumns="Price" dateColumns="day,at" timeZone="Europe/Berlin"/>';
    const send = await flows.through(
      `<marshal>${format}</marshal>${to("mock:book")}<unmarshal><xlsx useMaps="true"/></unmarshal>`,
    );
    const row = {
      price: "12.50",
      card: 4111111111111111111n,
      day: "2027-03-04",
      at: "2027-07-04 10:00:00+00",
      made: new Date(0),
      paid: false,
      none: null,
    };
    expect((await send([row])).body).to.eql([
      {
        price: "12.5",
        card: "4111111111111111111",
        day: "2027-03-04",
        at: "2027-07-04T12:00:00",
        made: "1970-01-01T01:00:00",
        paid: "false",
        none: "",
      },
    ]);
    const sheet = (await textsInZip(flows.bodies("book")[0]))["xl/worksheets/sheet1.xml"];
    expect(Array.from(sheet.matchAll(/<c r="(\w)2"[^>]*><v>/g), ([, column]) => column).join("")).to.equal("ACDEF");
    expect((await rejection(send([{ ...row, day: "2027-02-30" }]))).message).to.contain(
      'C2 would hold "2027-02-30", which is no date',
    );
    expect((await rejection(send([{ ...row, none: "x".repeat(40_000) }]))).message).to.contain("a cell holds 32,767");
  });

  it("turns a stream of CSV rows into a workbook, and fails with the CSV's fault", async () => {
    const send = await flows.through(
      '<unmarshal><csv useMaps="true" lazyLoad="true"/></unmarshal><marshal><xlsx/></marshal><unmarshal><xlsx useMaps="true"/></unmarshal>',
    );
    expect((await send("sku,qty,note\n007,2,fragile\n012,3,\n")).body).to.eql(ROWS);
    expect((await rejection(send("sku,qty,note\n007,2\n"))).code).to.equal("CSV_MALFORMED");
  });
});
