// Run by container.bench.ts with --expose-gc. Prints how many megabytes the heap grew over the redeploys.
import { randomBytes } from "node:crypto";
import { startContainer } from "caravanserai/testing";

const box = await startContainer({ features: [] });
const redeploy = () =>
  box.deploy(
    "heavy.ts",
    `const held = "${randomBytes(2 ** 19).toString("hex")}";
export function start(ctx) { ctx.services.register("example.Heavy", { read: () => held }); }`,
  );

async function heapAfter(rounds) {
  for (let round = 0; round < rounds; round++) await redeploy();
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 50));
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 2 ** 20;
}

const before = await heapAfter(5);
console.log((await heapAfter(Number(process.argv[2]))) - before);
await box.stop();
