// The bytes of Camel's crypto format: perhaps the vector after its length, and then the body and its HMAC, encrypted.
import { createCipheriv, createDecipheriv, createHmac, timingSafeEqual } from "node:crypto";
import type { CipherGCM, CipherGCMOptions, DecipherGCM } from "node:crypto";
import { javaError, permanent } from "caravanserai/camel-core";
import { nodeCipher, type BlockCipher } from "caravanserai/internal";
import { invalid } from "./stores.ts";

export interface Transformation {
  readonly cipher: BlockCipher;
  readonly mode: string;
  readonly pads: boolean;
}

export interface CipherSettings extends Transformation {
  readonly key: Buffer;
  readonly iv: Buffer | undefined;
  readonly inline: boolean;
  /** The digest of the HMAC, if one is appended. */
  readonly mac: string | undefined;
  /** Of GCM's tag, in bytes. */
  readonly tagLength: number;
}

/** Takes a message in pieces, and gives its result in pieces. */
export interface Coder {
  update(piece: Buffer): Buffer[];
  final(): Buffer[];
}

const CIPHERS = new Map<string, BlockCipher>([
  ["AES", "AES"],
  ["DES", "DES"],
  ["DESEDE", "DESede"],
  ["TRIPLEDES", "DESede"],
]);
const LENGTH_BYTES = 4;
const LONGEST_VECTOR = 128;
const NOTHING: Buffer = Buffer.alloc(0);

/** Reads a name such as `AES/CBC/PKCS5Padding`. */
export function transformationOf(algorithm: string): Transformation {
  const [name = "", mode = "ECB", padding = "PKCS5PADDING", extra] = algorithm.toUpperCase().split("/");
  const cipher = CIPHERS.get(name);
  const pads = /^PKCS[57]PADDING$/.test(padding);
  const unpadded = ["CFB", "CFB8", "OFB", ...(cipher === "AES" ? ["CTR", "GCM"] : [])];
  const isKnown = mode === "ECB" || mode === "CBC" || (!pads && unpadded.includes(mode));
  if (cipher && isKnown && (pads || padding === "NOPADDING") && extra === undefined)
    return { cipher, mode: mode.toLowerCase(), pads };
  throw invalid(
    `The algorithm "${algorithm}" is not supported.`,
    "There are AES, DES and DESede: in ECB or CBC with PKCS5Padding or NoPadding, and in CFB, OFB or, for AES, CTR or GCM with NoPadding.",
  );
}

function parametersOf(
  settings: CipherSettings,
  iv: Buffer | undefined,
): [string, Buffer, Buffer | null, CipherGCMOptions] {
  const { name, key } = nodeCipher(settings.cipher, settings.mode, settings.key);
  if (settings.mode !== "ecb" && !iv)
    throw javaError("IllegalStateException", "The algorithm needs an initialisation vector, and there is none.");
  return [name, key, iv ?? null, settings.mode === "gcm" ? { authTagLength: settings.tagLength } : {}];
}

export function encrypting(settings: CipherSettings): Coder {
  const { iv, mac, key } = settings;
  const cipher = createCipheriv(...parametersOf(settings, iv)).setAutoPadding(settings.pads);
  const hmac = mac === undefined ? undefined : createHmac(mac, key);
  const head = settings.inline ? [Buffer.from([0, 0, 0, iv!.length]), iv!] : [];
  return {
    update(piece) {
      hmac?.update(piece);
      return [...head.splice(0), cipher.update(piece)];
    },
    final() {
      const last = [...head, cipher.update(hmac?.digest() ?? NOTHING), cipher.final()];
      return settings.mode === "gcm" ? [...last, (cipher as CipherGCM).getAuthTag()] : last;
    },
  };
}

/** Holds back the last bytes of what passes through. */
class Tail {
  bytes = NOTHING;
  readonly #length: number;

  constructor(length: number) {
    this.#length = length;
  }

  pass(piece: Buffer): Buffer {
    const all = this.bytes.length === 0 ? piece : Buffer.concat([this.bytes, piece]);
    const end = Math.max(0, all.length - this.#length);
    this.bytes = all.subarray(end);
    return all.subarray(0, end);
  }
}

/** One message for every cause, since telling bad padding from a bad HMAC would let a sender work the body out. */
function unreadable({ mac }: CipherSettings): Error {
  const hint =
    mac === undefined ? "" : ' If its sender appends no HMAC, as Camel 2 by default, set shouldAppendHMAC="false".';
  const message = `The body cannot be decrypted: it was changed, or made with another key or other settings.${hint}`;
  return permanent(javaError("IllegalStateException", message));
}

function decryptingWith(settings: CipherSettings, iv: Buffer | undefined): Coder {
  const { mac, key, mode } = settings;
  const cipher = createDecipheriv(...parametersOf(settings, iv)).setAutoPadding(settings.pads);
  const hmac = mac === undefined ? undefined : createHmac(mac, key);
  const tag = new Tail(mode === "gcm" ? settings.tagLength : 0);
  const appended = new Tail(mac === undefined ? 0 : MAC_LENGTHS.get(mac)!);
  const plain = (decrypted: Buffer): Buffer[] => {
    const body = appended.pass(decrypted);
    hmac?.update(body);
    return [body];
  };
  return {
    update: (piece) => plain(cipher.update(tag.pass(piece))),
    final() {
      try {
        if (mode === "gcm") (cipher as DecipherGCM).setAuthTag(tag.bytes);
        const last = plain(cipher.final());
        if (!hmac || timingSafeEqual(hmac.digest(), appended.bytes)) return last;
      } catch {
        // The cause is left out on purpose.
      }
      throw unreadable(settings);
    },
  };
}

export const MAC_LENGTHS: ReadonlyMap<string, number> = new Map(
  Object.entries({ md5: 16, sha1: 20, sha224: 28, sha256: 32, sha384: 48, sha512: 64 }),
);

export function decrypting(settings: CipherSettings): Coder {
  if (!settings.inline) return decryptingWith(settings, settings.iv);
  let head = NOTHING;
  let coder: Coder | undefined;
  return {
    update(piece) {
      if (coder) return coder.update(piece);
      head = head.length === 0 ? piece : Buffer.concat([head, piece]);
      if (head.length < LENGTH_BYTES) return [];
      const length = head.readUInt32BE();
      const fits = settings.mode === "gcm" ? length > 0 && length <= LONGEST_VECTOR : length === vectorLength(settings);
      if (!fits) throw unreadable(settings);
      if (head.length < LENGTH_BYTES + length) return [];
      coder = decryptingWith(settings, head.subarray(LENGTH_BYTES, LENGTH_BYTES + length));
      return coder.update(head.subarray(LENGTH_BYTES + length));
    },
    final() {
      if (!coder) throw unreadable(settings);
      return coder.final();
    },
  };
}

export function vectorLength({ cipher, mode }: Transformation): number {
  if (mode === "gcm") return 12;
  return cipher === "AES" ? 16 : 8;
}
