// Starts the two servers, each with all ten flows.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { classPathOf } from "../../interop/peers/maven.ts";
import { freePort, temporaryFolder } from "../../support/index.ts";
import { bareHome, startServer } from "../../support/serai.ts";
import { INVOICE_STYLESHEET } from "./inputs.ts";
import { BROKER_XML, flowRoutes } from "./routes.ts";

const CONSUMERS = 50;
const CAMEL_MODULES = ["core", "jms", "sql", "csv", "jackson", "netty-http", "http"];
const ARTIFACTS = [
  ...CAMEL_MODULES.map((name) => `org.apache.camel:camel-${name}:4.22.3`),
  ...["client", "broker", "kahadb-store"].map((name) => `org.apache.activemq:activemq-${name}:6.3.3`),
  "org.messaginghub:pooled-jms:3.2.6",
  "com.zaxxer:HikariCP:7.1.0",
  "org.postgresql:postgresql:42.7.15",
  "net.sf.saxon:Saxon-HE:12.10",
  "com.fasterxml.jackson.dataformat:jackson-dataformat-xml:2.22.4",
  "org.slf4j:slf4j-simple:2.0.18",
];
const XSLTC = "com.sun.org.apache.xalan.internal.xsltc.trax.TransformerFactoryImpl";
const JVM_OPTIONS = [
  `-Xmx${process.env.CAMEL_HEAP ?? "1g"}`,
  "-XX:+UseParallelGC",
  "-Dfile.encoding=UTF-8",
  "-Dio.netty.leakDetection.level=disabled",
  `-Djavax.xml.transform.TransformerFactory=${XSLTC}`,
  "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
];
const CAMEL_TUNING = {
  text: '<convertBodyTo type="java.lang.String"/>',
  document: '<convertBodyTo type="org.w3c.dom.Document"/>',
  xpath: ' saxon="true"',
  order: ' unmarshalType="Flows$Order"',
  articles: '<custom ref="articles"/>',
  // Or Camel asks the database before each statement.
  fourValues: "?parametersCount=4",
  replies: "&replyToConcurrentConsumers=4",
  xslt: "?transformerCacheSize=8&output=bytes",
};
const BEANS = ["Tally", "Timings", "Columns", "Invoices"];

const addressesOn = (port, options = "") => ({
  url: (path) => `http://127.0.0.1:${port}/${path}`,
  uri: (path) => `netty-http:http://127.0.0.1:${port}/${path}${options}`,
});

export async function startOurs({ postgres, backEnd, env }) {
  const { url, uri } = addressesOn(await freePort());
  const routes = flowRoutes({ computing: uri, waiting: uri, backEnd, consumers: CONSUMERS, tuning: {} });
  const beans = BEANS.map((name) => `<bean id="${name.toLowerCase()}" class="${name}"/>`).join("");
  const source = readFileSync(join(import.meta.dirname, "beans.ts"));
  const home = bareHome({
    "etc/features.cfg": "featuresBoot = camel-core, activemq-broker\n",
    "etc/activemq-broker.xml": BROKER_XML,
    "etc/datasource-db.cfg": `url = ${postgres.url}\n`,
    "invoice.xsl": INVOICE_STYLESHEET,
    "deploy/flows/routes/flows.xml": `<beans xmlns="http://www.springframework.org/schema/beans">${beans}
      ${routes.replace(/^<routes/, "<camelContext").replace(/routes>$/, "camelContext>")}</beans>`,
    ...Object.fromEntries(BEANS.map((name) => [`deploy/flows/${name}.ts`, source])),
  });
  const server = await startServer(home, [], { env, readyWithinMs: 60_000 });
  return { pid: server.child.pid, folder: home, computing: url, waiting: url, stop: server.stop };
}

let compiled;

async function compile() {
  const jars = await classPathOf(ARTIFACTS);
  const classes = temporaryFolder();
  execFileSync("javac", ["-proc:none", "-cp", jars, "-d", classes, join(import.meta.dirname, "Flows.java")]);
  return classes + delimiter + jars;
}

export async function startCamel({ postgres, backEnd, env }) {
  compiled ??= compile();
  const computing = addressesOn(await freePort(), "?usingExecutorService=false");
  const waiting = addressesOn(await freePort());
  const side = { computing: computing.uri, waiting: waiting.uri, backEnd, consumers: CONSUMERS, tuning: CAMEL_TUNING };
  const folder = temporaryFolder({ "routes.xml": flowRoutes(side), "invoice.xsl": INVOICE_STYLESHEET });
  const { host, port, database, user, password } = postgres;
  const jdbcUrl = `jdbc:postgresql://${host}:${port}/${database}?user=${user}&password=${password}`;
  const child = spawn("java", [...JVM_OPTIONS, "-cp", await compiled, "Flows", jdbcUrl], {
    cwd: folder,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  process.on("exit", () => child.kill("SIGKILL"));
  await Promise.race([once(child.stdout, "data"), exited]);
  if (child.exitCode !== null) throw new Error("Camel did not start.");
  return { pid: child.pid, folder, computing: computing.url, waiting: waiting.url, stop };
}
