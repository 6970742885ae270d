// Which files an operation works on.
import { basename, extname } from "node:path/posix";
import { choice, duration, type Values } from "caravanserai";
import type { Found, Workspace } from "caravanserai/camel-file";
import { clock, escapeRegExp, flowClock } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { javaRegExp } from "caravanserai/values";
import { optionalText, wholeMatch } from "../../read/values.ts";
import type { Use } from "../connector.ts";
import { failure } from "./operation.ts";

export const MOST_FILES = 100_000;
const WILDCARDS: Readonly<Record<string, string>> = { "*": ".*", "?": "." };
const CONTENT_TYPES = new Map(
  Object.entries({
    ".txt": "text/plain",
    ".csv": "text/csv",
    ".xml": "application/xml",
    ".json": "application/json",
    ".html": "text/html",
    ".pdf": "application/pdf",
    ".zip": "application/zip",
    ".png": "image/png",
    ".jpg": "image/jpeg",
  }),
);

export const SIZE_CHECK = { timeBetweenSizeCheck: duration({ doc: "" }) };
export const FILTERS = {
  fileFilterType: choice(["regex", "ant"], { doc: "", default: "regex" }),
  includeFiles: optionalText,
  excludeFiles: optionalText,
  maxFileAge: duration({ doc: "" }),
};

export type Filter = (file: Found) => boolean;

export function contentTypeOf({ path }: Found): string | undefined {
  return CONTENT_TYPES.get(extname(path).toLowerCase());
}

export function checkPatterns({ parameters }: Use): void {
  const areRegular = !/ant/i.test(parameters.literal("fileFilterType") ?? "");
  const names = ["filePattern", "sourceFilePattern", "matchingPattern"];
  for (const name of areRegular ? [...names, "includeFiles", "excludeFiles"] : names)
    wholeMatch(parameters.literal(name) ?? "", parameters.at(name));
}

function fromAnt(patterns: string): string {
  const each = patterns.split(",").map((pattern) => pattern.trim());
  return each.map((pattern) => pattern.replaceAll(/./g, (mark) => WILDCARDS[mark] ?? escapeRegExp(mark))).join("|");
}

export function nameFilter(pattern = "(?s).*"): Filter {
  const whole = javaRegExp(pattern, { whole: true });
  return ({ path }) => whole.test(basename(path));
}

/** Undefined if all files are meant. As in WSO2, the filters take the place of the pattern. */
export function filterOf(values: Values<typeof FILTERS>, pattern: string | undefined): Filter | undefined {
  const { fileFilterType, includeFiles, excludeFiles, maxFileAge } = values;
  if ((includeFiles ?? excludeFiles ?? maxFileAge) === undefined)
    return pattern === undefined ? undefined : nameFilter(pattern);
  const compile = (written: string | undefined): Filter | undefined =>
    written === undefined ? undefined : nameFilter(fileFilterType === "ant" ? fromAnt(written) : written);
  const included = compile(includeFiles);
  const excluded = compile(excludeFiles);
  const oldest = maxFileAge ? clock.now() - maxFileAge : -Infinity;
  return (file) => (included?.(file) ?? true) && !excluded?.(file) && file.modified >= oldest;
}

export async function existing(files: Workspace, name: string, kind?: "file" | "folder"): Promise<Found> {
  const path = await files.locate(name);
  const found = await files.find(path);
  if (!found) throw failure("ILLEGAL_PATH", `${files.store.prefix}${path} does not exist.`);
  if (kind && found.isFile !== (kind === "file"))
    throw failure("ILLEGAL_PATH", `${files.store.prefix}${path} is not a ${kind}.`);
  return found;
}

/** All that is in a folder, down to `depth` levels. A folder comes before what it holds. */
export async function everythingIn(files: Workspace, folder: string, depth = Infinity): Promise<Found[]> {
  const all: Found[] = [];
  async function add(parent: string, level: number): Promise<void> {
    for (const child of level > depth ? [] : await files.children(parent)) {
      if (all.push(child) > MOST_FILES)
        throw failure("OPERATION_ERROR", `${folder} holds more than ${MOST_FILES} files and folders.`);
      if (!child.isFile) await add(child.path, level + 1);
    }
  }
  await add(folder, 1);
  return all;
}

interface Checking {
  readonly x: Exchange;
  readonly files: Workspace;
  readonly values: Values<typeof SIZE_CHECK>;
}

/** Those whose size stays the same for `timeBetweenSizeCheck`. */
export async function settled({ x, files, values }: Checking, candidates: readonly Found[]): Promise<readonly Found[]> {
  if (!values.timeBetweenSizeCheck) return candidates;
  await flowClock.sleep(values.timeBetweenSizeCheck, x.signal);
  const kept: Found[] = [];
  for (const file of candidates) if (!file.isFile || (await files.find(file.path))?.size === file.size) kept.push(file);
  return kept;
}

export async function requireSettled(call: Checking, file: Found): Promise<Found> {
  if ((await settled(call, [file])).length === 0) throw new Error(`${file.path} is still being written.`);
  return file;
}
