import { existsSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { QUICK } from "../../../support/flows.ts";
import { rejection, temporaryFolder, until, writeFiles } from "../../../support/index.ts";

const ROUTES = `import { deadLetterChannel, from } from "caravanserai/routes";
  const check = () => { if (!globalThis.parkedTestMended) throw new Error("not yet"); };
  const channel = deadLetterChannel("jms:queue:dead");
  const once = "redeliveryPolicy.maximumRedeliveries=0";
  export const routes = [
    from("jms:plain?" + once).routeId("plain").process(check).to("mock:out"),
    from("jms:topic:news?durableSubscriptionName=a&" + once).routeId("a").process(check).setBody("for a").to("mock:out"),
    from("jms:topic:news?durableSubscriptionName=b&" + once).routeId("b").process(check).setBody("for b").to("mock:out"),
    from("jms:billing").routeId("billing").errorHandler(channel).setBody((x) => x.body + "!").process(check).to("mock:out"),
    from("file:drop?${QUICK}").routeId("drop").errorHandler(channel).process(check).convertBodyTo("String").to("mock:out"),
    from("file:in?${QUICK}&maxAttempts=1").routeId("in").process(check).convertBodyTo("String").to("mock:out"),
    from("file:kept?${QUICK}&maxAttempts=1&noop=true").routeId("kept").process(check).convertBodyTo("String").to("mock:out"),
    from("jms:plain.eu?" + once).routeId("eu").process(check).to("mock:out"),
    from("file:slow?${QUICK}").routeId("slow").errorHandler(channel).process(check).process(() => globalThis.parkedTestGate()).to("mock:slow"),
    from("direct:parts").split((x) => x.body.split(",")).to("direct:part"),
    from("direct:part").errorHandler(channel).process(check),
  ];`;

describe("the parked list", () => {
  const home = temporaryFolder();
  let box;
  const list = async (filter = "") => JSON.parse(await box.exec(`parked:list --json ${filter}`));
  const parked = (count) => until(async () => (await list()).length === count, `${count} parked things`);
  const bodies = () => box.mock("out").received.map(({ body }) => body);

  before(async () => {
    box = await startContainer({ home });
    await box.deploy("flows.ts", ROUTES);
  });
  beforeEach(() => {
    globalThis.parkedTestMended = false;
  });
  after(() => box.stop());

  it("holds every kind with its origin, through a restart with the routes stopped, and gives each back to its own route", async () => {
    await box.exec("activemq:send plain order; activemq:send topic://news item; activemq:send billing invoice");
    writeFiles(home, { "drop/a.txt": "dropped", "in/b.txt": "moved", "kept/c.txt": "left" });
    await parked(7);
    await box.exec("bundle:stop flows.ts");
    await box.stop();
    box = await startContainer({ home });
    const all = await list();
    expect(new Set(all.map(({ id }) => id)).size).to.equal(7);
    expect(all.every(({ cause }) => cause.includes("not yet"))).to.equal(true);
    expect(await list("--origin topic://news")).to.have.length(2);
    expect((await list("--kind file")).map(({ name }) => name)).to.have.members(["b.txt", "c.txt"]);
    const [dropped] = await list("--route drop");
    expect(await box.exec(`parked:show ${dropped.id}`))
      .to.include("CamelFileName: a.txt")
      .and.include("dropped");
    expect((await rejection(box.exec(`parked:replay ${dropped.id}`))).code).to.equal("PARKED_NOT_REPLAYED");

    globalThis.parkedTestMended = true;
    await box.exec("bundle:start flows.ts");
    await box.exec("parked:replay --all");
    await until(() => bodies().length === 7);
    expect(bodies()).to.have.members(["order", "for a", "for b", "invoice!", "dropped", "moved", "left"]);
    expect(await box.exec("parked:list")).to.equal("Nothing is parked.");
  });

  it("lets activemq:retry return a dead letter channel's message as it arrived", async () => {
    await box.exec("activemq:send billing second");
    await parked(1);
    globalThis.parkedTestMended = true;
    expect(await box.exec("activemq:retry dead")).to.include("Retried 1 message");
    await until(() => bodies().includes("second!"));
  });

  it("discards for good, and leaves a file that it may not move", async () => {
    await box.exec("activemq:send plain unwanted");
    writeFiles(home, { "in/d.txt": "x", "kept/e.txt": "x" });
    await parked(3);
    const { location } = (await list("--route in"))[0];
    globalThis.parkedTestMended = true;
    await box.exec("parked:discard --all");
    writeFiles(home, { "kept/f.txt": "next" });
    await until(() => bodies().includes("next"));
    expect([await list(), existsSync(location), existsSync(join(home, "kept/e.txt"))]).to.eql([[], false, true]);
    expect(bodies()).to.not.include.members(["x"]);
  });

  it("does not take a part of a split for a whole message", async () => {
    await box.request("direct:parts", { body: "p" });
    await parked(1);
    expect((await rejection(box.exec("parked:replay --all"))).message).to.include("activemq:move");
    await box.exec("parked:discard --all");
  });

  it("leaves an origin alone whose name only begins alike, and says when a filter matches nothing", async () => {
    await box.exec("activemq:send plain a; activemq:send plain.eu b");
    await parked(2);
    await box.exec("parked:discard --all --origin queue://plain");
    expect((await list()).map(({ origin }) => origin)).to.eql(["queue://plain.eu"]);
    for (const words of ["list --origin plain", "discard --all --route typo"])
      expect(await box.exec(`parked:${words}`)).to.equal("Nothing parked matches.");
    await box.exec("parked:discard --all --origin plain.eu");
    expect(await list()).to.eql([]);
  });

  it("replays a thing once although a second operator acts on it meanwhile", async () => {
    writeFiles(home, { "slow/a.txt": "once" });
    await parked(1);
    const [{ id }] = await list();
    const waiting = [];
    globalThis.parkedTestMended = true;
    globalThis.parkedTestGate = () =>
      new Promise((resolve) => {
        waiting.push(resolve);
      });
    const first = box.exec(`parked:replay ${id}`);
    await until(() => waiting.length === 1);
    for (const words of [`replay ${id}`, `edit ${id} --body twice`, "discard --all"])
      expect((await rejection(box.exec(`parked:${words}`))).code).to.equal("PARKED_BUSY");
    for (const words of ["retry dead", "purge dead", "move dead plain"])
      expect((await rejection(box.exec(`activemq:${words}`))).code).to.equal("PARKED_BUSY");
    expect(await box.exec("activemq:consume dead")).to.equal("No messages.");
    expect(await box.exec("activemq:send dead other; activemq:purge dead")).to.include(
      "Purged 1 message; 1 left. Another command is replaying or discarding 1 message",
    );
    waiting[0]();
    await first;
    expect([box.mock("slow").received.length, await list()]).to.eql([1, []]);
  });

  it("says how many were replayed when one cannot be", async () => {
    await box.request("direct:parts", { body: "p" });
    await box.exec("activemq:send plain whole");
    await parked(2);
    globalThis.parkedTestMended = true;
    expect((await rejection(box.exec("parked:replay --all"))).message).to.include("Done for 1 of 2; 1 still parked.");
    await until(() => bodies().includes("whole"));
    await box.exec("parked:discard --all");
  });

  it("acts on nothing if an id is unknown, or none is given", async () => {
    await box.exec("activemq:send plain stays");
    await parked(1);
    const [{ id }] = await list();
    for (const words of [`${id} message:0@none`, "", `${id} --all`])
      expect((await rejection(box.exec(`parked:discard ${words}`))).code).to.equal("PARKED_UNKNOWN");
    expect(await list()).to.have.length(1);
  });

  it("replays a row or an object from a queue as it was edited", async () => {
    await box.exec("parked:discard --all");
    for (const [body, edited] of [
      [
        { id: "2", total: "abc", rate: 1.5 },
        { id: "2", total: null, rate: 2 },
      ],
      [{ id: "3" }, { id: "3", lines: [1], 2026: 9.5 }],
      [
        { id: "4", lines: [{ sku: "" }] },
        { id: "4", lines: [{ sku: "tea" }] },
      ],
    ]) {
      globalThis.parkedTestMended = false;
      await box.request("jms:plain?exchangePattern=InOnly", { body });
      await parked(1);
      globalThis.parkedTestMended = true;
      await box.exec(`parked:edit ${(await list())[0].id} --body '${JSON.stringify(edited)}'`);
      expect((await box.mock("out").waitFor((message) => message.body.id === body.id)).body).to.eql(edited);
    }
  });

  it("replays each kind as it was edited, and refuses an edit that it cannot make faithfully", async () => {
    await box.exec("parked:discard --all");
    await box.exec("activemq:send billing invoice -p amount=5");
    writeFiles(home, { "drop/d.txt": "dropped", "in/e.txt": "moved", "in/f.txt": Buffer.from("Müller", "latin1") });
    writeFiles(home, { "kept/g.txt": "left" });
    await parked(5);
    const idOf = async (match) => (await list(`--match ${match}`))[0].id;
    const refusal = async (match, words) =>
      (await rejection(box.exec(`parked:edit ${await idOf(match)} ${words}`))).message;
    expect(await refusal("f.txt", "--body x")).to.include("not UTF-8 text");
    expect(await refusal("g.txt", "--body x")).to.include("cannot be edited here");
    expect(await refusal("billing", "JMSPriority=9")).to.include("only JMSCorrelationID");
    expect(await refusal("billing", "amount=9007199254740993")).to.include("would lose digits");
    expect(await refusal("billing", "amount=five")).to.include("must be written as JSON");

    globalThis.parkedTestMended = true;
    const before = bodies().length;
    await box.exec(`parked:edit ${await idOf("billing")} --body credit amount=6`);
    await box.exec(`parked:edit ${(await list("--route drop"))[0].id} --body "dropped again"`);
    await box.exec(`parked:edit ${await idOf("e.txt")} --body "moved again"`);
    await until(() => bodies().length === before + 3);
    expect(bodies().slice(before)).to.have.members(["credit!", "dropped again", "moved again"]);
    expect(box.mock("out").received.find(({ body }) => body === "credit!").headers.amount).to.equal(6);
    expect((await list()).map(({ name }) => name)).to.have.members(["f.txt", "g.txt"]);
  });
});
