import { expect } from "chai";
import { rejection, until } from "../../../support/index.ts";
import { bodies, escapeXml, routesTs, routesXml, sharedContainer } from "./support.ts";

const simple = (text) => `<setBody><simple>${escapeXml(text)}</simple></setBody>`;
const test = (text) => `<setBody><simple resultType="Boolean">${escapeXml(text)}</simple></setBody>`;

describe("Java's and Camel's finer rules", () => {
  const shared = sharedContainer();
  const through = async (steps, body, from = "") => {
    await shared.box.deploy("a.xml", routesXml(`<route><from uri="direct:in" ${from}/>${steps}</route>`));
    return (await shared.box.request("direct:in", { body, headers: { h: "H" } })).body;
  };

  for (const [steps, body, expected] of [
    [simple("${body.equals('007')}"), "7", false],
    [simple("${body.compareTo('c')}"), "a", -2],
    [simple("${body.startsWith('b', 1)}"), "abc", true],
    [simple("${body.replaceAll('(a)', '\\$$1$0')}"), "a", "$aa"],
    [simple("${header.'h'}"), "", "H"],
    [simple("${body.lastIndexOf('a', 1)}"), "aba", 0],
    [test("${body} == .5"), 0.5, true],
    [test("${body} regex '\\p{L}+\\-\\_'"), "é-_", true],
    [simple("${body.split(',').length}"), ",,", 0],
    [simple("${body.trim()}"), "\x01 a\xa0", "a\xa0"],
    [simple("${body.subSequence(1, 2)}"), "abc", "b"],
    [simple("${body.replaceAll('(a)', '$01')}"), "ab", "ab"],
    [simple("${body.longValue()}"), 9007199254740993n, 9007199254740993n],
    [test("${body} equals '007'"), "7", false],
    [test("${body} !equals 'a'"), "b", true],
    [test("${body} is 'java.lang.Comparable'"), 7, true],
    [
      simple("${in.headers.size} ${type:java.lang.Boolean.TRUE} ${type:java.lang.Long.MAX_VALUE}"),
      "",
      "1 true 9223372036854775807",
    ],
    [
      `<setHeader name="at"><simple>\${body}</simple></setHeader>${simple("${date-with-timezone:header.at:UTC:yyyy/MM/DDD}")}`,
      1612713845007,
      "2021/02/038",
    ],
    [
      `<interceptFrom><when><simple>\${body} == 'a'</simple>${simple("${body}1")}</when>${simple("${body}2")}</interceptFrom>${simple("${body}3")}`,
      "a",
      "a123",
    ],
    [
      `<interceptFrom><when><simple>\${body} == 'a'</simple><stop/></when></interceptFrom>${simple("${body}3")}`,
      "b",
      "b3",
    ],
    [
      `<loop copy="true"><constant>2</constant>${simple("[${exchangeProperty.p}${variable.v}] ${exchangeProperty.CamelLoopSize}")}
      <setProperty name="p"><constant>1</constant></setProperty><setVariable name="v"><constant>1</constant></setVariable></loop>`,
      "a",
      "[] 2",
    ],
    [`<claimCheck operation="Push"/>${simple("other")}<claimCheck operation="Pop" filter="*"/>`, "a", "a"],
    ['<sort><tokenize token=","/></sort>', "b,10,9", ["10", "9", "b"]],
    [
      `<split aggregationStrategy="#class:GroupedExchangeAggregationStrategy"><tokenize token=","/><log message="."/></split>${simple("${body[1].in.body}")}`,
      "a,b",
      "b",
    ],
    [
      `<marshal variableReceive="coded"><base64/></marshal>${simple("${body} ${variable.coded.trim()} ${variable.header:coded.h}")}`,
      "a",
      "a YQ== H",
    ],
    [
      `<doTry><convertBodyTo type="Integer"/><doCatch><exception>org.apache.camel.InvalidPayloadException</exception>${simple("caught")}</doCatch></doTry>`,
      "x",
      "caught",
    ],
  ]) {
    it(steps, async () => expect(await through(steps, body)).to.deep.equal(expected));
  }

  it("refuses a method with the wrong number of arguments, and a regular expression that is left open", async () => {
    expect((await rejection(through(simple("${body.substring()}"), "abc"))).message).to.contain(
      'no method "substring" for 0 arguments',
    );
    expect((await rejection(through(test("${body} regex '['"), "a"))).message).to.contain("Invalid regular expression");
  });

  // The answers are Java 17's.
  for (const [pattern, text, marked] of [
    ["[a-c&&[^b]]+", "abc", "<a>b<c>"],
    ["[a-b[0-9]]+", "a1-]", "<a1>-]"],
    ["[]x-y]+", "x-y]", "<x>-<y]>"],
    ["[^]a]+", "a]b", "a]<b>"],
    ["[a-c-e]+", "b-de", "<b->d<e>"],
    ["\\pL+", "é1", "<é>1"],
    ["\\p{IsLatin}+", "éж", "<é>ж"],
    ["\\p{IsAlphabetic}+", "éж1", "<éж>1"],
    ["[\\P{Alpha}]+", "a1", "a<1>"],
    ["[\\w-\\p{L}]+", "é-a.", "<é-a>."],
    ["\\x{61}\\0142", "ab", "<ab>"],
    ["a$", "a\n", "<a>\n"],
    ["\\s+", "a\xa0 b", "a\xa0< >b"],
    ["\\h\\v", "\xa0\n", "<\xa0\n>"],
    ["(?>a)b{2}+", "abb", "<abb>"],
    ["[\\Q.-\\E]+", "a.-", "a<.->"],
  ]) {
    it(`reads the regular expression ${pattern}`, async () => {
      expect(await through(simple("${body[0].replaceAll(${body[1]}, '<$0>')}"), [text, pattern])).to.equal(marked);
    });
  }

  it("fails a loop whose count is missing, and a replacement with a stray $", async () => {
    expect(
      (await rejection(through('<loop><header>rounds</header><log message="."/></loop>', "a"))).message,
    ).to.contain("a number of rounds is needed");
    expect((await rejection(through(simple("${body.replaceAll('a', '$&')}"), "a"))).message).to.contain("Write \\$");
  });

  it("tests onCompletion's condition on the final message, and asks no reply of its steps", async () => {
    const steps = `${simple("${body} ${exchange.pattern} ${exchangeProperty.CamelOnCompletion}")}<to uri="mock:completed"/>`;
    await through(
      `<onCompletion useOriginalMessage="true"><onWhen><simple>\${body} == 'last'</simple></onWhen>${steps}</onCompletion>${simple("last")}`,
      "first",
    );
    await until(() => bodies(shared.box, "completed").length > 0);
    expect(bodies(shared.box, "completed")).to.deep.equal(["first InOnly true"]);
  });

  it("takes what arrives into a variable", async () => {
    expect(await through(simple("[${body}] ${variable.v}"), "x", 'variableReceive="v"')).to.equal("[] x");
  });

  it("hands exact numbers, XML nodes and CSV rows on to the next revision of an aggregate as they were", async () => {
    const { box } = shared;
    const xml = routesXml(`<route><from uri="direct:in"/>
      <setHeader name="rate"><constant resultType="Double">3</constant></setHeader>
      <setHeader name="nodes"><xpath headerName="xml">/r/v</xpath></setHeader>
      <choice><when><header>csv</header><unmarshal><csv useMaps="true" ignoreHeaderCase="true"/></unmarshal></when><otherwise><unmarshal><json/></unmarshal></otherwise></choice>
      <aggregate aggregationStrategy="#class:GroupedBodyAggregationStrategy" completionSize="3"><correlationExpression><constant>all</constant></correlationExpression>
        <marshal><json/></marshal>${simple("${body} ${header.rate} ${header.nodes}")}<to uri="mock:out"/></aggregate></route>`);
    const send = (body, csv = false) =>
      box.request("direct:in", { body, headers: { csv, xml: "<r><v>1</v><v>2</v></r>" } });
    await box.deploy("exact.xml", xml);
    await send('{"amount":1234567890.1234567890123}');
    await send("sku,qty\nA,1", true);
    await box.exec("bundle:restart exact.xml");
    await send("7");
    expect(box.mock("out").received.map(({ body }) => body)).to.deep.equal([
      '[{"amount":1234567890.1234567890123},[{"sku":"A","qty":"1"}],7] 3.0 <v>1</v><v>2</v>',
    ]);
  });

  it("lists a bundle's TypeScript and XML routes as one context", async () => {
    await shared.box.deploy("both", {
      "package.json": JSON.stringify({ name: "both", version: "1.0.0", bundle: { activator: "./index.ts" } }),
      "index.ts": routesTs('from("direct:a").log("a")'),
      "routes/b.xml": routesXml('<route><from uri="direct:b"/><log message="b"/></route>'),
    });
    expect(
      JSON.parse(await shared.box.exec("camel:context-info both --json")).map(({ routes }) => routes),
    ).to.deep.equal([2]);
  });
});

describe("a bean's parameters", () => {
  const shared = sharedContainer();
  const deploy = (declaration) =>
    shared.box.deploy("orders", {
      "package.json": JSON.stringify({ name: "orders", version: "1.0.0" }),
      "Orders.ts": `export class Orders { ${declaration} id(value) { return value; } }`,
      "routes/a.xml": routesXml('<route><from uri="direct:in"/><bean beanType="com.acme.Orders"/></route>'),
    });

  it("install only the languages that they use, and are checked before the start", async () => {
    await deploy("");
    expect(await shared.box.exec("feature:list -i")).not.to.match(/xpath|jsonpath/);
    await deploy('static parameters = { id: [{ xpath: "/order/@id" }] };');
    expect((await shared.box.request("direct:in", { body: '<order id="7"/>' })).body).to.equal("7");
    expect(await shared.box.exec("feature:list -i"))
      .to.match(/xpath/)
      .and.not.match(/jsonpath/);
    expect((await rejection(deploy('static parameters = { id: [{ xpath: "/order/[" }] };'))).message)
      .to.contain("a.xml:1")
      .and.contain("XPath");
  });
});
