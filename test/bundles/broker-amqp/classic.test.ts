import { startBroker } from "../../support/broker.ts";
import { behavesLikeRabbitMq } from "./like-rabbitmq.ts";

describe("AMQP 0-9-1", () => {
  let box;
  before(async () => (box = await startBroker({ features: ["broker-amqp"], connectors: { amqp: "amqp" } })));
  after(() => box.stop());

  behavesLikeRabbitMq(() => box.ports.amqp);
});
