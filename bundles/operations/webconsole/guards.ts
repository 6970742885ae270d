import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { HttpRefusal } from "caravanserai/http-server";
import type { Settings } from "./config.ts";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

export const SAFETY_HEADERS = new Map([
  ["Content-Security-Policy", POLICY.join("; ")],
  ["Cross-Origin-Opener-Policy", "same-origin"],
  ["Cross-Origin-Resource-Policy", "same-origin"],
  ["Referrer-Policy", "same-origin"],
  ["X-Content-Type-Options", "nosniff"],
]);

/** Another site can point a name of its own at this machine, but it cannot make an IP address its own. */
function checkHost({ headers }: IncomingMessage, { host, allowedHosts, url }: Settings): void {
  const name =
    /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/
      .exec(headers.host?.toLowerCase() ?? "")
      ?.slice(1)
      .join("") ?? "";
  if (
    isIP(name) ||
    ["localhost", host, url?.hostname, ...allowedHosts].some((allowed) => allowed?.toLowerCase() === name)
  )
    return;
  throw new HttpRefusal(
    403,
    'The console does not answer to this host name. Add it to "allowedHosts" in etc/webconsole.cfg.',
  );
}

function checkOrigin({ headers, method }: IncomingMessage, { tls, url }: Settings): void {
  const own = [`https://${headers.host}`, !tls && `http://${headers.host}`, url?.origin];
  const followsLink = method === "GET" && headers["sec-fetch-mode"] === "navigate";
  const fromElsewhere = !followsLink && ["cross-site", "same-site"].includes(headers["sec-fetch-site"] ?? "");
  if (fromElsewhere || (headers.origin !== undefined && !own.includes(headers.origin))) {
    throw new HttpRefusal(
      403,
      'The console answers only its own pages. Behind a proxy, set "publicUrl" in etc/webconsole.cfg.',
    );
  }
}

export function checkProvenance(request: IncomingMessage, settings: Settings): void {
  checkHost(request, settings);
  checkOrigin(request, settings);
}
