import { createHash, randomUUID } from "node:crypto";
import { isProblem } from "caravanserai";
import { clock } from "caravanserai/internal";
import {
  createMessage,
  flushed,
  queue,
  type Connection,
  type DestinationInfo,
  type Value,
} from "caravanserai/activemq-broker";
import { attributesOf, LARGEST_MESSAGE, LONGEST_DELAY, LONGEST_VISIBILITY, LONGEST_WAIT } from "./attributes.ts";
import { addressedQueue, type Action, type Call } from "./call.ts";
import { describeFault, fault } from "./faults.ts";
import { isFifo } from "./groups.ts";
import type { Input } from "./input.ts";
import { contentOf, md5, md5OfAttributes, readAttributes, receivedForm, sizeOf, SYSTEM } from "./messages.ts";
import type { Received } from "./receivers.ts";

const MOST_ENTRIES = 10;

type Step = (call: Call, info: DestinationInfo, entry: Input) => Promise<object>;

function identifier(entry: Input, name: string): string | undefined {
  const value = entry.text(name);
  if (value === undefined || /^[\x21-\x7e]{1,128}$/.test(value)) return value;
  throw fault("InvalidParameterValue", `${name} has up to 128 letters, digits and punctuation marks.`);
}

async function send(call: Call, connection: Connection, info: DestinationInfo, entry: Input): Promise<object> {
  const settings = attributesOf(info);
  const fifo = isFifo(info.name);
  const text = entry.required("MessageBody");
  const attributes = readAttributes(entry.object("MessageAttributes"));
  const traces = readAttributes(entry.object("MessageSystemAttributes"));
  const delay = entry.whole("DelaySeconds", 0, fifo ? 0 : LONGEST_DELAY) ?? Number(settings.DelaySeconds);
  const groupId = identifier(entry, "MessageGroupId");
  const key =
    identifier(entry, "MessageDeduplicationId") ??
    (settings.ContentBasedDeduplication === "true" ? createHash("sha256").update(text).digest("hex") : undefined);
  if (sizeOf(text, attributes) > Number(settings.MaximumMessageSize))
    throw fault("InvalidParameterValue", `A message may have ${settings.MaximumMessageSize} bytes.`);
  if (traces.some(([name]) => name !== "AWSTraceHeader"))
    throw fault("InvalidParameterValue", "The only system attribute that may be sent is AWSTraceHeader.");
  if (fifo && groupId === undefined)
    throw fault("MissingParameter", "A message to a FIFO queue needs a MessageGroupId.");
  if (fifo !== (key !== undefined)) {
    throw fault(
      "InvalidParameterValue",
      fifo
        ? "A FIFO queue needs a MessageDeduplicationId or ContentBasedDeduplication."
        : "Only a FIFO queue takes a MessageDeduplicationId.",
    );
  }
  const { body, properties, extras } = contentOf(text, attributes);
  const system = new Map<string, Value>([
    ["SenderId", call.acting.user],
    ...traces.map(([name, { StringValue = "" }]) => [name, StringValue] as const),
  ]);
  const id = randomUUID();
  const message = createMessage(queue(info.name), body, {
    id,
    properties,
    groupId,
    deliveryTime: delay && clock.now() + delay * 1000,
    extras: extras.set(SYSTEM, system),
  });
  const store = (admitted?: () => void): Promise<void> =>
    new Promise((resolve, reject) => {
      connection.send(message, (error) => (error ? reject(error) : resolve()), admitted);
    });
  const digests = {
    MD5OfMessageBody: md5(text),
    MD5OfMessageAttributes: md5OfAttributes(attributes),
    MD5OfMessageSystemAttributes: md5OfAttributes(traces),
  };
  if (key === undefined) return store().then(() => ({ MessageId: id, ...digests }));
  const first = await call.deduplication.once(
    info.name,
    settings.DeduplicationScope === "messageGroup" ? `${groupId}\0${key}` : key,
    id,
    (sequence, admitted) => {
      system.set("MessageDeduplicationId", key).set("SequenceNumber", sequence);
      return store(admitted);
    },
  );
  return { MessageId: first.id, SequenceNumber: first.sequence, ...digests };
}

/** A request that ends while its messages wait for room takes them back. */
async function sending(call: Call, run: (step: Step, info: DestinationInfo) => Promise<object>): Promise<object> {
  const info = addressedQueue(call, "write");
  const connection = call.broker.connect({ protocol: "sqs", ...call.acting });
  call.response.once("close", () => connection.close());
  try {
    return await run((_call, _info, entry) => send(call, connection, info, entry), info);
  } finally {
    connection.close();
  }
}

const remove: Step = async (call, { name }, entry) => {
  await call.receivers.delete(name, call.receivers.checkHandle(entry.required("ReceiptHandle")));
  await flushed(call.broker);
  return {};
};

const changeVisibility: Step = async ({ receivers }, { name }, entry) => {
  const handle = receivers.checkHandle(entry.required("ReceiptHandle"));
  const seconds = entry.whole("VisibilityTimeout", 0, LONGEST_VISIBILITY);
  if (seconds === undefined)
    throw fault("MissingParameter", "The request must contain the parameter VisibilityTimeout.");
  if (!receivers.find(name)?.setVisibility(handle, seconds * 1000))
    throw fault("MessageNotInflight", "The message was deleted, or is visible again.");
  return {};
};

async function batch(call: Call, info: DestinationInfo, step: Step): Promise<object> {
  const entries = call.input.objects("Entries");
  const ids = entries.map((entry) => entry.text("Id") ?? "");
  if (entries.length === 0) throw fault("EmptyBatchRequest", "A batch needs at least one entry.");
  if (entries.length > MOST_ENTRIES)
    throw fault("TooManyEntriesInBatchRequest", `A batch may have ${MOST_ENTRIES} entries.`);
  if (!ids.every((id) => /^[\w-]{1,80}$/.test(id)))
    throw fault("InvalidBatchEntryId", "An entry's Id has up to 80 letters, digits, hyphens and underscores.");
  if (new Set(ids).size < ids.length) throw fault("BatchEntryIdsNotDistinct", "Two entries have the same Id.");
  if (entries.reduce((sum, entry) => sum + Buffer.byteLength(entry.text("MessageBody") ?? ""), 0) > LARGEST_MESSAGE) {
    throw fault("BatchRequestTooLong", `The messages of a batch may have ${LARGEST_MESSAGE} bytes together.`);
  }
  const answer = { Successful: [] as object[], Failed: [] as object[] };
  for (const [index, outcome] of (
    await Promise.allSettled(entries.map((entry) => step(call, info, entry)))
  ).entries()) {
    if (outcome.status === "fulfilled") {
      answer.Successful.push({ Id: ids[index], ...outcome.value });
      continue;
    }
    if (!isProblem(outcome.reason)) call.log.error(outcome.reason, "An entry of an SQS batch failed");
    const { code, status, message } = describeFault(outcome.reason);
    answer.Failed.push({ Id: ids[index], SenderFault: status < 500, Code: code, Message: message });
  }
  return answer;
}

async function receive(call: Call): Promise<object> {
  const { input, response } = call;
  const info = addressedQueue(call, "read");
  const settings = attributesOf(info);
  const system = [...input.texts("AttributeNames"), ...input.texts("MessageSystemAttributeNames")];
  const attributes = input.texts("MessageAttributeNames");
  const poll = {
    most: input.whole("MaxNumberOfMessages", 1, MOST_ENTRIES) ?? 1,
    visibilityMs:
      1000 * (input.whole("VisibilityTimeout", 0, LONGEST_VISIBILITY) ?? Number(settings.VisibilityTimeout)),
    waitMs: 1000 * (input.whole("WaitTimeSeconds", 0, LONGEST_WAIT) ?? Number(settings.ReceiveMessageWaitTimeSeconds)),
  };
  if (response.destroyed) return {};
  const received = await new Promise<Received>((answer) =>
    response.once("close", call.receivers.obtain(info.name).receive({ ...poll, acting: call.acting, answer })),
  );
  return received.length === 0
    ? {}
    : { Messages: received.map(({ delivery, handle }) => receivedForm(delivery, handle, system, attributes)) };
}

export const messageActions: Readonly<Record<string, Action>> = {
  SendMessage: (call) => sending(call, (step, info) => step(call, info, call.input)),
  SendMessageBatch: (call) => sending(call, (step, info) => batch(call, info, step)),
  ReceiveMessage: receive,
  DeleteMessage: (call) => remove(call, addressedQueue(call, "read"), call.input),
  DeleteMessageBatch: (call) => batch(call, addressedQueue(call, "read"), remove),
  ChangeMessageVisibility: (call) => changeVisibility(call, addressedQueue(call, "read"), call.input),
  ChangeMessageVisibilityBatch: (call) => batch(call, addressedQueue(call, "read"), changeVisibility),
};
