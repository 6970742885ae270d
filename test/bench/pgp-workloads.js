// The workloads of pgp.bench.ts. Plain JavaScript, so that no TypeScript loader counts towards their memory.
import { createReadStream, createWriteStream, linkSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

const [side, work, folder] = process.argv.slice(2);
const [input, output, keys] = [work, "result", "keys.gpg"].map((name) => join(folder, name));

async function route() {
  const { startContainer } = await import("caravanserai/testing");
  const box = await startContainer({ features: ["camel-core"] });
  try {
    await box.deploy(
      "bench.ts",
      `import { from } from "caravanserai/routes";
      let began = 0;
      export const routes = [
        from("file:in?delete=true&initialDelay=0&delay=50&readLockCheckInterval=50")
          .process(() => { began = performance.now(); })
          .${work === "decrypt" ? "unmarshal" : "marshal"}("pgp", { keyFileName: "file:${keys}", signatureKeyFileName: "file:${keys}" })
          .to("file:${folder}?fileName=result")
          .setBody(() => (performance.now() - began) / 1000).to("mock:end"),
      ];`,
    );
    mkdirSync(join(box.home, "in"), { recursive: true });
    linkSync(input, join(box.home, "in", work));
    while (box.mock("end").received.length === 0) await sleep(100);
    return box.mock("end").received[0].body;
  } finally {
    await box.stop();
  }
}

async function bare() {
  const pgp = await import("openpgp");
  const key = await pgp.readPrivateKey({ binaryKey: readFileSync(keys) });
  const config = {
    allowUnauthenticatedStream: true,
    preferredCompressionAlgorithm: pgp.enums.compression.zip,
    preferredHashAlgorithm: pgp.enums.hash.sha256,
  };
  const began = performance.now();
  const bytes = ReadableStream.from(createReadStream(input, { highWaterMark: 256 * 1024 }));
  const file = createWriteStream(output, { highWaterMark: 1024 * 1024, flush: true });
  if (work === "decrypt") {
    const message = await pgp.readMessage({ binaryMessage: bytes, config });
    const { data, signatures } = await pgp.decrypt({
      message,
      decryptionKeys: key,
      verificationKeys: key,
      format: "binary",
      config,
    });
    await pipeline(data, file);
    await signatures[0].verified;
  } else {
    const message = await pgp.createMessage({ binary: bytes });
    await pipeline(
      await pgp.encrypt({ message, encryptionKeys: key, signingKeys: key, format: "binary", config }),
      file,
    );
  }
  return (performance.now() - began) / 1000;
}

const seconds = await (side === "route" ? route() : bare());
console.log(JSON.stringify({ seconds, size: statSync(output).size, peak: process.resourceUsage().maxRSS / 1024 }));
rmSync(output);
