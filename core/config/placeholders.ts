import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Problem, type Home, type Place } from "../api/index.ts";
import { decodeDefinition, didYouMean, isInside } from "../internal/index.ts";

export interface Surroundings {
  readonly home: Home;
  /** The folders of configuration that may hold secrets, the first to be tried first. */
  readonly folders: readonly string[];
  /** Under a check, gives a value for a secret or an environment variable that is not there. */
  readonly standIn?: (name: string, at: Place | undefined) => string | undefined;
  readonly onSecret: (value: string) => void;
  /** Hears of each file in which a secret is looked for, before it is read. */
  readonly onSecretFile?: (path: string) => void;
}

const MAX_DEPTH = 50;
const MAX_LENGTH = 1 << 20;

function homeVariables({ root, etc, data }: Home): Map<string, string> {
  const folders = Object.entries({ home: root, base: root, etc, data, log: join(data, "log") });
  return new Map(
    ["serai", "karaf"].flatMap((prefix) => folders.map(([name, path]) => [`${prefix}.${name}`, path] as const)),
  );
}

function readSecret(
  name: string,
  { folders: ofConfiguration, onSecret, onSecretFile }: Surroundings,
): string | undefined {
  const folders = process.env.SERAI_SECRETS
    ? [process.env.SERAI_SECRETS]
    : ofConfiguration.flatMap((folder) => [join(folder, "secrets"), folder]);
  const paths =
    name === ""
      ? []
      : folders.filter((folder) => isInside(folder, join(folder, name))).map((folder) => join(folder, name));
  for (const candidate of paths) onSecretFile?.(candidate);
  const path = paths.find(existsSync);
  if (path === undefined) return undefined;
  const secret = decodeDefinition(readFileSync(path), path).replace(/\r?\n$/, "");
  onSecret(secret);
  return secret;
}

function remedyFor(name: string): string {
  // Routes ask for secrets too, and write a default in another way.
  if (name.startsWith("secret:")) return `Put it in the file etc/secrets/${name.slice(7)}.`;
  const remedy = name.startsWith("env:") ? "Set that environment variable" : "Define it";
  return `${remedy}, or give a default: \${${name}:-value}`;
}

/** The index of the bracket that closes the one at `open`. */
function closingOf(template: string, open: number): number {
  const [opener, closer] = template[open] === "{" ? "{}" : "[]";
  for (let index = open, depth = 0; index < template.length; index++) {
    if (template[index] === opener) depth++;
    else if (template[index] === closer && --depth === 0) return index;
  }
  return -1;
}

/**
 * Fills `${name}`, `${name:-default}`, `${name:+other}` and `$[env:X;default=d]`. A backslash before `$` keeps it as
 * text.
 */
export function expandPlaceholders(
  template: string,
  variables: ReadonlyMap<string, string>,
  around: Surroundings,
  at?: Place,
): string {
  const refuse = (message: string, hint?: string): never => {
    throw new Problem("PLACEHOLDER_INVALID", { at, message, hint });
  };
  const known = new Map<string, string>();
  const valueOf = (name: string, trail: readonly string[]): string | undefined => {
    if (name.startsWith("env:")) return process.env[name.slice(4)];
    if (name.startsWith("secret:")) return readSecret(name.slice(7), around);
    const written = variables.get(name);
    if (written === undefined) return homeVariables(around.home).get(name);
    if (trail.includes(name)) refuse(`The placeholders form a cycle: ${[...trail, name].join(" → ")}.`);
    if (!known.has(name)) known.set(name, expand(written, [...trail, name]));
    return known.get(name);
  };
  const fill = (inner: string, trail: readonly string[]): string => {
    const [, written = inner, operator, other = ""] =
      /^((?:\$\{[^}]*\}|[^$])*?)(:-|:\+|;default=)([^]*)$/.exec(inner) ?? [];
    const name = expand(written, [...trail, ""]).trim();
    const value = valueOf(name, trail);
    if (operator === ":+") return value ? expand(other, [...trail, ""]) : "";
    if (operator) return value || expand(other, [...trail, ""]);
    return (
      value ??
      (/^(env|secret):/.test(name) ? around.standIn?.(name, at) : undefined) ??
      refuse(`The placeholder \${${name}} has no value.`, didYouMean(name, variables.keys()) ?? remedyFor(name))
    );
  };
  const expand = (text: string, trail: readonly string[]): string => {
    if (trail.length > MAX_DEPTH) refuse(`Placeholders are nested more than ${MAX_DEPTH} deep.`);
    const opening = /\\?\$(?:\{|\[(?=env:|secret:))/g;
    let result = "";
    let position = 0;
    for (;;) {
      opening.lastIndex = position;
      const match = opening.exec(text);
      if (!match) return result + text.slice(position);
      const open = opening.lastIndex - 1;
      result += text.slice(position, match.index);
      if (match[0].startsWith("\\")) {
        result = result + match[0].slice(1);
        position = open + 1;
        continue;
      }
      const close = closingOf(text, open);
      if (close < 0) refuse("A placeholder is never closed.", "In a .cfg file, write \\\\${ for the text itself.");
      const inner = text.slice(open + 1, close);
      result += fill(text[open] === "[" ? inner.replace(/;type=[^;]*/, "") : inner, trail);
      position = close + 1;
      if (result.length > MAX_LENGTH) refuse("A value grows past 1 MB when its placeholders are filled.");
    }
  };
  return expand(template, []);
}
