import { expect } from "chai";
import { route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

const kamelet = (name, definition, template) =>
  `apiVersion: camel.apache.org/v1
kind: Kamelet
metadata: { name: ${name}, labels: { camel.apache.org/kamelet.type: any } }
spec:
  definition: { type: object, ${definition} }
  dependencies: ["camel:core"]
  template: ${template}`;

const KAMELETS = {
  "kamelets/tick-source.kamelet.yaml": kamelet(
    "tick-source",
    "required: [message], properties: { message: { type: string }, count: { default: 1 }, period: { type: integer } }",
    `{ from: { uri: "timer:tick", parameters: { delay: 0, repeatCount: "{{count}}", period: "{{?period}}" },
      steps: [{ setBody: { constant: "{{message}}" } }, { to: "kamelet:sink" }] } }`,
  ),
  "kamelets/wrap-action.kamelet.yaml": kamelet(
    "wrap-action",
    'properties: { mark: { default: "*" } }',
    `{ from: { uri: "kamelet:source", steps: [{ setBody: { simple: "{{mark}}\${body}{{mark}}" } }] } }`,
  ),
  "kamelets/twice-action.kamelet.yaml": kamelet(
    "twice-action",
    "properties: { mark: {} }",
    `{ from: { uri: "kamelet:source", steps: [{ to: "kamelet:wrap-action?mark={{mark}}" }, { kamelet: wrap-action }] } }`,
  ),
  "kamelets/words-action.kamelet.yaml": kamelet(
    "words-action",
    "",
    `{ from: { uri: "kamelet:source", steps: [{ split: { tokenize: " ", steps: [{ to: "kamelet:sink" }] } }] } }`,
  ),
  "kamelets/loop-action.kamelet.yaml": kamelet(
    "loop-action",
    "",
    `{ from: { uri: "kamelet:source", steps: [{ to: "kamelet:loop-action" }] } }`,
  ),
};

describe("kamelet:", () => {
  const flows = useFlows();
  const reply = async (name, body) => (await flows.box.request(`direct:${name}`, { body })).body;
  before(() => flows.write(KAMELETS));

  it("is a source, an action within an action, and a step around others, in YAML", async () => {
    await flows.box.deploy(
      "flow.yaml",
      `- route:
    id: ticks
    from:
      uri: kamelet:tick-source
      parameters: { message: "a+b & c", count: 2, period: 1 }
      steps:
        - to: kamelet:twice-action?mark=-
        - kamelet:
            name: words-action
            steps:
              - to: mock:words`,
    );
    await flows.received("words", 6);
    expect(flows.bodies("words").slice(0, 3)).to.eql(["*-a+b", "&", "c-*"]);
    expect(await flows.box.exec("camel:route-list"))
      .to.contain("ticks")
      .and.match(/twice-action-\w{6}/);
  });

  it("takes its parameters from properties, and its failures to the caller's handler, in XML", async () => {
    const template = `<routeTemplate id="fail"><templateParameter name="why"/>${route("kamelet:source", '<throwException exceptionType="java.io.IOException" message="{{why}}"/>')}</routeTemplate>`;
    const caught = `<onException><exception>java.io.IOException</exception><handled><constant>true</constant></handled><setBody><simple>\${exception.message}</simple></setBody></onException>`;
    await flows.box.deploy(
      "flow.cfg",
      "camel.kamelet.wrap-action.mark = 1\ncamel.kamelet.wrap-action.mine.mark = 2\nreason = late",
    );
    await flows.box.deploy(
      "flow.xml",
      routesXml(
        template,
        route(
          "direct:marks",
          to("kamelet:wrap-action") + to("kamelet:wrap-action/mine") + to("kamelet:wrap-action?mark=3"),
        ),
        route("direct:fails", caught + to("kamelet:fail?why={{reason}}")),
      ),
    );
    expect([await reply("marks", "a"), await reply("fails", "a")]).to.eql(["321a123", "late"]);
  });

  it("gives each use its own beans, and a source with two sinks one copy of the route", async () => {
    await flows.box.deploy("shop", {
      "package.json": '{ "name": "shop" }',
      "Suffix.ts": "export class Suffix { text = ''; add(body: string) { return body + this.text; } }",
      "kamelets/suffix.kamelet.yaml": kamelet(
        "suffix",
        "properties: { text: {} }",
        `{ beans: [{ name: adder, type: "#class:Suffix", properties: { text: "{{text}}" } }],
          from: { uri: "kamelet:source", steps: [{ bean: { ref: "{{adder}}", method: add } }] } }`,
      ),
      "kamelets/both.kamelet.yaml": kamelet(
        "both",
        "",
        `{ from: { uri: "direct:both", steps: [{ to: "kamelet:sink" }, { to: "kamelet:sink" }] } }`,
      ),
      "routes/a.xml": routesXml(route("kamelet:both", to("kamelet:suffix?text=1") + to("kamelet:suffix?text=2"))),
    });
    expect(await reply("both", "a")).to.equal("a1212");
  });

  it("shows its parameters to Simple's property functions", async () => {
    const shown = "${properties:a} ${properties:b} ${properties:c:none} ${propertiesExist:c} {{a?nested=false}}";
    const template = `{ from: { uri: "kamelet:source", steps: [{ setBody: { simple: "${shown}" } }] } }`;
    flows.write({
      "kamelets/shows.kamelet.yaml": kamelet("shows", "properties: { a: {}, b: { default: 2 }, c: {} }", template),
    });
    expect((await (await flows.through(to("kamelet:shows?a={{missing:1}}")))("")).body).to.equal("1 2 none false 1");
  });

  it("takes location for its file, or else for a parameter", async () => {
    const template = `{ from: { uri: "kamelet:source", steps: [{ setBody: { constant: "{{location:nowhere}}" } }] } }`;
    const content = kamelet("placed", "", template);
    flows.write({ "kamelets/placed.kamelet.yaml": content, "other/a.yaml": content.replace("nowhere", "other") });
    const bodyWith = async (location) =>
      (await (await flows.through(to(`kamelet:placed?location=${location}`)))("")).body;
    expect([await bodyWith("eu-de"), await bodyWith("file:{{folder:other}}/a.yaml")]).to.eql(["eu-de", "other"]);
  });

  it("may lie in deploy/ beside its user", async () => {
    await flows.box.deploy(
      "near.kamelet.yaml",
      kamelet("near", "", `{ from: { uri: "kamelet:source", steps: [{ setBody: { constant: near } }] } }`),
    );
    expect((await (await flows.through(to("kamelet:near")))("a")).body).to.equal("near");
  });

  it("says what is wrong with a use", async () => {
    const refusal = async (from, step) => (await rejection(flows.deploy(route(from, step)))).message;
    expect(await refusal("kamelet:tick-source", to("mock:a"))).to.contain('needs the parameter "message"');
    expect(await refusal("direct:a", to("kamelet:wrap-action?marc=1"))).to.contain('Did you mean "mark"');
    expect(await refusal("direct:a", to("kamelet:log-sink"))).to.contain("Put log-sink.kamelet.yaml beside this file");
    expect(await refusal("direct:a", to("kamelet:tick-source?message=a"))).to.contain("belongs in a from");
    expect(await refusal("direct:a", to("kamelet:loop-action"))).to.contain("uses itself");
    expect(await refusal("direct:a", '<toD uri="kamelet:wrap-action?mark=${body}"/>')).to.contain(
      "a message cannot give them",
    );
  });
});
