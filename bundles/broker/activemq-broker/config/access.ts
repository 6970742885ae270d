import { resolve } from "node:path";
import { flag, list, text, type Home } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { AuthorizationEntry, BrokerConfiguration, SslContext, TransportConnector } from "../api/configuration.ts";
import { SCOPE, scopeOf } from "./policies.ts";
import type { Tag } from "./tag.ts";

/** Any bundle may register a scheme, at any time, so only one that looks like a slip is refused. */
function checkScheme(tag: Tag, scheme: string, offered: readonly string[]): void {
  if (offered.includes(scheme)) return;
  const slip = didYouMean(
    scheme,
    offered.filter((other) => other[0] === scheme[0]),
  );
  const declare = `For a protocol of your own, give its feature the capability connector:${scheme}.`;
  if (slip) tag.refuse(`The broker has no protocol "${scheme}".`, `${slip} ${declare}`);
  tag.warn(`No feature offers the scheme "${scheme}". The connector opens once a bundle registers it.`, declare);
}

/** `offered` holds the schemes that features declare, without their variants. */
export function readConnectors(broker: Tag, offered: readonly string[]): TransportConnector[] {
  const connectors: TransportConnector[] = [];
  for (const tag of broker.all("transportConnectors", "transportConnector")) {
    const { uri, name = uri } = tag.values({
      name: text({ doc: "Shown in listings." }),
      uri: text({ required: true, doc: "Such as tcp://127.0.0.1:61616." }),
    });
    const match = /^([a-z][a-z0-9.-]*)((?:\+(?:nio|ssl))*):\/\/(\[[^\]]+\]|[^/:?[\]]+):(\d{1,5})(?:[/?].*)?$/is.exec(
      uri,
    );
    if (/^vm:/i.test(uri)) {
      tag.warn("A vm: connector has no effect here: routes always reach the broker in process.");
      continue;
    }
    if (!match || Number(match[4]) > 65_535)
      tag.refuse(
        `The URI of connector "${name}" is not of the form scheme://host:port.`,
        "For example: stomp://127.0.0.1:61613",
      );
    const [scheme, variant, host] = match!.slice(1, 4).map((part) => part.toLowerCase()) as [string, string, string];
    const port = Number(match![4]);
    checkScheme(tag, scheme, offered);
    const address = host.replaceAll(/[[\]]/g, "");
    const twin = connectors.find(
      (other) => other.name === name || (port !== 0 && other.port === port && other.host === address),
    );
    if (twin)
      tag.refuse(`The connector of line ${twin.at.line} has the same ${twin.name === name ? "name" : "address"}.`);
    tag.idle("publishedAddressPolicy", "the broker advertises no addresses");
    connectors.push({ name, uri, scheme: scheme + variant, host: address, port, at: tag.at });
  }
  return connectors;
}

export function readSslContext(broker: Tag, home: Home): SslContext | undefined {
  const tag = broker.one("sslContext", "sslContext");
  if (!tag) return undefined;
  const secret = text({ secret: true, doc: "A password." });
  const file = text({ doc: "A file; a relative path starts at the home, and classpath: at etc/." });
  const type = text({ doc: "JKS, PKCS12 or PEM; the content decides." });
  const values = tag.values(
    {
      keyStore: file,
      keyFile: file,
      keyStorePassword: secret,
      keyStoreKeyPassword: secret,
      keyStoreType: type,
      trustStore: file,
      trustStorePassword: secret,
      trustStoreType: type,
    },
    ["protocol", "provider", "keyStoreAlgorithm", "trustStoreAlgorithm", "secureRandomAlgorithm"],
  );
  const path = (written: string | undefined): string | undefined => written && resolveLocation(written, home);
  return {
    ...values,
    keyStore: path(values.keyStore),
    keyFile: path(values.keyFile),
    trustStore: path(values.trustStore),
    at: tag.at,
  };
}

/** A Spring resource's location. */
export function resolveLocation(location: string, home: Home): string {
  return location.startsWith("classpath:")
    ? resolve(home.etc, location.replace(/^classpath:\/*/, ""))
    : resolve(home.root, location.replace(/^file:(\/\/(?=\/))?/, ""));
}

export function readAuthentication(broker: Tag): Pick<BrokerConfiguration, "users" | "loginRequired" | "anonymous"> {
  const simple = broker.one("plugins", "simpleAuthenticationPlugin");
  const jaas = broker.one("plugins", "jaasAuthenticationPlugin");
  const realm = jaas?.values({ configuration: text({ default: "karaf", doc: "The realm." }) }, [
    "discoverLoginConfig",
  ]).configuration;
  if (realm !== undefined && realm !== "karaf") {
    jaas!.warn(
      `Logins are checked against the container's accounts, not the realm "${realm}".`,
      "Add them with jaas:user-add.",
    );
  }
  const guest = simple?.values(
    {
      anonymousAccessAllowed: flag({ doc: "Lets clients in without a login." }),
      anonymousUser: text({ default: "anonymous", doc: "Their name." }),
      anonymousGroup: list({ default: "anonymous", doc: "Their roles." }),
    },
    [],
  );
  const users = (simple?.all("users", "authenticationUser") ?? []).map((tag) => {
    const { username, password, groups } = tag.values(
      {
        username: text({ required: true, doc: "The login." }),
        password: text({ required: true, secret: true, doc: "The password." }),
        groups: list({ doc: "The roles." }),
      },
      [],
    );
    if (/^ENC\(.*\)$/.test(password)) {
      tag.refuse(
        `The password of "${username}" is encrypted with Jasypt.`,
        "Write ${secret:NAME}, and put the password in etc/secrets/NAME.",
      );
    }
    return { name: username, password, roles: groups };
  });
  const anonymous = guest?.anonymousAccessAllowed
    ? { name: guest.anonymousUser, roles: guest.anonymousGroup }
    : undefined;
  return { users, loginRequired: simple !== undefined || jaas !== undefined, anonymous };
}

export function readAuthorization(broker: Tag): AuthorizationEntry[] | undefined {
  const plugin = broker.one("plugins", "authorizationPlugin");
  if (!plugin) return undefined;
  const map = plugin.one("map", "authorizationMap");
  const rights = {
    read: list({ doc: "Roles that may consume." }),
    write: list({ doc: "Roles that may send." }),
    admin: list({ doc: "Roles that may create and remove." }),
  };
  const named = (map?.all("authorizationEntries", "authorizationEntry") ?? []).flatMap((tag) => {
    const { read, write, admin, ...scope } = tag.values({ ...SCOPE, ...rights }, ["groupClass"]);
    return scopeOf(tag, scope).map((destination) => ({ destination, read, write, admin }));
  });
  const temporary = map
    ?.one("tempDestinationAuthorizationEntry", "tempDestinationAuthorizationEntry")
    ?.values(rights, ["groupClass"]);
  return [
    ...named,
    ...(temporary
      ? (["temp-queue", "temp-topic"] as const).map((kind) => ({ destination: { kind, name: ">" }, ...temporary }))
      : []),
  ];
}
