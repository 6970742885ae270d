// How key stores encrypt what they hold.
import { hash, type KeyObject } from "node:crypto";
import type { BlockCipher } from "./ciphers.ts";
import type { Der } from "./der.ts";
import { passwordScheme, pbkdf2Scheme, runCipher, utf16 } from "./password-schemes.ts";

export interface StoreEntry {
  /** In lower case, since Java ignores the case. */
  readonly alias: string;
  /** In DER, its own first. A secret key has none. */
  readonly certificates: readonly Buffer[];
  /** A trusted certificate has none. */
  readonly openKey?: (password: string) => KeyObject;
}

/** Says in words for the user why a store cannot be read. Any other error only means that the bytes made no sense. */
export class StoreFault extends Error {}

export const WRONG_PASSWORD = "its password is wrong, or it was changed";
const CONVERT = "keytool -importkeystore -deststoretype pkcs12 of Java 17 or later writes a store that can be read";
const MOST_ITERATIONS = 5_000_000;
const SHA1_BYTES = 20;

const JKS_PROTECTION = "1.3.6.1.4.1.42.2.17.1.1";
const PBES2 = "1.2.840.113549.1.5.13";
const OLDER_SCHEMES = new Map([
  ["1.3.6.1.4.1.42.2.19.1", "PBEWithMD5AndTripleDES"],
  ["1.2.840.113549.1.12.1.3", "PBEWithSHA1AndDESede"],
]);
const HMACS = new Map([
  ["1.2.840.113549.2.7", "sha1"],
  ["1.2.840.113549.2.9", "sha256"],
  ["1.2.840.113549.2.10", "sha384"],
  ["1.2.840.113549.2.11", "sha512"],
]);
const CIPHERS = new Map<string, [BlockCipher, keyLength: number]>([
  ["2.16.840.1.101.3.4.1.2", ["AES", 16]],
  ["2.16.840.1.101.3.4.1.22", ["AES", 24]],
  ["2.16.840.1.101.3.4.1.42", ["AES", 32]],
  ["1.2.840.113549.3.7", ["DESede", 24]],
]);

/** Looks an algorithm up by its identifier. */
export function known<T>(table: ReadonlyMap<string, T>, { id }: Der): T {
  if (!table.has(id)) throw new StoreFault(`it uses the algorithm ${id}; ${CONVERT}`);
  return table.get(id)!;
}

export function iterationsOf(count: Der | undefined): number {
  const iterations = count?.integer ?? 1;
  if (iterations > MOST_ITERATIONS) throw new StoreFault(`it asks for more than ${MOST_ITERATIONS} rounds of hashing`);
  return iterations;
}

/** A salt, the key masked by a chain of hashes, and a hash to check it by. */
function unmaskJks(data: Buffer, password: string): Buffer {
  const next = (bytes: Buffer): Buffer => hash("sha1", Buffer.concat([utf16(password), bytes]), "buffer");
  const plain = Buffer.from(data.subarray(SHA1_BYTES, -SHA1_BYTES));
  let mask = data.subarray(0, SHA1_BYTES);
  for (let index = 0; index < plain.length; index++) {
    if (index % SHA1_BYTES === 0) mask = next(mask);
    plain[index]! ^= mask[index % SHA1_BYTES]!;
  }
  if (!next(plain).equals(data.subarray(-SHA1_BYTES))) throw new Error("The key does not match its hash.");
  return plain;
}

/** `parameters` are a salt and a count. */
export function decryptWith(schemeName: string, parameters: Der, data: Buffer, password: string): Buffer {
  const secret = { password, salt: parameters.at(0).content, iterations: iterationsOf(parameters.at(1)) };
  return runCipher("decrypt", passwordScheme(schemeName)!, secret, data);
}

/** `algorithm` is an identifier with its parameters. */
export function decrypt(algorithm: Der, data: Buffer, password: string): Buffer {
  const name = algorithm.at(0);
  if (name.id === JKS_PROTECTION) return unmaskJks(data, password);
  if (name.id !== PBES2) return decryptWith(known(OLDER_SCHEMES, name), algorithm.at(1), data, password);
  const derivation = algorithm.at(1, 0, 1);
  // The key's length may stand before the function, which is a sequence.
  const hmac = derivation.items.find(({ tag }) => tag === derivation.tag);
  const scheme = pbkdf2Scheme(hmac ? known(HMACS, hmac.at(0)) : "sha1", ...known(CIPHERS, algorithm.at(1, 1, 0)));
  const secret = { password, salt: derivation.at(0).content, iterations: iterationsOf(derivation.at(1)) };
  return runCipher("decrypt", scheme, { ...secret, iv: algorithm.at(1, 1, 1).content }, data);
}

/** Opens PKCS #8's EncryptedPrivateKeyInfo. */
export function decryptKey(info: Der, password: string): Buffer {
  return decrypt(info.at(0), info.at(1).content, password);
}
