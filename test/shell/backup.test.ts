import { existsSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { extract } from "tar";
import { startBroker } from "../support/broker.ts";
import { routesXml, routeXml, toXml } from "../support/http.ts";
import { rejection, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { stompClient } from "../support/stomp.ts";

describe("system:backup", () => {
  const boxes = [];
  const own = async (starting) => boxes[boxes.push(await starting) - 1];
  const backUp = async (box, words = "") => JSON.parse(await box.exec(`system:backup --json ${words}`));
  const unpack = (file) => {
    const home = temporaryFolder();
    extract({ file, cwd: home, sync: true });
    return home;
  };
  afterEach(() => Promise.all(boxes.splice(0).map((box) => box.stop())));

  it("holds the home without logs and earlier backups, for its owner alone, and names what it cannot hold", async () => {
    const box = await own(startContainer({ features: [] }));
    const elsewhere = temporaryFolder();
    writeFiles(box.home, { "inbox/größe.csv": "a", "@odd": "b", "archive/old.csv": "c" });
    symlinkSync(elsewhere, join(box.home, "mounted"));
    await box.deploy("hello.ts", "export function start() {}");
    await box.exec("bundle:stop hello");
    await backUp(box, ".");
    await backUp(box);
    const { file, outside } = await backUp(box, "--exclude archive/");
    expect([statSync(file).mode & 0o777, outside]).to.eql([0o600, [elsewhere]]);
    expect(readdirSync(join(box.home, "data/backups"))).to.have.length(2);
    const home = unpack(file);
    expect(readdirSync(home)).to.have.members(["@odd", "data", "deploy", "etc", "inbox", "mounted"]);
    expect(
      ["inbox/größe.csv", "data/log", "data/run", "data/backups"].map((path) => existsSync(join(home, path))),
    ).to.eql([true, false, false, false]);
    const restored = await own(startContainer({ home }));
    expect(restored.container.bundles.list().find(({ name }) => name === "hello")).to.include({ started: false });
    expect((await rejection(backUp(box, file))).message).to.include("exists already");
    for (const missing of ["missing/home.tgz", "missing/"])
      expect((await rejection(backUp(box, missing))).message).to.include("folder does not exist");
  });

  it("restores each message once, when taken while a client sends, the journal compacts and a route fills an embedded database", async function () {
    this.timeout(180_000);
    const features = ["camel-core", "broker-stomp"];
    const box = await own(
      startBroker({ features, connectors: { stomp: "stomp" }, etc: { "datasource-db.cfg": "url = pglite:data/db\n" } }),
    );
    await box.exec('jdbc:execute db "create table seen (n int)"');
    // Every tenth message stays in a queue, so that compaction has to move it.
    const keep = `<filter><simple>\${header.n} endsWith '0'</simple>${toXml("jms:kept")}</filter>`;
    await box.deploy("flow.xml", routesXml(routeXml("jms:in", toXml("sql:insert into seen values (:#n)") + keep)));
    const client = await stompClient(box.ports.stomp);
    const depthOf = ({ container }, name) =>
      container.services
        .get("serai.Broker")
        .admin.destinations()
        .find((queue) => queue.name === name)?.depth ?? 0;
    const load = { confirmed: 0, running: true, backlog: 200 };
    const sending = (async () => {
      while (load.running && load.confirmed < 20_000) {
        // A slow machine would otherwise pile up more than the restored home can work off in time.
        await until(() => depthOf(box, "in") < load.backlog, "room in the queue", 90_000);
        const send = (_, index) =>
          client.request(
            "SEND",
            { destination: "/queue/in", persistent: "true", n: String(load.confirmed + index) },
            "x".repeat(50_000),
          );
        load.confirmed += (await Promise.all(Array.from({ length: 20 }, send))).length;
      }
    })();
    await until(
      () => !existsSync(join(box.home, "data/journal/broker/0000000001.log")) && depthOf(box, "kept") > 20,
      "a compaction",
      90_000,
    );
    const before = load.confirmed;
    load.backlog = 800;
    const { file } = await backUp(box);
    const afterwards = load.confirmed;
    await until(() => load.confirmed > afterwards + 20, "a send after the backup", 90_000);
    load.running = false;
    await sending;
    await client.end();

    const restored = await own(startContainer({ home: unpack(file) }));
    await until(() => depthOf(restored, "in") === 0, "the backlog to drain", 90_000);
    const query = "select count(*)::int as stored, count(distinct n)::int as different, max(n) + 1 as sent from seen";
    const [{ stored, different, sent }] = JSON.parse(await restored.exec(`jdbc:query --json db "${query}"`));
    expect(sent).to.be.at.least(before).and.below(load.confirmed);
    expect([stored, different, depthOf(restored, "kept")]).to.eql([sent, sent, Math.ceil(sent / 10)]);
    expect(await restored.exec("log:display")).to.not.include("JOURNAL_DAMAGED");
  });
});
