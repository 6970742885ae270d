import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until } from "../../../support/index.ts";

const BATCHES = `<routes><route id="batch"><from uri="direct:in"/>
  <aggregate id="pairs" aggregationStrategy="#class:StringAggregationStrategy" completionSize="2">
    <correlationExpression><header>k</header></correlationExpression>
    <filter><simple>\${variable.global:mended} == null</simple><throwException exceptionType="java.io.IOException" message="No room"/></filter>
    <to uri="mock:out"/>
  </aggregate></route>
  <route><from uri="direct:mend"/><setVariable name="global:mended"><constant>yes</constant></setVariable></route></routes>`;

describe("the groups of an aggregate, in the shell", () => {
  let box;
  const groups = async (options = "") => JSON.parse(await box.exec(`camel:group-list ${options} --json`));
  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
  });
  after(() => box.stop());

  it("are listed, replayed and purged for good", async function () {
    this.timeout(60_000);
    await box.deploy("batches.xml", BATCHES);
    for (const body of ["a1", "a2", "b1", "b2", "c1"])
      await box.request("direct:in", { body, headers: { k: body[0] } });
    expect((await rejection(box.exec(`camel:group-purge ${(await groups())[0].id}`))).code).to.equal("GROUP_UNKNOWN");
    await until(async () => (await groups("--parked")).length === 2, "two parked groups", 40_000);
    const [a, , c] = await groups();
    expect([a, c].map(({ id: _id, ...row }) => row)).to.deep.equal([
      { route: "batch", step: "pairs", key: "a", size: 2, state: "parked", tries: 4, error: "No room" },
      { route: "batch", step: "pairs", key: "c", size: 1, state: "open", tries: 0, error: "" },
    ]);
    expect(await box.exec("bundle:diag batches.xml")).to.contain("2 groups are parked");
    await box.request("direct:mend");
    expect(await box.exec(`camel:group-purge ${a.id}`)).to.equal(`Dropped group ${a.id} (key a, size 2)`);
    await box.exec("camel:group-replay --all");
    await box.exec(`camel:group-replay ${c.id}`);
    expect(await box.exec("bundle:diag batches.xml")).not.to.contain("parked");
    await box.exec("bundle:restart batches.xml");
    expect(await groups()).to.deep.equal([]);
    expect(box.mock("out").received.map(({ body }) => body)).to.deep.equal(["b1b2", "c1"]);
  });
});
