// The commands that the console's pages rest on.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { startConsole } from "../../../support/console.ts";
import { bodyXml, routesXml, routeXml, toXml } from "../../../support/http.ts";
import { freePort, temporaryFolder, until, writeFiles } from "../../../support/index.ts";

describe("the commands behind the console", () => {
  const home = temporaryFolder();
  let box;
  let invoke;
  const start = async () => {
    box = await startConsole({ home });
    ({ invoke } = await box.signIn("ada"));
  };
  const result = async (...words) => (await invoke(...words)).result;

  before(start);
  after(() => box.stop());

  it("deploys an upload, keeps the old revision when the new one is broken, and removes it", async () => {
    expect(await result("deploy:put", "up.xml", routesXml(routeXml("direct:up", bodyXml("één"))))).to.include({
      state: "deployed",
    });
    expect((await invoke("deploy:put", "up.xml", routesXml(routeXml("direct:up", "<setBodi/>")))).problem).to.include({
      code: "ELEMENT_UNKNOWN",
      file: "deploy/up.xml",
    });
    expect((await box.request("direct:up")).body).to.equal("één");
    for (const name of ["../etc/x.cfg", "a/b.xml", ".hidden"])
      expect((await invoke("deploy:put", name, "x")).problem.code, name).to.equal("OPTION_INVALID");
    expect((await invoke("deploy:remove", "../etc")).problem.code).to.equal("BUNDLE_NOT_SELECTED");
    await invoke("deploy:remove", "up.xml");
    expect(existsSync(join(home, "deploy/up.xml"))).to.equal(false);
  });

  it("sets and removes keys as one change, and keeps secrets out of the log", async () => {
    await invoke("config:set", "shop", "a", "1", "b", "2");
    await invoke("config:set", "--remove=a", "--", "shop", "b", "-x, y", "password", "two words");
    expect((await invoke("config:set", "shop", "odd")).problem.code).to.equal("OPTION_MISSING");
    expect(readFileSync(join(home, "etc/shop.cfg"), "utf8")).to.equal("b = -x, y\npassword = two words\n");
    expect(await result("log:display", "--grep=CONFIG:SET")).to.have.length(3);
    expect(await result("log:display", "--grep=words")).to.eql([]);
  });

  it("runs a test message through any route, one-way, and shows only its own steps", async () => {
    await box.deploy(
      "t.xml",
      routesXml(
        routeXml(
          "timer:never?delay=3600000",
          bodyXml("${body}!") + toXml("direct:next") + toXml("jms:queue:tested"),
          "first",
        ),
        routeXml("direct:next", "<delay><constant>30</constant></delay>", "next"),
        routeXml("timer:noise?period=5&delay=0", bodyXml("noise"), "noise"),
        routeXml("direct:bad", '<throwException exceptionType="java.lang.IllegalStateException" message="no"/>', "bad"),
      ),
    );
    const { steps, error } = await result("camel:route-test", "first", "hi", "a=1");
    expect(error).to.equal(undefined);
    expect(steps.map(({ routeId, stepId, body }) => `${routeId}/${stepId} ${body}`)).to.eql([
      "first/from hi",
      "first/setBody1 hi!",
      "first/to1 hi!",
      "next/from hi!",
      "next/delay1 hi!",
      "first/to2 hi!",
    ]);
    expect((await result("activemq:browse", "tested"))[0])
      .to.include({ body: "hi!" })
      .and.not.have.property("replyTo");
    expect((await result("camel:route-test", "bad")).error).to.equal("no");
    await box.exec("camel:route-stop first");
    expect((await invoke("camel:route-test", "first")).problem.message).to.include("is not running");
    await box.undeploy("t.xml");
  });

  it("counts each message of a real source once for the overview, and gives its route a mean time", async () => {
    await box.deploy(
      "m.xml",
      routesXml(
        routeXml("jms:queue:measured", toXml("direct:inner") + toXml("mock:measured"), "outer"),
        routeXml("direct:inner", "<delay><constant>5</constant></delay>"),
      ),
    );
    const total = async () => (await result("metrics:list", "serai_exchanges_total"))[0].value;
    const before = await total();
    await box.exec("activemq:send -n 3 measured x");
    const [{ meanMs }] = await until(async () => {
      const routes = await result("camel:route-info", "outer");
      return routes[0].statistics.completed === 3 && routes;
    });
    expect((await total()) - before).to.equal(3);
    expect(meanMs).to.be.above(0);
  });

  it("pages through a queue, with and without a selector", async () => {
    for (let index = 0; index < 7; index++) await box.exec(`activemq:send -p odd=${index % 2} paged message-${index}`);
    const bodies = async (...options) => (await result("activemq:browse", "paged", ...options)).map(({ body }) => body);
    expect(await bodies("--skip=2", "--limit=2")).to.eql(["message-2", "message-3"]);
    expect(await bodies("--skip=1", "--selector=odd = 1")).to.eql(["message-3", "message-5"]);
    expect(await bodies("--skip=7")).to.eql([]);
    expect((await result("activemq:browse", "paged", "--cut=3"))[0]).to.include({ body: "mes", bodyLength: 9 });
  });

  it("gives a topic the times of its first use and its last message", async () => {
    await box.deploy("news.xml", routesXml(routeXml("jms:topic:news", toXml("mock:news"))));
    const listed = async (name) => (await result("activemq:topics", "--long", name))[0];
    const { created, updated } = await listed("news");
    expect([Date.parse(created) > 0, updated]).to.eql([true, undefined]);
    const before = Date.now();
    await box.exec("activemq:send topic://news x; activemq:send topic://unheard x");
    expect((await listed("news")).created).to.equal(created);
    for (const time of [
      (await listed("news")).updated,
      (await listed("unheard")).created,
      (await listed("unheard")).updated,
    ])
      expect(Date.parse(time)).to.be.at.least(before);
  });

  it("shows a route whose server is down as paused, and still lists and replays the parked files of others", async () => {
    writeFiles(home, { "inbox/bad.txt": "x" });
    await box.deploy(
      "files.xml",
      routesXml(
        routeXml(`sftp://shop@127.0.0.1:${await freePort()}/in?password=made-up`, toXml("mock:fetched"), "fetch"),
        routeXml(
          "file:inbox?delay=20",
          '<throwException exceptionType="java.lang.IllegalStateException" message="no"/>',
        ),
      ),
    );
    expect(
      await until(async () => (await result("camel:route-list")).find(({ route }) => route === "fetch").paused),
    ).to.include("cannot be reached");
    expect(await until(async () => (await result("file:parked"))[0])).to.include({ name: "bad.txt" });
    expect(await result("file:replay", "--all")).to.eql(["bad.txt"]);
    await box.undeploy("files.xml");
  });

  it("lists a queue's consumers and times, and keeps when it was created", async () => {
    await box.deploy(
      "c.xml",
      routesXml(
        routeXml("jms:queue:timed", '<throwException exceptionType="java.lang.IllegalStateException" message="no"/>'),
      ),
    );
    await box.exec("activemq:send timed x");
    const listed = async (name) => (await result("activemq:queues", "--long", name))[0];
    expect(await until(() => listed("ActiveMQ.DLQ"))).to.include({ takesDeadLetters: true });
    expect((await result("activemq:consumers", "timed")).map(({ delivered }) => delivered)).to.eql([1]);
    const { created, updated, takesDeadLetters } = await listed("timed");
    expect([updated >= created, takesDeadLetters]).to.eql([true, false]);
    await box.stop();
    await start();
    expect(await listed("timed"))
      .to.include({ created })
      .and.not.have.property("updated");
  });
});
