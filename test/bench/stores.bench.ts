// A file of 2 GB (`BENCH_MB` sets another size) goes to vsftpd and to Ceph's S3 gateway, and comes back. `BENCH_ONLY=ftp` or `s3`
// picks one. Each transfer has a process of its own, so that its peak resident memory is its own.
// - Up: a route from `file:` to the server, timed from the route's start to its last step. The peer is the same library alone:
//   `uploadFrom` of basic-ftp, or AWS's client with four parts of 8 MB at a time.
// - Down: a route from the server, timed until its first step has the whole file on disk. The peer is the library writing to a
//   file, which for FTP it flushes, as we do.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startCeph } from "../interop/peers/ceph.ts";
import { startVsftpd } from "../interop/peers/ftp.ts";
import { temporaryFolder } from "../support/index.ts";

const MEGABYTES = Number(process.env.BENCH_MB ?? 2048);
const SOURCE = "initialDelay=0&repeatCount=1&fileName=ours";

function* compare(name, library, settings, { up, down }) {
  const home = temporaryFolder();
  const run = (workload, more = {}) => {
    // Or one transfer would pay for writing out what the last has left in the page cache.
    execFileSync("sync");
    const words = [
      join(import.meta.dirname, "stores-workloads.js"),
      workload,
      JSON.stringify({ ...settings, home, ...more }),
    ];
    const result = JSON.parse(execFileSync(process.execPath, words, { encoding: "utf8" }).trim().split("\n").at(-1));
    rmSync(settings.target, { force: true });
    return result;
  };
  run("warmUp");
  const ways = {
    up: ["upload", up, `${name.toLowerCase()}Upload`],
    down: ["download", down, `${name.toLowerCase()}Download`],
  };
  for (const [way, [workload, uri, bareWorkload]] of Object.entries(ways)) {
    const bare = run(bareWorkload);
    const ours = run(workload, { uri });
    const peer = { name: library, value: MEGABYTES / bare.seconds };
    yield { name: `${name}, ${way}`, unit: "MB/s", ours: MEGABYTES / ours.seconds, peer, target: { ratio: 0.8 } };
    const memory = { unit: "MB", lowerIsBetter: true, target: { value: 200 } };
    yield {
      name: `${name}, ${way}, peak memory`,
      ...memory,
      ours: ours.peak,
      peer: { name: library, value: bare.peak },
    };
  }
}

export default async function* () {
  const folder = temporaryFolder();
  const files = { file: join(folder, "ours"), target: join(folder, "fetched") };
  const megabyte = randomBytes(1024 * 1024);
  for (let count = 0; count < MEGABYTES; count++) appendFileSync(files.file, megabyte);

  if (process.env.BENCH_ONLY !== "s3") {
    const server = await startVsftpd();
    const ftp = { host: "127.0.0.1", port: server.port, password: server.password };
    const up = `${server.url}?${server.login}`;
    const down = `${up}&${SOURCE}&readLock=none&noop=true`;
    yield* compare("FTP", "basic-ftp", { ...files, ftp, features: [] }, { up, down });
    await server.stop();
  }
  if (process.env.BENCH_ONLY !== "ftp") {
    const server = await startCeph({ diskBytes: (4 * MEGABYTES + 4096) * 1024 * 1024 });
    await server.client.createBucket({ Bucket: "bench" });
    const s3 = { endpoint: server.url, region: "us-east-1", credentials: await server.client.config.credentials() };
    const up = `aws2-s3:bench?${server.login}`;
    yield* compare("S3", "AWS's client", { ...files, s3, features: ["s3-driver"] }, { up, down: `${up}&${SOURCE}` });
    await server.stop();
  }
}
