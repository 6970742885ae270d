interface Claim {
  readonly holder: object;
  count: number;
  waiters: (() => void)[] | undefined;
}

/** Which process is working on a stored thing, such as a hand-over or an idempotent key. They end with their process. */
export class Claims {
  readonly #claims = new Map<string, Claim>();

  /** A worker's release travels later than its next claim, so claims are counted. It does not pass one that waits. */
  take(key: string, holder: object): boolean {
    const claim = this.#claims.get(key) ?? { holder, count: 0, waiters: undefined };
    if (claim.holder !== holder || claim.waiters) return false;
    claim.count++;
    this.#claims.set(key, claim);
    return true;
  }

  release(key: string, holder: object): void {
    const claim = this.#claims.get(key);
    if (claim?.holder === holder && --claim.count === 0) this.#end(key, claim);
  }

  releaseAll(holder: object): void {
    for (const [key, claim] of this.#claims) if (claim.holder === holder) this.#end(key, claim);
  }

  whenFree(key: string): Promise<void> {
    const claim = this.#claims.get(key);
    if (!claim) return Promise.resolve();
    return new Promise((resolve) => {
      claim.waiters ??= [];
      claim.waiters.push(resolve);
    });
  }

  #end(key: string, { waiters = [] }: Claim): void {
    this.#claims.delete(key);
    for (const wake of waiters) wake();
  }
}
