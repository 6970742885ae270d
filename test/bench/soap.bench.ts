// SOAP echoes, posted by `wrk -t1` on loopback, over 50 connections or 8 for large ones; medians of 3 runs of 1 s, taken
// in turns after 2 s of warm-up. The same routes run in `serai server` and on Camel with CXF and Jetty, whose JVM has its
// default collector and compilers, and is first warmed for 35 s on each route.
import { startCxf } from "../interop/cxf/peer.ts";
import { CONTRACT_FILES, envelope, SHOP, SHOP_CLASSES } from "../support/cxf.ts";
import { routesXml, routeXml } from "../support/http.ts";
import { freePort } from "../support/index.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { ratesOf, wrk } from "./wrk.ts";

const PEER_WARM_UP_SECONDS = 35;
const PAYLOAD = `wsdlURL=classpath:wsdl/orders.wsdl&serviceName={${SHOP}}OrderService&portName={${SHOP}}Port11&dataFormat=PAYLOAD`;
const LINE = '<line sku="A-100"><count>2</count><price>12.50</price></line>';
const PART = '<part id="100"><name>Green tea</name><price>12.50</price></part>';

const order = (lines) =>
  envelope(`<order xmlns="${SHOP}" ID="7"><customer-name>Ann</customer-name>${LINE.repeat(lines)}</order>`);
const reserve = (parts) =>
  envelope(
    `<t:reserve xmlns:t="http://shop/"><item id="7"><name>Box</name>${PART.repeat(parts)}</item><count>2</count></t:reserve>`,
  );
const routesOn = (origin) =>
  routesXml(
    routeXml(`cxf:${origin}/payload?${PAYLOAD}`, '<removeHeader name="none"/>'),
    routeXml(`cxf:${origin}/pojo?serviceClass=shop.Stock`, "<setBody><simple>${body[0]}</simple></setBody>"),
  );

const WORKLOADS = [
  { name: "PAYLOAD echo, 1 KB", path: "payload", body: order(13), target: { ratio: 2 } },
  { name: "PAYLOAD echo, 60 KB", path: "payload", body: order(1000) },
  { name: "POJO echo, 1 KB", path: "pojo", body: reserve(13), target: { ratio: 2 } },
  { name: "POJO echo, 60 KB", path: "pojo", body: reserve(1000) },
];

export default async function* () {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const files = Object.entries({ ...CONTRACT_FILES, ...SHOP_CLASSES, "routes/soap.xml": routesOn(origin) });
  const ours = await startServer(
    bareHome(Object.fromEntries(files.map(([path, text]) => [`deploy/shop/${path}`, text]))),
  );
  const cxf = await startCxf(routesOn, ["-Xms1g", "-Xmx1g"]);
  try {
    for (const { name, path, body, target } of WORKLOADS) {
      const urls = [origin, cxf.origin].map((server) => `${server}/${path}`);
      if (target) await wrk(urls[1], { body, seconds: PEER_WARM_UP_SECONDS });
      const [here, there] = await ratesOf(urls, { body, warmUp: 2, connections: target ? 50 : 8 });
      yield { name, unit: "calls/s", ours: here, peer: { name: "Camel with CXF", value: there }, target };
    }
  } finally {
    await Promise.all([ours.stop(), cxf.stop()]);
  }
}
