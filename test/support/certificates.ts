// Certificates and key stores made with Node alone, which can sign but has no writer for either format.
import {
  createHash,
  createHmac,
  createPrivateKey,
  generateKeyPairSync,
  randomBytes,
  sign,
  X509Certificate,
} from "node:crypto";
import { join } from "node:path";
import { temporaryFolder } from "./index.ts";

const DAY_MS = 86_400_000;
const hex = (digits) => Buffer.from(digits, "hex");

/** One value in DER. */
function der(tag, ...parts) {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  return Buffer.concat([
    Buffer.from([
      tag,
      ...(length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255]),
    ]),
    content,
  ]);
}
const [integer, octets, sequence, set, explicit] = [0x02, 0x04, 0x30, 0x31, 0xa0].map(
  (tag) =>
    (...parts) =>
      der(tag, ...parts),
);
const oid = (digits) => der(0x06, hex(digits));
const ID = {
  commonName: oid("550403"),
  altName: oid("551d11"),
  constraints: oid("551d13"),
  ecdsaWithSha256: oid("2a8648ce3d040302"),
  sha256: oid("608648016503040201"),
  data: oid("2a864886f70d010701"),
  keyBag: oid("2a864886f70d010c0a0101"),
  certBag: oid("2a864886f70d010c0a0103"),
  x509: oid("2a864886f70d01091601"),
};
const inDays = (days) =>
  der(0x17, new Date(Date.now() + days * DAY_MS).toISOString().replaceAll(/^\d\d|[-:T]|\.\d+/g, ""));

/** A self-signed key for localhost: `pem` is the path of key and certificate in one file, `cert` and `key` are their texts. */
export function makeCertificate(name = "localhost") {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const subject = sequence(set(sequence(ID.commonName, der(0x0c, name))));
  const algorithm = sequence(ID.ecdsaWithSha256);
  const hosts = sequence(ID.altName, octets(sequence(der(0x82, "localhost"), der(0x87, [127, 0, 0, 1]))));
  const isAuthority = sequence(ID.constraints, der(0x01, [255]), octets(sequence(der(0x01, [255]))));
  const signed = sequence(
    explicit(integer([2])),
    integer([1], randomBytes(8)),
    algorithm,
    subject,
    sequence(inDays(-1), inDays(2)),
    subject,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(hosts, isAuthority)),
  );
  const cert = new X509Certificate(
    sequence(signed, algorithm, der(0x03, [0], sign("sha256", signed, privateKey))),
  ).toString();
  const key = privateKey.export({ type: "pkcs8", format: "pem" });
  const folder = temporaryFolder({ "key.pem": key, "cert.pem": cert, "both.pem": key + cert });
  const [keyFile, certFile, pem] = ["key.pem", "cert.pem", "both.pem"].map((file) => join(folder, file));
  return { folder, pem, keyFile, certFile, key, cert };
}

/** The bytes of a PKCS #12 store, which only the password opens. Its MAC key is derived in one round. */
export function keyStoreOf({ key, cert }, password) {
  const data = (content) => sequence(ID.data, explicit(octets(content)));
  const content = sequence(
    data(
      sequence(
        sequence(ID.keyBag, explicit(createPrivateKey(key).export({ type: "pkcs8", format: "der" }))),
        sequence(ID.certBag, explicit(sequence(ID.x509, explicit(octets(new X509Certificate(cert).raw))))),
      ),
    ),
  );
  const salt = randomBytes(8);
  const blocks = [3, salt, Buffer.from(`${password}\0`, "utf16le").swap16()].map((fill) => Buffer.alloc(64, fill));
  const mac = createHmac("sha256", createHash("sha256").update(Buffer.concat(blocks)).digest())
    .update(content)
    .digest();
  return sequence(
    integer([3]),
    data(content),
    sequence(sequence(sequence(ID.sha256, der(0x05)), octets(mac)), octets(salt)),
  );
}
