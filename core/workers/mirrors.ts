// The plain data that stands for objects of the main process in a worker, and the other way round.
import { isUnmet, Problem, Unmet } from "../api/index.ts";
import type { ConfigStore } from "../config/store.ts";
import type { ConfigUse } from "../config/watchers.ts";
import { storeProblem } from "../home/state.ts";
import { copyError, reviveError } from "../internal/index.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { Load } from "../loader/load.ts";
import type { ConfigMirror, ConfigUseCopy, InstallationMirror, Key, LoadMirror, ProblemCopy } from "./protocol.ts";

const keys = new WeakMap<object, Key>();
let lastKey = 0;

export function keyOf(object: object): Key {
  if (!keys.has(object)) keys.set(object, ++lastKey);
  return keys.get(object)!;
}

export function mirrorLoad(load: Load): LoadMirror {
  const wires = [...load.wiring.wires.values()].flatMap(({ name, provider }) =>
    provider ? [[name, keyOf(provider)] as const] : [],
  );
  return { key: keyOf(load), name: load.revision.name, record: load.host.record, wires: new Map(wires) };
}

export function mirrorInstallation(installation: Installation): InstallationMirror {
  const loads = new Set([installation.load]);
  for (const { wiring } of loads) for (const { provider } of wiring.wires.values()) if (provider) loads.add(provider);
  return { key: keyOf(installation), record: installation.record, loads: [...loads].map(mirrorLoad) };
}

export function mirrorConfigs({ files }: ConfigStore): ConfigMirror[] {
  return [...files].map(([pid, file]) => ({ key: keyOf(file), pid, path: file.path, text: file.text }));
}

export function copyConfigUse({ read, watched, factories, secretFiles }: ConfigUse): ConfigUseCopy {
  return { read: [...read.keys()], watched: [...watched], factories: [...factories], secretFiles };
}

export function addConfigUse(use: ConfigUse, copy: ConfigUseCopy): void {
  for (const pid of copy.read) if (!use.read.has(pid)) use.read.set(pid, undefined);
  for (const pid of copy.watched) use.watched.add(pid);
  for (const pid of copy.factories) use.factories.add(pid);
  for (const [path, fingerprint] of copy.secretFiles) use.secretFiles.set(path, fingerprint);
}

export function copyProblem(problem: Problem): ProblemCopy {
  const { at, cause } = problem;
  return {
    ...storeProblem(problem),
    unmet: isUnmet(problem),
    at: at && { file: at.file, line: at.line, column: at.column },
    cause: cause === undefined ? undefined : copyError(cause),
  };
}

export function problemFrom(copy: ProblemCopy): Problem {
  return new (copy.unmet ? Unmet : Problem)(copy.code, { ...copy, cause: copy.cause && reviveError(copy.cause) });
}
