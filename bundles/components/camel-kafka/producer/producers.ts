import type { BundleContext } from "caravanserai";
import { Shared, tracing, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { clusterOf } from "../cluster.ts";
import { BatchWaiter } from "../consumer/window.ts";
import { loadDriver } from "../driver.ts";
import { getEither, olderTopicOf, OVERRIDE_TOPIC, RECORD_META, removeOverrides, setBoth } from "../headers.ts";
import { settingsOf, type KafkaEndpoint } from "../options.ts";
import { serdesOf } from "../serialization.ts";
import { checkTopic } from "../topics.ts";
import { recordsOf, type OutgoingRecord } from "./records.ts";
import { Sender, type Stored } from "./sender.ts";

/** A transaction's records, which leave when it commits. */
class PendingRecords {
  readonly records: OutgoingRecord[] = [];
  readonly #sender: Sender;

  constructor(sender: Sender) {
    this.#sender = sender;
  }

  commit(): Promise<unknown> {
    return this.#sender.send(this.records);
  }
}

export class Producers {
  readonly #ctx: BundleContext;
  readonly #senders = new Shared<Sender>();

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
  }

  async open(endpoint: KafkaEndpoint, site: RunningSite): Promise<Processor> {
    const settings = settingsOf(endpoint);
    const usualTopic = checkTopic(settings.topic);
    const serdes = serdesOf(settings, "Serializer");
    const cluster = await clusterOf(settings, site.home.root);
    const driver = await loadDriver(this.#ctx);
    // A toD may compute these for each message, and must not connect for each.
    const shared = { ...settings, topic: undefined, key: undefined, partitionKey: undefined };
    const sender = this.#senders.use(site.scope, cluster.subject, shared, () => new Sender(driver, cluster, settings));

    const sent = (x: Exchange, stored: readonly Stored[] | undefined): void => {
      removeOverrides(x.headers);
      if (stored && settings.recordMetadata) setBoth(x.headers, RECORD_META, stored);
    };
    const sendNow = async (x: Exchange, records: readonly OutgoingRecord[], computed: boolean): Promise<void> => {
      const { source } = x.unit;
      const waiter = source instanceof BatchWaiter ? source : undefined;
      waiter?.window.sending(waiter);
      try {
        sent(x, await sender.send(records, computed));
      } finally {
        waiter?.window.answered(waiter);
      }
    };
    const send = (x: Exchange, topic: string): unknown => {
      const records = recordsOf(x, topic, settings, serdes);
      const { sendScope } = x;
      if (!sendScope) return sendNow(x, records, topic !== usualTopic);
      // A refusal that can be known now still reaches the route's error handlers.
      sender.checkSizes(records);
      const pending = sendScope.enlist(sender, () => new PendingRecords(sender), "send");
      for (const record of records) pending.records.push(record);
      return sent(x, undefined);
    };
    return (x) => {
      const override = getEither(x.headers, OVERRIDE_TOPIC) ?? olderTopicOf(x.headers, settings);
      const topic = override === undefined ? usualTopic : checkTopic(toText(override));
      if (!tracing.tracer) return send(x, topic);
      const message = { system: "kafka", broker: cluster.url, destination: topic, template: usualTopic };
      return tracing.tracer.send(x, message, () => send(x, topic));
    };
  }
}
