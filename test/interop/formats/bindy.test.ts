// Each layout is also written as an annotated Java class. Real Bindy and we read the same texts, and write them again.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { useFlows } from "../../support/flows.ts";
import { temporaryFolder } from "../../support/index.ts";
import { camelJars } from "../camel/peer.ts";

const PACKAGES = {
  BigDecimal: "java.math.",
  LocalDate: "java.time.",
  LocalDateTime: "java.time.",
  LocalTime: "java.time.",
};
const inOrder = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, field], index) => [name, { pos: index + 1, ...field }]));
const csv = (name, record, fields, texts, locale) => ({
  name,
  type: "Csv",
  layout: { separator: ",", ...record, fields: inOrder(fields) },
  texts,
  locale,
});
const fixed = (name, record, fields, texts) => ({
  name,
  type: "Fixed",
  layout: { ...record, fields: inOrder(fields) },
  texts,
});
const cents = { type: "BigDecimal", precision: 2 };

const CASES = [
  csv("Texts", {}, { a: {}, b: { trim: true }, c: { defaultValue: "none" }, d: { required: true } }, [
    "a, b ,c,d\n,,,d\r\n",
    '"a","b",c,d',
    "a,b,c,",
    "a,b,c,d,e",
    "",
  ]),
  csv("Quoted", { quoting: true, crlf: "UNIX" }, { a: {}, b: {} }, ['"a,b","say ""hi"" now"\nc,d']),
  csv(
    "Headed",
    { separator: "\\|", skipFirstLine: true, generateHeaderColumns: true, endWithLineBreak: false },
    { a: { columnName: "First" }, b: { type: "Integer" } },
    ["First|b\nx|1\ny|-2"],
  ),
  csv("Skipping", { skipField: true, separator: "\t" }, { a: {}, c: { pos: 3 } }, ["a\tb\tc\td"]),
  csv(
    "Numbers",
    {},
    {
      a: { type: "Integer" },
      b: { type: "Long" },
      c: cents,
      d: { type: "BigDecimal" },
      e: { type: "Double", precision: 2 },
    },
    [
      "007,9007199254740993,12.5,0.125,1.25\n-1,,-0.10,12345678901234567890.5,0.125",
      "1.5,1,1,1,1",
      "2147483648,1,1,1,1",
      "x,1,1,1,1",
    ],
  ),
  csv("Rounded", {}, { a: { ...cents, rounding: "CEILING" }, b: { ...cents, rounding: "HALF_UP" } }, [
    "1.001,1.005\n-1.009,-0.004",
  ]),
  csv(
    "Patterns",
    { separator: ";" },
    { a: { ...cents, pattern: "#,##0.00" }, b: { type: "Integer", pattern: "0000" } },
    ["1.234,50;0012\n0,10;7"],
    "de",
  ),
  csv(
    "Marks",
    { separator: ";" },
    { a: { ...cents, pattern: "#,###.00", decimalSeparator: ",", groupingSeparator: "'" } },
    ["1'234,50"],
    "us",
  ),
  csv("Truths", {}, { a: { type: "Boolean" }, b: { type: "Boolean" } }, ["true,FALSE"]),
  csv(
    "Dates",
    {},
    {
      a: { type: "Date", pattern: "dd-MM-yyyy HH:mm", timezone: "Europe/Berlin" },
      b: { type: "LocalDate", pattern: "yyMMdd" },
      c: { type: "LocalDateTime", pattern: "dd MMM yyyy HH:mm:ss" },
      d: { type: "LocalTime", pattern: "HHmmss" },
    },
    [
      "04-07-2027 10:30,990304,04 Mar 2027 10:30:05,081501\n31-10-2027 02:30,,,",
      "30-02-2027 10:30,990304,,",
      "04-07-2027 10:30,991304,,",
    ],
  ),
  fixed(
    "Padded",
    { length: 24 },
    {
      a: { pos: 1, length: 4, type: "Integer", paddingChar: "0" },
      b: { pos: 5, length: 6, align: "L", trim: true },
      c: { pos: 11, length: 7, ...cents, impliedDecimalSeparator: true, paddingChar: "0" },
      d: { pos: 18, length: 4, paddingChar: "*", trim: true },
      e: { pos: 22, length: 3 },
    },
    [
      "0012Ana   0001250**ab x \n\n1000Zoë   0000005****abc",
      "0012Ana   0001250**ab x",
      "0012Ana   0001250**ab x y",
      "00x2Ana   0001250**ab x ",
    ],
  ),
  fixed(
    "InTurn",
    { crlf: "UNIX" },
    { a: { length: 3 }, b: { length: 8, type: "Date", pattern: "yyyyMMdd" }, c: { length: 6, ...cents, trim: true } },
    ["abc20270304  12.5", "abc20270304  12.5 x"],
  ),
  fixed(
    "Lenient",
    { ignoreMissingChars: true, ignoreTrailingChars: true, length: 6 },
    { a: { length: 3 }, b: { length: 3, align: "L", trim: true } },
    ["abcd\nabcdefgh\nabc"],
  ),
];

function annotation(name, settings) {
  const literal = (key, value) => (key === "paddingChar" ? `'${value}'` : JSON.stringify(value));
  return `@${name}(${Object.entries(settings)
    .map(([key, value]) => `${key} = ${literal(key, value)}`)
    .join(", ")})`;
}

function javaClass({ name, type: kind, layout: { fields, ...record } }) {
  const members = Object.entries(fields).map(
    ([key, { type = "String", ...field }]) =>
      `${annotation("DataField", field)} public ${PACKAGES[type] ?? ""}${type} ${key};`,
  );
  return `${annotation(kind === "Csv" ? "CsvRecord" : "FixedLengthRecord", record)} public static class ${name} { ${members.join("\n")} }`;
}

async function askBindy() {
  const judge = readFileSync(join(import.meta.dirname, "BindyJudge.java"), "utf8");
  const folder = temporaryFolder({
    "BindyJudge.java": judge.replace(/\}\s*$/, () => `${CASES.map(javaClass).join("\n")}}`),
    "cases.json": JSON.stringify(CASES.map(({ name, type, locale, texts }) => ({ name, type, locale, texts }))),
  });
  const settings = [
    "-Xmx256m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
    "-Duser.language=en",
  ];
  const words = [
    ...settings,
    "-cp",
    (await camelJars()).join(delimiter),
    "BindyJudge.java",
    "cases.json",
    "results.json",
  ];
  await promisify(execFile)("java", words, { cwd: folder });
  return JSON.parse(readFileSync(join(folder, "results.json"), "utf8"));
}

const shown = (value) => (value === null ? null : String(value instanceof Date ? value.getTime() : value));
const fieldsOf = (record) => Object.fromEntries(Object.entries(record).map(([key, value]) => [key, shown(value)]));

describe("bindy, with real Camel as the judge", () => {
  const flows = useFlows();
  const zone = process.env.TZ;
  let camels;
  before(async () => {
    process.env.TZ = "UTC";
    camels = await askBindy();
  });
  after(() => {
    if (zone === undefined) delete process.env.TZ;
    else process.env.TZ = zone;
  });

  async function outcome(body) {
    const records = (await flows.box.request("direct:read", { body })).body;
    return {
      records: records.map(fieldsOf),
      written: (await flows.box.request("direct:write", { body: records })).body,
    };
  }

  for (const [index, { name, type, layout, locale, texts }] of CASES.entries()) {
    it(name, async () => {
      await flows.box.deploy(
        "rows.ts",
        `import { from } from "caravanserai/routes";
        const options = ${JSON.stringify({ type, classType: layout, locale, unwrapSingleInstance: false })};
        export const routes = [from("direct:read").unmarshal("bindy", options), from("direct:write").marshal("bindy", options)];`,
      );
      // Two refusals agree too, so a case with a slip in it would prove nothing.
      expect(camels[index][0]).to.not.equal("fails");
      expect(await Promise.all(texts.map((text) => outcome(text).catch(() => "fails")))).to.eql(camels[index]);
    });
  }
});
