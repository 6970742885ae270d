// `GET /hello?name=Bob` answered by a jetty route in `serai server`, with the feature opentelemetry and without it, each in its own process.
// One route answers by a Simple template and one by an async TypeScript function. Spans go as protobuf to a receiver on loopback.
// `wrk -t1 -c50`; medians of 7 runs of 1 s, taken in turns after 2 s of warm-up each.
import { call } from "../support/http.ts";
import { freePort } from "../support/index.ts";
import { startReceiver } from "../support/otlp.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { ratesOf } from "./wrk.ts";

const BODIES = {
  template: 'simple("Hello ${header.name}")',
  function: 'async (x) => `Hello ${x.headers.get("name")}`',
};
const ONE_IN_100 = { OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0.01" };

async function startHello(body, features, env) {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const home = bareHome({
    "etc/features.cfg": `featuresBoot = ${features}\n`,
    "deploy/hello.ts": `import { from, simple } from "caravanserai/routes";
      export const routes = [from("jetty:${origin}/hello").setBody(${body})];`,
  });
  const server = await startServer(home, [], { env, readyWithinMs: 150_000 });
  const url = `${origin}/hello?name=Bob`;
  if ((await call(url)).text !== "Hello Bob") throw new Error(`${url} gives the wrong answer`);
  return { url, stop: () => server.stop() };
}

export default async function* () {
  const receiver = await startReceiver();
  try {
    for (const [name, body] of Object.entries(BODIES)) {
      const servers = [
        await startHello(body, "", receiver.env),
        await startHello(body, "opentelemetry", { ...receiver.env, ...ONE_IN_100 }),
      ];
      const urls = servers.map(({ url }) => url);
      const [off, sampled] = await ratesOf(urls, { rounds: 7, warmUp: 2 });
      await Promise.all(servers.map((server) => server.stop()));
      if (receiver.requests.splice(0).length === 0) throw new Error("No span was exported.");
      yield {
        name: `HTTP route with a ${name}, tracing 1 in 100`,
        unit: "requests/s",
        ours: sampled,
        peer: { name: "no tracing", value: off },
        target: { ratio: 0.95 },
      };
    }
  } finally {
    await receiver.stop();
  }
}
