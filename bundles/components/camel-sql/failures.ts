import { createHash } from "node:crypto";
import type { Row } from "caravanserai/jdbc";

/** Counts the failures of rows that stay in the table, so that a bad one is not tried for ever. A row that is changed counts as new. */
export class Failures {
  readonly #counts = new Map<string, number>();
  #seen = new Set<string>();

  constructor(readonly allowed: number) {}

  get setAside(): number {
    return [...this.#counts.values()].filter((count) => count > this.allowed).length;
  }

  #keyOf(row: Row): string {
    const cell = (_name: string, value: unknown): unknown => (typeof value === "bigint" ? String(value) : value);
    return createHash("sha256").update(JSON.stringify(row, cell)).digest("base64");
  }

  count(row: Row): void {
    const key = this.#keyOf(row);
    this.#seen.add(key);
    if (this.allowed >= 0) this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
  }

  wanted(row: Row): boolean {
    if (this.#counts.size === 0) return true;
    const key = this.#keyOf(row);
    this.#seen.add(key);
    return (this.#counts.get(key) ?? 0) <= this.allowed;
  }

  /** Forgets the rows that the last poll no longer found. */
  prune(): void {
    for (const key of this.#counts.keys()) if (!this.#seen.has(key)) this.#counts.delete(key);
    this.#seen = new Set();
  }
}
