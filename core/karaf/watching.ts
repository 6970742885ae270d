import type { Runtime } from "../lifecycle/runtime.ts";
import { karafWarnings } from "./merging.ts";
import { isKarafPid, karafPidsFor } from "./settings.ts";

type WatchingRuntime = Pick<Runtime, "config" | "configWatchers" | "bundles" | "log">;

/** Logs what does not act in Karaf's files: at once, and whenever one is edited or our file for the same is. */
export function answerKarafFiles({ config, configWatchers, bundles, log }: WatchingRuntime): void {
  const isRead = (pid: string): boolean =>
    ["log", "features"].includes(pid) || bundles.installations().some((installation) => installation.config.uses(pid));
  const answer = (pid: string): void => {
    for (const warning of karafWarnings(config.files, pid, isRead)) log.warn(warning);
  };
  configWatchers.all.add({
    bundleId: 0,
    description: undefined,
    factory: false,
    covers: (pid) => isKarafPid(pid) || karafPidsFor(pid).some((karafPid) => config.files.has(karafPid)),
    check: () => undefined,
    servicesOf: () => [],
    async apply(pid) {
      for (const karafPid of isKarafPid(pid) ? [pid] : karafPidsFor(pid)) answer(karafPid);
    },
  });
  for (const pid of config.pids().filter(isKarafPid)) answer(pid);
}
