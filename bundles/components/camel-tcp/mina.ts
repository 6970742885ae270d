import { choice, duration, text } from "caravanserai";
import { JAVA_CLASSES, NO_THREADS, noEffect, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";
import { pipelineOf, withoutFraming, type Handler } from "./codec.ts";
import { delimited, LINE_ENDS, lengthFramed, lengthPrepended, lineEnded, textIn } from "./handlers.ts";
import { JAVA_STRINGS } from "./java-strings.ts";
import { SHARED_OMITTED } from "./netty.ts";
import { commonOptions, handlersNamed, isUdp, type Dialect } from "./settings.ts";
import { WHOLE_DATAGRAM, withinDatagram } from "./udp/datagrams.ts";

const DELIMITERS = { DEFAULT: "\n", AUTO: "\n", UNIX: "\n", WINDOWS: "\r\n", MAC: "\r" };
const OBJECT_LENGTH = { size: 4, adjustment: 0 };

export const minaOptions = {
  ...commonOptions,
  textlineDelimiter: choice(["DEFAULT", "AUTO", "UNIX", "WINDOWS", "MAC"], {
    doc: "With textline, what ends a line. DEFAULT is UNIX, and AUTO reads WINDOWS too.",
    default: "DEFAULT",
  }),
  encoding: text({ doc: "The charset of lines; UTF-8 by default." }),
  codec: text({ doc: "A bean that cuts, decodes and encodes messages." }),
  timeout: duration({ doc: "How long a to waits for its reply; 0 for ever.", default: "30s" }),
};

export const MINA_OMITTED: readonly Omitted[] = [
  ...SHARED_OMITTED,
  noEffect(NO_THREADS, "maximumPoolSize orderedThreadPoolExecutor"),
  noEffect("Messages show in camel:trace.", "minaLogger"),
  noEffect("Of Java's objects, only strings are read.", "objectCodecPattern"),
  noEffect("The option timeout covers the writing too.", "writeTimeout"),
  noEffect("TLS begins with the connection.", "autoStartTls"),
  refused("Check the length with a validate step.", "encoderMaxLineLength"),
  refused(JAVA_CLASSES, "filters"),
];

export const MINA_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect("A route has no hold on the connection.", "CamelMinaIoSession"),
];

type MinaEndpoint = Endpoint<typeof minaOptions>;

function ownHandlers(endpoint: MinaEndpoint): [Handler[], Handler[]] {
  const { options } = endpoint;
  // MINA adds no delimiter to a datagram, and looks for none.
  if (isUdp(endpoint)) {
    const inText = textIn(options.encoding);
    return [options.textline ? [WHOLE_DATAGRAM, inText] : [WHOLE_DATAGRAM], [inText]];
  }
  if (!options.textline) {
    const frames = lengthFramed(OBJECT_LENGTH, options.maxFrameLength, 0, OBJECT_LENGTH.size);
    return [
      [frames, JAVA_STRINGS],
      [lengthPrepended(OBJECT_LENGTH), JAVA_STRINGS],
    ];
  }
  const asText = textIn(options.encoding);
  const delimiter = DELIMITERS[options.textlineDelimiter];
  const lines = delimited(
    options.textlineDelimiter === "AUTO" ? LINE_ENDS : [Buffer.from(delimiter)],
    options.decoderMaxLineLength,
  );
  return [
    [lines, asText],
    [asText, lineEnded(delimiter, "always")],
  ];
}

export function minaDialect(endpoint: MinaEndpoint): Dialect {
  const { options, label } = endpoint;
  return {
    isSecure: Boolean(options.sslContextParameters ?? options.certificate ?? options.keyStore ?? options.trust),
    broadcast: false,
    replyTimeout: options.timeout,
    endsLines: options.textline && options.codec === undefined,
    headers: {
      remote: "CamelMinaRemoteAddress",
      local: "CamelMinaLocalAddress",
      close: "CamelMinaCloseSessionWhenComplete",
    },
    async codec(site, reads) {
      const unframed = (): ReturnType<typeof withoutFraming> => withoutFraming(label);
      const own = ownHandlers(endpoint);
      if (options.codec === undefined) return () => pipelineOf(...own, unframed);
      const needs: (keyof Handler)[] = isUdp(endpoint) ? ["cut", "decode", "encode"] : [reads ? "cut" : "encode"];
      const named = await handlersNamed(site, [options.codec], needs);
      return () =>
        pipelineOf(
          isUdp(endpoint) ? withinDatagram(named()) : named(),
          named().filter((handler) => handler.encode),
          unframed,
        );
    },
  };
}
