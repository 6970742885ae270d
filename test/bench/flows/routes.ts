// The routes of the ten flows, in the XML that both sides read. `side` gives the addresses. `side.tuning` holds what
// only Camel is given: options and steps that make it quicker and leave the result as it is.
import { route, routesXml, to } from "../../support/route-xml.ts";

const simple = (text) => `<simple>${text}</simple>`;
const setBody = (text) => `<setBody>${simple(text)}</setBody>`;
const setHeader = (name, expression) => `<setHeader name="${name}">${expression}</setHeader>`;
const constant = (text) => `<constant>${text}</constant>`;
const processWith = (bean) => `<process ref="${bean}"/>`;
const oneWay = (uri) => `<to uri="${uri}" pattern="InOnly"/>`;
const dropHeaders = (kept = "") => `<removeHeaders pattern="*"${kept && ` excludePattern="${kept}"`}/>`;
const ACCEPTED = setHeader("CamelHttpResponseCode", constant(202)) + setBody("accepted");

export const TABLES = `
  create table partner_metric (partner_id int, time_occurred varchar(20), status_code int, perf_time int);
  create table timing (day date, at time, host text, service text, method text, login text, millis int, status text);
  create table orders (id int, customer text, tier text, document text)`;

export const BROKER_XML = `<broker xmlns="http://activemq.apache.org/schema/core" brokerName="localhost">
  <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
    <virtualTopic name="prices" prefix="Desk.*." selectorAware="true"/>
  </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors></broker>`;

export function flowRoutes({ computing, waiting, backEnd, consumers, tuning }) {
  const { text = "", document = "", xpath = "", replies = "", xslt = "", order = "", fourValues = "" } = tuning;
  const field = (name, path, type) => setHeader(name, `<xpath resultType="java.lang.${type}"${xpath}>${path}</xpath>`);
  const queue = (name) => `jms:queue:${name}?concurrentConsumers=${consumers}`;
  const folder = (name) => `file:${name}?delete=true&readLock=none&initialDelay=0&delay=50`;
  const lane = (name) => setHeader("lane", constant(name));
  const tierIs = (tier) => `<xpath${xpath}>/order/customer/@tier = '${tier}'</xpath>`;

  const partners = [
    route(
      waiting("partners"),
      text + dropHeaders() + to(`jms:queue:partnerRequests?replyTo=partnerReplies&replyToType=Exclusive${replies}`),
    ),
    route(
      queue("partnerRequests"),
      document +
        field("partner", "/partner/@id", "Integer") +
        field("date", "/partner/date", "String") +
        field("code", "/partner/code", "Integer") +
        field("time", "/partner/time", "Integer") +
        setBody('&lt;stored partner="${header.partner}"/>') +
        to("sql:insert into partner_metric values (:#partner, :#date, :#code, :#time)" + fourValues) +
        dropHeaders("JMS*"),
    ),
  ];
  const prices = [
    route(waiting("prices"), text + dropHeaders("market") + oneWay("jms:topic:prices") + ACCEPTED),
    route("jms:queue:Desk.audit.prices", processWith("tally")),
    route("jms:queue:Desk.lisbon.prices?selector=market = 'lisbon'", processWith("tally")),
    // No price is for this desk. One that came would spoil the count, in place of Lisbon's or beside it.
    route("jms:queue:Desk.tangier.prices?selector=market = 'tangier'", processWith("tally").repeat(2)),
    route(computing("tally"), '<setBody><method ref="tally" method="total"/></setBody>'),
  ];
  const timings = route(
    folder("logs"),
    `<split streaming="true" parallelProcessing="true" stopOnException="true"><tokenize token="\\n" group="1000"/>
      ${processWith("timings")}${to("sql:insert into timing values (#, #, #, #, #, #, #, #)?batch=true")}</split>`,
  );
  const articles = route(
    folder("articles"),
    `<unmarshal><csv useMaps="true" lazyLoad="true"/></unmarshal>
    <marshal>${tuning.articles ?? '<jacksonXml rootName="articles" itemName="article"/>'}</marshal>
    ${to("file:converted")}`,
  );
  const forwarding = [
    route(waiting("forward"), text + dropHeaders() + oneWay("jms:queue:pending") + ACCEPTED),
    route(queue("pending"), dropHeaders() + to(backEnd)),
  ];
  const orders = [
    route(waiting("orders"), text + dropHeaders() + oneWay("jms:queue:orders") + ACCEPTED),
    route(
      queue("orders"),
      `${setHeader("document", simple("${body}"))}<unmarshal><json${order}/></unmarshal>${processWith("columns")}
      ${to("sql:insert into orders values (:#id, :#customer, :#tier, :#document)" + fourValues)}`,
    ),
  ];
  const mapping = route(
    computing("mapping"),
    `<unmarshal><json${order}/></unmarshal>${processWith("invoices")}<marshal><json/></marshal>`,
  );
  const routing = route(
    computing("routing"),
    `${document}${field("order", "/order/@id", "String")}
    <choice><when>${tierIs("gold")}${lane("A")}</when><when>${tierIs("silver")}${lane("B")}</when>
      <otherwise>${lane("C")}</otherwise></choice>
    ${setBody("Order ${header.order} takes lane ${header.lane}")}${dropHeaders()}`,
  );
  const splitting = route(
    computing("splitting"),
    `${text}${dropHeaders()}
    <split aggregationStrategy="#class:org.apache.camel.processor.aggregate.StringAggregationStrategy"><tokenize token="\\n"/>
      <choice><when>${simple("${body} startsWith 'bulk'")}${lane("pallet")}</when><otherwise>${lane("shelf")}</otherwise></choice>
      ${setBody("${exchangeProperty.CamelSplitIndex}: ${header.lane} ${body};")}</split>${dropHeaders()}`,
  );
  const transforming = route(computing("transforming"), dropHeaders() + to(`xslt:file:invoice.xsl${xslt}`));
  return routesXml(
    ...partners,
    ...prices,
    timings,
    articles,
    ...forwarding,
    ...orders,
    mapping,
    routing,
    splitting,
    transforming,
  );
}
