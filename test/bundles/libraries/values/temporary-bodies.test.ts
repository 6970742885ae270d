import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect } from "chai";
import { projectRoot, temporaryFolder } from "../../../support/index.ts";

/** Keeps a large body, and ends as in a crash, with no clean-up. */
const KEEPER = `import { keepStream } from "caravanserai/values";
  const keep = () => keepStream([Buffer.alloc(5 * 1024 * 1024)], { unit: { afterwards() {} } });
  await keep();
  await keep();`;

describe("a large body's temporary file", () => {
  it("is removed by the next process after a crash, which leaves its own and all others", () => {
    const folder = temporaryFolder({ "serai-body-of-another-machine": "" });
    const crash = () => {
      const env = { ...process.env, TMPDIR: folder };
      const { stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", KEEPER], { cwd: projectRoot, env });
      expect(String(stderr)).to.equal("");
      return readdirSync(folder);
    };
    const first = crash();
    const second = crash();
    expect([first.length, second.length]).to.eql([3, 3]);
    expect(second.filter((name) => first.includes(name))).to.eql(["serai-body-of-another-machine"]);
  });
});
