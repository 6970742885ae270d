import type { Connection } from "caravanserai/internal";
import type { Lane } from "caravanserai/journal";
import type { HubCalls, HubWrites, News, Offer } from "./protocol.ts";

export interface HubLine
  extends Pick<Connection<HubCalls>, "call" | "callSync" | "notify" | "flush">, Lane<HubWrites> {}

/** The container's other processes, as one engine sees them. */
export class Neighbours {
  /** Absent in an engine that only checks. */
  line: HubLine | undefined;
  /** There is, or has been, a worker. Until then nothing needs to be claimed or told. */
  exist = false;
  #offers = new Map<string, Offer[]>();

  learn(offers: readonly Offer[]): void {
    this.#offers = new Map();
    for (const offer of offers) this.#offers.set(offer.name, [...this.offersOf(offer.name), offer]);
  }

  /** Those of other groups, or of the main process. */
  offersOf(name: string): readonly Offer[] {
    return this.#offers.get(name) ?? [];
  }

  consume(name: string): boolean {
    return this.#offers.has(name);
  }

  /** Gives the function that ends the claim, with this turn's writes. Nothing if another process has it. */
  claim(key: string): (() => void) | undefined {
    if (!this.exist) return () => undefined;
    return this.line!.callSync("claim", key) ? () => this.line!.write("release", key) : undefined;
  }

  /** `claim`, which waits for the process that has it. */
  async awaitClaim(key: string): Promise<() => void> {
    for (;;) {
      const release = this.claim(key);
      if (release) return release;
      await this.whenFree(key);
    }
  }

  /** `claim`, for what is written in this turn for the first time. */
  hold(key: string): () => void {
    this.line!.write("hold", key);
    return () => this.line!.write("release", key);
  }

  whenFree(key: string): Promise<void> {
    return this.line!.call("whenFree", key);
  }

  announce(news: News): void {
    if (this.exist) this.line!.write("announce", news);
  }
}
