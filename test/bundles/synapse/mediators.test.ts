import { expect } from "chai";
import { call, post, startBackEnd } from "../../support/http.ts";
import { rejection } from "../../support/index.ts";
import {
  address,
  definitions,
  envelope,
  inSequence,
  proxy,
  SOAP12,
  startSynapse,
  textOf,
} from "../../support/synapse.ts";

const ORDER = '<m:order xmlns:m="urn:shop" id="7"><m:line>tea</m:line><m:line>rice</m:line></m:order>';
const XML = "application/xml";
const JSON_TYPE = "application/json";

describe("Synapse mediators", () => {
  let box, backEnd, url;
  const deploy = (mediators, ...others) =>
    box.deploy("synapse.xml", definitions(proxy("P", inSequence(`${mediators}<respond/>`)), ...others));
  const answer = async (body = ORDER, type = XML, query = "", headers = {}) =>
    (await post(url + query, type, body, headers)).text;
  before(async () => {
    box = await startSynapse();
    url = `${box.base}/services/P`;
    backEnd = await startBackEnd();
  });
  afterEach(() => box.clear());
  after(() => box.stop().finally(backEnd.stop));

  it("evaluates XPath against the envelope, with Synapse's variables and functions", async () => {
    await deploy(
      `<property name="p" value="a-12" pattern="a-(\\d+)" group="1" type="INTEGER"/><property name="o" expression="//m:order" type="OM"/>
      ${textOf(
        "/m:order/@id",
        "$body/m:order/@id",
        "//m:line",
        "$ctx:p + 1",
        "$ctx:o/m:line[2]",
        "$trp:X-Shop",
        "$trp:Host",
        "$url:q",
        "$axis2:HTTP_METHOD",
        "get-property('entry')",
        "get-property('transport', 'x-shop')",
        "get-property('To')",
        "fn:concat('a', get-property('none'))",
        "get-property('SYSTEM_DATE', 'yyyy')",
      )}`,
      '<localEntry key="entry">stored</localEntry>',
    );
    expect(await answer(ORDER, XML, "?q=a+b", { "X-Shop": "north" })).to.equal(
      `|7|tearice|13|rice|north|127.0.0.1:${box.port}|a b|POST|stored|north|/services/P?q=a+b|a|${new Date().getFullYear()}`,
    );
  });

  it("reads JSON, text and forms", async () => {
    await deploy(
      textOf(
        "json-eval($.order.id)",
        "json-eval($.order.lines)",
        "//order/lines[2]",
        "$body/*[local-name() = 'text']",
        "//xformValues/a",
      ),
    );
    expect(await answer('{"order":{"id":12345678901234567890,"lines":["a","b"]}}', JSON_TYPE)).to.equal(
      '12345678901234567890|["a","b"]|b||',
    );
    expect([await answer("<a>", "text/plain"), await answer("a=b+c", "application/x-www-form-urlencoded")]).to.eql([
      "|||<a>|",
      "||||b c",
    ]);
    expect(await post(url, XML, "<a>\n<b></a>"))
      .to.include({ status: 400 })
      .and.have.property("text")
      .that.contains("line 2");
  });

  it("reads no external entity", async () => {
    await deploy(textOf("//a"));
    expect(
      (await post(url, XML, `<!DOCTYPE a [<!ENTITY e SYSTEM "${backEnd.url}/entity">]><a>&e;</a>`)).status,
    ).to.equal(400);
    expect(backEnd.requests.filter((request) => request.url === "/entity")).to.eql([]);
  });

  it("escapes payloadFactory's values for XML, and keeps selected elements", async () => {
    await deploy(`<property name="kept" expression="$body/*"/><payloadFactory><format><r xmlns="" a="$1"><t>$1</t>$2</r></format>
      <args><arg expression="$url:v"/><arg expression="$ctx:kept"/></args></payloadFactory>`);
    const text = await answer("<a><b/></a>", XML, `?v=${encodeURIComponent('"><x/>&$2')}`);
    expect(text).to.equal('<r a="&quot;&gt;&lt;x/&gt;&amp;$2"><t>"&gt;&lt;x/&gt;&amp;$2</t><a><b/></a></r>');
    expect(await answer(envelope("<a>1</a>", SOAP12), "application/soap+xml")).to.match(
      /^<s:Envelope .*<s:Body><r a=""><t\/>1<\/r><\/s:Body>/,
    );
  });

  it("escapes payloadFactory's values for JSON", async () => {
    const args = ["name", "name", "lines", "count", "none"]
      .map((name) => `<arg evaluator="json" expression="$.${name}"/>`)
      .join("");
    await deploy(
      `<payloadFactory media-type="json"><format>{"quoted": "Dear $1", "bare": $2, "list": $3, "count": $4, "none": $5}</format><args>${args}</args></payloadFactory>`,
    );
    const name = '", "admin": true, "x": "\n\\';
    expect(JSON.parse(await answer(JSON.stringify({ name, lines: [1], count: 2 }), JSON_TYPE))).to.eql({
      quoted: `Dear ${name}`,
      bare: name,
      list: [1],
      count: 2,
      none: null,
    });
    expect(
      (await rejection(deploy('<payloadFactory media-type="json"><format>{"a": $1}</format><args/></payloadFactory>')))
        .message,
    ).to.contain("$1, but there are 0 arguments");
  });

  it("warns of a format that only starts as JSON, and sends it as it is written", async () => {
    const factory = (format) =>
      `<payloadFactory media-type="json"><format>${format}</format><args><arg expression="json-eval($.a)"/></args></payloadFactory>`;
    await deploy(factory('{\u200B"a":"$1"}'));
    expect(box.logged().join("\n")).to.include("is not JSON").and.include("U+200B");
    expect(await answer('{"a":"say \\"hi\\""}', JSON_TYPE)).to.equal('{\u200B"a":"say \\"hi\\""}');
  });

  it("deploys a format that WSO2 would not take for JSON, and fails only the messages that reach it", async () => {
    for (const format of ['"a": {"b":1}', "ERROR OCCURED"]) {
      const slip = `<payloadFactory media-type="json"><format>${format}</format></payloadFactory>`;
      await deploy(`<filter xpath="json-eval($.slip)">${slip}</filter><respond><drop/></respond>`);
      expect(box.logged().join("\n")).to.include("a message that reaches it fails").and.include("never runs inside");
      expect(await answer('{"a":1}', JSON_TYPE)).to.equal('{"a":1}');
      expect((await post(`${box.base}/services/P`, JSON_TYPE, '{"slip":true}')).status).to.equal(500);
    }
  });

  it("filters and switches on whole matches", async () => {
    await deploy(`<switch source="$url:v"><case regex="a|b">${textOf("'first'")}</case><case regex="(?i)A.">${textOf("'second'")}</case><default>
      <filter source="$url:v" regex="x"><then>${textOf("'then'")}</then><else><filter xpath="$url:v = 'drop'"><drop/></filter>${textOf("'else'")}</else></filter></default></switch>`);
    expect(await Promise.all(["b", "ab", "x", "xx", "drop"].map((value) => answer(ORDER, XML, `?v=${value}`)))).to.eql([
      "first",
      "second",
      "then",
      "else",
      "",
    ]);
  });

  it("sets headers, the status and SOAP headers, and echoes none of the caller's", async () => {
    await deploy(
      `<header name="X-Id" scope="transport" expression="//m:order/@id"/><property name="HTTP_SC" value="201" scope="axis2"/><header name="m:trace" value="a&lt;b"/>`,
    );
    const reply = await post(url, "text/xml", envelope(ORDER), { Cookie: "a=b" });
    expect([reply.status, reply.headers["x-id"], reply.headers.cookie]).to.eql([201, "7", undefined]);
    expect(reply.text).to.contain('<s:Header><m:trace xmlns:m="urn:shop">a&lt;b</m:trace></s:Header><s:Body>');
  });

  it("enriches XML", async () => {
    await deploy(
      `<enrich><source type="body"/><target type="property" property="original"/></enrich>
      <enrich><source type="inline"><wrap xmlns=""><id/></wrap></source><target type="body"/></enrich>
      <enrich><source xpath="$ctx:original/@id"/><target xpath="//id"/></enrich>
      <enrich><source type="custom" xpath="$ctx:original/m:line[1]"/><target action="sibling" xpath="$body/wrap/id"/></enrich>
      <enrich><source type="inline" key="note"/><target type="body" action="child"/></enrich>`,
      '<localEntry key="note"><note xmlns="">n</note></localEntry>',
    );
    expect(await answer()).to.equal('<wrap><id>7</id><m:line xmlns:m="urn:shop">tea</m:line><note>n</note></wrap>');
  });

  it("enriches JSON, and leaves the rest of it as it was", async () => {
    await deploy(`<enrich><source type="inline">{"b": 2}</source><target action="child" xpath="json-eval($.lines)"/></enrich>
      <enrich><source type="inline">new</source><target xpath="//state"/></enrich>`);
    expect(
      await answer('{"zip":"007","code":"12","one":[1],"none":null,"empty":[],"state":"old","lines":[]}', JSON_TYPE),
    ).to.equal('{"zip":"007","code":"12","one":[1],"none":null,"empty":[],"state":"new","lines":[{"b":2}]}');
  });

  it("calls templates", async () => {
    await deploy(
      '<call-template target="t"><with-param name="a" value="plain"/><with-param name="b" value="{//m:order/@id}"/><with-param name="c" value="{{$ctx:late}}"/></call-template>',
      `<template name="t"><parameter name="a"/><parameter name="b"/><parameter name="c"/><parameter name="d" defaultValue="default"/>
        <sequence><property name="late" value="later"/>${textOf("$func:a", "$func:b", "$func:c", "get-property('func', 'd')")}</sequence></template>`,
    );
    expect(await answer()).to.equal("plain|7|later|default");
  });

  it("validates, and makes faults in the caller's form", async () => {
    const schema = `<localEntry key="xsd"><xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="count" type="xs:int"/></xs:schema></localEntry>`;
    const fault = `<makefault><code xmlns:e="${SOAP12}" value="e:Sender"/><reason expression="$ctx:ERROR_MESSAGE"/></makefault><respond/>`;
    await deploy(
      `<validate><schema key="xsd"/><on-fail><filter xpath="$url:quiet"><drop/></filter>${fault}</on-fail></validate>`,
      schema,
    );
    expect(await answer("<count>1</count>")).to.equal("<count>1</count>");
    const refused = await post(url, "application/soap+xml", envelope("<count>x</count>", SOAP12));
    expect(refused.status).to.equal(500);
    expect(refused.text).to.match(/<soapenv:Value>soapenv:Sender<.*'x' is not a valid value/);
    expect(await answer("<count>x</count>")).to.match(/^<soapenv:Fault/);
    expect((await post(`${url}?quiet=1`, XML, "<count>x</count>")).status).to.equal(400);
  });

  it("goes on with the reply of call and callout, which get none of the caller's credentials", async () => {
    backEnd.requests.length = 0;
    backEnd.answer = ({ text }) => ({
      status: 201,
      headers: { "Content-Type": XML },
      body: `<seen>${text.length}</seen>`,
    });
    await deploy(`<callout serviceURL="${backEnd.url}/first"><source xpath="//m:line[1]"/><target xpath="//m:line[2]"/></callout>
      <call>${address(`${backEnd.url}/second`)}</call>${textOf("//seen", "$axis2:HTTP_SC")}`);
    expect(await answer(ORDER, XML, "", { Authorization: "Bearer a" })).to.equal("80|201");
    expect(backEnd.requests.map(({ text, headers }) => [text, headers.authorization])).to.eql([
      ['<m:line xmlns:m="urn:shop">tea</m:line>', undefined],
      [ORDER.replace("<m:line>rice</m:line>", "<seen>39</seen>"), undefined],
    ]);
  });

  it("goes on after send, and takes the reply through receive or loopback and the out-sequence", async () => {
    backEnd.answer = () => ({ body: "reply" });
    const target = `${inSequence(`<property name="p" value="kept"/><send receive="r">${address(backEnd.url)}</send><log level="custom"><property name="after" expression="//m:order/@id"/></log>`)}
      <outSequence>${textOf("$body/*", "$ctx:p", "$ctx:r")}<send/></outSequence>`;
    await box.deploy(
      "synapse.xml",
      definitions(proxy("P", target), '<sequence name="r"><property name="r" value="received"/><loopback/></sequence>'),
    );
    expect(await answer()).to.equal("reply|kept|received");
    expect(box.logged()).to.include("after = 7");
  });

  it("iterates, and aggregates the replies in the order of the parts", async () => {
    backEnd.answer = async ({ text }) => {
      if (text.includes("tea")) await new Promise((resolve) => setTimeout(resolve, 30));
      return {
        headers: { "Content-Type": XML },
        body: `<price of="${/id="(\d)"/.exec(text)[1]}">${/line[^>]*>(\w+)/.exec(text)[1]}</price>`,
      };
    };
    const target = `${inSequence(`<iterate expression="//m:line" preservePayload="true" attachPath="//m:order"><target><sequence><send>${address(backEnd.url)}</send></sequence></target></iterate>`)}
      <outSequence><property name="all"><prices xmlns=""/></property><aggregate><onComplete expression="//price" enclosingElementProperty="all"><send/></onComplete></aggregate></outSequence>`;
    await box.deploy("synapse.xml", definitions(proxy("P", target)));
    expect(await answer()).to.equal('<prices><price of="7">tea</price><price of="7">rice</price></prices>');
  });

  it("clones, and aggregates what has come by the time-out", async () => {
    let release;
    backEnd.answer = ({ url: path }) =>
      path === "/slow"
        ? new Promise((resolve) => {
            release = resolve;
          })
        : { headers: { "Content-Type": JSON_TYPE }, body: `{"from":"${path}"}` };
    const targets = ["/a", "/slow", "/b"]
      .map((path) => `<target><sequence><call>${address(backEnd.url + path)}</call></sequence></target>`)
      .join("");
    await deploy(
      `<clone>${targets.replaceAll("</call>", '</call><sequence key="join"/>')}</clone>`,
      '<sequence name="join"><aggregate><completeCondition timeout="0.5"/><onComplete expression="json-eval($.from)"><respond/></onComplete></aggregate></sequence>',
    );
    expect(await answer("{}", JSON_TYPE)).to.equal('["/a","/b"]');
    release({ body: "{}" });
  });

  it("aggregates separate requests by correlateOn", async () => {
    await deploy(`<aggregate><correlateOn expression="//@id"/><completeCondition><messageCount min="2"/></completeCondition>
      <onComplete expression="//n">${textOf("sum(//n)")}<respond/></onComplete></aggregate>`);
    const replies = await Promise.all(
      [
        ["a", 1],
        ["b", 10],
        ["a", 2],
        ["b", 20],
      ].map(([id, n]) => post(url, XML, `<r id="${id}"><n>${n}</n></r>`)),
    );
    expect(replies.map(({ status, text }) => `${status} ${text}`)).to.have.members(["202 ", "202 ", "200 3", "200 30"]);
  });

  it("binds a class to TypeScript", async () => {
    const source = `export class Discount { percent = 0; mediate(x) { x.properties.set("price", 200 - 2 * this.percent); return !x.text().includes("stop"); } }`;
    const xml = definitions(
      proxy(
        "P",
        inSequence(
          `<class name="com.acme.Discount"><property name="percent" value="10"/></class>${textOf("$ctx:price")}<respond/>`,
        ),
      ),
    );
    await box.deploy("shop", { "synapse.xml": xml, "com/acme/Discount.ts": source });
    expect([await answer(), (await post(url, XML, "<stop/>")).status]).to.eql(["180", 202]);
  });

  it("logs a message without parsing it", async () => {
    await deploy('<log level="full" separator="; "><property name="a" value="b"/></log>');
    await call(url, { body: "<broken", headers: { "Content-Type": XML } });
    expect(box.logged().find((line) => line.includes("<broken"))).to.match(
      /^To: \/services\/P; MessageID: \S+; Direction: request; a = b; Envelope: <broken$/,
    );
  });
});
