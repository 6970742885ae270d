import { symlinkSync } from "node:fs";
import { expect } from "chai";
import { route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";
import { AS_TEXT, atRoot, ORDER, stylesheet, STYLESHEETS, value } from "../../../support/stylesheets.ts";

const text = (content, attributes, version) => stylesheet(AS_TEXT + atRoot(content), attributes, version);

describe("xslt:", () => {
  const flows = useFlows();

  async function through(sheet, options = "") {
    if (flows.exists("deploy/flow.xml")) await flows.box.undeploy("flow.xml");
    flows.write({ "xsl/main.xsl": sheet });
    return flows.through(to(`xslt:xsl/main.xsl${options}`));
  }
  const resultOf = async (sheet, body = ORDER) => (await (await through(sheet))(body)).body;

  it("runs a bundle's stylesheet with its imports, tables and parameters, and then the next revision's", async () => {
    const files = (greeting) => ({
      "META-INF/spring/routes.xml": routesXml(route("direct:in", to("xslt:classpath:xsl/main.xsl"))),
      "xsl/main.xsl": stylesheet(`<xsl:import href="../common/base.xsl"/><xsl:param name="who"/>
        ${atRoot(`<o to="{$who}"><xsl:call-template name="greet"/></o>`)}`),
      "common/base.xsl": stylesheet(`<xsl:template name="greet">${value("document('words.xml')")}</xsl:template>`),
      "common/words.xml": `<w>${greeting}</w>`,
    });
    for (const greeting of ["Hello", "Hallo"]) {
      await flows.box.deploy("orders", files(greeting));
      const { body } = await flows.box.request("direct:in", { body: ORDER, headers: { who: '<"Ada">' } });
      expect(body).to.equal(`<?xml version="1.0" encoding="UTF-8"?><o to="&lt;&quot;Ada&quot;&gt;">${greeting}</o>`);
    }
    const refusal = await rejection(flows.box.deploy("orders", { ...files(""), "common/base.xsl": "<oops" }));
    expect(refusal.at.file).to.equal("common/base.xsl");
    expect((await flows.box.request("direct:in", { body: ORDER })).body).to.contain("Hallo");
  });

  for (const [name, expected] of Object.entries({
    "priorities, modes and patterns": "first;line;first;many;10last;1deep;",
    sorting: "1leek2apple3pear1210",
    numbering: "a) I.001;b) II.002;c) III.003;3.A-i;7;1,234,567",
    "formatted numbers": "1,234.50|(1.234,50)|25.6%|007|NaN",
    "a table in the stylesheet": "Lauch",
    "an entity": "a\u00A0b",
  })) {
    it(`has ${name}`, async () => expect(await resultOf(STYLESHEETS[name])).to.equal(expected));
  }

  it("writes a long result as it writes a short one, with the prefixes of its ancestors", async () => {
    const numbers = Array.from({ length: 200 }, (_item, index) => index);
    const body = `<all>${numbers.map((number) => `<n>${number}</n>`).join("")}</all>`;
    const sheet = stylesheet(
      `<xsl:output omit-xml-declaration="yes" cdata-section-elements="c"/>${atRoot(
        `<o:out xmlns:o="urn:o"><in xmlns="urn:in" xmlns:a="urn:a" a:b="">&lt;<xsl:for-each select="all/n">
        <o:n a:b="{.}"/><c xmlns="">${value(".")}</c></xsl:for-each>&gt;</in></o:out>`,
      )}`,
    );
    const items = numbers.map((number) => `<o:n a:b="${number}"/><c xmlns=""><![CDATA[${number}]]></c>`).join("");
    expect(await resultOf(sheet, body)).to.equal(
      `<o:out xmlns:o="urn:o"><in xmlns="urn:in" xmlns:a="urn:a" a:b="">&lt;${items}&gt;</in></o:out>`,
    );
  });

  it("writes HTML by its own rules", async () => {
    const page = `<html><head><script>a &lt; b</script></head><p/><br/><a href="é?a&amp;b" title="&quot;">&lt;</a><input checked="checked"/></html>`;
    expect(await resultOf(stylesheet(atRoot(page)))).to.equal(
      '<html><head><meta http-equiv="Content-Type" content="text/html; charset=UTF-8"><script>a < b</script></head>' +
        '<p></p><br><a href="%C3%A9?a&amp;b" title="&quot;">&lt;</a><input checked></html>',
    );
  });

  it("gives bytes in the declared charset, or a document, and leaves the message's tree alone", async () => {
    const latin = stylesheet(
      `<xsl:output encoding="ISO-8859-1"/><xsl:strip-space elements="*"/>${atRoot("<o>é€</o>")}`,
    );
    const { body } = await (await through(latin, "?output=bytes"))(ORDER);
    expect(body.toString("latin1")).to.equal('<?xml version="1.0" encoding="ISO-8859-1"?><o>é&#8364;</o>');
    const send = await flows.through(
      `${to("xslt:xsl/main.xsl?output=DOM")}<setBody><xpath>string(/o)</xpath></setBody>`,
    );
    expect((await send(ORDER)).body).to.equal("é€");
  });

  it("sees an edit with contentCache=false, and lets a header choose a file but never hold one", async () => {
    const send = await through(text("one"), "?contentCache=false&allowTemplateFromHeader=true");
    flows.write({ "xsl/main.xsl": text("two"), "xsl/other.xsl": text("other"), "etc/private.xsl": text("private") });
    expect((await send(ORDER)).body).to.equal("two");
    expect((await send(ORDER, { CamelXsltResourceUri: "xsl/other.xsl" })).body).to.equal("other");
    for (const chosen of ["private.xsl", "xsl/../etc/private.xsl", `file:${flows.path("etc/private.xsl")}`])
      expect((await rejection(send(ORDER, { CamelXsltResourceUri: chosen }))).code).to.equal("FILE_NAME_REFUSED");
    expect((await rejection(send(ORDER, { CamelXsltStylesheet: text("mine") }))).message).to.contain(
      "never run as code",
    );
  });

  it("opens no file outside its own folder, and no address", async () => {
    flows.write({ "private/keys.xml": "<k>secret</k>", "xsl/open.xml": "<k>open</k>" });
    symlinkSync(flows.path("private/keys.xml"), flows.path("xsl/link.xml"));
    const send = await through(text(value("document(/href)")));
    expect((await send("<href>open.xml</href>")).body).to.equal("open");
    for (const href of [
      "../private/keys.xml",
      "%2e%2e/private/keys.xml",
      "link.xml",
      `file://${flows.path("private/keys.xml")}`,
      "classpath:private/keys.xml",
    ])
      expect((await rejection(send(`<href>${href}</href>`))).message, href).to.contain("no such file");
    expect((await rejection(send("<href>http://partner.invalid/a.xml</href>"))).message).to.contain("network");
    const refusal = await rejection(through(stylesheet('<xsl:include href="../private/keys.xml"/>')));
    expect(refusal.code).to.equal("XSLT_INVALID");
  });

  for (const [mistake, said, sheet] of [
    ["a slip in an element", 'Did you mean "value-of"', text('\n<xsl:valueof select="."/>')],
    ["a slip in an attribute", 'Did you mean "select"', text('\n<xsl:value-of selct="."/>')],
    ["an unknown variable", "no variable $total", text(`\n${value("$total")}`)],
    ["an unknown template", 'no template named "sum"', text('\n<xsl:call-template name="sum"/>')],
    ["an unknown key", 'no xsl:key named "by"', text(`\n${value("key('by', 1)")}`)],
    ["a wrong number pattern", "no pattern for format-number", text(`\n${value("format-number(1, '0#')")}`)],
    ["a call of Java", "calls no Java", text(`\n${value("j:new()")}`, 'xmlns:j="xalan://java.util.Date"')],
    ["an element of XSLT 2.0", "xslt-saxon:", text('\n<xsl:for-each-group select="a" group-by="b"/>', "", "2.0")],
    ["an attribute of XSLT 2.0", "xslt-saxon:", text('\n<xsl:value-of select="a" separator=","/>', "", "2.0")],
    ["XPath 2.0", "xslt-saxon:", text(`\n${value("if (a) then 1 else 2")}`, "", "2.0")],
  ]) {
    it(`refuses ${mistake} when it is deployed, with the line`, async () => {
      const { message, hint, at } = await rejection(through(sheet));
      expect(`${message} ${hint}`).to.contain(said);
      expect(at.file).to.match(/main\.xsl$/);
      expect(at.line).to.equal(2);
    });
  }

  it("lets pass what a test of the processor guards", async () => {
    const guarded = `<xsl:choose><xsl:when test="function-available('j:new')">${value("j:new()")}</xsl:when>
      <xsl:otherwise>plain</xsl:otherwise></xsl:choose><xsl:sequence><xsl:fallback>!</xsl:fallback></xsl:sequence>`;
    expect(await resultOf(text(guarded, 'xmlns:j="java:Date"'))).to.equal("plain!");
  });

  it("recurses 100,000 times, and ends a recursion that would not", async () => {
    const counting = (after) =>
      stylesheet(`${AS_TEXT}<xsl:template match="/" name="down"><xsl:param name="n" select="number(/n)"/>
        <xsl:if test="$n != 0">.<xsl:call-template name="down"><xsl:with-param name="n" select="$n - 1"/></xsl:call-template>${after}</xsl:if>
      </xsl:template>`);
    expect(await resultOf(counting(""), "<n>100000</n>")).to.have.length(100_000);
    expect((await rejection(resultOf(counting(""), "<n>-1</n>"))).message).to.contain("a million times");
    expect(await resultOf(counting("!"), "<n>1000</n>")).to.have.length(2000);
    expect((await rejection(resultOf(counting("!"), "<n>-1</n>"))).message).to.contain("nested too deep");
  });

  it("fails a message as a TransformerException, and does not drop an attribute that comes late", async () => {
    flows.write({ "xsl/late.xsl": stylesheet(atRoot('<o>text<xsl:attribute name="lost"/></o>')) });
    const send = await flows.through(`<doTry>${to("xslt:xsl/late.xsl")}<doCatch>
      <exception>javax.xml.transform.TransformerException</exception><setBody><simple>\${exception.message}</simple></setBody>
    </doCatch></doTry>`);
    expect((await send(ORDER)).body).to.contain('"lost" comes after content');
  });

  describe("as xslt-saxon:, without Saxon", () => {
    function throughSaxon(sheet) {
      flows.write({ "xsl/later.xsl": sheet });
      return flows.through(to("xslt-saxon:xsl/later.xsl"));
    }

    it("runs version 1.0, and for a later one says what to install", async () => {
      expect((await (await throughSaxon(text(value("/*/@id"))))(ORDER)).body).to.equal("17");
      await flows.box.undeploy("flow.xml");
      const { message, hint } = await rejection(throughSaxon(text(value("/*/@id"), "", "3.0")));
      expect(`${message} ${hint}`).to.contain("not open source").and.contain("features:install saxon-js-driver");
    });

    for (const select of [
      "doc(/href)",
      "fn:unparsed-text('../etc/serai.cfg')",
      "/href => doc()",
      "for-each(/href, doc#1)",
      "json-doc('http://partner.invalid/')",
      "collection()",
    ]) {
      it(`refuses ${select}`, async () => {
        expect((await rejection(throughSaxon(text(value(select), "", "3.0")))).code).to.equal("XSLT_INVALID");
      });
    }
  });
});
