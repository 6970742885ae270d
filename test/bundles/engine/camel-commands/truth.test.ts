import { expect } from "chai";
import { startContainer } from "caravanserai/testing";
import { freePort, rejection, until, writeFiles } from "../../../support/index.ts";

const fail = (message) => `<throwException exceptionType="java.lang.IllegalStateException" message="${message}"/>`;
const failOn = (word) => `<filter><simple>\${body} == '${word}'</simple>${fail(word)}</filter>`;
const body = (text) => `<setBody><simple>${text}</simple></setBody>`;
const header = (name) => `<setHeader name="${name}"><simple>\${body}</simple></setHeader>`;
const split = (token, steps, more = "") => `<split ${more}><tokenize token="${token}"/>${steps}</split>`;
const route = (id, steps, more = "") => `<route id="${id}" ${more}><from uri="direct:${id}"/>${steps}</route>`;

/** A step as `kind`, with what it did to the body, the headers that it set, and `!` if it failed. */
function told({ label, closes, error, before, body: after, headers }) {
  const set = Object.keys(headers).filter((name) => before && before.headers[name] !== headers[name]);
  const change = before && before.body !== after ? ` ${before.body}>${after}` : "";
  return `${closes ? "/" : ""}${label.split("[")[0]}${change}${set.map((name) => ` +${name}`).join("")}${error ? "!" : ""}`;
}

describe("what the route commands tell", () => {
  let box;
  const json = async (line) => JSON.parse(await box.exec(`${line} --json`));
  const tested = async (id, text) => (await json(`camel:route-test ${id} "${text}"`)).steps.map(told);
  const failures = async (id) =>
    (await json(`camel:failures ${id}`)).map((one) => `${one.routeId} ${one.outcome} ${one.body}`);

  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
    await box.deploy(
      "shop.xml",
      `<beans xmlns="http://www.springframework.org/schema/beans">
      <bean id="join" class="org.apache.camel.processor.aggregate.StringAggregationStrategy"/>
      <camelContext xmlns="http://camel.apache.org/schema/spring">
        <errorHandler id="dead" type="DeadLetterChannel" deadLetterUri="mock:dead"><redeliveryPolicy maximumRedeliveries="2" redeliveryDelay="0"/></errorHandler>
        ${route("handled", `<onException><exception>java.lang.Exception</exception><handled><constant>true</constant></handled>${body("sorry")}</onException>${fail("no stock")}`)}
        ${route("charge", fail("declined"), 'errorHandlerRef="dead"')}
        ${route("nested", split(";", header("line") + split(",", '<log message="x"/>')))}
        ${route("joined", split(",", body("[${body}]"), 'aggregationStrategy="join"'))}
        ${route("cast", `<multicast>${body("one")}${body("two")}</multicast>${header("after")}`)}
        ${route("orders", split(",", header("item") + failOn("bad") + '<to uri="direct:price"/>'))}
        ${route("price", failOn("noprice"))}
        ${route("careful", `<doTry><to uri="direct:price"/><doCatch><exception>java.lang.Exception</exception>${body("free")}</doCatch></doTry>`)}
        ${route("noisy", fail("again"))}
        <route id="a*"><from uri="direct:star"/><stop/></route>${route("ab", "<stop/>")}${route("off", "<stop/>", 'autoStartup="false"')}
        <route id="files"><from uri="file:inbox?delay=10&amp;readLock=none"/><to uri="http://127.0.0.1:${await freePort()}/"/></route>
      </camelContext></beans>`,
    );
  });
  after(() => box.stop());

  it("puts a failed step before its handler, and shows redeliveries and the dead letter channel", async () => {
    expect(await tested("handled", "order7")).to.deep.equal(["from", "throwException!", "setBody order7>sorry"]);
    expect(await tested("charge", "x")).to.deep.equal(["from", ...Array(3).fill("throwException!"), "deadLetter"]);
    expect(await box.exec("camel:route-test charge x")).to.contain("after a failure that was handled");
    expect(await tested("careful", "noprice")).to.deep.equal([
      "from",
      "doTry",
      "to",
      "from",
      "filter",
      "throwException!",
      "/to!",
      "setBody noprice>free",
    ]);
  });

  it("credits each change to the step that made it", async () => {
    const line = ["setHeader +line", "split"];
    expect(await tested("nested", "a,b;c")).to.deep.equal(["from", "split", ...line, "log", "log", ...line, "log"]);
    expect(await tested("joined", "a,b")).to.deep.equal([
      "from",
      "split",
      "setBody a>[a]",
      "setBody b>[b]",
      "/split a,b>[a][b]",
    ]);
    expect(await tested("cast", "in")).to.deep.equal([
      "from",
      "multicast",
      "setBody in>one",
      "setBody in>two",
      "/multicast in>two",
      "setHeader +after",
    ]);
  });

  it("keeps the failure in a trace that is filtered or cut", async () => {
    const items = Array.from({ length: 400 }, (_, index) => (index === 390 ? "bad" : "tea"));
    const long = await json(`camel:route-test orders ${items.join()}`);
    expect(long.skipped).to.be.above(0);
    expect(told(long.steps.at(-1))).to.equal("throwException!");
    let traced;
    const tracing = box.exec("camel:trace orders --grep rice -n 12").then((text) => {
      traced = text;
    });
    await until(async () => {
      await box.request("direct:orders", { body: "milk" });
      await rejection(box.request("direct:orders", { body: "tea,bad,rice" }));
      return traced;
    });
    await tracing;
    expect(traced).to.contain("Error: bad").and.contain("end[failed]").and.not.contain("milk");
  });

  it("leads from each count of failures to the cause, and to the part that failed", async () => {
    await rejection(box.request("direct:orders", { body: "tea,noprice" }));
    await box.request("direct:handled", { body: "order8" });
    await box.request("direct:careful", { body: "noprice" });
    for (let n = 0; n < 120; n++) await rejection(box.request("direct:noisy"));
    expect((await json("camel:failures orders")).at(-1)).to.deep.include({
      routeId: "price",
      body: "noprice",
      headers: { item: "noprice" },
    });
    expect((await failures("handled")).at(-1)).to.equal("handled handled order8");
    expect((await failures("price")).at(-1)).to.equal("price handled noprice");
    writeFiles(box.container.home.root, { "inbox/order.txt": "two teas" });
    await until(async () => (await failures("files")).includes("files outage two teas"));
  });

  it("lists the routes that need attention, and acts only on the one that is named", async () => {
    await box.exec("camel:route-reset-stats; camel:route-stop files; camel:route-stop a*");
    await box.request("direct:handled");
    await rejection(box.request("direct:noisy"));
    const troubles = (await json("camel:troubles")).map((one) => `${one.route} ${one.state}`);
    expect(troubles).to.have.members(["handled Handled", "noisy Failing", "a* Stopped", "files Stopped"]);
    expect((await rejection(box.exec("camel:route-resume a*"))).message).to.contain("Nothing was done");
  });

  it("finds log entries by their fields and errors, and questions a logger's name", async () => {
    const log = box.container.log.logger("shop.ledger");
    log.info({ orderId: "ORD-777" }, "Invoice sent");
    log.error(new Error("Ledger is locked"), "Posting failed");
    expect(await box.exec("log:display -g ord-777")).to.contain("Invoice sent");
    expect(await box.exec('log:display -g "is locked"')).to.contain("Posting failed");
    expect(await box.exec("log:set TRACE ledger")).to.contain("Did you mean shop.ledger?");
    expect((await rejection(box.exec('log:set DEBUG " "'))).message).to.contain("Name a logger");
  });
});
