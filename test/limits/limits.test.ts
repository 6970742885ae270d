import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";

// Processor time, which other work on the machine does not stretch. Each input takes a small part of it.
const MOST_MS = 2000;

async function failuresOf(part) {
  const words = ["--max-old-space-size=128", "--import", "tsx/esm", join(import.meta.dirname, "oversized.ts"), part];
  const { stdout } = await promisify(execFile)(process.execPath, words, {
    timeout: 170_000,
    killSignal: "SIGKILL",
    maxBuffer: 2 ** 24,
  });
  const results = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(results.length).to.be.above(50);
  return results.filter(({ right, ms }) => !right || ms > MOST_MS);
}

describe("with a heap of 128 MB", function () {
  this.timeout(180_000);

  it("input at a limit is taken, and input past it is refused quickly with the limit's name", async () => {
    expect(await failuresOf("limits")).to.deep.equal([]);
  });

  it("no parser backtracks or overflows on a long run of any piece of its syntax", async () => {
    expect(await failuresOf("repeats")).to.deep.equal([]);
  });
});
