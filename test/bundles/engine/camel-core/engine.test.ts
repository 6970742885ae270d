import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { projectRoot, rejection, until } from "../../../support/index.ts";
import { bodies, escapeXml, routesTs, routesXml, sharedContainer } from "./support.ts";

const route = (steps, from = "direct:in", id = "") =>
  `<route${id && ` id="${id}"`}><from uri="${from}"/>${steps}</route>`;
const fail = '<throwException exceptionType="java.lang.IllegalArgumentException" message="boom"/>';
const codeIn = (page, language) =>
  new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(readFileSync(join(projectRoot, "docs", page), "utf8"))[1];

describe("the route engine", () => {
  const shared = sharedContainer();
  const deploy = (...routes) => shared.box.deploy("routes.xml", routesXml(routes.join("")));
  const ask = async (body?, headers?) => (await shared.box.request("direct:in", { body, headers })).body;
  const admin = () => shared.box.container.services.get("camel.Admin");

  describe("refuses a mistake with its line and cause", () => {
    for (const [steps, ...expected] of [
      ['<to uri="seda:a?sise=3"/>', "OPTION_UNKNOWN", 'Did you mean "size"?'],
      ['<split streamin="true"><simple>${body}</simple><stop/></split>', "OPTION_UNKNOWN", 'Did you mean "streaming"?'],
      ['<log message="${heder.x}"/>', "EXPRESSION_INVALID", 'Did you mean "header'],
      ["<filter><simple>${body}=='x'</simple><stop/></filter>", "EXPRESSION_INVALID", "a space on each side"],
      ['<to uri="dirct:a"/>', "COMPONENT_UNKNOWN", 'Did you mean "direct"?'],
      ['<bean ref="nobody"/>', "REFERENCE_MISSING", '"nobody"'],
      [
        '<aggregate aggregationStrategy="#class:StringAggregationStrategy"><correlationExpression><header>k</header></correlationExpression><stop/></aggregate>',
        "ROUTE_INVALID",
        "never completes",
      ],
    ]) {
      it(steps, async () => {
        const { message } = await rejection(deploy(route(`\n\n${steps}`)));
        for (const part of ["routes.xml:3:", ...expected]) expect(message).to.contain(part);
      });
    }
  });

  it("only waits while an endpoint or a policy that steps refer to lacks a placeholder's value", async () => {
    const named =
      '<endpoint id="e" uri="seda:a?size={{size}}"/><redeliveryPolicyProfile id="p" maximumRedeliveries="{{tries}}"/>';
    const steps =
      '<onException redeliveryPolicyRef="p"><exception>java.lang.Exception</exception></onException><to uri="ref:e"/>';
    const file = await shared.box.container.deploy.put(
      "routes.xml",
      `<camelContext xmlns="http://camel.apache.org/schema/spring">${named}${route(steps)}</camelContext>`,
    );
    expect([file.state, ...new Set(file.problems.map(({ code }) => code))]).to.deep.equal([
      "waiting",
      "REFERENCE_MISSING",
    ]);
  });

  describe("evaluates Simple", () => {
    for (const [text, body, expected] of [
      ["header.k", "x", "v"],
      ["${in.header.k}-${property.none}", "x", "v-"],
      ["$simple{body}", "x", "x"],
      ["${body.customer.name}/${body.nick}", { customer: { name: "Ada" } }, "Ada/"],
      ["${body.constructor}", {}, null],
      ["${body.split(',')[1].trim()}", "a, b", "b"],
      ["${body.replaceAll('(\\d+)', '<$1>')}", "a12", "a<12>"],
      ["${iif(${header.k} == 'v', ${body}, 'no')}", "yes", "yes"],
      ["${join(-)}", [1, 2], "1-2"],
      ["${substring(1,1)}", "'q'", "q"],
      ["${body[${header.path}]}", { a: { b: 1 } }, null],
      ["${bodyAs(Double)}!", "3", "3.0!"],
      ["${properties:none:else}", "", "else"],
      ["${date-with-timezone:header.at:America/New_York:yyyy-MM-dd'T'HH:mmXXX z}", "", "2021-07-01T08:00-04:00 EDT"],
    ]) {
      it(`${text}`, async () => {
        await deploy(route(`<setBody><simple>${escapeXml(text)}</simple></setBody>`));
        expect(await ask(body, { k: "v", path: "a][b", at: new Date("2021-07-01T12:00Z") })).to.deep.equal(expected);
      });
    }
  });

  it("keeps a message's text from adding options to a computed endpoint", async () => {
    await shared.box.deploy(
      "echo.ts",
      `import { component, registerComponent } from "caravanserai/camel-core";
      export const start = (ctx) => registerComponent(ctx.services, component({ schemes: ["echo"], summary: "", options: {}, lenient: true, produce: ({ extra }) => (x) => void (x.body = extra) }));`,
    );
    await deploy(route('<toD uri="echo:a?id=${body}&amp;n=1"/>'));
    expect(await ask("7+1&admin=true")).to.deep.equal([
      ["id", "7+1&admin=true"],
      ["n", "1"],
    ]);
  });

  it("tokenizes a body alike however it is cut into chunks", async () => {
    await deploy(
      ...["\\n", "::", "[;,]+"].map((token, index) =>
        route(`<split streaming="true"><tokenize token="${token}"/><to uri="mock:part"/></split>`, `direct:t${index}`),
      ),
    );
    const { Readable } = await import("node:stream");
    const parts = async (index, body) => {
      await shared.box.request(`direct:t${index}`, { body });
      return shared.box
        .mock("part")
        .received.splice(0)
        .map((part) => part.body);
    };
    await fc.assert(
      fc.asyncProperty(
        fc.string({ unit: fc.constantFrom("a", "é", "\n", ":", ";", ",") }),
        fc.integer({ min: 1, max: 4 }),
        fc.nat(2),
        async (text, size, index) => {
          const bytes = Buffer.from(text);
          const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_chunk, at) =>
            bytes.subarray(at * size, (at + 1) * size),
          );
          const lazy = { lazy: true, label: "test", bytes: () => bytes, stream: () => Readable.from(chunks) };
          expect(await parts(index, lazy)).to.deep.equal(await parts(index, text));
        },
      ),
      { seed: 7, numRuns: 400 },
    );

    const lengths = [3, 2_000_000, 1, 5, 700_000, 900_000];
    const long = Buffer.from(lengths.map((length) => "a".repeat(length)).join("::"));
    const blocks = Array.from({ length: Math.ceil(long.length / 65_536) }, (_block, at) =>
      long.subarray(at * 65_536, (at + 1) * 65_536),
    );
    expect(
      (await parts(1, { lazy: true, label: "long", bytes: () => long, stream: () => Readable.from(blocks) })).map(
        (part) => part.length,
      ),
    ).to.deep.equal(lengths);
  });

  it("calls beans with declared, written and usual parameters", async () => {
    const beans = `class Prices {
      static parameters = { quote: [{ xpath: "/order/@sku" }, { header: "currency" }] };
      async quote(sku, currency) { return sku + " in " + currency; }
      repeat(text, times) { return text.repeat(times); }
      sign(body, x) { return body + x.routeId; }
      nothing() {}
    }
    const prices = new Prices();`;
    await shared.box.deploy(
      "beans.ts",
      routesTs(
        'from("direct:in").routeId("!").bean(prices, "quote").bean(prices, "nothing").bean(prices, "sign").bean(prices, "repeat(${body}, 2)")',
        beans,
      ),
    );
    expect(await ask('<order sku="A7"/>', { currency: "EUR" })).to.equal("A7 in EUR!A7 in EUR!");
  });

  it("matches a TypeScript error by its class, its superclass and its cause", async () => {
    const steps = `from("direct:in").doTry().process((x) => { throw x.body === "own" ? new OutOfStock("none") : new Error("outer", { cause: Object.assign(new Error("x"), { code: "ECONNREFUSED" }) }); })
      .doCatch("com.acme.StockError").setBody("stock").doCatch("java.io.IOException").setBody("io").end()`;
    await shared.box.deploy(
      "errors.ts",
      routesTs(steps, "class StockError extends Error {}\nclass OutOfStock extends StockError {}"),
    );
    expect([await ask("own"), await ask("wrapped")]).to.deep.equal(["stock", "io"]);
  });

  it("reports a failure whose message holds a value that cannot be shown", async () => {
    await deploy(route(`<delay><constant>1</constant></delay>${fail}`));
    const unprintable = new (class {
      toString() {
        throw new Error("no text");
      }
    })();
    expect((await rejection(ask(unprintable, { due: new Date(NaN) }))).message).to.contain("boom");
  });

  it("continues after a failure, and picks the closest class", async () => {
    const clause = (type, name) =>
      `<onException><exception>java.lang.${type}</exception><continued><constant>true</constant></continued><to uri="mock:${name}"/></onException>`;
    await deploy(
      route(
        `${clause("Exception", "far")}${clause("RuntimeException", "near")}${fail}<setBody><simple>after \${exception.message}</simple></setBody>`,
      ),
    );
    expect([await ask("x"), bodies(shared.box, "far"), bodies(shared.box, "near")]).to.deep.equal([
      "after boom",
      [],
      ["x"],
    ]);
  });

  it("fails a split whose part failed, whatever the strategy returns", async () => {
    await deploy(
      route(
        `<split aggregationStrategy="#class:GroupedBodyAggregationStrategy"><simple>\${body}</simple><filter><simple>\${body} == 2</simple>${fail}</filter></split>`,
      ),
    );
    expect(await ask([1, 3])).to.deep.equal([1, 3]);
    expect((await rejection(ask([1, 2, 3]))).message).to.equal("boom");
  });

  it("goes on without the branches that outlast a timeout", async () => {
    await deploy(
      route(`<multicast parallelProcessing="true" timeout="30" aggregationStrategy="#class:StringAggregationStrategy">
      <pipeline><pollEnrich><constant>seda:go</constant></pollEnrich><to uri="mock:late"/></pipeline><setBody><constant>quick</constant></setBody></multicast>`),
    );
    expect(await ask("x")).to.equal("quick");
    await admin().send("seda:go", { body: "go" }, { pattern: "InOnly" });
    await until(() => bodies(shared.box, "late").length === 1);
  });

  it("reorders a stream, sending each message as soon as its turn has come", async () => {
    await deploy(
      route(
        '<resequence><streamConfig timeout="1h" capacity="3"/><simple>${body}</simple><to uri="mock:out"/></resequence>',
      ),
    );
    for (const body of [2, 1, 4, 3, 6, 5]) await ask(body);
    await until(() => bodies(shared.box, "out").length === 6);
    expect(bodies(shared.box, "out")).to.deep.equal([1, 2, 3, 4, 5, 6]);
  });

  it("lets routes call each other deeply, but not without end", async () => {
    await deploy(
      route(
        '<filter><simple>${body} != 0</simple><setBody><simple>${body}--</simple></setBody><to uri="direct:in"/></filter>',
      ),
    );
    expect(await ask(3000)).to.equal(0);
    expect((await rejection(ask(-1))).message).to.contain("10000 deep");
  });

  it("passes a long split through a seda queue that is shorter", async () => {
    await deploy(
      route('<split><simple>${body}</simple><to uri="seda:work" pattern="InOnly"/></split>'),
      route('<to uri="mock:out"/>', "seda:work"),
    );
    const numbers = Array.from({ length: 5000 }, (_number, index) => index);
    await ask(numbers);
    await until(() => bodies(shared.box, "out").length === numbers.length);
    expect(bodies(shared.box, "out")).to.deep.equal(numbers);
  });

  it("keeps two bundles' direct names apart", async () => {
    for (const name of ["a", "b"])
      await shared.box.deploy(
        `${name}.xml`,
        routesXml(
          route('<to uri="direct:own"/>', `direct:${name}`) +
            route(`<setBody><constant>${name}</constant></setBody>`, "direct:own"),
        ),
      );
    expect([(await shared.box.request("direct:a")).body, (await shared.box.request("direct:b")).body]).to.deep.equal([
      "a",
      "b",
    ]);
    expect((await rejection(shared.box.request("direct:own"))).message).to.contain("several bundles");
    expect((await rejection(shared.box.request("direct:c"))).message).to.contain("No consumers");
  });

  it("counts, traces and keeps failures, without showing credentials", async () => {
    await deploy(
      route(
        `<setBody id="greet"><simple>Hello \${body}</simple></setBody><filter><header>fail</header>${fail}</filter>`,
        "direct:in",
        "watched",
      ),
    );
    const seen = [];
    const end = admin().trace({ routeId: "watched" }, (snapshot) => seen.push(snapshot));
    await ask("Ada", { Authorization: "Bearer abc" });
    end();
    await rejection(ask("Bob", { fail: true }));
    expect(seen.map(({ stepId, body, headers }) => [stepId, body, headers.Authorization])).to.deep.equal([
      ["from", "Ada", "********"],
      ["greet", "Hello Ada", "********"],
      ["filter1", "Hello Ada", "********"],
      ["end", "Hello Ada", "********"],
    ]);
    expect(seen.at(-1).ending).to.not.equal(undefined);
    expect(admin().routes({ routeId: "watched" })[0].statistics).to.include({
      total: 2,
      completed: 1,
      failed: 1,
      inflight: 0,
    });
    expect(admin().detail({ routeId: "watched" }).steps[1].steps[0]).to.include({ total: 1, failed: 1 });
    const [failure] = admin().failures({ routeId: "watched" });
    expect(failure).to.include({ stepId: "throwException1", error: "boom", body: "Hello Bob" });
    expect(shared.box.container.log.entries().at(-1).message)
      .to.contain("Route watched failed at throwException1")
      .and.contain(failure.correlationId);
  });

  it("logs each step once org.apache.camel is at TRACE", async () => {
    await deploy(route("<setBody><constant>traced</constant></setBody>"));
    await shared.box.exec("log:set TRACE org.apache.camel");
    await ask("x");
    await shared.box.exec("log:set DEFAULT org.apache.camel");
    expect(
      shared.box.container.log
        .entries()
        .some(({ level, message }) => level === "TRACE" && /setBody.*Body: traced/.test(message)),
    ).to.equal(true);
  });

  it("holds a stopped seda route's messages until it starts", async () => {
    await deploy(route('<to uri="seda:work" pattern="InOnly"/>'), route('<to uri="mock:out"/>', "seda:work", "worker"));
    await admin().control("stop", { routeId: "worker" });
    await ask("kept");
    expect([admin().routes({ routeId: "worker" })[0].state, bodies(shared.box, "out")]).to.deep.equal(["Stopped", []]);
    await admin().control("start", { routeId: "worker" });
    await until(() => bodies(shared.box, "out").length === 1);
  });

  it("puts mocks in place of a route's source and target", async () => {
    shared.box.replaceEndpoint("kafka:*", "kafka");
    await deploy(route('<to uri="kafka:out?brokers=none"/>', "kafka:in?groupId=g"));
    await shared.box.request("kafka:in", { body: "x" });
    expect(bodies(shared.box, "kafka")).to.deep.equal(["x"]);
  });

  it("runs the manual's examples", async () => {
    await shared.box.deploy("manual.xml", codeIn("routes.md", "xml"));
    await shared.box.request("direct:orders", { body: "1,tea\n2,salt\n1,tea" });
    expect(bodies(shared.box, "new-orders")).to.deep.equal(["1,tea", "2,salt"]);
    await shared.box.deploy("ticker.ts", codeIn("components.md", "ts"));
    await deploy(route('<to uri="ticker:x?signature=!"/><to uri="mock:ticks"/>', "ticker:tick?every=5ms"));
    await until(() => bodies(shared.box, "ticks").includes("tick!"));
  });
});
