import { expect } from "chai";
import { startContainer } from "caravanserai/testing";
import { rejection, until } from "../../../support/index.ts";
import { brokerXml } from "../../../support/broker.ts";
import { usage } from "../../broker/activemq-broker/support.ts";
import { bodies, routesXml } from "./support.ts";

// backend:NAME does whatever the test has put in `answers[NAME]`, and backend:dead is down for good.
const BACK_END = `import { component, Outage, registerComponent } from "caravanserai/camel-core";
export function start(ctx) {
  const answers = { unwell: () => Promise.reject(new Outage("The back end", "503")) };
  const refuse = () => Promise.reject(new Outage("The dead host", "refused", refuse));
  answers.dead = refuse;
  ctx.services.register("test.Answers", answers);
  registerComponent(ctx.services, component({
    schemes: ["backend"], summary: "For tests.", options: {},
    produce: ({ path }) => async (x) => answers[path](x),
  }));
}`;

const route = (from, steps) => `<route><from uri="${from}"/>${steps}</route>`;
const to = (uri) => `<to uri="${uri}"/>`;
const DEAD = to("backend:dead");
const ifBad = (steps, otherwise = "") =>
  `<choice><when><simple>\${body} == 'bad'</simple>${steps}</when><otherwise>${otherwise}</otherwise></choice>`;
const FAIL = '<throwException exceptionType="java.io.IOException" message="no"/>';

describe("a target that is unwell", () => {
  let box, answers;
  const deploy = (name, ...routes) => box.deploy(name, routesXml(routes.join("")));
  const parked = async () => JSON.parse(await box.exec("parked:list --json"));
  const send = (queue, body) => box.exec(`activemq:send ${queue} ${body}`);

  before(async () => {
    box = await startContainer({
      features: ["camel-core", "camel-jms", "activemq-broker"],
      etc: { "activemq-broker.xml": brokerXml({}, usage(10, { storeUsage: "1 mb" })) },
    });
    await box.deploy("backend.ts", BACK_END);
    answers = box.container.services.get("test.Answers");
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) if (name !== "backend.ts") await box.undeploy(name);
  });
  after(() => box.stop());

  it("holds up only the messages that need it, however they get there", async () => {
    const ways = {
      direct: (good) => [ifBad(to("direct:dead"), good)],
      seda: (good) => [ifBad(to("seda:dead"), good), route("seda:dead", DEAD)],
      behindSeda: (good) => [to("seda:choose"), route("seda:choose", ifBad(DEAD, good))],
      threads: (good) => [`<threads poolSize="2">${ifBad(DEAD, good)}</threads>`],
      tap: (good) => [ifBad('<wireTap uri="backend:dead"/>', good)],
      toD: (good) => ['<toD uri="direct:${body}"/>', route("direct:bad", DEAD), route("direct:good", good)],
      balancer: (good) => [`<loadBalance><roundRobin/>${DEAD}<pipeline>${good}</pipeline></loadBalance>`],
      handler: (good) => [
        `<onException><exception>java.io.IOException</exception>${DEAD}</onException>${ifBad(FAIL, good)}`,
      ],
      channel: (good) => [
        `<errorHandler><deadLetterChannel deadLetterUri="backend:dead"/></errorHandler>${ifBad(FAIL, good)}`,
      ],
    };
    const routes = Object.entries(ways).flatMap(([name, way]) => {
      const [steps, ...others] = way(`<setBody><constant>${name}</constant></setBody>${to("mock:passed")}`);
      return [route(`jms:queue:${name}`, steps), ...others];
    });
    await deploy("ways.xml", route("direct:dead", DEAD), ...routes);
    for (const name of Object.keys(ways)) for (const body of ["bad", "good"]) await send(name, body);
    await until(() => bodies(box, "passed").length === Object.keys(ways).length);
    expect(bodies(box, "passed")).to.have.members(Object.keys(ways));
    expect(await parked()).to.deep.equal([]);
  });

  it("has no tap parked for it, though more are stored meanwhile", async () => {
    let tries = 0;
    answers.audit = () => {
      tries++;
      return answers.unwell();
    };
    await deploy("taps.xml", route("direct:in", '<wireTap uri="backend:audit"/>'));
    let sent = 0;
    await until(async () => {
      await box.request("direct:in", { body: `order ${++sent}` });
      return tries >= 3;
    });
    const arrived = new Set();
    answers.audit = (x) => arrived.add(x.body);
    await until(() => arrived.size === sent);
    expect(await parked()).to.deep.equal([]);
  });

  it("is told from a tap that fails, which is parked although its message is done", async () => {
    answers.audit = () => Promise.reject(new Error("Not now"));
    await deploy("tap.xml", route("jms:queue:tapped", `<wireTap uri="backend:audit"/>${to("mock:tapped")}`));
    await send("tapped", "order");
    const { id, cause } = await until(async () => (await parked())[0]);
    const arrived = [];
    answers.audit = (x) => arrived.push(x.body);
    await box.exec(`parked:replay ${id}`);
    await until(() => arrived.length > 0);
    expect([cause, arrived, bodies(box, "tapped")]).to.deep.equal(["Not now", ["order"], ["order"]]);
  });

  it("fails a caller whose message the dead letter channel could not take", async () => {
    const channel = '<errorHandler><deadLetterChannel deadLetterUri="backend:dead"/></errorHandler>';
    await deploy("channel.xml", route("direct:in", channel + FAIL));
    expect((await rejection(box.request("direct:in", { body: "order" }))).message).to.include("The dead host");
  });

  it("pauses a source whose reply finds no room, and replies once there is", async () => {
    const body = Buffer.alloc(700_000);
    let runs = 0;
    answers.work = (x) => {
      runs++;
      x.body = body;
    };
    await deploy("reply.xml", route("jms:queue:asked?replyTo=told", to("backend:work")));
    for (const question of ["one", "two"]) await send("asked", question);
    await until(async () => (await box.exec("bundle:diag")).includes("storeUsage"));
    expect(runs).to.be.below(5);
    await deploy("reader.xml", route("jms:queue:told", to("mock:told")));
    await until(() => bodies(box, "told").length === 2);
    expect(await parked()).to.deep.equal([]);
  });

  describe("has its stored hand-overs", () => {
    const sender = route("direct:in", '<to uri="seda:work" pattern="InOnly"/>');
    const store = async () => {
      await deploy("first.xml", sender, route("seda:work", DEAD));
      await box.request("direct:in", { body: "order" });
      await until(async () => (await box.exec("bundle:diag")).includes("wait in the journal"));
    };

    it("follow a seda: consumer to another file", async () => {
      await store();
      await deploy("second.xml", route("seda:work", to("mock:moved")));
      await deploy("first.xml", sender);
      await until(() => bodies(box, "moved").length > 0);
      expect([bodies(box, "moved"), await parked()]).to.deep.equal([["order"], []]);
    });

    it("listed when their file is removed, and replayed into the file that replaces it", async () => {
      await store();
      await box.undeploy("first.xml");
      const [{ id }] = await parked();
      expect((await rejection(box.exec(`parked:replay ${id}`))).message).to.include("No running route");
      await deploy("renamed.xml", sender, route("seda:work", to("mock:renamed")));
      await box.exec(`parked:replay ${id}`);
      await until(() => bodies(box, "renamed").length > 0);
      expect([bodies(box, "renamed"), await parked()]).to.deep.equal([["order"], []]);
    });
  });
});
