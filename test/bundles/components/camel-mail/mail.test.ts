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
