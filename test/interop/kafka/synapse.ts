import { expect } from "chai";
import { startBackEnd } from "../../support/http.ts";
import { until } from "../../support/index.ts";
import { address, definitions, inSequence, ONE_WAY, proxy, startSynapse, textOf } from "../../support/synapse.ts";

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

  it("publishes with WSO2's connector, and tells the flow where the record lies", async () => {
    const box = await startSynapse();
    const publish = (parameters) =>
      `<kafkaTransport.publishMessages configKey="Shop">${parameters}</kafkaTransport.publishMessages>`;
    const answer = `${textOf("$ctx:topic", "$ctx:partition", "$ctx:offset")}<respond/>`;
    const flow = definitions(
      `<localEntry key="Shop"><kafkaTransport.init><name>Shop</name><connectionType>KAFKA</connectionType><acks/>
        <bootstrapServers>${at.kafka.brokers}</bootstrapServers><compressionType>gzip</compressionType>
        <valueSerializerClass>org.apache.kafka.common.serialization.StringSerializer</valueSerializerClass>
      </kafkaTransport.init></localEntry>`,
      proxy(
        "Whole",
        inSequence(
          publish(`<topic>published</topic><partitionNo>1</partitionNo><keySchemaSoftDeleted>false</keySchemaSoftDeleted>
            <forwardExistingHeaders>all</forwardExistingHeaders>`) + answer,
        ),
      ),
      proxy(
        "Part",
        inSequence(
          publish(`<topic>{json-eval($.topic)}</topic><key>{\${payload.id}}</key><value>'{"seen":true}'</value>
            <partitionNo>0</partitionNo><customHeaders>[{"city":"\${payload.city}"}]</customHeaders><origin>shop</origin>
            <forwardExistingHeaders>Filtered</forwardExistingHeaders><kafkaHeaderPrefix>X-Pass-</kafkaHeaderPrefix>
            <removeHeaderPrefix>true</removeHeaderPrefix>`) + answer,
        ) + `<faultSequence>${textOf("$ctx:ERROR_CODE")}<respond/></faultSequence>`,
      ),
    );
    const post = async (name, order) => {
      const headers = { "Content-Type": "application/json", "X-Pass-Tenant": "7", Authorization: "Basic YTpi" };
      const reply = await fetch(`${box.base}/services/${name}`, {
        method: "POST",
        headers,
        body: JSON.stringify(order),
      });
      return reply.text();
    };
    const order = { topic: "published", id: "A-1", city: "Köln" };
    try {
      await at.java.create("published", 2);
      await box.exec("feature:install camel-kafka kafka-driver");
      await box.deploy("kafka.xml", flow);
      expect(await post("Whole", order)).to.equal("published|1|0");
      expect(await post("Part", order)).to.equal("published|0|0");
      expect(await post("Part", { ...order, id: "" })).to.equal("published|0|1");
      expect(await post("Part", { ...order, topic: "no such name" })).to.equal("700509");
      const records = await at.java.read("published");
      const [part, empty, whole] = records.toSorted((one, other) => one.partition - other.partition);
      expect(empty.key).to.equal("");
      expect(part).to.deep.include({ key: "A-1", value: '{"seen":true}' });
      expect(part.headers).to.eql({ city: "Köln", origin: "shop", Tenant: "7" });
      expect(whole.value).to.equal(JSON.stringify(order));
      expect(whole.key).to.match(/^[\da-f-]{36}$/);
      expect(whole.headers).to.include({ "X-Pass-Tenant": "7" });
      expect(Object.keys(whole.headers).join()).not.to.match(/authorization/i);
    } finally {
      await box.stop();
    }
  });
}
