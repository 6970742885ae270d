const MASK = "********";
const SECRET_WORDS = String.raw`passw(?:or)?d|passphrase|secret(?:[-_.]?(?:access)?key)?|token|api[-_.]?keys?|credentials?|(?:private|signing|encryption|access|shared)[-_.]?key`;
const SECRET_KEY = new RegExp(`(?:${SECRET_WORDS}|(?:^|[-_.])(?:pass|pwd?))$`, "i");
const SECRET_ENDING = /[a-z](?:Pass|Pwd?)$/;
const SECRET_ASSIGNMENT = new RegExp(
  String.raw`((?:${SECRET_WORDS}|\bpwd)"?\s?(?:=\s?|:\s?(?=")))(?!\s?\$[{[](?:env|secret):[\w.-]+[}\]])(?:RAW\([^)]*\)|"[^"]*"|[^\s&;,"')]+)`,
  "gi",
);
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)[^\s/]*@/g;
// A digit or an inner capital tells a token from a word, as in "Basic authentication".
const HTTP_CREDENTIALS = /\b(Bearer|Basic) (?=[\w.~+/-]{1,40}[\dA-Z])[\w.~+/-]{8,}=*/g;
// Shorter values would blank out ordinary words.
const SHORTEST_SECRET = 6;

export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key) || SECRET_ENDING.test(key);
}

export function holdsSecret(_path: string, _content: string | Uint8Array): boolean {
  return false;
}

export class Masker {
  readonly #secrets = new Set<string>();

  remember(secret: string): void {
    if (secret.length >= SHORTEST_SECRET) this.#secrets.add(secret);
  }

  mask(text: string): string {
    let masked = text
      .replaceAll(URL_PASSWORD, `$1${MASK}@`)
      .replaceAll(SECRET_ASSIGNMENT, (all, key: string) => key + (all[key.length] === '"' ? `"${MASK}"` : MASK));
    masked = masked.replaceAll(HTTP_CREDENTIALS, `$1 ${MASK}`);
    for (const secret of this.#secrets) masked = masked.replaceAll(secret, MASK);
    return masked;
  }

  /** A placeholder says where a secret is, not what it is, so it stays readable. */
  maskValue(value: string, secret: boolean): string {
    if (/^\$[{[](env|secret):[\w.-]+[}\]]$/.test(value)) return value;
    return secret && value !== "" ? MASK : this.mask(value);
  }
}
