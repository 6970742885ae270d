import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { evaluateCached } from "../../core/loader/bytecode.ts";
import { temporaryFolder, until } from "../support/index.ts";

describe("the bytecode that is kept between starts", () => {
  it("is passed over once its source has changed, even to one as long, or it is damaged", async () => {
    const file = join(temporaryFolder(), "bytecode/sample");
    const run = (word) => evaluateCached(`(function () { return "${word}"; })`, "sample", file)();
    expect(run("apple")).to.equal("apple");
    await until(() => existsSync(file) && statSync(file).size > 0);
    expect(run("apple")).to.equal("apple");
    expect(run("other")).to.equal("other");

    const stored = readFileSync(file);
    stored.write("wrong", stored.indexOf("apple"));
    for (const damaged of [stored, stored.subarray(0, 40), Buffer.alloc(0)]) {
      writeFileSync(file, damaged);
      expect(run("apple")).to.equal("apple");
    }
  });
});
