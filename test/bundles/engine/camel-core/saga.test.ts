import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { startBackEnd } from "../../../support/http.ts";
import { rejection, until } from "../../../support/index.ts";
import { routesTs } from "./support.ts";

const HEADER = "Long-Running-Action";
const setBody = (text) => `<setBody><simple>${text}</simple></setBody>`;
const raiseOn = (body) =>
  `<filter><simple>\${body} == '${body}'</simple><throwException exceptionType="java.io.IOException" message="no"/></filter>`;
const saga = (name, attributes = "") =>
  `<saga ${attributes}><compensation uri="direct:undo"/><completion uri="direct:confirm"/>
    <option key="what"><simple>${name} \${body}</simple></option></saga>`;
const CALLED = [
  route("direct:undo", setBody("undo ${header.what}") + to("mock:calls")),
  route("direct:confirm", setBody("confirm ${header.what}") + to("mock:calls")),
];

describe("saga", () => {
  const flows = useFlows();
  const send = (body, headers = {}, uri = "direct:in") => flows.box.request(uri, { body, headers });
  const listed = async (what) => JSON.parse(await flows.box.exec(`${what} --json`));
  async function calls() {
    await until(async () => (await listed("camel:saga-list")).length === 0, "the sagas to end");
    return flows.bodies("calls");
  }

  it("completes or compensates every step that has joined, the newest first, the failed one too", async () => {
    await flows.deploy(
      route("direct:in", saga("order") + to("direct:stock") + to("direct:pay")),
      route("direct:stock", saga("stock", 'propagation="MANDATORY"')),
      route("direct:pay", saga("pay") + raiseOn("b")),
      ...CALLED,
    );
    expect((await send("a")).headers).not.to.have.property(HEADER);
    expect(await calls()).to.eql(["confirm pay a", "confirm stock a", "confirm order a"]);
    await rejection(send("b"));
    expect((await calls()).slice(3)).to.eql(["undo pay b", "undo stock b", "undo order b"]);
  });

  it("keeps each part's own options when a split enlists one step many times", async () => {
    const parts = `<split stopOnException="true"><tokenize token=","/>${to("direct:line")}</split>`;
    await flows.deploy(
      route("direct:in", `<saga/>${parts}`),
      route("direct:line", saga("line") + raiseOn("3")),
      ...CALLED,
    );
    await rejection(send("1,2,3,4"));
    expect(await calls()).to.eql(["undo line 3", "undo line 2", "undo line 1"]);
  });

  it("compensates when the commit after its last step is refused", async () => {
    const refuse = `(x) => x.unit.add({ commit() { throw new Error("refused"); } })`;
    const options = `{ compensation: "direct:undo", completion: "direct:confirm", options: { what: (x) => x.body } }`;
    await flows.deploy(...CALLED);
    await flows.box.deploy("a.ts", routesTs(`from("direct:in").saga(${options}).process(${refuse})`));
    await rejection(send("a"));
    expect(await calls()).to.eql(["undo a"]);
  });

  it("stays open in MANUAL mode until it is decided, once, by a message, an operator or its timeout", async () => {
    await flows.deploy(
      route("direct:in", saga("order", 'completionMode="MANUAL" timeout="1h"')),
      route("direct:yes", to("saga:complete")),
      route("direct:join", saga("late")),
      ...CALLED,
    );
    const [a, b, c] = await Promise.all(["a", "b", "c"].map(async (body) => (await send(body)).headers));
    expect((await listed("camel:saga-list")).map(({ state }) => state)).to.eql(["open", "open", "open"]);
    await send("", a, "direct:yes");
    await flows.received("calls", 1);
    await flows.box.exec(`camel:saga-compensate ${b[HEADER]}`);
    await flows.received("calls", 2);
    await flows.box.clock.advance("1h");
    expect(await calls()).to.eql(["confirm order a", "undo order b", "undo order c"]);
    await send("", a, "direct:yes");
    for (const uri of ["direct:yes", "direct:join"])
      expect((await rejection(send("", c, uri))).message).to.contain("it is compensated");
    expect((await rejection(send("", c, "direct:join"))).message).to.contain("REQUIRES_NEW");
  });

  it("lets no compensation overtake the step that outlasts the timeout", async () => {
    const slow = `${to("mock:began")}<delay><constant>7200000</constant></delay>${to("mock:calls")}`;
    await flows.deploy(route("direct:in", saga("order", 'timeout="1h"') + slow), ...CALLED);
    const failing = rejection(send("a"));
    await flows.received("began", 1);
    await flows.box.clock.advance("2h");
    expect((await failing).message).to.contain("has timed out");
    expect(await calls()).to.eql(["a", "undo order a"]);
  });

  it("waits out a compensation's outage through a redeploy, parks what cannot pass, and goes on", async () => {
    let status = 503;
    const backEnd = await startBackEnd({ answer: () => ({ status }) });
    const deploy = (revision) =>
      flows.deploy(
        route("direct:in", saga("order") + to("direct:pay")),
        route("direct:pay", `<saga compensation="${backEnd.url}/${revision}"/>${raiseOn("a")}`),
        ...CALLED,
      );
    await deploy(1);
    await rejection(send("a"));
    await until(async () => (await flows.box.exec("bundle:diag")).includes("They wait in the journal"));
    expect(flows.bodies("calls")).to.eql([]);
    status = 413;
    await deploy(2);
    expect(await calls()).to.eql(["undo order a"]);
    const [parked] = await listed("parked:list");
    status = 200;
    const before = backEnd.requests.length;
    await flows.box.exec(`parked:replay ${parked.id}`);
    await until(() => backEnd.requests.length > before);
    await backEnd.stop();
    expect(backEnd.requests.at(-1).url).to.equal("/2");
    expect(await calls()).to.eql(["undo order a"]);
  });

  it("keeps a message's next try behind the compensation of its last, and no other message", async () => {
    const slow = `<delay><constant>3600000</constant></delay>${setBody("undo ${header.what}")}${to("mock:calls")}`;
    const fails = `<filter><header>fails</header>${raiseOn("a")}</filter>`;
    await flows.deploy(
      route(
        "direct:in",
        `<saga compensation="direct:undo"><option key="what"><simple>\${body}</simple></option></saga>${to("mock:calls")}${fails}`,
      ),
      route("direct:undo", to("mock:undoing") + slow),
    );
    await rejection(send("a", { fails: true }));
    await flows.received("undoing", 1);
    const impatient = rejection(send("a"));
    await send("b");
    await flows.box.clock.advance("59m55s");
    expect((await impatient).message).to.contain("is still being compensated");
    const patient = send("a");
    await send("c");
    await flows.box.clock.advance("5s");
    await patient;
    expect(await calls()).to.eql(["a", "b", "c", "undo a", "a"]);
  });

  it("tries a failed compensation again, and is written in YAML", async () => {
    const backEnd = await startBackEnd({ answer: () => ({ status: backEnd.requests.length === 1 ? 500 : 200 }) });
    await flows.box.deploy(
      "a.yaml",
      `- from:
    uri: direct:in
    steps:
      - saga:
          compensation: { uri: "${backEnd.url}" }
          completion: mock:calls
          option:
            - { key: order, simple: "\${body}" }
      - throwException: { exceptionType: java.io.IOException, message: "no" }`,
    );
    await rejection(send("a"));
    expect(await calls()).to.eql([]);
    await backEnd.stop();
    expect(backEnd.requests.map(({ headers }) => headers.order)).to.eql(["a", "a"]);
  });
});
