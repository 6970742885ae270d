import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { makeCertificate } from "../../support/certificates.ts";
import { busyClients, call, post, startBackEnd } from "../../support/http.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import {
  address,
  definitions,
  envelope,
  inSequence,
  ONE_WAY,
  proxy,
  SOAP11,
  SOAP12,
  startSynapse,
  SYNAPSE,
  textOf,
} from "../../support/synapse.ts";

describe("Synapse proxies and APIs", () => {
  let box, backEnd;
  const deploy = (...parts) => box.deploy("synapse.xml", definitions(...parts));
  const url = (rest = "") => `${box.base}/services/P${rest}`;
  before(async () => {
    box = await startSynapse();
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
  });
  afterEach(() => box.clear().finally(backEnd.stop));
  after(() => box.stop());

  it("passes bytes through unparsed, with the rest of the path, under both prefixes", async () => {
    const bytes = Buffer.from("<not well-formed é", "latin1");
    backEnd.answer = (request) => ({
      status: 500,
      headers: { "Content-Type": "text/xml", "X-Reply": "1" },
      body: request.bytes,
    });
    await deploy(proxy("P", address(`${backEnd.url}/back`)));
    const reply = await call(url("/a/b?c=d"), {
      method: "PUT",
      body: bytes,
      headers: { "Content-Type": "application/xml", Authorization: "Basic eA==" },
    });
    await post(`${box.base}/soap/P/ignored`, "text/xml", envelope("<a/>"), { SOAPAction: '"urn:a"' });
    expect([reply.status, reply.bytes, reply.headers["x-reply"], reply.headers.authorization]).to.eql([
      500,
      bytes,
      "1",
      undefined,
    ]);
    expect(
      backEnd.requests.map(({ method, url: path, headers }) => [
        method,
        path,
        headers.authorization ?? headers.soapaction,
      ]),
    ).to.eql([
      ["PUT", "/back/a/b?c=d", "Basic eA=="],
      ["POST", "/back", '"urn:a"'],
    ]);
    expect((await call(`${box.base}/services/Other`)).status).to.equal(404);
  });

  it("shows in the engine's lists, statistics and traces", async () => {
    await deploy(
      proxy("P", inSequence('<sequence key="s"/>')),
      `<sequence name="s">${textOf("'hi'")}<respond/></sequence>`,
    );
    const admin = box.container.services.get("camel.Admin");
    const labels = [];
    const end = admin.trace({}, ({ label }) => labels.push(label));
    await call(url()).finally(end);
    expect(admin.routes().map(({ id, statistics }) => [id, statistics.completed])).to.eql([
      ["P", 1],
      ["sequence-s", 1],
    ]);
    expect(labels).to.include.members(["synapse[payloadFactory text]", "synapse[respond]"]);
  });

  it("converts between SOAP 1.1, SOAP 1.2, plain XML and JSON, and the reply back", async () => {
    const fault =
      "<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code><s:Reason><s:Text>no</s:Text></s:Reason></s:Fault>";
    backEnd.answer = ({ text }) => ({
      headers: { "Content-Type": "application/soap+xml" },
      body: envelope(text.includes("bad") ? fault : "<ok>1</ok>", SOAP12),
    });
    const asJson =
      '<outSequence><property name="messageType" value="application/json" scope="axis2"/><send/></outSequence>';
    await deploy(
      proxy("P", address(backEnd.url, 'format="soap12"')),
      proxy("J", address(backEnd.url, 'format="pox"') + asJson),
    );
    const soap = await post(url(), "text/xml", envelope("<a/>"), { SOAPAction: '"urn:a"' });
    expect(backEnd.requests[0].headers)
      .to.include({ "content-type": 'application/soap+xml; charset=UTF-8; action="urn:a"' })
      .and.not.have.property("soapaction");
    expect(backEnd.requests[0].text).to.contain(SOAP12).and.not.contain(`<s:Envelope`);
    expect(soap.text).to.match(
      new RegExp(`^<soapenv:Envelope xmlns:soapenv="${SOAP11}"><soapenv:Body><ok[^>]*>1</ok>`),
    );
    expect((await post(url(), "text/xml", envelope("<bad/>"))).text).to.contain(
      "<faultcode>soapenv:Client</faultcode><faultstring>no</faultstring>",
    );
    expect((await post(url(), "application/xml", "<a/>")).text).to.equal("<ok>1</ok>");
    expect((await post(`${box.base}/services/J`, "text/xml", envelope("<a>é</a>"))).text).to.equal('{"ok":1}');
    expect(backEnd.requests.at(-1).text).to.equal("<a>é</a>");
  });

  it("answers 202 only for what was delivered, and an error when the fault sequence does not answer", async () => {
    const logAndDrop =
      '<faultSequence><log level="custom"><property name="code" expression="$ctx:ERROR_CODE"/></log><drop/></faultSequence>';
    await deploy(
      proxy(
        "P",
        inSequence(`${ONE_WAY}<property name="FORCE_SC_ACCEPTED" value="true" scope="axis2"/>`) +
          address(backEnd.url) +
          logAndDrop,
      ),
    );
    expect(await post(url(), "text/plain", "a")).to.include({ status: 202, text: "" });
    backEnd.answer = () => ({ status: 500 });
    expect((await post(url(), "text/plain", "a")).status).to.equal(500);
    await backEnd.stop();
    const refused = await post(url(), "text/xml", envelope("<a/>"));
    expect(refused.status).to.equal(503);
    expect(refused.text).to.contain("<faultcode>soapenv:Server</faultcode>").and.not.contain(String(backEnd.port));
    expect(box.logged()).to.include("code = 101503");
  });

  it("runs the nearest fault handler", async () => {
    const handler = (name) => `${textOf(`'${name}'`, "$ctx:ERROR_CODE")}<respond/>`;
    const slow = address(
      backEnd.url,
      "",
      "<timeout><duration>30</duration><responseAction>fault</responseAction></timeout>",
    );
    backEnd.answer = () => new Promise(() => undefined);
    await deploy(
      proxy(
        "P",
        `${inSequence(`<filter xpath="$url:near"><sequence key="guarded"/><drop/></filter><send>${slow}</send>`)}<faultSequence>${handler("far")}</faultSequence>`,
      ),
      proxy("Q", slow),
      `<sequence name="guarded" onError="near"><send>${slow}</send></sequence>`,
      `<sequence name="near">${handler("near")}</sequence>`,
      `<sequence name="fault">${handler("stock")}</sequence>`,
    );
    const texts = await Promise.all(
      [url("?near=1"), url(), `${box.base}/services/Q`].map(async (each) => (await call(each)).text),
    );
    expect(texts).to.eql(["near|101504", "far|101504", "stock|101504"]);
  });

  it("serves its WSDL with its own address", async () => {
    const wsdl =
      '<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><service><port><soap:address xmlns:soap="urn:s" location="http://inside/x"/></port></service></definitions>';
    backEnd.answer = () => ({ body: wsdl });
    const published = {
      File: '<publishWSDL uri="file:wsdl/shop.wsdl"/>',
      Inline: `<publishWSDL>${wsdl}</publishWSDL>`,
      Remote: `<publishWSDL uri="${backEnd.url}/x?wsdl"/>`,
    };
    await box.deploy("synapse-config", {
      "wsdl/shop.wsdl": wsdl,
      "synapse.xml": definitions(
        ...Object.entries(published).map(([name, how]) => proxy(name, address(backEnd.url), "http", how)),
      ),
    });
    for (const name of Object.keys(published))
      expect((await call(`${box.base}/services/${name}?wsdl`)).text).to.contain(
        `location="${box.base}/services/${name}"`,
      );
  });

  it("dispatches an API's resources, then the sequence main", async () => {
    const resource = (attributes, mediators) =>
      `<resource ${attributes}>${inSequence(mediators)}<outSequence/><faultSequence/></resource>`;
    await deploy(
      `<api name="shop" context="/shop">
      ${resource('methods="GET" url-mapping="/files/*"', `${textOf("$axis2:REST_URL_POSTFIX")}<respond/>`)}
      ${resource('methods="GET PUT" uri-template="/items/{id}"', `<send><endpoint><http method="get" uri-template="${backEnd.url}/stock/{uri.var.id}?v={query.param.view}"/></endpoint></send>`)}
      ${resource('methods="GET" uri-template="/items/new"', `${textOf("'form'")}<respond/>`)}
      ${resource('uri-template="/find?q={term}"', `${textOf("$ctx:uri.var.term")}<respond/>`)}
    </api>`,
      `<sequence name="main"><in><send>${address(backEnd.url)}</send></in><out>${textOf("'main'", "$body/*")}<send/></out></sequence>`,
    );
    const paths = [
      "/shop/files/a/b?c",
      "/shop/items/a%2F..%2Fb?view=x%26y",
      "/shop/items/a%20b%3F?view=x%26y",
      "/shop/items/new",
      "/shop/find?q=tea",
      "/shop/find",
      "/elsewhere",
    ];
    const replies = [];
    for (const path of paths)
      replies.push(await call(box.base + path).then(({ status, text }) => (status === 200 ? text : status)));
    expect(replies).to.eql(["/files/a/b?c", 500, "ok", "form", "tea", 404, "main|ok"]);
    expect(backEnd.requests.map((request) => request.url)).to.eql(["/stock/a%20b%3F?v=x%26y", "/elsewhere"]);
    expect((await call(`${box.base}/shop/items/1`, { method: "DELETE" })).headers.allow).to.equal("GET, PUT");
  });

  it("sends nowhere that a caller names", async () => {
    await deploy("<in><send/></in>");
    const to = `<wsa:To xmlns:wsa="http://www.w3.org/2005/08/addressing">${backEnd.url}</wsa:To>`;
    expect(
      (await post(`${box.base}/x`, "text/xml", envelope("<a/>", SOAP11, to), { To: backEnd.url })).status,
    ).to.equal(500);
    expect(backEnd.requests).to.eql([]);
  });

  it("resolves references across files in any order, also in a circle", async () => {
    const waiting = await rejection(
      box.deploy(
        "a.xml",
        definitions(
          proxy("P", inSequence('<sequence key="s"/>')),
          `<endpoint name="e"><address uri="${backEnd.url}"/></endpoint>`,
        ),
      ),
    );
    expect(waiting.message).to.contain('a.xml:2 refers to the sequence "s"');
    await box.deploy("b.xml", `<sequence ${SYNAPSE} name="s"><send><endpoint key="e"/></send></sequence>`);
    expect((await until(() => call(url()))).text).to.equal("ok");
    expect((await rejection(box.deploy("c.xml", `<sequence ${SYNAPSE} name="s"/>`))).message).to.match(
      /c\.xml:1.*already defined at .*b\.xml:1/,
    );
  });

  it("loses no request while a sequence in another file is redeployed", async () => {
    const sequence = (number) =>
      box.deploy(
        "s.xml",
        `<sequence ${SYNAPSE} name="s"><call>${address(backEnd.url)}</call>${textOf(number)}<respond/></sequence>`,
      );
    await sequence(0);
    await deploy(proxy("P", inSequence('<sequence key="s"/>')));
    const clients = busyClients(20, url());
    for (let number = 1; number <= 5; number++)
      await sequence(number).then(() => until(() => clients.outcomes[`200 ${number}`]));
    expect(Object.keys(await clients.stop()).filter((outcome) => !/^200 \d$/.test(outcome))).to.eql([]);
  });

  it("injects a task's message", async () => {
    await deploy(
      `<task name="t" class="org.apache.synapse.startup.tasks.MessageInjector"><trigger interval="0.02" count="2"/>
      <property name="to" value="${backEnd.url}"/><property name="soapAction" value="urn:ping"/><property name="message"><m:ping/></property></task>`,
      "<in><send/></in>",
    );
    await until(() => backEnd.requests.length === 2);
    expect(backEnd.requests[0].text).to.contain('<soapenv:Body><m:ping xmlns:m="urn:shop"/></soapenv:Body>');
    expect(backEnd.requests[0].headers.soapaction).to.equal('"urn:ping"');
  });

  it("refuses what it does not have, by name and line", async () => {
    const error = await rejection(
      deploy(proxy("P", inSequence('\n<smooks key="a"/>\n<property nmae="a"/>\n<filter xpath="//x:a"/>\n<respnd/>'))),
    );
    expect(error.problems.map(({ code, at }) => `${code} ${at.line}`)).to.eql([
      "SYNAPSE_UNSUPPORTED 3",
      "OPTION_UNKNOWN 4",
      "XPATH_INVALID 5",
      "SYNAPSE_UNSUPPORTED 6",
    ]);
    expect(error.message)
      .to.contain("<smooks>")
      .and.contain('Did you mean "name"?')
      .and.contain('Did you mean "respond"?');
  });

  it("runs a proxy that lists https on its other transports until there is a certificate, and says so", async () => {
    await deploy(proxy("P", address(backEnd.url), "https,http"));
    expect((await call(url())).text).to.equal("ok");
    expect(box.container.bundles.list().flatMap(({ conditions }) => conditions))
      .to.have.nested.property("[0].reason")
      .that.contains("certificate");
    const { pem, cert } = makeCertificate();
    const httpsPort = await freePort();
    await box.container.config.set("synapse", { certificate: pem, httpsPort: String(httpsPort) });
    expect((await call(`https://127.0.0.1:${httpsPort}/services/P`, { ca: cert })).text).to.equal("ok");
    await box.container.config.set("synapse", { certificate: undefined });
  });
});

describe("a Synapse file without the feature synapse", () => {
  it("waits, opens no port, and says what to install", async () => {
    const port = await freePort();
    const box = await startContainer({ etc: { "synapse.cfg": `port = ${port}` } });
    try {
      const folder = {
        "proxy-services/P.xml": `<proxy ${SYNAPSE} name="P"><target>${inSequence(`${textOf("'hi'")}<respond/>`)}</target></proxy>`,
      };
      expect((await rejection(box.deploy("synapse-config", folder))).message).to.contain("feature:install synapse");
      expect((await rejection(call(`http://127.0.0.1:${port}/services/P`))).code).to.equal("ECONNREFUSED");
      await box.exec("feature:install synapse");
      expect(await until(async () => (await call(`http://127.0.0.1:${port}/services/P`)).text === "hi")).to.equal(true);
    } finally {
      await box.stop();
    }
  });
});
