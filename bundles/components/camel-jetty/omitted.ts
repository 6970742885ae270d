// What Camel has and this bundle leaves out.
import { noEffect, refused, JAVA_CLASSES, type Omitted } from "caravanserai/camel-core";
import { CLIENT_OMITTED, CLIENT_OMITTED_HEADERS } from "caravanserai/camel-http";

export const SERVER_OMITTED: readonly Omitted[] = [
  ...CLIENT_OMITTED,
  noEffect(
    "No session is kept. Keep what a caller needs in a token, or under a cookie that the route sets.",
    "sessionSupport",
  ),
  noEffect(
    "It tunes one of Java's servers.",
    `useContinuation async sendServerVersion optionsEnabled enableMultipartFilter
    attachmentMultipartBinding enableJmx logException responseBufferSize sendDateHeader eagerCheckContentAvailable
    fileSizeThreshold filesLocation idleTimeout mapHttpMessageBody mapHttpMessageFormUrlEncodedBody
    mapHttpMessageHeaders traceEnabled disconnect keepAlive reuseAddress reuseAddresses reuseChannel sync
    tcpNoDelay send503whenSuspended backlog bossCount bossGroup compression disconnectOnNoReply
    logWarnOnBadRequest mapHeaders maxChunkSize maxHeaderSize maxInitialLineLength noReplyLogLevel
    serverClosedChannelExceptionCaughtLogLevel serverExceptionCaughtLogLevel urlDecodeHeaders
    usingExecutorService lazyChannelCreation producerPoolBlockWhenExhausted producerPoolEnabled
    producerPoolMaxIdle producerPoolMaxTotal producerPoolMaxWait producerPoolMinEvictableIdle
    producerPoolMinIdle useRelativePath channelGroup nativeTransport receiveBufferSize
    receiveBufferSizePredictor sendBufferSize shutdownTimeout workerCount workerGroup useStreaming accessLog
    accessLogReceiver handleWriteResponseError populateBodyWithForm useBodyHandler platformHttpEngine`,
  ),
  refused(
    JAVA_CLASSES,
    `httpBinding filterInitParameters filters multipartFilter nettyServerBootstrapFactory
    nettySharedHttpServer serverInitializerFactory clientInitializerFactory configuration nettyHttpBinding
    options decoders encoders undertowHttpBinding`,
  ),
  refused(
    "Java objects do not travel. Marshal the body, and set plain headers.",
    "allowSerializedHeaders transferExchange deserializationFilter",
  ),
  refused(
    "Write https: in the address, and use the TLS options of this endpoint.",
    `enabledProtocols hostnameVerification keyStoreFormat keyStoreResource needClientAuth passphrase
    securityProvider ssl sslClientCertHeaders sslHandler trustStoreResource`,
  ),
  refused(
    "Guard the endpoint with its own options for logins, keys and tokens.",
    "oauthProfile securityConfiguration securityOptions allowedRoles",
  ),
  refused("Check uploads in the route, and limit them with maxRequestSize.", "maxFileSize fileNameExtWhitelist"),
  refused(
    "Set the Set-Cookie header, or any other of the reply, in the route.",
    `cookieDomain cookieHttpOnly cookieMaxAge cookiePath cookieSameSite cookieSecure useCookieHandler
    returnHttpRequestHeaders`,
  ),
  refused("Only HTTP over TCP is served.", "unixDomainSocketPath fireWebSocketChannelEvents sendTimeout sendToAll"),
];

export const SERVER_OMITTED_HEADERS: readonly Omitted[] = [
  ...CLIENT_OMITTED_HEADERS,
  noEffect(
    "It belongs to one of Java's servers.",
    `CamelServletContextPath CamelHttpAuthentication CamelNettyCloseChannelWhenComplete
    CamelNettyChannelHandlerContext CamelNettyRemoteAddress CamelNettyLocalAddress CamelNettySSLSession
    CamelNettySSLClientCertSubjectName CamelNettySSLClientCertIssuerName CamelNettySSLClientCertSerialNumber
    CamelNettySSLClientCertNotBefore CamelNettySSLClientCertNotAfter CamelNettyRequestTimeout
    CamelNettyChannel websocket.connectionKey websocket.connectionKey.list websocket.sendToAll
    websocket.eventType websocket.eventTypeEnum websocket.channel websocket.exchange`,
  ),
];

export const REST_OMITTED: readonly Omitted[] = [
  noEffect("It only documents the operation.", "inType outType description apiDoc"),
  noEffect("One server serves all operations.", "consumerComponentName"),
  refused("Give the route an id.", "routeId"),
  refused("Call a service with an http: endpoint.", "host producerComponentName queryParameters"),
];
