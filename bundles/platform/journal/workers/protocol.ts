// What the journal's two halves say to each other.
import type { ErrorCopy } from "caravanserai/internal";
import type { Operation } from "./lanes.ts";

export const TOPIC = "journal";

export type Sizes = Readonly<Record<"liveBytes" | "mapBytes" | "diskBytes", number>>;

export interface Page {
  /** Keys, or whole records. */
  readonly items: readonly (string | Buffer)[];
  /** Where the next page starts. Absent after the last. */
  readonly next: Cursor | undefined;
}

export interface Cursor {
  readonly after: number;
  readonly end: number;
}

/** Maps and stores are named by the numbers that `openStore` and `openMap` give. */
export interface JournalReads {
  lane(): number;
  apply(batch: readonly Operation[]): void;
  /** Without a name, the shared one. */
  openStore(name: string | undefined): number;
  openMap(store: number, name: string): number;
  has(map: number, key: string): boolean;
  record(map: number, key: string): Buffer | undefined;
  sizeWithout(map: number, keys: readonly string[]): number;
  page(map: number, cursor: Cursor | undefined, keysOnly: boolean): Page;
  shortage(store: number, bytes: number): string | undefined;
  sizes(store: number): Sizes;
}

export interface JournalWrites {
  set(map: number, key: string, record: Buffer): void;
  delete(map: number, key: string): void;
  clear(map: number): void;
  flush(store: number): void;
}

export interface JournalNews {
  /** Answers the store's oldest `flush`. */
  flushed(store: number, error: ErrorCopy | undefined): void;
  /** A write could not be applied, and no later one will be. */
  fenced(): void;
}
