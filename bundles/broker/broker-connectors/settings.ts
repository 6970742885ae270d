import { duration, flag, integer, list, Problem, size, type Options, type Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { TransportConnector } from "caravanserai/activemq-broker";

const connectorOptions = {
  maximumConnections: integer({
    default: 10_000,
    min: 1,
    aliases: ["transport.maximumConnections"],
    doc: "Further clients are turned away.",
  }),
  maxFrameSize: size({
    default: "100mb",
    aliases: ["wireFormat.maxFrameSize", "websocket.maxTextMessageSize"],
    doc: "The largest frame that a client may send.",
  }),
  handshakeTimeout: duration({
    default: "10s",
    aliases: ["transport.connectAttemptTimeout", "wireFormat.maxInactivityDurationInitalDelay"],
    doc: "How long a client has to sign in.",
  }),
  allowAnonymous: flag({
    doc: "Lets clients on this machine in without a login although accounts exist. They have the rights of everyone.",
  }),
  allowedOrigins: list({ doc: "The web pages that may connect, such as https://app.example.com." }),
  needClientAuth: flag({
    aliases: ["transport.needClientAuth"],
    doc: "TLS clients must show a certificate that the trust store vouches for.",
  }),
  enabledProtocols: list({ aliases: ["transport.enabledProtocols"], doc: "TLS versions: TLSv1.2, TLSv1.3 or both." }),
  enabledCipherSuites: list({
    aliases: ["transport.enabledCipherSuites"],
    doc: "TLS cipher suites, by their OpenSSL names.",
  }),
} as const;

export type Settings = Values<typeof connectorOptions> & Readonly<Record<string, unknown>>;

/** ActiveMQ's many options for tuning Java's sockets and marshalling. */
const JAVA_TUNING =
  /^((wireFormat|transport|socket|websocket)\.|(wantClientAuth|trace|soTimeout|socketBufferSize|ioBufferSize|backlog|tcpNoDelay|keepAlive|daemon)$)/i;

/** Also returns the names of the options that mean nothing here. */
export function readSettings(
  definition: TransportConnector,
  protocolOptions: Options,
): [settings: Settings, ignored: string[]] {
  const options = { ...protocolOptions, ...connectorOptions };
  const how = { subject: `connector "${definition.name}"`, at: definition.at };
  const ignored: string[] = [];
  const onUnknown = (name: string, value: string): void => {
    if (JAVA_TUNING.test(name)) ignored.push(name);
    else readOptions(options, [[name, value]], how);
  };
  const settings = readOptions(options, new URLSearchParams(/\?.*/s.exec(definition.uri)?.[0]), { ...how, onUnknown });
  if (settings.handshakeTimeout > 0) return [settings, ignored];
  throw new Problem("CONNECTOR_INVALID", {
    at: definition.at,
    message: `The handshakeTimeout of ${how.subject} must be at least 1 ms.`,
  });
}
