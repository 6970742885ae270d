// Real Camel, fetched by Maven as pom.xml says.
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { temporaryFolder } from "../../support/index.ts";

const run = promisify(execFile);
const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];
const AS_IN_OUR_TESTS = ["-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-Duser.language=en"];

const resolved = new Map();

/** The paths of Camel's jars, with those of a profile of pom.xml. */
export function camelJars(profile) {
  const resolve = async () => {
    const list = join(temporaryFolder(), "jars.txt");
    const pom = join(import.meta.dirname, "pom.xml");
    const env = { ...process.env, MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ""} ${QUICK_START.join(" ")}` };
    const words = ["-B", "-q", "-f", pom, ...(profile ? ["-P", profile] : []), "dependency:build-classpath"];
    await run("mvn", [...words, `-Dmdep.outputFile=${list}`], { env }).catch((error) => {
      throw new Error(`Maven could not fetch Camel: ${error.stdout || error.message}`);
    });
    return readFileSync(list, "utf8").trim().split(delimiter);
  };
  if (!resolved.has(profile)) resolved.set(profile, resolve());
  return resolved.get(profile);
}

/** Runs java/Judge.java on the input, with `folder` as its current folder. */
export function askCamel(input, folder, profile) {
  return askJava("Judge.java", { properties: {}, cases: [], schedules: [], ...input }, folder, profile);
}

/** Runs a program of java/ that reads one JSON file and writes another. */
export async function askJava(program, input, folder, profile) {
  const exchanged = temporaryFolder();
  const files = [join(exchanged, "input.json"), join(exchanged, "output.json")];
  writeFileSync(files[0], JSON.stringify(input));
  const classPath = (await camelJars(profile)).join(delimiter);
  const judge = join(import.meta.dirname, "java", program);
  await run("java", [...QUICK_START, ...AS_IN_OUR_TESTS, "-cp", classPath, judge, ...files], {
    cwd: folder,
    maxBuffer: Infinity,
  });
  return JSON.parse(readFileSync(files[1], "utf8"));
}
