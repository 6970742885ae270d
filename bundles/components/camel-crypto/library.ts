import type * as OpenPgp from "openpgp";
import type { PgpOptions } from "./options.ts";

export type Pgp = typeof OpenPgp;

const WEAKEST_RSA_BITS = 1024;

export function configOf({ enums }: Pgp, options: PgpOptions): OpenPgp.PartialConfig {
  const weak: OpenPgp.PartialConfig = {
    minRSABits: WEAKEST_RSA_BITS,
    rejectPublicKeyAlgorithms: new Set(),
    rejectMessageHashAlgorithms: new Set([enums.hash.md5]),
    allowMissingKeyFlags: true,
  };
  return {
    preferredSymmetricAlgorithm: Number(options.algorithm),
    preferredHashAlgorithm: Number(options.hashAlgorithm),
    // What is decrypted is kept from the route until its end has been checked.
    allowUnauthenticatedStream: true,
    allowUnauthenticatedMessages: !options.requireIntegrityProtection,
    maxDecompressedMessageSize: options.maxDecompressedSize,
    ...(options.allowWeakAlgorithms && weak),
  };
}

/** Takes the next piece only when it is asked for. Node's own adapters read thousands of pieces ahead. */
export function webStream<T extends Uint8Array | string>(pieces: AsyncIterable<T>): OpenPgp.NodeWebStream<T> {
  return ReadableStream.from(pieces) as never;
}

/** The library's messages are chains, such as "Error decrypting message: Modification detected." */
export function lastCause(message: string): string {
  return message.replace(/^(?:Error \w+ (?:message|private key): )+/, "").replace(/\.$/, "");
}
