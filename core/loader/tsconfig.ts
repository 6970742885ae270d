// What a bundle's tsconfig.json means to the compiler.

import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { TsconfigRaw } from "esbuild";
import type * as GetTsconfig from "get-tsconfig";
import type * as Jsonc from "jsonc-parser";
import { Problem } from "../api/problem.ts";
import { messageOf } from "../internal/errors.ts";

export interface TypeScriptSettings {
  /** For the compiler. The options that only concern type checking mean nothing to it. */
  readonly raw: TsconfigRaw;
  /** Where `paths` and `baseUrl` say that a specifier may be. */
  candidatesFor(specifier: string): readonly string[];
  /** Throws if the settings would give this source another meaning than we can. */
  check(source: string, file: string): void;
}

const DECORATOR = /^[ \t]*(?:export\s+)?@[A-Za-z_$][\w$.]*[(\s]/m;
const BLOCK_COMMENT = /\/\*[^]*?\*\//g;

const NO_SETTINGS: TypeScriptSettings = { raw: {}, candidatesFor: () => [], check: () => undefined };

/** Nothing else in a source depends on what we cannot honour, so a bundle with no decorator runs all the same. */
function refusingDecorators(reason: string, hint: string): TypeScriptSettings["check"] {
  return (source, file) => {
    if (!/\.[cm]?tsx?$/.test(file) || !DECORATOR.test(source.replaceAll(BLOCK_COMMENT, ""))) return;
    throw new Problem("COMPILE_FAILED", { at: { file }, message: `It uses decorators, and ${reason}`, hint });
  };
}

const getTsconfig = (): typeof GetTsconfig => createRequire(import.meta.url)("get-tsconfig") as typeof GetTsconfig;

function settingsOf(path: string, config: GetTsconfig.TsConfigJsonResolved): TypeScriptSettings {
  const { paths: _paths, baseUrl: _baseUrl, emitDecoratorMetadata, ...compilerOptions } = config.compilerOptions ?? {};
  const withoutMetadata = refusingDecorators(
    "tsconfig.json sets emitDecoratorMetadata, which needs TypeScript's own compiler.",
    'Remove that option and state the types in the decorators, as in @Column("text"). Or compile with tsc, and deploy the result.',
  );
  return {
    raw: { compilerOptions } as TsconfigRaw,
    candidatesFor: getTsconfig().createPathsMatcher({ path, config }) ?? NO_SETTINGS.candidatesFor,
    check: emitDecoratorMetadata ? withoutMetadata : NO_SETTINGS.check,
  };
}

/** What a file extends is often a development tool, or lies above the bundle. What it says itself still counts. */
function ownSettingsOf(path: string, cause: unknown): TypeScriptSettings {
  const check = refusingDecorators(
    `tsconfig.json, which says what they mean, cannot be read: ${messageOf(cause)}`,
    'What it "extends" must be in the bundle, or among its dependencies. Or set both experimentalDecorators and emitDecoratorMetadata in the file itself.',
  );
  const { parse } = createRequire(import.meta.url)("jsonc-parser") as typeof Jsonc;
  try {
    const { compilerOptions = {} } = parse(readFileSync(path, "utf8").trim()) as GetTsconfig.TsConfigJsonResolved;
    const settings = settingsOf(path, { compilerOptions });
    const isStated = "experimentalDecorators" in compilerOptions && "emitDecoratorMetadata" in compilerOptions;
    return isStated ? settings : { ...settings, check };
  } catch {
    return { ...NO_SETTINGS, check };
  }
}

export function readTypeScriptSettings(root: string): TypeScriptSettings {
  const path = join(root, "tsconfig.json");
  if (!existsSync(path)) return NO_SETTINGS;
  try {
    return settingsOf(path, getTsconfig().parseTsconfig(path));
  } catch (error) {
    return ownSettingsOf(path, error);
  }
}
