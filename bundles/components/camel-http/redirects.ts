// Where a redirect leads, by RFC 9110, 15.4.
import { originOf, type HttpReply, type HttpRequest } from "./call.ts";

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** No name tells for sure that a header is no credential, so only these go to another origin. */
const FOR_ANY_ORIGIN =
  /^(accept(-.*)?|content-.*|transfer-encoding|connection|cache-control|if-.*|range|user-agent|soapaction|idempotency-key|trace(parent|state))$/i;
const DESCRIBES_CONTENT = /^(content-.*|transfer-encoding)$/i;

/**
 * Only 303, and 302 after a POST, mean "done; fetch the result". The RFC lets a POST become a GET after 301 too, but
 * that says that the resource has moved, and the body would be lost.
 */
function becomesGet(method: string, status: number): boolean {
  return (status === 303 && method !== "HEAD") || (status === 302 && method === "POST");
}

/** The request that follows. Nothing if the reply is no redirect, or would lead from https to http. */
export function redirected(
  request: HttpRequest,
  { status, headers: { location } }: HttpReply,
): HttpRequest | undefined {
  const base = request.origin.name + request.path;
  if (!REDIRECTS.has(status) || !location) return undefined;
  // Servers put UTF-8 into the header as it is, and Node reads headers as Latin-1.
  const address = location.replaceAll(/[\u0080-\u00ff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
  if (!URL.canParse(address, base)) return undefined;
  const url = new URL(address, base);
  if (url.protocol !== "https:" && (request.origin.secure || url.protocol !== "http:")) return undefined;
  const fetchesResult = becomesGet(request.method, status);
  const sameOrigin = url.origin === request.origin.name;
  const stays = (name: string): boolean =>
    (sameOrigin || FOR_ANY_ORIGIN.test(name)) && !(fetchesResult && DESCRIBES_CONTENT.test(name));
  return {
    ...request,
    origin: originOf(url),
    path: url.pathname + url.search,
    headers: Object.fromEntries(Object.entries(request.headers).filter(([name]) => stays(name))),
    method: fetchesResult ? "GET" : request.method,
    body: fetchesResult ? undefined : request.body,
    // The endpoint's login was not shown there, so it was not refused there either.
    ownCredentials: request.ownCredentials === true || !sameOrigin,
    takesToken: request.takesToken === true && sameOrigin,
  };
}
