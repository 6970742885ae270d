import { createSocket } from "node:dgram";
import { once } from "node:events";
import { expect } from "chai";
import { route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

const simple = (text) => `<setBody><simple>${text}</simple></setBody>`;
const TEXT = '<convertBodyTo type="String"/>';

describe("netty: and mina: over UDP", () => {
  const flows = useFlows();
  let port, peer, received;
  const uri = (options = "", scheme = "netty") => `${scheme}:udp://127.0.0.1:${port}?${options}`;
  const send = (text) =>
    new Promise((resolve) => {
      peer.send(text, port, "127.0.0.1", resolve);
    });
  const parked = async () => (await flows.box.exec("parked:list")).match(/A message from/g)?.length ?? 0;
  beforeEach(async () => {
    port = await freePort();
    received = [];
    peer = createSocket("udp4").on("message", (bytes) => received.push(String(bytes)));
    await once(peer.bind(0, "127.0.0.1"), "listening");
  });
  afterEach(() => peer.close());

  it("answers each line of a datagram, of which the last needs no end", async () => {
    await flows.deploy(route(uri("textline=true"), simple("got ${body}")));
    await send("a\nb");
    await until(() => received.length === 2);
    expect(received).to.deep.equal(["got a\n", "got b\n"]);
  });

  it("calls itself, with a whole datagram as the message", async () => {
    await flows.deploy(route(uri("", "mina"), simple("${body}!")), route("direct:in", to(uri("encoding=UTF-8"))));
    const ask = async (body) => (await flows.box.request("direct:in", { body })).body;
    expect(await Promise.all(["a\nb", "é"].map(ask))).to.deep.equal(["a\nb!", "é!"]);
    expect((await rejection(ask("x".repeat(70_000)))).message).to.contain("a datagram holds 65507");
  });

  it("sends without waiting, and fails a call that gets no reply", async () => {
    port = peer.address().port;
    await flows.deploy(route("direct:tell", to(uri("sync=false"))), route("direct:ask", to(uri("requestTimeout=20"))));
    await flows.box.request("direct:tell", { body: "told" });
    expect((await rejection(flows.box.request("direct:ask", { body: "asked" }))).message).to.contain("did not answer");
    await until(() => received.length === 2);
    expect(received).to.deep.equal(["told", "asked"]);
  });

  it("holds what comes while its route is suspended or redeployed, and parks what fails", async () => {
    const failing = `<filter><simple>\${body} == 'bad'</simple><throwException exceptionType="java.lang.IllegalStateException" message="no"/></filter>`;
    const source = (mark) =>
      route(uri("sync=false"), TEXT + failing + simple(`\${body}${mark}`) + to("mock:held")).replace(
        "<route",
        '<route id="udp"',
      );
    await flows.deploy(source(""));
    await flows.box.exec("camel:route-suspend udp");
    for (const text of ["1", "bad", "2"]) await send(text);
    await flows.deploy(source("!"));
    await flows.box.exec("camel:route-resume udp");
    await flows.received("held", 2);
    expect(flows.bodies("held")).to.deep.equal(["1!", "2!"]);
    expect(await parked()).to.equal(1);
  });

  it("keeps its order through an outage", async () => {
    const closed = await freePort();
    const calling = to(`netty:udp://127.0.0.1:${closed}?encoding=UTF-8`);
    await flows.deploy(route(uri("sync=false"), to("mock:tried") + calling + to("mock:through")));
    for (const text of ["1", "2"]) await send(text);
    await until(async () => /outage|paused/i.test(await flows.box.exec("camel:route-list")));
    await flows.box.deploy("echo.xml", routesXml(route(`netty:udp://127.0.0.1:${closed}`, simple("${body}."))));
    await flows.received("through", 2);
    expect(flows.bodies("through")).to.deep.equal(["1.", "2."]);
  });

  it("refuses TLS and multicast sources", async () => {
    for (const source of [uri("ssl=true"), `netty:udp://239.1.1.1:${port}`])
      expect((await rejection(flows.deploy(route(source, to("mock:x"))))).message).to.contain("Over UDP");
  });
});
