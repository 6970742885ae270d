import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { blueprint, context, placesOf, reply, route, spring } from "./files.ts";

describe("beans in route files", () => {
  let box;
  const ask = async (body?) => (await box.request("direct:in", { body })).body;
  const deploy = (xml, modules) => box.deploy("app", { "META-INF/spring/beans.xml": xml, ...modules });
  const calling = (ref, method) => context(route(`<bean ref="${ref}" method="${method}"/>`));
  before(async () => {
    box = await startContainer();
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  });
  after(() => box.stop());

  it("converts text to the types that the class declares", async () => {
    await deploy(
      spring(`<bean id="b" class="Typed" p:limit="5000" p:strict="false" p:rate="1.5" p:code="007">
      <constructor-arg value="01"/><constructor-arg><map/></constructor-arg><constructor-arg value="2"/></bean>${calling("b", "state")}`),
      {
        "Typed.ts": `interface Other { code: number }
export class Typed {
  limit!: number; // code: number
  private strict?: boolean;
  code: string | undefined;
  constructor(readonly zip: string, readonly table: Record<string, string>, readonly size: number) {}
  setRate(value: number) { this.twice = value + value; }
  state() { return JSON.stringify(this); }
}`,
      },
    );
    expect(JSON.parse(await ask())).to.deep.equal({
      zip: "01",
      table: {},
      size: 2,
      limit: 5000,
      strict: false,
      twice: 3,
      code: "007",
    });
  });

  it("finds a method that stands past text which looks like the end of its class", async () => {
    await deploy(spring(`<bean id="b" class="Own" init-method="open"/>${calling("b", "state")}`), {
      "Own.ts":
        "export class Own {\n  form = `{\n}`;\n  open() { this.form += '!'; }\n  state() { return this.form; }\n}",
    });
    expect(await ask()).to.equal("{\n}!");
  });

  it("says where a prefix of a declared parameter belongs", async () => {
    const source =
      'export class Own { static parameters = { go: [{ xpath: "/c:claim" }] }; go(claim: string) { return claim; } }';
    expect(
      (await rejection(deploy(spring(`<bean id="b" class="Own"/>${calling("b", "go")}`), { "Own.ts": source })))
        .message,
    ).to.include("namespaces: { c:");
  });

  it("sets arguments and properties: values, references, inner beans and collections", async () => {
    await deploy(
      spring(`
      <bean id="base" abstract="true" p:region="north"/>
      <bean id="part" name="piece" class="com.acme.Part"><constructor-arg value="outer"/></bean>
      <util:list id="sizes" value-type="java.lang.Integer"><value>1</value><value>2</value></util:list>
      <bean id="whole" parent="base" class="com.acme.Whole" p:part-ref="piece">
        <constructor-arg index="1" value="second"/><constructor-arg type="int" value="1"/>
        <property name="limit" value="25"/><property name="strict" value="true"/><property name="code" value="007"/>
        <property name="label" value="x"/><property name="sizes" ref="sizes"/>
        <property name="inner"><bean class="com.acme.Part"><constructor-arg><value>inner</value></constructor-arg></bean></property>
        <property name="table"><map><entry key="a" value="1"/><entry key="b" value-ref="part"/><entry key="c"><null/></entry></map></property>
        <property name="texts"><props><prop key="k">v</prop></props></property>
      </bean>${calling("whole", "state")}`),
      {
        "com/acme/Part.ts": "export class Part { constructor(readonly name: string) {} }",
        "Whole.ts": `export class Whole { limit = 0; strict = false; code = ""; given: unknown[]; shown = "";
        constructor(...given: unknown[]) { this.given = given; }
        setLabel(label: string) { this.shown = label.toUpperCase(); }
        state() { return JSON.stringify(this); } }`,
      },
    );
    expect(JSON.parse(await ask())).to.deep.equal({
      given: [1, "second"],
      region: "north",
      part: { name: "outer" },
      limit: 25,
      strict: true,
      code: "007",
      shown: "X",
      sizes: [1, 2],
      inner: { name: "inner" },
      table: { a: "1", b: { name: "outer" }, c: null },
      texts: { k: "v" },
    });
  });

  it("calls factory, init and destroy methods, in the order of dependence", async () => {
    const events = [];
    const registration = box.container.services.register("test.Events", events);
    await deploy(
      blueprint(`<reference id="events" interface="test.Events"/>
      <bean id="second" factory-ref="first" factory-method="child" init-method="open" destroy-method="close"><argument value="second"/></bean>
      <bean id="first" class="Life" factory-method="of" init-method="open" destroy-method="close"><argument ref="events"/><argument value="first"/></bean>`),
      {
        "Life.ts": `export class Life { constructor(readonly events: string[], readonly name: string) {}
        static of(events: string[], name: string) { return new Life(events, name); }
        child(name: string) { return new Life(this.events, name); }
        async open() { await null; this.events.push("open " + this.name); }
        close() { this.events.push("close " + this.name); } }`,
      },
    );
    await box.undeploy("app");
    registration.unregister();
    expect(events).to.deep.equal(["open first", "open second", "close second", "close first"]);
  });

  it("lets two beans refer to each other, but refuses one that is its own argument", async () => {
    const modules = { "Pair.ts": "export class Pair { mutual() { return this.other.other === this; } }" };
    await deploy(
      spring(
        `<bean id="a" class="Pair" p:other-ref="b"/><bean id="b" class="Pair" p:other-ref="a"/>${calling("a", "mutual")}`,
      ),
      modules,
    );
    expect(await ask()).to.equal(true);
    const error = await rejection(
      deploy(spring('<bean id="a" class="Pair"><constructor-arg ref="a"/></bean>'), modules),
    );
    expect(error.message).to.include("cannot be made before itself");
    expect(await ask()).to.equal(true);
  });

  it("binds beanType, and takes XPath values and headers as parameters", async () => {
    await deploy(spring(context(route('<bean beanType="sample.Metrics" method="line"/>'))), {
      "src/sample/Metrics.ts": `export class Metrics { static parameters = { line: [{ xpath: "/partner/@id" }, { header: "user" }] };
        line(id: string, user: string) { return id + ":" + user; } }`,
    });
    expect((await box.request("direct:in", { body: '<partner id="12"/>', headers: { user: "ann" } })).body).to.equal(
      "12:ann",
    );
  });

  it("waits for a missing class, and takes a service of that name", async () => {
    const error = await rejection(
      box.deploy("waits.xml", spring(`\n<bean id="b" class="com.acme.Late"/>${calling("b", "word")}`)),
    );
    expect(placesOf(error)).to.deep.equal(["2 CLASS_MISSING"]);
    expect(error.message).to.include("com/acme/Late.ts");
    await box.deploy(
      "late.ts",
      'export function start(ctx) { ctx.services.register("com.acme.Late", { word: () => "here" }); }',
    );
    expect(await until(() => ask())).to.equal("here");
  });

  it("exports a service that another bundle refers to by a filter", async () => {
    const waiting = await rejection(
      box.deploy(
        "user.xml",
        blueprint(`<reference id="g" interface="acme.Greeter" filter="lang=fr"/>${calling("g", "greet")}`),
      ),
    );
    expect(waiting.code).to.equal("REFERENCE_MISSING");
    const exported = (
      lang,
      word,
    ) => `<service interface="acme.Greeter"><service-properties><entry key="lang" value="${lang}"/></service-properties>
      <bean class="Greeter"><property name="word" value="${word}"/></bean></service>`;
    await box.deploy("greeters", {
      "OSGI-INF/blueprint/a.xml": blueprint(exported("en", "Hello") + exported("fr", "Bonjour")),
      "Greeter.ts": "export const Greeter = { word: '', greet(name: string) { return `${this.word} ${name}`; } };",
    });
    expect(await until(() => ask("Ann"))).to.equal("Bonjour Ann");
  });

  it("follows a service through its provider's update and a restart", async () => {
    const home = temporaryFolder();
    const provider = (word) =>
      blueprint(
        `<service interface="acme.Word"><bean class="java.lang.String"><argument value="${word}"/></bean></service>`,
      );
    const word = async (running) => (await running.request("direct:in")).body;
    const first = await startContainer({ home });
    try {
      await first.deploy("z.xml", provider("one"));
      await first.deploy(
        "a.xml",
        blueprint(`<reference id="w" interface="acme.Word"/>${context(route(reply("${ref:w}")))}`),
      );
      await first.deploy("z.xml", provider("two"));
      expect(await word(first)).to.equal("two");
    } finally {
      await first.stop();
    }
    const second = await startContainer({ home });
    expect(await word(second).finally(() => second.stop())).to.equal("two");
  });

  it("knows Java's exceptions and Camel's strategies, repositories and template by name", async () => {
    await deploy(
      spring(`
      <bean id="oops" class="java.lang.IllegalArgumentException"><constructor-arg value="Forced"/></bean>
      <bean id="join" class="org.apache.camel.processor.aggregate.StringAggregationStrategy" p:delimiter="+"/>
      <bean id="seen" class="org.apache.camel.processor.idempotent.MemoryIdempotentRepository" factory-method="memoryIdempotentRepository"/>
      <bean id="asker" class="Asker" p:template-ref="template"/>
      ${context(
        `<template id="template"/>${route('<bean ref="asker"/>')}${route(
          `
        <split strategyRef="join"><tokenize token=","/><idempotentConsumer messageIdRepositoryRef="seen"><simple>\${body}</simple>
          <doTry><throwException ref="oops"/><doCatch><exception>java.lang.RuntimeException</exception>${reply("${exception.message}")}</doCatch></doTry>
        </idempotentConsumer></split>`,
          "direct:inner",
        )}`,
      )}`),
      {
        "Asker.ts":
          'export class Asker { ask(body: string) { return this.template.requestBody("direct:inner", body); } }',
      },
    );
    expect(await ask("a,a,b")).to.equal("Forced+a+Forced");
  });

  const slips = {
    "a mistyped property": [
      '<bean id="a" class="Thing">\n<property name="limmit" value="1"/></bean>',
      "2 OPTION_UNKNOWN",
      'Did you mean "limit"?',
    ],
    "a value of the wrong type": [
      '<bean id="a" class="Thing">\n<property name="limit" value="many"/></bean>',
      "2 OPTION_INVALID",
      "must be a number",
    ],
    "a mistyped reference": [
      '<bean id="thing" class="Thing"/>\n<bean class="Thing" p:next-ref="thnig"/>',
      "2 REFERENCE_MISSING",
      'Did you mean "thing"?',
    ],
    "a missing init method": [
      '\n<bean class="Thing" init-method="fial"/>',
      "2 DEFINITION_INVALID",
      'Did you mean "fail"?',
    ],
    "an init method that throws": [
      '\n<bean id="a" class="Thing" init-method="fail"/>',
      "2 BEAN_FAILED",
      "out of order",
    ],
    "a malformed filter": ['\n<osgi:reference id="a" interface="acme.A" filter="(a=1"/>', "2 FILTER_INVALID", "(a=1"],
    "an id used twice": [
      '<bean id="a" class="Thing"/>\n<bean id="a" class="Thing"/>',
      "2 DEFINITION_INVALID",
      "used twice",
    ],
    "a file that lacks the export": ['\n<bean class="Other"/>', "2 CLASS_MISSING", 'Did you mean "Otter"?'],
  };
  for (const [slip, [beans, place, words]] of Object.entries(slips)) {
    it(`says where and why for ${slip}`, async () => {
      const modules = {
        "Thing.ts": 'export class Thing { limit = 0; next?: Thing; fail() { throw new Error("out of order"); } }',
        "Other.ts": "export class Otter {}",
      };
      const error = await rejection(deploy(spring(beans), modules));
      expect(placesOf(error)).to.deep.equal([place]);
      expect(error.message).to.include(words);
    });
  }
});
