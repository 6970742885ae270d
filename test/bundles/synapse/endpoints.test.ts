import { expect } from "chai";
import { call, post, startBackEnd } from "../../support/http.ts";
import { rejection, until } from "../../support/index.ts";
import { address, definitions, envelope, proxy, startSynapse, textOf } from "../../support/synapse.ts";

const SHOW_CODE = `<faultSequence>${textOf("$ctx:ERROR_CODE")}<respond/></faultSequence>`;
const suspension = (ms) => `<suspendOnFailure><initialDuration>${ms}</initialDuration></suspendOnFailure>`;

describe("Synapse endpoints", () => {
  let box, a, b;
  const named = (name, port) => startBackEnd({ port, answer: () => ({ body: name }) });
  const deploy = (endpoint, ...others) =>
    box.deploy("synapse.xml", definitions(proxy("P", endpoint + SHOW_CODE), ...others));
  const ask = async (times = 1) => {
    const answers = [];
    while (answers.length < times) answers.push((await post(`${box.base}/services/P`, "text/plain", "order")).text);
    return answers.join(" ");
  };
  before(async () => {
    box = await startSynapse();
  });
  beforeEach(async () => {
    a = await named("a");
    b = await named("b");
  });
  afterEach(() => Promise.all([box.clear(), a.stop(), b.stop()]));
  after(() => box.stop());

  it("fails over, and goes back to the first once it has recovered", async () => {
    await deploy(
      `<endpoint><failover><endpoint key="a"/>${address(b.url)}</failover></endpoint>`,
      address(a.url, "", suspension(50)).replace("<endpoint", '<endpoint name="a"'),
    );
    a.answer = () => ({ status: 500, body: "a" });
    expect(await ask(2)).to.equal("a a");
    await a.stop();
    expect([await ask(2), b.requests[0].text]).to.eql(["b b", "order"]);
    a = await named("a", a.port);
    await until(async () => (await ask()) === "a");
  });

  it("takes the address and the form of a WSDL's port, and fetches a remote WSDL until it has it", async () => {
    const wsdl = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><service name="S">
      <port name="Old"><address xmlns="http://schemas.xmlsoap.org/wsdl/soap/" location="${a.url}"/></port>
      <port name="New"><address xmlns="http://schemas.xmlsoap.org/wsdl/soap12/" location="${a.url}"/></port></service></definitions>`;
    const endpoint = (attributes, inside = "") =>
      `<endpoint><wsdl service="S" ${attributes}>${inside}${suspension(1)}</wsdl></endpoint>`;
    await deploy(endpoint('port="Old"', wsdl));
    expect([await ask(), a.requests[0].headers["content-type"]]).to.eql(["a", "text/xml; charset=UTF-8"]);
    expect((await rejection(deploy(endpoint('port="Other"', wsdl)))).message).to.contain('no port "Other"');
    b.answer = () => ({ status: 404 });
    await deploy(endpoint(`port="New" uri="${b.url}?wsdl"`));
    expect(await ask()).to.equal("101503");
    b.answer = () => ({ body: wsdl });
    await until(async () => (await ask()) === "a");
    await b.stop();
    expect(await ask()).to.equal("a");
    expect(a.requests.at(-1).headers["content-type"]).to.contain("application/soap+xml");
  });

  it("gives 303000 when no member is ready, and tries them again as soon as there is no other", async () => {
    await deploy(`<endpoint><failover>${address(a.url)}${address(b.url)}</failover></endpoint>`);
    await Promise.all([a.stop(), b.stop()]);
    expect(await ask()).to.equal("303000");
    b = await named("b", b.port);
    expect(await ask()).to.equal("b");
  });

  it("balances in turn or by weight, and fails over unless told not to", async () => {
    const balance = (attributes, weight = "") =>
      deploy(
        `<endpoint><loadbalance ${attributes}>${address(a.url).replace("</endpoint>", `${weight}</endpoint>`)}${address(b.url)}</loadbalance></endpoint>`,
      );
    await balance(
      'algorithm="org.apache.synapse.endpoints.algorithms.WeightedRoundRobin"',
      '<property name="loadbalance.weight" value="2"/>',
    );
    expect(await ask(6)).to.equal("a a b a a b");
    await balance("");
    expect(await ask(4)).to.equal("a b a b");
    await a.stop();
    expect(await ask(3)).to.equal("b b b");
    await balance('failover="false"');
    expect(await ask(3)).to.equal("101503 b b");
  });

  it("suspends after the time-outs that it tolerates", async () => {
    const rules = `<timeout><duration>30</duration></timeout><markForSuspension><retriesBeforeSuspension>1</retriesBeforeSuspension></markForSuspension>${suspension(60_000)}`;
    a.answer = () => new Promise(() => undefined);
    await deploy(address(a.url, "", rules));
    expect(await ask(3)).to.equal("101504 101504 303001");
  });

  it("leaves an endpoint alone for the retryDelay after a time-out that it tolerates", async () => {
    const marking = "<retriesBeforeSuspension>5</retriesBeforeSuspension><retryDelay>60000</retryDelay>";
    a.answer = () => new Promise(() => undefined);
    await deploy(
      address(
        a.url,
        "",
        `<timeout><duration>30</duration></timeout><markForSuspension>${marking}</markForSuspension>${suspension(1)}`,
      ),
    );
    expect(await ask(2)).to.equal("101504 303001");
  });

  it("tries each member of nested groups once, and stays with the one that works unless it is dynamic", async () => {
    const inner = `<endpoint><loadbalance>${address(a.url, "", suspension(0))}</loadbalance></endpoint>`;
    await deploy(`<endpoint><failover dynamic="false">${inner}${address(b.url)}</failover></endpoint>`);
    await a.stop();
    expect(await ask()).to.equal("b");
    a = await named("a", a.port);
    expect([await ask(2), b.requests.length]).to.eql(["b b", 3]);
  });

  it("fills in an endpoint template", async () => {
    await deploy(
      `<endpoint template="t" uri="${b.url}"><parameter name="path" value="orders"/></endpoint>`,
      `<template name="t"><parameter name="path"/>${address("$uri/$path")}</template>`,
    );
    expect([await ask(), b.requests[0].url]).to.eql(["b", "/orders"]);
  });

  it("sends a payload as a query, or with WS-Addressing", async () => {
    await deploy(address(`${a.url}/quotes`, 'format="get"'));
    await post(`${box.base}/services/P`, "text/xml", envelope("<price><sku>a b</sku></price>"));
    await deploy(address(a.url, 'format="soap11"', "<enableAddressing/>"));
    await call(`${box.base}/services/P`, {
      body: "<a/>",
      headers: { "Content-Type": "application/xml", SOAPAction: "urn:a" },
    });
    expect([a.requests[0].method, a.requests[0].url]).to.eql(["GET", "/quotes/price?sku=a+b"]);
    expect(a.requests[1].text).to.match(/<wsa:Action [^>]*>urn:a<\/wsa:Action>/);
  });
});
