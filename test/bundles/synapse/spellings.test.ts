import { expect } from "chai";
import { call, post, startBackEnd } from "../../support/http.ts";
import { until } from "../../support/index.ts";
import { address, definitions, inSequence, proxy, startSynapse, SYNAPSE, textOf } from "../../support/synapse.ts";

describe("Synapse files as WSO2's editors and users write them", () => {
  let box, backEnd;
  const deploy = (...parts) => box.deploy("synapse.xml", definitions(...parts));
  const send = (body, type = "application/json") => post(`${box.base}/services/P`, type, body);
  const mediate = (mediators, ...others) => deploy(proxy("P", inSequence(mediators)), ...others);
  const texts = () => backEnd.requests.map(({ text }) => text);
  const slow = ({ url }) => (url === "/slow" ? new Promise(() => {}) : { body: url });
  before(async () => {
    box = await startSynapse();
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
  });
  afterEach(() => box.clear().finally(backEnd.stop));
  after(() => box.stop());

  it("fills and escapes $ctx: in a format", async () => {
    await mediate(`<property name="who" expression="json-eval($.who)"/><property name="tags" expression="json-eval($.tags)"/>
      <payloadFactory media-type="json"><format>{"to":"Dear $ctx:who.","tags":$ctx:tags,"n":$1}</format><args><arg value="2"/></args></payloadFactory><respond/>`);
    expect(JSON.parse((await send(JSON.stringify({ who: 'A "B"', tags: [1] }))).text)).to.eql({
      to: 'Dear A "B".',
      tags: [1],
      n: 2,
    });
  });

  it("reads the values that ${…} names, in attributes, formats and log messages", async () => {
    await deploy(
      `<api name="A" context="/a"><resource uri-template="/{id}">${inSequence(`<property name="who" expression="\${payload.to.name}"/>
      <log logMessageID="false" logFullPayload="false"><message>For \${properties.synapse.who}, \${price}</message></log>
      <payloadFactory media-type="json"><format>{"text":"\${$.to.name} \${params.pathParams.id} \${params.queryParams.q} \${headers["X-Tag"]}","all":\${payload}}</format></payloadFactory>
      <respond/>`)}</resource></api>`,
    );
    const { text } = await post(`${box.base}/a/7?q=x`, "application/json", JSON.stringify({ to: { name: 'A "B"' } }), {
      "X-Tag": "t",
    });
    expect(JSON.parse(text)).to.eql({ text: 'A "B" 7 x t', all: { to: { name: 'A "B"' } } });
    expect(box.logged()).to.include('For A "B", ${price}');
  });

  it("gives ${payload} the form of the body", async () => {
    await mediate('<payloadFactory><format><all xmlns="">${payload}</all></format></payloadFactory><respond/>');
    expect((await send("<a>1</a>", "application/xml")).text).to.match(/<all[^>]*><a>1<\/a><\/all>/);
    expect((await send("1 < 2", "text/plain")).text).to.match(/>1 &lt; 2</);
  });

  it("calls with a part of the message, keeps the reply in a property, and logs in", async () => {
    backEnd.answer = () => ({ body: '{"price":5}', headers: { "Content-Type": "application/json" } });
    const login =
      "<authentication><basicAuth><username>ann</username><password>a:b</password></basicAuth></authentication>";
    await mediate(`<call><endpoint><http method="post" uri-template="${backEnd.url}">${login}</http></endpoint>
      <source type="custom">json-eval($.line)</source><target type="property">quote</target></call>${textOf("json-eval($.id)", "json-eval($ctx:quote.price)")}<respond/>`);
    expect((await send('{"id":7,"line":{"sku":"A"}}')).text).to.equal("7|5");
    expect(texts()).to.eql(['{"sku":"A"}']);
    expect(backEnd.requests[0].headers).to.include({
      authorization: `Basic ${btoa("ann:a:b")}`,
      "content-type": "application/json",
    });
  });

  it("splits by an expression that a template is given, with its parameters' defaults", async () => {
    const template = `<template name="T"><parameter name="parts"/><parameter name="tag" default="{local-name($env)}" optional="true"/><sequence>
      <iterate expression="$func:parts" sequential="true"><target><sequence>${textOf("$func:tag", "$body/line")}<call>${address(backEnd.url)}</call></sequence></target></iterate>
      </sequence></template>`;
    await mediate('<call-template target="T"><with-param name="parts" value="{{//line}}"/></call-template>', template);
    await send("<order><line>1</line><line>2</line></order>", "application/xml");
    expect(texts()).to.eql(["Envelope|1", "Envelope|2"]);
  });

  it("removes all that JSON paths select, and nothing else", async () => {
    const order = '{"cards":[{"pin":1,"n":5},{"pin":2,"n":50}],"by":{"pin":3}}';
    const remove = (paths, target = 'type="body"') =>
      `<enrich><source xpath="json-eval(${paths})"/><target ${target} action="remove"/></enrich>`;
    for (const [paths, left] of Object.entries({
      "$.cards[*].pin": '{"cards":[{"n":5},{"n":50}],"by":{"pin":3}}',
      "$..pin": '{"cards":[{"n":5},{"n":50}],"by":{}}',
      "$.by, $.cards[?(@.n > 10)]": '{"cards":[{"pin":1,"n":5}]}',
      "$.cards[0],$['by'].*,$.absent.pin,$.cards.pin": '{"cards":[{"pin":2,"n":50}],"by":{}}',
    })) {
      await mediate(`${remove(paths)}<respond/>`);
      expect((await send(order)).text, paths).to.equal(left);
    }
    await mediate(
      `<property name="p" expression="json-eval($)"/>${remove("$.cards", 'type="property" property="p"')}${textOf("$ctx:p", "json-eval($)")}<respond/>`,
    );
    expect((await send(order)).text).to.equal(`{"by":{"pin":3}}|${order}`);
  });

  it("takes names, positions and counts from properties", async () => {
    const values = [
      "json-eval($.lines[?(@.n == {$ctx:n})].sku)",
      "json-eval($.lines[{$ctx:n}].sku)",
      "json-eval($.{$ctx:n})",
      "$ctx:n1",
      "replace(string-join(//sku, '-'), '([AB])', '$1$1')",
    ];
    await mediate(
      `<property name="n" expression="json-eval($.n)"/><property name="{concat('n', $ctx:n)}" value="named"/>${textOf(...values)}<respond/>`,
    );
    const lines = [
      { n: 1, sku: "A" },
      { n: 2, sku: "B" },
    ];
    expect((await send(JSON.stringify({ n: 1, 1: "one", lines }))).text).to.equal('["A"]|B|one|named|AA-BB');
    expect((await send(JSON.stringify({ n: "1 || @.n > 0", lines }))).text).to.equal("[]||||AA-BB");
    await mediate(
      `<clone iterations="{json-eval($.n)}" sequential="true"><target><sequence>${textOf("$ctx:CLONED_ITERATION_INDEX")}<call>${address(backEnd.url)}</call></sequence></target></clone>`,
    );
    await send('{"n":3}');
    expect(texts()).to.eql(["1", "2", "3"]);
  });

  it("keeps the rest of a JSON message around each part", async () => {
    const iterate = (
      path,
    ) => `<iterate expression="json-eval($.lines)" attachPath="json-eval(${path})" preservePayload="true" sequential="true" continueParent="true">
      <target>${address(backEnd.url)}</target></iterate>`;
    await mediate(iterate("$.lines") + iterate("$.line"));
    await send('{"lines":[{"n":1},2],"id":7}');
    await until(() => texts().length === 4);
    expect(texts()).to.eql([
      '{"lines":{"n":1},"id":7}',
      '{"lines":2,"id":7}',
      '{"id":7,"line":{"n":1}}',
      '{"id":7,"line":2}',
    ]);
  });

  it("takes an aggregate's count from an expression", async () => {
    await mediate(`<property name="most" value="2"/><iterate expression="json-eval($)" sequential="true"><target><sequence><aggregate>
      <completeCondition><messageCount min="-1" max="{get-property('most')}"/></completeCondition><onComplete expression="json-eval($)"><respond/></onComplete>
      </aggregate></sequence></target></iterate>`);
    expect((await send('[{"a":1},{"a":2},{"a":3}]')).text).to.equal('[{"a":1},{"a":2}]');
  });

  it("sends a part once when its target has both a sequence and an endpoint", async () => {
    await mediate(
      `<clone><target sequence="anon"><sequence><send>${address(`${backEnd.url}/sequence`)}</send></sequence>${address(`${backEnd.url}/endpoint`)}</target></clone>`,
    );
    await send("{}");
    expect(backEnd.requests.map(({ url }) => url)).to.eql(["/sequence"]);
  });

  it("takes a time-out from an expression, and fails over only after the codes that retryConfig allows", async () => {
    backEnd.answer = slow;
    const group = (config) =>
      `<endpoint><failover>${address(`${backEnd.url}/slow`, "", `<timeout><duration>{$ctx:wait}</duration></timeout>${config}`)}${address(`${backEnd.url}/next`)}</failover></endpoint>`;
    await deploy(proxy("P", inSequence('<property name="wait" value="50"/>') + group("")));
    expect((await send("{}")).text).to.equal("/next");
    await deploy(
      proxy(
        "P",
        inSequence('<property name="wait" value="50"/>') +
          group("<retryConfig><disabledErrorCodes>101504</disabledErrorCodes></retryConfig>"),
      ),
    );
    expect((await send("{}")).status).to.equal(504);
  });

  it("sets an endpoint's properties for that endpoint alone", async () => {
    backEnd.answer = slow;
    const first = address(`${backEnd.url}/slow`, "", "<timeout><duration>300</duration></timeout>").replace(
      "</endpoint>",
      '<property name="X-Key" value="k" scope="transport"/></endpoint>',
    );
    await deploy(proxy("P", `<endpoint><failover>${first}${address(`${backEnd.url}/next`)}</failover></endpoint>`));
    await send("{}");
    expect(Object.fromEntries(backEnd.requests.map(({ url, headers }) => [url, headers["x-key"]]))).to.eql({
      "/slow": "k",
      "/next": undefined,
    });
  });

  it("passes over empty attributes and sequences, and names an endpoint after its file", async () => {
    await box.deploy("Shop.xml", address(backEnd.url).replace("<endpoint", `<endpoint ${SYNAPSE}`));
    await deploy(
      '<proxy name="P" pinnedServers="a"><target faultSequence="" endpoint="Shop"><inSequence onError=""><log name="in"/></inSequence></target></proxy>',
      proxy("Blank", "<inSequence/><outSequence/>"),
    );
    expect((await send("{}")).text).to.equal("ok");
  });

  it("serves an API only under its hostname", async () => {
    await deploy(
      `<api name="A" context="/a" hostname="shop.example"><resource>${inSequence(`${textOf("'hi'")}<respond/>`)}</resource></api>`,
    );
    expect([
      (await call(`${box.base}/a`, { headers: { Host: "Shop.example:80" } })).text,
      (await call(`${box.base}/a`)).status,
    ]).to.eql(["hi", 404]);
  });
});
