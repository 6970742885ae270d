import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { bodyXml, call, headerXml, post } from "../../../support/http.ts";
import { freePort, rejection } from "../../../support/index.ts";

describe("the REST DSL", () => {
  let box, port, base;
  const deploy = (settings, rests, properties = "") =>
    box.deploy(
      "rest.xml",
      `<camelContext xmlns="http://camel.apache.org/schema/spring">
    <restConfiguration component="jetty" port="${port}" contextPath="/api" ${settings}>${properties}</restConfiguration>
    ${rests}
    <route><from uri="direct:echo"/><to uri="mock:in"/></route>
    <route><from uri="direct:one"/>${bodyXml("order ${header.id} in ${header.view}")}</route>
    <route><from uri="direct:missing"/>${headerXml("CamelHttpResponseCode", "404")}${bodyXml("no such order")}</route>
  </camelContext>`,
    );
  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
    port = await freePort();
    base = `http://127.0.0.1:${port}/api`;
  });
  afterEach(() => box.undeploy("rest.xml"));
  after(() => box.stop());

  it("serves verbs with path and query parameters, in the old and the new spelling", async () => {
    await deploy(
      "",
      `<rest path="/orders" produces="text/csv">
      <get uri="/{id}?view={view}" id="one"><param name="view" type="query" defaultValue="short"/><to uri="direct:one"/></get>
      <delete path="/{id}"><route>${bodyXml("gone")}</route></delete>
    </rest>`,
    );
    const reply = await call(`${base}/orders/7`, { headers: { id: "8" } });
    expect([reply.text, reply.headers["content-type"]]).to.eql(["order 7 in short", "text/csv"]);
    expect((await call(`${base}/orders/7?view=long`)).text).to.equal("order 7 in long");
    expect((await call(`${base}/orders/7`, { method: "DELETE" })).text).to.equal("gone");
    expect((await call(`${base}/orders/7`, { method: "PUT" })).status).to.equal(405);
    expect(await box.exec("camel:route-list")).to.contain("one");
  });

  it("binds JSON both ways with every digit, and leaves an error's body alone", async () => {
    await deploy(
      'bindingMode="json"',
      '<rest><post path="/echo"><to uri="direct:echo"/></post><get path="/missing"><to uri="direct:missing"/></get></rest>',
    );
    const reply = await post(`${base}/echo`, "application/json", '{ "id": 12345678901234567890, "sku": "a" }');
    expect([reply.text, reply.headers["content-type"]]).to.eql([
      '{"id":12345678901234567890,"sku":"a"}',
      "application/json",
    ]);
    expect(box.mock("in").received[0].body.sku).to.equal("a");
    expect(await post(`${base}/echo`, "application/json", "{oops")).to.include({ status: 400 });
    expect(await call(`${base}/missing`)).to.include({ status: 404, text: "no such order" });
  });

  it("binds XML, and answers in the form that the caller accepts", async () => {
    await deploy(
      'bindingMode="json_xml"',
      '<rest><post path="/echo" outType="com.acme.Order"><to uri="direct:echo"/></post></rest>',
    );
    expect(JSON.parse((await post(`${base}/echo`, "application/xml", "<order><sku>a</sku></order>")).text)).to.eql({
      sku: "a",
    });
    expect(
      (await post(`${base}/echo`, "application/json", '{"sku":"a&b"}', { Accept: "application/xml" })).text,
    ).to.match(/<Order>\s*<sku>a&amp;b<\/sku>/);
  });

  it("validates a request when asked to", async () => {
    await deploy(
      'clientRequestValidation="true"',
      `<rest><post path="/echo" consumes="application/json" produces="application/json">
      <param name="size" type="query"><allowableValues><value>S</value><value>L</value></allowableValues></param>
      <param name="count" type="header" dataType="integer" required="false"/><to uri="direct:echo"/>
    </post></rest>`,
    );
    const send = (query, type, headers) => post(`${base}/echo${query}`, type, "{}", headers);
    const replies = await Promise.all([
      send("?size=S", "application/json"),
      send("?size=S", "text/xml"),
      send("?size=S", "application/json", { Accept: "text/html" }),
    ]);
    expect(replies.map(({ status }) => status)).to.eql([200, 415, 406]);
    expect(JSON.parse((await send("", "application/json", { count: "x" })).text).fields.map(({ path }) => path)).to.eql(
      ["size", "count"],
    );
    expect(JSON.parse((await send("?size=M", "application/json")).text).fields).to.eql([
      { path: "size", message: "must be one of S, L" },
    ]);
  });

  it("answers CORS preflights without a login, and guards the rest", async () => {
    const properties =
      '<endpointProperty key="apiKey" value="the-key"/><corsHeaders key="Access-Control-Allow-Origin" value="https://shop.example"/>';
    await deploy(
      'enableCORS="true"',
      '<rest path="/o"><get><to uri="direct:one"/></get><post><to uri="direct:echo"/></post></rest>',
      properties,
    );
    const from = (Origin, headers, method) => call(`${base}/o`, { method, headers: { Origin, ...headers } });
    const preflight = await from(
      "https://shop.example",
      { "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-api-key" },
      "OPTIONS",
    );
    expect(preflight.headers).to.include({
      "access-control-allow-origin": "https://shop.example",
      "access-control-allow-headers": "x-api-key",
    });
    expect([preflight.status, (await from("https://shop.example")).status]).to.eql([204, 401]);
    const stranger = await from("https://other.example", { "X-API-Key": "the-key" });
    expect([stranger.status, stranger.headers["access-control-allow-origin"]]).to.eql([200, undefined]);
  });

  it("describes itself in OpenAPI", async () => {
    await deploy(
      'apiContextPath="/doc"',
      '<rest path="/orders"><get path="/{id}" id="one"><to uri="direct:one"/></get></rest>',
    );
    expect(JSON.parse((await call(`${base}/doc`)).text).paths["/api/orders/{id}"].get).to.deep.include({
      operationId: "one",
      parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
    });
  });

  it("refuses an unknown attribute with its line", async () => {
    const error = await rejection(
      deploy("", '<rest><get path="/a" produses="text/plain"><to uri="direct:one"/></get></rest>'),
    );
    expect(error.message).to.match(/rest\.xml:3.*produses[^]*Did you mean "produces"/);
  });
});
