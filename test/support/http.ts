import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import * as net from "node:net";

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

/**
 * A back end on loopback that keeps its `requests`. `answer` may be replaced; it gives `{ status, headers, body }`, or
 * a promise of that.
 */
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

/**
 * Keeps `count` clients calling until `stop`, which gives how often each outcome (`STATUS TEXT`, or an error) was seen.
 */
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

/** A server that writes its replies byte for byte. `answer(request, socket)` gets each request as text. */
export async function startRawServer(answer) {
  const sockets = new Set();
  const requests = [];
  const server = net.createServer((socket) => {
    let text = "";
    sockets.add(socket);
    socket.on("error", () => undefined);
    socket.on("data", (chunk) => {
      text += chunk.toString("latin1");
      const bodyStart = text.indexOf("\r\n\r\n") + 4;
      const length = Number(/^content-length: (\d+)/im.exec(text)?.[1] ?? 0);
      if (bodyStart < 4 || text.length < bodyStart + length || !socket.writable) return;
      requests.push(text);
      text = "";
      answer(requests.at(-1), socket);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  return { requests, stop, port: server.address().port, url: `http://127.0.0.1:${server.address().port}` };
}

/** A forward proxy for loopback that wants the login ann:pw. It keeps the request lines that it has `passed`. */
export async function startProxy() {
  const passed = [];
  const tunnels = new Set();
  const admits = ({ headers }) => headers["proxy-authorization"] === `Basic ${btoa("ann:pw")}`;
  const server = http.createServer((request, response) => {
    if (!admits(request)) return response.writeHead(407).end();
    const { "proxy-authorization": _login, ...headers } = request.headers;
    const passOn = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    passed.push(`${request.method} ${request.url}`);
    request.pipe(http.request(request.url, { method: request.method, headers, agent: false }, passOn));
  });
  server.on("connect", (request, socket) => {
    tunnels.add(socket.on("error", () => undefined));
    if (!admits(request)) return socket.end("HTTP/1.1 407 Who are you\r\n\r\n");
    const target = net.connect(Number(request.url.split(":")[1]), "127.0.0.1").on("error", () => socket.destroy());
    passed.push(`CONNECT ${request.url}`);
    tunnels.add(target);
    socket.write("HTTP/1.1 200 Connected\r\n\r\n");
    socket.pipe(target).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    for (const socket of tunnels) socket.destroy();
    return new Promise((resolve) => server.close(resolve).closeAllConnections());
  };
  return { passed, stop, port: server.address().port };
}
