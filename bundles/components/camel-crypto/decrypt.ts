// Nothing that is decrypted reaches a step before its last byte, its integrity and its signature have been checked.
import type { Readable } from "node:stream";
import { isProblem, Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyName, charsetOfBody, keepStream, malformed, withCharset } from "caravanserai/values";
import type { DecryptMessageResult, Key, KeyID, Message, MaybeStream, PartialConfig, PrivateKey } from "openpgp";
import { oneArmoredMessage, SEVERAL_MESSAGES } from "./armor.ts";
import { inflatingPacket } from "./compression.ts";
import type { PgpSetup } from "./encrypt.ts";
import { refuseKeyHeaders, userIds } from "./headers.ts";
import { nameOf, weaknessHint } from "./keys.ts";
import { lastCause, webStream, type Pgp } from "./library.ts";

const SIGNER = "SeraiPgpSigner";
/** A sender's clock may be ahead of ours, and the library refuses a signature from the future. */
const CLOCK_ALLOWANCE_MS = 10 * 60_000;
const PACKET_BIT = 0x80;
const BYTE_ORDER_MARK = 0xef;

type Signatures = DecryptMessageResult["signatures"];

const listed = (ids: readonly KeyID[]): string => ids.map((id) => id.toHex().toUpperCase()).join(", ");

function refusal(x: Exchange, reason: string, hint?: string): unknown {
  const message = `The PGP message is refused: ${reason}.`;
  return malformed(new Problem("PGP_MALFORMED", { at: { file: bodyName(x) }, message, hint }), "PGPException");
}

/** What the library throws is the message's fault, unless the body could not be read at all. */
function blame(error: unknown, x: Exchange, content: Readable): unknown {
  if (content.errored && content.errored.name !== "AbortError") return content.errored;
  if (isProblem(error) || (error as NodeJS.ErrnoException).syscall !== undefined) return error;
  const cause = lastCause(messageOf(error));
  if (/Maximum decompressed/.test(cause))
    return refusal(x, "it expands past the limit", 'Raise "maxDecompressedSize" if that is meant.');
  // In binary form the second message's first packet shows as an unexpected one.
  if (cause.includes(SEVERAL_MESSAGES) || cause.includes("Unexpected packet 1 in state 1"))
    return refusal(x, SEVERAL_MESSAGES, "Have each sent as a file of its own, or split the file first.");
  if (/not authenticated/.test(cause))
    return refusal(
      x,
      "it has no protection against changes",
      'Have it sent by a newer program, or unset "requireIntegrityProtection".',
    );
  return refusal(x, `it is damaged, cut short or no PGP at all (${cause})`, weaknessHint(cause));
}

async function readMessage(
  pgp: Pgp,
  content: Readable,
  config: PartialConfig,
): Promise<Message<MaybeStream<Uint8Array | string>>> {
  const pieces = content[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>;
  const first = (await pieces.next()).value as Buffer | undefined;
  if (!first?.length) throw new Error("it is empty");
  async function* bytes(): AsyncIterable<Uint8Array> {
    yield first!;
    yield* pieces;
  }
  if (first[0]! & PACKET_BIT && first[0] !== BYTE_ORDER_MARK)
    return pgp.readMessage({ binaryMessage: webStream(bytes()), config });
  return pgp.readMessage({ armoredMessage: webStream(oneArmoredMessage(bytes())), config });
}

function checkRecipients(x: Exchange, recipients: readonly KeyID[], ours: readonly PrivateKey[]): void {
  if (recipients.length === 0) throw refusal(x, "it is not encrypted to a key");
  // A hidden recipient has an ID of zeros.
  if (recipients.some((id) => /^0+$/.test(id.toHex()) || ours.some((key) => key.getKeys(id).length > 0))) return;
  const hint = `Our keys are: ${ours.map(nameOf).join(", ")}.`;
  throw refusal(x, `it is encrypted to the key ${listed(recipients)}, which we lack`, hint);
}

/** Refuses what the start of a message already shows, so that a large one is not decrypted for nothing. */
function checkSigners(x: Exchange, signatures: Signatures, trusted: readonly Key[], policy: string): void {
  const ids = signatures.map(({ keyID }) => keyID);
  if (ids.length === 0 && policy === "required") throw refusal(x, "it is not signed");
  if (ids.length === 0 || policy === "ignore") return;
  if (policy === "no_signature_allowed") throw refusal(x, "it is signed, and no signature is allowed");
  if (ids.some((id) => trusted.some((key) => key.getKeys(id).length > 0))) return;
  const hint =
    trusted.length > 0
      ? `The route trusts: ${trusted.map(nameOf).join(", ")}.`
      : 'Give the sender\'s public key in "signatureKeyFileName".';
  throw refusal(x, `it is signed by the key ${listed(ids)}, which the route does not trust`, hint);
}

/** The trusted key whose signature holds. */
async function verifiedSigner(x: Exchange, signatures: Signatures, trusted: readonly Key[]): Promise<Key | undefined> {
  let failure: unknown;
  for (const { keyID, verified } of signatures) {
    const signer = trusted.find((key) => key.getKeys(keyID).length > 0);
    if (!signer) continue;
    try {
      await verified;
      return signer;
    } catch (error) {
      const cause = lastCause(messageOf(error));
      failure = refusal(x, `the signature of ${nameOf(signer)} does not hold (${cause})`, weaknessHint(cause));
    }
  }
  if (failure !== undefined) throw failure;
  return undefined;
}

export async function decrypter(setup: PgpSetup): Promise<(x: Exchange) => Promise<unknown>> {
  const { pgp, options, keys, signatureKeys } = setup;
  const policy = options.signatureVerificationOption ?? (signatureKeys ? "required" : "optional");
  const ourKeys = async (): Promise<PrivateKey[]> => keys.opened(await keys.all(), options.password, "password");

  async function trustedKeys(names: readonly string[]): Promise<Key[]> {
    if (!signatureKeys || policy === "ignore") return [];
    if (names.length === 0) return signatureKeys.all();
    return (await Promise.all(names.map((name) => signatureKeys.named(name)))).flat();
  }

  await ourKeys();
  await trustedKeys(options.signatureKeyUserid);

  return async (x) => {
    refuseKeyHeaders(x);
    x.headers.delete(SIGNER);
    const decryptionKeys = await ourKeys();
    const verificationKeys = await trustedKeys(userIds(x, "SignatureKeyUserid", options.signatureKeyUserid));
    const config = { ...setup.config, additionalAllowedPackets: [inflatingPacket(pgp)] } as PartialConfig;
    const date = new Date(Date.now() + CLOCK_ALLOWANCE_MS);
    const content = x.stream();
    try {
      const message = await readMessage(pgp, content, config);
      checkRecipients(x, message.getEncryptionKeyIDs(), decryptionKeys);
      const how = { message, decryptionKeys, verificationKeys, date, config };
      const { data, signatures } = await pgp.decrypt({ ...how, format: "binary" });
      checkSigners(x, signatures, verificationKeys, policy);
      const plain = await keepStream(data as AsyncIterable<Uint8Array>, x);
      const signer = await verifiedSigner(x, signatures, verificationKeys);
      if (signer) x.headers.set(SIGNER, signer.getUserIDs()[0]);
      // The charset that is stated for encrypted bytes is that of the text inside them.
      return withCharset(plain, charsetOfBody(x.body));
    } catch (error) {
      throw blame(error, x, content);
    } finally {
      content.destroy();
    }
  };
}
