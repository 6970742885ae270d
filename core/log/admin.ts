import { access, constants } from "node:fs/promises";
import { Problem, type ConfigAdmin, type LogAdmin } from "../api/index.ts";
import type { ConfigStore } from "../config/store.ts";
import { karafSettings } from "../karaf/merging.ts";
import { stackOf } from "../loader/stacks.ts";
import type { Log } from "./log.ts";

/** A level that Karaf's file sets counts over ours, so it is changed there. */
async function saveLevel(
  config: ConfigAdmin,
  store: ConfigStore,
  key: string,
  level: string | undefined,
): Promise<void> {
  const inKaraf = karafSettings(store.files, "log").findLast((setting) => setting.key === key);
  if (inKaraf) {
    const appenders = /,.*/s.exec(config.written(inKaraf.pid, inKaraf.from) ?? "")?.[0] ?? "";
    await config.set(inKaraf.pid, { [inKaraf.from]: level && level + appenders });
  }
  if (!inKaraf || config.written("log", key) !== undefined) await config.set("log", { [key]: level });
}

export function logAdmin(logs: Log, config: ConfigAdmin, store: ConfigStore): LogAdmin {
  return {
    stackOf: (error) => logs.masker.mask(stackOf(error)),
    logger: (name) => logs.logger(name),
    entries: () => logs.entries(),
    subscribe: (listener) => logs.subscribe(listener),
    addFields: (source) => logs.addFields(source),
    clear: () => logs.clear(),
    format: (entry) => logs.format(entry),
    levels: () => logs.levels(),
    levelOf: (logger) => logs.levelOf(logger),
    mask: (text) => logs.masker.mask(text),
    maskKeeping: (text, names) => logs.masker.mask(text, names),
    async setLevel(logger, level) {
      const isRoot = logger.toUpperCase() === "ROOT";
      if (isRoot && level === "DEFAULT")
        throw new Problem("OPTION_INVALID", {
          message: "ROOT has no level to inherit, so it cannot be set to DEFAULT.",
        });
      const wanted = level === "DEFAULT" ? undefined : level;
      const savable = await access(store.home.etc, constants.W_OK).then(
        () => true,
        () => false,
      );
      if (savable) await saveLevel(config, store, isRoot ? "level" : `level.${logger}`, wanted);
      else logs.setLevel(isRoot ? "ROOT" : logger, wanted);
      return savable;
    },
  };
}
