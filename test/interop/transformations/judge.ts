import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { temporaryFolder } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "../peers/maven.ts";

const JACKSON = "com.fasterxml.jackson.core:jackson-databind:2.22.4";
const AS_HERE = ["-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"];

/** Runs a program of java/ on all the cases, in a folder that holds the files. */
export async function judge(program, artifacts, cases, files = {}) {
  const folder = temporaryFolder({ ...files, "cases.json": JSON.stringify(cases) });
  const classPath = await classPathOf([...artifacts, JACKSON]);
  const source = join(import.meta.dirname, "java", program);
  const words = [...QUICK_START, ...AS_HERE, "-cp", classPath, source, "cases.json", "results.json"];
  await promisify(execFile)("java", words, { cwd: folder, maxBuffer: Infinity });
  return JSON.parse(readFileSync(join(folder, "results.json"), "utf8"));
}
