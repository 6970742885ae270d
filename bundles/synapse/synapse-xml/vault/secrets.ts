// The secrets that one bundle has read from the vault. They are kept in memory only, and never on a message.
import type { BundleContext } from "caravanserai";
import { clientFor } from "caravanserai/camel-http";
import { loadTls } from "caravanserai/http-server";
import { clock, LRUCache } from "caravanserai/internal";
import { stringifyJson } from "caravanserai/json";
import { VaultClient } from "./client.ts";
import { vaultConfig, type VaultSettings } from "./config.ts";

const LIMITS = { connectTimeout: 10_000, responseTimeout: 30_000, maxResponseSize: 1024 * 1024 };
const MOST_SECRETS = 1000;

export type SecretName = readonly [namespace: string | undefined, path: string, field: string];

/** How the last reading of a secret has ended. */
type Outcome = { readonly value: string; readonly freshUntil: number } | { readonly error: unknown };

export class Secrets {
  readonly #settings: VaultSettings;
  readonly #outcomes = new LRUCache<string, Outcome>({ max: MOST_SECRETS });
  readonly #underWay = new Map<string, Promise<void>>();
  /** A bundle that is started again has a new context, and its old connections are closed. */
  readonly #clients = new WeakMap<BundleContext, Promise<VaultClient>>();

  constructor(settings: VaultSettings) {
    this.#settings = settings;
  }

  open(ctx: BundleContext): Promise<VaultClient> {
    const client =
      this.#clients.get(ctx) ??
      loadTls(this.#settings, ctx.home.base, { file: `etc/${vaultConfig.pid}.cfg` }).then(
        (tls) => new VaultClient(this.#settings, clientFor(ctx, { ...LIMITS, tls })),
      );
    this.#clients.set(ctx, client);
    return client;
  }

  isFresh(name: SecretName): boolean {
    const outcome = this.#outcomes.get(JSON.stringify(name));
    return outcome !== undefined && "value" in outcome && clock.monotonic() < outcome.freshUntil;
  }

  /** Undefined if it has never been read. */
  held(name: SecretName): string | undefined {
    const outcome = this.#outcomes.get(JSON.stringify(name));
    if (outcome && "error" in outcome) throw outcome.error;
    return outcome?.value;
  }

  /** Never fails: a failure is kept for the expression that needs the secret. */
  refresh(name: SecretName, ctx: BundleContext): Promise<void> {
    const key = JSON.stringify(name);
    const reading =
      this.#underWay.get(key) ??
      this.#read(name, ctx)
        .catch((error: unknown) => ({ error }))
        .then((outcome) => {
          this.#outcomes.set(key, outcome);
          this.#underWay.delete(key);
        });
    this.#underWay.set(key, reading);
    return reading;
  }

  async #read([namespace, path, field]: SecretName, ctx: BundleContext): Promise<Outcome> {
    const client = await this.open(ctx);
    const fields = await client.read(path, namespace ?? this.#settings.namespace);
    const found = typeof fields === "object" && Object.hasOwn(fields, field) ? fields[field] : null;
    if (found === null) {
      const answer = typeof fields === "string" ? ` (${fields})` : "";
      ctx.log.warn(`The vault has no field "${field}" at ${path}${answer}, so the look-up gives empty text.`);
      return { value: "", freshUntil: 0 };
    }
    const value = typeof found === "string" ? found : stringifyJson(found);
    ctx.config.hide(value);
    return { value, freshUntil: clock.monotonic() + this.#settings.cacheableDuration };
  }
}
