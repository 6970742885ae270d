// Encryption with a password, under Java's names. Jasypt and the key stores use it.
import { createCipheriv, createDecipheriv, hash, pbkdf2Sync } from "node:crypto";
import { nodeCipher, type BlockCipher } from "./ciphers.ts";

export interface PasswordScheme {
  readonly cipher: BlockCipher;
  /** Without an `iv` in the result, the vector travels beside the data. */
  derive(password: string, salt: Buffer, iterations: number): { key: Buffer; iv?: Buffer };
}

/** What RFC 7292 derives from a password. */
export const PURPOSE = { key: 1, iv: 2, mac: 3 } as const;

function hashedOver(digest: string, start: Buffer, times: number, suffix?: Buffer): Buffer {
  let value = start;
  for (let round = 0; round < times; round++)
    value = hash(digest, suffix ? Buffer.concat([value, suffix]) : value, "buffer");
  return value;
}

export function utf16(text: string): Buffer {
  return Buffer.from(text, "utf16le").swap16();
}

/** RFC 7292, appendix B. Node has it only within its reading of a whole file. */
export function pkcs12Bytes(
  digest: string,
  purpose: number,
  length: number,
  ...[password, salt, iterations]: Parameters<PasswordScheme["derive"]>
): Buffer {
  const block = /384|512/.test(digest) ? 128 : 64;
  const repeated = (bytes: Buffer): Buffer =>
    bytes.length === 0 ? bytes : Buffer.alloc(Math.ceil(bytes.length / block) * block, bytes);
  const input = Buffer.concat([repeated(salt), repeated(utf16(`${password}\0`))]);
  let output = Buffer.alloc(0);
  while (output.length < length) {
    const piece = hashedOver(digest, Buffer.concat([Buffer.alloc(block, purpose), input]), iterations);
    output = Buffer.concat([output, piece]);
    // Each block of the input, as one number, grows by the repeated piece and by 1.
    const addend = repeated(piece);
    for (let start = 0; start < input.length; start += block) {
      let carry = 1;
      for (let index = block - 1; index >= 0; index--) {
        carry += input[start + index]! + addend[index]!;
        input[start + index] = carry & 0xff;
        carry >>= 8;
      }
    }
  }
  return output.subarray(0, length);
}

function pkcs12Scheme(digest: string, cipher: BlockCipher, keyLength: number): PasswordScheme {
  return {
    cipher,
    derive: (...given) => ({
      key: pkcs12Bytes(digest, PURPOSE.key, keyLength, ...given),
      iv: pkcs12Bytes(digest, PURPOSE.iv, cipher === "AES" ? 16 : 8, ...given),
    }),
  };
}

export function pbkdf2Scheme(digest: string, cipher: BlockCipher, keyLength: number): PasswordScheme {
  return {
    cipher,
    derive: (password, salt, iterations) => ({ key: pbkdf2Sync(password, salt, iterations, keyLength, digest) }),
  };
}

const MD5_AND_DES: PasswordScheme = {
  cipher: "DES",
  derive(password, salt, iterations) {
    const bytes = hashedOver("md5", Buffer.concat([Buffer.from(password), salt]), iterations);
    return { key: bytes.subarray(0, 8), iv: bytes.subarray(8) };
  },
};

/** Java's own invention: each half of the salt gives half of the bytes. */
const MD5_AND_TRIPLE_DES: PasswordScheme = {
  cipher: "DESede",
  derive(password, salt, iterations) {
    const first = Buffer.from(salt.subarray(0, 4));
    const second = salt.subarray(4);
    if (first.equals(second)) first.reverse();
    const bytes = Buffer.concat(
      [first, second].map((half) => hashedOver("md5", half, iterations, Buffer.from(password))),
    );
    return { key: bytes.subarray(0, 24), iv: bytes.subarray(24) };
  },
};

/** The scheme of a name such as `PBEWithMD5AndDES`, in any letter case. Those that end in `-BC` are Bouncy Castle's. */
export function passwordScheme(algorithm: string): PasswordScheme | undefined {
  const name = algorithm.toUpperCase();
  if (name === "PBEWITHMD5ANDDES") return MD5_AND_DES;
  if (name === "PBEWITHMD5ANDTRIPLEDES") return MD5_AND_TRIPLE_DES;
  if (name === "PBEWITHSHA1ANDDESEDE") return pkcs12Scheme("sha1", "DESede", 24);
  const [, hmac, keyBits] = /^PBEWITHHMACSHA(1|224|256|384|512)ANDAES_(128|256)$/.exec(name) ?? [];
  if (hmac) return pbkdf2Scheme(`sha${hmac}`, "AES", Number(keyBits) / 8);
  const [, digest = "1", bits] = /^PBEWITHSHA(1|256)?AND(128|192|256)BITAES-CBC-BC$/.exec(name) ?? [];
  return bits === undefined ? undefined : pkcs12Scheme(`sha${digest}`, "AES", Number(bits) / 8);
}

/** Runs a scheme's cipher. Decrypting with a wrong password mostly throws, and otherwise gives noise. */
export function runCipher(
  direction: "encrypt" | "decrypt",
  scheme: PasswordScheme,
  { password, salt, iterations, iv }: { password: string; salt: Buffer; iterations: number; iv?: Buffer },
  data: Buffer,
): Buffer {
  const derived = scheme.derive(password, salt, iterations);
  const { name, key } = nodeCipher(scheme.cipher, "cbc", derived.key);
  const cipher = (direction === "encrypt" ? createCipheriv : createDecipheriv)(name, key, derived.iv ?? iv!);
  return Buffer.concat([cipher.update(data), cipher.final()]);
}
