import { createHmac } from "node:crypto";
import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";
import { definitions, envelope, inSequence, proxy, SYNAPSE, textOf, useSynapse } from "../../support/synapse.ts";
import { zipOf } from "../../support/zip.ts";

const JSON_REPLY = { "content-type": "application/json" };
const CORE = "org.wso2.integration.connector.core";
const SAMPLER = "org.apache.synapse.message.processor.impl.sampler.SamplingProcessor";
const tags = (values) =>
  Object.entries(values)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join("");
const keep = (...names) =>
  names.map((name) => `<property name="uri.var.${name}" expression="$func:${name}"/>`).join("");
const bearer = (value) => `<header name="Authorization" scope="transport" expression="concat('Bearer ', ${value})"/>`;
const call = (uri) => `<call><endpoint><http method="post" uri-template="${uri}"/></endpoint></call>`;
const jsonOf = (expression) =>
  `<payloadFactory media-type="json"><format>$1</format><args><arg expression="${expression}"/></args></payloadFactory>`;

/** `templates` gives each operation's parameters and mediators. */
function filesOf(templates, name = "shop") {
  const listed = Object.keys(templates).map((each) => `<component name="${each}"><file>${each}.xml</file></component>`);
  const written = Object.entries(templates).map(([each, [parameters, mediators]]) => {
    const declared = (parameters.match(/\w+/g) ?? []).map((parameter) => `<parameter name="${parameter}"/>`);
    const template = `<template ${SYNAPSE} name="${each}">${declared.join("")}<sequence>${mediators}</sequence></template>`;
    return [`all/${each}.xml`, template];
  });
  return {
    "connector.xml": `<connector><component name="${name}" package="com.acme"><dependency component="all"/></component></connector>`,
    "all/component.xml": `<component name="all" type="synapse/template"><subComponents>${listed.join("")}</subComponents></component>`,
    ...Object.fromEntries(written),
  };
}

const SHOP = {
  init: ["base token", keep("base") + bearer("$func:token")],
  post: ["", call("{uri.var.base}/{uri.var.kind}")],
  create: ["kind description", `${keep("kind")}${jsonOf("$func:description")}<shop.post/>`],
  native: ["", '<class name="com.acme.Native"/>'],
};
const greeting = (word) => zipOf(filesOf({ greet: ["name", textOf(`'${word}'`, "$func:name")] }));
const GREET = "<shop.greet><name>{json-eval($.name)}</name></shop.greet><respond/>";

describe("Synapse libraries", () => {
  const synapse = useSynapse();
  const install = async (templates) => synapse.box.deploy("shop.zip", await zipOf(filesOf(templates)));
  const connection = (values) =>
    `<localEntry key="Shop"><shop.init>${tags({ base: synapse.backEnd.url, name: "Shop", ...values })}</shop.init></localEntry>`;
  const reply = async (body = '{"name":"Ann"}') => (await synapse.send(body)).text;
  const create = (values) => `<shop.create configKey="Shop">${tags({ kind: "orders", ...values })}</shop.create>`;

  it("runs an operation with its connection, and keeps the reply in a variable", async () => {
    synapse.backEnd.answer = () => ({ status: 201, headers: JSON_REPLY, body: '{"id":7}' });
    await install(SHOP);
    const operation = create({ description: "{${payload.item}}", responseVariable: "made", kinds: "x" });
    const shown = textOf("${vars.made.payload.id}", "${vars.made.attributes.statusCode}", "${payload.item.n}");
    await synapse.mediate(`${operation}${shown}<respond/>`, connection({ token: "t1" }));
    expect(await reply('{"item":{"n":2}}')).to.equal("7|201|2");
    const [{ url, headers, text }] = synapse.backEnd.requests;
    expect([url, headers.authorization, text]).to.eql(["/orders", "Bearer t1", '{"n":2}']);
    expect(synapse.box.logged().join("\n")).to.include("<kinds> has no effect");
  });

  it("gives a fault sequence the message as it was, and never gives the caller the connector's token", async () => {
    await install({ ...SHOP, post: ["", "<throwError/>"] });
    const faults = "<faultSequence><respond/></faultSequence>";
    await synapse.deploy(proxy("P", inSequence(create({ description: "{}" })) + faults), connection({ token: "t1" }));
    const failed = await synapse.send('{"a":1}');
    await synapse.mediate("<shop.init><token>t1</token></shop.init><respond/>");
    for (const { text, headers } of [failed, await synapse.send('{"a":1}')]) {
      expect(text).to.equal('{"a":1}');
      expect(headers).not.to.have.property("authorization");
    }
  });

  it("waits for the zip, follows its redeploy, and keeps the old one if the new one lacks the operation", async () => {
    expect((await rejection(synapse.mediate(GREET))).message).to.include("Copy the connector's zip into deploy/");
    await synapse.box.deploy("shop.zip", await greeting("Hello"));
    await until(async () => (await reply()) === "Hello|Ann");
    await synapse.box.deploy("shop.zip", await greeting("Salut"));
    expect(await reply()).to.equal("Salut|Ann");
    expect((await rejection(install(SHOP))).message).to.include('has no operation "greet"');
    expect(await reply()).to.equal("Salut|Ann");
  });

  it("lets several archives bring the same connector, each for its own flows", async () => {
    const archive = async (name) =>
      zipOf({
        "artifacts.xml": `<artifacts><artifact name="${name}" type="carbon/application"/></artifacts>`,
        "shop_1.0/artifact.xml": '<artifact name="shop" type="synapse/lib"><file>shop.zip</file></artifact>',
        "db-connector-1.0.zip": "cut short",
        "shop_1.0/shop.zip": await greeting(name),
        "P_1.0/P.xml": definitions(
          '<import name="shop" package="com.acme" status="enabled"/>',
          proxy(name, inSequence(GREET)),
        ),
      });
    await synapse.box.deploy("Q_1.0.0.car", await archive("Q"));
    await synapse.box.deploy("P_1.0.0.car", await archive("P"));
    expect(await reply()).to.equal("P|Ann");
    expect(synapse.box.logged().join("\n")).to.include("The connector is left out");
  });

  it("calls a template of a library in Apache's layout by its package", async () => {
    const library = await zipOf({
      "artifacts.xml":
        '<artifacts><artifact name="Lib" package="a.b"><dependency artifact="all"/></artifact></artifacts>',
      "x/artifact.xml":
        '<artifact name="all"><subArtifacts><artifact><file>t.xml</file></artifact></subArtifacts></artifact>',
      "x/t.xml": `<template ${SYNAPSE} name="say"><parameter name="word" default="hi"/><sequence>${textOf("$func:word")}</sequence></template>`,
    });
    await synapse.box.deploy("lib.zip", library);
    await synapse.mediate('<call-template target="a.b.say"/><respond/>', '<import name="Lib" package="a.b"/>');
    expect(await reply()).to.equal("hi");
  });

  it("takes a TypeScript class of the project for one of the connector's", async () => {
    await install(SHOP);
    await synapse.box.deploy("project", {
      "p.xml": definitions(proxy("P", inSequence("<shop.native/><respond/>"))),
      "Native.ts": `export class Native { mediate(x) { x.body = '"native"'; } }`,
    });
    expect(await reply()).to.equal('"native"');
  });

  it("never runs what a message gives a connector's script as JSON", async () => {
    const code = `var given = mc.getProperty("uri.var.list"); mc.setPayloadJSON({ list: eval("(" + given + ")") });`;
    await install({ wrap: ["list", `${keep("list")}<script language="js">${code}</script>`] });
    await synapse.mediate("<shop.wrap><list>{json-eval($.list)}</list></shop.wrap><respond/>");
    expect(await reply('{"list":[1]}')).to.equal('{"list":[1]}');
    expect((await synapse.send('{"list":"1 + 1"}')).status).to.equal(500);
  });

  it("keeps text that looks like JSON within its quotes in a generated connector's body", async () => {
    const format = '{<#if args.arg1 != "">"name":"${args.arg1}",</#if>"tags":${args.arg2}}';
    const args = '<arg expression="$func:name"/><arg expression="$func:tags"/>';
    const body = `<payloadFactory media-type="json" template-type="freemarker"><format><![CDATA[${format}]]></format><args>${args}</args></payloadFactory>`;
    await install({ add: ["name tags", body] });
    await synapse.mediate(`<shop.add>${tags({ name: "{${payload.name}}", tags: '["a"]' })}</shop.add><respond/>`);
    const name = '["urgent"]';
    expect(JSON.parse(await reply(JSON.stringify({ name })))).to.eql({ name, tags: ["a"] });
  });

  it("is checked where it is used, whichever file comes first", async () => {
    const vendors = ["", '<class name="org.wso2.carbon.connector.Unknown"/>'];
    const files = {
      "a.xml": definitions(proxy("P", inSequence("<shop.native/><shop.vendors/><other.get/><amazons3.put/>"))),
      "b.xml": definitions(proxy("Q", inSequence("<shop.post/>"))),
      "shop.zip": await zipOf(filesOf({ ...SHOP, vendors })),
    };
    const { stdout } = await serai(["check", "--json", ...Object.keys(files)], { cwd: temporaryFolder(files) });
    const [a, ...others] = JSON.parse(stdout).map(({ problems }) =>
      problems.map(({ code, message }) => `${code} ${message}`),
    );
    expect(others).to.eql([[], []]);
    expect(a.join("\n"))
      .to.match(/CLASS_MISSING .*com.acme.Native/)
      .and.match(/SYNAPSE_UNSUPPORTED .*org.wso2.carbon.connector.Unknown/)
      .and.match(/REFERENCE_MISSING .*"other" is not deployed/)
      .and.match(/SYNAPSE_UNSUPPORTED .*amazons3.put/);
  });

  it("says without the zip what the zip would not make run", async () => {
    const uses = `<gmail.sendMail/><gmail.sendMailWithAttachment/><salesforce.soapQuery/><facebookAds.getAds/>
      <call-template target="synapse.lang.eip.dynamic_router"/>`;
    const cwd = temporaryFolder({ "a.xml": definitions(proxy("P", inSequence(uses))) });
    const [{ problems }] = JSON.parse((await serai(["check", "--json", "a.xml"], { cwd })).stdout);
    const refused = problems.filter(({ code }) => code === "SYNAPSE_UNSUPPORTED");
    expect(refused.map(({ message }) => /[\w.]+/.exec(message)[0])).to.have.members([
      "gmail.sendMailWithAttachment",
      "salesforce.soapQuery",
      "facebookAds.getAds",
      "synapse.lang.eip.dynamic_router",
    ]);
    expect(problems.map(({ message }) => message).join()).to.include("its operations are not checked");
  });

  it("stores a message without the secrets of its connection", async () => {
    await install({ ...SHOP, init: ["base clientSecret", keep("base", "clientSecret")] });
    const parameters = '<parameter name="interval">5</parameter><parameter name="sequence">later</parameter>';
    await synapse.mediate(
      `${create({ description: "{}" })}<store messageStore="s"/><respond/>`,
      connection({ clientSecret: "s3" }),
      `<messageStore name="s"/><messageProcessor name="p" class="${SAMPLER}" messageStore="s">${parameters}</messageProcessor>`,
      `<sequence name="later">${textOf("$ctx:uri.var.kind", "$ctx:uri.var.clientSecret")}${call("{uri.var.base}/later")}</sequence>`,
    );
    await reply();
    await until(() => synapse.backEnd.requests.length === 2);
    expect(synapse.backEnd.requests[1].text).to.equal("orders|");
  });

  it("stores a message without the secrets of an inline init, which the next operation regains", async () => {
    await install({
      init: ["base accessToken", keep("base", "accessToken")],
      post: ["", bearer("$ctx:uri.var.accessToken") + call("{uri.var.base}/later")],
    });
    const parameters = '<parameter name="interval">5</parameter><parameter name="sequence">later</parameter>';
    await synapse.mediate(
      `<shop.init>${tags({ base: synapse.backEnd.url, accessToken: "s3" })}</shop.init><store messageStore="s"/><respond/>`,
      `<messageStore name="s"/><messageProcessor name="p" class="${SAMPLER}" messageStore="s">${parameters}</messageProcessor>`,
      `<sequence name="later">${textOf("'stored'", "$ctx:uri.var.accessToken")}<shop.post/></sequence>`,
    );
    await reply();
    await until(() => synapse.backEnd.requests.length === 1);
    const [{ text, headers }] = synapse.backEnd.requests;
    expect([text, headers.authorization]).to.eql(["stored|", "Bearer s3"]);
  });

  it("tells a vendor's class in a class mediator from the project's own", async () => {
    const names = ["org.wso2.carbon.connector.operations.EmailSend", "org.apache.synapse.Audit", "com.acme.Audit"];
    const uses = names.map((name) => `<class name="${name}"/>`).join("");
    const cwd = temporaryFolder({ "a.xml": definitions(proxy("P", inSequence(uses))) });
    const [{ problems }] = JSON.parse((await serai(["check", "--json", "a.xml"], { cwd })).stdout);
    expect(problems.map(({ code }) => code)).to.eql(["SYNAPSE_UNSUPPORTED", "SYNAPSE_UNSUPPORTED", "CLASS_MISSING"]);
  });

  it("has the utility module built in, under the names of both its versions", async () => {
    const signing = { payload: "Body", secret: "key", algorithm: "HMACSHA256" };
    const mediators = [
      `<utility.verify>${tags({ ...signing, signature: "{$trp:X-Sign}", targetVariable: "good" })}</utility.verify>`,
      `<utility.string.UpperCase>${tags({ inputString: "{json-eval($.name)}" })}</utility.string.UpperCase>`,
      `<utility.getRandomInt>${tags({ lowerBound: 4, upperBound: 5 })}</utility.getRandomInt>`,
      textOf("${vars.good}", "$ctx:result", "${vars.random}"),
    ];
    await synapse.mediate(`${mediators.join("")}<respond/>`);
    const body = '{"name": "Ann"}';
    const signed = { "x-sign": createHmac("sha256", "key").update(body).digest("hex") };
    expect((await synapse.send(body, "application/json", signed)).text).to.equal("true|ANN|4");
    expect(await reply(body)).to.equal("false|ANN|4");
    const blind = `<utility.verify>${tags({ secret: "key", signature: "{$trp:X-Sign}" })}</utility.verify>`;
    expect((await rejection(synapse.mediate(blind))).message).to.include("Nothing is signed");
  });

  describe("counterparts of vendors' classes", () => {
    it("puts records into a request for Salesforce's SOAP API, and fails on its fault", async () => {
      const fault = envelope(
        "<s:Fault><faultcode>s:Client</faultcode><faultstring>INVALID_FIELD</faultstring></s:Fault>",
      );
      synapse.backEnd.answer = () => ({ status: 500, headers: { "content-type": "text/xml" }, body: fault });
      const mediators = `<payloadFactory><format>${envelope('<create xmlns="urn:partner.soap.sforce.com"/>')}</format></payloadFactory>
        <class name="org.wso2.carbon.connector.salesforce.SetupCreateSobjects"/>
        <property name="FORCE_ERROR_ON_SOAP_FAULT" value="true"/>${call(synapse.backEnd.url)}`;
      await install({ create: ["sobjects", mediators] });
      const faults = `<faultSequence>${textOf("$ctx:ERROR_CODE", "$ctx:ERROR_MESSAGE")}<respond/></faultSequence>`;
      await synapse.deploy(
        proxy("P", inSequence("<shop.create><sobjects>{$body/*}</sobjects></shop.create>") + faults),
      );
      expect(await reply('<list type="Account"><one><Name>A &amp; B</Name></one></list>')).to.equal(
        "500000|INVALID_FIELD",
      );
      expect(synapse.backEnd.requests[0].text.replaceAll(/ xmlns:\w+="[^"]*"/g, "")).to.include(
        "<urn:sObjects><urn1:type>Account</urn1:type><urn1:Name>A &amp; B</urn1:Name></urn:sObjects>",
      );
    });

    it("builds a generated connector's address with the names that its class file has", async () => {
      const fields = { operationPath: "/pets/{pet-id}", pathParameters: "petId,", queryParameters: "pageSize,unset," };
      const properties = Object.entries(fields).map(([name, value]) => `<property name="${name}" value="${value}"/>`);
      const mediators = `<class name="org.wso2.carbon.shopconnector.RestURLBuilder">${properties.join("")}</class>
        ${call(`legacy-encoding:${synapse.backEnd.url}{uri.var.urlPath}{uri.var.urlQuery}`)}`;
      const constants = ["petId", "pet-id", "pageSize", "page_size"].flatMap((text, index) => [
        ...[1, 0, text.length, ...Buffer.from(text)],
        ...[8, 0, 2 * index + 1],
      ]);
      const put = (key) => [0x2a, 0x12, key, 0x13, 0, key + 2, 0xb6, 0, 1, 0x57];
      const classFile = Buffer.from([0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 52, 0, 9, ...constants, ...put(2), ...put(6)]);
      const files = filesOf({ get: ["petId pageSize unset", mediators] });
      await synapse.box.deploy(
        "shop.zip",
        await zipOf({ ...files, "org/shopconnector/RestURLBuilder$1.class": classFile }),
      );
      await synapse.mediate(`<shop.get>${tags({ petId: "a/b", pageSize: "1&amp;x=2" })}</shop.get><respond/>`);
      await reply();
      expect(synapse.backEnd.requests[0].url).to.equal("/pets/a%2Fb?page_size=1%26x%3D2");
    });

    function serveTokens(accepts) {
      let count = 0;
      synapse.backEnd.answer = ({ url, headers }) => {
        if (url === "/token") return { headers: JSON_REPLY, body: `{"access_token":"t${++count}"}` };
        return { status: accepts(headers.authorization) ? 200 : 401, headers: JSON_REPLY, body: "{}" };
      };
    }
    const login = (refreshToken) => ({ clientId: "c", clientSecret: "s", refreshToken });
    const paths = () => synapse.backEnd.requests.map(({ url }) => url);

    it("gets one token for many mails, whose header values stay text", async () => {
      serveTokens(() => true);
      const mail = "concat('to:', $func:to, '&#10;subject:', $func:subject, '&#10;&#10;Hi')";
      await install({
        init: [
          "base clientId clientSecret refreshToken tokenEndpoint",
          `<class name="${CORE}.authentication.ClientCredentialsHandler"/>`,
        ],
        send: [
          "to subject",
          `${bearer("$ctx:_ACTIVE_ACCESS_TOKEN_")}<property name="parameters" expression="${mail}"/>
          <class name="org.wso2.carbon.connector.CreateMail"/>${textOf("$ctx:uri.var.encoded")}${call("{uri.var.base}/send")}`,
        ],
      });
      const send = `<shop.send configKey="Shop">${tags({ to: "{${payload.to}}", subject: "{${payload.subject}}" })}</shop.send>`;
      await synapse.mediate(
        `${send}<respond/>`,
        connection({ ...login("r1"), tokenEndpoint: `${synapse.backEnd.url}/token` }),
      );
      for (const subject of ["Hi\r\nBcc: x@b.example", "Grüße"])
        await reply(JSON.stringify({ to: "a@b.example", subject }));
      expect((await synapse.send('{"to":"a@b.example\\nBcc: x@b.example"}')).status).to.equal(400);
      expect(paths()).to.eql(["/token", "/send", "/send"]);
      const [token, ...mails] = synapse.backEnd.requests;
      expect(token.text).to.equal("grant_type=refresh_token&refresh_token=r1&client_id=c&client_secret=s");
      expect(mails.map(({ text }) => Buffer.from(text, "base64url").toString())).to.eql([
        "to:a@b.example\nsubject:Hi Bcc: x@b.example\n\nHi",
        "to:a@b.example\nsubject:=?UTF-8?B?R3LDvMOfZQ==?=\n\nHi",
      ]);
    });

    it("gets a new token after the back end has refused the one that it has", async () => {
      serveTokens((sent) => sent === "Bearer t2");
      const handler = '<class name="org.wso2.carbon.google.ads.connector.ClientCredentialsAccessTokenHandler"/>';
      await install({
        init: [
          "base apiVersion developerToken clientId clientSecret refreshToken tokenEndpoint",
          handler + bearer("$ctx:_OH_INTERNAL_ACCESS_TOKEN_"),
        ],
        ask: ["", call("{uri.var.base}/ask")],
      });
      const values = { apiVersion: "v1", developerToken: "d", tokenEndpoint: `${synapse.backEnd.url}/token` };
      await synapse.mediate('<shop.ask configKey="Shop"/><respond/>', connection({ ...login("r3"), ...values }));
      for (const status of [401, 200, 200]) expect((await synapse.send("{}")).status).to.equal(status);
      expect(paths().join("")).to.equal("/token/v1/ask/token/v1/ask/v1/ask");
    });

    it("renews a refused token, and saves it where only the connector finds it", async () => {
      let valid = "Bearer t1";
      serveTokens((sent) => sent === valid);
      const saved = "get-property('registry', $ctx:uri.var.accessTokenRegistryPath)";
      const names = ["base", "clientId", "clientSecret", "refreshToken", "tokenEndpointUrl", "accessTokenRegistryPath"];
      const ask = (token) => bearer(token) + call("{uri.var.base}/ask");
      const renew = `<class name="${CORE}.RefreshAccessToken"/>${ask("$ctx:uri.var.accessToken")}`;
      await install({
        init: [names.join(" "), keep(...names)],
        ask: ["", `${ask(saved)}<filter source="$axis2:HTTP_SC" regex="401">${renew}</filter>`],
      });
      const values = {
        ...login("r2"),
        tokenEndpointUrl: `${synapse.backEnd.url}/token`,
        accessTokenRegistryPath: "shop/token",
      };
      await synapse.mediate(
        `<shop.ask configKey="Shop"/>${textOf("$axis2:HTTP_SC", saved)}<respond/>`,
        connection(values),
      );
      expect([await reply(), await reply()]).to.eql(["200|", "200|"]);
      valid = "Bearer t2";
      expect(await reply()).to.equal("200|");
      expect(paths().join("")).to.equal("/ask/token/ask/ask/ask/token/ask");
    });
  });
});
