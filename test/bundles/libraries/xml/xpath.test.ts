import { expect } from "chai";
import fc from "fast-check";
import { XmlDocument } from "libxml2-wasm";
import { asString, compileXPath, parseDocument, XmlNode } from "../../../../bundles/libraries/xml/index.ts";

const SHOP = `<?pi one?><shop xmlns:p="urn:p" xml:lang="en-GB"><!--note--><a id="1" n="2.5">x<b id="2">3</b><a id="3"><b id="4">4</b>y</a></a>
  <p:b id="5" p:k="v"> two  words </p:b><div id="6">8</div><a id="7"><b id="8"/><b id="9">-1</b></a></shop>`;
const namespaces = { p: "urn:p" };
const evaluate = (text, xml = SHOP) => compileXPath(text, { namespaces }).evaluate(parseDocument(xml));

describe("XPath", () => {
  let reference;
  before(() => {
    reference = XmlDocument.fromString(SHOP);
  });
  after(() => reference.dispose());

  it("selects the nodes that libxml2 selects, in the same order", () => {
    const axes = [
      "child",
      "descendant",
      "descendant-or-self",
      "parent",
      "ancestor",
      "ancestor-or-self",
      "following",
      "preceding",
      "following-sibling",
      "preceding-sibling",
      "self",
    ];
    const predicate = fc.constantFrom(
      "",
      "",
      "[1]",
      "[2]",
      "[last()]",
      "[b]",
      "[@id > 3]",
      "[position() mod 2 = 1]",
      "[b = 4]",
      "[not(@n)][1]",
      "[count(*)]",
    );
    const step = fc
      .tuple(
        fc.constantFrom("/", "//"),
        fc.constantFrom(...axes),
        fc.constantFrom("*", "a", "b", "p:*", "node()", "text()"),
        predicate,
      )
      .map(([slash, axis, test, filter]) => `${slash}${axis}::${test}${filter}`);
    const path = fc.array(step, { minLength: 1, maxLength: 3 }).map((steps) => `/shop${steps.join("")}`);
    const expression = fc.oneof(
      path,
      fc.tuple(path, path).map((both) => both.join(" | ")),
      path.map((one) => `(${one})[2]`),
    );
    fc.assert(
      fc.property(expression, (text) => {
        expect(evaluate(`count(${text})`), text).to.equal(reference.eval(`count(${text})`, namespaces));
        expect(evaluate(`(${text})/@id`).map(String), text).to.deep.equal(
          reference.find(`(${text})/@id`, namespaces).map((node) => node.value),
        );
      }),
      { seed: 11, numRuns: 1500 },
    );
  });

  it("computes the values that libxml2 computes", () => {
    for (const text of [
      "/shop/div div 2",
      "/shop/div * /shop/a/@n",
      "7 mod -3",
      "- - 2",
      "1 < 2 < 3",
      "//b = //div",
      "//b != //b",
      "//b > 3",
      "3 >= //b",
      "//zz = false()",
      "'1.0' = 1",
      "'a' = true()",
      "number(' 12 ')",
      "number('0x10')",
      "sum(//b[. != ''])",
      "round(-2.5)",
      "floor(-0.5)",
      "string(1 div 0)",
      "substring('12345', 1.5, 2.6)",
      "substring('12345', 0, 3)",
      "substring('12345', -42, 1 div 0)",
      "substring('12345', 0 div 0, 3)",
      "substring-after('a/b/c', '/')",
      "substring-before('abc', 'z')",
      "translate('--aaa--', 'abc-', 'ABC')",
      "normalize-space(//p:b)",
      "string-length('a😀')",
      "name(//@p:k)",
      "namespace-uri(//p:b)",
      "local-name(/*)",
      "count(//b[lang('en')])",
      "string(//comment())",
      "string(/processing-instruction('pi'))",
      "count(/shop/namespace::*)",
      "string(/)",
      "count(//@*/..)",
      "concat(1, true(), 'x')",
      "count(//*[string-length() = 1])",
    ])
      expect(evaluate(text), text).to.deep.equal(reference.eval(text, namespaces));
  });

  it("writes numbers without an exponent", () => {
    expect([1e21, -1.5e-7, -0].map(asString)).to.deep.equal(["1000000000000000000000", "-0.00000015", "0"]);
  });

  it("takes variables and functions from its caller", () => {
    const xpath = compileXPath("twice(count(//b[@id > $ctx:least]))", {
      variable: ({ prefix, local }) => (prefix === "ctx" ? (context) => context[local] : undefined),
      function: ({ local }) => (local === "twice" ? (_context, [value]) => value * 2 : undefined),
    });
    expect(xpath.evaluate(parseDocument(SHOP), { least: 3 })).to.equal(6);
  });

  it("says what is wrong with an expression", () => {
    expect(() => compileXPath("/a[1")).to.throw('ends where "]" is expected');
    expect(() => compileXPath("/q:a")).to.throw('prefix "q" is not declared');
    expect(() => compileXPath("cont(a)"))
      .to.throw("no function cont()")
      .with.property("hint", 'Did you mean "count"?');
    expect(() => evaluate("count('a')")).to.throw("a string stands where nodes are needed");
  });
});

describe("XML documents", () => {
  it("refuses malformed XML with its place, and parses the next body", () => {
    expect(() => parseDocument("\n<a>\n<b></a>", "in.xml"))
      .to.throw("not well-formed")
      .with.deep.property("at", { file: "in.xml", line: 3, column: 7 });
    for (const text of ["", "<a>", "<a/><b/>", "<a>&nbsp;</a>", "<q:a/>", "plain"])
      expect(() => parseDocument(text), text).to.throw("not well-formed");
    expect(parseDocument("\uFEFF\n<?xml version='1.0'?><a>1<![CDATA[<2]]></a>").text).to.equal("1<2");
  });

  it("reads no entity and bounds nesting and size", () => {
    expect(() => parseDocument('<!DOCTYPE a [<!ENTITY e SYSTEM "beside.txt">]><a>&e;</a>')).to.throw("never read");
    expect(() => parseDocument("<a>".repeat(2000))).to.throw("nested more than 1000");
    expect(() => parseDocument(`<r>${"<a/>".repeat(2_000_000)}</r>`)).to.throw("more than 2000000 elements");
  });

  it("can be changed and queried again, and stays well-formed", () => {
    const document = parseDocument('<r xmlns="urn:d" xmlns:p="urn:p"><p:x t="p:y"/><z/></r>');
    const [x, z] = document.elements[0].elements;
    expect(String(x)).to.equal('<p:x xmlns="urn:d" xmlns:p="urn:p" t="p:y"/>');
    expect(compileXPath("name(/*/*[1]/following-sibling::*)").evaluate(document)).to.equal("z");
    x.after(XmlNode.element("plain", "", "a < b").setAttribute("q:k", '"\n', "urn:q"));
    z.replaceWith(x.clone());
    x.remove();
    expect(String(document)).to.equal(
      '<r xmlns="urn:d" xmlns:p="urn:p"><plain xmlns="" xmlns:q="urn:q" q:k="&quot;&#10;">a &lt; b</plain><p:x t="p:y"/></r>',
    );
    expect(compileXPath("name(/*/*[1]/following-sibling::*)").evaluate(document)).to.equal("p:x");
  });
});
