import { existsSync, readFileSync } from "node:fs";
import { Problem, type ConfigAdmin, type ConfigDescription, type ConfigInfo } from "../api/index.ts";
import { decodeDefinition, isPlaceholder, isSecretKey } from "../internal/index.ts";
import { portablePath } from "../home/layout.ts";
import { configSubject } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Member } from "../releases/members.ts";
import type { Releases } from "../releases/releases.ts";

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
  runtime: Pick<Runtime, "home" | "config" | "configWatchers" | "bundles" | "logs">,
  changes: Changes,
  releases: Releases,
): ConfigAdmin {
  const { config, configWatchers } = runtime;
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
    descriptions().find((candidate) =>
      candidate.factory ? pid.startsWith(`${candidate.pid}-`) : pid === candidate.pid,
    );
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
    };
  };
  return {
    descriptions,
    list: () => [...new Set([...config.files.keys(), ...config.refused.keys()])].sort().map(infoOf),
    written: (pid, key) => config.read(config.pathOf(checkPid(pid)))?.written.get(key)?.value,
    set: (pid, values, { author } = {}) =>
      edit(pid, "update", author, async () => {
        const [path, content] = await editedFile(runtime, pid, values);
        const description = descriptionOf(checkPid(pid));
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
