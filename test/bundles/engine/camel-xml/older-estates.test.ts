// What route files of Camel 2, Spring and Fuse rely on, beside their routes.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "chai";
import { escapeXml, route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";
import { serai } from "../../../support/serai.ts";
import { bean, blueprint, context } from "./files.ts";

const spring = (beans, inContext) =>
  `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:jee="http://www.springframework.org/schema/jee">${beans}
   <camelContext xmlns="http://camel.apache.org/schema/spring">${inContext}</camelContext></beans>`;
const setBody = (language, text) => `<setBody><${language}>${escapeXml(text)}</${language}></setBody>`;

describe("older estates", () => {
  const flows = useFlows();
  const ask = async (body, headers) => (await flows.box.request("direct:in", { body, headers })).body;

  it("fills placeholders with tokens and a key prefix of their own, and leaves double braces alone", async () => {
    flows.write({ "site.properties": "test.word=tea\nword=coffee\nwhich=word\nphrase=[[word]] for {{two}}" });
    const placeholder = `<propertyPlaceholder id="p" location="file:site.properties" prefixToken="[[" suffixToken="]]" propertyPrefix="test."/>`;
    const text = "[[phrase]], [[[[which]]]], [[absent:none]], {{{word}}} a]]";
    await flows.box.deploy("tokens.xml", spring("", placeholder + route("direct:in", setBody("constant", text))));
    expect(await ask()).to.equal("tea for {{two}}, tea, none, {{{word}}} a]]");
  });

  describe("a placeholder's evaluator", () => {
    const blueprint = (evaluator, value) => `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0">
      <property-placeholder xmlns="http://aries.apache.org/blueprint/xmlns/blueprint-ext/v1.2.0" evaluator="${evaluator}" placeholder-prefix="$[" placeholder-suffix="]">
        <default-properties><property name="town" value="Ulm"/></default-properties></property-placeholder>
      <bean id="text" class="java.lang.String"><argument value="${value}"/></bean>
      <camelContext xmlns="http://camel.apache.org/schema/blueprint">${route("direct:in", setBody("simple", "${ref:text}"))}</camelContext></blueprint>`;
    const variables = { ORDER_DESK_SERVICE_HOST: "desk", ORDER_DESK_SERVICE_PORT: "81", DESK_NAME: "order-desk" };
    before(() => Object.assign(process.env, variables));
    after(() => Object.keys(variables).forEach((name) => delete process.env[name]));

    it("has fabric8's functions, and JEXL's joining", async () => {
      await flows.box.deploy(
        "e.xml",
        blueprint(
          "fabric8",
          "$[service:order-desk] $[env:ORDER_DESK_SERVICE_PORT] $[service.host:absent:home] $[town]",
        ),
      );
      expect(await ask()).to.equal("desk:81 81 home Ulm");
      await flows.box.deploy("e.xml", blueprint("camel", "$[env+service:DESK_NAME] $[env+service:ABSENT:none]"));
      expect(await ask()).to.equal("desk:81 none");
      await flows.box.deploy("e.xml", blueprint("jexl", "$[town + ': ' + town]"));
      expect(await ask()).to.equal("Ulm: Ulm");
    });

    for (const [evaluator, value, code] of [
      ["fabric8", "$[k8s:secret:db/password]", "REFERENCE_MISSING"],
      ["jexl", "$[town ? town : town]", "REFERENCE_MISSING"],
      ["own", "x", "ELEMENT_UNSUPPORTED"],
    ]) {
      it(`makes no guess at ${value} of ${evaluator}`, async () => {
        expect((await rejection(flows.box.deploy("e.xml", blueprint(evaluator, value)))).code).to.equal(code);
      });
    }
  });

  it("reads a context in Camel's OSGi namespace, quoted Spring expressions, and a list's factory", async () => {
    const list = `<bean id="list" class="org.springframework.beans.factory.config.ListFactoryBean">
      <property name="sourceList"><list><value>#{'$'}{host}</value></list></property></bean>
      <bean id="stop" class="org.apache.camel.impl.DefaultShutdownStrategy"><property name="timeout" value="10"/></bean>`;
    const file = spring(list, route("direct:in", setBody("simple", "${ref:list}")))
      .replace("<camelContext", '<osgi:camelContext xmlns:osgi="http://camel.apache.org/schema/osgi"')
      .replace("</camelContext", "</osgi:camelContext");
    await flows.box.deploy("osgi.xml", file);
    expect(await ask()).to.deep.equal(["${host}"]);
  });

  it("makes a map of a map's factory", async () => {
    const sourceMap = '<map><entry key="de" value="Ulm"/><entry key="fr" value="Nice"/></map>';
    const towns = bean("towns", "org.springframework.beans.factory.config.MapFactoryBean", { sourceMap });
    const steps = `<setHeader name="towns"><ref>towns</ref></setHeader>${setBody("simple", "${header.towns[fr]} ${header.towns.size()}")}`;
    await flows.box.deploy("map.xml", spring(towns, route("direct:in", steps)));
    expect(await ask()).to.equal("Nice 2");
  });

  it("has the constants of libraries and of the bundle's own classes", async () => {
    const constants = [
      "javax.ws.rs.core.MediaType.APPLICATION_JSON",
      "org.apache.camel.component.http4.HttpMethods.PUT",
      "shop.Limits.MOST",
      "shop.Colour.RED",
    ];
    await flows.box.deploy("constants", {
      "package.json": '{ "name": "constants" }',
      "Limits.ts": "export class Limits { static MOST = 7; }",
      "Colour.ts": 'export enum Colour { RED = "red" }',
      "routes.xml": spring(
        "",
        route("direct:in", setBody("simple", constants.map((name) => `\${type:${name}}`).join(" "))),
      ),
    });
    expect(await ask()).to.equal("application/json PUT 7 red");
    const unknown = route("direct:other", setBody("simple", "${type:java.lang.Math.TAU}"));
    expect((await rejection(flows.deploy(unknown))).code).to.equal("EXPRESSION_INVALID");
  });

  it("reads a route as Camel dumps it", async () => {
    await flows.deploy(
      route("direct:in", setBody("constant", "a")).replace("<route", '<route rest="true" template="false"'),
    );
    expect(await ask()).to.equal("a");
  });

  it("lets a bean send with a JmsTemplate", async () => {
    const beans = `<bean id="factory" class="org.apache.activemq.ActiveMQConnectionFactory"><property name="brokerURL" value="vm://localhost?create=false"/></bean>
      <bean id="template" class="org.springframework.jms.core.JmsTemplate"><property name="connectionFactory" ref="factory"/><property name="defaultDestinationName" value="usual"/></bean>
      <bean id="teller" class="Teller"><property name="jms" ref="template"/></bean>`;
    await flows.box.deploy("teller", {
      "package.json": '{ "name": "teller" }',
      "Teller.ts": `export class Teller { jms; async tell(name) { await this.jms.convertAndSend("a"); await this.jms.convertAndSend(name, "b"); } }`,
      "routes.xml": spring(
        beans,
        route("direct:in", to("bean:teller?method=tell")) +
          route("jms:usual", to("mock:usual")) +
          route("jms:named", to("mock:named")),
      ),
    });
    await ask("named");
    await Promise.all([flows.received("usual", 1), flows.received("named", 1)]);
    expect([flows.bodies("usual"), flows.bodies("named")]).to.deep.equal([["a"], ["b"]]);
    expect((await rejection(ask("named?priority=9"))).message).to.contain("plain name");
  });

  it("sends to a bean by its bare name", async () => {
    await flows.box.deploy("bare", {
      "package.json": '{ "name": "bare" }',
      "Stamp.ts": 'export class Stamp { process(x) { x.body = "stamped"; } }',
      "routes.xml": spring('<bean id="stamp" class="Stamp"/>', route("direct:in", to("stamp"))),
    });
    expect(await ask("a")).to.equal("stamped");
  });

  it("blames a bean that a condition lacks, and not the step after it", async () => {
    const choice = '<choice><when><simple>${bean:absent?method=isOpen}</simple><log message="a"/></when></choice>';
    flows.write({ "lacking.xml": routesXml(route("direct:in", choice)) });
    const { stdout } = await serai(["check", "--json", flows.path("lacking.xml")]);
    expect(JSON.parse(stdout)[0].problems.map(({ code }) => code)).to.deep.equal(["REFERENCE_MISSING"]);
  });

  it("takes the files that an Ant filter's bean names", async () => {
    const filter = `<bean id="only" class="org.apache.camel.component.file.AntPathMatcherGenericFileFilter">
      <property name="includes" value="**/*.hl7"/><property name="excludes" value="old/**"/></bean>`;
    flows.write({ "ant/a.txt": "a", "ant/old/b.hl7": "b", "ant/z/c.hl7": "c" });
    const source = "file:ant?recursive=true&initialDelay=0&readLock=none&sortBy=file:name&filter=#only";
    await flows.box.deploy("ant.xml", spring(filter, route(source, `<convertBodyTo type="String"/>${to("mock:ant")}`)));
    await flows.received("ant", 1);
    expect(flows.bodies("ant")).to.deep.equal(["c"]);
  });

  it("finds a service by a JndiObjectFactoryBean", async () => {
    const beans = `<bean id="word" class="java.lang.String"><constructor-arg value="tea"/></bean>
      <bean id="found" class="org.springframework.jndi.JndiObjectFactoryBean"><property name="jndiName" value="java:comp/env/word"/></bean>`;
    await flows.box.deploy("jndi.xml", spring(beans, route("direct:in", setBody("simple", "${ref:found}"))));
    expect(await ask()).to.equal("tea");
  });

  it("reads Simple's old form, and leaves a file's name alone", async () => {
    const send = await flows.through(`<choice>
      <when><simple>body.trim().startsWith("A")</simple>${setBody("simple", "header[id].toUpperCase()")}</when>
      <otherwise>${setBody("simple", "body.txt")}</otherwise></choice>`);
    expect((await send(" Ab", { id: "x" })).body).to.equal("X");
    expect((await send("B")).body).to.equal("body.txt");
  });

  it("finds services by their JNDI names", async () => {
    const service = `export const start = (ctx) => ctx.services.register(["a.Desk", "desks/main"], { greet: (body) => body + "!" }, { "osgi.jndi.service.name": "desks/main" });`;
    await flows.box.deploy("desk.ts", service);
    const lookUps = [
      'jndi-name="osgi:service/desks/main" expected-type="a.Desk"',
      'jndi-name="osgi:service/a.Desk/(osgi.jndi.service.name=desks/main)"',
      'jndi-name="java:comp/env/desks/main"',
    ];
    const beans = lookUps.map((attributes, index) => `<jee:jndi-lookup id="d${index}" ${attributes}/>`);
    await flows.box.deploy(
      "j.xml",
      spring(beans.join(""), route("direct:in", lookUps.map((_one, index) => to(`bean:d${index}`)).join(""))),
    );
    expect(await ask("hi")).to.equal("hi!!!");
  });

  it("calls another bundle's route through nmr:, and a route through a proxy", async () => {
    await flows.box.deploy("pong.xml", routesXml(route("nmr:pong", setBody("simple", "${body} pong"))));
    await flows.box.deploy("ping", {
      "META-INF/spring/ping.xml": spring(
        '<bean id="player" class="Player"><property name="table" ref="table"/></bean>',
        `<proxy id="table" serviceInterface="a.Table" serviceUrl="direct:table"/>
        ${route("direct:in", to("bean:player?method=play")) + route("direct:table", to("nmr:pong"))}`,
      ),
      "Player.ts": "export class Player { table: any; play(body: string) { return this.table.serve(body); } }",
    });
    expect(await ask("ping")).to.equal("ping pong");
  });

  it("takes the beans of nmr:, of Restlet's threads and of a metrics policy, and says what they do not do", async () => {
    const beans = `<bean id="nmr" class="org.apache.servicemix.camel.nmr.ServiceMixComponent">
        <property name="nmr"><reference interface="org.apache.servicemix.nmr.api.NMR"/></property></bean>
      <bean id="restlet" class="org.apache.camel.component.restlet.RestletComponent"><property name="maxThreads" value="9"/></bean>
      <bean id="timed" class="org.apache.camel.component.metrics.routepolicy.MetricsRoutePolicy"/>`;
    await flows.box.deploy("pong.xml", routesXml(route("nmr:pong", setBody("simple", "${body} pong"))));
    await flows.box.deploy("ping.xml", blueprint(beans + context(route("direct:in", to("nmr:pong")))));
    expect(await ask("ping")).to.equal("ping pong");
    expect(await flows.box.exec("log:display")).to.match(
      /"maxThreads" has no effect[^]*MetricsRoutePolicy has no effect/,
    );
    const withPort = blueprint(beans.replace("maxThreads", "port") + context(""));
    expect((await rejection(flows.box.deploy("port.xml", withPort))).code).to.equal("CLASS_UNSUPPORTED");
  });

  it("tells a library's class that it lacks from the project's own, and takes a service for either", async () => {
    const deploy = (className) =>
      flows.box.deploy("class.xml", blueprint(`<bean class="${className}"/>${context("")}`));
    const lacking = "org.apache.camel.processor.interceptor.DefaultDebugger";
    for (const [className, code] of [
      ["com.acme.Orders", "CLASS_MISSING"],
      ["org.apache.camel.example.sql.OrderBean", "CLASS_MISSING"],
      ["org.springframework.data.mongodb.core.MongoTemplate", "CLASS_UNSUPPORTED"],
      ["io.fabric8.quickstarts.camel.Orders", "CLASS_MISSING"],
      ["io.fabric8.mq.camel.AMQComponent", "CLASS_UNSUPPORTED"],
      [lacking, "CLASS_UNSUPPORTED"],
    ])
      expect((await rejection(deploy(className))).code, className).to.equal(code);
    await flows.box.deploy("own.ts", `export const start = (ctx) => ctx.services.register("${lacking}", {});`);
    await until(() => flows.box.container.deploy.files().every(({ state }) => state === "deployed"));
  });

  it("logs to the logger bean that a step names, or to the only one", async () => {
    const logger = (id) =>
      `<bean id="${id}" class="org.slf4j.LoggerFactory" factory-method="getLogger"><constructor-arg value="of.${id}"/></bean>`;
    const loggersOf = async (beans, steps) => {
      await flows.box.deploy("logs.xml", blueprint(beans + context(route("direct:in", steps))));
      await flows.box.exec("log:clear");
      await ask("line");
      const entries = flows.box.container.log.entries().filter(({ message }) => message.includes("line"));
      return entries.map((entry) => entry.logger);
    };
    const plain = `<log message="line" logName="own"/>${to("log:path")}`;
    expect(await loggersOf(logger("a"), plain)).to.eql(["of.a", "of.a"]);
    expect(await loggersOf(logger("a") + logger("b"), `${plain}<log message="line" loggerRef="b"/>`)).to.eql([
      "own",
      "path",
      "of.b",
    ]);
    expect(await loggersOf("", '<log message="line" logName="own" loggerRef="none"/>')).to.eql(["own"]);
  });

  it("logs each send for a LoggingEventNotifier, a failed one too, and says what it leaves out", async () => {
    const notifier = bean("events", "org.apache.camel.management.LoggingEventNotifier", {
      logName: "TIMER",
      ignoreExchangeSendingEvents: true,
    });
    const failing = route(
      "direct:bad",
      '<throwException exceptionType="java.lang.IllegalStateException" message="no stock"/>',
    );
    await flows.box.exec("log:clear");
    await flows.box.deploy(
      "events.xml",
      blueprint(notifier + context(route("direct:in", to("mock:a") + to("direct:bad") + to("mock:never")) + failing)),
    );
    expect((await rejection(ask(""))).message).to.include("no stock");
    const log = await flows.box.exec("log:display");
    expect(log.match(/logs only the sends/g)).to.have.length(1);
    expect(log.match(/(?<=TIMER .* exchange ).*(?= \d+ ms)|sending to/g)).to.eql([
      "sent to: mock:a took:",
      "sent to: direct:bad took:",
    ]);
  });

  it("writes nulls for Gson's bean, and says so until serializeNulls is set", async () => {
    const marshalled = async (properties) => {
      await flows.box.exec("log:clear");
      const gson = `<bean id="gson" class="org.apache.camel.component.gson.GsonDataFormat">${properties}</bean>`;
      await flows.box.deploy("gson.xml", blueprint(gson + context(route("direct:in", '<marshal ref="gson"/>'))));
      return [await ask({ a: null }), (await flows.box.exec("log:display")).includes("Gson would leave out")];
    };
    expect(await marshalled("")).to.eql(['{"a":null}', true]);
    expect(await marshalled('<property name="serializeNulls" value="true"/>')).to.eql(['{"a":null}', false]);
    expect(await marshalled('<property name="serializeNulls" value="false"/>')).to.eql(["{}", false]);
  });

  it("runs the route inside a rest verb for its own from too", async () => {
    const port = await freePort();
    const rest = `<restConfiguration host="127.0.0.1" port="${port}"/><rest path="/echo"><get uri="/{name}">
      <route id="hello"><from uri="direct:in"/><setBody id="greet"><simple>Hello \${header.name}</simple></setBody></route></get></rest>`;
    await flows.box.deploy("rest.xml", spring("", rest));
    expect(await (await fetch(`http://127.0.0.1:${port}/echo/Ada`)).text()).to.equal("Hello Ada");
    expect(await ask("", { name: "Bo" })).to.equal("Hello Bo");
  });

  it("names JSON's fields as Jackson and Gson do, and leaves empty ones out", async () => {
    const order = { userID: 1, orderLines: [{ unitPrice: 2, note: "" }], byCode: new Map([["aB", null]]) };
    const marshalled = async (options) =>
      (await (await flows.through(`<marshal><json ${options}/></marshal>`))(order)).body;
    expect(
      await marshalled('namingStrategy="SNAKE_CASE" include="NON_EMPTY" enableJaxbAnnotationModule="false"'),
    ).to.equal('{"user_id":1,"order_lines":[{"unit_price":2}],"by_code":{"aB":null}}');
    expect(await marshalled('fieldNamingPolicy="LOWER_CASE_WITH_DASHES"')).to.contain('{"user-i-d":1,"order-lines"');
    const read = await flows.through(
      '<unmarshal><json namingStrategy="SNAKE_CASE" unmarshalType="a.Order"/></unmarshal>',
    );
    expect((await read('{"order_lines":[{"unit_price":2}]}')).body).to.eql({ orderLines: [{ unitPrice: 2 }] });
    expect((await rejection(read('{"a_b":1,"A_B":2}'))).message).to.contain('both be named "aB"');
  });

  it("waits for the rules of bean-validator:, and then gives their violations", async () => {
    const steps = `<doTry>${to("bean-validator://order")}<doCatch><exception>org.apache.camel.component.bean.validator.BeanValidationException</exception>
      ${setBody("simple", "${exception.constraintViolations[0].propertyPath}")}</doCatch></doTry>`;
    const { code, hint } = await rejection(flows.through(steps));
    expect(`${code} ${hint}`).to.match(/^CLASS_MISSING .*order\.schema\.json/);
    await flows.box.deploy(
      "rules.ts",
      `export const start = (ctx) => ctx.services.register("order", { "~standard": {
      validate: (value) => (value.id ? { value } : { issues: [{ message: "is needed", path: ["id"] }] }) } });`,
    );
    expect(await ask({ id: 1 })).to.eql({ id: 1 });
    expect(await ask({})).to.equal("id");
    await flows.box.undeploy("flow.xml");
    flows.write({ "order.schema.json": '{"properties":{"qty":{"minimum":1}}}' });
    await flows.through(steps);
    expect(await ask('{"qty":0}')).to.equal("qty");
  });

  it("counts and times with metrics:", async () => {
    const uris = [
      "timer:t?action=start",
      "counter:left?decrement=2",
      "marks",
      "histogram:size?value=5",
      "timer:t?action=stop",
    ];
    const send = await flows.through(
      uris.map((uri) => to(`metrics:${uri}`)).join("") + '<toD uri="metrics:counter:os.${body}"/>',
    );
    await send("linux");
    expect((await send("linux", { CamelMetricsHistogramValue: 7 })).headers).to.eql({});
    const metrics = flows.box.container.services
      .references("serai.MetricSource")
      .flatMap(({ service }) => service.collect());
    const figures = metrics.flatMap(({ name, samples }) =>
      samples.map(({ labels, value }) => `${name} ${labels?.name} ${value}`),
    );
    expect(figures).to.include.members(
      ["counter left -4", "counter os.linux 2", "meter_total marks 2", "histogram_sum size 12", "timer_count t 2"].map(
        (figure) => `serai_flow_${figure}`,
      ),
    );
  });

  it("opens MQTT's WebSocket with the headers in a bean", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const keys = [];
    server.on("upgrade", ({ headers }, socket) => {
      keys.push(headers["x-key"]);
      socket.destroy();
    });
    const headers =
      '<bean id="h" class="java.util.Properties"><constructor-arg><props><prop key="X-Key">k1</prop></props></constructor-arg></bean>';
    const uri = `paho-mqtt5:a?brokerUrl=ws://127.0.0.1:${server.address().port}&customWebSocketHeaders=#h`;
    try {
      await flows.box.deploy("ws.xml", spring(headers, route("direct:in", to(uri))));
      await until(() => keys.includes("k1"));
    } finally {
      server.close();
    }
  });

  it("does not send Camel 2's options to an HTTP server as its query", async () => {
    const refusal = await rejection(flows.through(to("http4://127.0.0.1:1/a?urlRewrite=#mine")));
    expect(refusal.code).to.equal("OPTION_UNSUPPORTED");
  });
});
