import type { Accounts, Identity } from "caravanserai/accounts";
import type { AuthContext, AuthenticationType, utils } from "ssh2";

export interface Door {
  readonly accounts: Accounts;
  readonly passwords: boolean;
  readonly parseKey: typeof utils.parseKey;
}

export function methodsOf({ passwords }: Door): AuthenticationType[] {
  return passwords ? ["publickey", "password"] : ["publickey"];
}

/** Whom the attempt proves the client to be. `offer` is a key that would do, once the client signs with it. */
export async function identify(
  door: Door,
  attempt: AuthContext,
  address: string,
): Promise<Identity | "offer" | undefined> {
  if (attempt.method === "password")
    return door.passwords ? door.accounts.signIn(attempt.username, attempt.password, address) : undefined;
  if (attempt.method !== "publickey") return undefined;
  const { key, signature, blob, hashAlgo } = attempt;
  const identity = door.accounts.withPublicKey(attempt.username, key.data);
  if (!identity) return undefined;
  if (!signature || !blob) return "offer";
  const parsed = door.parseKey(key.data);
  // `verify` returns an Error, which is truthy, for a signature that it cannot read.
  const verdict: unknown = !(parsed instanceof Error) && parsed.verify(blob, signature, hashAlgo);
  return verdict === true ? identity : undefined;
}
