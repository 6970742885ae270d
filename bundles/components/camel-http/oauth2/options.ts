import { flag, integer, Problem, text, type Values } from "caravanserai";

export const oauth2Options = {
  oauth2TokenEndpoint: text({ doc: "Where to get the OAuth2 token that each request is sent with." }),
  oauth2ClientId: text({ doc: "The client's id at the token endpoint." }),
  oauth2ClientSecret: text({ doc: "Its secret. A public client with a refresh token has none.", secret: true }),
  oauth2RefreshToken: text({
    doc: "Gets tokens with this refresh token, and with those that replace it, instead of by client credentials.",
    secret: true,
  }),
  oauth2Scope: text({ doc: "The scopes to ask for, with spaces between them." }),
  oauth2ResourceIndicator: text({ doc: "The API that the token is for, as the parameter resource." }),
  oauth2Audience: text({ doc: "The same, as the parameter audience, which some servers want instead." }),
  oauth2BodyAuthentication: flag({ doc: "Sends the client's id and secret in the form, not by HTTP Basic." }),
  oauth2CacheTokens: flag({
    doc: "Uses a token until it expires. When false, each call gets a new one.",
    default: true,
  }),
  oauth2CachedTokensDefaultExpirySeconds: integer({
    doc: "How long a token lasts if the server does not say.",
    default: 3600,
    min: 1,
  }),
  oauth2CachedTokensExpirationMarginSeconds: integer({
    doc: "How long before it expires a token is replaced.",
    default: 5,
    min: 0,
  }),
};

/** How an endpoint gets its tokens. Endpoints that are alike in this share them. */
export interface Grant {
  readonly tokenEndpoint: string;
  readonly clientId: string;
  readonly clientSecret: string | undefined;
  readonly refreshToken: string | undefined;
  /** `scope`, `resource` and `audience`. */
  readonly parameters: Readonly<Record<string, string | undefined>>;
  readonly inBody: boolean;
  readonly caches: boolean;
  readonly defaultLifeMs: number;
  readonly marginMs: number;
}

interface Written {
  readonly options: Values<typeof oauth2Options>;
  readonly written: ReadonlySet<string>;
}

function findMistake({ options, written }: Written): string | undefined {
  const { oauth2TokenEndpoint: address, oauth2ClientId, oauth2ClientSecret, oauth2RefreshToken } = options;
  const otherLogin = ["authUsername", "authBearerToken"].find((name) => written.has(name));
  if (!address || !oauth2ClientId) return 'OAuth2 needs "oauth2TokenEndpoint" and "oauth2ClientId".';
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return '"oauth2TokenEndpoint" is not an HTTP address.';
  if (oauth2RefreshToken === "") return '"oauth2RefreshToken" is empty.';
  if (!oauth2ClientSecret && !oauth2RefreshToken) return 'OAuth2 needs "oauth2ClientSecret" or "oauth2RefreshToken".';
  return otherLogin && `"${otherLogin}" and OAuth2 would both set the Authorization header.`;
}

/** Nothing for an endpoint without OAuth2. */
export function grantOf(endpoint: Written): Grant | undefined {
  const { options, written } = endpoint;
  if (![...written].some((name) => name in oauth2Options)) return undefined;
  const mistake = findMistake(endpoint);
  if (mistake) throw new Problem("OPTION_INVALID", { message: mistake });
  return {
    tokenEndpoint: options.oauth2TokenEndpoint!,
    clientId: options.oauth2ClientId!,
    clientSecret: options.oauth2ClientSecret,
    refreshToken: options.oauth2RefreshToken,
    parameters: {
      scope: options.oauth2Scope,
      resource: options.oauth2ResourceIndicator,
      audience: options.oauth2Audience,
    },
    inBody: options.oauth2BodyAuthentication,
    caches: options.oauth2CacheTokens,
    defaultLifeMs: options.oauth2CachedTokensDefaultExpirySeconds * 1000,
    marginMs: options.oauth2CachedTokensExpirationMarginSeconds * 1000,
  };
}
