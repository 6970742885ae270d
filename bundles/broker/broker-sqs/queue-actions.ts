import { randomUUID } from "node:crypto";
import { flushed, queue, type DestinationInfo, type QueueSettings } from "caravanserai/activemq-broker";
import { attributesOf, isAttributeName, withAttributes, type Attributes } from "./attributes.ts";
import { addressedQueue, arnOf, demand, existingQueue, nameInArn, urlOf, type Action, type Call } from "./call.ts";
import { fault } from "./faults.ts";
import { isFifo } from "./groups.ts";

const MOST_TAGS = 50;
const MOST_LISTED = 1000;

const tagsOf = ({ settings }: DestinationInfo): Attributes =>
  (settings.attributes?.sqsTags as Attributes | undefined) ?? {};

function withTags(settings: QueueSettings, tags: Attributes): QueueSettings {
  const entries = Object.entries(tags);
  if (entries.length > MOST_TAGS || entries.some(([key, value]) => key.length > 128 || value.length > 256)) {
    throw fault(
      "InvalidParameterValue",
      `A queue may have ${MOST_TAGS} tags, with keys of 128 characters and values of 256.`,
    );
  }
  return { ...settings, attributes: { ...settings.attributes, sqsTags: tags } };
}

async function save(call: Call, name: string, settings: QueueSettings): Promise<object> {
  call.broker.admin.declareQueue(name, settings);
  await flushed(call.broker);
  return {};
}

function page(
  call: Call,
  wanted: (info: DestinationInfo) => boolean,
): { urls: string[]; NextToken: string | undefined } {
  const most = call.input.whole("MaxResults", 1, MOST_LISTED);
  const after = call.input.text("NextToken") ?? "";
  const visible = call.broker.admin
    .destinations()
    .filter(
      (info) => info.kind === "queue" && info.name > after && wanted(info) && call.acting.authorise("create", info),
    );
  const names = visible
    .map(({ name }) => name)
    .sort()
    .slice(0, most ?? MOST_LISTED);
  return {
    urls: names.map((name) => urlOf(call, name)),
    NextToken: most && visible.length > most ? names.at(-1) : undefined,
  };
}

export const queueActions: Readonly<Record<string, Action>> = {
  async CreateQueue(call) {
    const name = call.input.required("QueueName");
    const attributes = call.input.textMap("Attributes");
    if (!/^[\w.-]{1,80}$/.test(name))
      throw fault(
        "InvalidParameterValue",
        "A queue's name has up to 80 letters, digits, hyphens, underscores and dots.",
      );
    if (isFifo(name) !== (attributes.FifoQueue === "true"))
      throw fault("InvalidParameterValue", "A FIFO queue needs both FifoQueue=true and a name that ends in .fifo.");
    demand(call, "create", name);
    const settings = withTags(withAttributes(call, name, {}, attributes), call.input.textMap("tags"));
    const existing = call.broker.admin.destination(queue(name));
    const different =
      existing &&
      Object.keys(attributes).find(
        (key) => attributes[key] !== (attributesOf(existing)[key] ?? (key === "FifoQueue" ? "false" : "")),
      );
    if (different && existing.settings.attributes?.sqs)
      throw fault("QueueNameExists", `The queue ${name} exists with another ${different}.`);
    // A route may have made the queue first; it then takes the attributes of its first CreateQueue.
    if (different) demand(call, "read", name);
    if (different) await save(call, name, withAttributes(call, name, existing.settings, attributes));
    else await (existing ? flushed(call.broker) : save(call, name, settings));
    return { QueueUrl: urlOf(call, name) };
  },

  GetQueueUrl: (call) => ({
    QueueUrl: urlOf(call, existingQueue(call, "create", call.input.required("QueueName")).name),
  }),

  ListQueues(call) {
    const prefix = call.input.text("QueueNamePrefix") ?? "";
    const { urls, NextToken } = page(call, ({ name }) => name.startsWith(prefix));
    return { QueueUrls: urls.length > 0 ? urls : undefined, NextToken };
  },

  ListDeadLetterSourceQueues(call) {
    const { name } = addressedQueue(call, "create");
    const { urls, NextToken } = page(call, ({ settings }) => settings.deadLetter?.name === name);
    return { queueUrls: urls, NextToken };
  },

  async DeleteQueue(call) {
    const { name } = addressedQueue(call, "admin");
    call.deduplication.forget(name);
    await call.broker.admin.deleteDestination(queue(name));
    return {};
  },

  async PurgeQueue(call) {
    const { name } = addressedQueue(call, "read");
    call.receivers.find(name)?.discardAll(call.acting.mayReceive);
    const { admin } = call.broker;
    for (const { job, message } of admin.destination(queue(name))!.scheduled > 0 ? admin.scheduled() : []) {
      if (message.destination.kind === "queue" && message.destination.name === name) admin.unschedule(job);
    }
    await admin.purge(name, { filter: call.acting.mayReceive });
    await flushed(call.broker);
    return {};
  },

  GetQueueAttributes(call) {
    const info = addressedQueue(call, "create");
    const invisible = info.inFlight - (call.receivers.find(info.name)?.waiting ?? 0);
    const all: Attributes = {
      ...attributesOf(info),
      QueueArn: arnOf(call, info.name),
      ApproximateNumberOfMessages: String(info.depth - invisible),
      ApproximateNumberOfMessagesNotVisible: String(invisible),
      ApproximateNumberOfMessagesDelayed: String(info.scheduled),
    };
    const names = call.input.texts("AttributeNames");
    const unknown = names.find(
      (name) =>
        name !== "All" &&
        !Object.hasOwn(all, name) &&
        !isAttributeName(name) &&
        !/^(Created|LastModified)Timestamp$/.test(name),
    );
    if (unknown !== undefined) throw fault("InvalidAttributeName", `A queue has no attribute ${unknown}.`);
    return {
      Attributes: Object.fromEntries(
        Object.entries(all).filter(([name]) => names.includes("All") || names.includes(name)),
      ),
    };
  },

  SetQueueAttributes(call) {
    const { name, settings } = addressedQueue(call, "admin");
    return save(call, name, withAttributes(call, name, settings, call.input.textMap("Attributes")));
  },

  ListQueueTags: (call) => ({ Tags: tagsOf(addressedQueue(call, "create")) }),

  TagQueue(call) {
    const info = addressedQueue(call, "admin");
    return save(call, info.name, withTags(info.settings, { ...tagsOf(info), ...call.input.textMap("Tags") }));
  },

  UntagQueue(call) {
    const info = addressedQueue(call, "admin");
    const gone = call.input.texts("TagKeys");
    return save(
      call,
      info.name,
      withTags(info.settings, Object.fromEntries(Object.entries(tagsOf(info)).filter(([key]) => !gone.includes(key)))),
    );
  },

  /** The messages have moved by the time it answers. */
  async StartMessageMoveTask(call) {
    const { name } = existingQueue(call, "admin", nameInArn(call.input.required("SourceArn")));
    const target = call.input.text("DestinationArn");
    const { admin } = call.broker;
    const choice = { filter: call.acting.mayReceive };
    if (target) await admin.move(name, queue(existingQueue(call, "write", nameInArn(target)).name), choice);
    else await admin.retry(name, choice);
    return { TaskHandle: randomUUID() };
  },
};
