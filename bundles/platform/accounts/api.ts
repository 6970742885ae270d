import { serviceKey, type Role, type ServiceKey } from "caravanserai";

export type Action = "read" | "write" | "admin";

/** A queue or topic. Its name may hold the wildcards `*` and `>`. */
export interface Target {
  readonly kind: "queue" | "topic" | "temp-queue" | "temp-topic";
  readonly name: string;
}

/** Accounts and rights from elsewhere, such as the plugins of the broker's own file. They give no shell role. */
export interface Supplement {
  readonly users: readonly { readonly name: string; readonly password: string; readonly roles: readonly string[] }[];
  /** If present, only what is granted is allowed. The role `everyone` includes clients without an account. */
  readonly grants: readonly { readonly role: string; readonly action: Action; readonly target: Target }[] | undefined;
}

/** Someone who was let in. Its answers follow later edits of the accounts. */
export interface Identity {
  readonly name: string;
  readonly hasAccount: boolean;
  /** With those of its groups. */
  readonly roles: readonly string[];
  /** Its highest shell role. Without one it may use neither the console nor the remote shell. */
  readonly role: Role | undefined;
  /** False once the account is deleted or the credential that it signed in with has changed. */
  readonly valid: boolean;
  /** Whether the action is allowed on everything that the target names. */
  may(action: Action, target: Target): boolean;
  /** Whether it can be allowed on some part of a wildcard. The caller must then ask `may` of each message. */
  mayPartly(action: Action, target: Target): boolean;
  /** Whether a `deny` names it. That also covers copies of its messages, wherever they are. */
  isDenied(target: Target): boolean;
}

/** Each check resolves to nothing on failure. Failures slow further attempts for that name from that address. */
export interface Accounts {
  /** Whether any account exists. */
  readonly exist: boolean;
  signIn(name: string, password: string, address: string): Promise<Identity | undefined>;
  /** `key` is the public key in SSH's wire format. The caller verifies the signature; offering a wrong key is not slowed. */
  withPublicKey(name: string, key: Uint8Array): Identity | undefined;
  /** `verify` receives the secret that belongs to the id, and checks a request's signature with it. */
  withAccessKey(id: string, verify: (secret: string) => boolean, address: string): Promise<Identity | undefined>;
  /** An account's rights with no sign-in, for work that goes on in its name. It is valid while the account exists. */
  named(name: string): Identity;
  /** Someone without an account, who has the rights of `everyone` and of these roles. The caller decides whether to let them in. */
  anonymous(roles?: readonly string[]): Identity;
  /** These accounts and more, for the caller alone. */
  supplemented(): SupplementedAccounts;
  /** Returns a function that ends it. */
  onChange(listener: () => void): () => void;
}

export interface SupplementedAccounts extends Accounts {
  supplement(extra: Supplement): void;
  close(): void;
}

export const Accounts: ServiceKey<Accounts> = serviceKey("serai.Accounts");
