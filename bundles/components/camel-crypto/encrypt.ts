import { posix } from "node:path";
import type { Exchange } from "caravanserai/routes";
import { keepStream, toText } from "caravanserai/values";
import type { PartialConfig, PrivateKey } from "openpgp";
import { compressed } from "./compression.ts";
import { refuseKeyHeaders, userIds } from "./headers.ts";
import type { KeyRing } from "./keys.ts";
import { webStream, type Pgp } from "./library.ts";
import type { PgpOptions } from "./options.ts";

/** The format has one byte for a name's length. */
const MAX_NAME_BYTES = 255;

export interface PgpSetup {
  readonly pgp: Pgp;
  readonly config: PartialConfig;
  readonly options: PgpOptions;
  readonly keys: KeyRing;
  readonly signatureKeys: KeyRing | undefined;
}

function storedName(x: Exchange): string {
  const name = posix.basename(toText(x.headers.get("CamelFileName")));
  return Buffer.byteLength(name) > MAX_NAME_BYTES ? "" : name;
}

export async function encrypter(setup: PgpSetup): Promise<(x: Exchange) => Promise<unknown>> {
  const { pgp, config, options, keys, signatureKeys } = setup;

  async function signers(names: readonly string[]): Promise<PrivateKey[]> {
    if (!signatureKeys) return [];
    const usable = await signatureKeys.usable(names, "sign", "signatureKeyUserid");
    return signatureKeys.opened(usable, options.signaturePassword, "signaturePassword");
  }

  // A slip in a name or password refuses the route. A key that expires later fails only its messages.
  await keys.all();
  for (const name of options.keyUserid) await keys.named(name);
  if (signatureKeys) {
    const named = await Promise.all(options.signatureKeyUserid.map((name) => signatureKeys.named(name)));
    const ours = named.length > 0 ? named.flat() : await signatureKeys.all();
    await signatureKeys.opened(ours, options.signaturePassword, "signaturePassword");
  }

  return async (x) => {
    refuseKeyHeaders(x);
    const encryptionKeys = await keys.usable(userIds(x, "KeyUserid", options.keyUserid), "encrypt", "keyUserid");
    const signingKeys = await signers(userIds(x, "SignatureKeyUserid", options.signatureKeyUserid));
    const content = x.stream();
    try {
      let message = await pgp.createMessage({ binary: webStream<Uint8Array>(content), filename: storedName(x) });
      if (signingKeys.length > 0) {
        const signing = { message, signingKeys, recipientKeys: encryptionKeys, config };
        message = await pgp.sign({ ...signing, format: "object" });
      }
      const packed = {
        message: compressed(pgp, message, Number(options.compressionAlgorithm)),
        encryptionKeys,
        config,
      };
      const output = options.armored ? await pgp.encrypt(packed) : await pgp.encrypt({ ...packed, format: "binary" });
      const body = await keepStream(output as AsyncIterable<Uint8Array | string>, x);
      x.headers.set("CamelPGPDataFormatNumberOfEncryptionKeys", encryptionKeys.length);
      x.headers.set("CamelPGPDataFormatNumberOfSigningKeys", signingKeys.length);
      return body;
    } finally {
      content.destroy();
    }
  };
}
