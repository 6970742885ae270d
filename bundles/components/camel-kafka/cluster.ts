// Turns an endpoint's settings into what each of the driver's clients needs to reach the brokers.
import type { BaseOptions, SASLOptions } from "@platformatic/kafka";
import { loadTls } from "caravanserai/http-server";
import { splitList } from "caravanserai/internal";
import { invalid, type ConnectionSettings } from "./options.ts";

const DEFAULT_PORT = 9092;
const CONNECT_TIMEOUT_MS = 10_000;
/** The driver rides out a leader's election. Whatever lasts longer is an outage. */
const RETRIES = 4;
const RETRY_STEP_MS = 100;
const JAAS_OPTION = /(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))/g;

export interface Cluster {
  /** Completes "… cannot be reached". */
  readonly subject: string;
  /** Of its first broker, for traces and the parked list. */
  readonly url: string;
  readonly options: BaseOptions;
}

function brokersOf({ brokers = "" }: ConnectionSettings): { host: string; port: number }[] {
  const addresses = splitList(brokers);
  if (addresses.length === 0) throw invalid('kafka: needs "brokers".', "Write brokers=host:9092.");
  return addresses.map((address) => {
    // Java's client takes a listener's name before the host, and ignores it.
    const url = URL.parse(`kafka://${address.replace(/^\w+:\/\//, "")}`);
    if (!url?.hostname || url.pathname !== "" || url.username !== "")
      throw invalid('"brokers" must be a list such as one:9092,two:9092.');
    return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || DEFAULT_PORT) };
  });
}

function readJaas(config: string): Record<string, string> {
  const pairs = [...config.matchAll(JAAS_OPTION)].map(([, name, double, single, bare]) => [
    name!,
    bare ?? (double ?? single!).replaceAll(/\\(.)/g, "$1"),
  ]);
  return Object.fromEntries(pairs) as Record<string, string>;
}

function mechanismOf({ saslMechanism, saslAuthType = "NONE", saslJaasConfig = "" }: ConnectionSettings): string {
  if (saslMechanism) return saslMechanism;
  if (saslAuthType !== "NONE" && saslAuthType !== "SSL") return saslAuthType.replaceAll("_", "-");
  if (saslJaasConfig.includes("PlainLoginModule")) return "PLAIN";
  throw invalid('A login needs "saslMechanism".', "Write PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.");
}

function loginOf(settings: ConnectionSettings): SASLOptions {
  const jaas = readJaas(settings.saslJaasConfig ?? "");
  const username = settings.saslUsername ?? jaas.username;
  const password = settings.saslPassword ?? jaas.password;
  if (username === undefined || password === undefined)
    throw invalid('A login needs "saslUsername" and "saslPassword", or a "saslJaasConfig" with username and password.');
  return { mechanism: mechanismOf(settings) as SASLOptions["mechanism"], username, password };
}

function protocolOf(settings: ConnectionSettings): { logsIn: boolean; encrypts: boolean } {
  const { securityProtocol, saslAuthType = "NONE" } = settings;
  const hasLogin = (settings.saslUsername ?? settings.saslJaasConfig) !== undefined;
  const hasStore = (settings.sslTruststoreLocation ?? settings.sslKeystoreLocation) !== undefined;
  if (securityProtocol === undefined) {
    const logsIn = hasLogin || (saslAuthType !== "NONE" && saslAuthType !== "SSL");
    return { logsIn, encrypts: logsIn || hasStore || saslAuthType === "SSL" };
  }
  const logsIn = securityProtocol.startsWith("SASL");
  const encrypts = securityProtocol.endsWith("SSL");
  if (hasLogin && !logsIn) throw invalid(`With securityProtocol=${securityProtocol} the login would not be used.`);
  if (hasStore && !encrypts) throw invalid(`With securityProtocol=${securityProtocol} there would be no TLS.`);
  return { logsIn, encrypts };
}

async function tlsOf(settings: ConnectionSettings, base: string): Promise<BaseOptions["tls"]> {
  const { sslKeystoreLocation: store, sslKeystoreType, sslTruststoreLocation: trust } = settings;
  const isPem = sslKeystoreType === undefined ? /\.pem$/i.test(store ?? "") : sslKeystoreType === "PEM";
  const files = {
    certificate: isPem ? store : undefined,
    privateKey: undefined,
    keyStore: isPem ? undefined : store,
    keyPassword: settings.sslKeyPassword,
    storePassword: isPem ? undefined : settings.sslKeystorePassword,
    trust,
    trustPassword: settings.sslTruststorePassword,
  };
  const anyHost = settings.sslEndpointAlgorithm === "https" ? {} : { checkServerIdentity: () => undefined };
  return { ...(await loadTls(files, base)), ...anyHost };
}

/** Files are relative to `base`. It connects to nothing. */
export async function clusterOf(settings: ConnectionSettings, base: string): Promise<Cluster> {
  const bootstrapBrokers = brokersOf(settings);
  const { logsIn, encrypts } = protocolOf(settings);
  const addresses = bootstrapBrokers.map(({ host, port }) => `${host.includes(":") ? `[${host}]` : host}:${port}`);
  return {
    subject: `Kafka at ${addresses.join(",")}`,
    url: `kafka://${addresses[0]}`,
    options: {
      clientId: settings.clientId,
      bootstrapBrokers,
      sasl: logsIn ? loginOf(settings) : undefined,
      tls: encrypts ? await tlsOf(settings, base) : undefined,
      connectTimeout: CONNECT_TIMEOUT_MS,
      requestTimeout: settings.requestTimeoutMs,
      metadataMaxAge: settings.metadataMaxAgeMs,
      retries: RETRIES,
      retryDelay: (_client, _operation, attempt) => attempt * RETRY_STEP_MS,
      // As with Java's client, the broker's auto.create.topics.enable decides.
      autocreateTopics: true,
    },
  };
}
