import { text } from "node:stream/consumers";
import { expect } from "chai";
import { SMTPServer } from "smtp-server";
import { makeCertificate } from "../../../support/certificates.ts";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

describe("smtp:", () => {
  const flows = useFlows();
  let port, server, mails;

  async function listen(settings = {}) {
    server = new SMTPServer({
      authOptional: true,
      allowInsecureAuth: true,
      disabledCommands: ["STARTTLS"],
      disableReverseLookup: true,
      closeTimeout: 10,
      logger: false,
      onAuth: ({ username, password }, _session, done) =>
        password === "s3cret" ? done(null, { user: username }) : done(new Error("Wrong password")),
      onRcptTo: ({ address }, _session, done) =>
        done(address.startsWith("nobody") ? new Error("No such user") : undefined),
      onData: (stream, { envelope, user, secure }, done) => {
        void text(stream).then((raw) =>
          done(null, mails.push({ raw, user, secure, to: envelope.rcptTo.map(({ address }) => address) }) && "ok"),
        );
      },
      ...settings,
    });
    server.on("error", () => undefined);
    await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  }

  beforeEach(async () => {
    port = await freePort();
    server = undefined;
    mails = [];
  });
  afterEach(() => server && new Promise((resolve) => server.close(resolve)));

  it("logs in and sends the body, and a caller's headers steer nothing", async () => {
    await listen();
    const send = await flows.through(
      to(`smtp://ops@127.0.0.1:${port}?password=s3cret&to=a@shop.test;b@shop.test&from=serai@shop.test`),
    );
    await send("Order 7 failed", {
      Subject: "Hello\r\nBcc: spy@other.test",
      Bcc: "spy@other.test",
      Authorization: "Bearer token",
    });
    expect(mails[0]).to.deep.include({ user: "ops", to: ["a@shop.test", "b@shop.test"] });
    expect(mails[0].raw)
      .to.contain("Subject: Hello Bcc: spy@other.test\r\n")
      .and.contain("Order 7 failed")
      .and.not.match(/^Bcc|Bearer/m);
  });

  it("takes recipients from headers when the endpoint names none, and attaches a body", async () => {
    await listen();
    const send = await flows.through(to(`smtp://127.0.0.1:${port}?attachBody=true`));
    const { headers } = await send("a,b", { To: "a@shop.test, nobody@shop.test", CamelFileName: "day/report.csv" });
    expect(headers.CamelMailRejected).to.deep.equal(["nobody@shop.test"]);
    expect(mails[0].raw).to.contain("filename=report.csv");
    expect((await rejection(send("x", { To: "nobody@shop.test" }))).message).to.contain("No such user");
    expect((await rejection(send("x", { To: "a@shop.test\r\nBcc: b@shop.test" }))).message).to.contain("line break");
    expect((await rejection(send("x"))).message).to.contain("no recipient");
  });

  it("cannot be addressed by an HTTP caller", async () => {
    await listen();
    const web = `http://127.0.0.1:${await freePort()}/contact`;
    await flows.deploy(
      route(
        `jetty:${web}`,
        `<setHeader name="To"><constant>desk@shop.test</constant></setHeader>${to(`smtp://127.0.0.1:${port}`)}`,
      ),
    );
    await fetch(`${web}?cc=spy@other.test`, { method: "POST", body: "Hello", headers: { Bcc: "spy@other.test" } });
    expect(mails.map((mail) => mail.to)).to.deep.equal([["desk@shop.test"]]);
  });

  for (const [scheme, settings] of [
    ["smtps", { secure: true }],
    ["smtp", { disabledCommands: [] }],
  ]) {
    it(`logs in and sends over TLS with ${scheme}:`, async () => {
      const { key, cert, certFile } = makeCertificate();
      await listen({ key, cert, authOptional: false, allowInsecureAuth: false, ...settings });
      await (
        await flows.through(to(`${scheme}://ops@127.0.0.1:${port}?password=s3cret&to=a@shop.test&caFile=${certFile}`))
      )("Sealed");
      expect(mails.map(({ user, secure }) => [user, secure])).to.deep.equal([["ops", true]]);
      expect(mails[0].raw).to.contain("Sealed");
    });
  }

  it("trusts no unknown certificate", async () => {
    await listen({ secure: true });
    expect(
      (await rejection((await flows.through(to(`smtps://127.0.0.1:${port}?to=a@shop.test`)))("x"))).message,
    ).to.contain("certificate");
  });

  const refusal = (responseCode, text) => Object.assign(new Error(text), { responseCode });
  const parked = async () => JSON.parse(await flows.box.exec("parked:list --json"));
  const recipients = () => mails.map((mail) => mail.to.join());

  it("gives each answer its class", async () => {
    let answers = {};
    await listen({
      onMailFrom: (_address, _session, done) => done(answers.from),
      onRcptTo: (_address, _session, done) => done(answers.to),
      onData: (stream, _session, done) => stream.resume().on("end", () => done(answers.data)),
    });
    const classOf = ({ name, permanent, refusedLogin }) => [name, permanent && "permanent", refusedLogin && "login"];
    const send = await flows.through(to(`smtp://127.0.0.1:${port}?to=a@shop.test`));
    const cases = [
      [{ from: refusal(451, "4.3.0 Try later") }, "Outage"],
      [{ to: refusal(450, "4.2.0 Greylisted") }, "Outage"],
      [{ to: refusal(552, "5.5.3 Too many recipients") }, "Outage"],
      [{ data: refusal(452, "4.3.1 Disk full") }, "Outage"],
      [{ from: refusal(530, "5.7.0 Log in first") }, "Outage login"],
      [{ data: refusal(552, "5.3.4 Too big") }, "Problem permanent"],
      [{ to: refusal(552, "5.2.2 Mailbox full") }, "Problem"],
      [{ data: refusal(554, "5.7.1 Spam") }, "Problem"],
    ];
    for (const [given, expected] of cases) {
      answers = given;
      const error = await rejection(send("x"));
      expect(classOf(error).filter(Boolean).join(" "), error.message).to.equal(expected);
    }
  });

  it("counts the tries of a mail on which the server hangs up, and sends the next", async () => {
    let copies = 0;
    await listen({
      onData: async (stream, _session, done) => {
        if (!(await text(stream)).includes("odd")) return done(null, String(mails.push({ to: ["plain"] })));
        copies++;
        for (const connection of server.connections) connection._socket.destroy();
      },
    });
    flows.write({ "odd/a.txt": "odd", "odd/b.txt": "plain" });
    const target = to(`smtp://127.0.0.1:${port}?to=a@shop.test`);
    await flows.deploy(route(`file:odd?${QUICK}&maxAttempts=2&retryDelay=10`, target));
    await until(async () => (await parked()).length === 1 && mails.length === 1);
    expect(copies).to.equal(2);
    await flows.box.exec("parked:discard --all");
  });

  it("sends later to those who were told so, through a redeploy, and to the others once", async () => {
    let busy = true;
    await listen({
      onRcptTo: ({ address }, _session, done) =>
        done(busy && address.startsWith("bob") ? refusal(450, "Later") : undefined),
    });
    const target = to(`smtp://127.0.0.1:${port}?to=ann@shop.test,bob@shop.test`);
    const { headers } = await (await flows.through(target))("invoice");
    expect([headers.CamelMailDeferred, recipients()]).to.eql([["bob@shop.test"], ["ann@shop.test"]]);
    await flows.through(to(`smtp://127.0.0.1:${await freePort()}`));
    expect((await parked()).map(({ name }) => name)).to.eql(["A mail to bob@shop.test"]);
    busy = false;
    await flows.through(target);
    await until(() => mails.length === 2);
    expect([recipients(), await parked()]).to.eql([["ann@shop.test", "bob@shop.test"], []]);
    expect(mails[1].raw.split("\r\n")).to.have.members(mails[0].raw.split("\r\n"));
  });

  it("parks what is left of a mail when the server refuses it for good, and replays that", async () => {
    const answers = [refusal(450, "Later"), refusal(550, "5.2.3 Too big for this mailbox")];
    await listen({
      onRcptTo: ({ address }, _session, done) => done(address.startsWith("bob") ? answers.shift() : undefined),
    });
    await (
      await flows.through(to(`smtp://127.0.0.1:${port}?to=ann@shop.test,bob@shop.test`))
    )("invoice");
    const { id, cause } = await until(async () => (await parked())[0]);
    expect(cause).to.contain("Too big");
    await flows.box.exec(`parked:replay ${id}`);
    await until(() => mails.length === 2);
    expect(recipients()).to.eql(["ann@shop.test", "bob@shop.test"]);
  });

  it("sends other mails while one recipient's mailbox is full", async () => {
    let full = true;
    await listen({
      onRcptTo: ({ address }, _session, done) =>
        done(full && address.startsWith("bob") ? refusal(452, "Full") : undefined),
    });
    flows.write({ "full/a.txt": "bob@shop.test", "full/b.txt": "ann@shop.test" });
    const addressing = '<setHeader name="To"><simple>${bodyAs(String)}</simple></setHeader>';
    await flows.deploy(route(`file:full?${QUICK}&maxAttempts=1`, addressing + to(`smtp://127.0.0.1:${port}`)));
    await until(() => flows.exists("full/.camel/a.txt"));
    expect(recipients()).to.eql(["ann@shop.test"]);
    full = false;
    await until(() => mails.length === 2);
  });

  it("waits out a server that is down, and uses up no tries", async () => {
    flows.write({ "mail/a.txt": "waiting" });
    await flows.deploy(route(`file:mail?${QUICK}&maxAttempts=1`, to(`smtp://127.0.0.1:${port}?to=a@shop.test`)));
    await until(async () =>
      (await flows.box.exec("bundle:diag")).includes(`The mail server 127.0.0.1:${port} cannot be reached`),
    );
    await listen();
    await until(() => flows.exists("mail/.camel/a.txt"));
    expect(mails).to.have.length(1);
  });
});
