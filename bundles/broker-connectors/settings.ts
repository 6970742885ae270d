import { duration, flag, integer, list, Problem, readOptions, size, type Options, type Place, type Values } from "caravanserai";

export const connectorOptions = {
  maximumConnections: integer({ default: 10_000, min: 1, aliases: ["transport.maximumConnections"], doc: "Further clients are turned away." }),
  maxFrameSize: size({ default: "100mb", aliases: ["wireFormat.maxFrameSize", "websocket.maxTextMessageSize"], doc: "The largest frame that a client may send." }),
  handshakeTimeout: duration({
    default: "10s", aliases: ["transport.connectAttemptTimeout", "wireFormat.maxInactivityDurationInitalDelay"], doc: "How long a client has to sign in.",
  }),
  allowAnonymous: flag({ doc: "Lets clients on this machine in without a login although accounts exist. They have the rights of everyone." }),
  allowedOrigins: list({ doc: "The web pages that may connect, such as https://app.example.com." }),
  needClientAuth: flag({ aliases: ["transport.needClientAuth"], doc: "TLS clients must show a certificate that the trust store vouches for." }),
  enabledProtocols: list({ aliases: ["transport.enabledProtocols"], doc: "TLS versions: TLSv1.2, TLSv1.3 or both." }),
  enabledCipherSuites: list({ aliases: ["transport.enabledCipherSuites"], doc: "TLS cipher suites, by their OpenSSL names." }),
} as const;

export type Settings = Values<typeof connectorOptions> & Readonly<Record<string, unknown>>;

export interface Definition {
  readonly name: string;
  readonly uri: string;
  readonly at?: Place;
}

export interface Address {
  readonly scheme: string;
  readonly host: string;
  readonly port: number;
  readonly query: URLSearchParams;
}

/** ActiveMQ's many options for tuning Java's sockets and marshalling. */
const JAVA_TUNING = /^((wireFormat|transport|socket|websocket)\.|(wantClientAuth|trace|soTimeout|socketBufferSize|ioBufferSize|backlog|tcpNoDelay|keepAlive|daemon)$)/i;

export function addressOf({ name, uri, at }: Definition): Address {
  const url = URL.parse(uri.trim());
  // The URL parser drops the default ports of the schemes that it knows.
  const port = /^[^/]*\/\/[^/?]*:(\d+)([/?]|$)/.exec(uri.trim())?.[1];
  if (!url?.hostname || port === undefined) {
    throw new Problem("CONNECTOR_INVALID", { at, message: `The URI of connector "${name}" is not of the form scheme://host:port.`, hint: "For example: stomp://127.0.0.1:61613" });
  }
  return { scheme: url.protocol.slice(0, -1), host: url.hostname.replaceAll(/[[\]]/g, "").toLowerCase(), port: Number(port), query: url.searchParams };
}

/** Also returns the names of the options that mean nothing here. */
export function readSettings(definition: Definition, protocolOptions: Options): [settings: Settings, ignored: string[]] {
  const options = { ...protocolOptions, ...connectorOptions };
  const how = { subject: `connector "${definition.name}"`, at: definition.at };
  const ignored: string[] = [];
  const onUnknown = (name: string, value: string): void => {
    if (JAVA_TUNING.test(name)) ignored.push(name);
    else readOptions(options, [[name, value]], how);
  };
  const settings = readOptions(options, addressOf(definition).query, { ...how, onUnknown });
  if (settings.handshakeTimeout > 0 && settings.handshakeTimeout < 2 ** 31) return [settings, ignored];
  throw new Problem("CONNECTOR_INVALID", { at: definition.at, message: `The handshakeTimeout of ${how.subject} must be between 1 ms and 24 days.` });
}
