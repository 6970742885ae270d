import { expect } from "chai";
import fc from "fast-check";
import { HeaderMap } from "../../../../bundles/engine/camel-core/runtime/headers.ts";

const name = fc.constantFrom("a", "A", "b", "Content-Type", "content-type", "__proto__", "7");
const which = fc.nat(2);
const change = fc.record({
  verb: fc.constantFrom("set", "set", "setFrom", "delete", "merge", "retain", "become"),
  target: which,
  other: which,
  name,
});

/** Headers as a Map from the name in lower case to the name as first written, the value and the source. */
function applyToModel(models, { verb, target, other, name: written }, value) {
  const model = models[target];
  const key = written.toLowerCase();
  const put = ([spelling, ...rest]) =>
    model.set(spelling.toLowerCase(), [model.get(spelling.toLowerCase())?.[0] ?? spelling, ...rest]);
  if (verb === "set") put([written, value]);
  if (verb === "setFrom") put([written, value, "http"]);
  if (verb === "delete" || verb === "retain") model.delete(key);
  if (verb === "merge") [...models[other].values()].forEach(put);
  if (verb === "become") models[target] = new Map(models[other]);
}

function apply(maps, { verb, target, other, name: written }, value) {
  const map = maps[target];
  if (verb === "set") map.set(written, value);
  if (verb === "setFrom") map.setFrom("http", written, value);
  if (verb === "delete") map.delete(written);
  if (verb === "retain") map.retain((held) => held.toLowerCase() !== written.toLowerCase());
  if (verb === "merge" || verb === "become") map[verb](maps[other]);
}

describe("headers that share their names and values", () => {
  it("each behave as a map of their own", () => {
    const behavesAsModel = (changes) => {
      const maps = [new HeaderMap(), new HeaderMap(), new HeaderMap()];
      const models = maps.map(() => new Map());
      for (const [value, step] of changes.entries()) {
        apply(maps, step, value);
        applyToModel(models, step, value);
        expect(maps.map((map) => map.withSources())).to.eql(models.map((model) => [...model.values()]));
        expect(maps[step.other].get(step.name)).to.equal(models[step.other].get(step.name.toLowerCase())?.[1]);
      }
    };
    fc.assert(fc.property(fc.array(change, { maxLength: 30, size: "max" }), behavesAsModel), { seed: 21 });
  });

  it("stay right while more names come than are remembered", () => {
    const early = new HeaderMap();
    early.set("Kept", 1);
    for (let serial = 0; serial < 20_000; serial++) {
      const copy = new HeaderMap().become(early);
      copy.set(`Name${serial}`, serial);
      if (copy.get(`NAME${serial}`) !== serial || copy.get("kept") !== 1) expect.fail(`Header ${serial} is lost.`);
    }
    early.set("KEPT", 2);
    expect(early.toObject()).to.eql({ Kept: 2 });
  });
});
