import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import fc from "fast-check";
import { canonical, cxfBundle, envelope, ORDER, SHOP, SHOP_CLASSES, SOAP12 } from "../../support/cxf.ts";
import { bodyXml, routeXml, startBackEnd, toXml } from "../../support/http.ts";
import { rejection } from "../../support/index.ts";

const XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';
const PAGE_XSD = `<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:p="urn:page" targetNamespace="urn:page">
  <include schemaLocation="common.xsd"/>
  <element name="page"><complexType>
    <sequence>
      <element name="title" type="p:Text"/>
      <choice maxOccurs="unbounded"><element name="heading" type="string"/><element name="shape" type="p:Shape"/></choice>
      <element ref="p:link" minOccurs="0" maxOccurs="unbounded"/>
      <element name="remark" minOccurs="0"><complexType mixed="true"><sequence><element name="b" type="string" minOccurs="0"/></sequence></complexType></element>
      <any namespace="##other" processContents="lax" minOccurs="0"/>
    </sequence>
    <attributeGroup ref="p:Sizes"/>
  </complexType></element>
  <element name="link" type="anyURI"/><element name="mail" type="anyURI" substitutionGroup="p:link"/>
  <complexType name="Circle"><complexContent><extension base="p:Shape"><sequence><element name="radius" type="double"/></sequence></extension></complexContent></complexType>
  <complexType name="Shape"><sequence><element name="inner" type="p:Shape" minOccurs="0"/></sequence></complexType>
</schema>`;
const COMMON_XSD = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:complexType name="Text"><xs:simpleContent><xs:extension base="xs:string"><xs:attribute name="lang" default="en"/></xs:extension></xs:simpleContent></xs:complexType>
  <xs:attributeGroup name="Sizes"><xs:attribute name="sizes" type="Numbers"/></xs:attributeGroup>
  <xs:simpleType name="Numbers"><xs:list itemType="xs:int"/></xs:simpleType>
</xs:schema>`;

describe("jaxb and soap", () => {
  let box;
  const deploy = (format, files = {}, beans = "") =>
    box.deploy(
      "shop",
      cxfBundle(
        beans,
        routeXml("direct:read", `<unmarshal>${format}</unmarshal>`) +
          routeXml("direct:write", `<marshal>${format}</marshal>`) +
          routeXml(
            "direct:is",
            `<unmarshal>${format}</unmarshal>${bodyXml("no")}`.replace(
              "<setBody>",
              "<filter><simple>${body} !is 'com.acme.shop.Order'</simple>$&",
            ) + "</filter>",
          ),
        { ...SHOP_CLASSES, ...files },
      ),
    );
  const read = async (body) => (await box.request("direct:read", { body })).body;
  const write = async (body, properties) => (await box.request("direct:write", { body, properties })).body;
  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
  });
  afterEach(() => box.undeploy("shop"));
  after(() => box.stop());

  it("binds by the schema whose namespace is the package, under JAXB's names and with every digit", async () => {
    await deploy('<jaxb contextPath="com.acme.shop"/>');
    const order = await read(ORDER);
    expect(Object.keys(order)).to.eql(["customerName", "line", "due", "id"]);
    expect([order.id, String(order.line[0].price)]).to.eql([9007199254740993n, "12.50"]);
    expect(await write(order)).to.equal(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<order xmlns="${SHOP}" ID="9007199254740993">
    <customer-name>Zoë &amp; Co</customer-name>
    <line sku="tea">
        <count>2</count>
        <price>12.50</price>
    </line>
    <due>2026-03-04+02:00</due>
</order>
`);
    expect((await box.request("direct:is", { body: ORDER })).body).not.to.equal("no");
  });

  it("finds a plain object's element by its keys, and does not guess", async () => {
    await deploy('<jaxb contextPath="com.acme.shop" fragment="true" prettyPrint="false"/>');
    expect(await write({ receipt: "r" })).to.equal(
      `<placeResponse xmlns="${SHOP}"><receipt>r</receipt></placeResponse>`,
    );
    expect((await rejection(write({ id: 1 }))).message).to.contain("fits several");
    expect((await rejection(write({ colour: 1 }))).message).to.contain("fits none");
  });

  it("keeps the order of choices, substitutes and mixed text, derived types, and foreign elements", async () => {
    await deploy('<jaxb schema="page.xsd"/>', { "page.xsd": PAGE_XSD, "common.xsd": COMMON_XSD });
    const page = `<p:page xmlns:p="urn:page" ${XSI} sizes="1 2"><title lang="en">T</title><heading>a</heading>
      <shape xsi:type="p:Circle"><inner/><radius>2.0</radius></shape><heading>b</heading><p:mail>m</p:mail><p:link>l</p:link>
      <remark>one <b>two</b> three</remark><x:more xmlns:x="urn:x"><deep/></x:more></p:page>`;
    const { any, ...value } = await read(page.replace(' lang="en"', ""));
    expect(value).to.eql({
      title: { value: "T", lang: "en" },
      headingOrShape: [{ heading: "a" }, { shape: { "@type": "Circle", inner: {}, radius: 2 } }, { heading: "b" }],
      link: [{ mail: "m" }, { link: "l" }],
      remark: { content: ["one ", { b: "two" }, " three"] },
      sizes: [1, 2],
    });
    expect(canonical(await write({ ...value, any })).replace(/ns\d:/, "p:")).to.equal(canonical(page));
  });

  it("validates both ways by schema, and names what a type cannot hold without one", async () => {
    await deploy('<jaxb schema="wsdl/types/order.xsd"/>');
    expect((await rejection(read(ORDER.replace("<count>2", "<count>0")))).message).to.contain("minInclusive");
    expect((await rejection(write({ line: [] }))).message).to.contain("customer-name");
    await deploy('<jaxb contextPath="shop"/>');
    expect((await rejection(read("<item><part/><part><price>1,5</price></part></item>"))).message).to.equal(
      '/item/part[2]/price holds "1,5", which is no decimal.',
    );
    expect((await rejection(read('<item><name xmlns="urn:x">a</name></item>'))).message).to.contain(
      "unexpected element {urn:x}name",
    );
    expect(await read("<item><colour>red</colour><weight/></item>")).to.eql({ weight: null, parts: [] });
  });

  it("drops no item and no digit of what does not fit", async () => {
    const Part = `export class Part { static xml = { root: "part", fields: {
      id: "long", code: "hexBinary", photo: "base64Binary", tags: { type: ["string"], name: "tag", wrapper: "tags" } } }; }`;
    await deploy('<jaxb contextPath="parts"/>', { "parts/Part.ts": Part });
    const causes = {
      "<tags><tag>a</tag></tags><tags><tag>b</tag></tags>": "is repeated",
      "<code>ABC</code>": "no hexBinary",
      "<id>9223372036854775808</id>": "no long",
      [`<photo>A${" ".repeat(300_000)}?</photo>`]: "no base64Binary",
    };
    for (const [content, cause] of Object.entries(causes))
      expect((await rejection(read(`<part>${content}</part>`))).message).to.contain(cause);
    expect((await read("<part><id>9223372036854775807</id></part>")).id).to.equal(2n ** 63n - 1n);
  });

  it("reads back whatever it writes by a layout", async () => {
    await deploy('<jaxb contextPath="shop"/>');
    const text = fc.string({ unit: fc.constantFrom("😀", ..."a <>&\"'\n\r\t]é".split("")) });
    const item = fc.record(
      {
        name: text,
        weight: fc.double().filter((value) => !Object.is(value, -0)),
        tags: fc.array(text),
        parts: fc.array(fc.record({ parts: fc.constant([]), id: fc.integer() }, { noNullPrototype: true })),
        photo: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      },
      { noNullPrototype: true },
    );
    await fc.assert(
      fc.asyncProperty(item, async (value) => {
        expect(await read(await write(value))).to.eql(value);
      }),
      { seed: 19, numRuns: 60 },
    );
  });

  it("writes a part, in another charset and with given prefixes", async () => {
    const prefixes =
      '<bean id="prefixes" class="java.util.HashMap"><argument><map><entry key="urn:x" value="x"/></map></argument></bean>';
    await deploy(
      '<jaxb contextPath="shop" partClass="shop.Item" partNamespace="{urn:x}thing" encoding="ISO-8859-1" prettyPrint="false" namespacePrefixRef="prefixes"/>',
      {},
      prefixes,
    );
    const bytes = await write({ name: "é" });
    expect(bytes.toString("latin1")).to.equal(
      '<?xml version="1.0" encoding="ISO-8859-1" standalone="yes"?><x:thing xmlns:x="urn:x"><name>é</name></x:thing>',
    );
    expect((await read(bytes)).name).to.equal("é");
  });

  it("puts an object in an envelope, and makes faults of failures and failures of faults", async () => {
    await deploy('<soapjaxb contextPath="shop" version="1.2"/>');
    const written = await write({ name: "Tea" });
    expect(canonical(written)).to.equal(canonical(envelope("<item><name>Tea</name></item>", "", SOAP12)));
    expect((await read(written)).name).to.equal("Tea");
    const fault = await write({}, { CamelExceptionCaught: new Error("Sold out") });
    expect(await rejection(read(fault))).to.include({
      name: "SoapFault",
      message: "Sold out",
      faultCode: `{${SOAP12}}Receiver`,
    });
  });

  describe("without a format", () => {
    const convert = (type) => `<convertBodyTo type="${type}"/>`;
    const through = async (steps, body) => {
      await box.deploy("shop", cxfBundle("", routeXml("direct:in", steps), SHOP_CLASSES));
      return (await box.request("direct:in", { body })).body;
    };

    it("converts XML to a class that has a layout or a schema, and no other element", async () => {
      const item = '<item id="7"><name>Tea</name></item>';
      expect(await through(convert("shop.Item"), Buffer.from(item))).to.eql({ name: "Tea", parts: [], id: 7 });
      expect((await rejection(box.request("direct:in", { body: ORDER }))).message).to.contain("Expected: item");
      expect((await through(convert("com.acme.shop.Order"), ORDER)).customerName).to.equal("Zoë & Co");
      const part = '<setBody><xpath resultType="com.acme.shop.Line">/*/*[2]</xpath></setBody>';
      expect(await through(part, ORDER)).to.include({ sku: "tea", count: 2 });
    });

    it("gives such an object to text, XPath and HTTP as the XML that it is by then", async () => {
      const name = '<setHeader name="name"><xpath resultType="String">/item/name</xpath></setHeader>';
      const backEnd = await startBackEnd();
      try {
        const item = await through(convert("shop.Item") + name, "<item><name>Tea</name></item>");
        item.name = "Rice";
        expect((await box.request("direct:in", { body: item })).headers.name).to.equal("Rice");
        expect(await through(convert("String"), item)).to.match(/^<\?xml.*\n<item>\n +<name>Rice<\/name>\n<\/item>\n$/);
        await through(toXml(backEnd.url), item);
        expect(canonical(backEnd.requests[0].text)).to.equal("<item><name>Rice</></>");
        expect(backEnd.requests[0].headers["content-type"]).to.contain("application/xml");
      } finally {
        await backEnd.stop();
      }
    });

    it("warns of a class that nothing is converted to", async () => {
      expect(await through(convert("com.acme.Gone"), "<a/>")).to.equal("<a/>");
      expect(await box.exec("log:display -l WARN")).to.contain("Nothing is converted to com.acme.Gone");
    });
  });

  it("says how to give a package its layouts", async () => {
    const { message } = await rejection(deploy('<jaxb contextPath="com.acme.gone"/>'));
    expect(message).to.contain("com/acme/gone/").and.contain('"schema"');
  });
});
