// A file of 2 GB (or PGP_MB megabytes) of CSV goes from file to file, each time in a process of its own, so that its
// peak memory is its own. GnuPG signs and encrypts the input of the decryption, with ZLIB as it does by default.
// Ours is a route from `file:` through `pgp` to `file:`, from its first step to its last. The peer is OpenPGP.js alone,
// between two file streams, with the same keys, signature and compression. PGP_WORK=decrypt or encrypt runs one half.
import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startGnuPg } from "../interop/peers/gnupg.ts";
import { temporaryFolder } from "../support/index.ts";

const MEGABYTES = Number(process.env.PGP_MB ?? 2048);
const WORKS = process.env.PGP_WORK?.split(",") ?? ["decrypt", "encrypt"];

const run = (...words) =>
  JSON.parse(
    execFileSync(process.execPath, ["--no-warnings", join(import.meta.dirname, "pgp-workloads.js"), ...words], {
      encoding: "utf8",
    }),
  );

function writeInputs(folder) {
  const line = (i) => `${i},SKU-${(i * 7919) % 1_000_003},article ${(i * 31) % 997},${((i * 613) % 10_000) / 100}\n`;
  const megabyte = Buffer.from(Array.from({ length: 40_000 }, (_, i) => line(i)).join("")).subarray(0, 1024 * 1024);
  for (let count = 0; count < MEGABYTES; count++) appendFileSync(join(folder, "encrypt"), megabyte);
  const { gpg, newKey, stop } = startGnuPg();
  try {
    const key = newKey("Bench <bench@example.org>", { kinds: ["rsa3072", "rsa3072"] });
    writeFileSync(join(folder, "keys.gpg"), gpg(["--export-secret-keys"]));
    if (WORKS.includes("decrypt"))
      gpg(["-z1", "--sign", "--encrypt", "-r", key, "-o", join(folder, "decrypt"), join(folder, "encrypt")]);
  } finally {
    stop();
  }
}

export default async function* () {
  const folder = temporaryFolder();
  writeInputs(folder);
  for (const work of WORKS) {
    const [ours, bare] = ["route", "bare"].map((side) => run(side, work, folder));
    if (work === "decrypt" && [ours, bare].some(({ size }) => size !== MEGABYTES * 1024 * 1024))
      throw new Error(`Decrypted ${ours.size} and ${bare.size} bytes.`);
    const name = `${MEGABYTES} MB ${work === "decrypt" ? "decrypted and verified" : "signed and encrypted"}`;
    const peer = (value) => ({ name: "OpenPGP.js alone", value });
    yield {
      name,
      unit: "MB/s",
      ours: MEGABYTES / ours.seconds,
      peer: peer(MEGABYTES / bare.seconds),
      target: { ratio: 0.8 },
    };
    yield {
      name: `${name}, peak memory`,
      unit: "MB",
      lowerIsBetter: true,
      ours: ours.peak,
      peer: peer(bare.peak),
      target: { value: 200 },
    };
  }
}
