// Java's own two formats. JCEKS is JKS with a stronger cipher, and with secret keys.
import { createPrivateKey, createSecretKey, hash } from "node:crypto";
import { Der } from "./der.ts";
import { JavaData } from "./java-data.ts";
import { utf16 } from "./password-schemes.ts";
import { decryptKey, decryptWith, StoreFault, WRONG_PASSWORD, type StoreEntry } from "./protection.ts";

const KIND = { privateKey: 1, certificate: 2, secretKey: 3 };
const CHECKSUM_BYTES = 20;
const CHECKSUM_PHRASE = Buffer.from("Mighty Aphrodite");

function readEntry(data: JavaData, version: number): StoreEntry {
  const certificate = (): Buffer => {
    if (version > 1) data.text();
    return data.bytes(data.number(4));
  };
  const kind = data.number(4);
  const alias = data.text().toLowerCase();
  // When it was made.
  data.bytes(8);
  if (kind === KIND.certificate) return { alias, certificates: [certificate()] };
  if (kind === KIND.privateKey) {
    const info = new Der(data.bytes(data.number(4)));
    const certificates: Buffer[] = [];
    for (let left = data.number(4); left > 0; left--) certificates.push(certificate());
    return {
      alias,
      certificates,
      openKey: (password) => createPrivateKey({ key: decryptKey(info, password), format: "der", type: "pkcs8" }),
    };
  }
  if (kind !== KIND.secretKey) throw new RangeError("An entry is of no known kind.");
  const sealed = data.object() as { sealAlg: string; encodedParams: Buffer; encryptedContent: Buffer };
  return {
    alias,
    certificates: [],
    openKey(password) {
      const plain = decryptWith(sealed.sealAlg, new Der(sealed.encodedParams), sealed.encryptedContent, password);
      const { key, encoded } = new JavaData(plain).object();
      return createSecretKey((key ?? encoded) as Buffer);
    },
  };
}

/** As in Java, without a password the store is read unchecked. */
export function readJks(bytes: Buffer, password: string | undefined): StoreEntry[] {
  const content = bytes.subarray(0, -CHECKSUM_BYTES);
  if (password !== undefined) {
    const checksum = hash("sha1", Buffer.concat([utf16(password), CHECKSUM_PHRASE, content]), "buffer");
    if (!checksum.equals(bytes.subarray(-CHECKSUM_BYTES))) throw new StoreFault(WRONG_PASSWORD);
  }
  const data = new JavaData(content.subarray(4));
  const version = data.number(4);
  const entries: StoreEntry[] = [];
  for (let left = data.number(4); left > 0; left--) entries.push(readEntry(data, version));
  return entries;
}
