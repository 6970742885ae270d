// Real GnuPG, in a home of its own.
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { temporaryFolder } from "../../support/index.ts";

export function startGnuPg() {
  const home = temporaryFolder();
  chmodSync(home, 0o700);
  const common = [
    "--homedir",
    home,
    "--batch",
    "--yes",
    "--quiet",
    "--pinentry-mode",
    "loopback",
    "--trust-model",
    "always",
  ];
  const gpg = (words, input) =>
    execFileSync("gpg", [...common, ...words], { input, maxBuffer: Infinity, stdio: "pipe" });

  /** Makes a key that signs, with a subkey that encrypts, and gives its fingerprint. */
  function newKey(userId, { kinds = ["ed25519", "cv25519"], password = "", expiry = "never", words = [] } = {}) {
    const unlocked = [...words, "--passphrase", password];
    gpg([...unlocked, "--quick-generate-key", userId, kinds[0], "sign", expiry]);
    const [, fingerprint] = /^fpr:+(\w+):/m.exec(String(gpg(["--list-keys", "--with-colons", `=${userId}`])));
    gpg([...unlocked, "--quick-add-key", fingerprint, kinds[1], "encr", expiry]);
    return fingerprint;
  }

  return { home, gpg, newKey, stop: () => execFileSync("gpgconf", ["--homedir", home, "--kill", "all"]) };
}
