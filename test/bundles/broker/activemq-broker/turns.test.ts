import { expect } from "chai";
import { readInTurns } from "../../../../bundles/broker/activemq-broker/turns.ts";
import { rejection } from "../../../support/index.ts";
import { range } from "./support.ts";

describe("reading a long list in turns", () => {
  it("lets others run meanwhile, and stops when it has had enough", async () => {
    const visited = [];
    const visitedAtBreaks = [];
    const watch = () => {
      visitedAtBreaks.push(visited.length);
      if (visited.length < 1200) setImmediate(watch);
    };
    setImmediate(watch);
    await readInTurns(range(5000), undefined, (item) => (visited.push(item) < 1200 ? "more" : "enough"));
    expect(visited).to.eql(range(1200));
    expect(visitedAtBreaks).to.eql([1, 501, 1001]);
  });

  it("ends at its next break when it is interrupted", async () => {
    const interruption = new AbortController();
    let visited = 0;
    const reading = readInTurns(range(5000), interruption.signal, () => {
      if (++visited === 10) interruption.abort();
      return "more";
    });
    expect((await rejection(reading)).name).to.equal("AbortError");
    expect(visited).to.equal(501);
  });
});
