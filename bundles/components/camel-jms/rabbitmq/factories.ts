// RabbitMQ's and Spring's connection factories.
import { flag, integer, Problem, text, type BundleContext } from "caravanserai";
import type { LibraryBean, LibraryClass, RunningSite, Site } from "caravanserai/camel-core";
import { readOptions } from "caravanserai/internal";
import type { BrokerAddress } from "caravanserai/jms-client";
import { isTrue } from "caravanserai/values";
import { namesOf, propertiesBelow } from "../properties.ts";

export const LOGIN = {
  hostname: text({ aliases: ["host"], doc: "The broker's host. By default localhost." }),
  portNumber: integer({ aliases: ["port"], min: 1, max: 65_535, doc: "Its port. By default 5672, or 5671 with TLS." }),
  addresses: text({ doc: "host:port,host:port. They are tried in order." }),
  vhost: text({ aliases: ["virtualHost"], doc: "The virtual host. By default /." }),
  username: text({ doc: "The login. By default guest." }),
  password: text({ secret: true, doc: "Its password." }),
  sslProtocol: text({ doc: "Any value but false turns TLS on. The broker's certificate is always checked." }),
  requestedHeartbeat: integer({ min: 0, doc: "Seconds between heartbeats. By default 15." }),
  uri: text({ secret: true, doc: "All of these as amqp://user:password@host:port/vhost." }),
};
const FACTORY_OPTIONS = { ...LOGIN, useSSL: flag({ doc: "" }) };
const TUNING =
  /^(?:channel|connection(?:Timeout|Cache|Limit|Name)|cacheMode|closeTimeout|handshakeTimeout|publisher|automaticRecovery|topologyRecovery|networkRecovery|requested(?:Channel|Frame)Max|shutdownTimeout)/;

export type Login = { readonly [Name in keyof typeof LOGIN]?: string | number | undefined };

export class RabbitFactory {
  readonly login: Login;

  constructor(login: Login) {
    this.login = login;
  }
}

export function addressOf(login: Login): BrokerAddress {
  const {
    hostname = "localhost",
    portNumber,
    addresses,
    vhost,
    sslProtocol = "false",
    requestedHeartbeat,
    uri,
  } = login;
  const scheme = sslProtocol === "false" ? "amqp" : "amqps";
  const path = vhost === undefined || vhost === "/" ? "" : `/${encodeURIComponent(vhost)}`;
  const query = requestedHeartbeat === undefined ? "" : `?heartbeat=${requestedHeartbeat}`;
  const servers = String(addresses ?? hostname)
    .split(",")
    .map((server) => (portNumber && !server.includes(":") ? `${server.trim()}:${portNumber}` : server.trim()));
  const urls = servers.map((server) => (server.includes("://") ? server : `${scheme}://${server}${path}${query}`));
  const url = uri ?? (urls.length > 1 ? `failover:(${urls.join(",")})` : urls[0]!);
  const hasLogin = login.username !== undefined || login.password !== undefined;
  const credentials = hasLogin
    ? { user: String(login.username ?? "guest"), password: String(login.password ?? "guest") }
    : {};
  return { url: String(url), ...credentials, usesExchanges: true };
}

export function loginIn(bean: unknown): Login {
  const { login } = Object(bean) as Partial<RabbitFactory>;
  if (login) return login;
  const message =
    '"connectionFactory" must be a ConnectionFactory of RabbitMQ, or a CachingConnectionFactory of Spring.';
  throw new Problem("OPTION_INVALID", { message });
}

/** The factories of each bundle that no other factory wraps. */
const outermost = new WeakMap<BundleContext, Set<RabbitFactory>>();

function loneLogin(ctx: BundleContext): Login | undefined {
  const [factory, other] = outermost.get(ctx) ?? [];
  if (!other) return factory?.login;
  const hint = "Name one with connectionFactory=#id.";
  throw new Problem("OPTION_MISSING", { message: "This bundle has several connection factories for RabbitMQ.", hint });
}

const namesBroker = ({ addresses, hostname, uri }: Login): boolean => (addresses ?? hostname ?? uri) !== undefined;

function defined(login: Login): Login {
  return Object.fromEntries(Object.entries(login).filter(([, value]) => value !== undefined));
}

/** Spring Boot makes a connection factory of these, and Camel 3's component takes them too. */
export function loginInProperties(site: Site): Login {
  const written = ["spring.rabbitmq", "camel.component.rabbitmq"].flatMap((prefix) =>
    propertiesBelow(site, prefix, namesOf(LOGIN)),
  );
  const isSecure = isTrue(site.property("spring.rabbitmq.ssl.enabled"));
  const login = readOptions(LOGIN, written, { subject: "spring.rabbitmq or camel.component.rabbitmq" });
  return { ...(isSecure ? { sslProtocol: "TLS" } : {}), ...defined(login) };
}

/** A login that is meant for the bundle's broker never goes to another that the endpoint names. */
export function loginFor(own: Login, site: RunningSite): Login {
  if (namesBroker(own)) return own;
  return { ...(loneLogin(site.ctx) ?? loginInProperties(site)), ...defined(own) };
}

/** Its arguments are a host, a port, or the factory that it wraps. */
function create({ id, at, properties, arguments: given }: LibraryBean, ctx: BundleContext): RabbitFactory {
  const wrapped = given.find((value) => typeof value === "object");
  const positional = given
    .filter((value) => value !== wrapped)
    .map((value) => [/^\d+$/.test(String(value)) ? "port" : "host", String(value)] as const);
  const named = Object.entries(properties).map(([name, value]) => [name, String(value)] as const);
  const tuning = named.filter(([name]) => TUNING.test(name)).map(([name]) => name);
  if (tuning.length > 0) ctx.log.warn("The bean %s sets what has no effect here: %s.", id, tuning.join(", "));
  const written = [...positional, ...named.filter(([name]) => !tuning.includes(name))];
  const { useSSL, ...own } = readOptions(FACTORY_OPTIONS, written, { subject: `The bean ${id}`, at });
  const factory = new RabbitFactory({
    ...(wrapped ? loginIn(wrapped) : {}),
    ...defined(own),
    ...(useSSL ? { sslProtocol: "TLS" } : {}),
  });
  const factories = outermost.get(ctx) ?? new Set();
  factories.delete(wrapped as RabbitFactory);
  outermost.set(ctx, factories.add(factory));
  return factory;
}

export const RABBIT_FACTORIES: LibraryClass = {
  names: [
    "com.rabbitmq.client.ConnectionFactory",
    "org.springframework.amqp.rabbit.connection.CachingConnectionFactory",
    "org.springframework.amqp.rabbit.connection.RabbitConnectionFactoryBean",
  ],
  summary: "The address and login of a RabbitMQ broker.",
  create,
};
