import { Command, command, MetricSource, metricsOf, type BundleContext } from "caravanserai";
import { Crossing, thisWorker } from "caravanserai/internal";
import { BorrowedPorts } from "./borrowed.ts";
import { Dealer } from "./dealer.ts";
import { HttpServer } from "./api.ts";
import { Listeners } from "./listeners.ts";

export * from "./api.ts";
export { MAX_BODY } from "./body.ts";
export * from "./encodings.ts";
export { STALLED_READER_MS } from "./intake.ts";
export { bindAddress } from "./listener.ts";
export { shareMethod } from "./mount.ts";
export { ownCalls } from "./own-calls.ts";
export { PathPattern } from "./paths.ts";
export * from "./refusal.ts";
export { replyText } from "./reply.ts";
export * from "./tls.ts";
export { TurnQueue } from "./turn.ts";

export function start(ctx: BundleContext): void {
  const listeners = new Listeners(ctx.log);
  const crossing = ctx.services.get(Crossing)!;
  if (thisWorker) listeners.borrowing = new BorrowedPorts(ctx, listeners, crossing);
  else listeners.dealing = new Dealer(ctx, listeners, crossing);
  ctx.onStop(() => listeners.close());
  ctx.services.register(HttpServer, listeners);
  ctx.services.register(MetricSource, {
    collect: () =>
      metricsOf(listeners.list(), ({ url, methods, label }) => ({ url, methods, label }), {
        serai_http_refused_total: ["Calls that got 503 for overload or for want of memory.", ({ refused }) => refused],
      }),
  });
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
