import { command, flag, text, type Command, type Container, type WorkerInfo } from "../../core/api/index.ts";
import { table } from "../session/views.ts";

function renderWorkers(workers: readonly WorkerInfo[], unmatched: readonly string[]): string {
  const rows = workers.map((worker) => ({
    ...worker,
    residentMb: worker.residentBytes && Math.round(worker.residentBytes / 2 ** 20),
    bundles: worker.bundles.join(", "),
  }));
  const listing = table(rows, ["name", "state", "pid", "residentMb", "restarts", "bundles"]);
  return [
    workers.length > 0 ? listing : "No worker runs: every bundle is in the main process.",
    ...workers.flatMap(({ lastFailure }) => lastFailure ?? []),
    ...unmatched.map((pattern) => `No bundle matches "${pattern}" in etc/workers.cfg.`),
  ].join("\n");
}

export function workerCommands({ workers }: Container): Command[] {
  return [
    command({
      name: "worker:list",
      summary: "Lists the worker processes, with their bundles and why each was last replaced.",
      role: "viewer",
      run: () => workers.list(),
      render: (listed) => renderWorkers(listed, workers.unmatched()),
    }),
    command({
      name: "worker:restart",
      summary: "Drains a group's bundles and starts them in new workers; without a name, those of every group.",
      role: "operator",
      arguments: {
        name: text({
          doc: "A group, or one of its workers.",
          complete: () => workers.list().flatMap(({ name, group }) => [group, name]),
        }),
      },
      options: {
        force: flag({
          doc: "Kills just the named workers without a drain. Their messages are delivered again.",
          short: "f",
        }),
      },
      run: ({ name, force }) => workers.restart(name, { force }),
    }),
  ];
}
