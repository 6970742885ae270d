import { expect } from "chai";
import fc from "fast-check";
import { queue } from "../../../../bundles/libraries/messages/destination.ts";
import { Core } from "../../../../bundles/broker/activemq-broker/core/core.ts";
import { DEFAULT_REDELIVERY, DEFAULT_SETTINGS } from "../../../../bundles/broker/activemq-broker/core/settings.ts";
import { temporaryFolder } from "../../../support/index.ts";
import { openJournal } from "../../platform/journal/support.ts";
import { clientOf, message, textOf } from "./support.ts";

const LIMIT = 2;
const settings = {
  ...DEFAULT_SETTINGS,
  redeliveries: [{ destination: queue(">"), value: { ...DEFAULT_REDELIVERY, limit: LIMIT, firstDelay: 0, delay: 0 } }],
};
const SELECTORS = [undefined, "colour = 0", "colour <> 0"];
const QUEUES = ["plain", "ranked"];

async function open(folder) {
  const { journal, damage } = openJournal(folder, { segmentBytes: 2000 });
  const faults = [];
  const core = new Core(journal.open("broker"), settings, {
    log: { warn() {}, error: (error) => faults.push(error) },
    blocked() {},
  });
  core.admin.declareQueue("ranked", { prioritized: true });
  return {
    core,
    reader: clientOf(core),
    async settle() {
      do await core.context.storage.store.flushed();
      while (core.context.dispatcher.running || [...core.queues.byName.values()].some(({ arriving }) => arriving > 0));
    },
    async close() {
      await core.close();
      await journal.close();
      expect([...damage, ...faults]).to.eql([]);
    },
  };
}

const step = (weight, name, fields = {}) => ({
  weight,
  arbitrary: fc.record({ do: fc.constant(name), who: fc.nat(2), which: fc.nat(50), ...fields }),
});
const steps = fc.array(
  fc.oneof(
    step(10, "send", {
      to: fc.constantFrom("plain", "ranked", "plain,ranked"),
      colour: fc.nat(2),
      priority: fc.nat(2),
      persistent: fc.boolean(),
      inside: fc.boolean(),
    }),
    step(12, "pull", { from: fc.constantFrom(...QUEUES) }),
    step(4, "ack", { inside: fc.boolean() }),
    step(2, "release"),
    step(5, "fail"),
    step(1, "reject"),
    step(3, "commit"),
    step(2, "rollback"),
    step(1, "lose"),
    step(1, "purge"),
    step(1, "restart"),
  ),
  { minLength: 100, maxLength: 200 },
);

describe("the broker's core", () => {
  it("agrees with a model through sends, selectors, transactions, failures and restarts", async () => {
    await fc.assert(
      fc.asyncProperty(steps, async (script) => {
        const folder = temporaryFolder();
        let broker = await open(folder);
        let items = [];
        const dead = [];
        const join = (selector) => {
          const { connection } = clientOf(broker.core);
          const consumers = Object.fromEntries(
            QUEUES.map((name) => [name, connection.consume({ destination: queue(name), selector })]),
          );
          return { connection, consumers, transaction: connection.begin(), held: [], sends: [] };
        };
        let clients = SELECTORS.map(join);
        const inQueue = (name) =>
          items.filter((item) => item.queue === name).sort((a, b) => (name === "ranked" ? b.priority - a.priority : 0));
        const drop = (item) => items.splice(items.indexOf(item), 1);
        const giveBack = (client, item, failed) => {
          client.held = client.held.filter((other) => other !== item);
          Object.assign(item, { delivery: undefined, acked: false, failures: item.failures + Number(failed) });
          if (item.failures > LIMIT && drop(item)) dead.push(item.text);
        };
        for (const [n, next] of script.entries()) {
          const client = clients[next.who];
          const unacked = client.held.filter(({ acked }) => !acked);
          const item = unacked[next.which % unacked.length];
          if (next.do === "send") {
            const sent = message(next.to, String(n), {
              properties: { colour: next.colour },
              priority: next.priority,
              persistent: next.persistent,
            });
            if (next.inside) client.transaction.send(sent);
            else client.connection.send(sent);
            (next.inside ? client.sends : items).push(
              ...next.to.split(",").map((name) => ({ ...next, queue: name, text: String(n), failures: 0 })),
            );
          } else if (next.do === "pull") {
            const wanted = inQueue(next.from).find(
              ({ delivery, colour }) => !delivery && (next.who === 0 || (colour === 0) === (next.who === 1)),
            );
            const delivery = client.consumers[next.from].pull();
            expect(delivery && [textOf(delivery.message), delivery.count]).to.eql(
              wanted && [wanted.text, wanted.failures + 1],
            );
            if (wanted) client.held.push(Object.assign(wanted, { delivery }));
          } else if (next.do === "ack" && item) {
            item.acked = item.delivery.ack(next.inside ? client.transaction : undefined);
            if (!next.inside && drop(item)) giveBack(client, item, false);
          } else if ((next.do === "release" || next.do === "fail") && item) {
            item.delivery.release({ failed: next.do === "fail" });
            giveBack(client, item, next.do === "fail");
          } else if (next.do === "reject" && item) {
            item.delivery.reject();
            giveBack(client, Object.assign(item, { failures: LIMIT }), true);
          } else if (next.do === "commit" || next.do === "rollback") {
            if (next.do === "commit") client.transaction.commit((error) => expect(error).to.equal(undefined));
            else client.transaction.rollback();
            for (const each of client.held.filter(({ acked }) => acked)) {
              each.acked = false;
              if (next.do === "commit" && drop(each)) giveBack(client, each, false);
            }
            if (next.do === "commit") items.push(...client.sends);
            Object.assign(client, { transaction: client.connection.begin(), sends: [] });
          } else if (next.do === "lose") {
            client.connection.close(true);
            for (const name of QUEUES)
              for (const [index, each] of client.held.filter((held) => held.queue === name).entries())
                giveBack(client, each, index === 0);
            clients[next.who] = join(SELECTORS[next.who]);
          } else if (next.do === "purge") {
            await broker.core.admin.purge("plain", { selector: "colour = 2" });
            items = items.filter((each) => each.queue !== "plain" || each.colour !== 2 || each.delivery);
          } else if (next.do === "restart") {
            await broker.close();
            broker = await open(folder);
            items = items
              .filter(({ persistent }) => persistent)
              .map((each) => ({ ...each, delivery: undefined, acked: false }));
            clients = SELECTORS.map(join);
          }
          await broker.settle();
          expect([...QUEUES, "ActiveMQ.DLQ"].map(broker.reader.holds)).to.eql([
            ...QUEUES.map((name) => inQueue(name).map(({ text }) => text)),
            dead,
          ]);
        }
        for (const name of broker.core.queues.byName.keys()) await broker.core.admin.deleteDestination(queue(name));
        for (const { connection } of clients) connection.close();
        expect(broker.core.admin.usage()).to.include({ memoryBytes: 0, storeBytes: 0 });
        await broker.close();
      }),
      { seed: 7, numRuns: 25, endOnFailure: true },
    );
  });

  it("gives a group to one consumer at a time, in order, while consumers fail, come and go", async () => {
    const moves = fc.array(
      fc.tuple(fc.constantFrom("send", "send", "send", "ack", "ack", "ack", "retry", "replace"), fc.nat(2), fc.nat(3)),
      { minLength: 100, maxLength: 200 },
    );
    await fc.assert(
      fc.asyncProperty(moves, async (script) => {
        const broker = await open(temporaryFolder());
        broker.core.admin.declareQueue("q", { maxRedeliveries: -1 });
        const join = () => broker.reader.listen("q", { prefetch: 1 }).consumer;
        const consumers = [join(), join(), join()];
        const [sent, done] = [0, 1].map(() => [[], [], [], []]);
        const finish = (consumer) =>
          consumer.unsettled().forEach((delivery) => {
            if (delivery.ack()) done[delivery.message.groupId].push(textOf(delivery.message));
          });
        for (const [n, [move, who, group]] of script.entries()) {
          if (move === "send" && sent[group].push(String(n)))
            await broker.reader.send("q", String(n), { groupId: String(group), persistent: false });
          else if (move === "ack") finish(consumers[who]);
          else if (move === "retry") consumers[who].unsettled()[0]?.release({ failed: true, delay: group % 2 });
          else if (move === "replace") consumers.splice(who, 1, join())[0].close(true);
          await broker.settle();
          const groups = consumers.flatMap((consumer) =>
            consumer.unsettled().map((delivery) => delivery.message.groupId),
          );
          expect(new Set(groups).size).to.equal(groups.length);
        }
        while (broker.core.admin.destination(queue("q")).depth > 0) await broker.settle(consumers.forEach(finish));
        expect(done).to.eql(sent);
        await broker.close();
      }),
      { seed: 7, numRuns: 25, endOnFailure: true },
    );
  });
});
