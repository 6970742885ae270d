import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect } from "chai";
import fc from "fast-check";
import { makeCertificate } from "../../../support/certificates.ts";
import { route, to, useFlows } from "../../../support/flows.ts";
import { startBackEnd } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";
import { blueprint, context } from "../../engine/camel-xml/files.ts";

const setBody = (text) => `<setBody><simple>${text}</simple></setBody>`;
const raiseOn = (body) =>
  `<filter><simple>\${body} == '${body}'</simple><throwException exceptionType="java.io.IOException" message="no"/></filter>`;

describe("netty: and mina:", () => {
  const flows = useFlows();
  const open = [];
  let port;
  const uri = (options, scheme = "netty") => `${scheme}:tcp://127.0.0.1:${port}?${options}`;
  const parked = async () => JSON.parse(await flows.box.exec("parked:list --json"));
  async function client() {
    const socket = connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => undefined);
    const peer = Object.assign(socket, { heard: "" });
    socket.setEncoding("latin1").on("data", (text) => {
      peer.heard += text;
    });
    open.push(() => socket.destroy());
    await once(socket, "connect");
    return peer;
  }
  async function server(accept) {
    const listener = createServer((socket) => {
      open.push(() => socket.destroy());
      accept(socket.on("error", () => undefined));
    });
    open.push(() => listener.close());
    await once(listener.listen(port, "127.0.0.1"), "listening");
  }
  /** Sends, closes its half, and gives all that came back. */
  async function ask(bytes) {
    const peer = await client();
    await once(peer.end(bytes), "close");
    return peer.heard;
  }
  beforeEach(async () => {
    port = await freePort();
  });
  afterEach(async () => {
    for (const close of open.splice(0)) close();
    if ((await parked()).length > 0) await flows.box.exec("parked:discard --all");
  });

  it("finds the same messages however the bytes are cut up", async () => {
    const framings = {
      "textline=true": (text) => Buffer.from(`${text}\r\n`),
      "lengthField=2&encoding=UTF-8": (text) =>
        Buffer.concat([Buffer.of(0, Buffer.byteLength(text)), Buffer.from(text)]),
    };
    const texts = fc.sample(fc.string({ unit: fc.constantFrom("a", "é", "🐪", " ") }), { seed: 1, numRuns: 30 });
    const sizes = fc.sample(fc.integer({ min: 1, max: 9 }), { seed: 2, numRuns: 1000 });
    for (const [options, frame] of Object.entries(framings)) {
      await flows.deploy(route(uri(`${options}&sync=false`), to("mock:in")));
      const peer = await client();
      const bytes = Buffer.concat(texts.map(frame));
      let sent = 0;
      for (const size of sizes) {
        peer.write(bytes.subarray(sent, sent + size));
        sent += size;
        await new Promise(setImmediate);
      }
      await flows.received("in", texts.length);
      expect(flows.bodies("in")).to.eql(texts);
      await flows.box.undeploy("flow.xml");
    }
  });

  it("answers in order, and keeps a connection and its half message through a redeploy", async () => {
    const slow = "<delay><simple>${body}</simple></delay>";
    await flows.deploy(route(uri("textline=true"), slow + setBody("old ${body}")));
    const peer = await client();
    peer.write("30\n1\n2");
    await until(() => peer.heard.includes("old 1"));
    await flows.deploy(route(uri("textline=true", "netty4"), setBody("new ${body}")));
    await once(peer.end("2\n"), "close");
    expect(peer.heard).to.equal("old 30\nold 1\nnew 22\n");
    await flows.box.undeploy("flow.xml");
    expect((await rejection(client())).code).to.equal("ECONNREFUSED");
  });

  it("closes on a failure, a line that is too long or bad text, and serves the others", async () => {
    await flows.deploy(route(uri("textline=true&decoderMaxLineLength=8"), raiseOn("bad")));
    expect(await ask("a\nbad\nb\n")).to.equal("a\n");
    expect(await ask(`a\n${"x".repeat(100)}`)).to.equal("a\n");
    expect(await ask(Buffer.from("\xff\n", "latin1"))).to.equal("");
    expect(await ask("b\n")).to.equal("b\n");
    expect(await flows.box.exec("log:display")).to.contain("longer than the limit of 8 bytes");
  });

  it("one way, waits out an outage in order, and parks what fails or is cut short", async () => {
    let status = 503;
    const backEnd = await startBackEnd({
      answer: ({ text }) => ({ status: text === "bad" && status === 200 ? 400 : status }),
    });
    open.push(backEnd.stop);
    await flows.deploy(route(uri("textline=true&sync=false"), to(backEnd.url) + to("mock:done"), 'id="lines"'));
    (await client()).end("a\nbad\nb\nhalf");
    await until(() => backEnd.requests.length > 0);
    status = 200;
    await until(async () => (await parked()).length === 2);
    expect(backEnd.requests.map(({ text }) => text)).to.eql(["a", "a", "bad", "b"]);
    expect((await parked()).map(({ cause }) => cause).join()).to.match(/statusCode: 400.*ended within a message/);
    backEnd.answer = () => ({});
    await flows.box.exec("parked:replay --all --kind frame");
    expect(backEnd.requests.slice(4).map(({ text }) => text)).to.eql(["bad", "half"]);
  });

  it("gives each caller its own reply, over few connections, and never a late or a surplus one", async () => {
    const sockets = new Set();
    await server((socket) =>
      socket.on("data", (bytes) => {
        const text = String(bytes);
        sockets.add(socket);
        setTimeout(() => socket.write(text === "twice\n" ? "1\n2\n" : text.toUpperCase()), text === "late\n" ? 200 : 1);
      }),
    );
    const send = await flows.through(to(uri("textline=true&producerPoolMaxTotal=3")));
    const texts = Array.from({ length: 30 }, (_, index) => `m${index}`);
    const replies = await Promise.all(texts.map((text) => send(text)));
    expect(replies.map(({ body }) => body)).to.eql(texts.map((text) => text.toUpperCase()));
    expect(sockets.size).to.be.at.most(3);
    expect((await rejection(send("late", { CamelNettyRequestTimeout: 20 }))).message).to.contain(
      "did not answer within 20 ms",
    );
    expect([(await send("twice")).body, (await send("a")).body]).to.eql(["1", "A"]);
  });

  it("lets no line break in a body add a request, or leave a reply for the next caller", async () => {
    const heard = [];
    // It holds back each reply but the first until more comes, as a slow server would.
    await server((socket) => {
      const owed = [];
      socket.on("data", (bytes) => {
        const lines = String(bytes).split("\n").slice(0, -1);
        heard.push(...lines);
        owed.push(...lines);
        socket.write(`${owed.shift().toUpperCase()}\n`);
      });
    });
    const beans = `<bean id="lines" class="io.netty.handler.codec.LineBasedFrameDecoder"><argument value="99"/></bean>
      <bean id="text" class="io.netty.handler.codec.string.StringDecoder"/>`;
    const calls = {
      netty: uri("textline=true"),
      mina: uri("textline=true", "mina"),
      ended: uri("textline=true&autoAppendDelimiter=false"),
      beans: uri("decoders=#lines,#text"),
    };
    const routes = Object.entries(calls).map(([name, call]) => route(`direct:${name}`, to(call)));
    await flows.box.deploy("calls.xml", blueprint(beans + context(routes.join(""))));
    const send = async (name, body) => (await flows.box.request(`direct:${name}`, { body })).body;

    for (const name of ["netty", "mina"])
      expect((await rejection(send(name, "get a\ndelete b"))).message).to.contain("has several lines");
    expect(heard).to.eql([]);
    for (const name of ["netty", "mina"]) expect([await send(name, "a\n\n"), await send(name, "b")]).to.eql(["A", "B"]);
    for (const name of ["ended", "beans"])
      expect([await send(name, "a\nb\n"), await send(name, "c\n")]).to.eql(["A", "C"]);
  });

  it("makes a source wait while its server is down, and in clientMode connects again", async () => {
    await flows.deploy(route(uri("textline=true&sync=false&clientMode=true", "mina2"), to("mock:in")));
    await until(async () => (await flows.box.exec("bundle:diag")).includes(`127.0.0.1:${port} cannot be reached`));
    const send = (name) => flows.box.request(uri("textline=true&sync=false"), { body: name });
    expect((await rejection(send("a"))).message).to.contain("cannot be reached");
    let count = 0;
    await server((socket) => socket.end(`${++count}\n`));
    await flows.received("in", 2);
    expect(flows.bodies("in").slice(0, 2)).to.eql(["1", "2"]);
  });

  it("speaks TLS, and checks whom it speaks to", async () => {
    const { pem } = makeCertificate();
    const secure = `netty:tcp://localhost:${port}?textline=true&ssl=true`;
    await flows.deploy(
      route(`${secure}&certificate=${pem}`, setBody("${body}!")),
      route("direct:trusting", to(`${secure}&trust=${pem}`)),
      route("direct:wary", to(secure)),
    );
    expect((await flows.box.request("direct:trusting", { body: "a" })).body).to.equal("a!");
    expect((await rejection(flows.box.request("direct:wary", { body: "a" }))).message).to.match(/self.signed/);
  });

  it("takes a codec of the user's own", async () => {
    await flows.box.deploy(
      "stx.ts",
      `import { from } from "caravanserai/routes";
      export const start = (ctx) => ctx.services.register("stx", {
        cut: (bytes) => (bytes.includes(3) ? { frame: bytes.subarray(1, bytes.indexOf(3)), used: bytes.indexOf(3) + 1 } : undefined),
        decode: String,
        encode: (body) => "\\x02" + body + "\\x03",
      });`,
    );
    await flows.deploy(route(uri("decoders=#stx&encoders=#stx"), setBody("${body}!")));
    expect(await ask("\x02a\x03\x02b\x03")).to.equal("\x02a!\x03\x02b!\x03");
  });

  it("refuses at deploy what it cannot do", async () => {
    const refusal = async (...uris) =>
      (await rejection(flows.deploy(...uris.map((from) => route(from, to("mock:in")))))).message;
    expect(await refusal(uri("sync=true"))).to.contain("Nothing says where a message");
    expect(await refusal(uri("textline=true").replace("tcp", "vm"))).to.contain("speaks only tcp and udp");
    expect(await refusal(uri("textline=true"), uri("lengthField=4"))).to.contain("is already served by route");
  });
});
