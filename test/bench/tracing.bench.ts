// `GET /NAME?name=Bob` answered by a jetty route in `serai server`, with the feature opentelemetry and without it, each
// in its own process. Spans go as protobuf to a receiver on loopback. `wrk -t1 -c50`; medians of 7 runs of 1 s, taken
// in turns after 10 s of warm-up each.
import { call } from "../support/http.ts";
import { freePort, until } from "../support/index.ts";
import { startReceiver } from "../support/otlp.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { ratesOf } from "./wrk.ts";

const ONE_IN_100 = { OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0.01" };
/** In this order: once the function has run, the process follows async calls. */
const ROUTES = ["template", "function"];

const hello = (origin) => `import { from, simple } from "caravanserai/routes";
export const routes = [
  from("jetty:${origin}/template").setBody(simple("Hello \${header.name}")),
  from("jetty:${origin}/function").setBody(async (x) => "Hello " + x.headers.get("name")),
];`;

async function startHello(features, env) {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const home = bareHome({ "etc/features.cfg": `featuresBoot = ${features}\n`, "deploy/hello.ts": hello(origin) });
  return Object.assign(await startServer(home, [], { env, readyWithinMs: 150_000 }), { origin });
}

export default async function* () {
  const receiver = await startReceiver();
  const servers = [
    await startHello("", receiver.env),
    await startHello("opentelemetry", { ...receiver.env, ...ONE_IN_100 }),
  ];
  try {
    for (const name of ROUTES) {
      const urls = servers.map(({ origin }) => `${origin}/${name}?name=Bob`);
      for (const url of urls) if ((await call(url)).text !== "Hello Bob") throw new Error(`${url} answers wrongly`);
      const [off, sampled] = await ratesOf(urls, { rounds: 7, warmUp: 10 });
      await until(() => receiver.requests.some(({ body }) => body.includes(`GET /${name}`)), "exported spans");
      yield {
        name: `HTTP route with a ${name}, tracing 1 in 100`,
        unit: "requests/s",
        ours: sampled,
        peer: { name: "no tracing", value: off },
        target: { ratio: 0.95 },
      };
    }
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
    await receiver.stop();
  }
}
