import type { DurableMap } from "caravanserai/journal";

/** Of all that this bundle stores. */
export const FORMAT = 1;

export type StoredId = readonly [format: number, clientId: string, id: number, value: number];

/** Packet identifiers in use. Those of QoS 2 must outlive a crash, or a message would arrive twice. */
export class PacketIds extends Map<number, number> {
  readonly #stored: DurableMap<StoredId>;
  readonly #clientId: string;
  readonly #kept = new Set<number>();

  constructor(stored: DurableMap<StoredId>, clientId: string) {
    super();
    this.#stored = stored;
    this.#clientId = clientId;
  }

  restore(id: number, value: number): void {
    this.#kept.add(id);
    this.set(id, value);
  }

  keep(id: number, value: number): void {
    this.restore(id, value);
    this.#stored.set(`${id} ${this.#clientId}`, [FORMAT, this.#clientId, id, value]);
  }

  override delete(id: number): boolean {
    if (this.#kept.size > 0 && this.#kept.delete(id)) this.#stored.delete(`${id} ${this.#clientId}`);
    return super.delete(id);
  }

  override clear(): void {
    for (const id of this.keys()) this.delete(id);
  }
}
