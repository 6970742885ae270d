// One request to a token endpoint (RFC 6749, sections 4.4, 5 and 6).
import type { OutgoingHttpHeaders } from "node:http";
import { MASK, Outage, type OutageDetails } from "caravanserai/internal";
import { FORM, wireBody } from "../bodies.ts";
import { basicAuthorization, originOf, type HttpReply, type HttpRequest } from "../call.ts";
import type { HttpClient } from "../client.ts";
import { retryAfterOf, textOf } from "../failures.ts";
import type { Grant } from "./options.ts";

const LONGEST_DESCRIPTION = 300;
/** What may follow "Bearer" in a header. */
const SENDABLE = /^[!-~]+$/;

export interface Tokens {
  readonly accessToken: string;
  readonly lifeMs: number;
  /** Where the token is good, as Salesforce says. */
  readonly instanceUrl: string | undefined;
}

type Fields = Readonly<Record<string, unknown>>;

function requestFor(grant: Grant, refreshToken: string | undefined): HttpRequest {
  const { clientId, clientSecret } = grant;
  const url = new URL(grant.tokenEndpoint);
  const headers: OutgoingHttpHeaders = { Accept: "application/json" };
  const isBasic = clientSecret && !grant.inBody;
  if (isBasic)
    headers.Authorization = basicAuthorization(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
  const fields = Object.entries({
    grant_type: refreshToken === undefined ? "client_credentials" : "refresh_token",
    refresh_token: refreshToken,
    ...grant.parameters,
    ...(!isBasic && { client_id: clientId, client_secret: clientSecret }),
  });
  const form = Object.fromEntries(fields.filter(([, value]) => value));
  const body = wireBody(form, "application/x-www-form-urlencoded", headers);
  return { origin: originOf(url), method: "POST", path: url.pathname + url.search, headers, body };
}

/** A parser's complaint would quote the text, and so the token. */
function fieldsOf(reply: HttpReply): Fields {
  const text = textOf(reply);
  if (FORM.test(reply.headers["content-type"] ?? "")) return Object.fromEntries(new URLSearchParams(text));
  try {
    return Object(JSON.parse(text)) as Fields;
  } catch {
    return {};
  }
}

/** Some servers repeat in their complaint what they were sent. */
function complaintOf({ status }: HttpReply, fields: Fields, secrets: readonly (string | undefined)[]): string {
  const parts = [fields.error, fields.error_description].filter((part) => typeof part === "string");
  let complaint = parts.join(": ").replaceAll(/\s+/g, " ");
  for (const secret of secrets) if (secret) complaint = complaint.replaceAll(secret, MASK);
  if (complaint !== "") return `${complaint.slice(0, LONGEST_DESCRIPTION)} (HTTP ${status})`;
  return status < 300 ? "its reply holds no access_token" : `HTTP ${status}`;
}

/** No message is to blame for a missing token, so every failure is an outage, and none is "served to others". */
function outageAt({ tokenEndpoint }: Grant, cause: unknown, details: OutageDetails = {}): Outage {
  const { origin, pathname } = new URL(tokenEndpoint);
  return new Outage(`The OAuth2 server at ${origin}${pathname}`, cause, undefined, {
    servedOthers: () => false,
    ...details,
  });
}

/** `replaced` is told of a new refresh token first, since the old one is spent whatever else the reply holds. */
export async function requestTokens(
  client: HttpClient,
  grant: Grant,
  refreshToken: string | undefined,
  replaced: (refreshToken: string) => Promise<void>,
): Promise<Tokens> {
  const reply = await client.send(requestFor(grant, refreshToken)).catch((error: unknown) => {
    throw outageAt(grant, (error as Error).cause ?? (error as Error).message);
  });
  const fields = fieldsOf(reply);
  const { access_token: accessToken, refresh_token: successor, token_type: type = "Bearer" } = fields;
  if (refreshToken !== undefined && typeof successor === "string" && successor !== "" && successor !== refreshToken)
    await replaced(successor);
  if (reply.status >= 300 || typeof accessToken !== "string" || !SENDABLE.test(accessToken)) {
    const complaint = complaintOf(reply, fields, [grant.clientSecret, refreshToken]);
    const isUnwell = reply.status >= 500 || reply.status === 429;
    const details = isUnwell ? { retryAfterMs: retryAfterOf(reply) } : { refusedLogin: true };
    throw outageAt(grant, complaint, { trouble: "gives no token", ...details });
  }
  if (/^(dpop|mac)$/i.test(String(type)))
    throw outageAt(grant, `its kind is ${String(type)}`, { trouble: "gives no bearer token", refusedLogin: true });
  // Some servers write the number as text.
  const seconds = Number(fields.expires_in);
  const instanceUrl = typeof fields.instance_url === "string" ? fields.instance_url : undefined;
  return { accessToken, instanceUrl, lifeMs: seconds > 0 ? seconds * 1000 : grant.defaultLifeMs };
}
