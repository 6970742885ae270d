import { connect } from "node:net";
import { generate, parser } from "mqtt-packet";
import { until } from "./index.ts";

/** A client that answers nothing by itself, so that a test can stop an exchange at any step. */
export function mqttSocket(port, protocolVersion = 4, socket = connect({ port, host: "127.0.0.1", noDelay: true })) {
  let lastId = 0;
  const client = {
    socket,
    packets: [],
    closed: false,
    write: (packet) => socket.write(generate(packet, { protocolVersion })),
    async next(cmd = "publish") {
      const wanted = (packet) => packet.cmd === cmd;
      await until(() => client.closed || client.packets.some(wanted), `a ${cmd} packet`);
      if (!client.packets.some(wanted))
        throw new Error(`Closed before a ${cmd} packet: ${JSON.stringify(client.packets.at(-1))}`);
      return client.packets.splice(client.packets.findIndex(wanted), 1)[0];
    },
    async subscribe(topic, qos = 1, options = {}, properties) {
      client.write({ cmd: "subscribe", messageId: ++lastId, subscriptions: [{ topic, qos, ...options }], properties });
      return (await client.next("suback")).granted[0];
    },
    /** Goes through the whole exchange, and returns the broker's first answer. */
    async publish(topic, payload, { qos = 1, ...rest } = {}) {
      const messageId = ++lastId;
      client.write({ cmd: "publish", topic, payload, qos, messageId, ...rest });
      const answer = qos === 0 ? undefined : await client.next(qos === 1 ? "puback" : "pubrec");
      if (qos === 2 && !answer.reasonCode) {
        client.write({ cmd: "pubrel", messageId });
        await client.next("pubcomp");
      }
      return answer;
    },
    /** Takes and acknowledges the next message. */
    async receive() {
      const packet = await client.next();
      const { qos, messageId } = packet;
      if (qos > 0) client.write({ cmd: qos === 1 ? "puback" : "pubrec", messageId });
      if (qos === 2) client.write({ cmd: "pubcomp", messageId: (await client.next("pubrel")).messageId });
      return Object.assign(packet, { text: String(packet.payload) });
    },
    gone: () => until(() => client.closed, "the connection to close"),
    end(fields = {}) {
      client.write({ cmd: "disconnect", ...fields });
      return client.gone();
    },
  };
  const reader = parser({ protocolVersion }).on("packet", (packet) => {
    if (!client.onPacket?.(packet)) client.packets.push(packet);
  });
  socket
    .on("error", () => undefined)
    .on("close", () => {
      client.closed = true;
    })
    .on("data", (chunk) => reader.parse(chunk));
  return client;
}

let clients = 0;

export async function mqttClient(port, { protocolVersion = 4, ...fields } = {}, socket) {
  const client = mqttSocket(port, protocolVersion, socket);
  client.write({
    cmd: "connect",
    protocolId: protocolVersion === 3 ? "MQIsdp" : "MQTT",
    protocolVersion,
    clientId: `client-${clients++}`,
    clean: true,
    ...fields,
  });
  client.connack = await client.next("connack");
  return client;
}
