// Reading a server's URL, and choosing among its hosts.
import { Problem } from "caravanserai";
import { decodeEscapes } from "caravanserai/internal";
import type { Connection, ConnectionSettings } from "./api.ts";
import { takeTls, type TlsSettings } from "./tls.ts";

export interface Host {
  readonly host: string;
  readonly port: number | undefined;
}

/** Which server is wanted. One that is not `strict` takes the other kind when there is no better. */
interface Role {
  readonly readOnly: boolean;
  readonly strict: boolean;
}

export interface ServerAddress {
  readonly hosts: readonly Host[];
  readonly role: Role | undefined;
  readonly database: string | undefined;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly tls: TlsSettings;
  /** The further options, by their names in lower case. */
  readonly options: Map<string, string>;
}

const PREFER_PRIMARY: Role = { readOnly: false, strict: false };
const ROLES: readonly (readonly [names: RegExp, role: Role | undefined])[] = [
  [/^any$/i, undefined],
  [/^(?:primary|master|read-write)$/i, { readOnly: false, strict: true }],
  [/^(?:standby|secondary|slave|read-only)$/i, { readOnly: true, strict: true }],
  [/^prefer-?primary$/i, PREFER_PRIMARY],
  [/^prefer-?(?:standby|secondary|slave)$/i, { readOnly: true, strict: false }],
];
const URL_PARTS =
  /^[^:]+:\/\/(?:(?<login>[^/?#]*)@)?(?<hosts>[^/?#]*)(?:\/(?<database>[^?#@]*))?(?:\?(?<query>[^#]*))?$/;
const HOST = /^(?:\[(?<bracketed>[^\]]+)\]|(?<name>[^\s:()=]*))(?::(?<port>\d{0,5}))?$/;

function decoded(part: string | undefined): string | undefined {
  return decodeEscapes(part ?? "") || undefined;
}

/** It never quotes the URL, which may hold a password in the wrong place. */
function unreadable(): Problem {
  return new Problem("OPTION_INVALID", {
    message: "The url of this data source cannot be read.",
    hint: "Write SCHEME://HOST:PORT/DATABASE, with commas between several hosts, and give the login as user and password.",
  });
}

function hostOf(written: string): Host {
  const groups = HOST.exec(written.trim())?.groups;
  if (!groups || Number(groups.port) > 65_535) throw unreadable();
  return { host: groups.bracketed ?? decoded(groups.name) ?? "localhost", port: Number(groups.port) || undefined };
}

function roleOf(written: string | undefined, hosts: readonly Host[]): Role | undefined {
  // A standby that happens to be named first would refuse every write.
  if (written === undefined) return hosts.length > 1 ? PREFER_PRIMARY : undefined;
  const found = ROLES.find(([names]) => names.test(written));
  if (found) return found[1];
  throw new Problem("OPTION_INVALID", {
    message: `"${written}" is no kind of server.`,
    hint: "Write primary, standby, prefer-primary, prefer-standby or any.",
  });
}

export function serverAddress(settings: Pick<ConnectionSettings, "url" | "user" | "password">): ServerAddress {
  // JDBC lets a local database be named alone.
  const url = settings.url.includes("//") ? settings.url : settings.url.replace(/:\/?/, "://localhost/");
  const parts = URL_PARTS.exec(url)?.groups;
  if (!parts) throw unreadable();
  const options = new Map([...new URLSearchParams(parts.query)].map(([name, value]) => [name.toLowerCase(), value]));
  const take = (name: string): string | undefined => {
    const value = options.get(name);
    options.delete(name);
    return value;
  };
  const [user, ...password] = parts.login?.split(":") ?? [];
  const login = { user: take("user"), password: take("password") };
  const hosts = parts.hosts!.split(",").map(hostOf);
  return {
    hosts,
    role: roleOf(take("target_session_attrs") ?? take("targetservertype"), hosts),
    database: decoded(parts.database),
    user: settings.user ?? decoded(user) ?? login.user,
    password: settings.password ?? decoded(password.join(":")) ?? login.password,
    tls: takeTls(options),
    options,
  };
}

export interface Connector {
  connect(host: Host, encrypted: boolean, lost: (cause: unknown) => void): Promise<Connection>;
  /** Whether a failure to connect says that the server takes no TLS from this client. */
  refusesTls(error: unknown): boolean;
  /** Selects `read_only`. */
  readonly readOnlyQuery: string;
}

async function connectTo(
  host: Host,
  tls: TlsSettings,
  connector: Connector,
  lost: (cause: unknown) => void,
): Promise<Connection> {
  // A try that fails must not count as the loss of the connection that follows it.
  const attempt = async (encrypted: boolean): Promise<Connection> => {
    let connected = false;
    const connection = await connector.connect(host, encrypted, (cause) => {
      if (connected) lost(cause);
    });
    connected = true;
    return connection;
  };
  const connection = await attempt(tls.mode !== "disable").catch((error: unknown) => {
    if (tls.mode !== "prefer" || !connector.refusesTls(error)) throw error;
    return attempt(false);
  });
  connection.connectAgain = () => connectTo(host, tls, connector, () => undefined);
  return connection;
}

/** Tries the hosts in their order, and takes the first that has the wanted role. */
export async function connectToServer(
  { hosts, role, tls }: ServerAddress,
  connector: Connector,
  lost: (cause: unknown) => void,
): Promise<Connection> {
  let failure: unknown;
  let secondBest: Host | undefined;
  for (const host of hosts) {
    let chosen = false;
    let connection: Connection | undefined;
    try {
      connection = await connectTo(host, tls, connector, (cause) => {
        if (chosen) lost(cause);
        else connection?.close();
      });
      const answer = role && (await connection.query(connector.readOnlyQuery, []));
      chosen = !answer || Boolean(answer.rows[0]!.read_only) === role.readOnly;
      if (chosen) return connection;
      secondBest ??= host;
    } catch (error) {
      failure = error;
    }
    connection?.close();
  }
  if (!secondBest) throw failure;
  if (role!.strict) throw new Error(`no host that answers is a ${role!.readOnly ? "standby" : "primary"}`);
  return connectTo(secondBest, tls, connector, lost);
}
