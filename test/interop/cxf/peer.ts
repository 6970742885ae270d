// Real CXF and Camel in one Java process, which java/Peer.java describes.
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { CONTRACT_FILES } from "../../support/cxf.ts";
import { call } from "../../support/http.ts";
import { freePort, temporaryFolder } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "../peers/maven.ts";
import { accepts, startProcess } from "../peers/process.ts";

const ARTIFACTS = [
  ...["rt-transports-http-jetty", "rt-frontend-jaxws", "rt-frontend-jaxrs", "rt-rs-client"].map(
    (name) => `org.apache.cxf:cxf-${name}:4.2.4`,
  ),
  ...["core", "cxf-soap", "jaxb", "soap"].map((name) => `org.apache.camel:camel-${name}:4.22.3`),
  // Last, so that it runs on the versions above.
  "org.apache.camel:camel-cxf-rest:4.17.0",
];

/** `routesAt(origin)` gives the routes' XML. */
export async function startCxf(routesAt, javaOptions = [...QUICK_START, "-Xmx256m"]) {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const control = await freePort();
  const folder = temporaryFolder({
    ...CONTRACT_FILES,
    "routes.xml": routesAt(origin),
    "shop/jaxb.index": "Item\nNote",
  });
  const classPath = [await classPathOf(ARTIFACTS), folder].join(delimiter);
  const java = join(import.meta.dirname, "java");
  const sources = readdirSync(java, { recursive: true }).filter((path) => path.endsWith(".java"));
  const compiling = [
    ...QUICK_START.map((option) => `-J${option}`),
    "-proc:none",
    "-encoding",
    "UTF-8",
    "-cp",
    classPath,
    "-d",
    folder,
  ];
  await promisify(execFile)("javac", [...compiling, ...sources], { cwd: java });
  const words = [
    ...javaOptions,
    "-Dfile.encoding=UTF-8",
    "-cp",
    classPath,
    "Peer",
    "routes.xml",
    origin,
    String(control),
  ];
  const peer = await startProcess("java", words, { cwd: folder, ready: () => accepts(control), stopSignal: "SIGKILL" });
  return { ...peer, origin, ask: (path, body) => call(`http://127.0.0.1:${control}${path}`, { body }) };
}
