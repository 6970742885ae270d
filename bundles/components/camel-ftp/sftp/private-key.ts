// ssh2 reads OpenSSH's, PuTTY's and OpenSSL's older forms of a private key. PKCS #8 is turned into one of those.

import { createPrivateKey, type KeyObject } from "node:crypto";
import { readFile } from "node:fs/promises";

/** SSH writes each field behind its length. */
function fields(...parts: readonly (string | Buffer)[]): Buffer {
  const framed = parts.map((part) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(Buffer.byteLength(part));
    return Buffer.concat([length, Buffer.from(part)]);
  });
  return Buffer.concat(framed);
}

/** Ed25519 has no older form, so it is written as OpenSSH's PROTOCOL.key describes, with no cipher. */
function openSshForm(key: KeyObject): string {
  const { x, d } = key.export({ format: "jwk" });
  const publicPart = Buffer.from(x!, "base64url");
  const bothParts = Buffer.concat([Buffer.from(d!, "base64url"), publicPart]);
  const checkNumbers = Buffer.alloc(8);
  const secret = Buffer.concat([checkNumbers, fields("ssh-ed25519", publicPart, bothParts, "")]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7]).subarray(0, (8 - (secret.length % 8)) % 8);
  const keyCount = Buffer.from([0, 0, 0, 1]);
  const content = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    fields("none", "none", ""),
    keyCount,
    fields(fields("ssh-ed25519", publicPart), Buffer.concat([secret, padding])),
  ]);
  return `-----BEGIN OPENSSH PRIVATE KEY-----\n${content.toString("base64")}\n-----END OPENSSH PRIVATE KEY-----`;
}

export async function readPrivateKey(file: string, passphrase: string | undefined): Promise<string | Buffer> {
  const content = await readFile(file);
  if (!/-----BEGIN (ENCRYPTED )?PRIVATE KEY-----/.test(content.toString())) return content;
  let key: KeyObject;
  try {
    key = createPrivateKey({ key: content, passphrase: passphrase ?? "" });
  } catch (cause) {
    throw new Error(`the key in ${file} is damaged, or privateKeyPassphrase does not unlock it`, { cause });
  }
  if (key.asymmetricKeyType === "ed25519") return openSshForm(key);
  return key.export({ type: key.asymmetricKeyType === "ec" ? "sec1" : "pkcs1", format: "pem" });
}
