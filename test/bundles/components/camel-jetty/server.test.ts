import { existsSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { bodyXml, call, headerXml, post, routesXml, routeXml, toXml } from "../../../support/http.ts";
import { freePort, rejection } from "../../../support/index.ts";

describe("the HTTP server", () => {
  let box, base, defaultPort;
  const serve = (steps, options = "") => box.deploy("in.xml", routesXml(routeXml(`jetty:${base}/in${options}`, steps)));
  before(async () => {
    defaultPort = await freePort();
    box = await startContainer({ features: ["camel-core"], etc: { "http.cfg": `port = ${defaultPort}` } });
    base = `http://127.0.0.1:${await freePort()}`;
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  });
  after(() => box.stop());

  it("makes headers of the request's headers, parameters and form fields", async () => {
    await serve(toXml("mock:in") + bodyXml("Book ${header.bookid}"));
    const reply = await post(
      `${base}/in?bookId=9&tag=a&tag=b+c`,
      "application/x-www-form-urlencoded",
      "title=Caf%C3%A9",
      { "X-Order": "7" },
    );
    expect([reply.text, reply.headers["content-type"]]).to.eql(["Book 9", "text/plain; charset=utf-8"]);
    expect(box.mock("in").received[0].headers).to.deep.include({
      bookId: "9",
      tag: ["a", "b c"],
      title: "Café",
      "X-Order": "7",
      CamelHttpMethod: "POST",
      CamelHttpUri: "/in",
      CamelHttpUrl: `${base}/in`,
      CamelHttpQuery: "bookId=9&tag=a&tag=b+c",
    });
  });

  it("runs a Camel 2 bundle whose processor reads a parameter in another letter case", async () => {
    await box.deploy("books", {
      "META-INF/spring/context.xml": `<beans xmlns="http://www.springframework.org/schema/beans"><bean id="books" class="com.acme.books"/>
        <camelContext xmlns="http://camel.apache.org/schema/spring">${routeXml(`jetty:${base}/in`, '<log message="${in.header.bookid}"/><process ref="books"/>')}</camelContext></beans>`,
      "com/acme/books.ts": 'export class books { process(x) { x.body = `Book ${x.headers.get("bookid")}`; } }',
    });
    expect((await call(`${base}/in?bookId=91`)).text).to.equal("Book 91");
  });

  it("reads a multipart form", async () => {
    await serve(
      bodyXml(
        "${header.note}: ${exchangeProperty.CamelAttachments[0].fileName} ${exchangeProperty.CamelAttachments[0].body}",
      ),
    );
    const form = new FormData();
    form.set("note", "hi");
    form.set("upload", new Blob(["a,b"]), "../../orders.csv");
    expect(await (await fetch(`${base}/in`, { method: "POST", body: form })).text()).to.equal("hi: orders.csv a,b");
    expect((await post(`${base}/in`, "multipart/form-data; boundary=x", "nonsense")).status).to.equal(400);
  });

  it("lets a caller's Camel headers and parameters steer nothing", async () => {
    await serve(toXml("mock:in") + bodyXml("ok"));
    const reply = await call(`${base}/in?CamelHttpResponseCode=302&camelfilename=x&X-User=root`, {
      headers: { CAMELSqlQuery: "drop", "X-User": "ann", JMSReplyTo: "queue:x", AMQ_SCHEDULED_REPEAT: "9" },
    });
    const { headers } = box.mock("in").received[0];
    expect([reply.status, headers["X-User"]]).to.eql([200, "ann"]);
    expect(Object.keys(headers).filter((name) => /filename|sqlquery|responsecode|jms|amq/i.test(name))).to.eql([]);
  });

  it("echoes nothing of the request, and sends what the route sets", async () => {
    await serve(
      headerXml("Cache-Control", "no-cache") + headerXml("X-Note", "${header.note}") + bodyXml("${header.note}"),
    );
    const headers = { Authorization: "Bearer s", Cookie: "a=b", "X-Any": "1", "Cache-Control": "no-cache" };
    const reply = await post(
      `${base}/in?Set-Cookie=x&Location=/y&note=a%0D%0ASet-Cookie:%20z%E2%82%AC`,
      "text/html",
      "<b>",
      headers,
    );
    expect(reply.headers).to.have.all.keys(
      "cache-control",
      "x-note",
      "content-type",
      "content-length",
      "date",
      "connection",
    );
    expect(reply.headers).to.include({
      "x-note": "a Set-Cookie: z%e2%82%ac",
      "content-type": "text/plain; charset=utf-8",
    });
  });

  it("answers 204 without a body, and the status that the route sets", async () => {
    await serve(`<filter><header>code</header>${headerXml("CamelHttpResponseCode", "${header.code}")}</filter>`);
    const statuses = await Promise.all(
      ["", "?code=201", "?code=abc"].map(async (query) => (await call(`${base}/in${query}`)).status),
    );
    expect(statuses).to.eql([204, 201, 500]);
  });

  it("keeps a failure's cause from the caller, and gives the id that the log has", async () => {
    await serve('<throwException exceptionType="java.lang.IllegalStateException" message="table payroll is locked"/>');
    const { status, text } = await call(`${base}/in`);
    const id = /^Internal Server Error \(exchange (\S+)\)\n$/.exec(text)[1];
    expect(status).to.equal(500);
    expect(
      box.container.log.entries().some(({ message }) => message.includes(id) && message.includes("payroll")),
    ).to.equal(true);
  });

  it("answers 400 with the fields of a validation failure, and for a body that cannot be read", async () => {
    const schema = JSON.stringify({ type: "object", required: ["sku"], properties: { count: { type: "integer" } } });
    await box.deploy("orders", {
      "order.json": schema,
      "routes/in.xml": routesXml(routeXml(`jetty:${base}/in`, toXml("json-validator:order.json"))),
    });
    const invalid = await post(`${base}/in`, "application/json", '{"count":"many"}');
    const malformed = await post(`${base}/in`, "application/json", "{");
    expect([invalid.status, malformed.status]).to.eql([400, 400]);
    expect(JSON.stringify(JSON.parse(invalid.text).fields))
      .to.contain("sku")
      .and.contain("count");
  });

  it("names the fields that a failed predicate tests, and never its text", async () => {
    await serve("<validate><simple>${header.token} == 'hunter2'</simple></validate>");
    const { status, text } = await call(`${base}/in?token=guess`);
    expect([status, JSON.parse(text).fields.map(({ path }) => path)]).to.eql([400, ["token"]]);
    expect(text).not.to.contain("hunter2");
  });

  it("does not blame the caller for a back end's malformed reply", async () => {
    await box.deploy("back.xml", routesXml(routeXml(`jetty:${base}/back`, bodyXml("no JSON"))));
    await serve(`${toXml(`${base}/back`)}<unmarshal><json/></unmarshal>`);
    expect((await post(`${base}/in`, "application/json", "{}")).status).to.equal(500);
  });

  it("lets a caller's value add no option and no endpoint to a computed one", async () => {
    const ask = async (name) => (await post(`${base}/in?n=${encodeURIComponent(name)}`, "text/plain", "x")).status;
    for (const step of [
      '<toD uri="file:out/${header.n}"/>',
      "<recipientList><simple>mock:a,file:out/${header.n}</simple></recipientList>",
    ]) {
      await serve(step);
      expect([await ask("plain"), await ask("?fileName=../escaped&jailStartingDirectory=false")]).to.eql([200, 500]);
    }
    expect(await ask("a,file:escaped")).to.equal(500);
    expect(existsSync(join(box.home, "escaped"))).to.equal(false);
    await box.deploy(
      "back.xml",
      routesXml(routeXml(`jetty:${base}/back`, bodyXml("${header.CamelHttpMethod} ${header.CamelHttpQuery}"))),
    );
    await serve(`<toD uri="${base}/back?\${header.CamelHttpQuery}"/>`);
    expect((await call(`${base}/in?a=1&httpMethod=DELETE`)).text).to.equal("GET a=1&httpMethod=DELETE");
  });

  it("answers 413 past the limit, however the body is sent", async () => {
    await serve(bodyXml("${body.length()}"), "?maxRequestSize=1kb");
    const big = "x".repeat(200_000);
    const replies = await Promise.all(
      [
        post(`${base}/in`, "text/plain", big),
        post(`${base}/in`, "text/plain", big, { "Transfer-Encoding": "chunked" }),
        post(`${base}/in`, "text/plain", gzipSync(big), { "Content-Encoding": "gzip" }),
        post(`${base}/in`, "text/plain", gzipSync("x".repeat(1024)), { "Content-Encoding": "gzip" }),
      ].map((reply) =>
        reply.then(
          ({ status }) => status,
          ({ code }) => (/EPIPE|ECONNRESET/.test(code) ? 413 : code),
        ),
      ),
    );
    expect(replies).to.eql([413, 413, 413, 200]);
  });

  it("keeps bytes as they are, and reads text in its charset", async () => {
    await serve(`<filter><header>read</header>${bodyXml("got ${body}")}</filter>`);
    const bytes = Buffer.from([0xff, 0, 0xe9]);
    expect((await post(`${base}/in`, "text/plain", bytes)).bytes).to.eql(bytes);
    const reply = await post(`${base}/in?read=1`, "text/xml; charset=ISO-8859-1", Buffer.from("café", "latin1"));
    expect([reply.text, reply.headers["content-type"]]).to.eql(["got café", "text/xml; charset=utf-8"]);
  });

  it("answers 504 when the route takes too long", async () => {
    await serve("<delay><constant>300</constant></delay>", "?continuationTimeout=20");
    expect((await call(`${base}/in`)).status).to.equal(504);
  });

  it("serves under each of its names", async () => {
    const named = ["netty-http", "netty4-http", "undertow", "restlet"];
    const addressless = ["servlet", "platform-http"];
    await box.deploy(
      "in.xml",
      routesXml(
        ...named.map((scheme) => routeXml(`${scheme}:${base}/${scheme}`, bodyXml(scheme))),
        ...addressless.map((scheme) => routeXml(`${scheme}:/${scheme}`, bodyXml(scheme))),
      ),
    );
    for (const scheme of named) expect((await call(`${base}/${scheme}`)).text).to.equal(scheme);
    for (const scheme of addressless)
      expect((await call(`http://127.0.0.1:${defaultPort}/${scheme}`)).text).to.equal(scheme);
  });

  it("refuses an unknown option with its line and the nearest name", async () => {
    expect((await rejection(serve(bodyXml("x"), "?matchOnUriPrefx=true"))).message).to.match(
      /in\.xml:2.*matchOnUriPrefx[^]*Did you mean "matchOnUriPrefix"/,
    );
  });
});
