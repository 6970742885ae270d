import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect } from "chai";
import { parse } from "yaml";
import { filesBelow } from "../../core/bundles/revision.ts";
import { parseDescriptor } from "../../core/features/descriptor.ts";
import { projectRoot, temporaryFolder } from "../support/index.ts";
import { serai } from "../support/serai.ts";

const textOf = (file) => readFileSync(join(projectRoot, file), "utf8");
const filesIn = (top, ending) => filesBelow(projectRoot, "node_modules", top).filter((file) => ending.test(file));
const blocksIn = (language) =>
  ["README.md", ...filesIn("docs", /\.md$/)].flatMap((page) =>
    Array.from(textOf(page).matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm")), ([, block]) => block),
  );
const schemaOf = (name) => createRequire(import.meta.url)(`caravanserai/schemas/${name}.json`);

function errorsBy(name) {
  const validate = new Ajv({
    strictTypes: false,
    allowMatchingProperties: true,
    inlineRefs: false,
    code: { optimize: false },
  }).compile(schemaOf(name));
  return (value) => (validate(value) ? [] : validate.errors);
}

describe("the schema of YAML routes", () => {
  const route = (steps) => `- from: { uri: "direct:a", steps: [${steps}] }`;
  const RIGHT = [
    route('set-header: { name: a, expression: { simple: "${body}" } }, stop'),
    route("split: { tokenize: ',', parallel-processing: 'TRUE', steps: [to: 'mock:a'] }"),
    route("throttle: { constant: 5, timePeriodMillis: '{{period:1s}}' }"),
    route("marshal: { csv: { delimiter: ';', header: [a, b] } }"),
    route("doTry: { steps: [log: a], doCatch: [{ exception: [Exception], steps: [log: b] }], doFinally: [log: c] }"),
    route("to: { uri: seda, parameters: { name: b, block-when-full: true } }"),
    "- errorHandler: { deadLetterChannel: { deadLetterUri: 'log:dead', redeliveryPolicy: { maximumRedeliveries: 2 } } }",
    "- onException: { exception: [Exception], handled: { constant: true }, steps: [log: a] }",
    "- rest: { path: /a, get: [{ path: '/{id}', to: 'mock:a', param: [{ name: id, type: path }] }] }",
  ];
  const WRONG = [
    "- rout: { from: { uri: 'direct:a' } }",
    "- route: { id: a }",
    route("setBdy: { constant: a }"),
    route("stpo"),
    route("setBody: { constnt: a }"),
    route("{ log: a, to: 'mock:a' }"),
    route("log: { message: a, loggingLevel: LOUD }"),
    route("split: { tokenize: ',', parallelProcessing: maybe, steps: [log: a] }"),
    route("choice: { when: [{ simple: '${body}', steps: [lgo: a] }] }"),
    route("marshal: { csv: { delimeter: ';' } }"),
    route("to: { uri: 'seda:b', parameters: { blockWhenFul: true } }"),
    "- from: { uri: 'timer:t', parameters: { period: soon }, steps: [log: a] }",
    `- errorHandler: { defaultErrorHandler: { redeliveryPolicy: { maximumRedeliveries: many } } }\n${route("log: a")}`,
  ];
  let errorsOf;
  before(() => {
    errorsOf = errorsBy("routes");
  });

  it("accepts the examples' and the manual's routes", () => {
    const blocks = blocksIn("yaml").filter((block) => /^- /m.test(block));
    const texts = [...filesIn("examples", /\.ya?ml$/).map(textOf), ...blocks];
    expect(texts).to.have.length.above(2);
    for (const text of texts) expect(errorsOf(parse(text)), text).to.eql([]);
  });

  it("tells right from wrong as serai check does", async () => {
    const texts = [...RIGHT, ...WRONG];
    const files = Object.fromEntries(
      texts.map((text, index) => [`r${index}.yaml`, text.replace("direct:a", `direct:r${index}`)]),
    );
    const { stdout } = await serai(["check", "--json", ...Object.keys(files)], { cwd: temporaryFolder(files) });
    const refused = JSON.parse(stdout).filter(({ problems }) => problems.some(({ severity }) => severity === "error"));
    expect(refused.map(({ file }) => texts[Number(/(\d+)\.yaml/.exec(file)[1])])).to.have.members(WRONG);
    expect(texts.filter((text) => errorsOf(parse(text)).length > 0)).to.eql(WRONG);
  });

  it("gives editors each option's meaning", () => {
    expect(schemaOf("routes").definitions["parameters.timer"].properties.repeatCount.description).to.include(
      "How often",
    );
  });
});

describe("the schema of features", () => {
  const errorsOf = errorsBy("features");
  const read = (value) => parseDescriptor(JSON.stringify(value), "f.json", "f.json");

  it("accepts the shipped descriptors, the manual's, and each spelling", () => {
    const texts = [
      ...filesIn("features", /\.json$/).map(textOf),
      ...blocksIn("json").filter((it) => it.includes('"feature"')),
    ];
    const content = {
      bundles: ["a.ts", { location: "b.ts", "start-level": 5 }],
      config: { name: "a", properties: { b: 1 } },
    };
    const spelt = {
      $schema: "x",
      repositories: ["b.json"],
      features: [{ name: "a", conditional: [{ condition: "b", ...content }] }],
    };
    expect(read(spelt).features[0].conditionals[0].bundles).to.have.length(2);
    expect(texts).to.have.length.above(5);
    for (const text of [...texts, JSON.stringify(spelt)]) expect(errorsOf(JSON.parse(text)), text).to.eql([]);
  });

  it("refuses what the container refuses", () => {
    for (const feature of [
      { version: "1.0.0" },
      { name: "a", bundel: ["a.ts"] },
      { name: "a", install: "sometimes" },
      { name: "a", bundle: [{ location: "a.ts", startLevel: "early" }] },
      { name: "a", configfile: [{ location: "a.csv" }] },
      { name: "a", condition: ["b"] },
    ]) {
      expect(() => read({ feature: [feature] })).to.throw();
      expect(errorsOf({ feature: [feature] }), JSON.stringify(feature)).not.to.eql([]);
    }
  });
});
