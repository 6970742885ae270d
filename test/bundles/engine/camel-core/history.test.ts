import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, startBackEnd } from "../../../support/http.ts";
import { freePort, temporaryFolder, until, writeFiles } from "../../../support/index.ts";
import { useContainers } from "../../../core/support.ts";

const routes = (...all) =>
  `import { from } from "caravanserai/routes"; import { permanent } from "caravanserai/values"; export const routes = [${all.join(",")}];`;
const find = async (box, words) => JSON.parse(await box.exec(`message:find ${words} --json`));
const summary = ({ legs }) => legs.map(({ route, outcome, sentTo }) => [route, outcome, ...sentTo].join(" "));
const historyOf = (home) =>
  readdirSync(join(home, "data/log/history")).map((name) => join(home, "data/log/history", name));

describe("message:find", () => {
  const { start } = useContainers();
  const features = ["camel-jms", "activemq-broker"];

  it("follows a key through HTTP, queues and a worker, says where the message is, and remembers after a restart", async () => {
    const port = await freePort();
    const backEnd = await startBackEnd();
    const home = temporaryFolder();
    const box = await start({ home, features, etc: { "workers.cfg": "heavy.bundles = billing" } });
    await box.deploy(
      "intake.xml",
      `<route id="intake"><from uri="jetty:http://127.0.0.1:${port}/orders"/>
        <businessKey name="orderId"><jsonpath>$.id</jsonpath></businessKey><to uri="jms:orders" pattern="InOnly"/></route>`,
    );
    for (const id of ["A&B 1", "A&B 12"]) {
      const reply = await call(`http://127.0.0.1:${port}/orders`, { body: JSON.stringify({ id, card: "4111-1111" }) });
      expect(Object.keys(reply.headers).join()).to.not.match(/camel/i);
    }
    expect((await find(box, '"A&B 1"')).now.map(({ state, place }) => `${state} ${place}`)).to.deep.equal([
      "waiting queue://orders",
    ]);

    let answer;
    backEnd.answer = () =>
      new Promise((resolve) => {
        answer = resolve;
      });
    await box.deploy(
      "billing.ts",
      routes(`from("jms:orders").routeId("billing").to("${backEnd.url}/bill?key=1").to("jms:invoices")`),
    );
    await until(() => answer);
    expect((await find(box, '"A&B 1"')).now[0]).to.include({ state: "in flight" });
    backEnd.answer = () => ({ body: "billed" });
    answer({ body: "billed" });
    await until(async () => (await find(box, '"A&B 12"')).legs.length === 2);
    await backEnd.stop();
    expect(Object.keys(backEnd.requests[0].headers).join()).to.not.match(/camel/i);
    await box.stop();

    const again = await start({ home, features });
    const found = await find(again, '--key ORDERID "A&B 1"');
    expect(summary(found)).to.deep.equal([
      "intake done jms://orders",
      `billing done ${backEnd.url}/bill jms://invoices`,
    ]);
    expect(found.legs[1]).to.deep.include({ worker: "heavy-0", keys: [["orderId", "A&B 1"]] });
    expect(await again.exec('message:find "A&B 1"')).to.contain("Now: waiting in queue://invoices");
    expect(await again.exec('message:find --key customer "A&B 1"')).to.contain("Nothing is known");
    expect(
      historyOf(home)
        .map((file) => readFileSync(file, "utf8"))
        .join(),
    ).to.not.contain("4111");
  });

  it("finds a waiting message by a header whose name has dots and hyphens", async () => {
    const box = await start({ features });
    await box.deploy("intake.ts", routes('from("direct:in").to("jms:orders?exchangePattern=InOnly")'));
    await box.request("direct:in", { body: "x", headers: { "shop.order-id": "7" } });
    expect(await box.exec("message:find --key shop.order-id 7")).to.contain("Now: waiting in queue://orders");
  });

  it("finds one row of a file with the file's outcome, and the file where it is parked", async () => {
    const box = await start();
    const { root } = box.container.home;
    await box.deploy(
      "rows.ts",
      routes(`from("file:inbox?delay=10&readLock=none").routeId("rows").split((x) => x.text().split(","))
        .businessKey("orderId", (x) => x.text()).process((x) => { if (x.text() === "bad") throw permanent(new Error("no\\tprice")); }).to("mock:out").end()`),
    );
    writeFiles(root, { "inbox/march.csv": "7,bad,77" });
    await until(async () => (await find(box, "7")).now.length > 0);
    const found = await find(box, "7");
    expect(summary(found)).to.deep.equal(["rows failed", "rows done mock://out"]);
    expect(found.legs[0]).to.include({ name: "march.csv", part: false });
    expect(found.now[0]).to.include({ state: "parked" });
    expect((await find(box, "bad")).legs[1].cause).to.match(/^rows\/process\d+: no price$/);
    const [, id] = /correlation id (\S+):/.exec(box.logged());
    for (const value of [id, "march.csv"]) expect((await find(box, value)).legs[0].outcome).to.equal("failed");
  });

  it("finds a message that got its key only in the route that failed, and one that waits in seda:", async () => {
    const box = await start({ features, etc: { "workers.cfg": "heavy.bundles = far" } });
    const failing = (queue) =>
      `from("jms:${queue}?redeliveryPolicy.maximumRedeliveries=0")
        .businessKey("orderId", (x) => x.text()).process(() => { throw new Error("no"); })`;
    await box.deploy("far.ts", routes(failing("Consumer.far.VirtualTopic.Pay")));
    await box.deploy(
      "near.ts",
      routes(
        failing("pay"),
        `from("direct:in").businessKey("orderId", (x) => x.text()).to("seda:later?waitForTaskToComplete=Never")`,
        `from("seda:later").process(() => globalThis.historyTestGate)`,
      ),
    );
    const id = await box.exec("activemq:send pay near-1");
    await box.exec("activemq:send topic://VirtualTopic.Pay far-1");
    for (const value of ["near-1", "far-1", id])
      await until(async () => (await find(box, value)).now[0]?.state === "parked", `${value} to be parked`);
    expect((await find(box, id)).legs).to.have.length(1);

    await box.exec("activemq:pause pay; parked:replay --all --origin pay");
    expect((await find(box, "near-1")).now.map(({ place }) => place)).to.eql(["queue://pay"]);

    let open;
    globalThis.historyTestGate = new Promise((resolve) => {
      open = resolve;
    });
    for (const body of ["first", "second"]) await box.request("direct:in", { body });
    const { now } = await find(box, "second");
    open();
    expect(now).to.have.length(1);
  });

  it("does not take another parked file of the same name for the one that held the key", async () => {
    const box = await start();
    const { root } = box.container.home;
    const reading = (
      id,
    ) => `from("file:${id}?delay=10&readLock=none").routeId("${id}").split((x) => x.text().split(","))
      .businessKey("orderId", (x) => x.text()).process((x) => { if (x.text() === "bad") throw permanent(new Error("no")); }).end()`;
    await box.deploy("rows.ts", routes(reading("north"), reading("south")));
    const parked = async () => JSON.parse(await box.exec("parked:list --json"));
    writeFiles(root, { "north/daily.csv": "7,bad", "south/daily.csv": "8,bad" });
    await until(async () => (await parked()).length === 2);
    const { now } = await find(box, "7");
    expect(now).to.have.length(1);
    expect(now[0].place).to.contain("north");

    await box.exec(`parked:edit ${now[0].id} --body 7`);
    await until(async () => (await find(box, "7")).legs.length === 4);
    writeFiles(root, { "north/daily.csv": "9,bad" });
    await until(async () => (await find(box, "9")).now.length === 1);
    expect((await find(box, "7")).now).to.eql([]);
  });

  it("finds a correlation id with no step, also among dead letters, and keeps to its size", async () => {
    const box = await start({ features, etc: { "history.cfg": "size = 1MB" } });
    await box.deploy(
      "pay.xml",
      `<camelContext xmlns="http://camel.apache.org/schema/spring" errorHandlerRef="dead">
        <errorHandler id="dead" type="DeadLetterChannel" deadLetterUri="jms:pay.dead"/>
        <route id="pay"><from uri="jms:pay"/><throwException exceptionType="java.lang.Exception" message="declined"/></route>
        <route id="busy"><from uri="direct:busy"/><businessKey name="n"><simple>\${body}</simple></businessKey></route></camelContext>`,
    );
    await box.request("jms:pay?exchangePattern=InOnly", { body: "x", headers: { JMSCorrelationID: "abc-1" } });
    await until(async () => (await find(box, "abc-1")).now.some(({ state }) => state === "parked"));
    const found = await find(box, "abc-1");
    expect(summary(found).at(-1)).to.equal("pay handled jms://pay.dead");
    expect(found.legs.at(-1).cause).to.contain("declined");
    expect(found.now).to.have.length(1);

    for (let n = 0; n < 30_000; n++) await box.request("direct:busy", { body: n % 2 ? n : "often" });
    expect((await find(box, "29999")).legs).to.have.length(1);
    expect((await find(box, "1")).legs).to.deep.equal([]);
    expect(await find(box, "-n 3 often"))
      .to.include({ cut: true })
      .and.to.have.property("legs")
      .of.length(3);
    const sizes = historyOf(box.container.home.root).map((file) => statSync(file).size);
    expect(sizes.reduce((sum, size) => sum + size)).to.be.below(2 ** 20);
  });
});
