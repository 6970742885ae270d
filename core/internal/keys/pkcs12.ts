// RFC 7292. Node reads such a file only into a TLS context, which gives no key back.
import { createHmac, createPrivateKey, createSecretKey, hash } from "node:crypto";
import { Der } from "./der.ts";
import { pkcs12Bytes, PURPOSE } from "./password-schemes.ts";
import { decrypt, decryptKey, iterationsOf, known, StoreFault, WRONG_PASSWORD, type StoreEntry } from "./protection.ts";

const PLAIN_DATA = "1.2.840.113549.1.7.1";
const FRIENDLY_NAME = "1.2.840.113549.1.9.20";
const LOCAL_KEY_ID = "1.2.840.113549.1.9.21";
const BAG = {
  key: "1.2.840.113549.1.12.10.1.1",
  encryptedKey: "1.2.840.113549.1.12.10.1.2",
  certificate: "1.2.840.113549.1.12.10.1.3",
  secret: "1.2.840.113549.1.12.10.1.5",
};
const DIGESTS = new Map([
  ["1.3.14.3.2.26", "sha1"],
  ["2.16.840.1.101.3.4.2.1", "sha256"],
  ["2.16.840.1.101.3.4.2.2", "sha384"],
  ["2.16.840.1.101.3.4.2.3", "sha512"],
]);

interface Bag {
  readonly kind: string;
  readonly value: Der;
  readonly name: string | undefined;
  /** Joins a key and its certificate. */
  readonly keyId: string | undefined;
}

function checkMac(mac: Der, content: Buffer, password: string): void {
  const digest = known(DIGESTS, mac.at(0, 0, 0));
  const { length } = hash(digest, "", "buffer");
  const key = pkcs12Bytes(digest, PURPOSE.mac, length, password, mac.at(1).content, iterationsOf(mac.items[2]));
  if (!createHmac(digest, key).update(content).digest().equals(mac.at(0, 1).content))
    throw new StoreFault(WRONG_PASSWORD);
}

function readBag(bag: Der): Bag {
  const attribute = (id: string): Buffer | undefined =>
    bag.items[2]?.items.find((item) => item.at(0).id === id)?.at(1, 0).content;
  const name = attribute(FRIENDLY_NAME);
  return {
    kind: bag.at(0).id,
    value: bag.at(1, 0),
    name: name && Buffer.from(name).swap16().toString("utf16le").toLowerCase(),
    keyId: attribute(LOCAL_KEY_ID)?.toString("hex"),
  };
}

function bagsOf(part: Der, password: string | undefined): Bag[] {
  if (part.at(0).id === PLAIN_DATA) return part.at(1, 0, 0).items.map(readBag);
  if (password === undefined) throw new StoreFault("it needs a password");
  const encrypted = part.at(1, 0, 1);
  return new Der(decrypt(encrypted.at(1), encrypted.at(2).content, password)).items.map(readBag);
}

const certificateIn = ({ value }: Bag): Buffer => value.at(1, 0).content;

export function readPkcs12(bytes: Buffer, password: string | undefined): StoreEntry[] {
  const file = new Der(bytes);
  const content = file.at(1, 1, 0);
  const mac = file.items[2];
  if (mac && password !== undefined) checkMac(mac, content.content, password);
  const bags = content.at(0).items.flatMap((part) => bagsOf(part, password));
  const certificates = bags.filter(({ kind }) => kind === BAG.certificate);
  return bags.flatMap((bag, index): StoreEntry[] => {
    const { kind, value, keyId } = bag;
    const alias = bag.name ?? String(index + 1);
    if (kind === BAG.certificate) return keyId === undefined ? [{ alias, certificates: [certificateIn(bag)] }] : [];
    if (kind === BAG.secret) {
      const secretFor = (given: string): Buffer => new Der(decryptKey(value.at(1, 0, 0), given)).at(2).content;
      return [{ alias, certificates: [], openKey: (given) => createSecretKey(secretFor(given)) }];
    }
    if (kind !== BAG.key && kind !== BAG.encryptedKey) return [];
    const keyFor = (given: string): Buffer => (kind === BAG.key ? value.whole : decryptKey(value, given));
    return [
      {
        alias,
        certificates: certificates.filter((other) => keyId !== undefined && other.keyId === keyId).map(certificateIn),
        openKey: (given) => createPrivateKey({ key: keyFor(given), format: "der", type: "pkcs8" }),
      },
    ];
  });
}
