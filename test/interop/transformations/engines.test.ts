// Templates, XSLT 3.0, XQuery and XPath 3.1, judged by the Java engines that Camel's components call. npm fetches the drivers.
import { expect } from "chai";
import { escapeXml, to, useFlows } from "../../support/flows.ts";
import { rejection } from "../../support/index.ts";
import { AS_TEXT, atRoot, ORDER, stylesheet, value } from "../../support/stylesheets.ts";
import { judge } from "./judge.ts";
import { FILES, MESSAGE, MUSTACHE, VELOCITY } from "./template-cases.ts";

const ENGINES = [
  "org.apache.velocity:velocity-engine-core:2.4.1",
  "com.github.spullara.mustache.java:compiler:0.9.14",
  "net.sf.saxon:Saxon-HE:12.10",
];
const XML = { body: ORDER, headers: { who: "Ada" } };
const later = (content) => stylesheet(content, 'xmlns:f="urn:f" exclude-result-prefixes="#all"', "3.0");

const XSLT_3 = [
  later(`<xsl:import href="shared.xsl"/><xsl:param name="who"/>
    ${atRoot(`<o for="{upper-case($who)}" unit="{doc('units.xml')/unit}"><xsl:for-each-group select="//line" group-by="@group">
      <g n="{f:twice(count(current-group()))}"><xsl:value-of select="current-group()/@sku" separator="+"/></g>
    </xsl:for-each-group>${value("0.1 + 0.2")}</o>`)}`),
  later(AS_TEXT + atRoot(value("nothing()"))),
];
const XQUERY = [
  `declare variable $who external;
   <o for="{$who}">{for $l in //line where $l/@qty < 5 order by $l/@sku return <i>{data($l/@sku)}</i>}</o>`,
  "declare function local:twice($n) { $n * 2 }; (local:twice(count(//line)), 'and', <a/>, <b/>)",
  "for $l in",
];
const XPATH_3 = [
  "string-join(//line/@sku, ',')",
  "if (every $l in //line satisfies $l/@qty > 0) then 'all' else 'not all'",
  "max(//line/@qty)",
  "//line[@sku > 'm']/@sku",
  "replace(//*:customer, '\\s+', '_') || '!'",
  "count(distinct-values(//@group))",
  "xs:date('2026-01-31') lt xs:date('2026-02-01')",
  "nothing(1)",
];
const SHARED = {
  ...FILES,
  "shared.xsl": later(
    '<xsl:function name="f:twice"><xsl:param name="n"/><xsl:sequence select="2 * $n"/></xsl:function>',
  ),
  "units.xml": "<unit>kg</unit>",
};
const casesOf = (engine, templates, message) => templates.map((template) => ({ engine, template, ...message }));
const CASES = [
  ...casesOf("velocity", VELOCITY, MESSAGE),
  ...casesOf("mustache", MUSTACHE, MESSAGE),
  ...casesOf("xslt-saxon", XSLT_3, XML),
  ...casesOf("xquery", XQUERY, XML),
  ...casesOf("xpath", XPATH_3, XML),
];

describe("transformations, with Java's engines as judges", function () {
  this.timeout(180_000);
  const flows = useFlows();
  let judged;

  before(async () => {
    flows.write(SHARED);
    [judged] = await Promise.all([
      judge("Engines.java", ENGINES, CASES, SHARED),
      flows.box.exec("features:install saxon-js-driver"),
    ]);
  });

  async function runHere({ engine, template, body, headers }) {
    flows.write({ [`case.${engine}`]: template });
    const xpath = `<setBody><xpath saxon="true" resultType="String">${escapeXml(template)}</xpath></setBody>`;
    const send = await flows.through(engine === "xpath" ? xpath : to(`${engine}:case.${engine}`));
    return (await send(structuredClone(body), headers)).body;
  }

  for (const [index, one] of CASES.entries()) {
    it(`${one.engine}: ${JSON.stringify(one.template).slice(0, 90)}`, async () => {
      const { text, failed } = judged[index];
      if (failed) expect((await rejection(runHere(one))).code).to.match(/^(TEMPLATE|XSLT|XPATH)_/);
      else expect(await runHere(one)).to.equal(text);
    });
  }

  it("gives Saxon a JSON body, and says why a stylesheet stops", async () => {
    const stop = `\n<xsl:if test="//*:number = 0">\n<xsl:message terminate="yes">no zero</xsl:message></xsl:if>`;
    flows.write({ "json.xsl": later(AS_TEXT + atRoot(value("//*:number + 1") + stop)) });
    const send = await flows.through(to("xslt-saxon:json.xsl?useJsonBody=true"));
    expect((await send('{"a":41}')).body).to.equal("42");
    const { code, message, at } = await rejection(send('{"a":0}'));
    expect({ code, file: at.file }).to.eql({ code: "XSLT_FAILED", file: flows.path("json.xsl") });
    expect(message).to.contain("no zero");
  });

  it("splits, filters and reads headers by XPath 3.1 and XQuery", async () => {
    const send = await flows.through(`<split><xpath saxon="true">reverse(//line[@group = in:header('group')])</xpath>
      <filter><xquery>/line/@qty = (1 to $in.headers.most)</xquery>
        <setBody><xquery resultType="String">concat(/line/@sku, '!')</xquery></setBody>${to("mock:lines")}</filter></split>`);
    await send(ORDER, { group: "fruit", most: 2 });
    expect(flows.bodies("lines")).to.eql(["apple!", "pear!"]);
  });

  it("takes a function in the namespace of XPath's later versions without being told", async () => {
    const send = await flows.through(
      `<setBody><xpath xmlns:fn="http://www.w3.org/2005/xpath-functions" resultType="String">fn:replace(/a, '^0+', '')</xpath></setBody>`,
    );
    expect((await send("<a>007</a>")).body).to.equal("7");
  });

  it("runs jq with Camel's functions, in Simple too, and keeps long numbers", async () => {
    const send = await flows.through(`<split><jq>.lines</jq><filter><jq>.n > 1</jq>
      <setHeader name="id"><simple>\${jq(.id)}</simple></setHeader>
      <setBody><jq>{id, by: header("who"), at: property("absent"; "home")}</jq></setBody>${to("mock:jq")}</filter></split>`);
    await send('{"lines":[{"n":1},{"n":2,"id":12345678901234567890}]}', { who: '") | env #' });
    expect(flows.bodies("jq")).to.eql(['{"id":12345678901234567890,"by":"\\") | env #","at":"home"}']);
    expect(flows.box.mock("jq").received[0].headers.id).to.equal(12345678901234567890n);
    expect((await rejection(send("[1]"))).message).to.contain("Cannot index array");
    expect((await rejection(flows.through("<setBody><jq>.a |</jq></setBody>"))).message).to.contain("syntax error");
  });
});
