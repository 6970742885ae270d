// A worker's half. It opens no file: its stores are those of the main process.
import type { BundleContext, Problem } from "caravanserai";
import { Crossing, reviveError } from "caravanserai/internal";
import { Journal } from "../api.ts";
import { Batch } from "./batch.ts";
import { TurnBatch } from "./lanes.ts";
import { TOPIC, type JournalNews, type JournalReads, type JournalWrites } from "./protocol.ts";
import { RemoteStore } from "./remote-store.ts";

export function startInWorker(ctx: BundleContext): void {
  const stores = new Map<string | undefined, RemoteStore>();
  const connection = ctx.services.get(Crossing)!.connect<JournalReads>(TOPIC, {
    flushed(id, error) {
      const store = [...stores.values()].find((candidate) => candidate.id === id)!;
      store.finishFlush(error && (reviveError(error) as Problem));
    },
    // Its memory says that work is done which is not. A drain would only act on that.
    fenced: () => process.kill(process.pid, "SIGKILL"),
  } satisfies JournalNews);
  const batch = new Batch(connection);
  const uplink = { connection, batch, lane: batch.lane<JournalWrites>(connection.callSync("lane")) };
  connection.onClose(() => {
    for (const store of stores.values()) store.failFlushes();
  });
  ctx.scope.own("journal", () => {
    batch.send();
    connection.close();
  });

  function obtain(name: string | undefined): RemoteStore {
    if (!stores.has(name)) stores.set(name, new RemoteStore(uplink, name));
    return stores.get(name)!;
  }

  ctx.services.register(TurnBatch, batch);
  ctx.services.register(Journal, { open: obtain, shared: () => obtain(undefined) });
}
