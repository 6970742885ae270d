// What an endpoint demands of WS-Security and what it sends: by its options, WSS4J's interceptors, or a policy.
import { createHash, timingSafeEqual } from "node:crypto";
import { Problem } from "caravanserai";
import { clock } from "caravanserai/internal";
import { isDeclaredBean, type Site } from "caravanserai/camel-core";
import type { SoapVersion } from "caravanserai/soap";
import type { XmlNode } from "caravanserai/xml";
import { CLASS } from "../classes.ts";
import { accountsOf } from "../listeners.ts";
import { ownOf, requiredMethod } from "../own.ts";
import { heldBeans } from "../settings.ts";
import type { SoapSettings } from "./options.ts";
import {
  checkCreated,
  checkTimestamp,
  digestOf,
  isSecurity,
  securityFault,
  securityXml,
  timestampXml,
  tokenIn,
  tokenXml,
  type PasswordType,
  type Token,
  type Validity,
} from "./tokens.ts";

/** A callback class has `handle(callbacks)`, and sets the password of each user that it knows. */
export interface PasswordCallback {
  readonly identifier: string;
  password?: string;
}

export interface Security {
  /** Gives the user whom the message proves to be from. `caller` is the sender's address. */
  readonly check: ((blocks: readonly XmlNode[], caller: string) => Promise<string | undefined>) | undefined;
  /** Gives the header to send. */
  readonly header: ((version: SoapVersion) => Promise<string>) | undefined;
  readonly demandsToken: boolean;
}

type Wss4j = Readonly<Record<string, unknown>>;
type PasswordOf = (user: string) => Promise<string | undefined>;

interface Rules {
  readonly token: boolean;
  readonly timestamp: boolean;
  readonly type: PasswordType | undefined;
  readonly written: Wss4j;
  readonly tokenValidity: Validity;
  readonly timestampValidity: Validity;
}

/** WSS4J's defaults. */
const LIFETIME_SECONDS = 300;
const SKEW_SECONDS = 60;
const REMEDY = "Of WS-Security there are UsernameToken and Timestamp. Protect the rest with TLS.";
const UNSUPPORTED_ASSERTION =
  /^(A?[sS]ymmetricBinding|(Issued|Saml|X509|Kerberos|SecureConversation|SpnegoContext|SecurityContext|KeyValue|Rel)Token|NoPassword|RMAssertion)$/;

function unsupported(subject: string): Problem {
  return new Problem("OPTION_UNSUPPORTED", { message: `${subject} is not supported.`, hint: REMEDY });
}

function validityOf(written: Wss4j | undefined, lifetime: string, skew: string, site: Site): Validity {
  const millisecondsOf = (name: string, usual: number): number => {
    const seconds = site.fill(String(written?.[name] ?? usual)).trim();
    if (/^\d+$/.test(seconds)) return Number(seconds) * 1000;
    throw new Problem("OPTION_INVALID", { message: `WSS4J's "${name}" is a number of seconds, not "${seconds}".` });
  };
  return {
    // By WSS4J's manual, a lifetime of 0 means the default.
    lifetimeMs: millisecondsOf(lifetime, LIFETIME_SECONDS) || LIFETIME_SECONDS * 1000,
    skewMs: millisecondsOf(skew, SKEW_SECONDS),
  };
}

/** `implied` is what the options and the policy ask of this direction. */
function rulesOf(written: Wss4j | undefined, implied: Pick<Rules, "token" | "timestamp" | "type">, site: Site): Rules {
  const actions = site
    .fill(String(written?.action ?? ""))
    .split(/\s+/)
    .filter(Boolean);
  if (written && actions.length === 0)
    throw new Problem("OPTION_MISSING", {
      message: 'The WSS4J interceptor has no "action", so it would do nothing.',
      hint: "Set it to UsernameToken, Timestamp or both.",
    });
  const other = actions.find((action) => !/^(UsernameToken|Timestamp|NoSecurity)$/.test(action));
  if (other) throw unsupported(`The WSS4J action ${other}`);
  const type = written?.passwordType === undefined ? implied.type : site.fill(String(written.passwordType));
  if (type !== undefined && type !== "PasswordText" && type !== "PasswordDigest")
    throw unsupported(`The password type ${type}`);
  return {
    token: implied.token || actions.includes("UsernameToken"),
    timestamp: implied.timestamp || actions.includes("Timestamp"),
    type,
    written: written ?? {},
    tokenValidity: validityOf(written, "utTimeToLive", "utFutureTimeToLive", site),
    timestampValidity: validityOf(written, "timeToLive", "futureTimeToLive", site),
  };
}

async function passwordsOf({ written }: Rules, settings: SoapSettings, site: Site): Promise<PasswordOf | undefined> {
  const { wssUsername, wssPassword } = settings.values;
  const handlers = ["ws-security.callback-handler", "security.callback-handler"].flatMap((name) =>
    heldBeans(settings, name, site),
  );
  const handler = written.passwordCallbackRef ?? written.passwordCallbackClass ?? handlers[0];
  if (handler === undefined) {
    if (!wssPassword) return undefined;
    return (user) => Promise.resolve(user === (wssUsername ?? written.user) ? wssPassword : undefined);
  }
  const own = await ownOf(handler, site);
  const handle = site.running ? requiredMethod(own, "handle", "callbacks") : undefined;
  return async (identifier) => {
    const callback: PasswordCallback = { identifier };
    await handle!([callback]);
    return callback.password;
  };
}

function isSame(first: string, second: string): boolean {
  const [one, other] = [first, second].map((text) => createHash("sha256").update(text).digest());
  return timingSafeEqual(one!, other!);
}

/** The nonces of accepted tokens, until those tokens would be refused for their age. */
class Nonces {
  readonly #expiries = new Map<string, number>();

  /** One message may pass several endpoints of this container, so each has its own. */
  isFresh(nonce: Buffer, address: string, { lifetimeMs, skewMs }: Validity): boolean {
    for (const [old, expiry] of this.#expiries) {
      if (expiry > clock.now()) break;
      this.#expiries.delete(old);
    }
    const key = createHash("sha256").update(`${address} `).update(nonce).digest("base64");
    if (this.#expiries.has(key)) return false;
    this.#expiries.set(key, clock.now() + lifetimeMs + skewMs);
    return true;
  }
}

/** They outlive a redeploy of the routes. */
const nonces = new Nonces();

async function verifierOf(
  rules: Rules,
  settings: SoapSettings,
  site: Site,
): Promise<(token: Token, caller: string) => Promise<boolean>> {
  const [validator] = heldBeans(settings, "ws-security.ut.validator", site);
  const isJaas = isDeclaredBean(validator) && CLASS.accountValidators.includes(validator.className);
  if (isJaas || (validator === undefined && settings.abilities.usesAccounts)) {
    const accounts = await accountsOf(site);
    return async ({ type, user, password }, caller) =>
      type === "PasswordText" && (await accounts().signIn(user, password, caller)) !== undefined;
  }
  if (!settings.values["ws-security.validate.token"]) throw unsupported("A UsernameToken that nothing validates");
  if (validator !== undefined) {
    const own = await ownOf(validator, site);
    const validate = site.running ? requiredMethod(own, "validate", "{ user, password }") : undefined;
    return async ({ type, user, password }) =>
      type === "PasswordText" && (await validate!({ user, password })) === true;
  }
  const passwordOf = await passwordsOf(rules, settings, site);
  if (!passwordOf)
    throw new Problem("OPTION_MISSING", {
      at: settings.at,
      message: "The endpoint demands a UsernameToken, and has nothing to check it against.",
      hint: 'Set "wssUsername" and "wssPassword", a password callback, or a JAASUsernameTokenValidator.',
    });
  return async ({ user, password, type, nonce, created }) => {
    const known = await passwordOf(user);
    if (!known) return false;
    if (type === "PasswordText") return isSame(password, known);
    // Without a nonce and a time, a digest could be sent again for ever.
    return (
      type === "PasswordDigest" &&
      nonce !== undefined &&
      created !== undefined &&
      isSame(password.trim(), digestOf(nonce, created, known))
    );
  };
}

async function checkerOf(rules: Rules, settings: SoapSettings, site: Site): Promise<Security["check"]> {
  if (!rules.token && !rules.timestamp) return undefined;
  const verify = rules.token ? await verifierOf(rules, settings, site) : undefined;
  return async (blocks, caller) => {
    const security = blocks.find(isSecurity);
    checkTimestamp(security, rules.timestamp, rules.timestampValidity);
    if (!verify) return undefined;
    const token = tokenIn(security);
    if (!token) throw securityFault("InvalidSecurity", "The message needs one UsernameToken with a password.");
    if (rules.type && token.type !== rules.type)
      throw securityFault("InvalidSecurity", `The password must be sent as ${rules.type}.`);
    if (token.created !== undefined) checkCreated(token.created, rules.tokenValidity);
    const isFresh = (nonce: Buffer): boolean => nonces.isFresh(nonce, settings.address ?? "", rules.tokenValidity);
    if ((await verify(token, caller)) && (!token.nonce || isFresh(token.nonce))) return token.user;
    throw securityFault("FailedAuthentication", "The security token could not be authenticated or authorized.");
  };
}

async function writerOf(
  rules: Rules,
  settings: SoapSettings,
  assertions: readonly string[],
  site: Site,
): Promise<Security["header"]> {
  const { token, timestamp, written } = rules;
  if (!token && !timestamp) return undefined;
  const user = written.user === undefined ? settings.values.wssUsername : site.fill(String(written.user));
  const passwordOf = token ? await passwordsOf(rules, settings, site) : undefined;
  if (token && (!user || !passwordOf))
    throw new Problem("OPTION_MISSING", {
      at: settings.at,
      message: "The endpoint must send a UsernameToken, and has no user or no password for it.",
      hint: 'Set "wssUsername" and "wssPassword".',
    });
  const type = rules.type ?? (written.action === undefined ? "PasswordText" : "PasswordDigest");
  const additions = [written.addUTElements, written.addUsernameTokenNonce, written.addUsernameTokenCreated];
  const isDated = assertions.includes("Nonce") || /Nonce|Created|true/.test(additions.join());
  const { lifetimeMs } = rules.timestampValidity;
  return async (version) => {
    const password = await passwordOf?.(user!);
    if (token && password === undefined) throw new Error(`The password callback has no password for "${user}".`);
    const content =
      (timestamp ? timestampXml(lifetimeMs) : "") + (token ? tokenXml(user!, password!, type, isDated) : "");
    return securityXml(version, content);
  };
}

/** Whether its properties hold a password callback or a validator. */
export function namesChecker({ held }: SoapSettings): boolean {
  return Object.entries(held).some(([name, value]) => name.includes("security.") && value !== undefined);
}

export async function securityOf(
  settings: SoapSettings,
  assertions: readonly string[],
  isServer: boolean,
  site: Site,
): Promise<Security> {
  if (assertions.includes("PolicyReference"))
    throw new Problem("OPTION_UNSUPPORTED", {
      message: "The endpoint refers to a policy that stands elsewhere, so what that demands would not be enforced.",
      hint: "Copy the Policy element in place of its PolicyReference.",
    });
  const refused = assertions.find((name) => UNSUPPORTED_ASSERTION.test(name));
  if (refused) throw unsupported(`The policy's ${refused}`);
  const { values, abilities } = settings;
  const asked = values.wssUsername ?? values.wssPassword;
  const token =
    assertions.includes("UsernameToken") ||
    asked !== undefined ||
    (isServer && namesChecker(settings) && !abilities.securityIn);
  const timestamp = assertions.includes("IncludeTimestamp");
  const type = values.wssPasswordType ?? (assertions.includes("HashPassword") ? "PasswordDigest" : undefined);
  const ofRequest = { token, timestamp, type };
  const ofReply = { token: false, timestamp: timestamp && isServer, type: undefined };
  const arriving = rulesOf(abilities.securityIn, isServer ? ofRequest : ofReply, site);
  const leaving = rulesOf(abilities.securityOut, isServer ? ofReply : ofRequest, site);
  return {
    check: await checkerOf(arriving, settings, site),
    header: await writerOf(leaving, settings, assertions, site),
    demandsToken: arriving.token,
  };
}
