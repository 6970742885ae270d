import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";

/** One request with exactly these headers and this target. Gives `{ status, headers, bytes, text }`. */
export function call(url, { method, headers, body, agent = false, ...tls } = {}) {
  const [, protocol, hostname, port, path] = /^(https?):\/\/([^:/]+):(\d+)(.*)$/.exec(url);
  return new Promise((resolve, reject) => {
    const options = {
      hostname,
      port,
      path: path || "/",
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers,
      agent,
      ...tls,
    };
    const request = (protocol === "https" ? https : http).request(options, (reply) => {
      reply.toArray().then((chunks) => {
        const bytes = Buffer.concat(chunks);
        resolve({ status: reply.statusCode, headers: reply.headers, bytes, text: bytes.toString() });
      }, reject);
    });
    request.on("error", reject).end(body);
  });
}

export function post(url, contentType, body, headers = {}) {
  return call(url, { body, headers: { "Content-Type": contentType, ...headers } });
}

/** A back end on loopback that keeps its `requests`. `answer` may be replaced; it gives `{ status, headers, body }`, or a promise of that. */
export async function startBackEnd({ port = 0, answer = () => ({ body: "ok" }), tls } = {}) {
  const backEnd = { requests: [], answer };
  const handle = async (request, response) => {
    const bytes = Buffer.concat(await request.toArray().catch(() => []));
    if (!request.complete) return;
    const seen = {
      method: request.method,
      url: request.url,
      headers: request.headers,
      bytes,
      text: bytes.toString(),
      socket: request.socket,
    };
    backEnd.requests.push(seen);
    const { status = 200, headers = {}, body } = await Promise.resolve(backEnd.answer(seen));
    response.writeHead(status, headers).end(body);
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  await once(server.listen(port, "127.0.0.1"), "listening");
  return Object.assign(backEnd, {
    port: server.address().port,
    url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`,
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  });
}

/** Keeps `count` clients calling until `stop`, which gives how often each outcome (`STATUS TEXT`, or an error) was seen. */
export function busyClients(count, url, options = {}) {
  const agent = new http.Agent({ keepAlive: true });
  const outcomes = {};
  let running = true;
  const clients = Array.from({ length: count }, async (_, index) => {
    while (running) {
      // Every fifth client connects anew for each request.
      const outcome = await call(url, { ...options, agent: index % 5 !== 0 && agent }).then(
        ({ status, text }) => `${status} ${text}`,
        String,
      );
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    }
  });
  const stop = async () => {
    running = false;
    await Promise.all(clients);
    agent.destroy();
    return outcomes;
  };
  return { outcomes, stop };
}

export function routesXml(...routes) {
  return `<routes xmlns="http://camel.apache.org/schema/spring">\n${routes.join("\n")}\n</routes>`;
}

export function routeXml(uri, steps, id = "") {
  return `<route${id && ` id="${id}"`}><from uri="${uri.replaceAll("&", "&amp;")}"/>${steps}</route>`;
}

export const toXml = (uri) => `<to uri="${uri.replaceAll("&", "&amp;")}"/>`;
export const bodyXml = (simple) => `<setBody><simple>${simple}</simple></setBody>`;
export const headerXml = (name, simple) => `<setHeader name="${name}"><simple>${simple}</simple></setHeader>`;
