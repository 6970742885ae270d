import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Problem, type BundleContext } from "caravanserai";
import { messageOf, writeFileAtomic } from "caravanserai/internal";

export interface HostKey {
  readonly key: Buffer;
  readonly passphrase: string | undefined;
  /** As in `known_hosts`. */
  readonly publicKey: string;
  /** As `ssh` prints it. */
  readonly fingerprint: string;
}

/** A key that cannot be read is never replaced: clients would take the new one for an attack. */
export async function loadHostKey(
  ctx: BundleContext,
  configured: string | undefined,
  passphrase: string | undefined,
): Promise<HostKey> {
  const {
    default: { utils },
  } = await import("ssh2");
  const file = configured ? resolve(ctx.home.root, configured) : join(ctx.dataFolder, "host-key");
  if (!configured && !existsSync(file)) writeFileAtomic(file, utils.generateKeyPairSync("ed25519").private, 0o600);
  try {
    const key = readFileSync(file);
    const parsed = utils.parseKey(key, passphrase);
    if (parsed instanceof Error) throw parsed;
    if (!parsed.isPrivateKey()) throw new Error("it is a public key");
    const blob = parsed.getPublicSSH();
    const fingerprint = `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
    return { key, passphrase, publicKey: `${parsed.type} ${blob.toString("base64")}`, fingerprint };
  } catch (error) {
    const hint = "Make one with ssh-keygen -t ed25519, and name it as hostKey in etc/ssh.cfg.";
    throw new Problem("SSH_UNAVAILABLE", {
      at: { file },
      message: `The host key cannot be used: ${messageOf(error)}.`,
      hint,
      cause: error,
    });
  }
}
