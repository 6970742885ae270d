import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { projectRoot } from "../support/index.ts";

/** Makes full collections at these times, and prints the settings that V8 was given after each. */
const program = (times) => `
  import v8 from "node:v8";
  import { syncBuiltinESMExports } from "node:module";
  import { setImmediate as nextTurn } from "node:timers/promises";
  const { setFlagsFromString } = v8;
  let given;
  v8.setFlagsFromString = (flag) => setFlagsFromString((given = flag));
  syncBuiltinESMExports();
  const { clock } = await import(${JSON.stringify(join(projectRoot, "core/internal/clock.ts"))});
  const { giveHeapRoomWhenBusy } = await import(${JSON.stringify(join(projectRoot, "core/loader/heap-room.ts"))});
  gc();
  giveHeapRoomWhenBusy();
  for (const time of ${JSON.stringify(times)}) {
    let noticed = false;
    clock.monotonic = () => ((noticed = true), time);
    given = "nothing";
    gc();
    while (!noticed) await nextTurn();
    console.log(given);
  }`;

describe("the heap's room", () => {
  it("grows while full collections come in quick succession, and is V8's own again once they are rare", async () => {
    const script = program([0, 5000, 5100, 8000, 60_000, 70_000]);
    const words = ["--expose-gc", "--import", "tsx/esm", "--input-type=module", "--eval", script];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, words, { cwd: projectRoot });
    const roomy = "--heap-growing-percent=300";
    const own = "--heap-growing-percent=0";
    expect(stdout.trim().split("\n")).to.eql(["nothing", "nothing", roomy, roomy, own, "nothing"]);
    // V8 complains here of a setting that it does not know.
    expect(stderr).to.equal("");
  });
});
