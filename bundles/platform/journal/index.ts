import { join } from "node:path";
import { BackupSource, type BundleContext } from "caravanserai";
import { Crossing, explain, thisWorker } from "caravanserai/internal";
import { Journal } from "./api.ts";
import { Disk } from "./disk.ts";
import { FileJournal } from "./store.ts";
import { hostJournal, LaneTable } from "./workers/host.ts";
import { Lanes } from "./workers/lanes.ts";
import { TOPIC, type JournalNews } from "./workers/protocol.ts";

export * from "./api.ts";
export { Lanes, TurnBatch, type Lane, type OpenLane } from "./workers/lanes.ts";

function serveWorkers(ctx: BundleContext, journal: Journal): void {
  const lanes = new LaneTable();
  const crossing = ctx.services.get(Crossing);
  const stop = crossing?.serve<JournalNews>(TOPIC, (connection) => hostJournal(connection, journal, lanes, ctx.log));
  if (stop) ctx.scope.own("journal for workers", stop);
  ctx.services.register(Lanes, lanes);
}

export async function start(ctx: BundleContext): Promise<void> {
  if (thisWorker) return (await import("./workers/guest.ts")).startInWorker(ctx);
  const showDamage = (): void => {
    const files = journal.damagedFiles();
    ctx.setCondition(
      "damage",
      files.length === 0 ? undefined : `Damaged data was set aside in ${files.slice(0, 5).join(", ")}`,
      "note",
    );
  };
  const folder = join(ctx.home.data, "journal");
  const journal = new FileJournal(new Disk(folder), {
    damaged(_store, problem) {
      ctx.log[problem.severity === "error" ? "error" : "warn"]("%s", explain(problem));
      showDamage();
    },
    stalled(store, problem) {
      if (problem) ctx.log.error("%s", explain(problem));
      else ctx.log.info("The store %s is being written again.", store);
      ctx.setCondition(`store ${store}`, problem?.message);
    },
    fault: (store, error) => ctx.log.error(error, "Unexpected failure in the store %s", store),
  });
  ctx.scope.own("journal", () => journal.close());
  await journal.migrate();
  showDamage();
  serveWorkers(ctx, journal);
  ctx.services.register(Journal, journal);
  ctx.services.register(BackupSource, { folder, copy: (into) => journal.snapshot(into) });
}
