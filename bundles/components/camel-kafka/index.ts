import { Problem, type BundleContext } from "caravanserai";
import {
  component,
  findOmitted,
  LibraryClass,
  registerComponent,
  registerNamed,
  type LibraryBean,
} from "caravanserai/camel-core";
import { readOptions } from "caravanserai/internal";
import { clusterOf } from "./cluster.ts";
import { Consumers } from "./consumer/consumers.ts";
import { requireDriver } from "./driver.ts";
import { OMITTED, OMITTED_HEADERS } from "./omitted.ts";
import { checkTimes, OPTIONS, settingsOf, type Settings } from "./options.ts";
import { Producers } from "./producer/producers.ts";
import { serdesOf } from "./serialization.ts";
import { checkTopic, subscriptionOf } from "./topics.ts";

/** Only what the bean sets, so that it does not hide another's settings behind defaults. */
function beanSettings({ id, at, properties }: LibraryBean, ctx: BundleContext): Partial<Settings> {
  const { configuration, ...own } = properties;
  const subject = `The bean ${id}`;
  const given: Record<string, unknown> = { ...(configuration as Partial<Settings> | undefined) };
  for (const [name, value] of Object.entries(own)) {
    const omitted = findOmitted(OMITTED, name);
    if (omitted?.verdict === "refused")
      throw new Problem("OPTION_UNKNOWN", { at, message: `${subject} cannot have "${name}".`, hint: omitted.text });
    if (omitted) {
      ctx.log.warn('%s: "%s" has no effect. %s', subject, name, omitted.text);
      continue;
    }
    const values: Record<string, unknown> = readOptions(OPTIONS, [[name, String(value)]], { subject, at });
    const [described] = Object.entries(OPTIONS).find(([key, { aliases = [] }]) =>
      [key, ...aliases].some((spelling) => spelling.toLowerCase() === name.toLowerCase()),
    )!;
    given[described] = values[described];
  }
  return given;
}

export function start(ctx: BundleContext): void {
  const consumers = new Consumers(ctx);
  const producers = new Producers(ctx);

  registerComponent(
    ctx.services,
    component({
      schemes: ["kafka"],
      summary: "Consumes from Kafka topics as a member of a group, and sends to them. It needs Node 22.22 or later.",
      syntax: "kafka:topic",
      pathParameters: "topic",
      keepsBody: true,
      options: OPTIONS,
      omitted: OMITTED,
      omittedHeaders: OMITTED_HEADERS,
      async prepare(endpoint, site, role) {
        const settings = settingsOf(endpoint);
        if (role === "produce") checkTopic(settings.topic);
        else subscriptionOf(settings.topic, settings.topicIsPattern);
        serdesOf(settings, role === "produce" ? "Serializer" : "Deserializer");
        // A bean's settings are not known yet.
        if (!endpoint.configured) {
          checkTimes(settings);
          await clusterOf(settings, site.home.root);
        }
        await requireDriver(site);
      },
      sharedOut: () => true,
      consume: (endpoint, inlet) => consumers.open(endpoint, inlet),
      produce: (endpoint, site) => producers.open(endpoint, site),
    }),
  );

  registerNamed(ctx.services, LibraryClass, {
    names: ["org.apache.camel.component.kafka.KafkaComponent"],
    summary: "A Kafka component with settings of its own; its id is a scheme.",
    scheme: "kafka",
    create: beanSettings,
  } satisfies LibraryClass);
  registerNamed(ctx.services, LibraryClass, {
    names: ["org.apache.camel.component.kafka.KafkaConfiguration"],
    summary: "Settings for a Kafka component.",
    create: beanSettings,
  } satisfies LibraryClass);
}
