// A worker has no broker. Its routes reach the main process's through jms-client, and its dead letters through this.
import type { BundleContext } from "caravanserai";
import { DeadLetterQueue } from "caravanserai/delivery";
import { Crossing } from "caravanserai/internal";

const TOPIC = "dead letters";

export function offerDeadLetterQueue(ctx: BundleContext, queue: DeadLetterQueue): void {
  const stop = ctx.services.get(Crossing)?.serve(TOPIC, () => queue);
  if (stop) ctx.scope.own("dead letters of workers", stop);
}

export function reachDeadLetterQueue(ctx: BundleContext): void {
  const crossing = ctx.services.get(Crossing)!;
  ctx.services.register(DeadLetterQueue, {
    async add(letter) {
      const connection = crossing.connect<DeadLetterQueue>(TOPIC, {});
      await connection.call("add", letter).finally(() => connection.close());
    },
  });
}
