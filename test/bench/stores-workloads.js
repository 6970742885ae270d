// One transfer, in a process of its own. It prints its time and its peak memory.
import { createWriteStream, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";

const PART = 8 * 1024 * 1024;
const [workload, given] = process.argv.slice(2);
const { file, target, uri, ftp, s3, home, features } = JSON.parse(given);

async function flush(path) {
  const handle = await open(path);
  await handle.sync();
  await handle.close();
}

async function ftpClient() {
  const { Client } = await import("basic-ftp");
  const client = new Client();
  await client.access(ftp);
  return client;
}

async function s3Client() {
  const { S3 } = await import("@aws-sdk/client-s3");
  const checksums = { requestChecksumCalculation: "WHEN_REQUIRED", responseChecksumValidation: "WHEN_REQUIRED" };
  return new S3({ ...s3, ...checksums, forcePathStyle: true, defaultsMode: "legacy" });
}

/** The route waits at its gate until the container is up, so that only the transfer is timed. */
async function routed(from, steps) {
  const { startContainer } = await import("caravanserai/testing");
  rmSync(join(home, "deploy"), { recursive: true, force: true });
  const box = await startContainer({ features, home });
  const done = new Promise((resolve) => {
    globalThis.transferred = resolve;
  });
  const route = `from(${JSON.stringify(from)}, { id: "${workload}", autoStartup: false })${steps}.process(() => transferred())`;
  await box.deploy(`${workload}.ts`, `import { from } from "caravanserai/routes"; export const routes = [${route}];`);
  return async () => {
    await box.exec(`camel:route-start ${workload}`);
    await done;
  };
}

/** Each gets ready, and gives the work to time. */
const WORKLOADS = {
  warmUp: () => routed("timer:once?delay=0&repeatCount=1", ""),
  upload: () =>
    routed(
      `file:${dirname(file)}?fileName=${basename(file)}&noop=true&readLock=none&initialDelay=0`,
      `.to(${JSON.stringify(uri)})`,
    ),
  download: () =>
    routed(
      uri,
      `.process(async (x) => { if (x.body.size !== ${statSync(file).size}) throw new Error("It is not whole."); })`,
    ),
  async ftpUpload() {
    const client = await ftpClient();
    return () => client.uploadFrom(file, "bare");
  },
  async ftpDownload() {
    const client = await ftpClient();
    return () => client.downloadTo(target, "bare").then(() => flush(target));
  },
  async s3Upload() {
    const client = await s3Client();
    const named = { Bucket: "bench", Key: "bare" };
    return async () => {
      const { UploadId } = await client.createMultipartUpload(named);
      const source = await open(file);
      const Parts = [];
      let next = 0;
      const sendParts = async () => {
        const buffer = Buffer.allocUnsafe(PART);
        for (let index = next++; index * PART < statSync(file).size; index = next++) {
          const { bytesRead } = await source.read(buffer, 0, PART, index * PART);
          const part = { ...named, UploadId, PartNumber: index + 1, Body: buffer.subarray(0, bytesRead) };
          Parts[index] = { ETag: (await client.uploadPart(part)).ETag, PartNumber: index + 1 };
        }
      };
      await Promise.all([1, 2, 3, 4].map(sendParts));
      await client.completeMultipartUpload({ ...named, UploadId, MultipartUpload: { Parts } });
    };
  },
  async s3Download() {
    const client = await s3Client();
    return async () =>
      pipeline((await client.getObject({ Bucket: "bench", Key: "bare" })).Body, createWriteStream(target));
  },
};

const work = await WORKLOADS[workload]();
const began = performance.now();
await work();
console.log(
  JSON.stringify({ seconds: (performance.now() - began) / 1000, peak: process.resourceUsage().maxRSS / 1024 }),
);
process.exit();
