// A connection of WSO2's Kafka connector: the local entry that holds <kafkaTransport.init>.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { invalid, significantChildren, textIn, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { filledIn } from "../read/settings.ts";
import type { UriOptions } from "../transports/uris.ts";
import { withoutBraces } from "./connection.ts";

/** The connector's names for the options of kafka:. */
const OPTIONS = new Map(
  Object.entries({
    bootstrapServers: "brokers",
    keySerializerClass: "keySerializer",
    valueSerializerClass: "valueSerializer",
    acks: "requestRequiredAcks",
    compressionType: "compressionCodec",
    enableIdempotence: "enableIdempotence",
    clientId: "clientId",
    maxRequestSize: "maxRequestSize",
    requestTimeout: "requestTimeoutMs",
    metadataMaxAge: "metadataMaxAgeMs",
    securityProtocol: "securityProtocol",
    saslMechanism: "saslMechanism",
    saslJaasConfig: "saslJaasConfig",
    sslTruststoreLocation: "sslTruststoreLocation",
    sslKeystoreLocation: "sslKeystoreLocation",
    sslKeystoreType: "sslKeystoreType",
    sslKeystorePassword: "sslKeystorePassword",
    sslKeyPassword: "sslKeyPassword",
    sslEndpointIdentificationAlgorithm: "sslEndpointAlgorithm",
  }),
);

const words = (text: string): string[] => text.split(/\s+/);

/** Labels, the pool of producers, and what counts only with Avro, Kerberos or OAuth, which are refused where chosen. */
const WITHOUT_MEANING = words(`name connectionType poolingEnabled maxActiveConnections maxIdleConnections maxWaitTime
  minEvictionTime evictionCheckInterval exhaustedAction schemaRegistryUrl basicAuthCredentialsSource basicAuthUserInfo
  useLatestVersion autoRegisterSchemas subjectNameStrategy keySubjectNameStrategy saslKerberosServiceName
  saslKerberosKinitCmd saslKerberosMinTimeBeforeRelogin saslKerberosTicketRenewJitter saslKerberosTicketRenewWindowFactor
  saslOauthbearerTokenEndpointUrl saslOauthbearerScopeClaimName saslLoginConnectTimeout saslLoginReadTimeout
  saslLoginRetryBackoff saslLoginRetryBackoffMax`);

const TUNING = words(`bufferMemory retries batchSize connectionsMaxIdleTime lingerTime maxBlockTime receiveBufferBytes
  sendBufferBytes timeout blockOnBufferFull maxInFlightRequestsPerConnection metadataFetchTimeout metricReporters
  metricsNumSamples metricsSampleWindow reconnectBackoff reconnectBackoffMax retryBackoff messageSendMaxRetries
  sslTruststorePassword sslTruststoreType sslEnabledProtocols sslProtocol sslProvider sslCipherSuites
  sslKeymanagerAlgorithm sslSecureRandomImplementation sslTrustmanagerAlgorithm
  lingerMs maxBlockMs retryBackoffMs reconnectBackoffMs connectionsMaxIdleMs`);

const JAVA_CLASSES = new Map([
  ["partitionerClass", "Compute <partitionNo>, or let the key decide."],
  ["saslLoginCallbackHandlerClass", "Log in with PLAIN or SCRAM, or with a client certificate."],
  ["sendCallbackHandlerClass", "A record that Kafka refuses goes to the fault sequence."],
]);

export function readKafkaConnection(init: XmlElement, reading: Reading): UriOptions {
  const options: Record<string, string> = {};
  for (const child of significantChildren(init)) {
    const written = withoutBraces(textIn(child));
    const option = OPTIONS.get(child.name);
    if (written === "" || WITHOUT_MEANING.includes(child.name)) continue;
    if (option !== undefined) options[option] = filledIn(written, child);
    else if (TUNING.includes(child.name)) reading.warn(child, `<${child.name}> has no effect: it tunes Java's client.`);
    else throw unsupported(child, JAVA_CLASSES.get(child.name) ?? didYouMean(child.name, OPTIONS.keys()));
    if (option !== undefined && /^\{[^]*\}$/.test(options[option]!))
      throw unsupported(child, "Write the value, or ${configs.NAME}.", `An expression in <${child.name}>`);
  }
  if (options.brokers === undefined) throw invalid(init, "<kafkaTransport.init> needs <bootstrapServers>.");
  return options;
}
