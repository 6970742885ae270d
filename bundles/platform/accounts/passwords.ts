import { createHmac, randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { Mutex } from "caravanserai/internal";

const HASH = /^scrypt\.(1[0-7])\.([\w-]{22})\.([\w-]{43})$/;
const COST = 14;
const processKey = randomBytes(32);
const hashing = new Mutex();

// One at a time: scrypt shares Node's few worker threads with every file operation.
function derive(password: string, salt: Buffer, cost: number): Promise<Buffer> {
  const run = (): Promise<Buffer> =>
    new Promise((resolve, reject) => {
      scrypt(password.normalize("NFC"), salt, 32, { N: 2 ** cost, maxmem: 2 ** (cost + 11) }, (error, key) =>
        error ? reject(error) : resolve(key),
      );
    });
  return hashing.run(run);
}

export function isHash(stored: string): boolean {
  return HASH.test(stored);
}

/** `scrypt.COST.SALT.KEY`, with the cost as a power of two. */
export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  return `scrypt.${COST}.${salt.toString("base64url")}.${(await derive(password, salt, COST)).toString("base64url")}`;
}

const fingerprint = (password: string): Buffer =>
  createHmac("sha256", processKey).update(password.normalize("NFC")).digest();

/** Remembers what it has verified, so that a client which opens many connections pays for one hash. */
export class PasswordChecker {
  readonly #verified = new Map<string, Buffer>();

  /** A refusal costs one hash whatever is stored, so its time does not tell which names exist. */
  async matches(password: string, stored: string | undefined): Promise<boolean> {
    const hash = HASH.exec(stored ?? "");
    const given = fingerprint(password);
    const known = stored && (hash ? this.#verified.get(stored) : fingerprint(stored));
    if (known && timingSafeEqual(known, given)) return true;
    const key = await derive(password, Buffer.from(hash?.[2] ?? "", "base64url"), Number(hash?.[1] ?? COST));
    if (!hash || !timingSafeEqual(key, Buffer.from(hash[3]!, "base64url"))) return false;
    this.#verified.set(hash[0], given);
    return true;
  }
}
