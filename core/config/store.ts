import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  isProblem,
  Problem,
  Unmet,
  type ConfigDescription,
  type Home,
  type Options,
  type Place,
  type RawConfig,
  type Values,
} from "../api/index.ts";
import { decodeDefinition, isSecretKey, parseProperties, readOptions, type Property } from "../internal/index.ts";
import { portablePath } from "../home/layout.ts";
import { karafSettings, withKarafSettings } from "../karaf/merging.ts";
import { isKarafPid, KARAF_FILES } from "../karaf/settings.ts";
import type { Masker } from "../log/masker.ts";
import { asProblem } from "../loader/stacks.ts";
import { expandPlaceholders, type Surroundings } from "./placeholders.ts";
import { layerFolders, layersBelow } from "./profiles.ts";
import { fingerprintOf, type SecretFiles } from "./secret-files.ts";
import type { StandIns } from "./stand-ins.ts";

/** One `.cfg` file as it was read. That of a profile has the keys of the files below it too. */
export interface ConfigFile {
  readonly path: string;
  /** Absent if it cannot be read as text. */
  readonly text?: string;
  /** With the files below it, since a change of either acts like an edit. */
  readonly secretFiles: SecretFiles;
  readonly written: ReadonlyMap<string, Property>;
  readonly values: RawConfig;
  readonly problem?: Problem;
}

const NAME_KEY = /^(user|username|name|database)$/i;

export const isConfigFile = (path: string): boolean => /\.cfg$/i.test(path);
export const pidOf = (path: string): string => basename(path).slice(0, -".cfg".length);

export function sameValues(left: ConfigFile | undefined, right: ConfigFile | undefined): boolean {
  return left?.problem?.message === right?.problem?.message && isDeepStrictEqual(left?.values, right?.values);
}

/** In Karaf's own files, a key that has no effect may hold a placeholder that only Java can fill. */
function actingKeys(pid: string, written: ReadonlyMap<string, string>): (key: string) => boolean {
  if (!isKarafPid(pid)) return () => true;
  const settings = KARAF_FILES.get(pid)?.read(Object.fromEntries(written)) ?? [];
  return (key) => settings.some(({ from, namedBy }) => key === from || key === namedBy);
}

/** The configuration in force. The files are the only stored copy. */
export class ConfigStore {
  readonly files = new Map<string, ConfigFile>();
  /** Edits that are on file but not in force. */
  readonly refused = new Map<string, ConfigFile & { readonly problem: Problem }>();
  /** Set while files are only checked. */
  standIns: StandIns | undefined;
  constructor(
    readonly home: Home,
    readonly masker: Masker,
    readonly overrides: Readonly<Record<string, RawConfig>> = {},
    readonly profiles: readonly string[] = [],
    /** The home's, after those of the projects that run in it. */
    readonly etcFolders: readonly string[] = [home.etc],
  ) {}

  /** Reads the file, or once a profile's file has gone, the one that lay below it. */
  readTopmost(path: string): ConfigFile | undefined {
    return this.read([...layersBelow(path, this.profiles), path].findLast(existsSync) ?? path);
  }

  #readBelow(path: string, files: SecretFiles): [string, Property][] {
    return layersBelow(path, this.profiles).flatMap((layer) => {
      files.set(layer, fingerprintOf(layer));
      const file = portablePath(this.home, layer);
      return existsSync(layer) ? [...parseProperties(decodeDefinition(readFileSync(layer), file), file)] : [];
    });
  }

  pathOf(pid: string): string {
    return (this.refused.get(pid) ?? this.files.get(pid))?.path ?? join(this.home.etc, `${pid}.cfg`);
  }

  pids(): string[] {
    return [...new Set([...this.files.keys(), ...Object.keys(this.overrides)])].sort();
  }

  /** Reads a file, or `earlierText` in its place, without putting it in force. */
  read(path: string, earlierText?: string): ConfigFile | undefined {
    if (earlierText === undefined && !existsSync(path)) return undefined;
    const file = portablePath(this.home, path);
    const secretFiles: SecretFiles = new Map();
    let text: string | undefined;
    let written = new Map<string, Property>();
    try {
      text = earlierText ?? decodeDefinition(readFileSync(path), file);
      written = new Map([...this.#readBelow(path, secretFiles), ...parseProperties(text, file)]);
      const variables = new Map([...written].map(([key, { value }]) => [key, value]));
      const acts = actingKeys(pidOf(path), variables);
      const values = Object.fromEntries(
        [...written].map(([key, { value, at }]) => [
          key,
          acts(key) ? expandPlaceholders(value, variables, this.#surroundings(secretFiles), at) : value,
        ]),
      );
      this.masker.addName(pidOf(path));
      for (const [key, value] of Object.entries(values)) {
        if (isSecretKey(key)) this.masker.remember(value);
        if (NAME_KEY.test(key)) this.masker.addName(value);
      }
      return { path, text, secretFiles, written, values };
    } catch (error) {
      return {
        path,
        text,
        secretFiles,
        written,
        values: {},
        problem: asProblem(error, "CONFIG_INVALID", `${file} cannot be read`),
      };
    }
  }

  put(pid: string, file: ConfigFile | undefined): void {
    if (file) this.files.set(pid, file);
    else this.files.delete(pid);
  }

  /** Adds the files of the secrets that it reads to `secretFiles`. */
  expand(template: string, variables: RawConfig = {}, secretFiles: SecretFiles = new Map()): string {
    return expandPlaceholders(template, new Map(Object.entries(variables)), this.#surroundings(secretFiles));
  }

  #surroundings(secretFiles: SecretFiles): Surroundings {
    return {
      home: this.home,
      folders: this.etcFolders.flatMap((etc) => layerFolders(etc, this.profiles).toReversed()),
      standIn: (name, at) => this.standIns?.valueFor(name, at),
      onSecret: (secret) => this.masker.remember(secret),
      onSecretFile: (path) => {
        // The first reading counts, since what was made of it may still be in use.
        if (!secretFiles.has(path)) secretFiles.set(path, fingerprintOf(path));
      },
    };
  }

  raw(pid: string): RawConfig {
    const file = this.files.get(pid);
    if (file?.problem) throw file.problem;
    return { ...withKarafSettings(this.files, pid), ...this.overrides[pid] };
  }

  typed<O extends Options>(description: ConfigDescription<O>, pid = description.pid): Values<O> {
    const file = portablePath(this.home, this.pathOf(pid));
    const others: Record<string, string> = {};
    const keep = (key: string, value: string): void => {
      others[key] = value;
    };
    const at = (key: string): Place =>
      karafSettings(this.files, pid).findLast((setting) => setting.key === key)?.at ??
      this.files.get(pid)?.written.get(key)?.at ?? { file };
    try {
      const values = readOptions(description.options, Object.entries(this.raw(pid)), {
        subject: file,
        at,
        onUnknown: description.open ? keep : undefined,
      });
      for (const [key, { secret }] of Object.entries(description.options))
        if (secret && typeof values[key] === "string") this.masker.remember(values[key]);
      for (const [key, { replaces }] of (description.distinctKeys && this.files.get(pid)?.written) || []) {
        if (replaces)
          throw new Problem("CONFIG_INVALID", {
            at: at(key),
            message: `"${key}" is set in line ${replaces} too.`,
            hint: "Keep one line. A list takes commas.",
          });
      }
      description.check?.({ ...others, ...values }, at);
      return { ...others, ...values };
    } catch (error) {
      throw isProblem(error) && error.code === "OPTION_MISSING" ? new Unmet(error.code, error) : error;
    }
  }

  values(subject: ConfigDescription | string): RawConfig | Values<Options> {
    return typeof subject === "string" ? this.raw(subject) : this.typed(subject);
  }
}
