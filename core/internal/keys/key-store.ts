import { X509Certificate, type KeyObject } from "node:crypto";
import { readJks } from "./jks.ts";
import { readPkcs12 } from "./pkcs12.ts";
import { StoreFault, type StoreEntry } from "./protection.ts";

const JAVA_MAGIC = ["feedfeed", "cececece"];

/** Whether it is JKS or JCEKS. */
export function isJavaKeyStore(bytes: Buffer): boolean {
  return JAVA_MAGIC.includes(bytes.toString("hex", 0, 4));
}

function toPem(certificates: readonly Buffer[]): Buffer {
  return Buffer.from(certificates.map((der) => new X509Certificate(der).toString()).join(""));
}

/** A JKS, JCEKS or PKCS #12 file. As in Java, the content decides which. */
export class KeyStore {
  readonly #name: string;
  readonly #password: string | undefined;
  readonly #entries: readonly StoreEntry[];
  /** Opening a key is slow by design. */
  readonly #opened = new Map<string, KeyObject>();

  /** `name` is for messages. */
  constructor(bytes: Buffer, name: string, password?: string) {
    this.#name = name;
    this.#password = password;
    try {
      this.#entries = (isJavaKeyStore(bytes) ? readJks : readPkcs12)(bytes, password);
    } catch (cause) {
      const reason = cause instanceof StoreFault ? cause.message : "it is no whole JKS, JCEKS or PKCS #12 file";
      throw new Error(`The key store ${name} cannot be read: ${reason}`, { cause });
    }
  }

  get aliases(): string[] {
    return this.#entries.map(({ alias }) => alias);
  }

  /** A private or a secret key. Its password is the store's by default. */
  getKey(alias: string | undefined, password = this.#password ?? ""): KeyObject {
    const entry = this.#find(alias, "key", ({ openKey }) => openKey !== undefined);
    const identity = `${entry.alias}\0${password}`;
    try {
      if (!this.#opened.has(identity)) this.#opened.set(identity, entry.openKey!(password));
    } catch (cause) {
      const reason = cause instanceof StoreFault ? cause.message : "its password is wrong";
      throw new Error(`The key "${entry.alias}" in ${this.#name} cannot be read: ${reason}`, { cause });
    }
    return this.#opened.get(identity)!;
  }

  getCertificate(alias: string | undefined): X509Certificate {
    const entry = this.#find(alias, "certificate", ({ certificates }) => certificates.length > 0);
    return new X509Certificate(entry.certificates[0]!);
  }

  /** Its one private key with that key's certificates, as PEM. */
  tlsIdentity(keyPassword: string | undefined): { cert: Buffer; key: Buffer } {
    const isIdentity = (entry: StoreEntry): boolean => entry.openKey !== undefined && entry.certificates.length > 0;
    const { alias, certificates } = this.#find(undefined, "private key", isIdentity);
    const key = this.getKey(alias, keyPassword);
    // Older keytools made these by default. The port would open, and every handshake fail.
    if (key.asymmetricKeyType === "dsa")
      throw new Error(
        `The key "${alias}" in ${this.#name} is DSA, which TLS has dropped; make one with keytool -keyalg RSA`,
      );
    return { cert: toPem(certificates), key: Buffer.from(key.export({ format: "pem", type: "pkcs8" })) };
  }

  /** Each entry's own certificate, as PEM. */
  trusted(): Buffer {
    const own = this.#entries.flatMap(({ certificates }) => certificates.slice(0, 1));
    if (own.length === 0) throw new Error(`${this.#name} holds no certificate`);
    return toPem(own);
  }

  /** Without an alias, it must be the only one of its kind. */
  #find(alias: string | undefined, kind: string, fits: (entry: StoreEntry) => boolean): StoreEntry {
    const candidates = this.#entries.filter(fits);
    const found = alias === undefined ? candidates : candidates.filter((entry) => entry.alias === alias.toLowerCase());
    if (found.length === 1) return found[0]!;
    const choices = candidates.length > 0 ? `; there are: ${candidates.map((entry) => entry.alias).join(", ")}` : "";
    const lack = found.length > 1 ? `more than one ${kind}` : `no ${kind}${alias === undefined ? "" : ` "${alias}"`}`;
    throw new Error(`${this.#name} holds ${lack}${choices}`);
  }
}

/** The certificates of a PEM file or a key store, as PEM. */
export function trustedCertificates(bytes: Buffer, name: string, password: string | undefined): Buffer {
  if (bytes.includes("-----BEGIN ")) return bytes;
  // In DER a sequence starts with this byte.
  if (!isJavaKeyStore(bytes) && bytes[0] !== 0x30) throw new Error(`${name} holds no PEM certificate`);
  return new KeyStore(bytes, name, password).trusted();
}
