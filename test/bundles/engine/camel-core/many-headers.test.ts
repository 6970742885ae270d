import { expect } from "chai";
import { to, useFlows } from "../../../support/flows.ts";

const numbered = (count) => Array.from({ length: count }, (_, index) => [`Field${index}`, index]);
const fieldsOf = ({ headers }) => Object.entries(headers).filter(([name]) => /^(?:Field|Added)/.test(name));
const setHeader = (name) => `<setHeader name="${name}"><constant>new</constant></setHeader>`;

describe("a message's headers", () => {
  const flows = useFlows();

  // With the square of 100,000 this would take minutes.
  for (const count of [127, 128, 129, 100_000])
    it(`stay apart from those of its copies, where there are ${count}`, async () => {
      const change = `${setHeader("Added")}${setHeader("FIELD5")}<removeHeader name="field0"/>${setHeader("FIELD6")}`;
      const send = await flows.through(`<multicast>
        <pipeline>${change}${to(`mock:changed${count}`)}</pipeline>${to(`mock:same${count}`)}</multicast>`);
      await send("", Object.fromEntries(numbered(count)));
      const [changed] = await flows.received(`changed${count}`, 1);
      const [same] = await flows.received(`same${count}`, 1);
      const expected = numbered(count).with(5, ["Field5", "new"]).with(6, ["Field6", "new"]).slice(1);
      expect(fieldsOf(changed).join()).to.equal([...expected, ["Added", "new"]].join());
      expect(fieldsOf(same).join()).to.equal(numbered(count).join());
    });

  it("cannot be written as a date where it holds an invalid one", async () => {
    const send = await flows.through("<setBody><simple>Due ${header.due}</simple></setBody>");
    const failure = await send("", { due: new Date(NaN) }).catch((error) => error);
    expect(failure.message).to.include("Invalid time value");
  });
});
