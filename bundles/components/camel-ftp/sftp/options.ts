import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { choice, duration, flag, integer, list, Problem, text } from "caravanserai";
import type { Endpoint, Site } from "caravanserai/camel-core";
import { addressOf, serverOptions } from "../address.ts";
import { algorithmOptions } from "./algorithms.ts";

export const sftpOptions = {
  ...serverOptions,
  privateKeyFile: text({
    aliases: ["privateKeyUri"],
    doc: "The file of its private key, in OpenSSH's form, PEM, PKCS #8 or PuTTY's version 2.",
  }),
  privateKeyPassphrase: text({ secret: true, aliases: ["privateKeyFilePassphrase"], doc: "Unlocks that key." }),
  knownHostsFile: text({
    aliases: ["knownHostsUri"],
    doc: "The servers' keys, in OpenSSH's format. By default `~/.ssh/known_hosts`.",
  }),
  useUserKnownHostsFile: flag({ default: true, doc: "Reads `~/.ssh/known_hosts` when no other file is named." }),
  hostKeyFingerprint: list({ doc: "The server's key as `SHA256:…`, in place of a known hosts file." }),
  strictHostKeyChecking: choice(["yes", "no"], {
    default: "yes",
    doc: "`no` trusts any server that is not known under another key.",
  }),
  ...algorithmOptions,
  serverAliveInterval: duration({
    default: "15s",
    doc: "How often a quiet server is asked whether it is still there.",
  }),
  serverAliveCountMax: integer({ default: 3, min: 1, doc: "How many of those may go unanswered." }),
};

const CONNECTION_OPTIONS = [
  "privateKeyPassphrase",
  "hostKeyFingerprint",
  "strictHostKeyChecking",
  "ciphers",
  "keyExchangeProtocols",
  "serverHostKeys",
  "connectTimeout",
  "serverAliveInterval",
  "serverAliveCountMax",
  "timeout",
  "disconnect",
] as const;

/** All that tells one connection from another. */
export interface Server {
  readonly host: string;
  readonly port: number;
  readonly username: string;
  readonly password: string | undefined;
  readonly label: string;
  readonly privateKeyFile: string | undefined;
  readonly knownHostsFile: string | undefined;
  readonly options: Pick<Endpoint<typeof sftpOptions>["options"], (typeof CONNECTION_OPTIONS)[number]>;
}

export function targetOf(
  { scheme, path, options, label }: Endpoint<typeof sftpOptions>,
  site: Site,
): { server: Server; folder: string } {
  const { host, port, username, password, folder, authority } = addressOf({ scheme, path, options, label }, 22);
  if (!username || (password ?? options.privateKeyFile) === undefined) {
    throw new Problem("OPTION_MISSING", { message: `${label} needs "username", and "password" or "privateKeyFile".` });
  }
  const local = (file: string | undefined): string | undefined =>
    file?.startsWith("classpath:")
      ? site.resource(file)
      : file && resolve(site.home.base, file.replace(/^file:/, "").replace(/^~(?=\/)/, homedir()));
  const server = {
    host,
    port,
    username,
    password,
    label: `sftp://${username}@${authority}`,
    privateKeyFile: local(options.privateKeyFile),
    knownHostsFile:
      local(options.knownHostsFile) ??
      (options.useUserKnownHostsFile ? join(homedir(), ".ssh/known_hosts") : undefined),
    options: Object.fromEntries(CONNECTION_OPTIONS.map((name) => [name, options[name]])) as Server["options"],
  };
  return { server, folder };
}
