// Workbooks that LibreOffice writes and reads, and archives of Info-ZIP's programs.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { to, useFlows } from "../../support/flows.ts";
import { rejection, temporaryFolder, writeFiles } from "../../support/index.ts";

const run = promisify(execFile);
const NAMESPACES = Object.entries({
  office: "office",
  table: "table",
  text: "text",
  style: "style",
  number: "datastyle",
})
  .map(([prefix, name]) => `xmlns:${prefix}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`)
  .join(" ");
const DAY =
  '<number:day/><number:text>.</number:text><number:month number:textual="true"/><number:text> </number:text><number:year/>';
const CLOCK = "<number:hours/><number:text>:</number:text><number:minutes/>";
const STYLES = {
  day: ["date", DAY],
  stamp: ["date", `${DAY}<number:text> </number:text>${CLOCK}`],
  clock: ["time", CLOCK],
  zip: ["number", '<number:number number:decimal-places="0" number:min-integer-digits="5"/>'],
};

const cell = (attributes, content = "") => `<table:table-cell ${attributes}>${content}</table:table-cell>`;
const text = (content, more = "") => cell(`office:value-type="string" ${more}`, `<text:p>${content}</text:p>`);
const number = (value, style = "") =>
  cell(`office:value-type="float" office:value="${value}" table:style-name="${style}"`);
const date = (value, style) =>
  cell(`office:value-type="date" office:date-value="${value}" table:style-name="${style}"`);
const time = (value) => cell(`office:value-type="time" office:time-value="${value}" table:style-name="clock"`);
const formula = (written) => cell(`table:formula="of:=${written}"`);

/** A spreadsheet in LibreOffice's own flat XML. */
function spreadsheet(rows, settings = "") {
  const styles = Object.entries(STYLES).map(
    ([name, [kind, parts]]) => `<number:${kind}-style style:name="N${name}">${parts}</number:${kind}-style>
      <style:style style:name="${name}" style:family="table-cell" style:data-style-name="N${name}"/>`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>
    <office:document ${NAMESPACES} xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2" office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.spreadsheet">
    <office:automatic-styles>${styles.join("")}</office:automatic-styles><office:body><office:spreadsheet>${settings}
    <table:table table:name="Stock">${rows.map((cells) => `<table:table-row>${cells.join("") || cell("")}</table:table-row>`).join("")}</table:table>
    <table:table table:name="Unused"/></office:spreadsheet></office:body></office:document>`;
}

describe("workbooks and archives of other programs", () => {
  const flows = useFlows();
  const folder = temporaryFolder();
  const bytes = (name) => readFileSync(join(folder, name));
  const convert = (format, ...files) =>
    run("soffice", [`-env:UserInstallation=file://${folder}/profile`, "--headless", "--convert-to", format, ...files], {
      cwd: folder,
      env: { ...process.env, LC_ALL: "C.UTF-8" },
    });

  it("reads what LibreOffice saves", async () => {
    const rows = [
      [text("Stock in March", 'table:number-columns-spanned="3"')],
      [],
      ["sku", "name", "zip", "price", "thrice", "day", "at", "opens"].map((name) => text(name)),
      [
        text("007"),
        text("Thé &amp; <text:span>mint</text:span>"),
        number(1067, "zip"),
        number(0.1),
        formula("[.D4]*3"),
        date("2027-03-04", "day"),
        date("2027-03-04T10:30:00", "stamp"),
        time("PT08H15M00S"),
      ],
      [],
      [text("=1+1"), cell(""), number(20095, "zip")],
    ];
    const from1904 =
      '<table:calculation-settings><table:null-date table:date-value="1904-01-01"/></table:calculation-settings>';
    const broken = [...rows, [text("013"), formula("1/0")]];
    writeFiles(folder, {
      "stock.fods": spreadsheet(rows),
      "mac.fods": spreadsheet(rows, from1904),
      "broken.fods": spreadsheet(broken),
    });
    await convert("xlsx", "stock.fods", "mac.fods", "broken.fods");
    await convert("xls", "stock.fods");
    const send = await flows.through('<unmarshal><xlsx useMaps="true"/></unmarshal>');
    for (const name of ["stock.xlsx", "mac.xlsx"]) {
      expect((await send(bytes(name))).body, name).to.eql([
        {
          sku: "007",
          name: "Thé & mint",
          zip: "01067",
          price: "0.1",
          thrice: "0.3",
          day: "2027-03-04",
          at: "2027-03-04T10:30:00",
          opens: "08:15:00",
        },
        { sku: "=1+1", name: "", zip: "20095", price: "", thrice: "", day: "", at: "", opens: "" },
      ]);
    }
    expect((await rejection(send(bytes("broken.xlsx")))).message).to.contain("the cell B7 holds the error #DIV/0!");
    expect((await rejection(send(bytes("stock.xls")))).message).to.contain("old format");
  });

  it("writes what LibreOffice shows as it was meant", async () => {
    const send = await flows.through(
      '<marshal><xlsx sheet="Q&amp;A" numberColumns="price" dateColumns="day" timeZone="UTC"/></marshal>',
    );
    const row = {
      sku: "007",
      note: "=1+1",
      name: "Thé\n<🫖>",
      price: "12.50",
      id: 123_456_789_012_345,
      card: 4111111111111111111n,
      day: "2027-03-04",
      at: new Date("2027-03-04T10:30:00Z"),
      paid: true,
    };
    writeFiles(folder, { "ours.xlsx": (await send([row])).body });
    // Commas, quotes around every text, UTF-8, and cells as they are shown.
    await convert("csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true,true,true", "ours.xlsx");
    expect(String(bytes("ours.csv"))).to.equal(
      '"sku","note","name","price","id","card","day","at","paid"\n' +
        '"007","=1+1","Thé\n<🫖>",12.50,123456789012345,"4111111111111111111",2027-03-04,2027-03-04 10:30:00,TRUE\n',
    );
  });

  it("reads the archives of zip, and unzip reads ours", async () => {
    const files = { "in/thé.txt": "tea ".repeat(99), "in/b.txt": "" };
    writeFiles(folder, files);
    const send = await flows.through(
      `<unmarshal><zipFile usingIterator="true"/></unmarshal><split><simple>\${body}</simple><marshal><zipFile/></marshal>${to("mock:zip")}</split>`,
    );
    const zip = async (name, ...words) => {
      await run("zip", ["-qr", ...words, name, "in"], { cwd: folder });
      return bytes(name);
    };
    await send(await zip("plain.zip"));
    await send(await zip("large.zip", "-fz"));
    const unpacked = [];
    for (const body of flows.bodies("zip")) {
      writeFiles(folder, { "ours.zip": body });
      unpacked.push((await run("unzip", ["-p", "ours.zip"], { cwd: folder })).stdout);
    }
    expect(unpacked).to.have.members([...Object.values(files), ...Object.values(files)]);
    expect(flows.box.mock("zip").received.map(({ headers }) => headers.zipFileName)).to.include.members(
      Object.keys(files),
    );
    expect((await rejection(send(await zip("secret.zip", "-P", "word")))).message).to.contain("has a password");
    expect((await rejection(send(await zip("bzip.zip", "-Z", "bzip2")))).message).to.contain("only Deflate is read");
  });
});
