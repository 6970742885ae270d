// Connectors' classes that get OAuth2 tokens. The tokens are camel-http's, as those of a route are.
import { tokenSourceFor } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { permanent, toText } from "caravanserai/values";
import { isHttpAddress } from "../../endpoints/address.ts";
import { withCode } from "../../endpoints/delivery.ts";
import { SynapseTransport } from "../../flow/http-source.ts";
import { BACK_END_STATUS, InternalProperty } from "../../message/state.ts";
import { savedTokens } from "../saved-tokens.ts";
import { parameterOf, requiredParameter, type Counterpart, type Setting } from "./counterpart.ts";

const TOKEN_ERROR = 701_003;
const TIMEOUT_MS = 10_000;
const DEFAULT_LIFE_MS = 3_600_000;
const MARGIN_MS = 5000;
const UNAUTHORIZED = 401;
/** Forgets the token that the flow has got last. */
const DROP_TOKEN = new InternalProperty<() => void>("DropToken");

interface Login {
  readonly tokenEndpoint: string;
  readonly clientId: string;
  readonly clientSecret: string;
  readonly refreshToken?: string;
  readonly scope?: string;
  readonly byBasic?: boolean;
}

type Source = ReturnType<typeof tokenSourceFor>;

function sourceFor(
  { tokenEndpoint, clientId, clientSecret, refreshToken, scope, byBasic }: Login,
  { ctx }: Setting,
): Source {
  if (!isHttpAddress(tokenEndpoint))
    throw withCode(permanent(new Error("The connector's token endpoint is not an HTTP address.")), TOKEN_ERROR);
  const grant = {
    tokenEndpoint,
    clientId,
    clientSecret,
    refreshToken,
    parameters: { scope },
    inBody: !byBasic,
    caches: true,
    defaultLifeMs: DEFAULT_LIFE_MS,
    marginMs: MARGIN_MS,
  };
  const tls = ctx.services.get(SynapseTransport)?.backEndTls;
  return tokenSourceFor(grant, { connectTimeout: TIMEOUT_MS, responseTimeout: 0, maxResponseSize: 0, tls }, ctx);
}

async function tokenFrom(source: Source): Promise<string> {
  try {
    return await source.get();
  } catch (error) {
    throw withCode(error as Error, TOKEN_ERROR);
  }
}

async function tokenFor(x: Exchange, login: Login, setting: Setting): Promise<string> {
  const source = sourceFor(login, setting);
  const token = await tokenFrom(source);
  DROP_TOKEN.set(x, () => source.refused(token));
  return token;
}

/** After an operation. A token that was revoked would otherwise be sent until its time is up. */
export function dropRefusedToken(x: Exchange, before: Exchange): void {
  const hasReplied = x.body !== before.body || BACK_END_STATUS.get(x) !== BACK_END_STATUS.get(before);
  if (hasReplied && Number(BACK_END_STATUS.get(x)) === UNAUTHORIZED) DROP_TOKEN.get(x)?.();
}

function clientIn(x: Exchange, endpoint = "tokenEndpoint"): Login {
  return {
    clientId: requiredParameter(x, "clientId"),
    clientSecret: requiredParameter(x, "clientSecret"),
    tokenEndpoint: requiredParameter(x, endpoint),
  };
}

function setBase(x: Exchange): void {
  x.properties.set("uri.var.base", parameterOf(x, "base").replace(/\/$/, ""));
}

/** Despite its name, WSO2's `ClientCredentialsHandler` uses a refresh token. */
export const coreHandler: Counterpart = async (x, setting) => {
  const login = { ...clientIn(x), refreshToken: requiredParameter(x, "refreshToken") };
  setBase(x);
  x.properties.set("_ACTIVE_ACCESS_TOKEN_", await tokenFor(x, login, setting));
};

export const generatedHandler: Counterpart = async (x, setting) => {
  const grant = { refreshToken: requiredParameter(x, "refreshToken"), scope: requiredParameter(x, "scope") };
  const login = { ...clientIn(x), ...grant, byBasic: true };
  setBase(x);
  x.properties.set("_OH_INTERNAL_ACCESS_TOKEN_", await tokenFor(x, login, setting));
};

export const googleAdsHandler: Counterpart = async (x, setting) => {
  const login = { ...clientIn(x), refreshToken: requiredParameter(x, "refreshToken") };
  requiredParameter(x, "developerToken");
  x.properties.set(
    "uri.var.base",
    `${parameterOf(x, "base").replace(/\/$/, "")}/${requiredParameter(x, "apiVersion")}`,
  );
  x.properties.set("_OH_INTERNAL_ACCESS_TOKEN_", await tokenFor(x, login, setting));
};

export const salesforceHandler: Counterpart = async (x, setting) => {
  const login = { ...clientIn(x, "tokenUrl"), scope: parameterOf(x, "scope") };
  x.properties.set("_OH_INTERNAL_ACCESS_TOKEN_", await tokenFor(x, login, setting));
  x.properties.set("_OH_INTERNAL_INSTANCE_URL_", parameterOf(x, "instanceUrl"));
};

/**
 * The older classes take their login from properties, and save the token for the template's next call. A template runs
 * them after the saved token was refused.
 */
export function savingHandler(grant: "refresh" | "client"): Counterpart {
  return async (x, setting) => {
    const read = (name: string): string => toText(x.properties.get(`uri.var.${name}`));
    const path = read("accessTokenRegistryPath");
    if (path === "") throw permanent(new Error("The connector has not set uri.var.accessTokenRegistryPath."));
    const custom = ["customRefreshUrl", "customTokenGenerationUrl"].find((name) => read(name) !== "");
    if (custom) throw permanent(new Error(`A token request of the connector's own (${custom}) is not supported.`));
    const client = {
      tokenEndpoint: read("tokenEndpointUrl"),
      clientId: read("clientId"),
      clientSecret: read("clientSecret"),
    };
    const login = grant === "refresh" ? { refreshToken: read("refreshToken") } : { scope: read("scope") };
    const source = sourceFor({ ...client, ...login }, setting);
    // Calls that were refused together share one renewal, since each names the token that it has sent.
    source.refused(read("accessToken.reg") || (savedTokens.get(path) ?? ""));
    const token = await tokenFrom(source);
    savedTokens.set(path, token);
    x.properties.set("uri.var.accessToken", token);
    if (grant === "refresh" && source.instanceUrl) x.properties.set("uri.var.apiUrl", source.instanceUrl);
  };
}
