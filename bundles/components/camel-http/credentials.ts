// A credential belongs to one origin: the first that it was sent to, or the one that it came from.
import type { Exchange } from "caravanserai/routes";
import { authorizationIn, basicAuthorization, type Origin } from "./call.ts";
import { Source } from "./headers.ts";
import type { ClientEndpoint } from "./options.ts";

/** For each header whose source is `private`, by its name in lower case, the origin that it belongs to. */
const ORIGINS = "CamelHttpCredentialOrigins";

type Origins = Readonly<Record<string, string>> | undefined;

export function belongsTo(x: Exchange, name: string, origin: Origin): boolean {
  return (x.properties.get(ORIGINS) as Origins)?.[name.toLowerCase()] === origin.name;
}

/** The header goes to no other origin, and to no caller or queue, until the route sets it again. */
export function bindTo(x: Exchange, name: string, origin: Origin): void {
  x.headers.setFrom(Source.private, name, x.headers.get(name));
  // Copies of the exchange share the object, so it is replaced and not changed.
  x.properties.set(ORIGINS, { ...(x.properties.get(ORIGINS) as Origins), [name.toLowerCase()]: origin.name });
}

/** Stands for the token, which is fetched only when the request is sent. */
export const TOKEN_TO_COME = "Bearer";

/** Gives the endpoint's own Authorization, for its own origin and for the hosts that `authHost` names. */
export function endpointLogin({ options }: ClientEndpoint, url: URL): (origin: Origin) => string | undefined {
  const { authBearerToken, authUsername, authPassword = "" } = options;
  let authorization = authorizationIn(url);
  if (authUsername) authorization = basicAuthorization(authUsername, authPassword);
  if (authBearerToken) authorization = `Bearer ${authBearerToken}`;
  if (options.oauth2TokenEndpoint) authorization = TOKEN_TO_COME;
  const own = url.origin;
  const hosts = new Set(options.authHost.map((host) => host.toLowerCase()));
  return ({ name, hostname }) => (name === own || hosts.has(hostname) || hosts.has("*") ? authorization : undefined);
}
