import { createHash, createPublicKey, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";

import { resolve } from "node:path";
import { list, Problem, text, type Logger, type Place, type Values } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import type { JWTPayload, JWTVerifyGetKey } from "jose";

export const authOptions = {
  apiKey: text({ doc: "Callers must send one of these comma-separated keys.", secret: true }),
  apiKeyHeader: text({ doc: "The header that carries the API key.", default: "X-API-Key" }),
  authUsername: text({ doc: "Callers must log in with HTTP Basic as this user." }),
  authPassword: text({ doc: "The password of authUsername.", secret: true }),
  jwtSecret: text({
    doc: "Callers must send a bearer JWT signed with this secret (HS256, HS384 or HS512).",
    secret: true,
  }),
  jwtPublicKey: text({
    doc: "Callers must send a bearer JWT signed for the public key or certificate in this PEM file.",
  }),
  jwksUri: text({ doc: "Callers must send a bearer JWT signed with one of the keys published at this address." }),
  jwtIssuer: list({ doc: "The JWT must come from one of these issuers." }),
  jwtAudience: list({ doc: "The JWT must be meant for one of these audiences." }),
};

export type AuthValues = Values<typeof authOptions>;

export interface Identity {
  /** The headers of the message that hold its credentials. */
  readonly headers: readonly string[];
  /** The query parameters that do. */
  readonly parameters?: readonly string[];
  readonly user?: string;
  readonly claims?: JWTPayload;
}

export interface Guard {
  readonly challenges: string[];
  /** Gives nothing for a caller who is not admitted. */
  identify(call: HttpCall): Identity | undefined | Promise<Identity | undefined>;
}

const CLOCK_TOLERANCE_SECONDS = 30;
const KEY_SET_FAILURES = new Set(["ERR_JWKS_TIMEOUT", "ERR_JWKS_INVALID", "ERR_JOSE_GENERIC"]);

function digest(secret: string | Buffer): Buffer {
  return createHash("sha256").update(secret).digest();
}

function matcherOf(secrets: readonly string[]): (offered: string | Buffer) => boolean {
  const digests = secrets.map(digest);
  return (offered) => {
    const candidate = digest(offered);
    return digests.some((expected) => timingSafeEqual(expected, candidate));
  };
}

export function keyMatcherOf(keys: string): (offered: string) => boolean {
  const trimmed = keys.split(",").map((key) => key.trim());
  return matcherOf(trimmed.filter(Boolean));
}

// A placeholder that came out empty must not leave the door open.
function findMistake(values: AuthValues): string | undefined {
  const names = ["apiKey", "authUsername", "authPassword", "jwtSecret", "jwtPublicKey", "jwksUri"] as const;
  const empty = names.find((name) => values[name]?.replaceAll(",", "").trim() === "");
  const keySources = [values.jwtSecret, values.jwtPublicKey, values.jwksUri].filter(Boolean).length;
  if (empty) return `"${empty}" is empty.`;
  if ((values.authUsername === undefined) !== (values.authPassword === undefined))
    return '"authUsername" and "authPassword" go together.';
  if (keySources > 1) return 'Give only one of "jwtSecret", "jwtPublicKey" and "jwksUri".';
  if (keySources === 0 && values.jwtIssuer.length + values.jwtAudience.length > 0)
    return 'Checking a JWT needs "jwtSecret", "jwtPublicKey" or "jwksUri".';
  return undefined;
}

async function jwtChecker(
  values: AuthValues,
  base: string,
  log: Logger,
): Promise<(token: string) => Promise<Identity | undefined>> {
  const { createRemoteJWKSet, jwtVerify } = await import("jose");
  const fixedKey = values.jwtPublicKey
    ? createPublicKey(readFileSync(resolve(base, values.jwtPublicKey)))
    : Buffer.from(values.jwtSecret ?? "");
  const key: JWTVerifyGetKey = values.jwksUri ? createRemoteJWKSet(new URL(values.jwksUri)) : () => fixedKey;
  const orAny = (allowed: readonly string[]): string[] | undefined => (allowed.length > 0 ? [...allowed] : undefined);
  const demands = {
    issuer: orAny(values.jwtIssuer),
    audience: orAny(values.jwtAudience),
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  };
  return async (token) => {
    try {
      const { payload } = await jwtVerify(token, key, demands);
      return { headers: ["authorization"], user: payload.sub, claims: payload };
    } catch (error) {
      const { code = "", cause } = error as NodeJS.ErrnoException;
      if (values.jwksUri && (KEY_SET_FAILURES.has(code) || (!code && cause))) {
        log.warn("Cannot get the keys at %s: %s", values.jwksUri, messageOf(cause ?? error));
        throw new HttpRefusal(503, "The token cannot be checked now.");
      }
      log.debug("Refused a JWT: %s", messageOf(error));
      return undefined;
    }
  };
}

/** Admits a caller who passes any one of the configured checks. Gives nothing for an endpoint that is open to all. */
export async function guardOf(
  values: AuthValues,
  base: string,
  log: Logger,
  at: Place | undefined,
): Promise<Guard | undefined> {
  const mistake = findMistake(values);
  if (mistake) throw new Problem("OPTION_INVALID", { at, message: mistake });
  const isKey = values.apiKey && keyMatcherOf(values.apiKey);
  const isLogin = values.authUsername && matcherOf([`${values.authUsername}:${values.authPassword}`]);
  const checkJwt =
    (values.jwtSecret ?? values.jwtPublicKey ?? values.jwksUri) &&
    (await jwtChecker(values, base, log).catch((error: unknown) => {
      throw new Problem("OPTION_INVALID", {
        at,
        message: `Cannot use "${values.jwtPublicKey ?? values.jwksUri}" to check JWTs: ${messageOf(error)}.`,
      });
    }));
  if (!isKey && !isLogin && !checkJwt) return undefined;
  const keyHeader = values.apiKeyHeader.toLowerCase();
  return {
    challenges: [isLogin && 'Basic realm="serai", charset="UTF-8"', checkJwt && "Bearer", isKey && "ApiKey"].filter(
      (challenge) => typeof challenge === "string",
    ),
    identify({ request: { headers } }) {
      const key = headers[keyHeader];
      if (isKey && typeof key === "string" && isKey(key)) return { headers: [keyHeader] };
      const [scheme = "", credentials = ""] = headers.authorization?.split(/ +/) ?? [];
      if (isLogin && scheme.toLowerCase() === "basic" && isLogin(Buffer.from(credentials, "base64")))
        return { headers: ["authorization"], user: values.authUsername };
      return checkJwt && scheme.toLowerCase() === "bearer" ? checkJwt(credentials) : undefined;
    },
  };
}
