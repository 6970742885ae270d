import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Problem, text, type Place, type Values } from "caravanserai";
import { isJavaKeyStore, KeyStore, messageOf, trustedCertificates } from "caravanserai/internal";

/** Describes one side's identity and whom it trusts. Spread it into a component's or a configuration's options. */
export const tlsOptions = {
  certificate: text({ doc: "PEM file with this side's certificate and its chain." }),
  privateKey: text({ doc: "PEM file with the certificate's key, unless the certificate's file holds it." }),
  keyStore: text({
    doc: "PKCS #12 or JKS file with certificate and key, in place of the PEM files.",
    aliases: ["keyStoreFile"],
  }),
  keyPassword: text({ doc: "Password of the key or the key store.", secret: true, aliases: ["keyStorePassword"] }),
  trust: text({
    doc: "PEM or JKS file of the authorities that the other side's certificate must come from. A server then demands one.",
  }),
};

export interface TlsMaterial {
  readonly cert?: Buffer;
  readonly key?: Buffer;
  readonly pfx?: Buffer;
  readonly passphrase?: string;
  readonly ca?: Buffer;
}

/** Java's settings may give a store, its key and a store of trusted certificates a password each. */
export type TlsSettings = Values<typeof tlsOptions> & {
  readonly storePassword?: string;
  readonly trustPassword?: string;
};

/** Reads the files, relative to `base`, and proves that they fit together. Gives nothing when none is named. */
export async function loadTls(values: TlsSettings, base: string, at?: Place): Promise<TlsMaterial | undefined> {
  const { certificate, privateKey, keyStore, keyPassword, storePassword, trust } = values;
  if (!certificate && !privateKey && !keyStore && !trust) return undefined;
  const read = (path: string | undefined): Buffer | undefined => (path ? readFileSync(resolve(base, path)) : undefined);
  try {
    const store = read(keyStore);
    const trusted = read(trust);
    const isJava = store !== undefined && isJavaKeyStore(store);
    const material = {
      cert: read(certificate),
      key: read(privateKey ?? certificate),
      pfx: isJava ? undefined : store,
      passphrase: storePassword ?? keyPassword,
      ca: trusted && trustedCertificates(trusted, trust!, values.trustPassword),
      ...(isJava && new KeyStore(store, keyStore!, storePassword).tlsIdentity(keyPassword)),
    };
    (await import("node:tls")).createSecureContext(material);
    return material;
  } catch (error) {
    const files = [certificate, privateKey, keyStore, trust].filter(Boolean).join(", ");
    const hint = "Check the paths and the password, and that the key belongs to the certificate.";
    throw new Problem("TLS_INVALID", {
      at,
      message: `Cannot use ${files} for TLS: ${messageOf(error)}.`,
      hint,
      cause: error,
    });
  }
}

export function hasIdentity(material: TlsMaterial | undefined): material is TlsMaterial {
  return material?.cert !== undefined || material?.pfx !== undefined;
}

/** `loadTls` for a port's settings, where trusting clients is of no use without an identity. */
export async function loadServerTls(
  values: Values<typeof tlsOptions>,
  base: string,
  at: Place,
  hint?: string,
): Promise<TlsMaterial | undefined> {
  const tls = await loadTls(values, base, at);
  if (tls === undefined || hasIdentity(tls)) return tls;
  throw new Problem("TLS_INVALID", { at, message: '"trust" needs a "certificate" or a "keyStore".', hint });
}
