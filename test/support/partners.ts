// The partner flow: a report on a queue becomes a row and a reply.
import { route, to } from "./sql.ts";

export const PARTNER_TABLE =
  "create table partner_metric (partner_id int, time_occurred varchar(20), status_code int, perf_time int)";
export const report = (id) =>
  `<partner id="${id}"><date>200911150815</date><code>200</code><time>4387</time></partner>`;

const field = (name, path) =>
  `<setHeader name="${name}"><xpath resultType="java.lang.String">${path}</xpath></setHeader>`;
const READ =
  field("id", "/partner/@id") +
  field("date", "/partner/date") +
  field("code", "/partner/code") +
  field("time", "/partner/time");
const STORE = `${to("sql:insert into partner_metric values (:#id, :#date, :#code, :#time)")}<removeHeaders pattern="*"/>`;

export function partnerRoute({ consumers, once, attributes = "" }) {
  const steps = `<setBody><header>id</header></setBody>${STORE}${to("activemq:partnerReplyQueue")}`;
  const guarded = once
    ? `<idempotentConsumer idempotentRepository="jdbc:"><header>id</header>${steps}</idempotentConsumer>`
    : steps;
  return route(
    `activemq:partnerRequestQueue?concurrentConsumers=${consumers}`,
    READ + guarded,
    `id="partners" ${attributes}`,
  );
}
