// Java peers, which Maven fetches from Central.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { temporaryFolder } from "../../support/index.ts";

export const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

const resolved = new Map();

function pomOf(artifacts) {
  const dependencies = artifacts.map((coordinates) => {
    const [group, artifact, version, classifier = ""] = coordinates.split(":");
    return `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>
      <classifier>${classifier}</classifier></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion>
    <groupId>caravanserai</groupId><artifactId>peer</artifactId><version>0</version>
    <dependencies>${dependencies.join("")}</dependencies></project>`;
}

async function resolve(artifacts) {
  const folder = temporaryFolder({ "pom.xml": pomOf(artifacts) });
  const goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";
  const env = { ...process.env, MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ""} ${QUICK_START.join(" ")}` };
  await promisify(execFile)("mvn", ["-B", "-q", goal, "-Dmdep.outputFile=jars.txt"], { cwd: folder, env }).catch(
    (error) => {
      throw new Error(`Maven could not fetch ${artifacts.join(", ")}: ${error.stdout || error.message}`);
    },
  );
  return readFileSync(join(folder, "jars.txt"), "utf8").trim();
}

/** The class path of these artifacts, each as `group:artifact:version[:classifier]`, with all that they depend on. */
export function classPathOf(artifacts) {
  const key = artifacts.join();
  if (!resolved.has(key)) resolved.set(key, resolve(artifacts));
  return resolved.get(key);
}
