import { expect } from "chai";
import fc from "fast-check";
import Papa from "papaparse";
import { csvOptions } from "../../../../bundles/components/camel-csv/options.ts";
import { CsvReader } from "../../../../bundles/components/camel-csv/reader.ts";
import { Scanner } from "../../../../bundles/components/camel-csv/scanner.ts";
import { readOptions } from "../../../../core/internal/index.ts";

function read(text, options = {}) {
  const reader = new CsvReader(readOptions(csvOptions, Object.entries(options), { subject: "csv" }), "in.csv");
  const { rows, bad } = reader.push(text, true);
  return { rows, bad };
}

const maps = (text, options = {}) => read(text, { useMaps: "true", ...options });

describe("reading CSV", () => {
  it("reads what Papa Parse writes, wherever the pieces are cut", () => {
    const field = fc.string({ unit: fc.constantFrom("a", "é", " ", ",", "|", '"', "\n", "\r\n"), maxLength: 5 });
    const table = fc.array(fc.array(field, { minLength: 2, maxLength: 4 }), { minLength: 1, maxLength: 5 });
    fc.assert(
      fc.property(
        table,
        fc.constantFrom(",", "~|~"),
        fc.constantFrom("\n", "\r\n", "\r"),
        fc.integer({ min: 1, max: 9 }),
        (rows, delimiter, newline, size) => {
          const text = Papa.unparse(rows, { delimiter, newline });
          const scanner = new Scanner({ delimiter, quote: '"' });
          const records = [];
          for (let start = 0; start < text.length; start += size)
            records.push(...scanner.push(text.slice(start, start + size), false));
          records.push(...scanner.push("", true));
          expect(records.map(({ fields }) => fields)).to.deep.equal(rows);
          expect(records).to.deep.equal(new Scanner({ delimiter, quote: '"' }).push(text, true));
        },
      ),
      { seed: 3, numRuns: 1000 },
    );
  });

  it("gives the same rows for a file as people save it", () => {
    const clean = [
      { id: "1", name: "Tea, green" },
      { id: "2", name: "Salt" },
    ];
    for (const text of [
      'id,name\n1,"Tea, green"\n2,Salt',
      '\uFEFF"id","name"\r\n1,"Tea, green"\n2,Salt\r\x1a',
      "id;name\n1;Tea, green\n2;Salt\n",
      'id, name\n1, "Tea, green"\n2, Salt\n',
      "id\tname\n1\tTea, green\n2\tSalt\n",
      "sep=|\nid|name\n1|Tea, green\n2|Salt\n",
      "Stock report, March\n\nid;name\n1;Tea, green\n2;Salt\n",
      "Stock\nid;name\n1;Tea, green\n2;Salt\n",
      'Stock report,,\n,,\nid , name,\n1, "Tea, green",\n,,\n\n2,Salt,\n',
      'id,name\n1,"Tea, green"\nid,name\n2,Salt\n',
    ])
      expect(maps(text), text).to.deep.equal({ rows: clean, bad: [] });
  });

  it("does not take a title that holds the delimiter, or a Markdown table's dashes, for part of the table", () => {
    for (const title of ["Orders, March", "# made by hand, in March", "Orders,2026"]) {
      const text = `${title}\nsku,qty\nA,2\nB,3\n`;
      expect(() => maps(text), title).to.throw("its header may be line 1 or line 2");
      expect(maps(text, { header: "sku,qty", skipHeaderRecord: "true" }).rows).to.have.length(2);
    }
    expect(maps("sku,qty\nA,none\nB,3\n").rows).to.have.length(2);
    expect(() => maps("| sku | qty |\n|---|---|\n| A | 2 |\n")).to.throw("Markdown table");
  });

  it("goes by name when the file has the stated columns in another order or case", () => {
    expect(maps("NAME,Id\nSalt,2", { header: "id,name", skipHeaderRecord: "true" }).rows).to.deep.equal([
      { id: "2", name: "Salt" },
    ]);
    expect(maps("Stock\nNAME,Id\nSalt,s2", { header: "id,name", skipHeaderRecord: "true" }).rows).to.deep.equal([
      { id: "s2", name: "Salt" },
    ]);
    expect(() => maps("name,no\nSalt,2", { header: "id,name", skipHeaderRecord: "true" })).to.throw(
      'the header lacks "id"',
    );
    expect(maps("NAME\nSalt", { ignoreHeaderCase: "true" }).rows[0].name).to.equal("Salt");
  });

  it("refuses a file that two delimiters make a table of", () => {
    expect(() => read("1;2,5\n3;4,5\n")).to.throw('may be separated by "," or by ";"');
    expect(() => read("A-1;Bolt, zinc;4,50\nA-2;Nut, brass;0,20\n")).to.throw('by "," or by ";"');
    expect(() => read("Smith, Ann\t12 High St, Leeds\nJones, Bob\t4 Mill Ln, York\n")).to.throw('by "," or by tabs');
    expect(() => maps("Name, Vorname;Betrag\nKranz, Anna;12\n")).to.throw('by "," or by ";"');
    expect(() => read("title\nHome | Acme\nShop | Acme\n")).to.throw('one column, or be separated by "|"');
  });

  it("recognises the one delimiter that cuts the header too", () => {
    expect(maps("id;price\n1;4,50\n2;3,20\n").rows[1]).to.deep.equal({ id: "2", price: "3,20" });
    expect(maps("id,tags\n1,a;b\n2,c;d\n").rows[1]).to.deep.equal({ id: "2", tags: "c;d" });
  });

  it("goes by a stated delimiter, and names the other where the rows then do not fit", () => {
    for (const [delimiter, name, values] of [
      [";", "Betrag", ["12,50", "7,25"]],
      [";", "Name, Vorname", ["Smith, Ann", "Jones, Bob"]],
      [",", "title", ["Home | Acme", "Shop | Acme"]],
    ]) {
      const { rows } = maps([name, values].flat().join("\r\n"), { delimiter });
      expect(rows).to.deep.equal(values.map((value) => ({ [name]: value })));
    }
    expect(maps("1;2\n3;4\n", { delimiter: ",", header: "a,b" }).bad[0].reason).to.include('separated by ";"');
  });

  it("never gives a header row as data", () => {
    const both = [
      { id: "1", name: "Ann" },
      { id: "2", name: "Bob" },
    ];
    expect(maps('\uFEFFid,name\r\n1,Ann\r\n\uFEFF"ID","Name"\r\n2,Bob\r\n').rows).to.deep.equal(both);
    const named = { header: "id,name", skipHeaderRecord: "true" };
    expect(maps("Account;12345\nPeriod;March\n\nid;name\n1;Ann\n2;Bob\n", named).rows).to.deep.equal(both);
    expect(maps("Bank;Acme\n\nid;name;x\n1;Ann;\n2;Bob;\n").rows.map(({ id }) => id)).to.deep.equal(["1", "2"]);
    expect(() => maps("id,name\n1,Ann\nname,id\nBob,2\n")).to.throw("columns in another order");
    expect(() => maps("Account;12345\nPeriod;March\n\nid;name\n1;Ann\n")).to.throw("may be line 1 or line 4");
    const years = "Sales report,,\n,,\nregion,2025,2026\nNorth,10,12\n";
    expect(() => read(years, { skipHeaderRecord: "true" })).to.throw("may be line 1 or line 3");
    const stated = { skipHeaderRecord: "true", header: "region,2025,2026" };
    expect(read(years, stated).rows).to.deep.equal([["North", "10", "12"]]);
    expect(() => maps("Customer name\nSmith, Ann\nJones, Bob\n")).to.throw("may be line 1 or line 2");
    expect(() => maps("a,a\n1,2")).to.throw('names "a" twice');
  });

  it("sets each bad row aside with its line, and loads the rows behind it", () => {
    const { rows, bad } = maps('a,b\n1,"two\nlines"\n2,"open\n3,"x"\n4\n5,6,7\n8,"never closed\n9,last\n');
    expect(rows.map(({ a }) => a)).to.deep.equal(["1", "3", "9"]);
    expect(bad.map(({ line, text }) => [line, text])).to.deep.equal([
      [4, '2,"open'],
      [6, "4"],
      [7, "5,6,7"],
      [8, '8,"never closed'],
    ]);
  });

  it("knows escapes, comments, nulls and a key named __proto__", () => {
    expect(
      read("# note\na\\,b,NULL, c ", { escape: "\\", commentMarker: "#", nullString: "NULL", trim: "true" }).rows,
    ).to.deep.equal([["a,b", null, "c"]]);
    expect(Object.keys(maps("__proto__,b\n1,2").rows[0])).to.deep.equal(["__proto__", "b"]);
  });

  it("refuses a row with no end", () => {
    const reader = new CsvReader(readOptions(csvOptions, [], { subject: "csv" }), "in.csv");
    expect(() => reader.push("x".repeat(5 * 1024 * 1024), false)).to.throw("a row is longer than");
  });
});
