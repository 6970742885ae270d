import { connect } from "amqplib";
import { until } from "./index.ts";

/** An amqplib connection with one confirm channel, and shorthands. `errors` collects what closed its channels. */
export async function amqpClient(url, options) {
  const model = await connect(typeof url === "number" ? `amqp://127.0.0.1:${url}` : url, { noDelay: true, ...options });
  const errors = [];
  const listen = (emitter) => emitter.on("error", (error) => errors.push(error));
  listen(model);
  const channel = listen(await model.createConfirmChannel());
  return {
    model, channel, errors,
    plainChannel: async () => listen(await model.createChannel()),
    publish: (exchange, key, body, properties) => new Promise((resolve, reject) => {
      channel.publish(exchange, key, Buffer.from(body), properties, (error) => (error ? reject(error) : resolve()));
    }),
    next: (queue, how = { noAck: true }) => until(() => channel.get(queue, how), `a message of ${queue}`),
    /** Takes what the queue holds, as texts. */
    async drain(queue) {
      const texts = [];
      for (let message; (message = await channel.get(queue, { noAck: true })); ) texts.push(String(message.content));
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
