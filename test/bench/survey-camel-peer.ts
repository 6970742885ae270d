// Real Camel for the survey: java/Survey.java, in one process that takes a command a line.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { parse } from "lossless-json";
import { classPathOf, QUICK_START } from "../interop/peers/maven.ts";
import { temporaryFolder } from "../support/index.ts";

const COMPONENTS = ["core", "csv", "bindy", "zipfile", "jackson", "jaxb", "saga", "spring"];
const ARTIFACTS = [
  ...COMPONENTS.map((name) => `org.apache.camel:camel-${name}:4.22.3`),
  "com.dashjoin:jsonata:0.9.9",
  "com.fasterxml.jackson.dataformat:jackson-dataformat-xml:2.22.3",
  "com.github.spullara.mustache.java:compiler:0.9.14",
  "com.jayway.jsonpath:json-path:2.10.0",
  "com.networknt:json-schema-validator:2.0.8",
  "commons-codec:commons-codec:1.22.1",
  "io.github.resilience4j:resilience4j-circuitbreaker:2.4.0",
  "net.thisptr:jackson-jq:1.6.0",
  "org.apache.camel:camel-groovy:4.18.0",
  "org.apache.poi:poi-ooxml:5.5.1",
  "org.apache.velocity:velocity-engine-core:2.4.1",
  "org.freemarker:freemarker:2.3.34",
  "net.sf.json-lib:json-lib:2.4:jdk15",
  "xom:xom:1.3.9",
];
const TUNING = ["-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch"];
const QUIET = ["-Dslf4j.internal.verbosity=ERROR", "-Dlog4j2.statusLoggerLevel=OFF"];
const LOCALE = ["-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"];

async function compile() {
  const sources = join(import.meta.dirname, "java/survey");
  const files = readdirSync(sources, { recursive: true }).filter((name) => name.endsWith(".java"));
  const classes = temporaryFolder();
  const classPath = [classes, await classPathOf(ARTIFACTS)].join(delimiter);
  const options = [...QUICK_START.map((option) => `-J${option}`), "-proc:none", "-cp", classPath, "-d", classes];
  await promisify(execFile)("javac", [...options, ...files], { cwd: sources });
  writeFileSync(join(classes, "survey/xml/jaxb.index"), "Order\n");
  return classPath;
}

/** JSON has no bytes and no dates. */
function tagged(key, value) {
  const original = this[key];
  if (Buffer.isBuffer(original)) return { $bytes: original.toString("base64") };
  return original instanceof Date ? { $date: original.getTime() } : value;
}

const exactly = (digits) => (/^\d{16,}$/.test(digits) ? BigInt(digits) : Number(digits));
const untagged = (_key, value) => (value?.$bytes === undefined ? value : Buffer.from(value.$bytes, "base64"));

/** `folder` has the templates and schemas. */
export async function startCamel(folder) {
  const words = [...TUNING, ...QUIET, ...LOCALE, "-cp", await compile(), "survey.Survey"];
  const java = spawn("java", words, { cwd: folder, stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface({ input: java.stdout })[Symbol.asyncIterator]();
  return {
    async ask(command) {
      java.stdin.write(`${JSON.stringify(command, tagged)}\n`);
      const { value, done } = await answers.next();
      if (done) throw new Error("Camel has ended.");
      const answer = parse(value, untagged, exactly);
      if (answer.failed) throw new Error(`Camel failed: ${answer.failed}`);
      return answer;
    },
    async stop() {
      java.stdin.end();
      if (java.exitCode === null) await once(java, "exit");
    },
  };
}
