// Where the crypto format and the signatures get their keys from.
import { createPrivateKey, createPublicKey, createSecretKey, KeyObject, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { Problem, text } from "caravanserai";
import { toBytes, type LibraryClass, type Site } from "caravanserai/camel-core";
import { KeyStore, messageOf } from "caravanserai/internal";

export const storeOptions = {
  keyStoreParameters: text({ doc: "The id of a `keyStoreParameters` element: a JKS, JCEKS or PKCS #12 file." }),
  alias: text({ doc: "The entry of that store. It can be left out if there is only one." }),
  password: text({ doc: "The password of the key; that of the store by default.", secret: true }),
};

/** Reads a JKS, JCEKS or PKCS #12 file. */
export function readKeyStore(path: string, password?: string): KeyStore {
  return new KeyStore(readFileSync(path), path, password);
}

export function invalid(message: string, hint?: string): Problem {
  return new Problem("OPTION_INVALID", { message, hint });
}

/** What goes wrong with a key that the route names is a fault of the route. */
export function asOption<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw invalid(`${messageOf(error).replace(/\.$/, "")}.`);
  }
}

/** At `prepare` it gives nothing for a store that only a bean of the user's own describes. */
export async function storeOf(reference: string, site: Site): Promise<KeyStore | undefined> {
  const bean = await site.bean(reference);
  const found = site.running ? bean() : site.surroundings.beans.get(reference.replace(/^#(bean:)?/, ""));
  if (found instanceof KeyStore) return found;
  const { resource, password } = (found ?? {}) as { resource?: string; password?: string };
  if (resource === undefined) {
    if (site.running) throw invalid(`"${reference}" is no key store, and names none as its "resource".`);
    return undefined;
  }
  const path = site.resource(site.fill(resource));
  return asOption(() => new KeyStore(readFileSync(path), resource, password && site.fill(password)));
}

export function secretBytes(key: unknown): Buffer {
  if (key instanceof KeyObject && key.type === "secret") return key.export();
  if (key instanceof Uint8Array) return toBytes(key);
  throw new Error("A secret key is a Buffer, or a KeyObject of node:crypto.");
}

export function privateKeyOf(key: unknown): KeyObject {
  return key instanceof KeyObject ? key : createPrivateKey(toBytes(key));
}

export function publicKeyOf(key: unknown): KeyObject {
  if (key instanceof X509Certificate) return key.publicKey;
  return key instanceof KeyObject ? key : createPublicKey(toBytes(key));
}

/** Spring takes a text for its bytes, and a list for their values. */
function bytesOf(value: unknown): Buffer {
  return Array.isArray(value) ? Buffer.from(value.map(Number)) : toBytes(value);
}

export const KEY_CLASSES: readonly LibraryClass[] = [
  {
    names: ["javax.crypto.spec.SecretKeySpec"],
    summary: "A secret key, from its bytes.",
    create: ({ arguments: [bytes] }) => createSecretKey(bytesOf(bytes)),
  },
  {
    names: ["javax.crypto.spec.IvParameterSpec"],
    summary: "An initialisation vector.",
    create: ({ arguments: [bytes] }) => ({ iv: bytesOf(bytes) }),
  },
  {
    names: ["javax.crypto.spec.GCMParameterSpec"],
    summary: "The length of GCM's tag in bits, and its initialisation vector.",
    create: ({ arguments: [bits, bytes] }) => ({ tagLength: Number(bits), iv: bytesOf(bytes) }),
  },
  {
    names: ["org.apache.camel.util.jsse.KeyStoreParameters", "org.apache.camel.support.jsse.KeyStoreParameters"],
    summary: "The file and the password of a key store.",
    create: ({ properties }) => ({ ...properties }),
  },
];
