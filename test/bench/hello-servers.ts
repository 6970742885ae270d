// Servers that answer `GET /hello?name=Bob` with a greeting and the name. Each is `{ name, port, launch, deploy }`:
// `launch` spawns it, and `deploy` copies in an edition of its flow that has another greeting.
import { execFileSync, spawn } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { zipOf } from "../support/zip.ts";
import { closePorts, unpackKaraf } from "../interop/peers/karaf.ts";
import { classPathOf } from "../interop/peers/maven.ts";
import { freePort, projectRoot, seraiProgram, temporaryFolder } from "../support/index.ts";
import { CAMEL, camelClassPath, camelMainWords, routeOf } from "./servers.ts";

const QUIET = { stdio: "ignore" };
const CAMEL_PACKAGES = ["", ".builder", ".impl", ".model", ".spi", ".support.builder"];

function yamlOf(port, greeting) {
  const answer = { setBody: { simple: `${greeting} \${header.name}` } };
  return JSON.stringify([routeOf(`netty-http:http://127.0.0.1:${port}/hello`, answer)], undefined, 2);
}

/** With its default features: routes, the broker and OpenWire. */
export async function defaultHome(files = {}) {
  const written = readFileSync(join(projectRoot, "etc/activemq-broker.xml"), "utf8");
  const broker = written.replaceAll(":61616", `:${await freePort()}`);
  return temporaryFolder({ "etc/activemq-broker.xml": broker, "deploy/.keep": "", ...files });
}

export async function ourServer() {
  const home = await defaultHome();
  const port = await freePort();
  return {
    port,
    launch: () => spawn(process.execPath, [seraiProgram, "server", "--home", home], QUIET),
    deploy: (greeting) => writeFile(join(home, "deploy/hello.yaml"), yamlOf(port, greeting)),
  };
}

export async function camelMain() {
  const home = temporaryFolder();
  const port = await freePort();
  const reloading = ["Enabled=true", "Directory=.", "Pattern=*.yaml"].map((one) => `-Dcamel.main.routesReload${one}`);
  const words = camelMainWords(await camelClassPath(["netty-http"]), reloading);
  return {
    name: `${CAMEL}'s main`,
    port,
    launch: () => spawn("java", words, { ...QUIET, cwd: home }),
    deploy: (greeting) => writeFile(join(home, "routes.yaml"), yamlOf(port, greeting)),
  };
}

/** A manifest's lines are folded at 72 bytes. */
function bundleOf(headers, files) {
  const all = { "Manifest-Version": "1.0", "Bundle-ManifestVersion": "2", ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}`.match(/.{1,70}/g).join("\n "));
  return zipOf({ "META-INF/MANIFEST.MF": `${lines.join("\n")}\n`, ...files });
}

function camelBundle(jars) {
  const headers = {
    "Bundle-SymbolicName": "camel",
    "Bundle-ClassPath": jars.map((jar) => basename(jar)).join(),
    "Export-Package": CAMEL_PACKAGES.map((name) => `org.apache.camel${name}`).join(),
    "DynamicImport-Package": "javax.*,org.w3c.*,org.xml.*",
  };
  return bundleOf(headers, Object.fromEntries(jars.map((jar) => [basename(jar), readFileSync(jar)])));
}

function compile(activator, classPath) {
  const folder = temporaryFolder();
  const source = join(import.meta.dirname, "java/karaf", `${activator}.java`);
  execFileSync("javac", ["-proc:none", "-cp", classPath.join(delimiter), "-d", folder, source]);
  const names = readdirSync(join(folder, "hello")).map((name) => `hello/${name}`);
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))]));
}

/** `pollMs` is how often it looks into deploy/, which is 1,000 as it is shipped. */
export async function karaf({ withCamel, pollMs }) {
  const home = await unpackKaraf();
  const port = await freePort();
  closePorts(home);
  if (pollMs)
    appendFileSync(join(home, "etc/org.apache.felix.fileinstall-deploy.cfg"), `\nfelix.fileinstall.poll=${pollMs}\n`);
  const artifacts = ["core", "netty-http"].map((name) => `org.apache.camel:camel-${name}:4.22.3`);
  const jars = withCamel ? (await classPathOf(artifacts)).split(delimiter) : [];
  if (withCamel) writeFileSync(join(home, "deploy/camel.jar"), await camelBundle(jars));
  const activator = withCamel ? "CamelHello" : "PlainHello";
  const classes = compile(activator, [join(home, "lib/boot/*"), ...jars]);
  const headers = {
    "Bundle-SymbolicName": "hello",
    "Bundle-Activator": `hello.${activator}`,
    "DynamicImport-Package": "*",
    Port: port,
  };
  const options = { ...QUIET, cwd: home, env: { ...process.env, KARAF_EXEC: "exec" } };
  return {
    name: `Karaf 4.4 ${withCamel ? "with Camel" : "alone"}${pollMs ? `, polling every ${pollMs} ms` : ""}`,
    port,
    launch: () => spawn(join(home, "bin/karaf"), ["server"], options),
    async deploy(greeting) {
      writeFileSync(join(home, "hello.jar"), await bundleOf({ ...headers, Greeting: greeting }, classes));
      renameSync(join(home, "hello.jar"), join(home, "deploy/hello.jar"));
    },
  };
}
