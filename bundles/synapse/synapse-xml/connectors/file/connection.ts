// <file.init> as an endpoint of the file, FTP or SFTP component.
import { posix } from "node:path";
import { choice, integer, Problem, text } from "caravanserai";
import { decodeEscapes } from "caravanserai/internal";
import { unsupported } from "../../read/elements.ts";
import type { Reading } from "../../read/reading.ts";
import { optionalFlag, optionalText } from "../../read/values.ts";
import { withOptions, type UriOptions } from "../../transports/uris.ts";
import { overruled, POOL, warnOfOverruled, type Overruled } from "../overruled.ts";
import type { Given, Parameters } from "../parameters.ts";
import { namesOf, typed, valuesOf, words } from "../typed.ts";
import { Fence, spotAt } from "./fences.ts";

const optionalNumber = integer({ doc: "", min: 0 });

const OPTIONS = {
  connectionType: choice(["LOCAL", "FTP", "FTPS", "SFTP"], { doc: "", default: "LOCAL" }),
  workingDir: text({ doc: "", default: "/" }),
  host: optionalText,
  port: optionalNumber,
  username: optionalText,
  password: optionalText,
  encodePassword: optionalFlag,
  userDirIsRoot: optionalFlag,
  sftpPathFromRoot: optionalFlag,
  ftpConnectionTimeout: optionalNumber,
  ftpSocketTimeout: optionalNumber,
  implicitModeEnabled: optionalFlag,
  trustStorePath: optionalText,
  sftpConnectionTimeout: optionalNumber,
  sftpSessionTimeout: optionalNumber,
  strictHostKeyChecking: choice(["true", "false", "yes", "no"], { doc: "", default: "true" }),
  privateKeyFilePath: optionalText,
  privateKeyPassword: optionalText,
  // Ours, for what WSO2 takes from the machine or does not check.
  knownHostsFile: optionalText,
  hostKeyFingerprint: optionalText,
};

/** Labels, caches, what counts only with SMB, and passwords that reading a certificate does not need. */
const WITHOUT_MEANING = words(`name fileLockScheme setAvoidPermission cacheFileStats fileCacheEnabled enableEncryption
  keyStorePassword keyPassword trustStorePassword`);

const OVERRULED: Overruled = {
  ...POOL,
  sftpPoolConnectionAgedTimeout: POOL.maxIdleConnections!,
  ...overruled(
    `maxFailureRetryCount retryCount suspendOnConnectionFailure retriesBeforeSuspension suspendInitialDuration
    suspendProgressionFactor suspendMaximumDuration`,
    "a server that is down is an outage, and is waited for",
  ),
};

const OVERRULED_WITH_FTP: Overruled = {
  isPassive: ["FTP is always passive", /true/i],
  channelProtectionLevel: ["FTPS always encrypts the files too", /^P$/i],
  keyStorePath: ["no client certificate is sent"],
};

function isLocal({ connectionType = "LOCAL" }: Given): boolean {
  return /^local$/i.test(String(connectionType));
}

/** An account on a server sets limits of its own. This machine's disk has none. */
export function reachesWholeDisk(connection: Given): boolean {
  return isLocal(connection) && spotAt("file:", String(connection.workingDir ?? "")).path === "/";
}

export function uriOf(connection: Given): string {
  const values = valuesOf(OPTIONS, connection, "<file.init>");
  const { connectionType, host, port, username, password } = values;
  const folder = posix.join("/", values.workingDir);
  if (/[?{]/.test(folder) || values.workingDir.split("/").includes(".."))
    throw new Problem("FILE_NAME_REFUSED", { message: `<workingDir> may not hold "..", "?" or "{": ${folder}` });
  if (connectionType === "LOCAL") return `file:${folder}`;
  if (!/^[\w.-]+$|^\[[\da-f:]+\]$/i.test(host ?? ""))
    throw new Problem("OPTION_INVALID", { message: `<file.init> needs a host's name or address in <host>.` });
  const options: UriOptions =
    connectionType === "SFTP"
      ? {
          connectTimeout: values.sftpConnectionTimeout || undefined,
          timeout: values.sftpSessionTimeout || undefined,
          strictHostKeyChecking: /true|yes/.test(values.strictHostKeyChecking) ? "yes" : "no",
          privateKeyFile: values.privateKeyFilePath,
          privateKeyPassphrase: values.privateKeyPassword,
          knownHostsFile: values.knownHostsFile,
          hostKeyFingerprint: values.hostKeyFingerprint,
        }
      : {
          connectTimeout: values.ftpConnectionTimeout || undefined,
          timeout: values.ftpSocketTimeout || undefined,
          ...(connectionType === "FTPS" && { implicit: values.implicitModeEnabled, caFile: values.trustStorePath }),
        };
  const startsAtHome = values.userDirIsRoot && !values.sftpPathFromRoot;
  const server = `${connectionType.toLowerCase()}://${host}${port ? `:${port}` : ""}`;
  return withOptions(server + (startsAtHome ? folder : `/${folder}`), {
    username,
    // WSO2 puts the password into a URL.
    password: password === undefined || values.encodePassword ? password : decodeEscapes(password),
    ...options,
  });
}

function confineFolder(init: Parameters, reading: Reading): void {
  const fence = new Fence(init.at("workingDir"), reading, "path");
  if (!init.isComputed("connectionType") && isLocal({ connectionType: init.literal("connectionType") }))
    fence.requireFolder();
  init.restrict((given) => {
    if (isLocal(given)) fence.admit(spotAt("file:", String(given.workingDir ?? "")));
  });
}

function check(init: Parameters, reading: Reading): void {
  const type = init.literal("connectionType") ?? "";
  if (/^smb/i.test(type))
    throw unsupported(init.at("connectionType"), "Mount the share as a folder, and use LOCAL.", "SMB");
  if (/^ftps$/i.test(type) && /\.(?:p12|pfx)$/i.test(init.literal("trustStorePath") ?? ""))
    throw unsupported(
      init.at("trustStorePath"),
      "Name a file with the certificates in PEM or JKS.",
      "A trust store in PKCS #12",
    );
  typed(OPTIONS, init);
  warnOfOverruled(init, reading, { ...OVERRULED, ...(/^ftp/i.test(type) && OVERRULED_WITH_FTP) });
  if (init.isComputed("workingDir")) confineFolder(init, reading);
}

export const init = {
  ...namesOf(OPTIONS, ...WITHOUT_MEANING, ...Object.keys({ ...OVERRULED, ...OVERRULED_WITH_FTP })),
  check,
};
