import { expect } from "chai";
import { startContainer } from "caravanserai/testing";
import { route, routesXml, to } from "../../../support/flows.ts";
import { call } from "../../../support/http.ts";
import { freePort, rejection, until, writeFiles } from "../../../support/index.ts";

const delay = (ms) => `<delay><constant>${ms}</constant></delay>`;
const answer = (text) => `<setBody><constant>${text}</constant></setBody>`;

describe("routes in a change", () => {
  let box;
  let url;
  before(async () => {
    box = await startContainer({ etc: { "serai.cfg": "drainTimeout = 10s" } });
    url = `http://127.0.0.1:${await freePort()}`;
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
    expect(box.container.log.entries().filter(({ message }) => message.includes("aborted unsettled"))).to.deep.equal(
      [],
    );
  });
  after(() => box.stop());
  const front = (steps) => route(`jetty:${url}/front`, answer("ask") + delay(10) + steps);
  const ask = async () => (await call(`${url}/front`)).text;
  const release = (files) => {
    writeFiles(box.home, Object.fromEntries(Object.entries(files).map(([name, text]) => [`deploy/${name}`, text])));
    return box.container.deploy.sync();
  };

  /** The answers that callers got, without a pause, before, during and after the change. */
  async function answersDuring(change) {
    const answers = [];
    let asking = true;
    const callers = Array.from({ length: 4 }, async () => {
      while (asking) answers.push(await ask());
    });
    await until(() => answers.length >= 4);
    await change();
    const target = answers.length + 8;
    await until(() => answers.length >= target);
    asking = false;
    await Promise.all(callers);
    return [...new Set(answers)].sort((a, b) => a.localeCompare(b));
  }

  const ways = {
    "direct:": (reply) => [to("direct:back"), route("direct:back", reply)],
    "vm:": (reply) => [to("vm:back"), route("vm:back", reply)],
    "a queue": (reply) => [to("activemq:back"), route("activemq:back", reply)],
    "two queues in a row": (reply) => [
      to("activemq:middle"),
      route("activemq:middle", to("activemq:back")) + route("activemq:back", reply),
    ],
    "a queue that passes the request on": (reply) => [
      to("activemq:first"),
      route("activemq:first?disableReplyTo=true", to("activemq:second?preserveMessageQos=true")) +
        route("activemq:second", reply),
    ],
    "a queue that it polls": (reply) => [
      `<to uri="activemq:asked" pattern="InOnly"/><pollEnrich><constant>activemq:answered</constant></pollEnrich>`,
      route("activemq:asked", reply + to("activemq:answered")),
    ],
    "its own listener": (reply) => [to(`${url}/back?bridgeEndpoint=true`), route(`jetty:${url}/back`, reply)],
  };
  for (const [way, make] of Object.entries(ways)) {
    it(`answer work in flight over ${way}, in a redeploy, a release of two files and a backup`, async () => {
      const parts = (version) => make(delay(5) + answer(version));
      const oneFile = (version) => ({ "app.xml": routesXml(front(parts(version)[0]), parts(version)[1]) });
      const twoFiles = (version) => ({
        "app.xml": routesXml(front(parts(version)[0]), `<!-- ${version} -->`),
        "back.xml": routesXml(parts(version)[1]),
      });
      await release(oneFile("v1"));
      const answers = await answersDuring(async () => {
        for (const files of [oneFile("v2"), twoFiles("v3"), twoFiles("v4")]) await release(files);
        await box.container.quiesce(async () => undefined);
      });
      expect(answers)
        .to.include.members(["v1", "v4"])
        .and.satisfy((all) => all.every((text) => /^v\d$/.test(text)));
    });
  }

  it("answer work in flight that calls its own listener from the user's code", async () => {
    const app = (version) => `import { from } from "caravanserai/routes";
      export const routes = [
        from("jetty:${url}/front").delay(30).process(async (x) => { x.body = await (await fetch("${url}/back")).text(); }),
        from("jetty:${url}/back").setBody("${version}"),
      ];`;
    await release({ "app.ts": app("v1") });
    expect(await answersDuring(() => release({ "app.ts": app("v2") }))).to.deep.equal(["v1", "v2"]);
  });

  it("never serve a caller from half of a release that goes back", async () => {
    const tagged = (tag) => routesXml(front(`${to("direct:back")}<setBody><simple>${tag} \${body}</simple></setBody>`));
    const back = (start) => `import { from } from "caravanserai/routes";
      export const routes = [from("direct:back").setBody("back")]; export async function start() { ${start} }`;
    await release({ "a-front.xml": tagged("old"), "back.ts": back("") });
    const failing = back(`await new Promise((resolve) => setTimeout(resolve, 100)); throw new Error("no luck");`);
    expect(await answersDuring(() => release({ "a-front.xml": tagged("new"), "back.ts": failing }))).to.deep.equal([
      "old back",
    ]);
    expect(box.container.deploy.files().map(({ state }) => state)).to.deep.equal(["waiting", "failed"]);
  });

  it("take a service's new method together with the route that calls it", async () => {
    const files = (v) => ({
      "prices.ts": `export const start = (ctx) => ctx.services.register("prices", { quote${v}: () => "release ${v}" });`,
      "shop.xml": routesXml(front(`<bean ref="prices" method="quote${v}"/>`)),
    });
    await release(files(1));
    expect(await answersDuring(() => release(files(2)))).to.deep.equal(["release 1", "release 2"]);
    expect((await rejection(box.deploy("shop.xml", files(3)["shop.xml"]))).message).to.include("quote3");
    await box.deploy("prices.ts", files(3)["prices.ts"]);
    expect(await ask()).to.equal("release 3");
  });

  it("do not wait for the work of another change, which says what it waits for", async () => {
    let open;
    globalThis.gate = new Promise((resolve) => {
      open = resolve;
    });
    const slow = (v) => `import { from } from "caravanserai/routes";
      export const routes = [from("direct:slow").routeId("import").process(() => gate).setBody("${v}")];`;
    await release({ "slow.ts": slow("v1"), "other.xml": routesXml(front(answer("v1"))) });
    const reply = box.request("direct:slow");
    const update = box.deploy("slow.ts", slow("v2"));
    await until(async () => /Draining.*waits for 1 exchange in import/.test(await box.exec("list")));
    await box.deploy("other.xml", routesXml(front(answer("v2"))));
    expect([await ask(), await box.exec("bundle:status slow")]).to.deep.equal(["v2", "Draining"]);
    open();
    await update;
    expect((await reply).body).to.equal("v1");
  });
});
