// Access tokens, shared by all endpoints that ask alike, in any bundle and through redeploys.
import type { BundleContext } from "caravanserai";
import { engineState } from "caravanserai/camel-core";
import { LoginGate } from "caravanserai/delivery";
import { flowClock, LRUCache } from "caravanserai/internal";
import { HttpClient, type ClientSettings } from "../client.ts";
import type { Grant } from "./options.ts";
import { chainNameOf, REFRESH_TOKENS, RefreshChain } from "./refresh-tokens.ts";
import { requestTokens, type Tokens } from "./token-request.ts";

const MOST_SOURCES = 10_000;
const LARGEST_REPLY = 256 * 1024;
/** Every call of every route waits for the one token request, so that must end. */
const LONGEST_REQUEST_MS = 30_000;

type Settings = Omit<ClientSettings, "draining">;

const sources = new LRUCache<string, TokenSource>({ max: MOST_SOURCES });
const chains = new Map<string, RefreshChain>();
const underWay = new Set<Promise<unknown>>();

export class TokenSource {
  /** What came with the newest token. */
  instanceUrl: string | undefined;
  readonly #grant: Grant;
  readonly #settings: Settings;
  readonly #chain: RefreshChain | undefined;
  /** A source that cannot be paused, such as HTTP, would otherwise try a refused login with each of its callers. */
  readonly #gate = new LoginGate();
  #token: { readonly value: string; readonly until: number } | undefined;
  #fetching: Promise<string> | undefined;

  constructor(grant: Grant, settings: Settings, chain: RefreshChain | undefined) {
    this.#grant = grant;
    this.#settings = settings;
    this.#chain = chain;
  }

  /** All who ask while a token is being fetched get that one. */
  get(): Promise<string> | string {
    if (this.#token && flowClock.monotonic() < this.#token.until) return this.#token.value;
    if (this.#fetching) return this.#fetching;
    const fetching = this.#fetch().finally(() => {
      this.#fetching = undefined;
      underWay.delete(fetching);
    });
    this.#fetching = fetching;
    underWay.add(fetching);
    return fetching;
  }

  /** A call that was refused with an older token leaves the newer one alone. */
  refused(token: string): void {
    if (this.#token?.value === token) this.#token = undefined;
  }

  async #fetch(): Promise<string> {
    const { caches, marginMs } = this.#grant;
    const askedAt = flowClock.monotonic();
    const { accessToken, lifeMs, instanceUrl } = await this.#gate.attempt(() => this.#request());
    this.instanceUrl = instanceUrl;
    if (caches) this.#token = { value: accessToken, until: askedAt + Math.max(lifeMs - marginMs, lifeMs / 2) };
    return accessToken;
  }

  /** It has a client of its own: a bundle that stops must not cut off a refresh, whose reply holds the next token. */
  async #request(): Promise<Tokens> {
    const responseTimeout = Math.min(this.#settings.responseTimeout || Infinity, LONGEST_REQUEST_MS);
    const limits = { responseTimeout, maxResponseSize: LARGEST_REPLY };
    const client = new HttpClient({ ...this.#settings, ...limits, draining: () => false });
    try {
      if (!this.#chain) return await requestTokens(client, this.#grant, undefined, () => Promise.resolve());
      return await this.#chain.use((token, replaced) => requestTokens(client, this.#grant, token, replaced));
    } finally {
      client.close();
    }
  }
}

function chainFor(grant: Grant, ctx: BundleContext): RefreshChain {
  const name = chainNameOf(grant);
  if (!chains.has(name)) chains.set(name, new RefreshChain(grant, engineState(ctx, REFRESH_TOKENS)));
  return chains.get(name)!;
}

export function tokenSourceFor(grant: Grant, settings: Settings, ctx: BundleContext): TokenSource {
  const key = JSON.stringify([grant, settings.tls, settings.proxy]);
  const known = sources.get(key);
  if (known) return known;
  const source = new TokenSource(grant, settings, grant.refreshToken === undefined ? undefined : chainFor(grant, ctx));
  sources.set(key, source);
  return source;
}

export async function closeTokenSources(): Promise<void> {
  await Promise.allSettled(underWay);
  sources.clear();
  chains.clear();
}
