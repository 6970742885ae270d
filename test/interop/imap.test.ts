import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect } from "chai";
import { SMTPServer } from "smtp-server";
import { makeCertificate } from "../support/certificates.ts";
import { conforms } from "../support/conformance.ts";
import { route, to, useFlows } from "../support/flows.ts";
import { freePort, rejection, until } from "../support/index.ts";
import { survivesKillAndOutage } from "../support/survival.ts";
import { startDovecot } from "./peers/dovecot.ts";

const lines = (...texts) => Buffer.from(texts.join("\r\n"), "latin1");
const plainMail = (text, subject = text) => lines("From: a@partner.test", `Subject: ${subject}`, "", text);
const multipart = (type, boundary, ...parts) => [
  `Content-Type: multipart/${type}; boundary=${boundary}`,
  "",
  ...parts.flatMap((part) => [`--${boundary}`, ...part]),
  `--${boundary}--`,
];
const inBase64 = (bytes) => [
  "Content-Transfer-Encoding: base64",
  "",
  bytes.toString("base64").replaceAll(/.{76}/g, "$&\r\n"),
];
const SAVE_ATTACHMENTS = (folder) => `<split><simple>\${exchangeProperty.CamelAttachments}</simple>
  <setHeader name="CamelFileName"><simple>\${body.fileName}</simple></setHeader>
  <setBody><simple>\${body.body}</simple></setBody>${to(`file:${folder}`)}</split>`;

describe("imap: against Dovecot", () => {
  const flows = useFlows();
  const certificate = makeCertificate();
  const trust = `caFile=file:${certificate.certFile}`;
  let server;
  before(async () => {
    server = await startDovecot(certificate);
    // Or it would be fetched anew for each test.
    await flows.box.exec("features:install imap-driver");
  });
  after(() => server.stop());
  const at = (user, options = "") =>
    `imaps://${user}@127.0.0.1:${server.tlsPort}?password=${server.password}&${trust}&initialDelay=0&delay=20&${options}`;
  const deliver = (user, mail, flags = []) =>
    server.asUser(user, "INBOX", (client) => client.append("INBOX", mail, flags));
  /** Each mail's subject and flags. */
  const listed = (user, folder = "INBOX") =>
    server.asUser(user, folder, async (client) => {
      const mails = client.mailbox.exists === 0 ? [] : await client.fetchAll("1:*", { envelope: true, flags: true });
      const kept = (flags) => [...flags].filter((flag) => flag !== "\\Recent").sort((a, b) => (a < b ? -1 : 1));
      return mails.map(({ envelope, flags }) => [envelope.subject, ...kept(flags)].join(" "));
    });
  const holds = (user, folder, expected) =>
    until(async () => expect(await listed(user, folder)).to.deep.equal(expected), `${folder} to hold ${expected}`);
  const diagnoses = (text) => until(async () => (await flows.box.exec("bundle:diag")).includes(text), text);

  conforms(
    () => flows.box,
    (name) => ({
      uri: at(name, "retryDelay=20"),
      send: (text) => deliver(name, plainMail(text)),
      retriesInPlace: false,
    }),
  );

  it("routes a mail once and parks it, if the server refuses to move it", async () => {
    await deliver("unmoved", plainMail("once"));
    await flows.deploy(route(at("unmoved", "retryDelay=10&moveTo=/no/such"), to("mock:unmoved")));
    await until(async () => (await flows.box.exec("parked:list --json")).includes("cannot be put away"));
    expect(flows.box.mock("unmoved").received).to.have.length(1);
    await holds("unmoved", "INBOX", ["once"]);
    await flows.box.exec("parked:discard --all");
  });

  it("takes a mail apart: headers, text in its charset, and attachments byte for byte", async () => {
    const large = randomBytes(9_000_001);
    const table = Buffer.from("Größe;1\r\n", "latin1");
    const inner = plainMail("inside");
    await deliver(
      "parts",
      lines(
        "From: =?iso-8859-1?q?M=FCller=2C_J=F6rg?= <j@partner.test>",
        "To: orders@shop.test",
        "Subject: =?utf-8?b?QmVzdGVsbHVuZyDigqw=?=",
        " 7",
        "X-Order: 7",
        "CamelMailDelete: true",
        "CamelFileName: steered",
        ...multipart(
          "mixed",
          "outer",
          multipart(
            "alternative",
            "inner",
            [
              "Content-Type: text/plain; charset=windows-1252",
              "Content-Transfer-Encoding: quoted-printable",
              "",
              "=80 5",
            ],
            ["Content-Type: text/html; charset=utf-8", "", "<b>5</b>"],
          ),
          [
            "Content-Type: application/pdf",
            'Content-Disposition: attachment; filename="../../large.pdf"',
            ...inBase64(large),
          ],
          [
            "Content-Type: text/plain; charset=iso-8859-1",
            "Content-Disposition: inline; filename*=utf-8''Gr%C3%B6%C3%9Fe.csv",
            ...inBase64(table),
          ],
          ['Content-Type: application/octet-stream; name="=?utf-8?q?l=C3=A9er.bin?="', "", ""],
          ["Content-Type: message/rfc822", "", inner.toString()],
        ),
      ),
    );
    const html = '<setHeader name="html"><simple>${exchangeProperty.CamelMailHtmlBody}</simple></setHeader>';
    await flows.deploy(route(at("parts"), `${SAVE_ATTACHMENTS("saved")}${html}${to("mock:parts")}`));
    const [{ body, headers }] = await flows.received("parts", 1);
    expect(body).to.equal("€ 5");
    expect(headers).to.include({
      From: '"Müller, Jörg" <j@partner.test>',
      Subject: "Bestellung € 7",
      "X-Order": "7",
      html: "<b>5</b>",
    });
    expect(headers).to.not.have.any.keys("CamelMailDelete", "CamelFileName");
    const expected = { "Größe.csv": table, "attachment-4.eml": inner, "large.pdf": large, "léer.bin": Buffer.alloc(0) };
    expect(flows.list("saved")).to.deep.equal(Object.keys(expected));
    for (const [name, bytes] of Object.entries(expected))
      expect(readFileSync(flows.path("saved", name)).equals(bytes), name).to.equal(true);
    await holds("parts", "INBOX", ["Bestellung € 7 SeraiDone \\Seen"]);
  });

  it("reads mail that is only HTML, only a file, empty, or not in the charset that it states", async () => {
    for (const mail of [
      lines("Subject: 1", "Content-Type: text/html", "", "<p>x</p>"),
      lines("Subject: 2", 'Content-Type: text/csv; name="only.csv"', ...inBase64(Buffer.from("a,b"))),
      lines("Subject: 3", "", ""),
      lines("Subject: 4", "Content-Type: text/plain; charset=us-ascii", "", "Größe"),
    ])
      await deliver("odd", mail);
    await flows.deploy(route(at("odd"), SAVE_ATTACHMENTS("only") + to("mock:odd")));
    const received = await flows.received("odd", 4);
    expect(flows.bodies("odd")).to.deep.equal(["<p>x</p>", "", "", Buffer.from("Größe", "latin1")]);
    expect([received[0].headers["Content-Type"], flows.read("only/only.csv")]).to.deep.equal(["text/html", "a,b"]);
  });

  it("gives the whole mail with mapMailMessage=false", async () => {
    await deliver("whole", plainMail("all"));
    await flows.deploy(route(at("whole", "mapMailMessage=false"), to("mock:whole")));
    expect((await flows.received("whole", 1))[0].body).to.deep.equal(plainMail("all"));
  });

  it("takes new mail that a person opened first, and leaves what was read before it began", async () => {
    await deliver("shared", plainMail("old"), ["\\Seen"]);
    await deliver("shared", plainMail("unread"));
    await flows.deploy(route(at("shared"), to("mock:shared")));
    await flows.received("shared", 1);
    await deliver("shared", plainMail("opened"), ["\\Seen"]);
    await holds("shared", "INBOX", ["old \\Seen", "unread SeraiDone \\Seen", "opened SeraiDone \\Seen"]);
    await flows.deploy(route(at("shared", "unseen=false"), to("mock:shared")));
    await holds(
      "shared",
      "INBOX",
      ["old", "unread", "opened"].map((subject) => `${subject} SeraiDone \\Seen`),
    );
    expect(flows.bodies("shared")).to.deep.equal(["unread", "opened", "old"]);
  });

  it("moves, copies and deletes only what it has finished, and picks by search terms", async () => {
    await deliver("tidy", plainMail("x", "Order kept"), ["\\Deleted"]);
    for (const subject of ["Order 1", "News", "Order 2", "Order bad"]) await deliver("tidy", plainMail("x", subject));
    const steps = `<choice>
      <when><simple>\${header.Subject} == 'Order 2'</simple><setHeader name="CamelMailMoveTo"><constant>Größe</constant></setHeader></when>
      <when><simple>\${header.Subject} == 'Order bad'</simple><throwException exceptionType="java.lang.Exception" message="No such customer"/></when>
    </choice>`;
    await flows.deploy(route(at("tidy", "searchTerm.subject=order&delete=true&copyTo=Archive&maxAttempts=1"), steps));
    await until(async () => (await flows.box.exec("parked:list")).includes('"Order bad" from a@partner.test'));
    await holds("tidy", "INBOX", ["Order kept \\Deleted", "News", "Order bad"]);
    await holds("tidy", "Archive", ["Order 1", "Order 2"]);
    await holds("tidy", "Größe", ["Order 2 \\Seen"]);
    await flows.box.exec("parked:discard --all");
  });

  it("parks a mail that cannot be moved, with the server's reason, and leaves it unread", async () => {
    await deliver("stuck", plainMail("a"));
    await flows.deploy(route(at("stuck", "moveTo=a/b&maxAttempts=1"), to("mock:stuck")));
    await until(async () => /Invalid mailbox name|not allowed/.test(await flows.box.exec("parked:list")));
    expect(await listed("stuck")).to.deep.equal(["a"]);
    await flows.box.exec("parked:discard --all");
  });

  it("expunges nothing on a server that can only expunge all", async () => {
    const usual = server;
    server = await startDovecot(certificate, "imap_capability = IMAP4rev1");
    try {
      await deliver("old", plainMail("theirs"), ["\\Deleted"]);
      await deliver("old", plainMail("ours"));
      await flows.deploy(route(at("old", "moveTo=Done"), to("mock:old")));
      await holds("old", "INBOX", ["theirs \\Deleted", "ours \\Deleted \\Seen"]);
      await holds("old", "Done", ["ours \\Seen"]);
    } finally {
      await server.stop();
      server = usual;
    }
  });

  it("uses STARTTLS, and says what keeps it from reading", async () => {
    const plain = `imap://tls@127.0.0.1:${server.port}?initialDelay=0&delay=20`;
    await deliver("tls", plainMail("a"));
    await flows.deploy(route(`${plain}&password=${server.password}`, to("mock:tls")));
    await diagnoses("self-signed certificate");
    await flows.deploy(route(`${plain}&${trust}&password=hunter22`, to("mock:tls")));
    await diagnoses("refuses the login");
    expect(await flows.box.exec("bundle:diag")).to.not.contain("hunter22");
    await flows.deploy(route(`${plain}&${trust}&password=${server.password}&folderName=Nope`, to("mock:tls")));
    await diagnoses("Mailbox doesn't exist: Nope");
    await flows.deploy(route(`${plain}&${trust}&password=${server.password}&starttls=true`, to("mock:tls")));
    await flows.received("tls", 1);
  });

  it("refuses a move into its own folder, and a day that there is not", async () => {
    const refusal = async (options) => (await rejection(flows.deploy(route(at("own", options), to("log:a"))))).message;
    expect(await refusal("moveTo=INBOX")).to.contain("without end");
    expect(await refusal("copyTo=Inbox")).to.contain("without end");
    expect(await refusal("searchTerm.toSentDate=2027-02-31")).to.contain("is no date");
    await flows.deploy(route(at("own", "searchTerm.fromSentDate=now-24h&searchTerm.toSentDate=now"), to("log:a")));
  });

  it("logs in with a token, and asks for a new one when that is refused", async () => {
    // This Dovecot takes the password for a token.
    const tokens = ["revoked", server.password];
    const issuer = createServer((_request, response) =>
      response
        .writeHead(200, { "content-type": "application/json", connection: "close" })
        .end(JSON.stringify({ access_token: tokens.shift(), token_type: "Bearer", expires_in: 3600 })),
    );
    await once(issuer.listen(0, "127.0.0.1"), "listening");
    try {
      const grant = `oauth2TokenEndpoint=http://127.0.0.1:${issuer.address().port}&oauth2ClientId=a&oauth2ClientSecret=made-up`;
      await deliver("token", plainMail("a"));
      await flows.deploy(route(at("token", grant).replace(/password=.*?&/, ""), to("mock:token")));
      await flows.received("token", 1);
      expect(tokens).to.deep.equal([]);
    } finally {
      issuer.close();
    }
  });

  it("forwards attachments by smtp:, to the recipients that the route names alone", async () => {
    const port = await freePort();
    const recipients = [];
    const relay = new SMTPServer({
      authOptional: true,
      disabledCommands: ["STARTTLS"],
      disableReverseLookup: true,
      closeTimeout: 10,
      onData(stream, { envelope }, done) {
        recipients.push(...envelope.rcptTo.map(({ address }) => address));
        void buffer(stream).then((mail) => deliver("second", mail).then(() => done()));
      },
    });
    await new Promise((resolve) => relay.listen(port, "127.0.0.1", resolve));
    try {
      const content = randomBytes(5_000_000);
      const file = ["Content-Type: image/png; name*=utf-8''%C3%A9.png", ...inBase64(content)];
      await deliver("first", lines("Cc: spy@other.test", ...multipart("mixed", "b", ["", "text"], file)));
      const address = '<setHeader name="To"><constant>second@shop.test</constant></setHeader>';
      await flows.deploy(
        route(at("first"), address + to(`smtp://127.0.0.1:${port}`)),
        route(at("second"), SAVE_ATTACHMENTS("forwarded") + to("mock:forwarded")),
      );
      await flows.received("forwarded", 1);
      expect(readFileSync(flows.path("forwarded/é.png")).equals(content)).to.equal(true);
      expect(recipients).to.deep.equal(["second@shop.test"]);
    } finally {
      await new Promise((resolve) => relay.close(resolve));
    }
  });

  it("fetches its driver, and loses nothing through a kill and an outage", () =>
    survivesKillAndOutage({
      uri: at("relay", "delete=true&maxAttempts=1"),
      send: (text) => deliver("relay", plainMail(text)),
      // Deleting is a mark and an expunge, and a kill of either side may fall between them.
      left: async () => (await listed("relay")).filter((mail) => !mail.includes("\\Deleted")).length,
      stop: server.stop,
      start: server.start,
      outage: `The mail server imaps://relay@127.0.0.1:${server.tlsPort} cannot be reached`,
    }));
});
