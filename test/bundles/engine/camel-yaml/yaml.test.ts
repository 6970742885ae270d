import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection } from "../../../support/index.ts";
import { placesOf } from "../camel-xml/files.ts";

describe("Camel YAML", () => {
  let box;
  const ask = async (body?, headers?) => (await box.request("direct:in", { body, headers })).body;
  const withSteps = (steps) => `- from:\n    uri: direct:in\n    steps:${steps.replaceAll("\n", "\n      ")}`;
  before(async () => {
    box = await startContainer();
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  });
  after(() => box.stop());

  const files = {
    "a route":
      "- route:\n    id: r\n    from:\n      uri: direct:in\n      steps:\n        - setBody: { simple: 'Hi ${body}' }",
    "kebab-case, with steps beside from":
      "- route:\n    from: direct:in\n    steps:\n      - to: { uri: 'log:a', parameters: { show-body-type: false } }\n      - set-body: { simple: 'Hi ${body}' }",
    "an editor's long forms":
      "- route:\n    from:\n      uri: direct\n      parameters: { name: in }\n      steps:\n        - setBody: { expression: { simple: { expression: 'Hi ${body}' } } }",
    "several documents and an alias": `---\n---\n${withSteps("\n- &same { transform: { simple: '${body}' } }\n- *same\n- setBody: { simple: 'Hi ${body}' }")}`,
    "a template": `- routeTemplate:\n    id: t\n    parameters: [ { name: word } ]\n    from: { uri: "direct:in", steps: [ { setBody: { simple: "{{word}} \${body}" } } ] }
- templatedRoute: { routeTemplateRef: t, parameters: [ { name: word, value: Hi } ] }`,
  };
  for (const [form, yaml] of Object.entries(files)) {
    it(`runs ${form}`, async () => {
      await box.deploy("hi.yaml", yaml);
      expect(await ask("you")).to.equal("Hi you");
    });
  }

  const steps = {
    choice: [
      "\n- choice:\n    when:\n      - simple: \"${body} == 'a'\"\n        steps: [ { setBody: { constant: first } } ]\n    otherwise:\n      steps: [ stop ]",
      "a",
      "first",
    ],
    "scalars as written": [
      "\n- setHeaders: { headers: [ { name: a, constant: 007 }, { name: b, constant: 1.10 } ] }\n- setBody: { simple: '${header.a} ${header.b}' }",
      "",
      "007 1.10",
    ],
    split: [
      "\n- split:\n    tokenize: ','\n    aggregationStrategy: '#class:org.apache.camel.processor.aggregate.StringAggregationStrategy'\n    steps: [ { setBody: { simple: '[${body}]' } } ]",
      "a,b",
      "[a][b]",
    ],
    doTry: [
      `\n- doTry:\n    doCatch:\n      - exception: [ java.io.IOException ]\n        onWhen: { simple: "\${body} == 'a'" }\n        steps: [ { setBody: { constant: caught } } ]
    doFinally:\n      steps: [ { setBody: { simple: '\${body}!' } } ]\n    steps: [ { throwException: { exceptionType: java.io.IOException, message: x } } ]`,
      "a",
      "caught!",
    ],
    loadBalance: [
      "\n- loadBalance:\n    failover: { exception: [ java.io.IOException ] }\n    steps:\n      - throwException: { exceptionType: java.io.IOException, message: x }\n      - setBody: { constant: second }",
      "",
      "second",
    ],
    "data formats": [
      "\n- unmarshal: { csv: { delimiter: ';', header: [ x, y ], useMaps: true } }\n- marshal: { json: {} }\n- convertBodyTo: String",
      "1;2",
      '[{"x":"1","y":"2"}]',
    ],
    "XPath with a namespace": [
      "\n- setBody: { xpath: { expression: /p:a/@n, resultType: String, namespace: { p: 'urn:p' } } }",
      '<a xmlns="urn:p" n="4"/>',
      "4",
    ],
  };
  for (const [subject, [yaml, body, expected]] of Object.entries(steps)) {
    it(`reads ${subject}`, async () => {
      await box.deploy("steps.yml", withSteps(yaml));
      expect(await ask(body)).to.equal(expected);
    });
  }

  it("reads error handlers, and beans with typed properties and references", async () => {
    await box.deploy("app", {
      "routes/app.yaml": `
- beans:
    - { name: tax, type: "#class:com.acme.Tax", constructors: { 0: net }, properties: { rate: "{{rate:19}}", tags: [ a, b ], self: "#bean:tax" } }
- errorHandler:
    deadLetterChannel: { deadLetterUri: "mock:dead", redeliveryPolicy: { maximumRedeliveries: 1, redeliveryDelay: 0 } }
- onException:
    exception: [ java.io.IOException ]
    handled: { constant: true }
    steps: [ { setBody: { method: { ref: tax, method: show } } } ]
${withSteps("\n- filter: { header: io, steps: [ { throwException: { exceptionType: java.io.IOException, message: x } } ] }\n- throwException: { exceptionType: java.lang.Exception, message: y }")}`,
      "Tax.ts":
        "export class Tax { rate = 0; constructor(readonly on: string) {} show() { return [this.on, this.rate + 1, this.tags.length, this.self === this].join(); } }",
    });
    expect(await ask("", { io: true })).to.equal("net,20,2,true");
    await ask("lost");
    expect(box.mock("dead").received.map(({ body }) => body)).to.deep.equal(["lost"]);
  });

  it("keeps a parameter's value whole", async () => {
    await box.deploy("app", {
      "routes/a.yaml":
        withSteps("\n- to: { uri: 'bean:echo', parameters: { method: \"say('a&b+c%20')\" } }\n") +
        "\n- beans: [ { name: echo, type: Echo } ]",
      "Echo.ts": "export class Echo { say(text: string) { return text; } }",
    });
    expect(await ask()).to.equal("a&b+c%20");
  });

  it("reports every problem with its line", async () => {
    const error = await rejection(
      box.deploy(
        "bad.yaml",
        `- rout: {}\n${withSteps("\n- logg: a\n- setBody: { simpel: a }\n- setBody:\n  constant: a\n- to: {{target}}")}`,
      ),
    );
    expect([...new Set(placesOf(error).map((place) => parseInt(place)))]).to.include.members([1, 5, 6, 8, 9]);
    for (const words of ['"route"?', '"log"?', '"simple"?', 'Indent it under "setBody"', "Put quotes around"])
      expect(error.message).to.include(words);
  });

  const slips = {
    "setBody: { simple: '${threshold}' }": "a setting is {{threshold}}",
    "setBody: { simple: '${date:now:YYYY-MM-DD}' }": "write yyyy-MM-dd",
    "filter: { simple: '${body.size() > 0}', steps: [ { log: a } ] }": "outside the braces",
    "to: localhost:8080/stock": "such as http:",
    "to: direct:a?colour=red": "It has: ",
  };
  for (const [step, remedy] of Object.entries(slips)) {
    it(`gives the remedy for ${step}`, async () => {
      expect((await rejection(box.deploy("slip.yaml", withSteps(`\n- ${step}`)))).message)
        .to.include("slip.yaml:4:")
        .and.include(remedy);
    });
  }

  it("says that text must be unmarshalled before Simple looks into it", async () => {
    await box.deploy("raw.yaml", withSteps("\n- setBody: { simple: '${body[id]}' }"));
    expect((await rejection(ask('{ "id": 1 }'))).message).to.include("unmarshal it first");
  });

  it("names a no-break space after a key, and keeps one inside text", async () => {
    const error = await rejection(box.deploy("pasted.yaml", withSteps("\n- log:\n    message:\u00A0hi")));
    expect(error.message).to.include("pasted.yaml:5:").and.include("no-break space");
    await box.deploy("pasted.yaml", withSteps("\n- setBody:\n    constant: |\n      Prix:\u00A012"));
    expect(await ask()).to.equal("Prix:\u00A012");
  });

  it("refuses malformed YAML, and aliases that grow without bound", async () => {
    expect(placesOf(await rejection(box.deploy("tab.yaml", "- from:\n\turi: direct:in")))).to.deep.equal([
      "2 YAML_MALFORMED",
    ]);
    expect((await rejection(box.deploy("loop.yaml", "- from: &a\n    steps: [ *a ]"))).code).to.equal("YAML_MALFORMED");
  });
});
