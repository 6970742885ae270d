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
import { addressOf, type commonOptions, type CommonEndpoint, type Dialect, type Settings } from "./settings.ts";

export type { Cut, Handler } from "./codec.ts";

type Description<O extends Options> = Pick<
  Component<O>,
  "schemes" | "summary" | "syntax" | "options" | "omitted" | "omittedHeaders"
>;

function tlsInvalid(message: string, hint: string): Problem {
  return new Problem("TLS_INVALID", { message, hint });
}

function needsIdentity(): Problem {
  return tlsInvalid("A port with TLS needs a certificate.", 'Set "certificate" and "privateKey", or "keyStore".');
}

async function check(endpoint: CommonEndpoint, dialect: Dialect, site: Site, isSource: boolean): Promise<void> {
  const { options } = endpoint;
  const hasOwn = Boolean(options.sslContextParameters ?? options.certificate ?? options.keyStore);
  addressOf(endpoint);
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
  const { replyTimeout, endsLines, headers, isSecure } = dialect;
  const tls = isSecure ? ((await tlsOf(options, site)) ?? {}) : undefined;
  if (isSecure && isSource && !options.clientMode && !hasIdentity(tls)) throw needsIdentity();
  const codec = await dialect.codec(site, isSource || options.sync);
  return { ...addressOf(endpoint), options, replyTimeout, endsLines, headers, tls, codec: codec() };
}

export function start(ctx: BundleContext): void {
  const ports = new Ports(ctx.log);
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
      consume: async (endpoint, inlet) =>
        consume(await settingsOf(...common(endpoint), inlet, true), inlet, ports, ctx),
      produce: async (endpoint, site) => produce(await settingsOf(...common(endpoint), site, false), site),
    });
    registerComponent(ctx.services, described);
  };
  ctx.onStop(() => ports.close());
  register(
    {
      schemes: ["netty", "netty4"],
      summary: "Serves or calls a TCP port, with lines, lengths or other frames as messages.",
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
      summary: "Serves or calls a TCP port, with lines or serialized Java strings as messages.",
      syntax: "mina:tcp://host:port",
      options: minaOptions,
      omitted: MINA_OMITTED,
      omittedHeaders: MINA_OMITTED_HEADERS,
    },
    minaDialect,
  );
  for (const description of CODEC_CLASSES) registerNamed(ctx.services, LibraryClass, description);
}
