// The ways to serve HTTP, each in `serai server` under wrk with 20 connections, on an order of 10 lines and one of 5,000.
// Three rounds of a second, after one to warm up. One reply of each is checked, and any status but 2xx spoils the run.
// - REST, OpenAPI and cxfrs: take the order as JSON and answer with its last line, beside a bare node:http server that does.
// - Synapse's mediators: take it as XML, beside a proxy that only reads one value of it by XPath.
import { definitions, inSequence, proxy, SYNAPSE, textOf } from "../support/synapse.ts";
import { post } from "../support/http.ts";
import { freePort } from "../support/index.ts";
import { inTurns } from "./rounds.ts";
import { isChosen, SCALE, startOurs } from "./servers.ts";
import { postInRotation, startBareServer } from "./wrk.ts";

const SIZES = [10, 5000];
const OPERATIONS = 1000;
const linesOf = (count) => Array.from({ length: count }, (_, index) => ({ sku: `SKU-${index}`, qty: (index % 9) + 1 }));
const asJson = (count) => JSON.stringify({ id: 7, lines: linesOf(count) });
const asXml = (count) =>
  `<order>${linesOf(count)
    .map(({ sku, qty }) => `<line><sku>${sku}</sku><qty>${qty}</qty></line>`)
    .join("")}</order>`;

const BARE = `(request, reply) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk)).on("end", () => {
    reply.setHeader("Content-Type", "application/json").end(JSON.stringify(JSON.parse(Buffer.concat(chunks)).lines.at(-1)));
  });
}`;

const LINE = {
  type: "object",
  required: ["sku"],
  properties: { sku: { type: "string" }, qty: { type: "integer", minimum: 1 } },
};
const ORDER = {
  type: "object",
  required: ["id"],
  properties: { id: { type: "integer" }, lines: { type: "array", items: LINE } },
};
const CONTRACT = {
  openapi: "3.1.0",
  info: { title: "Orders", version: "1" },
  paths: {
    "/checked": {
      post: {
        operationId: "last",
        requestBody: { content: { "application/json": { schema: ORDER } } },
        responses: { 200: { description: "The last line" } },
      },
    },
  },
};

const RESOURCE = `export class Orders {
  static rest = { path: "/orders", produces: ["application/json"], operations: { last: { method: "POST", parameters: [{ body: "json" }] } } };
}`;

function jsonServices(port) {
  const many = Array.from(
    { length: OPERATIONS },
    (_, index) => `<post path="/{id}/part${index}"><to uri="direct:last"/></post>`,
  );
  const context = `<camelContext xmlns="http://camel.apache.org/schema/spring">
    <restConfiguration host="127.0.0.1" port="${port}" bindingMode="json"/>
    <rest path="/one"><post path="/{id}"><to uri="direct:last"/></post></rest>
    <rest path="/many">${many.join("")}</rest>
    <rest><openApi specification="orders.json"/></rest>
    <route><from uri="cxfrs:http://127.0.0.1:${port}/cxf?resourceClasses=shop.Orders&amp;bindingStyle=SimpleConsumer"/>
      <to uri="direct:last"/></route>
    <route><from uri="direct:last"/><setBody><simple>\${body[lines][last]}</simple></setBody></route>
  </camelContext>`;
  return {
    "deploy/shop/package.json": JSON.stringify({ name: "shop", version: "1.0.0" }),
    "deploy/shop/META-INF/spring/routes.xml": context,
    "deploy/shop/shop/Orders.ts": RESOURCE,
    "etc/orders.json": JSON.stringify(CONTRACT),
  };
}

const JSON_PATHS = {
  "REST DSL": "/one/7",
  [`REST DSL, one of ${OPERATIONS} operations`]: `/many/7/part${OPERATIONS - 1}`,
  "OpenAPI, validated": "/checked",
  cxfrs: "/cxf/orders",
};

const POLICY = `<policy><w:Policy xmlns:w="http://schemas.xmlsoap.org/ws/2004/09/policy" xmlns="http://www.wso2.org/products/wso2commons/throttle">
  <MediatorThrottleAssertion><w:Policy><ID type="IP">other</ID><w:Policy><Control><w:Policy><MaximumCount>100000000</MaximumCount>
  <UnitTime>60000</UnitTime></w:Policy></Control></w:Policy></w:Policy></MediatorThrottleAssertion></w:Policy></policy>`;
const COPY = `<localEntry ${SYNAPSE} key="copy"><xsl:stylesheet version="1.0" xmlns="" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template></xsl:stylesheet></localEntry>`;
const LAST_SKU = textOf("$body/order/line[last()]/sku");
const MEDIATORS = {
  none: LAST_SKU,
  foreach: `<foreach expression="//line"><sequence><property name="sku" expression="$body/line/sku"/></sequence></foreach>${LAST_SKU}`,
  switch: `<switch source="$body/order/line[1]/qty"><case regex="1"><property name="a" value="b"/></case></switch>${LAST_SKU}`,
  script: `<script language="js">mc.setProperty("size", String(mc.getPayloadXML()).length);</script>${LAST_SKU}`,
  xslt: `<xslt key="copy"/>${LAST_SKU}`,
  throttle: `<throttle id="A">${POLICY}</throttle>${LAST_SKU}`,
  rewrite: `<rewrite><rewriterule><action fragment="path" value="/other"/></rewriterule></rewrite>${LAST_SKU}`,
  cache: `<cache collector="false" timeout="600"/>${LAST_SKU}<cache collector="true"/>`,
};

async function measure(url, body, contentType, lines) {
  const reply = await post(url, contentType, body);
  const text = reply.text;
  if (!text.includes(`SKU-${lines - 1}`) || text.length > 100) throw new Error(`${url} answers ${text.slice(0, 300)}`);
  const load = () => postInRotation(url, { bodies: [body], contentType, seconds: 1, connections: 20 });
  if (SCALE >= 1 && lines === SIZES[0]) await load();
  return (await inTurns({ load }, { rounds: Math.ceil(3 * SCALE) })).load;
}

async function* compare(peer, urls, bodyOf, contentType) {
  for (const lines of SIZES) {
    const body = bodyOf(lines);
    const value = await measure(peer.url, body, contentType, lines);
    for (const [name, url] of urls) {
      const ours = await measure(url, body, contentType, lines);
      yield { name: `${name}, ${lines} lines`, unit: "calls/s", ours, peer: { name: peer.name, value } };
    }
  }
}

async function* jsonRows() {
  const port = await freePort();
  const ours = await startOurs(jsonServices(port));
  const bare = await startBareServer(BARE);
  const urls = Object.entries(JSON_PATHS).map(([name, path]) => [name, `http://127.0.0.1:${port}${path}`]);
  try {
    yield* compare({ name: "node:http", url: bare.url }, urls, asJson, "application/json");
  } finally {
    await Promise.all([ours.stop(), bare.stop()]);
  }
}

async function* synapseRows() {
  const port = await freePort();
  const proxies = Object.entries(MEDIATORS).map(([name, steps]) => proxy(name, inSequence(`${steps}<respond/>`)));
  const ours = await startOurs({
    "etc/features.cfg": "featuresBoot = synapse\n",
    "etc/synapse.cfg": `port = ${port}\n`,
    "deploy/synapse.xml": definitions(COPY, ...proxies),
  });
  const urlOf = (name) => `http://127.0.0.1:${port}/services/${name}`;
  const urls = Object.keys(MEDIATORS)
    .slice(1)
    .map((name) => [`Synapse's ${name}`, urlOf(name)]);
  try {
    yield* compare({ name: "without it", url: urlOf("none") }, urls, asXml, "application/xml");
  } finally {
    await ours.stop();
  }
}

export default async function* () {
  if (isChosen("rest")) yield* jsonRows();
  if (isChosen("synapse")) yield* synapseRows();
}
