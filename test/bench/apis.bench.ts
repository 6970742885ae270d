// TCP lines and sagas beside Camel, and what a signature, a token, a breaker and paging cost beside the same work without.
// Ours is `serai server` with default settings. Each rate is the median of 3 s, after a warm-up.
// PART=tcp or PART=apis runs one half.
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { camelJars } from "../interop/camel/peer.ts";
import { freePort } from "../support/index.ts";
import { median } from "../support/median.ts";
import { route, routesXml, to } from "../support/route-xml.ts";
import { bareHome, startServer } from "../support/serai.ts";
import { ratesOf, startBareServer } from "./wrk.ts";

const LINE = `${"order-17 ".repeat(11)}\n`;
const REPLY_BYTES = "ok ".length + LINE.length;
const BODY = `<order>${"x".repeat(1000)}</order>`;
const ITEMS = 200_000;
const OK = "<setBody><simple>ok ${body}</simple></setBody>";
const PARTNER = `(request, response) => {
  const [path, offset] = request.url.split("?offset=");
  const count = Math.max(0, Math.min(100, ${ITEMS} - offset));
  const page = () => Array.from({ length: count }, (_, index) => ({ id: Number(offset) + index, customer: "C-7", total: 49.9 }));
  request.resume();
  response.end(JSON.stringify(path === "/items" ? page() : { access_token: "t", expires_in: 3600 }));
}`;

/** Replies a second over 50 connections, each with `depth` lines under way. */
async function lineRate(port, depth, ms) {
  const began = performance.now();
  let replies = 0;
  const converse = async () => {
    const socket = connect({ port, host: "127.0.0.1", noDelay: true });
    let awaited = 0;
    const ask = () => {
      awaited = depth * REPLY_BYTES;
      socket.write(LINE.repeat(depth));
    };
    socket.on("data", ({ length }) => {
      awaited -= length;
      if (awaited > 0) return;
      replies += depth;
      if (performance.now() - began < ms) ask();
      else socket.end();
    });
    ask();
    await once(socket, "close");
    if (awaited !== 0) throw new Error(`Port ${port} has answered wrongly.`);
  };
  await Promise.all(Array.from({ length: 50 }, converse));
  return (replies * 1000) / (performance.now() - began);
}

async function steadyRate(port, depth, warmUpMs) {
  await lineRate(port, depth, warmUpMs);
  const rates = [];
  for (let round = 0; round < 3; round++) rates.push(await lineRate(port, depth, 1000));
  return median(rates);
}

async function* besideCamel() {
  const ports = [await freePort(), await freePort(), await freePort(), await freePort()];
  const source = join(import.meta.dirname, "java/TcpRoutes.java");
  const camel = spawn("java", ["-cp", (await camelJars()).join(delimiter), source, ...ports.slice(2).map(String)]);
  const lines = (port) => `netty:tcp://127.0.0.1:${port}?textline=true`;
  const saga = '<saga compensation="log:undone"><option key="order"><simple>${body}</simple></option></saga>';
  const server = await startServer(
    bareHome({ "deploy/a.xml": routesXml(route(lines(ports[0]), OK), route(lines(ports[1]), saga + OK)) }),
  );
  try {
    await once(camel.stdout, "data");
    for (const [name, index, depth, warmUpMs] of [
      ["TCP lines, one at a time", 0, 1, 8000],
      ["TCP lines, 20 at a time", 0, 20, 3000],
      ["A saga of one step; Camel's is in memory", 1, 1, 5000],
    ]) {
      const peer = { name: "Camel", value: await steadyRate(ports[index + 2], depth, warmUpMs) };
      yield { name, unit: "a second", ours: await steadyRate(ports[index], depth, 1500), peer, target: { ratio: 2 } };
    }
  } finally {
    camel.kill();
    await server.stop();
  }
}

async function itemRate(read) {
  const began = performance.now();
  await read();
  return (ITEMS * 1000) / (performance.now() - began);
}

async function* besideNothing() {
  const partner = await startBareServer(PARTNER);
  const front = `http://127.0.0.1:${await freePort()}`;
  const login = `oauth2TokenEndpoint=${partner.url}/token&oauth2ClientId=a&oauth2ClientSecret=b&rateLimit=wide`;
  const items = `paged:${partner.url}/items?paging=offset`;
  const last = (steps) => `<filter><simple>\${body[id]} == ${ITEMS - 1}</simple>${steps}</filter>`;
  const routes = routesXml(
    route(`jetty:${front}/open`, OK),
    route(`jetty:${front}/signed?webhook=github&webhookSecret=bench-secret`, OK),
    route(`jetty:${front}/plain`, to(`${partner.url}/call?authBearerToken=t`)),
    route(`jetty:${front}/guarded`, `<circuitBreaker>${to(`${partner.url}/call?${login}`)}</circuitBreaker>`),
    route(
      `jetty:${front}/stream`,
      `${to(items)}<split streaming="true"><simple>\${body}</simple>${last(to("log:streamed"))}</split>`,
    ),
    route(items, last(to("log:polled")), 'id="poll" autoStartup="false"'),
    route(`jetty:${front}/poll`, to("controlbus:route?routeId=poll&action=start")),
  );
  const server = await startServer(bareHome({ "deploy/a.xml": routes, "etc/ratelimit-wide.cfg": "count = 1000000" }));
  try {
    const signature = `sha256=${createHmac("sha256", "bench-secret").update(BODY).digest("hex")}`;
    const load = { body: BODY, headers: { "X-Hub-Signature-256": signature } };
    const [open, signed, plain, guarded] = await ratesOf(
      ["open", "signed", "plain", "guarded"].map((path) => `${front}/${path}`),
      load,
    );
    yield { name: "A signed webhook of 1 KB", unit: "a second", ours: signed, peer: { name: "unsigned", value: open } };
    yield {
      name: "A call with OAuth2, a rate limit and a breaker",
      unit: "a second",
      ours: guarded,
      peer: { name: "with none", value: plain },
    };
    const bare = await itemRate(async () => {
      for (let offset = 0; offset <= ITEMS; offset += 100)
        await (await fetch(`${partner.url}/items?offset=${offset}`)).json();
    });
    const peer = { name: "a bare fetch loop", value: bare };
    yield {
      name: "Paging as a stream",
      unit: "items a second",
      ours: await itemRate(() => fetch(`${front}/stream`)),
      peer,
    };
    const polled = await itemRate(async () => {
      await fetch(`${front}/poll`);
      while (!server.stdout.includes("polled")) await once(server.child.stdout, "data");
    });
    yield { name: "Paging as a source", unit: "items a second", ours: polled, peer };
  } finally {
    await Promise.all([server.stop(), partner.stop()]);
  }
}

export default async function* () {
  if (process.env.PART !== "apis") yield* besideCamel();
  if (process.env.PART !== "tcp") yield* besideNothing();
}
