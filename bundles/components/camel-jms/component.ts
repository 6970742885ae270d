import { compileSelector, formatDestination, isQueue } from "caravanserai/activemq-broker";
import { component, type Component, type RunningSite, type Site } from "caravanserai/camel-core";
import {
  abilitiesToReceive,
  type Ability,
  type JmsClient,
  type Link,
  type ReceiveOptions,
} from "caravanserai/jms-client";
import { loneFactory, settingsOf } from "./beans.ts";
import { consume } from "./consumer.ts";
import { OPTIONS, type Settings } from "./options.ts";
import { poll } from "./poller.ts";
import { keepsReplyAddress, produce } from "./producer.ts";
import { amqpProperties } from "./properties.ts";
import {
  addressOf,
  checkUrl,
  destinationOf,
  mergeSettings,
  ownUrlOf,
  receiveOptionsOf,
  type DefaultBroker,
  type JmsEndpoint,
  type Written,
} from "./settings.ts";
import { JMS_OMITTED, JMS_OMITTED_HEADERS } from "./omitted.ts";

function abilitiesToSend(settings: Settings): Ability[] {
  const oneWay = settings.disableReplyTo || keepsReplyAddress(settings);
  const sharesReplyQueue = settings.replyTo !== undefined && settings.replyToType !== "Exclusive" && !oneWay;
  return [
    ...(sharesReplyQueue ? ["selector" as const] : []),
    ...(settings.deliveryDelay > 0 ? ["delay" as const] : []),
  ];
}

/** What the component's bean has set, or else the bundle's properties. */
function componentSettings({ configured, configuration, scheme }: JmsEndpoint, site: Site): Written {
  if (configured) return settingsOf(configuration, `The bean ${scheme}`);
  return scheme === "amqp" ? amqpProperties(site) : [];
}

export function jmsComponent(client: JmsClient, fallback: DefaultBroker): Component {
  async function settingsFor(endpoint: JmsEndpoint, site: RunningSite): Promise<Settings> {
    const { connectionFactory, brokerURL } = endpoint.options;
    const own = componentSettings(endpoint, site);
    const named = connectionFactory === undefined ? undefined : (await site.bean(connectionFactory))();
    if (named !== undefined)
      return mergeSettings(endpoint, [...own, ...settingsOf(named, '"connectionFactory"')], fallback);
    const hasBroker = brokerURL !== undefined || own.some(([name]) => name.toLowerCase() === "brokerurl");
    return mergeSettings(
      endpoint,
      [...((hasBroker ? undefined : loneFactory(site.ctx))?.written ?? []), ...own],
      fallback,
    );
  }

  async function open(settings: Settings, site: RunningSite, options?: ReceiveOptions): Promise<Link> {
    const link = client.open(addressOf(settings, options), site);
    if (settings.testConnectionOnStartup) await link.ready();
    return link;
  }

  return component({
    schemes: ["jms", "activemq", "amq", "amqp"],
    station: ({ path }) => ({
      kind: path.startsWith("topic:") ? "topic" : "queue",
      name: path.replace(/^(queue|topic):(\/\/)?/, ""),
    }),
    summary:
      "Consumes from and sends to queues and topics, on the embedded broker, ActiveMQ, RabbitMQ or any broker of AMQP 1.0.",
    syntax: "jms:[queue:|topic:]name",
    pathParameters: "destinationType:destinationName",
    keepsBody: true,
    options: OPTIONS,
    omitted: JMS_OMITTED,
    omittedHeaders: JMS_OMITTED_HEADERS,
    staysInside: true,

    async prepare(endpoint, site, role) {
      const { connectionFactory, replyTo, selector } = endpoint.options;
      const brokerURL = ownUrlOf(endpoint);
      if (connectionFactory !== undefined) await site.bean(connectionFactory);
      if (brokerURL !== undefined) checkUrl(brokerURL, site.at, (warning) => site.report(warning));
      if (selector) compileSelector(selector);
      for (const name of [endpoint.path, replyTo]) if (name !== undefined) destinationOf(name);
      const own = endpoint.configured ? [] : componentSettings(endpoint, site);
      for (const [name, url] of own)
        if (name === "brokerURL") checkUrl(url, site.at, (warning) => site.report(warning));
      const settings = mergeSettings(endpoint, own, fallback);
      if (settings.pubSubNoLocal) site.requireOneProcess("pubSubNoLocal", "each has a connection of its own.");
      const abilities =
        role === "produce" ? abilitiesToSend(settings) : abilitiesToReceive(receiveOptionsOf(endpoint.path, settings));
      // Beans exist only once the bundle starts, and the broker that they name is checked then.
      if (brokerURL !== undefined) for (const ability of abilities) client.require(brokerURL, ability);
    },

    // Each worker that subscribed to a topic would get every message.
    sharedOut({ path, options }) {
      const destination = destinationOf(path);
      return options.subscriptionShared || (destination.members ?? [destination]).every(isQueue);
    },

    async consume(endpoint, inlet) {
      const settings = await settingsFor(endpoint, inlet);
      const options = receiveOptionsOf(endpoint.path, settings);
      inlet.answers(formatDestination(destinationOf(endpoint.path)));
      return consume(await open(settings, inlet, options), options, settings, inlet);
    },

    async poll(endpoint, site) {
      const settings = await settingsFor(endpoint, site);
      const options = receiveOptionsOf(endpoint.path, settings);
      return poll(await open(settings, site, options), options, settings, site);
    },

    async produce(endpoint, site) {
      const settings = await settingsFor(endpoint, site);
      const link = await open(settings, site);
      for (const ability of abilitiesToSend(settings)) link.require(ability);
      return produce(link, destinationOf(endpoint.path), settings, site);
    },
  });
}
