import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "chai";
import { SMTPServer } from "smtp-server";
import { freePort, projectRoot, until, writeFiles } from "../support/index.ts";
import { copyOfExample, PATIENCE_MS, useExamples } from "./support.ts";

describe("the examples", function () {
  const servers = [];
  after(() => servers.forEach((server) => server.close()));
  this.timeout(2 * PATIENCE_MS);
  const run = useExamples();
  const read = (...path) => readFileSync(join(...path), "utf8");

  async function runOnce(folder) {
    const program = run(folder, { words: ["--once"] });
    const { code, stdout, stderr } = await program.finished;
    expect(code, stdout + stderr).to.equal(0);
    return program;
  }

  it("are all listed", () => {
    const folders = readdirSync(join(projectRoot, "examples")).filter((name) => !name.includes("."));
    expect(
      [...read(projectRoot, "examples/README.md").matchAll(/^\| \[([\w-]+)\]/gm)].map(([, name]) => name),
    ).to.have.members(folders);
  });

  it("partner-metrics answers a report and dead-letters a bad one", async () => {
    const program = await runOnce(copyOfExample("partner-metrics"));
    await program.logsAsPromised();
    expect(program.stdout.match(/Reply: /g)).to.have.length(1);
  });

  it("file-name-router tells each desk", async () => {
    const folder = writeFiles(copyOfExample("file-name-router"), { "inbox/UK-late.csv": "12345" });
    await (await runOnce(folder)).logsAsPromised();
    expect(readdirSync(join(folder, "data/notices/uk"))).to.have.members(["UK-late.csv.txt", "uk-shipment.xml.txt"]);
    expect(read(folder, "data/notices/uk/UK-late.csv.txt")).to.equal("UK-late.csv is ready: 5 bytes\n");
    expect(readdirSync(join(folder, "inbox"))).to.have.length(4);
  });

  it("book-service serves its form, and escapes what a caller typed", async () => {
    const PORT = await freePort();
    await run(copyOfExample("book-service"), { env: { PORT } }).logs("Started books");
    const get = (query) => fetch(`http://127.0.0.1:${PORT}/books${query}`);
    const form = await get("");
    expect(form.headers.get("content-type")).to.equal("text/html; charset=utf-8");
    expect(await form.text()).to.contain('<input name="bookId"');
    expect(await (await get("?bookid=2")).text()).to.contain("Book 2 is Pride &#38; Prejudice.");
    const unknown = await get(`?bookId=${encodeURIComponent('"><b>')}`);
    expect(unknown.status).to.equal(404);
    expect(await unknown.text())
      .to.contain("There is no book &#34;&#62;&#60;b&#62;.")
      .and.not.to.contain("<b>");
  });

  it("webhook-to-paged-api reads every page for a signed call, and nothing for another", async () => {
    const PORT = await freePort();
    const PARTNER_PORT = await freePort();
    const program = run(copyOfExample("webhook-to-paged-api"), { env: { PORT, PARTNER_PORT } });
    await program.logsAsPromised();
    expect((await fetch(`http://127.0.0.1:${PORT}/hooks/partner`, { method: "POST", body: "{}" })).status).to.equal(
      401,
    );
    expect(program.stdout.match(/Shipment S-/g)).to.have.length(7);
  });

  it("performance-log loads each log once, and whole or not at all", async () => {
    const folder = copyOfExample("performance-log");
    await (await runOnce(folder)).logsAsPromised();
    const timings = read(folder, "logs/shop.log").replaceAll("\n", "\r\n").repeat(1000);
    writeFiles(folder, { "logs/torn.log": `${timings}INFO perf.Timer []: torn`, "logs/whole.log": timings });
    const again = run(folder);
    await again.logs("Loaded whole.log; the table has 4004 rows");
    expect(again.stdout)
      .to.contain("This is not a timing: INFO perf.Timer []: torn")
      .and.not.to.match(/Loaded (shop|torn)/);
  });

  it("csv-to-xml names elements after the header, and leaves out a bad row", async () => {
    const folder = copyOfExample("csv-to-xml");
    await (await runOnce(folder)).logsAsPromised();
    const xml = (name) => read(folder, "data/outbox", name).replaceAll(/\n */g, "");
    expect(xml("spices.xml")).to.equal(
      "<articles><article><sku>007</sku><name>Pepper, black</name><Unit_price>4.20</Unit_price></article>" +
        "<article><sku>012</sku><name>Salt &amp; sumac</name><Unit_price>3.10</Unit_price></article></articles>",
    );
    expect(xml("teas.xml")).to.contain("<name>Thé à la menthe</name>");
  });

  it("virtual-topic leaves nothing on a queue that its selector refuses", async () => {
    const program = await runOnce(copyOfExample("virtual-topic"));
    await program.logsAsPromised();
    expect(program.stdout.match(/ sees /g)).to.have.length(3);
    expect(program.stderr).not.to.contain("undelivered");
  });

  it("orders takes a file as a spreadsheet saves it, and mails a failure", async () => {
    const PORT = await freePort();
    const mailPort = await freePort();
    const mails = [];
    const onData = (stream, _session, done) => {
      void text(stream).then((mail) => done(null, String(mails.push(mail))));
    };
    const server = new SMTPServer({
      authOptional: true,
      disabledCommands: ["STARTTLS"],
      disableReverseLookup: true,
      closeTimeout: 10,
      onData,
    });
    await new Promise((resolve) => server.listen(mailPort, "127.0.0.1", resolve));
    servers.push(server);
    const folder = copyOfExample("orders");
    writeFiles(folder, {
      "orders.cfg": read(folder, "orders.cfg").replace(
        /^mail = .*/m,
        `mail = smtp://127.0.0.1:${mailPort}?to=ops@shop.test`,
      ),
      "inbox/EXPORT.CSV": "\uFEFFOrders\r\nTotal;ID;Customer\r\n3.00;C-1;li@example.org\r\n;;\r\n",
    });
    cpSync(join(folder, "samples"), join(folder, "inbox"), { recursive: true });
    const program = run(folder, { env: { PORT } });
    await Promise.all(["C-1", "B-1", "B-3"].map((id) => program.logs(`Stored order ${id}`)));
    await until(() => mails.length > 0);
    expect(mails).to.have.length(1);
    expect(mails[0])
      .to.contain("Subject: A message failed in route store")
      .and.to.contain("Part 2 of the file monday.csv");
  });
});
