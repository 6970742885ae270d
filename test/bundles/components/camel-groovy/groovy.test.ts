// What the language means is judged by real Groovy, in test/interop/camel/groovy.test.ts. This is how it sits in routes.
import { clock } from "caravanserai/internal";
import { expect } from "chai";
import { escapeXml, route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";

const groovy = (script) => `<groovy>${escapeXml(script).replaceAll(">", "&gt;")}</groovy>`;
const setBody = (script) => `<setBody>${groovy(script)}</setBody>`;

describe("groovy", () => {
  const flows = useFlows();
  const valueOf = async (script, body, headers) => (await (await flows.through(setBody(script)))(body, headers)).body;
  const inBundle = (steps, files) =>
    flows.box.deploy("shop", { "META-INF/spring/routes.xml": routesXml(route("direct:in", steps)), ...files });

  it("is a condition, a script and what is split", async () => {
    const send = await flows.through(`
      <script>${groovy("headers.total = body.sum { it.price * 0.1 }; exchange.setProperty('least', 2L)")}</script>
      <split>${groovy("body")}<filter>${groovy("body.price >= exchangeProperties.least")}${to("mock:dear")}</filter></split>`);
    const { headers } = await send([{ price: 1 }, { price: 2 }]);
    expect(String(headers.total)).to.equal("0.3");
    expect(flows.bodies("dear")).to.eql([{ price: 2 }]);
  });

  it("runs from YAML, from a resource and as an endpoint", async () => {
    await flows.box.deploy("shop", {
      "routes.camel.yaml": `- from:
    uri: direct:in
    steps:
      - setBody:
          groovy: body.reverse()
      - transform:
          groovy: resource:classpath:loud.groovy
      - to: language:groovy:classpath:loud.groovy
`,
      "loud.groovy": '\uFEFF// Shouts\r\n"${body.toUpperCase()}!"\r\n',
    });
    expect((await flows.box.request("direct:in", { body: "tea" })).body).to.equal("AET!!");
  });

  it("leaves ordinary values, whose decimals keep their digits in JSON", async () => {
    const script = "[n: 1L, r: 1..2, s: new StringBuilder('a'), c: 'a'.charAt(0), id: \"x${1}\", all: headers]";
    expect(await valueOf(script, "", { a: 1 })).to.eql({ n: 1, r: [1, 2], s: "a", c: "a", id: "x1", all: { a: 1 } });
    const send = await flows.through(`${setBody("[sum: 1.10 * 3, 2: 'b', 1: 'a']")}<marshal><json/></marshal>`);
    expect(String((await send("")).body)).to.equal('{"sum":3.30,"2":"b","1":"a"}');
  });

  it("keeps its decimals and large numbers through a queue", async () => {
    await flows.box.deploy(
      "amounts.xml",
      routesXml(
        route("direct:amounts", setBody("[price: 1.50, large: 2G ** 70]") + to("jms:amounts?exchangePattern=InOnly")),
        route("jms:amounts", setBody('"${body.price * 2} $body.large"') + to("mock:amounts")),
      ),
    );
    await flows.box.request("direct:amounts", {});
    await until(() => flows.bodies("amounts").length > 0, "the message");
    expect(flows.bodies("amounts")).to.eql(["3.00 1180591620717411303424"]);
  });

  it("reads the exchanges of a group", async () => {
    const send = await flows.through(`
      <multicast aggregationStrategy="#class:org.apache.camel.processor.aggregate.GroupedExchangeAggregationStrategy">
        ${setBody("1")}${setBody("2")}</multicast>${setBody("body.collect { it.in.body * it.message.getHeader('n') }")}`);
    expect((await send("", { n: 3 })).body).to.eql([3, 6]);
  });

  it("uses bytes both as bytes and as text", async () => {
    expect(await valueOf("body.encodeBase64().toString()", Buffer.from([255, 0]))).to.equal("/wA=");
    expect(await valueOf("[body.toUpperCase(), body == 'thé']", Buffer.from("thé"))).to.eql(["THÉ", true]);
  });

  it("calls the user's classes and beans, by getters or by fields", async () => {
    const script = `import com.acme.Order
      def order = new Order(id: body); order.count = 2; order.setNote('rush')
      [order.total, order.getId(), order.note, Order.LIMIT, Order.isLarge(order), order instanceof Order, order.stream()]`;
    await inBundle(setBody(script), {
      "com/acme/Order.ts": `export class Order {
        static LIMIT = 5; id = ""; note = ""; #count = 0;
        static isLarge(order: Order) { return order.getTotal() > Order.LIMIT; }
        setCount(count: number) { this.#count = count; }
        getTotal() { return this.#count * 3; }
        stream() { return "own"; } }`,
    });
    expect((await flows.box.request("direct:in", { body: "A" })).body).to.eql([6, "A", "rush", 5, true, true, "own"]);
  });

  it("looks a bean up, and refuses to go on without the answer of an async method", async () => {
    const script = "def rates = camelContext.registry.lookupByName('rates'); body ? rates.now() : rates.later()";
    await flows.box.deploy("shop", {
      "Rates.ts": "export class Rates { now() { return 2; } async later() { return false; } }",
      "OSGI-INF/blueprint/shop.xml": `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0">
        <bean id="rates" class="Rates"/>
        <camelContext xmlns="http://camel.apache.org/schema/blueprint">${route("direct:in", setBody(script))}</camelContext>
        </blueprint>`,
    });
    expect((await flows.box.request("direct:in", { body: "x" })).body).to.equal(2);
    expect((await rejection(flows.box.request("direct:in", { body: "" }))).message).to.contain("asynchronous");
  });

  it("throws what the route catches by its class, and names the line of a slip", async () => {
    const send =
      await flows.through(`<doTry><script>${groovy('throw new com.acme.SoldOutException("no $body")')}</script>
      <doCatch><exception>com.acme.SoldOutException</exception>${setBody("exception.message")}</doCatch></doTry>`);
    expect((await send("tea")).body).to.equal("no tea");
    const { message } = await rejection(valueOf("def a = 1\nheaders.missing.trim()", ""));
    expect(message).to.contain("Cannot invoke method trim() on null object (at line 2, column 1 of the Groovy script)");
  });

  it("fails where an Integer would wrap around", async () => {
    expect((await rejection(valueOf("body * 8000", 1_000_000))).message).to.contain("too large for an Integer");
    expect(await valueOf("body * 8000L", 1_000_000)).to.equal(8_000_000_000);
  });

  it("does not join a database's decimals where Java would add them", async () => {
    const rows = [{ price: "1.50" }, { price: "2.25" }];
    for (const script of [
      "body*.price.sum()",
      "body[0].price * 2",
      "def n = 0; n += body[0].price",
      "body[0].price == 1.5",
    ])
      expect((await rejection(valueOf(script, rows))).message, script).to.contain("as BigDecimal");
    expect(await valueOf("'€' + body.sum { it.price as BigDecimal } + '/' + body[0].price", rows)).to.equal(
      "€3.75/1.50",
    );
  });

  it("takes digits for a database's decimal only after a query", async () => {
    const queried = { CamelSqlRowCount: 1 };
    expect(await valueOf("body + 1", "12")).to.equal("121");
    for (const script of ["body + 1", "body == 12", "body > 3", "[body, body].sum()"])
      expect((await rejection(valueOf(script, "12", queried))).message, script).to.contain("as BigDecimal");
    expect((await rejection(valueOf("body * 2", "12"))).message).to.contain("as BigDecimal");
    expect((await rejection(valueOf("body + 1", "2026-01-31", queried))).message).to.contain("date is text");
  });

  it("lets no script catch a failure that Groovy would not have had", async () => {
    const FAILURES = {
      "body * 8000": "too large for an Integer",
      "Date.parse('yyyy-MM-dd', '2024-02-30')": "Unparseable date",
      "java.time.Instant.parse('2024-01-31T10:00:00.123456Z')": "more than milliseconds",
      "'ab'.bytes[0..0]": "Bytes have no such method",
    };
    for (const [script, reason] of Object.entries(FAILURES))
      expect((await rejection(valueOf(`try { ${script} } catch (e) { 0 }`, 1_000_000))).message).to.contain(reason);
  });

  it("stops a script that does not end, and says where", async () => {
    for (const script of ["(1..body).each { }", "[0] * body", "def l = []; l[body] = 1"])
      expect((await rejection(valueOf(script, 2_000_000_000))).message, script).to.contain("more than 10000000 items");
    // The clock races only while the script runs, which is without a pause.
    let seconds = 0;
    const timer = {
      race() {
        clock.monotonic = () => 1000 * seconds++;
      },
      stop: () => delete clock.monotonic,
    };
    for (const loop of ["while (true) { try { [1].each { } } catch (e) { } }", "Integer.MAX_VALUE.times { }"]) {
      const { message } = await rejection(valueOf(`body.race()\ntry { ${loop} } finally { body.stop() }`, timer));
      expect(message).to.contain("because it has run for 30 seconds. (at line 2");
    }
  });

  it("leaves entries and the headers as ordinary maps, wherever they are put", async () => {
    for (const script of ["body.entrySet().toList()", "body.collect { it }"])
      expect(await valueOf(script, { a: 1 })).to.eql([{ key: "a", value: 1 }]);
    for (const script of ["[[h: headers]]", "def m = [:]; m.h = headers; [m]"])
      expect(await valueOf(script, "", { a: 1 })).to.eql([{ h: { a: 1 } }]);
  });

  it("lets no name from a message reach a prototype", async () => {
    class Order {
      id = 1;
    }
    const script = 'def m = [:]; m[headers.key] = [hit: 1]; body[headers.key]?.hit = 1; [m.hit, body."$headers.key"]';
    const send = await flows.through(setBody(script));
    for (const key of ["__proto__", "constructor", "toString"]) {
      expect((await send({}, { key })).body).to.eql([null, null]);
      expect((await rejection(send(new Order(), { key }))).message).to.contain("No such property");
    }
    expect({}.hit).to.equal(undefined);
  });

  it("changes an HL7 message by HAPI's names", async () => {
    const script = "body.PID.patientAddress.each { it.streetAddress.value = it.streetAddress.value + ' & Co' }; body";
    const send = await flows.through(`<unmarshal><hl7 validate="false"/></unmarshal>${setBody(script)}`);
    const message = (addresses) => `MSH|^~\\&|||||2024||ADT^A04|1|P|2.3\rPID|||||||||||${addresses}\r`;
    expect(String((await send(message("A^^York~B"))).body)).to.equal(message("A \\T\\ Co^^York~B \\T\\ Co"));
  });

  const REFUSED = {
    "1\nnew File(body).text": "line 2, column 5 of the Groovy script: the class File is not supported",
    "import org.apache.commons.lang3.StringUtils\nStringUtils.trim(body)": "org.apache.commons.lang3.StringUtils",
    "body.stream().count()": "column 6 of the Groovy script: the method stream() is not supported",
    "body.execute()": "the method execute()",
    "evaluate(body)": "the method evaluate()",
    'body."$headers.name"()': "cannot be computed",
    "exchange.unitOfWork": 'the property "unitOfWork" of Exchange',
    "Math.cbrt(8)": "the method cbrt() of Math",
    "body.substring(1, 2, 3)": "with these arguments",
    "heders.a": 'there is no variable "heders". Did you mean',
    "body =~ /(/": "Invalid regular expression",
    "String.format('%tY', body)": '"%t" is not among',
    "new Date().format('yyyy-qq')": '"q" is not a letter',
    '"${body}" in ["a"]': "add .toString()",
    'def key = "${body}"; [a: 1].get(key)': "add .toString()",
    "body.PATIENT_RESULT.PATIENT": "HAPI's PATIENT_RESULT is not supported",
    "class A {}": "a class within a script",
    "def a = (1 + ": "a value is expected in place of the end",
  };
  it("refuses at deploy what it cannot run, with the place and a draft in TypeScript", async () => {
    for (const [script, reason] of Object.entries(REFUSED)) {
      const { code, message, hint } = await rejection(flows.through(setBody(script)));
      expect([code, hint.includes("export class Script")], script).to.eql(["SCRIPT_INVALID", true]);
      expect(message).to.contain(reason);
    }
    expect((await rejection(flows.through(setBody("com.acme.Tax.of(body)")))).code).to.equal("CLASS_MISSING");
  });
});
