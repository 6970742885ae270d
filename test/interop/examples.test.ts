import { cpSync } from "node:fs";
import { join } from "node:path";
import { copyOfExample, useExamples } from "../examples/support.ts";
import { writeFiles } from "../support/index.ts";
import { startOpenSsh } from "./peers/openssh.ts";

describe("the performance-log example", () => {
  const run = useExamples();
  let server;
  before(async () => {
    server = await startOpenSsh();
  });
  after(() => server.stop());

  it("fetches its logs over SFTP", async () => {
    const folder = writeFiles(copyOfExample("performance-log"), {
      "loader.cfg": `source = ${server.url}/outgoing?${server.login}&noop=true&delay=1m`,
    });
    cpSync(join(folder, "logs/shop.log"), join(server.root, "outgoing/remote.log"));
    await run(folder).logs("Loaded remote.log; the table has 4 rows");
  });
});
