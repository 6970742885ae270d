// The xmljson data format, judged by Camel 2's own, on json-lib.
import { expect } from "chai";
import { useFlows } from "../../support/flows.ts";
import { judge } from "./judge.ts";

const CAMEL_2 = ["org.apache.camel:camel-xmljson:2.17.0", "xom:xom:1.3.9"];

const DOCUMENTS = [
  "<r/>",
  "<r>text</r>",
  "<r><a>1</a></r>",
  "<r>\n<a>1</a>\n</r>",
  "<r>\n  <a>1</a>\n</r>",
  "<r><a>1</a><a>2</a></r>",
  "<r><a>1</a><b> 2 </b><a>3</a><c/><d> </d></r>",
  '<r id="7"><a x=" 1 ">t</a><b y="2"/></r>',
  "<r><a/><a>1</a><b>2</b></r>",
  "<r><l><i>1</i><i>2</i></l><l><i>3</i><i>4</i></l><z>é😀</z></r>",
  "<r>before<a>1</a>between<a>2</a> after </r>",
  "<r><a>x<!-- note -->y</a><b><![CDATA[<b>&]]></b><c>a<![CDATA[b]]>c</c></r>",
  '<r><a>null</a><b>true</b><c>007</c><d>[1,2]</d><e>{"k":"v"}</e><f>"q"</f><g>a\\b\tc</g><h>[a</h></r>',
  '<r xmlns="urn:d"><a>1</a><a>2</a><b><c>3</c></b><e/></r>',
  '<s:Envelope xmlns:s="urn:s" xmlns:x="urn:x"><s:Body><n:get xmlns:n="urn:n" x:t="1"><id x:t="s">4</id><n:e/></n:get></s:Body></s:Envelope>',
  '<r><a xml:lang="en">1</a><p:b xmlns:p="urn:p">2</p:b><p:b xmlns:p="urn:p"><c>1</c><c>2</c></p:b></r>',
  '<r><n type="number">12</n><f type="number">1.5</f><b type="boolean">TRUE</b><s type="string">1</s><t type="home">x</t></r>',
  '<r><n json_type="number">12</n><l json_class="array"><e json_type="number">1</e></l><o json_class="object" json_null="true"/></r>',
  '<r><l class="array"><e>1</e></l><o class="object"><e>1</e><e>2</e></o><z class="object" null="true"/><y type="string"/></r>',
  "<r><__proto__>1</__proto__><constructor>2</constructor></r>",
];

/** Small documents of every shape, from a fixed seed. */
function generated(count) {
  let seed = 19;
  function pick(choices) {
    seed = (seed * 48_271) % 2_147_483_647;
    return choices[seed % choices.length];
  }
  function element(depth) {
    const name = pick(["a", "a", "a", "b", "c", "p:d"]);
    const declared = name.includes(":") ? ' xmlns:p="urn:p"' : "";
    const attribute = pick(["", "", "", "", "", ' id="1"', ' xmlns="urn:d"', ' class="array"', ' type="string"']);
    const gap = pick(["", "", "", " ", "\n"]);
    const children = Array.from({ length: depth === 0 ? 0 : pick([0, 1, 1, 2, 3]) }, () => element(depth - 1));
    const content = children.length > 0 ? gap + children.join(pick([gap, gap, "t"])) + gap : pick(["", "v", " v "]);
    return `<${name}${declared}${attribute}>${content}</${name}>`;
  }
  return Array.from({ length: count }, () => element(3));
}

const JSON_TEXTS = [
  "{}",
  "[]",
  "null",
  '{"b":1,"a":"x","B":true,"n":null,"e":"","o":{},"l":[]}',
  '[1,"two",[3,4],{"k":false},null]',
  '{"d":[1,2],"e":[{"x":1},{"x":[2,3]}],"f":[[1],[2]]}',
  '{"@id":7,"#text":"t","c":{"@a":"<\\"&>","#text":["x","y"]}}',
  '{"p":12.50,"q":3.0,"r":-0.25,"s":12345678901234567890,"t":"a<b&c>d\\"é😀"}',
  '{"@xmlns":"urn:d","@xmlns:p":"urn:p","@id":"1","p:a":{"@xmlns:p":"urn:p","b":"1"},"c":{"@xmlns":"urn:e","d":1}}',
  '{"c":"<![CDATA[<raw>]]>"}',
  '{"o":{"@class":"mine","@id":"1"}}',
  '{"two words":1}',
  '{"1st":1}',
  "5",
  '{"a":',
];

const TO_JSON = [
  {},
  { forceTopLevelObject: true },
  { trimSpaces: true },
  { skipWhitespace: true },
  { skipNamespaces: true },
  { removeNamespacePrefixes: true },
  { typeHints: "YES" },
  { typeHints: "WITH_PREFIX" },
  { forceTopLevelObject: true, trimSpaces: true, skipNamespaces: true, removeNamespacePrefixes: true },
];
const TO_XML = [
  {},
  { rootName: "root", elementName: "item" },
  { arrayName: "list", expandableProperties: "d e f x" },
  { typeHints: "YES" },
  { typeHints: "WITH_PREFIX", expandableProperties: "e" },
  { encoding: "UTF-16" },
];
const XML_TEXTS = [...DOCUMENTS, ...generated(150)];
const GROUPS = [
  ...TO_JSON.map((options) => ({ step: "marshal", options, bodies: XML_TEXTS, asBytes: false })),
  { step: "marshal", options: {}, bodies: XML_TEXTS, asBytes: true },
  ...TO_XML.map((options) => ({ step: "unmarshal", options, bodies: JSON_TEXTS, asBytes: false })),
];
const CASES = GROUPS.flatMap(({ bodies, ...group }) => bodies.map((body) => ({ ...group, body })));

describe("xmljson, with Camel 2 and json-lib as the judge", function () {
  this.timeout(180_000);
  const flows = useFlows();
  let judged;

  before(async () => {
    judged = await judge("XmlJson.java", CAMEL_2, CASES);
  });

  for (const { step, options, bodies, asBytes } of GROUPS) {
    const attributes = Object.entries(options).map(([name, value]) => ` ${name}="${value}"`);
    it(`${step}s ${bodies.length} ${asBytes ? "streams" : "texts"}${attributes.join("")}`, async () => {
      const send = await flows.through(`<${step}><xmljson${attributes.join("")}/></${step}>`);
      const theirs = judged.filter((_result, at) => CASES[at].options === options);
      const differences = [];
      for (const [at, body] of bodies.entries()) {
        const ours = await send(asBytes ? Buffer.from(body) : body).then(
          (reply) => reply.body,
          () => "failed",
        );
        // json-lib writes "</" in JSON as "<\/", and a space where it leaves out a namespace.
        const { failed, text } = theirs[at];
        const expected = failed ? "failed" : text.replaceAll("<\\/", "</").replaceAll(/(?<=<[^<>]+) >/g, ">");
        // With skipWhitespace, it trips over a comment within a text.
        if (ours !== expected && !failed?.includes("IndexOutOfBounds"))
          differences.push({ body, ours, expected, failed });
      }
      expect(differences, JSON.stringify(differences.slice(0, 3), null, 1)).to.have.length(0);
    });
  }
});
