import { readFileSync } from "node:fs";
import { expect } from "chai";
import fc from "fast-check";
import { compileSelector } from "../../../../bundles/libraries/messages/selector/index.ts";
import { message } from "../../broker/activemq-broker/support.ts";

function outcome(selector, properties = {}, headers = {}, convert = false) {
  const {
    JMSType: type,
    JMSPriority: priority,
    JMSCorrelationID: correlationId,
    JMSTimestamp: timestamp,
    JMSMessageID: id,
    JMSDeliveryMode: mode,
  } = headers;
  const subject = message("q", "", {
    properties,
    type,
    priority,
    correlationId,
    timestamp,
    id,
    persistent: mode !== "NON_PERSISTENT",
  });
  try {
    return compileSelector(selector, convert)?.matches(subject) ?? true;
  } catch (error) {
    expect(error.code, error.stack).to.equal("SELECTOR_INVALID");
    return "error";
  }
}

describe("selectors", () => {
  it("give the answers of the conformance cases", () => {
    const cases = readFileSync(new URL("selectors.jsonl", import.meta.url), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(cases).to.have.length(229);
    expect(
      cases.filter(
        ({ selector, properties, headers, expect: wanted }) => outcome(selector, properties, headers) !== wanted,
      ),
    ).to.eql([]);
  });

  it("follow JMS where ActiveMQ departs from it, and keep Java's number types", () => {
    const properties = {
      qty: 7,
      city: "Lisbon",
      alpha: "A",
      Market: "100",
      größe: 1,
      whole: { type: "double", value: 7 },
      tiny: { type: "byte", value: 7 },
      tenth: { type: "float", value: Math.fround(0.1) },
      huge: 9007199254740993n,
      face: "a😀b",
    };
    const answers = {
      true: [
        "NOT qty = 8",
        "NOT city LIKE 'x%'",
        "qty / 2 = 3",
        "whole / 2 = 3.5",
        "tiny / 2 = 3",
        "qty / 2.0 = 3.5",
        "tenth = 0.1f",
        "0.5D = .5",
        "0x64L = 100",
        "größe = 1",
        "huge = 9007199254740993",
        "huge > 9007199254740992",
        "huge - 1 = 9007199254740992",
        "-9223372036854775808 < 0",
        "- - qty = 7",
        "face LIKE 'a_b'",
        "(qty > 1) = TRUE",
        " ",
      ],
      false: [
        "NOT qty > 5",
        "gone = gone",
        "qty <> gone",
        "NOT (qty = gone)",
        "Market <> 100",
        "qty <> '7'",
        "city > alpha",
        "tenth = 0.1",
      ],
      error: [
        "qty % 2 = 1",
        "qty = 7 /* x */",
        "qty = 99999999999999999999",
        "city + 'x' = 'y'",
        "qty = NULL",
        "qty IN (7)",
        "qty + 1",
        "'a'",
        'city = "Lisbon"',
        "1.2.3 = 1",
      ],
    };
    for (const [wanted, selectors] of Object.entries(answers)) {
      for (const selector of selectors) expect(String(outcome(selector, properties)), selector).to.equal(wanted);
    }
  });

  it("answer as ActiveMQ does where JMS is silent", () => {
    const answers = {
      true: [
        "NULL OR TRUE",
        "gone + 1 IS NULL",
        "'abc' LIKE 'a%'",
        "qty NOT LIKE '7'",
        "qty > 1 = TRUE",
        "qty / 0 > 1",
        "NOT (qty / 0 = 0)",
      ],
      false: ["NULL", "NOT NULL", "qty + NULL = 1", "qty IN ('7')", "qty NOT IN ('7')", "1 = TRUE"],
      error: ["TRUE = 1", "NULL <> qty", "1 < qty < 9", "qty = 7 IS"],
    };
    for (const [wanted, selectors] of Object.entries(answers)) {
      for (const selector of selectors) expect(String(outcome(selector, { qty: 7 })), selector).to.equal(wanted);
    }
  });

  it("read text as numbers and booleans on request", () => {
    const properties = { Market: "100", price: "1.5", ok: "true", code: "007" };
    for (const selector of [
      "Market = 100",
      "Market = '100'",
      "Market + 1 > 100",
      "price BETWEEN 1 AND 2",
      "ok",
      "ok = TRUE",
      "code = 7",
      "code <> '7'",
    ]) {
      expect(outcome(selector, properties, {}, true), selector).to.equal(true);
      expect(outcome(`convert_string_expressions:${selector}`, properties), selector).to.equal(true);
    }
  });

  it("say where the fault is", () => {
    expect(() => compileSelector("qty = 7 AND AND")).to.throw(
      "at character 13: expected a name or a value, but found AND",
    );
  });

  it("cope with very long ones, and refuse very deep ones", () => {
    expect(outcome(Array.from({ length: 20_000 }, (_, n) => `id = ${n}`).join(" OR "), { id: 19_999 })).to.equal(true);
    expect(outcome(`text LIKE '${"%a".repeat(50)}%b'`, { text: "a".repeat(50_000) })).to.equal(false);
    expect(outcome(`${"(".repeat(5000)}a${")".repeat(5000)}`)).to.equal("error");
  });

  it("match LIKE as a regular expression does", () => {
    const word = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    fc.assert(
      fc.property(word(["a", "b", "%", "_"]), word(["a", "b", "\n"]), (pattern, text) => {
        expect(outcome(`text LIKE '${pattern}'`, { text })).to.equal(
          new RegExp(`^${pattern.replaceAll("%", ".*").replaceAll("_", ".")}$`, "s").test(text),
        );
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  it("either work or are refused, whatever is typed", () => {
    const piece = fc.constantFrom(
      "a",
      "'x'",
      "1",
      "2.5",
      "(",
      ")",
      "NOT",
      "AND",
      "OR",
      "=",
      "<",
      "-",
      "/",
      "IN",
      ",",
      "LIKE",
      "IS",
      "NULL",
      "BETWEEN",
      "TRUE",
      "'",
      "ESCAPE",
    );
    const value = fc.constantFrom(1, "x", true, null, 2n, Buffer.from("x"), [1], new Map(), {
      type: "char",
      value: 65,
    });
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 7 }), value, (pieces, a) => {
        expect(outcome(pieces.join(" "), { a })).to.be.oneOf([true, false, "error"]);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});
