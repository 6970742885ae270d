export type BlockCipher = "AES" | "DES" | "DESede";

const KEY_LENGTHS = { AES: [16, 24, 32], DES: [8], DESede: [24] };

/** Node's name for one of Java's ciphers in a mode such as `cbc`, and the key as Node takes it. */
export function nodeCipher(cipher: BlockCipher, mode: string, key: Buffer): { name: string; key: Buffer } {
  if (!KEY_LENGTHS[cipher].includes(key.length))
    throw new Error(`A key for ${cipher} has ${KEY_LENGTHS[cipher].join(" or ")} bytes, and this has ${key.length}.`);
  if (cipher === "AES") return { name: `aes-${key.length * 8}-${mode}`, key };
  // OpenSSL 3 leaves single DES out. Triple DES with three equal keys is the same cipher.
  return { name: `des-ede3-${mode}`, key: cipher === "DES" ? Buffer.concat([key, key, key]) : key };
}
