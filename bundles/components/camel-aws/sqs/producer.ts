import { randomUUID } from "node:crypto";
import type { MessageAttributeValue } from "@aws-sdk/client-sqs";
import { Problem } from "caravanserai";
import type { Processor, RunningSite } from "caravanserai/camel-core";
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isBytes, toContent, toText } from "caravanserai/values";
import { attributesOf, GROUP_PROPERTY } from "./binding.ts";
import type { SqsOptions } from "./options.ts";
import type { Queue } from "./queue.ts";

const MOST_ATTRIBUTES = 10;
const ONLY_GROUP = "CamelSingleMessageGroup";

function refuse(message: string, hint: string): never {
  throw permanent(new Problem("AWS_REFUSED", { message, hint }));
}

export function produceToQueue(options: SqsOptions, queue: Queue, site: RunningSite): Processor {
  const { messageGroupIdStrategy: grouping, messageHeaderExceededLimit: onExcess } = options;
  const hasOwnIds = queue.isFifo && options.messageDeduplicationIdStrategy === "useExchangeId";
  let warns = onExcess !== "IGNORE";

  function groupOf(x: Exchange): string | undefined {
    if (grouping === "useConstant") return ONLY_GROUP;
    if (grouping === "useExchangeId") return x.id;
    const group = toText(x.properties.get(GROUP_PROPERTY));
    if (!group && grouping) refuse("The message has no group.", `Set the property ${GROUP_PROPERTY}.`);
    if (!queue.isFifo && !grouping) return undefined;
    return group || ONLY_GROUP;
  }

  function withinLimit(attributes: [string, MessageAttributeValue][]): Record<string, MessageAttributeValue> {
    const excess = attributes.splice(MOST_ATTRIBUTES).map(([name]) => name);
    if (excess.length > 0) {
      const message = `SQS takes ${MOST_ATTRIBUTES} headers, which leaves no room for ${excess.join(", ")}.`;
      if (onExcess === "FAIL") refuse(message, "Drop some with removeHeaders.");
      if (warns) site.log.warn("%s", message);
      warns &&= onExcess === "WARN";
    }
    return Object.fromEntries(attributes);
  }

  return async (x) => {
    const delay = x.headers.get("CamelAwsSqsDelaySeconds") ?? options.delaySeconds;
    const message = {
      MessageBody: isBytes(x.body) ? x.text() : toContent(x.body),
      MessageAttributes: withinLimit(attributesOf(x)),
      DelaySeconds: delay === undefined ? undefined : Number(toText(delay)),
      MessageGroupId: groupOf(x),
      // Not the exchange's id, or the queue would drop the second of two sends in one route.
      MessageDeduplicationId: hasOwnIds ? randomUUID() : undefined,
    };
    const sent = await queue.call(x.signal, (sqs, QueueUrl, how) => sqs.sendMessage({ QueueUrl, ...message }, how));
    x.headers.set("CamelAwsSqsMessageId", sent.MessageId);
    x.headers.set("CamelAwsSqsMD5OfBody", sent.MD5OfMessageBody);
    if (sent.SequenceNumber !== undefined) x.headers.set("CamelAwsSqsSequenceNumber", sent.SequenceNumber);
  };
}
