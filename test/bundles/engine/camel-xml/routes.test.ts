import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { freePort, rejection, until, writeFiles } from "../../../support/index.ts";
import { blueprint, context, placesOf, reply, route, spring } from "./files.ts";

describe("Camel XML", () => {
  let box;
  const ask = async (body?, uri = "direct:in") => (await box.request(uri, { body })).body;
  before(async () => {
    box = await startContainer({ features: [] });
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  });
  after(() => box.stop());

  const hello = route(reply("Hello ${body}"));
  const forms = {
    "a lone route": hello,
    "routes without a namespace": `<routes>${hello}</routes>`,
    "routes of Camel 4": `<routes xmlns="http://camel.apache.org/schema/xml-io">${hello}</routes>`,
    "a camel root": `<camel>${hello}</camel>`,
    "a camelContext root": context(hello),
    "a routeContext root": `<routeContext id="r">${hello}</routeContext>`,
    Spring: spring(context(hello)),
    Blueprint: blueprint(`<camelContext xmlns="http://camel.apache.org/schema/blueprint">${hello}</camelContext>`),
    "prefixed elements": `<c:routes xmlns:c="http://camel.apache.org/schema/spring">${hello.replaceAll(/<(\/?)/g, "<$1c:")}</c:routes>`,
    "a routeContextRef": spring(
      `<routeContext id="r" xmlns="http://camel.apache.org/schema/spring">${hello}</routeContext>${context('<routeContextRef ref="r"/>')}`,
    ),
    "a named endpoint": context(
      `<endpoint id="door" uri="direct:in"/>${hello.replace('uri="direct:in"', 'ref="door"')}`,
    ),
    "a route template": `<camel><routeTemplate id="t"><templateParameter name="word"/><templateParameter name="door" defaultValue="in"/>
      ${route(reply("{{word}} ${body}"), "direct:{{door}}")}</routeTemplate>
      <templatedRoute routeTemplateRef="t"><parameter name="word" value="Hello"/></templatedRoute></camel>`,
  };
  for (const [form, xml] of Object.entries(forms)) {
    it(`runs ${form}`, async () => {
      await box.deploy("hello.xml", xml);
      expect(await ask("you")).to.equal("Hello you");
    });
  }

  it("joins the files of a bundle, XML and YAML, into one context", async () => {
    await box.deploy("joined", {
      "routes/a.xml": route('<to uri="direct:b"/><bean ref="mark"/>'),
      "routes/b.yaml":
        "- from: { uri: 'direct:b', steps: [ { setBody: { simple: 'b${body}' } } ] }\n- beans: [ { name: mark, type: Mark } ]",
      "Mark.ts": "export class Mark { apply(body: string) { return `${body}!`; } }",
    });
    expect(await ask("x")).to.equal("bx!");
    expect(JSON.parse(await box.exec("camel:context-list --json"))).to.have.length(1);
  });

  const layouts = {
    "at a folder's root": {
      "app.xml": hello,
      "stops.xml": "<routes><route><from>Tabriz</from></route></routes>",
      "ci.yml": "- from: a",
    },
    "in YAML at a folder's root": {
      "app.yaml": "- from:\n    uri: direct:in\n    steps: [ { setBody: { simple: 'Hello ${body}' } } ]",
    },
    "in a Java project": {
      "src/main/resources/META-INF/spring/a.xml": spring('<import resource="classpath:b.xml"/>'),
      "src/main/resources/b.xml": hello,
    },
  };
  for (const [layout, files] of Object.entries(layouts)) {
    it(`finds routes ${layout}, with no feature installed`, async () => {
      const bare = await startContainer({ features: [] });
      try {
        await bare.deploy("app", files);
        expect((await bare.request("direct:in", { body: "you" })).body).to.equal("Hello you");
      } finally {
        await bare.stop();
      }
    });
  }

  it("reports every problem with its line and the nearest name", async () => {
    const error = await rejection(
      box.deploy(
        "bad.xml",
        [
          "<camelContext>",
          '  <endpiont id="a" uri="direct:a"/>',
          '  <route><from uri="direct:in" ulr="x"/>',
          "    <setBody><simpel>a</simpel></setBody>",
          '    <log mesage="a" message="a"/>',
          '    <setHeadr name="a"><constant>a</constant></setHeadr>',
          '    <to uri="seda:a?blockWhenFul=true"/>',
          "    <filter>${body} == 1<simple>true</simple><stop/></filter>",
          "  </route>",
          "</camelContext>",
        ].join("\n"),
      ),
    );
    expect(placesOf(error).map((place) => parseInt(place))).to.deep.equal([2, 3, 4, 5, 6, 7, 8]);
    for (const name of ["endpoint", "uri", "simple", "message", "setHeader", "blockWhenFull"])
      expect(error.message).to.include(`Did you mean "${name}"?`);
  });

  it("refuses another library's elements by name, and malformed XML by line", async () => {
    const foreign = await rejection(
      box.deploy("a.xml", spring('\n<kie:kmodule xmlns:kie="http://drools.org/schema/kie-spring" id="a"/>')),
    );
    expect(placesOf(foreign)).to.deep.equal(["2 ELEMENT_UNSUPPORTED"]);
    expect(placesOf(await rejection(box.deploy("b.xml", "<routes>\n<route>\n</routes>")))).to.deep.equal([
      "3 XML_MALFORMED",
    ]);
  });

  const failing = '<throwException exceptionType="java.io.IOException" message="no"/>';
  const counted = `<bean ref="flaky"/>`;
  const flaky = "export class Flaky { tries = 0; run() { throw new Error(`try ${++this.tries}`); } }";
  const policy = '<redeliveryPolicy maximumRedeliveries="2" redeliveryDelay="0"/>';
  const policyBean = (id) =>
    `<bean ${id} class="org.apache.camel.processor.RedeliveryPolicy" p:maximumRedeliveries="2" p:redeliveryDelay="0"/>`;
  const builder = (inner) =>
    `<bean id="eh" class="org.apache.camel.builder.DeadLetterChannelBuilder" p:deadLetterUri="direct:dead">${inner}</bean>`;
  const handlers = {
    "Camel 2's element": [
      "",
      `<errorHandler id="eh" type="DeadLetterChannel" deadLetterUri="direct:dead">${policy}</errorHandler>`,
    ],
    "Camel 4's element": [
      "",
      `<errorHandler id="eh"><deadLetterChannel deadLetterUri="direct:dead">${policy}</deadLetterChannel></errorHandler>`,
    ],
    "a builder with an inner policy": [builder(`<property name="redeliveryPolicy">${policyBean("")}</property>`), ""],
    "a builder with a named policy": [
      builder('<property name="redeliveryPolicy" ref="p"/>') + policyBean('id="p"'),
      "",
    ],
  };
  for (const [form, [outside, inside]] of Object.entries(handlers)) {
    it(`takes an error handler as ${form}`, async () => {
      const routes =
        route(counted).replace("<route>", '<route errorHandlerRef="eh">') +
        route(reply("${exception.message}"), "direct:dead");
      await box.deploy("handled", {
        "META-INF/spring/a.xml": spring(`<bean id="flaky" class="Flaky"/>${outside}${context(inside + routes)}`),
        "Flaky.ts": flaky,
      });
      expect(await ask()).to.equal("try 3");
    });
  }

  it("applies the route configuration that a route names, else the one with no id", async () => {
    const configuration = (
      id,
      word,
    ) => `<routeConfiguration ${id}><onException><exception>java.io.IOException</exception>
      <handled><constant>true</constant></handled>${reply(word)}</onException></routeConfiguration>`;
    const named = route(failing, "direct:named").replace("<route>", '<route routeConfigurationId="own">');
    await box.deploy(
      "configured.xml",
      `<camel>${configuration("", "common")}${configuration('id="own"', "own")}${route(failing)}${named}</camel>`,
    );
    expect([await ask(), await ask("", "direct:named")]).to.deep.equal(["common", "own"]);
  });

  it("runs the TypeScript routes of a package and of a routeBuilder", async () => {
    const module = (name) =>
      `import { from } from "caravanserai/routes"; export const routes = [from("direct:${name}").setBody("${name}")];`;
    await box.deploy("built", {
      "META-INF/spring/a.xml": spring(
        `<bean id="b" class="org.acme.Second"/>${context('<package>com.acme</package><routeBuilder ref="b"/>')}`,
      ),
      "com/acme/First.ts": module("first"),
      "Second.ts": module("second"),
    });
    expect([await ask("", "direct:first"), await ask("", "direct:second")]).to.deep.equal(["first", "second"]);
  });

  it("routes files by name in Camel 2's spelling", async () => {
    writeFiles(box.home, { "inbox/north.xml": "<a/>", "inbox/south.xml": "<a/>" });
    await box.deploy(
      "by-name.xml",
      spring(
        context(
          `<package>org.acme.absent</package>${route(
            `<setBody><simple>header.CamelFileName</simple></setBody>
      <choice><when><simple>\${body} == 'north.xml'</simple><to uri="file:out/north"/></when><otherwise><to uri="file:out/rest"/></otherwise></choice>`,
            "file:inbox/?noop=true",
          )}`,
        ),
      ),
    );
    await until(
      () => existsSync(join(box.home, "out/north/north.xml")) && existsSync(join(box.home, "out/rest/south.xml")),
    );
    expect(readFileSync(join(box.home, "out/rest/south.xml"), "utf8")).to.equal("south.xml");
  });

  it("serves HTTP through a processor class, and REST definitions", async () => {
    const port = await freePort();
    await box.deploy("shop", {
      "META-INF/spring/a.xml": spring(
        `<bean id="shelf" class="org.acme.shelf"/>${context(`<restConfiguration host="127.0.0.1" port="${port}"/>
        <rest path="/items"><get uri="/{id}"><route>${reply("item ${header.id}")}</route></get></rest>
        ${route('<log message="${in.header.isbn}"/><process ref="shelf"/>', `jetty:http://127.0.0.1:${port}/shelf`)}`)}`,
      ),
      "org/acme/shelf.ts": 'export class shelf { process(x) { x.body = `Book ${x.headers.get("isbn")}`; } }',
    });
    expect(await (await fetch(`http://127.0.0.1:${port}/shelf?ISBN=7`)).text()).to.equal("Book 7");
    expect(await (await fetch(`http://127.0.0.1:${port}/items/3`)).text()).to.equal("item 3");
  });
});
