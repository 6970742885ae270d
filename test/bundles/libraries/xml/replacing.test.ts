import { expect } from "chai";
import {
  compileXPath,
  parseDocument,
  removeAll,
  replaceEach,
  XmlNode,
} from "../../../../bundles/libraries/xml/index.ts";

describe("changing many nodes at once", () => {
  const SOURCE = '<r xmlns:p="urn:p"><a k="1"><a>p:x</a></a>text<b k="2"/><a/></r>';
  const select = (path, document) => compileXPath(path).evaluate(document);

  it("removes elements, texts and attributes as removing each would", () => {
    const [atOnce, inTurn] = [SOURCE, SOURCE].map((text) => parseDocument(text));
    const [gone, alsoGone] = [atOnce, inTurn].map((document) => select("//a | /r/text() | //b/@k", document));
    removeAll(gone);
    for (const node of alsoGone) node.remove();
    expect(String(atOnce.elements[0])).to.equal('<r xmlns:p="urn:p"><b/></r>');
    expect(gone.map(String)).to.deep.equal(alsoGone.map(String));
  });

  it("puts none, one or several in each place, in the document's order", () => {
    const document = parseDocument(SOURCE);
    const [first, second, third] = document.elements[0].elements;
    const made = (...names) => names.map((name) => XmlNode.element(name));
    expect(third.index).to.equal(3);
    replaceEach(new Map().set(first, made("x", "y")).set(second, []).set(third, made("z")));
    const found = select("//z | //y | //x", document);
    expect(found.map(({ name, index, parent }) => `${parent.name}/${name} ${index}`)).to.deep.equal([
      "r/x 0",
      "r/y 1",
      "r/z 3",
    ]);
  });
});
