// Lays what Karaf's files set over or under our own, and says what is left of them.
import { Problem, type Place, type RawConfig } from "../api/index.ts";
import type { Property } from "../internal/index.ts";
import { insteadOf, KARAF_FILES, karafPidsFor, type Setting } from "./settings.ts";

const MOST_NAMED_KEYS = 8;
/** Our keys that may also be written in Karaf's spelling. */
const OWN_SPELLINGS = /^ssh(?=[A-Z])/;

interface File {
  readonly values: RawConfig;
  readonly written: ReadonlyMap<string, Property>;
}

type Files = ReadonlyMap<string, File>;

function sets(own: RawConfig, { key }: Setting): boolean {
  return Object.keys(own).some((name) => name.replace(OWN_SPELLINGS, "").toLowerCase() === key.toLowerCase());
}

/** The settings of Karaf's files that are in force for one of our PIDs. */
export function karafSettings(files: Files, pid: string): (Setting & { readonly pid: string; readonly at?: Place })[] {
  const own = files.get(pid)?.values ?? {};
  return karafPidsFor(pid).flatMap((karafPid) => {
    const file = files.get(karafPid);
    const { read, whenBoth } = KARAF_FILES.get(karafPid)!;
    const settings = file ? read(file.values).filter((setting) => whenBoth || !sets(own, setting)) : [];
    return settings.map((setting) => ({ ...setting, pid: karafPid, at: file!.written.get(setting.from)?.at }));
  });
}

export function withKarafSettings(files: Files, pid: string): RawConfig {
  const values = { ...files.get(pid)?.values };
  for (const { key, value, pid: karafPid } of karafSettings(files, pid)) {
    const joins = KARAF_FILES.get(karafPid)!.whenBoth === "join";
    values[key] = joins ? [values[key], value].filter(Boolean).join(", ") : value;
  }
  return values;
}

function listed(keys: readonly string[]): string {
  const rest = keys.length > MOST_NAMED_KEYS ? ` and ${keys.length - MOST_NAMED_KEYS} more` : "";
  return keys.slice(0, MOST_NAMED_KEYS).join(", ") + rest;
}

/** Warnings about what does not act in one of Karaf's files. `isRead` tells whether anything reads one of our PIDs. */
export function karafWarnings(files: Files, pid: string, isRead: (pid: string) => boolean): Problem[] {
  const file = files.get(pid);
  const [first] = file?.written.values() ?? [];
  if (!file || !first) return [];
  const warning = (message: string, hint: string | undefined, key?: string): Problem =>
    new Problem("NO_EFFECT", {
      message,
      hint,
      severity: "warning",
      at: file.written.get(key ?? "")?.at ?? { file: first.at.file },
    });
  const known = KARAF_FILES.get(pid);
  if (!known)
    return insteadOf(pid) === undefined ? [] : [warning("This file of Karaf's has no effect.", insteadOf(pid))];
  const { target } = known;
  const settings = known.read(file.values);
  const acting = karafSettings(files, target).filter((setting) => setting.pid === pid);
  const unknown = [...file.written.keys()].filter(
    (key) => !settings.some(({ from, namedBy }) => key === from || key === namedBy),
  );
  const overruled = settings.map(({ from }) => from).filter((key) => !acting.some(({ from }) => from === key));
  const own = files.get(target)?.values ?? {};
  const overruling = acting.filter(
    ({ key, value }) =>
      known.whenBoth === "Karaf's counts" && (own[key] ?? value).toLowerCase() !== value.toLowerCase(),
  );
  const warnings: Problem[] = [];
  if (unknown.length > 0) warnings.push(warning(`These have no effect: ${listed(unknown)}.`, known.others, unknown[0]));
  if (overruled.length > 0)
    warnings.push(
      warning(`etc/${target}.cfg counts in place of ${listed(overruled)}.`, "Keep one of the two.", overruled[0]),
    );
  if (overruling.length > 0) {
    const keys = listed(overruling.map(({ key }) => key));
    warnings.push(
      warning(`This counts in place of ${keys} in etc/${target}.cfg.`, "Keep one of the two.", overruling[0]!.from),
    );
  }
  if (acting.length > 0 && !isRead(target)) {
    const reader =
      target === "ssh" ? "the feature ssh is installed" : "a route listens on servlet:, platform-http: or REST";
    warnings.push(warning(`Nothing listens by these settings until ${reader}.`, undefined, acting[0]!.from));
  }
  return warnings;
}
