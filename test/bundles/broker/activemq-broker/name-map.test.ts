import { expect } from "chai";
import fc from "fast-check";
import { matchesName } from "../../../../bundles/libraries/messages/destination.ts";
import { NameMap } from "../../../../bundles/broker/activemq-broker/core/name-map.ts";

const dotted = (...segments) =>
  fc.array(fc.constantFrom(...segments), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("."));

describe("a map by destination name", () => {
  it("finds what trying every name finds, while names come and go", () => {
    const step = fc.tuple(fc.boolean(), dotted("a", "b", ""), dotted("a", "b", "", "*", ">"));
    fc.assert(
      fc.property(fc.array(step, { minLength: 20, maxLength: 60 }), (steps) => {
        const map = new NameMap();
        for (const [adds, name, pattern] of steps) {
          if (adds) map.set(name, name);
          else map.delete(name);
          expect(map.matching(pattern)).to.have.deep.members([...map].filter(([each]) => matchesName(pattern, each)));
        }
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});
