// kafka: against Apache Kafka, with Kafka's Java client as the judge. One broker and one container serve all parts.
import { startContainer } from "caravanserai/testing";
import { newProbe, routes, SENDER } from "../../bundles/components/camel-jms/support.ts";
import { startKafka } from "../peers/kafka.ts";
import { describeOnNode22 } from "../peers/node22.ts";
import { consuming } from "./consuming.ts";
import { faults } from "./faults.ts";
import { groups } from "./groups.ts";
import { startJavaClient } from "./java-client.ts";
import { producing } from "./producing.ts";
import { security } from "./security.ts";
import { synapse } from "./synapse.ts";

describeOnNode22("kafka: on Apache Kafka", import.meta.filename, () => {
  const at = {
    on: (uri) => `kafka:${uri}${uri.includes("?") ? "&" : "?"}brokers=${at.kafka.brokers}&heartbeatIntervalMs=100`,
    deploy: (...definitions) => at.box.deploy("flow.ts", routes(...definitions)),
    diag: () => at.box.exec("bundle:diag"),
    parked: async () => JSON.parse(await at.box.exec("parked:list --json")),
  };

  before(async () => {
    const container = async () => {
      at.box = await startContainer();
      await at.box.exec("feature:install camel-kafka kafka-driver");
      await at.box.deploy("sender.xml", SENDER);
    };
    const peers = async () => {
      at.kafka = await startKafka();
      at.java = await startJavaClient(at.kafka.brokers);
      await at.java.create("first", 1);
    };
    await Promise.all([container(), peers()]);
  });
  beforeEach(() => {
    at.probe = newProbe();
  });
  afterEach(async () => {
    at.probe.gate.resolve();
    for (const { name } of at.box.container.deploy.files()) if (name !== "sender.xml") await at.box.undeploy(name);
  });
  after(async () => {
    await at.java?.stop();
    await at.box?.stop().finally(() => at.kafka?.stop("SIGKILL"));
  });

  describe("consuming", () => consuming(at));
  describe("producing", () => producing(at));
  describe("groups", () => groups(at));
  describe("security", () => security(at));
  describe("Synapse", () => synapse(at));
  describe("faults", () => faults(at));
});
