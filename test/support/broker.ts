import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { accepts, startProcess } from "../interop/peers/process.ts";
import { freePort, seraiProgram, temporaryFolder, until } from "./index.ts";

/**
 * `connectors` maps a name to a scheme, or to a scheme and its options such as `stomp?maxFrameSize=1kb`; or to a whole
 * URI.
 */
export function brokerXml(connectors, inside = "") {
  const uriOf = (written) =>
    (/^[\w+]+:/.test(written) ? written : written.replace(/^[^?]+/, "$&://127.0.0.1:0")).replaceAll("&", "&amp;");
  const lines = Object.entries(connectors).map(
    ([name, written]) => `<transportConnector name="${name}" uri="${uriOf(written)}"/>`,
  );
  return `<broker xmlns="http://activemq.apache.org/schema/core">\n${inside}\n<transportConnectors>\n${lines.join("\n")}\n</transportConnectors>\n</broker>\n`;
}

/**
 * A container whose broker has these connectors on free ports:
 * `startBroker({ features: ["broker-stomp"], connectors: { stomp: "stomp" } })`. `inside` is more XML for the broker
 * element. The result is the test kit's box with `ports` by connector name, `broker` and `connectors`.
 */
export async function startBroker({ features, connectors, inside = "", etc = {}, ...rest }) {
  const box = await startContainer({
    features,
    etc: { "activemq-broker.xml": brokerXml(connectors, inside), ...etc },
    ...rest,
  });
  const service = (name) => box.container.services.get(name);
  await (await until(() => service("serai.broker.Connectors"), "the connectors")).idle();
  return Object.defineProperties(box, {
    broker: { get: () => service("serai.Broker") },
    connectors: { get: () => service("serai.broker.Connectors") },
    ports: { get: () => Object.fromEntries(box.connectors.list().map(({ name, port }) => [name, port])) },
  });
}

/**
 * The same as a `serai server` process, which can be killed: `connectors` maps a name to a scheme. `start` runs it
 * again on the same home.
 */
export async function startBrokerProcess({ features, connectors, inside = "", nodeOptions = [], environment = {} }) {
  const ports = {};
  for (const name of Object.keys(connectors)) ports[name] = await freePort();
  const uris = Object.fromEntries(
    Object.entries(connectors).map(([name, scheme]) => [
      name,
      scheme.replace(/^[^?]+/, `$&://127.0.0.1:${ports[name]}`),
    ]),
  );
  const home = temporaryFolder({
    "etc/activemq-broker.xml": brokerXml(uris, inside),
    "etc/features.cfg": `featuresBoot = ${features.join(", ")}\n`,
  });
  const ready = async () => (await Promise.all(Object.values(ports).map(accepts))).every(Boolean);
  const server = {
    home,
    ports,
    start: async () =>
      Object.assign(
        server,
        await startProcess(process.execPath, [...nodeOptions, seraiProgram, "server", "--home", home], {
          ready,
          env: { ...process.env, ...environment },
        }),
      ),
    exec: async (line) =>
      (await promisify(execFile)(process.execPath, [seraiProgram, "client", "--home", home, line])).stdout,
  };
  return server.start();
}
