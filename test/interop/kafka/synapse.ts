import { expect } from "chai";
import { startBackEnd } from "../../support/http.ts";
import { until } from "../../support/index.ts";
import { address, definitions, ONE_WAY, startSynapse, textOf } from "../../support/synapse.ts";

export function synapse(at) {
  it("gives WSO2's inbound endpoint each record in its order, and commits what the back end has taken", async () => {
    const [box, backEnd] = await Promise.all([startSynapse(), startBackEnd()]);
    const values = {
      "bootstrap.servers": at.kafka.brokers,
      "topic.name": "wso2",
      "group.id": "wso2",
      "auto.offset.reset": "earliest",
      "key.deserializer": "org.apache.kafka.common.serialization.StringDeserializer",
      "value.deserializer": "org.apache.kafka.common.serialization.StringDeserializer",
      contentType: "application/json",
    };
    const parameters = Object.entries(values).map(([name, value]) => `<parameter name="${name}">${value}</parameter>`);
    const flow = definitions(
      `<inboundEndpoint name="In" class="org.wso2.carbon.inbound.kafka.KafkaMessageConsumer" sequence="s"><parameters>${parameters.join("")}</parameters></inboundEndpoint>`,
      `<sequence name="s">${textOf("json-eval($.city)", "$ctx:topic", "$ctx:offset")}${ONE_WAY}<send>${address(backEnd.url)}</send></sequence>`,
    );
    try {
      await at.java.send("wso2", ['{"city":"Köln"}', '{"city":"Oslo"}']);
      await box.exec("feature:install camel-kafka kafka-driver");
      await box.deploy("kafka.xml", flow);
      await until(async () => (await at.java.ask("offsets", { group: "wso2" }))["wso2-0"] === 2, "the commit", 60_000);
      expect(backEnd.requests.map(({ text }) => text)).to.eql(["Köln|wso2|0", "Oslo|wso2|1"]);
    } finally {
      await box.stop().finally(backEnd.stop);
    }
  });
}
