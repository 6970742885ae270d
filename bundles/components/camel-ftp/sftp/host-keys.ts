import { createHash, createHmac } from "node:crypto";
import { readFile } from "node:fs/promises";
import { wildcardSource } from "caravanserai/internal";
import { ifMissing } from "caravanserai/camel-file";
import type { Server } from "./options.ts";

export interface HostTrust {
  /** The kinds of key that the server is known by, so that it is asked for one of those. */
  readonly algorithms: string[];
  /** Why the key is not trusted, if it is not. */
  objection(key: Buffer): string | undefined;
}

/** The hosts field of a line of known_hosts: a salted hash, or patterns of which a `!` one vetoes. */
function namesHost(field: string, host: string): boolean {
  const [, salt, hash] = /^\|1\|([^|]+)\|(.+)$/.exec(field) ?? [];
  if (salt) return createHmac("sha1", Buffer.from(salt, "base64")).update(host).digest("base64") === hash;
  const fits = (pattern: string): boolean =>
    new RegExp(wildcardSource(pattern.replace(/^!/, ""), { questionMark: true }), "i").test(host);
  const matching = field.split(",").filter(fits);
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

function algorithmsFor(keyType: string): string[] {
  if (keyType === "ssh-rsa") return ["rsa-sha2-512", "rsa-sha2-256", keyType];
  return /^(ssh-ed25519|ecdsa-sha2-nistp\d+)$/.test(keyType) ? [keyType] : [];
}

export async function trustFor({ host, port, knownHostsFile, options }: Server): Promise<HostTrust> {
  // In a URI a fingerprint's "+" turns into a space.
  const pinned = options.hostKeyFingerprint.map((print) =>
    print
      .replace(/^SHA256:/, "")
      .replaceAll(" ", "+")
      .replace(/=+$/, ""),
  );
  const file = pinned.length > 0 ? undefined : knownHostsFile;
  const text = (file && (await readFile(file, "utf8").catch(ifMissing))) ?? "";
  const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
  const lines = [...text.matchAll(/^[ \t]*(?:(@\S+)[ \t]+)?([^#\s]\S*)[ \t]+(\S+)[ \t]+(\S+)/gm)]
    .filter((line) => namesHost(line[2]!, name))
    .map(([, marker, , type, key]) => ({ marker, type: type!, key }));
  const known = lines.filter(({ marker }) => marker === undefined);
  return {
    algorithms: known.flatMap(({ type }) => algorithmsFor(type)),
    objection(key) {
      const encoded = key.toString("base64");
      const print = createHash("sha256").update(key).digest("base64").replace(/=+$/, "");
      if (lines.some((line) => line.marker === "@revoked" && line.key === encoded))
        return `its host key SHA256:${print} is revoked in ${file}`;
      if (pinned.includes(print) || known.some((line) => line.key === encoded)) return undefined;
      if (pinned.length > 0 || known.length > 0) {
        const warning = "Another machine may be posing as it; ask its owner before changing the key";
        return `its host key SHA256:${print} is not the one in ${file ?? "hostKeyFingerprint"}. ${warning}`;
      }
      if (options.strictHostKeyChecking === "no") return undefined;
      return `its host key is not known. If its owner confirms it, set hostKeyFingerprint=SHA256:${print}${file ? `, or add the key to ${file}` : ""}`;
    },
  };
}
