import type { ServerResponse } from "node:http";
import type { BundleContext } from "caravanserai";
import type { HttpCall } from "caravanserai/http-server";
import { collect, expose } from "./collector.ts";
import { faultsOf } from "./readiness.ts";

export type Endpoints = Readonly<Record<string, (call: HttpCall) => void | Promise<void>>>;

function reply(response: ServerResponse, status: number, contentType: string, text: string): void {
  const headers = {
    "Content-Type": contentType,
    "Content-Length": Buffer.byteLength(text),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
  };
  response.writeHead(status, headers).end(text);
}

/**
 * By path. They need no sign-in, so they give names and states but no reasons, which may tell of hosts and accounts.
 */
export function endpoints(ctx: BundleContext): Endpoints {
  return {
    "/health/live": ({ response }) => reply(response, 200, "application/json", `${JSON.stringify({ status: "UP" })}\n`),
    "/health/ready"({ response }) {
      const faults = faultsOf(ctx.container).map(({ name, state }) => ({ name, state }));
      const ready = faults.length === 0;
      reply(
        response,
        ready ? 200 : 503,
        "application/json",
        `${JSON.stringify({ status: ready ? "UP" : "DOWN", faults })}\n`,
      );
    },
    async "/metrics"({ response }) {
      const { contentType, text } = await expose(collect(ctx).values());
      reply(response, 200, contentType, text);
    },
  };
}
