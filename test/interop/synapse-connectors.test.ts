import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect } from "chai";
import { SMTPServer } from "smtp-server";
import { makeCertificate } from "../support/certificates.ts";
import { db, QUICK_DRAIN, runsStatements } from "../support/db-connector.ts";
import { parametersOf } from "../support/file-connector.ts";
import { freePort, until } from "../support/index.ts";
import { inSequence, proxy, textOf, useSynapse } from "../support/synapse.ts";
import { startDovecot } from "./peers/dovecot.ts";
import { deployMysqlDriver, startMariaDb } from "./peers/mariadb.ts";

describe("WSO2's database connector against MariaDB", () => {
  const synapse = useSynapse(() => ({ etc: QUICK_DRAIN }));
  let maria;
  before(async () => {
    maria = await startMariaDb();
  });
  beforeEach(async () => {
    deployMysqlDriver(synapse.box.home);
    await synapse.box.container.deploy.sync();
  });
  after(() => maria.stop());

  const run = runsStatements(synapse, () => ({
    url: `jdbc:${maria.url}`,
    key: "int auto_increment primary key",
    level:
      "select trx_isolation_level as level from information_schema.innodb_trx where trx_mysql_thread_id = connection_id()",
  }));

  it("calls a procedure, and cancels a statement whose time is up", async () => {
    await maria.query("create procedure test.twice(n int) select n * 2 as result");
    expect(await run(db("call", { query: "call twice(${payload.n})" }), { n: 4 })).to.eql({
      resultSets: [[{ result: 8 }]],
      updateCount: -1,
    });
    expect(await run(db("select", { query: "select * from people where sleep(20) = 0", queryTimeout: 1 }))).to.equal(
      701106,
    );
  });
});

describe("WSO2's email connector and the mailto transport against Dovecot", () => {
  const certificate = makeCertificate();
  const answers = [];
  let server, smtp;
  const synapse = useSynapse(async () => {
    server = await startDovecot(certificate);
    const port = await freePort();
    smtp = new SMTPServer({
      authOptional: true,
      disabledCommands: ["STARTTLS"],
      disableReverseLookup: true,
      closeTimeout: 10,
      onData(stream, _session, done) {
        void text(stream).then((raw) => done(null, String(answers.push(raw))));
      },
    });
    await new Promise((resolve) => smtp.listen(port, "127.0.0.1", resolve));
    return { settings: `mailServer = smtp://127.0.0.1:${port}` };
  });
  before(() => synapse.box.exec("features:install imap-driver"));
  after(() => Promise.all([server.stop(), new Promise((resolve) => smtp.close(resolve))]));

  const mail = (id) =>
    [
      `Message-ID: <${id}@partner.test>\r\nFrom: "Roe, Ann" <ann@partner.test>\r\nTo: a@shop.test, b@shop.test`,
      `Subject: Order ${id}\r\nContent-Type: multipart/mixed; boundary=B\r\n`,
      "--B\r\nContent-Type: text/plain\r\n\r\nSee the file.",
      `--B\r\nContent-Type: application/xml; name=order.xml\r\n\r\n<order>${id}</order>\r\n--B--`,
    ].join("\r\n");
  const put = (user, ...ids) =>
    server.asUser(user, "INBOX", async (client) => {
      for (const id of ids) await client.append("INBOX", mail(id));
    });
  const count = (user, terms = { all: true }, folder = "INBOX") =>
    server.asUser(user, folder, async (client) => (await client.search(terms)).length);
  const email = (name, parameters = {}) =>
    `<email.${name} configKey="Mail">${parametersOf(parameters)}</email.${name}>`;
  const run = async (username, mediators, body = "{}", login = { password: `<![CDATA[${server.password}]]>` }) => {
    const init = {
      connectionType: "IMAPS",
      host: "127.0.0.1",
      port: server.tlsPort,
      username,
      caFile: `file:${certificate.certFile}`,
    };
    await synapse.mediate(
      `${mediators}<respond/>`,
      `<localEntry key="Mail"><email.init>${parametersOf({ ...init, ...login })}</email.init></localEntry>`,
    );
    return synapse.send(body);
  };

  it("lists, reads, marks and deletes as version 2 does", async () => {
    await put("two", 1, 11, 2);
    const answered = { responseVariable: "result", overwriteBody: true };
    const envelope = {
      emailId: "<11@partner.test>",
      to: "a@shop.test,b@shop.test",
      from: "ann@partner.test",
      cc: "",
      bcc: "",
      replyTo: "ann@partner.test",
      subject: "Order 11",
    };
    const attachments = [{ index: 0, name: "order.xml", contentType: "application/xml" }];
    const listed = await run("two", email("list", { subjectRegex: "Order 1", offset: 1, limit: 5, ...answered }));
    expect(JSON.parse(listed.text)).to.eql({ emails: [{ index: 0, ...envelope, attachments }] });
    const emailId = "{${payload.id}}";
    const body = await run("two", email("getEmailBody", { emailId, ...answered }), '{"id":"<11@partner.test>"}');
    expect(JSON.parse(body.text)).to.eql({ email: { ...envelope, htmlContent: null, textContent: "See the file." } });
    expect(await count("two", { seen: true })).to.equal(0);
    expect((await run("two", email("delete", { emailId }), '{"id":"partner.test"}')).status).to.equal(500);
    const changes = [
      ["markAsRead", 11],
      ["markAsDeleted", 2],
      ["delete", 1],
    ].map(([name, id]) => email(name, { emailId: `${id}@partner.test` }));
    await run("two", changes.join(""));
    expect([await count("two"), await count("two", { seen: true })]).to.eql([2, 1]);
    await run("two", email("expungeFolder"));
    expect(await count("two")).to.equal(1);
  });

  it("gives version 1's list and attachments, and deletes only after a flow that has succeeded", async () => {
    await put("one", 1);
    expect((await run("one", email("list"), "<a/>")).text).to.match(
      /^<emails><email><index>0<\/index><emailID>&lt;1@partner.test/,
    );
    const taking = email("list", {
      deleteAfterRetrieve: true,
      seen: false,
      answered: false,
      recent: false,
      deleted: false,
    });
    expect((await run("one", taking + email("getEmailBody", { emailIndex: 1 }))).status).to.equal(500);
    expect(await count("one")).to.equal(1);
    const reading =
      email("getEmailBody", { emailIndex: 0 }) + email("getEmailAttachment", { emailIndex: 0, attachmentIndex: 0 });
    const reply = await run("one", taking + reading + textOf("$ctx:SUBJECT", "$ctx:ATTACHMENT_NAME", "//order"));
    expect(reply.text).to.equal("Order 1|order.xml|1");
    await until(async () => (await count("one")) === 0);
  });

  it("logs in with a token that it gets for a refresh token", async () => {
    const grants = [];
    // This Dovecot takes the password for a token.
    const issuer = createServer(async (request, response) => {
      grants.push(Object.fromEntries(new URLSearchParams(await text(request))));
      response.writeHead(200, { "content-type": "application/json", connection: "close" });
      response.end(JSON.stringify({ access_token: server.password, token_type: "Bearer", expires_in: 3600 }));
    });
    await once(issuer.listen(0, "127.0.0.1"), "listening");
    try {
      await put("token", 5);
      const tokenUrl = `http://127.0.0.1:${issuer.address().port}/token`;
      const client = { clientId: "shop", clientSecret: "made+up", refreshToken: "1//made-up" };
      const login = { enableOAuth2: true, grantType: "AUTHORIZATION_CODE", tokenUrl, ...client };
      expect((await run("token", email("list"), "<a/>", login)).text).to.contain("Order 5");
      expect(grants).to.eql([
        { grant_type: "refresh_token", refresh_token: "1//made-up", client_id: "shop", client_secret: "made+up" },
      ]);
    } finally {
      issuer.close();
    }
  });

  it("runs a proxy on the XML in each mail, answers the sender, and moves the mail", async () => {
    await put("proxy", 7);
    const parameters = Object.entries({
      "transport.mail.Address": "orders@shop.test",
      "transport.mail.Protocol": "imap",
      "mail.imap.host": "127.0.0.1",
      "mail.imap.socketFactory.class": "javax.net.ssl.SSLSocketFactory",
      "mail.imap.socketFactory.port": server.tlsPort,
      "mail.imap.caFile": `file:${certificate.certFile}`,
      "mail.imap.user": "proxy",
      "mail.imap.password": server.password,
      "transport.mail.ActionAfterProcess": "MOVE",
      "transport.mail.MoveAfterProcess": "Done",
    }).map(([name, value]) => `<parameter name="${name}"><![CDATA[${value}]]></parameter>`);
    await synapse.deploy(
      proxy("Mail", inSequence(`${textOf("//order", "$trp:Subject")}<respond/>`), "mailto", parameters.join("")),
    );
    await until(async () => (await count("proxy")) === 0);
    expect(await count("proxy", { all: true }, "Done")).to.equal(1);
    expect(answers).to.have.length(1);
    expect(answers[0]).to.contain("Subject: Re: Order 7").and.contain("ann@partner.test").and.contain("7|Order 7");
  });
});
