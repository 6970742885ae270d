// What an AMQP 0-9-1 client may expect. The same cases run against this broker and against RabbitMQ.
import { expect } from "chai";
import { amqpClient } from "../../../support/amqp.ts";
import { until } from "../../../support/index.ts";

export function behavesLikeRabbitMq(port) {
  let client;
  let channel;
  let serial = 0;
  const fresh = async (options) => (await channel.assertQueue(`q${serial++}`, options)).queue;
  const fill = (queue, texts, properties) =>
    Promise.all(texts.map((text) => client.publish("", queue, text, properties)));
  const waiting = async (queue) => (await channel.checkQueue(queue)).messageCount;
  const collect = async (on, queue, options) => {
    const messages = [];
    messages.tag = (await on.consume(queue, (message) => messages.push(message), options)).consumerTag;
    return messages;
  };
  const bound = async (exchange, key, table) => {
    const queue = await fresh();
    await channel.bindQueue(queue, exchange, key, table);
    return queue;
  };

  beforeEach(async () => {
    client = await amqpClient(port());
    channel = client.channel;
  });
  afterEach(() => client.close());

  it("passes every property, and bodies of no frame or many", async () => {
    const queue = await fresh();
    const headers = {
      text: "größe",
      small: 7,
      big: 2 ** 40,
      real: 1.5,
      yes: true,
      none: null,
      bytes: Buffer.of(0, 255),
      list: [1, "a"],
      table: { a: 1 },
    };
    const properties = {
      contentType: "text/plain",
      contentEncoding: "gzip",
      headers: { ...headers, at: { "!": "timestamp", value: 1_700_000_000 } },
      deliveryMode: 2,
      priority: 200,
      correlationId: "c",
      replyTo: "r",
      expiration: "600000",
      messageId: "m",
      timestamp: 1_700_000_000_123,
      type: "t",
      userId: "guest",
      appId: "a",
    };
    const large = Buffer.alloc(700_000, "0123456789");
    await Promise.all([client.publish("", queue, large, properties), client.publish("", queue, "")]);
    const first = await client.next(queue);
    expect(first.content.equals(large)).to.equal(true);
    expect(first.properties).to.deep.include(properties);
    expect(first.fields).to.include({ exchange: "", routingKey: queue, redelivered: false, messageCount: 1 });
    expect((await client.next(queue)).content).to.have.length(0);
  });

  it("routes by key, to all, by pattern and by headers", async () => {
    for (const type of ["direct", "fanout", "topic", "headers"]) await channel.assertExchange(type, type);
    const queues = [
      await bound("direct", "a"),
      await bound("fanout", "x"),
      await bound("topic", "#.b.*"),
      await bound("topic", "a.#"),
    ];
    queues.push(
      await bound("headers", "", { "x-match": "all", n: 1, s: "x" }),
      await bound("headers", "", { "x-match": "any", n: 1, s: "x" }),
    );
    await channel.bindQueue(queues[3], "topic", "#.c");
    for (const exchange of ["direct", "fanout", "topic"])
      for (const key of ["a", "b.c", "a.b.c"]) await client.publish(exchange, key, key);
    for (const [text, headers] of Object.entries({ both: { n: 1, s: "x" }, one: { n: 1 }, neither: { n: "1" } }))
      await client.publish("headers", "", text, { headers });
    const all = ["a", "b.c", "a.b.c"];
    expect(await Promise.all(queues.map(client.drain))).to.eql([
      ["a"],
      all,
      ["b.c", "a.b.c"],
      all,
      ["both"],
      ["both", "one"],
    ]);
  });

  it("follows bindings between exchanges, round a cycle, and to an alternate", async () => {
    await channel.assertExchange("rest", "fanout");
    await channel.assertExchange("front", "direct", { alternateExchange: "rest" });
    await channel.assertExchange("back", "fanout");
    await channel.bindExchange("back", "front", "k");
    await channel.bindExchange("front", "back", "");
    const queues = [await bound("back", ""), await bound("rest", "")];
    await client.publish("front", "k", "wanted");
    await channel.unbindExchange("back", "front", "k");
    await client.publish("front", "k", "stray");
    expect((await client.next(queues[0])).fields).to.include({ exchange: "front", routingKey: "k" });
    expect(await Promise.all(queues.map(client.drain))).to.eql([[], ["stray"]]);
  });

  it("returns a mandatory message that nothing takes, before its confirm", async () => {
    const returned = [];
    channel.on("return", ({ fields, content }) => returned.push([fields.replyCode, String(content)]));
    for (const exchange of ["", "amq.direct", "amq.topic"])
      await client.publish(exchange, "nowhere", exchange, { mandatory: true });
    expect(returned).to.eql([
      [312, ""],
      [312, "amq.direct"],
      [312, "amq.topic"],
    ]);
  });

  for (const global of [false, true]) {
    it(`keeps to a prefetch ${global ? "of the channel" : "of the consumer"}`, async () => {
      const queue = await fresh();
      await fill(queue, "abcde".split(""));
      await channel.prefetch(2, global);
      const messages = await collect(channel, queue);
      await until(() => messages.length === 2);
      expect(await waiting(queue)).to.equal(3);
      channel.ack(messages[1], true);
      await until(() => messages.length === 4);
      expect(await waiting(queue)).to.equal(1);
    });
  }

  it("lets a cancelled consumer settle, and gives the rest back when its channel closes", async () => {
    const queue = await fresh();
    const other = await client.plainChannel();
    await fill(queue, "abc".split(""));
    const messages = await collect(other, queue);
    await until(() => messages.length === 3);
    await other.cancel(messages.tag);
    expect(await channel.checkQueue(queue)).to.include({ messageCount: 0, consumerCount: 0 });
    other.ack(messages[1]);
    await other.close();
    expect((await client.next(queue)).fields.redelivered).to.equal(true);
    expect(await client.drain(queue)).to.eql(["c"]);
  });

  it("redelivers after a nack and after a recover", async () => {
    const queue = await fresh();
    await fill(queue, ["a"]);
    const messages = await collect(channel, queue);
    channel.nack(await until(() => messages[0]));
    await until(() => messages[1]);
    await channel.recover();
    expect((await until(() => messages[2])).fields).to.include({ redelivered: true, deliveryTag: 3 });
  });

  it("closes only the channel over a soft error", async () => {
    const queue = await fresh({ messageTtl: 60_000 });
    await fill(queue, ["a"]);
    await channel.assertExchange("kind", "direct");
    const cases = [
      [404, (on) => on.checkQueue("missing")],
      [404, (on) => on.consume("missing", () => undefined)],
      [404, (on) => on.publish("missing", "", Buffer.of())],
      [404, (on) => on.bindQueue(queue, "missing", "")],
      [406, (on) => on.assertQueue(queue)],
      [406, (on) => on.assertExchange("kind", "topic")],
      [406, (on) => on.assertQueue("bad", { messageTtl: -1 })],
      [406, (on) => on.ack({ fields: { deliveryTag: 9 } })],
      [406, (on) => on.deleteQueue(queue, { ifEmpty: true })],
      [406, (on) => on.sendToQueue(queue, Buffer.of(), { expiration: "soon" })],
      [406, (on) => on.sendToQueue(queue, Buffer.of(), { userId: "boss" })],
      [403, (on) => on.assertQueue("amq.mine")],
      [403, (on) => on.deleteExchange("amq.topic")],
      [403, (on) => on.bindQueue(queue, "", "k")],
    ];
    for (const [code, action] of cases) expect(await client.refusal(action), String(action)).to.equal(code);
    expect(await channel.purgeQueue(queue)).to.eql({ messageCount: 1 });
  });

  it("ends exclusive, auto-delete and expiring queues", async () => {
    const owner = await amqpClient(port());
    const exclusive = [
      await owner.channel.assertQueue("", { exclusive: true }),
      await owner.channel.assertQueue("own", { exclusive: true, maxLength: 5 }),
    ];
    for (const { queue } of exclusive) expect(await client.refusal((on) => on.get(queue))).to.equal(405);
    const automatic = await fresh({ autoDelete: true });
    const expiring = await fresh({ expires: 500 });
    await collect(owner.channel, expiring);
    await collect(owner.channel, automatic, { exclusive: true });
    expect(await client.refusal((on) => on.consume(automatic, () => undefined))).to.equal(403);
    await owner.close();
    const returned = new Set();
    channel.on("return", ({ fields }) => returned.add(fields.routingKey));
    const names = [...exclusive.map(({ queue }) => queue), automatic, expiring];
    await until(
      async () =>
        (await Promise.all(names.map((name) => client.publish("", name, "", { mandatory: true })))) &&
        returned.size === 4,
    );
  });

  it("tells a consumer that its queue was deleted", async () => {
    const queue = await fresh();
    const messages = await collect(channel, queue);
    await channel.deleteQueue(queue);
    await until(() => messages[0] === null);
  });

  it("retries through a dead-letter exchange and a waiting queue, counting in x-death", async () => {
    await channel.assertQueue("work", { deadLetterExchange: "", deadLetterRoutingKey: "wait" });
    await channel.assertQueue("wait", { deadLetterExchange: "", deadLetterRoutingKey: "work", messageTtl: 20 });
    await fill("work", ["job"], { persistent: true, appId: "shop" });
    for (let round = 0; round < 2; round++) channel.reject(await client.next("work", {}), false);
    const { headers, appId } = (await client.next("work")).properties;
    expect(headers["x-death"].map(({ queue, reason, count }) => [queue, reason, count])).to.eql([
      ["wait", "expired", 2],
      ["work", "rejected", 2],
    ]);
    expect(headers["x-death"][0].time)
      .to.include({ "!": "timestamp" })
      .and.to.have.property("value")
      .closeTo(Date.now() / 1000, 3600);
    expect([headers["x-first-death-queue"], appId]).to.eql(["work", "shop"]);
  });

  it("drops the oldest or refuses the newest at x-max-length, and sorts by x-max-priority", async () => {
    const dropping = await fresh({ maxLength: 2 });
    const refusing = await fresh({ maxLength: 1, overflow: "reject-publish" });
    const sorted = await fresh({ maxPriority: 9 });
    await fill(dropping, "abc".split(""));
    await fill(refusing, ["a"]);
    expect(await fill(refusing, ["b"]).catch(String)).to.match(/nack/);
    for (const priority of [undefined, 1, 7]) await fill(sorted, [String(priority)], { priority });
    expect(await Promise.all([dropping, refusing, sorted].map(client.drain))).to.eql([
      ["b", "c"],
      ["a"],
      ["7", "1", "undefined"],
    ]);
  });

  it("gives a ready consumer a whole burst, whatever the queue's length or a time to live of 0", async () => {
    const texts = Array.from({ length: 30 }, (_, index) => String(index));
    for (const [options, properties] of [[{ maxLength: 2 }], [{ messageTtl: 0 }], [{}, { expiration: "0" }]]) {
      const queue = await fresh(options);
      const messages = await collect(channel, queue, { noAck: true });
      await fill(queue, texts, { persistent: true, ...properties });
      await until(() => messages.length === texts.length, JSON.stringify([options, properties]));
    }
  });

  it("counts only waiting messages, and only their bodies, against a queue's limits", async () => {
    const queue = await fresh({ arguments: { "x-max-length-bytes": 10 } });
    await fill(queue, ["held"]);
    await client.next(queue, {});
    await fill(queue, ["aaaa", "bbbb", "cccc"], { headers: { note: "longer than the limit" } });
    expect(await client.drain(queue)).to.deep.equal(["bbbb", "cccc"]);
    const short = await fresh({ maxLength: 2 });
    const plain = await client.plainChannel();
    await plain.prefetch(1);
    const messages = await collect(plain, short);
    await fill(short, "abcdef".split(""), { persistent: true });
    await until(async () => messages.length === 1 && (await waiting(short)) === 2);
    expect([String(messages[0].content), await client.drain(short)]).to.deep.equal(["a", ["e", "f"]]);
  });

  it("ranks priorities past 9, and caps them at the queue's highest", async () => {
    for (const [maxPriority, sent, ranked] of [
      [10, [0, 1, 9, 10], "10,9,1,0"],
      [200, [10, 100, 200], "200,100,10"],
      [2, [1, 2, 9], "2,9,1"],
    ]) {
      const queue = await fresh({ maxPriority });
      for (const priority of sent) await client.publish("", queue, String(priority), { priority });
      expect((await client.drain(queue)).join()).to.equal(ranked);
    }
  });

  it("routes by CC and BCC too, once to each queue, and hides BCC", async () => {
    const queues = [await fresh(), await fresh(), await fresh()];
    await client.publish("", queues[0], "x", { CC: queues.slice(0, 2), BCC: queues[2] });
    for (const queue of queues) {
      const { properties, fields } = await client.next(queue);
      expect([properties.headers, fields.messageCount]).to.deep.equal([{ CC: queues.slice(0, 2) }, 0]);
    }
  });

  it("serves one consumer at a time with x-single-active-consumer", async () => {
    const queue = await fresh({ arguments: { "x-single-active-consumer": true } });
    const first = await collect(channel, queue, { noAck: true });
    const second = await collect(channel, queue, { noAck: true });
    await fill(queue, "abc".split(""));
    await until(() => first.length === 3);
    await channel.cancel(first.tag);
    await fill(queue, ["d"]);
    await until(() => second.length === 1);
  });

  it("answers by direct reply-to", async () => {
    const queue = await fresh();
    const replies = await collect(channel, "amq.rabbitmq.reply-to", { noAck: true });
    await fill(queue, ["ping"], { replyTo: "amq.rabbitmq.reply-to" });
    await fill((await client.next(queue)).properties.replyTo, ["pong"]);
    expect(String((await until(() => replies[0])).content)).to.equal("pong");
  });
}
