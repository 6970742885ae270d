// Makes the request that an endpoint sends for an exchange.
import type { OutgoingHttpHeaders } from "node:http";
import type { Exchange } from "caravanserai/routes";
import { isNothing, toText } from "caravanserai/values";
import { wireBody } from "./bodies.ts";
import type { HttpRequest, Origin } from "./call.ts";
import { belongsTo, bindTo, endpointLogin, TOKEN_TO_COME } from "./credentials.ts";
import { contentTypeOf, kindOf, outgoingHeaders, Source } from "./headers.ts";
import type { ClientEndpoint } from "./options.ts";
import { addressOf, steer, steering, targetOf } from "./target.ts";

function headersFor(x: Exchange, origin: Origin, bridging: boolean, hasLogin: boolean): OutgoingHttpHeaders {
  return outgoingHeaders(x.headers, (kind, source, name) => {
    if (hasLogin && name.toLowerCase() === "authorization") return false;
    if (source === Source.caller) return bridging || kind === "plain";
    if (source === Source.callersCredential) return bridging;
    if (source === Source.private) return name.toLowerCase() !== "set-cookie" && belongsTo(x, name, origin);
    return source === undefined;
  });
}

export function requestMaker(endpoint: ClientEndpoint): (x: Exchange) => HttpRequest {
  const { bridgeEndpoint: bridging, ...options } = endpoint.options;
  const url = addressOf(endpoint);
  const fixed = targetOf(url);
  const loginFor = endpointLogin(endpoint, url);
  const sendsBody = (method: string): boolean => {
    if (method === "GET") return options.getWithBody;
    return method === "DELETE" ? options.deleteWithBody || bridging : method !== "HEAD";
  };
  return (x) => {
    const target = steer(fixed, x.headers, bridging);
    const { origin, path, query } = target;
    const chosenMethod = options.httpMethod ?? steering(x.headers, "CamelHttpMethod", bridging);
    const method = chosenMethod.toUpperCase() || (isNothing(x.body) ? "GET" : "POST");
    const login = target.authorization ?? loginFor(origin);
    const headers = options.skipRequestHeaders ? {} : headersFor(x, origin, bridging, login !== undefined);
    let carriesCredentials = bridging;
    for (const name in headers) {
      if (kindOf(name) !== "credential") continue;
      carriesCredentials = true;
      if (x.headers.sourceOf(name) === undefined) bindTo(x, name, origin);
    }
    if (login !== undefined) headers.Authorization = login;
    if (options.connectionClose) headers.Connection = "close";
    if (options.preserveHostHeader && x.headers.has("Host")) headers.Host = toText(x.headers.get("Host"));
    const body = sendsBody(method) ? wireBody(x.body, contentTypeOf(x.headers), headers) : undefined;
    // Node frames a body of unknown length by itself only for some methods.
    if (body !== undefined && headers["Content-Length"] === undefined) headers["Transfer-Encoding"] = "chunked";
    return {
      origin,
      method,
      path: query === "" ? path : `${path}?${query}`,
      headers,
      body,
      streamsReply: options.streamResponse,
      computed: endpoint.dynamic || origin !== fixed.origin,
      takesToken: login === TOKEN_TO_COME,
      ownCredentials: login === undefined ? carriesCredentials : target.authorization !== undefined,
    };
  };
}
