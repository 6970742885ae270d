// The route engine, with statistics on, beside Node-RED's change, switch, template flow.
// Ours: one caller sends request-reply to direct:in through `box.request` and awaits each reply, which is checked. The
// route sets a header, picks one of three lanes and fills a template; (a) picks by a header in Simple, (b) by XPath on
// a 1 KB order. Node-RED: the same work on messages that circle inside its own process, 500 in flight, so that no
// socket is measured. Each warms up for 2 s and is counted for 3 s. Camel 3.20 ran (a) at 6.5 and (b) at 0.13 times
// this Node-RED flow; the goal is twice that.
import { startContainer } from "caravanserai/testing";
import { temporaryFolder } from "../support/index.ts";
import { startNodeRed } from "./node-red.ts";

const TIERS = ["gold", "silver", "bronze"];
const WARM_UP_MS = 2000;
const COUNT_MS = 3000;

const lane = (name) => `<setHeader name="lane"><constant>${name}</constant></setHeader>`;
const routeXml = (test, last) => `<routes xmlns="http://camel.apache.org/schema/spring"><route><from uri="direct:in"/>
  <setHeader name="source"><constant>bench</constant></setHeader>
  <choice><when>${test("gold")}${lane("A")}</when><when>${test("silver")}${lane("B")}</when><otherwise>${lane("C")}</otherwise></choice>
  <setBody><simple>\${header.source}/\${header.lane}: \${${last}}</simple></setBody></route></routes>`;

function order(index) {
  const item = (k) =>
    `<item sku="SKU-${String(k).padStart(4, "0")}"><name>Part number ${String(k).padStart(2, "0")}</name><qty>${(k % 9) + 1}</qty><price>19.95</price></item>`;
  const items = Array.from({ length: 11 }, (_item, k) => item(k)).join("");
  return `<order id="${index}"><customer tier="${TIERS[index]}"><name>Example Customer</name></customer><items>${items}</items></order>`;
}

async function ourRate(xml, bodyOf, endingOf) {
  const box = await startContainer({ features: ["camel-core"] });
  const bodies = TIERS.map((_tier, index) => bodyOf(index));
  const replies = TIERS.map((_tier, index) => `bench/${"ABC"[index]}: ${endingOf(index)}`);
  const rateOver = async (milliseconds) => {
    const began = performance.now();
    let sent = 0;
    while (sent % 300 !== 0 || performance.now() - began < milliseconds) {
      const index = sent++ % 3;
      const { body } = await box.request("direct:in", { body: bodies[index], headers: { tier: TIERS[index] } });
      if (body !== replies[index]) throw new Error(`Wrong reply: ${body}`);
    }
    return (sent * 1000) / (performance.now() - began);
  };
  try {
    await box.deploy("bench.xml", xml);
    await rateOver(WARM_UP_MS);
    return await rateOver(COUNT_MS);
  } finally {
    await box.stop();
  }
}

// A node of our own feeds and checks the flow, since a function node would cost more than the flow itself.
const DRIVER = `module.exports = (RED) => RED.nodes.registerType("driver", function (config) {
  RED.nodes.createNode(this, config);
  const tiers = ${JSON.stringify(TIERS)};
  let sent, done, began, request;
  const next = () => this.send([{ payload: "order-" + (sent % 3), tier: tiers[sent++ % 3] }, null]);
  this.on("input", (msg) => {
    if (msg.res) {
      [sent, done, began, request] = [0, 0, Date.now(), msg];
      while (sent < 500) next();
      return;
    }
    if (!msg.payload.startsWith("bench/")) throw new Error("Wrong reply");
    done++;
    if (Date.now() - began < Number(request.req.query.ms)) next();
    else if (done === sent) this.send([null, Object.assign(request, { payload: String((done * 1000) / (Date.now() - began)) })]);
  });
});`;

async function nodeRedRate() {
  const nodesDir = temporaryFolder({
    "driver.js": DRIVER,
    "driver.html": '<script type="text/html" data-template-name="driver"></script>',
  });
  const template = (id) => ({
    id,
    type: "template",
    field: "payload",
    syntax: "mustache",
    template: `{{{source}}}/${id}: {{{payload}}}`,
    wires: [["driver"]],
  });
  const nodeRed = await startNodeRed(
    [
      { id: "in", type: "http in", url: "/run", method: "get", wires: [["driver"]] },
      { id: "driver", type: "driver", wires: [["source"], ["out"]] },
      {
        id: "source",
        type: "change",
        rules: [{ t: "set", p: "source", pt: "msg", to: "bench", tot: "str" }],
        wires: [["pick"]],
      },
      {
        id: "pick",
        type: "switch",
        property: "tier",
        propertyType: "msg",
        checkall: "false",
        outputs: 3,
        wires: [["A"], ["B"], ["C"]],
        rules: [{ t: "eq", v: "gold", vt: "str" }, { t: "eq", v: "silver", vt: "str" }, { t: "else" }],
      },
      ...["A", "B", "C"].map(template),
      { id: "out", type: "http response", wires: [] },
    ],
    { nodesDir },
  );
  const rateOver = async (milliseconds) => Number(await (await fetch(`${nodeRed.url}/run?ms=${milliseconds}`)).text());
  try {
    await rateOver(WARM_UP_MS);
    return await rateOver(COUNT_MS);
  } finally {
    await nodeRed.stop();
  }
}

export default async function* rows() {
  const peer = { name: "Node-RED", value: await nodeRedRate() };
  const simple = routeXml((tier) => `<simple>\${header.tier} == '${tier}'</simple>`, "body");
  const xpath = routeXml((tier) => `<xpath>/order/customer/@tier = '${tier}'</xpath>`, "header.tier");
  const named = (index) => `order-${index}`;
  yield {
    name: "Simple choice",
    unit: "exchanges/s",
    ours: await ourRate(simple, named, named),
    peer,
    target: { ratio: 13 },
  };
  yield {
    name: "XPath choice, 1 KB",
    unit: "exchanges/s",
    ours: await ourRate(xpath, order, (index) => TIERS[index]),
    peer,
    target: { ratio: 0.26 },
  };
}
