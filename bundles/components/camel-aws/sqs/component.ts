import type * as Driver from "@aws-sdk/client-sqs";
import { Problem, type BundleContext } from "caravanserai";
import { component, Shared, type Component, type RunningSite } from "caravanserai/camel-core";
import { clientSettingsOf, type ClientSettings } from "../account.ts";
import { QueueConsumer } from "./consumer.ts";
import { SQS_OMITTED, SQS_OMITTED_HEADERS, sqsOptions, type SqsEndpoint } from "./options.ts";
import { produceToQueue } from "./producer.ts";
import { Queue, type QueueAddress } from "./queue.ts";

const NAME_OR_ARN = /^(?:arn:[\w-]+:sqs:([\w-]+):(\d+):)?([\w.-]+)$/;

const clients = new Shared<{ readonly client: Driver.SQS; close(): void }>();

function targetOf(endpoint: SqsEndpoint): { settings: ClientSettings; address: QueueAddress } {
  const { path, options, label } = endpoint;
  const [, region, owner = options.queueOwnerAWSAccountId, name] = NAME_OR_ARN.exec(path) ?? [];
  if (name === undefined)
    throw new Problem("OPTION_INVALID", { message: `${label} names no queue, by its name or its ARN.` });
  const address = { name, owner, url: options.queueUrl, autoCreate: options.autoCreateQueue };
  // A request for messages is silent while it waits.
  const timeout = options.timeout + options.waitTimeSeconds * 1000;
  return { settings: clientSettingsOf({ ...endpoint, options: { ...options, timeout } }, region), address };
}

export function sqsComponent(ctx: BundleContext): Component {
  async function open(endpoint: SqsEndpoint, site: RunningSite): Promise<Queue> {
    const { settings, address } = targetOf(endpoint);
    const { SQS } = await ctx.import<typeof Driver>("@aws-sdk/client-sqs");
    const { client } = clients.use(site.scope, "connections to SQS", settings, () => {
      const made = new SQS({ ...settings });
      return { client: made, close: () => made.destroy() };
    });
    return new Queue(client, address);
  }

  return component({
    schemes: ["aws2-sqs"],
    summary: "Receives from and sends to a queue of SQS.",
    syntax: "aws2-sqs:queue",
    pathParameters: "queueNameOrArn",
    keepsBody: true,
    options: sqsOptions,
    omitted: SQS_OMITTED,
    omittedHeaders: SQS_OMITTED_HEADERS,
    sharedOut: () => true,
    prepare: (endpoint) => targetOf(endpoint),
    consume: async (endpoint, inlet) => new QueueConsumer(endpoint.options, await open(endpoint, inlet), inlet),
    produce: async (endpoint, site) => produceToQueue(endpoint.options, await open(endpoint, site), site),
  });
}
