import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { call, post } from "../../../support/http.ts";
import { freePort, until } from "../../../support/index.ts";

const MB = 1 << 20;

describe("the bounds of the HTTP server", () => {
  let box, base, port;
  const sockets = [];
  const open = () => {
    sockets.push(connect(port, "127.0.0.1").on("error", () => undefined));
    return sockets.at(-1);
  };
  const metric = async (name, label = "") => {
    const lines = (await call(`${base}/metrics`)).text.split("\n");
    return Number(
      lines
        .find((line) => line.startsWith(name) && line.includes(label))
        ?.split(" ")
        .at(-1),
    );
  };
  // The call that asks holds a little itself.
  const held = async () => Math.floor((await metric("serai_memory_budget_used_bytes", '"http"')) / 10_000) * 10_000;
  const state = async () => JSON.parse((await call(`${base}/state`)).text);
  const upload = (path, size, headers) => post(base + path, "image/png", Buffer.alloc(size), headers);
  before(async () => {
    port = await freePort();
    base = `http://127.0.0.1:${port}`;
    box = await startContainer({
      features: ["camel-core", "health"],
      etc: { "serai.cfg": "memoryBudget = 8mb\nmaxConnections = 40", "health.cfg": `host = 127.0.0.1\nport = ${port}` },
    });
    await box.deploy(
      "app.ts",
      `import { from } from "caravanserai/routes";
      const waiting = [];
      let made = 0;
      const hold = () => new Promise((resolve) => waiting.push(resolve));
      export const routes = [
        from("jetty:${base}/hold?maxWait=200ms").process(hold).setBody("stored"),
        from("jetty:${base}/patient?maxWait=0").delay(10).setBody((x) => String(x.bytes().length)),
        from("jetty:${base}/release").process(() => waiting.splice(0).forEach((resolve) => resolve())),
        from("jetty:${base}/state").setBody(() => ({ waiting: waiting.length, made })),
        from("jetty:${base}/large").delay(1).setBody(() => Buffer.alloc(${MB}, ++made)),
        from("jetty:${base}/single").threads(1).process(hold),
        from("jetty:${base}/json").unmarshal("json").process(hold).setBody("read"),
        from("jetty:${base}/echo").setBody((x) => "<" + x.headers.get("n") + x.text() + ">"),
      ];`,
    );
  });
  afterEach(async () => {
    for (const socket of sockets.splice(0)) socket.destroy();
    await call(`${base}/release`);
    await until(async () => (await held()) === 0);
  });
  after(() => box.stop());

  it("leaves bodies unread at the budget, then answers 503, while other routes go on", async () => {
    const admitted = [upload("/hold", 2.5 * MB), upload("/hold", 2.5 * MB)];
    await until(async () => (await state()).waiting === 2);
    const refused = await upload("/hold", 2.5 * MB);
    expect([refused.status, refused.headers["retry-after"]]).to.eql([503, "1"]);
    expect(refused.text).to.contain("memoryBudget");
    expect(await held()).to.be.within(5 * MB, 5.1 * MB);
    expect(await metric("serai_http_refused_total", "/hold")).to.equal(1);
    expect((await upload("/patient", MB)).text).to.equal(String(MB));
    await call(`${base}/release`);
    expect((await Promise.all(admitted)).map(({ text }) => text)).to.eql(["stored", "stored"]);
  });

  it("asks for an announced body only when there is room for it", async () => {
    const admitted = upload("/hold", 5 * MB);
    await until(async () => (await state()).waiting === 1);
    const announce = (path, size) => {
      const headers = { Expect: "100-continue", "Content-Length": size };
      const asking = request(base + path, { method: "POST", headers, agent: false });
      return asking.on("continue", () => asking.end(Buffer.alloc(size)));
    };
    const refused = announce("/hold", 3 * MB);
    expect([(await once(refused, "response"))[0].statusCode, refused.writableEnded]).to.eql([503, false]);
    refused.destroy();
    expect((await once(announce("/patient", 1000), "response"))[0].resume().statusCode).to.equal(200);
    await call(`${base}/release`);
    await admitted;
  });

  it("serves more uploads than fit at once when they may wait, however they are sent", async () => {
    const packed = gzipSync(Buffer.alloc(3 * MB));
    const replies = await Promise.all(
      [1, 2, 3, 4].flatMap(() => [
        upload("/patient", 3 * MB),
        upload("/patient", 3 * MB, { "Transfer-Encoding": "chunked" }),
        post(`${base}/patient`, "image/png", packed, { "Content-Encoding": "gzip" }),
      ]),
    );
    expect(new Set(replies.map(({ text }) => text))).to.eql(new Set([String(3 * MB)]));
  });

  it("refuses a body that is larger than the whole budget", async () => {
    const { status, text } = await upload("/patient", 9 * MB);
    expect([status, /memoryBudget/.test(text)]).to.eql([413, true]);
  });

  it("counts a body as large as it is once parsed, alone and beside others", async () => {
    const send = (body) => post(`${base}/json`, "application/json", body);
    const objects = (count) => `[${"{},".repeat(count)}{}]`;
    const tooMany = await send(objects(600_000));
    expect([tooMany.status, /memoryBudget/.test(tooMany.text)]).to.eql([413, true]);
    const admitted = [send(JSON.stringify(["x".repeat(2 * MB)]))];
    await until(async () => (await state()).waiting === 1);
    await call(`${base}/release`);
    await until(async () => (await metric("serai_memory_budget_used_bytes", '"parsed"')) === 0);
    admitted.push(send(objects(200_000)));
    await until(async () => (await state()).waiting === 1);
    expect((await send(objects(350_000))).status).to.equal(503);
    await call(`${base}/release`);
    expect((await Promise.all(admitted)).map(({ text }) => text)).to.eql(["read", "read"]);
  });

  it("takes back the room of a sender who announces much and sends little", async () => {
    open().write(`POST /patient HTTP/1.1\r\nHost: here\r\nContent-Length: ${5 * MB}\r\n\r\nx`);
    await until(async () => (await held()) > 5 * MB);
    expect((await upload("/patient", 3 * MB)).status).to.equal(200);
  });

  it("drops waiting work whose caller has left, and finishes work that has begun", async () => {
    const head = `POST /single HTTP/1.1\r\nHost: here\r\nContent-Length: ${MB}\r\n\r\n`;
    const callers = [open(), open(), open()];
    for (const caller of callers) caller.write(head + "x".repeat(MB));
    await until(async () => (await box.exec("camel:inflight --json").then(JSON.parse)).length === 3);
    for (const caller of callers) caller.destroy();
    await until(async () => (await held()) < 1.1 * MB);
    expect([(await state()).waiting, (await held()) > MB]).to.eql([1, true]);
  });

  it("makes no further replies for a caller who pipelines and does not read", async () => {
    open().pause().write("GET /large HTTP/1.1\r\nHost: here\r\n\r\n".repeat(200));
    await until(async () => (await held()) > 1.5 * MB);
    expect((await state()).made).to.be.below(30);
  });

  it("answers pipelined requests in order", async () => {
    const numbers = Array.from({ length: 500 }, (_, index) => index);
    const socket = open();
    let text = "";
    socket.on("data", (chunk) => {
      text += chunk;
    });
    socket.write(numbers.map((n) => `POST /echo?n=${n} HTTP/1.1\r\nHost: here\r\nContent-Length: 1\r\n\r\n!`).join(""));
    await until(() => text.includes("<499!>"));
    expect(text.match(/<.*?>/g)).to.eql(numbers.map((n) => `<${n}!>`));
  });

  it("closes unused connections at the cap, so that callers still get in", async () => {
    const busy = upload("/hold", 10);
    await until(async () => (await state()).waiting === 1);
    const idle = Array.from({ length: 60 }, () => open().resume());
    await until(() => idle.filter((socket) => socket.destroyed).length >= 20);
    await call(`${base}/release`);
    expect((await busy).text).to.equal("stored");
  });
});
