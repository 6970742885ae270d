import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { expect } from "chai";
import { createWebSocketStream, WebSocket } from "ws";
import { accepts } from "../../../interop/peers/process.ts";
import { brokerXml, startBroker } from "../../../support/broker.ts";
import { keyStoreOf, makeCertificate } from "../../../support/certificates.ts";
import { rejection, until } from "../../../support/index.ts";
import { mqttClient } from "../../../support/mqtt.ts";
import { stompClient, stompSocket } from "../../../support/stomp.ts";

describe("connectors", () => {
  let box;
  const start = async (connectors, rest) => {
    box = await startBroker({ features: ["broker-stomp"], connectors, ...rest });
    return box;
  };
  const stateOf = (name) => box.connectors.list().find((connector) => connector.name === name);
  const conditions = () => box.container.bundles.list().flatMap((bundle) => bundle.conditions);
  const refusal = async (promise) => (await rejection(promise)).message;
  async function edit(connectors, inside) {
    writeFileSync(join(box.home, "etc/activemq-broker.xml"), brokerXml(connectors, inside));
    await box.container.deploy.sync();
  }
  async function webSocket(url, subprotocol, options) {
    const socket = new WebSocket(url, subprotocol, options);
    await once(socket, "open");
    const stream = createWebSocketStream(socket);
    socket.on("close", () => stream.destroy());
    return stream;
  }
  afterEach(() => box.stop());

  it("opens a connector with its feature, and closes it with a word to its clients", async () => {
    await start({ stomp: "stomp", mqtt: "mqtt" });
    expect(await box.exec("activemq:connectors")).to.match(/idle.*Opens once the feature broker-mqtt/);
    await box.exec("feature:install broker-mqtt");
    const { mqtt: port } = box.ports;
    const mqtt = await mqttClient(port, { protocolVersion: 5 });
    const stomp = await stompClient(box.ports.stomp);
    await box.exec("feature:uninstall broker-mqtt");
    await box.connectors.idle();
    expect([(await mqtt.next("disconnect")).reasonCode, await accepts(port)]).to.deep.equal([0x8b, false]);
    await stomp.end();
  });

  it("applies an edit live, keeps the clients of a connector that stays, and refuses a faulty one", async () => {
    await start({ stays: "stomp", goes: "stomp" });
    const staying = await stompClient(box.ports.stays);
    const going = await stompClient(box.ports.goes);
    await edit({ stays: "stomp?maximumConnections=1", comes: "stomp?transport.useInactivityMonitor=false" });
    expect((await going.failure()).headers.code).to.equal("CONNECTOR_CLOSED");
    expect(await refusal(stompClient(box.ports.stays))).to.include("Closed before");
    expect(conditions()).to.deep.equal([
      {
        topic: "connector comes",
        kind: "note",
        reason: "These options have no effect here: transport.useInactivityMonitor.",
      },
    ]);
    await edit({ stays: "stomp?maxFrameSise=1kb" });
    expect(await box.exec("bundle:diag")).to.include('Did you mean "maxFrameSize"?');
    await (await stompClient(box.ports.comes)).end();
    await staying.end();
  });

  it("says that a port is in use, and opens once it is free", async () => {
    const rival = createServer().listen(0, "127.0.0.1");
    await once(rival, "listening");
    const { port } = rival.address();
    await start({ stomp: `stomp://127.0.0.1:${port}` });
    for (const line of ["bundle:diag", "log:display"])
      expect(await box.exec(line)).to.include(`Port ${port} is in use by another program`);
    rival.close();
    await until(() => conditions().length === 0);
    await stompClient(port);
  });

  it("listens beyond loopback only while an account exists, and then asks everyone to sign in", async () => {
    await start({ local: "stomp", lenient: "stomp?allowAnonymous=true", open: "stomp://0.0.0.0:0" });
    expect(stateOf("open").reason).to.include("No account exists");
    const early = await stompClient(box.ports.local, { login: "any", passcode: "thing" });
    await box.exec("jaas:user-add ana pw");
    expect((await early.failure()).text).to.include("now needs a user name");
    await until(() => stateOf("open").state === "open");
    expect(await refusal(stompClient(box.ports.open))).to.include("needs a user name and password");
    expect(await refusal(stompClient(box.ports.open, { login: "ana", passcode: "no" }))).to.include(
      "user name or password is wrong",
    );
    await stompClient(box.ports.lenient);
    const ana = await stompClient(box.ports.open, { login: "ana", passcode: "pw" });
    await box.exec("jaas:user-delete ana");
    await ana.failure();
    await until(() => stateOf("open").state === "blocked");
  });

  it("enforces rights on sending and consuming", async () => {
    await start(
      { stomp: "stomp" },
      { etc: { "users.cfg": "user.shop.password = pw\nuser.shop.write = queue://orders.>\n" } },
    );
    const shop = () => stompClient(box.ports.stomp, { login: "shop", passcode: "pw" });
    await (await shop()).request("SEND", { destination: "orders.eu" });
    for (const [command, destination] of [
      ["SEND", "bills"],
      ["SEND", "orders.eu,bills"],
      ["SUBSCRIBE", "orders.eu"],
    ]) {
      expect(await refusal((await shop()).request(command, { destination, id: 1 }))).to.include("ACCESS_DENIED");
    }
  });

  it("disconnects a consumer whose right is taken away", async () => {
    await start({ stomp: "stomp", mqtt: "mqtt" }, { features: ["broker-stomp", "broker-mqtt"] });
    const losing = await stompClient(box.ports.stomp);
    const keeping = await stompClient(box.ports.stomp);
    const member = await mqttClient(box.ports.mqtt);
    await losing.request("SUBSCRIBE", { id: 1, destination: "pay.>" });
    await keeping.request("SUBSCRIBE", { id: 1, destination: "orders" });
    await member.subscribe("$share/g/pay/#");
    await box.exec("jaas:right-add everyone deny pay.roll; activemq:send topic://pay.roll secret");
    expect((await losing.failure()).text).to.include("may no longer read from queue://pay.>");
    await member.gone();
    expect(member.packets).to.deep.equal([]);
    await keeping.end();
  });

  it("honours ActiveMQ's authentication and authorization plugins, for the broker alone", async () => {
    const inside = `<plugins>
      <simpleAuthenticationPlugin><users><authenticationUser username="old" password="pw" groups="admin,senders"/></users></simpleAuthenticationPlugin>
      <authorizationPlugin><map><authorizationMap><authorizationEntries>
        <authorizationEntry queue="in.>" write="senders" read="readers" admin="senders"/>
      </authorizationEntries></authorizationMap></map></authorizationPlugin></plugins>`;
    await start({ stomp: "stomp" }, { inside });
    expect(await refusal(stompClient(box.ports.stomp))).to.include("SIGN_IN_REFUSED");
    const old = await stompClient(box.ports.stomp, { login: "old", passcode: "pw" });
    await old.request("SEND", { destination: "in.a" });
    expect(await refusal(old.request("SUBSCRIBE", { id: 1, destination: "in.a" }))).to.include("ACCESS_DENIED");
    expect(box.container.services.get("serai.Accounts").exist).to.equal(false);
  });

  it("drops a client that does not sign in, or sends much before it has", async () => {
    await start({ quick: "stomp?handshakeTimeout=100", stomp: "stomp" });
    expect((await stompSocket(box.ports.quick).failure()).headers.code).to.equal("CLIENT_SILENT");
    const greedy = stompSocket(box.ports.stomp);
    greedy.socket.write("CONNECT\ncontent-length:2000000\n\n");
    expect((await greedy.failure()).text).to.include("before signing in");
    const client = await stompClient(box.ports.stomp);
    const body = Buffer.alloc(20_000_000, "abc");
    client.write("SUBSCRIBE", { id: 1, destination: "large" });
    client.write("SEND", { destination: "large" }, body);
    expect((await client.next()).body.equals(body)).to.equal(true);
  });

  it("lets an operator close a connection", async () => {
    await start({ stomp: "stomp" });
    const client = await stompClient(box.ports.stomp);
    const [{ remote, user }] = JSON.parse(await box.exec("activemq:connections --json"));
    await box.exec(`activemq:disconnect ${remote}`);
    expect([user, (await client.failure()).headers.message]).to.deep.equal([
      "anonymous",
      "An operator closed this connection.",
    ]);
  });

  it("serves both protocols over TLS, WebSocket and both, and picks up a renewed certificate", async () => {
    const first = makeCertificate();
    const renewed = makeCertificate();
    const inside = `<sslContext><sslContext keyStore="file:${first.pem}"/></sslContext>`;
    await start(
      { stomp: "stomp+ssl", mqtt: "mqtt+nio+ssl", ws: "ws", wss: "wss" },
      { features: ["broker-stomp", "broker-mqtt"], inside },
    );
    const secure = (port, { cert }) => connectTls({ port, host: "127.0.0.1", ca: cert });
    const ways = [
      (name) => secure(box.ports[name], first),
      (name) => webSocket(`ws://127.0.0.1:${box.ports.ws}/any/path`, name === "stomp" ? "v12.stomp" : name),
      (name) => webSocket(`wss://127.0.0.1:${box.ports.wss}`, name, { ca: first.cert }),
    ];
    for (const way of ways) {
      const stomp = await stompClient(0, {}, await way("stomp"));
      const mqtt = await mqttClient(0, {}, await way("mqtt"));
      await stomp.request("SUBSCRIBE", { id: 1, destination: "/topic/a.b" });
      await mqtt.publish("a/b", Buffer.alloc(2_500_000, 0xff));
      expect((await stomp.next()).body).to.have.length(2_500_000);
      await Promise.all([stomp.end(), mqtt.end()]);
    }
    copyFileSync(renewed.pem, first.pem);
    await stompClient(0, {}, secure(box.ports.stomp, renewed));
  });

  it("reads PKCS #12, demands a trusted client certificate, and names the remedy for a Java key store", async () => {
    const server = makeCertificate();
    const trusted = makeCertificate("client");
    const stranger = makeCertificate("stranger");
    const store = join(server.folder, "broker.p12");
    const java = join(server.folder, "broker.ks");
    writeFileSync(store, keyStoreOf(server, "changeit"));
    const context = (keyStore) =>
      `<sslContext><sslContext keyStore="${keyStore}" keyStorePassword="changeit" trustStore="${trusted.certFile}"/></sslContext>`;
    await start({ stomp: "stomp+ssl?needClientAuth=true" }, { inside: context(store) });
    const as = ({ key, cert }) =>
      stompClient(0, {}, connectTls({ port: box.ports.stomp, host: "127.0.0.1", ca: server.cert, key, cert }));
    for (const client of [{}, stranger]) expect(await refusal(as(client))).to.include("Closed before");
    writeFileSync(java, Buffer.from("feedfeed00000002", "hex"));
    await edit({ stomp: "stomp+ssl" }, context(java));
    expect(await box.exec("bundle:diag")).to.include("broker.ks cannot be read");
    await as(trusted);
  });

  it("takes no client behind a proxy on this machine for a local one", async () => {
    await start({ ws: "ws" });
    for (const headers of [{ "x-forwarded-for": "203.0.113.9" }, { forwarded: "for=203.0.113.9" }]) {
      const socket = await webSocket(`ws://127.0.0.1:${box.ports.ws}`, "stomp", { headers });
      expect(await refusal(stompClient(0, {}, socket))).to.include("SIGN_IN_REFUSED");
    }
  });

  it("keeps web pages of other origins out while no sign-in is needed", async () => {
    await start({ ws: "ws", listed: "ws?allowedOrigins=https://app.example" });
    const { ws, listed } = box.ports;
    const from = (port, origin, host = `127.0.0.1:${port}`) =>
      webSocket(`ws://127.0.0.1:${port}`, "stomp", { origin, headers: { host } }).then(
        () => "in",
        ({ message }) => message.slice(-3),
      );
    expect([
      await from(ws, "https://other.example"),
      await from(ws, "http://localhost:3000"),
      await from(ws, "null"),
      await from(ws, `http://rebound.example:${ws}`, `rebound.example:${ws}`),
      await from(ws, `http://127.0.0.1:${ws}`),
      await from(listed, "https://app.example"),
    ]).to.deep.equal(["403", "403", "403", "403", "in", "in"]);
    await box.exec("jaas:user-add ana pw");
    expect([await from(ws, "https://other.example"), await from(listed, "https://other.example")]).to.deep.equal([
      "in",
      "403",
    ]);
    const greedy = new WebSocket(`ws://127.0.0.1:${ws}`, "stomp").on("error", () => undefined);
    await once(greedy, "open");
    greedy.send(Buffer.alloc(3_000_000), { fin: false });
    await until(async () => (await box.exec("log:display")).includes("before signing in"));
  });

  it("serves a protocol that speaks HTTP", async () => {
    await start({ sqs: "sqs" });
    const serve = async (_request, response, peer) => response.end((await peer.admit({})).name);
    box.container.services.register("serai.broker.Protocol", { name: "Echo", schemes: { sqs: "http" }, serve });
    await box.connectors.idle();
    const ask = (headers) => fetch(`http://127.0.0.1:${box.ports.sqs}/`, { method: "POST", headers });
    expect([await (await ask()).text(), (await ask({ origin: "https://other.example" })).status]).to.deep.equal([
      "anonymous",
      403,
    ]);
  });
});
