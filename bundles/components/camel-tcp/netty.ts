import { choice, duration, flag, integer, list, text } from "caravanserai";
import { JAVA_CLASSES, NO_THREADS, noEffect, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";
import { codecInvalid, pipelineOf, withoutFraming, type Handler } from "./codec.ts";
import { delimited, LINE_ENDS, lengthFramed, lengthPrepended, lineEnded, NUL, textIn } from "./handlers.ts";
import { commonOptions, handlersNamed, isUdp, type Dialect } from "./settings.ts";
import { WHOLE_DATAGRAM, withinDatagram } from "./udp/datagrams.ts";

export const nettyOptions = {
  ...commonOptions,
  delimiter: choice(["LINE", "NULL"], { doc: "With textline, what ends a message.", default: "LINE" }),
  autoAppendDelimiter: flag({ doc: "With textline, adds it to a text that lacks it.", default: true }),
  lengthField: integer({ doc: "Each message follows its length, in so many bytes with the highest first.", min: 1 }),
  encoding: text({ doc: "The charset of text; UTF-8 by default. With lengthField it makes messages text." }),
  decoders: list({ doc: "Beans that cut and decode what is received, in this order.", aliases: ["decoder"] }),
  encoders: list({ doc: "Beans that encode what is sent, from the last to the first.", aliases: ["encoder"] }),
  requestTimeout: duration({ doc: "How long a to waits for its reply; 0 for ever.", default: "60s" }),
  broadcast: flag({ doc: "Over UDP, lets a to with sync=false send to a broadcast address." }),
  ssl: flag({ doc: "Speaks TLS." }),
};

export const SHARED_OMITTED: readonly Omitted[] = [
  noEffect(
    "A to connects when it first sends, and looks the host up each time.",
    "lazyChannelCreation lazySessionCreation cachedAddress",
  ),
  noEffect("The codec is chosen by textline and the other options.", "allowDefaultCodec"),
  noEffect("A closed connection is logged with its reason.", "noReplyLogLevel"),
  noEffect("A server's name is always checked against its certificate.", "hostnameVerification"),
  refused("Send the body, and put what else is needed into it.", "transferExchange allowSerializedHeaders"),
];

export const NETTY_OMITTED: readonly Omitted[] = [
  ...SHARED_OMITTED,
  noEffect(
    NO_THREADS,
    "bossCount bossGroup workerCount workerGroup usingExecutorService nativeTransport shutdownTimeout maximumPoolSize",
  ),
  noEffect(
    "Sockets are kept alive, send at once, and have the system's buffers.",
    "keepAlive tcpNoDelay reuseAddress backlog receiveBufferSize receiveBufferSizePredictor sendBufferSize useByteBuf",
  ),
  noEffect(
    "Each message under way has a connection to itself, and waits if all are taken.",
    "producerPoolEnabled producerPoolMaxIdle producerPoolMinIdle producerPoolMaxWait producerPoolBlockWhenExhausted",
  ),
  noEffect("clientMode always connects again, after a pause that grows to 5 s.", "reconnect reconnectInterval"),
  noEffect(
    "A closed connection is logged with its reason.",
    "serverExceptionCaughtLogLevel serverClosedChannelExceptionCaughtLogLevel",
  ),
  noEffect("TLS is 1.2 or 1.3, with Node's ciphers.", "enabledProtocols securityProvider"),
  noEffect("A datagram is bytes, unless textline or encoding makes it text.", "udpByteArrayCodec"),
  noEffect("Without sync, a datagram is sent whether or not anything listens.", "udpConnectionlessSending"),
  refused("There is no multicast, and there are no Unix sockets.", "networkInterface unixDomainSocketPath"),
  refused("Set producerPoolMaxTotal=1, so that all messages take one connection.", "reuseChannel"),
  refused(
    "Use certificate and privateKey, or keyStore and keyPassword. A server with trust demands a client's certificate.",
    "keyStoreResource keyStoreFormat trustStoreResource trustStoreFile passphrase needClientAuth sslClientCertHeaders sslHandler",
  ),
  refused(
    JAVA_CLASSES,
    "serverInitializerFactory clientInitializerFactory nettyServerBootstrapFactory correlationManager channelGroup options",
  ),
];

export const NETTY_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect(
    "A route has no hold on the connection, or on its TLS session.",
    `CamelNettyChannelHandlerContext CamelNettyChannel CamelNettySSLSession CamelNettySSLClientCertSubjectName
    CamelNettySSLClientCertIssuerName CamelNettySSLClientCertSerialNumber CamelNettySSLClientCertNotBefore
    CamelNettySSLClientCertNotAfter`,
  ),
];

type NettyEndpoint = Endpoint<typeof nettyOptions>;

/** The decoders and encoders that the options stand for. */
function ownHandlers(endpoint: NettyEndpoint): [Handler[], Handler[]] {
  const { options } = endpoint;
  const { textline, lengthField, delimiter, encoding } = options;
  const asText = textIn(encoding);
  if (textline) {
    const lines = delimited(delimiter === "LINE" ? LINE_ENDS : NUL, options.decoderMaxLineLength);
    const ended = lineEnded(delimiter === "LINE" ? "\n" : "\0", options.autoAppendDelimiter ? "missing" : "never");
    return [
      [lines, asText],
      [asText, ended],
    ];
  }
  if (lengthField === undefined && isUdp(endpoint))
    return [encoding === undefined ? [WHOLE_DATAGRAM] : [WHOLE_DATAGRAM, asText], [asText]];
  if (lengthField === undefined) return [[], [asText]];
  const field = { size: lengthField, adjustment: 0 };
  const frames = lengthFramed(field, options.maxFrameLength + lengthField, 0, lengthField);
  return [encoding === undefined ? [frames] : [frames, asText], [lengthPrepended(field), asText]];
}

export function nettyDialect(endpoint: NettyEndpoint): Dialect {
  const { options, label } = endpoint;
  const hasBeans = options.decoders.length + options.encoders.length > 0;
  if (options.lengthField !== undefined && (options.textline || hasBeans))
    throw codecInvalid("lengthField is a codec by itself, so it goes with neither textline, decoders nor encoders.");
  return {
    isSecure: options.ssl,
    broadcast: options.broadcast,
    replyTimeout: options.requestTimeout,
    endsLines: options.textline && options.autoAppendDelimiter && !hasBeans,
    headers: {
      remote: "CamelNettyRemoteAddress",
      local: "CamelNettyLocalAddress",
      close: "CamelNettyCloseChannelWhenComplete",
      timeout: "CamelNettyRequestTimeout",
    },
    async codec(site, reads) {
      const unframed = (): ReturnType<typeof withoutFraming> => withoutFraming(label);
      const own = ownHandlers(endpoint);
      if (reads && !isUdp(endpoint) && (hasBeans ? options.decoders : own[0]).length === 0) throw unframed();
      if (!hasBeans) return () => pipelineOf(...own, unframed);
      const decoders = await handlersNamed(site, options.decoders, ["cut", "decode"]);
      const encoders = await handlersNamed(site, options.encoders, ["encode"]);
      // Beside beans, textline still ends what is sent.
      const ending = options.textline ? own[1].slice(-1) : [];
      return () => {
        const framed = isUdp(endpoint) ? withinDatagram(decoders()) : decoders();
        if (reads && !framed[0]?.cut) throw unframed();
        return pipelineOf(framed, [...encoders(), ...ending], unframed);
      };
    },
  };
}
