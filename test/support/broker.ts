import { startContainer } from "caravanserai/testing";
import { until } from "./index.ts";

/** `connectors` maps a name to a scheme, or to a scheme and its options such as `stomp?maxFrameSize=1kb`; or to a whole URI. */
export function brokerXml(connectors, inside = "") {
  const uriOf = (written) => (written.includes("://") ? written : written.replace(/^[^?]+/, "$&://127.0.0.1:0")).replaceAll("&", "&amp;");
  const lines = Object.entries(connectors).map(([name, written]) => `<transportConnector name="${name}" uri="${uriOf(written)}"/>`);
  return `<broker xmlns="http://activemq.apache.org/schema/core">\n${inside}\n<transportConnectors>\n${lines.join("\n")}\n</transportConnectors>\n</broker>\n`;
}

/**
 * A container whose broker has these connectors on free ports: `startBroker({ features: ["broker-stomp"], connectors: { stomp: "stomp" } })`.
 * `inside` is more XML for the broker element. The result is the test kit's box with `ports` by connector name, `broker` and `connectors`.
 */
export async function startBroker({ features, connectors, inside = "", files = {} }) {
  const box = await startContainer({ features, files: { "etc/activemq-broker.xml": brokerXml(connectors, inside), ...files } });
  const service = (name) => box.container.services.get(name);
  await (await until(() => service("serai.broker.Connectors"), "the connectors")).settled();
  return Object.defineProperties(box, {
    broker: { get: () => service("serai.Broker") },
    connectors: { get: () => service("serai.broker.Connectors") },
    ports: { get: () => Object.fromEntries(box.connectors.list().map(({ name, port }) => [name, port])) },
  });
}
