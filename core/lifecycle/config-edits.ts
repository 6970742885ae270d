import { layersBelow } from "../config/profiles.ts";
import { isConfigFile, pidOf, sameValues, type ConfigFile } from "../config/store.ts";
import { portablePath } from "../home/layout.ts";
import { asProblem } from "../loader/stacks.ts";
import type { ServiceReference } from "../api/index.ts";
import { configSubject, type Change, type Obstacle, type Undo } from "./change.ts";
import { withDeadline } from "./deadline.ts";
import type { Runtime } from "./runtime.ts";

export type ConfigRuntime = Pick<Runtime, "home" | "config" | "configWatchers" | "settings">;

function obstacleOf(pid: string, error: unknown): Obstacle {
  return { problem: asProblem(error, "CONFIG_INVALID", `${pid} was refused`), culprit: configSubject(pid) };
}

/** The `.cfg` files of one change: put in force, given to their watchers, and taken back if the change is. */
export class ConfigEdits {
  /** The PIDs whose values differ. */
  readonly changed: string[] = [];
  readonly #runtime: ConfigRuntime;
  readonly #before = new Map<string, ConfigFile | undefined>();

  constructor(runtime: ConfigRuntime) {
    this.#runtime = runtime;
  }

  /** Puts the files in force for whatever is prepared next. A file that cannot be read keeps its old values. */
  read({ configFiles = [], files }: Change): Obstacle[] {
    const { config } = this.#runtime;
    const obstacles: Obstacle[] = [];
    for (const path of new Set([...configFiles, ...[...(files?.keys() ?? [])].filter(isConfigFile)])) {
      const pid = pidOf(path);
      const file = config.readTopmost(path);
      if (file?.problem) {
        obstacles.push(obstacleOf(pid, file.problem));
        continue;
      }
      const old = config.files.get(pid);
      if (!this.#before.has(pid)) this.#before.set(pid, old);
      config.put(pid, file);
      if (!sameValues(old, file)) this.changed.push(pid);
    }
    return obstacles;
  }

  /** Checks the new values against the descriptions of those watchers that `stay`. */
  check(stays: (bundleId: number) => boolean): Obstacle[] {
    const obstacles: Obstacle[] = [];
    for (const pid of this.changed) {
      try {
        for (const watcher of this.#runtime.configWatchers.of(pid)) if (stays(watcher.bundleId)) watcher.check(pid);
      } catch (error) {
        obstacles.push(obstacleOf(pid, error));
      }
    }
    return obstacles;
  }

  /** The services that go when the values are applied. */
  services(): ServiceReference[] {
    return this.changed.flatMap((pid) =>
      this.#runtime.configWatchers.of(pid).flatMap((watcher) => [...watcher.servicesOf(pid)]),
    );
  }

  /** Gives the values in force to every watcher, past failures. */
  async apply(): Promise<Obstacle[]> {
    const { configWatchers, settings } = this.#runtime;
    const obstacles: Obstacle[] = [];
    for (const pid of this.changed) {
      for (const watcher of configWatchers.of(pid)) {
        try {
          await withDeadline(settings.startTimeout, `Applying ${pid}.cfg`, watcher.apply(pid));
        } catch (error) {
          obstacles.push(obstacleOf(pid, error));
        }
      }
    }
    return obstacles;
  }

  restore(): void {
    for (const [pid, file] of this.#before) this.#runtime.config.put(pid, file);
  }

  /** The change stands. Returns what it replaced. */
  commit(): Undo["configs"] {
    const { config, home } = this.#runtime;
    for (const pid of this.#before.keys()) config.refused.delete(pid);
    return [...this.#before].flatMap(([pid, before]) => {
      const after = config.files.get(pid);
      // A profile's file has come or gone, and the one below it is untouched.
      if (before && after && layersBelow(after.path, config.profiles).includes(before.path))
        return [{ file: portablePath(home, after.path), before: undefined, after: after.text }];
      if (before && after && layersBelow(before.path, config.profiles).includes(after.path))
        return [{ file: portablePath(home, before.path), before: before.text, after: undefined }];
      if (before?.text === after?.text || before?.problem) return [];
      return [{ file: portablePath(home, (after ?? before)!.path), before: before?.text, after: after?.text }];
    });
  }
}
