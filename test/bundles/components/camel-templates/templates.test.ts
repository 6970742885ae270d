import { expect } from "chai";
import { escapeXml, route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

const setProperty = (name, text) => `<setProperty name="${name}"><constant>${text}</constant></setProperty>`;

describe("templates and scripts", () => {
  const flows = useFlows();

  async function through(scheme, template, options = "", before = "") {
    if (flows.exists("deploy/flow.xml")) await flows.box.undeploy("flow.xml");
    flows.write({ [`templates/main.${scheme}`]: template });
    return flows.through(before + to(`${scheme}:templates/main.${scheme}${options}`));
  }

  it("writes no empty document for rows that are still being read", async () => {
    const read = '<unmarshal><csv useMaps="true" lazyLoad="true"/></unmarshal>';
    const loops = { velocity: "#foreach($row in $body)$row.item#end", mustache: "{{#body}}{{item}}{{/body}}" };
    for (const [scheme, template] of Object.entries(loops)) {
      const send = await through(scheme, template, "", read);
      expect((await rejection(send("item\ntea\n"))).message).to.contain("cannot loop over a stream");
    }
  });

  describe("velocity:", () => {
    it("sees the exchange under Camel's names, and can set a header", async () => {
      const template = `$headers.NAME $!{exchange.properties.unit} $exchange.getProperty("unit") $request.getHeader('name') $body.getTotal()
#foreach($line in $body.lines)
$velocityCount. $line.sku
#end
$in.setHeader("fruit", "Apple")$!headers.absent $headers.size`;
      const send = await through("velocity", template, "?allowContextMapAll=true", setProperty("unit", "kg"));
      const { body, headers } = await send({ total: 3, lines: [{ sku: "A" }, { sku: "B" }] }, { name: "Ada" });
      expect(body).to.equal("Ada kg kg Ada 3\n1. A\n2. B\n $headers.size");
      expect(headers.fruit).to.equal("Apple");
    });

    it("calls the getters of a user's class, and reads bytes as text", async () => {
      class Order {
        #id = 7;
        getId() {
          return this.#id;
        }
      }
      const send = await through("velocity", "$!body.id $!body.constructor$!body.toUpperCase()");
      expect((await send(new Order())).body).to.equal("7 ");
      expect((await send(Buffer.from("é"))).body).to.equal(" É");
    });

    it("never reads a value as a template, and escapes values on request", async () => {
      const text = '$headers #stop "<&>\n';
      expect((await (await through("velocity", '#set($a = "$body")$a'))(text)).body).to.equal(text);
      expect((await (await through("velocity", '<a>#set($a = "$body")$a</a>', "?escape=xml"))(text)).body).to.equal(
        "<a>$headers #stop &quot;&lt;&amp;&gt;&#10;</a>",
      );
      expect(JSON.parse((await (await through("velocity", '"$body"', "?escape=json"))(text)).body)).to.equal(text);
    });

    it("lets a message neither change a prototype nor choose a file outside", async () => {
      flows.write({ "private/key.txt": "secret", "templates/part.vm": "part" });
      const send = await through("velocity", "#set($body[$headers.key] = {'a': 1})#include($headers.file)");
      expect((await send({}, { key: "__proto__", file: "part.vm" })).body).to.equal("part");
      expect({}.a).to.equal(undefined);
      for (const file of ["../private/key.txt", "private/key.txt", flows.path("private/key.txt")])
        expect((await rejection(send({}, { key: "k", file }))).code).to.equal("TEMPLATE_FAILED");
      const dynamic = await flows.through('<toD uri="velocity:${header.file}"/>');
      expect((await dynamic("", { file: "templates/part.vm" })).body).to.equal("part");
      expect((await rejection(dynamic("", { file: "etc/features.cfg" }))).message).to.contain("cannot choose it");
    });

    it("works with a BigDecimal's digits", async () => {
      const sums = [
        "$p * 3",
        "$p + $q",
        "$q - $p",
        "$p / 4",
        "$q / -4",
        "$p * 0.5",
        "$id + 1",
        "$id == $id2",
        "$id < $id2",
      ];
      const names = ["p", "q", "id", "id2"];
      const fields = names.map(
        (name, index) => `${name}: { pos: ${index + 1}, type: "BigDecimal", precision: ${index < 2 ? 2 : 1} }`,
      );
      const read = '<unmarshal><bindy type="Csv" classType="Amounts"/></unmarshal>';
      await flows.box.deploy("sums", {
        "package.json": '{ "name": "sums", "version": "1.0.0" }',
        "Amounts.ts": `export const Amounts = { separator: ",", fields: { ${fields.join(", ")} } };`,
        "sums.vm":
          names.map((name) => `#set($${name} = $body.${name})`).join("") +
          sums.map((sum) => `#set($r = ${sum})$r`).join(" "),
        "routes/sums.xml": routesXml(route("direct:sums", read + to("velocity:sums.vm"))),
      });
      const { body } = await flows.box.request("direct:sums", {
        body: "19.99,0.10,12345678901234567.1,12345678901234567.2",
      });
      expect(body).to.equal("59.970 20.09 -19.89 5.00 -0.02 9.995 12345678901234568.1 false true");
    });

    it("reads a file in another charset", async () => {
      const send = await through("velocity", Buffer.from("Grüße", "latin1"), "?encoding=ISO-8859-1");
      expect((await send("")).body).to.equal("Grüße");
    });

    it("names the line of a mistake, and of a call that fails", async () => {
      const { code, message, at } = await rejection(through("velocity", "a\n  #if($body)\nb"));
      expect({ code, line: at.line }).to.eql({ code: "TEMPLATE_INVALID", line: 2 });
      expect(message).to.contain("has no #end");
      const failure = await rejection((await through("velocity", "\n\n $body.substring(5)"))("a"));
      expect(failure.at).to.include({ line: 3, column: 2 });
    });
  });

  it("mustache: escapes values, and takes partials and other delimiters", async () => {
    flows.write({ "templates/line.mustache": "<%sku%>;" });
    const template = "<%headers.name%> <%&headers.name%> <%exchange.properties.unit%> <%#body%><%>line%><%/body%>";
    const options = "?startDelimiter=RAW(<%)&endDelimiter=RAW(%>)";
    const send = await through("mustache", template, options, setProperty("unit", "kg"));
    expect((await send([{ sku: "A" }, { sku: 0 }], { name: "<b>" })).body).to.equal("&lt;b&gt; <b> kg A;0;");
    expect((await rejection(through("mustache", "\n{{<base}}{{/base}}"))).code).to.equal("TEMPLATE_INVALID");
  });

  it("jsonata: reshapes JSON, keeps long numbers, and says where it fails", async () => {
    const expression = '{"id": id,\n"total": $sum(lines.(qty * price))}';
    const order = '{"id":12345678901234567890,"lines":[{"qty":2,"price":1.5},{"qty":1,"price":4}]}';
    expect((await (await through("jsonata", expression))(order)).body).to.eql({ id: 12345678901234567890n, total: 7 });
    const send = await through("jsonata", expression, "?outputType=JsonString");
    expect((await send(order)).body).to.equal('{"id":12345678901234567890,"total":7}');
    const { code, at } = await rejection(send({ lines: [{ qty: "two", price: 1 }] }));
    expect({ code, line: at.line }).to.eql({ code: "TEMPLATE_FAILED", line: 2 });
    expect((await rejection(through("jsonata", "a +"))).code).to.equal("TEMPLATE_INVALID");
  });

  describe("inline JavaScript", () => {
    const script = (text, element = "js") => `<${element}>${escapeXml(text)}</${element}>`;
    const setBody = (text) => flows.through(`<setBody>${script(text)}</setBody>`);

    for (const [text, expected] of [
      ["body.toUpperCase() + headers.COUNT // why", "TEA2"],
      ["{ a: body }", { a: "tea" }],
      ["var body = body + '!'; if (headers.get('count') > 1) { body } else { 0 }", "tea!"],
      ["const headers = 1; return exchange.getIn().getBody() + headers", "tea1"],
      ["function twice(n) { return 2 * n }\ntwice(request.getHeader('count'))", 4],
      ["if (body) result = 'set'; 'ignored'", "set"],
      ["Promise.resolve(x.text())", "tea"],
    ]) {
      it(`gives the value of: ${text}`, async () => {
        expect((await (await setBody(text))("tea", { count: 2 })).body).to.eql(expected);
      });
    }

    it("tests and changes the exchange", async () => {
      const send = await flows.through(`<filter>${script("request.headers.get('n') == 1", "javaScript")}
        <script>${script("headers.a = 1; message.setBody(body + 1); exchange.setProperty('p', 2); headers.put('b', properties.p)")}</script></filter>`);
      expect(await send("x", { n: "1" })).to.eql({ body: "x1", headers: { n: "1", a: 1, b: 2 } });
      expect((await send("x")).body).to.equal("x");
    });

    it("carries no undeclared variable from one message to the next", async () => {
      const send = await setBody("if (headers.card) card = headers.card; for (key in headers) {} typeof card");
      expect((await send("", { card: "4111" })).body).to.equal("string");
      expect((await send("")).body).to.equal("undefined");
      expect(globalThis).to.not.have.any.keys("card", "key");
    });

    it("names the file's line for a mistake and for a failure, and refuses calls of Java", async () => {
      const lines = (text) => flows.through(`<setBody><js>\n  1;\n  ${text}\n</js></setBody>`);
      expect(await rejection(lines("a b"))).to.nested.include({ code: "SCRIPT_INVALID", "at.line": 3 });
      expect(await rejection((await lines("body.a.b"))("text"))).to.nested.include({
        code: "SCRIPT_FAILED",
        "at.line": 3,
      });
      expect((await rejection(lines("java.util.UUID.randomUUID()"))).message).to.contain("calls Java");
    });
  });

  it("shows TypeScript for Groovy that cannot run, which runs when it is pasted in", async () => {
    const groovy = `import java.util.concurrent.atomic.LongAdder\nLongAdder n = request.getHeader('count', Integer.class) ?: 1\nheaders['seen'] = true\nbody.size() * n`;
    const { hint } = await rejection(flows.through(`<setBody><groovy>${groovy}</groovy></setBody>`));
    await flows.box.undeploy("flow.xml");
    await flows.box.deploy("pasted", {
      "META-INF/spring/routes.xml": routesXml(route("direct:in", `<setBody>${/<method.*?>/.exec(hint)[0]}</setBody>`)),
      "Script.ts": hint.split("\n").slice(1, -1).join("\n"),
    });
    const reply = await flows.box.request("direct:in", { body: "tea", headers: { count: 2 } });
    expect(reply).to.eql({ body: 6, headers: { count: 2, seen: true } });
  });
});
