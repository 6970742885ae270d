import { connect } from "amqplib";
import rhea from "rhea";
import { until } from "./index.ts";

/** An amqplib connection with one confirm channel, and shorthands. `errors` collects what closed its channels. */
export async function amqpClient(url, options) {
  const model = await connect(typeof url === "number" ? `amqp://127.0.0.1:${url}` : url, { noDelay: true, ...options });
  const errors = [];
  const listen = (emitter) => emitter.on("error", (error) => errors.push(error));
  listen(model);
  const channel = listen(await model.createConfirmChannel());
  return {
    model,
    channel,
    errors,
    plainChannel: async () => listen(await model.createChannel()),
    publish: (exchange, key, body, properties) =>
      new Promise((resolve, reject) => {
        channel.publish(exchange, key, Buffer.from(body), properties, (error) => (error ? reject(error) : resolve()));
      }),
    next: (queue, how = { noAck: true }) => until(() => channel.get(queue, how), `a message of ${queue}`),
    /** Takes what the queue holds, as texts. */
    async drain(queue) {
      const texts = [];
      const next = () => channel.get(queue, { noAck: true });
      for (let message = await next(); message; message = await next()) texts.push(String(message.content));
      return texts;
    },
    /** The reply code with which the broker closes a new channel after this action. */
    async refusal(action) {
      const known = errors.length;
      const plain = await this.plainChannel();
      await Promise.resolve(action(plain)).catch(() => undefined);
      return (await until(() => errors[known], "a refusal")).code;
    },
    close: () => model.close().catch(() => undefined),
  };
}

/** An AMQP 1.0 connection of rhea's. Its receivers collect into `messages` and settle nothing by themselves. */
export async function rheaClient(port, options = {}) {
  const container = rhea
    .create_container()
    .on("error", () => undefined)
    .on("disconnected", () => undefined);
  const connection = container.connect({ host: "127.0.0.1", port, reconnect: false, tcp_no_delay: true, ...options });
  const opened = (endpoint, kind) =>
    new Promise((resolve, reject) => {
      endpoint
        .on(`${kind}_error`, () => reject(endpoint.error))
        .on("disconnected", ({ error }) => reject(error ?? new Error("Disconnected")));
      endpoint.on(`${kind}_open`, () => setImmediate(resolve, endpoint));
    });
  await opened(connection, "connection");
  return {
    connection,
    async sender(target, more) {
      const link = await opened(connection.open_sender({ target, ...more }), "sender");
      const waiting = new Map();
      for (const outcome of ["accepted", "rejected"])
        link.on(outcome, ({ delivery }) => waiting.get(delivery)?.(delivery.remote_state.error));
      const post = (message) =>
        new Promise((resolve, reject) =>
          waiting.set(link.send(message), (error) => (error ? reject(error) : resolve())),
        );
      return Object.assign(link, { post });
    },
    receiver(source, more) {
      const link = Object.assign(connection.open_receiver({ source, autoaccept: false, ...more }), { messages: [] });
      link.on("message", ({ message, delivery }) => link.messages.push(Object.assign(message, { delivery })));
      link.next = () => until(() => link.messages.shift(), "an AMQP 1.0 message");
      return opened(link, "receiver");
    },
    async close() {
      if (!connection.is_open()) return;
      connection.close();
      await until(() => !connection.is_remote_open());
    },
  };
}
