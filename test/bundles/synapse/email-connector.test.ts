import { text } from "node:stream/consumers";
import { expect } from "chai";
import { SMTPServer } from "smtp-server";
import { parametersOf } from "../../support/file-connector.ts";
import { freePort, rejection, temporaryFolder } from "../../support/index.ts";
import { useSynapse } from "../../support/synapse.ts";

describe("WSO2's email connector", () => {
  const synapse = useSynapse();
  let port, server, mails;
  before(async () => {
    port = await freePort();
    server = new SMTPServer({
      allowInsecureAuth: true,
      disabledCommands: ["STARTTLS"],
      disableReverseLookup: true,
      closeTimeout: 10,
      onAuth: ({ username }, _session, done) => done(null, { user: username }),
      onData(stream, { envelope, user }, done) {
        const to = envelope.rcptTo.map(({ address }) => address);
        void text(stream).then((raw) => done(null, String(mails.push({ raw, user, to }))));
      },
    });
    await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  });
  beforeEach(() => {
    mails = [];
  });
  after(() => new Promise((resolve) => server.close(resolve)));
  const mediate = (parameters, settings = {}) => {
    const init = {
      connectionType: "SMTP",
      host: "127.0.0.1",
      port,
      username: "shop",
      password: "Mail-Secret-1!",
      ...settings,
    };
    return synapse.mediate(
      `<property name="EMAIL-HEADER:X-Order" value="7"/>
      <email.send configKey="Mail">${parametersOf({ from: "shop@shop.test", ...parameters })}</email.send><respond/>`,
      `<localEntry key="Mail"><email.init>${parametersOf(init)}</email.init></localEntry>`,
    );
  };

  it("sends HTML and attachments in which a message's text stays text", async () => {
    await mediate({
      personalName: "Shop, Inc.",
      to: "{${payload.to}}",
      bcc: "audit@shop.test",
      subject: "For ${payload.name}",
      content: "&lt;p>Dear ${payload.name}&lt;/p>",
      attachments: '[{"name": "name.txt", "content": "${payload.name}"}]',
    });
    const name = '<b>"Ann"';
    const reply = await synapse.send(JSON.stringify({ to: "ann@partner.test", name }), undefined, {
      Cc: "thief@other.test",
    });
    expect(JSON.parse(reply.text)).to.eql({ result: { success: true } });
    expect(mails.map(({ user, to }) => [user, to])).to.eql([["shop", ["ann@partner.test", "audit@shop.test"]]]);
    expect(mails[0].raw)
      .to.contain('From: "Shop, Inc." <shop@shop.test>')
      .and.contain("X-Order: 7")
      .and.contain("<p>Dear &#60;b&#62;&#34;Ann&#34;</p>")
      .and.contain(Buffer.from(name).toString("base64"));
  });

  it("attaches a file that a message names only from the folder that the author has named", async () => {
    const folder = temporaryFolder({ "reports/7.txt": "report", "secret.txt": "secret" });
    const statusOf = async (file) => (await synapse.send(JSON.stringify({ file }))).status;
    await mediate({ to: "a@shop.test", attachments: `${folder}/reports/\${payload.file}` });
    expect([
      await statusOf("7.txt"),
      await statusOf("../secret.txt"),
      await statusOf(`7.txt,${folder}/secret.txt`),
    ]).to.eql([200, 500, 500]);
    await mediate({ to: "a@shop.test", attachments: "{${payload.file}}" }, { attachmentFolder: `${folder}/reports` });
    expect([await statusOf(`${folder}/reports/7.txt`), await statusOf(`${folder}/secret.txt`)]).to.eql([200, 500]);
    expect(mails.map(({ raw }) => raw.includes("filename=7.txt"))).to.eql([true, true]);
  });

  it("sends inline images, from a message's text and from a file", async () => {
    const folder = temporaryFolder({ "logo.png": "logo" });
    const inlineImages = JSON.stringify([
      { contentID: "logo", filePath: `${folder}/logo.png` },
      { contentID: "sign", fileName: "sign.png", base64Content: "${payload.sign}" },
    ]);
    await mediate({ to: "a@shop.test", content: '&lt;img src="cid:logo">', inlineImages });
    await synapse.send(JSON.stringify({ sign: btoa("sign") }));
    expect(mails[0].raw).to.contain("multipart/related");
    for (const name of ["logo", "sign"])
      expect(mails[0].raw).to.match(new RegExp(`image/png[^]*<${name}>[^]*inline[^]*${btoa(name)}`));
  });

  it("sends nothing without TLS where that is required", async () => {
    await mediate({ to: "a@shop.test" }, { requireTLS: true });
    expect((await synapse.send("{}")).status).to.be.at.least(500);
    expect(mails).to.eql([]);
  });

  it("refuses a connection of the wrong kind", async () => {
    const refusal = async (connectionType) =>
      (await rejection(mediate({ to: "a@shop.test" }, { connectionType }))).message;
    expect(await refusal("IMAP")).to.contain("needs an SMTP connection");
    expect(await refusal("POP3S")).to.contain("POP3 is not supported");
  });
});
