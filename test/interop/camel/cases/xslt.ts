// xslt:, whose results must be Camel's to the byte.
import { AS_IN_JAVA, AS_TEXT, atRoot, ORDER, stylesheet, STYLESHEETS, value } from "../../../support/stylesheets.ts";
import { flow, setProperty, to } from "./writing.ts";

/** A case's files get its prefix, and so does what follows `file:in`. */
function transforming(id, sheet, messages = [ORDER], { options = "", before = "", files, ...more } = {}) {
  const steps = before + to(`xslt:file:in/main.xsl${options}`);
  return flow(`xslt: ${id}`, steps, messages, { files: { "in/main.xsl": sheet, ...files }, ...more });
}

const parameters = (...names) =>
  stylesheet(
    AS_TEXT +
      names.map((name) => `<xsl:param name="${name}" select="'none'"/>`).join("") +
      atRoot(names.map((name) => value(`$${name}`)).join("|")),
  );

// Camel lets a stylesheet open no file by document(), not even itself.
const { "a table in the stylesheet": _table, ...SHARED } = STYLESHEETS;

export const XSLT_CASES = [
  ...Object.entries({ ...SHARED, ...AS_IN_JAVA }).map(([id, sheet]) => transforming(id, sheet)),
  transforming(
    "headers and properties as parameters",
    parameters("a", "b", "c", "d"),
    [{ body: "<x/>", headers: { a: "text", b: 7 } }],
    {
      before: setProperty("b", "hidden") + setProperty("c", "property"),
    },
  ),
  transforming(
    "a header as the source",
    STYLESHEETS["built-in rules"],
    [{ body: "<no/>", headers: { xml: "<a>b</a>" } }],
    {
      options: "?source=header:xml",
    },
  ),
  transforming(
    "the order of letters",
    stylesheet(AS_TEXT + atRoot(`<xsl:for-each select="//w"><xsl:sort/>${value(".")};</xsl:for-each>`)),
    [`<l>${"b|New York|Émile|a|Newark|B|Zoe|A|eve|10|9|a-c|ab".replaceAll(/([^|]+)\|?/g, "<w>$1</w>")}</l>`],
  ),
  transforming("bytes", STYLESHEETS["the identity"], [ORDER], { options: "?output=bytes" }),
  transforming(
    "imports",
    stylesheet(`<xsl:import href="base.xsl"/><xsl:template match="line">[<xsl:apply-imports/>]</xsl:template>`),
    [ORDER],
    {
      files: {
        "in/base.xsl": stylesheet(`${AS_TEXT}<xsl:template match="line" priority="9">${value("@sku")}</xsl:template>`),
      },
    },
  ),
  transforming("a malformed body and none", STYLESHEETS["the identity"], ["<a>", { body: null }, "<a/>"]),
  transforming(
    "a message that terminates",
    stylesheet(atRoot('<xsl:if test="no"><xsl:message terminate="yes">no</xsl:message></xsl:if><ok/>')),
    ["<no/>", "<yes/>"],
  ),
  transforming("a mistake", stylesheet(atRoot(value("$absent"))), [ORDER], { fails: true }),
];
