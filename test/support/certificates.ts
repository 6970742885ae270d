import { generateKeyPairSync, randomBytes } from "node:crypto";
import { join } from "node:path";
import forge from "node-forge";
import { temporaryFolder } from "./index.ts";

const DAY_MS = 86_400_000;
const DNS_NAME = 2;
const IP_ADDRESS = 7;

/**
 * A self-signed key for localhost: `pem` is the path of key and certificate in one file, `cert` and `key` are their
 * texts.
 */
export function makeCertificate(name = "localhost") {
  const pair = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const key = pair.privateKey.export({ type: "pkcs8", format: "pem" });
  const privateKey = forge.pki.privateKeyFromPem(key);
  const subject = [{ name: "commonName", value: name }];
  const altNames = [
    { type: DNS_NAME, value: "localhost" },
    { type: IP_ADDRESS, ip: "127.0.0.1" },
  ];
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.setRsaPublicKey(privateKey.n, privateKey.e);
  certificate.serialNumber = `01${randomBytes(8).toString("hex")}`;
  certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
  certificate.validity.notAfter = new Date(Date.now() + 2 * DAY_MS);
  certificate.setSubject(subject);
  certificate.setIssuer(subject);
  certificate.setExtensions([
    { name: "subjectAltName", altNames },
    { name: "basicConstraints", cA: true, critical: true },
  ]);
  certificate.sign(privateKey, forge.md.sha256.create());
  const cert = forge.pki.certificateToPem(certificate).replaceAll("\r", "");
  const folder = temporaryFolder({ "key.pem": key, "cert.pem": cert, "both.pem": key + cert });
  const [keyFile, certFile, pem] = ["key.pem", "cert.pem", "both.pem"].map((file) => join(folder, file));
  return { folder, pem, keyFile, certFile, key, cert };
}

/** The bytes of a PKCS #12 store, which only the password opens. */
export function keyStoreOf({ key, cert }, password) {
  const privateKey = forge.pki.privateKeyFromPem(key);
  const store = forge.pkcs12.toPkcs12Asn1(privateKey, forge.pki.certificateFromPem(cert), password);
  return Buffer.from(forge.asn1.toDer(store).getBytes(), "binary");
}
