import { access, constants } from "node:fs/promises";
import { Problem, type ConfigAdmin, type Home, type LogAdmin } from "../api/index.ts";
import { stackOf } from "../loader/stacks.ts";
import type { Log } from "./log.ts";

export function logAdmin(logs: Log, config: ConfigAdmin, home: Home): LogAdmin {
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
      const savable = await access(home.etc, constants.W_OK).then(
        () => true,
        () => false,
      );
      if (savable) await config.set("log", { [isRoot ? "level" : `level.${logger}`]: wanted });
      else logs.setLevel(isRoot ? "ROOT" : logger, wanted);
      return savable;
    },
  };
}
