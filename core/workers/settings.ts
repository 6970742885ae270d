// etc/workers.cfg, and which group a bundle belongs to.
import { availableParallelism } from "node:os";
import { configuration, duration, integer, list, Problem, size, type Option, type Place } from "../api/index.ts";
import { readOptions, wildcardSource } from "../internal/index.ts";

export interface GroupSettings {
  readonly name: string;
  readonly count: number;
  readonly maxMemory: number | undefined;
  /** That of the container, unless it is set. */
  readonly blockTimeout: number | undefined;
}

export interface ConfiguredGroup extends GroupSettings {
  readonly bundles: readonly string[];
}

const MOST_WORKERS = 64;
const LEAST_MEMORY = 64 * 2 ** 20;
const LEAST_BLOCK_TIMEOUT_MS = 500;
const KEY = /^([a-z\d][\w-]*)\.(.+)$/i;
const TRAILING_COMMENT = /\s+#.*$/;

const number = integer({
  default: 1,
  min: 1,
  max: MOST_WORKERS,
  doc: 'How many workers; "auto" is one for each core.',
});
const count: Option<number> = {
  ...number,
  parse: (written) => (written.trim().toLowerCase() === "auto" ? availableParallelism() : number.parse(written)),
};

const GROUP_OPTIONS = {
  bundles: list({ required: true, doc: "The names of its bundles, with commas between them; * stands for any text." }),
  count,
  maxMemory: size({ doc: "The limit of each worker's heap." }),
  blockTimeout: duration({ doc: "How long a bundle may hold a worker's thread." }),
};

export const workersConfig = configuration({
  pid: "workers",
  summary: "Groups of bundles that run in worker processes: GROUP.bundles, .count, .maxMemory and .blockTimeout.",
  open: true,
  distinctKeys: true,
  options: {},
  check: readGroups,
});

function refuse(at: Place | undefined, message: string, hint?: string): never {
  throw new Problem("CONFIG_INVALID", { at, message, hint });
}

function readGroup(name: string, written: [string, string][], at?: (key: string) => Place): ConfiguredGroup {
  const placeOf = (key: string): Place | undefined => at?.(`${name}.${key}`);
  const values = readOptions(GROUP_OPTIONS, written, { subject: `the group ${name}`, at: placeOf });
  if ((values.maxMemory ?? Infinity) < LEAST_MEMORY)
    refuse(placeOf("maxMemory"), `${name}.maxMemory must be 64MB or more.`, "Write the unit too, as in 512MB.");
  if ((values.blockTimeout ?? Infinity) < LEAST_BLOCK_TIMEOUT_MS)
    refuse(placeOf("blockTimeout"), `${name}.blockTimeout must be 500ms or more.`, "Write the unit too, as in 5s.");
  return { name, ...values };
}

export function readGroups(values: object, at?: (key: string) => Place): ConfiguredGroup[] {
  const byGroup = new Map<string, [string, string][]>();
  for (const [key, value] of Object.entries(values as Record<string, string>)) {
    const [, name, option] =
      KEY.exec(key) ?? refuse(at?.(key), `"${key}" names no group.`, "Write GROUP.OPTION, as in heavy.bundles.");
    byGroup.set(name!, [...(byGroup.get(name!) ?? []), [option!, value.replace(TRAILING_COMMENT, "")]]);
  }
  return [...byGroup].map(([name, written]) => readGroup(name, written, at));
}

/** A file that was deployed alone may be named without its ending. */
export function matchesBundle(pattern: string, bundleName: string): boolean {
  const shape = new RegExp(wildcardSource(pattern), "i");
  const withoutEnding = bundleName.replace(/\.(xml|ya?ml)$/i, "");
  return [bundleName, withoutEnding, `${bundleName}.ts`, `${bundleName}.js`].some((name) => shape.test(name));
}

/** Equal for groups whose workers are interchangeable. */
export function signatureOf(group: GroupSettings | undefined): string | undefined {
  return group && `${group.name} ${group.count} ${group.maxMemory} ${group.blockTimeout}`;
}
