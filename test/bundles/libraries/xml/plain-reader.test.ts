import { expect } from "chai";
import fc from "fast-check";
import { asNumber, TreeBuilder } from "../../../../bundles/libraries/xml/index.ts";
import { readPlainDocument } from "../../../../bundles/libraries/xml/plain-reader.ts";

const LIMITS = { depth: 1000, elements: 1000 };
const RUNS = { seed: 19, numRuns: Number(process.env.XML_RUNS ?? 3000) };

const joined = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 3 }).map((chosen) => chosen.join(""));
const text = joined(
  "a",
  "é",
  " ",
  "\t",
  "\n",
  "\r\n",
  "\r",
  "&amp;",
  "&lt;",
  "&#10;",
  "&#xE9;",
  "&#13;",
  ">",
  "/",
  "=",
  "]",
);
const name = fc.constantFrom("a", "b", "p:a", "q:a", "a-b.c");
const attributes = fc
  .uniqueArray(fc.constantFrom("a", "b", "p:a", "q:a", "xml:lang", "xmlns", "xmlns:p", "xmlns:q"), { maxLength: 3 })
  .chain((names) =>
    fc.tuple(
      ...names.map((one) =>
        (one.startsWith("xmlns") ? fc.constantFrom("u", "v", "") : text).map((value) => ` ${one}="${value}"`),
      ),
    ),
  );
const { element } = fc.letrec((tie) => ({
  element: fc
    .tuple(name, attributes, fc.array(fc.oneof({ maxDepth: 3 }, text, tie("element")), { maxLength: 3 }))
    .map(([tag, given, content]) =>
      content.length === 0 ? `<${tag}${given.join("")}/>` : `<${tag}${given.join("")}>${content.join("")}</${tag} >`,
    ),
}));
const document = fc
  .tuple(fc.constantFrom("", "\n", '<?xml version="1.0" encoding="UTF-8"?>\n'), element)
  .map(([start, inner]) => `${start}<r xmlns:p='p' xmlns:q = "q">${inner}</r>\n`);
const slip = fc.constantFrom(
  "",
  "<",
  ">",
  "/",
  "&",
  '"',
  "'",
  "=",
  " ",
  ":",
  "\0",
  "\uD800",
  "]]>",
  "&#0;",
  "&x;",
  "1",
  "<r/>",
  "\u00A0",
);
const damaged = fc
  .tuple(document, fc.nat(), fc.nat(2), slip)
  .map(
    ([whole, place, cut, added]) =>
      whole.slice(0, place % whole.length) + added + whole.slice((place % whole.length) + cut),
  );

function shape(node) {
  const { kind, name: local, prefix, namespace, value, declarations } = node;
  const inner = [...node.attributes, ...node.children].map((one) => [one.parent === node, shape(one)]);
  return { kind, local, prefix, namespace, value, declarations: declarations && { ...declarations }, inner };
}

describe("the reader of plain XML", () => {
  for (const [kind, texts, leastShare] of [
    ["documents", document, 0.5],
    ["damaged documents", damaged, 0.02],
  ]) {
    it(`gives saxes's tree or none for ${kind}`, () => {
      let read = 0;
      const agrees = fc.property(texts, (xml) => {
        const plain = readPlainDocument(xml, LIMITS);
        if (!plain) return;
        read++;
        expect(JSON.stringify(shape(plain))).to.equal(JSON.stringify(shape(new TreeBuilder().write(xml).end())));
      });
      fc.assert(agrees, RUNS);
      expect(read / RUNS.numRuns).to.be.above(leastShare);
    });
  }

  it("leaves a document past the limits to saxes", () => {
    expect(readPlainDocument("<a><b/></a>", { depth: 1, elements: 9 })).to.equal(undefined);
    expect(readPlainDocument("<a><b/><b/></a>", { depth: 9, elements: 2 })).to.equal(undefined);
  });
});

describe("a number in XPath", () => {
  it("is the double that is nearest to its digits", () => {
    const decimal = fc.stringMatching(/^\d{1,9}(\.\d{0,9})?$/);
    fc.assert(
      fc.property(decimal, (digits) => asNumber(digits) === Number(digits)),
      RUNS,
    );
  });
});
