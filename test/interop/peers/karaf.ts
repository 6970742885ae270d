// Real Karaf, fetched by Maven. It opens no port: its shell is its standard input.
import { execFile } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { temporaryFolder, until } from "../../support/index.ts";
import { QUICK_START } from "./maven.ts";
import { startProcess } from "./process.ts";

const VERSION = "4.4.10";
const run = promisify(execFile);

/** A folder with Karaf as it is shipped. */
export async function unpackKaraf() {
  const folder = temporaryFolder();
  const goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy";
  const words = [
    "-B",
    "-q",
    goal,
    `-Dartifact=org.apache.karaf:apache-karaf:${VERSION}:tar.gz`,
    `-DoutputDirectory=${folder}`,
  ];
  await run("mvn", words, {
    cwd: folder,
    env: { ...process.env, MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ""} ${QUICK_START.join(" ")}` },
  });
  await run("tar", ["xzf", `apache-karaf-${VERSION}.tar.gz`], { cwd: folder });
  return join(folder, `apache-karaf-${VERSION}`);
}

/** Leaves out SSH, JMX and the port for shutting down, which have fixed numbers. */
export function closePorts(home) {
  const features = join(home, "etc/org.apache.karaf.features.cfg");
  writeFileSync(features, readFileSync(features, "utf8").replaceAll(/^ +(?:ssh|management)\/.*\n/gm, ""));
  appendFileSync(join(home, "etc/custom.properties"), "\nkaraf.shutdown.port = -1\n");
}

/** `exec` gives what a line prints, without colours. */
export async function startKaraf(home) {
  closePorts(home);
  const env = {
    ...process.env,
    KARAF_EXEC: "exec",
    JAVA_OPTS: [...QUICK_START, "-Xmx256m", "-Dfile.encoding=UTF-8"].join(" "),
  };
  const karaf = await startProcess(join(home, "bin/karaf"), ["console"], {
    cwd: home,
    env,
    stdio: "pipe",
    ready: () => true,
  });
  let count = 0;
  async function exec(line) {
    const [script, output, done] = ["script", "out", "done"].map((kind) => join(home, `${++count}.${kind}`));
    writeFileSync(script, `${line}\n`);
    karaf.stdin.write(`source ${script} > ${output}\necho > ${done}\n`);
    await until(() => existsSync(done), `Karaf to run ${line}`, 90_000);
    return (existsSync(output) ? readFileSync(output, "utf8") : "").replaceAll(/\p{Cc}\[[\d;]*m/gu, "").trimEnd();
  }
  const needed = [
    "bundle:id 0",
    "config:exists a",
    "log:get ROOT",
    "instance:status root",
    "system:version",
    "feature:status kar",
  ];
  await until(
    async () => (await exec(`${needed.join("; ")}; echo ready`)).includes("ready"),
    "Karaf's commands",
    120_000,
  );
  return { exec, stop: () => karaf.stop("SIGKILL") };
}
