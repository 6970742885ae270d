import type { HttpCall } from "caravanserai/http-server";

const ALLOW_ORIGIN = "access-control-allow-origin";

/** Adds the CORS headers, and answers a preflight itself, in which case it returns true. */
export type Cors = (call: HttpCall) => boolean;

/** `overrides` are REST's `corsHeaders`. With no `origins`, every origin may call. */
export function corsOf(origins: readonly string[], overrides: Readonly<Record<string, string>>): Cors {
  const written = Object.entries(overrides).map(([name, value]) => [name.toLowerCase(), value] as const);
  const allowed =
    origins.length > 0 ? origins : (written.find(([name]) => name === ALLOW_ORIGIN)?.[1] ?? "*").split(/\s*,\s*/);
  const others = written.filter(([name]) => name !== ALLOW_ORIGIN);
  return ({ request, response }) => {
    const {
      origin = "",
      "access-control-request-method": method,
      "access-control-request-headers": wanted,
    } = request.headers;
    const preflight = request.method === "OPTIONS" && method !== undefined;
    if (allowed.includes("*")) response.setHeader(ALLOW_ORIGIN, "*");
    else {
      response.setHeader("vary", "Origin");
      if (allowed.includes(origin)) response.setHeader(ALLOW_ORIGIN, origin);
    }
    if (preflight) {
      response.setHeader("access-control-allow-methods", "GET, HEAD, POST, PUT, DELETE, OPTIONS, PATCH");
      response.setHeader("access-control-allow-headers", wanted ?? "Content-Type");
      response.setHeader("access-control-max-age", "3600");
    }
    for (const [name, value] of others) response.setHeader(name, value);
    if (preflight) response.writeHead(204).end();
    return preflight;
  };
}
