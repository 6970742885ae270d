import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { deflateRawSync, gzipSync } from "node:zlib";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { makeCertificate } from "../../../support/certificates.ts";
import {
  bodyXml,
  call,
  headerXml,
  routesXml,
  routeXml,
  startBackEnd,
  startProxy,
  startRawServer,
  toXml,
} from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

const OK = "HTTP/1.1 200 OK\r\n";
const SIZED = "Content-Length: 2\r\n\r\nok";
const CHUNKED = "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n";
const encoded = (encoding, bytes) =>
  `${OK}Content-Encoding: ${encoding}\r\nContent-Length: ${bytes.length}\r\n\r\n${bytes.toString("latin1")}`;

describe("the HTTP client among real servers", () => {
  let box, front;
  const started = [];
  const start = async (starting) => {
    started.push(await starting);
    return started.at(-1);
  };
  const direct = (steps) => box.deploy("out.xml", routesXml(routeXml("direct:in", steps)));
  const serve = (steps) => box.deploy("out.xml", routesXml(routeXml(`jetty:${front}/in`, steps)));
  const send = (body, headers) => box.request("direct:in", { body, headers });
  before(async () => {
    box = await startContainer({ etc: { "serai.cfg": "memoryBudget = 8mb" } });
    front = `http://127.0.0.1:${await freePort()}`;
  });
  afterEach(async () => {
    await box.undeploy("out.xml");
    await Promise.all(started.splice(0).map((server) => server.stop()));
  });
  after(() => box.stop());

  it("takes replies that break the rules in ways that curl takes", async () => {
    const replies = {
      "bare line feeds": "HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
      "a space before the colon": `${OK}X-A : b\r\n${SIZED}`,
      "no reason phrase": `HTTP/1.1 200\r\n${SIZED}`,
      "a folded header": `${OK}X-A: b\r\n c\r\n${SIZED}`,
      "a length beside chunks": `${OK}Content-Length: 9\r\n${CHUNKED}`,
      "a control character": `${OK}Set-Cookie: a=\u0001b\r\n${SIZED}`,
      "a 100 that nobody asked for": `HTTP/1.1 100 Continue\r\n\r\n${OK}${SIZED}`,
      "bytes after the body": `${OK}${SIZED}\r\nextra`,
      "a header of 40 KB": `${OK}X-A: ${"a".repeat(40_000)}\r\n${SIZED}`,
      "HTTP/1.0": "HTTP/1.0 200 OK\r\n\r\nok",
      "a charset as the encoding": encoded("UTF-8", Buffer.from("ok")),
      "plain text called gzip": encoded("gzip", Buffer.from("ok")),
      "deflate without its header": encoded("deflate", deflateRawSync("ok")),
    };
    let reply;
    const server = await start(startRawServer((_request, socket) => socket.end(reply, "latin1")));
    await direct(toXml(server.url));
    for (const [name, text] of Object.entries(replies)) {
      reply = text;
      expect((await send()).body, name).to.equal("ok");
    }
    reply = "HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n";
    expect((await send()).headers.CamelHttpResponseCode).to.equal(204);
  });

  it("counts a POST as done when its reply is damaged, and fails for good only a step that reads it", async () => {
    const damaged = [
      `${OK}Content-Length: 50\r\n\r\ncut`,
      encoded("gzip", gzipSync("order 7").subarray(0, 14)),
      `${OK}no colon\r\n${SIZED}`,
      `${OK}Content-Length: 2000\r\n\r\n${"x".repeat(2000)}`,
    ];
    let reply;
    const server = await start(startRawServer((_request, socket) => socket.end(reply, "latin1")));
    const reading = `<filter><header>read</header><convertBodyTo type="String"/></filter>`;
    await direct(toXml(`${server.url}?maxResponseSize=1kb`) + reading + bodyXml("done"));
    for (reply of damaged) {
      expect((await send("order")).body).to.equal("done");
      expect(await rejection(send("order", { read: true }))).to.include({ permanent: true });
      expect((await rejection(send())).message).to.match(/broke off|maxResponseSize/);
    }
    expect(server.requests).to.have.length(damaged.length * 3);
  });

  for (const options of ["", "?connectionClose=true"]) {
    it(`posts each message once to a server that closes without saying so${options && ", as asked"}`, async () => {
      const server = await start(startRawServer((_request, socket) => socket.end(OK + SIZED)));
      await direct(`<split><tokenize token=","/>${toXml(server.url + options)}</split>`);
      await send("a,b,c,d,e,f");
      expect(server.requests.map((request) => request.at(-1)).join("")).to.equal("abcdef");
    });
  }

  it("keeps the method and the body through a redirect, unless that points at the result", async () => {
    const backEnd = await start(startBackEnd());
    backEnd.answer = ({ url }) =>
      url === "/new" ? {} : { status: Number(url.slice(1)), headers: { Location: "/new" } };
    await direct(toXml(`${backEnd.url}?followRedirects=true`));
    const followed = {};
    for (const method of ["POST", "PUT"]) {
      for (const status of [301, 302, 303, 307, 308]) {
        await send("x", { CamelHttpMethod: method, CamelHttpPath: String(status) });
        const last = backEnd.requests.at(-1);
        followed[method] = [...(followed[method] ?? []), `${last.method} ${last.text}`.trim()];
      }
    }
    expect(followed).to.eql({
      POST: ["POST x", "GET", "GET", "POST x", "POST x"],
      PUT: ["PUT x", "PUT x", "GET", "PUT x", "PUT x"],
    });
  });

  it("sends a credential to the first host only, unless the route says otherwise", async () => {
    const first = await start(startBackEnd({ answer: () => ({ headers: { "X-Session-Token": "s" } }) }));
    const second = await start(startBackEnd());
    const credentials = ({ requests }) =>
      requests.splice(0).map(({ headers }) => [headers.authorization, headers["x-session-token"]].join());
    const again = `<setHeader name="Authorization"><header>Authorization</header></setHeader>`;
    await direct(
      headerXml("Authorization", "Bearer a") +
        toXml(first.url) +
        toXml(second.url) +
        toXml(first.url) +
        again +
        toXml(second.url),
    );
    await send();
    expect([credentials(first), credentials(second)]).to.eql([
      ["Bearer a,", "Bearer a,s"],
      [",", "Bearer a,"],
    ]);
    await direct(toXml(`${first.url}?authBearerToken=b`) + toXml(`${first.url}?authBearerToken=b&authHost=127.0.0.1`));
    await send(undefined, { CamelHttpUri: second.url });
    expect(credentials(second)).to.eql([",", "Bearer b,"]);
  });

  it("takes no custom header along to another origin", async () => {
    const other = await start(startBackEnd());
    const backEnd = await start(startBackEnd({ answer: () => ({ status: 307, headers: { Location: other.url } }) }));
    await direct(toXml(`${backEnd.url}?followRedirects=true`));
    await send("x", { "X-Partner-Key": "k", Accept: "text/csv" });
    expect(other.requests[0].headers).to.include({ accept: "text/csv" }).and.not.have.property("x-partner-key");
  });

  it("passes on the length and the type of a back end's answer to HEAD", async () => {
    const headers = { "Content-Type": "application/pdf", "Content-Length": 5000 };
    const backEnd = await start(startBackEnd({ answer: () => ({ headers, body: Buffer.alloc(5000) }) }));
    await serve(toXml(`${backEnd.url}?bridgeEndpoint=true`));
    const reply = await call(`${front}/in`, { method: "HEAD" });
    expect(reply.headers).to.include({ "content-length": "5000", "content-type": "application/pdf" });
  });

  it("calls through a proxy, which gets its own login and sees nothing of TLS", async () => {
    const { cert, key, certFile } = makeCertificate();
    const proxy = await start(startProxy());
    const plain = await start(startBackEnd());
    const secure = await start(startBackEnd({ tls: { cert, key } }));
    const through = (password) =>
      `proxyHost=127.0.0.1&proxyPort=${proxy.port}&proxyAuthUsername=ann&proxyAuthPassword=${password}`;
    await direct(
      toXml(`${plain.url}/a?${through("pw")}`) + toXml(`${secure.url}/b?trust=${certFile}&${through("pw")}`),
    );
    await send("x");
    await send("x");
    expect(proxy.passed).to.eql([`POST ${plain.url}/a`, `CONNECT 127.0.0.1:${secure.port}`, `POST ${plain.url}/a`]);
    expect(plain.requests[0].headers.host).to.equal(`127.0.0.1:${plain.port}`);
    expect(secure.requests.map(({ url, headers }) => [url, headers["proxy-authorization"]])).to.eql([
      ["/b", undefined],
      ["/b", undefined],
    ]);
    await direct(toXml(`${secure.url}?${through("pw")}`));
    expect((await rejection(send("x"))).message).to.match(/self.signed certificate/);
    for (const { url } of [plain, secure]) {
      await direct(toXml(`${url}?${through("wrong")}`));
      expect(await rejection(send("x"))).to.include({ name: "Outage", refusedLogin: true });
    }
  });

  it("takes the proxy from the environment only when it is told to", async () => {
    const proxy = await start(startProxy());
    const backEnd = await start(startBackEnd());
    const before = { ...process.env };
    Object.assign(process.env, { http_proxy: `http://ann:pw@127.0.0.1:${proxy.port}`, no_proxy: "other.test" });
    try {
      await direct(toXml(`${backEnd.url}/direct`) + toXml(`${backEnd.url}/proxied?useSystemProperties=true`));
      await send("x");
    } finally {
      process.env = before;
    }
    expect(proxy.passed).to.eql([`POST ${backEnd.url}/proxied`]);
  });

  it("keeps a reply that is larger than the budget on disk, and refuses a step that needs it whole", async () => {
    const content = Buffer.alloc(12 << 20, "a line\n");
    const headers = { "Content-Encoding": "gzip", "Content-Type": "text/plain" };
    const backEnd = await start(startBackEnd({ answer: () => ({ headers, body: gzipSync(content) }) }));
    await serve(toXml(backEnd.url) + toXml("file:out?fileName=big.txt"));
    expect((await call(`${front}/in`)).bytes.equals(content)).to.equal(true);
    expect(readFileSync(join(box.home, "out/big.txt")).equals(content)).to.equal(true);
    await direct(`${toXml(backEnd.url)}<convertBodyTo type="String"/>`);
    expect((await rejection(send())).message).to.contain("memoryBudget");
  });

  it("passes events on as they come, and hangs up on the back end when the caller leaves", async () => {
    let source;
    const server = await start(
      startRawServer((_request, socket) => {
        source = socket;
        socket.write(`${OK}Content-Type: text/event-stream\r\n\r\n`);
      }),
    );
    await serve(toXml(`${server.url}?bridgeEndpoint=true&streamResponse=true`));
    const [reply] = await once(get(`${front}/in`, { agent: false }), "response");
    for (const event of ["data: 1\n\n", "data: 2\n\n"]) {
      source.write(event);
      expect(String((await once(reply, "data"))[0])).to.equal(event);
    }
    reply.destroy();
    await until(() => source.destroyed);
  });
});
