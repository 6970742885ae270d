// A server may replace the refresh token at each use, and revoke the whole grant if a spent one comes again. So one
// refresh runs at a time, and the newest token is on disk before anything else happens.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import { Mutex } from "caravanserai/internal";
import type { StepState } from "caravanserai/camel-core";
import type { Grant } from "./options.ts";

export const REFRESH_TOKENS = "oauth2-refresh-tokens/1";
const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;

export interface SealedToken {
  readonly nonce: Buffer;
  readonly content: Buffer;
  readonly tag: Buffer;
}

/** Both come from the configured token: the journal alone gives nothing away, and a new one starts afresh. */
function derive({ refreshToken, clientId }: Grant, purpose: "name" | "key"): Buffer {
  return createHmac("sha256", refreshToken!).update(`${purpose} ${clientId}`).digest();
}

export function chainNameOf(grant: Grant): string {
  return derive(grant, "name").toString("hex");
}

/** The refresh tokens that descend from a configured one. */
export class RefreshChain {
  readonly #name: string;
  readonly #key: Buffer;
  readonly #state: StepState<SealedToken>;
  readonly #refreshing = new Mutex();
  readonly #configured: string;

  constructor(grant: Grant, state: StepState<SealedToken>) {
    this.#name = chainNameOf(grant);
    this.#key = derive(grant, "key");
    this.#state = state;
    this.#configured = grant.refreshToken!;
  }

  use<T>(refresh: (token: string, replaced: (successor: string) => Promise<void>) => Promise<T>): Promise<T> {
    return this.#refreshing.run(async () => {
      // While the disk takes nothing, a successor would be lost with the process.
      await this.#state.flushed();
      return refresh(this.#newest(), (successor) => this.#store(successor));
    });
  }

  #newest(): string {
    const sealed = this.#state.map.get(this.#name);
    if (!sealed) return this.#configured;
    const decipher = createDecipheriv(CIPHER, this.#key, sealed.nonce).setAuthTag(sealed.tag);
    return Buffer.concat([decipher.update(sealed.content), decipher.final()]).toString();
  }

  #store(token: string): Promise<void> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce);
    const content = Buffer.concat([cipher.update(token), cipher.final()]);
    this.#state.map.set(this.#name, { nonce, content, tag: cipher.getAuthTag() });
    return this.#state.flushed();
  }
}
