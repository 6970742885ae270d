import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { emptyDatabase } from "../../../support/embedded-database.ts";
import fc from "fast-check";
import { route, routesXml, to } from "../../../support/route-xml.ts";

const format = (writing, reading = writing) => `<marshal>${writing}</marshal><unmarshal>${reading}</unmarshal>`;
const JSON_TEXT = "<marshal><json/></marshal>";
const FROM_JSON = "<unmarshal><json/></unmarshal>";

/** Each takes a row and gives it back. `asText` says that its values are text afterwards. */
const CARRIERS = {
  json: { steps: format("<json/>") },
  csv: {
    steps: `${format('<csv writeHeader="true" escapeFormulas="false"/>', '<csv useMaps="true" delimiter=","/>')}
      <setBody><simple>\${body[0]}</simple></setBody>`,
    asText: true,
  },
  xstream: { steps: format("<xstream/>") },
  packed: { steps: JSON_TEXT + format("<gzipDeflater/>") + format("<base64/>") + FROM_JSON },
  utf16: { steps: JSON_TEXT + format('<string charset="UTF-16"/>') + FROM_JSON },
  queue: { steps: `<to uri="activemq:queue:echo" pattern="InOut"/>` },
  database: {
    steps: `${JSON_TEXT}<setHeader name="row"><simple>\${body}</simple></setHeader>
      ${to("sql:select cast(:#row as text) as carried?outputType=SelectOne")}${FROM_JSON}`,
  },
};

const digits = (least, most) => fc.stringMatching(new RegExp(`^[0-9]{${least},${most}}$`));
const whole = fc
  .tuple(fc.constantFrom("", "-"), fc.integer({ min: 1, max: 9 }), digits(0, 24))
  .map((parts) => parts.join(""));
const decimal = fc
  .tuple(fc.oneof(fc.constant("0"), whole), digits(0, 18), fc.integer({ min: 1, max: 9 }))
  .map(([before, after, last]) => `${before}.${after}${last}`);
const text = fc.string({
  unit: fc.constantFrom("a", "é", "😀", " ", ",", '"', "<", "&", "\n", "\r", "\\", "#", "7"),
  minLength: 1,
});
const value = fc.oneof(
  fc.oneof(whole, decimal).map((number) => ({ json: number, text: number })),
  text.map((each) => ({ json: JSON.stringify(each), text: each })),
);
const name = fc.constantFrom("2026", "2025", "38", "0", "sku", "Größe", "#", "unit price");
const row = fc.uniqueArray(fc.tuple(name, value), { minLength: 1, maxLength: 5, selector: ([key]) => key });

function jsonOf(fields, asText) {
  const members = fields.map(
    ([key, item]) => `${JSON.stringify(key)}:${asText ? JSON.stringify(item.text) : item.json}`,
  );
  return `{"id":"x",${members.join(",")}}`;
}

describe("a row through every pair of formats, queues and databases", () => {
  let box;
  const names = Object.keys(CARRIERS);

  before(async () => {
    box = await startContainer({ etc: { "datasource-db.cfg": `url = ${await emptyDatabase()}\n` } });
    const carriers = names.map((each) => route(`direct:${each}`, CARRIERS[each].steps));
    const entry = route("direct:in", `${FROM_JSON}<routingSlip><header>carriers</header></routingSlip>${JSON_TEXT}`);
    await box.deploy(
      "carriers.xml",
      routesXml(entry, route("activemq:queue:echo", to("log:echo?level=OFF")), ...carriers),
    );
  });
  after(() => box.stop());

  it("keeps its digits, its text and the order of its columns", async () => {
    for (const [seed, pair] of names.flatMap((first) => names.map((second) => [first, second])).entries()) {
      const headers = { carriers: pair.map((each) => `direct:${each}`).join(",") };
      const asText = pair.some((each) => CARRIERS[each].asText);
      const property = fc.asyncProperty(row, async (fields) => {
        const { body } = await box.request("direct:in", { body: jsonOf(fields, false), headers });
        expect(body, headers.carriers).to.equal(jsonOf(fields, asText));
      });
      await fc.assert(property, { seed, numRuns: 12 });
    }
  });
});
