import { Command, command, type BundleContext } from "caravanserai";
import { HttpServer } from "./api.ts";
import { Listeners } from "./listeners.ts";

export * from "./api.ts";
export * from "./body.ts";
export { ownCalls } from "./own-calls.ts";
export * from "./reply.ts";
export * from "./tls.ts";

export function start(ctx: BundleContext): void {
  const listeners = new Listeners(ctx.log);
  ctx.onStop(() => listeners.close());
  ctx.services.register(HttpServer, listeners);
  ctx.services.register(
    Command,
    command({
      name: "http:list",
      summary: "Lists the HTTP paths that are served.",
      role: "viewer",
      run: () => listeners.list(),
    }),
  );
}
