import { createSign, createVerify, KeyObject, X509Certificate, type Sign, type Verify } from "node:crypto";
import { flag, text } from "caravanserai";
import { andThen, component, isLazyBody, javaError, noEffect, permanent, toText } from "caravanserai/camel-core";
import type { Endpoint, Processor, Site } from "caravanserai/camel-core";
import { memoize } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { asOption, invalid, privateKeyOf, publicKeyOf, storeOf, storeOptions } from "./stores.ts";

const HEADER = {
  privateKey: "CamelSignaturePrivateKey",
  publicKey: "CamelSignaturePublicKeyOrCert",
  alias: "CamelSignatureKeyStoreAlias",
  password: "CamelSignatureKeyStorePassword",
};
const OWN_HEADERS = /^Camel(Digital)?Signature/i;
const KEY_TYPES: Readonly<Record<string, string>> = { RSA: "rsa", DSA: "dsa", ECDSA: "ec" };

const options = {
  algorithm: text({
    doc: "Java's name, such as `SHA1withDSA`. By default it is SHA-256 with the key's own kind.",
  }),
  ...storeOptions,
  keystore: text({ doc: "A bean that `readKeyStore` has made.", aliases: ["keystoreName"] }),
  privateKey: text({ doc: "The bean that signs: a KeyObject, or PEM text.", aliases: ["privateKeyName"] }),
  publicKey: text({
    doc: "The bean that verifies: a KeyObject, an X509Certificate, or PEM text.",
    aliases: ["publicKeyName", "certificate", "certificateName"],
  }),
  signatureHeaderName: text({
    doc: "The header that holds the signature, in Base64.",
    default: "CamelDigitalSignature",
    aliases: ["signatureHeader"],
  }),
  clearHeaders: flag({
    doc: "Removes the `CamelSignature…` headers afterwards, and a verified signature.",
    default: true,
  }),
};
type SignatureEndpoint = Endpoint<typeof options>;

function signs({ path, label }: SignatureEndpoint): boolean {
  const operation = /^(sign|verify)(:|$)/.exec(path)?.[1];
  if (operation === undefined)
    throw invalid(`${label} names no operation.`, "Write crypto:sign:NAME or crypto:verify:NAME.");
  return operation === "sign";
}

/** Gives the digest for a key, and throws if the key is of another kind than the algorithm. */
function digestsOf(algorithm: string | undefined): (key: KeyObject) => string {
  if (algorithm === undefined) return () => "sha256";
  const [, digest, kind] =
    /^(MD5|SHA(?:1|224|256|384|512|3-(?:224|256|384|512)))WITH(RSA|DSA|ECDSA)$/.exec(algorithm.toUpperCase()) ?? [];
  if (!digest)
    throw invalid(
      `The algorithm "${algorithm}" is not supported.`,
      "There are MD5 and the SHA digests, with RSA, DSA or ECDSA.",
    );
  return ({ asymmetricKeyType: type }) => {
    if (type !== KEY_TYPES[kind!])
      throw javaError("InvalidKeyException", `${algorithm} cannot use a key of type ${type}.`);
    return digest;
  };
}

/** Finds a message's key. One that no header changes is tried at once. */
async function keysOf(endpoint: SignatureEndpoint, site: Site): Promise<(x: Exchange) => KeyObject> {
  const { keyStoreParameters, keystore, alias, password, privateKey, publicKey, algorithm } = endpoint.options;
  const isSigning = signs(endpoint);
  const toKey = isSigning ? privateKeyOf : publicKeyOf;
  const storeName = keyStoreParameters ?? keystore;
  const store = storeName === undefined ? undefined : await storeOf(storeName, site);
  const beanName = isSigning ? privateKey : publicKey;
  const bean = beanName === undefined ? undefined : await site.bean(beanName);
  const fixed = bean && site.running ? asOption(() => toKey(bean())) : undefined;
  const certified = memoize((name) => store!.getCertificate(name || undefined).publicKey);
  const stored = (name = alias, keyPassword = password): KeyObject =>
    isSigning ? store!.getKey(name, keyPassword) : certified(name ?? "");
  const digestFor = digestsOf(algorithm);
  if (store && alias !== undefined && (password !== undefined || !isSigning)) asOption(() => digestFor(stored()));
  return ({ headers }) => {
    const textOf = (name: string): string | undefined => toText(headers.get(name)) || undefined;
    const given = headers.get(isSigning ? HEADER.privateKey : HEADER.publicKey);
    // As in Camel, a header stands over the endpoint's key for verifying, and not over that for signing.
    // Text is no key here, so that a sender cannot bring the key that its own signature is checked by.
    const isKey = given instanceof KeyObject || given instanceof X509Certificate;
    if (isKey && !(isSigning && (store ?? fixed))) return toKey(given);
    if (store) return stored(textOf(HEADER.alias), textOf(HEADER.password));
    if (fixed) return fixed;
    throw javaError("IllegalStateException", `${endpoint.label} has no key, and the message brings none.`);
  };
}

async function feedStream(x: Exchange, target: Sign | Verify): Promise<void> {
  for await (const piece of x.stream()) target.update(piece as Buffer);
}

function feed(x: Exchange, target: Sign | Verify): unknown {
  return isLazyBody(x.body) ? feedStream(x, target) : target.update(x.bytes());
}

async function produce(endpoint: SignatureEndpoint, site: Site): Promise<Processor> {
  const { algorithm, signatureHeaderName, clearHeaders } = endpoint.options;
  const keyFor = await keysOf(endpoint, site);
  const digestFor = digestsOf(algorithm);
  const clear = ({ headers }: Exchange): void => {
    if (clearHeaders) for (const name of headers.keys()) if (OWN_HEADERS.test(name)) headers.delete(name);
  };
  const sign: Processor = (x) => {
    const key = keyFor(x);
    const signer = createSign(digestFor(key));
    return andThen(feed(x, signer), () => {
      clear(x);
      x.headers.set(signatureHeaderName, signer.sign(key, "base64"));
    });
  };
  const verify: Processor = (x) => {
    const key = keyFor(x);
    const signature = toText(x.headers.get(signatureHeaderName));
    if (signature === "")
      throw permanent(javaError("NoSuchHeaderException", `The message has no signature in ${signatureHeaderName}.`));
    const verifier = createVerify(digestFor(key));
    return andThen(feed(x, verifier), () => {
      if (!verifier.verify(key, signature, "base64"))
        throw permanent(javaError("SignatureException", "The signature does not match the body and the key."));
      clear(x);
    });
  };
  return signs(endpoint) ? sign : verify;
}

export const signatures = component({
  schemes: ["crypto"],
  summary: "Signs the body, or verifies its signature.",
  syntax: "crypto:sign:name",
  pathParameters: "cryptoOperation:name",
  keepsBody: true,
  keepsPattern: true,
  staysInside: true,
  options,
  omitted: [noEffect("There is one implementation.", "provider bufferSize secureRandom secureRandomName")],
  prepare: keysOf,
  produce,
});
