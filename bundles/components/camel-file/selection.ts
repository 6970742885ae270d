import { randomInt } from "node:crypto";
import { basename } from "node:path/posix";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { toText, type RunningSite, type Site } from "caravanserai/camel-core";
import { describe, isDoneFile, isTemplate, type FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";

/** Which files an endpoint takes, and in what order. */
export interface Selection {
  /** Decides by the name alone, which saves asking the store about the file. */
  namesForScan(site: RunningSite): (name: string) => boolean;
  takes(file: FoundFile, site: RunningSite): Promise<boolean>;
  sort(files: FoundFile[], site: RunningSite): FoundFile[];
}

type Callable<Method extends string, Args extends unknown[], Result> =
  | ((...args: Args) => Result)
  | Record<Method, (...args: Args) => Result>;

function wholeName(option: string, pattern: string | undefined): RegExp | undefined {
  try {
    if (pattern === undefined) return undefined;
    return new RegExp(`^(?:${pattern.replace(/^\(\?-?i\)/, "")})$`, pattern.startsWith("(?-i)") ? "s" : "is");
  } catch (error) {
    const hint = `For a pattern such as *.csv, use ${option === "include" ? "antInclude" : "antExclude"}.`;
    throw new Problem("OPTION_INVALID", {
      message: `"${option}" must be a regular expression, not "${pattern}": ${messageOf(error).split(": ").at(-1)}.`,
      hint,
    });
  }
}

export async function globs(
  patterns: readonly string[],
  caseSensitive: boolean,
): Promise<((name: string) => boolean) | undefined> {
  if (patterns.length === 0) return undefined;
  const { default: picomatch } = await import("picomatch");
  const matches = picomatch(
    patterns.map((pattern) => pattern.replace(/\/$/, "/**")),
    { dot: true, nocase: !caseSensitive },
  );
  return (name) => matches(name);
}

function compare(a: unknown, b: unknown): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  const first = toText(a);
  const second = toText(b);
  return first < second ? -1 : Number(first > second);
}

function sortKeys(
  written: string,
  site: Site,
): { direction: number; of(file: FoundFile, site: RunningSite): unknown }[] {
  return written.split(";").map((group) => {
    const [, reverse, ignoreCase, key] = /^\s*(reverse:)?(ignoreCase:)?(.*?)\s*$/s.exec(group)!;
    const evaluate = site.simple(isTemplate(key!) ? key! : `\${${key}}`);
    const read = (file: FoundFile, running: RunningSite): unknown =>
      key === "file:name" ? file.name : evaluate(describe(file, running));
    return {
      direction: reverse ? -1 : 1,
      of: ignoreCase ? (file, running) => toText(read(file, running)).toLowerCase() : read,
    };
  });
}

export async function compileSelection(options: FileOptions, site: Site): Promise<Selection> {
  const include = wholeName("include", options.include);
  const exclude = wholeName("exclude", options.exclude);
  const antInclude = await globs(options.antInclude, options.antFilterCaseSensitive);
  const antExclude = await globs(options.antExclude, options.antFilterCaseSensitive);
  const { fileName } = options;
  const template = fileName !== undefined && isTemplate(fileName) ? site.simple(fileName) : undefined;
  const onlyName = fileName === undefined ? undefined : (template ?? (() => fileName));
  const filterFile = options.filterFile === undefined ? undefined : site.simplePredicate(options.filterFile);
  const filterDirectory =
    options.filterDirectory === undefined ? undefined : site.simplePredicate(options.filterDirectory);
  const filter =
    options.filter === undefined
      ? undefined
      : await site.bean<Callable<"accept", [FoundFile], unknown>>(options.filter);
  const sorter =
    options.sorter === undefined
      ? undefined
      : await site.bean<Callable<"compare", [FoundFile, FoundFile], number>>(options.sorter);
  const keys = sortKeys(options.sortBy, site);
  const byKeys = (a: unknown[], b: unknown[]): number =>
    keys.reduce((order, { direction }, index) => order || direction * compare(a[index], b[index]), 0);
  const hasExtension = (name: string, extensions: readonly string[]): boolean =>
    extensions.some((extension) => name.toLowerCase().endsWith(`.${extension.toLowerCase().replace(/^\./, "")}`));
  return {
    namesForScan(running) {
      const only = onlyName && toText(onlyName(running.createExchange(null)));
      return (name) => {
        const own = basename(name);
        if (only !== undefined && name !== only && own !== only) return false;
        if (options.doneFileName !== undefined && isDoneFile(options.doneFileName, own)) return false;
        if (exclude?.test(own) || antExclude?.(name) || hasExtension(own, options.excludeExt)) return false;
        return (
          (include?.test(own) ?? true) &&
          (antInclude?.(name) ?? true) &&
          (options.includeExt.length === 0 || hasExtension(own, options.includeExt))
        );
      };
    },
    async takes(file, running) {
      if ((file.isFile ? filterFile : filterDirectory)?.(describe(file, running)) === false) return false;
      const bean = filter?.();
      return !bean || Boolean(await (typeof bean === "function" ? bean(file) : bean.accept(file)));
    },
    sort(files, running) {
      const bean = sorter?.();
      if (bean) return files.sort((a, b) => (typeof bean === "function" ? bean(a, b) : bean.compare(a, b)));
      return files
        .map((file) => ({
          file,
          values: options.shuffle ? [randomInt(2 ** 32)] : keys.map((key) => key.of(file, running)),
        }))
        .sort((a, b) => byKeys(a.values, b.values) || compare(a.file.name, b.file.name))
        .map(({ file }) => file);
    },
  };
}
