import { expect } from "chai";
import fc from "fast-check";
import { parseJson, stringifyJson } from "caravanserai/json";

const LONG = "9007199254740993";

describe("JSON with numbers that a double cannot hold", () => {
  it("keeps every digit, wherever such digits stand", () => {
    const text = fc.constantFrom(
      "a",
      LONG,
      `id: ${LONG}`,
      `[${LONG}]`,
      `", ${LONG}, "`,
      `\0${LONG}`,
      "\\",
      "__proto__",
    );
    const leaf = fc.oneof(text, fc.integer(), fc.constantFrom(BigInt(LONG), -(2n ** 70n), null));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.array(tie("value")),
        fc.dictionary(fc.constantFrom("a", `k ${LONG}`), tie("value")),
      ),
    }));
    const survives = (original) => {
      const written = stringifyJson(original);
      expect(stringifyJson(parseJson(written))).to.equal(written);
    };
    fc.assert(fc.property(value, survives), { seed: 21, numRuns: 300 });
    expect(parseJson(`{"a":${LONG},"b":[0.10000000000000000001],"a":${LONG}1}`).a).to.equal(BigInt(`${LONG}1`));
    expect(String(parseJson("[0.10000000000000000001]")[0])).to.equal("0.10000000000000000001");
  });

  it("is still refused if they make it malformed", () => {
    for (const text of [`{ ${LONG}: 1}`, `[0${LONG}]`, `[${LONG}.]`, `[${LONG} ${LONG}]`, `[${LONG}`])
      expect(() => parseJson(text), text).to.throw("not well-formed");
  });
});
