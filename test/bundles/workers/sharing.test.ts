import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/http.ts";
import { freePort, rejection, until, writeFiles } from "../../support/index.ts";
import { route, routesXml, to } from "../../support/route-xml.ts";
import { numbers, routesTs, sorted, useWorkers } from "../../support/workers.ts";

describe("what the workers of a group share", function () {
  this.timeout(60_000);
  const rig = useWorkers({ groups: ["pair"] });
  const read = (...path) => readFileSync(join(rig.box.home, ...path), "utf8");

  it("keeps every version of a file that both write", async () => {
    const write = to("file:kept?fileName=latest&fileExist=Move&moveExisting=old");
    await rig.box.deploy("pair-write.xml", routesXml(route("jms:in", write + to("jms:out"))));
    await rig.sendAll("in", numbers(60));
    await rig.received("out", 60);
    const old = readdirSync(join(rig.box.home, "kept/old")).map((name) => read("kept/old", name));
    expect(sorted([...old, read("kept/latest")])).to.deep.equal(numbers(60));
  });

  it("does not mix the parts of what both append", async () => {
    const routes = `from("jms:in").convertBodyTo("byte[]").to("file:log?fileName=all&fileExist=Append&appendChars=;").to("jms:out")`;
    await rig.box.deploy("pair-append.ts", routesTs(routes));
    await rig.sendAll("in", numbers(200));
    await rig.received("out", 200);
    expect(sorted(read("log/all").split(";"))).to.deep.equal(["", ...numbers(200)]);
  });

  it("gives a file that has no marker to one of them", async () => {
    writeFiles(join(rig.box.home, "inbox"), Object.fromEntries(numbers(20).map((body) => [body, body])));
    const routes = `from("jms:in").pollEnrich("file:inbox?readLock=none&delete=true&delay=10")
      .convertBodyTo("String").delay(10).to("jms:out")`;
    await rig.box.deploy("pair-poll.ts", routesTs(routes));
    await rig.sendAll("in", numbers(20));
    expect(sorted(await rig.received("out", 20))).to.deep.equal(numbers(20));
  });

  it("lets them and the main process use one client id on the embedded broker", async () => {
    const subscriber = (name) =>
      routesXml(route(`jms:topic:news?clientId=shop&durableSubscriptionName=${name}`, to(`jms:${name}`)));
    await rig.box.deploy("near.xml", subscriber("near"));
    await rig.box.deploy("pair-far.xml", subscriber("far"));
    await rig.send("topic:news", "one");
    expect([await rig.received("near", 1), await rig.received("far", 1)]).to.deep.equal([["one"], ["one"]]);
  });

  it("gives a route without an id one name, also in a replacement that has seen fewer routes", async () => {
    const url = `http://127.0.0.1:${await freePort()}/pid`;
    await rig.box.deploy("pair-earlier.ts", routesTs('from("direct:earlier").log("")'));
    await rig.box.deploy("pair-http.ts", routesTs(`from("jetty:${url}").setBody(() => String(process.pid))`));
    await rig.box.undeploy("pair-earlier.ts");
    const [first, second] = rig.workers("pair").map(({ pid }) => String(pid));
    rig.kill("pair", 1);
    await until(async () => ![first, second].includes((await call(url)).text), "the replacement's answer");
    expect((await call(url)).status).to.equal(200);
    await rig.running("pair");
    expect((await rig.box.exec("camel:route-list")).split("\n").filter((row) => row.includes(url))).to.have.length(1);
  });

  it("refuses an MQTT client id that both would send with", async () => {
    const sender = routesXml(route("jms:in", to(`paho:a?brokerUrl=tcp://127.0.0.1:${await freePort()}&clientId=one`)));
    const error = await rejection(rig.box.deploy("pair-mqtt.xml", sender));
    expect(error.message).to.include('The MQTT client id "one" cannot be used in several workers');
  });

  it("takes a revision that needs a new feature, and lists its SOAP endpoint once", async () => {
    const address = `http://127.0.0.1:${await freePort()}/orders`;
    await rig.box.deploy("pair-soap.xml", routesXml(route("direct:a", to("log:a"))));
    await rig.box.deploy("pair-soap.xml", routesXml(route(`cxf:${address}?dataFormat=PAYLOAD`, to("log:a"))));
    const listed = JSON.parse(await rig.box.exec("cxf:list-endpoints --json"));
    expect(listed.map((endpoint) => [endpoint.address, endpoint.state])).to.deep.equal([[address, "Started"]]);
  });

  it("gives one figure for a route in both: 1 while it runs, and the sum of their counts", async () => {
    const port = await freePort();
    await rig.box.exec(`config:property-set -p health port ${port}; feature:install health`);
    await rig.box.deploy("pair-count.xml", routesXml(route("jms:in", to("jms:out"))));
    await rig.sendAll("in", numbers(50));
    const figure = async (name) => {
      const { text } = await call(`http://127.0.0.1:${port}/metrics`);
      return new RegExp(`^serai_route_${name}\\{bundle="pair-count.xml".* (\\d+)$`, "m").exec(text)?.[1];
    };
    await until(async () => (await figure("exchanges_total")) === "50", "both workers' counts");
    expect(await figure("running")).to.equal("1");
  });
});
