// Each evaluated revision has a script name of its own, by which a stack frame leads back to its bundle and its source.
import { existsSync, readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload } from "node:module";
import { join } from "node:path";
import { isProblem, Problem, type Place } from "../api/index.ts";
import { messageOf } from "../internal/errors.ts";
import type { ResourceTracker } from "./resources.ts";
import { SCRIPTS_SKIPPED } from "./specifiers.ts";

export interface CodeOwner {
  readonly bundleId: number;
  /** The folder of its CommonJS files. */
  readonly root: string;
  readonly shipped: boolean;
  /** Absent for a library, which acts for whoever calls it. */
  readonly resources: ResourceTracker | undefined;
  readonly crash: (error: unknown) => void;
  display(path: string): string;
  sourceMap(): string | undefined;
}

const SCRIPT_FRAME = /(serai-bundle:[^\s()]*?#\d+):(\d+):(\d+)/g;
const PACKAGE_FRAME = /\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/;
/** How the compiler spells the call of an imported function, which V8 quotes in its errors. */
const COMPILED_IMPORT = /\(0 , import_\w+\.([\w$]+)\)/g;
const owners = new Map<string, CodeOwner>();
const parsedMaps = new WeakMap<CodeOwner, SourceMap>();
let serial = 0;

export function nameScript(bundleName: string): string {
  return `serai-bundle:${encodeURI(bundleName).replaceAll(/[()#]/g, "_")}#${++serial}`;
}

export function setOwner(script: string, owner: CodeOwner | undefined): void {
  if (owner) owners.set(script, owner);
  else owners.delete(script);
}

export function ownerOfFrame(frame: string): CodeOwner | undefined {
  const [script] = frame.matchAll(SCRIPT_FRAME);
  if (script) return owners.get(script[1]!);
  return frame.includes("/revisions/")
    ? [...owners.values()].findLast(({ root }) => frame.includes(`${root}/`))
    : undefined;
}

export function framesOf(error: unknown): string[] {
  const stack = (error as Error | undefined)?.stack;
  return typeof stack === "string" ? stack.split("\n").filter((line) => line.startsWith("    at ")) : [];
}

function sourcePlace(script: string, line: number, column: number): Required<Place> | undefined {
  const owner = owners.get(script);
  const payload = owner && !parsedMaps.has(owner) ? owner.sourceMap() : undefined;
  if (owner && payload) parsedMaps.set(owner, new SourceMap(JSON.parse(payload) as SourceMapPayload));
  const entry = owner && parsedMaps.get(owner)?.findEntry(line - 1, column - 1);
  if (!owner || !entry || !("originalSource" in entry) || entry.originalSource === undefined) return undefined;
  return { file: owner.display(entry.originalSource), line: entry.originalLine + 1, column: entry.originalColumn + 1 };
}

/** With TypeScript lines, and the causes below. */
export function stackOf(error: unknown, depth = 0): string {
  const { stack, cause } = (error ?? {}) as Error;
  let text = typeof stack === "string" ? stack : messageOf(error);
  for (const [, script] of text.matchAll(SCRIPT_FRAME)) {
    text = text.replaceAll(`${owners.get(script!)?.root}/${script}`, script!);
  }
  const own = text.replaceAll(SCRIPT_FRAME, (frame, script: string, line: string, column: string) => {
    const place = sourcePlace(script, Number(line), Number(column));
    return place ? `${place.file}:${place.line}:${place.column}` : frame;
  });
  return cause === undefined || depth >= 5 ? own : `${own}\nCaused by: ${stackOf(cause, depth + 1)}`;
}

/** The innermost line of a user's bundle that the error passed through. */
function placeOf(error: unknown): Place | undefined {
  for (const [, script, line, column] of framesOf(error).join("\n").matchAll(SCRIPT_FRAME)) {
    const place = owners.get(script!)?.shipped ? undefined : sourcePlace(script!, Number(line), Number(column));
    if (place && !place.file.includes("serai-host:")) return place;
  }
  return undefined;
}

/** The innermost bundle of a user's in a stack. A library acts for whoever calls it, so it gives only the line. */
export function usersFrameOf(error: Error): { readonly bundleId: number; readonly at: Place | undefined } | undefined {
  const owner = framesOf(error)
    .map(ownerOfFrame)
    .find((candidate) => candidate?.resources !== undefined && !candidate.shipped);
  return owner && { bundleId: owner.bundleId, at: placeOf(error) };
}

/**
 * The line of a user's bundle from which this call came. The source map is read only when someone looks at the place.
 */
export function callerPlace(): Place | undefined {
  const frame = [...(new Error().stack ?? "").matchAll(SCRIPT_FRAME)].find(
    ([, script]) => owners.get(script!)?.shipped === false,
  );
  if (!frame) return undefined;
  const script = frame[1]!;
  const line = Number(frame[2]);
  const column = Number(frame[3]);
  let found: Place | undefined;
  const place = (): Place => {
    found ??= sourcePlace(script, line, column) ?? { file: script };
    return found;
  };
  return {
    get file() {
      return place().file;
    },
    get line() {
      return place().line;
    },
    get column() {
      return place().column;
    },
  };
}

/** For an error that passed through a package whose install scripts were not run. */
function skippedScriptsHint(error: unknown): string | undefined {
  const folders = framesOf(error).flatMap((frame) => PACKAGE_FRAME.exec(frame)?.[0] ?? []);
  const mark = folders.map((folder) => join(folder, SCRIPTS_SKIPPED)).find((path) => existsSync(path));
  if (mark === undefined) return undefined;
  const name = readFileSync(mark, "utf8");
  return `${name} has install scripts, which were not run. If it needs them, put "allowScripts": ["${name}"] under "bundle" in package.json.`;
}

/** Holds only text, so that it keeps no old revision alive and reads the same once that is gone. */
export function asProblem(error: unknown, code: string, activity: string): Problem {
  if (isProblem(error)) return error;
  const systemCode = (error as NodeJS.ErrnoException | undefined)?.code;
  const traced = framesOf(error).length > 0 || systemCode !== undefined;
  const cause = traced ? { message: messageOf(error), stack: stackOf(error), code: systemCode } : undefined;
  const [, absent] = new RegExp(`^${COMPILED_IMPORT.source} is not a function$`).exec(messageOf(error)) ?? [];
  const hint = absent
    ? `Check which module "${absent}" is imported from: that one exports no such function.`
    : skippedScriptsHint(error);
  const problem = new Problem(code, {
    message: `${activity}: ${messageOf(error).replaceAll(COMPILED_IMPORT, "$1")}`,
    hint,
    at: placeOf(error),
    cause,
  });
  problem.stack = problem.message;
  return problem;
}
