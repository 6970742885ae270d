import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "chai";
import { SMTPServer } from "smtp-server";
import { post } from "../../support/http.ts";
import { freePort, rejection, temporaryFolder, until } from "../../support/index.ts";
import { startSftpServer } from "../../support/sftp.ts";
import { address, inSequence, ONE_WAY, proxy, textOf, useSynapse } from "../../support/synapse.ts";

const parameters = (values, prefix = "") =>
  Object.entries(values)
    .map(([name, value]) => `<parameter name="${prefix}${name}">${value}</parameter>`)
    .join("");
const inbound = (protocol, values, more = "") =>
  `<inboundEndpoint name="In" protocol="${protocol}" sequence="s" ${more}><parameters>${parameters(values)}</parameters></inboundEndpoint>`;
const sequence = (mediators, name = "s") => `<sequence name="${name}">${mediators}</sequence>`;
const header = (name, expression) => `<property name="${name}" expression="${expression}" scope="transport"/>`;

describe("Synapse's files, mail and inbound endpoints", () => {
  const mails = [];
  const smtp = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    onData: (stream, { envelope }, done) =>
      text(stream).then((source) =>
        done(null, mails.push({ to: envelope.rcptTo.map((each) => each.address), source }) && "OK"),
      ),
  });
  let mqttPort;
  const synapse = useSynapse(async () => {
    await once(smtp.listen(0, "127.0.0.1"), "listening");
    mqttPort = await freePort();
    const connector = `<transportConnectors><transportConnector name="mqtt" uri="mqtt://127.0.0.1:${mqttPort}"/></transportConnectors>`;
    return {
      features: ["synapse", "broker-mqtt"],
      settings: `mailServer = smtp://127.0.0.1:${smtp.server.address().port}?from=shop@example.org`,
      etc: { "activemq-broker.xml": `<broker xmlns="http://activemq.apache.org/schema/core">${connector}</broker>` },
    };
  });
  after(() => smtp.close());
  const { deploy, mediate, send } = synapse;
  const texts = () => synapse.backEnd.requests.map((request) => request.text);
  const forward = (...expressions) => `${textOf(...expressions)}${ONE_WAY}<send>${address(synapse.backEnd.url)}</send>`;
  const fileProxy = (target, values) =>
    proxy(
      "F",
      target,
      "vfs",
      parameters({ ContentType: "application/xml", ...values }, "transport.vfs.") +
        parameters({ "transport.PollInterval": "50ms" }),
    );
  const list = (...path) => (existsSync(join(...path)) ? readdirSync(join(...path)).sort() : []);

  it("takes the files that fit, writes the replies, and moves each file by its outcome", async () => {
    const folder = temporaryFolder({
      "in/a.xml": Buffer.from("<n>thé</n>", "latin1"),
      "in/bad.xml": "<n>",
      "in/other.XML": "<n/>",
    });
    synapse.backEnd.answer = (request) => ({
      body: `got ${request.text}`,
      headers: { "transport.vfs.ReplyFileName": "chosen-by-the-back-end" },
    });
    const target = `${inSequence(`<property name="name" expression="$trp:FILE_NAME"/>${textOf("//n", "$trp:FILE_LENGTH")}`)}${address(synapse.backEnd.url)}`;
    const naming = `<outSequence>${header("transport.vfs.ReplyFileName", "concat($ctx:name, '.txt')")}<send/></outSequence>`;
    await deploy(
      fileProxy(target + naming, {
        FileURI: `vfs:file://${folder}/in`,
        ContentType: "application/xml; charset=ISO-8859-1",
        FileNamePattern: ".*\\.xml",
        ActionAfterProcess: "MOVE",
        MoveAfterProcess: `file://${folder}/done`,
        MoveTimestampFormat: "yyyy_",
        ActionAfterFailure: "MOVE",
        MoveAfterFailure: `file://${folder}/failed`,
        ReplyFileURI: `file://${folder}/replies`,
        Locking: "enable",
      }),
    );
    await until(() => list(folder, "in").join() === "other.XML");
    expect(list(folder, "done").join()).to.match(/^\d{4}_a\.xml$/);
    expect(list(folder, "failed").join()).to.match(/^\d{4}_bad\.xml$/);
    expect(readFileSync(join(folder, "replies/a.xml.txt"), "utf8")).to.equal("got thé|10");
  });

  it("keeps a file through an outage of its back end, and parks a bad one instead of deleting it", async () => {
    const folder = temporaryFolder({ "a.xml": "<n>1</n>", "b.xml": "<n>" });
    synapse.backEnd.answer = () => (texts().length === 1 ? { status: 503, headers: { "Retry-After": "0" } } : {});
    await deploy(
      inbound("file", {
        interval: 50,
        "transport.vfs.FileURI": `file://${folder}`,
        "transport.vfs.ContentType": "text/xml",
        "transport.vfs.ActionAfterFailure": "DELETE",
      }),
      sequence(forward("//n")),
    );
    await until(() => list(folder).join() === ".parked");
    expect(texts()).to.eql(["1", "1"]);
    expect(await synapse.box.exec("parked:list")).to.contain("b.xml");
  });

  it("writes to a folder under the name that a mediator sets, never a caller's, and appends to a file", async () => {
    const folder = temporaryFolder();
    const naming = `<filter xpath="//@name">${header("transport.vfs.ReplyFileName", "//@name")}</filter>`;
    await mediate(
      `${naming}${ONE_WAY}<send>${address(`vfs:file://${folder}/out`)}</send><send>${address(`vfs:file://${folder}/all.log?transport.vfs.Append=true`)}</send>`,
    );
    expect((await send('<a name="x.xml"/>')).status).to.equal(202);
    expect((await send("<b/>", undefined, { "transport.vfs.ReplyFileName": "mine" })).status).to.equal(202);
    expect((await send('<c name="../up.xml"/>')).status).to.equal(500);
    expect([list(folder), list(folder, "out")]).to.eql([
      ["all.log", "out"],
      ["response.xml", "x.xml"],
    ]);
    expect(readFileSync(join(folder, "all.log"), "utf8")).to.equal('<a name="x.xml"/><b/>');
  });

  it("reads over SFTP, and shows no password", async () => {
    const files = new Map([["a.xml", Buffer.from("<n>7</n>")]]);
    const server = await startSftpServer(files);
    try {
      const FileURI = `vfs:sftp://ann:p@ss%2Fword@127.0.0.1:${new URL(server.uri).port}/?strictHostKeyChecking=no`;
      await deploy(fileProxy(inSequence(forward("//n", "$trp:FILE_URI")), { FileURI }));
      await until(() => files.size === 0);
      expect(texts()).to.eql([`7|sftp://127.0.0.1:${new URL(server.uri).port}/a.xml`]);
      expect((await synapse.box.exec("camel:route-info F")) + synapse.box.logged().join()).to.not.contain("p@ss");
      await synapse.box.clear();
    } finally {
      server.stop();
    }
  });

  it("mails a message with the subject that a mediator sets, and to nobody whom a caller names", async () => {
    await mediate(
      `${header("Subject", "concat('Order ', //@id)")}${ONE_WAY}<send>${address("mailto:ops@example.org")}</send>`,
    );
    expect((await send('<order id="7"/>', undefined, { Cc: "thief@example.org" })).status).to.equal(202);
    expect(mails.map(({ to }) => to)).to.eql([["ops@example.org"]]);
    expect(mails[0].source).to.contain("Subject: Order 7").and.contain('<order id="7"/>');
  });

  it("serves a sequence on a port of its own, with its fault sequence", async () => {
    const port = await freePort();
    await deploy(
      inbound("http", { "inbound.http.port": port }, 'onError="sorry"'),
      sequence(`${textOf("//n", "get-property('To')")}<respond/>`),
      sequence(`${textOf("'sorry'")}<respond/>`, "sorry"),
    );
    const ask = async (body) => (await post(`http://127.0.0.1:${port}/a?b`, "application/xml", body)).text;
    expect([await ask("<n>1</n>"), await ask("<n>")]).to.eql(["1|/a?b", "sorry"]);
  });

  it("takes a queue's messages, once it is started if it is suspended", async () => {
    const factory = {
      "java.naming.factory.initial": "org.apache.activemq.jndi.ActiveMQInitialContextFactory",
      "java.naming.provider.url": "vm://localhost",
    };
    const values = {
      interval: 1000,
      sequential: true,
      "transport.jms.Destination": "orders",
      "transport.jms.ContentType": "application/json",
      ...factory,
    };
    await deploy(inbound("jms", values, 'suspend="true"'), sequence(forward("json-eval($.id)")));
    await synapse.box.request("jms:queue:orders?exchangePattern=InOnly", { body: '{"id":7}' });
    expect(synapse.box.queue("orders").consumers).to.equal(0);
    await synapse.box.exec("camel:route-start inboundEndpoint-In");
    await until(() => texts().includes("7"));
    expect(synapse.box.logged().join()).to.not.contain("has no effect");
  });

  it("subscribes to an MQTT topic", async () => {
    const values = {
      "mqtt.server.host.name": "127.0.0.1",
      "mqtt.server.port": mqttPort,
      "mqtt.topic.name": "plant/+/heat",
      "content.type": "application/json",
    };
    await deploy(inbound("mqtt", values), sequence(forward("json-eval($.degrees)")));
    await until(async () => {
      await synapse.box.request(`paho:plant/a/heat?brokerUrl=tcp://127.0.0.1:${mqttPort}`, { body: '{"degrees":21}' });
      return texts().includes("21");
    });
  });

  it("says what to do about a transport that it lacks", async () => {
    const lacking = [
      [proxy("P", inSequence("<drop/>"), "fix"), "no FIX engine"],
      [inbound("hl7", {}), "netty:"],
      [inbound("https", { "inbound.http.port": 1, SSLVerifyClient: "require" }), 'set "trust"'],
      [inbound("http", { "inbound.http.port": 1, "api.dispatching.enabled": true }), "dispatch.filter.pattern"],
      [fileProxy(inSequence("<drop/>"), { FileURI: "smb://host/share" }), "Mount a Windows share"],
      [proxy("P", address("http://127.0.0.1:9", "", "<enableSec/>")), "no WS-Security"],
    ];
    for (const [xml, remedy] of lacking)
      expect((await rejection(deploy(xml, sequence("<drop/>")))).message).to.contain(remedy);
  });
});
