import type { BundleContext } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import { noEffect, refused, component, LibraryClass, registerComponent, registerNamed } from "caravanserai/camel-core";
import type { Site } from "caravanserai/camel-core";
import type { Endpoints, Target } from "./endpoints.ts";
import { checkTopic, filtersOf, OPTIONS, serverOf, type MqttEndpoint, type Settings } from "./options.ts";

/** The URI's options go before those of a component bean. */
function targetOf({ scheme, path, options, written, configuration }: MqttEndpoint): Target {
  const own = Object.fromEntries([...written].map((name) => [name, options[name as keyof Settings]]));
  return { scheme, path, settings: { ...options, ...(configuration as Settings | undefined), ...own } };
}

/** A consumer runs in one worker of a group, but every worker sends. */
function refuseSharedClientId({ clientId }: Pick<Settings, "clientId">, site: Site): void {
  if (clientId === undefined) return;
  const reason = "they would cut each other off. Without a clientId, each sends under one of its own.";
  site.requireOneProcess(`The MQTT client id "${clientId}"`, reason);
}

export function start(ctx: BundleContext): void {
  let loading: Promise<Endpoints> | undefined;
  const endpoints = (): Promise<Endpoints> => {
    loading ??= import("./endpoints.ts").then(({ Endpoints }) => new Endpoints(ctx));
    return loading;
  };

  registerComponent(
    ctx.services,
    component({
      schemes: ["mqtt", "paho", "paho-mqtt5"],
      summary: "Subscribes and publishes as a client of an MQTT broker.",
      syntax: "paho:topic",
      pathParameters: "topic",
      options: OPTIONS,
      omitted: [
        noEffect(
          "It tunes Paho's client. The session is kept in the journal, and a message is acknowledged after its route.",
          `filePersistenceDirectory maxInflight maxReconnectDelay persistence manualAcksEnabled executorServiceTimeout
    receiveMaximum`,
        ),
        refused(
          "Name one broker in brokerUrl, and use the TLS options of this endpoint.",
          `serverURIs client httpsHostnameVerificationEnabled socketFactory sslClientProps
    sslHostnameVerifier`,
        ),
        refused("Put it in the payload of the will.", "willMqttProperties"),
      ],
      omittedHeaders: [refused("Put it in the payload.", "CamelPahoMqtt5MsgProperties")],
      async prepare({ path, options }, site, role) {
        if (options.customWebSocketHeaders !== undefined) await site.bean(options.customWebSocketHeaders);
        serverOf(options);
        if (role === "produce") {
          checkTopic(options.publishTopicName ?? path);
          refuseSharedClientId(options, site);
        } else filtersOf(path, options);
      },
      consume: async (endpoint, inlet) => (await endpoints()).consume(targetOf(endpoint), inlet),
      async produce(endpoint, site) {
        const target = targetOf(endpoint);
        // That of a component bean is known only now.
        refuseSharedClientId(target.settings, site);
        return (await endpoints()).produce(target, site);
      },
    }),
  );

  for (const [name, mqttVersion] of [
    ["org.apache.camel.component.paho.PahoComponent", "4"],
    ["org.apache.camel.component.paho.mqtt5.PahoMqtt5Component", "5"],
  ] as const) {
    registerNamed(ctx.services, LibraryClass, {
      names: [name],
      summary: "An MQTT component with settings of its own; its id is a scheme.",
      scheme: "paho",
      create: ({ id, at, properties }) =>
        readOptions(
          OPTIONS,
          Object.entries({ mqttVersion, ...properties }).map(([key, value]) => [key, String(value)] as const),
          { subject: `The bean ${id}`, at },
        ),
    } satisfies LibraryClass);
  }
}
