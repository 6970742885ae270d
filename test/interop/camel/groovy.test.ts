// The same scripts on Camel's groovy language, with real Groovy, and on ours.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { escapeXml, route, routesXml } from "../../support/flows.ts";
import { temporaryFolder, writeFiles } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "../peers/maven.ts";

const HL7_VERSIONS = ["2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6"];
const PEERS = [
  ...["groovy", "groovy-json", "groovy-xml", "groovy-dateutil", "groovy-datetime"].map(
    (name) => `org.apache.groovy:${name}:4.0.32`,
  ),
  "org.apache.camel:camel-groovy:4.18.0",
  "org.apache.camel:camel-core:4.18.0",
  ...HL7_VERSIONS.map((version) => `ca.uhn.hapi:hapi-structures-v${version.replaceAll(".", "")}:2.6.0`),
];
const MESSAGE = {
  body: {
    id: "A-17",
    customer: { name: "Ann Lee", town: null },
    items: [
      { sku: "tea", count: 2, price: 3.5, length: 10 },
      { sku: "mug", count: 1, price: 12.25, length: 20 },
    ],
  },
  headers: { count: 3, digits: "42", empty: "", flag: "false", Name: "Ann", time: 1700000000000 },
};

/** One script to a line. A line that starts with a space goes on with the one before it. */
const SCRIPTS = readFileSync(join(import.meta.dirname, "cases/groovy.txt"), "utf8")
  .split(/\n(?! )/)
  .filter((script) => script !== "" && !script.startsWith("#"));

/** Each field has two repetitions of many components, and each subcomponent's text says where it is. */
function admission(version) {
  const several = (count, glue, part) => Array.from({ length: count }, (_, index) => part(index + 1)).join(glue);
  const field = (place) =>
    several(2, "~", (time) =>
      several(24, "^", (part) => several(10, "&", (piece) => `${place}.${time}.${part}.${piece}`)),
    );
  const segments = ["EVN", "PID", "PD1", "NK1", "NK1", "PV1", "PV2", "AL1", "DG1"];
  const lines = segments.map((name, line) => `${name}|${several(55, "|", (place) => field(`${line}.${place}`))}`);
  return [`MSH|^~\\&|a^b|c|d|e|20240101||ADT^A01|7|P|${version}`, ...lines].join("\r");
}

/** Has HAPI list the path of each of its plain values, by both names of each getter, with the value. */
const hapiPaths = (version) => `
  def context = new ca.uhn.hl7v2.DefaultHapiContext(ca.uhn.hl7v2.validation.impl.ValidationContextFactory.noValidation())
  def message = context.pipeParser.parse(new File('${version}.hl7').text)
  def found = []
  def walk
  walk = { part, path ->
    if (part instanceof ca.uhn.hl7v2.model.Primitive) return found << [path + '.value', part.value]
    for (getter in part.getClass().declaredMethods.findAll { it.name.startsWith('get') && it.parameterCount == 0 }) {
      def inner = getter.name == 'getComponents' ? null : getter.invoke(part)
      if (inner instanceof Object[]) walk(inner[1], path + '.' + getter.name + '()[1]')
      else if (inner instanceof ca.uhn.hl7v2.model.Type) walk(inner, path + '.' + getter.name + '()')
    }
  }
  for (name in ['EVN', 'PID', 'PD1', 'PV1', 'PV2', 'AL1', 'DG1']) walk(message."$name", name)
  walk(message.getNK1(1), 'getNK1(1)')
  found`;

/** As GroovyJudge.java describes a value. */
function plain(value) {
  if (value === null || value === undefined) return null;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (value instanceof Number) return `#${Number(String(value))}`;
  if (value instanceof Date) return value.getTime();
  if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString("hex")}`;
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, plain);
  if (Object.getPrototypeOf(value) !== Object.prototype) return `#${value}`;
  const keys = value[Symbol.for("serai.keyOrder")] ?? Object.keys(value);
  return { entries: keys.map((key) => [key, plain(value[key])]) };
}

async function askCamel() {
  const scripts = [...SCRIPTS, ...HL7_VERSIONS.map(hapiPaths)];
  const folder = temporaryFolder({ "input.json": JSON.stringify({ message: MESSAGE, scripts }) });
  for (const version of HL7_VERSIONS) writeFiles(folder, { [`${version}.hl7`]: admission(version) });
  const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const settings = ["-Xmx400m", "-Dfile.encoding=UTF-8", `-Duser.timezone=${zone}`, "-Duser.language=en"];
  const judge = join(import.meta.dirname, "java/GroovyJudge.java");
  const words = [...QUICK_START, ...settings, "-cp", await classPathOf(PEERS), judge, "input.json", "output.json"];
  await promisify(execFile)("java", words, { cwd: folder });
  return JSON.parse(readFileSync(join(folder, "output.json"), "utf8"));
}

describe("groovy, with Camel and real Groovy as the judge", function () {
  this.timeout(240_000);
  let box, theirs;

  before(async () => {
    theirs = await askCamel();
    box = await startContainer();
  });
  after(() => box?.stop());

  async function askHere(script) {
    const groovy = (text) => `<groovy>${escapeXml(text).replaceAll(">", "&gt;")}</groovy>`;
    const setValue = (text) => `<setHeader name="value">${groovy(text)}</setHeader>`;
    const choice = `<choice><when>${groovy(script)}${setValue("true")}</when><otherwise>${setValue("false")}</otherwise></choice>`;
    const step = script.startsWith("/* when */") ? choice : setValue(script);
    try {
      await box.deploy("case.xml", routesXml(route("direct:in", step)));
    } catch (error) {
      return { refusal: error.message.split("\n")[0] };
    }
    try {
      const { body, headers } = await box.request("direct:in", structuredClone(MESSAGE));
      const { value, ...others } = headers;
      const sorted = Object.fromEntries(Object.entries(others).sort(([a], [b]) => (a < b ? -1 : 1)));
      return { value: plain(value), body: plain(body), headers: plain(sorted) };
    } catch (error) {
      return { failure: error.javaClass?.split(".").at(-1), reason: error.message };
    }
  }

  it("gives Groovy's value, body and headers, or fails with its class of exception", async () => {
    const differences = [];
    for (const [index, script] of SCRIPTS.entries()) {
      const ours = await askHere(script);
      const expected = theirs[index];
      const parts = ["value", "body", "headers"].filter(
        (part) => JSON.stringify(ours[part]) !== JSON.stringify(expected[part]),
      );
      // What fails in Groovy may already be refused at deploy here.
      const agrees = expected.failure ? ours.refusal || expected.failure.includes(ours.failure) : parts.length === 0;
      const shown = (outcome) =>
        outcome.refusal ?? (outcome.failure ? [outcome.failure, outcome.reason] : outcome[parts[0]]);
      if (!agrees)
        differences.push(
          `${script}\n  Groovy: ${JSON.stringify(shown(expected))}\n  here:   ${JSON.stringify(shown(ours))}`,
        );
    }
    expect(differences.length, `\n${differences.join("\n")}\n`).to.equal(0);
    expect(theirs.filter(({ failure }) => !failure).length).to.be.above(SCRIPTS.length * 0.8);
  });

  for (const [index, version] of HL7_VERSIONS.entries()) {
    it(`finds the values of HL7 ${version} under HAPI's names`, async () => {
      const { value: found, reason } = theirs[SCRIPTS.length + index];
      expect(found?.length, reason).to.be.above(1000);
      const script = `[${found.map(([path]) => `body.${path}`).join(",\n")}]`;
      const steps = `<unmarshal><hl7 validate="false"/></unmarshal><setBody><groovy>${script}</groovy></setBody>`;
      await box.deploy("case.xml", routesXml(route("direct:in", steps)));
      const { body } = await box.request("direct:in", { body: admission(version) });
      expect(found.filter(([, value], place) => value !== body[place]).slice(0, 5)).to.eql([]);
    });
  }
});
