// What exactly once costs. 20,000 XML reports wait on a durable queue; 64 consumers read four values by XPath, insert a
// row into PostgreSQL (on loopback, fsync on, no index) and send a durable reply. "Exactly once" adds an idempotent key
// and the outbox. Three rounds in turns after one to warm up, and every count is checked. Camel has no such guarantee
// without XA; flows.bench.ts has the plain flow beside it.
import { startContainer } from "caravanserai/testing";
import { startPostgres } from "../interop/peers/postgres.ts";
import { until } from "../support/index.ts";
import { PARTNER_TABLE, partnerRoute, report } from "../support/partners.ts";
import { context, route } from "../support/sql.ts";
import { inTurns } from "./rounds.ts";

const REPORTS = 20_000;

async function partners(box, postgres, once) {
  const { admin } = box.container.services.get("serai.Broker");
  const depth = (name) => admin.destination({ kind: "queue", name })?.depth ?? 0;
  await Promise.all(Array.from({ length: REPORTS }, (_, id) => box.request("direct:in", { body: report(id) })));
  await box.deploy("partners.xml", context(partnerRoute({ consumers: 64, once, attributes: 'autoStartup="false"' })));
  const began = performance.now();
  await box.exec("camel:route-start partners");
  const isDone = () => depth("partnerReplyQueue") === REPORTS && depth("partnerRequestQueue") === 0;
  await until(isDone, "the replies", 60_000);
  const value = (REPORTS * 1000) / (performance.now() - began);
  await box.undeploy("partners.xml");
  const [{ count }] = await postgres.query("select count(*)::int from partner_metric");
  if (count !== REPORTS) throw new Error(`There are ${count} rows, not ${REPORTS}.`);
  await postgres.query(`truncate partner_metric${once ? ", camel_messageprocessed" : ""}`);
  await admin.purge("partnerReplyQueue");
  return { value };
}

export default async function* rows() {
  const postgres = await startPostgres({ fsync: "on" });
  const box = await startContainer({ etc: { "datasource-db.cfg": `url = ${postgres.url}\n` } });
  try {
    await postgres.query(PARTNER_TABLE);
    const feeder = route("direct:in", '<to uri="activemq:partnerRequestQueue" pattern="InOnly"/>');
    await box.deploy("feeder.xml", context(feeder));
    const contenders = { once: () => partners(box, postgres, true), plain: () => partners(box, postgres, false) };
    await inTurns(contenders, { rounds: 1 });
    const { once, plain } = await inTurns(contenders, { rounds: 3 });
    yield {
      name: "Queue, row, reply queue, exactly once",
      unit: "messages/s",
      ours: once,
      peer: { name: "at least once", value: plain },
    };
  } finally {
    await box.stop();
    await postgres.stop();
  }
}
