// What needs no broker. test/interop/kafka/ has the rest.
import { expect } from "chai";
import fc from "fast-check";
import { assignEvenly } from "../../../bundles/components/camel-kafka/consumer/assignor.ts";
import { Progress } from "../../../bundles/components/camel-kafka/consumer/progress.ts";
import { isNode22 } from "../../interop/peers/node22.ts";
import { temporaryFolder } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";

describe("kafka:", () => {
  it("routes each record once through any number of owners, whatever order they finish in", () => {
    const owner = fc.record({ fetches: fc.nat(30), finishes: fc.array(fc.nat(40), { maxLength: 40 }) });
    const property = fc.property(fc.uniqueArray(fc.nat(60)), fc.array(owner, { maxLength: 6 }), (unsorted, owners) => {
      const log = unsorted.toSorted((one, other) => one - other);
      const done = [];
      let position = { offset: 0, metadata: "" };
      for (const { fetches, finishes } of [...owners, { fetches: Infinity, finishes: [...log.keys()] }]) {
        const progress = new Progress(position);
        const fetched = log.filter((offset) => offset >= progress.next).slice(0, fetches);
        const begun = fetched.filter((offset) => progress.begin(offset));
        for (const index of new Set(finishes.filter((one) => one < begun.length))) {
          progress.finish(begun[index]);
          done.push(begun[index]);
        }
        position = progress.position();
        expect(done).to.include.members(log.filter((offset) => offset < position.offset));
      }
      expect(done.toSorted((one, other) => one - other)).to.eql(log);
    });
    fc.assert(property, { seed: 18, numRuns: 500 });
  });

  it("keeps a commit's metadata within the broker's limit, and skips nothing unfinished for it", () => {
    const offsets = [...Array(9000).keys()];
    const first = new Progress({ offset: 0, metadata: "" });
    for (const offset of offsets) if (first.begin(offset) && offset % 2 === 1) first.finish(offset);
    expect(first.position().metadata.length).to.be.within(3000, 4096);
    const second = new Progress(first.position());
    const skipped = offsets.filter((offset) => !second.begin(offset));
    expect(skipped.length).to.be.above(500);
    expect(skipped.filter((offset) => offset % 2 === 0)).to.eql([]);
  });

  it("ignores metadata that belongs to another offset or another client", () => {
    for (const metadata of ["serai/1 7 0 5", "checkpoint 3"])
      expect(new Progress({ offset: 3, metadata }).begin(3)).to.equal(true);
  });

  it("gives partitions only to their topic's subscribers", () => {
    const members = new Map(Object.entries({ one: { topics: ["a"] }, two: { topics: ["a", "b"] } }));
    const topics = new Map(Object.entries({ a: { partitionsCount: 3 }, b: { partitionsCount: 1 } }));
    const shares = assignEvenly("one", members, new Set(["a"]), { topics });
    expect(shares.map(({ assignments }) => [...assignments.values()])).to.eql([
      [{ topic: "a", partitions: [0, 2] }],
      [
        { topic: "a", partitions: [1] },
        { topic: "b", partitions: [0] },
      ],
    ]);
  });

  it("is checked without its driver, and says which Node it needs", async () => {
    const cwd = temporaryFolder({
      "flow.xml":
        '<route xmlns="http://camel.apache.org/schema/spring"><from uri="kafka:in?brokers=127.0.0.1:1"/><to uri="log:out"/></route>',
    });
    const [{ problems }] = JSON.parse((await serai(["check", "--json", "flow.xml"], { cwd })).stdout);
    expect(problems.map(({ code }) => code)).to.eql(isNode22 ? [] : ["NODE_TOO_OLD"]);
    if (!isNode22) expect(problems[0].message).to.include("needs Node 22.22 or later");
  });
});
