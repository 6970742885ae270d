// The real program is killed while a saga, a compensation or a page is under way.
import { expect } from "chai";
import { route, routesXml, to } from "../../support/flows.ts";
import { startBackEnd } from "../../support/http.ts";
import { until } from "../../support/index.ts";
import { bareHome, startServer } from "../../support/serai.ts";

const HANGS = new Promise(() => undefined);

describe("kill -9", function () {
  this.timeout(120_000);
  let partner, container;
  const urls = () => partner.requests.map(({ url }) => url);
  async function restart(home) {
    container?.child.kill("SIGKILL");
    await container?.finished;
    container = await startServer(home);
  }
  beforeEach(async () => {
    partner = await startBackEnd();
  });
  afterEach(async () => {
    container.child.kill("SIGKILL");
    await Promise.all([container.finished, partner.stop()]);
  });

  it("loses no compensation, during the saga or during a compensation, and leaves a manual saga open", async () => {
    const step = (name) =>
      route(
        `direct:${name}`,
        `<saga compensation="${partner.url}/undo-${name}"><option key="order"><constant>7</constant></option></saga>${to(`${partner.url}/${name}`)}`,
      );
    const home = bareHome({
      "deploy/a.xml": routesXml(
        route("direct:in", `<saga/>${to("direct:stock")}${to("direct:pay")}${to("direct:ship")}`),
        route("direct:manual", `<saga completionMode="MANUAL" completion="${partner.url}/confirm"/>`),
        ...["stock", "pay", "ship"].map(step),
      ),
    });
    let hangsAt = "/ship";
    partner.answer = ({ url }) => (url === hangsAt ? HANGS : { body: "ok" });
    await restart(home);
    await container.client("camel:send direct:manual a");
    const sending = container.client("camel:send direct:in a");
    await until(() => urls().includes("/ship"));
    hangsAt = "/undo-pay";
    await Promise.all([restart(home), sending]);
    await until(() => urls().includes("/undo-pay"));
    partner.answer = () => ({ body: "ok" });
    await restart(home);
    const sagas = async () => JSON.parse((await container.client("camel:saga-list --json")).stdout);
    await until(async () => (await sagas()).length === 1);
    await container.client(`camel:saga-complete ${(await sagas())[0].id}`);
    await until(() => urls().includes("/confirm"));
    expect(urls().join(" ")).to.equal("/stock /pay /ship /undo-ship /undo-pay /undo-pay /undo-stock /confirm");
    expect(partner.requests[3].headers.order).to.equal("7");
  });

  it("loses no item of a paged API that forgets what it has given", async () => {
    const all = Array.from({ length: 600 }, (_, index) => index);
    const taken = () => partner.requests.filter(({ url }) => url === "/taken").map(({ text }) => Number(text));
    let forgotten = 0;
    let hangsAt = 0;
    partner.answer = ({ url, text }) => {
      if (url === "/taken") return Number(text) === hangsAt ? HANGS : { body: "ok" };
      forgotten = Math.max(forgotten, Number(url.split("=")[1]));
      return { body: JSON.stringify(all.slice(forgotten, forgotten + 50)) };
    };
    const home = bareHome({
      "deploy/a.xml": routesXml(route(`paged:${partner.url}/items?paging=offset`, to(`${partner.url}/taken`))),
    });
    for (hangsAt of [120, 349, 350]) {
      await restart(home);
      await until(() => taken().includes(hangsAt));
    }
    hangsAt = -1;
    await restart(home);
    await until(() => taken().includes(599));
    expect([...new Set(taken())]).to.eql(all);
    expect(taken().length).to.be.below(750);
  });
});
