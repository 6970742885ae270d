import { existsSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { makeCertificate } from "../../../support/certificates.ts";
import { bodyXml, call, headerXml, post, routesXml, routeXml, startBackEnd, toXml } from "../../../support/http.ts";
import { freePort, rejection, temporaryFolder, until } from "../../../support/index.ts";

const TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

describe("the HTTP client", () => {
  let box, backEnd, front;
  const direct = (steps) => box.deploy("out.xml", routesXml(routeXml("direct:in", steps)));
  const serve = (steps) =>
    box.deploy("out.xml", routesXml(routeXml(`jetty:${front}/orders?matchOnUriPrefix=true`, steps)));
  const lines = () => backEnd.requests.map(({ method, url }) => `${method} ${url}`);
  before(async () => {
    box = await startContainer();
    front = `http://127.0.0.1:${await freePort()}`;
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
  });
  afterEach(() => box.undeploy("out.xml").finally(backEnd.stop));
  after(() => box.stop());

  it("posts a body and gets without one, over one connection, and takes the reply", async () => {
    backEnd.answer = () => ({
      status: 201,
      headers: { "Content-Type": "text/plain", "Content-Encoding": "gzip", "X-Stock": "4" },
      body: gzipSync("né"),
    });
    await direct(toXml(`${backEnd.url.replace("http:", "http4:")}/stock?sku=a b&responseTimeout=20s`));
    const reply = await box.request("direct:in", { body: { count: 2 }, headers: { "X-Order": 7, CamelFileName: "a" } });
    await box.request("direct:in");
    expect(lines()).to.eql(["POST /stock?sku=a%20b", "GET /stock?sku=a%20b"]);
    const [first, second] = backEnd.requests;
    expect([first.text, first.headers["content-type"], first.headers["x-order"], first.headers.camelfilename]).to.eql([
      '{"count":2}',
      "application/json",
      "7",
      undefined,
    ]);
    expect(second.socket).to.equal(first.socket);
    expect(reply.body).to.equal("né");
    expect(reply.headers).to.include({ CamelHttpResponseCode: 201, "X-Stock": "4" });
  });

  it("is steered by the route's own headers, but not out of its path", async () => {
    await direct(toXml(`${backEnd.url}/stock?a=1`));
    await box.request("direct:in", {
      body: "x",
      headers: { CamelHttpMethod: "PUT", CamelHttpPath: "7 b?", CamelHttpQuery: "q=é#" },
    });
    await box.request("direct:in", { headers: { CamelHttpUri: `${backEnd.url}/other` } });
    expect((await rejection(box.request("direct:in", { headers: { CamelHttpPath: "../admin" } }))).message).to.contain(
      "would leave /stock",
    );
    expect(lines()).to.eql(["PUT /stock/7%20b%3F?q=%C3%A9%23", "GET /other"]);
  });

  it("passes on neither a caller's path, query, method nor credentials, but its trace", async () => {
    backEnd.answer = () => ({ headers: { "Set-Cookie": "backend=1" }, body: "4" });
    await serve(headerXml("X-Backend-Token", "ours") + toXml(`${backEnd.url}/stock`));
    const headers = {
      Authorization: "Bearer a",
      Cookie: "b",
      "X-Api-Key": "c",
      "X-HTTP-Method-Override": "DELETE",
      traceparent: TRACE,
      tracestate: "a=b",
    };
    const reply = await call(`${front}/orders/7?admin=1`, { method: "DELETE", headers });
    expect(lines()).to.eql(["GET /stock"]);
    expect(backEnd.requests[0].headers).to.eql({
      traceparent: TRACE,
      tracestate: "a=b",
      "x-backend-token": "ours",
      host: `127.0.0.1:${backEnd.port}`,
      connection: "keep-alive",
    });
    expect(reply.headers).not.to.have.any.keys("set-cookie", "x-backend-token");
  });

  it("keeps a caller's credentials from a back end behind a queue", async () => {
    await box.deploy(
      "out.xml",
      routesXml(
        routeXml(`jetty:${front}/orders`, toXml("jms:calls?exchangePattern=InOnly")),
        routeXml("jms:calls", toXml(backEnd.url)),
      ),
    );
    await post(`${front}/orders`, "text/plain", "order", { Authorization: "Bearer a", traceparent: TRACE });
    const { headers } = await until(() => backEnd.requests[0]);
    expect([headers.authorization, headers.traceparent]).to.eql([undefined, TRACE]);
  });

  it("passes on all of it when bridging", async () => {
    const bytes = Buffer.from([0, 0xff, 0xfe]);
    backEnd.answer = (request) => ({
      status: 409,
      headers: { "Set-Cookie": ["a=1", "b=2"], "Content-Type": "image/x-thing" },
      body: request.bytes,
    });
    await serve(toXml(`${backEnd.url}/v1?fixed=1&bridgeEndpoint=true&throwExceptionOnFailure=false`));
    const reply = await call(`${front}/orders/a%2Fb?x=%26`, {
      method: "PUT",
      body: bytes,
      headers: { Authorization: "Bearer a" },
    });
    expect([lines(), backEnd.requests[0].headers.authorization]).to.eql([["PUT /v1/a%2Fb?fixed=1&x=%26"], "Bearer a"]);
    expect([reply.status, reply.bytes, reply.headers["set-cookie"], reply.headers["content-type"]]).to.eql([
      409,
      bytes,
      ["a=1", "b=2"],
      "image/x-thing",
    ]);
  });

  it("forwards a request without a body, which a later step reads again", async () => {
    backEnd.answer = () => ({ status: 204 });
    await serve(
      `${headerXml("before", "[${body}]")}${toXml(`${backEnd.url}?bridgeEndpoint=true`)}${bodyXml("${header.before}[${body}][${body}]")}`,
    );
    expect(await call(`${front}/orders`)).to.include({ status: 200, text: "[][][]" });
  });

  it("fails on a status that is not OK, with an exception that a handler can read", async () => {
    backEnd.answer = () => ({ status: 422, body: "no stock" });
    await direct(`<doTry>${toXml(backEnd.url)}<doCatch><exception>org.apache.camel.http.common.HttpOperationFailedException</exception>
      ${bodyXml("${exception.statusCode} ${exception.responseBody}")}</doCatch></doTry>`);
    expect((await box.request("direct:in")).body).to.equal("422 no stock");
  });

  it("sends Basic or a bearer token over TLS, to a server that it trusts", async () => {
    const { cert, key, certFile } = makeCertificate();
    const secure = await startBackEnd({ tls: { cert, key } });
    try {
      await direct(
        toXml(`${secure.url}?trust=${certFile}&authUsername=ann&authPassword=pw`) +
          toXml(`${secure.url}?trust=${certFile}&authBearerToken=tok`),
      );
      await box.request("direct:in");
      await direct(toXml(secure.url));
      expect((await rejection(box.request("direct:in"))).message).to.match(/self.signed certificate/);
      expect(secure.requests.map(({ headers }) => headers.authorization)).to.eql([
        `Basic ${btoa("ann:pw")}`,
        "Bearer tok",
      ]);
    } finally {
      await secure.stop();
    }
  });

  it("follows redirects on request, and leaves its credentials behind", async () => {
    const other = await startBackEnd();
    backEnd.answer = () => ({ status: 302, headers: { Location: `${other.url}/moved` } });
    await direct(toXml(`${backEnd.url}?followRedirects=true&authBearerToken=tok`));
    expect((await box.request("direct:in").finally(other.stop)).body).to.equal("ok");
    expect([other.requests[0].url, other.requests[0].headers.authorization]).to.eql(["/moved", undefined]);
  });

  it("gives a caller 504 for a slow back end and 503 for one that is down", async () => {
    backEnd.answer = () => new Promise(() => undefined);
    await serve(toXml(`${backEnd.url}?responseTimeout=50ms`));
    expect((await call(`${front}/orders`)).status).to.equal(504);
    await backEnd.stop();
    expect((await call(`${front}/orders`)).status).to.equal(503);
  });

  it("pauses a source while the back end is down, and then streams its file", async () => {
    const inbox = temporaryFolder({ "big.txt": "x".repeat(3_000_000) });
    await backEnd.stop();
    await box.deploy("out.xml", routesXml(routeXml(`file:${inbox}?initialDelay=0&delay=20`, toXml(backEnd.url))));
    await until(async () => (await box.exec("bundle:diag")).includes(`${backEnd.url} cannot be reached`));
    backEnd = await startBackEnd({ port: backEnd.port });
    await until(() => !existsSync(join(inbox, "big.txt")));
    expect(backEnd.requests.map(({ bytes }) => bytes.length)).to.eql([3_000_000]);
  });

  it("refuses a misspelt option, rather than send it as a parameter", async () => {
    expect((await rejection(direct(toXml(`${backEnd.url}?authPasword=pw`)))).message).to.match(
      /out\.xml:2[^]*Did you mean "authPassword"/,
    );
    expect((await rejection(direct(toXml(`${backEnd.url}?proxyAuthDomain=corp`)))).code).to.equal("OPTION_UNSUPPORTED");
  });
});
