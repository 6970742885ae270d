import { startContainer } from "caravanserai/testing";
import { brokerXml } from "./broker.ts";
import { until } from "./index.ts";

const QUICK_RETRIES = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="2" initialRedeliveryDelay="20" redeliveryDelay="20"/>
  </defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;

export const routesTs = (routes, before = "") =>
  `import { from } from "caravanserai/routes";\n${before}\nexport const routes = [${routes}];`;

/**
 * One container for a `describe`. A bundle named `solo-*` runs in one worker, and one named `pair-*` in two. What a test
 * deploys is taken away after it, and the workers stay.
 */
export function useWorkers({ groups = ["solo", "pair"], broker = "" } = {}) {
  const rig = {
    box: undefined,
    get broker() {
      return rig.box.container.services.get("serai.Broker");
    },
    send: (destination, body, headers) =>
      rig.box.request(`jms:${destination}?exchangePattern=InOnly`, { body, headers }),
    sendAll: (destination, bodies) => Promise.all(bodies.map((body) => rig.send(destination, body))),
    messages(name) {
      const connection = rig.broker.connect({ protocol: "test" });
      const messages = [...connection.browse({ kind: "queue", name })];
      connection.close();
      return messages;
    },
    bodies: (name) => rig.messages(name).map(({ body }) => String(body.data)),
    depth: (name) => rig.broker.admin.destination({ kind: "queue", name })?.depth ?? 0,
    /** Waits for a queue to hold this many. */
    async received(name, count) {
      await until(() => rig.depth(name) >= count, `${count} messages in ${name}`, 40_000);
      return rig.bodies(name);
    },
    workers: (group) => rig.box.container.workers.list().filter((worker) => worker.group === group),
    kill: (group, index = 0) => process.kill(rig.workers(group)[index].pid, "SIGKILL"),
    running: (group) =>
      until(() => rig.workers(group).every(({ state }) => state === "Running"), `the workers of ${group}`),
    parked: async () => JSON.parse(await rig.box.exec("parked:list --json")),
  };
  before(async () => {
    const workers = groups.map(
      (group) => `${group}.bundles = ${group}-*\n${group}.count = ${group === "pair" ? 2 : 1}\n`,
    );
    rig.box = await startContainer({
      features: ["camel-core", "camel-xml", "camel-jms", "activemq-broker"],
      etc: { "workers.cfg": workers.join(""), "activemq-broker.xml": brokerXml({}, QUICK_RETRIES + broker) },
    });
    for (const group of groups) await rig.box.deploy(`${group}-anchor.ts`, routesTs('from("direct:anchor").log("")'));
  });
  afterEach(async () => {
    for (const { name } of rig.box.container.deploy.files()) if (!name.includes("anchor")) await rig.box.undeploy(name);
    await rig.box.exec("parked:discard --all");
    for (const { kind, name } of rig.broker.admin.destinations())
      if (kind === "queue") await rig.broker.admin.purge(name);
  });
  after(() => rig.box.stop());
  return rig;
}

export const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));
export const sorted = (bodies) =>
  bodies.toSorted((first, second) => first.localeCompare(second, "en", { numeric: true }));
