// Options that Camel 2's components had and Camel 4's lack, from its catalogues of 2.17 and 2.25.
import { JAVA_CLASSES, NO_THREADS, noEffect, refused, type Omitted } from "../spi/options.ts";

const TUNES_JAVA = "It tunes a library in Java.";
const RECONNECTS = "A lost connection is always made again, after a growing pause.";

const BY_SCHEMES: Readonly<Record<string, readonly Omitted[]>> = {
  "direct-vm": [
    refused(
      "Remove what must not pass with removeHeaders or removeProperties.",
      "headerFilterStrategy propagateProperties",
    ),
  ],
  nmr: [
    noEffect(
      "The call waits for the other route, and needs no subject or interface.",
      "runAsSubject throwExceptionOnFailure",
    ),
  ],
  "bean class": [refused('Write a bean step with multiParameterArray="true".', "multiParameterArray")],
  "ftp ftps": [noEffect(TUNES_JAVA, "receiveBufferSize")],
  "http https http4 https4": [
    noEffect(TUNES_JAVA, "httpConnectionManager httpConnectionManagerOptions"),
    noEffect("It applies to a server.", "mapHttpMessageBody mapHttpMessageFormUrlEncodedBody mapHttpMessageHeaders"),
    refused(JAVA_CLASSES, "httpBinding urlRewrite"),
  ],
  jetty: [
    noEffect(NO_THREADS, "httpClientMaxThreads httpClientMinThreads"),
    refused(JAVA_CLASSES, "httpClientParameters"),
    refused(JAVA_CLASSES, "jettyBinding urlRewrite"),
  ],
  "netty netty4 netty-http netty4-http": [
    noEffect(NO_THREADS, "bossPool workerPool orderedThreadPoolExecutor"),
    noEffect(TUNES_JAVA, "maxChannelMemorySize maxTotalMemorySize producerPoolMaxActive useChannelBuffer"),
    refused(JAVA_CLASSES, "bootstrapConfiguration serverPipelineFactory clientPipelineFactory"),
  ],
  "netty-http netty4-http": [refused(JAVA_CLASSES, "decoder encoder")],
  rabbitmq: [
    refused(
      "Write each as arg.queue.NAME, arg.exchange.NAME or arg.binding.NAME.",
      "queueArgs exchangeArgs bindingArgs",
    ),
    refused("Write declare=false to use a queue that is there already.", "passive"),
    refused("RabbitMQ has had no such delivery since version 3.0.", "immediate"),
    refused(
      "Java's serialization is not spoken. Marshal the body, as JSON for example.",
      "allowMessageBodySerialization",
    ),
  ],
  restlet: [
    noEffect(TUNES_JAVA, "autoCloseStream streamRepresentation"),
    refused(JAVA_CLASSES, "restletBinding restletRealm"),
    refused("Write a route for each path.", "restletUriPatterns"),
  ],
  "mqtt paho": [
    noEffect(
      RECONNECTS,
      `connectAttemptsMax reconnectAttemptsMax reconnectBackOffMultiplier reconnectDelay reconnectDelayMax autoReconnect
      connectWaitInSeconds disconnectWaitInSeconds sendWaitInSeconds lazySessionCreation`,
    ),
    noEffect(TUNES_JAVA, "blockingExecutor dispatchQueue receiveBufferSize sendBufferSize trafficClass"),
    refused("Write its settings as options of the endpoint.", "connectOptions sslContext"),
  ],
  sftp: [noEffect("It applies to FTP alone.", "receiveBufferSize siteCommand")],
  "jms activemq amqp": [refused("A message has no fault flag. Reply with the fault as the body.", "transferFault")],
  "quartz quartz2": [
    refused("The schedule starts with its route. Without cron, triggerStartDelay delays it.", "startDelayedSeconds"),
  ],
  "smtp smtps imap imaps pop3 pop3s": [
    refused("Certificates are always checked. Name the server's own in caFile.", "dummyTrustManager"),
  ],
  stream: [refused("Read or write the address with an http: endpoint.", "url connectTimeout")],
  rest: [noEffect("One HTTP server serves all REST routes.", "componentName")],
  "json-validator": [refused(JAVA_CLASSES, "schemaLoader")],
  validator: [noEffect(TUNES_JAVA, "useDom")],
};

export function olderOptionsOf(scheme: string): Omitted[] {
  return Object.entries(BY_SCHEMES).flatMap(([schemes, omitted]) =>
    schemes.split(" ").includes(scheme) ? omitted : [],
  );
}
