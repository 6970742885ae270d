import { createHash, randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { Caller, Logger, Shell, ShellSession } from "caravanserai";
import { clock } from "caravanserai/internal";
import type { Settings } from "./config.ts";

export const LINK_LIFETIME_MINUTES = 10;
const MAX_SESSIONS_A_NAME = 100;

export interface Session {
  readonly caller: Caller;
  readonly address: string;
  readonly since: number;
  readonly shell: ShellSession;
  /** Ends the session, and the commands that it runs. */
  readonly ending: AbortController;
  /** False once its account, password or role has changed. */
  readonly holds: () => boolean;
  usedAt: number;
  /** Requests in progress. A stream that is being read is use. */
  running: number;
}

const newToken = (): string => randomBytes(32).toString("base64url");
// Looking a digest up tells nothing of the token by its timing.
const digestOf = (token: string): string => createHash("sha256").update(token).digest("base64");

/** Who is signed in, and the links that have yet to be used. Both live in memory only. */
export class Sessions {
  readonly #sessions = new Map<string, Session>();
  readonly #links = new Map<string, { readonly caller: Caller; readonly expires: number }>();
  readonly #shell: Shell;
  readonly #settings: Settings;
  readonly #audit: Logger;

  constructor(shell: Shell, settings: Settings, audit: Logger) {
    this.#shell = shell;
    this.#settings = settings;
    this.#audit = audit;
  }

  /** Returns its token. */
  open(caller: Caller, address: string, holds: () => boolean = () => true): string {
    const ofSameName = this.list().filter((session) => session.caller.name === caller.name);
    if (ofSameName.length >= MAX_SESSIONS_A_NAME) ofSameName[0]!.ending.abort();
    const token = newToken();
    const ending = new AbortController();
    const now = clock.now();
    setMaxListeners(0, ending.signal);
    this.#sessions.set(digestOf(token), {
      caller,
      address,
      holds,
      ending,
      since: now,
      usedAt: now,
      running: 0,
      shell: this.#shell.open(caller),
    });
    ending.signal.addEventListener("abort", () => this.#sessions.delete(digestOf(token)));
    this.#audit.info("%s signed in to the console from %s, as %s", caller.name, address, caller.role);
    return token;
  }

  find(token: string | undefined): Session | undefined {
    const session = this.#sessions.get(digestOf(token ?? ""));
    return session && this.#isAlive(session) ? session : undefined;
  }

  /** Oldest first. It ends those that are over. */
  list(): Session[] {
    return [...this.#sessions.values()].filter((session) => this.#isAlive(session));
  }

  issueLink(caller: Caller): string {
    for (const [digest, { expires }] of this.#links) if (expires < clock.now()) this.#links.delete(digest);
    const token = newToken();
    this.#links.set(digestOf(token), { caller, expires: clock.now() + LINK_LIFETIME_MINUTES * 60_000 });
    return token;
  }

  redeemLink(token: string): Caller | undefined {
    const link = this.#links.get(digestOf(token));
    this.#links.delete(digestOf(token));
    return link && link.expires >= clock.now() ? link.caller : undefined;
  }

  /** Ends the sessions and links of one name, or all. Returns how many sessions. */
  end(name?: string): number {
    const named = ({ caller }: { caller: Caller }): boolean => name === undefined || caller.name === name;
    for (const [digest, link] of this.#links) if (named(link)) this.#links.delete(digest);
    const ended = this.list().filter(named);
    for (const { ending } of ended) ending.abort();
    return ended.length;
  }

  #isAlive({ holds, since, usedAt, running, ending }: Session): boolean {
    const { idleTimeout, sessionLifetime } = this.#settings;
    const alive =
      holds() && clock.now() - since < sessionLifetime && (running > 0 || clock.now() - usedAt < idleTimeout);
    if (!alive) ending.abort();
    return alive;
  }
}
