import { expect } from "chai";
import fc from "fast-check";
import { call, post, startBackEnd } from "../../support/http.ts";
import { rejection, until } from "../../support/index.ts";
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

const XML = "application/xml";
const JSON_TYPE = "application/json";
const FORM = "application/x-www-form-urlencoded";
const as = (type) => `<property name="messageType" value="${type}" scope="axis2"/>`;
const factory = (type, format, ...args) =>
  `<payloadFactory media-type="${type}"><format>${format}</format><args>${args.map((arg) => `<arg ${arg}/>`).join("")}</args></payloadFactory>`;

describe("values in Synapse flows", () => {
  let box, backEnd;
  const responding = (name, mediators) => proxy(name, inSequence(`${mediators}<respond/>`));
  const deploy = (mediators, ...others) =>
    box.deploy("synapse.xml", definitions(responding("P", mediators), ...others));
  const send = (body, type = JSON_TYPE, path = "P") => post(`${box.base}/services/${path}`, type, body);
  const answer = async (...request) => (await send(...request)).text;
  before(async () => {
    box = await startSynapse();
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
  });
  afterEach(() => box.clear().finally(backEnd.stop));
  after(() => box.stop());

  it("leaves a property unset that is copied from a missing one", async () => {
    const copies = `<property name="empty" value=""/><property name="a" expression="$ctx:none"/>
      <property name="b" expression="get-property('transport', 'none')"/><property name="c" expression="$ctx:empty"/>`;
    const script = `<script language="js">mc.setPayloadJSON(["a", "b", "c"].map((name) => mc.getProperty(name)));</script>`;
    await deploy(copies + script);
    expect(await answer("{}")).to.equal('[null,null,""]');
  });

  describe("between JSON, forms and XML", () => {
    it("makes one element of any key, and the same key of that element", async () => {
      await deploy(as(XML), responding("Json", as(JSON_TYPE)), responding("Form", as(FORM)));
      expect(await answer('{"1st":"a","$ref":"b","first name":"c","x/><y":"d"}')).to.equal(
        "<jsonObject><_JsonReader_PD_1st>a</_JsonReader_PD_1st><_JsonReader_PS_ref>b</_JsonReader_PS_ref><first_JsonReader_32_name>c</first_JsonReader_32_name><x_JsonReader_47__JsonReader_62__JsonReader_60_y>d</x_JsonReader_47__JsonReader_62__JsonReader_60_y></jsonObject>",
      );
      const pieces = fc.constantFrom(
        "_JsonReader_",
        "PD_",
        "32_",
        "@",
        "$",
        "xmlns",
        ":",
        "<",
        " ",
        "1",
        "a",
        "é",
        "😀",
        "__proto__",
      );
      const keys = fc.array(pieces, { maxLength: 4 }).map((some) => some.join(""));
      const travels = fc.asyncProperty(keys, async (key) => {
        const json = JSON.stringify({ [key]: "v" });
        expect(await answer(await answer(json), XML, "Json")).to.equal(json);
        const form = new URLSearchParams([[key, "v"]]).toString();
        expect(await answer(await answer(form, FORM), XML, "Form")).to.equal(form);
      });
      await fc.assert(travels, { seed: 15, numRuns: 100 });
    });

    it("leaves all of a JSON message as it was, but for what a mediator changes", async () => {
      await deploy('<enrich><source type="inline">new</source><target xpath="/*/*/jsonObject/state"/></enrich>');
      const kept = fc.asyncProperty(fc.jsonValue({ maxDepth: 3 }), async (data) => {
        expect(await answer(JSON.stringify({ data, state: "old" }))).to.equal(JSON.stringify({ data, state: "new" }));
      });
      await fc.assert(kept, {
        seed: 15,
        numRuns: 150,
        examples: [[{ jsonElement: 1 }], [{ "@id": 7, $: 1 }], [[[], [[]], {}]]],
      });
    });

    it("takes @name for an attribute, and an empty list for no element", async () => {
      await deploy(as(XML));
      expect(await answer('{"line":{"@sku":"<A>","$":"tea"},"notes":[]}')).to.equal(
        '<jsonObject><line sku="&lt;A&gt;">tea</line></jsonObject>',
      );
    });

    it("keeps a list that xml-multiple marks", async () => {
      const marked = "<?xml-multiple items?><items>only</items><?xml-multiple none?><?xml-multiple?><next>1</next>";
      await deploy(factory("xml", `<jsonObject xmlns="">${marked}</jsonObject>`) + as(JSON_TYPE));
      expect(JSON.parse(await answer("{}"))).to.eql({ items: ["only"], none: [], next: [1] });
    });

    it("keeps the digits of decimals", async () => {
      const numbers = '{"a":12.50,"b":12500000.75,"c":0.00000010,"d":12345678901234567890.10,"e":1.0}';
      const typed = `<property name="p" expression="json-eval($.a)" type="DOUBLE"/><property name="q" value="+007" type="INTEGER"/>`;
      await deploy(
        typed +
          textOf(
            "json-eval($.a)",
            "//b",
            "//c",
            "$ctx:p",
            "$ctx:p * 1000000",
            "$ctx:q",
            "json-eval($[?(@.a == 12.5)].e)",
            "json-eval($)",
          ),
        responding("Xml", as(XML)),
        responding("Json", as(JSON_TYPE)),
      );
      expect(await answer(numbers)).to.equal(`12.50|12500000.75|0.00000010|12.50|12500000|7|[1.0]|${numbers}`);
      expect(await answer(await answer(numbers, JSON_TYPE, "Xml"), XML, "Json")).to.equal(numbers);
    });
  });

  describe("in payloadFactory", () => {
    it("puts what a JSON path selects into XML as elements, and a property's JSON as text", async () => {
      await deploy(
        `<property name="p" expression="json-eval($.c)"/>` +
          factory(
            "xml",
            '<r xmlns=""><c>$1</c><t>$2</t></r>',
            'evaluator="json" expression="$.c"',
            'expression="$ctx:p"',
          ),
      );
      expect(await answer('{"c":{"name":"<Ada>","a b":[1,2]}}')).to.equal(
        '<r><c><name>&lt;Ada&gt;</name><a_JsonReader_32_b>1</a_JsonReader_32_b><a_JsonReader_32_b>2</a_JsonReader_32_b></c><t>{"name":"&lt;Ada&gt;","a b":[1,2]}</t></r>',
      );
    });

    it("never takes a caller's text for JSON, as it does the configuration's", async () => {
      await deploy(
        `<property name="own" value='{"a":1}'/>` +
          factory("json", '{"text":$1,"own":$2}', 'expression="json-eval($.text)"', 'expression="$ctx:own"'),
      );
      for (const text of ['{"admin":true}', "[1]", '"quoted"', "007"])
        expect(JSON.parse(await answer(JSON.stringify({ text })))).to.eql({ text, own: { a: 1 } });
    });

    it("escapes a value for its place in a format from a file, and refuses a place in markup", async () => {
      const from = (format) =>
        box.deploy("shop", {
          "synapse.xml": definitions(
            responding(
              "P",
              `<payloadFactory><format key="format.txt"/><args><arg expression="$body/*"/></args></payloadFactory>${as(JSON_TYPE)}`,
            ),
          ),
          "format.txt": format,
        });
      await from('<r a=">$1"><!-- $1 --><t><![CDATA[$1>]]></t></r>');
      const text = '" b="--]]';
      expect(JSON.parse(await answer(text, "text/plain"))).to.eql({ r: { "@a": `>${text}`, t: `${text}>` } });
      expect((await rejection(from("<r$1/>"))).message).to.contain("not into a name");
    });

    it("fails where the whole payload would be a caller's text", async () => {
      await deploy(factory("xml", "$1", 'expression="$body/*"'));
      expect([await answer("<a><b/></a>", XML), (await send("<a/>", "text/plain")).status]).to.eql([
        "<a><b/></a>",
        500,
      ]);
    });

    it("drops the type that was set for the payload before", async () => {
      await deploy(
        `${as(JSON_TYPE)}<property name="NO_ENTITY_BODY" value="true" scope="axis2"/>${factory("xml", '<a xmlns=""/>')}`,
      );
      expect(await answer("{}")).to.equal("<a/>");
    });
  });

  describe("as text", () => {
    const latin = (text) => Buffer.from(text, "latin1");

    it("declares the charset that it writes", async () => {
      await deploy(
        `<header name="Action" value="urn:a"/><call>${address(backEnd.url)}</call>`,
        responding("Label", as("text/csv")),
      );
      await send(latin(`<?xml version="1.0" encoding="ISO-8859-1"?>${envelope("<a>é</a>")}`), "text/xml");
      expect(backEnd.requests[0].text).to.equal(`<?xml version="1.0" encoding="UTF-8"?>${envelope("<a>é</a>")}`);
      expect(await answer(latin("é"), "text/plain; charset=ISO-8859-1", "Label")).to.equal("é");
    });

    it("refuses bytes that are no text, and logs them without failing", async () => {
      await deploy(`<log level="full"/>${textOf("$body/*")}`);
      expect((await send(latin("<a>é</a>"), XML)).status).to.equal(400);
      expect(box.logged().join()).to.contain("Payload: 8 bytes");
    });

    it("reads a form in its charset, and refuses a form, a query or a path with bad bytes", async () => {
      const api = `<api name="A" context="/a"><resource uri-template="/{id}">${inSequence("<respond/>")}</resource></api>`;
      await deploy(textOf("//a", "$url:q"), api);
      expect(await answer("a=%E9", `${FORM}; charset=ISO-8859-1`, "P?q=%C3%A9")).to.equal("é|é");
      const replies = [
        await send("a=%E9", FORM),
        await send("{}", JSON_TYPE, "P?q=%E9"),
        await call(`${box.base}/a/%E9`),
      ];
      expect(replies.map(({ status }) => status)).to.eql([400, 400, 400]);
    });

    it("gives functions their charset", async () => {
      await deploy(
        textOf(
          "base64Encode('é', 'ISO-8859-1')",
          "base64Decode('6Q==', 'ISO-8859-1')",
          "url-encode('é #/', 'ISO-8859-1')",
          "replace('a', 'a', '$&amp;$0')",
          "$url:NAME",
        ),
      );
      expect(await answer("{}", JSON_TYPE, "P?name=n")).to.equal("6Q==|é|%E9%20%23/|$&a|n");
    });

    it("reads files of the registry, and none outside it", async () => {
      const registry =
        '<registry provider="a.SimpleURLRegistry"><parameter name="root">file:reg/</parameter></registry>';
      await box.deploy("shop", {
        "synapse.xml": definitions(registry, responding("P", textOf("get-property('registry', $url:key)"))),
        "reg/tier.txt": "gold\n",
        "secret.txt": "secret",
      });
      const keys = ["tier.txt", "conf:/tier.txt", "../secret.txt", "../../../etc/synapse.cfg"];
      expect(await Promise.all(keys.map((key) => answer("{}", JSON_TYPE, `P?key=${key}`)))).to.eql([
        "gold",
        "gold",
        "",
        "",
      ]);
    });
  });

  describe("with the meaning that Synapse gives", () => {
    it("leaves in the message what enrich only keeps in a property", async () => {
      await deploy(`<enrich><source clone="false" xpath="//a"/><target type="property" property="p"/></enrich>
        <enrich><source clone="false" xpath="//b"/><target action="child" xpath="//a"/></enrich>`);
      expect(await answer("<r><a/><b/></r>", XML)).to.equal("<r><a><b/></a></r>");
    });

    it("prefers a value to an expression, and knows Synapse's words for true", async () => {
      await deploy(
        `<property name="a" value="v" expression="'e'"/><property name="b" value="yes" type="BOOLEAN"/>${textOf("$ctx:a", "$ctx:b")}`,
      );
      expect(await answer("{}")).to.equal("v|true");
    });

    it("adds a SOAP header beside those of its name", async () => {
      await deploy('<header name="m:role" value="a" scope="soap"/><header><m:role>b</m:role></header>');
      expect((await answer(envelope("<a/>"), "text/xml")).match(/>\w<\/m:role>/g)).to.have.length(2);
    });

    it("makes a fault a response, with its node and with elements as its detail", async () => {
      await deploy(
        `<makefault><code expression="'Sender'"/><reason value="r"/><node>urn:n</node><detail expression="//bad"/></makefault><in><drop/></in>`,
      );
      const fault = await answer(envelope("<bad>1</bad>", SOAP12), "application/soap+xml");
      expect(fault).to.match(/>soapenv:Sender<.*<soapenv:Node>urn:n<.*Detail><bad[^>]*>1<\/bad>/);
    });

    it("gives a callout the SOAP headers only with passHeaders", async () => {
      const callout = (pass) =>
        `<callout serviceURL="${backEnd.url}" passHeaders="${pass}"><source key="entry"/><target key="r"/></callout>`;
      await deploy(callout(false) + callout(true), '<localEntry key="entry"><ask xmlns=""/></localEntry>');
      await send(envelope("<a/>", undefined, "<token/>"), "text/xml");
      expect(backEnd.requests.map(({ text }) => text.match(/token|ask/g).join())).to.eql(["ask", "token,ask"]);
    });

    it("stores a message whose store sequence has halted, and samples several at a time", async () => {
      await deploy(
        '<store messageStore="q" sequence="before"/>',
        '<sequence name="before"><property name="p" value="set"/><drop/></sequence><messageStore name="q"/>',
        `<sequence name="after">${textOf("$ctx:p")}<call>${address(backEnd.url)}</call></sequence>`,
        `<messageProcessor name="M" class="a.SamplingProcessor" messageStore="q"><parameter name="sequence">after</parameter>
          <parameter name="interval">60000</parameter><parameter name="concurrency">2</parameter></messageProcessor>`,
      );
      await Promise.all([send("{}"), send("{}")]);
      await until(() => backEnd.requests.length === 2);
      expect(backEnd.requests.map(({ text }) => text)).to.eql(["set", "set"]);
    });

    it("answers OPTIONS, and gives what no resource takes to the mismatch handler", async () => {
      await deploy(
        "",
        `<api name="A" context="/a"><resource methods="GET PUT" url-mapping="/b">${inSequence("<respond/>")}</resource></api>`,
        `<sequence name="_resource_mismatch_handler_">${textOf("'none'")}<respond/></sequence>`,
      );
      const { status, headers } = await call(`${box.base}/a/b`, { method: "OPTIONS" });
      expect([status, headers.allow, (await call(`${box.base}/a/c`)).text]).to.eql([200, "GET, PUT", "none"]);
    });
  });
});
