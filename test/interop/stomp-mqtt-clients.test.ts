import { execFile } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { Client } from "@stomp/stompjs";
import { expect } from "chai";
import mqtt from "mqtt";
import { WebSocket } from "ws";
import { startBroker } from "../support/broker.ts";
import { makeCertificate } from "../support/certificates.ts";
import { rejection, until } from "../support/index.ts";

const run = async (program, ...words) =>
  (
    await promisify(execFile)(program, words.map(String), {
      timeout: 60_000,
      env: { ...process.env, LC_ALL: "C.UTF-8" },
    })
  ).stdout;

const STOMP_PY = `
import queue, sys, stomp
connection = getattr(stomp, "Connection" + sys.argv[2])([("127.0.0.1", int(sys.argv[1]))])
frames = queue.Queue()
class Listener(stomp.ConnectionListener):
    def on_message(self, frame): frames.put(frame)
connection.set_listener("", Listener())
connection.connect("ana", "pw", wait=True)
destination = "/queue/python" + sys.argv[2]
connection.subscribe(destination, id="1", ack="client")
for body, finish in [("dropped", connection.abort), ("größe", connection.commit)]:
    transaction = connection.begin()
    connection.send(destination, body, content_type="text/plain", headers={"persistent": "true", "shop": "Zürich"}, transaction=transaction)
    finish(transaction)
frame = frames.get(timeout=30)
print(frame.body, frame.headers["shop"])
connection.ack(*{"10": [frame.headers["message-id"]], "11": [frame.headers["message-id"], "1"], "12": [frame.headers.get("ack")]}[sys.argv[2]])
connection.disconnect(receipt="bye")
`;

describe("STOMP and MQTT with real clients", () => {
  let box;
  let certificate;
  const login = { username: "ana", password: "pw", reconnectPeriod: 0 };
  before(async () => {
    certificate = makeCertificate();
    box = await startBroker({
      features: ["broker-stomp", "broker-mqtt"],
      connectors: { stomp: "stomp", mqtt: "mqtt", mqtts: "mqtt+ssl", ws: "ws", wss: "wss" },
      inside: `<sslContext><sslContext keyStore="${certificate.pem}"/></sslContext>`,
    });
    await box.exec("jaas:user-add ana pw");
  });
  after(() => box.stop());

  for (const scheme of ["mqtt", "mqtts", "ws", "wss"]) {
    for (const protocolVersion of [4, 5]) {
      it(`mqtt passes 500 messages at each QoS in order, over ${scheme} at level ${protocolVersion}`, async () => {
        const client = await mqtt.connectAsync(`${scheme}://127.0.0.1:${box.ports[scheme]}`, {
          ...login,
          protocolVersion,
          ca: certificate.cert,
        });
        const received = [];
        client.on("message", (_topic, payload) => received.push(String(payload)));
        await client.subscribeAsync("load/#", { qos: 2 });
        const sent = Array.from({ length: 500 }, (_, index) => `é${index}`);
        for (const qos of [0, 1, 2]) {
          await Promise.all(sent.map((text) => client.publishAsync("load/a", text, { qos })));
          await until(() => received.length >= sent.length);
          expect(received.splice(0)).to.deep.equal(sent);
        }
        await client.endAsync();
      });
    }
  }

  for (const version of ["mqttv31", "mqttv311", "mqttv5"]) {
    it(`mosquitto_pub retains a message for mosquitto_sub over TLS, as ${version}`, async () => {
      const common = ["-h", "127.0.0.1", "-V", version, "-u", "ana", "-q", 2, "-t", `kept/${version}`];
      await run("mosquitto_pub", ...common, "-P", "pw", "-p", box.ports.mqtt, "-r", "-m", "21 °C");
      expect(
        await run(
          "mosquitto_sub",
          ...common,
          "-P",
          "pw",
          "-p",
          box.ports.mqtts,
          "--cafile",
          certificate.certFile,
          "-C",
          1,
        ),
      ).to.equal("21 °C\n");
      expect(
        (await rejection(run("mosquitto_pub", ...common, "-P", "no", "-p", box.ports.mqtt, "-n"))).message,
      ).to.match(/bad user name or password/i);
    });
  }

  for (const version of ["10", "11", "12"]) {
    it(`stomp.py sends in transactions and acknowledges, as ${version[0]}.${version[1]}`, async () => {
      expect(await run("/usr/bin/python3", "-c", STOMP_PY, box.ports.stomp, version)).to.equal("größe Zürich\n");
      await until(() => box.broker.admin.destination({ kind: "queue", name: `python${version}` }).depth === 0);
    });
  }

  it("@stomp/stompjs exchanges text and bytes with mqtt over WebSocket", async () => {
    const url = `ws://127.0.0.1:${box.ports.ws}`;
    const stomp = new Client({
      webSocketFactory: () => new WebSocket(url, ["v12.stomp", "v11.stomp"]),
      connectHeaders: { login: "ana", passcode: "pw" },
      reconnectDelay: 0,
    });
    await new Promise((resolve) => Object.assign(stomp, { onConnect: resolve }).activate());
    const device = await mqtt.connectAsync(url, { ...login, protocolVersion: 5 });
    await device.subscribeAsync("to/device");
    const frames = [];
    stomp.subscribe("/topic/to.page", (frame) => frames.push(frame));
    stomp.publish({
      destination: "/topic/to.device",
      body: '{"é":1}',
      headers: { "content-type": "application/json", at: "12:00" },
    });
    const [, payload, { properties }] = await once(device, "message");
    expect([String(payload), properties.contentType, properties.userProperties.at]).to.deep.equal([
      '{"é":1}',
      "application/json",
      "12:00",
    ]);
    await device.publishAsync("to/page", Buffer.of(0, 255, 10));
    await device.publishAsync("to/page", "größe");
    await until(() => frames.length === 2);
    expect([[...frames[0].binaryBody], frames[1].body]).to.deep.equal([[0, 255, 10], "größe"]);
    await Promise.all([stomp.deactivate(), device.endAsync()]);
  });
});
