import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { cxfBundle, SHOP_CLASSES } from "../../../support/cxf.ts";
import { bodyXml, call, headerXml, post, routeXml, startBackEnd, toXml } from "../../../support/http.ts";
import { freePort, projectRoot, rejection } from "../../../support/index.ts";

const JSON_ONLY = { Accept: "application/json" };
const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>';

describe("cxfrs:", () => {
  let box, origin, url;
  const deploy = (beans, routes, files) => box.deploy("shop", cxfBundle(beans, routes, { ...SHOP_CLASSES, ...files }));
  const server = (inside = "") =>
    `<jaxrs:server id="items" address="${origin}/api"><jaxrs:serviceBeans><bean class="shop.Items"/></jaxrs:serviceBeans>${inside}</jaxrs:server>`;
  const outcome = async (reply) => `${(await reply).status} ${(await reply).text}`.trim();
  before(async () => {
    const port = await freePort();
    origin = `http://127.0.0.1:${port}`;
    url = `${origin}/api/items`;
    box = await startContainer({
      features: ["camel-core"],
      config: { http: { host: "127.0.0.1", port: String(port) } },
    });
  });
  afterEach(() => box.undeploy("shop"));
  after(() => box.stop());

  it("gives a SimpleConsumer route the entity and the parameters, typed", async () => {
    await deploy(
      `<bean id="json" class="com.fasterxml.jackson.jaxrs.json.JacksonJsonProvider"/>
      <cxf:rsServer id="items" address="${origin}/api" serviceClass="shop.Items"><cxf:providers><ref component-id="json"/></cxf:providers></cxf:rsServer>`,
      routeXml("cxfrs:bean:items?bindingStyle=SimpleConsumer", toXml("mock:seen")),
    );
    expect(await outcome(call(`${url}?tag=a&tag=b%20c&operationName=remove`))).to.equal("200");
    expect(await outcome(post(url, "application/xml", '<item id="3"><name>Tea</name></item>', JSON_ONLY))).to.equal(
      '200 {"name":"Tea","parts":[],"id":3}',
    );
    const [search, add] = box.mock("seen").received;
    expect(search.headers).to.deep.include({
      operationName: "search",
      tag: ["a", "b c"],
      limit: 10,
      colour: null,
      CamelHttpPath: "/items",
    });
    expect(add.body).to.include({ id: 3, name: "Tea" });
  });

  it("gives a default route the list of parameters, and calls the method first if told to", async () => {
    const uri = `cxfrs:${origin}/api?resourceClasses=shop.Items`;
    await deploy("", routeXml(uri, bodyXml("${body[0]}/${body[1]}")));
    const form = { "Content-Type": "application/x-www-form-urlencoded" };
    expect(await outcome(call(`${url}/a%2Fb/name`, { method: "PUT", headers: form, body: "name=Zo%C3%AB" }))).to.equal(
      "200 a/b/Zoë",
    );
    await deploy("", routeXml(`${uri}&performInvocation=true`, bodyXml("${body.name}")));
    expect(await outcome(call(`${url}/7`))).to.equal("200 Tea");
  });

  it("serves a jaxrs:server by JAX-RS's rules", async () => {
    await deploy(server());
    expect(await outcome(call(`${url}/7`))).to.equal(`200 ${XML_DECLARATION}<item id="7"><name>Tea</name></item>`);
    expect(
      await outcome(call(`${url}/newest/`, { headers: { Accept: "application/xml;q=0.2, application/json" } })),
    ).to.equal('200 {"id":8,"name":"Rice"}');
    expect(
      await outcome(call(`${url};colour=red?tag=a&limit=3`, { headers: { "X-Shop": "s", Cookie: "a=1; basket=b2" } })),
    ).to.equal("200 a 3 s red b2");
    expect(await outcome(call(`${url}/7`, { method: "DELETE" }))).to.equal("204");
    expect(await outcome(call(`${url}/8`))).to.equal("404 No such item");
    expect(await outcome(call(`${url}?limit=many`))).to.equal(
      '404 The query parameter "limit" must be of the type int.',
    );
    expect(await outcome(post(url, "application/json", "[1]"))).to.equal("400 The body must be a JSON object.");
    const refused = [
      call(`${url}/tea`),
      post(url, "text/csv", "a"),
      post(url, "application/json", "{"),
      call(`${url}/7`, { headers: { Accept: "text/csv" } }),
    ];
    expect((await Promise.all(refused)).map(({ status }) => status)).to.eql([404, 415, 400, 406]);
    const { status, headers } = await call(`${url}/7`, { method: "PUT" });
    expect([status, headers.allow]).to.eql([405, "GET,DELETE,HEAD,OPTIONS"]);
  });

  it("runs providers: CXF's own, filters and exception mappers", async () => {
    const files = {
      "Gate.ts": `class ForbiddenException extends Error {}
      export class Gate {
        filter(x) { if (x.headers.get("X-Shop") === "shut") throw new ForbiddenException("Shut"); }
        toResponse(error) { return error.message === "No such item" ? Response.json({ gone: true }, { status: 410 }) : undefined; }
      }`,
    };
    const providers = `<jaxrs:providers><bean class="Gate"/><bean class="org.apache.cxf.jaxrs.provider.json.JSONProvider"/>
      <bean class="org.apache.cxf.rs.security.cors.CrossOriginResourceSharingFilter"/></jaxrs:providers>
      <jaxrs:extensionMappings><entry key="json" value="application/json"/></jaxrs:extensionMappings>`;
    await deploy(server(providers), "", files);
    const found = await call(`${url}/7.json`);
    expect([found.text, found.headers["access-control-allow-origin"]]).to.eql(['{"item":{"id":7,"name":"Tea"}}', "*"]);
    expect(await outcome(call(`${url}/8`))).to.equal('410 {"gone":true}');
    expect(await outcome(call(`${url}/7`, { headers: { "X-Shop": "shut" } }))).to.equal("403 Shut");
  });

  it("admits only the container's accounts behind a JAAS filter", async () => {
    await deploy(
      server(
        '<jaxrs:providers><bean class="org.apache.cxf.jaxrs.security.JAASAuthenticationFilter"/></jaxrs:providers>',
      ),
    );
    await box.exec("jaas:user-add ann open-sesame");
    const statusFor = async (login) =>
      (await call(`${url}/7`, { headers: login && { Authorization: `Basic ${btoa(login)}` } })).status;
    expect([await statusFor(), await statusFor("ann:open-sesame"), await statusFor("ann:no")]).to.eql([401, 200, 401]);
  });

  it("takes its operations from a model, with no class", async () => {
    const model = `<model xmlns="http://cxf.apache.org/jaxrs"><resource name="a.Gone" path="/items"><operation name="find" verb="GET" path="/{id}">
      <param name="id" type="PATH" class="java.lang.Integer"/></operation></resource></model>`;
    await deploy(
      "",
      routeXml(
        `cxfrs:${origin}/api?modelRef=classpath:/model.xml&bindingStyle=SimpleConsumer`,
        bodyXml("${header.operationName} ${header.id}"),
      ),
      { "model.xml": model },
    );
    expect(await outcome(call(`${url}/007`))).to.equal("200 find 7");
  });

  it("calls by operation, with each parameter in its place", async () => {
    await deploy(
      `${server()}<cxf:rsClient id="client" address="${origin}/api" serviceClass="shop.Items"/>`,
      routeXml("direct:in", toXml("cxfrs:bean:client?httpClientAPI=false")),
    );
    const ask = async (operationName, body) =>
      (await box.request("direct:in", { body, headers: { operationName } })).body;
    expect(await ask("search", [["a&b", "c"], 2, "s", "red", "b2"])).to.equal("a&b+c 2 s red b2");
    expect(await ask("rename", ["a/b", "Zoë"])).to.equal("a/b is Zoë");
    expect(await ask("add", { name: "Tea", tags: ["green"] })).to.eql({
      id: 9,
      name: "Tea",
      tags: ["green"],
      parts: [],
    });
    expect(await rejection(ask("find", 8))).to.include({
      statusCode: 404,
      responseBody: "No such item\n",
      javaClass: "org.apache.camel.component.cxf.CxfOperationException",
    });
    expect((await rejection(ask("rename", ["..", "x"]))).message).to.contain("would leave");
  });

  it("gives beans a jaxws:client and a jaxrs:client to call", async () => {
    const beans = `${server()}<jaxws:endpoint implementor="shop.Stock" address="/stock"/>
      <jaxws:client id="soap" serviceClass="shop.Stock" address="${origin}/cxf/stock"/>
      <jaxrs:client id="rest" serviceClass="shop.Items" address="${origin}/api"/>
      <bean id="clerk" class="Clerk"><argument ref="soap"/><argument ref="rest"/></bean>`;
    const clerk = `export class Clerk {
      constructor(stock, items) { Object.assign(this, { stock, items }); }
      async work() {
        const item = await this.stock.reserve(await this.items.find(7), 2);
        return [item.name, await this.stock.names(), await this.stock.forget(7)];
      }
    }`;
    await deploy(beans, routeXml("direct:in", '<bean ref="clerk" method="work"/>'), { "Clerk.ts": clerk });
    expect((await box.request("direct:in")).body).to.eql(["Tea x2", ["tea", "rice"], undefined]);
  });

  it("drops the headers that a strategy names", async () => {
    const strategy = `<bean id="filter" class="org.apache.camel.support.DefaultHeaderFilterStrategy">
      <property name="inFilter"><set><value>x-role</value></set></property><property name="outFilterPattern" value="X-Inner.*"/></bean>`;
    const steps =
      headerXml("X-Inner-Id", "1") + headerXml("X-Outer", "2") + bodyXml("[${header.X-Role}${header.X-Shop}]");
    await deploy(
      strategy,
      routeXml(`cxfrs:${origin}/api?resourceClasses=shop.Items&headerFilterStrategy=#filter`, steps),
    );
    const { text, headers } = await call(url, { headers: { "X-Role": "admin", "X-Shop": "s" } });
    expect([text, headers["x-inner-id"], headers["x-outer"]]).to.eql(["[s]", undefined, "2"]);
  });

  it("is a proxy between two endpoints, which passes on no credentials", async () => {
    const backEnd = await startBackEnd({
      answer: () => ({ status: 201, headers: { "Content-Type": "application/json" }, body: '{"id":1}' }),
    });
    try {
      await deploy(
        "",
        routeXml(
          `cxfrs:${origin}/api?resourceClasses=shop.Items`,
          toXml(`cxfrs:${backEnd.url}/v2?resourceClasses=a.Gone`),
        ),
      );
      expect(
        await outcome(post(`${url}?a=1`, "application/json", '{"name":"Tea"}', { Authorization: "Bearer x" })),
      ).to.equal('201 {"id":1}');
      expect(backEnd.requests[0]).to.include({ method: "POST", url: "/v2/items?a=1", text: '{"name":"Tea"}' });
      expect(backEnd.requests[0].headers).not.to.have.property("authorization");
    } finally {
      await backEnd.stop();
    }
  });

  it("refuses a slip in a declaration when it is deployed", async () => {
    const refusal = async (operation) => {
      const files = { "Slip.ts": `export class Slip { static rest = { operations: { find: ${operation} } }; }` };
      return (await rejection(deploy("", routeXml("cxfrs:/a?resourceClasses=Slip", bodyXml("")), files))).message;
    };
    expect(await refusal('{ method: "GET", prodces: "a/b" }')).to.contain('Did you mean "produces"?');
    expect(await refusal('{ method: "GET", path: "/{id}", parameters: [{ path: "key" }] }')).to.contain(
      "/{id} does not have",
    );
    expect(await refusal('{ method: "GET", parameters: [{ query: "a", type: "number" }] }')).to.contain(
      'unknown type "number"',
    );
  });

  it("serves below the paths that the bundle registers its servlets at", async () => {
    const registration = (servlet, path) =>
      `<bean class="org.springframework.boot.web.servlet.ServletRegistrationBean"><property name="servlet"><bean class="${servlet}"/></property><property name="urlMappings" value="${path}"/></bean>`;
    await deploy(
      registration("org.apache.camel.component.servlet.CamelHttpTransportServlet", "/camel/*") +
        registration("org.apache.cxf.transport.servlet.CXFServlet", "/services/*"),
      '<restConfiguration component="servlet" contextPath="/described"/><rest path="/b"><get><to uri="direct:b"/></get></rest>' +
        routeXml("direct:b", bodyXml("b")) +
        routeXml("servlet:a", bodyXml("a")) +
        routeXml("cxfrs:/c?resourceClasses=shop.Items", bodyXml("c")),
    );
    const replies = ["/camel/a", "/camel/b", "/services/c/items"].map((path) => outcome(call(origin + path)));
    expect(await Promise.all(replies)).to.eql(["200 a", "200 b", "200 c"]);
  });

  it("takes the servlet that the component's bean names, and Restlet's beans", async () => {
    const registration = (name) =>
      `<bean class="org.springframework.boot.web.servlet.ServletRegistrationBean"><property name="name" value="${name}"/><property name="urlMappings" value="/${name}/*"/>
        <property name="servlet"><bean class="org.apache.camel.component.servlet.CamelHttpTransportServlet"/></property></bean>`;
    await deploy(
      `${registration("first")}${registration("second")}
      <bean id="servlet" class="org.apache.camel.component.servlet.ServletComponent"><property name="servletName" value="second"/></bean>
      <bean id="server" class="org.restlet.Component"/>
      <bean id="restlet" class="org.apache.camel.component.restlet.RestletComponent"><argument ref="server"/></bean>`,
      routeXml("servlet:a", bodyXml("a")) + routeXml("restlet:/b", bodyXml("b")),
    );
    const replies = ["/second/a", "/b"].map((path) => outcome(call(origin + path)));
    expect(await Promise.all(replies)).to.eql(["200 a", "200 b"]);
  });

  it("is installed by each class that it stands in for", async () => {
    await deploy(server());
    const offered = box.container.services
      .references("camel.LibraryClass")
      .map(({ properties }) => `class:${properties.name}`);
    const descriptors = ["cxf", "http"]
      .map((name) => readFileSync(join(projectRoot, `features/${name}.json`), "utf8"))
      .join();
    expect(offered.length).to.be.above(50);
    expect(
      offered.filter(
        (capability) =>
          /cxf|servlet|filter|jackson|soap|wss4j/i.test(capability) && !descriptors.includes(`"${capability}"`),
      ),
    ).to.eql([]);
  });
});
