// Stylesheets that between them use all of XSLT 1.0, and the order that they are run on.

export const stylesheet = (content, attributes = "", version = "1.0") =>
  `<xsl:stylesheet version="${version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" ${attributes}>${content}</xsl:stylesheet>`;
export const atRoot = (content) => `<xsl:template match="/">${content}</xsl:template>`;
export const value = (select) => `<xsl:value-of select="${select}"/>`;
export const AS_TEXT = '<xsl:output method="text"/>';

const values = (...selects) => stylesheet(AS_TEXT + atRoot(selects.map(value).join("|")));
const IDENTITY = `<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>`;

export const ORDER = `<order id="17" xmlns:c="urn:customers">
  <!-- taken by phone --><?route north?>
  <c:customer c:kind="new">Zoë &amp; Sons</c:customer>
  <line sku="pear" group="fruit" qty="2" price="1.5"/>
  <line sku="leek" group="vegetable" qty="10" price="0.25"/>
  <line sku="apple" group="fruit" qty="1" price="1234.5"><note>a <b>ripe</b> one</note></line>
</order>`;

export const STYLESHEETS = {
  "the identity": stylesheet(IDENTITY),
  "built-in rules": stylesheet(AS_TEXT),
  "a literal result element as the whole": `<out xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" n="{count(//line)}{{}}"/>`,
  "priorities, modes and patterns": stylesheet(`${AS_TEXT}
    ${atRoot('<xsl:apply-templates select="//line | //@qty | //comment()"/><xsl:apply-templates select="//b" mode="m"/>')}
    <xsl:template match="*">any;</xsl:template>
    <xsl:template match="line">line;</xsl:template>
    <xsl:template match="order/line[last()]">last;</xsl:template>
    <xsl:template match="line[@qty > 5]" priority="2">many;</xsl:template>
    <xsl:template match="line[1]/@qty | comment()">first;</xsl:template>
    <xsl:template match="/order//b" mode="m">deep;</xsl:template>`),
  "grouping by a key": stylesheet(`<xsl:key name="by" match="line" use="@group"/>
    ${atRoot(`<groups><xsl:for-each select="//line[generate-id() = generate-id(key('by', @group)[1])]">
      <g name="{@group}" qty="{sum(key('by', @group)/@qty)}" others="{count(//line[@group != current()/@group])}"/>
    </xsl:for-each></groups>`)}`),
  sorting: stylesheet(
    AS_TEXT +
      atRoot(`<xsl:for-each select="//line"><xsl:sort select="@group" order="descending"/><xsl:sort select="@sku"/>
        ${value("concat(position(), @sku)")}</xsl:for-each>
        <xsl:apply-templates select="//@qty"><xsl:sort data-type="number"/></xsl:apply-templates>`),
  ),
  "parameters and recursion": stylesheet(`${AS_TEXT}<xsl:param name="absent" select="'default'"/>
    <xsl:variable name="twice" select="$count * 2"/><xsl:variable name="count" select="count(//line)"/>
    ${atRoot(`${value("$absent")}<xsl:call-template name="down"><xsl:with-param name="n" select="$twice"/></xsl:call-template>
      <xsl:apply-templates select="order"><xsl:with-param name="mark">!</xsl:with-param></xsl:apply-templates>`)}
    <xsl:template match="b"><xsl:param name="mark" select="'?'"/>${value("$mark")}</xsl:template>
    <xsl:template match="text()"/>
    <xsl:template name="down"><xsl:param name="n"/><xsl:param name="step" select="2"/>
      <xsl:choose><xsl:when test="$n = 0">.</xsl:when><xsl:otherwise>${value("$n")}
        <xsl:call-template name="down"><xsl:with-param name="n" select="$n - $step"/></xsl:call-template>
      </xsl:otherwise></xsl:choose></xsl:template>`),
  "computed nodes":
    stylesheet(`<xsl:attribute-set name="base"><xsl:attribute name="v">1</xsl:attribute></xsl:attribute-set>
    <xsl:attribute-set name="more" use-attribute-sets="base"><xsl:attribute name="id">${value("*/@id")}</xsl:attribute></xsl:attribute-set>
    ${atRoot(`<xsl:element name="p:{name(*)}" namespace="urn:p" use-attribute-sets="more">
      <xsl:attribute name="q:a" namespace="urn:q">"&lt;&#10;</xsl:attribute><xsl:comment>note</xsl:comment>
      <xsl:processing-instruction name="go">now</xsl:processing-instruction><plain xsl:use-attribute-sets="base"/>
    </xsl:element>`)}`),
  namespaces: stylesheet(
    atRoot('<out><xsl:copy-of select="//k:customer"/><xsl:element name="in"/><bare xmlns=""/></out>'),
    'xmlns="urn:out" xmlns:k="urn:customers" xmlns:kept="urn:kept" exclude-result-prefixes="k"',
  ),
  "stripped space": stylesheet(`<xsl:strip-space elements="*"/><xsl:preserve-space elements="note"/>${IDENTITY}`),
  "CDATA and unescaped text": stylesheet(`<xsl:output cdata-section-elements="c" omit-xml-declaration="yes"/>
    ${atRoot('<o><c>a&lt;b]]&gt;c</c><xsl:text disable-output-escaping="yes">&lt;raw/&gt;</xsl:text></o>')}`),
  numbering: stylesheet(`${AS_TEXT}
    ${atRoot(`<xsl:for-each select="//line"><xsl:number format="a) "/><xsl:number format="I."/><xsl:number format="001;"/></xsl:for-each>
    <xsl:for-each select="//b"><xsl:number level="multiple" count="line|note|b" format="1.A-i"/>;<xsl:number level="any" count="*"/></xsl:for-each>
    <xsl:text>;</xsl:text><xsl:number value="1234567" grouping-separator="," grouping-size="3"/>`)}`),
  "formatted numbers":
    stylesheet(`${AS_TEXT}<xsl:decimal-format name="de" decimal-separator="," grouping-separator="."/>
    ${atRoot(
      [
        "format-number(1234.5, '#,##0.00')",
        "format-number(-1234.5, '#.##0,00;(#)', 'de')",
        "format-number(0.256, '0.#%')",
        "format-number(7, '000')",
        "format-number(0 div 0, '0')",
      ]
        .map(value)
        .join("|"),
    )}`),
  "numbers as text": values("sum(//@price)", "1 div 0", "-7 mod 2", "round(2.5)", "1000000 * 1000", "number('x')"),
  "a tree in a variable": stylesheet(
    atRoot(`<xsl:variable name="t"><i>1</i><i>2</i></xsl:variable>
      <o sum="{sum(e:node-set($t)/i)}" text="{$t}"><xsl:copy-of select="$t"/></o>`),
    'xmlns:e="http://exslt.org/common" exclude-result-prefixes="e"',
  ),
  "a table in the stylesheet": stylesheet(
    `${AS_TEXT}<t:names><t:n of="leek">Lauch</t:n></t:names>${atRoot(value("document('')//t:n[@of = current()//@sku]"))}`,
    'xmlns:t="urn:t"',
  ),
  "an entity": `<!DOCTYPE xsl:stylesheet [<!ENTITY nbsp "&#160;">]>${stylesheet(AS_TEXT + atRoot("a&nbsp;b"))}`,
};

/** Where libxslt and Java differ, and Java is followed. */
export const AS_IN_JAVA = {
  indentation: stylesheet(
    `<xsl:output indent="yes"/>${atRoot("<a><b><c>text</c><d/></b><xsl:comment>c</xsl:comment></a>")}`,
  ),
  standalone: stylesheet(`<xsl:output indent="yes" standalone="yes"/>${atRoot("<a><b/></a>")}`),
  "an indented copy": stylesheet(
    `<xsl:output indent="yes" omit-xml-declaration="yes"/><xsl:strip-space elements="*"/>${IDENTITY}<xsl:template match="note"/>`,
  ),
  "a document type": stylesheet(`<xsl:output doctype-system="o.dtd" doctype-public="-//O//EN"/>${atRoot("<o/>")}`),
  "another charset": stylesheet(`<xsl:output encoding="ISO-8859-1"/>${atRoot('<o a="€">é€</o>')}`),
  rounding: values(
    ...["0.125", "0.375", "2.675", "1.005", "-0.001", "0.5"].map((number) => `format-number(${number}, '#.00')`),
    ...["0.5", "1.5", "2.5", "0"].flatMap((number) => [
      `format-number(${number}, '#')`,
      `format-number(${number}, '#.#')`,
    ]),
    "format-number(0.5, '.0')",
    "format-number(5, &quot;'#'0 'kg'&quot;)",
    "0.1 + 0.2",
  ),
};
