import { KeyObject, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { flag, text, type Values } from "caravanserai";
import { dataFormat, isLazyBody, javaError, noEffect, toBytes, type Site } from "caravanserai/camel-core";
import { nodeCipher } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { decrypting, encrypting, MAC_LENGTHS, transformationOf, vectorLength } from "./cipher.ts";
import type { CipherSettings, Coder } from "./cipher.ts";
import { asOption, invalid, secretBytes, storeOf, storeOptions } from "./stores.ts";

const KEY_HEADER = "CamelCryptoKey";
const VECTOR_HEADER = "CamelCryptoInitVector";
const PIECE_BYTES = 32 * 1024;
/** Above a vector with its length, an HMAC, and padding or a tag. */
const MOST_ADDED_BYTES = 256;

const options = {
  algorithm: text({ doc: "Java's name for the cipher, such as `AES/CBC/PKCS5Padding`.", required: true }),
  key: text({ doc: `The bean that is the key. The header \`${KEY_HEADER}\` stands over it.`, aliases: ["keyRef"] }),
  ...storeOptions,
  initVector: text({
    doc: `The bean whose bytes are the initialisation vector. The header \`${VECTOR_HEADER}\` stands over it.`,
    aliases: ["initVectorRef", "initializationVectorRef"],
  }),
  algorithmParameterSpec: text({
    doc: "An `IvParameterSpec` or `GCMParameterSpec` bean.",
    aliases: ["algorithmParameterRef", "algorithmParameterSpecRef"],
  }),
  inline: flag({
    doc: "Writes the vector before the data. If none is given, each message gets a random one.",
    aliases: ["shouldInlineInitializationVector"],
  }),
  shouldAppendHMAC: flag({ doc: "Appends an HMAC to the body, and checks it on reading.", default: true }),
  macAlgorithm: text({ doc: "Java's name for that HMAC.", default: "HmacSHA1" }),
};

/** The settings as far as no message is needed for them. At `prepare` they lack what beans will give. */
async function settingsOf(
  values: Values<typeof options>,
  site: Site,
): Promise<Omit<CipherSettings, "key"> & { key?: Buffer }> {
  const transformation = transformationOf(values.algorithm);
  const mac = values.macAlgorithm.toLowerCase().replace(/^hmac/, "");
  if (!MAC_LENGTHS.has(mac))
    throw invalid(
      `The macAlgorithm "${values.macAlgorithm}" is not supported.`,
      "There are HmacMD5, and HmacSHA1 to HmacSHA512.",
    );
  if (values.key !== undefined && values.keyStoreParameters !== undefined)
    throw invalid('Give only one of "key" and "keyStoreParameters".');
  if (transformation.mode === "ecb" && (values.inline || (values.initVector ?? values.algorithmParameterSpec)))
    throw invalid(`${values.algorithm} takes no initialisation vector.`);
  const beanOf = async (reference: string | undefined): Promise<unknown> => {
    const bean = reference === undefined ? undefined : await site.bean(reference);
    return site.running ? bean?.() : undefined;
  };
  const store = values.keyStoreParameters === undefined ? undefined : await storeOf(values.keyStoreParameters, site);
  const given = store ? asOption(() => store.getKey(values.alias, values.password)) : await beanOf(values.key);
  const key = given === undefined ? undefined : asOption(() => secretBytes(given));
  if (key) asOption(() => nodeCipher(transformation.cipher, transformation.mode, key));
  const parameters = ((await beanOf(values.algorithmParameterSpec)) ?? {}) as { iv?: unknown; tagLength?: number };
  const iv = (await beanOf(values.initVector)) ?? parameters.iv;
  return {
    ...transformation,
    key,
    iv: iv === undefined ? undefined : toBytes(iv),
    inline: values.inline,
    mac: values.shouldAppendHMAC ? mac : undefined,
    tagLength: (parameters.tagLength ?? 128) / 8,
  };
}

async function* streamed(source: Readable, coder: Coder): AsyncIterable<Buffer> {
  for await (const piece of source) yield* coder.update(piece as Buffer);
  yield* coder.final();
}

/** Each piece is still in the processor's cache for its second pass, and only the result takes fresh memory. */
function inPieces(bytes: Buffer, coder: Coder): Buffer {
  const result = Buffer.allocUnsafe(bytes.length + MOST_ADDED_BYTES);
  let length = 0;
  const append = (parts: readonly Buffer[]): void => {
    for (const part of parts) {
      result.set(part, length);
      length += part.length;
    }
  };
  for (let start = 0; start < bytes.length; start += PIECE_BYTES)
    append(coder.update(bytes.subarray(start, start + PIECE_BYTES)));
  append(coder.final());
  return result.fill(0, length).subarray(0, length);
}

/** The engine reads a stream to its end before the next step, so no step sees a body whose HMAC is yet to be checked. */
function run(x: Exchange, coder: Coder): unknown {
  if (isLazyBody(x.body)) return Readable.from(streamed(x.stream(), coder), { objectMode: false });
  const bytes = x.bytes();
  return bytes.length > PIECE_BYTES
    ? inPieces(bytes, coder)
    : Buffer.concat([...coder.update(bytes), ...coder.final()]);
}

export const cryptoFormat = dataFormat({
  names: ["crypto"],
  summary: "Encrypts with a secret key, in the bytes that Camel writes.",
  options,
  omitted: [noEffect("There is one implementation.", "cryptoProvider bufferSize")],
  prepare: settingsOf,
  async create(values, site) {
    const fixed = await settingsOf(values, site);
    const settingsFor = (x: Exchange): CipherSettings => {
      const ownKey = x.headers.get(KEY_HEADER);
      const ownVector = x.headers.get(VECTOR_HEADER);
      if (ownKey && !(ownKey instanceof KeyObject))
        throw javaError("InvalidKeyException", `${KEY_HEADER} must hold a KeyObject of node:crypto.`);
      const key = ownKey ? secretBytes(ownKey) : fixed.key;
      if (!key)
        throw javaError("IllegalStateException", `There is no key: crypto names none, and ${KEY_HEADER} is not set.`);
      // The key must not travel on with what it has encrypted.
      x.headers.delete(KEY_HEADER);
      return { ...fixed, key, iv: ownVector ? toBytes(ownVector) : fixed.iv };
    };
    return {
      marshal(x) {
        const settings = settingsFor(x);
        const iv = settings.iv ?? (settings.inline ? randomBytes(vectorLength(settings)) : undefined);
        return run(x, encrypting({ ...settings, iv }));
      },
      unmarshal: (x) => run(x, decrypting(settingsFor(x))),
    };
  },
});
