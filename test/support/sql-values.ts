// How values travel through every database. The embedded one runs these in `npm test`, real servers in the interop
// suite.
import { expect } from "chai";
import fc from "fast-check";
import { rejection } from "./index.ts";
import { context, route, sourceIn, to } from "./sql.ts";

const text = fc.string({ unit: "grapheme", maxLength: 20 }).map((value) => value.replaceAll("\0", "\\"));
const day = fc
  .date({ min: new Date("1000-01-01"), max: new Date("9999-12-31"), noInvalidDate: true })
  .map((date) => date.toISOString().slice(0, 10));
const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify([value])));
const rowOfEveryType = fc.record(
  Object.fromEntries(
    Object.entries({
      whole: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n)),
      price: fc
        .tuple(fc.bigInt(1n, 10n ** 19n), fc.nat(9999))
        .map(([n, part]) => `${n}.${String(part).padStart(4, "0")}`),
      ratio: fc.double({ noNaN: true, min: -1e300, max: 1e300 }).map((n) => n + 0),
      flag: fc.boolean(),
      words: text,
      data: fc.uint8Array({ maxLength: 30 }).map((bytes) => Buffer.from(bytes)),
      day,
      document: json,
    }).map(([name, values]) => [name, fc.option(values)]),
  ),
  { noNullPrototype: true },
);

/** `current()` gives a container whose only data source is `db`. */
export function carriesValues(current, family) {
  const postgres = family === "postgres";
  let box;
  const query = async (sql, parameters) => (await sourceIn(box).query(sql, parameters)).rows;
  const table = async (columns) => {
    await query("drop table if exists kept");
    await query(`create table kept (${columns})`);
  };
  /** What a column of this type holds after the value was bound to it. */
  const stored = async (type, value) => {
    await table(`v ${type}`);
    await query("insert into kept values (?)", [value]);
    return (await query("select v from kept"))[0].v;
  };
  const BYTES = postgres ? "bytea" : "blob";
  const MOMENT = postgres ? "timestamp" : "datetime";

  describe("values", () => {
    beforeEach(() => {
      box = current();
    });

    it("are what Camel gives a Groovy script: decimals are numbers, and columns have any letter case", async () => {
      await table("code varchar(9), price decimal(9,2), units decimal(9,0)");
      await query("insert into kept values ('7', 10.50, 12), ('8', 9.25, 3)");
      const script = `def row = body.max { it.price }
        def seen = [row.PRICE + 1, row['units'] + 1, row.Code + 'a', body*.units.sum(), groovy.json.JsonOutput.toJson(row)]
        row.PRICE = row.price.toString()
        (seen + (row.price instanceof String) + row.size()).join(' ')`;
      const steps = `${to("sql:select * from kept")}<setBody><groovy>${script}</groovy></setBody>`;
      await box.deploy("script.xml", context(route("direct:script", steps)));
      const { body } = await box.request("direct:script", {});
      await box.undeploy("script.xml");
      expect(body).to.equal('11.50 13 7a 15 {"code":"7","price":10.50,"units":12} true 3');
    });

    it("come back as they went, singly and in batches", async () => {
      await table(`n int, whole bigint, price decimal(30,4), ratio double precision, flag boolean, words text,
        data ${BYTES}, day date, document json`);
      const insert = "insert into kept values (?, ?, ?, ?, ?, ?, ?, ?, ?)";
      const rows = fc.sample(rowOfEveryType, { seed: 15, numRuns: 250 }).map((row, n) => ({ n, ...row }));
      for (const row of rows.slice(0, 45)) await query(insert, Object.values(row));
      await sourceIn(box).batch(insert, rows.slice(45).map(Object.values));
      const read = await query("select * from kept order by n");
      expect(read.map((row) => ({ ...row, document: JSON.parse(row.document) }))).to.deep.equal(rows);
      await query("delete from kept");
      await sourceIn(box).batch(insert, read.map(Object.values));
      const streamed = [];
      for await (const some of sourceIn(box).stream("select * from kept order by n", [], 100)) streamed.push(...some);
      expect(streamed).to.deep.equal(read);
    });

    it("are bound by the column's type", async () => {
      const cases = [
        ["float4", Buffer.from("21.5"), 21.5],
        ["float4", 0.1, 0.1],
        ["int", Buffer.from("1234"), 1234],
        ["int", true, 1],
        ["boolean", "true", true],
        ["boolean", Buffer.from("0"), false],
        ["text", Buffer.from("é"), "é"],
        ["text", ["a", 1], '["a",1]'],
        ["json", [], "[]"],
        ["json", [{ n: 9007199254740993n }], '[{"n":9007199254740993}]'],
        [BYTES, "\\x41é", Buffer.from("\\x41é")],
        [BYTES, new Uint8Array([1, 255]).buffer, Buffer.from([1, 255])],
      ];
      const own = postgres
        ? [
            ["int[]", new Set([1, null]), [1, null]],
            ["text[]", [['a"\\', "NULL"]], [['a"\\', "NULL"]]],
            ["jsonb[]", [[1], { a: 2 }], ["[1]", '{"a": 2}']],
            ["bytea[]", [Buffer.from([0, 92])], [Buffer.from([0, 92])]],
          ]
        : [
            ["bit(1)", "1", true],
            ["tinyint(1)", 7, 7],
            ["text character set latin1", Buffer.from("é"), "é"],
          ];
      for (const [type, value, expected] of [...cases, ...own])
        expect(await stored(type, value), type).to.deep.equal(expected);
    });

    it("are refused for good where the database would change them", async () => {
      const cases = [
        ["text", Buffer.from([0xff, 0x41]), /Parameter 1/],
        ["text", "\ud83d", /half of a character/],
        ["text", new Blob(["x"]), /Blob/],
        ["varchar(2)", "long", /too long/],
        ["smallint", 70_000, /out of range/i],
      ];
      const postgresCases = [
        ["money", "1,50", /decimal comma/],
        ["date[]", "{2026-01-01,04.03.2026}", /day first or its month first/],
        ["daterange", "[2026-01-01,04.03.2026)", /day first or its month first/],
      ];
      for (const [type, value, message] of postgres ? [...cases, ...postgresCases] : cases) {
        const error = await rejection(stored(type, value));
        expect(error.message).to.match(message);
        expect(error.permanent, error.message).to.equal(true);
      }
    });

    it("are dates only where they have one reading", async () => {
      for (const written of ["25.03.2026", "3/25/2026", "25-3-2026", "2026-03-25", "2026/03/25", "20260325"])
        expect(await stored("date", written), written).to.equal("2026-03-25");
      expect(await stored(MOMENT, "03.03.2026 10:11:12")).to.equal("2026-03-03 10:11:12");
      expect(await stored("text", "04.03.2026")).to.equal("04.03.2026");
      for (const written of [
        "04.03.2026",
        "4/3/2026 10:00",
        "04.03.26",
        "04-Mar-26",
        "040326",
        Buffer.from("4.3.2026"),
      ])
        expect((await rejection(stored(MOMENT, written))).message).to.include(`"${written}"`);
      expect((await rejection(query("select * from kept where v > ?", ["04.03.2026"]))).message).to.include(
        "dateOrder",
      );
      await box.exec("config:property-set -p datasource-db dateOrder DMY");
      try {
        expect(await stored("date", "04/03/2026")).to.equal("2026-03-04");
        expect((await rejection(stored("date", "03/25/2026"))).message).to.include("has no month 25");
      } finally {
        await box.exec("config:property-delete -p datasource-db dateOrder");
      }
    });

    it("that are refused at the commit take the transaction with them", async () => {
      await table("v date");
      const work = async (transaction) => {
        await transaction.query("insert into kept values ('2026-01-01')");
        transaction.atCommit("insert into kept values (?)", ["04.03.2026"]);
      };
      await rejection(sourceIn(box).transaction(work));
      expect(await query("select * from kept")).to.deep.equal([]);
    });

    it("keep every digit in a calculation", async () => {
      await stored("decimal(30,2)", "12345678901234567890.01");
      await query("update kept set v = v + ?", ["0.10"]);
      expect(await query("select v from kept where v = ?", ["12345678901234567890.12"])).to.deep.equal([]);
      expect(await query("select v from kept")).to.deep.equal([{ v: "12345678901234567890.11" }]);
    });

    it("from JSON keep their digits", async () => {
      await table("n int, price decimal(30,2)");
      const steps = `<unmarshal><json/></unmarshal>${to("sql:insert into kept values (:#n, :#price)")}`;
      await box.deploy("flow.xml", context(route("direct:in", steps)));
      await box.request("direct:in", { body: '{"n": 3.0, "price": 1234567890123456789.10}' });
      await box.undeploy("flow.xml");
      expect(await query("select * from kept")).to.deep.equal([{ n: 3, price: "1234567890123456789.10" }]);
    });

    it("keep their columns' order, and no column replaces another", async () => {
      const quote = postgres ? '"' : "`";
      const select = `sql:select 1 as id, 2 as ${quote}2024${quote}, 3 as id, 4 as id_2`;
      await box.deploy("flow.xml", context(route("direct:in", `${to(select)}<marshal><json/></marshal>`)));
      const { body } = await box.request("direct:in");
      await box.undeploy("flow.xml");
      expect(String(body)).to.equal('[{"id":1,"2024":2,"id_3":3,"id_2":4}]');
    });

    it("that do not fit the memory budget are refused as a list, and pass as a stream", async () => {
      const numbers = postgres ? "generate_series(1, 20000)" : "seq_1_to_20000";
      const select = `select repeat('x', 500) as x from ${numbers}`;
      await box.exec("config:property-set -p serai memoryBudget 8MB");
      try {
        expect((await rejection(query(select))).message).to.match(/memoryBudget, 8 MB.*StreamList/);
        let count = 0;
        for await (const rows of sourceIn(box).stream(select)) count += rows.length;
        expect(count).to.equal(20_000);
      } finally {
        await box.exec("config:property-delete -p serai memoryBudget");
      }
    });
  });
}
