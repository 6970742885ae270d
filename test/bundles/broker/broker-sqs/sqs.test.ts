import { Agent } from "node:https";
import { expect } from "chai";
import { startBroker } from "../../../support/broker.ts";
import { makeCertificate } from "../../../support/certificates.ts";
import { rejection, until } from "../../../support/index.ts";
import { sqsClient } from "../../../support/sqs.ts";
import { clientOf, range, usage } from "../activemq-broker/support.ts";

const bodies = (messages) => messages.map(({ Body }) => Body);
const failure = async (promise) => (await rejection(promise)).name;

describe("SQS", () => {
  let box;
  let sqs;
  const create = async (QueueName, Attributes) => (await sqs.createQueue({ QueueName, Attributes })).QueueUrl;
  const attributes = async (QueueUrl) =>
    (await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["All"] })).Attributes;
  const entries = (texts, more = () => ({})) =>
    texts.map((MessageBody, index) => ({ Id: `e${index}`, MessageBody, ...more(MessageBody) }));
  const remove = (QueueUrl, messages) =>
    sqs.deleteMessageBatch({
      QueueUrl,
      Entries: messages.map(({ ReceiptHandle }, index) => ({ Id: `e${index}`, ReceiptHandle })),
    });
  const reveal = (QueueUrl, { ReceiptHandle }) =>
    sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
  before(async () => {
    box = await startBroker({
      features: ["broker-sqs"],
      connectors: { sqs: "sqs" },
      inside: usage(100, { storeUsage: "3 mb" }),
    });
    sqs = sqsClient(box.ports.sqs);
  });
  after(() => box.stop().finally(() => sqs.destroy()));

  it("creates, lists, changes, tags and deletes queues", async () => {
    const QueueUrl = await create("list-a", { VisibilityTimeout: "5" });
    expect([await create("list-a"), (await sqs.getQueueUrl({ QueueName: "list-a" })).QueueUrl]).to.eql([
      QueueUrl,
      sqs.urlOf("list-a"),
    ]);
    await create("list-b");
    const { QueueUrls, NextToken } = await sqs.listQueues({ QueueNamePrefix: "list-", MaxResults: 1 });
    expect([QueueUrls, (await sqs.listQueues({ QueueNamePrefix: "list-", NextToken })).QueueUrls]).to.eql([
      [QueueUrl],
      [sqs.urlOf("list-b")],
    ]);
    await sqs.setQueueAttributes({ QueueUrl, Attributes: { DelaySeconds: "2" } });
    await sqs.tagQueue({ QueueUrl, Tags: { a: "1", b: "2" } });
    await sqs.untagQueue({ QueueUrl, TagKeys: ["a"] });
    expect((await sqs.listQueueTags({ QueueUrl })).Tags).to.eql({ b: "2" });
    expect(await attributes(QueueUrl)).to.include({
      VisibilityTimeout: "5",
      DelaySeconds: "2",
      QueueArn: "arn:aws:sqs:eu-west-1:000000000000:list-a",
    });
    expect(await failure(create("list-a", { VisibilityTimeout: "6" }))).to.equal("QueueNameExists");
    await sqs.deleteQueue({ QueueUrl });
    expect(await failure(sqs.sendMessage({ QueueUrl, MessageBody: "late" }))).to.equal("QueueDoesNotExist");
  });

  it("gives attributes back as they were written, with SQS's digest", async () => {
    const QueueUrl = await create("typed");
    const known = await sqs.sendMessage({
      QueueUrl,
      MessageBody: "a",
      MessageAttributes: { attribName1: { DataType: "String", StringValue: "attribValue 1" } },
    });
    expect(known.MD5OfMessageAttributes).to.equal("19e27d4e946b072f3f58da80d94fd778");
    const MessageAttributes = {
      price: { DataType: "Number.float", StringValue: "1.50" },
      huge: { DataType: "Number", StringValue: "1".repeat(30) },
      id: { DataType: "Number", StringValue: "9007199254740993" },
      raw: { DataType: "Binary.gif", BinaryValue: Uint8Array.of(0, 255) },
    };
    const { MessageId, MD5OfMessageAttributes } = await sqs.sendMessage({
      QueueUrl,
      MessageBody: "größe 😀",
      MessageAttributes,
    });
    expect([...clientOf(box.broker).browse("typed")[1].properties.values()]).to.eql([
      { type: "double", value: 1.5 },
      "1".repeat(30),
      9007199254740993n,
      Buffer.of(0, 255),
    ]);
    expect((await sqs.take(QueueUrl))[1]).to.deep.include({
      Body: "größe 😀",
      MessageId,
      MessageAttributes,
      MD5OfMessageAttributes,
    });
  });

  it("wakes a long poll with a delayed message, hides it, and shows it again", async () => {
    const QueueUrl = await create("poll");
    await sqs.sendMessage({ QueueUrl, MessageBody: "a", DelaySeconds: 1 });
    const [first] = await sqs.take(QueueUrl, { WaitTimeSeconds: 20, VisibilityTimeout: 1 });
    const [second] = await sqs.take(QueueUrl, { WaitTimeSeconds: 20 });
    expect([first, second].map(({ Attributes }) => Attributes.ApproximateReceiveCount)).to.eql(["1", "2"]);
    expect(await sqs.take(QueueUrl)).to.eql([]);
    expect(await attributes(QueueUrl)).to.include({
      ApproximateNumberOfMessages: "0",
      ApproximateNumberOfMessagesNotVisible: "1",
    });
    await reveal(QueueUrl, second);
    expect(await failure(reveal(QueueUrl, second))).to.equal("MessageNotInflight");
    await remove(QueueUrl, [second]);
    expect(await sqs.take(QueueUrl)).to.eql([]);
  });

  it("gives no message to a poll whose client has gone, and purges what is invisible too", async () => {
    const QueueUrl = await create("gone");
    const info = () => box.broker.admin.destination({ kind: "queue", name: "gone" });
    const leaving = new AbortController();
    const poll = sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20 }, { abortSignal: leaving.signal });
    await until(() => info().consumers === 1);
    leaving.abort();
    await rejection(poll);
    await sqs.sendMessageBatch({ QueueUrl, Entries: entries(["a", "b"]) });
    expect(bodies(await sqs.take(QueueUrl, { MaxNumberOfMessages: 1 }))).to.eql(["a"]);
    await sqs.purgeQueue({ QueueUrl });
    expect(info().depth).to.equal(0);
  });

  it("purges delayed messages too, of that queue alone", async () => {
    const queues = [await create("later"), await create("later-too")];
    for (const QueueUrl of queues) await sqs.sendMessage({ QueueUrl, MessageBody: "x", DelaySeconds: 900 });
    await sqs.purgeQueue({ QueueUrl: queues[0] });
    expect((await Promise.all(queues.map(attributes))).map((all) => all.ApproximateNumberOfMessagesDelayed)).to.eql([
      "0",
      "1",
    ]);
  });

  it("holds a FIFO group back while any of it is invisible, and drops repeats", async () => {
    const QueueUrl = await create("orders.fifo", { FifoQueue: "true", ContentBasedDeduplication: "true" });
    const { Successful } = await sqs.sendMessageBatch({
      QueueUrl,
      Entries: entries(["a1", "a2", "a1", "b1", "a3", "a4"], (text) => ({ MessageGroupId: text[0] })),
    });
    expect(Successful[2]).to.include({
      MessageId: Successful[0].MessageId,
      SequenceNumber: Successful[0].SequenceNumber,
    });
    const first = await sqs.take(QueueUrl, { MaxNumberOfMessages: 2 });
    expect([bodies(first), bodies(await sqs.take(QueueUrl)), await sqs.take(QueueUrl)]).to.eql([
      ["a1", "a2"],
      ["b1"],
      [],
    ]);
    expect(await attributes(QueueUrl)).to.include({
      ApproximateNumberOfMessages: "2",
      ApproximateNumberOfMessagesNotVisible: "3",
    });
    await reveal(QueueUrl, first[0]);
    expect(await sqs.take(QueueUrl)).to.eql([]);
    const waiting = sqs.take(QueueUrl, { WaitTimeSeconds: 20 });
    await remove(QueueUrl, [first[1]]);
    expect(bodies(await waiting)).to.eql(["a1", "a3", "a4"]);
  });

  it("keeps each FIFO group in order while four workers fail now and then", async () => {
    const QueueUrl = await create("busy.fifo", { FifoQueue: "true", ContentBasedDeduplication: "true" });
    const groupOf = (text) => String((text * text) % 7);
    for (let from = 0; from < 150; from += 10)
      await sqs.sendMessageBatch({
        QueueUrl,
        Entries: entries(range(10, from), (text) => ({ MessageGroupId: groupOf(text) })),
      });
    const done = [];
    const work = async (MaxNumberOfMessages) => {
      while (done.length < 150) {
        const batch = await sqs.take(QueueUrl, { MaxNumberOfMessages });
        const failing = batch.findIndex(
          ({ Body, Attributes }) => Body % 11 === 0 && Attributes.ApproximateReceiveCount === "1",
        );
        const finished = batch.splice(0, failing < 0 ? batch.length : failing);
        done.push(...bodies(finished));
        if (finished.length > 0) await remove(QueueUrl, finished);
        for (const message of batch) await reveal(QueueUrl, message);
      }
    };
    await Promise.all([1, 2, 5, 10].map(work));
    const byGroup = (texts) => texts.toSorted((a, b) => groupOf(a) - groupOf(b));
    expect(byGroup(done)).to.eql(byGroup(range(150)));
  });

  it("redrives after maxReceiveCount and back, and without a policy after the broker's limit", async () => {
    const dead = await create("dead");
    const SourceArn = (await attributes(dead)).QueueArn;
    const cases = [
      [
        await create("twice", {
          RedrivePolicy: JSON.stringify({ deadLetterTargetArn: SourceArn, maxReceiveCount: 2 }),
        }),
        2,
        "dead",
      ],
      [await create("plain"), 7, "ActiveMQ.DLQ"],
    ];
    for (const [QueueUrl, limit, target] of cases) {
      await sqs.sendMessage({ QueueUrl, MessageBody: "bad" });
      for (const _ of range(limit)) await reveal(QueueUrl, (await sqs.take(QueueUrl))[0]);
      await until(() => clientOf(box.broker).holds(target).includes("bad"));
    }
    expect((await sqs.listDeadLetterSourceQueues({ QueueUrl: dead })).queueUrls).to.eql([cases[0][0]]);
    for (const _ of range(10)) await reveal(dead, (await sqs.take(dead))[0]);
    await sqs.startMessageMoveTask({ SourceArn });
    expect(bodies(await sqs.take(cases[0][0], { WaitTimeSeconds: 20 }))).to.eql(["bad"]);
  });

  it("answers each mistake with SQS's error, and fails only the wrong entry of a batch", async () => {
    const QueueUrl = await create("strict");
    const cases = {
      InvalidMessageContents: sqs.sendMessage({ QueueUrl, MessageBody: "\0" }),
      InvalidParameterValue: sqs.sendMessage({ QueueUrl, MessageBody: "x".repeat((1 << 20) + 1) }),
      MissingParameter: sqs.sendMessage({ QueueUrl, MessageBody: "" }),
      ReceiptHandleIsInvalid: sqs.deleteMessage({ QueueUrl, ReceiptHandle: "made up" }),
      InvalidAttributeName: create("odd", { Colour: "red" }),
      InvalidAttributeValue: create("odd", { KmsMasterKeyId: "key" }),
      TooManyEntriesInBatchRequest: sqs.sendMessageBatch({ QueueUrl, Entries: entries(range(11)) }),
      BatchEntryIdsNotDistinct: sqs.sendMessageBatch({ QueueUrl, Entries: entries(range(2), () => ({ Id: "same" })) }),
      UnsupportedOperation: sqs.removePermission({ QueueUrl, Label: "a" }),
    };
    expect(await Promise.all(Object.values(cases).map(failure))).to.eql(Object.keys(cases));
    const { Successful, Failed } = await sqs.sendMessageBatch({ QueueUrl, Entries: entries(["good", "\0"]) });
    expect([Successful.map(({ Id }) => Id), Failed.map(({ Code }) => Code)]).to.eql([
      ["e0"],
      ["InvalidMessageContents"],
    ]);
  });

  it("refuses requests that are no JSON, of the older protocol, too large or endless", async () => {
    const post = (body, headers = { "x-amz-target": "AmazonSQS.SendMessage" }) =>
      fetch(sqs.urlOf(""), { method: "POST", headers, body, duplex: "half" });
    for (const body of ["{", "[]", '{"QueueUrl":7}'])
      expect((await (await post(body)).json()).__type).to.equal("com.amazonaws.sqs#InvalidParameterValue");
    for (const [form, answer] of [
      ["Action=ListQueues", "<ListQueuesResult>"],
      ["", "<Code>InvalidAction</Code>"],
      ["Action=<b>", "does not have the action &lt;b&gt;"],
      ["Action=CreateQueue&QueueName=%ff", "not percent-encoded UTF-8"],
      ["Action=CreateQueue&QueueName=a&QueueName.1=b", "given twice"],
      ["Action=CreateQueue&QueueName=a&Attribute.1.Value=1", "Each Attribute needs a Name"],
      ["Action=ListQueues&MaxResults=many", "must be a whole number"],
    ])
      expect(await (await post(form, {})).text()).to.contain(answer);
    expect((await post("Action=ListQueues", { origin: "http://page.example" })).status).to.equal(403);
    expect((await fetch(sqs.urlOf("?Action=ListQueues"))).status).to.equal(403);
    let sent = 0;
    const endless = new ReadableStream({
      pull: (stream) => (++sent > 200 ? stream.close() : stream.enqueue(Buffer.alloc(1 << 20, " "))),
    });
    // The client may notice the closed connection before it reads the answer.
    expect(
      await post(endless).then(
        ({ status }) => status,
        () => 413,
      ),
    ).to.equal(413);
    expect(sent).to.be.below(100);
  });

  it("refuses a send at the store's limit, and takes it again once there is room", async () => {
    const QueueUrl = await create("full");
    const send = () => sqs.sendMessage({ QueueUrl, MessageBody: "x".repeat(1 << 20) });
    await Promise.all([send(), send()]);
    expect(await rejection(send())).to.include({ name: "ServiceUnavailable" });
    await remove(QueueUrl, await sqs.take(QueueUrl));
    await send();
  });
});

describe("SQS with accounts", () => {
  it("checks signatures, their age and rights, over TLS", async () => {
    const { pem, cert } = makeCertificate();
    const etc = {
      "users.cfg":
        "user.shop.accessKeyId = SHOP\nuser.shop.secretAccessKey = secret\nuser.shop.write = queue://orders\n",
    };
    const box = await startBroker({
      features: ["broker-sqs"],
      connectors: { sqs: "sqs+ssl" },
      inside: `<sslContext><sslContext keyStore="file:${pem}"/></sslContext>`,
      etc,
    });
    const as = (more) =>
      sqsClient(box.ports.sqs, {
        scheme: "https",
        accessKeyId: "SHOP",
        secretAccessKey: "secret",
        requestHandler: { httpsAgent: new Agent({ ca: cert }) },
        ...more,
      });
    try {
      const shop = as();
      await clientOf(box.broker).send("payroll", "private");
      const { QueueUrl } = await shop.createQueue({ QueueName: "orders" });
      await shop.sendMessage({ QueueUrl, MessageBody: "größe" });
      expect((await shop.listQueues({})).QueueUrls).to.eql([shop.urlOf("orders")]);
      for (const denied of [
        () => shop.take(QueueUrl),
        () => shop.deleteQueue({ QueueUrl }),
        () => shop.createQueue({ QueueName: "other" }),
      ]) {
        expect(await failure(denied())).to.equal("AccessDenied");
      }
      const altered = as();
      const alter = (next) => (call) =>
        next({
          ...call,
          request: Object.assign(call.request, {
            body: new TextDecoder().decode(call.request.body).replace("100", "999"),
          }),
        });
      altered.middlewareStack.add(alter, { step: "deserialize" });
      for (const client of [
        as({ systemClockOffset: -3_600_000 }),
        as({ secretAccessKey: "guess" }),
        as({ accessKeyId: "OTHER" }),
        altered,
      ]) {
        expect(await failure(client.sendMessage({ QueueUrl, MessageBody: "pay 100" }))).to.equal(
          "SignatureDoesNotMatch",
        );
      }
      expect(clientOf(box.broker).holds("orders")).to.eql(["größe"]);
    } finally {
      await box.stop();
    }
  });
});
