// What a bundle's tsconfig.json means to the compiler.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { TsconfigRaw } from "esbuild";
import type * as GetTsconfig from "get-tsconfig";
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

export function readTypeScriptSettings(root: string): TypeScriptSettings {
  const path = join(root, "tsconfig.json");
  if (!existsSync(path)) return NO_SETTINGS;
  const { parseTsconfig, createPathsMatcher } = createRequire(import.meta.url)("get-tsconfig") as typeof GetTsconfig;
  try {
    const config = parseTsconfig(path);
    const {
      paths: _paths,
      baseUrl: _baseUrl,
      emitDecoratorMetadata,
      ...compilerOptions
    } = config.compilerOptions ?? {};
    const withoutMetadata = refusingDecorators(
      "tsconfig.json sets emitDecoratorMetadata, which needs TypeScript's own compiler.",
      'Remove that option and state the types in the decorators, as in @Column("text"). Or compile with tsc, and deploy the result.',
    );
    return {
      raw: { compilerOptions } as TsconfigRaw,
      candidatesFor: createPathsMatcher({ path, config }) ?? NO_SETTINGS.candidatesFor,
      check: emitDecoratorMetadata ? withoutMetadata : NO_SETTINGS.check,
    };
  } catch (error) {
    const check = refusingDecorators(
      `tsconfig.json, which says what they mean, cannot be read: ${messageOf(error)}`,
      'What it "extends" must be in the bundle, or among its dependencies. Or write the options in the file itself.',
    );
    return { ...NO_SETTINGS, check };
  }
}
