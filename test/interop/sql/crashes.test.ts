// OUTAGE_SECONDS sets how long the database is stopped. By default that is just longer than all of a message's retries.
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { temporaryFolder, until, writeFiles } from "../../support/index.ts";
import { PARTNER_TABLE, partnerRoute, report } from "../../support/partners.ts";
import { launchSerai, serai } from "../../support/serai.ts";
import { context, route, to } from "../../support/sql.ts";
import { startPostgres } from "../peers/postgres.ts";

const MESSAGES = 10_000;
const KILLS = 10;
const OUTAGE_MS = Number(process.env.OUTAGE_SECONDS ?? 9) * 1000;
const feeder = context(route("direct:in", '<to uri="activemq:partnerRequestQueue" pattern="InOnly"/>'));
const depthIn = (box, name) =>
  box.container.services.get("serai.Broker").admin.destination({ kind: "queue", name })?.depth ?? 0;

describe("the partner flow on PostgreSQL", () => {
  let postgres;
  const count = async (from) => Number((await postgres.query(`select count(*) from ${from}`))[0].count);
  before(async () => {
    postgres = await startPostgres();
  });
  beforeEach(() => postgres.query(`drop table if exists partner_metric, camel_messageprocessed; ${PARTNER_TABLE}`));
  after(() => postgres.stop());

  it("stores each of 10,000 messages once and replies to each, through ten kills and an outage", async function () {
    this.timeout(OUTAGE_MS + 240_000);
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot = camel-core, activemq-broker\n",
      "etc/datasource-db.cfg": `url = ${postgres.url}\n`,
    });
    let box = await startContainer({ home });
    await box.deploy("feeder.xml", feeder);
    await Promise.all(Array.from({ length: MESSAGES }, (_, id) => box.request("direct:in", { body: report(id) })));
    await box.stop();
    writeFiles(home, { "deploy/partners.xml": context(partnerRoute({ consumers: 8, once: true })) });

    for (let kill = 1; kill <= KILLS; kill++) {
      const server = launchSerai(["server", "--home", home]);
      const goal = Math.max((kill * MESSAGES) / (KILLS + 2), (await count("partner_metric")) + 1);
      await until(async () => (await count("partner_metric")) >= goal, `${goal} rows`, 60_000);
      if (kill === 3) {
        await postgres.stop();
        await sleep(OUTAGE_MS);
        expect((await serai(["client", "--home", home, "bundle:diag partners.xml"])).stdout).to.include(
          "cannot be reached",
        );
        await postgres.start();
        const stored = await count("partner_metric");
        await until(async () => (await count("partner_metric")) > stored, "the route to go on", 60_000);
      }
      server.child.kill("SIGKILL");
      await server.finished;
      expect(await count("partner_metric"), "work was left at this kill").to.be.below(MESSAGES);
    }

    box = await startContainer({ home });
    try {
      await until(
        async () => depthIn(box, "partnerRequestQueue") === 0 && (await count("serai_outbox")) === 0,
        "the queue and the outbox to empty",
        90_000,
      );
      await box.deploy("replies.xml", context(route("activemq:partnerReplyQueue", to("mock:replies"))));
      await until(() => depthIn(box, "partnerReplyQueue") === 0);
      expect(
        await postgres.query(
          "select count(*)::int as rows, count(distinct partner_id)::int as ids from partner_metric",
        ),
      ).to.deep.equal([{ rows: MESSAGES, ids: MESSAGES }]);
      const replies = box.mock("replies").received;
      expect(new Set(replies.map(({ body }) => body)).size).to.equal(MESSAGES);
      expect(
        new Set(replies.map(({ headers }) => headers.JMSMessageID)).size,
        "a repeated reply has the id of the first",
      ).to.equal(MESSAGES);
      expect(depthIn(box, "ActiveMQ.DLQ")).to.equal(0);
    } finally {
      await box.stop();
    }
  });

  it("leaves a worker's sends in the outbox to it, and sends those of a writer that has ended", async () => {
    const box = await startContainer({
      etc: { "datasource-db.cfg": `url = ${postgres.url}\n`, "workers.cfg": "busy.bundles = partners\n" },
    });
    try {
      await box.deploy("feeder.xml", feeder);
      await box.deploy("partners.xml", context(partnerRoute({ consumers: 1, once: true })));
      await until(() => count("serai_outbox").then(String, () => false), "the outbox");
      // The row of a send then stays in the table, as it always does for a moment.
      await postgres.query(`create function keep() returns trigger language plpgsql as 'begin raise ''kept''; end';
        create trigger keep before delete on serai_outbox execute function keep()`);
      await box.request("direct:in", { body: report(1) });
      await until(() => depthIn(box, "partnerReplyQueue") === 1);
      await postgres.query(`insert into serai_outbox
        select 'zzzzzzzz-zzzz-zzzz-000000000000001', format, owner, created_at, target, message from serai_outbox`);

      const once = '<idempotentConsumer idempotentRepository="jdbc:"><header>id</header><stop/></idempotentConsumer>';
      await box.deploy("other.xml", context(route("direct:other", once)));
      await until(() => depthIn(box, "partnerReplyQueue") >= 2, "the row that was left over");
      expect(depthIn(box, "partnerReplyQueue")).to.equal(2);
    } finally {
      await postgres.query("drop function if exists keep cascade");
      await box.stop();
    }
  });

  const CHANNEL = '<errorHandler id="park" type="DeadLetterChannel" deadLetterUri="activemq:ActiveMQ.DLQ"/>';
  const PARKERS = {
    "the broker": partnerRoute({ consumers: "1&redeliveryPolicy.maximumRedeliveries=0", once: true }),
    "a dead letter channel": CHANNEL + partnerRoute({ consumers: 1, once: true, attributes: 'errorHandlerRef="park"' }),
  };
  for (const [parker, flow] of Object.entries(PARKERS))
    it(`has ${parker} park a malformed message with its cause, and the next goes through`, async () => {
      const box = await startContainer({ etc: { "datasource-db.cfg": `url = ${postgres.url}\n` } });
      try {
        await box.deploy("feeder.xml", feeder);
        await box.deploy("partners.xml", context(flow + route("activemq:ActiveMQ.DLQ", to("mock:dead"))));
        for (const body of ["<partner", report(1).replace("4387", "slow"), report(1)])
          await box.request("direct:in", { body });
        await until(() => box.mock("dead").received.length === 2 && depthIn(box, "partnerReplyQueue") === 1);
        const [notXml, notNumber] = box.mock("dead").received.map(({ headers }) => headers.dlqDeliveryFailureCause);
        expect(notXml).to.include("XML");
        expect(notNumber).to.include('invalid input syntax for type integer: "slow"');
        expect(await count("partner_metric")).to.equal(1);
      } finally {
        await box.stop();
      }
    });
});
