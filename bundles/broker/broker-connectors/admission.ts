import type { IncomingHttpHeaders } from "node:http";
import { Problem } from "caravanserai";
import { isLoopback } from "caravanserai/internal";
import type { Identity, SupplementedAccounts } from "caravanserai/accounts";
import type { BrokerConfiguration } from "caravanserai/activemq-broker";
import type { Credentials } from "./api.ts";
import type { Settings } from "./settings.ts";

export function signInRefused(message: string): Problem {
  return new Problem("SIGN_IN_REFUSED", { message });
}

/** Decides who gets in, from the container's accounts and the plugins in the broker's file. */
export class Admission {
  readonly accounts: SupplementedAccounts;
  #plugins: Pick<BrokerConfiguration, "loginRequired" | "anonymous"> = { loginRequired: false, anonymous: undefined };

  constructor(accounts: SupplementedAccounts) {
    this.accounts = accounts;
  }

  configure({ users, authorization, loginRequired, anonymous }: BrokerConfiguration): void {
    const grants = authorization?.flatMap((entry) =>
      (["read", "write", "admin"] as const).flatMap((action) =>
        entry[action].map((role) => ({ role: role === "*" ? "everyone" : role, action, target: entry.destination })),
      ),
    );
    this.#plugins = { loginRequired, anonymous };
    this.accounts.supplement({ users, grants });
  }

  admitsAnonymous(settings: Pick<Settings, "allowAnonymous">, address: string): boolean {
    const { exist } = this.accounts;
    if (this.#plugins.anonymous) return exist || isLoopback(address);
    return isLoopback(address) && (settings.allowAnonymous || !(exist || this.#plugins.loginRequired));
  }

  anonymous(): Identity {
    return this.accounts.anonymous(this.#plugins.anonymous?.roles);
  }

  /** Nothing stands for a client that may stay without an account. */
  async identify(
    settings: Pick<Settings, "allowAnonymous">,
    address: string,
    credentials: Credentials,
  ): Promise<Identity | undefined> {
    const name = "accessKeyId" in credentials ? credentials.accessKeyId : credentials.user;
    if (!this.accounts.exist || !name) {
      if (this.admitsAnonymous(settings, address)) return undefined;
      throw signInRefused(
        this.accounts.exist
          ? "This broker needs a user name and password."
          : "This broker needs a login, and has no account yet.",
      );
    }
    const identity =
      "accessKeyId" in credentials
        ? await this.accounts.withAccessKey(name, credentials.verify, address)
        : await this.accounts.signIn(name, credentials.password ?? "", address);
    if (!identity)
      throw signInRefused(
        "accessKeyId" in credentials
          ? "The access key or the signature is wrong."
          : "The user name or password is wrong.",
      );
    return identity;
  }

  /**
   * A browser lets any page open a WebSocket to localhost, so where no sign-in is needed the origin must be a listed
   * one, or the connector's own loopback address, which some clients outside browsers send. A page under a name that
   * was made to point at 127.0.0.1 has neither.
   */
  admitsOrigin(settings: Settings, { origin, host = "" }: IncomingHttpHeaders): boolean {
    if (origin === undefined) return true;
    const written = origin.toLowerCase();
    if (settings.allowedOrigins.some((allowed) => allowed.toLowerCase().replace(/\/$/, "") === written)) return true;
    const own = written.replace(/^(http|ws)s?:\/\//, "") === host.toLowerCase();
    if (this.admitsAnonymous(settings, "localhost")) return own && isLoopback(host.replace(/:\d+$/, ""));
    return own || settings.allowedOrigins.length === 0;
  }
}
