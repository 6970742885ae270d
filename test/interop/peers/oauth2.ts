// oidc-provider, a certified OAuth2 server, on loopback. It replaces a refresh token at each use, and revokes the whole
// grant when a spent one comes again.
import { once } from "node:events";
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";
import { freePort } from "../../support/index.ts";

export const CLIENT = { id: "shop:eu", secret: "p@ss+w/rd %26&=:x" };

export async function startOAuth2Server() {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const client = (id, method) => ({
    client_id: id,
    client_secret: CLIENT.secret,
    token_endpoint_auth_method: method,
    grant_types: ["client_credentials", "authorization_code", "refresh_token"],
    redirect_uris: [`${url}/unused`],
  });
  const provider = new Provider(url, {
    clients: [client(CLIENT.id, "client_secret_basic"), client("in-body", "client_secret_post")],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["unused"] },
    scopes: ["orders", "offline_access"],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    ttl: { AccessToken: 600, ClientCredentials: 600, RefreshToken: 3600, Grant: 3600 },
  });
  const issued = [];
  provider.on("grant.success", ({ body }) => issued.push(body));
  const server = provider.listen(port, "127.0.0.1");
  await once(server, "listening");
  const find = async (token) => (await provider.ClientCredentials.find(token)) ?? provider.AccessToken.find(token);
  return {
    tokenEndpoint: `${url}/token`,
    issued,
    /** What the server knows of an access token that is in force. */
    find,
    revoke: async (token) => (await find(token)).destroy(),
    /** As if a user had logged in and agreed. */
    async refreshToken() {
      const accountId = "amira";
      const scope = "orders offline_access";
      const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
      grant.addOIDCScope(scope);
      const details = { accountId, scope, grantId: await grant.save(), gty: "authorization_code" };
      return new provider.RefreshToken({ ...details, client: await provider.Client.find(CLIENT.id) }).save();
    },
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
