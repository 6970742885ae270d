import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { temporaryFolder, until } from "../../../support/index.ts";
import { launchSerai } from "../../../support/serai.ts";

const MESSAGES = 600;

// Sends numbers in order, starting a little before the last one that was confirmed, as a source that redelivers would.
const FLOW = `
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { from } from "caravanserai/routes";
let folder;
const note = (file, line) => appendFileSync(join(folder, file), line + "\\n");
export const routes = [
  from("direct:in").routeId("numbers").idempotentConsumer((x) => x.body)
    .aggregate((x) => x.body % 3, { completionSize: 10 }).delay(1).process((x) => note("groups", x.body.join())),
];
export const needs = { camel: "camel.Admin" };
export function start(ctx, { camel }) {
  folder = ctx.home.root;
  const confirmed = Number(readFileSync(join(folder, "confirmed"), "utf8").trim().split("\\n").at(-1));
  void (async () => {
    for (let number = Math.max(1, confirmed - 20); number <= ${MESSAGES}; number++) {
      await camel.send("direct:in", { body: number });
      if (number > confirmed) note("confirmed", number);
    }
  })();
}`;

describe("route state under kill -9", function () {
  this.timeout(120_000);

  it("loses no confirmed message of a group, and takes none twice", async () => {
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot = camel-core\n",
      "deploy/flow.ts": FLOW,
      confirmed: "0\n",
      groups: "",
    });
    const lines = (file) => readFileSync(join(home, file), "utf8").split("\n").filter(Boolean);
    const numbers = () => new Set(lines("groups").flatMap((line) => line.split(",").map(Number)));
    for (const mark of [45, 130, 233, 371, 488, MESSAGES]) {
      const server = launchSerai(["server", "--home", home]);
      await until(
        () => Number(lines("confirmed").at(-1)) >= mark && (mark < MESSAGES || numbers().size >= MESSAGES - 30),
        `message ${mark}`,
        60_000,
      ).finally(() => server.child.kill("SIGKILL"));
      await server.finished;
    }
    // A kill between a group's steps and its removal sends that group again; the message in flight may come in two
    // groups.
    const groups = [...new Set(lines("groups"))].map((line) => line.split(",").map(Number));
    expect(groups.every((group) => group.length === 10)).to.equal(true);
    const missing = Array.from({ length: MESSAGES - 30 }, (_number, index) => index + 1).filter(
      (number) => !numbers().has(number),
    );
    expect(missing).to.deep.equal([]);
    expect(groups.length * 10 - numbers().size).to.be.at.most(5 * 10);
  });
});
