import { choice, flag, list, size, text, type Values } from "caravanserai";

export const pgpOptions = {
  keyFileName: text({
    required: true,
    doc: "A key ring, armored or binary: the recipients' public keys to encrypt, our secret keys to decrypt.",
  }),
  keyUserid: list({
    aliases: ["keyUserids"],
    doc: "The recipients, each by its address, its fingerprint or a part of its user ID. Needed if the ring has several keys.",
  }),
  password: text({ secret: true, doc: "Opens our secret key, to decrypt." }),
  signatureKeyFileName: text({ doc: "A key ring: our secret key to sign, the senders' public keys to verify." }),
  signatureKeyUserid: list({
    aliases: ["signatureKeyUserids"],
    doc: "Who signs; on reading, whose signatures count. Without it, that of any key in the ring does.",
  }),
  signaturePassword: text({ secret: true, doc: "Opens our secret key, to sign." }),
  signatureVerificationOption: choice(["required", "optional", "ignore", "no_signature_allowed"], {
    doc: "By default `required` if `signatureKeyFileName` is given, and else `optional`, which checks a signature if there is one.",
  }),
  armored: flag({ doc: "Writes text instead of bytes. Both are always read." }),
  integrity: flag({ default: true, doc: "Written data can be checked for changes. `false` is refused." }),
  requireIntegrityProtection: flag({ default: true, doc: "Refuses data that cannot be checked for changes." }),
  algorithm: choice(["7", "8", "9"], {
    default: "9",
    doc: "AES with 128, 192 or 256 bits, if the recipients take it.",
  }),
  hashAlgorithm: choice(["8", "9", "10"], {
    default: "8",
    doc: "SHA-256, SHA-384 or SHA-512, if the recipients take it.",
  }),
  compressionAlgorithm: choice(["0", "1", "2"], { default: "1", doc: "None, ZIP or ZLIB. BZip2 is read too." }),
  allowWeakAlgorithms: flag({
    doc: "Accepts DSA and ElGamal keys, RSA keys from 1,024 bits, and signatures with SHA-1.",
  }),
  maxDecompressedSize: size({ default: "16gb", doc: "Data that expands past this is refused." }),
};

export type PgpOptions = Values<typeof pgpOptions>;
