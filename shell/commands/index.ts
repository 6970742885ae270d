import type { Command } from "../../core/api/index.ts";
import type { ShellHost } from "../session/host.ts";
import { backupCommands } from "./backup.ts";
import { bundleChangeCommands } from "./bundle-changes.ts";
import { bundleViewCommands } from "./bundle-views.ts";
import { configCommands } from "./config.ts";
import { deployCommands } from "./deploy.ts";
import { debuggingCommands } from "./debugging.ts";
import { devCommands } from "./dev.ts";
import { diagnosisCommands } from "./diagnosis.ts";
import { featureCommands } from "./features.ts";
import { instanceCommands } from "./instances.ts";
import { karCommands } from "./kar.ts";
import { logCommands } from "./log.ts";
import { repositoryCommands } from "./repositories.ts";
import { serviceCommands } from "./services.ts";
import { systemCommands } from "./system.ts";
import { textCommands } from "./text.ts";
import { workerCommands } from "./workers.ts";
import { utilityCommands } from "./utilities.ts";
import { wiringCommands } from "./wiring.ts";

const AREAS = [
  bundleViewCommands,
  bundleChangeCommands,
  diagnosisCommands,
  deployCommands,
  wiringCommands,
  devCommands,
  debuggingCommands,
  featureCommands,
  repositoryCommands,
  karCommands,
  serviceCommands,
  configCommands,
  logCommands,
  backupCommands,
  instanceCommands,
  workerCommands,
];
const byHost = new WeakMap<ShellHost, readonly Command[]>();

/** The commands that every session of one container shares. */
export function containerCommands(host: ShellHost): readonly Command[] {
  if (!byHost.has(host))
    byHost.set(host, [
      ...AREAS.flatMap((area) => area(host.container)),
      ...systemCommands(host),
      ...textCommands,
      ...utilityCommands,
    ]);
  return byHost.get(host)!;
}
