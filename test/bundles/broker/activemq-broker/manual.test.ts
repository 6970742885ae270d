import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { projectRoot, until } from "../../../support/index.ts";
import { startBroker, stopBrokers } from "./support.ts";

const example = (page, language) =>
  new RegExp(`\n\`\`\`${language}\n(\\S[^]*?)\`\`\``).exec(readFileSync(join(projectRoot, "docs", page), "utf8"))[1];

describe("the broker's and the journal's pages", () => {
  afterEach(stopBrokers);

  it("have examples that run", async () => {
    let b = await startBroker(example("broker.md", "xml"));
    await b.box.deploy("shout.ts", example("broker.md", "ts"));
    await b.box.deploy("count.ts", example("journal.md", "ts"));
    expect(await b.box.exec("log:display")).not.to.match(/WARN|ERROR/);
    b = await b.restart();
    await b.send("in", "hello");
    expect(await until(() => b.holds("out")[0])).to.equal("HELLO");
    expect(b.box.container.services.get("serai.Journal").open("count").map("counters").get("starts")).to.equal(2);
    await b.send("ActiveMQ.DLQ", "x");
    expect(await b.box.exec(example("broker.md", ""))).to.include('body: {"id":7}');
  });
});
