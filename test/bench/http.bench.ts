// `GET /hello?name=Bob` answered with "Hello Bob": by a jetty route with a Simple template in `serai server`, and by a
// bare node:http server that reads the same parameter, which shows what a route adds. Each runs in its own process.
// `wrk -t1 -c50` on loopback; medians of 5 runs of 1 s, taken in turns after 2 s of warm-up each.
import { bodyXml, call, routesXml, routeXml } from "../support/http.ts";
import { freePort } from "../support/index.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { ratesOf, startBareServer } from "./wrk.ts";

const BARE = `(request, response) => {
  const name = new URLSearchParams(request.url.slice(request.url.indexOf("?"))).get("name");
  response.setHeader("Content-Type", "text/plain; charset=utf-8").end("Hello " + name);
}`;

export default async function* () {
  const url = `http://127.0.0.1:${await freePort()}`;
  const ours = await startServer(
    bareHome({ "deploy/hello.xml": routesXml(routeXml(`jetty:${url}/hello`, bodyXml("Hello ${header.name}"))) }),
  );
  const bare = await startBareServer(BARE);
  try {
    const urls = [url, bare.url].map((origin) => `${origin}/hello?name=Bob`);
    for (const each of urls)
      if ((await call(each)).text !== "Hello Bob") throw new Error(`${each} gives the wrong answer`);
    const [ourRate, bareRate] = await ratesOf(urls, { rounds: 5, warmUp: 2 });
    const row = { name: "HTTP in, template, reply", unit: "requests/s", ours: ourRate };
    yield { ...row, peer: { name: "bare node:http", value: bareRate }, target: { ratio: 0.8 } };
  } finally {
    await Promise.all([ours.stop(), bare.stop()]);
  }
}
