import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { freePort, projectRoot, rejection, temporaryFolder, until, writeFiles } from "../../../support/index.ts";

const IMPORTS = `import { body, constant, deadLetterChannel, defaultErrorHandler, errorHandler, from, header, intercept, interceptFrom, interceptSendToEndpoint,
  jsonpath, method, onCompletion, onException, rest, restConfiguration, simple, tokenize, variable, exchangeProperty, xpath } from "caravanserai/routes";
  class Refused extends Error {}
  const join = (all, next) => all ? Object.assign(all, { body: all.body + "+" + next.body }) : next;
  const digits = { "~standard": { validate: (text) => /^\\d+$/.test(text) ? { value: Number(text) } : { issues: [{ message: "no digits" }] } } };`;

describe("the route builder", () => {
  let box;
  const deploy = (items) => box.deploy("built.ts", `${IMPORTS}\nexport const routes = [${items}];`);
  const ask = async (body?) => (await box.request("direct:in", { body })).body;
  const received = (name) => box.mock(name).received.map(({ body }) => body);
  before(async () => {
    box = await startContainer();
  });
  afterEach(() => box.undeploy("built.ts"));
  after(() => box.stop());

  const helpers =
    'from("direct:a").setBody((x) => x.body + "a"), from("direct:b").setBody((x) => x.body + "b"), from("direct:fail").throwException(Refused, "no")';
  const replies = [
    ['.setBody(" ${body} {{word:w}} ")', "x", " ${body} w "],
    [".setBody(7)", "x", 7],
    [".setBody(constant([1]))", "x", [1]],
    ['.setBody(async (x) => x.body + "!").transform(simple("<${body}>"))', "x", "<x!>"],
    [
      '.setHeaders({ a: 1, b: "2", c: 3 }).removeHeader("a").removeHeaders("c*").setBody((x) => x.headers.keys().join())',
      "",
      "b",
    ],
    [
      '.setProperty("p", body()).setVariable("v", exchangeProperty("p")).removeProperty("p").setBody("").setBody(variable("v"))',
      "x",
      "x",
    ],
    [
      '.choice().when((x) => x.body === "a").setBody("1").when(simple("${body} == \'b\'")).setBody("2").otherwise().setBody("3").end().to("direct:a")',
      "b",
      "2a",
    ],
    [
      '.choice().when(header("no")).stop().otherwise().choice().when(body()).setBody("in").end().to("direct:a").end().to("direct:b")',
      "x",
      "inab",
    ],
    ['.filter(() => false).setBody("no").end().to("direct:a")', "x", "xa"],
    ['.split(tokenize(","), { aggregationStrategy: join }).to("direct:a").end()', "1,2", "1a+2a"],
    [
      '.multicast({ aggregationStrategy: join }).to("direct:a").pipeline().to("direct:b").to("direct:b").end().end()',
      "x",
      "xa+xbb",
    ],
    ['.recipientList(() => ["direct:a", "direct:b"], { aggregationStrategy: { aggregate: join } })', "x", "xa+xb"],
    ['.routingSlip("direct:a,direct:b").toD("direct:${header.none}a")', "x", "xaba"],
    ['.dynamicRouter((x) => x.body.length < 3 ? "direct:a" : null)', "x", "xaa"],
    ['.enrich("direct:a", join).request("direct:b")', "x", "x+xab"],
    ['.to("seda:held").setBody("").pollEnrich("seda:held", { timeout: "5s" })', "x", "x"],
    ['.loop(2).to("direct:a").end().loopWhile((x) => x.body.length < 4).to("direct:b")', "x", "xaab"],
    ['.loadBalance({ failover: [Refused] }).to("direct:fail").to("direct:b")', "x", "xb"],
    [
      '.loadBalance({ weighted: [0, 1], roundRobin: true }).to("direct:a").to("direct:b").end().loadBalance({ sticky: body() }).to("direct:a")',
      "x",
      "xba",
    ],
    [
      '.delay(1).throttle(100, { period: "1s", per: body() }).threads(2).transacted().log("${body}", { level: "DEBUG" }).to("direct:a")',
      "x",
      "xa",
    ],
    ['.claimCheck("Push").setBody("").claimCheck("Pop")', "x", "x"],
    [".validate((x) => x.body).validate(digits).setBody((x) => x.body + 1)", "41", 42],
    [
      '.bean({ twice: (text) => text + text }, "twice").setBody(method({ size: (text) => text.length }, "size")).process((x) => { x.body++; })',
      "ab",
      5,
    ],
    ['.unmarshal("json").sort().marshal("json").convertBodyTo("String")', "[2,1]", "[1,2]"],
    [
      '.setBody(xpath("/p:a/@n", { namespaces: { p: "urn:p" }, resultType: "String" })).setBody(jsonpath("$.b"))',
      `<a xmlns="urn:p" n='{"b":3}'/>`,
      3,
    ],
    [
      '.doTry().to("direct:fail").doCatch("IOException").setBody("io").doCatch(Refused).setBody("caught").doFinally().to("direct:a").end()',
      "x",
      "caughta",
    ],
    [
      '.onException("IOException", { handled: true }).setBody(simple("${exception.message}")).end().throwException("IOException", "bad ${body}")',
      "x",
      "bad x",
    ],
    ['.use((steps) => steps.to("direct:a")).stop().to("direct:b")', "x", "xa"],
  ];
  for (const [steps, body, expected] of replies) {
    it(`runs ${steps}`, async () => {
      await deploy(`from("direct:in")${steps}, ${helpers}`);
      expect(await ask(body)).to.deep.equal(expected);
    });
  }

  it("drops duplicates, resequences, aggregates and taps", async () => {
    await deploy(`from("direct:in").wireTap("mock:tap").idempotentConsumer(body()).resequence(body(), { batchSize: 3, batchTimeout: "20s" })
      .aggregate("all", { completionSize: () => 3 }).to("mock:out")`);
    await Promise.all(["b", "c", "b", "a"].map(ask));
    await until(() => received("out").length > 0 && received("tap").length === 4);
    expect(received("out")).to.deep.equal([["a", "b", "c"]]);
  });

  it("sends to a queue one way unless a reply is asked for", async () => {
    await deploy(
      'from("direct:in").to("seda:q").setBody((x) => x.body + "-").request("seda:q"), from("seda:q").setBody((x) => x.body + "q")',
    );
    expect(await ask("x")).to.equal("x-q");
  });

  it("shares error handling and intercepts among a module's routes", async () => {
    await deploy(`errorHandler(deadLetterChannel("mock:dead", { maximumRedeliveries: 2, redeliveryDelay: 0, onRedelivery: (x) => { x.body += "r"; } })),
      onException(Refused, { continued: true }).setBody("went on"), onCompletion({ onCompleteOnly: true }).to("mock:done"),
      interceptFrom("direct:in").to("mock:entered"), intercept({ onWhen: () => false }).to("mock:never"),
      interceptSendToEndpoint("mock:real", { skipSendToOriginalEndpoint: true }).to("mock:instead"),
      from("direct:in").filter((x) => x.body === "own").throwException(Refused, "no").to("mock:real").stop().end().throwException("IOException", "no"),
      from("direct:own", { id: "own" }).errorHandler(defaultErrorHandler()).throwException("IOException", "no")`);
    await ask("own");
    await ask("x");
    expect((await rejection(box.request("direct:own"))).message).to.include("no");
    expect(["entered", "instead", "real", "never"].map(received)).to.deep.equal([["own", "x"], ["went on"], [], []]);
    expect(received("dead")).to.have.length(1);
    expect(received("dead")[0]).to.match(/^xr/);
    expect(received("done")).to.include("went on");
  });

  it("serves REST operations, and answers a failed schema with 400", async () => {
    const port = await freePort();
    await deploy(`restConfiguration({ host: "127.0.0.1", port: ${port} }), from("direct:one").setBody(simple("order \${header.id}")),
      rest("/orders").get("/{id}", "direct:one").post("/", (steps) => steps.convertBodyTo("String").validate(digits).setBody((x) => "n=" + x.body))`);
    const post = (body) => fetch(`http://127.0.0.1:${port}/orders`, { method: "POST", body });
    expect(await (await fetch(`http://127.0.0.1:${port}/orders/7`)).text()).to.equal("order 7");
    expect(await (await post("12")).text()).to.equal("n=12");
    expect((await post("x")).status).to.equal(400);
  });

  it("validates against a schema file", async () => {
    writeFiles(box.home, { "order.json": '{ "type": "object", "required": ["id"] }' });
    await deploy('from("direct:in").validate("order.json")');
    expect(await ask('{"id":1}')).to.equal('{"id":1}');
    expect((await rejection(ask("{}"))).message).to.include("id");
  });

  it("names the TypeScript line of a step that is refused", async () => {
    const error = await rejection(
      box.deploy(
        "built.ts",
        'import { from } from "caravanserai/routes";\nexport const routes = [from("direct:in")\n.log("a")\n.to("seda:a?siez=1")];',
      ),
    );
    expect(error.message).to.include("built.ts:4:").and.include('Did you mean "size"?');
  });

  it("names the part and the file that a schema refuses", async () => {
    await deploy('from("direct:in").split(tokenize(",")).validate(digits)');
    const error = await rejection(box.request("direct:in", { body: "1,x", headers: { CamelFileName: "acme.csv" } }));
    expect(error.message).to.equal("Part 2 of the file acme.csv is not valid: no digits");
  });

  const slips = {
    '.filter("${header.n} > 3")': 'Write simple("${header.n} > 3")',
    '.idempotentConsumer("${header.id}")': 'Write simple("${header.id}")',
    '.aggregate("${header.id}", { completionSize: 2 })': 'Write simple("${header.id}")',
    '.aggregate(header("id")).log("a")': "completionSize",
    ".unmarshal().csv()": 'unmarshal("csv")',
  };
  for (const [steps, remedy] of Object.entries(slips)) {
    it(`gives the line and the remedy for ${steps}`, async () => {
      expect((await rejection(deploy(`from("direct:in")${steps}`))).message)
        .to.include("built.ts:6:")
        .and.include(remedy)
        .and.not.include("destructure");
    });
  }

  it("refuses blocks that do not fit, naming the call", async () => {
    expect(
      (await rejection(deploy('from("direct:in").choice().when(body()).filter(body()).otherwise()'))).message,
    ).to.include("close filter() with end() first");
    expect((await rejection(deploy('from("direct:in").end()'))).message).to.include("no block to close");
  });
});

describe("the route builder's types", () => {
  it("accept and refuse what builder.types.ts says", () => {
    const settings = {
      extends: join(projectRoot, "tsconfig.json"),
      compilerOptions: { typeRoots: [join(projectRoot, "node_modules/@types")] },
      include: [],
      files: [join(projectRoot, "test/bundles/libraries/routes/builder.types.ts")],
    };
    const folder = temporaryFolder({ "tsconfig.json": JSON.stringify(settings) });
    const { stdout, status } = spawnSync(join(projectRoot, "node_modules/.bin/tsc"), ["-p", folder], {
      encoding: "utf8",
    });
    expect({ stdout, status }).to.deep.equal({ stdout: "", status: 0 });
  });
});

describe("the manual's routes", () => {
  const example = (page, language) =>
    new RegExp("```" + language + "\\n([^]*?)```").exec(readFileSync(join(projectRoot, "docs", page), "utf8"))[1];

  it("run as they are printed", async () => {
    const box = await startContainer();
    try {
      await box.deploy("greet.xml", example("route-files.md", "xml"));
      await box.deploy("sort.yaml", example("route-files.md", "yaml"));
      await box.deploy("orders.ts", example("typescript-routes.md", "ts"));
      expect(await box.exec("camel:send direct:greet Ann; camel:send direct:sort urgent")).to.equal(
        "Hello Ann\nexpress",
      );
      expect((await box.request("direct:orders", { body: { id: "A1", total: 2000 } })).body).to.equal("A1: review");
    } finally {
      await box.stop();
    }
  });
});
