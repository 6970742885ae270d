// Keeps across a restart the holds that no bundle's record speaks for.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isConfigFile, pidOf, type ConfigFile } from "../config/store.ts";
import { reviveProblem, storeProblem, type ContainerRecord, type HeldConfig, type HeldFile } from "../home/state.ts";
import type { Subject } from "../lifecycle/change.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { configOf, type Held } from "./members.ts";

type HoldsRuntime = Pick<Runtime, "home" | "bundles" | "config">;

function hashOf(file: ConfigFile | undefined): string {
  return createHash("sha256")
    .update(file?.text ?? "")
    .digest("base64url");
}

export function storedHolds(
  { config }: HoldsRuntime,
  all: ReadonlyMap<Subject, Held>,
): Pick<ContainerRecord, "heldConfigs" | "heldFiles"> {
  const blockers = new Set([...all.values()].map(({ by }) => by));
  const configs: HeldConfig[] = [];
  const files: HeldFile[] = [];
  for (const [location, { member, by, dependsOn, problem }] of all) {
    const { file, content } = member;
    const isShared = by !== undefined || blockers.has(location);
    if (content !== undefined && isShared)
      files.push({ location, content, by, dependsOn, problem: storeProblem(problem) });
    if (!isConfigFile(file)) continue;
    const inForce = config.files.get(pidOf(file));
    // Without earlier values to keep, its readers must fail with it, and not fall back on their defaults.
    if (inForce?.problem || (!inForce && !isShared)) continue;
    const refused = by === undefined ? hashOf(config.refused.get(pidOf(file))) : undefined;
    configs.push({ file, by, refused, textInForce: inForce?.text, problem: storeProblem(problem) });
  }
  return { heldConfigs: configs.length > 0 ? configs : undefined, heldFiles: files.length > 0 ? files : undefined };
}

/** Puts their old texts in force. One that was refused and has been edited since is left to be read. */
export function restoredConfigs({ home, bundles, config }: HoldsRuntime): Held[] {
  const restored: Held[] = [];
  for (const { file, by, refused, textInForce, problem } of bundles.record.heldConfigs ?? []) {
    const path = resolve(home.root, file);
    if (refused !== undefined && refused !== hashOf(config.read(path))) continue;
    const member = configOf(config, path, existsSync(path) ? "update" : "remove");
    const hold = { problem: reviveProblem(problem), by, dependsOn: [] };
    if (textInForce !== undefined) config.put(pidOf(path), config.read(path, textInForce));
    member.hold(hold);
    // A restart may have cured it, as by a new environment, so it gets a try once it can be put back.
    restored.push({ ...hold, member, pending: by === undefined });
  }
  return restored;
}
