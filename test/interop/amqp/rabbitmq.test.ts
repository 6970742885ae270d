// Shows that the cases which the broker passes in test/bundles/broker-amqp are RabbitMQ's behaviour.
import { behavesLikeRabbitMq } from "../../bundles/broker/broker-amqp/like-rabbitmq.ts";
import { startRabbitMq } from "../peers/rabbitmq.ts";

describe("RabbitMQ itself", () => {
  let rabbit;
  before(async () => {
    rabbit = await startRabbitMq();
  });
  after(() => rabbit.end());

  behavesLikeRabbitMq(() => rabbit.port);
});
