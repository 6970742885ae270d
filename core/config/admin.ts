import { existsSync, readFileSync } from "node:fs";
import { isUnmet, Problem, type ConfigAdmin, type ConfigDescription, type ConfigInfo } from "../api/index.ts";
import { decodeDefinition, isPlaceholder, isSecretKey, MASK } from "../internal/index.ts";
import { portablePath } from "../home/layout.ts";
import { configSubject } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Member } from "../releases/members.ts";
import type { Releases } from "../releases/releases.ts";
import { covers, ShippedConfigs, type ShippedRuntime } from "./shipped.ts";
import { ConfigStore } from "./store.ts";

type Edits = Record<string, string | undefined>;

/** A PID names a file, so it must not name a path. OSGi writes a factory's instance as `factory~name`. */
export function checkPid(written: string): string {
  const pid = written.replace("~", "-");
  if (/^[\p{L}\p{N}_][\p{L}\p{N}_.@+-]*$/u.test(pid)) return pid;
  throw new Problem("CONFIG_INVALID", {
    message: `"${written}" is not a PID.`,
    hint: "Use letters, digits, dots and hyphens.",
  });
}

function isSecret(description: ConfigDescription | undefined, key: string): boolean {
  const declared = Object.entries(description?.options ?? {}).flatMap(([name, { secret, aliases = [] }]) =>
    secret ? [name, ...aliases] : [],
  );
  return isSecretKey(key) || declared.some((spelling) => spelling.toLowerCase() === key.toLowerCase());
}

/** The other keys of the file that mean the same setting. Left in place, one could overrule the edit. */
function otherSpellings(description: ConfigDescription | undefined, key: string, written: Iterable<string>): string[] {
  const spellings = Object.entries(description?.options ?? {})
    .map(([name, { aliases = [] }]) => [name, ...aliases].map((spelling) => spelling.toLowerCase()))
    .find((names) => names.includes(key.toLowerCase()));
  return [...written].filter((other) => other !== key && spellings?.includes(other.toLowerCase()));
}

/** Checks a file's new content for a bundle that does not run yet. A key that is missing may yet be added. */
function checkAhead(config: ConfigStore, description: ConfigDescription, pid: string, content: string): void {
  const trial = new ConfigStore(config.home, config.masker, config.overrides, config.profiles, config.etcFolders);
  trial.put(pid, config.read(config.pathOf(pid), content));
  try {
    trial.typed(description, pid);
  } catch (error) {
    if (!isUnmet(error)) throw error;
  }
}

export async function editedFile(
  runtime: Pick<Runtime, "home" | "config">,
  pid: string,
  changes: Readonly<Record<string, string | undefined>>,
): Promise<[string, string]> {
  const path = runtime.config.pathOf(checkPid(pid));
  const source = existsSync(path) ? decodeDefinition(readFileSync(path), portablePath(runtime.home, path)) : "";
  return [path, (await import("./edit.ts")).editProperties(source, changes)];
}

export function configAdmin(
  runtime: Pick<Runtime, "home" | "config" | "configWatchers" | "bundles" | "logs"> & ShippedRuntime,
  changes: Changes,
  releases: Releases,
): ConfigAdmin {
  const { config, configWatchers } = runtime;
  const shipped = new ShippedConfigs(runtime);
  /** A refused command leaves the file as it was, so there is nothing to hold. */
  const edit = (
    pid: string,
    action: Member["action"],
    author: string | undefined,
    change: Member["change"],
  ): Promise<void> =>
    changes.inTurn(() => {
      const file = portablePath(runtime.home, config.pathOf(checkPid(pid)));
      return releases.applyOne(
        { subjects: [configSubject(checkPid(pid))], file, action, change, hold: () => false },
        author,
      );
    });
  const descriptions: ConfigAdmin["descriptions"] = () => {
    const read = runtime.bundles
      .all()
      .flatMap(({ installation }) =>
        [...installation.config.read.values()].map((description) => ({ description, factory: false })),
      );
    const described = [...read, ...configWatchers.all].flatMap(({ description, factory }) =>
      description ? [{ ...description, factory }] : [],
    );
    return [...new Map(described.map((description) => [description.pid, description])).values()];
  };
  const descriptionOf = (pid: string): ReturnType<typeof descriptions>[number] | undefined =>
    descriptions().find((candidate) => covers(candidate, pid));
  const describe: ConfigAdmin["describe"] = async (pid) => {
    const running = descriptionOf(pid);
    // A user's bundle may have a configuration of the same name as a feature that is not installed.
    const isTaken = runtime.bundles
      .all()
      .some(({ record, installation }) => !record.shipped && installation.config.uses(pid));
    const known = shipped.list().find((candidate) => covers(candidate, pid));
    if (running || isTaken || !known) return running;
    const description = await shipped.describe(known);
    const open = description.open || !known.installsFeature;
    return { ...description, open, factory: known.factory, feature: known.feature };
  };
  /** A bundle's conditions about one instance of its factory end in that instance's name. */
  const warningsOn = (pid: string, factoryPid: string): string[] =>
    configWatchers
      .of(pid)
      .flatMap(({ bundleId }) => [...(runtime.bundles.get(bundleId)?.activation?.conditions ?? [])])
      .filter(([topic]) => topic.endsWith(` ${pid.slice(factoryPid.length + 1)}`))
      .map(([, { reason }]) => reason);
  /** What is written for the given values. */
  const editsFor = async (pid: string, values: Edits, description: ConfigDescription | undefined): Promise<Edits> => {
    const written = config.read(config.pathOf(pid))?.written ?? new Map<string, never>();
    const edits = { ...values };
    for (const [key, value] of Object.entries(values)) {
      if (value === undefined) continue;
      const old = written.get(key)?.value ?? "";
      if (value.includes(MASK) && runtime.logs.masker.maskValue(old, isSecret(description, key)) !== old) {
        throw new Problem("CONFIG_INVALID", {
          message: `"${key}" still holds the asterisks that hide its secret.`,
          hint: "Type the secret again in their place.",
        });
      }
      for (const other of otherSpellings(description, key, written.keys())) edits[other] ??= undefined;
      edits[key] = (await description?.store?.(key, value)) ?? value;
    }
    return edits;
  };
  const infoOf = (pid: string): ConfigInfo => {
    const file = (config.refused.get(pid) ?? config.files.get(pid))!;
    const description = descriptionOf(pid);
    const properties = [...file.written].map(
      ([key, { value }]) => [key, runtime.logs.masker.maskValue(value, isSecret(description, key))] as const,
    );
    const factoryPid = description?.factory ? description.pid : undefined;
    return {
      pid,
      factoryPid,
      file: portablePath(runtime.home, file.path),
      properties: Object.fromEntries(properties),
      problem: file.problem,
      warnings: factoryPid === undefined ? [] : warningsOn(pid, factoryPid),
    };
  };
  return {
    descriptions,
    describe,
    shipped: () => shipped.list().map(({ pid, factory, feature }) => ({ pid, factory, feature })),
    list: () => [...new Set([...config.files.keys(), ...config.refused.keys()])].sort().map(infoOf),
    written: (pid, key) => config.read(config.pathOf(checkPid(pid)))?.written.get(key)?.value,
    set: (pid, values, { author } = {}) =>
      edit(pid, "update", author, async () => {
        const description = await describe(checkPid(pid));
        const [path, content] = await editedFile(runtime, pid, await editsFor(checkPid(pid), values, description));
        if (description?.feature) checkAhead(config, description, checkPid(pid), content);
        const setsSecret = Object.entries(values).some(
          ([key, value]) => value && isSecret(description, key) && !isPlaceholder(value),
        );
        return { files: new Map([[path, content]]), privateFiles: setsSecret ? [path] : [] };
      }),
    delete: (pid, { author } = {}) =>
      edit(pid, "remove", author, () => {
        const path = config.pathOf(checkPid(pid));
        if (!existsSync(path)) {
          throw new Problem("CONFIG_INVALID", {
            message: `There is no configuration ${pid}.`,
            hint: "config:list shows them.",
          });
        }
        return { files: new Map([[path, undefined]]), deleted: [configSubject(checkPid(pid))], force: true };
      }),
  };
}
