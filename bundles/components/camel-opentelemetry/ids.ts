// Ids for the traces that are not sampled, which the SDK never sees.
import { randomFillSync } from "node:crypto";

/** Each draw has a high fixed cost. */
const pool = Buffer.alloc(16_384);
let used = pool.length;

function randomHex(bytes: number): string {
  if (used + bytes > pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += bytes;
  return pool.toString("hex", used - bytes, used);
}

export function newTraceId(): string {
  return randomHex(16);
}

export function newSpanId(): string {
  return randomHex(8);
}
