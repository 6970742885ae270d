import { Problem, type Caller, type Container, type Role } from "../../core/api/index.ts";
import { isSecretKey } from "../../core/log/mask.ts";

const ROLES: readonly Role[] = ["viewer", "operator", "admin"];
export const HIDDEN = "********";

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

/** The words with secrets hidden: the described ones, those that the log would hide, and the value after a secret's key. */
export function withoutSecrets(container: Container, words: readonly string[], secrets: readonly string[]): string[] {
  const secretKeys = container.config
    .descriptions()
    .flatMap(({ options }) => Object.keys(options).filter((key) => options[key]!.secret));
  const namesSecret = (word = ""): boolean =>
    /^\w[\w.-]*$/.test(word) && (secretKeys.includes(word) || isSecretKey(word));
  return words.map((word, index) => {
    if (namesSecret(words[index - 1]) && !/^\$\{[\w:.]+\}$/.test(word)) return HIDDEN;
    return container.log.mask(secrets.filter(Boolean).reduce((text, secret) => text.replaceAll(secret, HIDDEN), word));
  });
}

/** The words with each piece of a message replaced by its length. A piece is a whole word, or else part of one such as `--property=a=1`. */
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
