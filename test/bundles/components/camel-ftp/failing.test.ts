import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { QUICK } from "../../../support/flows.ts";
import { temporaryFolder, until, writeFiles } from "../../../support/index.ts";
import { startSftpServer } from "../../../support/sftp.ts";
import { newProbe, routes } from "../camel-jms/support.ts";

describe("failures over SFTP", () => {
  let home;
  let box;
  let server;
  let files;
  let probe;
  const start = async () => {
    box = await startContainer({ home, features: ["camel-core"] });
  };
  const read = (options) =>
    box.deploy(
      "flow.ts",
      routes(
        `from("${server.uri}&password=made-up&${QUICK}&delete=true&${options}").process((x) => probe.step(x.text()))`,
      ),
    );
  const copies = () =>
    readdirSync(join(home, "data"), { recursive: true }).filter((path) => /fetched\/\w+\/./.test(path));
  const refusing = (bad) => (text) => {
    probe.tried.push(text);
    if (text === bad) throw new Error("not yet");
  };

  beforeEach(async () => {
    home = temporaryFolder();
    files = new Map();
    probe = Object.assign(newProbe(), { tried: [] });
    await start();
  });
  afterEach(async () => {
    await box.stop();
    server.stop();
  });

  it("retries and parks from its own copy a file that is handed out once, and replays it after a restart", async () => {
    server = await startSftpServer(files.set("a.csv", Buffer.from("monday")), { readOnce: true });
    probe.step = refusing("monday");
    await read("maxAttempts=2&retryDelay=10");
    await until(async () => (await box.exec("parked:list")).includes("a.csv"));
    expect([probe.tried, files.has("a.csv"), copies().length]).to.eql([["monday", "monday"], false, 1]);
    await box.stop();
    await start();
    probe.step = refusing(undefined);
    await box.exec("parked:replay --all");
    await until(() => probe.tried.length === 3 && copies().length === 0);
  });

  it("loses neither when a further file comes under the name of one that waits", async () => {
    server = await startSftpServer(files.set("a.csv", Buffer.from("monday")), { readOnce: true });
    probe.step = refusing("monday");
    await read("maxAttempts=1");
    await until(async () => (await box.exec("parked:list")).includes("a.csv"));
    files.set("a.csv", Buffer.from("tuesday"));
    await until(async () => probe.tried.includes("tuesday") && /a\.\w+\.csv/.test(await box.exec("parked:list")));
    await box.exec("parked:discard --all");
    await until(() => copies().length === 0);
  });

  it("takes the sender's correction in place of a file that failed", async () => {
    server = await startSftpServer(files.set("a.csv", Buffer.from("wrong")));
    probe.step = refusing("wrong");
    await read("retryDelay=1h");
    await until(() => probe.tried.length === 1 && !files.has("a.csv.camelLock"));
    files.set("a.csv", Buffer.from("put right"));
    await until(() => files.size === 0 && copies().length === 0);
    expect(probe.tried).to.eql(["wrong", "put right"]);
  });

  it("waits while the server's disk is full, and uses no try", async () => {
    let isFull = true;
    server = await startSftpServer(files, { isFull: () => isFull });
    writeFiles(home, { "out/a.csv": "x" });
    await box.deploy("flow.ts", routes(`from("file:out?${QUICK}&maxAttempts=1").to("${server.uri}&password=made-up")`));
    await until(async () => (await box.exec("bundle:diag")).includes("disk is full"));
    isFull = false;
    await until(() => files.has("a.csv"));
  });

  it("leaves seconds between refused logins, whoever asks", async () => {
    server = await startSftpServer(files, { checksKey: true });
    await read("maxAttempts=1");
    await until(async () => (await box.exec("bundle:diag")).includes("refuses the login"));
    for (let asked = 0; asked < 5; asked++) await box.request(`${server.uri}&password=made-up`).catch(() => undefined);
    expect(server.connections()).to.be.at.most(2);
  });
});
