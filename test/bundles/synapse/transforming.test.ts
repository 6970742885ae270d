import { expect } from "chai";
import { rejection, until } from "../../support/index.ts";
import { escapeXml } from "../../support/route-xml.ts";
import { address, envelope, inSequence, proxy, textOf, useSynapse } from "../../support/synapse.ts";

const XSL = 'xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns="" version="1.0"';
const stylesheet = (key, content) =>
  `<localEntry key="${key}"><xsl:stylesheet ${XSL}>${content}</xsl:stylesheet></localEntry>`;
const script = (code) => `<script language="js"><![CDATA[${code}]]></script>`;
const json = (format) => `<payloadFactory media-type="json"><format>${format}</format></payloadFactory>`;
const formula = (text) => escapeXml(`\${${text}}`);

describe("Synapse's mediators that compute", () => {
  const synapse = useSynapse(() => ({ etc: { "synapse-values.cfg": "rate = 2\nshopPassword = s3\n" } }));
  const { mediate, send } = synapse;
  const reply = async (...request) => (await send(...request)).text;

  describe("xslt", () => {
    const RENAME =
      '<xsl:param name="by"/><xsl:template match="/*"><done by="{$by}"><xsl:value-of select="."/></done></xsl:template>';

    it("replaces the payload, inside its envelope if it has one", async () => {
      await mediate(
        '<xslt key="x"><property name="by" expression="$trp:X-By"/></xslt><respond/>',
        stylesheet("x", RENAME),
      );
      expect(await reply("<a>1 &lt; 2</a>", undefined, { "X-By": "A&B" })).to.match(
        /^<done[^>]* by="A&amp;B"[^>]*>1 &lt; 2<\/done>$/,
      );
      expect(await reply(envelope("<a>1</a>", undefined, "<h/>"), "text/xml")).to.match(
        /<h\/>.*<s:Body><done[^>]*>1<\/done><\/s:Body>/,
      );
      expect((await send("<a>")).status).to.equal(400);
    });

    it("takes a source and a target, imports by resource, and makes text", async () => {
      await mediate(
        `<xslt key="outer" source="//b" target="kept"><resource location="inner.xsl" key="x"/></xslt>
        <xslt key="{$trp:X-Sheet}"><property name="more" expression="$ctx:kept"/></xslt><respond/>`,
        stylesheet("x", RENAME),
        stylesheet("outer", '<xsl:import href="inner.xsl"/>'),
        stylesheet(
          "csv",
          '<xsl:output method="text"/><xsl:param name="more"/><xsl:template match="/">a=<xsl:value-of select="concat(a/@n, $more)"/></xsl:template>',
        ),
      );
      const { text, headers } = await send('<a n="1"><b>2</b></a>', undefined, { "X-Sheet": "csv" });
      expect([text, headers["content-type"]]).to.eql(["a=12", "text/plain; charset=UTF-8"]);
      expect((await send("<a><b/></a>", undefined, { "X-Sheet": "../etc/synapse-values.cfg" })).status).to.equal(500);
    });

    it("refuses a stylesheet with a mistake when it is deployed", async () => {
      const error = await rejection(
        mediate('<xslt key="x"/>', stylesheet("x", '<xsl:template match="/"><xsl:value-off/></xsl:template>')),
      );
      expect(error.message).to.contain("value-off");
    });
  });

  describe("script", () => {
    it("changes JSON, properties and headers, and keeps long numbers", async () => {
      await mediate(
        `<property name="n" value="2"/>${script(`
        var order = mc.getPayloadJSON();
        total = (typeof total === "number" ? total : 0) + order.price * Number(mc.getProperty("n"));
        order.total = total;
        mc.setPayloadJSON(order);
        mc.setProperty("X-Done", "yes", "transport");
        mc.setProperty("HTTP_SC", 201, "axis2");`)}<respond/>`,
      );
      for (const _ of [1, 2]) {
        const { status, headers, text } = await send('{"id":12345678901234567890,"price":4}');
        expect([status, headers["x-done"], text]).to.eql([
          201,
          "yes",
          '{"id":12345678901234567890,"price":4,"total":8}',
        ]);
      }
    });

    it("lets JSON that it has made go into a format as structure, and a caller's text as text", async () => {
      await mediate(
        `${script('mc.setProperty("made", JSON.stringify({ a: 1 })); mc.setProperty("sent", mc.getPayloadJSON().note);')}${json("[$ctx:made,$ctx:sent]")}<respond/>`,
      );
      expect(JSON.parse(await reply('{"note":"{\\"b\\":2}"}'))).to.eql([{ a: 1 }, '{"b":2}']);
    });

    it("calls a function of a local entry with what it includes, and halts on false", async () => {
      await mediate(
        '<script language="nashornJs" key="main" function="check"><include key="tools"/></script><respond/>',
        '<localEntry key="tools">var wrap = function (xml) { return "&lt;ok>" + xml + "&lt;/ok>"; };</localEntry>',
        '<localEntry key="main">function check(context) { var xml = context.getPayloadXML(); context.setPayloadXML(wrap(xml)); return xml !== "&lt;no/>"; }</localEntry>',
      );
      expect(await reply("<a/>")).to.equal("<ok><a/></ok>");
      expect((await send("<no/>")).status).to.equal(202);
    });

    it("walks and changes the envelope with Axiom's methods", async () => {
      await mediate(
        script(`var order = mc.getEnvelope().getBody().getFirstElement(), names = [];
          for (var items = order.getChildElements(); items.hasNext(); ) {
            var item = items.next();
            names.push(item.getLocalName() + "=" + item.getText());
            if (item.getLocalName() === "secret") item.detach();
          }
          order.getFirstElement().setText("<" + names + ">");
          order.addAttribute("seen", mc.getPayloadXML().includes("secret>"), null);`) + "<respond/>",
      );
      expect(await reply("<o><a>1</a><secret>2</secret></o>")).to.equal(
        '<o seen="false"><a>&lt;a=1,secret=2&gt;</a></o>',
      );
    });

    it("reads and sets WS-Addressing's references", async () => {
      const code = `mc.setProperty("before", String(mc.getReplyTo()));
        mc.setReplyTo("urn:back"); mc.setTo(mc.getReplyTo()); mc.setProperty("after", mc.getTo().getAddress());`;
      await mediate(script(code) + textOf("$ctx:before", "$ctx:after", "get-property('ReplyTo')") + "<respond/>");
      expect(await reply("<a/>")).to.equal("null|urn:back|urn:back");
    });

    it("has Java's ids, dates and pause", async () => {
      const code = `var read = new java.text.SimpleDateFormat("yyyy-MM-dd HH:mm:ss");
        read.setTimeZone(java.util.TimeZone.getTimeZone("Asia/Colombo"));
        var written = new Packages.java.text.SimpleDateFormat("MM/dd/yyyy HH:mm");
        written.setTimeZone(java.util.TimeZone.getTimeZone("UTC"));
        var date = read.parse(mc.getPayloadJSON().at);
        mc.setPayloadJSON([written.format(date), date.before(new java.util.Date()), java.util.UUID.randomUUID().toString()]);`;
      const now = (name) => script(`mc.setProperty("${name}", java.lang.System.currentTimeMillis())`);
      const waited = script('mc.setProperty("Waited", mc.getProperty("b") - mc.getProperty("a"), "transport")');
      await mediate(`${script(code)}${now("a")}${script("java.lang.Thread.sleep(40);")}${now("b")}${waited}<respond/>`);
      const { text, headers } = await send('{"at":"2024-03-01 02:00:00.0"}');
      expect(text).to.match(/^\["02\/29\/2024 20:30",true,"[\da-f-]{36}"]$/);
      expect(Number(headers.waited)).to.be.at.least(35);
      expect((await send('{"at":"2024-02-30 02:00:00"}')).status).to.equal(500);
    });

    it("gives its failure to the fault sequence, and refuses what needs Java", async () => {
      const faults = `<faultSequence>${textOf("$ctx:ERROR_MESSAGE")}<respond/></faultSequence>`;
      await synapse.deploy(proxy("P", inSequence(script('mc.setProperty("CamelSynapseTo", "x")')) + faults));
      expect(await reply("{}")).to.contain("cannot be named");
      const refusals = [
        ['<script language="groovy">1</script>', 'the language "groovy"'],
        [script("mc.getEnvelope().getOMFactory()"), "Axiom's getOMFactory() is not supported"],
        [script('mc.getConfiguration().getRegistry().updateResource("a", "b")'), "The registry is read-only"],
        [script('mc.getProperty("a").equals("b")'), "Java's equals()"],
        [script('mc.getProperty("a").contains("b")'), "Java's contains()"],
        [script('mc.getProperty("a").replaceAll("[0-9]", "")'), "as a regular expression"],
        [script("mc.setPayloadXML(<a/>)"), "E4X"],
        [script('java.util.UUID.fromString("a")'), "calls Java"],
        [script('java.util.UUID.randomUUID().toString().replace("-", "")'), "every dash"],
        [script('new java.text.SimpleDateFormat("yyyy").setLenient(true)'), "Java's setLenient()"],
        [script('new java.text.SimpleDateFormat("yyyy-MM-ddTHH")'), "not a letter of date patterns"],
        [script("java.lang.Thread.sleep(1); new Date()"), "sleeps and reads the clock"],
      ];
      for (const [mediator, cause] of refusals) expect((await rejection(mediate(mediator))).message).to.contain(cause);
    });
  });

  describe("foreach", () => {
    it("puts each XML element's result in its place, and keeps properties", async () => {
      const twice =
        '<payloadFactory><format><n xmlns="">$1:$2</n></format><args><arg expression="$body/n * 2"/><arg expression="$ctx:L_FOREACH_COUNTER"/></args></payloadFactory>';
      await mediate(
        `<foreach id="L" expression="//n"><sequence><property name="X-Seen" scope="transport" expression="concat($trp:X-Seen, $body/n)"/>${twice}</sequence></foreach><respond/>`,
      );
      const { text, headers } = await send("<a><n>1</n><b/><n>2</n></a>");
      expect([text.replaceAll(' xmlns=""', ""), headers["x-seen"]]).to.eql(["<a><n>2:0</n><b/><n>4:1</n></a>", "12"]);
      expect(await reply("<a/>")).to.equal("<a/>");
    });

    it("fails with the whole message at a JSON item's fault, or leaves that item", async () => {
      const loop = (more) => `<foreach expression="json-eval($.lines)" ${more} sequence="half"/><respond/>`;
      const half = `<sequence name="half">${json(formula("payload / 2"))}</sequence>`;
      await synapse.deploy(proxy("P", `${inSequence(loop(""))}<faultSequence><respond/></faultSequence>`), half);
      expect(await reply('{"lines":[2,4],"n":1.50}')).to.equal('{"lines":[1,2],"n":1.50}');
      expect(await reply('{"lines":[2,"x"]}')).to.equal('{"lines":[2,"x"]}');
      await mediate(loop('continueLoopOnFailure="true"'), half);
      expect(await reply('{"lines":[2,"x",6]}')).to.equal('{"lines":[1,"x",3]}');
    });

    it("calls for the items of a collection at once, and goes on only if all come through", async () => {
      const waiting = [];
      synapse.backEnd.answer = ({ text }) =>
        new Promise((resolve) => {
          waiting.unshift(() => resolve({ body: `{"echo":${text}}`, headers: { "Content-Type": "application/json" } }));
          if (waiting.length === 3) for (const release of waiting.splice(0)) release();
        });
      const calling = `<sequence><call>${address(synapse.backEnd.url)}</call><filter xpath="${formula("payload.echo == 0")}"><throwError/></filter></sequence>`;
      await mediate(`<foreach collection="${formula("payload.ids")}">${calling}</foreach><respond/>`);
      expect(await reply('{"ids":[1,2,3]}')).to.equal('{"ids":[{"echo":1},{"echo":2},{"echo":3}]}');
      expect((await send('{"ids":[1,0,3]}')).status).to.equal(500);
      expect((await send('{"ids":1}')).status).to.equal(400);
    });

    it("gathers a collection's results in a variable", async () => {
      const how =
        'parallel-execution="false" counter-variable="i" update-original="false" target-variable="all" result-content-type="JSON"';
      await mediate(
        `<foreach collection="${formula("xpath('//n')")}" ${how}><sequence>${json(`["${formula("xpath('//n')")}",${formula("vars.i")}]`)}</sequence></foreach>${json(formula("vars.all"))}<respond/>`,
      );
      expect(await reply("<a><n>x</n><n>y</n></a>")).to.equal('[["x",0],["y",1]]');
    });
  });

  describe("${…}", () => {
    const ORDER =
      '{"id":9007199254740993,"price":12.50,"name":" Tea ","none":null,"lines":[{"sku":"A","n":1},{"sku":"B","n":2}]}';

    it("computes as WSO2 does", async () => {
      const results = {
        "payload.id + 1": "9007199254740994",
        "0.1 + 0.2": "0.3",
        "100.1 - 100": "0.1",
        "payload.price * configs.rate": "25.0",
        "7 / 2 + 6 / 2 * (1 + 1) % 4": "5.5",
        "toUpper(trim(payload.name)) + '-' + headers['X-Code']": "TEA-007",
        "payload.price > 12 and not(isString(payload.id)) ? 'dear' : 'cheap'": "dear",
        "payload.none == null && payload.price == 12.5": "true",
        "payload.lines[vars.one].sku": "B",
        "payload.lines[?(@.sku == vars.sku)].n": "[1]",
        "payload.lines[?(@.sku == vars.sly)].n": "[]",
        "vars.copy[0].sku + length(vars.copy)": "A2",
        "exists(payload.lacking) or exists(configs.lacking)": "false",
        "payload.lacking + 1": "",
        "split('a,b,,', ',')": '["a","b"]',
        "round(2.675, 2) + ' ' + round(2.5) + ' ' + floor(1.5)": "2.68 3 1.0",
        "formatDateTime('04.03.2027', 'dd.MM.yyyy', 'yyyy-MM-dd')": "2027-03-04",
        "urlEncode('a b*é') + base64decode(base64encode('é'))": "a%20b%2A%C3%A9é",
        "subString(wso2-vault('shopPassword'), 1) + integer('04')": "34",
        "xpath('/n', 'doc') + object('{\"a\":1}').a": "51",
      };
      const variables = `<variable name="one" type="INTEGER" value="1"/><variable name="sku" value="A"/><variable name="sly" value="x' || @.n > '0"/>
        <variable name="copy" type="JSON" expression="${formula("payload.lines")}"/><variable name="doc" type="XML" value="&lt;d>&lt;n>5&lt;/n>&lt;/d>"/>`;
      await mediate(
        `${variables}${textOf(...Object.keys(results).map(formula), "wso2:vault-lookup('shopPassword')")}<respond/>`,
      );
      expect((await reply(ORDER, undefined, { "X-Code": "007" })).split("|")).to.eql([...Object.values(results), "s3"]);
    });

    it("fails a message whose value has the wrong type, with the type that throwError gives", async () => {
      const check = `<filter xpath="${formula("payload.n > 5")}"><throwError type="TOO_MANY" errorMessage="{${formula("'Not ' + payload.n")}}"/></filter>`;
      await synapse.deploy(
        proxy(
          "P",
          `${inSequence(check)}<faultSequence>${textOf("$ctx:ERROR_CODE", "$ctx:ERROR_MESSAGE")}<respond/></faultSequence>`,
        ),
      );
      expect(await reply('{"n":6}')).to.equal("TOO_MANY|Not 6");
      expect(await reply('{"n":"six"}')).to.equal('0|">" needs a number, and has "six".');
      expect((await send("{}")).status).to.equal(202);
    });

    it("refuses a slip, and waits for a value of the server", async () => {
      const slips = {
        "toupper(payload.a)": 'Did you mean "toUpper"',
        "1 +": "a value is expected at character 4",
        "var.a": 'Did you mean "vars"',
        "configs.lacking": "synapse-values.cfg",
      };
      for (const [text, cause] of Object.entries(slips)) {
        expect((await rejection(mediate(textOf(formula(text))))).message).to.contain(cause);
        await synapse.box.clear();
      }
    });

    it("keeps variables with a stored message", async () => {
      await mediate(
        '<variable name="shop" value="north"/><store messageStore="s"/>',
        '<messageStore name="s"/><messageProcessor name="p" class="a.SamplingProcessor" messageStore="s"><parameter name="sequence">later</parameter></messageProcessor>',
        `<sequence name="later"><log><message>For ${formula("vars.shop")}</message></log></sequence>`,
      );
      await send("{}");
      await until(() => synapse.box.logged().includes("For north"));
    });
  });

  it("runs a connector's operation as the bundle's template of that name, and else says so", async () => {
    const operation = `<crm.greet configKey="main"><name>{${formula("payload.who")}}</name></crm.greet><respond/>`;
    expect((await rejection(mediate(operation))).message).to.contain("Copy the connector's zip into deploy/");
    await mediate(
      operation,
      `<template name="crm.greet"><parameter name="name"/><sequence>${textOf("$func:configKey", "$func:name")}</sequence></template>`,
    );
    expect(await reply('{"who":"Ana"}')).to.equal("main|Ana");
  });
});
