import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { parseDestination } from "../../../../bundles/libraries/messages/destination.ts";
import { bodyText, createMessage } from "../../../../bundles/libraries/messages/message.ts";
import { temporaryFolder, until } from "../../../support/index.ts";

export const brokerXml = (inside = "", attributes = "") =>
  `<broker xmlns="http://activemq.apache.org/schema/core" ${attributes}>\n${inside}\n</broker>`;
export const policies = (entries) =>
  `<destinationPolicy><policyMap><policyEntries>${entries}</policyEntries></policyMap></destinationPolicy>`;
export const virtual = (inside) =>
  `<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>${inside}</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>`;
export const redelivery = (attributes) => `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap>
  <defaultEntry><redeliveryPolicy ${attributes}/></defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;
export const usage = (patience, limits) => `<systemUsage><systemUsage sendFailIfNoSpaceAfterTimeout="${patience}">
  ${Object.entries(limits)
    .map(([name, limit]) => `<${name}><${name} limit="${limit}"/></${name}>`)
    .join("")}</systemUsage></systemUsage>`;

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));
export const textOf = ({ body }) => bodyText(body).trimEnd();

export function message(destination, text, { properties = {}, ...fields } = {}) {
  return createMessage(
    parseDestination(destination),
    { kind: "text", data: text },
    { ...fields, properties: new Map(Object.entries(properties)) },
  );
}

export const confirmed = (action) =>
  new Promise((resolve, reject) => action((error, routed) => (error ? reject(error) : resolve(routed))));

/** Shorthands over one connection. */
export function clientOf(broker, options = {}) {
  const connection = broker.connect({ protocol: "vm", ...options });
  const send = (destination, text, fields) =>
    confirmed((done) => connection.send(message(destination, text, fields), done));
  return {
    connection,
    send,
    sendAll: (destination, texts, fields) => Promise.all(texts.map((text) => send(destination, text, fields))),
    browse: (destination, selector) => [...connection.browse(parseDestination(destination), selector)],
    holds: (destination) => [...connection.browse(parseDestination(destination))].map(textOf),
    /** Collects deliveries; `each` may settle them. */
    listen(destination, { each, ...consumerOptions } = {}) {
      const deliveries = [];
      const onMessage = (delivery) => {
        deliveries.push(delivery);
        each?.(delivery);
      };
      const consumer = connection.consume({
        destination: destination && parseDestination(destination),
        onMessage,
        ...consumerOptions,
      });
      const texts = () => deliveries.map((delivery) => textOf(delivery.message));
      return {
        consumer,
        deliveries,
        texts,
        got: (count) => until(() => deliveries.length >= count && texts(), `${count} messages of ${destination}`),
      };
    },
  };
}

const running = new Set();

/** For `afterEach`. */
export async function stopBrokers() {
  const boxes = [...running];
  running.clear();
  for (const box of boxes) await box.stop();
}

/** The built product with only the broker in it. */
export async function startBroker(xml = brokerXml(), { home = temporaryFolder(), etc = {} } = {}) {
  const box = await startContainer({
    home,
    features: ["activemq-broker"],
    etc: xml === null ? etc : { "activemq-broker.xml": xml, ...etc },
  });
  running.add(box);
  const broker = box.container.services.get("serai.Broker");
  const file = () => box.container.bundles.list().find(({ location }) => location.endsWith("activemq-broker.xml"));
  return {
    box,
    broker,
    file,
    ...(broker && clientOf(broker)),
    client: (options) => clientOf(broker, options),
    info: (destination) => broker.admin.destination(parseDestination(destination)),
    /** Resolves once all that has been asked of the broker so far is done and delivered. */
    async idle() {
      await confirmed((done) => broker.flush(done));
      await new Promise((resolve) =>
        broker.connect({ protocol: "vm" }).consume({ onMessage: () => undefined, onIdle: resolve }),
      );
    },
    async edit(content) {
      writeFileSync(join(home, "etc/activemq-broker.xml"), content);
      await box.container.deploy.sync();
    },
    async restart() {
      running.delete(box);
      await box.stop();
      return startBroker(null, { home });
    },
  };
}
