// A 1 KB XML order is posted by `wrk -t1` on loopback; medians of 3 runs of 1 s, taken in turns after 2 s of warm-up
// each. Pass-through, 50 connections: a Synapse proxy in `serai server`, and a hand-written node:http proxy that pipes
// both ways over kept-alive connections. Both call one bare node:http back end. Each has its own process. Durable
// accept, 100 connections: a proxy that answers 202 once the order is flushed to its queue, and bare node:http, which
// reads the body and answers 202.
import { freePort } from "../support/index.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { address, definitions, inSequence, ONE_WAY, proxy } from "../support/synapse.ts";
import { ratesOf, startBareServer } from "./wrk.ts";

const body = `<order id="7">${'<line sku="A-100" count="2">Green tea, 250 g</line>'.repeat(20)}</order>`;
const BACK_END = `(request, response) => request.resume().on("end", () => response.setHeader("Content-Type", "application/xml").end("<accepted/>"))`;
const ACCEPT = `(request, response) => request.resume().on("end", () => response.writeHead(202, { "Content-Length": 0 }).end())`;
const pipingTo = (port) => `((agent) => (request, response) => {
  const { method, url: path, headers } = request;
  request.pipe(http.request({ agent, host: "127.0.0.1", port: ${port}, method, path, headers }, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))));
})(new http.Agent({ keepAlive: true }))`;

export default async function* () {
  const port = await freePort();
  const backEnd = await startBareServer(BACK_END);
  const xml = definitions(
    proxy("Through", address(backEnd.url)),
    proxy("Accept", inSequence(ONE_WAY) + address("jms:/orders")),
  );
  const ours = await startServer(
    bareHome({
      "etc/features.cfg": "featuresBoot = synapse",
      "etc/synapse.cfg": `port = ${port}`,
      "deploy/synapse.xml": xml,
    }),
  );
  const bareProxy = await startBareServer(pipingTo(backEnd.port));
  const bareAccept = await startBareServer(ACCEPT);
  const services = `http://127.0.0.1:${port}/services`;
  try {
    const [through, piped] = await ratesOf([`${services}/Through`, bareProxy.url], { body, warmUp: 2 });
    yield {
      name: "Pass-through proxy",
      unit: "requests/s",
      ours: through,
      peer: { name: "node:http proxy", value: piped },
      target: { ratio: 0.8 },
    };
    const [durable, bare] = await ratesOf([`${services}/Accept`, bareAccept.url], {
      body,
      warmUp: 2,
      connections: 100,
    });
    yield {
      name: "Durable accept",
      unit: "requests/s",
      ours: durable,
      peer: { name: "bare node:http 202", value: bare },
      target: { ratio: 0.5 },
    };
  } finally {
    await Promise.all([ours.stop(), backEnd.stop(), bareProxy.stop(), bareAccept.stop()]);
  }
}
