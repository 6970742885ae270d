import { inspect } from "node:util";
import { startContainer, StepCoverage } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, temporaryFolder } from "../support/index.ts";

const DAY = 86_400_000;
const module = (routes, rest = "") =>
  `import { from, errorHandler, deadLetterChannel, onException } from "caravanserai/routes"; ${rest}
  export const routes = [\n${routes}];`;
const REMINDER = `<route><from uri="direct:order"/>
  <aggregate id="unpaid" completionTimeout="30d" aggregationStrategy="#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy">
    <correlationExpression><simple>\${body}</simple></correlationExpression><to uri="mock:reminded"/>
  </aggregate></route>`;
const xml = (routes) => `<routes xmlns="http://camel.apache.org/schema/spring">${routes}</routes>`;

describe("the test kit with routes", () => {
  let box;
  const bodies = (name) => box.mock(name).received.map(({ body }) => body);

  describe("in one container", () => {
    before(async () => {
      box = await startContainer({ now: "2031-03-01T12:00:00Z" });
    });
    afterEach(async () => {
      for (const { name } of box.container.deploy.files()) await box.undeploy(name);
    });
    after(() => box.stop());

    it("has mocks that answer in the order given", async () => {
      box.replaceEndpoint("http://partner*", "partner");
      await box.deploy("ask.ts", module('from("direct:ask").to("http://partner.example/orders")'));
      const ask = () => box.request("direct:ask", { body: "7", headers: { kept: 1 } });
      const partner = box.mock("partner");
      partner.reply(async ({ body }) => `got ${body}`, { headers: { status: "ok" } });
      partner.fail("busy", { times: 2 }).reply("once", { times: 1 });
      expect([(await rejection(ask())).message, (await rejection(ask())).message]).to.eql(["busy", "busy"]);
      expect((await ask()).body).to.equal("once");
      expect(await ask()).to.eql({ body: "got 7", headers: { kept: 1, status: "ok" } });
      expect(bodies("partner")).to.eql(["7", "7", "7", "7"]);
      expect(() => partner.fail("never", { times: 0 })).to.throw("times");
      partner.reset();
      expect((await ask()).body).to.equal("7");
      expect(partner.received).to.have.length(1);
    });

    it("awaits a mock, and says what came instead", async () => {
      await box.deploy("pass.ts", module('from("seda:in").to("mock:first").to("mock:out")'));
      const send = (body) => box.request("seda:in?waitForTaskToComplete=Never", { body });
      const out = box.mock("out");
      const waits = Promise.all([out.waitFor(2), out.waitFor(({ body }) => body === "b")]);
      await send("a");
      await send("b");
      const [both, second] = await waits;
      expect([both.length, second.body]).to.eql([2, "b"]);
      box.mock("first").fail("blocked", { times: 1 });
      await send("c");
      await box.mock("first").waitFor(3);
      const { message } = await rejection(out.waitFor(3, { timeout: "50ms" }));
      expect(message).to.match(/mock:out did not receive 3 messages within 50 ms. It has 2[^]*'b'[^]*blocked/);
    });

    it("passes a 30-day timeout at once, and not a minute early, beside a poll and a daily schedule", async () => {
      const others = `<route><from uri="timer:poll?period=500"/><to uri="mock:polled"/></route>
        <route><from uri="cron:daily?schedule=0+0+6+*+*+?"/><setBody><simple>\${date:now:MM-dd}</simple></setBody><to uri="mock:daily"/></route>`;
      await box.deploy("remind.xml", xml(REMINDER + others));
      await box.request("direct:order", { body: "unpaid" });
      const before = box.clock.now();
      await box.clock.advance(30 * DAY - 60_000);
      expect(bodies("reminded")).to.eql([]);
      await box.clock.advance("1m");
      expect((await box.mock("reminded").waitFor())[0].body).to.equal("unpaid");
      expect(box.clock.now() - before).to.be.within(30 * DAY, 30 * DAY + 60_000);
      expect(new Set(bodies("daily")).size).to.equal(30);
      expect(bodies("daily")).to.include("03-15");
    });

    it("lets one wait lead to the next, through retries and a queue's scheduled message", async () => {
      const routes = `errorHandler(deadLetterChannel("mock:dead", { maximumRedeliveries: 2, redeliveryDelay: "1h", maximumRedeliveryDelay: "1h" })),
        from("direct:in").setHeader("AMQ_SCHEDULED_DELAY", ${10 * DAY}).to("jms:queue:later"),
        from("jms:queue:later").delay(${20 * DAY}).to("mock:flaky")`;
      await box.deploy("chain.ts", module(routes));
      box.mock("flaky").fail("down");
      await box.request("direct:in", { body: "x" });
      await box.clock.advance("9d");
      await box.clock.advance("21d90m");
      expect([bodies("flaky").length, bodies("dead").length]).to.eql([2, 0]);
      await box.clock.advance("31m");
      expect([bodies("flaky").length, bodies("dead").length]).to.eql([3, 1]);
    });

    it("refuses what is no length of time", async () => {
      for (const time of ["soon", -1, NaN])
        expect(await rejection(box.clock.advance(time))).to.be.instanceOf(RangeError);
    });
  });

  it("keeps the container's deadlines in the machine's time, and carries the clock through a restart", async () => {
    const options = { home: temporaryFolder(), features: ["camel-core"], config: { serai: { drainTimeout: "200ms" } } };
    box = await startContainer(options);
    await box.deploy("remind.xml", xml(REMINDER));
    await box.deploy("stuck.ts", module(`from("direct:stuck").delay(${900 * DAY})`));
    await box.request("direct:order", { body: "unpaid" });
    const stuck = rejection(box.request("direct:stuck"));
    const slow = box.deploy("slow.ts", "export const start = () => new Promise((done) => setTimeout(done, 400));");
    await box.clock.advance("20d");
    await slow;
    const now = box.clock.now();
    await box.stop();
    await stuck;
    box = await startContainer({ ...options, now });
    try {
      await box.clock.advance("9d");
      expect(bodies("reminded")).to.eql([]);
      await box.clock.advance("1d");
      await box.mock("reminded").waitFor();
    } finally {
      await box.stop();
    }
    expect(Math.abs(box.clock.now() - Date.now())).to.be.below(1000);
  });

  it("gathers which steps ran, through a redeploy and after the stop", async () => {
    const source = module(`onException(["Exception"], { handled: true }).setBody("sorry"),
      from("direct:sort", { id: "sort" }).choice()
        .when((x) => x.body === "a").to("mock:a")
        .otherwise().to("mock:b"),
      from("direct:other", { id: "other" }).to("mock:c")`);
    const coverage = new StepCoverage();
    box = await startContainer({ features: ["camel-core"], coverage });
    try {
      await box.deploy("sort.ts", source);
      await box.request("direct:sort", { body: "a" });
      expect(inspect(box.coverage())).to.match(
        /never ran: to\[mock:b\] at deploy\/sort.ts:6:\d+\n[^]*3 of 8 steps ran \(37%\)$/,
      );
      await box.undeploy("sort.ts");
      await box.deploy("sort.ts", source);
      box.mock("b").fail("no");
      await box.request("direct:sort", { body: "b" });
    } finally {
      await box.stop();
    }
    expect(coverage.missed.map(({ routeId, label }) => [routeId, label])).to.eql([["other", "to[mock:c]"]]);
  });
});
