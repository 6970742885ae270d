import { readFileSync, statSync } from "node:fs";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Key, PartialConfig, PrivateKey } from "openpgp";
import { lastCause, type Pgp } from "./library.ts";

const ARMORED_KEYS = /-----BEGIN PGP (\w+) KEY BLOCK-----[^]*?-----END PGP \1 KEY BLOCK-----/g;
const KEY_ID = /^(?:0x)?([\da-f]{16,64})$/i;

export function nameOf(key: Key): string {
  return `${key.getUserIDs()[0] ?? "a key"} (${key.getKeyID().toHex().toUpperCase()})`;
}

function isCalled(key: Key, wanted: string): boolean {
  const digits = KEY_ID.exec(wanted.replaceAll(" ", ""))?.[1]?.toLowerCase();
  if (digits && key.getKeys().some((part) => [part.getFingerprint(), part.getKeyID().toHex()].includes(digits)))
    return true;
  const lowered = wanted.toLowerCase();
  return key.getUserIDs().some((id) => id.toLowerCase() === lowered || id.toLowerCase().endsWith(`<${lowered}>`));
}

/** A file of keys. It is read again when it has changed, so a partner's new key needs no redeploy. */
export class KeyRing {
  readonly #pgp: Pgp;
  readonly #path: string;
  readonly #config: PartialConfig;
  #version = "";
  #keys: Promise<Key[]> | undefined;
  readonly #opened = new WeakMap<Key, Promise<PrivateKey>>();

  constructor(pgp: Pgp, path: string, config: PartialConfig) {
    this.#pgp = pgp;
    this.#path = path;
    this.#config = config;
  }

  problem(message: string, hint?: string): Problem {
    return new Problem("PGP_KEY_UNUSABLE", { at: { file: this.#path }, message, hint });
  }

  all(): Promise<Key[]> {
    const { ino, size, ctimeMs } = statSync(this.#path);
    const version = `${ino} ${size} ${ctimeMs}`;
    if (version !== this.#version) this.#keys = this.#parse(readFileSync(this.#path));
    this.#version = version;
    return this.#keys!;
  }

  /** A whole address, user ID or fingerprint finds all its keys. A part of a user ID must fit one key alone. */
  async named(wanted: string): Promise<Key[]> {
    const keys = await this.all();
    const exact = keys.filter((key) => isCalled(key, wanted));
    if (exact.length > 0) return exact;
    // bob@example.org is a part of jimbob@example.org, who is someone else.
    const isAddress = /^[^\s<>@]+@\S+\.\w+$/.test(wanted);
    const fitting = isAddress ? [] : keys.filter((key) => key.getUserIDs().some((id) => id.includes(wanted)));
    if (fitting.length === 1) return fitting;
    if (fitting.length === 0)
      throw this.problem(`No key is for "${wanted}".`, `It holds: ${keys.map(nameOf).join(", ")}.`);
    throw this.problem(`"${wanted}" fits several keys: ${fitting.map(nameOf).join(", ")}.`, "Give the whole address.");
  }

  /** The keys of these names that can do the job today. With no name, the ring must have one key. */
  async usable(names: readonly string[], job: "encrypt" | "sign", option: string): Promise<Key[]> {
    const all = await this.all();
    if (names.length === 0 && all.length > 1)
      throw this.problem(`It holds several keys: ${all.map(nameOf).join(", ")}.`, `Name one in "${option}".`);
    const groups = names.length === 0 ? [all] : await Promise.all(names.map((name) => this.named(name)));
    return [...new Set((await Promise.all(groups.map((keys) => this.#fit(keys, job)))).flat())];
  }

  /** Those of the keys that are secret and that the password opens. */
  async opened(keys: readonly Key[], password: string | undefined, option: string): Promise<PrivateKey[]> {
    const secret = keys.filter((key) => key.isPrivate());
    if (secret.length === 0) throw this.problem("It holds no secret key.", "Export it with: gpg --export-secret-keys");
    const tries = await Promise.allSettled(secret.map((key) => this.#open(key, password)));
    const opened = tries.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
    if (opened.length > 0) return opened;
    const lacking = password === undefined ? `"${option}" is not given` : `"${option}" does not open it`;
    throw this.problem(`The key of ${nameOf(secret[0]!)} is locked, and ${lacking}.`);
  }

  #open(key: PrivateKey, passphrase = ""): Promise<PrivateKey> {
    if (key.isDecrypted()) return Promise.resolve(key);
    if (!this.#opened.has(key))
      this.#opened.set(key, this.#pgp.decryptKey({ privateKey: key, passphrase, config: this.#config }));
    return this.#opened.get(key)!;
  }

  async #fit(keys: readonly Key[], job: "encrypt" | "sign"): Promise<Key[]> {
    const config = { ...this.#pgp.config, ...this.#config };
    const find = job === "encrypt" ? "getEncryptionKey" : "getSigningKey";
    const tries = await Promise.allSettled(keys.map((key) => key[find](undefined, undefined, undefined, config)));
    const fit = keys.filter((_, index) => tries[index]!.status === "fulfilled");
    if (fit.length > 0) return fit;
    const cause = lastCause(messageOf((tries[0] as PromiseRejectedResult).reason));
    throw this.problem(`The key of ${nameOf(keys[0]!)} cannot ${job}: ${cause}.`, weaknessHint(cause));
  }

  async #parse(bytes: Buffer): Promise<Key[]> {
    const config = this.#config;
    const blocks = bytes.toString("latin1").match(ARMORED_KEYS);
    try {
      if (!blocks) return await this.#pgp.readKeys({ binaryKeys: bytes, config });
      return (await Promise.all(blocks.map((armoredKeys) => this.#pgp.readKeys({ armoredKeys, config })))).flat();
    } catch (error) {
      const hint =
        "Write one with gpg --export or gpg --export-secret-keys. GnuPG's own pubring.kbx is not a key ring.";
      throw this.problem(`It is no PGP key ring: ${lastCause(messageOf(error))}.`, hint);
    }
  }
}

export function weaknessHint(cause: string): string | undefined {
  if (!/too weak|insecure/i.test(cause)) return undefined;
  return 'Ask for a key or signature of today\'s strength, or set "allowWeakAlgorithms".';
}
