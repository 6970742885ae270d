// Connections: their pools, TLS, and the way through a forward proxy.
import * as http from "node:http";
import { isIP, type Socket } from "node:net";
import { clock, memoize } from "caravanserai/internal";
import type { TlsMaterial } from "caravanserai/http-server";
import { getProxyForUrl } from "proxy-from-env";
import { authorizationIn, originOf, type HttpRequest, type Origin } from "./call.ts";

/** The time-out is below the 5 s after which common servers close an idle connection. */
const POOL = { keepAlive: true, timeout: 4000 };
/** Real servers end lines with a bare LF, fold headers and send large ones. curl takes all that, and so do we. */
const LENIENT_PARSER = { insecureHTTPParser: true, maxHeaderSize: 300 * 1024 };

export interface Proxy {
  readonly origin: Origin;
  readonly authorization: string | undefined;
}

export interface TransportSettings {
  readonly connectTimeout: number;
  readonly tls?: TlsMaterial | undefined;
  /**
   * `environment` goes by `http_proxy`, `https_proxy` and `no_proxy`, as is the default if `NODE_USE_ENV_PROXY` is 1.
   */
  readonly proxy?: Proxy | "environment" | undefined;
}

/** Carries the status with which a proxy has refused a tunnel. */
export type TunnelRefusal = Error & { readonly proxyStatus?: number };

/** Loaded on first use, since TLS adds to the memory of a container that needs none. */
const https = (): typeof import("node:https") => process.getBuiltinModule("node:https");
const tls = (): typeof import("node:tls") => process.getBuiltinModule("node:tls");

const proxyInEnvironment = memoize((origin): Proxy | false => {
  const address = getProxyForUrl(origin);
  if (address === "") return false;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error(`The proxy that the environment names for ${origin} is not an http:// or https:// address.`);
  return { origin: originOf(url), authorization: authorizationIn(url) };
});

function loginAt({ authorization }: Proxy): http.OutgoingHttpHeaders {
  return authorization === undefined ? {} : { "Proxy-Authorization": authorization };
}

function authorityOf(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Plain connections are shared by all clients. */
const plainPool = new http.Agent(POOL);

export function closeSharedConnections(): void {
  plainPool.destroy();
}

/** Opens the requests of one client. */
export class Transport {
  readonly #settings: TransportSettings;
  readonly #proxy: TransportSettings["proxy"];
  /** By the name of their proxy, and by whether they keep connections. */
  readonly #agents = new Map<string, http.Agent>();

  constructor(settings: TransportSettings) {
    this.#settings = settings;
    this.#proxy = settings.proxy ?? (process.env.NODE_USE_ENV_PROXY === "1" ? "environment" : undefined);
  }

  /** A request that asks to close gets a connection of its own, whether or not the server says that it will close. */
  open({ origin, method, path, headers }: HttpRequest): http.ClientRequest {
    const proxy = (this.#proxy === "environment" ? proxyInEnvironment(origin.name) : this.#proxy) || undefined;
    const pooled = headers.Connection !== "close";
    if (origin.secure || !proxy) return this.#request(origin, { method, path, headers }, pooled, proxy);
    const forProxy = { Host: new URL(origin.name).host, ...headers, ...loginAt(proxy) };
    const target = path === "*" ? origin.name : origin.name + path;
    return this.#request(proxy.origin, { method, path: target, headers: forProxy }, pooled);
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }

  #request(to: Origin, message: http.RequestOptions, pooled: boolean, through?: Proxy): http.ClientRequest {
    const options = {
      agent: to.secure ? this.#secureAgent(pooled, through) : pooled && plainPool,
      hostname: to.hostname,
      port: to.port,
      method: message.method,
      path: message.path,
      headers: message.headers,
      insecureHTTPParser: LENIENT_PARSER.insecureHTTPParser,
      maxHeaderSize: LENIENT_PARSER.maxHeaderSize,
    };
    return to.secure ? https().request(options) : http.request(options);
  }

  #secureAgent(pooled: boolean, proxy: Proxy | undefined): http.Agent {
    const key = `${pooled} ${proxy?.origin.name}`;
    const known = this.#agents.get(key);
    if (known) return known;
    const agent = new (https().Agent)({ ...(pooled && POOL), ...this.#settings.tls });
    if (proxy) {
      const createConnection = (target: TunnelTarget, done: (error: unknown, socket?: Socket) => void): void => {
        this.#tunnel(proxy, target).then((socket) => done(null, socket), done);
      };
      Object.assign(agent, { createConnection });
    }
    this.#agents.set(key, agent);
    return agent;
  }

  /** Asks the proxy for a connection to the target (RFC 9110, 9.3.6), and starts TLS inside it. */
  #tunnel(proxy: Proxy, { host, port, servername }: TunnelTarget): Promise<Socket> {
    const { connectTimeout } = this.#settings;
    const authority = authorityOf(host, port);
    const headers = { Host: authority, ...loginAt(proxy) };
    const asking = this.#request(proxy.origin, { method: "CONNECT", path: authority, headers }, false);
    return new Promise((resolve, reject) => {
      let underWay: { destroy(): unknown } = asking;
      const fail = (error: TunnelRefusal): void => {
        timer?.cancel();
        underWay.destroy();
        reject(error);
      };
      const giveUp = (): void => fail(new Error(`no tunnel within ${connectTimeout} ms`));
      const timer = connectTimeout > 0 ? clock.after(connectTimeout, giveUp) : undefined;
      asking.on("error", fail).on("connect", ({ statusCode = 0 }, socket) => {
        underWay = socket;
        if (statusCode >= 300) {
          const refusal = new Error(`the proxy ${proxy.origin.name} has answered ${statusCode}`);
          return fail(Object.assign(refusal, { proxyStatus: statusCode }));
        }
        const name = servername || (isIP(host) ? undefined : host);
        const secured = tls().connect({ ...this.#settings.tls, socket, host, servername: name });
        secured.once("error", fail).once("secureConnect", () => {
          timer?.cancel();
          resolve(secured);
        });
      });
      asking.end();
    });
  }
}

interface TunnelTarget {
  readonly host: string;
  readonly port: number;
  readonly servername?: string;
}
