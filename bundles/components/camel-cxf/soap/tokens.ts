// The UsernameToken and the Timestamp of WS-Security, as XML.
import { createHash, randomBytes } from "node:crypto";
import { clock } from "caravanserai/internal";
import { SOAP, SoapFault, type SoapVersion } from "caravanserai/soap";
import { escapeText, type XmlNode } from "caravanserai/xml";
import { childrenIn } from "caravanserai/xml-binding";

const OASIS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss";
const WSSE = `${OASIS}-wssecurity-secext-1.0.xsd`;
const WSU = `${OASIS}-wssecurity-utility-1.0.xsd`;
const TOKEN_PROFILE = `${OASIS}-username-token-profile-1.0`;
const BASE64 = `${OASIS}-soap-message-security-1.0#Base64Binary`;

/** How long a token or a timestamp is good for, and how far the sender's clock may be ahead. */
export interface Validity {
  readonly lifetimeMs: number;
  readonly skewMs: number;
}

export type PasswordType = "PasswordText" | "PasswordDigest";

export interface Token {
  readonly user: string;
  readonly password: string;
  readonly type: string;
  readonly nonce: Buffer | undefined;
  readonly created: string | undefined;
}

export function isSecurity({ name, namespace }: XmlNode): boolean {
  return name === "Security" && namespace === WSSE;
}

export function securityFault(
  code: "InvalidSecurity" | "FailedAuthentication" | "MessageExpired",
  reason: string,
): SoapFault {
  return new SoapFault(reason, { faultCode: "Client", subCode: `{${WSSE}}${code}` });
}

export function digestOf(nonce: Buffer, created: string, password: string): string {
  return createHash("sha1").update(nonce).update(created).update(password).digest("base64");
}

function childText(parent: XmlNode, namespace: string, name: string): string | undefined {
  return childrenIn(parent, namespace, name)[0]?.text;
}

export function tokenIn(security: XmlNode | undefined): Token | undefined {
  const [token, second] = childrenIn(security, WSSE, "UsernameToken");
  const [password] = childrenIn(token, WSSE, "Password");
  if (!token || second || !password) return undefined;
  const nonce = childText(token, WSSE, "Nonce");
  return {
    user: childText(token, WSSE, "Username")?.trim() ?? "",
    password: password.text,
    type: password.attribute("Type")?.split("#").at(-1) ?? "PasswordText",
    nonce: nonce === undefined ? undefined : Buffer.from(nonce, "base64"),
    created: childText(token, WSU, "Created")?.trim(),
  };
}

export function checkCreated(created: string | undefined, { lifetimeMs, skewMs }: Validity): void {
  const age = clock.now() - Date.parse(created ?? "");
  if (age >= -skewMs && age <= lifetimeMs) return;
  throw securityFault(
    "MessageExpired",
    `The message was not created within the last ${lifetimeMs / 1000} seconds. Check the sender's clock.`,
  );
}

export function checkTimestamp(security: XmlNode | undefined, isRequired: boolean, validity: Validity): void {
  const [timestamp] = childrenIn(security, WSU, "Timestamp");
  if (!timestamp && isRequired) throw securityFault("InvalidSecurity", "The message has no Timestamp.");
  if (!timestamp) return;
  checkCreated(childText(timestamp, WSU, "Created"), validity);
  const expires = childText(timestamp, WSU, "Expires");
  if (expires !== undefined && !(Date.parse(expires.trim()) > clock.now()))
    throw securityFault("MessageExpired", "The message has expired.");
}

export function timestampXml(lifetimeMs: number): string {
  const [created, expires] = [0, lifetimeMs].map((later) => new Date(clock.now() + later).toISOString());
  return `<wsu:Timestamp><wsu:Created>${created}</wsu:Created><wsu:Expires>${expires}</wsu:Expires></wsu:Timestamp>`;
}

/** A digest always has a nonce and a time. `isDated` gives them to text too. */
export function tokenXml(user: string, password: string, type: PasswordType, isDated: boolean): string {
  const nonce = randomBytes(16);
  const created = new Date(clock.now()).toISOString();
  const isDigest = type === "PasswordDigest";
  return [
    `<wsse:UsernameToken><wsse:Username>${escapeText(user)}</wsse:Username>`,
    `<wsse:Password Type="${TOKEN_PROFILE}#${type}">${isDigest ? digestOf(nonce, created, password) : escapeText(password)}</wsse:Password>`,
    isDigest || isDated
      ? `<wsse:Nonce EncodingType="${BASE64}">${nonce.toString("base64")}</wsse:Nonce><wsu:Created>${created}</wsu:Created>`
      : "",
    "</wsse:UsernameToken>",
  ].join("");
}

export function securityXml(version: SoapVersion, content: string): string {
  const must = `xmlns:soap="${SOAP[version]}" soap:mustUnderstand="${version === "soap11" ? "1" : "true"}"`;
  return `<wsse:Security xmlns:wsse="${WSSE}" xmlns:wsu="${WSU}" ${must}>${content}</wsse:Security>`;
}
