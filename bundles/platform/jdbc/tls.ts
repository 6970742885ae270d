// The TLS options of a database's URL. PostgreSQL's and MySQL's spellings work for both, so that neither is ever
// ignored.
import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { Problem } from "caravanserai";

/**
 * An option like this that is not understood is refused, since ignoring it would protect less than its writer meant.
 */
export const ABOUT_TLS = /ssl|tls|cert|trust|keystore|cipher|encrypt|gssenc|channel_?binding|require_?(?:auth|peer)/i;

type Mode = "disable" | "prefer" | "no-verify" | "verify-ca" | "verify-full";

const MODES: Readonly<Record<string, Mode>> = {
  disable: "disable",
  disabled: "disable",
  allow: "prefer",
  prefer: "prefer",
  preferred: "prefer",
  "no-verify": "no-verify",
  trust: "no-verify",
  "verify-ca": "verify-ca",
  require: "verify-full",
  required: "verify-full",
  "verify-full": "verify-full",
  "verify-identity": "verify-full",
};
const FLAGS: Readonly<Record<string, boolean>> = { "": true, true: true, 1: true, false: false, 0: false };
/** Whether each of Java's socket factories checks the certificate. */
const FACTORIES: Readonly<Record<string, boolean>> = {
  "org.postgresql.ssl.nonvalidatingfactory": false,
  "org.postgresql.ssl.defaultjavasslfactory": true,
  "org.postgresql.ssl.libpqfactory": true,
};

export interface TlsSettings {
  readonly mode: Mode;
  /** The files of the authority, and of the client's own certificate and key. */
  readonly ca: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
  readonly passphrase: string | undefined;
}

/** Takes the options that it knows out of `options`, whose names are in lower case. */
export function takeTls(options: Map<string, string>): TlsSettings {
  function take(name: string): string | undefined {
    const value = options.get(name.toLowerCase());
    options.delete(name.toLowerCase());
    return value;
  }
  function takeOneOf<T>(name: string, meanings: Readonly<Record<string, T>>): T | undefined {
    const written = take(name)?.toLowerCase().replaceAll("_", "-");
    if (written === undefined) return undefined;
    if (Object.hasOwn(meanings, written)) return meanings[written];
    const hint = `Write one of: ${Object.keys(meanings).filter(Boolean).join(", ")}.`;
    throw new Problem("OPTION_INVALID", { message: `The URL's option "${name}" has an unknown value.`, hint });
  }

  const stated = ["sslmode", "ssl-mode", "ssl_mode"].map((name) => takeOneOf(name, MODES)).find(Boolean);
  const [ssl, useSsl, requireSsl] = ["ssl", "useSSL", "requireSSL"].map((name) => takeOneOf(name, FLAGS));
  const waivers = [
    takeOneOf("verifyServerCertificate", FLAGS) === false,
    takeOneOf("trustServerCertificate", FLAGS) === true,
    takeOneOf("sslfactory", FACTORIES) === false,
  ];
  const files = {
    ca: ["sslrootcert", "serverSslCert"].map(take).find(Boolean),
    cert: take("sslcert"),
    key: take("sslkey"),
    passphrase: take("sslpassword"),
  };
  const unknown = [...options.keys()].find((name) => ABOUT_TLS.test(name));
  if (unknown !== undefined) {
    throw new Problem("OPTION_UNKNOWN", {
      message: `The URL's option "${unknown}" is not known, and ignoring it could leave the connection less safe.`,
      hint: "TLS is set by sslmode, sslrootcert, sslcert, sslkey and sslpassword, with files in PEM.",
    });
  }
  let mode: Mode = files.ca || files.cert ? "verify-full" : "prefer";
  if (ssl === false || useSsl === false) mode = "disable";
  if (ssl || useSsl || requireSsl) mode = "verify-full";
  mode = stated ?? mode;
  return { ...files, mode: mode.startsWith("verify") && waivers.includes(true) ? "no-verify" : mode };
}

/** The files are read for each connection, so that a renewed certificate is taken up. */
export function tlsOptions({ mode, ca, cert, key, passphrase }: TlsSettings): ConnectionOptions {
  const read = (file: string | undefined): Buffer | undefined => (file === undefined ? undefined : readFileSync(file));
  return {
    // For libpq this name means the machine's own authorities.
    ca: ca === "system" ? undefined : read(ca),
    cert: read(cert),
    key: read(key),
    passphrase,
    rejectUnauthorized: mode.startsWith("verify") || (mode === "prefer" && ca !== undefined),
    ...(mode === "verify-ca" && { checkServerIdentity: () => undefined }),
  };
}
