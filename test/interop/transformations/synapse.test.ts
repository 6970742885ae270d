// The xslt mediator on SaxonJS and the xquery mediator on fontoxpath, which npm fetches.
import { expect } from "chai";
import { rejection, writeFiles } from "../../support/index.ts";
import { AS_TEXT, atRoot, stylesheet, value } from "../../support/stylesheets.ts";
import { textOf, useSynapse } from "../../support/synapse.ts";

const later = (content) => stylesheet(content, "", "2.0");

describe("Synapse's xslt mediator with XSLT 2.0", function () {
  this.timeout(180_000);
  const synapse = useSynapse();

  it("names what to install, and then runs a file with only the mediator's parameters", async () => {
    const group = `<xsl:param name="who"/><xsl:param name="secret"/>
      ${atRoot(`<o for="{upper-case($who)}{$secret}"><xsl:for-each-group select="//n" group-by=".">${value("count(current-group())")}</xsl:for-each-group></o>`)}`;
    writeFiles(synapse.box.container.home.base, {
      "registry/governance/my styles/größe+1.xsl": later(group),
      "registry/governance/text.xsl": later(AS_TEXT + atRoot(value("string-join(tokenize(//@for, 'D'), '-')"))),
    });
    const mediators = `<property name="secret" value="kept"/>
      <xslt key="gov:/my styles/größe+1.xsl"><property name="who" value="ada"/></xslt>
      <xslt key="gov:/text.xsl" target="joined"/>${textOf("//o", "//o/@for", "$ctx:joined/text()")}<respond/>`;
    const { message, hint } = await rejection(synapse.mediate(mediators));
    expect(`${message} ${hint}`).to.contain("features:install saxon-js-driver");
    await synapse.box.exec("features:install saxon-js-driver");
    await synapse.mediate(mediators);
    expect((await synapse.send("<a><n>x</n><n>y</n><n>x</n></a>")).text).to.equal("21|ADA|A-A");
  });

  it("refuses such a stylesheet inside a local entry, and says where to put it", async () => {
    const entry = `<localEntry key="inline">${later(atRoot(value("tokenize(., 1)")))}</localEntry>`;
    const { message, hint } = await rejection(synapse.mediate('<xslt key="inline"/>', entry));
    expect(`${message} ${hint}`).to.contain("tokenize").and.contain("must be a file");
  });
});

describe("Synapse's xquery mediator", function () {
  this.timeout(180_000);
  const synapse = useSynapse();
  const query = (key, text) => `<localEntry key="${key}"><![CDATA[${text}]]></localEntry>`;

  it("binds typed variables, and puts the first item in place of the payload or of the target's text", async () => {
    await synapse.mediate(
      `<xquery key="total">
        <variable name="order" type="ELEMENT"/><variable name="rates" type="DOCUMENT" key="rates"/>
        <variable name="count" type="INT" expression="//count"/><variable name="note" type="STRING" value="a&lt;b"/>
      </xquery>
      <xquery key="shout" target="//note"><variable name="text" type="STRING" expression="//note"/></xquery><respond/>`,
      '<localEntry key="rates"><rates xmlns=""><rate sku="x">3</rate></rates></localEntry>',
      query(
        "total",
        `declare variable $order as document-node() external; declare variable $rates external;
        declare variable $count as xs:integer external; declare variable $note external;
        (<total><sum>{$count * $rates//rate[@sku = $order/order/sku]}</sum><note>{$note}</note></total>, <second/>)`,
      ),
      query("shout", "declare variable $text external; upper-case($text)"),
    );
    const order = (count) => `<order><sku>x</sku><count>${count}</count></order>`;
    expect((await synapse.send(order(4))).text).to.equal("<total><sum>12</sum><note>A&lt;B</note></total>");
    expect((await synapse.send(order("four"))).text).to.contain('$count is of type INT, and "four" is not');
  });

  it("refuses a query with a mistake", async () => {
    const { message } = await rejection(synapse.mediate('<xquery key="bad"/>', query("bad", "for $a in")));
    expect(message).to.contain("XPST0003");
  });
});
