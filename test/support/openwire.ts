import { expect } from "chai";
import { Framing } from "../../bundles/libraries/openwire/index.ts";
import { until } from "./index.ts";

export const connectionId = (value) => ({ type: "ConnectionId", value });
export const destination = (name) => ({ type: "Queue", name });
let clients = 0;

/** A client on our own codec that answers nothing by itself. `commands` holds what has arrived. */
export function rawClient(socket) {
  const framing = new Framing({ maxInactivity: 30_000, greeted: () => undefined });
  const name = `ID:test-${++clients}:1`;
  let pending = Buffer.alloc(0);
  let commandId = 0;
  const client = {
    name,
    socket,
    framing,
    commands: [],
    closed: false,
    tell: (command) => socket.write(framing.encode(command)),
    async ask(command) {
      const id = ++commandId;
      client.tell({ ...command, commandId: id, responseRequired: true });
      return (
        await until(
          () => client.commands.find(({ correlationId }) => correlationId === id),
          `the answer to ${command.type}`,
        )
      ).exception?.message;
    },
    async signIn(fields = {}) {
      socket.write(framing.greeting(1e6));
      expect(await client.ask({ type: "ConnectionInfo", connectionId: connectionId(name), ...fields })).to.equal(
        undefined,
      );
      return client;
    },
    async failure() {
      await until(() => client.closed, "the connection to close");
      return client.commands.find(({ type }) => type === "ConnectionError")?.exception.message;
    },
  };
  socket
    .on("error", () => undefined)
    .on("close", () => {
      client.closed = true;
    })
    .on("data", (chunk) => {
      for (
        pending = Buffer.concat([pending, chunk]);
        pending.length >= 4 && pending.length >= 4 + pending.readInt32BE(0);
        pending = pending.subarray(4 + pending.readInt32BE(0))
      ) {
        client.commands.push(framing.decode(pending.subarray(4, 4 + pending.readInt32BE(0))) ?? {});
      }
    });
  return client;
}

export function message(producer, producerSequenceId, name, fields = {}) {
  const producerId = { type: "ProducerId", connectionId: producer, sessionId: 1, value: 1 };
  const messageId = { type: "MessageId", producerId, producerSequenceId };
  return {
    type: "BytesMessage",
    producerId,
    messageId,
    destination: destination(name),
    persistent: true,
    content: Buffer.from("x"),
    ...fields,
  };
}
