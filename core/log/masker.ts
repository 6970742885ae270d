import { escapeRegExp, isPlaceholder, LRUCache, MASK, maskByPlace } from "../internal/index.ts";

/** Shorter ones are hidden only where they are a whole value, since they would blank out ordinary words. */
const SHORTEST_IN_TEXT = 6;
const SHORTEST_AS_VALUE = 3;
/** Could be the name of a file, a route or a queue. */
const NAME_LIKE = /^(?=.{1,32}$)[a-z]+(?:[-_.][a-z]+)*\d*$/i;
/** As a secret it counts as a name too, since it stands in every form and connection string. */
const COMMONEST_KEY = "password";
const MOST_NAMES = 10_000;
const NO_NAMES: ReadonlySet<string> = new Set();

/** A secret that looks like a name counts only as a word by itself, never as part of a name, a path or a URI. */
function patternOf(secret: string): string {
  const literal = escapeRegExp(secret);
  if (secret.length < SHORTEST_IN_TEXT) return String.raw`(?<==)${literal}(?![\w.:/-])`;
  return NAME_LIKE.test(secret) ? String.raw`(?<![\w./:-])${literal}(?![\w/-]|[.:]\w|:\/\/)` : literal;
}

/** A route that puts a secret into a body or an address has it escaped there, and still easy to read. */
function spellingsOf(secret: string): string[] {
  const inXml = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const inJson = JSON.stringify(secret).slice(1, -1);
  const inAddress = encodeURIComponent(Buffer.from(secret).toString());
  return [secret, inJson, inXml, inXml.replaceAll('"', "&quot;"), inAddress];
}

function isPartOf(name: string, secret: string): boolean {
  if (name === secret) return true;
  return name.includes(secret) && new RegExp(`(?<![a-z\\d])${escapeRegExp(secret)}(?![a-z\\d])`, "i").test(name);
}

/**
 * Hides secrets in all that the container shows. It goes by where they stand. Beyond that it hides the secrets that
 * configuration has delivered wherever they turn up, except one that is also a name: a blank there would give it away.
 */
export class Masker {
  /** Is told of each new secret. */
  onSecret: ((secret: string) => void) | undefined;
  readonly #secrets = new Set<string>();
  readonly #names = new LRUCache<string, true>({ max: MOST_NAMES });
  /** The secrets that are also names. */
  readonly #exempt = new Set<string>();
  #pattern: RegExp | undefined;

  remember(secret: string): void {
    if (secret.length < SHORTEST_AS_VALUE || this.#secrets.has(secret)) return;
    this.#secrets.add(secret);
    this.onSecret?.(secret);
    if (secret === COMMONEST_KEY || [...this.#names.keys()].some((name) => isPartOf(name, secret)))
      this.#exempt.add(secret);
    this.#compile();
  }

  /** The name of a bundle, a configuration, a logger or a user. */
  addName(name: string): void {
    if (this.#names.has(name)) return;
    this.#names.set(name, true);
    const exempt = [...this.#secrets].filter((secret) => isPartOf(name, secret));
    for (const secret of exempt) this.#exempt.add(secret);
    if (exempt.length > 0) this.#compile();
  }

  /** `names` are further names in the text. */
  mask(text: string, names: ReadonlySet<string> = NO_NAMES): string {
    return this.#hideKnown(maskByPlace(text), names);
  }

  /** For one setting, field or argument. `secret` says that its key or its description calls it one. */
  maskValue(value: string, secret: boolean): string {
    if (value === "" || isPlaceholder(value)) return value;
    return secret ? MASK : this.#hideKnown(maskByPlace(value, true), NO_NAMES);
  }

  #hideKnown(text: string, names: ReadonlySet<string>): string {
    if (!this.#pattern) return text;
    return text.replaceAll(this.#pattern, (secret) => (names.has(secret) ? secret : MASK));
  }

  #compile(): void {
    const hidden = [...this.#secrets].filter((secret) => !this.#exempt.has(secret));
    const longestFirst = [...new Set(hidden.flatMap(spellingsOf))].sort((left, right) => right.length - left.length);
    this.#pattern = hidden.length > 0 ? new RegExp(longestFirst.map(patternOf).join("|"), "g") : undefined;
  }
}
