import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { post, startBackEnd } from "../../support/http.ts";
import { freePort, projectRoot, temporaryFolder, until } from "../../support/index.ts";
import { launchSerai, serai } from "../../support/serai.ts";
import { address, definitions, inSequence, proxy, SYNAPSE } from "../../support/synapse.ts";

describe("serai check on Synapse files", () => {
  it("takes them as one set, and opens no port", async () => {
    const taken = await startBackEnd();
    const files = {
      "proxy.xml": definitions(
        proxy(
          "P",
          inSequence('<sequence key="s"/>') + address("jms:/out?java.naming.provider.url=conf/jndi.properties"),
          "http jms",
        ),
      ),
      "sequence.xml": `<sequence ${SYNAPSE} name="s"><log/></sequence>`,
      "jndi.properties": "queue.out = orders",
      "synapse.cfg": `port = ${taken.port}`,
      "lacking.xml": definitions(proxy("Q", inSequence('\n<sequence key="t"/>\n<class name="a.B"/>\n<smooks/>'))),
    };
    const { stdout } = await serai(["check", "--json", ...Object.keys(files)], { cwd: temporaryFolder(files) }).finally(
      taken.stop,
    );
    const found = JSON.parse(stdout).map(({ problems }) => problems.map(({ code, line }) => `${code} ${line}`).sort());
    expect(found).to.eql([[], [], [], [], ["CLASS_MISSING 4", "REFERENCE_MISSING 3", "SYNAPSE_UNSUPPORTED 5"]]);
  });
});

describe("the Synapse examples", () => {
  const running = [];
  const run = (folder, ...files) => running[running.push(launchSerai(["run", ...files], { cwd: folder })) - 1];
  /** Runs a copy of the example as its README says, on free ports. */
  async function runExample(name, moved = []) {
    const port = await freePort();
    const backEndPort = await freePort();
    const folder = temporaryFolder({ "synapse.cfg": `port = ${port}` });
    cpSync(join(projectRoot, "examples", name), folder, { recursive: true });
    for (const path of moved.map((file) => join(folder, file)))
      writeFileSync(path, readFileSync(path, "utf8").replace(":9000", `:${backEndPort}`));
    const files = /^serai run (.*)$/m.exec(readFileSync(join(folder, "README.md"), "utf8"))[1].split(" ");
    const order = (id) =>
      until(
        async () =>
          (await post(`http://127.0.0.1:${port}/services/Orders`, "application/xml", `<order id="${id}"/>`)).status ===
          202,
      );
    return { folder, order, program: run(folder, "synapse.cfg", ...files) };
  }
  afterEach(() => {
    for (const { child } of running) child.kill("SIGTERM");
    return Promise.all(running.splice(0).map(({ finished }) => finished));
  });

  it("http-to-queue logs an order", async () => {
    const { order, program } = await runExample("http-to-queue");
    await order(7);
    await until(() => program.stdout.includes("picking = 7"));
  });

  it("store-and-forward delivers once the warehouse runs", async () => {
    const { folder, order, program } = await runExample("store-and-forward", [
      "warehouse.xml",
      "synapse-config/forward.xml",
    ]);
    for (const id of [1, 2, 3]) await order(id);
    await until(() => program.stdout.includes("is paused"));
    const warehouse = run(folder, "warehouse.xml");
    await until(() => /id="1"[^]*id="2"[^]*id="3"/.test(warehouse.stdout));
  });
});
