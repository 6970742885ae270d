import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import { makeCertificate } from "../../support/certificates.ts";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "./maven.ts";
import { accepts, startProcess } from "./process.ts";

export const KAFKA = ["org.apache.kafka:kafka_2.13:4.4.0"];
const LOGIN = { user: "shop", password: "kafka-secret-7" };

/**
 * One Apache Kafka broker on free loopback ports. `brokers` is its plain listener. `saslBrokers` takes TLS and a login
 * by PLAIN or SCRAM, and `mutualBrokers` a client certificate; `certificate` serves both sides. Topics are made on first
 * use, with one partition. `stop` and `start` make an outage on the same ports and data. With `fullSpeed` the JVM
 * compiles as it would in production. With `joining`, it is a second broker in that one's cluster.
 */
export async function startKafka({ settings = {}, fullSpeed = false, joining } = {}) {
  const classPath = await classPathOf(KAFKA);
  const certificate = makeCertificate();
  const ports = {};
  for (const name of ["PLAINTEXT", "SASL_SSL", "SSL", "CONTROLLER"]) ports[name] = await freePort();
  const address = (name) => `127.0.0.1:${ports[name]}`;
  const folder = temporaryFolder();
  const module = (name, options = "") => `org.apache.kafka.common.security.${name}LoginModule required ${options};`;
  const { id, voters } = joining?.cluster ?? {
    id: `A${randomBytes(16).toString("base64url").slice(1)}`,
    voters: `1@${address("CONTROLLER")}`,
  };
  if (joining) delete ports.CONTROLLER;
  const properties = {
    "process.roles": joining ? "broker" : "broker,controller",
    "node.id": joining ? 2 : 1,
    "log.dirs": join(folder, "data"),
    listeners: Object.keys(ports).map((name) => `${name}://${address(name)}`),
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.voters": voters,
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    "listener.name.sasl_ssl.plain.sasl.jaas.config": module("plain.Plain", `user_${LOGIN.user}="${LOGIN.password}"`),
    "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": module("scram.Scram"),
    "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": module("scram.Scram"),
    "listener.name.ssl.ssl.client.auth": "required",
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": certificate.pem,
    "ssl.truststore.type": "PEM",
    "ssl.truststore.location": certificate.certFile,
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "log.cleaner.dedupe.buffer.size": 2 ** 21,
    "log.index.size.max.bytes": 2 ** 20,
    ...settings,
  };
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${String(value)}\n`);
  const file = join(writeFiles(folder, { "server.properties": lines.join("") }), "server.properties");
  const scram = ["256", "512"].flatMap((bits) => [
    "--add-scram",
    `SCRAM-SHA-${bits}=[name=${LOGIN.user},password=${LOGIN.password}]`,
  ]);
  const format = ["format", "--cluster-id", id, "-c", file, ...(joining ? [] : scram)];
  await promisify(execFile)("java", [...QUICK_START, "-cp", classPath, "kafka.tools.StorageTool", ...format]);

  let server;
  const start = async () => {
    const jvm = fullSpeed ? ["-Xmx1g"] : ["-Xmx400m", ...QUICK_START];
    server = await startProcess("java", [...jvm, "-cp", classPath, "kafka.Kafka", file], {
      stopSignal: "SIGKILL",
      ready: () => accepts(ports.PLAINTEXT),
    });
  };
  await start();
  return {
    brokers: address("PLAINTEXT"),
    saslBrokers: address("SASL_SSL"),
    mutualBrokers: address("SSL"),
    ...LOGIN,
    certificate,
    cluster: { id, voters },
    start,
    stop: (signal = "SIGTERM") => server.stop(signal),
  };
}
