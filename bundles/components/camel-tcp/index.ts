import { Problem, type BundleContext, type Options } from "caravanserai";
import {
  component,
  LibraryClass,
  registerComponent,
  registerNamed,
  type Component,
  type Endpoint,
  type Site,
} from "caravanserai/camel-core";
import { checkTls, tlsOf } from "caravanserai/camel-http";
import { hasIdentity } from "caravanserai/http-server";
import { CODEC_CLASSES } from "./beans.ts";
import { consume } from "./consumer.ts";
import { MINA_OMITTED, MINA_OMITTED_HEADERS, minaDialect, minaOptions } from "./mina.ts";
import { NETTY_OMITTED, NETTY_OMITTED_HEADERS, nettyDialect, nettyOptions } from "./netty.ts";
import { Ports } from "./ports.ts";
import { produce } from "./producer.ts";
import { addressOf, isUdp, type commonOptions, type CommonEndpoint, type Dialect, type Settings } from "./settings.ts";
import { DatagramPorts } from "./udp/ports.ts";
import { produceDatagrams } from "./udp/producer.ts";

export type { Cut, Handler } from "./codec.ts";

type Description<O extends Options> = Pick<
  Component<O>,
  "schemes" | "summary" | "syntax" | "options" | "omitted" | "omittedHeaders"
>;

const MULTICAST = /^(2(2[4-9]|3\d)\.\d|ff[\da-f]{2}:)/i;

function tlsInvalid(message: string, hint: string): Problem {
  return new Problem("TLS_INVALID", { message, hint });
}

function needsIdentity(): Problem {
  return tlsInvalid("A port with TLS needs a certificate.", 'Set "certificate" and "privateKey", or "keyStore".');
}

/** What UDP cannot do of what the options ask for. */
function beyondUdp(endpoint: CommonEndpoint, dialect: Dialect, isSource: boolean): string | undefined {
  if (dialect.isSecure) return "TLS";
  if (endpoint.options.clientMode) return "clientMode";
  if (isSource && MULTICAST.test(addressOf(endpoint).host)) return "a multicast group as a source";
  return dialect.broadcast && endpoint.options.sync && !isSource ? "a broadcast without sync=false" : undefined;
}

async function check(endpoint: CommonEndpoint, dialect: Dialect, site: Site, isSource: boolean): Promise<void> {
  const { options } = endpoint;
  const hasOwn = Boolean(options.sslContextParameters ?? options.certificate ?? options.keyStore);
  addressOf(endpoint);
  const beyond = isUdp(endpoint) ? beyondUdp(endpoint, dialect, isSource) : undefined;
  if (beyond) throw new Problem("OPTION_UNSUPPORTED", { message: `Over UDP, ${beyond} is not supported.` });
  if (!dialect.isSecure && (hasOwn || options.trust))
    throw tlsInvalid("It has TLS options, but speaks plain TCP.", "Set ssl=true.");
  if (dialect.isSecure && isSource && !options.clientMode && !hasOwn) throw needsIdentity();
  await checkTls(options, site);
  await dialect.codec(site, isSource || options.sync);
}

async function settingsOf(
  endpoint: CommonEndpoint,
  dialect: Dialect,
  site: Site,
  isSource: boolean,
): Promise<Settings> {
  const { options } = endpoint;
  const { broadcast, replyTimeout, endsLines, headers, isSecure } = dialect;
  const tls = isSecure ? ((await tlsOf(options, site)) ?? {}) : undefined;
  if (isSecure && isSource && !options.clientMode && !hasIdentity(tls)) throw needsIdentity();
  const codec = await dialect.codec(site, isSource || options.sync);
  return { ...addressOf(endpoint), options, broadcast, replyTimeout, endsLines, headers, tls, codec: codec() };
}

export function start(ctx: BundleContext): void {
  const ports = new Ports(ctx.log);
  const datagramPorts = new DatagramPorts(ctx);
  const register = <O extends typeof commonOptions>(
    description: Description<O>,
    dialectOf: (endpoint: Endpoint<O>) => Dialect,
  ): void => {
    const common = (endpoint: Endpoint<O>): [CommonEndpoint, Dialect] => [
      endpoint as CommonEndpoint,
      dialectOf(endpoint),
    ];
    const described = component<O>({
      ...description,
      pathParameters: "protocol:host:port",
      staysInMain: (_endpoint, role) =>
        role === "consume" ? "its connections would be cut whenever the worker is replaced." : undefined,
      prepare: (endpoint, site, role) => check(...common(endpoint), site, role === "consume"),
      async consume(endpoint, inlet) {
        const settings = await settingsOf(...common(endpoint), inlet, true);
        return isUdp(endpoint) ? datagramPorts.consume(settings, inlet) : consume(settings, inlet, ports, ctx);
      },
      async produce(endpoint, site) {
        const settings = await settingsOf(...common(endpoint), site, false);
        return isUdp(endpoint) ? produceDatagrams(settings, site) : produce(settings, site);
      },
    });
    registerComponent(ctx.services, described);
  };
  ctx.onStop(() => ports.close());
  ctx.onStop(() => datagramPorts.close());
  register(
    {
      schemes: ["netty", "netty4"],
      summary: "Serves or calls a TCP or UDP port, with lines, lengths or other frames as messages.",
      syntax: "netty:tcp://host:port",
      options: nettyOptions,
      omitted: NETTY_OMITTED,
      omittedHeaders: NETTY_OMITTED_HEADERS,
    },
    nettyDialect,
  );
  register(
    {
      schemes: ["mina", "mina2"],
      summary: "Serves or calls a TCP or UDP port, with lines or serialized Java strings as messages.",
      syntax: "mina:tcp://host:port",
      options: minaOptions,
      omitted: MINA_OMITTED,
      omittedHeaders: MINA_OMITTED_HEADERS,
    },
    minaDialect,
  );
  for (const description of CODEC_CLASSES) registerNamed(ctx.services, LibraryClass, description);
}
