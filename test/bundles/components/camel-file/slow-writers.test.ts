import { appendFileSync, closeSync, openSync, writeSync } from "node:fs";
import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { until } from "../../../support/index.ts";

describe("a file whose writer pauses", () => {
  const flows = useFlows();

  it("is left while it is open for writing, and bundle:diag says so", async function () {
    if (process.platform !== "linux") this.skip();
    flows.write({ "open/orders.csv": "" });
    const writing = openSync(flows.path("open/orders.csv"), "w");
    const reading = openSync(flows.path("open/orders.csv"), "r");
    writeSync(writing, "one\n");
    await flows.deploy(route(`file:open?${QUICK}&delete=true`, to("mock:open")));
    await until(async () => (await flows.box.exec("bundle:diag")).includes("still has it open for writing"));
    writeSync(writing, "two\n");
    closeSync(writing);
    await flows.received("open", 1);
    closeSync(reading);
    expect(flows.bodies("open")).to.deep.equal(["one\ntwo\n"]);
  });

  it("is read again if it grows after it was moved away", async () => {
    flows.write({ "remote/orders.csv": "one\n" });
    await flows.deploy(route(`file:remote?${QUICK}`, to("mock:grown")));
    await until(() => flows.exists("remote/.camel/orders.csv"));
    appendFileSync(flows.path("remote/.camel/orders.csv"), "two\n");
    await flows.received("grown", 2);
    expect(flows.bodies("grown")).to.deep.equal(["one\n", "one\ntwo\n"]);
  });
});
