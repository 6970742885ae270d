import { Problem, type Caller, type Container, type Role } from "../../core/api/index.ts";
import { isPlaceholder, isSecretKey, MASK, maskByPlace } from "../../core/internal/index.ts";

const ROLES: readonly Role[] = ["viewer", "operator", "admin"];

/** The keys under which commands' results hold names. */
const NAME_KEY = /^(id|name|pid|route|context|queue|topic|destination|logger|user|group|table|dataSource)(Id|Name)?s?$/;
const DEEPEST_NAME = 4;

export function hasRole(caller: Caller, role: Role): boolean {
  return ROLES.includes(role) && ROLES.indexOf(caller.role) >= ROLES.indexOf(role);
}

export function requireRole(caller: Caller, role: Role, what: string): void {
  if (hasRole(caller, role)) return;
  throw new Problem("ROLE_REQUIRED", {
    message: `${what} needs the role ${role}, and ${caller.name} has the role ${caller.role}.`,
    hint: "Ask an admin.",
  });
}

/** The words with secrets hidden: the value after a secret's key, and those that the log would hide. */
export function withoutSecrets({ config, log }: Container, words: readonly string[]): string[] {
  const described = config
    .descriptions()
    .flatMap(({ options }) => Object.keys(options).filter((key) => options[key]!.secret));
  const namesSecret = (word = ""): boolean =>
    /^-{0,2}\w[\w.-]*$/.test(word) && (described.includes(word) || isSecretKey(word));
  return words.map((word, index) =>
    namesSecret(words[index - 1]) && !isPlaceholder(word) ? MASK : log.mask(maskByPlace(word, true)),
  );
}

/** The names in a command's result, which stay whole even if one equals a secret. */
export function namesIn(value: unknown, names = new Set<string>(), key = "", depth = 0): Set<string> {
  if (typeof value === "string" && NAME_KEY.test(key)) names.add(value);
  if (typeof value !== "object" || value === null || depth > DEEPEST_NAME || ArrayBuffer.isView(value)) return names;
  if (Array.isArray(value)) for (const item of value) namesIn(item, names, key, depth + 1);
  else for (const [inner, item] of Object.entries(value)) namesIn(item, names, inner, depth + 1);
  return names;
}

/**
 * The words with each piece of a message replaced by its length. A piece is a whole word, or else part of one such as
 * `--property=a=1`.
 */
export function withoutContent(words: readonly string[], content: readonly (string | undefined)[]): string[] {
  const shown = [...words];
  for (const piece of content.filter(Boolean) as string[]) {
    const index = shown.includes(piece)
      ? shown.lastIndexOf(piece)
      : shown.findLastIndex((word) => word.includes(piece));
    if (index > 0) shown[index] = shown[index]!.replace(piece, `[length ${piece.length}]`);
  }
  return shown;
}
