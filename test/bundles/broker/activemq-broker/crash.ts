import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "chai";
import { build } from "esbuild";
import { temporaryFolder } from "../../../support/index.ts";
import { segmentFiles } from "../../platform/journal/support.ts";

/**
 * Kills a loaded broker again and again, sometimes adding a torn or zeroed tail, and checks what each next process
 * finds.
 */
export async function survivesCrashes(rounds) {
  const folder = temporaryFolder();
  const program = join(temporaryFolder(), "worker.mjs");
  const banner = {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  };
  await build({
    entryPoints: [join(import.meta.dirname, "crash-worker.ts")],
    bundle: true,
    platform: "node",
    format: "esm",
    outfile: program,
    banner,
  });
  const told = { confirmed: 0, taking: 0, taken: 0 };
  for (let round = 0; round <= rounds; round++) {
    const child = spawn(process.execPath, [program, folder], { stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(child, "exit");
    const before = { ...told };
    let found;
    let lines = 0;
    for await (const line of createInterface(child.stdout)) {
      const said = JSON.parse(line);
      found ??= said.found;
      Object.assign(told, said);
      if (++lines === 50 + ((round * 7919) % 400)) child.kill("SIGKILL");
    }
    expect([await exited, told.error]).to.eql([[null, "SIGKILL"], undefined]);
    const first = found.lists[0][0] ?? 0;
    const wanted = Array.from({ length: found.next - first }, (_, index) => first + index);
    expect(found.lists, `round ${round}: whole transactions, in order`).to.eql([wanted, wanted, wanted, wanted]);
    expect(found.next, `round ${round}: confirmed sends`).to.be.at.least(before.confirmed);
    expect(first, `round ${round}: confirmed acks, and none invented`).to.be.within(before.taken, before.taking);
    expect(found.pinned).to.eql(Array.from({ length: Math.ceil(found.next / 1000) }, (_, index) => index * 1000));
    expect(found.damage).not.to.include("error");
    expect(found.diskBytes, `round ${round}: compaction keeps up`).to.be.below(20e6);
    told.taking = Math.max(told.taking, before.taking);
    if (round % 3 > 0)
      appendFileSync(
        segmentFiles(folder, "broker").at(-1),
        Buffer.alloc(1 + ((round * 37) % 5000), round % 3 === 1 ? 0 : round),
      );
  }
  const segments = segmentFiles(folder, "broker");
  expect(Number(/(\d+)\.log$/.exec(segments.at(-1))[1]), "segments were collected").to.be.above(segments.length);
  return told.confirmed;
}
