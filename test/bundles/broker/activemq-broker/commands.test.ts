import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { range, startBroker, stopBrokers } from "./support.ts";

describe("the activemq: and jms: commands", () => {
  afterEach(stopBrokers);

  it("send, list, browse and consume", async () => {
    const { box, browse } = await startBroker();
    const id = await box.exec(`activemq:send orders "grüße" -p n=5,zip=01234,ok=true --type order --priority 7`);
    await box.exec(`activemq:send orders --file ${temporaryFolder({ "a.bin": Buffer.from([0, 255]) })}/a.bin`);
    await box.exec("echo piped | activemq:send orders");
    expect([...browse("orders")[0].properties]).to.eql([
      ["n", 5],
      ["zip", "01234"],
      ["ok", true],
    ]);
    const [row] = JSON.parse(await box.exec("activemq:queues --json"));
    expect([row.name, row.depth, row.bytes > 0]).to.eql(["orders", 3, true]);
    const shown = JSON.parse(await box.exec("jms:browse orders --json"));
    expect(shown.map(({ body, encoding }) => [body, encoding])).to.eql([
      ["grüße", undefined],
      ["AP8=", "base64"],
      ["piped", undefined],
    ]);
    expect(await box.exec(`jms:consume orders -s "n = 5"`))
      .to.include(id)
      .and.include("body: grüße");
    expect(await box.exec("jms:count orders")).to.equal("2");
  });

  it("take Karaf's connection factory first, under jms:", async () => {
    const { box, holds } = await startBroker();
    await box.exec("jms:send /jms/test orders one");
    await box.exec("echo two | jms:send jms/amq orders");
    await box.exec("jms:send amq three");
    expect(await box.exec("jms:count jms/amq orders")).to.equal("2");
    expect(await box.exec("jms:count amq")).to.equal("1");
    expect(await box.exec("jms:browse ConnectionFactory orders")).to.include("body: two");
    await box.exec("jms:move amq orders amq");
    expect(holds("amq")).to.eql(["three", "one", "two"]);
    expect(JSON.parse(await box.exec("jms:queues jms/amq --json")).map(({ name }) => name)).to.eql(["amq", "orders"]);
    expect(await box.exec("jms:info jms/amq")).to.include("localhost");
    expect((await rejection(box.exec("jms:send orders hello world"))).message).to.include(
      '"orders" is no connection factory',
    );
    expect((await rejection(box.exec("jms:count"))).message).to.include('needs "queue"');
  });

  it("take Karaf's login options, and never mistake a factory for a queue or a pattern", async () => {
    const { box, holds, broker } = await startBroker();
    const refusal = async (line) => (await rejection(box.exec(line))).message;
    const [{ name }] = JSON.parse(await box.exec("jms:connectionfactories --json"));
    await box.exec(`jms:send -u karaf -p karaf ${name} orders one --property n=1`);
    expect(await box.exec(`jms:browse -v -u karaf -p karaf ${name} orders`))
      .to.include("n: 1")
      .and.include("body: one");
    expect(await refusal("jms:send orders two -p n=2")).to.include("Karaf's password");
    expect(await refusal(`jms:send ${name} orders`)).to.include("Give the body");
    expect(await refusal(`jms:count ${name}`)).to.include('needs "queue"');
    expect(await refusal("jms:queues test")).to.include("neither a connection factory nor a pattern");
    expect([broker.admin.destinations().length, holds("orders")]).to.eql([1, ["one"]]);
  });

  it("read a destination as routes and STOMP clients spell it", async () => {
    const b = await startBroker();
    const subscriber = b.listen("topic://t");
    for (const name of [
      "queue:q",
      "/queue/q",
      "jms:queue:q",
      "activemq:q",
      "Queue://q",
      "topic:t",
      "/topic/t",
      "activemq:topic:t,queue:q",
    ])
      await b.box.exec(`activemq:send ${name} x`);
    expect((await subscriber.got(3)).length).to.equal(3);
    expect(await b.box.exec("activemq:move queue:q /queue/r")).to.equal("Moved 6 messages; 0 left.");
    const listed = async (kind) =>
      JSON.parse(await b.box.exec(`activemq:dstat ${kind} --json`)).map(({ name }) => name);
    expect([await listed("queues"), await listed("topics"), await listed("")]).to.eql([
      ["q", "r"],
      ["t"],
      ["q", "r", "t"],
    ]);
    expect((await rejection(b.box.exec("activemq:create topic:t"))).message).to.include("takes one queue");
    await b.send("topic:odd", "x");
    expect(await b.box.exec("activemq:purge topic:odd")).to.equal("Purged 1 message; 0 left.");
  });

  it("keep a body's control characters from the terminal", async () => {
    const b = await startBroker();
    await b.send("q", "a\u001b[2Jb");
    expect(await b.box.exec("activemq:browse q")).to.include("body: a\\x1b[2Jb");
  });

  it("move and purge long queues, leaving what is in flight", async () => {
    const b = await startBroker();
    await b.sendAll("a", range(2500));
    await b.listen("a", { prefetch: 1 }).got(1);
    expect(await b.box.exec("activemq:move a b")).to.include("Moved 2499 messages; 1 left. Consumers hold 1 message");
    expect(await b.box.exec("activemq:move b b -n 1")).to.equal("Moved 1 message; 2499 left.");
    expect(b.holds("b")).to.eql([...range(2498, 2), "1"]);
    expect((await rejection(b.box.exec("activemq:move b topic://nobody"))).message).to.include("Nothing would receive");
    expect((await rejection(b.box.exec("activemq:purge b -s ''"))).message).to.include("The selector is empty");
    expect(await b.box.exec("activemq:purge b")).to.equal("Purged 2499 messages; 0 left.");
  });

  it("pause a queue, over a restart", async () => {
    let b = await startBroker();
    await b.box.exec("activemq:create q; activemq:pause q; activemq:send q x");
    b = await b.restart();
    const listener = b.listen("q");
    await b.idle();
    expect([listener.texts(), await b.box.exec("activemq:queues")].join()).to.match(/^,.*paused/s);
    await b.box.exec("activemq:resume q");
    expect(await listener.got(1)).to.eql(["x"]);
  });

  it("retry one dead letter, those that match, or all", async () => {
    const b = await startBroker();
    for (const n of [0, 1, 2, 3]) await b.send("q", String(n), { properties: { n } });
    const { consumer } = b.listen("q", { each: (delivery) => delivery.reject("bad") });
    await until(() => b.holds("ActiveMQ.DLQ").length === 4);
    consumer.close();
    expect(await b.box.exec(`activemq:retry --id ${b.browse("ActiveMQ.DLQ")[3].id}`)).to.equal(
      "Retried 1 message; 3 left.",
    );
    expect(await b.box.exec('activemq:retry -s "n = 1"')).to.equal("Retried 1 message; 2 left.");
    expect(await b.box.exec("activemq:retry")).to.equal("Retried 2 messages; 0 left.");
    expect(b.holds("q")).to.eql(["3", "1", "0", "2"]);
  });

  it("delete what holds messages only by force, and name a near miss", async () => {
    const b = await startBroker();
    b.client({ clientId: "c" })
      .listen("topic://t", { subscription: { name: "s", durable: true } })
      .consumer.close();
    await b.send("orders,topic://t", "x");
    expect((await rejection(b.box.exec("activemq:purge ordres"))).message).to.include('Did you mean "orders"?');
    expect((await rejection(b.box.exec("activemq:delete orders"))).message).to.include("--force");
    expect(await b.box.exec("activemq:delete -f orders")).to.equal("Deleted queue://orders with 1 message.");
    expect(JSON.parse(await b.box.exec("activemq:subscriptions --json"))[0]).to.include({
      clientId: "c",
      name: "s",
      topics: "t",
      depth: 1,
    });
    await b.box.exec("activemq:unsubscribe -c c s");
    expect((await b.restart()).broker.admin.usage().storeBytes).to.equal(0);
  });
});
