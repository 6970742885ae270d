import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { temporaryFolder } from "../support/index.ts";
import { serai } from "../support/serai.ts";

const route = (from, steps) =>
  `<routes xmlns="http://camel.apache.org/schema/spring">\n<route><from uri="${from}"/>\n${steps}</route></routes>`;

describe("route files", () => {
  it("are tested with requests and mocks, also in place of an endpoint", async () => {
    const orders = route(
      "direct:in",
      '<setBody><simple>Hello ${header.name}</simple></setBody><to uri="mock:seen"/><to uri="file:outbox"/>',
    );
    const box = await startContainer({
      copyOf: temporaryFolder({ "deploy/orders.xml": orders }),
      mocks: { "file:*": "outbox" },
    });
    try {
      expect((await box.request("direct:in", { headers: { name: "Ada" } })).body).to.equal("Hello Ada");
      expect(box.mock("outbox").received.map(({ body, headers }) => [body, headers.name])).to.deep.equal([
        ["Hello Ada", "Ada"],
      ]);
      expect(readdirSync(box.home)).not.to.include("outbox");
      expect(box.mock("seen").received).to.have.length(1);
      await box.undeploy("orders.xml");
      expect(box.mock("seen").received).to.deep.equal([]);
    } finally {
      await box.stop();
    }
  });

  it("run once, with relative paths starting in the current folder", async () => {
    const cwd = temporaryFolder({
      "in/a.txt": "an order",
      "copy.xml": route("file:in", '<to uri="file:out"/>'),
      "fail.xml": route(
        "timer:once?repeatCount=1&amp;delay=0",
        '<throwException exceptionType="java.lang.IllegalStateException" message="no good"/>',
      ),
    });
    const [copied, failed] = await Promise.all(
      ["copy.xml", "fail.xml"].map((file) => serai(["run", "--once", file], { cwd })),
    );
    expect([copied.code, failed.code]).to.deep.equal([0, 1]);
    expect(readFileSync(join(cwd, "out/a.txt"), "utf8")).to.equal("an order");
    expect(failed.stdout).to.include("no good");
  });

  const holders = {
    "an open aggregation":
      '<aggregate completionSize="5" aggregationStrategy="#class:GroupedBodyAggregationStrategy"><correlationExpression><constant>a</constant></correlationExpression><to uri="log:done"/></aggregate>',
    "a queued message": '<to uri="activemq:queue:nobody.reads"/>',
  };
  for (const [what, steps] of Object.entries(holders)) {
    it(`keep their throwaway home for ${what}`, async () => {
      const cwd = temporaryFolder({
        "hold.xml": route("timer:once?repeatCount=1&amp;delay=0", `<setBody><constant>x</constant></setBody>${steps}`),
      });
      const TMPDIR = temporaryFolder();
      const { code, stderr } = await serai(["run", "--once", "hold.xml"], { cwd, env: { TMPDIR } });
      expect([code, stderr]).to.deep.equal([
        0,
        `The home is kept, as it holds 1 undelivered message: ${join(TMPDIR, readdirSync(TMPDIR)[0])}\n`,
      ]);
    });
  }

  it("are checked, with the place of each problem", async () => {
    const cwd = temporaryFolder({ "odd.xml": route("direct:in", '<to uri="pigeon:loft"/>') });
    const { code, stdout } = await serai(["check", "--json", "odd.xml"], { cwd });
    expect(code).to.equal(1);
    expect(JSON.parse(stdout)[0].problems[0]).to.include({ code: "COMPONENT_UNKNOWN", line: 3 });
  });
});
